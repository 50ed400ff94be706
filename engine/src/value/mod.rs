//! The values that fields and beliefs hold.

mod arithmetic;
mod calendar;
mod json;
mod time;

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rust_decimal::Decimal;
use serde::Serialize;
use smol_str::SmolStr;

pub use self::arithmetic::{Operator, Overflow};
pub use self::calendar::{Period, Zone};
pub use self::json::ValueError;
pub use self::time::{Duration, Time, TimeError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Text,
    Int,
    /// An exact decimal of up to 28 digits.
    Money,
    Bool,
    Time,
    Duration,
    Json,
}

impl Type {
    pub(crate) const ALL: [Self; 7] =
        [Self::Text, Self::Int, Self::Money, Self::Bool, Self::Time, Self::Duration, Self::Json];

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Int => "int",
            Self::Money => "money",
            Self::Bool => "bool",
            Self::Time => "time",
            Self::Duration => "duration",
            Self::Json => "json",
        }
    }

    pub(crate) fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Money)
    }

    /// The sum of no values, for the types that can be summed.
    pub fn zero(self) -> Option<Value> {
        match self {
            Self::Int => Some(Value::Int(0)),
            Self::Money => Some(Value::Money(Decimal::ZERO)),
            Self::Duration => Some(Value::Duration(Duration::ZERO)),
            _ => None,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value of one of the [`Type`]s. An `int` equals the same amount of `money`.
#[derive(Clone, Debug)]
pub enum Value {
    Text(SmolStr),
    Int(i64),
    Money(Decimal),
    Bool(bool),
    Time(Time),
    Duration(Duration),
    Json(Arc<serde_json::Value>),
}

impl Value {
    #[inline]
    pub fn type_of(&self) -> Type {
        match self {
            Self::Text(_) => Type::Text,
            Self::Int(_) => Type::Int,
            Self::Money(_) => Type::Money,
            Self::Bool(_) => Type::Bool,
            Self::Time(_) => Type::Time,
            Self::Duration(_) => Type::Duration,
            Self::Json(_) => Type::Json,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// An `int` or an amount of `money`.
    pub fn as_number(&self) -> Option<Decimal> {
        match self {
            Self::Int(int) => Some(Decimal::from(*int)),
            Self::Money(money) => Some(*money),
            _ => None,
        }
    }

    /// The value as a point on a line; times and durations count microseconds.
    pub fn magnitude(&self) -> Option<Decimal> {
        match self {
            Self::Time(time) => Some(time.as_micros().into()),
            Self::Duration(duration) => Some(duration.as_micros().into()),
            _ => self.as_number(),
        }
    }

    /// The same value as one of type `wanted`, if nothing is lost.
    pub fn convert(self, wanted: Type) -> Result<Self, ValueError> {
        match (self, wanted) {
            (Self::Json(json), Type::Json) => {
                json::check_storable(&json).map(|()| Self::Json(json))
            }
            (Self::Text(text), _) if text.len() > crate::limits::VALUE_BYTES => {
                Err(ValueError::TooLarge)
            }
            (value, _) if value.type_of() == wanted => Ok(value),
            (Self::Int(int), Type::Money) => Ok(Self::Money(int.into())),
            (Self::Json(json), _) => Self::from_json(&json, wanted),
            (value, _) => Self::from_json(&value.to_json(), wanted),
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::Int(left), Self::Int(right)) => left.cmp(right),
            (Self::Money(left), Self::Money(right)) => left.cmp(right),
            (Self::Int(left), Self::Money(right)) => Decimal::from(*left).cmp(right),
            (Self::Money(left), Self::Int(right)) => left.cmp(&Decimal::from(*right)),
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Time(left), Self::Time(right)) => left.cmp(right),
            (Self::Duration(left), Self::Duration(right)) => left.cmp(right),
            (Self::Json(left), Self::Json(right)) => left.to_string().cmp(&right.to_string()),
            _ => self.type_of().cmp(&other.type_of()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::Bool(flag) => flag.hash(state),
            Self::Json(json) => json.hash(state),
            _ => self.magnitude().hash(state),
        }
    }
}

/// As it would be written in source: text is quoted, with control characters escaped.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Int(int) => int.fmt(f),
            Self::Money(money) => money.fmt(f),
            Self::Bool(flag) => flag.fmt(f),
            Self::Time(time) => write!(f, "\"{time}\""),
            Self::Duration(duration) => duration.fmt(f),
            Self::Json(json) => json.fmt(f),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(&str => Text, String => Text, i32 => Int, i64 => Int, Decimal => Money, bool => Bool);
value_from!(Time => Time, Duration => Duration, serde_json::Value => Json);

/// The name and type of a message's field, a belief's column or a policy's parameter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Typed {
    pub name: SmolStr,
    #[serde(rename = "type")]
    pub ty: Type,
}

/// Values in the order of a list of [`Typed`] names; `None` is one not given yet.
pub type Fields = smallvec::SmallVec<[Option<Value>; 2]>;
