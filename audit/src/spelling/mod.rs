//! Times, numbers and other values as people and programs spell them.

mod convention;
mod date;
mod number;

use handsel_engine::{Type, Value};

pub(crate) use self::convention::Settled;
pub(crate) use self::date::Dates;
pub(crate) use self::number::Numbers;
use crate::error::quoted;

pub(crate) enum Fault {
    /// The cell is wrong.
    Malformed(String),
    /// An option is needed to read it.
    Unsaid(String),
}

/// Whether a cell has no value, as R, pandas and databases write that.
#[inline]
pub(crate) fn is_gap(text: &str, ty: Type) -> bool {
    let is_marker = || ["NA", "N/A", "NaN", "null"].iter().any(|it| it.eq_ignore_ascii_case(text));
    text.is_empty() || !matches!(ty, Type::Text | Type::Json) && is_marker()
}

/// A cell as a field's value.
pub(crate) fn value(
    text: &str,
    ty: Type,
    row: u32,
    (dates, numbers): (&mut Dates, &mut Numbers),
) -> Result<Value, Fault> {
    let value = match ty {
        Type::Time => return Ok(dates.read(text, row)?.time.into()),
        Type::Int | Type::Money => {
            numbers.read(text, row).and_then(|it| Value::at_magnitude(it, ty))
        }
        Type::Bool => match text.to_lowercase().as_str() {
            "true" | "yes" | "y" | "1" | "1.0" => Some(true.into()),
            "false" | "no" | "n" | "0" | "0.0" => Some(false.into()),
            _ => None,
        },
        Type::Json => {
            let json = serde_json::from_str(text).unwrap_or_else(|_| serde_json::Value::from(text));
            return Value::from_json(&json, ty).map_err(|why| Fault::Malformed(why.to_string()));
        }
        Type::Text | Type::Duration => {
            return Value::from(text).convert(ty).map_err(|why| Fault::Malformed(why.to_string()));
        }
    };
    value.ok_or_else(|| Fault::Malformed(format!("expected {ty}, found {}", quoted(text))))
}
