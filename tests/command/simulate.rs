//! `simulate`, `sweep` and `merge`.

use std::fs;

use crate::shell::{folder, handsel, handsel_in};

const STUDY: &str = "
file = 'order'
enactments = 20
think = '0..2d'
population.shops = { agent = 'Shop', count = 3 }
measures.late.share = 'violated(deliver)'
expect = 'late < 0.5'
sweep = { replications = 3, grid.'shops.handling' = ['1h', '2h'] }
";

#[test]
fn one_enactment_is_told_with_its_waits() {
    handsel("simulate purchase --set think=2h --set network.delay=1m")
        .shows(0, &["thinking until +2h", "request", "on its way", "at +2h1m", "1 enactment"]);
}

#[test]
fn an_unmet_expectation_is_a_negative_verdict_live_and_simulated() {
    let folder = folder(&[("study.toml", STUDY)]);
    for command in ["simulate", "run"] {
        let run = |flags: &str| handsel_in(folder.path(), &format!("{command} study.toml {flags}"));
        run("").shows(0, &["late", "met", "late < 0.5"]);
        run("--set shops.handling=9d --set think=0").shows(1, &["unmet", "late < 0.5 (late is 1)"]);
        run("--set shops.handlin=9d").shows(2, &["handlin", "`handling`"]);
    }
}

#[test]
fn a_simulation_needs_a_journal_of_its_own() {
    let folder = folder(&[]);
    let simulate = || handsel_in(folder.path(), "simulate order -n 3 --journal j.db --json");
    let digest = simulate().json()["digest"].clone();
    simulate().shows(2, &["j.db"]);
    assert_eq!(handsel_in(folder.path(), "replay j.db --json").json()["digest"], digest);
}

#[test]
fn a_sweep_is_split_merged_and_one_row_run_again() {
    let folder = folder(&[("study.toml", STUDY)]);
    let run = |line: &str| handsel_in(folder.path(), line);
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let sweep = "sweep study.toml --set network.drop=0,0.1";
    run(&format!("{sweep} -o all.csv")).shows(0, &["network.drop", "late", "12 runs at 4 points"]);
    run(&format!("{sweep} -o all.csv")).shows(2, &["all.csv exists; add --resume"]);
    run(&format!("{sweep} -o all.csv --resume")).shows(0, &["12 runs"]);
    for shard in 1..=2 {
        run(&format!("{sweep} --shard {shard}/2 -o {shard}.csv")).shows(0, &["6 runs"]);
    }
    run("merge 2.csv -o merged.csv").shows(2, &["row 1 is in no shard"]);
    run("merge 2.csv 1.csv -o merged.csv").shows(0, &["12 rows"]);
    assert_eq!(read("merged.csv"), read("all.csv"));
    let digest = run(&format!("{sweep} --row 11 --journal row.db --json")).json()["digest"].clone();
    assert!(read("all.csv").lines().nth(11).unwrap().contains(digest.as_str().unwrap()));
    assert_eq!(run("replay row.db --json").json()["digest"], digest);
    run(&format!("{sweep} --row 13")).shows(2, &["rows 1 to 12"]);
    run(&format!("{sweep} --set think=0 --set shops.handling=1h,9d --set network.resend=1s"))
        .shows(1, &["6 left an expectation unmet"]);
}

#[test]
fn a_studys_files_can_be_printed_and_run_from_a_folder() {
    let [scenario, protocol] =
        ["market.toml", "market"].map(|it| handsel(&format!("bundled {it}")).out);
    let folder = folder(&[
        ("mine/study.toml", &scenario.replace("file = \"market\"", "file = \"own.hsl\"")),
        ("mine/own.hsl", &protocol),
    ]);
    let digest = |file: &str| {
        handsel_in(folder.path(), &format!("simulate {file} -n 50 --json")).json()["digest"].clone()
    };
    assert!(digest("market").is_string());
    assert_eq!(digest("mine/study.toml"), digest("market"));
}
