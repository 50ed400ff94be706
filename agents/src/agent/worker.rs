//! An agent's task: it takes its turns, and rechecks its rules when its beliefs change.

use std::sync::Arc;

use tokio::task::JoinSet;

use super::Turn;
use super::decide::Sitting;
use crate::ledger::Clerk;
use crate::shared::Shared;

/// The turns that are taken before what they led to is delivered.
const TURNS_PER_FLUSH: usize = 256;

pub(super) struct Worker<'a> {
    pub shared: &'a Arc<Shared>,
    pub agent: u32,
    pub clerk: Clerk<'a>,
    /// The decisions that did not come at once.
    pub deciding: JoinSet<()>,
}

/// Serves one of an agent's mailboxes until the host shuts down.
pub(crate) async fn serve(shared: &Arc<Shared>, mailbox: usize) {
    let agent = (mailbox / shared.settings.lanes) as u32;
    let mut worker = Worker { shared, agent, clerk: Clerk::new(shared), deciding: JoinSet::new() };
    let mut batch = Vec::new();
    'serving: loop {
        let poked = shared.mailboxes[mailbox].receive(&mut batch).await;
        let mut turns = batch.drain(..);
        loop {
            if shared.ensure_running().is_err() {
                break 'serving;
            }
            turns.by_ref().take(TURNS_PER_FLUSH).for_each(|turn| worker.take(turn, true));
            let is_last = turns.len() == 0;
            if is_last && poked {
                worker.recheck();
            }
            worker.clerk.flush();
            while !worker.deciding.is_empty() && worker.deciding.try_join_next().is_some() {}
            // An agent that always has a turn must still let the other tasks run.
            tokio::task::coop::consume_budget().await;
            if is_last {
                break;
            }
        }
    }
    worker.deciding.shutdown().await;
}

impl Worker<'_> {
    /// `was_mailed` says that it is the enactment's one turn, which must now be passed on.
    #[inline]
    fn take(&mut self, Turn { cell, role }: Turn, was_mailed: bool) {
        let agent = self.agent;
        let question = self.clerk.attend_with(cell, Some(agent), |desk, beliefs| {
            let question = Sitting { desk, beliefs, agent, role }.consider();
            // The turn is kept over a first try at the policy, so that one that answers at once keeps its place.
            if was_mailed && question.is_none() {
                desk.give_up_turn();
            }
            question
        });
        if let Some(question) = question {
            self.ask(question, was_mailed);
        }
    }

    fn recheck(&mut self) {
        let Some(beliefs) = &self.shared.agents[self.agent as usize].beliefs else { return };
        for _ in 0..TURNS_PER_FLUSH {
            let mut beliefs = beliefs.lock();
            let Some((cell, role)) = beliefs.next_waiter() else {
                self.clerk.post.busy -= isize::from(std::mem::take(&mut beliefs.waiters.announced));
                return;
            };
            drop(beliefs);
            self.take(Turn { cell, role }, false);
        }
        self.clerk.post.pokes.push(self.agent);
    }
}
