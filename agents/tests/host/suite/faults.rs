//! The ways in which agent systems are known to hang, starve, lose messages or grow.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use handsel_agents::{Cause, Clock, DECISIONS_AT_ONCE, Ending, Happening, Query, Refused, Start};
use handsel_engine::{CommitmentState, Duration, Protocol};
use handsel_policies::{Answer, PolicyError, Random, Situation, from_async};
use serde_json::{Value, json};

use super::builder;
use crate::rig::{Log, ORDER, RALLY, START, why};

const BURSTS: &str = "
agent Left plays left { on start do ping(n: 0); on ping if count(ping) < 500 do ping(n: ping.n + 1) }
agent Right plays right { on start do pong(n: 0); on pong if count(pong) < 500 do pong(n: pong.n + 1) }";

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_agents_burst_at_each_other_through_mailboxes_of_one() {
    let host = builder(&format!("{RALLY}{BURSTS}")).max_open(1).build().unwrap();
    let summary = host.run(3, 100).await.unwrap();
    assert_eq!((summary.enactments, summary.messages), (3, 3_000));

    let _open = host.start().await.unwrap();
    assert_eq!(host.start().await.unwrap_err(), Refused::Overloaded { limit: 1 });
    assert_eq!(host.run(1, 1).await.unwrap_err(), Refused::Overloaded { limit: 1 });
}

#[tokio::test]
async fn a_policy_that_panics_holds_up_only_its_own_enactment() {
    let policy = |situation: &Situation| -> Answer {
        assert_ne!(situation.field("ask", "item"), Some(&"bomb".into()), "it went off");
        situation.named("quote").map(|quote| quote.admit().with("price", 5)).into_iter().collect()
    };
    let host = builder(ORDER).outside("buyer").policy("seller", policy).build().unwrap();
    let (bad, good) = (host.start().await.unwrap(), host.start().await.unwrap());
    for (order, item) in [(&bad, "bomb"), (&good, "lamp")] {
        order.role("buyer").unwrap().send("ask", json!({ "item": item })).await.unwrap();
    }
    assert_eq!(good.role("buyer").unwrap().wait_for("quote").await.unwrap()["price"], "5");
    host.settle().await.unwrap();
    let reasons = why(&bad.role("seller").unwrap()).await;
    assert!(
        reasons[0].starts_with("its policy failed: it panicked")
            && reasons[0].contains("it went off")
    );

    // It is tried again after 1, 2 and 4 seconds.
    host.advance(Duration::seconds(7)).await.unwrap();
    assert_eq!(host.summary().policy_failures, 4);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_never_returns_is_bounded_and_timed_out_while_deadlines_pass() {
    let (clock, asked) = (Clock::manual(START), Arc::new(AtomicUsize::new(0)));
    let counter = asked.clone();
    let hangs = from_async(move |_| {
        counter.fetch_add(1, SeqCst);
        std::future::pending::<Result<Answer, PolicyError>>()
    });
    let text = "protocol P { roles a, b; commitment c: a -> b then m within 1h
        initially { create c }; message m: a -> b { requires active(c) } }";
    let host = handsel_agents::Host::builder(text.parse::<Protocol>().unwrap());
    let host = host.clock(clock.clone()).policy("a", hangs).build().unwrap();
    let mut all = Vec::new();
    for _ in 0..DECISIONS_AT_ONCE + 100 {
        all.push(host.start().await.unwrap());
    }
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    assert_eq!(asked.load(SeqCst), DECISIONS_AT_ONCE);
    assert_eq!(all[0].role("a").unwrap().why().await.unwrap()[0].cause, Cause::Deciding);

    clock.set(START + Duration::hours(2));
    for enactment in &all {
        assert_eq!(
            enactment.ended().await.unwrap().commitments[0].state,
            CommitmentState::Violated
        );
    }
    assert_eq!(host.summary().policy_failures, 0, "the deadlines did not wait for the policies");

    host.settle().await.unwrap();
    let summary = host.summary();
    assert_eq!(summary.policy_failures, DECISIONS_AT_ONCE as u64);
    assert!(summary.first_policy_failure.unwrap().contains("did not answer within 60s"));
    assert_eq!(asked.load(SeqCst), DECISIONS_AT_ONCE, "the stale questions were never put");
}

