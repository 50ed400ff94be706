//! Values to and from JSON. Money, times and durations travel as strings.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::{TimeError, Type, Value};
use crate::limits;

/// The decimal digits that survive any trip through an `f64`.
const FLOAT_DIGITS: u32 = 15;

/// Why a value is not one of the wanted type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ValueError {
    #[error("expected {wanted}, found {found}")]
    Mismatch { wanted: Type, found: String },
    #[error("{0} has more digits than a JSON number holds exactly; send it as a string")]
    Inexact(String),
    #[error(
        "it is over the limit of {} bytes, or nested more than {} deep",
        limits::VALUE_BYTES,
        limits::NESTING
    )]
    TooLarge,
    #[error("no key may start with `{RESERVED_KEYS}`")]
    ReservedKey,
    #[error(transparent)]
    Time(#[from] TimeError),
}

/// serde_json reads an object with such a key as something else.
const RESERVED_KEYS: &str = "$serde_json::private::";

/// About the bytes that it takes, if it is nested no deeper than `depth`.
fn size(json: &Json, depth: usize) -> Result<usize, ValueError> {
    let within = |inner| size(inner, depth.checked_sub(1).ok_or(ValueError::TooLarge)?);
    let entry = |(key, value): (&String, _)| match key.starts_with(RESERVED_KEYS) {
        true => Err(ValueError::ReservedKey),
        false => Ok(within(value)? + key.len() + 1),
    };
    match json {
        Json::String(text) => Ok(text.len()),
        Json::Array(items) => items.iter().map(|item| Ok(within(item)? + 1)).sum(),
        Json::Object(map) => map.iter().map(entry).sum(),
        _ => Ok(1),
    }
}

/// Refuses what could not be read back from a journal.
pub(super) fn check_storable(json: &Json) -> Result<(), ValueError> {
    if size(json, limits::NESTING)? <= limits::VALUE_BYTES {
        Ok(())
    } else {
        Err(ValueError::TooLarge)
    }
}

impl Value {
    pub fn from_json(json: &Json, wanted: Type) -> Result<Self, ValueError> {
        check_storable(json)?;
        let mismatch = || ValueError::Mismatch { wanted, found: json.to_string() };
        let number = |text: &str| {
            // `from_scientific` alone would round a long plain number.
            let parsed = match text.contains(['e', 'E']) {
                true => Decimal::from_scientific(text),
                false => Decimal::from_str_exact(text),
            };
            parsed.map_err(|_| mismatch())
        };
        let magnitude = match (wanted, json) {
            (Type::Json, _) => return Ok(Self::Json(Arc::new(json.clone()))),
            (Type::Text, Json::String(text)) => return Ok(text.as_str().into()),
            (Type::Bool, Json::Bool(flag)) => return Ok(Self::Bool(*flag)),
            (Type::Time, Json::String(text)) => return Ok(Self::Time(text.parse()?)),
            (Type::Duration, Json::String(text)) => return Ok(Self::Duration(text.parse()?)),
            (Type::Int | Type::Money, Json::String(text)) => number(text.trim())?,
            (Type::Int | Type::Money, Json::Number(given)) => match given.as_i128() {
                Some(whole) => {
                    Decimal::try_from_i128_with_scale(whole, 0).map_err(|_| mismatch())?
                }
                None => {
                    let decimal = number(&given.to_string())?.normalize();
                    if decimal.mantissa().abs() >= 10_i128.pow(FLOAT_DIGITS) {
                        return Err(ValueError::Inexact(given.to_string()));
                    }
                    decimal
                }
            },
            _ => return Err(mismatch()),
        };
        Self::at_magnitude(magnitude, wanted).ok_or_else(mismatch)
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Text(text) => text.as_str().into(),
            Self::Int(int) => (*int).into(),
            Self::Money(money) => money.to_string().into(),
            Self::Bool(flag) => (*flag).into(),
            Self::Time(time) => time.to_string().into(),
            Self::Duration(duration) => duration.to_string().into(),
            Self::Json(json) => Json::clone(json),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn numbers_are_read_exactly() {
        assert_eq!(Value::from_json(&json!(39.99), Type::Money).unwrap().to_string(), "39.99");
        assert_eq!(Value::from_json(&json!("0.80"), Type::Money).unwrap().to_string(), "0.80");
        assert_eq!(Value::from_json(&json!(35.0), Type::Int), Ok(Value::Int(35)));
    }

    #[test]
    fn numbers_that_would_lose_digits_are_refused() {
        assert!(Value::from_json(&json!(35.5), Type::Int).is_err());
        assert!(Value::from_json(&json!("1,50"), Type::Money).is_err());
        let drifted = Value::from_json(&json!(0.1 + 0.2), Type::Money);
        assert_eq!(drifted, Err(ValueError::Inexact("0.30000000000000004".into())));
    }
}
