use std::sync::{Arc, Mutex};

use handsel::engine::Source;
use handsel::{
    Builder, Clock, Duration, Findings, Happening, Model, Policies, Record, START, Scenario,
    Simulating,
};

/// Its agents send `open`, `ask` and `quote`, one after the other.
pub const CHAIN: &str = "
protocol Chain {
  roles buyer, seller
  commitment answer: seller -> buyer if ask then quote within 1d
  message open: seller -> buyer { create answer }
  message ask: buyer -> seller { requires open }
  message quote(price: money, seen: text): seller -> buyer { requires ask }
  final quote
}
agent Seller plays seller {
  param price: money = 10
  param rank = 1
  param delay = 0s
  belief knows(name: text)
  belief sold(count: int)
  initially { add sold(0) }
  on start do open
  on ask if sold(?count)
    do quote(price: price, seen: buyer), remove sold(count), add sold(count + 1) after delay
}";

pub fn scenario(text: &str) -> Scenario {
    Scenario::parse(Source::new("study.toml", text)).unwrap()
}

/// A scenario of [`CHAIN`].
pub fn chain(text: &str) -> Scenario {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    static WRITTEN: std::sync::Once = std::sync::Once::new();
    let file = format!("chain-{}.hsl", std::process::id());
    WRITTEN.call_once(|| std::fs::write(folder.join(&file), CHAIN).unwrap());
    let name = folder.join("study.toml").display().to_string();
    Scenario::parse(Source::new(name, format!("file = \"{file}\"\n{text}"))).unwrap()
}

pub fn model(scenario: &Scenario) -> Model {
    scenario.prepare(&Policies::new()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn simulate(scenario: &Scenario) -> Findings {
    let model = model(scenario);
    model.simulate(model.seed(), &Simulating::default()).unwrap()
}

pub fn traced(model: &Model, seed: u64) -> (Findings, Vec<Record>) {
    let records = Arc::new(Mutex::new(Vec::new()));
    let amend = |builder: Builder| {
        let records = records.clone();
        builder.observer(move |record: &Record| records.lock().unwrap().push(record.clone()))
    };
    let findings = model.simulate(seed, &Simulating { amend: Some(&amend), ..Default::default() });
    (findings.unwrap(), std::mem::take(&mut records.lock().unwrap()))
}

pub fn records(scenario: &Scenario) -> Vec<Record> {
    let model = model(scenario);
    traced(&model, model.seed()).1
}

/// On a host, with tasks and mailboxes.
pub fn live(model: &Model, seed: u64) -> Findings {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (builder, schedule) = model.stage(seed, START).unwrap();
        let host = builder.clock(Clock::manual(START)).seed(seed).build().unwrap();
        model.judge(host.play(&schedule).await.unwrap()).unwrap()
    })
}

/// Who plays `role` in each enactment.
pub fn players(records: &[Record], role: &str) -> Vec<String> {
    let player = |record: &Record| match &record.happening {
        Happening::Started { players, .. } => Some(players[role].to_string()),
        _ => None,
    };
    records.iter().filter_map(player).collect()
}

/// When each `message` took effect, from the start of the simulation.
pub fn times(records: &[Record], message: &str) -> Vec<Duration> {
    let is_it = |record: &&Record| matches!(&record.happening, Happening::Sent(sent) if sent.message == message);
    records.iter().filter(is_it).map(|record| record.time - START).collect()
}

#[track_caller]
pub fn figure(findings: &Findings, name: &str) -> f64 {
    findings.figure(name).unwrap_or_else(|| panic!("{name} has no value")).try_into().unwrap()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, margin: f64) {
    assert!((found - expected).abs() <= margin, "{found} is not {expected} ± {margin}");
}
