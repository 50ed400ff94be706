//! An agent's task: it takes its turns, and rechecks its rules when its beliefs change.

use std::sync::Arc;
use std::vec::Drain;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::Turn;
use super::decide::Sitting;
use super::habits::Habits;
use crate::beliefs::Beliefs;
use crate::ledger::Clerk;
use crate::shared::Shared;

/// The turns that are taken before what they led to is delivered.
const TURNS_PER_FLUSH: usize = 256;

pub(super) struct Worker<'a> {
    pub shared: &'a Arc<Shared>,
    pub agent: u32,
    pub clerk: Clerk<'a>,
    beliefs: Option<&'a Mutex<Beliefs>>,
    /// `None` if the policy may look at more than the state.
    habits: Option<Habits>,
    /// The decisions that did not come at once.
    pub deciding: JoinSet<()>,
}

/// Serves one of an agent's mailboxes until the host shuts down.
pub(crate) async fn serve(shared: &Arc<Shared>, mailbox: usize) {
    let agent = (mailbox / shared.settings.lanes) as u32;
    let resident = &shared.agents[agent as usize];
    let mut worker = Worker {
        shared,
        agent,
        clerk: Clerk::new(shared),
        beliefs: resident.beliefs.as_deref(),
        habits: resident.habit.map(|_| Habits::default()),
        deciding: JoinSet::new(),
    };
    let mut batch = Vec::new();
    'serving: loop {
        let poked = shared.mailboxes[mailbox].receive(&mut batch).await;
        let mut turns = batch.drain(..);
        loop {
            if shared.ensure_running().is_err() {
                break 'serving;
            }
            worker.take_some(&mut turns);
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
    #[inline(never)]
    fn take_some(&mut self, turns: &mut Drain<'_, Turn>) {
        for turn in turns.take(TURNS_PER_FLUSH) {
            self.take(turn, true);
        }
    }

    /// `was_mailed` says that it is the enactment's one turn, which must now be passed on.
    #[inline(always)]
    fn take(&mut self, Turn { cell, role }: Turn, was_mailed: bool) {
        let (agent, habits) = (self.agent, self.habits.as_mut());
        let mut locked = self.beliefs.map(Mutex::lock);
        let beliefs = locked.as_deref_mut();
        let question = self.clerk.attend(
            cell,
            #[inline(always)]
            move |desk| {
                let question = Sitting { desk, beliefs, habits, agent, role }.consider();
                // The turn is kept over a first try at the policy, so that one that answers at once
                // keeps its place.
                if was_mailed && question.is_none() {
                    desk.give_up_turn();
                }
                question
            },
        );
        drop(locked);
        if let Some(question) = question {
            self.ask(question, was_mailed);
        }
    }

    fn recheck(&mut self) {
        let Some(beliefs) = self.beliefs else { return };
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
