//! Verdicts as a table for a spreadsheet.

use std::io::{self, Write};

use handsel_engine::Time;
use handsel_scenarios::inert;

use crate::{AuditError, Case};

const HEADER: [&str; 16] = [
    "case",
    "number",
    "kind",
    "name",
    "instance",
    "debtor",
    "creditor",
    "state",
    "standing",
    "due",
    "time",
    "late_seconds",
    "rows",
    "why",
    "complies",
    "hangs_on",
];

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn spaced(rows: &[u32]) -> String {
    Vec::from_iter(rows.iter().map(u32::to_string)).join(" ")
}

/// A row for each case, and one for each of its commitments and deviations.
pub fn write_csv(
    cases: impl Iterator<Item = Result<Case, AuditError>>,
    out: impl Write,
) -> Result<(), AuditError> {
    let mut table = csv::Writer::from_writer(out);
    let unwritten = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    table.write_record(HEADER).map_err(unwritten)?;
    for case in cases {
        let case = case?;
        let first = [inert(&case.case), case.number.to_string()];
        let last = [case.complies.to_string(), spaced(&case.hangs_on)];
        let mut write = |middle: [&str; 12]| {
            let cells = first
                .iter()
                .map(String::as_str)
                .chain(middle)
                .chain(last.iter().map(String::as_str));
            table.write_record(cells).map_err(unwritten)
        };
        let (state, broken) = (
            if case.complete { "complete" } else { "incomplete" },
            inert(&case.broken_constraints.join("; ")),
        );
        write([
            "case",
            &case.outcomes.join(" "),
            "",
            "",
            "",
            state,
            "",
            "",
            &case.began.to_string(),
            "",
            "",
            &broken,
        ])?;
        for it in &case.commitments {
            let time: Option<Time> = it.performed_late.or(it.ended);
            let seconds =
                it.late_by.map(|late| late.as_micros().cast_unsigned().div_ceil(1_000_000));
            let [debtors, creditors] =
                [&it.debtors, &it.creditors].map(|names| inert(&names.join(", ")));
            write([
                "commitment",
                &it.commitment,
                &cell(it.instance),
                &debtors,
                &creditors,
                it.state.name(),
                it.standing.name(),
                &cell(it.due),
                &cell(time),
                &cell(seconds),
                &spaced(&it.rows),
                "",
            ])?;
        }
        for it in &case.deviations {
            write([
                "deviation",
                &it.message,
                "",
                &inert(&it.sender),
                "",
                "",
                "",
                "",
                &it.time.to_string(),
                "",
                &it.row.to_string(),
                &inert(&it.why),
            ])?;
        }
    }
    Ok(table.flush()?)
}
