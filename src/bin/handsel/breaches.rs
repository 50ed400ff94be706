//! An audit's findings as text.

use handsel::audit::{
    AuditError, Case, Conduct, Deviation, Notice, Remark, Rows, Standing, Totals, Verdict,
};
use handsel::{CommitmentState, Duration, Time, Zone, shortened};

use crate::output::{BAD, FAINT, GOOD, NOTABLE, STRONG, counted, joined, listed, plain, push_line};

/// Of cases, parties or remarks, unless all are asked for.
const SHOWN: usize = 10;
const MONTHS_SHOWN: usize = 24;

pub fn local(time: Time, zone: &Zone) -> String {
    zone.local(time).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn totals(totals: &Totals, is_whole: bool) -> String {
    let Totals { protocol, enactments, compliant, zone, .. } = totals;
    let most = |some| if is_whole { usize::MAX } else { some };
    let style = if compliant == enactments { GOOD } else { BAD };
    let mut text = format!(
        "{STRONG}{protocol}{STRONG:#}: {}, {compliant} comply, {style}{} do not{style:#}\n",
        counted(enactments, "case"),
        enactments - compliant
    );
    totals.as_of.iter().for_each(|it| {
        push_line!(text, "{FAINT}As of {}. Times are in {zone}.{FAINT:#}", local(*it, zone))
    });
    account(&mut text, totals, most(SHOWN));
    table(&mut text, "commitment", totals.by_commitment.iter(), (5, usize::MAX));
    table(&mut text, "party", totals.by_party.iter(), (6, most(SHOWN)));
    let earlier = totals.by_month.len().saturating_sub(most(MONTHS_SHOWN));
    table(&mut text, "month", totals.by_month.iter().skip(earlier), (6, usize::MAX));
    if earlier > 0 {
        push_line!(text, "{FAINT}and {earlier} earlier; --all shows them{FAINT:#}");
    }
    if !totals.outcomes.is_empty() {
        let outcomes = totals.outcomes.iter().map(|(name, count)| format!("{count} {name}"));
        push_line!(text, "\n{STRONG}outcomes{STRONG:#}  {}", listed(outcomes));
    }
    if totals.deviations > 0 {
        push_line!(text, "\n{STRONG}{}{STRONG:#}", counted(totals.deviations, "deviation"));
    }
    for kind in &totals.by_deviation {
        push_line!(text, "{:>7}  by {}: {}", kind.count, kind.role, plain(&kind.why));
    }
    text
}

fn account(text: &mut String, totals: &Totals, most: usize) {
    let Rows { read, messages, ignored, lifecycle, marks, later, blank, rejected } = totals.rows;
    let parts = [
        (ignored, "ignored"),
        (lifecycle, "of other lifecycle stages"),
        (marks, "timeouts and marks"),
        (later, "later"),
        (blank, "blank"),
        (rejected, "rejected"),
    ];
    let parts =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}"));
    push_line!(
        text,
        "{}: {}",
        counted(read, "row"),
        listed([counted(messages, "message")].into_iter().chain(parts))
    );
    if ignored > 0 {
        let names = totals
            .ignored_activities
            .iter()
            .take(most)
            .map(|(name, count)| format!("{} ({count})", shortened(name, 40)));
        let more = if totals.ignored_activities.len() > most { ", and more" } else { "" };
        push_line!(text, "{FAINT}Ignored: {}{more}{FAINT:#}", listed(names));
    }
    if !totals.absent_messages.is_empty() {
        push_line!(text, "{NOTABLE}No row has {}.{NOTABLE:#}", listed(&totals.absent_messages));
    }
    if !totals.started_messages.is_empty() {
        let names = listed(&totals.started_messages);
        push_line!(text, "{NOTABLE}No row completes {names}, so each start counts.{NOTABLE:#}");
    }
    for remarks in [&totals.rejected_rows, &totals.ambiguous_rows] {
        for Remark { row, remark } in remarks.iter().take(most) {
            push_line!(text, "{NOTABLE}Row {row}{NOTABLE:#}: {}", plain(remark));
        }
        if remarks.len() > most {
            push_line!(text, "{FAINT}and more such rows; --all shows them{FAINT:#}");
        }
    }
    if totals.doubtful > 0 {
        let cases = counted(totals.doubtful, "case");
        push_line!(
            text,
            "{NOTABLE}In {cases} the verdict hangs on a tie or an ambiguous time.{NOTABLE:#}"
        );
    }
}

