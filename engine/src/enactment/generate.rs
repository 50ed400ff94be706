//! Making up fields that meet a message's guards, for agents that have none of their own.
//!
//! The search changes one field at a time, trying the values at which a comparison turns. It finds
//! fields for comparisons that are linear in each, and may miss them for others.

use rust_decimal::Decimal;

use super::{Enactment, Move};
use crate::graph::Graph;
use crate::ids::MessageId;
use crate::per::Route;
use crate::protocol::{Event, Protocol};
use crate::symbolic::Way;
use crate::term::{Comparison, FieldRef, Reading};
use crate::value::{Duration, Fields, Time, Type, Typed, Value};

const PASSES: usize = 4;

/// What generated fields are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Only that the message is enabled, with as good a result as can be had.
    Legal,
    /// Also that it changes the state, or brings a count or a sum nearer to what a comparison asks.
    Progress,
}

/// What the search for fields may read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// What the sender may see. Against a hidden field it can only try round numbers, as anyone
    /// could.
    Sender,
    /// The same, and then hidden fields too, which the message may give away.
    All,
}

impl Typed {
    /// An unremarkable value of this type.
    #[inline]
    pub fn sample(&self, now: Time) -> Value {
        match self.ty {
            Type::Text => Value::Text(self.name.clone()),
            Type::Int => Value::Int(1),
            Type::Money => Value::Money(Decimal::TEN),
            Type::Bool => Value::Bool(true),
            Type::Time => Value::Time(now + Duration::days(7)),
            Type::Duration => Value::Duration(Duration::days(1)),
            Type::Json => serde_json::Value::Null.into(),
        }
    }
}

impl Protocol {
    /// Whether a message is enabled, and gets the same generated fields, in any enactment at a
    /// node.
    pub fn generates_alike(&self, message: MessageId) -> bool {
        self.machine.sending(message).inputs.is_empty()
            && self.messages()[message].fields.iter().all(|field| field.ty != Type::Time)
    }
}

impl Enactment {
    /// Fills the gaps in `fields` so that the message is enabled. Says whether that succeeded.
    #[must_use]
    pub fn generate(
        &self,
        graph: &Graph,
        message: MessageId,
        fields: &mut Fields,
        (aim, sight): (Aim, Sight),
        now: Time,
    ) -> bool {
        let templates = &graph.protocol().machine.sending(message).templates;
        if !templates.is_empty() {
            let mut suited = fields.clone();
            templates
                .iter()
                .for_each(|at| self.suit_instance(graph, *at, message, &mut suited, (sight, now)));
            if self.search(graph, message, &mut suited, (aim, sight), now) {
                *fields = suited;
                return true;
            }
        }
        self.search(graph, message, fields, (aim, sight), now)
    }

    /// Fills the gaps so that the message finds an instance, and brings it on, if that can be done.
    fn suit_instance(
        &self,
        graph: &Graph,
        position: usize,
        message: MessageId,
        fields: &mut Fields,
        (sight, now): (Sight, Time),
    ) {
        let (mould, Some(table)) = (graph.mould(position), self.tables().get(position)) else {
            return;
        };
        let hearer = match mould.template.route(message) {
            Some(Route::One { key: Some(key), .. }) if fields[key].is_some() => {
                table.wanting(&(message, fields[key].clone())).next().and_then(|it| table.get(it))
            }
            Some(Route::One { key, .. }) => table.oldest_wanting(message).map(|born| {
                key.into_iter().for_each(|key| fields[key].clone_from(&born.key));
                &born.enactment
            }),
            _ => None,
        };
        let mut suited = fields.clone();
        if hearer.is_some_and(|it| {
            it.search(mould.graph, message, &mut suited, (Aim::Progress, sight), now)
        }) {
            *fields = suited;
        }
    }

    fn search(
        &self,
        graph: &Graph,
        message: MessageId,
        fields: &mut Fields,
        (aim, sight): (Aim, Sight),
        now: Time,
    ) -> bool {
        let protocol = graph.protocol();
        let declared = &protocol.messages()[message].fields;
        let Some(child) = self.node(graph).child(Event::Message(message)) else { return false };
        let compared = !protocol.machine.sending(message).inputs.is_empty();
        let open: Vec<_> = if compared {
            (0..fields.len()).filter(|at| fields[*at].is_none()).collect()
        } else {
            Vec::new()
        };
        for (value, field) in fields.iter_mut().zip(declared) {
            value.get_or_insert_with(|| field.sample(now));
        }
        if !compared {
            return aim == Aim::Legal || child.changes_state;
        }
        let mut search =
            Search { enactment: self, graph, protocol, message, open, now, sight: Sight::Sender };
        let has_secrets =
            sight == Sight::All && search.comparisons().any(|it| search.is_hidden(it));
        for sight in [Some(Sight::Sender), has_secrets.then_some(Sight::All)].into_iter().flatten()
        {
            search.sight = sight;
            // A price of nothing meets many comparisons, and is the last thing to offer.
            for (only_positive, branch) in [true, false]
                .into_iter()
                .flat_map(|it| child.branches.iter().map(move |branch| (it, branch)))
            {
                let is_worthwhile = |found: &Fields| {
                    aim == Aim::Legal
                        || branch.changes_state
                        || search.counts_toward_something(found)
                };
                let found = branch
                    .ways
                    .iter()
                    .filter_map(|way| search.toward(*way, fields.clone(), only_positive));
                if let Some(found) = found.into_iter().find(is_worthwhile) {
                    *fields = found;
                    return true;
                }
            }
        }
        false
    }
}

