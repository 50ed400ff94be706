//! Arrivals, think times, the network and crashes.

use handsel::{Duration, Happening, START};

use crate::rig::{assert_near, chain, figure, records, simulate, times};

fn hours(all: &[i64]) -> Vec<Duration> {
    all.iter().copied().map(Duration::hours).collect()
}

#[test]
fn arrivals_follow_their_gap_and_stop_short_of_the_horizon() {
    let daily = records(&chain("arrivals.every = '1d'\nuntil = '3d'"));
    assert_eq!(times(&daily, "open"), hours(&[0, 24, 48]));
    let poisson = records(&chain("arrivals.every = { exponential = '1h' }\nenactments = 2000"));
    let last = *times(&poisson, "open").last().unwrap();
    assert_near(last.as_micros() as f64 / 3.6e9, 2000.0, 150.0);
}

#[test]
fn arrivals_wait_for_room() {
    let records = records(&chain("enactments = 5\narrivals.at_once = 2\nthink = '1h'"));
    assert_eq!(times(&records, "open"), hours(&[1, 1, 4, 4, 7]));
}

#[test]
fn what_is_open_at_the_horizon_stays_open() {
    let summary = simulate(&chain("arrivals.every = '1h'\nthink = '1h'\nuntil = '10h'")).summary;
    assert_eq!((summary.enactments, summary.open), (8, 2));
}

#[test]
fn a_simulation_starts_when_it_is_told_to() {
    assert_eq!(records(&chain(""))[0].time, START);
    assert_eq!(records(&chain("start = 2031-05-06"))[0].time.to_string(), "2031-05-06T00:00:00Z");
}

#[test]
fn thinking_comes_before_each_move_and_can_miss_a_deadline_by_a_tick() {
    let slow = |think: &str| {
        chain(&format!("think = '1h'\npopulation.s = {{ agent = 'Seller', think = '{think}' }}"))
    };
    let records = records(&slow("2h"));
    let all = ["open", "ask", "quote"].map(|message| times(&records, message)[0]);
    assert_eq!(all[..], hours(&[2, 3, 5]));
    assert_eq!(figure(&simulate(&slow("1d")), "answer.discharged"), 1.0);
    assert_eq!(figure(&simulate(&slow("1d 1us")), "answer.violated"), 1.0);
}

#[test]
fn a_century_of_waiting_costs_nothing() {
    let records = records(&chain("params.Seller.delay = '36500d'"));
    assert_eq!(times(&records, "quote"), [Duration::days(36_500)]);
}

#[test]
fn a_message_takes_effect_when_it_arrives() {
    let records = records(&chain("network.delay = '2h'"));
    assert_eq!(["open", "ask", "quote"].map(|it| times(&records, it)[0])[..], hours(&[2, 4, 6]));
}

#[test]
fn a_dropped_message_stalls_its_enactment_unless_it_is_sent_again() {
    let lossy = "enactments = 2000\nmeasures.losses.sum = 'lost'\nnetwork.drop = '20%'\n";
    let once = simulate(&chain(&format!("{lossy}measures.asked.share = 'ask'")));
    assert_near(figure(&once, "asked"), 0.64, 0.035);
    assert!(handsel::json!(once.summary.troubled[0]).to_string().contains("\"lost\""));
    let again = simulate(&chain(&format!("{lossy}network.resend = '1s'")));
    assert_eq!(again.summary.complete, 2000);
    assert_near(figure(&again, "losses"), 6000.0 * 0.25, 130.0);
}

#[test]
fn a_duplicate_is_refused_and_changes_nothing_twice() {
    let scenario = chain(
        "enactments = 50\nnetwork = { delay = '1m..1h', duplicate = 1 }
         population.s.agent = 'Seller'
         measures.sales = { sum = 'count', of = 's', if = 'sold(?count)' }
         measures.refusals.sum = 'refused'",
    );
    let findings = simulate(&scenario);
    let found = ["messages", "sales", "refusals"].map(|name| figure(&findings, name));
    assert_eq!(found, [150.0, 50.0, 150.0]);
    let refused = records(&scenario).into_iter().map(|record| record.happening);
    assert_eq!(refused.filter(|it| matches!(it, Happening::Refused { .. })).count(), 150);
}

#[test]
fn a_held_message_is_overtaken() {
    let order = |reorder: &str| {
        let text =
            format!("enactments = 40\narrivals.every = '1s'\nnetwork.delay = '1m'\n{reorder}");
        let opened = records(&chain(&text)).into_iter().filter(
            |record| matches!(&record.happening, Happening::Sent(sent) if sent.message == "open"),
        );
        opened.map(|record| record.number).collect::<Vec<_>>()
    };
    assert!(order("").is_sorted());
    assert!(!order("network.reorder = 0.3").is_sorted());
}

#[test]
fn a_crashed_agent_breaks_its_promise_and_keeps_its_beliefs() {
    let crashing = |crash: &str| {
        simulate(&chain(&format!(
            "enactments = 2\narrivals.every = '10h'\nthink = '1h'
             population.s = {{ agent = 'Seller', crash = {crash} }}
             measures.sales = {{ sum = 'count', of = 's', if = 'sold(?count)' }}"
        )))
    };
    let found = |crash| ["sales", "answer.violated"].map(|name| figure(&crashing(crash), name));
    assert_eq!(found("{ after = '12h' }"), [1.0, 1.0]);
    assert_eq!(found("{ after = '12h', for = '5h' }"), [2.0, 0.0]);
    assert_eq!(found("{ after = '12h', for = '2d' }"), [2.0, 1.0]);
}

#[test]
fn recurring_crashes_take_their_share_of_the_time() {
    let findings = simulate(&chain(
        "enactments = 3000\narrivals.every = '1h'
         population.s = { agent = 'Seller', crash = { every = '1d', for = '6h' } }
         measures.held_up.share = 'duration > 0s'",
    ));
    assert_near(figure(&findings, "held_up"), 0.25, 0.02);
}
