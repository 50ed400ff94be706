//! Typed expressions over fields, and comparisons between them.

use std::cmp::Ordering;

use crate::ids::{CommitmentId, MessageId, RoleId, VariableId};
use crate::per::Gauge;
use crate::value::{Operator, Overflow, Value};

/// A field of a message, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldRef {
    pub message: MessageId,
    pub field: usize,
}

/// Something that an enactment remembers of the messages sent in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Latest(FieldRef),
    Sum(FieldRef),
    Count(MessageId),
}

impl Reading {
    pub fn message(self) -> MessageId {
        match self {
            Self::Latest(field) | Self::Sum(field) => field.message,
            Self::Count(message) => message,
        }
    }
}

/// A value that is not in the messages. All but a gauge are for rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Local {
    Variable(VariableId),
    /// A position in the agent's parameters.
    Parameter(usize),
    /// A position in the rule's aggregates.
    Aggregate(usize),
    Player(RoleId),
    Now,
    Gauge(CommitmentId, Gauge),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Literal(Value),
    Read(Reading),
    Local(Local),
    Arithmetic(Box<Term>, Operator, Box<Term>),
    Least(Vec<Term>),
    Greatest(Vec<Term>),
}

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undefined {
    #[error("it needs a value that is not there yet")]
    Missing,
    #[error(transparent)]
    Overflow(#[from] Overflow),
}

/// Where a term finds the values of its names.
pub trait Scope {
    fn read(&self, reading: Reading) -> Result<Value, Undefined>;

    fn local(&self, _local: Local) -> Result<Value, Undefined> {
        Err(Undefined::Missing)
    }
}

/// The scope of a term that names nothing.
pub(crate) struct Closed;

impl Scope for Closed {
    fn read(&self, _reading: Reading) -> Result<Value, Undefined> {
        Err(Undefined::Missing)
    }
}

impl Term {
    pub fn evaluate(&self, scope: &impl Scope) -> Result<Value, Undefined> {
        let extreme = |terms: &[Term], pick: fn(Value, Value) -> Value| {
            let values = terms.iter().map(|term| term.evaluate(scope));
            values.reduce(|left, right| Ok(pick(left?, right?))).unwrap_or(Err(Undefined::Missing))
        };
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Read(reading) => scope.read(*reading),
            Self::Local(local) => scope.local(*local),
            Self::Arithmetic(left, operator, right) => {
                Ok(operator.apply(&left.evaluate(scope)?, &right.evaluate(scope)?)?)
            }
            Self::Least(terms) => extreme(terms, Ord::min),
            Self::Greatest(terms) => extreme(terms, Ord::max),
        }
    }

    /// Whether any literal, reading or local in this term meets `test`.
    pub fn any_leaf(&self, test: &mut impl FnMut(&Term) -> bool) -> bool {
        match self {
            Self::Arithmetic(left, _, right) => left.any_leaf(test) || right.any_leaf(test),
            Self::Least(terms) | Self::Greatest(terms) => {
                terms.iter().any(|term| term.any_leaf(test))
            }
            leaf => test(leaf),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    fn admits(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub left: Term,
    pub relation: Relation,
    pub right: Term,
}

impl Comparison {
    /// A comparison that needs a missing value is false.
    pub fn holds(&self, scope: &impl Scope) -> Result<bool, Overflow> {
        match self.decide(scope) {
            Ok(holds) => Ok(holds),
            Err(Undefined::Missing) => Ok(false),
            Err(Undefined::Overflow(overflow)) => Err(overflow),
        }
    }

    pub(crate) fn decide(&self, scope: &impl Scope) -> Result<bool, Undefined> {
        Ok(self.relation.admits(self.left.evaluate(scope)?.cmp(&self.right.evaluate(scope)?)))
    }

    /// How far the left side lies above the right, where both have a magnitude.
    pub fn gap(&self, scope: &impl Scope) -> Option<rust_decimal::Decimal> {
        let magnitude = |term: &Term| term.evaluate(scope).ok()?.magnitude();
        magnitude(&self.left)?.checked_sub(magnitude(&self.right)?)
    }

    pub fn any_leaf(&self, mut test: impl FnMut(&Term) -> bool) -> bool {
        self.left.any_leaf(&mut test) || self.right.any_leaf(&mut test)
    }

    pub(crate) fn reads(&self, mut test: impl FnMut(Reading) -> bool) -> bool {
        self.any_leaf(|leaf| matches!(leaf, Term::Read(reading) if test(*reading)))
    }

    pub(crate) fn mentions(&self, message: MessageId) -> bool {
        self.reads(|reading| reading.message() == message)
    }
}
