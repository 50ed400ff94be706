//! Each role's place in an enactment. A seat holds little until its agent has something to
//! remember.

use handsel_engine::{RoleId, Roles, Time};
use smol_str::SmolStr;

use crate::agent::Wire;
use crate::beliefs::Interests;
use crate::hold::Hold;
use crate::rules::Armed;

/// Why a seat's latest turn led to no move.
#[derive(Default)]
pub(crate) struct Verdict {
    /// Whether the policy has had its say.
    pub is_policys: bool,
    /// It comes from the journal, and stands as long as the same candidates are offered.
    pub is_recalled: bool,
    /// A fingerprint of those candidates.
    pub offered: u64,
    /// The armings of rules that need no policy, and could not be carried out.
    pub set_aside: Vec<u64>,
    pub reason: Option<SmolStr>,
    pub until: Option<Time>,
    pub failure: Option<String>,
    /// Admitted candidates that could not be carried out.
    pub obstacles: Vec<Hold>,
    /// What the network or a crash puts in its way.
    pub hindrance: Option<Box<Hold>>,
}

/// What an agent remembers of one enactment.
#[derive(Default)]
pub(crate) struct Notes {
    pub armed: Armed,
    /// What it is listed for among its agent's waiters.
    pub interests: Interests,
    pub wake: Option<Time>,
    pub verdict: Option<Box<Verdict>>,
    /// The reasons of its latest recorded Noop, which is not recorded again while they stand.
    pub told: Option<Box<[Hold]>>,
    /// Whether it had a turn while its policy was at work.
    pub missed_turn: bool,
    /// Of its policy, in a row.
    pub failures: u8,
    /// It stays set once it has passed, so that a message that fails is not thought out again.
    pub thinks_until: Option<Time>,
    /// The think times and transmissions that it has drawn.
    pub draws: u32,
    pub wire: Option<Box<Wire>>,
}

impl Notes {
    fn clear(&mut self) {
        self.armed.clear();
        self.interests = Interests::default();
        (self.wake, self.verdict, self.told) = (None, None, None);
        (self.missed_turn, self.failures) = (false, 0);
        (self.thinks_until, self.draws, self.wire) = (None, 0, None);
    }

    /// Drops its timers. A message on its way still arrives.
    #[inline]
    pub fn reset_wake(&mut self) {
        self.wake = self.wire.as_ref().and_then(|wire| wire.next_arrival());
    }

    pub fn wake_by(&mut self, time: Option<Time>) {
        self.wake = self.wake.into_iter().chain(time.filter(|time| *time < Time::LAST)).min();
    }
}

#[derive(Default)]
pub(crate) struct Seats {
    /// By role, up to the last that has any.
    notes: Vec<Notes>,
    with_notes: Roles,
}

impl Seats {
    #[inline]
    pub fn clear(&mut self) {
        if !std::mem::take(&mut self.with_notes).is_empty() {
            self.notes.iter_mut().for_each(Notes::clear);
        }
    }

    #[inline]
    pub fn with_notes(&self) -> Roles {
        self.with_notes
    }

    #[inline]
    pub fn notes(&self, role: RoleId) -> Option<&Notes> {
        self.notes.get(role.index())
    }

    /// Starts them if there are none.
    #[inline]
    pub fn notes_mut(&mut self, role: RoleId) -> &mut Notes {
        self.with_notes = self.with_notes.with(role);
        if self.notes.len() <= role.index() {
            self.notes.reserve_exact(role.index() + 1 - self.notes.len());
            self.notes.resize_with(role.index() + 1, Notes::default);
        }
        &mut self.notes[role]
    }

    #[inline]
    pub fn amend(&mut self, role: RoleId, amend: impl FnOnce(&mut Notes)) {
        if let Some(notes) = self.notes.get_mut(role.index()) {
            amend(notes);
        }
    }

    pub fn verdict(&self, role: RoleId) -> Option<&Verdict> {
        self.notes(role)?.verdict.as_deref()
    }

    #[inline]
    pub fn all_notes(&self) -> impl Iterator<Item = &Notes> {
        self.with_notes.iter().filter_map(|role| self.notes(role))
    }

    #[inline]
    pub fn next_wake(&self) -> Option<Time> {
        self.all_notes().filter_map(|notes| notes.wake).min()
    }

    pub fn await_beliefs(&self) -> bool {
        self.all_notes().any(|notes| !notes.interests.is_empty())
    }
}
