//! A measure's running total. It is exact, so the order of its values does not matter.

use handsel_engine::rules::Operator;
use handsel_engine::{Decimal, Value};

/// The digits of a quotient that are kept.
const DIGITS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    /// The enactments, or agents, for which the condition holds.
    Count,
    /// That count over all of them.
    Share,
    Sum,
    Mean,
    Least,
    Greatest,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Total {
    subjects: u64,
    values: u64,
    sum: Decimal,
    extremes: Option<(Decimal, Decimal)>,
    /// Something was too large, or too fine, to compute.
    pub is_inexact: bool,
}

impl Total {
    pub fn count_subject(&mut self) {
        self.subjects += 1;
    }

    pub fn subjects(&self) -> u64 {
        self.subjects
    }

    pub fn add(&mut self, value: Decimal) {
        self.absorb(&Self {
            values: 1,
            sum: value,
            extremes: Some((value, value)),
            ..Self::default()
        });
    }

    pub fn absorb(&mut self, other: &Self) {
        (self.subjects, self.values) = (self.subjects + other.subjects, self.values + other.values);
        match Operator::Add.apply(&self.sum.into(), &other.sum.into()) {
            Ok(Value::Money(sum)) => self.sum = sum,
            _ => self.is_inexact = true,
        }
        let widest =
            |left: (Decimal, Decimal), right: (_, _)| (left.0.min(right.0), left.1.max(right.1));
        self.extremes = self.extremes.into_iter().chain(other.extremes).reduce(widest);
        self.is_inexact |= other.is_inexact;
    }

    /// In multiples of `unit`. A mean, a share or an extreme of nothing has no value.
    pub fn statistic(&self, statistic: Statistic, unit: Decimal) -> Option<Decimal> {
        let (amount, divisor) = match statistic {
            Statistic::Count => (self.values.into(), Decimal::ONE),
            Statistic::Share => (self.values.into(), self.subjects.into()),
            Statistic::Sum => (self.sum, unit),
            Statistic::Mean => (self.sum, unit.checked_mul(self.values.into())?),
            Statistic::Least => (self.extremes?.0, unit),
            Statistic::Greatest => (self.extremes?.1, unit),
        };
        let value = match divisor == Decimal::ONE {
            true => amount,
            false => amount.checked_div(divisor).map(|it| it.round_sf(DIGITS).unwrap_or(it))?,
        };
        Some(value.normalize()).filter(|_| !self.is_inexact)
    }
}