#[tokio::test]
async fn a_rule_that_is_always_enabled_starves_nobody_and_is_named_at_the_limit() {
    let text = "protocol P { roles a, b
          commitment c: b -> a then pay within 1h
          initially { create c }
          message nag: a -> b repeat
          message hush: b -> a
          message pay: b -> a }
        agent Nagger plays a { on start do nag; rule forever: on nag do nag }";
    let (clock, log) = (Clock::manual(START), Log::default());
    let host =
        builder(text).clock(clock.clone()).outside("b").max_moves(2_000).observer(log.observer());
    let host = host.build().unwrap();
    let enactment = host.start().await.unwrap();
    let b = enactment.role("b").unwrap();
    b.wait_for("nag").await.unwrap();
    let receipt = b.send("hush", Value::Null).await.unwrap();
    clock.set(START + Duration::hours(2));

    let report = enactment.ended().await.unwrap();
    assert_eq!(report.ending, Some(Ending::MoveLimit { limit: 2_000, by: "forever".into() }));
    let timeout = log.names().iter().position(|name| name == "violated(c)").unwrap();
    assert!(receipt.sequence < 2_000 && timeout < log.names().len() - 1);
}

#[tokio::test]
async fn timers_and_starts_that_go_on_for_ever_reach_a_limit() {
    for (rules, ending) in [
        (
            "belief b(t: time); rule tick: on every 1h do add b(now)",
            "`tick` reached the limit of 50 moves",
        ),
        ("on every 1h if chance(0) do ping(n: 1)", "`L` reached the limit of 50 moves"),
        (
            "rule breed: on start do start(right: \"r\")",
            "`breed` reached the limit of 20 enactments started",
        ),
        (
            "rule breed: on end do start(right: \"r\")",
            "`breed` reached the limit of 20 enactments started",
        ),
    ] {
        let host = builder(&format!("{RALLY} agent L plays left {{ {rules} }}"))
            .max_moves(50)
            .max_starts(20);
        let summary = host.build().unwrap().run(1, 1).await.unwrap();
        assert_eq!(summary.limited, 1, "{rules}");
        assert_eq!(summary.troubled[0].ending.as_ref().unwrap().to_string(), ending);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn messages_queued_behind_the_last_are_refused_with_a_reason() {
    let text = "protocol P { roles a, b; define open = not (x or y or z)
        message x: a -> b { requires open }; message y: a -> b { requires open }; message z: a -> b { requires open } }";
    let log = Log::default();
    let host = builder(text).outside("a").observer(log.observer()).build().unwrap();
    let a = host.start().await.unwrap().role("a").unwrap();
    let sends = ["x", "y", "z"].map(|message| {
        let a = a.clone();
        tokio::spawn(async move { a.send(message, Value::Null).await })
    });
    let mut refusals = Vec::new();
    for send in sends {
        refusals.extend(send.await.unwrap().err());
    }
    assert_eq!(refusals, [Refused::Ended(Ending::Exhausted), Refused::Ended(Ending::Exhausted)]);
    let refused =
        log.records().into_iter().filter(|it| matches!(it.happening, Happening::Refused { .. }));
    assert_eq!((refused.count(), log.moves().len()), (2, 1));
}

#[tokio::test]
async fn an_agent_that_does_nothing_says_why() {
    let text = format!(
        "{ORDER} agent Shop plays seller {{
          belief stock(item: text)
          rule stocked: on ask if ask.item != \"\" and stock(ask.item) do quote(price: 5)
          rule later: on ask do quote(price: 6) after 1h
          rule early: on ask do ship(tracking: \"t\")
          rule asked: on ask if policy approve(ask.item) do quote(price: 7) }}"
    );
    let refuses = |_: &Situation| Answer::noop().because("not today");
    let host = builder(&text).outside("buyer").policy("Shop", refuses).build().unwrap();
    let order = host.start().await.unwrap();
    let (buyer, seller) = (order.role("buyer").unwrap(), order.role("seller").unwrap());
    assert_eq!(why(&seller).await, ["no rule is armed"]);
    assert_eq!(why(&buyer).await, ["`ask` is left to a party outside"]);

    buyer.send("ask", json!({ "item": "lamp" })).await.unwrap();
    host.settle().await.unwrap();
    let expected = [
        "it declines `asked` (not today)",
        "`stocked` waits for `stock(ask.item)`, which is false",
        "`later` waits until 2027-01-15T09:00:00Z",
        "`early` cannot fire, as `ship` requires paid",
    ];
    assert_eq!(why(&seller).await, expected);
}

