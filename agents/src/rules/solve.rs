//! Evaluating one armed rule's terms, and finding the ways in which its conditions hold.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow::{self, Break, Continue};

use handsel_engine::rules::{
    Aggregate, Column, Comparison, Condition, Fold, Local, Operator, Pattern, Reading, Rule, Scope,
    Term, Test, Trigger, Undefined,
};
use handsel_engine::{Decimal, Duration, Enactment, Fields, Graph, Readings, Sight, Time, Value};
use handsel_policies::{Dice, Party};

use super::Conduct;
use super::arming::Arming;
use crate::beliefs::{Beliefs, Interests, Row};

/// What all of a seat's rules are evaluated in.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub graph: &'a Graph,
    pub enactment: &'a Enactment,
    pub cast: &'a [Party],
    pub beliefs: &'a Beliefs,
    pub now: Time,
    pub sight: Sight,
    /// The same for all of the seat's decisions.
    pub dice: Dice,
}

/// What could make the conditions looked at so far come out otherwise, moves aside.
#[derive(Debug, Default)]
pub(crate) struct Dependence {
    pub interests: Interests,
    pub wake: Option<Time>,
}

impl Dependence {
    pub fn wake_at(&mut self, time: Time) {
        self.wake = Some(self.wake.map_or(time, |earlier| earlier.min(time)));
    }
}

/// How a belief bears on the rule whose condition holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bearing {
    For,
    Against,
    /// In an aggregate, where every row counts.
    Either,
}

type Then<'a> = &'a mut dyn FnMut() -> ControlFlow<()>;

pub(super) struct Solver<'a> {
    pub conduct: &'a Conduct,
    pub rule: &'a Rule,
    pub arming: &'a Arming,
    pub setting: Setting<'a>,
    pub readings: Readings<'a>,
    pub variables: RefCell<Fields>,
    pub dependence: &'a RefCell<Dependence>,
    /// A timer's latest beat, and its next. `chance` is drawn afresh at each.
    pub beats: Option<(Time, Time)>,
    /// Whether a sum or product was too large to compute, so that no verdict can be trusted.
    pub overflowed: Cell<bool>,
    /// A formula's parameters, in place of the agent's.
    pub given: Option<&'a dyn Fn(usize) -> Option<Value>>,
    now: Cell<Time>,
}

impl<'a> Solver<'a> {
    pub fn new(
        conduct: &'a Conduct,
        arming: &'a Arming,
        setting: Setting<'a>,
        dependence: &'a RefCell<Dependence>,
    ) -> Self {
        let rule = &conduct.script.rules[arming.rule];
        Self {
            conduct,
            rule,
            arming,
            setting,
            readings: setting.enactment.readings(setting.graph.protocol()),
            variables: RefCell::new(std::iter::repeat_with(|| None).take(rule.variables).collect()),
            dependence,
            beats: None,
            overflowed: Cell::new(false),
            given: None,
            now: Cell::new(setting.now),
        }
    }

