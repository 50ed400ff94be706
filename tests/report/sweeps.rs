use crate::inputs::sweep;
use crate::shell::{folder, handsel_in};
use crate::text::report;

#[test]
fn shards_give_the_means_and_intervals_of_the_whole() {
    let lines = sweep("wild");
    let second = lines[0].clone() + &lines[21..].concat();
    let folder = folder(&[("a.csv", &lines[..21].concat()), ("b.csv", &second)]);
    let page = report(folder.path(), "b.csv a.csv");
    // Student's t for two degrees of freedom is 4.303, and the deviation is 1.
    page.says(
        "numbers",
        &["0 calm 10m 3 0 ± 2.48", "0.1 wild 10m 3 110 ± 2.48", "0.5 wild 1d12h 3 211 ± 2.48"],
    );
    page.says("constants", &["never vary (1)", "enactments 50"]);
    page.says("faults", &["5 unmet drop = 0, policy = calm, retry = 1d12h wild"]);
    assert!(!page.0.contains("Missing"));
    handsel_in(folder.path(), "report a.csv a.csv").shows(2, &["a.csv, line 2", "comes twice"]);
    handsel_in(folder.path(), "report a.csv b.csv -o b.csv --force").shows(2, &["is an input"]);
    handsel_in(folder.path(), "report a.csv -e 1").shows(2, &["--enactment is for a journal"]);
}

#[test]
fn failed_and_missing_rows_are_stated() {
    let mut lines = sweep("wild");
    lines[1] = "1,1,7,0,calm,10m,failed,,,,,,out of stock,36_rows_00000000000000aa\n".to_owned();
    let folder = folder(&[("s.csv", &lines[..31].concat()), ("empty.csv", &lines[0])]);
    let page = report(folder.path(), "s.csv");
    assert!(
        page.0.contains("Missing: 6 runs of the 36 planned") && page.0.contains("1 run failed")
    );
    page.says("faults", &["1 failed", "out of stock"]);
    page.says("numbers", &["0 calm 10m 3 0.5 ± 6.35"]);
    let said = handsel_in(folder.path(), "report s.csv --json").json();
    assert_eq!(
        ["runs", "planned", "points", "failed", "unmet"].map(|key| &said[key]),
        [30, 36, 10, 1, 1]
    );
    handsel_in(folder.path(), "report empty.csv").shows(2, &["empty.csv has no rows"]);
}
