//! The page about a sweep. Its script draws the curves from the numbers that it carries.

use askama::Template;
use handsel_engine::Duration;
use handsel_scenarios::sweep::{Estimate, Estimates, Point, SweepRow};
use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::Tile;
use super::words::{bounded, count, counted, share};

/// The rows of the table that a reader without JavaScript gets.
const STATIC_ROWS: usize = 200;
/// The first of the figures that every sweep has. The scenario's own measures come before it.
const FIRST_COUNT: &str = "enactments";
const SWEEP_STYLE: &str = include_str!("../../assets/sweep.css");
const SCRIPTS: [&str; 2] =
    [include_str!("../../assets/chart.js"), include_str!("../../assets/sweep.js")];

#[derive(Template)]
#[template(path = "sweep.html")]
pub struct SweepPage {
    title: String,
    about: String,
    notices: Vec<String>,
    tiles: Vec<Tile>,
    faults: Vec<[String; 4]>,
    /// The figures that never vary, each with its value.
    constants: Vec<(String, String)>,
    headings: Vec<String>,
    rows: Vec<Vec<String>>,
    data: Data,
}

/// In columns, each with an entry for each point. `sweep.js` describes it too.
#[derive(Serialize)]
struct Data {
    parameters: Vec<Parameter>,
    runs: Vec<u64>,
    failed: Vec<u64>,
    unmet: Vec<u64>,
    figures: Vec<Figure>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    values: Vec<String>,
    /// Each value's place on an axis, if all are numbers or all are durations.
    places: Option<Vec<f64>>,
    /// Each point's value, by its index.
    at: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figure {
    name: String,
    is_measure: bool,
    means: Vec<Option<Rounded>>,
    margins: Vec<Option<Rounded>>,
}

/// Digits that no chart or table shows would only make the page larger.
#[derive(Clone, Copy)]
struct Rounded(f64);

impl Rounded {
    /// To this many significant digits, but never coarser than whole numbers.
    fn new(value: f64, digits: i32) -> Self {
        let decimals = (digits - 1 - value.abs().log10().floor().max(-30.0) as i32).max(0);
        let scale = 10_f64.powi(decimals);
        Self((value * scale).round() / scale)
    }

    fn mean(estimate: &Estimate) -> Option<Self> {
        estimate.mean().map(|mean| Self::new(mean, 6))
    }

    fn margin(estimate: &Estimate) -> Option<Self> {
        estimate.margin().map(|margin| Self::new(margin, 3))
    }
}

impl Serialize for Rounded {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as i64 {
            whole if whole as f64 == self.0 => serializer.serialize_i64(whole),
            _ => serializer.serialize_f64(self.0),
        }
    }
}

fn cell(mean: Option<Rounded>, margin: Option<Rounded>) -> String {
    match (mean, margin) {
        (None, _) => "–".to_owned(),
        (Some(Rounded(mean)), Some(Rounded(margin))) if margin > 0.0 => {
            format!("{mean} ± {margin}")
        }
        (Some(Rounded(mean)), _) => mean.to_string(),
    }
}

impl Parameter {
    fn new<'a>(name: &str, values: impl Iterator<Item = &'a str>) -> Self {
        let mut distinct = IndexSet::new();
        let at = values.map(|value| distinct.insert_full(value).0).collect();
        let numbers = distinct.iter().map(|it| it.parse().ok().filter(|it: &f64| it.is_finite()));
        let seconds = |text: &&str| Some(text.parse::<Duration>().ok()?.as_micros() as f64 / 1e6);
        let places =
            numbers.collect::<Option<_>>().or_else(|| distinct.iter().map(seconds).collect());
        Self {
            name: bounded(name),
            values: distinct.into_iter().map(bounded).collect(),
            places,
            at,
        }
    }
}

