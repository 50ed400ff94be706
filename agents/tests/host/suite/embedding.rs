use handsel_agents::{Agent, Ending, Happening, Lagged, Proposal, Query, Refused, Rule, Start};
use handsel_engine::{Choice, CommitmentState, Duration, Refusal};
use handsel_policies::{Answer, Eager, PolicyError, Situation, from_async};
use serde_json::{Value, json};

use super::builder;
use crate::rig::{ORDER, RALLY, START};

const SECRET: &str = "protocol Secret {
  roles a, b, c
  commitment owed: a -> c if tell.amount > 5 then done
  message tell(amount: int): a -> b { create owed }
  message nod: c -> a { requires tell }
  message done: a -> c { requires nod }
}";

#[tokio::test]
async fn refusals_are_typed_and_change_nothing() {
    let host = builder(ORDER).outside("buyer").build().unwrap();
    let order = host.start().await.unwrap();
    let buyer = order.role("buyer").unwrap();
    for (message, fields, expected) in [
        ("aks", json!({}), "unknown message `aks`; did you mean `ask`?"),
        ("ask", json!({ "itme": "x" }), "unknown field `itme`; did you mean `item`?"),
        ("ask", json!({}), "`ask` needs `item`, of type text"),
        ("ask", json!({ "item": 5 }), "`ask.item`: expected text, found 5"),
        ("ask", json!(["lamp"]), "the fields of `ask` must be a JSON object"),
        ("quote", json!({ "price": 1 }), "only `seller` sends `quote`"),
    ] {
        assert_eq!(buyer.send(message, fields).await.unwrap_err().to_string(), expected);
    }
    let early = buyer.send("pay", json!({ "amount": 1 })).await;
    assert!(matches!(early, Err(Refused::Move(Refusal::Guard { .. }))));
    let usurped = order.role("seller").unwrap().send("quote", json!({ "price": 1 })).await;
    assert!(matches!(usurped, Err(Refused::PlayedByAgent { .. })));
    assert!(matches!(order.role("byer"), Err(Refused::Unknown(_))));
    assert_eq!(order.report().await.unwrap().sequence, 0);
}

#[tokio::test]
async fn of_two_crossing_proposals_one_is_stale() {
    let host = builder(RALLY).outside("left").outside("right").build().unwrap();
    let rally = host.start().await.unwrap();
    let (left, right) = (rally.role("left").unwrap(), rally.role("right").unwrap());
    let (saw, advice) = left.advice_at().await.unwrap();
    assert_eq!((saw, advice.choice), (0, Choice::UnclearNonlocal));
    let propose = |message| Proposal::new(message, json!({ "n": 1 })).only_at(saw);
    assert_eq!(right.propose(propose("pong")).await.unwrap().sequence, 1);
    assert_eq!(
        left.propose(propose("ping")).await.unwrap_err(),
        Refused::Stale { saw: 0, current: 1 }
    );
}

#[tokio::test]
async fn an_agent_whose_answer_is_stale_decides_again() {
    let gate = std::sync::Arc::new(tokio::sync::Semaphore::new(0));
    let opened = gate.clone();
    let echoes_once = from_async(move |situation| {
        let heard = situation.field("ping", "n").cloned().filter(|_| !situation.holds("pong"));
        let answer = heard.zip(situation.named("pong")).map(|(n, pong)| pong.admit().with("n", n));
        let gate = gate.clone();
        async move {
            let _permit = gate.acquire().await.map_err(PolicyError::failed)?;
            Ok(answer.into_iter().collect::<Answer>())
        }
    });
    let host = builder(RALLY).outside("left").policy("right", echoes_once).build().unwrap();
    let rally = host.start().await.unwrap();
    let left = rally.role("left").unwrap();
    for n in [1, 2] {
        left.send("ping", json!({ "n": n })).await.unwrap();
        tokio::task::yield_now().await;
    }
    opened.add_permits(1);
    assert_eq!(left.wait_for("pong").await.unwrap()["n"], 2);
}

