//! Conditions to wires, with a state bit or an input for each comparison.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::commitment::{CODE_BITS, States};
use crate::condition::{Condition, Test};
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::machine::{Checklist, Circuit, Extra, Formula, Leaf, Variable, Wire};
use crate::per::Gauge;
use crate::protocol::Vocabulary;
use crate::source::Span;
use crate::term::{Closed, Comparison};

/// The message in whose body a condition stands, and the comparisons over it so far.
#[derive(Default)]
pub(super) struct Proposed {
    /// `None` for a timeout, and for `initially`.
    pub message: Option<MessageId>,
    pub inputs: IndexMap<Comparison, Span, FxBuildHasher>,
}

impl Proposed {
    pub fn bears_on(&self, comparison: &Comparison) -> bool {
        self.message.is_some_and(|message| comparison.mentions(message))
    }

    pub fn input(&mut self, comparison: &Comparison, span: Span) -> Variable {
        let entry = self.inputs.entry(comparison.clone());
        let position = entry.index();
        entry.or_insert(span);
        Variable::Input(position)
    }
}

pub(super) struct Wiring<'a> {
    pub vocabulary: &'a Vocabulary,
    pub circuit: Circuit,
    pub width: usize,
    pub extras: Vec<Extra>,
    pub remembered: IndexMap<Comparison, (Bit, Span), FxBuildHasher>,
}

impl<'a> Wiring<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        let width = vocabulary.facts.len() + CODE_BITS * vocabulary.commitments.len();
        let (circuit, extras) = (Circuit::new(), Vec::new());
        let mut wiring =
            Self { vocabulary, circuit, width, extras, remembered: IndexMap::default() };
        for (id, _) in vocabulary.commitments.iter().enumerate().filter(|(_, it)| it.per.is_some())
        {
            for gauge in Gauge::KEPT {
                wiring.fresh_bit(Extra::Gauge(CommitmentId::new(id), gauge));
            }
        }
        wiring
    }

    pub fn fresh_bit(&mut self, extra: Extra) -> Bit {
        self.extras.push(extra);
        self.width += 1;
        Bit::new(self.width - 1)
    }

    pub fn wire(&mut self, condition: &Condition, mut proposed: Option<&mut Proposed>) -> Wire {
        let mut each = |wiring: &mut Self, operands: &[Condition]| -> Vec<_> {
            operands.iter().map(|operand| wiring.wire(operand, proposed.as_deref_mut())).collect()
        };
        match &condition.test {
            Test::Constant(value) => Wire::constant(*value),
            Test::Fact(bit) => self.circuit.bit(*bit),
            Test::State(commitment, states) => self.is_in(*commitment, *states),
            Test::Not(operand) => !self.wire(operand, proposed),
            Test::All(operands) => {
                let wires = each(self, operands);
                self.circuit.all(wires)
            }
            Test::Any(operands) => {
                let wires = each(self, operands);
                self.circuit.any(wires)
            }
            Test::Compare(comparison) => self.comparison(comparison, condition.span, proposed),
            Test::Believes(_) | Test::Chance(..) => {
                unreachable!("only a rule's scope lowers to these")
            }
        }
    }

    pub fn is_in(&mut self, commitment: CommitmentId, states: States) -> Wire {
        let (code, per) = (self.code(commitment), self.vocabulary.commitments[commitment].per);
        match (per.and_then(|per| per.flag(states)), states) {
            (Some(flag), _) => self.circuit.bit(flag),
            (_, States::Exactly(state)) => code.is(&mut self.circuit, state),
            (_, States::Active) => code.is_active(),
            (_, States::Created) => code.was_created(&mut self.circuit),
        }
    }

    fn comparison(
        &mut self,
        comparison: &Comparison,
        span: Span,
        proposed: Option<&mut Proposed>,
    ) -> Wire {
        if !comparison.reads(|_| true) {
            return Wire::constant(comparison.holds(&Closed) == Ok(true));
        }
        if let Some(proposed) = proposed.filter(|proposed| proposed.bears_on(comparison)) {
            return self.circuit.read(proposed.input(comparison, span));
        }
        if !self.remembered.contains_key(comparison) {
            let bit = self.fresh_bit(Extra::Comparison(comparison.clone()));
            self.remembered.insert(comparison.clone(), (bit, span));
        }
        self.circuit.bit(self.remembered[comparison].0)
    }

    /// A condition as its wire, and as a list of parts that can be ticked off.
    pub fn checklist(&mut self, condition: &Condition) -> (Wire, Checklist) {
        let mut outputs = vec![self.wire(condition, None)];
        let formula = self.formula(condition, &mut outputs);
        (outputs[0], Checklist { formula, program: self.circuit.program(&outputs) })
    }

    fn formula(&mut self, condition: &Condition, outputs: &mut Vec<Wire>) -> Formula {
        let mut each = |operands: &[Condition]| {
            operands.iter().map(|operand| self.formula(operand, outputs)).collect()
        };
        match &condition.test {
            Test::All(operands) => Formula::All(each(operands)),
            Test::Any(operands) => Formula::Any(each(operands)),
            test => {
                let comparison = if let Test::Compare(comparison) = test {
                    Some(comparison.clone())
                } else {
                    None
                };
                let leaf = Leaf { span: condition.span, comparison, output: outputs.len() };
                outputs.extend([self.wire(condition, None), Wire::FALSE]);
                Formula::Leaf(leaf)
            }
        }
    }
}
