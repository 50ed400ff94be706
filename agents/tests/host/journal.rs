//! Reading journals: whole, cut, damaged, foreign and old.

use std::fs;
use std::path::{Path, PathBuf};

use handsel_agents::journal::{Cut, JournalError, Reader, Selection};
use handsel_agents::{BuildError, Clock, Happening, Proposal};
use handsel_engine::{CommitmentState, Duration};
use handsel_policies::{PolicyError, PolicyExt, Random, from_async};
use rusqlite::Connection;
use serde_json::json;

use crate::rig::{Log, ORDER, START, in_memory, replay, scratch, stored};

async fn orders(count: u64) -> PathBuf {
    let path = scratch("j.db");
    let host = in_memory(ORDER).journal(&path).build().unwrap();
    host.run(count, 2).await.unwrap();
    host.shutdown().await;
    path
}

fn as_lines(path: &Path, selection: &Selection) -> Vec<u8> {
    let mut lines = Vec::new();
    Reader::open(path).unwrap().write_lines(selection, &mut lines).unwrap();
    lines
}

fn file(bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch("j.jsonl");
    fs::write(&path, bytes).unwrap();
    path
}

#[tokio::test]
async fn replay_gives_the_runs_own_summary_and_records_in_either_form() {
    let flaky = from_async(|situation| {
        let fails = situation.dice().with(9).chance(0.2);
        let answer = handsel_policies::Policy::decide_at_once(&Random::default(), situation);
        async move { answer.filter(|_| !fails).ok_or(PolicyError::failed("down")) }
    });
    for seed in 0..5 {
        let (path, log) = (scratch("j.db"), Log::default());
        let host = in_memory(ORDER).seed(seed).journal(&path).observer(log.observer());
        let host =
            host.default_policy(Random::default().patient(Duration::hours(1))).build().unwrap();
        let summary = host.run(60, 7).await.unwrap();
        assert!(summary.commitments["deliver"].len() > 1 && !summary.troubled.is_empty());
        let unprompted = |record: &_| {
            !matches!(
                record,
                handsel_agents::Record { happening: Happening::Noop { declined: None, .. }, .. }
            )
        };
        for path in [path.clone(), file(as_lines(&path, &Selection::default()))] {
            assert_eq!(replay(&path).unwrap().summary, summary);
            assert_eq!(
                stored(&path).records(),
                log.records().into_iter().filter(unprompted).collect::<Vec<_>>()
            );
        }
    }
    let path = scratch("j.db");
    let summary = in_memory(ORDER)
        .journal(&path)
        .default_policy(flaky)
        .build()
        .unwrap()
        .run(40, 7)
        .await
        .unwrap();
    assert!(summary.policy_failures > 0);
    assert_eq!(replay(&path).unwrap().summary, summary);
}

#[tokio::test]
async fn every_type_of_value_comes_back_as_it_was_sent() {
    let text = "protocol P { roles a, b
        message m(t: text, i: int, c: money, b: bool, w: time, d: duration, j: json): a -> b }";
    let path = scratch("j.db");
    let host = in_memory(text).journal(&path).outside("a").build().unwrap();
    let fields = json!({
        "t": "\0\"\n\u{2028}é😀", "i": i64::MIN, "c": "-0.0000000000000000000000000100", "b": false,
        "w": "0001-01-01T00:00:00.000001Z", "d": "-1d1us", "j": { "x": [0.1 + 0.2, 1e-300, u64::MAX, null] },
    });
    let enactment = host.start().await.unwrap();
    enactment
        .role("a")
        .unwrap()
        .propose(Proposal::new("m", fields.clone()).id("\"\n"))
        .await
        .unwrap();
    enactment.ended().await.unwrap();
    for path in [path.clone(), file(as_lines(&path, &Selection::default()))] {
        assert_eq!(stored(&path).moves(), [format!("m{fields}")]);
        assert_eq!(replay(&path).unwrap().summary, host.summary());
    }
}

#[tokio::test]
async fn a_move_at_the_deadline_and_one_after_it_fare_the_same_on_replay() {
    let text = "protocol P { roles a, b; commitment c: a -> b then m within 1d; initially { create c }; message m: a -> b }";
    let (path, clock) = (scratch("j.db"), Clock::manual(START));
    let host = in_memory(text).clock(clock.clone()).journal(&path).outside("a").build().unwrap();
    let all =
        [host.start().await.unwrap(), host.start().await.unwrap(), host.start().await.unwrap()];
    for (enactment, ticks) in all.iter().zip(-1..) {
        clock.set(START + Duration::days(1) + Duration::from_micros(ticks));
        enactment.role("a").unwrap().send("m", json!({})).await.unwrap();
    }
    let states = replay(&path).unwrap().summary.commitments["c"].clone();
    assert_eq!((states[&CommitmentState::Discharged], states[&CommitmentState::Violated]), (2, 1));
}