    /// Calls `then` for each way in which `condition` holds, with the variables bound.
    /// Gives the conjunct that no way got past, if there is no way.
    pub fn each_way<'c>(
        &self,
        condition: Option<&'c Condition>,
        then: Then<'_>,
    ) -> Option<&'c Condition> {
        let conjuncts = match condition {
            Some(Condition { test: Test::All(conjuncts), .. }) => conjuncts,
            other => other.map_or(&[][..], std::slice::from_ref),
        };
        let left = Cell::new(conjuncts.len());
        let _ = self.conjoin(conjuncts, Bearing::For, &left, then);
        conjuncts.get(conjuncts.len() - left.get())
    }

    fn conjoin(
        &self,
        conjuncts: &[Condition],
        bearing: Bearing,
        fewest_left: &Cell<usize>,
        then: Then<'_>,
    ) -> ControlFlow<()> {
        fewest_left.set(fewest_left.get().min(conjuncts.len()));
        match conjuncts {
            [] => then(),
            [first, rest @ ..] => {
                self.solve(first, bearing, &mut || self.conjoin(rest, bearing, fewest_left, then))
            }
        }
    }

    fn solve(&self, condition: &Condition, bearing: Bearing, then: Then<'_>) -> ControlFlow<()> {
        let Setting { graph, enactment, .. } = self.setting;
        let holds = match &condition.test {
            Test::All(conjuncts) => return self.conjoin(conjuncts, bearing, &Cell::new(0), then),
            Test::Believes(pattern) => return self.each_row(pattern, bearing, then),
            Test::Constant(constant) => *constant,
            Test::Fact(fact) => enactment.holds(*fact),
            Test::State(commitment, states) => {
                enactment.is_in(graph.protocol(), *commitment, *states)
            }
            Test::Compare(comparison) => self.compare(comparison),
            Test::Chance(probability, draw) => self.draw(probability, *draw),
            Test::Any(operands) => operands.iter().any(|operand| self.holds(operand, bearing)),
            Test::Not(operand) => !self.holds(
                operand,
                match bearing {
                    Bearing::For => Bearing::Against,
                    Bearing::Against => Bearing::For,
                    Bearing::Either => Bearing::Either,
                },
            ),
        };
        if holds { then() } else { Continue(()) }
    }

    fn holds(&self, condition: &Condition, bearing: Bearing) -> bool {
        self.solve(condition, bearing, &mut || Break(())).is_break()
    }

    /// The value that each column must have, if any.
    pub fn wanted(&self, pattern: &Pattern) -> Result<Fields, Undefined> {
        let columns =
            pattern.columns.iter().zip(&*self.conduct.script.beliefs[pattern.belief].columns);
        let wanted = columns.map(|(column, typed)| match column {
            Column::Equal(term) => {
                term.evaluate(self)?.convert(typed.ty).map(Some).map_err(|_| Undefined::Missing)
            }
            Column::Anything | Column::Bind(_) => Ok(None),
        });
        wanted.collect()
    }

    fn each_row(&self, pattern: &Pattern, bearing: Bearing, then: Then<'_>) -> ControlFlow<()> {
        // A column can name a variable that an earlier one binds, as in `pair(?x, ?x)`.
        let binds_here = |leaf: &Term| {
            let mut columns = pattern.columns.iter();
            columns.any(|column| matches!(column, Column::Bind(bound) if *leaf == Term::Local(Local::Variable(*bound))))
        };
        let is_late = |column: &Column| matches!(column, Column::Equal(term) if term.any_leaf(&mut &binds_here));
        let early;
        let has_late = pattern.columns.iter().any(is_late);
        let lookup = if has_late {
            let relaxed =
                |column: &Column| if is_late(column) { Column::Anything } else { column.clone() };
            early = Pattern {
                belief: pattern.belief,
                columns: pattern.columns.iter().map(relaxed).collect(),
            };
            &early
        } else {
            pattern
        };
        let Some(wanted) = self.defined(self.wanted(lookup)) else { return Continue(()) };
        let table = self.conduct.wiring.tables[pattern.belief];
        for (added, unless) in [(true, Bearing::Against), (false, Bearing::For)] {
            if bearing != unless {
                let first = wanted.first().and_then(Option::as_ref);
                self.dependence.borrow_mut().interests.add(table, first, added);
            }
        }
        let binds = pattern.columns.iter().any(|column| matches!(column, Column::Bind(_)));
        let ways = if binds || bearing == Bearing::Either { usize::MAX } else { 1 };
        let bind = |row: Option<&Row>| {
            for (position, column) in pattern.columns.iter().enumerate() {
                if let Column::Bind(variable) = column {
                    self.variables.borrow_mut()[variable.index()] =
                        row.map(|row| row[position].clone());
                }
            }
        };
        let flow = self.setting.beliefs.matching(table, &wanted).take(ways).try_for_each(|row| {
            bind(Some(row));
            let fits = |wanted: Fields| crate::beliefs::fits(&wanted, row);
            let matches = !has_late || self.defined(self.wanted(pattern)).is_some_and(fits);
            if matches { then() } else { Continue(()) }
        });
        bind(None);
        flow
    }

    pub fn defined<T>(&self, result: Result<T, Undefined>) -> Option<T> {
        if let Err(Undefined::Overflow(_)) = result {
            self.overflowed.set(true);
        }
        result.ok()
    }

    fn compare(&self, comparison: &Comparison) -> bool {
        if comparison.any_leaf(|leaf| *leaf == Term::Local(Local::Now))
            && let Some(time) = self.turning_time(comparison)
        {
            self.dependence.borrow_mut().wake_at(time);
        }
        self.defined(comparison.holds(self).map_err(Undefined::from)).unwrap_or(false)
    }

    /// When a comparison with `now` next comes out otherwise, taking it as linear.
    fn turning_time(&self, comparison: &Comparison) -> Option<Time> {
        let now = self.now.replace(self.now.get() + Duration::TICK);
        let later = comparison.gap(self);
        self.now.set(now);
        let gap = comparison.gap(self)?;
        let ticks = gap.checked_div(gap.checked_sub(later?)?).filter(|it| *it >= Decimal::ZERO)?;
        Some(now + Duration::from_micros(i64::try_from(ticks.ceil()).ok()?.max(1)))
    }

    fn draw(&self, probability: &Term, draw: u32) -> bool {
        let mut dice = self.setting.dice.with(self.arming.number).with(draw.into());
        if let Some((beat, next)) = self.beats {
            dice = dice.with((beat - self.arming.since).as_micros().cast_unsigned());
            self.dependence.borrow_mut().wake_at(next);
        }
        // Each row that is being matched gets a draw of its own.
        let mix = |dice, value| crate::digest::mix(dice, value, self.arming.since);
        let dice = self.variables.borrow().iter().flatten().fold(dice, mix);
        let probability = self.defined(probability.evaluate(self)).and_then(|it| it.as_number());
        dice.chance(probability.and_then(|it| f64::try_from(it).ok()).unwrap_or(0.0))
    }

    fn fold(&self, Aggregate { fold, of, over }: &Aggregate) -> Result<Value, Undefined> {
        let mut folded: Result<_, Undefined> = match fold {
            Fold::Sum(zero) => Ok(Some(zero.clone())),
            Fold::Least | Fold::Greatest => Ok(None),
        };
        let _ = self.solve(over, Bearing::Either, &mut || {
            folded = std::mem::replace(&mut folded, Ok(None)).and_then(|so_far| {
                let value = of.evaluate(self)?;
                Ok(Some(match (fold, so_far) {
                    (_, None) => value,
                    (Fold::Least, Some(least)) => least.min(value),
                    (Fold::Greatest, Some(greatest)) => greatest.max(value),
                    (Fold::Sum(_), Some(sum)) => Operator::Add.apply(&sum, &value)?,
                }))
            });
            if folded.is_ok() { Continue(()) } else { Break(()) }
        });
        folded?.ok_or(Undefined::Missing)
    }
}

