//! Runs the benchmarks whose names are given, or all of them, and prints Markdown tables.

use std::time::Duration;

use handsel_bench::workload::Workload;
use handsel_bench::{checked, loading, peers};

const ROUNDS: usize = 5;

type Contender = (&'static str, fn(Workload) -> Duration);

const CONTENDERS: [Contender; 6] = [
    ("ractor", peers::ractor::run),
    ("kameo", peers::kameo::run),
    ("actix", peers::actix::run),
    ("a plain queue", peers::queue::run),
    ("Handsel, default agents", checked::default_agents),
    ("Handsel, written agents and an async policy", checked::written_agents),
];

fn main() -> Result<(), String> {
    let benchmarks: [(&str, fn()); 3] =
        [("purchase", || purchase(1_000)), ("single", || purchase(1)), ("loading", load)];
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

fn load() {
    println!("\n| 100 messages, 20 outcomes | ms to the first advice |\n|---|---:|");
    for (name, shape) in loading::SHAPES {
        let text = loading::text(shape);
        let elapsed = median((0..ROUNDS).map(|_| loading::first_advice(&text)).collect());
        println!("| {name} | {:.1} |", elapsed.as_secs_f64() * 1e3);
    }
}
