//! The workload on Handsel, on one thread and with default settings.

use std::time::{Duration, Instant};

use handsel::policies::async_trait;
use handsel::{Answer, Builder, CommitmentState, Host, Policy, PolicyError, Protocol, Situation};
use tokio::runtime::Runtime;

use crate::workload::{TRACKING, Workload};

/// Agents without rules, which take the best move and make up its fields.
pub fn default_agents(workload: Workload) -> Duration {
    run(workload, with_default_agents)
}

pub(crate) fn with_default_agents(host: Builder) -> Builder {
    host.cast("customer", "customer").cast("merchant", "merchant")
}

/// Agents with rules, a belief, and an async policy that supplies the tracking number.
pub fn written_agents(workload: Workload) -> Duration {
    run(workload, |host| host.policy("merchant", Courier))
}

pub(crate) struct Courier;

#[async_trait]
impl Policy for Courier {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        let admitted = situation.candidates().map(|candidate| match candidate.question() {
            Some(_) => candidate.admit().with("tracking", TRACKING),
            None => candidate.admit(),
        });
        Ok(admitted.collect())
    }
}

pub(crate) fn builder() -> Builder {
    Host::builder(protocol())
}

pub(crate) fn protocol() -> Protocol {
    include_str!("../protocols/purchase.hsl").parse().expect("it compiles")
}

pub(crate) fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_time().build().expect("the runtime starts")
}

pub(crate) fn run(workload: Workload, cast: impl FnOnce(Builder) -> Builder) -> Duration {
    runtime().block_on(async {
        let host = cast(builder()).build().expect("the host starts");
        let started = Instant::now();
        let summary = host.run(workload.purchases, workload.in_flight as usize).await;
        let (elapsed, summary) = (started.elapsed(), summary.expect("the host runs"));
        assert_eq!(summary.messages, workload.messages());
        assert_eq!(summary.commitments["settle"][&CommitmentState::Discharged], workload.purchases);
        elapsed
    })
}
