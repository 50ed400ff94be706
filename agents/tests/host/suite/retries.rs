//! Message ids, start keys and side effects.

use std::sync::Arc;

use handsel_agents::{Effect, Proposal, Refused, Start};
use handsel_policies::{Answer, Situation};
use parking_lot::Mutex;
use serde_json::json;

use super::builder;
use crate::rig::{Log, ORDER, RALLY};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn racing_retries_make_one_enactment_and_one_message() {
    let log = Log::default();
    let host =
        builder(RALLY).outside("left").outside("right").observer(log.observer()).build().unwrap();
    let tries = (0..20).map(|_| {
        let host = host.clone();
        tokio::spawn(async move {
            let rally = host.start_with(Start::new().key("rally-1")).await.unwrap();
            let ping = Proposal::new("ping", json!({ "n": 1 })).id("first");
            (rally.id(), rally.role("left").unwrap().propose(ping).await.unwrap())
        })
    });
    let mut answers = Vec::new();
    for each in tries.collect::<Vec<_>>() {
        answers.push(each.await.unwrap());
    }
    answers.dedup();
    host.settle().await.unwrap();
    assert_eq!((answers.len(), host.open().len(), log.moves().len()), (1, 1, 1));
}

#[tokio::test]
async fn an_id_that_is_used_for_something_else_is_a_conflict() {
    let host = builder(RALLY).outside("left").outside("right").build().unwrap();
    let start = |player| Start::new().key("k").player("left", player);
    let rally = host.start_with(start("ann")).await.unwrap();
    assert_eq!(
        host.start_with(start("bob")).await.unwrap_err(),
        Refused::Conflict { id: "k".into() }
    );

    assert!(host.start_with(Start::new().key("k")).await.is_err());

    let [left, right] = ["left", "right"].map(|role| rally.role(role).unwrap());
    let proposal = |message, n: i32| Proposal::new(message, json!({ "n": n })).id("a");
    left.propose(proposal("ping", 1)).await.unwrap();
    assert_eq!(left.propose(proposal("ping", 2)).await, Err(Refused::Conflict { id: "a".into() }));
    assert_eq!(
        right.propose(proposal("pong", 2)).await.unwrap().sequence,
        2,
        "each role has its own ids"
    );
    assert_eq!(left.propose(proposal("ping", 1).id("")).await, Err(Refused::BadId));
}

#[tokio::test]
async fn an_effect_is_tried_under_one_key_until_it_succeeds() {
    let (tries, (done, mut is_done)) =
        (Arc::new(Mutex::new(Vec::new())), tokio::sync::mpsc::unbounded_channel());
    let seen = tries.clone();
    let flaky = move |effect: Effect| {
        seen.lock().push(effect);
        let (count, done) = (seen.lock().len(), done.clone());
        async move {
            assert_ne!(count, 2, "the second try panics");
            if count == 1 { Err("down".into()) } else { Ok(done.send(())?) }
        }
    };
    let charges = |situation: &Situation| -> Answer {
        let ask = situation
            .named("ask")
            .map(|ask| ask.admit().with("item", "lamp").effect("charge", json!(5)));
        ask.into_iter().collect()
    };
    let host = builder(ORDER).policy("buyer", charges).effect("charge", flaky).build().unwrap();
    let order = host.start().await.unwrap();
    is_done.recv().await;
    let expected = Effect {
        key: format!("{}/1", order.id()),
        enactment: order.id(),
        name: "charge".into(),
        data: json!(5),
    };
    assert_eq!(*tries.lock(), vec![expected; 3]);
}

#[tokio::test]
async fn a_refused_move_has_no_effect_and_an_unknown_effect_is_refused() {
    let tries = Arc::new(Mutex::new(0));
    let counted = tries.clone();
    let host = builder(ORDER).outside("buyer").effect("mail", move |_| {
        *counted.lock() += 1;
        async { Ok(()) }
    });
    let host = host.build().unwrap();
    let buyer = host.start().await.unwrap().role("buyer").unwrap();
    let (ask, pay) = (
        Proposal::new("ask", json!({ "item": "x" })),
        Proposal::new("pay", json!({ "amount": 1 })),
    );
    assert!(matches!(buyer.propose(pay.effect("mail", json!(1))).await, Err(Refused::Move(_))));
    assert!(matches!(
        buyer.propose(ask.clone().effect("mial", json!(1))).await,
        Err(Refused::Unknown(_))
    ));
    buyer.propose(ask.effect("mail", json!(1))).await.unwrap();
    host.settle().await.unwrap();
    assert_eq!(*tries.lock(), 1);
}

#[tokio::test]
async fn a_value_that_could_not_be_read_back_is_refused() {
    let host = builder("protocol P { roles a, b; message m(v: json): a -> b repeat }")
        .outside("a")
        .build()
        .unwrap();
    let a = host.start().await.unwrap().role("a").unwrap();
    let nested = |depth| (0..depth).fold(json!(0), |inner, _| json!([inner]));
    a.send("m", json!({ "v": nested(100) })).await.unwrap();
    for value in [
        nested(101),
        json!([{ "$serde_json::private::RawValue": 1 }]),
        json!("x".repeat((1 << 20) + 1)),
    ] {
        assert!(matches!(a.send("m", json!({ "v": value })).await, Err(Refused::Value { .. })));
    }
}
