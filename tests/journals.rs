//! A journal of each released format opens whole. The files in `journals` are never rewritten.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use handsel::journal::{Reader, Selection};
use handsel::policies::Eager;
use handsel::{Clock, Duration, Host, Proposal, Start, json};

fn copy(name: &str, folder: &Path) -> PathBuf {
    std::fs::copy(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/journals").join(name),
        folder.join(name),
    )
    .unwrap();
    folder.join(name)
}

#[test]
fn format_1_replays_in_both_forms() {
    let folder = tempfile::tempdir().unwrap();
    let [stored, lines] = ["format-1.db", "format-1.jsonl"].map(|name| {
        let (mut reader, mut records) =
            (Reader::open(copy(name, folder.path())).unwrap(), Vec::new());
        let replayed = reader
            .replay(&Selection::default(), |moment| moment.record().map(|it| records.extend(it)));
        (replayed.unwrap().summary, records)
    });
    assert_eq!(stored, lines);
    let (summary, records) = stored;
    assert_eq!((summary.enactments, summary.open, summary.messages, records.len()), (2, 2, 7, 37));
    assert_eq!(summary.digest.to_string(), "8a085f883f02c4b6");
    assert_eq!(json!(summary.commitments)["deliver"], json!({ "detached": 1, "discharged": 1 }));
}

#[tokio::test]
async fn a_host_carries_on_from_format_1() {
    let (folder, (mailed, mails)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let host = Host::builder(handsel::load("purchase").unwrap())
        .journal(copy("format-1.db", folder.path()))
        .clock(Clock::manual("2026-03-07T00:00:00Z".parse().unwrap()))
        .policy("Shop", Eager)
        .effect("mail", move |effect| {
            std::future::ready(mailed.send(effect.data).map_err(Into::into))
        })
        .build()
        .unwrap();
    for (key, item) in [("ann", "lamp"), ("dan", "desk")] {
        let buyer = host
            .start_with(Start::new().key(key).player("buyer", key))
            .await
            .unwrap()
            .role("buyer")
            .unwrap();
        let retried = buyer.propose(Proposal::new("ask", json!({ "item": item })).id("1")).await;
        assert_eq!(retried.unwrap().sequence, 1);
    }
    let open = host.start_with(Start::new().key("dan").player("buyer", "dan")).await.unwrap();
    host.settle().await.unwrap();
    assert_eq!(
        open.role("seller").unwrap().why().await.unwrap()[0].to_string(),
        "it declines `dispatch` (on holiday)"
    );
    assert_eq!(mails.try_iter().collect::<Vec<_>>(), [json!("thanks")]);
    let stock =
        [json!(["desk", "240", 4]), json!(["lamp", "39.90", 18]), json!(["rug", "15.50", 1])];
    assert_eq!(host.beliefs("Shop", "stock").await.unwrap(), stock);

    host.advance(Duration::days(3)).await.unwrap();
    let delivery = open.report().await.unwrap().commitments.remove(0);
    assert_eq!(delivery.performed_late, "2026-03-09T13:00:00.000001Z".parse().ok());
}

#[test]
fn the_documented_queries_and_hash_hold_for_format_1() {
    let folder = tempfile::tempdir().unwrap();
    let script = "
import hashlib, sqlite3, struct, sys
db, heads = sqlite3.connect(sys.argv[1]), {}
for *numbers, kind, role, name, fields, detail, stored in db.execute('SELECT * FROM records ORDER BY position'):
    texts = b''.join((text or '').encode() + b'\\xff' for text in (kind, role, name, fields, detail))
    hashed = hashlib.sha256(heads.get(numbers[1], bytes(16)) + struct.pack('<4q', *numbers) + texts)
    heads[numbers[1]] = hashed.digest()[:16]
    assert heads[numbers[1]] == stored
print(len(heads))";
    let path = copy("format-1.db", folder.path());
    let checked =
        std::process::Command::new("python3").args(["-c", script]).arg(&path).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&checked.stdout).trim(), "5", "{checked:?}");

    let (_, page) = include_str!("../docs/journal-format.md").split_once("```sql").unwrap();
    let connection = rusqlite::Connection::open(path).unwrap();
    for query in page.split("```").next().unwrap().trim().split_terminator(';') {
        assert!(connection.prepare(query).unwrap().exists([]).unwrap(), "{query}");
    }
}
