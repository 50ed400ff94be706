//! ractor, sending with `cast`.

use std::time::{Duration, Instant};

use ractor::{Actor, ActorProcessingErr, ActorRef, Message};

use super::bare_runtime;
use crate::workload::{Customer, Merchant, ToCustomer, ToMerchant, Workload};

pub fn run(workload: Workload) -> Duration {
    bare_runtime().block_on(async {
        let (logic, takings) = Merchant::new(workload);
        let (merchant, _) = Actor::spawn(None, MerchantActor, (logic, Customer::new(workload)))
            .await
            .expect("the actors start");
        // Lets both actors reach their message loops before the clock starts.
        tokio::task::yield_now().await;

        let started = Instant::now();
        for request in workload.opening_requests() {
            cast(&merchant, request);
        }
        let takings = takings.await.expect("the last payment arrives");
        takings.audit(workload, started)
    })
}

fn cast<M: Message>(recipient: &ActorRef<M>, message: M) {
    recipient.cast(message).expect("the recipient is running");
}

struct CustomerActor;

struct CustomerState {
    logic: Customer,
    merchant: ActorRef<ToMerchant>,
}

impl Actor for CustomerActor {
    type Msg = ToCustomer;
    type State = CustomerState;
    type Arguments = CustomerState;

    async fn pre_start(
        &self,
        _: ActorRef<ToCustomer>,
        state: CustomerState,
    ) -> Result<CustomerState, ActorProcessingErr> {
        Ok(state)
    }

    async fn handle(
        &self,
        _: ActorRef<ToCustomer>,
        message: ToCustomer,
        CustomerState { logic, merchant }: &mut CustomerState,
    ) -> Result<(), ActorProcessingErr> {
        logic.receive(message, |reply| cast(merchant, reply));
        Ok(())
    }
}

struct MerchantActor;

struct MerchantState {
    logic: Merchant,
    customer: ActorRef<ToCustomer>,
}

impl Actor for MerchantActor {
    type Msg = ToMerchant;
    type State = MerchantState;
    type Arguments = (Merchant, Customer);

    // Each needs the other's address, and the merchant's first exists here.
    async fn pre_start(
        &self,
        merchant: ActorRef<ToMerchant>,
        (logic, customer_logic): (Merchant, Customer),
    ) -> Result<MerchantState, ActorProcessingErr> {
        let customer_state = CustomerState { logic: customer_logic, merchant };
        let (customer, _) = Actor::spawn(None, CustomerActor, customer_state).await?;
        Ok(MerchantState { logic, customer })
    }

    async fn handle(
        &self,
        _: ActorRef<ToMerchant>,
        message: ToMerchant,
        MerchantState { logic, customer }: &mut MerchantState,
    ) -> Result<(), ActorProcessingErr> {
        logic.receive(message, |reply| cast(customer, reply));
        Ok(())
    }
}
