//! Running the machine on one state.

use super::{Frame, Logic, Machine, Transition, Variable};
use crate::bits::Bits;
use crate::commitment::{Change, CommitmentState, Late, Timeout};
use crate::enactment::Refusal;
use crate::ids::{Bit, CommitmentId};

/// A state, and the truth of each comparison over the proposed message.
#[derive(Clone, Copy)]
pub struct Valuation<S> {
    pub state: S,
    pub inputs: u64,
}

impl<'a> Valuation<&'a Bits> {
    pub fn of(state: &'a Bits) -> Self {
        Self { state, inputs: 0 }
    }
}

impl<S: AsRef<Bits>> Logic for Valuation<S> {
    type Value = bool;

    fn truth(&self) -> bool {
        true
    }

    fn read(&self, variable: Variable) -> bool {
        match variable {
            Variable::State(bit) => self.state.as_ref().get(bit.index()),
            Variable::Input(position) => self.inputs >> position & 1 == 1,
        }
    }

    fn not(&self, value: &bool) -> bool {
        !value
    }

    fn and(&self, left: &bool, right: &bool) -> bool {
        left & right
    }
}

/// What a move did to the commitments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Consequences {
    /// In the order in which they came about.
    pub changes: Vec<Change>,
    /// Violated commitments whose consequent the move made true.
    pub late: Vec<Late>,
    /// Why the move was not enabled, if a lenient regime took it.
    pub deviation: Option<Box<Refusal>>,
    /// The deadlines that are paused after it.
    pub(crate) paused: Box<[Timeout]>,
}

/// A state that is being moved from, with the changes so far.
pub struct Concrete {
    pub state: Bits,
    pub consequences: Consequences,
}

impl AsRef<Bits> for Concrete {
    fn as_ref(&self) -> &Bits {
        &self.state
    }
}

impl AsRef<Bits> for Bits {
    fn as_ref(&self) -> &Bits {
        self
    }
}

impl Frame for Valuation<Concrete> {
    fn write(&mut self, bit: Bit, value: bool) {
        self.state.state.set(bit.index(), value);
    }

    fn recoded(&mut self, commitment: CommitmentId, first_bit: Bit, old: &[bool]) {
        let from = CommitmentState::decode(&Bits::from_fn(old.len(), |at| old[at]), Bit::new(0));
        let Concrete { state, consequences } = &mut self.state;
        let to = CommitmentState::decode(state, first_bit);
        consequences.changes.push(Change { commitment, instance: None, from, to });
    }
}

impl Machine {
    /// The state after the `initially` move.
    pub fn opened(&self) -> Concrete {
        self.successor(&self.opening, &self.blank, 0)
    }

    /// The state that a transition leads to, whether or not its guards hold.
    pub fn successor(&self, transition: &Transition, before: &Bits, inputs: u64) -> Concrete {
        let start = Concrete { state: before.clone(), consequences: Consequences::default() };
        let mut frame = Valuation { state: start, inputs };
        self.apply(transition, &mut frame);
        let Concrete { state: after, mut consequences } = frame.state;
        let late = transition.stirred.iter().copied().filter(|commitment| {
            let cycle = &self.life_cycles[*commitment];
            let violated = |state| {
                CommitmentState::decode(state, cycle.first_bit) == CommitmentState::Violated
            };
            !cycle.is_upkeep
                && violated(before)
                && violated(&after)
                && !cycle.consequent.holds(before)
                && cycle.consequent.holds(&after)
        });
        consequences.late.extend(late.map(|commitment| Late { commitment, instance: None }));
        let paused = self.pauses.iter().filter(|(_, pause)| pause.run(&Valuation::of(&after))[0]);
        consequences.paused = paused.map(|(timeout, _)| *timeout).collect();
        Concrete { state: after, consequences }
    }
}
