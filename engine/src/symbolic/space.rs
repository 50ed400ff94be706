//! A machine's bits as the variables of decision diagrams.

use std::cell::{RefCell, RefMut};

use super::diagram::{Branching, Diagrams, Level, Set};
use super::order;
use crate::bits::Bits;
use crate::diagnostic::Fault;
use crate::ids::Bit;
use crate::limits;
use crate::machine::{Logic, Machine, Variable};
use crate::source::Span;

/// Diagram operations recurse once for each bit. Up to this many fit any thread's stack.
const SHALLOW_BITS: usize = 200;
const STACK_BYTES_PER_BIT: usize = 16 << 10;
const ATTEMPTS: usize = 5;

/// The states among which to search backward from a goal.
#[derive(Clone, Copy)]
pub(super) enum Universe {
    /// Suits loosely coupled messages, as a goal then mentions few bits.
    All,
    /// Suits tightly ordered ones, as few combinations then occur.
    Reachable,
}

/// The budget for one analysis ran out.
#[derive(Clone, Copy, Debug)]
pub struct Exhausted;

impl Exhausted {
    pub(crate) fn blame(self, protocol: Span) -> Fault {
        let help = "let each constraint and outcome speak of fewer unrelated messages, or lower a large `repeat`";
        Fault::new(protocol, "this protocol is too entangled to analyse within the limit", help)
    }
}

/// Each bit has two adjacent levels, for before and after a move. The inputs come last.
pub struct Space {
    diagrams: RefCell<Diagrams>,
    pub order: Vec<Bit>,
    ranks: Vec<usize>,
    pub(super) universe: Universe,
    pub(super) relations_made: std::cell::Cell<u32>,
}

impl Space {
    /// Runs `analysis` in a new space, on a stack that is deep enough for it.
    ///
    /// Neither [`Universe`] is always the cheaper, so they take turns under a growing budget.
    pub(super) fn analyse<T: Send>(
        machine: &Machine,
        analysis: impl Fn(&Self) -> T + Sync,
    ) -> Result<T, Exhausted> {
        let budgets = (0..ATTEMPTS).rev().map(|fewer| limits::DIAGRAM_STEPS >> (2 * fewer));
        let attempts = budgets.flat_map(|it| [(it, Universe::All), (it, Universe::Reachable)]);
        Self::attempt(machine, attempts, &analysis)
    }

    /// Runs `analysis` once, for up to `steps` steps of diagram operations.
    pub fn within_budget<T: Send>(
        machine: &Machine,
        steps: usize,
        analysis: impl FnMut(&Self) -> T + Send,
    ) -> Result<T, Exhausted> {
        Self::attempt(machine, [(steps, Universe::Reachable)], analysis)
    }

    fn attempt<T: Send>(
        machine: &Machine,
        attempts: impl IntoIterator<Item = (usize, Universe)> + Send,
        mut analysis: impl FnMut(&Self) -> T + Send,
    ) -> Result<T, Exhausted> {
        let run = || {
            let order = order::bits(machine);
            let ranks = order::ranks(&order);
            for (budget, universe) in attempts {
                let diagrams = RefCell::new(Diagrams::new(budget));
                let (order, ranks) = (order.clone(), ranks.clone());
                let space = Self { diagrams, order, ranks, universe, relations_made: 0.into() };
                let result = analysis(&space);
                if !space.is_exhausted() {
                    return Ok(result);
                }
            }
            Err(Exhausted)
        };
        if machine.width <= SHALLOW_BITS {
            return run();
        }
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(machine.width * STACK_BYTES_PER_BIT);
            let analysing = thread.spawn_scoped(scope, run).map_err(|_| Exhausted)?;
            analysing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Once true, results are meaningless, and loops should end.
    pub fn is_exhausted(&self) -> bool {
        self.diagrams().is_exhausted()
    }

    pub fn diagrams(&self) -> RefMut<'_, Diagrams> {
        self.diagrams.borrow_mut()
    }

    pub fn level(&self, variable: Variable) -> Level {
        match variable {
            Variable::State(bit) => 2 * self.ranks[bit] as Level,
            Variable::Input(position) => (2 * self.order.len() + position) as Level,
        }
    }

    pub fn only(&self, state: &Bits) -> Set {
        self.order.iter().rev().fold(Set::FULL, |rest, bit| {
            let (low, high) =
                if state.get(bit.index()) { (Set::EMPTY, rest) } else { (rest, Set::EMPTY) };
            self.diagrams().join(self.level(Variable::State(*bit)), low, high)
        })
    }

    /// One of the states in a set, with as many of its first bits false as can be.
    pub fn pick(&self, mut states: Set) -> Option<Bits> {
        let mut state = Bits::new(self.order.len());
        while !states.is_constant() {
            let Branching { level, low, high } = self.diagrams().top(states);
            if let Some(bit) = self.order.get(level as usize / 2) {
                state.set(bit.index(), low == Set::EMPTY);
            }
            states = if low == Set::EMPTY { high } else { low };
        }
        (states == Set::FULL).then_some(state)
    }

    /// `states` must not depend on inputs.
    pub fn contains(&self, mut states: Set, state: &Bits) -> bool {
        while !states.is_constant() {
            let Branching { level, low, high } = self.diagrams().top(states);
            states = if state.get(self.order[level as usize / 2].index()) { high } else { low };
        }
        states == Set::FULL
    }

    pub fn all(&self, sets: impl IntoIterator<Item = Set>) -> Set {
        sets.into_iter().fold(Set::FULL, |all, set| self.and(&all, &set))
    }

    pub fn any(&self, sets: impl IntoIterator<Item = Set>) -> Set {
        sets.into_iter().fold(Set::EMPTY, |any, set| self.diagrams().or(any, set))
    }

    pub fn without(&self, states: Set, others: Set) -> Set {
        self.diagrams().choose(others, Set::EMPTY, states)
    }

    pub fn meet(&self, sets: &[Set]) -> bool {
        self.all(sets.iter().copied()) != Set::EMPTY
    }

    /// Where `set` holds for some values of the inputs.
    pub fn for_some_inputs(&self, set: Set) -> Set {
        let inputs = self.level(Variable::Input(0));
        self.diagrams().forget(set, |level| level >= inputs)
    }
}

impl Logic for Space {
    type Value = Set;

    fn truth(&self) -> Set {
        Set::FULL
    }

    fn read(&self, variable: Variable) -> Set {
        self.diagrams().variable(self.level(variable))
    }

    fn not(&self, value: &Set) -> Set {
        self.diagrams().not(*value)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.diagrams().and(*left, *right)
    }
}

/// The logic of the subsets of `universe`, which stay small where the same sets of all states would
/// not.
pub struct Within<'a> {
    pub space: &'a Space,
    pub universe: Set,
}

impl Logic for Within<'_> {
    type Value = Set;

    fn truth(&self) -> Set {
        self.universe
    }

    fn read(&self, variable: Variable) -> Set {
        self.space.and(&self.universe, &self.space.read(variable))
    }

    fn not(&self, value: &Set) -> Set {
        self.space.diagrams().choose(*value, Set::EMPTY, self.universe)
    }

    fn and(&self, left: &Set, right: &Set) -> Set {
        self.space.and(left, right)
    }
}
