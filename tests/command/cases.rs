use std::path::Path;

use serde_json::Value;

use crate::shell::{command, finish};

/// Lists are sets, except for the pairs inside them, and a count of 0 is no count.
fn normal(value: &Value) -> Value {
    match value {
        Value::Object(map) => map
            .iter()
            .filter(|(_, it)| **it != 0)
            .map(|(key, it)| (key.clone(), normal(it)))
            .collect(),
        Value::Array(items) => {
            let mut items = items.clone();
            items.sort_by_key(Value::to_string);
            items.into()
        }
        other => other.clone(),
    }
}

#[test]
fn each_case_gives_its_expected_answer() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let cases = std::fs::read_to_string(folder.join("expected.jsonl")).unwrap();
    assert!(cases.lines().count() >= 25);
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let arguments = case["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let arguments: Vec<_> = arguments.chain(["--json"]).collect();
        let answer = finish(command(&folder, &arguments), "").json();
        for (key, expected) in case["expect"].as_object().unwrap() {
            assert_eq!(normal(&answer[key]), normal(expected), "{key} of {arguments:?}");
        }
    }
}

/// Unrecorded, a default agent repeats the moves that it has learnt, in memory that is used again.
#[test]
fn recording_a_run_changes_nothing_in_it() {
    let (scratch, folder) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"));
    for (file, protocol) in
        [("exchange.hsl", "Approval"), ("purchase.hsl", "Returnable"), ("order.hsl", "Order")]
    {
        let journal = scratch.path().join(protocol);
        let plain = ["run", file, "-p", protocol, "-n", "1300", "--in-flight", "100", "--json"];
        let recorded = [&plain[..], &["--journal", journal.to_str().unwrap()]].concat();
        let replayed = ["replay", journal.to_str().unwrap(), "--json"];
        let [plain, recorded, replayed] =
            [&plain[..], &recorded, &replayed].map(|it| finish(command(&folder, it), "").json());
        for key in ["messages", "outcomes", "commitments", "digest"] {
            assert_eq!(
                (&recorded[key], &replayed[key]),
                (&plain[key], &plain[key]),
                "{key} of {protocol}"
            );
        }
    }
}