fn table<'a>(
    text: &mut String,
    title: &str,
    rows: impl ExactSizeIterator<Item = (&'a (impl AsRef<str> + 'a), &'a Conduct)>,
    (columns, most): (usize, usize),
) {
    let left_out = rows.len().saturating_sub(most);
    let rows: Vec<_> =
        rows.take(most).map(|(name, it)| (shortened(name.as_ref(), 40), it.counts())).collect();
    if rows.is_empty() {
        return;
    }
    let width =
        rows.iter().map(|(name, _)| name.chars().count()).fold("commitment".len(), usize::max);
    let cells = |cells: [String; 6]| -> String {
        cells
            .iter()
            .zip([8, 8, 8, 8, 8, 11])
            .take(columns)
            .map(|(cell, width)| format!(" {cell:>width$}"))
            .collect()
    };
    let heads = ["kept", "late", "broken", "open", "void", "deviations"].map(String::from);
    push_line!(text, "\n{STRONG}{title:width$}{}{STRONG:#}", cells(heads));
    for (name, counts) in rows {
        push_line!(text, "{name:width$}{}", cells(counts.map(|count| count.to_string())));
    }
    if left_out > 0 {
        push_line!(text, "{FAINT}and {left_out} more; --all shows them{FAINT:#}");
    }
}

/// The cases that do not comply, or whose verdict is in doubt.
pub fn list(
    cases: impl Iterator<Item = Result<Case, AuditError>>,
    totals: &Totals,
    is_whole: bool,
) -> Result<String, AuditError> {
    let (mut text, mut left) = (String::new(), totals.enactments - totals.compliant);
    let is_notable = |case: &Case| !case.complies || !case.hangs_on.is_empty();
    let most = if is_whole { usize::MAX } else { SHOWN.min((left + totals.doubtful) as usize) };
    for case in cases.filter(|case| case.as_ref().map_or(true, is_notable)).take(most) {
        let case = case?;
        left -= u64::from(!case.complies);
        push_line!(
            text,
            "\n{STRONG}case {}{STRONG:#} {FAINT}(enactment {}){FAINT:#}",
            plain(&case.case),
            case.number
        );
        for verdict in case.commitments.iter().filter(|it| it.standing.is_breach()) {
            push_line!(text, "  {}", breach(verdict, &totals.zone));
        }
        case.deviations.iter().for_each(|it| push_line!(text, "  {}", deviation(it, &totals.zone)));
        case.broken_constraints
            .iter()
            .for_each(|it| push_line!(text, "  {BAD}broken{BAD:#} constraint: {}", plain(it)));
        if !case.hangs_on.is_empty() {
            push_line!(
                text,
                "  {NOTABLE}in doubt{NOTABLE:#}: the verdict hangs on the order or time of {}",
                rows(&case.hangs_on)
            );
        }
    }
    if left > 0 {
        push_line!(text, "\n{FAINT}and {left} more that do not comply; --all shows them{FAINT:#}");
    }
    Ok(text)
}

fn rows(rows: &[u32]) -> String {
    format!("{} {}", if rows.len() == 1 { "row" } else { "rows" }, joined(rows, ", "))
}

pub fn subject(it: &Verdict) -> String {
    let instance = it.instance.map(|number| format!(" #{number}")).unwrap_or_default();
    format!("{}{instance}", it.commitment)
}

pub fn how(it: &Verdict, zone: &Zone) -> String {
    let at = |time: Option<Time>| time.map(|time| local(time, zone)).unwrap_or_default();
    let late_by = it.late_by.map(|it| {
        Duration::seconds(it.as_micros().cast_unsigned().div_ceil(1_000_000).cast_signed())
    });
    match (late_by, it.standing, it.state) {
        (Some(by), Standing::Late, _) => format!("due {}, performed {by} late", at(it.due)),
        (Some(by), ..) => format!("due {}, overdue by {by}", at(it.due)),
        (.., CommitmentState::Cancelled) => format!("cancelled {}", at(it.ended)),
        _ => format!("violated {}", at(it.ended)),
    }
}

fn breach(it: &Verdict, zone: &Zone) -> String {
    let (subject, how) = (subject(it), how(it, zone));
    let style = if it.standing == Standing::Late { NOTABLE } else { BAD };
    let evidence = if it.rows.is_empty() {
        String::new()
    } else {
        format!(" {FAINT}({}){FAINT:#}", rows(&it.rows))
    };
    let (debtors, creditors) = (listed(&it.debtors), listed(&it.creditors));
    format!(
        "{style}{}{style:#} {subject}, {debtors} to {creditors}: {how}{evidence}",
        it.standing.name()
    )
}

fn deviation(it: &Deviation, zone: &Zone) -> String {
    let (sender, time, why) = (plain(&it.sender), local(it.time, zone), plain(&it.why));
    format!("{BAD}deviation{BAD:#} by {sender} at {time}: {why} {FAINT}(row {}){FAINT:#}", it.row)
}

pub fn notice(notice: &Notice, zone: &Zone) -> String {
    match notice {
        Notice::Breach { case, verdict } => {
            format!("case {}: {}\n", plain(case), breach(verdict, zone))
        }
        Notice::Deviation { case, deviation: it } => {
            format!("case {}: {}\n", plain(case), deviation(it, zone))
        }
        Notice::Retraction { of } => format!("{GOOD}retracted{GOOD:#}: {}", self::notice(of, zone)),
    }
}
