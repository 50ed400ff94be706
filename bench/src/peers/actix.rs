//! actix, sending with `do_send`, which ignores the mailbox's bound.

use std::time::{Duration, Instant};

use actix::{Actor, Addr, AsyncContext, Context, Handler, Message, System};

use super::bare_runtime;
use crate::workload::{Customer, Merchant, ToCustomer, ToMerchant, Workload};

pub fn run(workload: Workload) -> Duration {
    System::with_tokio_rt(bare_runtime).block_on(async {
        let (logic, takings) = Merchant::new(workload);
        let merchant = MerchantActor::create(|context| {
            let customer =
                CustomerActor { logic: Customer::new(workload), merchant: context.address() }
                    .start();
            MerchantActor { logic, customer }
        });
        // Lets both actors start before the clock does.
        tokio::task::yield_now().await;

        let started = Instant::now();
        for request in workload.opening_requests() {
            merchant.do_send(request);
        }
        let takings = takings.await.expect("the last payment arrives");
        takings.audit(workload, started)
    })
}

impl Message for ToCustomer {
    type Result = ();
}

impl Message for ToMerchant {
    type Result = ();
}

struct CustomerActor {
    logic: Customer,
    merchant: Addr<MerchantActor>,
}

impl Actor for CustomerActor {
    type Context = Context<Self>;
}

impl Handler<ToCustomer> for CustomerActor {
    type Result = ();

    fn handle(&mut self, message: ToCustomer, _: &mut Context<Self>) {
        self.logic.receive(message, |reply| self.merchant.do_send(reply));
    }
}

struct MerchantActor {
    logic: Merchant,
    customer: Addr<CustomerActor>,
}

impl Actor for MerchantActor {
    type Context = Context<Self>;
}

impl Handler<ToMerchant> for MerchantActor {
    type Result = ();

    fn handle(&mut self, message: ToMerchant, _: &mut Context<Self>) {
        self.logic.receive(message, |reply| self.customer.do_send(reply));
    }
}
