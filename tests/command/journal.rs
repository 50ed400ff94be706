use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::shell::{Done, command, finish, folder, handsel, handsel_in};

struct Recorded(TempDir);

impl Recorded {
    /// Runs with these arguments into `j.db`.
    fn by(arguments: &str) -> Self {
        let recorded = Self(folder(&[]));
        recorded.run(&format!("run {arguments} --journal j.db -q")).shows(0, &["digest"]);
        recorded
    }

    fn run(&self, line: &str) -> Done {
        handsel_in(self.0.path(), line)
    }

    /// Saves a bundled protocol as `changed.hsl`, with one piece of text replaced.
    fn change(&self, name: &str, old: &str, new: &str) {
        let text = handsel(&format!("bundled {name}")).out;
        assert!(text.contains(old));
        fs::write(self.0.path().join("changed.hsl"), text.replace(old, new)).unwrap();
    }
}

#[test]
fn replay_prints_what_the_run_printed() {
    for arguments in [
        "order --policy buyer=random",
        "loan",
        "exchange --policy random --threads 2",
        "purchase-standoff",
    ] {
        let recorded = Recorded(folder(&[]));
        let run = recorded.run(&format!("run {arguments} -n 40 --journal j.db --json")).json();
        recorded.run("export j.db --to jsonl -o j.jsonl").shows(0, &[]);
        for journal in ["j.db", "j.jsonl"] {
            assert_eq!(
                recorded.run(&format!("replay {journal} --json")).json(),
                run,
                "{arguments}"
            );
        }
    }
}

#[test]
fn a_second_run_adds_to_the_journal() {
    let recorded = Recorded::by("purchase -n 2");
    assert_eq!(recorded.run("run exchange -n 3 --journal j.db --json").json()["enactments"], 3);
    recorded.run("replay j.db").shows(0, &["5 enactments, 25 messages", "3 asked", "2 discharged"]);
}

#[test]
fn one_enactment_is_told_and_stepped_through_by_number_or_id() {
    let recorded = Recorded::by("order -n 2");
    let told = recorded.run("replay j.db -e 2");
    told.shows(
        0,
        &["Order, enactment 2", "ask(item: \"lamp\") to seller  [", "The end", "1 enactment"],
    );
    let id = &told.out.split_once('(').unwrap().1[..36];
    recorded
        .run(&format!("replay j.db -e {id} --step"))
        .shows(0, &["enactment 2", "| deliver: seller owes buyer ship, by"]);
    recorded.run("replay j.db --through 6").shows(0, &["0 enactments", "2 more, not yet over"]);
    recorded.run("replay j.db -e 3").shows(2, &["j.db: it has no enactment 3"]);
    recorded.run(&format!("replay j.db -e f{}", &id[1..])).shows(2, &["it has no enactment"]);
}

#[test]
fn what_if_names_the_changed_definition_and_the_first_divergence() {
    let recorded = Recorded::by("order");
    for (old, new, shown) in [
        (
            "ship",
            "post",
            [
                "expected  seller sends `ship`",
                "actual    unknown message `ship`",
                "message ship has changed",
            ],
        ),
        (
            "within 3d",
            "within 1h",
            [
                "expected  seller sends `ship` at",
                "violated(deliver) comes first",
                "was  commitment deliver",
            ],
        ),
        (
            "pay.amount > 0",
            "pay.amount > 20",
            ["expected  buyer sends `pay`", "pay.amount > 20", "message pay has changed"],
        ),
        (
            "final ship or",
            "final",
            ["expected  it ends complete", "actual    it ends incomplete", "final has changed"],
        ),
    ] {
        recorded.change("order", old, new);
        recorded
            .run("replay j.db --against changed.hsl")
            .shows(1, &[&shown[..], &["1 of 1 enactment"]].concat());
    }
    recorded.change("order", "within 14d", "within 15d");
    recorded
        .run("replay j.db --against changed.hsl")
        .shows(0, &["commitment amends has changed", "0 of 1"]);

    let late = Recorded::by("order --set Shop.handling=4d");
    late.change("order", "within 3d", "within 5d");
    late.run("replay j.db --against changed.hsl")
        .shows(1, &["expected  violated(deliver), due at", "actual    it is due at"]);
}

