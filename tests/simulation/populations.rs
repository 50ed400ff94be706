//! Who there is, what they draw, whom they meet and which policies they follow.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use handsel::{Answer, Policies, Simulating, Situation};

use crate::rig::{assert_near, chain, figure, players, records, simulate};

fn meetings(text: &str) -> Vec<(String, String)> {
    let records = records(&chain(text));
    players(&records, "buyer").into_iter().zip(players(&records, "seller")).collect()
}

fn number(name: &str) -> i64 {
    name.rsplit('-').next().unwrap().parse().unwrap()
}

#[test]
fn a_fifth_of_fifty_renege_and_a_larger_share_only_adds_to_them() {
    let with = |share: &str| {
        chain(&format!(
            "enactments = 50\nmeet.seller.pick = 'in-turn'
             [population.sellers]\nagent = 'Seller'\ncount = 50
             kinds.cheats = {{ share = {share}, policy = 'defecting' }}
             [measures]\nby_cheats.count = 'violated(answer) and seller.kind == \"cheats\"'"
        ))
    };
    let findings = simulate(&with("0.2"));
    assert_eq!(["answer.violated", "by_cheats"].map(|name| figure(&findings, name)), [10.0; 2]);
    let cheats = |share| {
        let all = players(&records(&with(share)), "seller").into_iter();
        all.filter(|name| name.starts_with("cheats-")).collect::<BTreeSet<_>>()
    };
    let (few, more) = (cheats("'20%'"), cheats("0.5"));
    assert_eq!((few.len(), more.len(), few.is_subset(&more)), (10, 25, true));
}

#[test]
fn each_member_draws_its_own_parameters() {
    let drawn = |name: &str, spread: &str| {
        let findings = simulate(&chain(&format!(
            "population.s = {{ agent = 'Seller', count = 4000, params.{name} = {spread} }}
             [measures]
             low = {{ min = '{name}', of = 's' }}
             mean = {{ mean = '{name}', of = 's' }}
             high = {{ max = '{name}', of = 's' }}"
        )));
        ["low", "mean", "high"].map(|name| figure(&findings, name))
    };
    for (name, spread, expected, margin) in [
        ("price", "7.5", [7.5, 7.5, 7.5], 0.0),
        ("price", "'5..15'", [5.0, 10.0, 15.0], 0.15),
        ("rank", "'1..3'", [1.0, 2.0, 3.0], 0.05),
        ("rank", "{ one_of = [1, 1, 10] }", [1.0, 4.0, 10.0], 0.2),
        ("price", "{ normal = [100, 20], min = 90, max = 110 }", [90.0, 100.0, 110.0], 0.5),
        ("delay", "'0..100s'", [0.0, 50.0, 100.0], 1.5),
    ] {
        for (found, expected) in drawn(name, spread).into_iter().zip(expected) {
            assert_near(found, expected, margin);
        }
    }
    assert_near(drawn("price", "{ exponential = 10 }")[1], 10.0, 0.5);
    assert_near(drawn("price", "{ lognormal = [10, 0.5] }")[1], 10.0 * 0.125_f64.exp(), 0.3);
}

#[test]
fn beliefs_start_as_given_and_last_across_enactments() {
    let findings = simulate(&chain(
        "enactments = 30
         population.buyers = { plays = 'buyer', count = 7 }
         population.all_known = { agent = 'Seller', count = 2, beliefs.knows = [{ each = 'buyers' }] }
         population.few_known = { agent = 'Seller', beliefs.knows = ['ann', { any = 'buyers' }] }
         meet.seller = 'all_known'
         [measures]
         every = { sum = '1', of = 'all_known', if = 'knows(?name)' }
         few = { sum = '1', of = 'few_known', if = 'knows(?name)' }
         sales = { sum = 'count', of = 'all_known', if = 'sold(?count)' }",
    ));
    assert_eq!(["every", "few", "sales"].map(|name| figure(&findings, name)), [14.0, 2.0, 30.0]);
}

const TWO_SIDES: &str = "population.b = { plays = 'buyer', count = 4 }
                         population.s = { agent = 'Seller', count = 3 }\n";

