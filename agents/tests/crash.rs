//! Kills a loaded host at random points, and checks after each that no acknowledged move is lost,
//! doubled or reordered. `HANDSEL_KILLS` says how often.
//!
//! The victim is this same program. It prints each acknowledgement once it has it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use handsel_agents::journal::{JournalError, Reader, Selection};
use handsel_agents::{Happening, Host, Proposal, Start};
use handsel_engine::Protocol;
use handsel_policies::Dice;
use serde_json::json;

const CALLERS: u64 = 16;
const DEPOSITS: u64 = 5;
/// Then a new journal is begun, so that checking it whole stays quick.
const KILLS_PER_JOURNAL: u64 = 20;

const BANK: &str = "
protocol Account {
  roles client, bank
  message deposit(n: int): client -> bank repeat 5
  message receipt(n: int, total: int): bank -> client repeat 5 { requires count(receipt) <= count(deposit) }
}
agent Bank plays bank {
  belief total(n: int)
  initially { add total(0) }
  on deposit if total(?t) do receipt(n: deposit.n, total: t + 1), remove total(t), add total(t + 1)
}";

fn main() {
    match std::env::var("HANDSEL_VICTIM") {
        Ok(path) => be_killed(Path::new(&path), &std::env::var("HANDSEL_RESUME").unwrap()),
        // A runner that asks for a list of tests is told of none.
        Err(_) if std::env::args().any(|argument| argument == "--list") => {}
        Err(_) => kill_repeatedly(
            std::env::var("HANDSEL_KILLS").map_or(12, |kills| kills.parse().unwrap()),
        ),
    }
}

/// Each caller opens one account after another, and starts again from its last acknowledged
/// deposit.
#[tokio::main(flavor = "multi_thread", worker_threads = 2)]
async fn be_killed(path: &Path, resume: &str) {
    let host = Host::builder(BANK.parse::<Protocol>().unwrap())
        .outside("client")
        .journal(path)
        .build()
        .unwrap();
    for (caller, first) in resume.split(',').map(|next| next.parse::<u64>().unwrap()).enumerate() {
        let host = host.clone();
        tokio::spawn(async move {
            for next in first.saturating_sub(1).. {
                let (key, n) = (format!("{caller}/{}", next / DEPOSITS), next % DEPOSITS);
                let client =
                    host.start_with(Start::new().key(&key)).await.unwrap().role("client").unwrap();
                let receipt = client
                    .propose(Proposal::new("deposit", json!({ "n": n })).id(&n.to_string()))
                    .await;
                println!("{caller} {next} {}", receipt.unwrap().sequence);
            }
        });
    }
    // It ends by itself if nobody comes to kill it.
    tokio::time::sleep(Duration::from_secs(30)).await;
}

fn kill_repeatedly(kills: u64) {
    let (mut folder, mut acknowledged, mut total) =
        (tempfile::tempdir().unwrap(), HashMap::new(), 0);
    for kill in 0..kills {
        if kill % KILLS_PER_JOURNAL == 0 {
            (folder, acknowledged) = (tempfile::tempdir().unwrap(), HashMap::new());
        }
        let path = folder.path().join("bank.db");
        total += kill_once(&path, Dice::new(kill), &mut acknowledged);
        check(&path, &acknowledged);
    }
    assert!(total > 0);
    println!("{kills} kills, {total} acknowledgements: none lost, doubled or reordered");
}

/// The sequence number of each caller's each deposit.
type Acknowledged = HashMap<(u64, u64), u64>;

fn kill_once(path: &Path, dice: Dice, acknowledged: &mut Acknowledged) -> usize {
    let next = |caller| acknowledged.keys().filter(|(each, _)| *each == caller).count().to_string();
    let resume = (0..CALLERS).map(next).collect::<Vec<_>>().join(",");
    let mut victim = Command::new(std::env::current_exe().unwrap());
    let mut victim = victim
        .env("HANDSEL_VICTIM", path)
        .env("HANDSEL_RESUME", resume)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines().map(Result::unwrap);
    // One kill in four comes while it is making or recovering its journal.
    let awaited = if dice.chance(0.25) { 0 } else { 1 + dice.with(1).below(300) };
    let mut heard: Vec<_> = lines.by_ref().take(awaited).collect();
    assert_eq!(heard.len(), awaited, "the victim failed by itself");
    std::thread::sleep(Duration::from_micros(dice.with(2).below(if awaited == 0 {
        15_000
    } else {
        2_000
    }) as u64));
    victim.kill().unwrap();
    assert_eq!(
        victim.wait().unwrap().code().filter(|_| cfg!(unix)),
        None,
        "the victim failed by itself"
    );
    heard.extend(lines);
    for line in &heard {
        let [caller, next, sequence] =
            line.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<u64>>()[..]
        else {
            panic!("{line}");
        };
        assert_eq!(
            *acknowledged.entry((caller, next)).or_insert(sequence),
            sequence,
            "a retry got another receipt"
        );
    }
    heard.len()
}

fn check(path: &Path, acknowledged: &Acknowledged) {
    let mut reader = match Reader::open(path) {
        Err(JournalError::Foreign | JournalError::Storage(_)) if acknowledged.is_empty() => return,
        opened => opened.unwrap(),
    };
    let (mut accounts, mut counts) = (HashMap::new(), HashMap::<_, u64>::new());
    let (mut stored, mut total) = (Acknowledged::new(), 0);
    let visited = reader.walk(&Selection::default(), |moment| {
        let Some(record) = moment.record()? else { return Ok(()) };
        match record.happening {
            Happening::Started { key: Some(key), .. } => {
                let (caller, account) = key.split_once('/').unwrap();
                accounts.insert(
                    record.number,
                    (caller.parse::<u64>().unwrap(), account.parse::<u64>().unwrap()),
                );
            }
            Happening::Sent(sent) => {
                let ((caller, account), count) = (
                    accounts[&record.number],
                    counts.entry((record.number, sent.message.clone())).or_default(),
                );
                assert_eq!(
                    sent.fields["n"], *count,
                    "`{}` is doubled, missing or out of order",
                    sent.message
                );
                if sent.message == "receipt" {
                    total += 1;
                    assert_eq!(
                        sent.fields["total"], total,
                        "the belief is out of step with the moves"
                    );
                } else {
                    assert_eq!(
                        stored.insert((caller, account * DEPOSITS + *count), record.sequence),
                        None
                    );
                }
                *count += 1;
            }
            _ => {}
        }
        Ok(())
    });
    visited.unwrap();
    for (deposit, sequence) in acknowledged {
        assert_eq!(stored.get(deposit), Some(sequence), "deposit {deposit:?} was acknowledged");
    }
}
