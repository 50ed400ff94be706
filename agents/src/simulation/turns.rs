//! Taking an enactment's turns one after another, with no mailbox between them.

use handsel_engine::{RoleId, Time};
use tokio::runtime::Runtime;

use crate::agent::{Habits, Question, Sitting, within};
use crate::ledger::{Desk, Next};
use crate::shared::Shared;

/// Plays every agent, on one thread.
pub(super) struct Understudy<'a> {
    pub runtime: &'a Runtime,
    /// For each policy that depends only on the state.
    habits: Vec<Habits>,
}

impl<'a> Understudy<'a> {
    pub fn new(shared: &Shared, runtime: &'a Runtime) -> Self {
        let count =
            shared.agents.iter().filter_map(|agent| agent.habit).max().map_or(0, |last| last + 1);
        Self { runtime, habits: (0..count).map(|_| Habits::default()).collect() }
    }

    /// Goes on until no agent has anything to consider. Gives the time at which the enactment next
    /// needs looking at, and whether it is over.
    #[inline(always)]
    pub fn take_turns(&mut self, desk: &mut Desk<'_>) -> (Option<Time>, Next) {
        loop {
            let alarm = desk.review();
            match desk.pass_turn(alarm) {
                Next::Turn { agent, role } => self.take(desk, agent, role),
                rest => return (alarm, rest),
            }
        }
    }

    #[inline(always)]
    pub fn take(&mut self, desk: &mut Desk<'_>, agent: u32, role: RoleId) {
        (desk.entry.turn_in_mail, desk.moved) = (false, false);
        let resident = &desk.shared.agents[agent as usize];
        let habits = resident.habit.map(|habit| &mut self.habits[habit as usize]);
        let mut beliefs = resident.beliefs.as_ref().map(|beliefs| beliefs.lock());
        let mut sitting = Sitting { desk, beliefs: beliefs.as_deref_mut(), habits, agent, role };
        if let Some(question) = sitting.consider() {
            ask(self.runtime, sitting, &question);
        }
    }
}

/// Virtual time stands still while a policy is at work.
#[inline(never)]
fn ask(runtime: &Runtime, mut sitting: Sitting<'_, '_>, question: &Question) {
    let (shared, situation) = (sitting.desk.shared, question.situation());
    let asking = handsel_policies::ask(&*shared.agents[sitting.agent as usize].policy, &situation);
    let reply = runtime.block_on(within(shared.settings.policy_timeout, asking));
    sitting.habits = None;
    sitting.hear(question, Some(reply));
}
