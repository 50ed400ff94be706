use handsel::audit::{Options, Standing};
use handsel::{Bundled, CommitmentState, Duration, json};

use crate::rig::{ORDER, ORDERS, audit, in_zone};

fn bundled(name: &str) -> String {
    Bundled::named(name).unwrap().source().text.to_string()
}

#[test]
fn a_verdict_says_who_owed_what_by_when_and_on_what_evidence() {
    let (totals, cases) = audit(ORDER, ORDERS, &Options::default());
    let late = json!({
        "commitment": "deliver", "debtors": ["seller"], "creditors": ["buyer"], "state": "violated", "standing": "late",
        "created": "2026-03-02T10:00:00Z", "detached": "2026-03-02T12:00:00Z", "due": "2026-03-05T12:00:00Z",
        "ended": "2026-03-05T12:00:00Z", "performed_late": "2026-03-05T12:00:01Z", "late_by": "1s", "rows": [8, 9, 10],
    });
    assert_eq!(json!(cases[0].commitments[0]), late);
    assert_eq!(cases[1].commitments[0].rows, [3, 4, 5, 6], "both instalments are evidence");
    let deviation = &cases[4].deviations[0];
    assert_eq!(
        (deviation.row, deviation.sender.as_str(), deviation.why.as_str()),
        (21, "seller", "`ship` requires paid")
    );
    assert_eq!(
        Vec::from_iter(cases.iter().map(|it| it.complies)),
        [false, true, true, false, false]
    );
    assert_eq!(totals.by_month["2026-03"].counts(), [3, 1, 2, 3, 1, 1]);
}

#[test]
fn a_fine_paid_on_day_60_across_a_clock_change_is_on_time() {
    let fines = include_str!("../cases/fines.hsl");
    let log = "case:concept:name,concept:name,time:timestamp,amount,expense,paymentAmount
1,Create Fine,2025-06-30 00:00:00+02:00,38.0,,
1,Send Fine,2025-09-25 00:00:00+02:00,,13.5,
1,Insert Fine Notification,2025-10-01 00:00:00+02:00,,,
1,Payment,2025-11-30 00:00:00+01:00,,,51.5";
    let paying = |protocol: &str, log: &str| {
        audit(protocol, log, &in_zone("Europe/Rome")).1.remove(0).commitments.remove(1)
    };
    assert_eq!(paying(fines, log).standing, Standing::Kept);
    assert_eq!(paying(fines, &log.replace("11-30", "12-01")).late_by, Some(Duration::TICK));
    assert_eq!(paying(&fines.replace("60 days", "60d"), log).late_by, Some(Duration::hours(1)));
    assert_eq!(
        paying(fines, &log.replace(",Payment,", ",Appeal to Judge,")).state,
        CommitmentState::Released
    );
}

#[test]
fn two_bills_and_one_payment_leave_the_second_bill_owed() {
    let log = "case,activity,time,amount,subscriber
1,subscribe,2026-01-01,,Ada
1,bill,2026-01-31,20,
1,bill,2026-02-20,30,
1,pay,2026-02-28,20,";
    let (totals, cases) = audit(&bundled("subscription"), log, &in_zone("UTC"));
    let found = cases[0]
        .commitments
        .iter()
        .map(|it| (it.standing, it.due.unwrap().to_string(), it.rows.clone()));
    assert_eq!(
        Vec::from_iter(found),
        [
            (Standing::Kept, "2026-02-28T23:59:59.999999Z".into(), vec![3, 5]),
            (Standing::Open, "2026-03-20T23:59:59.999999Z".into(), vec![4])
        ]
    );
    assert_eq!(totals.by_party["Ada"].counts(), [1, 0, 0, 1, 0, 0]);
}

#[test]
fn a_pause_moves_the_due_time_and_is_cited() {
    let log = "case,activity,time\n1,report,2026-01-01 09:00\n1,ask,2026-01-01 14:00\n1,answer,2026-01-03 10:00\n1,resolve,2026-01-03 13:30";
    let verdict =
        audit(&bundled("support"), log, &in_zone("UTC")).1.remove(0).commitments.remove(0);
    assert_eq!((verdict.late_by, verdict.rows), (Some(Duration::seconds(1_800)), vec![2, 3, 4, 5]));
    let waiting = Options { as_of: "2026-01-03T00:00:00Z".parse().ok(), ..in_zone("UTC") };
    let verdict = audit(&bundled("support"), log, &waiting).1.remove(0).commitments.remove(0);
    assert_eq!((verdict.standing, verdict.paused, verdict.due), (Standing::Open, true, None));
}

