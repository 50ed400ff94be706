//! The purchase: request, offer, accept, goods, pay.
//!
//! All peers share this logic, so they differ only in how messages travel.

use std::time::{Duration, Instant};

// Ids are trusted integers; SipHash would only handicap the peers.
use rustc_hash::FxHashMap;
use tokio::sync::oneshot;

pub const MESSAGES_PER_PURCHASE: u64 = 5;
pub const ITEM: &str = "item";
pub const TRACKING: &str = "tracking";
pub const PRICE: i64 = 10;

/// Both numbers must be at least one.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    pub purchases: u64,
    pub in_flight: u64,
}

impl Workload {
    pub fn messages(self) -> u64 {
        self.purchases * MESSAGES_PER_PURCHASE
    }

    /// Sent on the customer's behalf, which spares it a start message.
    pub fn opening_requests(self) -> impl Iterator<Item = ToMerchant> {
        (0..self.opening_purchases()).map(request)
    }

    fn opening_purchases(self) -> u64 {
        self.in_flight.min(self.purchases)
    }
}

#[derive(Debug)]
pub enum ToMerchant {
    Request { purchase: u64, item: String },
    Accept { purchase: u64 },
    Pay { purchase: u64, amount: i64 },
}

#[derive(Debug)]
pub enum ToCustomer {
    Offer { purchase: u64, price: i64 },
    Goods { purchase: u64, tracking: String },
}

fn request(purchase: u64) -> ToMerchant {
    let item = ITEM.to_owned();
    ToMerchant::Request { purchase, item }
}

pub struct Customer {
    prices: FxHashMap<u64, i64>,
    unopened: std::ops::Range<u64>,
}

impl Customer {
    pub fn new(workload: Workload) -> Self {
        Self {
            prices: FxHashMap::default(),
            unopened: workload.opening_purchases()..workload.purchases,
        }
    }

    pub fn receive(&mut self, message: ToCustomer, mut send: impl FnMut(ToMerchant)) {
        match message {
            ToCustomer::Offer { purchase, price } => {
                self.prices.insert(purchase, price);
                send(ToMerchant::Accept { purchase });
            }
            ToCustomer::Goods { purchase, .. } => {
                let amount = self.prices.remove(&purchase).expect("offer precedes goods");
                send(ToMerchant::Pay { purchase, amount });
                // Opening the next purchase here avoids a sixth message.
                if let Some(next) = self.unopened.next() {
                    send(request(next));
                }
            }
        }
    }
}

pub struct Merchant {
    items: FxHashMap<u64, String>,
    unpaid: u64,
    revenue: i64,
    on_last_payment: Option<oneshot::Sender<Takings>>,
}

impl Merchant {
    /// The receiver resolves at the last payment.
    pub fn new(workload: Workload) -> (Self, oneshot::Receiver<Takings>) {
        assert!(workload.opening_purchases() > 0, "a run with no open purchase would never end");
        let (on_last_payment, takings) = oneshot::channel();
        let merchant = Self {
            items: FxHashMap::default(),
            unpaid: workload.purchases,
            revenue: 0,
            on_last_payment: Some(on_last_payment),
        };
        (merchant, takings)
    }

    pub fn receive(&mut self, message: ToMerchant, send: impl FnOnce(ToCustomer)) {
        match message {
            ToMerchant::Request { purchase, item } => {
                self.items.insert(purchase, item);
                let price = PRICE;
                send(ToCustomer::Offer { purchase, price });
            }
            ToMerchant::Accept { purchase } => {
                let tracking = TRACKING.to_owned();
                send(ToCustomer::Goods { purchase, tracking });
            }
            ToMerchant::Pay { purchase, amount } => {
                self.items.remove(&purchase).expect("request precedes pay");
                self.revenue += amount;
                self.unpaid -= 1;
                if self.unpaid == 0 {
                    self.report_takings();
                }
            }
        }
    }

    #[cold]
    fn report_takings(&mut self) {
        let takings = Takings {
            last_payment: Instant::now(),
            revenue: self.revenue,
            still_open: self.items.len(),
        };
        let report = self.on_last_payment.take().expect("a run ends once");
        report.send(takings).expect("the run awaits its takings");
    }
}

/// Timed by the merchant, so that waking the caller is not measured.
#[derive(Debug)]
pub struct Takings {
    last_payment: Instant,
    revenue: i64,
    still_open: usize,
}

impl Takings {
    /// Asserts that every purchase was paid, and returns how long that took.
    pub fn audit(self, workload: Workload, started: Instant) -> Duration {
        assert_eq!(self.still_open, 0, "purchases left open");
        assert_eq!(self.revenue, PRICE * workload.purchases as i64, "revenue");
        self.last_payment - started
    }
}
