//! The `handsel` command.

mod advise;
mod analysing;
mod audit;
mod breaches;
mod check;
mod compare;
mod compliance;
mod explain;
mod export;
mod fork;
mod listings;
mod merge;
mod narrate;
mod output;
mod players;
mod playing;
mod reading;
mod recorded;
mod refine;
mod replay;
mod report;
mod run;
mod saving;
mod simulate;
mod sweep;
mod target;
mod telling;
mod totals;
mod verify;
mod watching;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::output::{Output, Verdict};

const EXAMPLES: &str = "\
Examples:
  handsel run purchase
  handsel run order --enactments 1000 --policy seller=defecting:0.2
  handsel run order --journal orders.db
  handsel replay orders.db --enactment 1
  handsel simulate market
  handsel sweep market -o market.csv && handsel report market.csv
  handsel advise exchange --role customer --after rfq,quote
  handsel check my-protocol.hsl
  handsel verify purchase-standoff
  handsel audit order orders.csv

Exit status: 0 fine, 1 a negative verdict, 2 bad input or usage.";

/// Enacts commitment protocols.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object on standard output
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Have agents enact a protocol or a scenario, and show what they do and why
    Run(Box<run::Run>),
    /// Play a protocol or a scenario in virtual time
    Simulate(Box<simulate::Simulate>),
    /// Simulate a scenario over a grid of parameters, many times at each point
    Sweep(Box<sweep::Sweep>),
    /// Join the tables of a sweep's shards
    Merge(merge::Merge),
    /// Show what is enabled, live and best for a role, or draw the evolution graph
    Advise(advise::Advise),
    /// Report a file's errors and warnings
    Check(check::Check),
    /// Find dead ends and other faults in a protocol and its agents, and check its properties
    Verify(verify::Verify),
    /// Say how a change to a protocol changes its runs
    Compare(compare::Compare),
    /// Check that one protocol refines another under a map
    Refine(refine::Refine),
    /// Find who broke which promise in a log that another system recorded
    Audit(Box<audit::Audit>),
    /// Check a journal and rebuild its states, under its own protocol or another
    Replay(replay::Replay),
    /// Say why an agent sent or waited at a record, and where a better outcome was lost
    Explain(explain::Explain),
    /// Play a recorded enactment on from a record, with other agents or policies
    Fork(Box<fork::Fork>),
    /// Write a journal or a protocol in another tool's format, or draw it
    Export(export::Export),
    /// Write one HTML page about a journal or a sweep
    Report(report::Report),
    /// List the bundled protocols, or print the source of one
    Bundled(target::ListBundled),
}

fn main() -> ExitCode {
    let Arguments { command, json } = Arguments::parse();
    let output = Output { json };
    let verdict = match command {
        Command::Run(run) => run.execute(output),
        Command::Simulate(simulate) => simulate.execute(output),
        Command::Sweep(sweep) => sweep.execute(output),
        Command::Merge(merge) => merge.execute(output),
        Command::Advise(advise) => advise.execute(output),
        Command::Check(check) => check.execute(output),
        Command::Verify(verify) => verify.execute(output),
        Command::Compare(compare) => compare.execute(output),
        Command::Refine(refine) => refine.execute(output),
        Command::Audit(audit) => audit.execute(output),
        Command::Replay(replay) => replay.execute(output),
        Command::Explain(explain) => explain.execute(output),
        Command::Fork(fork) => fork.execute(output),
        Command::Export(export) => export.execute(output),
        Command::Report(report) => report.execute(output),
        Command::Bundled(bundled) => bundled.execute(output),
    };
    ExitCode::from(verdict.unwrap_or_else(|error| {
        output.error(&error);
        Verdict::BadInput
    }) as u8)
}