#[test]
fn what_if_takes_another_transformer_or_other_preferences() {
    let recorded = Recorded::by("purchase -n 50 --policy random");
    let found = recorded.run("replay j.db -p Prepaid --json").json();
    let csv = recorded.run("export j.db --to csv").out;
    let position =
        |id: &str, message: &str| csv.find(&format!("{id},{message},")).unwrap_or(usize::MAX);
    let ids: std::collections::HashSet<_> = csv.lines().skip(1).map(|line| &line[..36]).collect();
    let goods_first = ids.iter().filter(|id| position(id, "goods") < position(id, "pay")).count();
    assert!(goods_first > 0);
    assert_eq!(
        (&found["diverged"], found["divergences"].as_array().unwrap().len()),
        (&json!(goods_first), goods_first)
    );
    assert_eq!(found["divergences"][0]["actual"], "`goods` requires pay");

    let exchange = Recorded::by("exchange -p Exchange");
    exchange.change("exchange", "smooth > returned, recalled", "returned > smooth, recalled");
    let shown = [
        "customer waits, as `return` is outranked",
        "`return` is among the best",
        "prefer has changed",
    ];
    exchange.run("replay j.db --against changed.hsl -p Exchange").shows(1, &shown);
}

#[test]
fn explain_says_why_and_who_lost_the_better_outcome() {
    let recorded = Recorded::by("exchange -p Exchange --policy customer=scripted:pay,return");
    let sent = [
        "merchant  ship",
        "the one best move",
        "live        smooth",
        "smooth was lost by customer at record 5, with return",
    ];
    recorded.run("explain j.db --at 4").shows(0, &sent);
    recorded
        .run("explain j.db --at 2 --role merchant")
        .shows(0, &["merchant: it is deciding on `ship`"]);
    recorded.run("explain j.db --at 99").shows(2, &["it has no record 99"]);

    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/exchange.hsl");
    let cheated = Recorded::by(&format!("'{cases}' -p Timed --policy merchant=defecting"));
    let losses = &cheated.run("explain j.db --json").json()["losses"];
    let first = json!({ "event": "violated(deliver)", "by": ["merchant"], "lost": ["served"], "instead": ["ship"] });
    assert!(
        first.as_object().unwrap().iter().all(|(key, value)| losses[0][key] == *value),
        "{losses}"
    );
    assert_eq!((&losses[1]["event"], &losses[1]["left"]), (&json!("end"), &json!(["cheated"])));
    cheated
        .run("explain j.db --at 5")
        .shows(0, &["merchant  Noop: it declines `ship` (it defects)"]);
}

#[test]
fn explain_uses_the_beliefs_of_the_time() {
    let recorded = Recorded::by("loan -n 3");
    let told = recorded.run("replay j.db -e 3").out;
    let line = told
        .lines()
        .find(|line| line.contains("promise to faculty") || line.contains("`R2` waits"))
        .unwrap();
    let position = line.rsplit_once('[').unwrap().1.trim_end_matches(']');
    let explained = recorded.run(&format!("explain j.db --at {position} --role central"));
    explained.shows(
        0,
        &["after it, central: `R2` waits for `available(forward.isbn, ?copy)`, which is false"],
    );
}

#[test]
fn a_fork_at_any_record_goes_as_before_unless_its_players_change() {
    let recorded = Recorded::by("order --set Shop.handling=4d");
    let digest = recorded.run("replay j.db --json").json()["digest"].clone();
    for record in 3..=17 {
        assert_eq!(
            recorded.run(&format!("fork j.db --at {record} --json")).json()["digest"],
            digest,
            "{record}"
        );
    }
    recorded
        .run("fork j.db --at 9 --set Shop.handling=1h")
        .shows(0, &["pay(amount: 29.90)", "at +1d1h", "ship(", "1 discharged"]);
    let forked = recorded
        .run("fork j.db --at 5 --agent buyer=default --agent seller=default --journal f.db --json")
        .json();
    assert_eq!(
        (&forked["messages"], &forked["commitments"]["deliver"]),
        (&json!(4), &json!({ "discharged": 1 }))
    );
    assert_eq!(recorded.run("replay f.db --json").json(), forked);

    recorded.change("order", "pay.amount > 0", "pay.amount > 20");
    recorded
        .run("fork j.db --at 9 --against changed.hsl")
        .shows(2, &["record 6 cannot be taken again: `pay` requires"]);
}

#[test]
fn the_table_has_a_row_for_each_message_and_timeout() {
    let csv = Recorded::by("order --set Shop.handling=4d").run("export j.db --to csv").out;
    let rows: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        rows[0],
        ["enactment", "message", "time", "sender", "item", "price", "amount", "tracking"]
    );
    let without_times = |row: &[&str]| [&row[1..2], &row[3..]].concat().join(",");
    assert_eq!(
        [2, 5].map(|at| without_times(&rows[at])),
        ["quote,seller,,39.90,,", "violated(deliver),,,,,"]
    );
}

