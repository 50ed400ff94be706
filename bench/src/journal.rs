//! The journal, beside bare SQLite with the same durability.

use std::path::Path;
use std::time::{Duration, Instant};

use handsel::journal::{Reader, Selection};
use handsel::{Builder, Host, json};
use rusqlite::Connection;

use crate::checked;
use crate::workload::{ITEM, Workload};

const BATCH: u64 = 100;

/// One small row for each message, with no index and no hash.
pub fn bare_inserts(workload: Workload, path: &Path) -> rusqlite::Result<Duration> {
    let mut connection = Connection::open(path)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
         CREATE TABLE moves (position INTEGER PRIMARY KEY, enactment INTEGER, time INTEGER, message TEXT, fields TEXT)",
    )?;
    let (started, fields) = (Instant::now(), json!({ "item": ITEM }).to_string());
    for batch in 0..workload.messages() / BATCH {
        let transaction = connection.transaction()?;
        let mut insert =
            transaction.prepare_cached("INSERT INTO moves VALUES (NULL, ?, ?, 'request', ?)")?;
        for row in (batch * BATCH..).take(BATCH as usize).map(u64::cast_signed) {
            insert.execute((row / 5, row, &fields))?;
        }
        drop(insert);
        transaction.commit()?;
    }
    Ok(started.elapsed())
}

pub fn synced_moves(workload: Workload, path: &Path) -> Duration {
    checked::run(workload, |host| checked::with_default_agents(host).journal(path))
}

/// Fetches every column of every row of a journal, and keeps none.
pub fn bare_reads(path: &Path) -> rusqlite::Result<Duration> {
    let (started, connection) = (Instant::now(), Connection::open(path)?);
    let mut statement = connection.prepare("SELECT * FROM records ORDER BY position")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for column in 0..4 {
            std::hint::black_box(row.get::<_, i64>(column)?);
        }
        for column in 4..9 {
            std::hint::black_box(row.get_ref(column)?.as_str_or_null()?);
        }
        std::hint::black_box(row.get_ref(9)?.as_blob()?);
    }
    Ok(started.elapsed())
}

pub fn replay(workload: Workload, path: &Path) -> Duration {
    let started = Instant::now();
    let replayed =
        Reader::open(path).and_then(|mut reader| reader.replay(&Selection::default(), |_| Ok(())));
    let elapsed = started.elapsed();
    assert_eq!(replayed.expect("the journal is sound").summary.messages, workload.messages());
    elapsed
}

/// Leaves `open` more purchases waiting for the customer, and times the host that takes them up.
pub fn recovery(open: usize, path: &Path) -> Duration {
    let builder = || -> Builder {
        checked::with_default_agents(checked::builder()).outside("customer").journal(path)
    };
    checked::runtime().block_on(async {
        let host: Host = builder().build().expect("the host starts");
        let mut requests = tokio::task::JoinSet::new();
        for host in std::iter::repeat_n(host.clone(), open) {
            requests.spawn(async move {
                host.start().await?.role("customer")?.send("request", json!({ "item": ITEM })).await
            });
        }
        assert!(requests.join_all().await.iter().all(Result::is_ok));
        host.settle().await.expect("the offers are made");
        host.shutdown().await;
        let (builder, started) = (builder(), Instant::now());
        let host = builder.build().expect("the host recovers");
        let elapsed = started.elapsed();
        assert_eq!(host.open().len(), open);
        elapsed
    })
}
