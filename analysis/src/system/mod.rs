//! A protocol's transition system, as sets of states.

mod count;
mod cycles;
mod path;

use std::cell::RefCell;

use handsel_engine::compiled::{
    Bits, Direction, Extra, Level, Logic, Meaning, Moving, Program, Relation, Saturation, Set,
    Space, Transition, Variable, Within, code_bits,
};
use handsel_engine::{Bit, CommitmentId, CommitmentState, Event, Protocol, States};

pub use self::count::Count;
pub(crate) use self::path::Path;
use self::path::Rings;
use crate::budget::{Budget, OverBudget};

/// Whether a bit is a fact, a commitment's state or a repeat count. Only those tell states apart.
pub(crate) fn is_visible(protocol: &Protocol, bit: Bit) -> bool {
    !matches!(protocol.meaning(bit), Meaning::Extra(Extra::Comparison(_) | Extra::Memory(_)))
}

pub(crate) fn commitments(
    protocol: &Protocol,
) -> impl Iterator<Item = CommitmentId> + Clone + use<> {
    (0..protocol.commitments().len()).map(CommitmentId::new)
}

/// Unless it says otherwise, a set that it gives holds only reachable states.
pub(crate) struct System<'a> {
    pub protocol: &'a Protocol,
    pub space: &'a Space,
    pub hopes: Vec<Set>,
    /// For each of the machine's transitions, its enabled steps.
    pub legal: Vec<Relation>,
    /// Those of them that lead to another state.
    pub moves: Vec<Relation>,
    pub start: Bits,
    pub reachable: Set,
    pub may_end: Set,
    pub complete: Set,
    from_start: RefCell<Rings>,
}

impl<'a> System<'a> {
    /// What `analysis` gives is dropped if it runs out of steps, so it need only come to an end.
    pub fn explore<T: Send>(
        protocol: &Protocol,
        budget: Budget,
        mut analysis: impl FnMut(&System<'_>) -> T + Send,
    ) -> Result<T, OverBudget> {
        let explore = |space: &Space| analysis(&System::new(protocol, space));
        Space::within_budget(protocol.machine(), budget.steps, explore)
            .map_err(|_| OverBudget::Steps(budget.steps))
    }

    fn new(protocol: &'a Protocol, space: &'a Space) -> Self {
        let (machine, hopes) = (protocol.machine(), space.hopes(protocol));
        let (legal, start) = (space.legal_relations(machine, &hopes), machine.opened().state);
        let moves: Vec<_> = legal.iter().map(|it| changing(space, it, |_| true)).collect();
        let reachable =
            Saturation::new(space, &moves, Direction::Forward).close(space.only(&start), Set::FULL);
        let within = Within { space, universe: reachable };
        let may_end = machine.hopes.run(&within)[0];
        Self {
            complete: space.and(&may_end, &machine.is_final.run(&within)[0]),
            from_start: RefCell::new(Rings::around(space.only(&start), reachable)),
            protocol,
            space,
            hopes,
            legal,
            moves,
            start,
            reachable,
            may_end,
        }
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.protocol.machine().transitions.iter().map(|(event, _)| *event)
    }

    pub fn bit_at(&self, level: Level) -> Bit {
        self.space.order[level as usize / 2]
    }

    pub fn is_visible(&self, level: Level) -> bool {
        is_visible(self.protocol, self.bit_at(level))
    }

    pub fn holding(&self, program: &Program) -> Vec<Set> {
        program.run(&Within { space: self.space, universe: self.reachable })
    }

    pub fn not(&self, states: Set) -> Set {
        self.space.without(self.reachable, states)
    }

    /// Where a commitment is in these states, as `logic` reads the bits, reachable or not.
    pub fn coded(
        &self,
        logic: &impl Logic<Value = Set>,
        commitment: CommitmentId,
        states: States,
    ) -> Set {
        let bits = code_bits(self.protocol.machine().life_cycles[commitment].first_bit);
        self.space.coded(&bits.map(|bit| logic.read(Variable::State(bit))), states)
    }

    pub fn having(&self, commitment: CommitmentId, state: CommitmentState) -> Set {
        self.space.and(&self.reachable, &self.coded(self.space, commitment, States::Exactly(state)))
    }

    /// Where a transition is enabled, reachable or not.
    pub fn enabled(&self, transition: usize) -> Set {
        self.space.diagrams().forget(self.legal[transition].pairs, |level| level % 2 == 1)
    }

    /// The same, for each value of its inputs.
    pub fn enabled_by_inputs(
        &self,
        event: Event,
        transition: &Transition,
        moved: &Moving<'_>,
    ) -> Set {
        let hopes = self.hopes.iter().filter(|_| matches!(event, Event::Message(_)));
        let lost = hopes.map(|hope| self.space.without(*hope, moved.leads_into(*hope)));
        self.space.without(transition.guard.run(self.space)[0], self.space.any(lost))
    }

    /// `goal`, and the states from which a path within `within` leads there.
    pub fn leading_to(&self, goal: Set, within: Set) -> Set {
        let universe = self.space.any([goal, within]);
        Saturation::new(self.space, &self.moves, Direction::Backward).close(goal, universe)
    }

    pub fn before(&self, states: Set) -> Set {
        let before = Saturation::new(self.space, &self.moves, Direction::Backward).step(states);
        self.space.and(&before, &self.reachable)
    }

    /// The steps of each transition that are steps of the transition system.
    pub fn visible(&self, relations: &[Relation]) -> Vec<Relation> {
        relations
            .iter()
            .map(|it| changing(self.space, it, |level| self.is_visible(level)))
            .collect()
    }
}

/// The pairs in which the bit at `level` goes from `from` to its opposite.
fn flipping(space: &Space, level: Level, from: bool) -> Set {
    let mut diagrams = space.diagrams();
    let [rises, falls] = [[Set::EMPTY, Set::FULL], [Set::FULL, Set::EMPTY]]
        .map(|[low, high]| diagrams.join(level + 1, low, high));
    if from {
        diagrams.join(level, Set::EMPTY, falls)
    } else {
        diagrams.join(level, rises, Set::EMPTY)
    }
}

/// The steps that change one of the chosen bits.
fn changing(space: &Space, relation: &Relation, is_chosen: impl Fn(Level) -> bool) -> Relation {
    let levels = relation.written.iter().rev().copied().filter(|level| is_chosen(*level));
    let changes =
        space.any(levels.flat_map(|level| [false, true].map(|it| flipping(space, level, it))));
    let mut changing = relation.clone();
    changing.pairs = space.and(&relation.pairs, &changes);
    changing
}
