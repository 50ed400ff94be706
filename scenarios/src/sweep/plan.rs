//! What a sweep is to run: which scenario and seed each row has, and which columns it fills.

use std::panic::{AssertUnwindSafe, catch_unwind};

use handsel_agents::Progress;
use handsel_policies::Dice;
use indexmap::IndexSet;
use tokio::runtime::Runtime;

use super::grid::{Axis, axes, listed};
use super::row::{Columns, MOST_ROWS, Mark, Status, SweepRow};
use crate::scenario::{
    Fault, Findings, Key, Model, Policies, Scenario, ScenarioError, Simulating, dice_of, text_of,
};

/// Of a longer axis, this many values are checked before any row is run.
const VALUES_CHECKED: usize = 200;

/// A spreadsheet shows, and saves, a number of up to eleven digits in full.
const FIRST_SEEDS: u64 = 90_000_000_000;

/// A scenario with a grid of values and a number of replications at each point.
pub struct Sweep {
    scenario: Scenario,
    policies: Policies,
    axes: Vec<Axis>,
    replications: u64,
    /// Each row's seed is this and its number, so no two are the same.
    seeds: u64,
    pub(super) columns: Columns,
    pub(super) mark: Mark,
}

/// One point of the grid, ready for its replications.
pub(super) struct Prepared {
    pub point: u64,
    values: Vec<String>,
    /// With whether it has each of the sweep's figures.
    model: Result<(Model, Vec<bool>), String>,
}

impl Sweep {
    /// `settings` are keys as [`Scenario::set`] takes them. Each has one value, or is an axis:
    /// values with commas, a TOML list, or a range such as `0..1:0.1`.
    pub fn new(
        scenario: &Scenario,
        settings: &[(String, String)],
        policies: &Policies,
    ) -> Result<Self, ScenarioError> {
        let (mut scenario, mut asked) = (scenario.clone(), Vec::new());
        for (name, text) in settings {
            let blame =
                |why: &str| ScenarioError::Invalid { place: name.clone(), why: why.to_owned() };
            match listed(text).map_err(|why| blame(&why))? {
                Some(values) => {
                    asked.push(Axis::new(&scenario, name.clone(), values).map_err(blame)?)
                }
                None => _ = scenario.set(name, text),
            }
        }
        let (written, mut all) = (scenario.written()?, Vec::new());
        axes(&scenario, &written.sweep.grid, &Key::default(), &mut all)
            .map_err(|it| scenario.locate(it))?;
        for axis in asked {
            match all.iter_mut().find(|other| other.key == axis.key) {
                Some(other) => *other = axis,
                None => all.push(axis),
            }
        }
        if let Some(expect) = written.sweep.expect {
            scenario.table.insert("expect".into(), expect);
            scenario.expectations = Key::of("sweep.expect");
        }
        let replications = written.sweep.replications.map_or(1, |count| count.0);
        let rows = all
            .iter()
            .fold(replications, |rows, axis| rows.saturating_mul(axis.values.len() as u64));
        if !(1..=MOST_ROWS).contains(&rows) {
            let why = format!("a sweep has from 1 to {MOST_ROWS} rows, and this would have {rows}");
            return Err(scenario.locate(Fault { key: Key::of("sweep"), why }));
        }
        let mut sweep = Self {
            columns: Columns {
                parameters: all.iter().map(|it| it.name.clone()).collect(),
                figures: Vec::new(),
            },
            seeds: Dice::new(written.seed.map_or(0, |seed| seed.0)).bits() % FIRST_SEEDS,
            mark: Mark { rows, fingerprint: 0 },
            policies: policies.clone(),
            axes: all,
            replications,
            scenario,
        };
        sweep.survey().map(|()| sweep)
    }

    /// Finds the figures, and refuses a value that makes sense neither with the other axes' first
    /// values nor with their last. Other combinations that make none cost only their rows.
    fn survey(&mut self) -> Result<(), ScenarioError> {
        let (mut figures, mut sources) = (IndexSet::new(), IndexSet::new());
        let mut note = |model: Model| {
            figures.extend(model.figure_names().iter().cloned());
            sources.insert(model.protocol().name().as_str().into());
            sources.extend(model.protocol().sources().iter().map(|source| source.text.clone()));
        };
        if self.axes.is_empty() {
            note(self.scenario.prepare(&self.policies)?);
        }
        for (own, axis) in self.axes.iter().enumerate() {
            for value in (0..axis.values.len()).step_by(axis.values.len().div_ceil(VALUES_CHECKED))
            {
                let beside = |other: fn(&Axis) -> usize| {
                    let axes = self.axes.iter().enumerate();
                    self.with_values(axes.map(|(at, it)| if at == own { value } else { other(it) }))
                        .prepare(&self.policies)
                };
                note(
                    beside(|_| 0)
                        .or_else(|first| beside(|it| it.values.len() - 1).map_err(|_| first))?,
                );
            }
        }
        self.columns.figures = figures.into_iter().collect();

        // The files count by their text, wherever they lie.
        let mut table = self.scenario.table.clone();
        table.retain(|key, _| !["file", "sweep"].contains(&key));
        let values = self
            .axes
            .iter()
            .map(|axis| format!("{}={}", axis.name, toml::Value::from(axis.values.clone())));
        let mut texts: Vec<_> = values.collect();
        flatten(&table.into(), &Key::default(), &mut texts);
        let texts = texts.iter().map(String::as_str).chain(sources.iter().map(|text| &**text));
        self.mark.fingerprint = texts.fold(Dice::new(self.replications), dice_of).bits();
        Ok(())
    }

