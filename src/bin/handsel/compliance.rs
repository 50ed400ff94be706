//! `handsel replay --compliance`.

use handsel::analysis::ByCommitments;
use handsel::journal::{Reader, Selection};
use handsel::{Judged, Protocol, judge_compliance};
use serde::Serialize;

use crate::analysing::{Likeness, Spending};
use crate::output::{BAD, GOOD, Output, Verdict, counted, listed};
use crate::recorded::Journal;

/// The rest are in the JSON.
const NUMBERS_SHOWN: usize = 20;

#[derive(Serialize)]
struct Found {
    #[serde(flatten)]
    judged: Judged,
    /// By number.
    noncompliant: Vec<u64>,
}

pub fn judge(
    (journal, selection): (&Journal, &Selection),
    protocol: &Protocol,
    (likeness, spending): (&Likeness, &Spending),
    quiet: bool,
    output: Output,
) -> anyhow::Result<Verdict> {
    let own = if likeness.is_given() { journal.read(Reader::protocols)? } else { Vec::new() };
    let (facts, mut noncompliant) = (likeness.facts(own.iter().chain([protocol]))?, Vec::new());
    let (budget, note) =
        (spending.budget(), |number| noncompliant.extend((!quiet).then_some(number)));
    let judged = journal.read(|reader| match facts {
        Some(facts) => judge_compliance(reader, selection, (protocol, facts), budget, note),
        None => {
            judge_compliance(reader, selection, (protocol, ByCommitments::default()), budget, note)
        }
    })?;
    journal.warn_of(judged.cut);
    if judged.complete_at_start {
        crate::compare::warn_of_empty_run(protocol.name());
    }
    noncompliant.sort_unstable();
    let (all_comply, found) =
        (judged.compliant == judged.enactments, Found { judged, noncompliant });
    output.result(&found, || {
        let Found { judged: Judged { enactments, compliant, open, .. }, noncompliant } = &found;
        let (style, all) = (if all_comply { GOOD } else { BAD }, counted(enactments, "enactment"));
        let open = if *open > 0 { format!(", and {open} still open") } else { String::new() };
        let mut text =
            format!("{style}{compliant} of {all} comply{style:#} with {}{open}\n", protocol.name());
        if !noncompliant.is_empty() {
            let more = if noncompliant.len() > NUMBERS_SHOWN { ", ..." } else { "" };
            text += &format!("  not: {}{more}\n", listed(noncompliant.iter().take(NUMBERS_SHOWN)));
        }
        text
    })?;
    Ok(if all_comply { Verdict::Fine } else { Verdict::Negative })
}