struct Search<'a> {
    enactment: &'a Enactment,
    graph: &'a Graph,
    protocol: &'a Protocol,
    message: MessageId,
    open: Vec<usize>,
    now: Time,
    sight: Sight,
}

impl Search<'_> {
    fn comparisons(&self) -> impl Iterator<Item = &Comparison> {
        self.protocol.machine.sending(self.message).inputs.iter().map(|(comparison, _)| comparison)
    }

    fn gap(&self, comparison: &Comparison, fields: &Fields) -> Option<Decimal> {
        comparison.gap(&self.enactment.readings(self.protocol).proposing(self.message, fields))
    }

    fn is_hidden(&self, comparison: &Comparison) -> bool {
        let messages = self.protocol.messages();
        comparison.reads(|reading| {
            !matches!(reading, Reading::Count(_))
                && !messages[reading.message()].is_shown_to(messages[self.message].sender)
        })
    }

    fn counts_toward_something(&self, fields: &Fields) -> bool {
        let branching = self.protocol.machine.sending(self.message).branching;
        self.comparisons().enumerate().any(|(position, comparison)| {
            let gaps = comparison
                .gap(&self.enactment.readings(self.protocol))
                .zip(self.gap(comparison, fields));
            branching >> position & 1 == 1
                && gaps.is_some_and(|(before, after)| after.abs() < before.abs())
        })
    }

    fn misses(&self, way: Way, fields: &Fields) -> u32 {
        let inputs = self.enactment.inputs(self.graph, Move::Send(self.message, fields));
        inputs.map_or(u32::MAX, |inputs| way.missed_by(inputs).count_ones())
    }

    fn toward(&self, way: Way, mut fields: Fields, only_positive: bool) -> Option<Fields> {
        let mut fewest = self.misses(way, &fields);
        for field in (0..PASSES).flat_map(|_| &self.open).copied() {
            if fewest == 0 {
                break;
            }
            let mut best = fields[field].clone();
            for value in self.turning_points(field, &fields) {
                if only_positive && !self.is_positive(&value) {
                    continue;
                }
                fields[field] = Some(value);
                let misses = self.misses(way, &fields);
                // Moving at no gain can free another field: `x > 100 and x < y` needs both to rise.
                if misses < fewest
                    || misses == fewest && fewest > 0 && self.open.len() > 1 && fields[field] > best
                {
                    (fewest, best) = (misses, fields[field].clone());
                }
            }
            fields[field] = best;
        }
        (fewest == 0).then_some(fields)
    }

    fn is_positive(&self, value: &Value) -> bool {
        match value {
            Value::Time(time) => *time > self.now,
            _ => value.magnitude().is_none_or(|magnitude| magnitude > Decimal::ZERO),
        }
    }

    /// The values of one field at which, or next to which, a comparison changes its verdict.
    fn turning_points(&self, field: usize, fields: &Fields) -> Vec<Value> {
        let typed = &self.protocol.messages()[self.message].fields[field];
        let this = FieldRef { message: self.message, field };
        let reads_field = |comparison: &&Comparison| {
            comparison
                .reads(|reading| [Reading::Latest(this), Reading::Sum(this)].contains(&reading))
        };
        let is_blind =
            |comparison: &&Comparison| self.sight == Sight::Sender && self.is_hidden(comparison);
        let comparisons = self.comparisons().filter(reads_field).filter(|it| !is_blind(it));
        let guesses = if self.comparisons().filter(reads_field).any(|it| is_blind(&it)) {
            0..13
        } else {
            0..0
        };
        let unit = match typed.ty {
            Type::Bool => return vec![true.into(), false.into()],
            Type::Text | Type::Json => {
                let readings =
                    self.enactment.readings(self.protocol).proposing(self.message, fields);
                let sides = comparisons
                    .flat_map(|each| [&each.left, &each.right])
                    .filter_map(|side| side.evaluate(&readings).ok());
                let around = sides.flat_map(|side| {
                    [Value::from(format!("{}+", side.as_text().unwrap_or_default())), side]
                });
                return around
                    .chain(["".into()])
                    .filter_map(|value| value.convert(typed.ty).ok())
                    .collect();
            }
            Type::Int | Type::Money => Decimal::ONE,
            Type::Time | Type::Duration => Duration::seconds(1).as_micros().into(),
        };
        let mut roots: Vec<_> = comparisons
            .filter_map(|comparison| self.root(comparison, field, unit, fields))
            .collect();
        roots.sort_unstable();
        let between = roots
            .windows(2)
            .filter_map(|pair| pair[0].checked_add(pair[1])?.checked_div(Decimal::TWO));
        let around = roots.iter().flat_map(|root| {
            [Some(*root), root.floor().checked_add(unit), root.ceil().checked_sub(unit)]
        });
        around
            .flatten()
            .chain(between)
            .chain(guesses.map(|power| unit * Decimal::from(10_i64.pow(power))))
            .filter_map(|point| Value::at_magnitude(point, typed.ty))
            .collect()
    }

    /// Where the line through two values of the comparison's gap crosses zero.
    fn root(
        &self,
        comparison: &Comparison,
        field: usize,
        unit: Decimal,
        fields: &Fields,
    ) -> Option<Decimal> {
        let here = fields[field].as_ref()?;
        let (ty, here) = (here.type_of(), here.magnitude()?);
        let mut moved = fields.clone();
        moved[field] = Value::at_magnitude(here.checked_add(unit)?, ty);
        let gap = self.gap(comparison, fields)?;
        let rise = self.gap(comparison, &moved)?.checked_sub(gap)?;
        Some(here.checked_sub(gap.checked_div(rise)?.checked_mul(unit)?)?.round_dp(8))
    }
}
