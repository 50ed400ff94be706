//! A commitment's state as wires, and the step that it takes in one round.

use super::promise::Promise;
use super::wiring::Wiring;
use crate::commitment::{CODE_BITS, CommitmentState};
use crate::ids::CommitmentId;
use crate::machine::{Circuit, LifeCycle, Wire, code_bits};

#[derive(Clone, Copy)]
pub(super) struct Code(pub [Wire; CODE_BITS]);

impl Code {
    pub fn is(self, circuit: &mut Circuit, state: CommitmentState) -> Wire {
        let literals = self.0.into_iter().enumerate();
        circuit.all(
            literals.map(|(position, wire)| if state.code_bit(position) { wire } else { !wire }),
        )
    }

    pub fn is_active(self) -> Wire {
        self.0[CODE_BITS - 1]
    }

    pub fn was_created(self, circuit: &mut Circuit) -> Wire {
        !self.is(circuit, CommitmentState::Null)
    }

    /// `state` where `when` holds, and this code elsewhere.
    pub fn becoming(self, circuit: &mut Circuit, state: CommitmentState, when: Wire) -> Self {
        Self(std::array::from_fn(|position| {
            circuit.choose(when, Wire::constant(state.code_bit(position)), self.0[position])
        }))
    }
}

impl Wiring<'_> {
    pub fn code(&mut self, commitment: CommitmentId) -> Code {
        let bits = code_bits(self.vocabulary.commitments[commitment].first_bit);
        Code(bits.map(|bit| self.circuit.bit(bit)))
    }

    /// `delegate` is the commitment that this one waits on while it is pending.
    pub fn life_cycle(
        &mut self,
        commitment: CommitmentId,
        Promise { antecedent, consequent, unless, .. }: &Promise,
        delegate: Option<CommitmentId>,
    ) -> LifeCycle {
        use CommitmentState::{Conditional, Detached, Discharged, Pending, Released, Violated};
        let (antecedent_holds, antecedent) = self.checklist(antecedent);
        let (consequent_holds, consequent) = self.checklist(consequent);
        let excused = unless.as_ref().map_or(Wire::FALSE, |unless| self.wire(unless, None));
        let (mut performed, breached) = match self.vocabulary.commitments[commitment].is_upkeep() {
            true => (Wire::FALSE, !consequent_holds),
            false => (consequent_holds, Wire::FALSE),
        };
        let code = self.code(commitment);
        let delegate = delegate.map(|delegate| self.code(delegate));
        let circuit = &mut self.circuit;

        // Each step overrides those before it, so they are in reverse order of priority.
        let mut next = code;
        if let Some(delegate) = delegate {
            let pending = code.is(circuit, Pending);
            let falls_back = circuit.and(pending, !delegate.is_active());
            next = next.becoming(circuit, Conditional, falls_back);
            let delegate_performed = delegate.is(circuit, Discharged);
            let performed_for_it = circuit.and(pending, delegate_performed);
            performed = circuit.or(performed, performed_for_it);
        }
        let conditional = code.is(circuit, Conditional);
        let detaches = circuit.and(conditional, antecedent_holds);
        next = next.becoming(circuit, Detached, detaches);
        let detached = code.is(circuit, Detached);
        let violates = circuit.and(detached, breached);
        next = next.becoming(circuit, Violated, violates);
        let releases = circuit.and(code.is_active(), excused);
        next = next.becoming(circuit, Released, releases);
        let discharges = circuit.and(code.is_active(), performed);
        next = next.becoming(circuit, Discharged, discharges);

        let first_bit = self.vocabulary.commitments[commitment].first_bit;
        let is_upkeep = self.vocabulary.commitments[commitment].is_upkeep();
        LifeCycle { first_bit, is_upkeep, round: circuit.program(&next.0), antecedent, consequent }
    }
}
