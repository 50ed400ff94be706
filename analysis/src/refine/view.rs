//! A subprotocol's states, seen as states of the superprotocol.

use handsel_engine::compiled::{Bits, Frame, Logic, Mapping, Set, Space, Variable, code_bits};
use handsel_engine::{Bit, CommitmentId, CommitmentState, Lapse, Protocol, States};

use super::terms::Terms;
use crate::system::{System, commitments};

/// Each of the superprotocol's bits, as a set of the subprotocol's states.
#[derive(Clone)]
pub(super) struct View<'a> {
    space: &'a Space,
    upper: &'a Protocol,
    pub bits: Vec<Set>,
    /// The comparisons over the message whose guard is being read.
    pub inputs: Vec<Set>,
}

impl<'a> View<'a> {
    /// The state before anything has happened.
    pub fn blank(space: &'a Space, upper: &'a Protocol) -> Self {
        let (machine, constant) =
            (upper.machine(), |value| if value { Set::FULL } else { Set::EMPTY });
        let bits = (0..machine.width).map(|bit| constant(machine.blank.get(bit)));
        Self { space, upper, bits: bits.collect(), inputs: Vec::new() }
    }

    fn code_bits(&self, commitment: CommitmentId) -> [Bit; 4] {
        code_bits(self.upper.machine().life_cycles[commitment].first_bit)
    }

    pub fn has(&self, commitment: CommitmentId, states: States) -> Set {
        self.space.coded(&self.code_bits(commitment).map(|bit| self.bits[bit]), states)
    }

    pub fn put(&mut self, commitment: CommitmentId, state: CommitmentState, wherever: Set) {
        for (position, bit) in self.code_bits(commitment).into_iter().enumerate() {
            let value = if state.code_bit(position) { Set::FULL } else { Set::EMPTY };
            self.bits[bit] = self.space.diagrams().choose(wherever, value, self.bits[bit]);
        }
    }

    pub fn at(&self, state: &Bits) -> Bits {
        Bits::from_fn(self.bits.len(), |bit| self.space.contains(self.bits[bit], state))
    }
}

impl Logic for View<'_> {
    type Value = Set;

    fn truth(&self) -> Set {
        Set::FULL
    }

    fn read(&self, variable: Variable) -> Set {
        match variable {
            Variable::State(bit) => self.bits[bit],
            Variable::Input(position) => self.inputs[position],
        }
    }

    fn not(&self, value: &Set) -> Set {
        self.space.not(value)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.space.and(left, right)
    }
}

impl Frame for View<'_> {
    fn write(&mut self, bit: Bit, value: Set) {
        self.bits[bit] = value;
    }

    fn recoded(&mut self, _commitment: CommitmentId, _first_bit: Bit, _old: &[Set]) {}
}

/// Makes views.
pub(super) struct Lens<'a> {
    system: &'a System<'a>,
    mapping: &'a Mapping,
    /// The antecedent and the consequent of each of the superprotocol's commitments.
    pub terms: Vec<[Set; 2]>,
}

impl<'a> Lens<'a> {
    pub fn new(system: &'a System<'a>, mapping: &'a Mapping) -> Self {
        let lens = Self { system, mapping, terms: Vec::new() };
        // Terms that speak of other commitments see them as their links stand.
        let mut view = lens.facts(system.space);
        commitments(&mapping.upper).for_each(|id| lens.recode(&mut view, id, lens.by_links(id)));
        let cycles = mapping.upper.machine().life_cycles.iter();
        let terms = cycles
            .map(|it| [&it.antecedent, &it.consequent].map(|term| term.program.run(&view)[0]));
        Self { terms: terms.collect(), ..lens }
    }

    /// A view without the commitments, of the states that `logic` reads.
    pub fn facts(&self, logic: &impl Logic<Value = Set>) -> View<'a> {
        let mut view = View::blank(self.system.space, &self.mapping.upper);
        self.mapping.bits.iter().for_each(|(bit, program)| view.bits[*bit] = program.run(logic)[0]);
        view
    }

    pub fn view(&self, space: &Space) -> View<'a> {
        let mut view = self.facts(space);
        for id in commitments(&self.mapping.upper) {
            let (chain, [antecedent, consequent]) =
                (Terms::of(self.system, &self.mapping.chains[id]), self.terms[id]);
            // A fact can be cleared again, and only the links remember that it held.
            let [was_called_for, was_met] = self.by_links(id);
            let remembered = |premise, conclusion, by_links| {
                if self.system.implies(premise, conclusion) { by_links } else { Set::EMPTY }
            };
            let is_detached =
                space.any([antecedent, remembered(chain.antecedent, antecedent, was_called_for)]);
            let is_discharged =
                space.any([consequent, remembered(chain.consequent, consequent, was_met)]);
            self.recode(&mut view, id, [is_detached, is_discharged]);
        }
        view
    }

    fn links_in(&self, id: CommitmentId, state: CommitmentState) -> impl Iterator<Item = Set> {
        let links = self.mapping.chains[id].links().into_iter();
        links.map(move |link| self.system.coded(self.system.space, link, States::Exactly(state)))
    }

    /// Where the first link is detached, and where all are discharged.
    fn by_links(&self, id: CommitmentId) -> [Set; 2] {
        let detached = self.links_in(id, CommitmentState::Detached).next().unwrap_or_default();
        [detached, self.system.space.all(self.links_in(id, CommitmentState::Discharged))]
    }

    /// A link's timeout ends a commitment only if that has such a deadline itself.
    fn recode(&self, view: &mut View<'_>, id: CommitmentId, [detached, discharged]: [Set; 2]) {
        use CommitmentState::{
            Cancelled, Conditional, Detached, Discharged, Null, Pending, Released, Transferred,
        };
        let any_link = |state| (state, self.system.space.any(self.links_in(id, state)));
        let lapses = [Lapse::Expiry, Lapse::Violation].into_iter();
        let lapses =
            lapses.filter(|it| self.mapping.upper.commitments()[id].deadline(*it).is_some());
        let endings = lapses.map(Lapse::leads_to).chain([Transferred, Released, Cancelled, Null]);
        // Each overrides those before it.
        let active = [
            (Conditional, Set::FULL),
            (Detached, detached),
            any_link(Pending),
            (Discharged, discharged),
        ];
        for (state, wherever) in active.into_iter().chain(endings.map(any_link)) {
            view.put(id, state, wherever);
        }
    }
}
