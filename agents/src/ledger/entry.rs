//! The state of one enactment and its agents' seats, and what a move does to it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use handsel_engine::{Consequences, Enactment, Event, Graph, Move, Refusal, RoleId, Roles, Time};
use handsel_policies::{Dice, Party};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::beliefs::Interest;
use crate::digest;
use crate::edition::Edition;
use crate::feed::Audience;
use crate::hold::Hold;
use crate::record::Ending;
use crate::rules::{Armed, Stimulus};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// It has not ended, or rules that outlast the end may yet fire.
    Live,
    /// Nothing more will happen in it.
    Retired,
    /// It is counted in the host's summary.
    Filed,
}

/// Why a seat's latest turn led to no move.
#[derive(Default)]
pub(crate) struct Verdict {
    /// Whether the policy has had its say.
    pub is_policys: bool,
    /// The armings of rules that need no policy, and could not be carried out.
    pub set_aside: Vec<u32>,
    pub reason: Option<SmolStr>,
    pub until: Option<Time>,
    pub failure: Option<String>,
    /// Admitted candidates that could not be carried out.
    pub obstacles: Vec<Hold>,
}

#[derive(Default)]
pub(crate) struct RuleState {
    pub armed: Armed,
    /// What it is listed for among its agent's waiters.
    pub interests: Vec<Interest>,
}

/// One role's place in an enactment.
#[derive(Default)]
pub(crate) struct Seat {
    pub sent: u32,
    pub failures: u8,
    pub wake: Option<Time>,
    pub verdict: Option<Box<Verdict>>,
    /// `None` unless its agent has rules.
    pub rules: Option<Box<RuleState>>,
}

impl Seat {
    pub fn awaits_beliefs(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| !rules.interests.is_empty())
    }
}

pub(crate) struct Entry {
    pub enactment: Enactment,
    /// `None` for the edition's usual cast.
    pub cast: Option<Arc<[Party]>>,
    pub seats: SmallVec<[Seat; 2]>,
    pub dice: Dice,
    pub digest: Dice,
    pub began: Time,
    pub sequence: u64,
    pub messages: u64,
    /// What its agents have done unprompted, and how often they have set a timer, against the limit.
    pub moves: u64,
    pub waits: u64,
    /// The enactments that rules have started, from the one that the host began downward.
    pub family: Option<Arc<AtomicU64>>,
    pub children: u64,
    pub until_quiet: bool,
    /// The seats that have something new to consider.
    pub due: Roles,
    /// The seats whose policies are at work.
    pub asking: Roles,
    pub last_turn: RoleId,
    pub turn_in_mail: bool,
    pub alarm: Option<Time>,
    pub ending: Option<Ending>,
    pub phase: Phase,
    pub audience: Option<Box<Audience>>,
}

impl Entry {
    #[inline]
    pub fn begin(
        edition: &Edition,
        graph: &Graph,
        cast: Option<Arc<[Party]>>,
        dice: Dice,
        now: Time,
    ) -> Self {
        let parties = cast.as_deref().unwrap_or(&edition.cast);
        let seat = |party| Seat {
            rules: edition.conduct(party).map(|_| Box::default()),
            ..Seat::default()
        };
        let mut entry = Self {
            enactment: Enactment::begin(graph, now),
            seats: parties.iter().map(seat).collect(),
            last_turn: RoleId::new(parties.len().saturating_sub(1)),
            cast,
            dice,
            digest: Dice::new(0),
            began: now,
            sequence: 0,
            messages: 0,
            moves: 0,
            waits: 0,
            family: None,
            children: 0,
            until_quiet: false,
            due: Roles::default(),
            asking: Roles::default(),
            turn_in_mail: false,
            alarm: None,
            ending: None,
            phase: Phase::Live,
            audience: None,
        };
        entry.stimulate(edition, graph, Stimulus::Start(&graph.opening().changes), now);
        entry
    }

    #[inline]
    pub fn cast<'a>(&'a self, edition: &'a Edition) -> &'a Arc<[Party]> {
        self.cast.as_ref().unwrap_or(&edition.cast)
    }

    /// The step function, and then the rules that the move arms.
    #[inline]
    pub fn advance<'g>(
        &mut self,
        edition: &Edition,
        graph: &'g Graph,
        step: Move<'_>,
        now: Time,
    ) -> Result<&'g Consequences, Refusal> {
        let consequences = self.enactment.step(graph, step, now)?;
        let (event, fields, stimulus) = match step {
            Move::Send(message, fields) => {
                let seat = &mut self.seats[edition.protocol.messages()[message].sender.index()];
                seat.sent = seat.sent.saturating_add(1);
                self.messages += 1;
                let stimulus = Stimulus::Message(message, fields, &consequences.changes);
                (Event::Message(message), fields, stimulus)
            }
            Move::Timeout(timeout) => {
                (Event::Timeout(timeout), &[][..], Stimulus::Timeout(&consequences.changes))
            }
        };
        self.sequence += 1;
        self.digest = digest::of_move(self.digest, event, fields, self.began);
        self.stimulate(edition, graph, stimulus, self.enactment.time());
        Ok(consequences)
    }

    pub fn end(&mut self, edition: &Edition, graph: &Graph, ending: Ending, now: Time) {
        self.ending = Some(ending);
        // An answer that is still to come will be stale, so nothing waits for it.
        self.asking = Roles::default();
        self.stimulate(edition, graph, Stimulus::End, now);
    }

    /// Arms rules, and finds the seats that have something to consider.
    #[inline]
    fn stimulate(&mut self, edition: &Edition, graph: &Graph, stimulus: Stimulus<'_>, at: Time) {
        let ended = matches!(stimulus, Stimulus::End);
        let senders = if ended { Roles::default() } else { self.enactment.node(graph).senders() };
        let parties = self.cast.as_deref().unwrap_or(&edition.cast);
        self.due = Roles::default();
        for (position, (seat, party)) in self.seats.iter_mut().zip(parties).enumerate() {
            let role = RoleId::new(position);
            seat.wake = None;
            if !ended {
                seat.verdict = None;
            }
            let is_due =
                match seat.rules.as_mut().and_then(|it| Some((it, edition.conduct(party)?))) {
                    None => party.agent.is_some() && senders.contains(role),
                    Some((rules, conduct)) => {
                        rules.armed.arm(conduct, role, stimulus, at);
                        let RuleState { armed, interests } = &**rules;
                        let may_fire =
                            if ended { armed.outlast_the_end(conduct) } else { !armed.is_empty() };
                        may_fire || !interests.is_empty()
                    }
                };
            if is_due {
                self.due = self.due.with(role);
            }
        }
    }

    /// Whether no agent has anything to consider.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        self.due.is_empty() && self.asking.is_empty()
    }

    #[inline]
    pub fn next_wake(&self) -> Option<Time> {
        self.seats.iter().filter_map(|seat| seat.wake).min()
    }

    /// Whether it may end, and `final` holds.
    #[inline]
    pub fn is_complete(&self, graph: &Graph) -> bool {
        let node = self.enactment.node(graph);
        node.is_final() && node.end().is_some()
    }

    /// The names of the outcomes that ending here earns.
    pub fn outcomes(&self, graph: &Graph) -> Vec<SmolStr> {
        let earned = self.enactment.node(graph).end().into_iter().flat_map(|end| end.live());
        earned.map(|outcome| graph.protocol().outcomes()[outcome].clone()).collect()
    }
}