    fn with_values(&self, positions: impl Iterator<Item = usize>) -> Scenario {
        let mut scenario = self.scenario.clone();
        for (axis, position) in self.axes.iter().zip(positions) {
            scenario.put(axis.key.clone(), axis.values[position].clone());
        }
        scenario
    }

    /// Which value each axis has at a point. The last varies fastest.
    fn positions(&self, point: u64) -> impl Iterator<Item = usize> {
        let mut below = self.mark.rows / self.replications;
        self.axes.iter().map(move |axis| {
            below /= axis.values.len() as u64;
            (point / below) as usize % axis.values.len()
        })
    }

    pub fn rows(&self) -> u64 {
        self.mark.rows
    }

    /// The model and the seed of one row, to run it alone.
    pub fn row(&self, row: u64) -> Result<(Model, u64), ScenarioError> {
        if !(1..=self.rows()).contains(&row) {
            let why = format!("the sweep has rows 1 to {}", self.rows());
            return Err(ScenarioError::Invalid { place: format!("row {row}"), why });
        }
        let scenario = self.with_values(self.positions(self.point_of(row)));
        Ok((scenario.prepare(&self.policies)?, self.seeds + row))
    }

    pub(super) fn point_of(&self, row: u64) -> u64 {
        (row - 1) / self.replications
    }

    pub(super) fn prepare(&self, point: u64) -> Prepared {
        let values = self
            .axes
            .iter()
            .zip(self.positions(point))
            .map(|(axis, at)| on_one_line(&text_of(&axis.values[at])));
        let model = self.with_values(self.positions(point)).prepare(&self.policies).map(|model| {
            let own: IndexSet<_> = model.figure_names().iter().collect();
            let has = self.columns.figures.iter().map(|figure| own.contains(figure)).collect();
            (model, has)
        });
        Prepared { point, values: values.collect(), model: model.map_err(|why| why.to_string()) }
    }

    pub(super) fn run_row(
        &self,
        prepared: &Prepared,
        row: u64,
        runtime: &Runtime,
        progress: &Progress,
    ) -> SweepRow {
        let seed = self.seeds + row;
        let how = Simulating { progress: Some(progress), ..Simulating::default() };
        let found = prepared.model.as_ref().map_err(String::clone).and_then(|(model, has)| {
            let run = catch_unwind(AssertUnwindSafe(|| model.simulate_on(runtime, seed, &how)));
            let findings = run.map_err(|_| "it panicked")?.map_err(|why| why.to_string())?;
            findings.summary.first_policy_failure.clone().map_or(Ok((findings, has)), Err)
        });
        let figure = |(name, position): (&String, usize)| {
            found.as_ref().ok().filter(|(_, has)| has[position])?.0.figure(name)
        };
        let unmet = |findings: &Findings| {
            findings.unmet().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        };
        let (status, why) = match found.as_ref().map(|(findings, _)| unmet(findings)) {
            Ok(unmet) => (if unmet.is_empty() { Status::Ok } else { Status::Unmet }, unmet),
            Err(why) => (Status::Failed, on_one_line(why)),
        };
        SweepRow {
            row,
            replication: (row - 1) % self.replications + 1,
            seed,
            values: prepared.values.clone(),
            status,
            figures: self.columns.figures.iter().zip(0..).map(figure).collect(),
            digest: found.as_ref().map(|(it, _)| it.summary.digest.to_string()).unwrap_or_default(),
            why,
            mark: self.mark,
        }
    }
}

/// Each value after its key. Only a population's place among others makes a difference, so the
/// order in which keys were set does not.
fn flatten(value: &toml::Value, key: &Key, lines: &mut Vec<String>) {
    let Some(table) = value.as_table() else { return lines.push(format!("{key}={value}")) };
    let mut entries: Vec<_> = table.iter().collect();
    if !key.0.last().is_some_and(|last| ["population", "kinds", "beliefs"].contains(&last.as_str()))
    {
        entries.sort_by_key(|(part, _)| *part);
    }
    lines.push(key.to_string());
    entries.into_iter().for_each(|(part, inner)| flatten(inner, &key.at(part), lines));
}

/// So that a table can be cut between any two lines.
fn on_one_line(text: &str) -> String {
    text.split(char::is_control)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