#[test]
fn a_misspelt_event_fails_at_load_with_a_suggestion() {
    let error = format!("{ORDER} agent Shop plays seller {{ on aks do refund }}")
        .parse::<Protocol>()
        .unwrap_err();
    assert!(
        error.to_string().contains("unknown event `aks`")
            && error.to_string().contains("did you mean `ask`?")
    );
}

#[tokio::test]
async fn finished_enactments_are_forgotten_and_a_late_duplicate_revives_none() {
    let host = builder(ORDER).keep_ended(10).build().unwrap();
    let first = host.start().await.unwrap();
    first.ended().await.unwrap();
    assert_eq!(host.run(2_000, 100).await.unwrap().enactments, 2_001);
    assert_eq!(host.commitments(&Query::new()).await.unwrap().len(), 2 * 10);
    let unknown = handsel_agents::Uuid::nil();
    assert_eq!(host.enactment(unknown).await.unwrap_err(), Refused::NoSuchEnactment(unknown));
    assert_eq!((first.report().await.unwrap().number, host.open().len()), (1, 0));

    let host = builder(ORDER).outside("buyer").keep_ended(0).build().unwrap();
    let order = host.start().await.unwrap();
    order.end().await.unwrap();
    let late = order.role("buyer").unwrap().send("ask", json!({ "item": "lamp" })).await;
    assert_eq!((late.unwrap_err(), host.open().len()), (Refused::Ended(Ending::Closed), 0));
}

#[tokio::test]
async fn abandoned_enactments_are_listed_capped_and_timed_out() {
    let host = builder(ORDER)
        .outside("buyer")
        .max_open(2)
        .idle_timeout(Duration::hours(10))
        .build()
        .unwrap();
    let older = host.start().await.unwrap();
    host.advance(Duration::hours(1)).await.unwrap();
    let newer = host.start_with(Start::new().player("buyer", "ann")).await.unwrap();
    let open: Vec<_> =
        host.open().iter().map(|(enactment, since)| (enactment.id(), *since)).collect();
    assert_eq!(open, [(older.id(), START), (newer.id(), START + Duration::hours(1))]);
    assert_eq!(host.start().await.unwrap_err(), Refused::Overloaded { limit: 2 });

    // A running deadline keeps the newer one from being idle.
    newer.role("buyer").unwrap().send("ask", json!({ "item": "lamp" })).await.unwrap();
    host.advance(Duration::hours(20)).await.unwrap();
    assert_eq!(older.report().await.unwrap().ending, Some(Ending::Idle));
    assert_eq!(newer.report().await.unwrap().ending, None);
    host.start().await.unwrap();
}

#[test]
fn a_seed_gives_one_digest_however_the_run_is_watched_or_spread() {
    let digest =
        |seed: u64, random: bool, threads: usize, in_flight: usize, watched: bool, cache: usize| {
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .enable_time()
                .build();
            runtime.unwrap().block_on(async {
                let mut host = builder(ORDER).seed(seed).cache_bytes(cache);
                host = if random { host.default_policy(Random::default()) } else { host };
                host = if watched { host.observer(|_| {}) } else { host };
                let summary = host.build().unwrap().run(1_200, in_flight).await.unwrap();
                (summary.digest, summary.messages, summary.commitments)
            })
        };
    for random in [false, true] {
        let plain = digest(1, random, 1, 100, false, 1 << 20);
        assert_eq!(digest(1, random, 2, 7, true, 1 << 20), plain);
        assert_eq!(digest(1, random, 2, 1_200, false, 2_000), plain);
        assert_ne!(digest(2, random, 1, 100, false, 1 << 20).0, plain.0);
    }
}
