//! A summary as text.

use handsel::{Report, Summary};

use crate::output::{BAD, FAINT, NOTABLE, STRONG, counted, joined, listed, plain, push_line};

pub fn text(summary: &Summary) -> String {
    let mut text = String::new();
    let (enactments, messages) =
        (counted(summary.enactments, "enactment"), counted(summary.messages, "message"));
    push_line!(text, "{STRONG}{enactments}, {messages}, {} complete{STRONG:#}", summary.complete);
    let width = summary
        .commitments
        .keys()
        .chain(summary.measures.keys())
        .map(|name| name.chars().count())
        .fold("outcomes".len(), usize::max);
    let mut row = |label: &str, value: String| push_line!(text, "  {label:width$}  {value}");
    if !summary.outcomes.is_empty() {
        row(
            "outcomes",
            listed(summary.outcomes.iter().map(|(name, count)| format!("{count} {name}"))),
        );
    }
    for (name, states) in &summary.commitments {
        row(name, listed(states.iter().map(|(state, count)| format!("{count} {state}"))));
    }
    for (name, value) in &summary.measures {
        row(
            name,
            value.map_or("no value".to_owned(), |value| format!("{STRONG}{value}{STRONG:#}")),
        );
    }
    if summary.open > 0 {
        row("open", format!("{} more, not yet over", summary.open));
    }
    if summary.limited > 0 {
        row("limited", summary.limited.to_string());
    }
    row("digest", format!("{FAINT}{}{FAINT:#}", summary.digest));
    for report in &summary.troubled {
        trouble(&mut text, report);
    }
    if let Some(first) = &summary.first_policy_failure {
        let failures = counted(summary.policy_failures, "policy failure");
        push_line!(text, "\n{BAD}{failures}{BAD:#}; first, {}", plain(first));
    }
    text
}

fn trouble(text: &mut String, report: &Report) {
    let state = if report.complete { "ended" } else { "ended incomplete" };
    push_line!(
        text,
        "\n{NOTABLE}Enactment {} {state}{NOTABLE:#}: {}",
        report.number,
        listed(&report.ending)
    );
    for owed in report.detached() {
        push_line!(text, "  still detached: {}", plain(&format!("{}: {owed}", owed.name)));
    }
    for constraint in &report.unmet_constraints {
        push_line!(text, "  does not hold: {}", plain(constraint));
    }
    for wait in &report.waits {
        let whom = match wait.waits_for.is_empty() {
            true => "makes no move".to_owned(),
            false => format!("waits for {}", listed(&wait.waits_for)),
        };
        push_line!(text, "  {} {whom}: {}", wait.role, joined(&wait.holds, "; "));
    }
}
