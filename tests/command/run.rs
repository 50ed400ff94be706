use std::io::Read;
use std::path::Path;

use serde_json::json;

use crate::shell::{command, finish, folder, handsel, handsel_in};

#[test]
fn the_purchase_shows_messages_commitments_and_reasons() {
    let shown = [
        "merchant  Noop: `offer` requires request",
        "1  customer  request to merchant",
        "why: it ties for best with end",
        "deliver: null -> conditional (merchant -> customer if pay then goods)",
        "settle: detached -> discharged",
        "It is complete.",
        "1 enactment, 5 messages, 1 complete",
    ];
    handsel("run purchase").shows(0, &shown);
}

#[test]
fn the_exchange_shows_each_kind_of_choice_and_a_noop() {
    let shown = [
        "(clear)",
        "(unclear-local)",
        "(unclear-nonlocal)",
        "Noop: `return` is outranked by end",
        "earns asked",
    ];
    handsel("run exchange").shows(0, &shown);
}

#[test]
fn each_bundled_protocol_checks_and_runs_by_name_from_anywhere() {
    let expected = [
        ("purchase", 5, 1),
        ("purchase-returns", 7, 0),
        ("purchase-reminders", 7, 1),
        ("purchase-pay-first", 5, 1),
        ("purchase-goods-first", 5, 1),
        ("purchase-discount", 6, 1),
        ("purchase-standoff", 3, 0),
        ("subscription", 8, 1),
        ("support", 4, 1),
        ("confidentiality", 2, 1),
        ("exchange", 5, 1),
        ("order", 5, 1),
        ("loan", 8, 1),
        ("payments", 3, 1),
    ];
    let (empty, listed) = (folder(&[]), handsel("bundled --json").json());
    let studies = ["market", "contract-net", "normal-runs"];
    assert_eq!(listed["bundled"].as_array().unwrap().len(), expected.len() + studies.len());
    for name in studies {
        handsel_in(empty.path(), &format!("check {name}")).shows(0, &["checked"]);
    }
    for (name, messages, complete) in expected {
        handsel_in(empty.path(), &format!("check {name}")).shows(0, &["checked"]);
        let summary = handsel_in(empty.path(), &format!("run {name} --json")).json();
        assert_eq!(
            (&summary["messages"], &summary["complete"]),
            (&json!(messages), &json!(complete)),
            "{name}"
        );
    }
}

#[test]
fn a_slow_shop_misses_its_deadline_and_refunds() {
    let shown =
        ["at +4d", "violated(deliver)", "amends: conditional -> detached", "refund to buyer"];
    handsel("run order --set Shop.handling=4d").shows(0, &shown);
}

#[test]
fn borrowers_wait_for_two_copies_and_shoppers_for_new_stock() {
    let loans = handsel("run loan -n 30 --json").json();
    assert_eq!(
        (&loans["complete"], &loans["commitments"]["lend"]),
        (&json!(30), &json!({ "discharged": 30 }))
    );
    assert_eq!(handsel("run order -n 100 --json").json()["complete"], 100);
    handsel("run loan --set Reader.isbn=0-13-103805-2")
        .shows(0, &["forgets shelved", "4 messages, 1 complete"]);
}

#[test]
fn a_stall_names_who_waits_for_whom() {
    let shown =
        ["customer waits for merchant: `pay` requires goods", "merchant waits for customer"];
    handsel("run purchase-standoff -q").shows(0, &shown);
}

#[test]
fn the_digest_follows_the_seed_and_not_the_threads() {
    let digest = |flags: &str| {
        handsel(&format!("run exchange -n 500 --policy random --json {flags}")).json()["digest"]
            .clone()
    };
    assert_eq!(digest("--seed 3"), digest("--seed 3 --threads 3 --in-flight 9"));
    assert_ne!(digest("--seed 3"), digest("--seed 4"));
}

#[test]
fn a_python_program_is_a_policy() {
    let policy = "--policy 'seller=program:python3 examples/seller.py'";
    handsel(&format!("run order {policy}")).shows(0, &["ship(tracking: \"PY-"]);
    let desk = format!("run order {policy} --set Shopper.wanted=desk --set Shopper.budget=300");
    handsel(&desk).shows(0, &["no courier takes a desk", "violated(deliver)"]);
}

#[test]
fn a_failing_program_is_a_negative_verdict_unless_it_has_a_fallback() {
    handsel("run purchase --policy merchant=program:false")
        .shows(1, &["policy failures", "the program has"]);
    let stuck =
        "run purchase --policy 'merchant=program:sleep 5' --policy-timeout 10ms --fallback default";
    handsel(stuck).shows(0, &["1 complete"]);
}

#[test]
fn a_person_plays_at_the_terminal() {
    let played = finish(
        command(Path::new("."), &["run", "purchase", "--policy", "customer=person"]),
        "1\naccept\npay\npay\n",
    );
    played.shows(0, &["1 complete", "You play customer", "1) request"]);
}

#[test]
fn bad_flags_are_named() {
    for (flags, expected) in [
        ("purchas", "did you mean `purchase`?"),
        ("missing.hsl", "cannot read missing.hsl"),
        ("purchase -p Returnabel", "did you mean `Returnable`?"),
        ("tests/cases/payments.hsl", "with -p NAME"),
        ("purchase --policy rnadom", "did you mean `random`?"),
        ("purchase --policy custmer=eager", "did you mean `customer`?"),
        ("purchase --policy scripted:reqest", "did you mean `request`?"),
        ("purchase --policy defecting:2", "between 0 and 1"),
        ("purchase --policy program:no-such-program", "cannot start `no-such-program`"),
        ("order --set Shop.handling=soon", "`soon` is not a duration"),
        ("order --agent buyer=Shop", "`Shop` does not play `buyer`"),
        ("purchase --threads 0", "--threads"),
    ] {
        handsel(&format!("run {flags}")).shows(2, &[expected]);
    }
    assert!(handsel("run purchas --json").json()["error"].is_string());
}

#[test]
fn users_text_cannot_command_the_terminal() {
    let mut coloured =
        command(Path::new("."), &["run", "loan", "--set", "Reader.isbn=\u{1b}]0;title\u{7}\u{9b}"]);
    coloured.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR");
    let done = finish(coloured, "");
    assert!(
        done.out.contains("title")
            && !done.out.contains("\u{1b}]")
            && !done.out.contains(['\u{7}', '\u{9b}'])
    );
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut child =
        command(Path::new("."), &["run", "purchase", "-v", "-n", "1000000"]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
