//! A parameter, or a column of a belief, that may be drawn afresh for each agent.

use handsel_agents::Spread;
use handsel_engine::{Duration, Type};
use handsel_policies::Dice;
use serde_json::Value as Json;
use toml::Value;

use super::quantities::{arguments, micros, number, spread, text_of};

#[derive(Clone, Debug)]
pub(super) enum Drawn {
    /// One value, or several that are as likely.
    Among(Vec<Json>),
    Number {
        spread: Spread,
        least: f64,
        most: f64,
        form: Form,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Form {
    Decimals(usize),
    Duration,
}

impl Drawn {
    pub fn read(value: &Value, ty: Type) -> Result<Self, String> {
        let listed =
            value.as_table().filter(|it| it.len() == 1).and_then(|it| it.get("one_of")?.as_array());
        if let Some(values) = listed.filter(|values| !values.is_empty()) {
            return values
                .iter()
                .map(|it| literal(it, ty))
                .collect::<Result<_, _>>()
                .map(Self::Among);
        }
        let is_drawn = value.is_table() || value.as_str().is_some_and(|text| text.contains(".."));
        let read = match ty {
            Type::Int | Type::Money if is_drawn => number,
            Type::Duration if is_drawn => micros,
            _ => return Ok(Self::Among(vec![literal(value, ty)?])),
        };
        let mut value = value.clone();
        let mut bound = |name, usual| {
            value.as_table_mut().and_then(|it| it.remove(name)).map_or(Ok(usual), |it| read(&it))
        };
        let lowest = if ty == Type::Duration { 0.0 } else { -LARGEST };
        let (least, most) = (bound("min", lowest)?, bound("max", LARGEST)?);
        if least > most {
            return Err("`min` is above `max`".into());
        }
        let (spread, form) = match (spread(&value, read)?, ty) {
            // Rounding then gives the two ends as much room as the numbers between them.
            (Spread::Uniform { low, high }, Type::Int) if low.ceil() <= high.floor() => {
                let (low, high) = (low.ceil() - 0.5, high.floor() + 0.5);
                (Spread::Uniform { low: low.next_up(), high: high.next_down() }, Form::Decimals(0))
            }
            (spread, Type::Int) => (spread, Form::Decimals(0)),
            (spread, Type::Money) => {
                let decimals = decimals_for(&spread);
                (spread, Form::Decimals(decimals))
            }
            (spread, _) => (spread, Form::Duration),
        };
        Ok(Self::Number { spread, least, most, form })
    }

    pub fn draw(&self, dice: Dice) -> Json {
        match self {
            Self::Among(values) => values[dice.below(values.len())].clone(),
            Self::Number { spread, least, most, form } => {
                let drawn = spread.draw(dice).clamp(*least, *most);
                match *form {
                    Form::Decimals(decimals) => format!("{drawn:.decimals$}").into(),
                    Form::Duration => Duration::from_micros(drawn as i64).to_string().into(),
                }
            }
        }
    }
}

/// Any type of number holds this, and as microseconds it is over 3,000 years.
const LARGEST: f64 = 1e17;

/// Two, or as many as give its smallest argument three digits.
fn decimals_for(spread: &Spread) -> usize {
    let smallest =
        arguments(spread).into_iter().map(f64::abs).filter(|it| *it > 0.0).fold(1.0, f64::min);
    let places = std::iter::successors(Some(smallest), |scaled| Some(scaled * 10.0));
    2 + places.take(8).take_while(|scaled| *scaled < 1.0).count()
}

fn literal(value: &Value, ty: Type) -> Result<Json, String> {
    let json = match (ty, value) {
        (Type::Json, Value::String(text)) => {
            serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into())
        }
        (Type::Json | Type::Bool, _) | (_, Value::Array(_) | Value::Table(_)) => {
            serde_json::to_value(value).map_err(|why| why.to_string())?
        }
        (Type::Duration, Value::Integer(0)) => "0s".into(),
        _ => text_of(value).into(),
    };
    handsel_engine::Value::from_json(&json, ty).map(|_| json).map_err(|why| why.to_string())
}
