//! Measures and expectations.

use handsel::{Policies, Scenario, Simulating};

use crate::rig::{chain, figure, simulate};

const THREE_SELLERS: &str = "
enactments = 3
meet.seller.pick = 'in-turn'
population.cheap = { agent = 'Seller', params = { price = 0.1, delay = '1h' } }
population.dear = { agent = 'Seller', params = { price = 0.2, delay = '2h' } }
population.late = { agent = 'Seller', params = { price = 7, delay = '45h' } }
";

#[test]
fn each_statistic_is_exact() {
    let findings = simulate(&chain(&format!(
        "{THREE_SELLERS}[measures]
         kept = {{ count = 'discharged(answer)' }}
         part = {{ share = 'complete and messages == 3' }}
         total = {{ sum = 'quote.price', if = 'discharged(answer)' }}
         twice = {{ max = '2 * seller.price' }}
         soonest = {{ min = 'duration' }}
         hours = {{ mean = 'duration', unit = '1h' }}
         of_one = {{ count = 'seller.group == \"dear\"' }}
         nothing = {{ mean = 'quote.price', if = 'not quote' }}"
    )));
    let found: Vec<_> =
        findings.summary.measures.values().map(|it| it.map(|it| it.to_string())).collect();
    let expected = ["2", "1", "0.3", "14", "3600", "16", "1"].map(|it| Some(it.to_owned()));
    assert_eq!(found, [&expected[..], &[None]].concat());
}

#[test]
fn an_expectation_names_the_figures_that_decided_it() {
    let findings = simulate(&chain(&format!(
        "{THREE_SELLERS}measures.nothing = {{ mean = 'quote.price', if = 'not quote' }}
         expect = ['complete == enactments', 'answer.violated == 0', 'nothing >= 0']"
    )));
    assert_eq!(
        findings.unmet().map(ToString::to_string).collect::<Vec<_>>(),
        ["answer.violated == 0 (answer.violated is 1)", "nothing >= 0 (nothing has no value)"]
    );
}

#[test]
fn a_sum_that_cannot_be_exact_is_an_error() {
    let scenario = chain(
        "enactments = 200\nparams.Seller.price = '1000000000000000000000000000'
         measures.takings.sum = 'quote.price'",
    );
    let model = scenario.prepare(&Policies::new()).unwrap();
    let error = model.simulate(0, &Simulating::default()).unwrap_err().to_string();
    assert!(error.contains("takings"), "{error}");
}

fn study(name: &str, settings: &[(&str, &str)]) -> handsel::Findings {
    let mut scenario = Scenario::open(name).unwrap();
    settings.iter().for_each(|(key, value)| _ = scenario.set(key, value));
    simulate(&scenario)
}

#[test]
fn reputation_shuts_out_the_markets_cheats() {
    let (with, without) = (study("market", &[]), study("market", &[("platform.strikes", "1000")]));
    assert_eq!((with.expectations.len(), with.unmet().count()), (2, 0));
    assert!(figure(&without, "cheated") > 5.0 * figure(&with, "cheated"));
}

#[test]
fn the_contract_net_has_exactly_one_winner_a_task_whatever_the_seed() {
    for seed in ["1", "2", "3"] {
        let findings =
            study("contract-net", &[("enactments", "8"), ("network.drop", "0.3"), ("seed", seed)]);
        assert_eq!(["winners", "enactments"].map(|name| figure(&findings, name)), [8.0, 400.0]);
        assert!(figure(&findings, "too_late") > 0.0 && findings.unmet().count() == 0);
    }
}

#[test]
fn preferences_keep_runs_normal() {
    assert_eq!(figure(&study("normal-runs", &[]), "normal"), 1.0);
    let unguided = figure(&study("normal-runs", &[("protocol", "Unguided")]), "normal");
    assert!((0.05..0.6).contains(&unguided), "{unguided}");
}
