//! `handsel compare`.

use std::path::PathBuf;

use handsel::Protocol;
use handsel::analysis::{ByCommitments, Change, Comparison, Difference, Side, compare};

use crate::analysing::{Likeness, Spending, with_remedy};
use crate::output::{FAINT, NOTABLE, Output, STRONG, Verdict, listed, push_line, warn};

const EXAMPLES: &str = "\
Examples:
  handsel compare purchase Purchase Prepaid
  handsel compare purchase Purchase Prepaid --by-facts pay,goods
  handsel compare released.hsl Order Order --new-file draft.hsl

The exit status is 1 if some run of NEW does not comply with OLD.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Compare {
    /// A .hsl file, or the name of a bundled protocol
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// One of its protocols
    old: String,
    /// Another
    new: String,
    /// The file that has NEW, if it is not the same
    #[arg(long, value_name = "FILE")]
    new_file: Option<PathBuf>,
    #[command(flatten)]
    likeness: Likeness,
    #[command(flatten)]
    spending: Spending,
}

impl Compare {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let compile = |file, name: &str| -> anyhow::Result<Protocol> {
            Ok(handsel::open(file)?.module.compile(Some(name))?)
        };
        let old = compile(&self.file, &self.old)?;
        let new = compile(self.new_file.as_ref().unwrap_or(&self.file), &self.new)?;
        let comparison = match self.likeness.facts([&old, &new])? {
            Some(facts) => compare(&old, &new, facts, self.spending.budget()),
            None => compare(&old, &new, ByCommitments::default(), self.spending.budget()),
        };
        let comparison = comparison.map_err(with_remedy)?;
        comparison.complete_at_start.iter().for_each(|name| warn_of_empty_run(name));
        if comparison.new_has_no_run {
            warn(&format!("{NOTABLE}warning{NOTABLE:#}: `{}` has no run at all", self.new));
        }
        output.result(&comparison, || self.text(&comparison))?;
        Ok(if comparison.old_subsumes_new && !comparison.new_has_no_run {
            Verdict::Fine
        } else {
            Verdict::Negative
        })
    }

    fn text(&self, Comparison { kind, differences, .. }: &Comparison) -> String {
        let [old, new] = match self.old == self.new {
            true => ["old", "new"].map(|age| format!("the {age} {}", self.old)),
            false => [self.old.clone(), self.new.clone()],
        };
        let meaning = match kind {
            Change::Null => "they have the same runs".to_owned(),
            Change::Preserving => "each subsumes the other".to_owned(),
            Change::Contracting => format!("{old} subsumes {new}, and not the reverse"),
            Change::Expanding => format!("{new} subsumes {old}, and not the reverse"),
            Change::Uncharacterized => "neither subsumes the other".to_owned(),
        };
        let mut text = format!("{STRONG}{kind}{STRONG:#}: {meaning}\n");
        for Difference { run_of, complies, run } in differences {
            let (own, other) = if *run_of == Side::Old { (&old, &new) } else { (&new, &old) };
            let standing = if *complies { "still complies" } else { "does not comply" };
            let events = if run.events.is_empty() {
                "the empty run".to_owned()
            } else {
                listed(&run.events)
            };
            push_line!(
                text,
                "  a run of {own} alone, which {standing} with {other}:\n    {FAINT}{events}{FAINT:#}"
            );
        }
        text
    }
}

pub fn warn_of_empty_run(protocol: &str) {
    let why = "so nearly any run subsumes its empty one; give it a `final` line";
    warn(&format!("{NOTABLE}warning{NOTABLE:#}: `{protocol}` is complete at the start, {why}"));
}