impl SweepPage {
    pub fn new(source: &str, estimates: &Estimates) -> Self {
        let (columns, points) = (&estimates.columns, estimates.points());
        let parameters = columns.parameters.iter().enumerate().map(|(at, name)| {
            Parameter::new(name, points.clone().map(|point| point.values[at].as_str()))
        });
        let measures = columns.figures.iter().position(|name| name == FIRST_COUNT);
        let (mut figures, mut constants) = (Vec::new(), Vec::new());
        for (at, name) in columns.figures.iter().enumerate() {
            let all = points.clone().map(|point| &point.figures[at]);
            let mut known = all.clone().filter(|estimate| estimate.count() > 0);
            let first = known.clone().next().and_then(Estimate::mean);
            if known.all(|it| it.mean() == first && it.deviation().is_none_or(|it| it == 0.0)) {
                constants.push((bounded(name), cell(first.map(|it| Rounded::new(it, 6)), None)));
                continue;
            }
            figures.push(Figure {
                name: bounded(name),
                is_measure: measures.is_none_or(|measures| at < measures),
                means: all.clone().map(Rounded::mean).collect(),
                margins: all.map(Rounded::margin).collect(),
            });
        }
        let column = |of: fn(&Point) -> u64| points.clone().map(of).collect();
        let data = Data {
            parameters: parameters.collect(),
            runs: column(|point| point.runs),
            failed: column(|point| point.failed),
            unmet: column(|point| point.unmet),
            figures,
        };
        let rows = points.clone().take(STATIC_ROWS).enumerate().map(|(at, point)| {
            let figures = data.figures.iter().map(|it| cell(it.means[at], it.margins[at]));
            let values = point.values.iter().map(|value| bounded(value));
            values.chain([count(point.runs)]).chain(figures).collect()
        });
        let names = || data.parameters.iter().map(|it| it.name.clone());
        let figures = data.figures.iter().map(|it| it.name.clone());
        Self {
            title: match data.parameters.is_empty() {
                true => "Replications".to_owned(),
                false => format!("Sweep of {}", names().collect::<Vec<_>>().join(" × ")),
            },
            about: source.to_owned(),
            notices: notices(estimates),
            tiles: tiles(estimates),
            faults: estimates.faults().iter().map(|row| fault(row, &columns.parameters)).collect(),
            constants,
            headings: names().chain(["runs".to_owned()]).chain(figures).collect(),
            rows: rows.collect(),
            data,
        }
    }
}

fn fault(row: &SweepRow, parameters: &[String]) -> [String; 4] {
    let point = parameters.iter().zip(&row.values).map(|(name, it)| format!("{name} = {it}"));
    let point = bounded(&point.collect::<Vec<_>>().join(", "));
    [row.row.to_string(), row.status.name().to_owned(), point, bounded(&row.why)]
}

fn notices(estimates: &Estimates) -> Vec<String> {
    let (planned, mut notices) = (estimates.planned(), Vec::new());
    if estimates.runs() < planned {
        notices.push(format!(
            "Missing: {} of the {} planned. The sweep was stopped, or a shard was left out.",
            counted(planned - estimates.runs(), "run"),
            count(planned)
        ));
    }
    if estimates.failed() > 0 {
        let failed = counted(estimates.failed(), "run");
        notices.push(format!("{failed} failed. A failed run has no figures, and is in no mean."));
    }
    if estimates.unmet() > 0 {
        let unmet = counted(estimates.unmet(), "run");
        notices.push(format!("{unmet} left an expectation unmet. Such a run is in the means."));
    }
    notices
}

fn tiles(estimates: &Estimates) -> Vec<Tile> {
    let (runs, each) = (estimates.runs(), estimates.points().map(|point| point.runs));
    let each = match (each.clone().min().unwrap_or(0), each.max().unwrap_or(0)) {
        (least, most) if least == most => format!("{} at each", counted(most, "run")),
        (least, most) => format!("{} to {} runs at each", count(least), count(most)),
    };
    let of_runs = |part| format!("{} of the runs", share(part, runs));
    vec![
        Tile::new("runs", runs, format!("of {} planned", count(estimates.planned()))),
        Tile::new("points", estimates.points().len() as u64, each),
        Tile::of_trouble("failed", estimates.failed(), of_runs(estimates.failed())),
        Tile::of_trouble("unmet", estimates.unmet(), of_runs(estimates.unmet())),
    ]
}
