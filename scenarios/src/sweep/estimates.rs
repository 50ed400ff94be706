//! Each figure's mean and confidence interval at each point of a sweep's grid.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::row::{Columns, Mark, Status, SweepRow};
use super::table::{TableError, each_row};

const FAULTS_KEPT: usize = 5;

/// One figure over the runs at one point, kept by Welford's method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    count: u64,
    mean: f64,
    squared_deviations: f64,
}

impl Estimate {
    fn add(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// The runs that gave the figure a value.
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The sample standard deviation. It takes two runs.
    pub fn deviation(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.squared_deviations / (self.count - 1) as f64).sqrt())
    }

    /// Half the width of the mean's 95% confidence interval, by Student's t.
    pub fn margin(&self) -> Option<f64> {
        let error = self.deviation()? / (self.count as f64).sqrt();
        Some(error * distrs::StudentsT::ppf(0.975, (self.count - 1) as f64))
    }
}

impl Serialize for Estimate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Estimate", 4)?;
        object.serialize_field("count", &self.count)?;
        object.serialize_field("mean", &self.mean())?;
        object.serialize_field("deviation", &self.deviation())?;
        object.serialize_field("margin", &self.margin())?;
        object.end()
    }
}

/// The runs with one value for each parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// For each of [`Columns::parameters`].
    pub values: Vec<String>,
    /// Those that failed, or left an expectation unmet, included.
    pub runs: u64,
    pub failed: u64,
    pub unmet: u64,
    /// For each of [`Columns::figures`].
    pub figures: Vec<Estimate>,
}

/// A sweep summed up. Its size follows the grid, however many replications there are.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimates {
    pub columns: Columns,
    /// `None` until there is a row.
    mark: Option<Mark>,
    /// By the number of rows before the point's first.
    points: BTreeMap<u64, Point>,
    faults: Vec<SweepRow>,
}

impl Estimates {
    pub(super) fn new(columns: Columns) -> Self {
        Self { columns, mark: None, points: BTreeMap::new(), faults: Vec::new() }
    }

    /// Reads a sweep's table, or those of its shards. Rows may be in any order, or missing.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, TableError> {
        let mut estimates = Self::new(Columns::default());
        let columns = each_row(paths, |row| {
            estimates.add(row);
            Ok(())
        })?;
        Ok(Self { columns, ..estimates })
    }

    pub(super) fn add(&mut self, row: &SweepRow) {
        self.mark = Some(row.mark);
        let point = self.points.entry(row.row - row.replication).or_insert_with(|| Point {
            values: row.values.clone(),
            runs: 0,
            failed: 0,
            unmet: 0,
            figures: vec![Estimate::default(); row.figures.len()],
        });
        point.runs += 1;
        point.failed += u64::from(row.status == Status::Failed);
        point.unmet += u64::from(row.status == Status::Unmet);
        for (estimate, figure) in point.figures.iter_mut().zip(&row.figures) {
            figure.and_then(|it| f64::try_from(it).ok()).inspect(|value| estimate.add(*value));
        }
        if row.status != Status::Ok && self.faults.len() < FAULTS_KEPT {
            self.faults.push(row.clone());
        }
    }

    /// In the grid's order.
    pub fn points(&self) -> impl ExactSizeIterator<Item = &Point> + Clone {
        self.points.values()
    }

    /// The rows that are here.
    pub fn runs(&self) -> u64 {
        self.points().map(|point| point.runs).sum()
    }

    /// The rows that the whole sweep has.
    pub fn planned(&self) -> u64 {
        self.mark.map_or(0, |mark| mark.rows)
    }

    pub fn failed(&self) -> u64 {
        self.points().map(|point| point.failed).sum()
    }

    pub fn unmet(&self) -> u64 {
        self.points().map(|point| point.unmet).sum()
    }

    /// The first few rows that failed, or left an expectation unmet.
    pub fn faults(&self) -> &[SweepRow] {
        &self.faults
    }
}

impl Serialize for Estimates {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Columns { parameters, figures } = &self.columns;
        let points = self.points().map(|point| {
            serde_json::json!({
                "parameters": parameters.iter().zip(&point.values).collect::<IndexMap<_, _>>(),
                "runs": point.runs,
                "failed": point.failed,
                "unmet": point.unmet,
                "figures": figures.iter().zip(&point.figures).collect::<IndexMap<_, _>>(),
            })
        });
        let faults = self.faults.iter().map(|SweepRow { row, status, why, .. }| {
            serde_json::json!({ "row": row, "status": status, "why": why })
        });
        let mut object = serializer.serialize_struct("Estimates", 6)?;
        object.serialize_field("runs", &self.runs())?;
        object.serialize_field("planned", &self.planned())?;
        object.serialize_field("failed", &self.failed())?;
        object.serialize_field("unmet", &self.unmet())?;
        object.serialize_field("points", &points.collect::<Vec<_>>())?;
        object.serialize_field("faults", &faults.collect::<Vec<_>>())?;
        object.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_follows_students_t() {
        let mut estimate = Estimate::default();
        estimate.add(2.0);
        assert_eq!((estimate.mean(), estimate.margin()), (Some(2.0), None));
        [4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].into_iter().for_each(|value| estimate.add(value));
        // The tables give 2.364624 for seven degrees of freedom.
        let expected = 2.364_624 * (32.0_f64 / 7.0 / 8.0).sqrt();
        assert_eq!(estimate.mean(), Some(5.0));
        assert!((estimate.margin().unwrap() - expected).abs() < 1e-4);
    }
}
