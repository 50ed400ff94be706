//! One seed gives one run, however it is driven.

use handsel::journal::{Reader, Selection};
use handsel::policies::Dice;
use handsel::{Builder, Findings, Happening, Record, Scenario, Simulating, Summary, json};

use crate::rig::{live, model, scenario, traced};

/// What a replay can know.
fn totals(summary: &Summary) -> serde_json::Value {
    let Summary { enactments, messages, complete, open, outcomes, commitments, digest, .. } =
        summary;
    json!([enactments, messages, complete, open, outcomes, commitments, digest])
}

/// A seeded walk through the keys that bear on timing and choice.
fn random_scenario(case: u64, files: &[&str]) -> (Scenario, String) {
    let choices: [&[&str]; 8] = [
        &[
            "",
            "policies.all = 'random'",
            "policies.all = 'indifferent:0.3'",
            "policies.all = 'defecting:0.5'",
        ],
        &["", "think = '1h'", "think = '0..2d'", "think = { exponential = '20h' }"],
        &[
            "",
            "network.delay = '1m..30h'",
            "network = { drop = 0.3, resend = '9h' }",
            "network = { delay = '1h', duplicate = 0.4, reorder = 0.4, drop = 0.1 }",
        ],
        &["", "", "crash.after = '0..9d'", "crash = { every = '2d', for = '1h..1d' }"],
        &["", "arrivals.every = '3h'", "arrivals.every = { exponential = '1h' }"],
        &["", "", "until = '3d'"],
        &["max_moves = 40"],
        &["enactments = 25"],
    ];
    let dice = Dice::new(case);
    let lines =
        choices.iter().zip(0..).map(|(lines, key)| lines[dice.with(key).below(lines.len())]);
    let file = files[dice.below(files.len())];
    let text = lines.fold(file.to_owned(), |text, line| text + "\n" + line);
    (scenario(&text), text)
}

const INDEPENDENT: [&str; 5] = [
    "file = 'purchase-returns'",
    "file = 'purchase-reminders'",
    "file = 'exchange'",
    "file = 'tests/cases/exchange.hsl'\nprotocol = 'Timed'",
    "file = 'order'\ncast.seller = 'default'",
];
const WITH_BELIEFS: [&str; 2] = ["file = 'order'", "file = 'loan'"];

#[test]
fn live_and_simulated_runs_agree_where_enactments_share_nothing() {
    for case in 0..80 {
        let (scenario, text) = random_scenario(case, &INDEPENDENT);
        let model = model(&scenario);
        let simulated = model.simulate(case, &Simulating::default()).unwrap();
        assert_eq!(totals(&live(&model, case).summary), totals(&simulated.summary), "{text}");
    }
}

#[test]
fn playing_each_enactment_alone_is_playing_them_in_one_queue() {
    for case in 100..180 {
        let (mut scenario, text) = random_scenario(case, &INDEPENDENT);
        let by_enactment = |scenario: &Scenario| {
            let mut records = traced(&model(scenario), case).1;
            records.sort_by_key(|record| record.number);
            records
        };
        let alone = by_enactment(&scenario);
        assert_eq!(alone, by_enactment(scenario.set("arrivals.at_once", "1000")), "{text}");
    }
}

#[test]
fn threads_change_nothing() {
    let model = model(&scenario(
        "file = 'tests/cases/exchange.hsl'\nprotocol = 'Timed'\nenactments = 3000\nthink = '0..3d'
         policies.all = 'random'\nmeasures.slow = { mean = 'duration' }",
    ));
    let on = |threads| model.simulate(5, &Simulating { threads, ..Simulating::default() }).unwrap();
    let alone = on(1);
    assert!(alone.summary.outcomes.len() > 1 && !alone.summary.troubled.is_empty());
    assert_eq!([on(2), on(16)], [alone.clone(), alone]);
}

#[test]
fn simultaneous_events_give_the_same_records_twice_and_the_same_run_untraced() {
    // All arrive at once, think equally long, and want the same few copies or lamps.
    for file in WITH_BELIEFS {
        let model = model(&scenario(&format!("{file}\nenactments = 120\nthink = '1h'")));
        let (findings, records) = traced(&model, 1);
        let at_one_hour = |record: &&Record| record.time == handsel::START + "1h".parse().unwrap();
        assert!(records.iter().filter(at_one_hour).count() >= 120);
        assert_eq!(traced(&model, 1).1, records);
        assert_eq!(
            model.simulate(1, &Simulating::default()).unwrap().summary.digest,
            findings.summary.digest
        );
        assert_ne!(traced(&model, 2).0.summary.digest, findings.summary.digest);
    }
}

#[track_caller]
fn assert_replays(scenario: &Scenario, seed: u64, text: &str) -> Findings {
    let (folder, model) = (tempfile::tempdir().unwrap(), model(scenario));
    let path = folder.path().join("run.db");
    let amend = |builder: Builder| builder.journal(&path);
    let written = model.simulate(seed, &Simulating { amend: Some(&amend), ..Default::default() });
    let (written, mut replayed) = (written.unwrap(), Vec::new());
    let summary = Reader::open(&path)
        .unwrap()
        .replay(&Selection::default(), |moment| moment.record().map(|it| replayed.extend(it)))
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .summary;
    let unrecorded = model.simulate(seed, &Simulating::default()).unwrap();
    assert_eq!(totals(&summary), totals(&written.summary), "{text}");
    assert_eq!(totals(&summary), totals(&unrecorded.summary), "{text}");
    let moves = |records: Vec<Record>| {
        let is_move = |it: &Record| !matches!(it.happening, Happening::Noop { .. });
        let mut moves: Vec<_> = records.into_iter().filter(is_move).collect();
        moves.sort_by_key(|record| record.number);
        moves
    };
    assert_eq!(moves(replayed), moves(traced(&model, seed).1), "{text}");
    written
}

#[test]
fn a_simulated_journal_replays() {
    let files = [&INDEPENDENT[..], &WITH_BELIEFS, &WITH_BELIEFS].concat();
    for case in 200..240 {
        let (scenario, text) = random_scenario(case, &files);
        assert_replays(&scenario, case, &text);
    }
}

#[test]
fn each_study_replays_and_is_the_same_live() {
    for (study, enactments) in [("market", "150"), ("contract-net", "3"), ("normal-runs", "100")] {
        let mut scenario = Scenario::open(study).unwrap();
        let simulated = assert_replays(scenario.set("enactments", enactments), 3, study);
        let live = live(&model(&scenario), 3);
        assert_eq!(totals(&live.summary), totals(&simulated.summary), "{study}");
        assert_eq!(live.summary.measures, simulated.summary.measures, "{study}");
    }
}
