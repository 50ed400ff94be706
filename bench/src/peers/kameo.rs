//! kameo, with unbounded mailboxes.

use std::time::{Duration, Instant};

use kameo::actor::{Actor, ActorRef, Spawn};
use kameo::error::Infallible;
use kameo::mailbox;
use kameo::message::{Context, Message};

use super::bare_runtime;
use crate::workload::{Customer, Merchant, ToCustomer, ToMerchant, Workload};

pub fn run(workload: Workload) -> Duration {
    bare_runtime().block_on(async {
        let (logic, takings) = Merchant::new(workload);
        let prepared = MerchantActor::prepare_with_mailbox(mailbox::unbounded());
        let merchant = prepared.actor_ref().clone();
        let customer = CustomerActor::spawn_with_mailbox(
            CustomerActor { logic: Customer::new(workload), merchant: merchant.clone() },
            mailbox::unbounded(),
        );
        customer.wait_for_startup().await;
        prepared.spawn(MerchantActor { logic, customer });
        merchant.wait_for_startup().await;

        let started = Instant::now();
        for request in workload.opening_requests() {
            tell(&merchant, request);
        }
        let takings = takings.await.expect("the last payment arrives");
        takings.audit(workload, started)
    })
}

/// An unbounded mailbox is never full, and awaiting `tell` would box a future.
fn tell<A: Message<M>, M: Send + 'static>(recipient: &ActorRef<A>, message: M) {
    let sent = recipient.tell(message).try_send();
    sent.expect("the recipient is running");
}

struct CustomerActor {
    logic: Customer,
    merchant: ActorRef<MerchantActor>,
}

impl Actor for CustomerActor {
    type Args = Self;
    type Error = Infallible;

    async fn on_start(actor: Self, _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(actor)
    }
}

impl Message<ToCustomer> for CustomerActor {
    type Reply = ();

    async fn handle(&mut self, message: ToCustomer, _: &mut Context<Self, ()>) {
        self.logic.receive(message, |reply| tell(&self.merchant, reply));
    }
}

struct MerchantActor {
    logic: Merchant,
    customer: ActorRef<CustomerActor>,
}

impl Actor for MerchantActor {
    type Args = Self;
    type Error = Infallible;

    async fn on_start(actor: Self, _: ActorRef<Self>) -> Result<Self, Infallible> {
        Ok(actor)
    }
}

impl Message<ToMerchant> for MerchantActor {
    type Reply = ();

    async fn handle(&mut self, message: ToMerchant, _: &mut Context<Self, ()>) {
        self.logic.receive(message, |reply| tell(&self.customer, reply));
    }
}
