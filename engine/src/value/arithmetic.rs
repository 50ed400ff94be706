//! Exact `+`, `-` and `*`: a result that would be rounded is an error instead.

use std::fmt;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::{Duration, Time, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

/// A result that its type cannot hold exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the result is too large, or too fine, to hold exactly")]
pub struct Overflow;

impl Operator {
    pub(crate) fn result_type(self, left: Type, right: Type) -> Option<Type> {
        use Operator::{Add, Multiply, Subtract};
        Some(match (left, self, right) {
            (Type::Int, _, Type::Int) => Type::Int,
            _ if left.is_number() && right.is_number() => Type::Money,
            (Type::Duration, Add | Subtract, Type::Duration)
            | (Type::Time, Subtract, Type::Time)
            | (Type::Duration, Multiply, Type::Int | Type::Money)
            | (Type::Int | Type::Money, Multiply, Type::Duration) => Type::Duration,
            (Type::Time, Add | Subtract, Type::Duration) | (Type::Duration, Add, Type::Time) => {
                Type::Time
            }
            _ => return None,
        })
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value, Overflow> {
        let exact = || {
            let ty = self.result_type(left.type_of(), right.type_of())?;
            let (left, right) = (left.magnitude()?, right.magnitude()?);
            // Trailing zeros are kept where they fit, so that 0.70 + 0.10 reads 0.80.
            let result = self
                .on_decimals(left, right)
                .or_else(|| self.on_decimals(left.normalize(), right.normalize()))?;
            Value::at_magnitude(result, ty)
        };
        exact().ok_or(Overflow)
    }

    // `Decimal`'s own operators round silently past 28 digits.
    fn on_decimals(self, left: Decimal, right: Decimal) -> Option<Decimal> {
        let common = left.scale().max(right.scale());
        let aligned =
            |each: Decimal| each.mantissa().checked_mul(10_i128.pow(common - each.scale()));
        let (mantissa, scale) = match self {
            Self::Add => (aligned(left)?.checked_add(aligned(right)?)?, common),
            Self::Subtract => (aligned(left)?.checked_sub(aligned(right)?)?, common),
            Self::Multiply => {
                (left.mantissa().checked_mul(right.mantissa())?, left.scale() + right.scale())
            }
        };
        Decimal::try_from_i128_with_scale(mantissa, scale).ok()
    }
}

impl Value {
    /// The inverse of [`Value::magnitude`].
    pub fn at_magnitude(magnitude: Decimal, ty: Type) -> Option<Self> {
        let whole = || magnitude.is_integer().then(|| magnitude.to_i64()).flatten();
        match ty {
            Type::Money => Some(Self::Money(magnitude)),
            Type::Int => whole().map(Self::Int),
            Type::Time => whole().and_then(Time::on_calendar).map(Self::Time),
            Type::Duration => whole().and_then(Duration::bounded).map(Self::Duration),
            Type::Text | Type::Bool | Type::Json => None,
        }
    }
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn money(text: &str) -> Value {
        Value::Money(text.parse().unwrap())
    }

    #[test]
    fn decimals_add_exactly() {
        let sum = Operator::Add.apply(&money("0.70"), &money("0.10")).unwrap();
        assert_eq!(sum.to_string(), "0.80");
    }

    #[test]
    fn a_result_that_would_round_is_an_error() {
        let fine = money("0.000000000000001");
        assert_eq!(Operator::Multiply.apply(&fine, &fine), Err(Overflow));
        assert_eq!(Operator::Add.apply(&money("10000000000000000000000"), &fine), Err(Overflow));
        assert_eq!(Operator::Add.apply(&i64::MAX.into(), &1.into()), Err(Overflow));
    }

    #[test]
    fn times_shift_by_durations() {
        let half_day = Operator::Multiply.apply(&Duration::days(1).into(), &money("0.5")).unwrap();
        let noon = Operator::Add.apply(&Time::EPOCH.into(), &half_day).unwrap();
        assert_eq!(noon, Value::Time("1970-01-01T12:00:00Z".parse().unwrap()));
    }
}
