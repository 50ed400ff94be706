//! Asking a policy that needs time, while the enactment is unlocked and free to move on.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use handsel_engine::rules::Script;
use handsel_engine::{Enactment, Graph};
use handsel_policies::{Answer, Occasion, PolicyError, Ready, Situation};
use tokio::sync::Semaphore;
use tracing::Instrument;

use super::DECISIONS_AT_ONCE;
use super::decide::Sitting;
use super::worker::Worker;
use crate::edition::Cast;
use crate::ledger::{Cell, Clerk};

/// A copy of all that a policy is shown.
pub(crate) struct Question {
    pub cell: Arc<Cell>,
    pub occasion: Occasion,
    pub graph: Graph,
    pub enactment: Enactment,
    pub cast: Arc<Cast>,
    pub script: Option<Arc<Script>>,
    pub ready: Vec<Ready>,
    pub had_ended: bool,
    pub beliefs_version: u64,
    /// Whether time alone could withdraw a candidate.
    pub reads_time: bool,
}

/// `None` if the question was stale before it could be put.
pub(crate) type Reply = Option<Result<Answer, PolicyError>>;

impl Question {
    pub fn situation(&self) -> Situation<'_> {
        let rules = self.script.as_deref().map(|script| (script, self.ready.as_slice()));
        Situation::new(self.occasion, &self.graph, &self.enactment, &self.cast.parties, rules)
    }

    fn conclude(&self, clerk: &mut Clerk<'_>, agent: u32, reply: Reply, holds_turn: bool) {
        clerk.attend_with(self.cell.clone(), Some(agent), |desk, beliefs| {
            Sitting { desk, beliefs, habits: None, agent, role: self.occasion.role }
                .hear(self, reply);
            if holds_turn {
                desk.give_up_turn();
            }
        });
    }
}

impl Worker<'_> {
    pub fn ask(&mut self, question: Box<Question>, holds_turn: bool) {
        let (agent, cell, shared) = (self.agent, question.cell.clone(), self.shared.clone());
        let span = cell.span.as_deref().cloned().unwrap_or_else(tracing::Span::none);
        let mut asking = Box::pin(
            async move {
                let resident = &shared.agents[agent as usize];
                let decisions =
                    resident.decisions.get_or_init(|| Box::new(Semaphore::new(DECISIONS_AT_ONCE)));
                let mut permit = decisions.try_acquire().ok();
                if permit.is_none() {
                    permit = decisions.acquire().await.ok();
                    if question.is_stale(&question.cell.entry.lock()) {
                        return (question, None);
                    }
                }
                let reply = within(shared.settings.policy_timeout, async {
                    handsel_policies::ask(&*resident.policy, &question.situation()).await
                });
                let reply = reply.await;
                drop(permit);
                (question, Some(reply))
            }
            .instrument(span),
        );
        let polled = asking.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        self.clerk.forget_time();
        if let Poll::Ready((question, reply)) = polled {
            return question.conclude(&mut self.clerk, agent, reply, holds_turn);
        }
        // Counted at once: the answer may come, and be counted off, before this clerk's next flush.
        let shared = self.shared.clone();
        shared.gauges.busy.fetch_add(1, std::sync::atomic::Ordering::AcqRel);
        if holds_turn {
            self.clerk.attend(cell, |desk| desk.give_up_turn());
        }
        self.deciding.spawn(async move {
            let (question, reply) = asking.await;
            let mut clerk = Clerk::new(&shared);
            question.conclude(&mut clerk, agent, reply, false);
            clerk.post.busy -= 1;
        });
    }
}

/// Sets a timer only for a policy that does not answer at its first try.
pub(crate) async fn within(
    limit: Option<std::time::Duration>,
    asking: impl Future<Output = Result<Answer, PolicyError>>,
) -> Result<Answer, PolicyError> {
    let Some(limit) = limit else { return asking.await };
    tokio::select! {
        biased;
        reply = asking => reply,
        () = async { tokio::time::sleep(limit).await } => Err(PolicyError::TimedOut(limit)),
    }
}
