use crate::rig::{ORDER, ORDERS};
use crate::shell::{folder, handsel_in};

#[test]
fn the_table_names_each_breach_and_the_status_says_whether_all_comply() {
    let folder = folder(&[("o.hsl", ORDER), ("o.csv", ORDERS)]);
    let handsel = |line| handsel_in(folder.path(), line);
    let late =
        "late deliver, seller to buyer: due 2026-03-05 13:00:00, performed 1s late (rows 8, 9, 10)";
    handsel("audit o.hsl o.csv --zone Europe/Rome")
        .shows(1, &["5 cases, 2 comply, 3 do not", "case 007", late, "case A-5", "(row 21)"]);
    handsel("audit o.hsl o.csv --as-of 2026-03-05 --zone UTC").shows(0, &["4 cases, 4 comply"]);
    handsel("audit o.hsl o.csv --as-of soon").shows(2, &["--as-of", "`soon` is not a time"]);
    handsel("audit o.hsl o.csv --zone Rome").shows(2, &["`Rome` is not a time zone"]);
    handsel("audit o.hsl o.csv -o o.csv --force").shows(2, &["o.csv is an input"]);
    handsel("audit o.hsl none.csv").shows(2, &["none.csv"]);
}

#[test]
fn text_from_the_log_stays_text_in_every_form() {
    let log = ORDERS.replace("A-5", "=<b>\u{1b}[2J");
    let folder = folder(&[("o.hsl", ORDER), ("o.csv", &log)]);
    let written = |name: &str| {
        handsel_in(folder.path(), &format!("audit o.hsl o.csv -o {name}")).shows(1, &["5 cases"]);
        std::fs::read_to_string(folder.path().join(name)).unwrap()
    };
    assert!(written("v.csv").contains("\n'=<b>\u{1b}[2J,5,deviation,ship,,seller,"));
    assert!(written("v.txt").contains("case =<b>\\u{1b}[2J"));
    let page = written("v.html");
    assert!(
        page.contains("requires paid") && page.contains("=&#60;b&#62;") && !page.contains("=<b>")
    );
    assert!(
        page.contains("<td>due 2026-03-05 12:00:00, performed 1s late</td><td>8, 9, 10</td>")
            && !page.contains("Stalls")
    );
    let json: serde_json::Value = serde_json::from_str(&written("v.json")).unwrap();
    assert_eq!(json["cases"][4]["case"], "=<b>\u{1b}[2J");
}

#[test]
fn an_audits_journal_is_explained_and_replayed_under_other_terms() {
    let folder =
        folder(&[("o.hsl", ORDER), ("longer.hsl", &ORDER.replace("3d", "4d")), ("o.csv", ORDERS)]);
    let handsel = |line| handsel_in(folder.path(), line);
    handsel("audit o.hsl o.csv --journal o.db").shows(1, &[]);
    handsel("audit o.hsl o.csv --journal o.db").shows(2, &["o.db exists"]);
    handsel("replay o.db --enactment 5")
        .shows(0, &["ship", "a deviation: `ship` requires paid", "the log says no more"]);
    handsel("explain o.db --enactment 1").shows(0, &[]);
    assert_eq!(handsel("replay o.db --against o.hsl --json").json()["diverged"], 0);
    assert_eq!(handsel("replay o.db --against longer.hsl --json").json()["diverged"], 2);
}