impl Scope for Solver<'_> {
    fn read(&self, reading: Reading) -> Result<Value, Undefined> {
        match (reading, &self.arming.fields) {
            (Reading::Latest(field), Some(kept))
                if self.rule.trigger == Trigger::Message(field.message) =>
            {
                kept[field.field].clone().ok_or(Undefined::Missing)
            }
            _ => self.readings.read(reading),
        }
    }

    fn local(&self, local: Local) -> Result<Value, Undefined> {
        match local {
            Local::Variable(variable) => {
                self.variables.borrow()[variable.index()].clone().ok_or(Undefined::Missing)
            }
            Local::Parameter(position) => match self.given {
                Some(given) => given(position).ok_or(Undefined::Missing),
                None => self.conduct.local(local),
            },
            Local::Aggregate(position) => self.fold(&self.rule.aggregates[position]),
            Local::Player(role) => Ok(Value::Text(self.setting.cast[role].name.clone())),
            Local::Now => Ok(Value::Time(self.now.get())),
            Local::Gauge(..) => Err(Undefined::Missing),
        }
    }
}

/// The scope of initial beliefs, which name only parameters.
impl Scope for Conduct {
    fn read(&self, _reading: Reading) -> Result<Value, Undefined> {
        Err(Undefined::Missing)
    }

    fn local(&self, local: Local) -> Result<Value, Undefined> {
        match local {
            Local::Parameter(position) => Ok(self.parameters[position].clone()),
            _ => Err(Undefined::Missing),
        }
    }
}
