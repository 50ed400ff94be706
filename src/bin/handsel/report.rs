//! `handsel report`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use handsel::journal::{JournalError, Reader};
use handsel::reports::Page;
use handsel::reports::findings::Findings;
use handsel::sweep::{Estimates, TableError};
use serde_json::{Value, json};

use crate::output::{Output, Verdict, counted, plain};
use crate::recorded::{Journal, Which};
use crate::saving::save;

const EXAMPLES: &str = "\
Examples:
  handsel report orders.db                   (writes orders.html)
  handsel report orders.db --enactment 7,12 -o disputed.html
  handsel report sweep.csv
  handsel report shard-1.csv shard-2.csv -o sweep.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Report {
    /// One journal, in SQLite or JSON Lines; or a sweep's CSV, or those of its shards
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The page to write [default: the first input's name, with .html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// Show these enactments step by step, by number or id [default: a few telling ones]
    #[arg(short, long = "enactment", value_name = "N", value_delimiter = ',')]
    enactments: Vec<Which>,
}

/// A page, and what the command says of it.
struct Made {
    page: Page,
    subject: String,
    facts: Value,
}

impl Report {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let mut journals = Vec::new();
        for input in &self.inputs {
            match Reader::open(input) {
                Err(JournalError::Foreign) => continue,
                opened => opened.with_context(|| input.display().to_string())?,
            };
            journals.push(Journal { path: input.clone() });
        }
        let path = self.output.clone().unwrap_or_else(|| self.inputs[0].with_extension("html"));
        if let Ok(target) = path.canonicalize() {
            let is_input = |input: &PathBuf| input.canonicalize().is_ok_and(|it| it == target);
            ensure!(!self.inputs.iter().any(is_input), "{} is an input", path.display());
        }
        // The input is read within `save`, so that a file in the way is found before a long wait.
        let (Made { subject, mut facts, .. }, bytes) = save(&path, self.force, |out| {
            let made = match &journals[..] {
                [] => self.of_sweep()?,
                [journal] if self.inputs.len() == 1 => self.of_journal(journal)?,
                [journal, ..] => bail!(
                    "{} is a journal, which takes a report of its own; only a sweep has shards",
                    journal.path.display()
                ),
            };
            let html = made.page.to_string();
            out.write_all(html.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
            Ok((made, html.len()))
        })?;
        (facts["file"], facts["bytes"]) = (json!(path.to_string_lossy()), json!(bytes));
        output.result(&facts, || {
            let file = path.to_string_lossy();
            format!("Wrote {} ({} KB): {subject}\n", plain(&file), bytes.div_ceil(1_000))
        })?;
        Ok(Verdict::Fine)
    }

    fn of_journal(&self, journal: &Journal) -> anyhow::Result<Made> {
        let numbers = self.enactments.iter().map(|which| journal.number(*which));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let findings = journal.read(|reader| Findings::gather(reader, &numbers))?;
        journal.warn_of(findings.cut);
        let (ended, open) = (findings.totals.ended, findings.totals.open);
        let shown: Vec<_> = findings.stories.iter().map(|story| story.number).collect();
        Ok(Made {
            page: Page::of_journal(&name(&journal.path), &findings),
            subject: format!(
                "{}, {} step by step",
                counted(ended + open, "enactment"),
                shown.len()
            ),
            facts: json!({ "kind": "journal", "enactments": ended, "open": open, "shown": shown }),
        })
    }

    fn of_sweep(&self) -> anyhow::Result<Made> {
        let estimates = Estimates::read(&self.inputs).map_err(|error| match error {
            TableError::Foreign { .. } => anyhow::anyhow!("{error}; nor is it a Handsel journal"),
            other => other.into(),
        })?;
        ensure!(self.enactments.is_empty(), "--enactment is for a journal, and this is a sweep");
        let (runs, points) = (estimates.runs(), estimates.points().len() as u64);
        ensure!(runs > 0, "{} has no rows yet", self.inputs[0].display());
        let source = match self.inputs.len() as u64 - 1 {
            0 => name(&self.inputs[0]),
            more => format!("{} and {}", name(&self.inputs[0]), counted(more, "other shard")),
        };
        let (planned, failed, unmet) = (estimates.planned(), estimates.failed(), estimates.unmet());
        let amiss = [(planned - runs, "missing"), (failed, "failed"), (unmet, "unmet")];
        let amiss = amiss.iter().filter(|(count, _)| *count > 0);
        let amiss: String = amiss.map(|(count, what)| format!(", {count} {what}")).collect();
        Ok(Made {
            page: Page::of_sweep(&source, &estimates),
            subject: format!("{} at {}{amiss}", counted(runs, "run"), counted(points, "point")),
            facts: json!({
                "kind": "sweep", "runs": runs, "planned": planned, "points": points,
                "failed": failed, "unmet": unmet,
            }),
        })
    }
}

/// A page is passed around, so it does not say where its input lay.
fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
