//! The state of one enactment, and what a move does to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use handsel_engine::{
    Consequences, Enactment, Event, Fields, Graph, MessageId, Move, Node, Refusal, RoleId, Roles,
    Time,
};
use handsel_policies::{Dice, Party};
use smol_str::SmolStr;

use super::Seats;
use crate::edition::{Cast, Edition};
use crate::feed::Audience;
use crate::host::Receipt;
use crate::record::Ending;
use crate::rules::Stimulus;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It has not ended, or rules that outlast the end may yet fire.
    Live,
    /// Nothing more will happen in it.
    Retired,
    /// It is counted in the host's summary.
    Filed,
}

/// What many enactments never need.
#[derive(Default)]
pub(crate) struct Extras {
    /// The enactments that rules have started, from the one that the host began downward.
    pub family: Option<Arc<AtomicU64>>,
    pub children: u64,
    pub audience: Option<Audience>,
    /// The side effects so far, by which their keys are numbered.
    pub effects: u64,
    /// The key that it was started under.
    pub key: Option<SmolStr>,
    /// What each of a role's message ids was used for.
    pub receipts: HashMap<(RoleId, SmolStr), (MessageId, Fields, Receipt)>,
    /// Whether rules were left to fire when it ended.
    pub lingers: bool,
    /// The journal's position after its latest record.
    pub written: u64,
}

pub(crate) struct Entry {
    pub enactment: Enactment,
    pub seats: Seats,
    /// `None` for the edition's usual cast.
    cast: Option<Arc<Cast>>,
    pub alarm: Option<Time>,
    pub dice: Dice,
    pub digest: u64,
    pub began: Time,
    pub sequence: u64,
    pub messages: u64,
    /// What its agents have done unprompted, against the limit.
    pub moves: u64,
    /// How often its agents have set a timer, against the same limit.
    pub waits: u64,
    pub until_quiet: bool,
    /// The seats that have something new to consider.
    pub due: Roles,
    /// The seats whose policies are at work.
    pub asking: Roles,
    pub last_turn: RoleId,
    pub turn_in_mail: bool,
    pub ending: Option<Ending>,
    pub phase: Phase,
    pub extras: Option<Box<Extras>>,
}

impl Entry {
    /// [`Entry::open`] follows.
    pub fn new(graph: &Graph, dice: Dice, now: Time) -> Self {
        let roles = graph.protocol().roles().len();
        Self {
            enactment: Enactment::begin(graph, now),
            seats: Seats::default(),
            cast: None,
            alarm: None,
            waits: 0,
            dice,
            digest: 0,
            began: now,
            sequence: 0,
            messages: 0,
            moves: 0,
            until_quiet: false,
            due: Roles::default(),
            asking: Roles::default(),
            last_turn: RoleId::new(roles.saturating_sub(1)),
            turn_in_mail: false,
            ending: None,
            phase: Phase::Live,
            extras: None,
        }
    }

    /// Makes a filed entry of the same edition what [`Entry::new`] gives, in the memory that it
    /// has.
    #[inline(always)]
    pub fn renew(&mut self, graph: &Graph, dice: Dice, now: Time) {
        self.enactment.begin_again(graph, now);
        self.seats.clear();
        (self.dice, self.digest, self.began) = (dice, 0, now);
        (self.sequence, self.messages, self.moves, self.waits) = (0, 0, 0, 0);
        self.last_turn = RoleId::new(graph.protocol().roles().len().saturating_sub(1));
        (self.ending, self.alarm, self.phase, self.extras) = (None, None, Phase::Live, None);
    }

    /// Seats the players, and arms their rules for the start.
    #[inline(always)]
    pub fn open(&mut self, edition: &Edition, graph: &Graph, cast: Option<Arc<Cast>>) {
        self.cast = cast;
        self.casting(edition).with_rules.iter().for_each(|role| _ = self.seats.notes_mut(role));
        let node = self.enactment.node(graph);
        self.stimulate(
            edition,
            node.senders(),
            || Stimulus::Start(&graph.opening().changes),
            self.began,
        );
    }

