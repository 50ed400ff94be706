//! `handsel refine`.

use std::path::PathBuf;

use handsel::analysis::{Failure, Hierarchy, OverBudget, Refinement, Refines, hierarchy, refine};

use crate::analysing::{Spending, with_remedy};
use crate::output::{BAD, FAINT, GOOD, NOTABLE, Output, Verdict, listed, plain, push_line};

const EXAMPLES: &str = "\
Examples:
  handsel refine payments MiddlemanForPayer
  handsel refine payments

The exit status is 1 if the map, or any of the file's, is no refinement.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Refine {
    /// A .hsl file, or the name of a bundled protocol
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// One of its maps [default: show which of its protocols refine which]
    map: Option<String>,
    #[command(flatten)]
    spending: Spending,
}

impl Refine {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let (module, budget) = (handsel::open(&self.file)?.module, self.spending.budget());
        let refines = match &self.map {
            Some(map) => {
                let refinement = refine(&module.mapping(map)?, budget).map_err(with_remedy)?;
                output.result(&refinement, || verdict(&refinement))?;
                refinement.refines
            }
            None => {
                let found = hierarchy::<anyhow::Error>(&module, budget);
                let found = found.map_err(|error| {
                    error.downcast::<OverBudget>().map_or_else(|it| it, with_remedy)
                })?;
                output.result(&found, || overview(&found))?;
                found.maps.iter().all(|map| map.refines)
            }
        };
        Ok(if refines { Verdict::Fine } else { Verdict::Negative })
    }
}

fn verdict(refinement: &Refinement) -> String {
    let Refinement { map, superprotocol, subprotocol, refines, failures, assumed, .. } = refinement;
    let (style, verb) = if *refines { (GOOD, "refines") } else { (BAD, "does not refine") };
    let mut text = format!("{subprotocol} {style}{verb}{style:#} {superprotocol} under {map}\n");
    if !assumed.is_empty() {
        push_line!(text, "{NOTABLE}assumed{NOTABLE:#} to be able to hold: {}", listed(assumed));
    }
    for Failure { check, message, trace, meanings } in failures {
        push_line!(text, "\n{BAD}{check}{BAD:#}: {}", plain(message));
        let Some(trace) = trace else { continue };
        let events: Vec<_> =
            ["the start"].into_iter().chain(trace.events.iter().map(|it| it.as_str())).collect();
        let width = events
            .iter()
            .chain([&subprotocol.as_str()])
            .map(|it| it.chars().count())
            .max()
            .unwrap_or(0);
        push_line!(text, "  {FAINT}{subprotocol:width$}  {superprotocol}{FAINT:#}");
        for (event, meaning) in events.iter().zip(meanings) {
            push_line!(text, "{}", format!("  {event:width$}  {}", meaning.join(", ")).trim_end());
        }
    }
    text
}

fn overview(Hierarchy { refinements, maps }: &Hierarchy) -> String {
    let mut text =
        if refinements.is_empty() { "no protocol refines another\n" } else { "" }.to_owned();
    for Refines { subprotocol, superprotocol, by } in refinements {
        push_line!(
            text,
            "{subprotocol} {GOOD}refines{GOOD:#} {superprotocol} {FAINT}by {}{FAINT:#}",
            by.join(", then ")
        );
    }
    for Refinement { map, failed, .. } in maps.iter().filter(|map| !map.refines) {
        push_line!(text, "the map {map} {BAD}fails{BAD:#}: {}", listed(failed));
    }
    text
}
