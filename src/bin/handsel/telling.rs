//! What is kept and shown of a run, live or simulated.

use std::path::PathBuf;

use handsel::{BuildError, Builder, Findings, Model, ScenarioError};
use parking_lot::Mutex;

use crate::narrate::Narrator;
use crate::output::{BAD, GOOD, Output, Verdict, plain, print, push_line};

#[derive(clap::Args)]
pub struct Telling {
    /// Record to this SQLite file. Only `run` takes one that is not new, and plays on what is open
    #[arg(long, value_name = "PATH")]
    pub journal: Option<PathBuf>,
    /// Tell every enactment move by move. This is the default for one
    #[arg(short, long, conflicts_with = "quiet")]
    pub verbose: bool,
    /// Print only the totals
    #[arg(short, long)]
    pub quiet: bool,
}

impl Telling {
    pub fn is_told(&self, model: &Model, output: Output) -> bool {
        !output.json && !self.quiet && (self.verbose || model.enactments() == Some(1))
    }

    pub fn equip(&self, builder: Builder, model: &Model, output: Output) -> Builder {
        let builder = self.journal.iter().fold(builder, Builder::journal);
        let (narrator, protocol) = (Mutex::new(Narrator::default()), model.protocol().clone());
        let tell = move |record: &_| print(&narrator.lock().tell(&protocol, record, None));
        if self.is_told(model, output) { builder.observer(tell) } else { builder }
    }

    /// Names the journal, if the error is its own.
    pub fn blame(&self, error: ScenarioError) -> anyhow::Error {
        let error: anyhow::Error = match error {
            ScenarioError::Build(BuildError::Journal(error)) => error.into(),
            ScenarioError::Build(BuildError::UsedJournal) => error.into(),
            other => return other.into(),
        };
        self.journal.iter().fold(error, |error, path| error.context(path.display().to_string()))
    }

    pub fn conclude(
        &self,
        mut findings: Findings,
        model: &Model,
        interrupted: bool,
        output: Output,
    ) -> anyhow::Result<Verdict> {
        if interrupted {
            findings.expectations.clear();
        }
        output.result(&findings, || {
            let mut text = if self.is_told(model, output) { "\n" } else { "" }.to_owned();
            text += &crate::totals::text(&findings.summary);
            text += if findings.expectations.is_empty() { "" } else { "\n" };
            for expectation in &findings.expectations {
                let (style, word) = if expectation.holds { (GOOD, "met") } else { (BAD, "unmet") };
                push_line!(text, "{style}{word:5}{style:#}  {}", plain(&expectation.to_string()));
            }
            text
        })?;
        Ok(match (findings.summary.policy_failures, findings.unmet().next()) {
            _ if interrupted => Verdict::Interrupted,
            (0, None) => Verdict::Fine,
            _ => Verdict::Negative,
        })
    }
}
