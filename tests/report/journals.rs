use std::collections::BTreeMap;
use std::fs;

use handsel::json;

use crate::inputs::jobs;
use crate::shell::{folder, handsel_in};
use crate::text::report;

#[test]
fn the_numbers_are_those_of_replay() {
    for run in [
        "order --policy seller=defecting:0.3",
        "order --agent buyer=default --agent seller=default --policy random",
        "exchange -p Shopping --policy random",
        "purchase-returns --policy random",
        "loan",
    ] {
        let folder = folder(&[]);
        handsel_in(folder.path(), &format!("run {run} -n 120 --journal j.db")).shows(0, &[]);
        let replayed = handsel_in(folder.path(), "replay j.db --json").json();
        let page = report(folder.path(), "j.db");
        let column = |id: &str, key: &str| -> BTreeMap<_, _> {
            let rows = page.table(id).into_iter();
            rows.filter_map(|(name, counts)| Some((name, *counts.get(key)?))).collect()
        };
        assert_eq!(column("endings", "enactments").values().sum::<u64>(), 120, "{run}");
        assert_eq!(
            *column("endings", "enactments").entry("complete".into()).or_default(),
            replayed["complete"],
            "{run}"
        );
        assert_eq!(column("messages", "sent").values().sum::<u64>(), replayed["messages"], "{run}");
        if replayed["outcomes"] != json!({}) {
            let mut earned = column("earned", "enactments");
            earned.remove("no outcome");
            assert_eq!(json!(earned), replayed["outcomes"], "{run}");
        }
        let mut states = BTreeMap::<_, BTreeMap<_, u64>>::new();
        for (name, fates) in
            page.0.contains("id=\"fates\"").then(|| page.table("fates")).into_iter().flatten()
        {
            for (fate, count) in fates.iter().filter(|(fate, _)| *fate != "instances") {
                let state = match fate.as_str() {
                    "performed late" => "violated",
                    "withdrawn" => "cancelled",
                    other => other.trim_start_matches("left "),
                };
                *states.entry(name.clone()).or_default().entry(state.to_owned()).or_default() +=
                    count;
            }
        }
        assert_eq!(json!(states), replayed["commitments"], "{run}");
    }
}

#[test]
fn every_instance_has_one_fate_and_its_debtor_answers_for_it() {
    let folder = folder(&[]);
    let scripts = [
        ("good-1", "offer order 1h done offer order 3h done offer 1d order 2d done end"),
        ("good-2", "offer done end"),
        ("slow-1", "offer order 3d done end"),
        ("slow-2", "offer order 3d offer quit offer order quit end"),
        ("ann", "offer mess 6d end"),
        ("bob", "offer order 1h done offer order"),
    ];
    jobs(folder.path(), "2d", &scripts);
    let page = report(folder.path(), "j.db");
    let ones = ["performed late", "violated", "cancelled", "withdrawn", "expired", "still open"];
    let work = [&[("instances", 11), ("discharged", 5)][..], &ones.map(|it| (it, 1))].concat();
    page.has_row("fates", "work", &work);
    let tidy = [("instances", 6), ("left conditional", 4), ("left detached", 1), ("still open", 1)];
    page.has_row("fates", "tidy", &tidy);
    page.has_row("groups", "good", &[("kept", 4), ("neither", 2)]);
    page.has_row("groups", "slow", &[("late", 1), ("broken", 2), ("neither", 3)]);
    page.has_row("groups", "ann", &[("broken", 1), ("neither", 1)]);
    page.has_row("endings", "open", &[("enactments", 1)]);
    let worst: Vec<_> = page.table("worst").into_iter().map(|(name, _)| name).collect();
    assert_eq!(worst, ["slow-2", "ann", "slow-1"]);
    page.says(
        "times",
        &["4 discharged once detached · 1 before it was detached · 1 performed late"],
    );
    page.says("times", &["deadline 2d", "fastest 1h", "slowest 2d", "latest 3d"]);
    page.says("stalls", &["work is expired", "tidy is detached", "client waits for worker"]);
    page.says("enactments", &["#1 complete", "#3 work broken", "#6 open"]);
}

