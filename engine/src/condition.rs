//! Conditions with their names resolved and their types checked.

use crate::commitment::States;
use crate::ids::{BeliefId, Bit, CommitmentId, VariableId};
use crate::source::Span;
use crate::term::{Comparison, Term};

#[derive(Clone, Debug)]
pub struct Condition {
    pub test: Test,
    pub(crate) span: Span,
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