#[tokio::test]
async fn fields_are_shown_only_to_senders_and_receivers() {
    let peeks = |situation: &Situation| -> Answer {
        assert_eq!((situation.field("tell", "amount"), situation.fields().count()), (None, 0));
        assert!(!serde_json::to_string(situation).unwrap().contains("424242"));
        situation.candidates().map(|candidate| candidate.admit()).collect()
    };
    let host = builder(SECRET).outside("a").policy("c", peeks).build().unwrap();
    let secret = host.start().await.unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|role| secret.role(role).unwrap());
    let streams = [(b.subscribe(), true), (c.subscribe(), false), (secret.subscribe(), true)];
    a.send("tell", json!({ "amount": 424_242 })).await.unwrap();
    host.settle().await.unwrap();
    assert_eq!(host.summary().first_policy_failure, None);
    a.send("done", Value::Null).await.unwrap();

    assert!(c.wait_for("tell").await.unwrap().is_empty());
    assert_eq!(b.wait_for("tell").await.unwrap()["amount"], 424_242);
    for (position, (mut stream, is_shown)) in streams.into_iter().enumerate() {
        let mut seen = String::new();
        while let Some(record) = stream.next().await {
            seen += &serde_json::to_string(&record.unwrap()).unwrap();
        }
        assert!(seen.contains("\"tell\"") && seen.contains("\"ended\""));
        assert_eq!(
            (seen.contains("424242"), seen.contains("\"decision\"")),
            (is_shown, position > 0)
        );
    }
}

#[tokio::test]
async fn a_slow_subscriber_holds_up_nobody_and_is_told_what_it_missed() {
    let host = builder(RALLY).outside("left").outside("right").build().unwrap();
    let rally = host.start().await.unwrap();
    let (mut records, left) = (rally.subscribe(), rally.role("left").unwrap());
    for n in 1..=300 {
        left.send("ping", json!({ "n": n })).await.unwrap();
    }
    assert_eq!(records.next().await, Some(Err(Lagged(44))));
    let next = records.next().await.unwrap().unwrap();
    assert!(matches!(next.happening, Happening::Sent(sent) if sent.fields["n"] == 45));
}

#[tokio::test]
async fn the_store_is_queried_by_party_state_and_due_time() {
    let host = builder(ORDER).outside("buyer").outside("seller").build().unwrap();
    for (name, amount) in [("ann", 10), ("bob", 4), ("cy", 10)] {
        let order = host.start_with(Start::new().player("buyer", name)).await.unwrap();
        let [buyer, seller] = ["buyer", "seller"].map(|role| order.role(role).unwrap());
        buyer.send("ask", json!({ "item": "lamp" })).await.unwrap();
        seller.send("quote", json!({ "price": 10 })).await.unwrap();
        buyer.send("pay", json!({ "amount": amount })).await.unwrap();
        host.advance(Duration::hours(1)).await.unwrap();
    }
    let found = async |query: Query| {
        let holdings = host.commitments(&query).await.unwrap();
        holdings
            .iter()
            .map(|it| format!("{} to {}", it.obligation.name, it.owed_to[0]))
            .collect::<Vec<_>>()
    };
    let detached = Query::new().debtor("seller").state(CommitmentState::Detached);
    assert_eq!(found(detached).await, ["deliver to ann", "deliver to cy"]);
    assert_eq!(
        found(Query::new().party("bob").active()).await,
        ["deliver to bob", "amends to bob"]
    );
    assert_eq!(
        found(Query::new().due_by(START + Duration::days(3))).await,
        ["deliver to bob", "deliver to ann"]
    );
    assert_eq!(found(Query::new().debtor("ann")).await, [""; 0]);

    let partly_paid = host.commitments(&Query::new().creditor("bob")).await.unwrap().remove(0);
    assert_eq!(partly_paid.obligation.awaits.unwrap(), "paid (4 against 10)");
}