#[test]
fn rows_that_were_not_allowed_take_effect_all_the_same() {
    let protocol = "protocol P {
        roles a, b
        commitment c: a -> b then sum(pay.amount) >= 10 and count(nag) == 4 within 1d
        initially { create c }
        message pay(amount: int): a -> b
        message nag: b -> a repeat 1
        message quit: a -> b
        constraint never quit
    }";
    let rows = ["pay,5.0", "pay,NA", "pay,5", "nag,", "nag,", "nag,", "nag,", "quit,"];
    let rows =
        rows.iter().zip(10..).map(|(row, minute)| format!("1,2026-01-01T09:{minute}Z,{row}\n"));
    let case = audit(
        protocol,
        format!("case,time,activity,amount\n{}", String::from_iter(rows)),
        &Options::default(),
    )
    .1
    .remove(0);
    assert_eq!(Vec::from_iter(case.deviations.iter().map(|it| it.row)), [3, 4, 6, 7, 8, 9]);
    assert_eq!(
        case.deviations[5].why,
        "after `quit` the constraint `never quit` could no longer hold"
    );
    assert_eq!(
        (case.commitments[0].standing, case.broken_constraints),
        (Standing::Kept, vec!["never quit".to_owned()])
    );
}

#[test]
fn totals_over_many_cases_are_those_of_each() {
    let (header, body) = ORDERS.split_once('\n').unwrap();
    let copies = (0..500).flat_map(|copy| body.lines().map(move |row| format!("{copy}/{row}\n")));
    let (totals, cases) =
        audit(ORDER, format!("{header}\n{}", String::from_iter(copies)), &Options::default());
    assert_eq!((totals.compliant, cases.iter().filter(|it| it.complies).count()), (1_000, 1_000));
    assert_eq!(totals.by_party["seller"].counts(), [3, 1, 2, 3, 1, 1].map(|it| it * 500));
}

#[test]
fn a_payment_covers_as_many_bills_as_it_can() {
    let standings = |rows: &str| {
        let log = format!(
            "case,activity,time,amount\n1,subscribe,2026-01-01,\n{rows}1,close,2026-06-01,"
        );
        let cases = audit(&bundled("subscription"), log, &in_zone("UTC")).1;
        Vec::from_iter(cases[0].commitments.iter().map(|it| it.standing.name()))
    };
    let bills = "1,bill,2026-01-02,20\n1,bill,2026-01-15,20\n";
    assert_eq!(standings(&format!("{bills}1,pay,2026-01-20,40\n")), ["kept", "kept"]);
    assert_eq!(
        standings(&format!("{bills}1,pay,2026-01-03,30\n1,pay,2026-01-20,10\n")),
        ["kept", "kept"]
    );
    assert_eq!(standings(&format!("{bills}1,pay,2026-01-20,39\n")), ["kept", "broken"]);
    assert_eq!(
        standings(&format!("{}1,pay,2026-01-20,20\n", bills.replace("02,20", "02,"))),
        ["broken", "kept"]
    );
}

#[test]
fn a_date_as_a_deadline_lasts_all_day_and_what_a_timeout_sets_off_has_its_evidence() {
    let protocol = "protocol P {
        roles a, b
        commitment c: a -> b if go then done by go.till
        commitment amends: a -> b if violated(c) then false
        initially { create c; create amends }
        message go(till: time): b -> a
        message done: a -> b
    }";
    let verdicts = |time| {
        let log = format!("case,activity,time,till\n1,go,2026-01-01,2026-01-10\n1,done,{time},");
        audit(protocol, log, &in_zone("Asia/Tokyo")).1.remove(0).commitments
    };
    assert_eq!(verdicts("2026-01-10 23:59")[0].standing, Standing::Kept);
    assert_eq!(verdicts("2026-01-11 00:00")[1].rows, [2]);
}