    pub fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline]
    pub fn casting<'a>(&'a self, edition: &'a Edition) -> &'a Arc<Cast> {
        self.cast.as_ref().unwrap_or(&edition.cast)
    }

    #[inline]
    pub fn cast<'a>(&'a self, edition: &'a Edition) -> &'a [Party] {
        &self.casting(edition).parties
    }

    #[inline]
    pub fn audience(&self) -> Option<&Audience> {
        self.extras.as_ref()?.audience.as_ref()
    }

    #[inline]
    pub fn lingers(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.lingers)
    }

    /// Starts the count against the limit of moves again.
    pub fn forgive_moves(&mut self) {
        (self.moves, self.waits) = (0, 0);
    }

    /// The step function, and then the rules that the move arms. Gives the node that it comes to.
    pub fn advance<'g>(
        &mut self,
        edition: &Edition,
        graph: &'g Graph,
        step: Move<'_>,
        now: Time,
    ) -> Result<(&'g Consequences, &'g Node), Refusal> {
        let consequences = self.enactment.step(graph, step, now)?;
        let fingerprint = crate::digest::of_move(step, self.began);
        Ok((consequences, self.follow_up(edition, graph, step, consequences, fingerprint)))
    }

    /// Counts in a move that the enactment has just taken, and arms rules for it.
    #[inline(always)]
    pub fn follow_up<'g>(
        &mut self,
        edition: &Edition,
        graph: &'g Graph,
        step: Move<'_>,
        consequences: &Consequences,
        fingerprint: u64,
    ) -> &'g Node {
        let (event, fields) = step.parts();
        self.messages += u64::from(matches!(event, Event::Message(_)));
        self.sequence += 1;
        self.digest = crate::digest::chain(self.digest, fingerprint);
        let stimulus = || match event {
            Event::Message(message) => Stimulus::Message(message, fields, &consequences.changes),
            Event::Timeout(_) => Stimulus::Timeout(&consequences.changes),
        };
        let node = self.enactment.node(graph);
        self.stimulate(edition, node.senders(), stimulus, self.enactment.time());
        node
    }

    #[inline]
    pub fn end(&mut self, edition: &Edition, ending: Ending, now: Time) {
        self.ending = Some(ending);
        // An answer that is still to come will be stale, so nothing waits for it.
        self.asking = Roles::default();
        self.stimulate(edition, Roles::default(), || Stimulus::End, now);
    }

    /// Finds the seats that have something to consider.
    #[inline(always)]
    fn stimulate<'a>(
        &mut self,
        edition: &Edition,
        senders: Roles,
        stimulus: impl FnOnce() -> Stimulus<'a>,
        at: Time,
    ) {
        self.due = senders.shared_with(self.casting(edition).without_rules);
        if !self.seats.with_notes().is_empty() {
            self.arm(edition, stimulus(), at);
        }
    }

    fn arm(&mut self, edition: &Edition, stimulus: Stimulus<'_>, at: Time) {
        let ended = matches!(stimulus, Stimulus::End);
        for role in self.seats.with_notes().iter() {
            let conduct = edition.conduct(&self.cast(edition)[role]);
            let notes = self.seats.notes_mut(role);
            notes.reset_wake();
            notes.told = None;
            notes.verdict.take_if(|_| !ended);
            if ended && notes.wake.is_some() {
                // Its messages on their way are to be refused.
                self.due = self.due.with(role);
            }
            let Some(conduct) = conduct else {
                if !self.due.contains(role) {
                    notes.thinks_until = None;
                }
                continue;
            };
            notes.armed.arm(conduct, role, stimulus, at);
            let may_fire =
                if ended { notes.armed.outlast_the_end(conduct) } else { !notes.armed.is_empty() };
            if may_fire || !notes.interests.is_empty() {
                self.due = self.due.with(role);
            }
            if may_fire && ended {
                self.extras().lingers = true;
            }
        }
    }

    /// Whether no agent has anything to consider.
    #[inline]
    pub fn is_at_rest(&self) -> bool {
        self.due.is_empty() && self.asking.is_empty()
    }
}

/// The names of the outcomes that ending at this node earns.
pub(crate) fn outcomes(graph: &Graph, node: &Node) -> Vec<SmolStr> {
    let earned = node.earned();
    earned.map(|outcome| graph.protocol().outcomes()[outcome].clone()).collect()
}
