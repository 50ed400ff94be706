//! A machine's bits as diagram variables, and operations on diagrams within a budget.

use std::cell::Cell;

use biodivine_lib_bdd::{Bdd, BddVariable, BddVariableSet, op_function};

use super::order;
use crate::bits::Bits;
use crate::diagnostic::Fault;
use crate::ids::Bit;
use crate::limits;
use crate::machine::{Logic, Machine, Variable};
use crate::source::Span;

/// Even an operation on tiny diagrams costs about as much as building this many nodes.
const OVERHEAD: usize = 8;

/// The budget ran out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Exhausted;

impl Exhausted {
    pub fn blame(self, protocol: Span) -> Fault {
        let help = "let each constraint and outcome speak of fewer unrelated messages, or lower a large `repeat`";
        Fault::new(protocol, "this protocol is too entangled to analyse within the limit", help)
    }
}

type Operation = fn(Option<bool>, Option<bool>) -> Option<bool>;

/// Each bit has two adjacent variables, for before and after a move. The inputs come last.
pub(super) struct Space {
    variables: BddVariableSet,
    pub order: Vec<Bit>,
    ranks: Vec<usize>,
    work: Cell<usize>,
}

impl Space {
    pub fn new(machine: &Machine) -> Self {
        let order = order::bits(machine);
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, bit)| ranks[*bit] = rank);
        let inputs = machine
            .transitions
            .iter()
            .map(|(_, transition)| transition.inputs.len())
            .max()
            .unwrap_or(0);
        let variables = BddVariableSet::new_anonymous((2 * order.len() + inputs) as u16);
        Self { variables, order, ranks, work: Cell::new(0) }
    }

    pub fn variable(&self, variable: Variable) -> BddVariable {
        BddVariable::from_index(match variable {
            Variable::State(bit) => 2 * self.ranks[bit],
            Variable::Input(position) => 2 * self.order.len() + position,
        })
    }

    pub fn literal(&self, variable: BddVariable) -> Bdd {
        self.variables.mk_var(variable)
    }

    pub fn is_input(&self, variable: BddVariable) -> bool {
        variable.to_index() >= 2 * self.order.len()
    }

    pub fn nothing(&self) -> Bdd {
        self.variables.mk_false()
    }

    pub fn only(&self, state: &Bits) -> Bdd {
        let values = self
            .order
            .iter()
            .map(|bit| (self.variable(Variable::State(*bit)), state.get(bit.index())));
        self.variables.mk_conjunctive_clause(
            &biodivine_lib_bdd::BddPartialValuation::from_values_iter(values),
        )
    }

    /// Results are meaningless from the moment that this fails.
    pub fn within_budget(&self) -> Result<(), Exhausted> {
        if self.work.get() > limits::DIAGRAM_WORK { Err(Exhausted) } else { Ok(()) }
    }

    /// Runs `operation` unless the budget is spent, and charges for its result.
    pub fn charged(&self, operation: impl FnOnce() -> Option<Bdd>) -> Bdd {
        let result = self.within_budget().ok().and_then(|()| operation());
        let result = result.filter(|result| result.size() <= limits::DIAGRAM_NODES);
        let cost = result.as_ref().map_or(usize::MAX, |result| result.size() + OVERHEAD);
        self.work.set(self.work.get().saturating_add(cost));
        result.unwrap_or_else(|| self.nothing())
    }

    pub fn combine(&self, left: &Bdd, operation: Operation, right: &Bdd) -> Bdd {
        self.charged(|| Bdd::binary_op_with_limit(limits::DIAGRAM_NODES, left, right, operation))
    }

    pub fn or(&self, left: &Bdd, right: &Bdd) -> Bdd {
        self.combine(left, op_function::or, right)
    }

    pub fn meet(&self, left: &Bdd, right: &Bdd) -> bool {
        !self.and(left, right).is_false()
    }
}

impl Logic for Space {
    type Value = Bdd;

    fn truth(&self) -> Bdd {
        self.variables.mk_true()
    }

    fn read(&self, variable: Variable) -> Bdd {
        self.literal(self.variable(variable))
    }

    fn not(&self, value: &Bdd) -> Bdd {
        self.charged(|| Some(value.not()))
    }

    fn and(&self, left: &Bdd, right: &Bdd) -> Bdd {
        self.combine(left, op_function::and, right)
    }
}

/// The logic of the subsets of `universe`, which stay small where the same sets of all states would not.
pub(super) struct Within<'a> {
    pub space: &'a Space,
    pub universe: &'a Bdd,
}

impl Logic for Within<'_> {
    type Value = Bdd;

    fn truth(&self) -> Bdd {
        self.universe.clone()
    }

    fn read(&self, variable: Variable) -> Bdd {
        self.space.and(self.universe, &self.space.read(variable))
    }

    fn not(&self, value: &Bdd) -> Bdd {
        self.space.combine(self.universe, op_function::and_not, value)
    }

    fn and(&self, left: &Bdd, right: &Bdd) -> Bdd {
        self.space.and(left, right)
    }
}
