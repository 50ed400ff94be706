//! The one compiled form of a protocol: guards and next-state functions over state bits.
//!
//! [`Machine::apply`] is generic over what it computes with. The runtime gives it truth values
//! and reachability gives it decision diagrams, so the two cannot disagree.

mod checklist;
mod circuit;
mod concrete;

pub use self::checklist::Remainder;
pub(crate) use self::checklist::{Checklist, Formula, Leaf};
pub(crate) use self::circuit::{Circuit, Wire};
pub use self::circuit::{Logic, Program, Variable};
pub use self::concrete::{Consequences, Valuation};
use crate::bits::Bits;
use crate::commitment::{CODE_BITS, CommitmentState, Timeout};
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::per::Gauge;
use crate::property::Property;
use crate::protocol::Event;
use crate::source::Span;
use crate::term::Comparison;

/// A state that a move can be applied to.
pub trait Frame: Logic {
    fn write(&mut self, bit: Bit, value: Self::Value);

    /// Told of each new code that a commitment takes, once it is written.
    fn recoded(&mut self, commitment: CommitmentId, first_bit: Bit, old: &[Self::Value]);
}

/// One reason why a message may not be sent.
#[derive(Clone, Copy, Debug)]
pub enum Guard {
    NotSentYet,
    RepeatsLeft(u32),
    Requires(Span),
    DeadlineRunning,
    /// The gauges of a commitment with `per` can read so. In an enactment it always holds.
    Instances,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Bit(Bit),
    Commitment(CommitmentId),
}

/// One effect of a move, as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Act {
    Set(Bit),
    Create(CommitmentId),
    End(CommitmentId, CommitmentState),
}

/// A bit of the state besides the facts and the commitments.
#[derive(Clone, Debug)]
pub enum Extra {
    /// A binary digit, from the lowest, of how often a message with `repeat n` has been sent.
    Count(MessageId, u32),
    Comparison(Comparison),
    /// What a constraint or an outcome remembers of an event.
    Memory(Event),
    Gauge(CommitmentId, Gauge),
}

/// What one event needs and does.
#[derive(Debug)]
pub struct Transition {
    /// The comparisons that mention the message, and the gauges that it may change.
    pub inputs: Vec<(Comparison, Span)>,
    /// The positions of the commitments with `per` whose instances it reaches.
    pub templates: Vec<usize>,
    /// The inputs that the next state depends on, as a mask.
    pub branching: u64,
    pub guards: Vec<Guard>,
    /// Whether all the guards hold, then whether each does.
    pub guard: Program,
    /// Written in order. A commitment that is ended and then created appears twice.
    pub targets: Vec<Target>,
    /// The targets' new values, read in the state before the move.
    pub effects: Program,
    /// The commitments that the effects can set in motion.
    pub stirred: Vec<CommitmentId>,
    pub acts: Vec<Act>,
    /// For each act, whether it is attempted, and then whether it takes effect.
    pub acting: Program,
}

#[derive(Debug)]
pub struct LifeCycle {
    pub first_bit: Bit,
    pub is_upkeep: bool,
    /// The commitment's code after one round.
    pub round: Program,
    pub antecedent: Checklist,
    pub consequent: Checklist,
}

/// A constraint or an outcome.
#[derive(Debug)]
pub struct Dependency {
    pub checklist: Checklist,
    pub span: Span,
}

/// A handing-over of a commitment to new debtors.
#[derive(Debug)]
pub struct Delegation {
    pub event: Event,
    pub successor: CommitmentId,
    pub span: Span,
}

#[derive(Debug)]
pub struct Machine {
    pub width: usize,
    /// What the last bits are.
    pub extras: Vec<Extra>,
    pub properties: Vec<Property>,
    /// The state before the `initially` move.
    pub blank: Bits,
    pub opening: Transition,
    /// Sorted, so the messages come first, by id.
    pub transitions: Vec<(Event, Transition)>,
    pub life_cycles: Vec<LifeCycle>,
    /// For each deadline that can be paused, whether it is.
    pub pauses: Vec<(Timeout, Program)>,
    pub constraints: Vec<Dependency>,
    pub outcomes: Vec<Dependency>,
    pub delegations: Vec<Delegation>,
    pub declares_final: bool,
    pub is_final: Program,
    /// The states hoped for: that the enactment may end, then each constraint alone.
    pub hopes: Program,
    /// For each outcome, whether a run that ends here earns it.
    pub earnings: Program,
}

impl Machine {
    #[inline]
    pub fn sending(&self, message: MessageId) -> &Transition {
        &self.transitions[message].1
    }

    /// For an event of this protocol.
    pub(crate) fn transition(&self, event: Event) -> &Transition {
        &self.transitions[self.transitions.partition_point(|(earlier, _)| *earlier < event)].1
    }

    /// Applies the effects, then advances the commitments in rounds until none changes.
    pub fn apply<F: Frame>(&self, transition: &Transition, frame: &mut F) {
        let values = transition.effects.run(frame);
        let mut rest = values.as_slice();
        for target in &transition.targets {
            rest = match *target {
                Target::Bit(bit) => {
                    frame.write(bit, rest[0].clone());
                    &rest[1..]
                }
                Target::Commitment(commitment) => {
                    self.recode(frame, commitment, &rest[..CODE_BITS]);
                    &rest[CODE_BITS..]
                }
            };
        }
        self.settle(&transition.stirred, frame);
    }

    /// Advances these commitments in rounds until none changes.
    pub fn settle<F: Frame>(&self, stirred: &[CommitmentId], frame: &mut F) {
        // A round only ever moves a commitment forward, so this ends.
        let mut changed = true;
        while changed {
            let rounds = stirred.iter().map(|each| self.life_cycles[*each].round.run(frame));
            let codes: Vec<_> = rounds.collect();
            changed = false;
            for (commitment, code) in stirred.iter().zip(&codes) {
                changed |= self.recode(frame, *commitment, code);
            }
        }
    }

    fn recode<F: Frame>(&self, frame: &mut F, commitment: CommitmentId, code: &[F::Value]) -> bool {
        let first_bit = self.life_cycles[commitment].first_bit;
        let bits = code_bits(first_bit);
        let old = bits.map(|bit| frame.read(Variable::State(bit)));
        let changed = old != code;
        if changed {
            bits.into_iter().zip(code).for_each(|(bit, value)| frame.write(bit, value.clone()));
            frame.recoded(commitment, first_bit, &old);
        }
        changed
    }

    /// The comparisons that it keeps track of.
    pub fn comparisons(&self) -> impl Iterator<Item = (Bit, &Comparison)> {
        let bits = (self.width - self.extras.len()..).map(Bit::new);
        bits.zip(&self.extras).filter_map(|(bit, extra)| match extra {
            Extra::Comparison(comparison) => Some((bit, comparison)),
            _ => None,
        })
    }

    /// Every bit that a transition reads or writes, with repeats.
    pub fn touched(&self, transition: &Transition) -> impl Iterator<Item = Bit> {
        let written = transition.targets.iter().filter_map(|target| match target {
            Target::Bit(bit) => Some(*bit),
            Target::Commitment(_) => None,
        });
        let rounds =
            transition.stirred.iter().flat_map(|each| self.life_cycles[*each].round.bits());
        transition.guard.bits().chain(transition.effects.bits()).chain(written).chain(rounds)
    }
}

pub fn code_bits(first: Bit) -> [Bit; CODE_BITS] {
    std::array::from_fn(|position| Bit::new(first.index() + position))
}
