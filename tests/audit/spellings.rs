use handsel::audit::{DateOrder, DecimalMark, Options};

use crate::rig::{audit, in_zone, refuses};

const BILL: &str = "protocol Bill {
    roles a, b
    commitment c: a -> b then pay.amount == 1234.5
    initially { create c }
    message pay(amount: money): a -> b repeat
}";

fn log(rows: &[(&str, &str)]) -> String {
    let rows =
        rows.iter().zip(1..).map(|((time, amount), case)| format!("{case};pay;{time};{amount}\n"));
    format!("case;activity;time;amount\n{}", String::from_iter(rows))
}

#[test]
fn one_time_has_many_spellings() {
    let spellings = [
        "2026-03-25T14:05:00+01:00",
        "2026-03-25 13:05:00.000Z",
        "2026-03-25T08:05-0500",
        "2026-03-25 13:05 UTC",
        "2026-03-25T14:05:00+01:00[Europe/Rome]",
        "2026/03/25 14:05:00.000",
        "25/03/2026 14:05",
        "25.3.2026, 14.05",
        "3/25/2026 2:05:00 PM",
        "25-Mar-26 14:05",
        "March 25th, 2026 2:05pm",
        "Wed, 25 Mar 2026 13:05:00 GMT",
    ];
    for text in spellings {
        let (_, cases) = audit(BILL, log(&[(text, "1")]), &in_zone("Europe/Rome"));
        assert_eq!(cases[0].began.to_string(), "2026-03-25T13:05:00Z", "{text}");
    }
    let epoch = Options { time_format: Some("%s".into()), ..Options::default() };
    assert_eq!(
        audit(BILL, log(&[("1774443900", "1")]), &epoch).1[0].began.to_string(),
        "2026-03-25T13:05:00Z"
    );
}

#[test]
fn what_is_no_time_is_refused() {
    for text in [
        "2026-02-30",
        "2026-03-25 25:00",
        "2026-03-25 14:05 CET",
        "46106.5",
        "2026-03-25 13:05 pm",
        "14:05",
    ] {
        refuses(BILL, log(&[(text, "1")]), &in_zone("UTC"), "is not a time");
    }
}

#[test]
fn a_zone_is_never_guessed() {
    refuses(
        BILL,
        log(&[("2026-03-25 14:05", "1")]),
        &Options::default(),
        "row 2: `2026-03-25 14:05` has no offset",
    );
    let calendar = BILL.replace("1234.5", "1234.5 within 3 days");
    refuses(
        &calendar,
        log(&[("2026-03-25T14:05+01:00", "1")]),
        &Options::default(),
        "calendar days end",
    );
}

#[test]
fn day_and_month_are_told_apart_by_other_rows_or_not_at_all() {
    let began = |other, options| {
        audit(BILL, log(&[("02/03/2026", "1"), (other, "1")]), options).1[0].began.to_string()
    };
    let utc = in_zone("UTC");
    assert_eq!(began("13/12/2026", &utc), "2026-03-02T00:00:00Z");
    assert_eq!(began("12/13/2026", &utc), "2026-02-03T00:00:00Z");
    let month_first = Options { date_order: Some(DateOrder::MonthFirst), ..in_zone("UTC") };
    assert_eq!(began("11/12/26", &month_first), "2026-02-03T00:00:00Z");
    refuses(
        BILL,
        log(&[("02/02/2026", "1"), ("02/03/2026", "1")]),
        &utc,
        "row 3: `02/03/2026` could have the day or the month first",
    );
    refuses(
        BILL,
        log(&[("02/03/2026", "1"), ("13/03/2026", "1"), ("03/13/2026", "1")]),
        &utc,
        "rows 3 and 4 disagree",
    );
    refuses(BILL, log(&[("25/03/26", "1")]), &utc, "which part is the year");
}

#[test]
fn one_amount_has_many_spellings() {
    for text in [
        "1234.5",
        "1234,50",
        "1,234.50",
        "1.234,50 €",
        "1 234,5",
        "$1,234.50",
        "1'234.5",
        "1.2345E3",
        "+1234.5",
    ] {
        assert_eq!(
            audit(BILL, log(&[("2026-03-25", text)]), &in_zone("UTC")).0.by_commitment["c"].kept,
            1,
            "{text}"
        );
    }
    for text in ["12,34,5", "1.2.3", "-", ".", "1234.5x", "(5)", "1e99"] {
        refuses(BILL, log(&[("2026-03-25", text)]), &in_zone("UTC"), "expected money");
    }
}

#[test]
fn grouped_digits_are_told_from_decimals_by_other_rows_or_not_at_all() {
    let thousand = BILL.replace("1234.5", "1234");
    let kept = |other, options| {
        audit(&thousand, log(&[("2026-03-25", "1.234"), ("2026-03-25", other)]), options)
            .0
            .by_commitment["c"]
            .kept
    };
    let (utc, comma) =
        (in_zone("UTC"), Options { decimal_mark: Some(DecimalMark::Comma), ..in_zone("UTC") });
    assert_eq!([kept("0,5", &utc), kept("0.5", &utc), kept("5", &comma)], [1, 0, 1]);
    refuses(
        BILL,
        log(&[("2026-03-25", "1.234")]),
        &utc,
        "row 2: `1.234` could have a decimal point or a decimal comma",
    );
}
