//! Conditions with their names resolved and their types checked.

use crate::commitment::States;
use crate::ids::{BeliefId, Bit, CommitmentId, MessageId, VariableId};
use crate::source::Span;
use crate::term::{Comparison, Term};

#[derive(Clone, Debug)]
pub struct Condition {
    pub test: Test,
    pub(crate) span: Span,
}

impl Condition {
    /// What `and` and `or` join in it.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        match &self.test {
            Test::All(operands) | Test::Any(operands) => {
                operands.iter().flat_map(Self::parts).collect()
            }
            _ => vec![self],
        }
    }

    /// The same, and within each `not` too.
    pub(crate) fn atoms(&self) -> Vec<&Self> {
        let atoms = self.parts().into_iter().flat_map(|part| match &part.test {
            Test::Not(operand) => operand.atoms(),
            _ => vec![part],
        });
        atoms.collect()
    }

    pub(crate) fn mentions(&self, message: MessageId) -> bool {
        self.atoms().iter().any(|atom| match &atom.test {
            Test::Fact(bit) => bit.index() == message.index(),
            Test::Compare(comparison) => comparison.mentions(message),
            _ => false,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Test {
    Constant(bool),
    Fact(Bit),
    State(CommitmentId, States),
    Compare(Box<Comparison>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// Only in a rule: a belief matches.
    Believes(Pattern),
    /// Only in a rule: true with this probability. The number tells apart a rule's draws.
    Chance(Term, u32),
}

/// A belief with some columns left open.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub belief: BeliefId,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
pub enum Column {
    Anything,
    Bind(VariableId),
    Equal(Term),
}
