//! `handsel replay`.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Context, ensure};
use handsel::journal::{Cut, Kind, Reader, Selection, Standing};
use handsel::{Divergence, Protocol, Summary, WhatIf};
use serde::Serialize;

use crate::analysing::{Likeness, Spending};
use crate::narrate::Narrator;
use crate::output::{
    BAD, FAINT, GOOD, Output, STRONG, Verdict, counted, listed, plain, print, push_line,
};
use crate::recorded::{Against, Journal, Selecting};

const EXAMPLES: &str = "\
Examples:
  handsel replay orders.db
  handsel replay orders.db --enactment 7 --step
  handsel replay orders.db --until 2026-03-02T09:00:00Z --json
  handsel replay orders.db --against stricter.hsl
  handsel replay purchases.db --against purchase --compliance";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Replay {
    #[command(flatten)]
    journal: Journal,
    #[command(flatten)]
    selecting: Selecting,
    /// Tell each record. This is the default for one selected enactment
    #[arg(short, long, conflicts_with_all = ["quiet", "against", "protocol"])]
    verbose: bool,
    /// Print only the totals
    #[arg(short, long)]
    quiet: bool,
    /// Show the state after each move, and at a terminal, wait for Enter
    #[arg(long, requires = "enactments", conflicts_with_all = ["quiet", "against", "protocol"])]
    step: bool,
    #[command(flatten, next_help_heading = "What if")]
    against: Against,
    /// Ask instead whether each enactment subsumes a run of that protocol
    #[arg(long, help_heading = "Compliance")]
    compliance: bool,
    #[command(flatten, next_help_heading = "Compliance")]
    likeness: Likeness,
    #[command(flatten)]
    spending: Spending,
}

#[derive(Serialize)]
struct Replayed {
    #[serde(flatten)]
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<Cut>,
}

#[derive(Serialize)]
struct Compared {
    #[serde(flatten)]
    found: WhatIf,
    divergences: Vec<Divergence>,
}

impl Replay {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let (journal, selection) = (&self.journal, self.selecting.of(&self.journal)?);
        let against = self.against.compile(|| journal.read(Reader::module))?;
        ensure!(self.compliance || !self.likeness.is_given(), "--by-facts goes with --compliance");
        if self.compliance {
            let protocol =
                against.context("--compliance needs a protocol; name it with --against or -p")?;
            return crate::compliance::judge(
                (journal, &selection),
                &protocol,
                (&self.likeness, &self.spending),
                self.quiet,
                output,
            );
        }
        if let Some(protocol) = against {
            return what_if(journal, &selection, protocol, self.quiet, output);
        }
        let is_told = !output.json
            && !self.quiet
            && (self.verbose || self.step || selection.enactments.len() == 1);
        let (mut narrator, mut protocol) = (Narrator::default(), None::<Arc<Protocol>>);
        let replayed = journal.read(|reader| {
            reader.replay(&selection, |moment| {
                if !is_told {
                    return Ok(());
                }
                moment
                    .standing
                    .inspect(|standing| protocol = Some(standing.graph.protocol().clone()));
                let is_selected = |number| {
                    selection.enactments.is_empty() || selection.enactments.contains(&number)
                };
                if let Some((record, protocol)) =
                    moment.record()?.filter(|it| is_selected(it.number)).zip(protocol.as_ref())
                {
                    print(&narrator.tell(protocol, &record, Some(moment.row.position)));
                }
                let is_move = |standing: &Standing<'_>| {
                    standing.step.is_some() || moment.row.kind == Kind::Started
                };
                moment
                    .standing
                    .filter(|standing| self.step && is_move(standing))
                    .map_or(Ok(()), |it| Ok(pause(&it)?))
            })
        })?;
        journal.warn_of(replayed.cut);
        let replayed = Replayed { summary: replayed.summary, cut: replayed.cut };
        output.result(&replayed, || {
            if is_told { "\n" } else { "" }.to_owned() + &crate::totals::text(&replayed.summary)
        })?;
        Ok(Verdict::Fine)
    }
}

fn pause(Standing { graph, enactment, .. }: &Standing<'_>) -> std::io::Result<()> {
    let (advice, mut text) =
        (enactment.advise(graph, handsel::engine::RoleId::new(0)), String::new());
    let active = enactment.obligations(graph.protocol(), handsel::engine::Viewer::Host);
    for obligation in active.iter().filter(|each| each.state.is_active()) {
        let due = obligation.due.map(|due| format!(", by {due}")).unwrap_or_default();
        push_line!(
            text,
            "     {FAINT}| {}: {}{due}{FAINT:#}",
            obligation.name,
            plain(&obligation.to_string())
        );
    }
    let (enabled, live, best) =
        (listed(&advice.enabled), listed(&advice.live), listed(&advice.best));
    push_line!(text, "     {FAINT}| enabled: {enabled}; live: {live}; best: {best}{FAINT:#}");
    print(&text);
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        std::io::stdin().read_line(&mut String::new())?;
    }
    Ok(())
}

fn what_if(
    journal: &Journal,
    selection: &Selection,
    protocol: Protocol,
    quiet: bool,
    output: Output,
) -> anyhow::Result<Verdict> {
    let mut divergences = Vec::new();
    let found = journal.read(|reader| {
        handsel::what_if(reader, selection, protocol, |divergence| match output.json {
            _ if quiet => {}
            true => divergences.push(divergence),
            false => {
                let Divergence { number, record, expected, actual, .. } = divergence;
                let (expected, actual) = (plain(&expected), plain(&actual));
                print(&format!("{STRONG}enactment {number}{STRONG:#}, record {record}\n  expected  {expected}\n  actual    {actual}\n"));
            }
        })
    })?;
    journal.warn_of(found.cut);
    let compared = Compared { found, divergences };
    let WhatIf { enactments, diverged, redefinitions, .. } = &compared.found;
    output.result(&compared, || {
        let mut text = if *diverged > 0 && !quiet { "\n" } else { "" }.to_owned();
        for changed in redefinitions {
            push_line!(text, "{STRONG}{}{STRONG:#} has changed", changed.name);
            for (label, source) in [("was", &changed.was), ("now", &changed.now)] {
                push_line!(
                    text,
                    "  {label}  {}",
                    plain(source.as_deref().unwrap_or("not declared"))
                );
            }
        }
        let style = if *diverged > 0 { BAD } else { GOOD };
        text + &format!(
            "{style}{diverged} of {} would fare differently{style:#}\n",
            counted(*enactments, "enactment")
        )
    })?;
    Ok(if *diverged > 0 { Verdict::Negative } else { Verdict::Fine })
}