#[test]
fn other_terms_get_a_row_of_their_own() {
    let folder = folder(&[]);
    jobs(folder.path(), "2d", &[("ann", "offer order 1d done end")]);
    jobs(folder.path(), "4h", &[("ann", "offer order 1d end"); 2]);
    let page = report(folder.path(), "j.db");
    page.has_row("fates", "work", &[("instances", 1), ("discharged", 1)]);
    page.has_row("fates", "work", &[("instances", 2), ("violated", 2)]);
    page.has_row("fates", "tidy", &[("instances", 3), ("left conditional", 3)]);
    assert!(page.0.contains("2 editions: Job (1), Job (2)"));
}

#[test]
fn many_agents_and_a_long_enactment_leave_the_page_small() {
    let (folder, long) = (folder(&[]), "offer order done ".repeat(100) + "end");
    let names: Vec<_> = (0..40).flat_map(|n| [format!("firm{n}"), format!("hand-{n}")]).collect();
    let short = names.iter().map(|name| (name.as_str(), "offer done end"));
    jobs(folder.path(), "2d", &short.chain([("hand-7", long.as_str())]).collect::<Vec<_>>());
    let page = report(folder.path(), "j.db --enactment 81");
    page.has_row("groups", "hand", &[("kept", 140), ("neither", 41)]);
    page.has_row("groups", "all others", &[("kept", 17), ("neither", 17)]);
    assert_eq!((page.table("best").len(), page.table("best")[0].0.as_str()), (10, "hand-7"));
    page.says("enactments", &["Enactment 81", "242 records left out", "ends complete"]);
    assert!(page.0.len() < 250_000, "{}", page.0.len());
}

#[test]
fn a_stall_says_who_waits_for_whom_and_why() {
    let folder = folder(&[]);
    handsel_in(folder.path(), "run purchase -n 9 --policy merchant=defecting:1 --journal j.db")
        .shows(0, &[]);
    let page = report(folder.path(), "j.db");
    let parts = [
        "customer waits for merchant",
        "merchant could send goods",
        "it declines goods (it defects)",
    ];
    page.says("stalls", &[&["9 100%", "deliver is detached"][..], &parts].concat());
}

#[test]
fn json_lines_give_the_same_page_and_a_cut_is_stated() {
    let folder = folder(&[]);
    let (run, path) = (|line: &str| handsel_in(folder.path(), line), folder.path().join("j.jsonl"));
    run("run order -n 20 --policy seller=defecting:0.3 --journal j.db").shows(0, &[]);
    run("export j.db --to jsonl -o j.jsonl").shows(0, &[]);
    let from_lines = report(folder.path(), "j.jsonl").0.replace("j.jsonl", "j.db");
    assert!(from_lines == report(folder.path(), "j.db").0);
    let lines = fs::read_to_string(&path).unwrap();
    fs::write(&path, &lines[..lines.len() - 9]).unwrap();
    assert!(report(folder.path(), "j.jsonl").0.contains("the file is cut short"));
    fs::write(&path, lines.replacen("\"item\":\"lamp\"", "\"item\":\"desk\"", 1)).unwrap();
    run("report j.jsonl").shows(2, &["j.jsonl", "is damaged"]);
    assert!(!folder.path().join("j.html").exists());
}

#[test]
fn the_command_names_its_page_and_guards_its_files() {
    let folder = folder(&[("notes.txt", "hello\n")]);
    let run = |line: &str| handsel_in(folder.path(), line);
    run("run purchase -n 3 --journal j.db").shows(0, &[]);
    let said = run("report j.db -e 3,2,3 --json").json();
    let bytes = fs::metadata(folder.path().join("j.html")).unwrap().len();
    let expected = json!({
        "kind": "journal", "file": "j.html", "bytes": bytes, "enactments": 3, "open": 0, "shown": [3, 2],
    });
    assert_eq!(said, expected);
    run("report j.db").shows(2, &["j.html exists", "--force"]);
    run("report j.db -o ./j.db --force").shows(2, &["is an input"]);
    run("report j.db -e 4 --force").shows(2, &["j.db", "no enactment 4"]);
    run("report j.db j.db --force").shows(2, &["a report of its own"]);
    run("report notes.txt").shows(2, &["notes.txt is not a sweep's table", "journal"]);
    run("report nowhere.db").shows(2, &["nowhere.db"]);
    run("replay j.db").shows(0, &["3 enactments"]);
}
