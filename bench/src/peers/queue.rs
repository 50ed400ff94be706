//! No framework and no async: the cost of the workload itself.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::workload::{Customer, Merchant, Workload};

pub fn run(workload: Workload) -> Duration {
    let (mut merchant, mut takings) = Merchant::new(workload);
    let mut customer = Customer::new(workload);
    let mut to_customer = VecDeque::new();

    let started = Instant::now();
    let mut to_merchant: VecDeque<_> = workload.opening_requests().collect();
    while !to_merchant.is_empty() {
        while let Some(message) = to_merchant.pop_front() {
            merchant.receive(message, |reply| to_customer.push_back(reply));
        }
        while let Some(message) = to_customer.pop_front() {
            customer.receive(message, |reply| to_merchant.push_back(reply));
        }
    }
    let takings = takings.try_recv().expect("the last payment arrives");
    takings.audit(workload, started)
}
