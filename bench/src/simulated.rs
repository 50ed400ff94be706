//! The simulator: the purchase on one thread, large populations, and sweeps.

use std::time::{Duration, Instant};

use handsel::engine::Source;
use handsel::sweep::{Sweep, Sweeping};
use handsel::{CommitmentState, Findings, Policies, Scenario, Simulating};

use crate::checked::{Courier, protocol};
use crate::workload::Workload;

pub fn default_agents(workload: Workload) -> Duration {
    purchases(workload, &[("cast.customer", "default"), ("cast.merchant", "default")])
}

pub fn written_agents(workload: Workload) -> Duration {
    purchases(workload, &[("policies.merchant", "courier")])
}

fn purchases(workload: Workload, settings: &[(&str, &str)]) -> Duration {
    let mut scenario = Scenario::of(protocol());
    scenario.set("enactments", &workload.purchases.to_string());
    settings.iter().for_each(|(key, value)| _ = scenario.set(key, value));
    let (Findings { summary, .. }, elapsed) = timed(&scenario);
    assert_eq!(summary.messages, workload.messages());
    assert_eq!(summary.commitments["settle"][&CommitmentState::Discharged], workload.purchases);
    elapsed
}

/// Making the agents is part of it.
fn timed(scenario: &Scenario) -> (Findings, Duration) {
    let model =
        scenario.prepare(&Policies::new().with("courier", |_| Ok(Courier))).expect("it is sound");
    let started = Instant::now();
    (model.simulate(0, &Simulating::default()).expect("it runs"), started.elapsed())
}

/// Everyone thinks before each move, so all the enactments are open together.
pub const CROWDS: [(&str, &str); 2] = [
    (
        "default",
        r#"
        file = "purchase"
        think = "1h..2h"
        population.buyers.plays = "customer"
        population.sellers.plays = "merchant"
        "#,
    ),
    (
        "rules, parameters and beliefs",
        r#"
        file = "order"
        think = "1h..2h"
        population.buyers = { agent = "Shopper", params.deposit = "5..15" }
        population.sellers = { agent = "Shop", params.handling = "1h..8h" }
        "#,
    ),
];

pub fn crowd(scenario: &str, size: u64) -> Duration {
    let mut scenario = Scenario::parse(Source::new("crowd", scenario)).expect("it is TOML");
    let (all, half) = (size.to_string(), (size / 2).to_string());
    scenario.set("enactments", &all).set("arrivals.at_once", &all);
    scenario.set("buyers.count", &half).set("sellers.count", &half);
    let (findings, elapsed) = timed(&scenario);
    assert_eq!(findings.summary.complete, size);
    elapsed
}

/// A name, a bundled study, the enactments in a run, and the replications.
pub const SWEEPS: [(&str, &str, u64, u64); 2] = [
    ("`market`, 2,000 enactments a run", "market", 2_000, 6),
    ("`normal-runs`, 10 enactments a run", "normal-runs", 10, 2_500),
];

/// Gives the number of runs too. The rows are written to a file.
pub fn sweep(study: &str, enactments: u64, replications: u64, threads: usize) -> (u64, Duration) {
    let mut scenario = Scenario::open(study).expect("it is bundled");
    scenario
        .set("enactments", &enactments.to_string())
        .set("sweep.replications", &replications.to_string());
    let (folder, started) = (tempfile::tempdir().expect("there is room"), Instant::now());
    let sweep = Sweep::new(&scenario, &[], &Policies::new()).expect("it is sound");
    let table = folder.path().join("rows.csv");
    let estimates = sweep
        .run(&Sweeping { threads, table: Some(&table), ..Sweeping::default() })
        .expect("it runs");
    assert_eq!((estimates.runs(), estimates.failed()), (sweep.rows(), 0));
    (estimates.runs(), started.elapsed())
}
