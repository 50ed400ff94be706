//! The tables that an audit adds to the report on its journal.

use handsel::audit::{AuditError, Case, Totals};
use handsel::reports::Listing;
use handsel::shortened;

use crate::breaches::{self, local};
use crate::output::{counted, joined, listed};

const BREACHES_SHOWN: usize = 200;
const CELL_CHARACTERS: usize = 200;

pub fn of(
    cases: impl Iterator<Item = Result<Case, AuditError>>,
    totals: &Totals,
) -> Result<Vec<Listing>, AuditError> {
    let (zone, mut rows) = (&totals.zone, Vec::new());
    for case in cases {
        let case = case?;
        let doubt = if case.hangs_on.is_empty() { "" } else { " (in doubt)" };
        let mut add = |cells: [String; 4]| {
            let first = [format!("{}{doubt}", case.case), case.number.to_string()];
            rows.push(
                first.iter().chain(&cells).map(|it| shortened(it, CELL_CHARACTERS)).collect(),
            );
        };
        for it in case.commitments.iter().filter(|it| it.standing.is_breach()) {
            let parties = format!("{} to {}", listed(&it.debtors), listed(&it.creditors));
            add([breaches::subject(it), parties, breaches::how(it, zone), joined(&it.rows, ", ")]);
        }
        for it in &case.deviations {
            let how = format!("{}: {}", local(it.time, zone), it.why);
            add([it.message.to_string(), it.sender.to_string(), how, it.row.to_string()]);
        }
        for constraint in &case.broken_constraints {
            add(["a constraint".into(), String::new(), constraint.clone(), String::new()]);
        }
        if rows.len() > BREACHES_SHOWN {
            break;
        }
    }
    let cut = if rows.len() > BREACHES_SHOWN {
        " These are the first breaches; `--to csv` gives all."
    } else {
        ""
    };
    rows.truncate(BREACHES_SHOWN);
    let (cases, as_of) =
        (counted(totals.enactments, "case"), listed(totals.as_of.map(|it| local(it, zone))));
    let breaches = Listing {
        title: "Breaches",
        note: format!(
            "Of {cases}, {} comply as of {as_of}. Times here are in {zone}.{cut}",
            totals.compliant
        ),
        headings: &["case", "enactment", "what", "who", "how", "rows"],
        rows,
    };
    let months = totals.by_month.iter().map(|(month, conduct)| {
        [month.clone()].into_iter().chain(conduct.counts().map(|count| count.to_string())).collect()
    });
    let months = Listing {
        title: "By month",
        note: "A commitment counts in the month in which it was due.".into(),
        headings: &["month", "kept", "late", "broken", "open", "void", "deviations"],
        rows: months.collect(),
    };
    Ok(vec![breaches, months])
}
