//! Numbers, shares, durations and distributions, as a scenario writes them.

use handsel_agents::Spread;
use handsel_engine::{Duration, Time, Unknown};
use handsel_policies::Dice;
use serde::Deserialize;
use toml::Value;

const DISTRIBUTIONS: [&str; 5] = ["uniform", "exponential", "normal", "lognormal", "one_of"];

/// A value without the quotes of a string.
pub(crate) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Draws that follow from a name, so that adding a parameter leaves the others' alone.
pub(crate) fn dice_of(dice: Dice, name: &str) -> Dice {
    name.bytes().fold(dice.with(name.len() as u64), |dice, byte| dice.with(byte.into()))
}

pub(super) fn number(value: &Value) -> Result<f64, String> {
    let text = text_of(value);
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("`{text}` is not a number{}", range_hint(&text)))
}

fn range_hint(text: &str) -> &'static str {
    if text.contains("..") { "; a sweep's range has a step, as in `0..10:2`" } else { "" }
}

fn duration(value: &Value) -> Result<Duration, String> {
    if number(value) == Ok(0.0) {
        return Ok(Duration::ZERO);
    }
    let duration: Duration =
        text_of(value).to_lowercase().parse().map_err(|why| format!("{why}"))?;
    if duration < Duration::ZERO { Err(format!("`{duration}` is negative")) } else { Ok(duration) }
}

pub(super) fn micros(value: &Value) -> Result<f64, String> {
    duration(value).map(|duration| duration.as_micros() as f64)
}

/// One value, a range `low..high`, or a table that names a distribution.
pub(super) fn spread(
    value: &Value,
    read: fn(&Value) -> Result<f64, String>,
) -> Result<Spread, String> {
    let (name, given) = match value {
        Value::Table(table) if table.len() == 1 => {
            table.iter().map(|(name, given)| (name.as_str(), given.clone())).next().expect("one")
        }
        Value::Table(_) => return Err("name one distribution, as in `{ uniform = [1, 5] }`".into()),
        _ => match value.as_str().and_then(|text| text.split_once("..")) {
            Some(ends) => ("uniform", vec![ends.0, ends.1].into()),
            None => return read(value).map(Spread::Fixed),
        },
    };
    let given = given.as_array().map_or(std::slice::from_ref(&given), Vec::as_slice);
    let positive =
        |number: f64| Some(number).filter(|it| *it >= 0.0).ok_or("it cannot be negative");
    Ok(match (name, given) {
        ("uniform", [low, high]) if read(low)? > read(high)? => {
            return Err("the low end comes first".into());
        }
        ("uniform", [low, high]) => Spread::Uniform { low: read(low)?, high: read(high)? },
        ("exponential", [mean]) => Spread::Exponential { mean: positive(read(mean)?)? },
        ("normal", [mean, deviation]) => {
            Spread::Normal { mean: read(mean)?, deviation: positive(read(deviation)?)? }
        }
        ("lognormal", [median, sigma]) => {
            Spread::LogNormal { median: positive(read(median)?)?, sigma: positive(number(sigma)?)? }
        }
        ("one_of", [_, ..]) => Spread::OneOf(given.iter().map(read).collect::<Result<_, _>>()?),
        ("uniform", _) => return Err("write `{ uniform = [LOW, HIGH] }`".into()),
        ("exponential", _) => return Err("write `{ exponential = MEAN }`".into()),
        ("normal", _) => return Err("write `{ normal = [MEAN, DEVIATION] }`".into()),
        ("lognormal", _) => return Err("write `{ lognormal = [MEDIAN, SIGMA] }`".into()),
        ("one_of", _) => return Err("`one_of` needs at least one value".into()),
        _ => return Err(Unknown::new("distribution", name, DISTRIBUTIONS).to_string()),
    })
}

/// The numbers that a distribution is written with, in its own unit.
pub(super) fn arguments(spread: &Spread) -> Vec<f64> {
    match *spread {
        Spread::Fixed(one)
        | Spread::Exponential { mean: one }
        | Spread::LogNormal { median: one, .. } => vec![one],
        Spread::Uniform { low, high } => vec![low, high],
        Spread::Normal { mean, deviation } => vec![mean, deviation],
        Spread::OneOf(ref values) => values.clone(),
    }
}

macro_rules! read_from_toml {
    ($($(#[$doc:meta])* $name:ident($inner:ty) = $read:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize)]
        #[serde(try_from = "Value")]
        pub(crate) struct $name(pub $inner);

        impl TryFrom<Value> for $name {
            type Error = String;

            fn try_from(value: Value) -> Result<Self, String> {
                $read(&value).map(Self)
            }
        }
    )*};
}

read_from_toml! {
    /// A duration that is not negative.
    Span(Duration) = duration;
    /// A distribution of durations.
    Wait(Spread) = |value| spread(value, micros);
    /// A distribution of numbers.
    Amount(Spread) = |value| spread(value, number);
    /// From 0 to 1, or a percentage.
    Share(f64) = share;
    /// A whole number, which may be written `1e6`.
    Count(u64) = count;
    Moment(Time) = moment;
    /// One name, or a list.
    Names(Vec<String>) = names;
}

fn share(value: &Value) -> Result<f64, String> {
    let share = match value.as_str().and_then(|text| text.trim().strip_suffix('%')) {
        Some(percentage) => number(&percentage.into())? / 100.0,
        None => number(value)?,
    };
    let fault =
        || format!("`{}` is not a share between 0 and 1, such as 0.2 or \"20%\"", text_of(value));
    Some(share).filter(|share| (0.0..=1.0).contains(share)).ok_or_else(fault)
}

fn count(value: &Value) -> Result<u64, String> {
    let is_whole = |number: &f64| number.fract() == 0.0 && (0.0..1e15).contains(number);
    let count =
        text_of(value).parse().ok().or_else(|| Some(number(value).ok().filter(is_whole)? as u64));
    let text = text_of(value);
    count.ok_or_else(|| format!("`{text}` is not a whole number from 0{}", range_hint(&text)))
}

/// A date alone is its first instant in UTC.
fn moment(value: &Value) -> Result<Time, String> {
    let text = text_of(value);
    text.parse().or_else(|why| format!("{text}T00:00:00Z").parse().map_err(|_| format!("{why}")))
}

fn names(value: &Value) -> Result<Vec<String>, String> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let names = all.iter().map(|name| name.as_str().map(str::to_owned)).collect::<Option<_>>();
    names.ok_or_else(|| "write text in quotes, or a list of it".to_owned())
}