#[test]
fn all_pairs_meet_once_each_and_listed_meetings_in_their_order() {
    let all = meetings(&format!(
        "{TWO_SIDES}enactments = 12\nmeet.buyer.pick = 'all-pairs'\nmeet.seller.pick = 'all-pairs'"
    ));
    assert_eq!(all.into_iter().collect::<BTreeSet<_>>().len(), 12);
    let listed = meetings(&format!(
        "{TWO_SIDES}meetings = [{{ buyer = 'b-4', seller = 's-1' }}, {{ buyer = 'b-2', seller = 's-3' }}]"
    ));
    assert_eq!(listed, [("b-4".into(), "s-1".into()), ("b-2".into(), "s-3".into())]);
}

#[test]
fn nobody_meets_itself_and_neighbours_are_near_on_a_ring() {
    let pairs = meetings(
        "enactments = 600\npopulation.traders = { plays = ['buyer', 'seller'], count = 20 }
         meet.seller = { near = 'buyer', within = 2 }",
    );
    let gaps = pairs.iter().map(|(buyer, seller)| (number(seller) - number(buyer)).rem_euclid(20));
    assert_eq!(gaps.collect::<BTreeSet<_>>(), [1, 2, 18, 19].into());
}

#[test]
fn a_weight_makes_a_member_likelier() {
    let sellers = meetings(
        "enactments = 2000
         population.s = { agent = 'Seller', count = 10, kinds.big = { count = 1, weight = 9 } }",
    );
    let big = sellers.iter().filter(|(_, seller)| seller.starts_with("big-")).count();
    assert_near(big as f64, 1000.0, 70.0);
}

#[test]
fn a_registered_policy_is_made_for_each_run_and_can_take_real_time() {
    let made = Arc::new(AtomicU64::new(0));
    let counter = made.clone();
    let policies = Policies::new()
        .with("first", move |limit| {
            let (limit, asked) = (limit.ok_or("say how many")?.parse::<u64>()?, AtomicU64::new(0));
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(move |situation: &Situation<'_>| {
                match asked.fetch_add(1, Ordering::Relaxed) < limit {
                    true => situation.candidates().map(|candidate| candidate.admit()).collect(),
                    false => Answer::noop(),
                }
            })
        })
        .with("slow", |_| Ok(Slow));
    let model = chain("enactments = 10\npolicies.buyer = 'first:4'").prepare(&policies).unwrap();
    for run in 1..=2 {
        let summary = model.simulate(0, &Simulating::default()).unwrap().summary;
        assert_eq!((summary.complete, made.load(Ordering::Relaxed)), (4, run));
    }
    let slow = chain("policies.buyer = 'slow'\nmeasures.took.max = 'duration'").prepare(&policies);
    let findings = slow.unwrap().simulate(0, &Simulating::default()).unwrap();
    assert_eq!((findings.summary.complete, figure(&findings, "took")), (1, 0.0));
    let unmade = chain("policies.buyer = 'first'").prepare(&policies).unwrap();
    let error = unmade.simulate(0, &Simulating::default()).unwrap_err().to_string();
    assert!(error.ends_with("line 2, policies.buyer: say how many"), "{error}");
}

struct Slow;

#[handsel::policies::async_trait]
impl handsel::Policy for Slow {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, handsel::PolicyError> {
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        Ok(situation.candidates().map(|candidate| candidate.admit()).collect())
    }
}

#[test]
fn a_short_key_finds_its_population_kind_or_agent() {
    let mut scenario = chain(
        "enactments = 10\nmeet.seller.pick = 'in-turn'\nmeasures.takings.sum = 'quote.price'
         population.s = { agent = 'Seller', count = 10, kinds.dear = { share = 0.1, params.price = 100 } }",
    );
    assert_eq!(figure(&simulate(&scenario), "takings"), 190.0);
    assert_eq!(figure(&simulate(scenario.set("Seller.price", "0.10")), "takings"), 100.9);
    assert_eq!(figure(&simulate(scenario.set("dear.share", "50%")), "takings"), 500.5);
    scenario.set("s.price", "7").set("Seller.price", "1");
    assert_eq!(figure(&simulate(&scenario), "takings"), 505.0);
    assert_eq!(
        figure(&simulate(scenario.set("s.price", "2").set("dear.price", "3")), "takings"),
        25.0
    );
}