#[tokio::test]
async fn replay_selects_enactments_and_stops_at_a_record_or_a_time() {
    let path = scratch("j.db");
    let host = in_memory(ORDER).journal(&path).build().unwrap();
    for _ in 0..3 {
        host.run(1, 1).await.unwrap();
        host.advance(Duration::hours(1)).await.unwrap();
    }
    let counts = |path: &Path, selection: &Selection| {
        let summary = Reader::open(path).unwrap().replay(selection, |_| Ok(())).unwrap().summary;
        (summary.enactments, summary.open)
    };
    for (selection, expected) in [
        (Selection { enactments: vec![1, 3], ..Selection::default() }, (2, 0)),
        (Selection { through: Some(9), ..Selection::default() }, (1, 1)),
        (Selection { until: Some(START + Duration::hours(1)), ..Selection::default() }, (2, 0)),
    ] {
        assert_eq!(counts(&path, &selection), expected);
        assert_eq!(counts(&file(as_lines(&path, &selection)), &Selection::default()), expected);
    }
    let absent = Reader::open(&path)
        .unwrap()
        .replay(&Selection { enactments: vec![4], ..Selection::default() }, |_| Ok(()));
    assert_eq!(absent.unwrap_err().to_string(), "it has no enactment 4");
}

#[tokio::test]
async fn lines_cut_at_any_byte_of_the_last_record_give_the_whole_records_and_the_cut() {
    let path = scratch("j.db");
    let host = in_memory(ORDER).journal(&path).outside("buyer").outside("seller").build().unwrap();
    let buyer = host.start().await.unwrap().role("buyer").unwrap();
    buyer.send("ask", json!({ "item": "é😀\u{1}\"" })).await.unwrap();
    let (lines, cut_path) = (as_lines(&path, &Selection::default()), scratch("cut.jsonl"));
    let last = lines[..lines.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap() + 1;
    for length in last..=lines.len() {
        fs::write(&cut_path, &lines[..length]).unwrap();
        let is_whole = length >= lines.len() - 1;
        let expected = (length > last && !is_whole).then_some(Cut { line: 4, after: 2 });
        assert_eq!(
            (replay(&cut_path).unwrap().cut, stored(&cut_path).moves().len()),
            (expected, usize::from(is_whole))
        );
    }
}

#[tokio::test]
async fn damage_in_the_middle_of_lines_names_the_record() {
    let text = String::from_utf8(as_lines(&orders(3).await, &Selection::default())).unwrap();
    let lines: Vec<_> = text.lines().collect();
    let paid = lines.iter().position(|line| line.contains("\"name\":\"pay\"")).unwrap();
    let with = |replacement: &[&str]| {
        [&lines[..paid], replacement, &lines[paid + 1..]].concat().join("\n")
    };
    for (damaged, position, cause) in [
        (with(&[&lines[paid].replace("\"10\"", "\"11\"")]), paid, "its hash does not match"),
        (with(&[&lines[paid][..40]]), paid, "on line"),
        (with(&[]), paid, "it is missing"),
        (with(&[lines[paid], lines[paid]]), paid, "it comes after"),
    ] {
        let error = replay(&file(damaged)).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("record {position} is damaged")) && error.contains(cause),
            "{error}"
        );
    }
    let as_saved = format!("\u{feff}{}\r\n\r\n", lines.join("\r\n\r\n"));
    assert_eq!(replay(&file(as_saved)).unwrap().summary.enactments, 3);
}

#[tokio::test]
async fn a_change_to_any_column_of_a_stored_record_is_found() {
    for change in [
        "time = time + 1",
        "role = 'x'",
        "name = 'refund'",
        "fields = NULL",
        "detail = '{}'",
        "sequence = 9",
        "enactment = 3",
        "kind = 'noop'",
        "kind = 'odd'",
        "hash = x'00'",
    ] {
        let path = orders(2).await;
        Connection::open(&path)
            .unwrap()
            .execute(&format!("UPDATE records SET {change} WHERE position = 4"), [])
            .unwrap();
        assert!(
            matches!(replay(&path), Err(JournalError::Damaged { position: 4, .. })),
            "{change}"
        );
    }
}

#[tokio::test]
async fn a_newer_or_foreign_file_is_refused_untouched() {
    let (newer, other) = (orders(1).await, scratch("other.db"));
    Connection::open(&newer).unwrap().pragma_update(None, "user_version", 2).unwrap();
    Connection::open(&other).unwrap().execute_batch("CREATE TABLE records (x)").unwrap();
    let foreign = "it is not a Handsel journal";
    for (path, expected) in [
        (newer, "it has format 2"),
        (other, foreign),
        (file("notes\n"), foreign),
        (file("x"), foreign),
    ] {
        let before = fs::read(&path).unwrap();
        let Err(BuildError::Journal(error)) = in_memory(ORDER).journal(&path).build() else {
            panic!("{expected}")
        };
        for error in [error, replay(&path).unwrap_err()] {
            assert!(error.to_string().starts_with(expected), "{error}");
        }
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    assert!(matches!(replay(&file("{\"handsel_journal\":2}\n")), Err(JournalError::Newer(2))));
}
