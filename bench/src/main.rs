//! Runs the benchmarks whose names are given, or all of them, and prints Markdown tables.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use handsel_bench::workload::Workload;
use handsel_bench::{auditing, checked, journal, loading, peers, simulated, verifying};

const ROUNDS: usize = 5;
/// Tells a child process which round of `population` to run.
const ONE_CROWD: &str = "HANDSEL_BENCH_CROWD";

/// Tells a child process which contender of `audit` to run, on which log.
const ONE_AUDIT: &str = "HANDSEL_BENCH_AUDIT";
/// The folder of the public logs.
const LOGS: &str = "HANDSEL_BENCH_LOGS";

type Contender = (&'static str, fn(Workload) -> Duration);

const CONTENDERS: [Contender; 8] = [
    ("ractor", peers::ractor::run),
    ("kameo", peers::kameo::run),
    ("actix", peers::actix::run),
    ("a plain queue", peers::queue::run),
    ("Handsel, default agents", checked::default_agents),
    ("Handsel, written agents and an async policy", checked::written_agents),
    ("Handsel, simulated default agents", simulated::default_agents),
    ("Handsel, simulated written agents", simulated::written_agents),
];

fn main() -> Result<(), String> {
    if let Ok(which) = std::env::var(ONE_CROWD) {
        return one_crowd(&which).ok_or(format!("{ONE_CROWD} is not `CROWD SIZE`"));
    }
    if let Ok(which) = std::env::var(ONE_AUDIT) {
        return one_audit(&which).ok_or(format!("{ONE_AUDIT} is not `CONTENDER LOG PATH`"));
    }
    let benchmarks: [(&str, fn()); 8] = [
        ("population", population),
        ("purchase", || purchase(1_000)),
        ("single", || purchase(1)),
        ("sweep", sweep),
        ("loading", load),
        ("journal", journaled),
        ("verify", verify),
        ("audit", audit),
    ];
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    let names = benchmarks.map(|(name, _)| name);
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("{unknown} is not one of {}", names.join(", ")));
    }
    let chosen = benchmarks
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.contains(&name.to_string()));
    chosen.for_each(|(_, benchmark)| benchmark());
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The contenders take turns, so that a noisy spell falls on all of them.
fn purchase(in_flight: u64) {
    let workload = Workload { purchases: 400_000, in_flight };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| CONTENDERS.map(|(_, run)| run(workload))).collect();
    let rate = |contender: usize| {
        let elapsed = median(rounds.iter().map(|round| round[contender]).collect());
        workload.messages() as f64 / elapsed.as_secs_f64() / 1e6
    };
    println!(
        "\n| {in_flight} in flight | million messages a second | × ractor | × kameo | × actix |"
    );
    println!("|---|---:|---:|---:|---:|");
    for (contender, (name, _)) in CONTENDERS.iter().enumerate() {
        let [ractor, kameo, actix] = [0, 1, 2].map(|peer| rate(contender) / rate(peer));
        println!("| {name} | {:.2} | {ractor:.2} | {kameo:.2} | {actix:.2} |", rate(contender));
    }
}

/// Each round is a process of its own, since the peak of memory is a whole process's.
fn population() {
    println!(
        "\n| agents, and open enactments | agents | seconds | peak MB |\n|---:|---|---:|---:|"
    );
    for (crowd, (name, _)) in simulated::CROWDS.iter().enumerate() {
        for size in [100_000, 1_000_000] {
            let round = |_| in_a_child(ONE_CROWD, &format!("{crowd} {size}"));
            let (times, peaks): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
            println!("| {size} | {name} | {:.2} | {} |", median(times).as_secs_f64(), peaks[0]);
        }
    }
}

/// The time that it reports, and the rest of what it prints.
fn in_a_child(variable: &str, which: &str) -> (Duration, String) {
    let mut child = Command::new(std::env::current_exe().expect("it is running"));
    let output = child.env(variable, which).output().expect("it starts");
    let text = String::from_utf8(output.stdout).expect("it is text");
    let (nanos, rest) = text.split_once(' ').expect("it ran to its end");
    (Duration::from_nanos(nanos.parse().expect("it is a number")), rest.to_owned())
}

fn audit() {
    let Ok(logs) = std::env::var(LOGS) else {
        return println!(
            "\nSet {LOGS} to the folder of {}.",
            auditing::LOGS.map(|it| it.file).join(" and ")
        );
    };
    println!(
        "\n| log | rows | peer | its seconds | its MB | audit's seconds | audit's MB | speed |"
    );
    println!("|---|---:|---|---:|---:|---:|---:|---:|");
    for (at, log) in auditing::LOGS.iter().enumerate() {
        let folder = tempfile::tempdir().expect("there is room");
        let paths =
            log.prepare(&Path::new(&logs).join(log.file), folder.path()).expect("the log is there");
        for (path, (format, peer)) in paths.iter().zip([("XES", "process_mining"), ("CSV", "csv")])
        {
            let run = |who| in_a_child(ONE_AUDIT, &format!("{who} {at} {}", path.display()));
            let rounds: Vec<_> = (0..ROUNDS).map(|_| [peer, "handsel"].map(run)).collect();
            let [(theirs, (their_peak, rows)), (ours, (our_peak, our_rows))] = [0, 1].map(|side| {
                let seconds =
                    median(rounds.iter().map(|round| round[side].0).collect()).as_secs_f64();
                (seconds, rounds[0][side].1.split_once(' ').expect("it has both"))
            });
            assert_eq!(rows, our_rows);
            let (name, speed) = (log.name, theirs / ours);
            println!(
                "| {name}, {format} | {rows} | {peer} | {theirs:.3} | {their_peak} | {ours:.3} | {our_peak} | {speed:.2} |"
            );
        }
    }
}