#[tokio::test]
async fn a_report_names_what_is_owed_what_is_broken_and_who_waits_for_whom() {
    let text = "protocol P { roles a, b; commitment c: a -> b then x; initially { create c }
        message x: a -> b { requires y }; message y: b -> a; constraint x }";
    let host = builder(text).policy("b", |_: &Situation| Answer::noop()).build().unwrap();
    let report = host.run(1, 1).await.unwrap().troubled.remove(0);
    assert_eq!((report.ending.clone(), report.complete), (Some(Ending::Quiet), false));
    assert_eq!(report.detached().map(ToString::to_string).collect::<Vec<_>>(), ["a owes b x"]);
    assert_eq!(report.unmet_constraints, ["x"]);
    let waits = report
        .waits
        .iter()
        .map(|it| format!("{} for {}: {}", it.role, it.waits_for[0], it.holds[0]));
    assert_eq!(waits.collect::<Vec<_>>(), ["a for b: `x` requires y", "b for a: it declines `y`"]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn shutting_down_answers_every_caller_and_drops_every_policy() {
    let held = std::sync::Arc::new(());
    let (weak, (asked, mut was_asked)) =
        (std::sync::Arc::downgrade(&held), tokio::sync::mpsc::unbounded_channel());
    let hangs = from_async(move |_| {
        let held = weak.upgrade();
        asked.send(()).unwrap();
        async move {
            let _held = held;
            std::future::pending().await
        }
    });
    let host = builder(ORDER).policy("buyer", hangs).build().unwrap();
    let (order, mut records) = (host.start().await.unwrap(), host.subscribe());
    let seller = order.role("seller").unwrap();
    let waiting = tokio::spawn(async move { seller.wait_for("ask").await });
    was_asked.recv().await;

    host.shutdown().await;
    assert_eq!(std::sync::Arc::strong_count(&held), 1);
    assert_eq!(waiting.await.unwrap(), Err(Refused::ShutDown));
    assert_eq!(order.ended().await, Err(Refused::ShutDown));
    assert_eq!(host.start().await.unwrap_err(), Refused::ShutDown);
    while records.next().await.is_some() {}
    assert_eq!(order.report().await.unwrap().ending, None);
}

#[tokio::test]
async fn dropping_the_last_handle_stops_the_agents() {
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let order = builder(ORDER).build().unwrap().start().await.unwrap();
    assert!(order.ended().await.unwrap().complete && tasks() > 0);
    drop(order);
    tokio::task::yield_now().await;
    assert_eq!(tasks(), 0);
}

#[tokio::test]
async fn mistakes_in_setting_up_are_named() {
    let shop = || Agent::new("Shop").plays("seller");
    for (host, expected) in [
        (builder(ORDER).outside("byer"), "did you mean `buyer`?"),
        (
            builder(ORDER).policy("seler", Eager),
            "unknown agent or role `seler`; did you mean `seller`?",
        ),
        (builder(ORDER).outside("buyer").policy("buyer", Eager), "played from outside"),
        (builder(ORDER).agent(shop()).cast("buyer", "Shop"), "`Shop` does not play `buyer`"),
        (builder(ORDER).agent(shop()).agent(shop()), "is added twice"),
        (builder(ORDER).agent(Agent::new("Idle")), "plays no role"),
        (builder(ORDER).agent(Agent::declared("Shop")), "unknown agent `Shop`"),
        (builder(ORDER).agent(shop().set("markup", 1)), "unknown parameter `markup`"),
        (builder(ORDER).agent(shop().believes("stock", json!([]))), "unknown belief `stock`"),
        (builder(ORDER).agent(shop().rule(Rule::on("ask").send("qoute"))), "did you mean `quote`?"),
    ] {
        let error = host.build().err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
