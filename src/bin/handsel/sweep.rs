//! `handsel sweep`.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use handsel::Policies;
use handsel::sweep::{self, Estimate, Estimates, Shard, SweepError, Sweeping, TableError};

use crate::output::{BAD, FAINT, NOTABLE, Output, STRONG, Verdict, counted, plain, push_line};
use crate::players::{Setting, with_remedy};
use crate::telling::Telling;
use crate::watching::{Bar, Threads, watch};

const EXAMPLES: &str = "\
Here --set also adds an axis, or replaces one: KEY=1,2,5 or KEY=0..1:0.1 or a TOML list.

Examples:
  handsel sweep market -o market.csv && handsel report market.csv
  handsel sweep order -n 100 --set network.drop=0..0.5:0.1 --replications 30
  handsel sweep market -o market.csv --resume
  handsel sweep market --shard $SLURM_ARRAY_TASK_ID/8 -o part$SLURM_ARRAY_TASK_ID.csv --resume
  handsel sweep market --row 57 --journal row57.db

The exit status is 1 if a row failed, or left an expectation unmet.";

/// The rest are in the table, the JSON and the report.
const POINTS_SHOWN: usize = 60;
const FIGURES_SHOWN: usize = 6;

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", handsel::POLICY_HELP))]
pub struct Sweep {
    /// The CSV file to which each run adds a row
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the rows that are in that file, and run the rest
    #[arg(long, requires = "output")]
    resume: bool,
    /// The runs at each point of the grid [default: the scenario's, or 1]
    #[arg(short, long, value_name = "N")]
    replications: Option<u64>,
    /// Run only every nth row, from the ith; `handsel merge` joins the tables
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Simulate this one row, as the sweep with the same flags does
    #[arg(long, value_name = "N", conflicts_with_all = ["output", "shard"])]
    row: Option<u64>,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    telling: Telling,
    #[command(flatten)]
    setting: Setting,
}

impl Sweep {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let mut scenario = self.setting.open()?;
        self.replications
            .inspect(|count| _ = scenario.set("sweep.replications", &count.to_string()));
        let sweep = sweep::Sweep::new(&scenario, &self.setting.players.set, &Policies::new());
        let sweep = sweep.map_err(with_remedy)?;
        if let Some(row) = self.row {
            let (model, seed) = sweep.row(row)?;
            return crate::simulate::simulate(&model, seed, (&self.threads, &self.telling), output);
        }
        ensure!(
            self.telling.journal.is_none() && !self.telling.verbose,
            "--journal and --verbose are for one run; pick it with --row N"
        );
        let shard = self.shard.unwrap_or_default();
        let planned = shard.share_of(sweep.rows());
        let (estimates, interrupted) =
            watch(Some(Bar { things: "runs", total: Some(planned) }), |progress| {
                sweep.run(&Sweeping {
                    threads: self.threads.count(),
                    shard,
                    table: self.output.as_deref(),
                    resumes: self.resume,
                    progress: Some(progress),
                })
            })?;
        let estimates = estimates.map_err(|error| match error {
            SweepError::Table(TableError::Exists { path }) => {
                anyhow!(
                    "{} exists; add --resume to go on with it, or name another file",
                    path.display()
                )
            }
            other => other.into(),
        })?;
        output.result(&estimates, || self.text(&estimates, planned))?;
        Ok(match estimates.failed() + estimates.unmet() {
            _ if interrupted => Verdict::Interrupted,
            0 => Verdict::Fine,
            _ => Verdict::Negative,
        })
    }

    fn text(&self, estimates: &Estimates, planned: u64) -> String {
        let mut text = if self.telling.quiet { String::new() } else { table(estimates) };
        let (runs, points) =
            (counted(estimates.runs(), "run"), counted(estimates.points().len() as u64, "point"));
        let kept =
            self.output.iter().map(|path| format!(", in {}", plain(&path.to_string_lossy())));
        push_line!(text, "{STRONG}{runs} at {points}{STRONG:#}{}", kept.collect::<String>());
        if estimates.runs() < planned {
            let remedy = if self.output.is_some() { "; --resume goes on" } else { "" };
            push_line!(
                text,
                "{NOTABLE}{} still to run{NOTABLE:#}{remedy}",
                planned - estimates.runs()
            );
        }
        if !estimates.faults().is_empty() {
            let (failed, unmet) = (estimates.failed(), estimates.unmet());
            push_line!(text, "{BAD}{failed} failed, and {unmet} left an expectation unmet{BAD:#}");
            for fault in estimates.faults() {
                push_line!(
                    text,
                    "  row {}, {}: {}",
                    fault.row,
                    fault.status.name(),
                    plain(&fault.why)
                );
            }
        }
        text
    }
}

/// The scenario's own measures; or if it has none, the counts that differ between runs.
fn shown_figures(estimates: &Estimates) -> Vec<usize> {
    let figures = &estimates.columns.figures;
    let measures = figures.iter().position(|name| name == "enactments").unwrap_or(0);
    let varies = |figure: &usize| {
        let all = estimates.points().map(|point| point.figures[*figure]);
        let first = all.clone().next().and_then(|first| first.mean());
        all.into_iter().any(|it| it.mean() != first || it.deviation().is_some_and(|it| it > 0.0))
    };
    let varying: Vec<_> = (0..figures.len()).filter(varies).take(FIGURES_SHOWN).collect();
    match measures {
        0 if varying.is_empty() => (0..3).collect(),
        0 => varying,
        _ => (0..measures).collect(),
    }
}

fn table(estimates: &Estimates) -> String {
    let (figures, columns) = (shown_figures(estimates), &estimates.columns);
    let names = columns.parameters.iter().chain(figures.iter().map(|at| &columns.figures[*at]));
    let points = estimates.points().take(POINTS_SHOWN).map(|point| {
        let values = point.values.iter().map(|value| plain(value).into_owned());
        values.chain(figures.iter().map(|at| interval(&point.figures[*at]))).collect()
    });
    let header = names.map(|name| plain(name).into_owned()).collect();
    let lines: Vec<Vec<String>> = std::iter::once(header).chain(points).collect();
    let width =
        |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for (line, style) in
        lines.iter().zip([STRONG].into_iter().chain(std::iter::repeat(anstyle::Style::new())))
    {
        let cells =
            line.iter().enumerate().map(|(column, cell)| format!("{cell:>0$}", width(column)));
        push_line!(text, "{style}{}{style:#}", cells.collect::<Vec<_>>().join("  "));
    }
    let left_out = match estimates.points().len().saturating_sub(POINTS_SHOWN) {
        0 => String::new(),
        more => format!("{more} more points are not shown. "),
    };
    text + &format!("{FAINT}{left_out}Means, with 95% confidence intervals.{FAINT:#}\n\n")
}

/// To two digits of the margin, or else to five of the mean.
fn interval(estimate: &Estimate) -> String {
    let decimals = |number: f64, digits: f64| {
        (digits - 1.0 - number.abs().log10().floor()).clamp(0.0, 12.0) as usize
    };
    match (estimate.mean(), estimate.margin().filter(|margin| *margin > 0.0)) {
        (None, _) => "-".to_owned(),
        (Some(mean), Some(margin)) => format!("{mean:.0$} ± {margin:.0$}", decimals(margin, 2.0)),
        (Some(mean), None) => {
            format!("{mean:.0$}", decimals(mean, 5.0)).parse().unwrap_or(mean).to_string()
        }
    }
}