#[test]
fn users_text_stays_text_in_every_export() {
    let text = "protocol P { roles a, b; message m(t: text, time: int): a -> b }
        agent A plays a { param t = \"\"; on start do m(t: t, time: 0 - 1) }";
    let recorded = Recorded(folder(&[("p.hsl", text)]));
    let hostile = "A.t==1<b>&\"x\";\n\u{1}%%";
    finish(
        command(recorded.0.path(), &["run", "p.hsl", "--set", hostile, "--journal", "j.db"]),
        "",
    )
    .shows(0, &[]);
    recorded
        .run("export j.db --to csv")
        .shows(0, &["sender,t,m.time\n", ",a,\"'=1<b>&\"\"x\"\";\n\u{1}%%\",-1\n"]);
    recorded
        .run("export j.db --to xes")
        .shows(0, &["<string key=\"t\" value=\"=1&#60;b&#62;&#38;&#34;x&#34;;&#10;\u{fffd}%%\"/>"]);
    for format in ["svg", "mermaid"] {
        let drawn = recorded.run(&format!("export j.db --to {format}")).out;
        assert!(
            drawn.contains("#60;b") && !drawn.contains("<b>") && !drawn.contains('\u{1}'),
            "{drawn}"
        );
    }
}

#[test]
fn an_export_replaces_no_file_unless_told_to() {
    let recorded = Recorded::by("purchase");
    fs::write(recorded.0.path().join("out"), "mine").unwrap();
    recorded.run("export j.db --to csv -o out").shows(2, &["out exists"]);
    recorded.run("export j.db --to csv -o ./j.db --force").shows(2, &["is the input itself"]);
    recorded.run("export j.db --to svg -e 9 -o out --force").shows(2, &["no enactment 9"]);
    recorded.run("run purchase --journal out").shows(2, &["out: it is not a Handsel journal"]);
    assert_eq!(fs::read_to_string(recorded.0.path().join("out")).unwrap(), "mine");
    recorded.run("export j.db --to mermaid -o out --force").shows(0, &[]);
    assert!(
        fs::read_to_string(recorded.0.path().join("out")).unwrap().starts_with("sequenceDiagram")
    );
}

#[test]
fn a_cut_is_reported_and_damage_is_bad_input() {
    let recorded = Recorded::by("purchase -n 2 --in-flight 1");
    let lines = recorded.run("export j.db --to jsonl").out;
    fs::write(recorded.0.path().join("cut.jsonl"), &lines[..lines.len() - 9]).unwrap();
    fs::write(
        recorded.0.path().join("bad.jsonl"),
        lines.replacen("\"name\":\"accept\"", "\"name\":\"pay\"", 1),
    )
    .unwrap();
    recorded
        .run("replay cut.jsonl")
        .shows(0, &["1 enactment", "cut short on line 16, after record 14"]);
    recorded.run("replay bad.jsonl").shows(2, &["bad.jsonl: record 5 is damaged"]);
    recorded.run("replay .").shows(2, &["it is not a file"]);
    recorded.run("replay absent.db").shows(2, &["absent.db"]);
}

#[test]
fn a_fork_takes_no_beliefs_on_trust_and_leaves_its_source_alone() {
    let recorded = Recorded::by("order -n 2 --in-flight 1");
    let lines = recorded.run("export j.db --to jsonl").out;
    let last = lines.lines().count() - 1;
    let forged = lines.replacen("[\"lamp\",\"39.90\",19]", "[\"lamp\",\"1.00\",19]", 1);
    fs::write(recorded.0.path().join("forged.jsonl"), forged).unwrap();
    recorded.run(&format!("fork forged.jsonl --at {last}")).shows(2, &["record 5 is damaged"]);

    recorded.run("export j.db --to jsonl -e 2 -o part.jsonl").shows(0, &[]);
    recorded.run(&format!("fork part.jsonl --at {last}")).shows(2, &["only some of the records"]);
    assert_eq!(recorded.run("explain part.jsonl -e 2 --json").json()["waiting"], json!({}));
    recorded.run("fork j.db --at 5 --journal j.db").shows(2, &["only in a new journal"]);
    assert_eq!(recorded.run("export j.db --to jsonl").out, lines);
}
