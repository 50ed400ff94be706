//! The axes of a sweep: a key each, and the values that it takes.

use handsel_engine::{Decimal, Duration};
use toml::{Table, Value};

use crate::scenario::{Fault, Key, Scenario, text_of, value_of};

const MOST_VALUES: usize = 1_000_000;

#[derive(Clone)]
pub(super) struct Axis {
    /// As it was written.
    pub name: String,
    pub key: Key,
    pub values: Vec<Value>,
}

/// The axes of `[sweep.grid]`, without those that have since been given one value.
pub(super) fn axes(
    scenario: &Scenario,
    grid: &Table,
    within: &Key,
    found: &mut Vec<Axis>,
) -> Result<(), Fault> {
    for (part, value) in grid {
        let own = within.at(part);
        let written_at = Key([Key::of("sweep.grid").0, own.0.clone()].concat());
        let values = match value {
            Value::Table(inner) => {
                axes(scenario, inner, &own, found)?;
                continue;
            }
            Value::Array(values) => Some(values.clone()),
            other => range(&text_of(other)).map_err(written_at.blame())?,
        };
        let values = values.ok_or_else(|| {
            written_at.fault("write a list of values, or a range such as \"0..1:0.1\"")
        })?;
        let axis = Axis::new(scenario, own.to_string(), values).map_err(written_at.blame())?;
        if found.iter().any(|other| other.key == axis.key) {
            return Err(written_at.fault("this key is swept twice"));
        }
        if !scenario.has_changed(&axis.key) {
            found.push(axis);
        }
    }
    Ok(())
}

impl Axis {
    pub fn new(
        scenario: &Scenario,
        name: String,
        values: Vec<Value>,
    ) -> Result<Self, &'static str> {
        let key = scenario.resolve(&name);
        match key.0[0].as_str() {
            "seed" => Err("each row has a seed of its own; ask for more `replications`"),
            "sweep" => Err("a sweep cannot vary itself"),
            _ if values.is_empty() => Err("it has no values"),
            _ => Ok(Self { name, key, values }),
        }
    }
}

/// The values of a TOML list, a range, or text with commas. `None` for a single value.
pub(super) fn listed(text: &str) -> Result<Option<Vec<Value>>, String> {
    match value_of(text) {
        Value::Array(values) => Ok(Some(values)),
        Value::String(plain) if plain == text && text.contains(',') && !text.contains('(') => {
            Ok(Some(text.split(',').map(|value| value_of(value.trim())).collect()))
        }
        _ => range(text),
    }
}

/// `FROM..TO:STEP`, of numbers or of durations, with both ends. It counts in exact decimals.
fn range(text: &str) -> Result<Option<Vec<Value>>, String> {
    let parts = text.split_once("..").and_then(|(from, rest)| Some((from, rest.split_once(':')?)));
    let Some((from, (to, step))) = parts.filter(|(from, _)| !from.contains(':')) else {
        return Ok(None);
    };
    let number = |text: &str| match text.trim().strip_suffix('%') {
        Some(percentage) => Some(percentage.parse::<Decimal>().ok()? / Decimal::ONE_HUNDRED),
        None => text.trim().parse::<Decimal>().ok(),
    };
    let are_durations = [from, to, step].into_iter().any(|text| number(text).is_none());
    let read = |text: &str| match number(text) {
        Some(number) if !are_durations || number.is_zero() => Ok(number),
        _ => {
            text.parse::<Duration>().map(|it| it.as_micros().into()).map_err(|why| why.to_string())
        }
    };
    let (from, to, step) = (read(from)?, read(to)?, read(step)?);
    if step <= Decimal::ZERO || to < from {
        return Err("a range goes up, by a step above zero".into());
    }
    let points =
        std::iter::successors(Some(from), |at| at.checked_add(step)).take_while(|at| *at <= to);
    let values = points.take(MOST_VALUES + 1).map(|at| match are_durations {
        true => Duration::from_micros(at.try_into().unwrap_or_default()).to_string().into(),
        false => value_of(&at.normalize().to_string()),
    });
    let values = Some(values.collect::<Vec<_>>()).filter(|values| values.len() <= MOST_VALUES);
    values.map(Some).ok_or_else(|| format!("a range has at most {MOST_VALUES} values"))
}
