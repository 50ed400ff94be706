//! `handsel verify`.

use std::path::PathBuf;

use handsel::analysis::{Cast, Coherence, Finding, Runs, Verification, coherence, verify_in};
use handsel::engine::INSTANCES_COUNTED;
use serde::Serialize;

use crate::analysing::{Spending, Subject, with_remedy};
use crate::output::{
    BAD, FAINT, GOOD, NOTABLE, Output, STRONG, Verdict, counted, listed, plain, push_line,
};

const EXAMPLES: &str = "\
Examples:
  handsel verify purchase
  handsel verify purchase.hsl -p Standoff
  handsel verify market.toml --json

A trace can be given to `handsel advise --after`. The exit status is 1 if there is an error.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// A .hsl file, a .toml scenario, or the name of something bundled
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The protocol to use, where the file has several
    #[arg(short, long, value_name = "NAME")]
    protocol: Option<String>,
    /// Leave out the check of its agents' rules
    #[arg(long)]
    no_agents: bool,
    /// Exit with 1 if there are warnings
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    spending: Spending,
}

#[derive(Serialize)]
struct Verified {
    #[serde(flatten)]
    protocol: Verification,
    #[serde(skip_serializing_if = "Option::is_none")]
    agents: Option<Coherence>,
}

impl Verify {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let (mut subject, budget) =
            (Subject::open(&self.file, self.protocol.as_deref())?, self.spending.budget());
        let protocol =
            verify_in(&subject.module(), &subject.protocol, budget).map_err(with_remedy)?;
        subject.casts.retain(|cast| !self.no_agents && Cast::has_rules(cast));
        let agents = (!subject.casts.is_empty())
            .then(|| coherence(&subject.protocol, &subject.casts, budget));
        let agents = agents.transpose().map_err(|over| {
            with_remedy(over).context("in checking the agents, which --no-agents leaves out")
        })?;
        let verified = Verified { protocol, agents };
        output.result(&verified, || verified.text())?;
        let is_denied = |finding: &Finding| finding.is_error() || self.deny_warnings;
        Ok(if verified.findings().any(is_denied) { Verdict::Negative } else { Verdict::Fine })
    }
}

impl Verified {
    fn findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.protocol.findings.iter().chain(self.agents.iter().flat_map(|it| &it.findings))
    }

    fn text(&self) -> String {
        let Verification { protocol, states, transitions, runs, properties, findings, .. } =
            &self.protocol;
        let runs = match runs {
            Runs::Exactly(count) => counted(count, "run"),
            Runs::Unbounded => "runs without bound".to_owned(),
            Runs::Uncounted => "runs not counted".to_owned(),
        };
        let (states, transitions) = (counted(states, "state"), counted(transitions, "transition"));
        let mut text = format!("{STRONG}{protocol}{STRONG:#}: {states}, {transitions}, {runs}\n");
        for name in &self.protocol.bounded {
            push_line!(
                text,
                "{FAINT}bounded  the active instances of `{name}` are counted up to {INSTANCES_COUNTED}, which stands for any more{FAINT:#}"
            );
        }
        for property in properties.iter().filter(|property| property.holds) {
            push_line!(
                text,
                "{GOOD}holds{GOOD:#}    {}{}",
                property.name,
                if property.fair { " (fair)" } else { "" }
            );
        }
        findings.iter().for_each(|finding| tell(&mut text, finding));
        if let Some(Coherence { casts, markings, findings }) = &self.agents {
            let mut names = casts.concat();
            names.sort();
            names.dedup();
            push_line!(
                text,
                "\n{STRONG}{}{STRONG:#}: {}",
                listed(names),
                counted(markings, "marking")
            );
            findings.iter().for_each(|finding| tell(&mut text, finding));
        }
        let errors = self.findings().filter(|finding| finding.is_error()).count();
        let (style, warnings) =
            (if errors == 0 { GOOD } else { BAD }, self.findings().count() - errors);
        text + &format!(
            "\n{style}{}{style:#}, {}\n",
            counted(errors, "error"),
            counted(warnings, "warning")
        )
    }
}

fn tell(text: &mut String, finding: &Finding) {
    let (style, word) = if finding.is_error() { (BAD, "error") } else { (NOTABLE, "warning") };
    push_line!(text, "{style}{word:7}{style:#}  {}", plain(&finding.message));
    finding.trace.iter().for_each(|trace| push_line!(text, "         {FAINT}{trace}{FAINT:#}"));
}
