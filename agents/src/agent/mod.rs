//! Agents: a task and a mailbox each, and the one function by which all of them decide.

mod act;
mod ask;
mod decide;
mod delays;
mod explain;
mod habits;
mod hear;
mod mailbox;
mod worker;

use std::sync::{Arc, OnceLock};

use handsel_engine::RoleId;
use handsel_policies::Policy;
use parking_lot::Mutex;
use smol_str::SmolStr;
use tokio::sync::Semaphore;

pub(crate) use self::ask::{Question, within};
pub(crate) use self::decide::Sitting;
pub(crate) use self::delays::Wire;
pub(crate) use self::habits::Habits;
pub(crate) use self::mailbox::{Mailbox, Turn};
pub(crate) use self::worker::serve;
use crate::beliefs::Beliefs;
use crate::circumstances::Circumstances;
use crate::ledger::{Cell, Clerk, Desk};

/// The decisions that one agent's policy can be at work on at once. Others wait their turn.
pub const DECISIONS_AT_ONCE: usize = 1_024;

/// An agent as its host keeps it.
pub(crate) struct Resident {
    pub name: SmolStr,
    /// Its group, and its kind within that.
    pub groups: Option<Arc<[SmolStr; 2]>>,
    pub policy: Arc<dyn Policy>,
    /// Whether the policy is the user's, and so may want to see every way in which a rule holds.
    pub chooses: bool,
    /// Set if its moves follow from the state alone. Agents with one policy have one number.
    pub habit: Option<u32>,
    /// `None` if it declares no beliefs.
    pub beliefs: Option<Box<Mutex<Beliefs>>>,
    pub circumstances: Option<Arc<Circumstances>>,
    /// Made when the policy first needs time.
    pub decisions: OnceLock<Box<Semaphore>>,
}

impl Resident {
    /// An agent that is in no group is its own.
    pub fn groups(&self) -> [&SmolStr; 2] {
        self.groups.as_deref().map_or([&self.name; 2], <[_; 2]>::each_ref)
    }
}

impl Clerk<'_> {
    /// [`Clerk::attend`], with the beliefs of an agent locked too.
    pub fn attend_with<T>(
        &mut self,
        cell: Arc<Cell>,
        agent: Option<u32>,
        work: impl FnOnce(&mut Desk<'_>, Option<&mut Beliefs>) -> T,
    ) -> T {
        let shared = self.shared;
        let beliefs = agent.and_then(|agent| shared.agents[agent as usize].beliefs.as_deref());
        let mut beliefs = beliefs.map(Mutex::lock);
        self.attend(cell, |desk| work(desk, beliefs.as_deref_mut()))
    }

    /// [`Clerk::attend`], with the beliefs of whoever plays `role`.
    pub fn attend_as<T>(
        &mut self,
        cell: Arc<Cell>,
        role: RoleId,
        work: impl FnOnce(&mut Desk<'_>, Option<&Beliefs>) -> T,
    ) -> T {
        let agent = cell.entry.lock().cast(self.shared.edition_at(cell.edition))[role].agent;
        self.attend_with(cell, agent, |desk, beliefs| work(desk, beliefs.as_deref()))
    }
}
