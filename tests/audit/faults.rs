//! Faults that users of similar tools have reported.

use handsel::audit::{Options, Standing};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::{ORDER, ORDERS, audit, cells, in_zone, is_as_clean, joined};

const HOUR: &str = "protocol Hour {
    roles a, b
    commitment c: b -> a if ask then reply within 1h
    initially { create c }
    message ask: a -> b
    message reply: b -> a { requires ask }
}";

#[test]
fn one_instant_with_three_offsets_has_one_verdict() {
    for (seconds, standing) in [("00", Standing::Kept), ("01", Standing::Late)] {
        for time in ["10:00:#Z", "11:00:#+01:00", "04:30:#-05:30"] {
            let log = format!(
                "case,activity,time\n1,ask,2026-03-02T09:00Z\n1,reply,2026-03-02T{}",
                time.replace('#', seconds)
            );
            assert_eq!(
                audit(HOUR, log, &Options::default()).1[0].commitments[0].standing,
                standing
            );
        }
    }
}

#[test]
fn a_time_that_a_clock_change_makes_ambiguous_is_named() {
    let log = "case,activity,time
1,ask,2026-10-25 01:45
1,reply,2026-10-25 02:30
2,ask,2026-03-29 02:30
2,reply,2026-03-29 09:00";
    let (totals, cases) = audit(HOUR, log, &in_zone("Europe/Amsterdam"));
    assert_eq!(Vec::from_iter(totals.ambiguous_rows.iter().map(|it| it.row)), [3, 4]);
    let found = cases.iter().map(|it| (it.commitments[0].standing, it.hangs_on.clone()));
    assert_eq!(Vec::from_iter(found), [(Standing::Late, vec![]), (Standing::Kept, vec![3])]);
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shuffling_the_rows_changes_nothing(mut rows in Just(cells()[1..].to_vec()).prop_shuffle()) {
        // The one tie keeps its order.
        let tied = ["ask", "quote"].map(|name| rows.iter().position(|row| row[0] == "null" && row[1] == name).unwrap());
        if tied[0] > tied[1] {
            rows.swap(tied[0], tied[1]);
        }
        rows.insert(0, cells().remove(0));
        is_as_clean(joined(&rows, ","), &Options::default());
    }
}

#[test]
fn a_verdict_that_hangs_on_a_tie_is_flagged_in_either_order() {
    for (first, second, deviations) in [("ask", "reply", 0), ("reply", "ask", 1)] {
        let log = format!(
            "case,activity,time\n1,{first},2026-03-02T09:00Z\n1,{second},2026-03-02T09:00Z"
        );
        let (totals, cases) = audit(HOUR, &log, &Options::default());
        assert_eq!(
            (totals.deviations, totals.doubtful, &cases[0].hangs_on[..]),
            (deviations, 1, &[2, 3][..])
        );
        assert_eq!(
            audit(&HOUR.replace("{ requires ask }", ""), log, &Options::default()).0.doubtful,
            0
        );
    }
}

#[test]
fn case_ids_are_text_and_every_row_is_accounted_for() {
    let log = format!("{ORDERS}\n,,\nTotal: 20 rows\n7,refund,2027-01-01T00:00Z\n");
    let as_of = "2026-12-31T00:00:00Z".parse().ok();
    let (totals, cases) =
        audit(ORDER, log, &Options { skips_bad_rows: true, as_of, ..Options::default() });
    assert_eq!(
        Vec::from_iter(cases.iter().map(|it| it.case.as_str())),
        ["007", "7", "NA", "null", "A-5"]
    );
    let rows = totals.rows;
    assert_eq!(
        [rows.read, rows.messages, rows.ignored, rows.blank, rows.rejected, rows.later],
        [24, 19, 1, 2, 1, 1]
    );
    assert_eq!(
        (totals.rejected_rows[0].row, totals.rejected_rows[0].remark.as_str()),
        (24, "it has no activity")
    );
}