fn one_audit(which: &str) -> Option<()> {
    let (contender, rest) = which.split_once(' ')?;
    let (log, path) = rest.split_once(' ')?;
    let (rows, elapsed) = match contender {
        "process_mining" => auditing::process_mining(path.as_ref()),
        "csv" => auditing::csv(path.as_ref()),
        _ => auditing::LOGS.get(log.parse::<usize>().ok()?)?.audit(path.as_ref()),
    };
    print!("{} {} {rows}", elapsed.as_nanos(), peak_megabytes());
    Some(())
}

fn one_crowd(which: &str) -> Option<()> {
    let (crowd, size) = which.split_once(' ')?;
    let (_, scenario) = simulated::CROWDS.get(crowd.parse::<usize>().ok()?)?;
    let elapsed = simulated::crowd(scenario, size.parse().ok()?);
    print!("{} {}", elapsed.as_nanos(), peak_megabytes());
    Some(())
}

fn peak_megabytes() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse::<u64>().ok()
    });
    kilobytes.map_or("unknown".into(), |it| (it * 1_024 / 1_000_000).to_string())
}

fn sweep() {
    println!(
        "\n| sweep | runs | seconds on one thread | on two | ratio |\n|---|---:|---:|---:|---:|"
    );
    for (name, study, enactments, replications) in simulated::SWEEPS {
        let run = |threads| simulated::sweep(study, enactments, replications, threads);
        let rounds: Vec<_> = (0..ROUNDS).map(|_| [1, 2].map(run)).collect();
        let [one, two] =
            [0, 1].map(|at| median(rounds.iter().map(|round| round[at].1).collect()).as_secs_f64());
        println!("| {name} | {} | {one:.2} | {two:.2} | {:.2} |", rounds[0][0].0, one / two);
    }
}

fn verify() {
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| (verifying::stateright(), verifying::handsel(8, verifying::INDEPENDENT)))
        .collect();
    let ((states, _), (verified, _)) = &rounds[0];
    assert_eq!(verified.states.to_u64(), Some(*states as u64));
    let theirs = median(rounds.iter().map(|(theirs, _)| theirs.1).collect()).as_secs_f64();
    let ours = median(rounds.iter().map(|(_, ours)| ours.1).collect()).as_secs_f64();
    println!("\n| 8 purchases, {states} states | seconds | × stateright |\n|---|---:|---:|");
    println!("| stateright | {theirs:.2} | 1 |\n| Handsel | {ours:.4} | {:.0} |", theirs / ours);
    println!("\n| 20 purchases | states | seconds |\n|---|---:|---:|");
    for shape in verifying::SHAPES {
        let (verified, times): (Vec<_>, _) =
            (0..ROUNDS).map(|_| verifying::handsel(20, shape)).unzip();
        println!("| {} | {} | {:.3} |", shape.0, verified[0].states, median(times).as_secs_f64());
    }
}

fn load() {
    println!("\n| 100 messages, 20 outcomes | ms to the first advice |\n|---|---:|");
    for (name, shape) in loading::SHAPES {
        let text = loading::text(shape);
        let elapsed = median((0..ROUNDS).map(|_| loading::first_advice(&text)).collect());
        println!("| {name} | {:.1} |", elapsed.as_secs_f64() * 1e3);
    }
}

/// The files go in the system's folder for temporary ones, which should be on a real disk.
fn journaled() {
    let workload = Workload { purchases: 100_000, in_flight: 1_000 };
    let round = |_| {
        let folder = tempfile::tempdir().expect("there is room");
        let [bare, full, empty] =
            ["bare.db", "full.db", "empty.db"].map(|name| folder.path().join(name));
        [
            journal::bare_inserts(workload, &bare).expect("SQLite writes"),
            journal::synced_moves(workload, &full),
            journal::bare_reads(&full).expect("SQLite reads"),
            journal::replay(workload, &full),
            journal::recovery(1_000, &empty),
            journal::recovery(1_000, &full),
        ]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let seconds = |at: usize| median(rounds.iter().map(|round| round[at]).collect()).as_secs_f64();
    let rate = |at: usize| workload.messages() as f64 / seconds(at) / 1e3;
    println!("\n| thousand moves a second | bare SQLite | Handsel | ratio |\n|---|---:|---:|---:|");
    for (name, bare) in [("synced", 0), ("read back", 2)] {
        println!(
            "| {name} | {:.0} | {:.0} | {:.2} |",
            rate(bare),
            rate(bare + 1),
            rate(bare + 1) / rate(bare)
        );
    }
    println!("\n| finished enactments | ms to recover 1,000 open ones |\n|---:|---:|");
    for (finished, at) in [(0, 4), (workload.purchases, 5)] {
        println!("| {finished} | {:.1} |", seconds(at) * 1e3);
    }
}
