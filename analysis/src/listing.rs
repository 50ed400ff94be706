//! A protocol's transition system, state by state.

use handsel_engine::compiled::{Bits, Valuation};
use handsel_engine::{Bit, Event, Protocol};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::budget::{Budget, OverBudget};
use crate::system::is_visible;

/// A position in a listing. The start is 0.
pub(crate) type StateId = u32;

/// Some states, in order.
pub(crate) type Group = Box<[StateId]>;

pub(crate) struct Listing {
    pub states: IndexSet<Bits, FxBuildHasher>,
    /// To other states.
    pub steps: Vec<Vec<(Event, StateId)>>,
    pub is_complete: Vec<bool>,
    /// For each state, a number for its visible bits, counted in the order met.
    pub looks: Vec<u32>,
}

impl Listing {
    pub fn of(protocol: &Protocol, budget: Budget) -> Result<Self, OverBudget> {
        let (machine, mut allowance) = (protocol.machine(), budget.allowance("states"));
        let visible = Bits::from_fn(machine.width, |bit| is_visible(protocol, Bit::new(bit)));
        let mut states = IndexSet::<_, FxBuildHasher>::from_iter([machine.opened().state]);
        let (mut steps, mut is_complete, mut looks) = (Vec::new(), Vec::new(), Vec::new());
        let mut known_looks = IndexSet::<_, FxBuildHasher>::default();
        while let Some(state) = states.get_index(steps.len()).cloned() {
            let (known, others) =
                (states.len(), protocol.successors(&state).filter(|it| it.1 != state));
            let own: Vec<_> =
                others.map(|(event, to)| (event, states.insert_full(to).0 as StateId)).collect();
            (known..states.len()).try_for_each(|_| allowance.take_one(2 * state.heap_bytes()))?;
            // Trying each transition takes time, whether or not it is enabled.
            allowance.take(size_of_val(own.as_slice()) + machine.transitions.len())?;
            let here = Valuation::of(&state);
            is_complete.push(machine.is_final.run(&here)[0] && machine.hopes.run(&here)[0]);
            looks.push(known_looks.insert_full(state.intersection(&visible)).0 as u32);
            steps.push(own);
        }
        Ok(Self { states, steps, is_complete, looks })
    }

    /// Drops the steps that are on no run.
    pub fn keep_runs(mut self) -> Self {
        let mut sources = vec![Vec::new(); self.steps.len()];
        for (from, steps) in self.steps.iter().enumerate() {
            steps.iter().for_each(|(_, to)| sources[*to as usize].push(from));
        }
        let mut is_useful = self.is_complete.clone();
        let mut unvisited: Vec<_> = (0..sources.len()).filter(|at| is_useful[*at]).collect();
        while let Some(state) = unvisited.pop() {
            let new = |source: &&usize| !std::mem::replace(&mut is_useful[**source], true);
            unvisited.extend(sources[state].iter().filter(new));
        }
        self.steps.iter_mut().for_each(|steps| steps.retain(|(_, to)| is_useful[*to as usize]));
        self
    }

    pub fn steps_from(&self, group: &[StateId]) -> impl Iterator<Item = (Event, StateId)> {
        group.iter().flat_map(|from| &self.steps[*from as usize]).copied()
    }

    pub fn look_alike(&self, one: StateId, other: StateId) -> bool {
        self.looks[one as usize] == self.looks[other as usize]
    }

    pub fn has_complete(&self, group: &[StateId]) -> bool {
        group.iter().any(|state| self.is_complete[*state as usize])
    }

    /// `states`, and all that they lead to by the steps from and to which `may_take` allows.
    pub fn closure(
        &self,
        states: impl IntoIterator<Item = StateId>,
        may_take: impl Fn(StateId, StateId) -> bool,
    ) -> Group {
        let (mut group, mut done) = (IndexSet::<_, FxBuildHasher>::from_iter(states), 0);
        while let Some(from) = group.get_index(done).copied() {
            let targets = self.steps[from as usize].iter().map(|(_, to)| *to);
            group.extend(targets.filter(|to| may_take(from, *to)));
            done += 1;
        }
        group.sort_unstable();
        group.into_iter().collect()
    }

    /// `states`, and all that they lead to with no visible change.
    pub fn unseen_closure(&self, states: impl IntoIterator<Item = StateId>) -> Group {
        self.closure(states, |from, to| self.look_alike(from, to))
    }
}
