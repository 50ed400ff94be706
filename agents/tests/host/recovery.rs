//! A host stops, and another carries on from its journal.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use handsel_agents::journal::JournalError;
use handsel_agents::{
    Agent, BuildError, Builder, Clock, Effect, Happening, Proposal, Query, Refused, Rule, Start,
};
use handsel_engine::{CommitmentState, Duration, Time};
use handsel_policies::{Answer, Dice, Situation};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Log, ORDER, RALLY, START, in_memory, replay, scratch, stored, why};

fn at(path: &Path, text: &str, time: Time) -> Builder {
    in_memory(text).journal(path).clock(Clock::manual(time))
}

#[tokio::test]
async fn deadlines_that_passed_meanwhile_fire_once_each_and_in_order() {
    let (path, later) = (scratch("j.db"), START + Duration::days(30));
    let open = |time| at(&path, ORDER, time).outside("buyer").outside("seller").build().unwrap();
    let host = open(START);
    for amount in [5, 1] {
        let order = host.start().await.unwrap();
        let [buyer, seller] = ["buyer", "seller"].map(|role| order.role(role).unwrap());
        buyer.send("ask", json!({ "item": "lamp" })).await.unwrap();
        seller.send("quote", json!({ "price": 5 })).await.unwrap();
        buyer.send("pay", json!({ "amount": amount })).await.unwrap();
    }
    host.shutdown().await;
    for _ in 0..2 {
        open(later).shutdown().await;
    }
    let timeouts =
        stored(&path).records().into_iter().filter_map(|record| match record.happening {
            Happening::TimedOut { timeout, due, .. } => {
                Some(format!("{timeout} {} {}", due - START, record.time - START))
            }
            _ => None,
        });
    assert_eq!(
        timeouts.collect::<Vec<_>>(),
        ["expired(deliver) 2d 30d", "violated(deliver) 3d 30d", "violated(amends) 17d 30d"]
    );
}

#[tokio::test]
async fn a_retry_across_restarts_gets_the_same_receipt_even_after_the_end() {
    let (path, text) = (
        scratch("j.db"),
        "protocol P { roles a, b; message first(n: int): a -> b; message last: a -> b }; agent B plays b {}",
    );
    let mut receipts = Vec::new();
    for round in 0..3 {
        // The last round is under another protocol, so the ended enactment's must be compiled
        // again.
        let text = if round < 2 { text.to_owned() } else { text.replace("last", "other") };
        let host = at(&path, &text, START + Duration::days(round)).outside("a").build().unwrap();
        let enactment = host.start_with(Start::new().key("order-17")).await.unwrap();
        let a = host.enactment(enactment.id()).await.unwrap().role("a").unwrap();
        let first = |n: i32| Proposal::new("first", json!({ "n": n })).id("m1");
        receipts.push((enactment.id(), a.propose(first(1)).await.unwrap()));
        assert_eq!(a.propose(first(2)).await, Err(Refused::Conflict { id: "m1".into() }));
        if round > 0 {
            let last = a.propose(Proposal::new("last", Value::Null).id("m2")).await.unwrap();
            assert_eq!((last.sequence, last.time), (2, START + Duration::days(1)));
        }
        host.shutdown().await;
    }
    receipts.dedup();
    assert_eq!(
        (receipts.len(), stored(&path).names()),
        (1, vec!["first".to_owned(), "last".to_owned()])
    );
}

#[tokio::test]
async fn recorded_decisions_are_not_asked_again_and_an_unconfirmed_effect_is_retried() {
    let (path, asked, keys) =
        (scratch("j.db"), Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(Vec::new())));
    let open = |provider_is_up: bool| {
        let (asked, keys) = (asked.clone(), keys.clone());
        let policy = move |situation: &Situation| -> Answer {
            asked.fetch_add(1, SeqCst);
            match situation.named("ask") {
                Some(ask) => ask.admit().with("item", "lamp").effect("charge", json!(1)).into(),
                None => Answer::noop_for(Duration::hours(5)).because("too dear"),
            }
        };
        let charge = move |effect: Effect| {
            keys.lock().push(effect.key);
            async move { if provider_is_up { Ok(()) } else { Err("down".into()) } }
        };
        at(&path, ORDER, START).policy("buyer", policy).effect("charge", charge).build().unwrap()
    };
    let host = open(false);
    let id = host.start().await.unwrap().id();
    host.settle().await.unwrap();
    host.shutdown().await;
    let (tries, records) = (keys.lock().len(), stored(&path).records());
    assert_eq!(asked.load(SeqCst), 2);

    for _ in 0..2 {
        let host = open(true);
        host.settle().await.unwrap();
        let reasons = why(&host.enactment(id).await.unwrap().role("buyer").unwrap()).await;
        assert_eq!(reasons, ["`pay` waits until 2027-01-15T13:00:00Z (too dear)"]);
    }
    assert_eq!((asked.load(SeqCst), stored(&path).records()), (2, records));
    assert_eq!(*keys.lock(), vec![format!("{id}/1"); tries + 1]);

    open(true).advance(Duration::hours(5)).await.unwrap();
    assert_eq!(asked.load(SeqCst), 3, "its timer was kept too");
}

const BUSY: &str = "
agent Buyer plays buyer {
  belief seen(amount: money)
  on start do ask(item: \"lamp\") after 1h
  on quote do pay(amount: 1) after 2h
  on pay if not paid do pay(amount: 1) after 7h
  on pay do add seen(sum(pay.amount)) after 30h
}
agent Shop plays seller {
  belief stock(left: int); belief ticks(n: int); belief child(n: int)
  initially { add stock(1); add ticks(0) }
  on ask if stock(?left) and left > 0 do quote(price: 3), remove stock(left), add stock(left - 1)
  on every 5h if ticks(?n) and n < 9 and chance(0.7) do remove ticks(n), add ticks(n + 1)
  on detached(deliver) if chance(0.6) do ship(tracking: \"t\") after 1d
  on violated(deliver) do refund
  on end if stock(?left) do remove stock(left), add stock(left + 1) after 3h
  on quote if not child(_) do start(buyer: \"Buyer\"), add child(1)
}";

#[tokio::test]
async fn restarts_change_nothing_of_what_agents_do() {
    let text = format!("{ORDER}{BUSY}");
    for seed in 0..6 {
        let story = async |restarts: bool| {
            let path = scratch("j.db");
            let mut host = at(&path, &text, START).seed(seed).build().unwrap();
            host.start().await.unwrap();
            for step in 0..40 {
                host.advance(Duration::hours(1 + Dice::new(seed).with(step).below(9) as i64))
                    .await
                    .unwrap();
                if restarts {
                    host.shutdown().await;
                    host = at(&path, &text, host.now()).seed(seed).build().unwrap();
                }
            }
            let beliefs = [("Shop", "stock"), ("Shop", "ticks"), ("Buyer", "seen")];
            let mut believed = Vec::new();
            for (agent, belief) in beliefs {
                believed.push(host.beliefs(agent, belief).await.unwrap());
            }
            let acts = stored(&path)
                .records()
                .into_iter()
                .filter(|it| !matches!(it.happening, Happening::Noop { .. }));
            let mut acts: Vec<_> = acts
                .map(|record| (record.number, record.time, format!("{:?}", record.happening)))
                .collect();
            acts.sort();
            (acts, believed)
        };
        let plain = story(false).await;
        assert!(plain.0.len() > 20);
        assert_eq!(story(true).await, plain, "seed {seed}");
    }
}

#[tokio::test]
async fn open_enactments_keep_their_protocol_and_agents_and_share_beliefs_with_new_ones() {
    let shop = |price: i32| {
        let quote = Rule::on("ask")
            .send(&format!("quote(price: {price})"))
            .believe(&format!("quoted({price})"));
        Agent::new("Shop")
            .plays("seller")
            .belief("quoted", [("price", handsel_engine::Type::Int)])
            .rule(quote)
    };
    let path = scratch("j.db");
    let old = at(&path, ORDER, START)
        .outside("buyer")
        .agent(shop(5).believes("quoted", json!([1])))
        .build()
        .unwrap();
    let id = old.start().await.unwrap().id();
    drop(old);

    let changed = ORDER.replace("within 2d", "within 9d").replace("ask(item", "ask(thing");
    let new = at(&path, &changed, START)
        .outside("buyer")
        .agent(shop(7).believes("quoted", json!([2])))
        .build()
        .unwrap();
    let (kept, fresh) = (new.enactment(id).await.unwrap(), new.start().await.unwrap());
    for (order, field, price) in [(&kept, "item", "5"), (&fresh, "thing", "7")] {
        let buyer = order.role("buyer").unwrap();
        buyer.send("ask", json!({ field: "lamp" })).await.unwrap();
        assert_eq!(buyer.wait_for("quote").await.unwrap()["price"], price);
    }
    let due = new.commitments(&Query::new().due_by(START + Duration::days(99))).await.unwrap();
    assert_eq!(
        due.iter().map(|it| it.obligation.due.unwrap() - START).collect::<Vec<_>>(),
        [2, 9].map(Duration::days)
    );
    assert_eq!(new.beliefs("Shop", "quoted").await.unwrap(), [1, 5, 7].map(|price| json!([price])));

    new.advance(Duration::days(10)).await.unwrap();
    assert_eq!(replay(&path).unwrap().summary.commitments["deliver"][&CommitmentState::Expired], 2);
}

#[tokio::test]
async fn a_belief_whose_columns_have_changed_is_refused_and_nothing_is_written() {
    let (path, agent) = (scratch("j.db"), |columns| {
        format!("{RALLY} agent L plays left {{ belief b({columns}) }}")
    });
    let host = at(&path, &agent("n: int"), START).build().unwrap();
    host.believe("L", "b", json!([1])).await.unwrap();
    drop(host);
    let error = at(&path, &agent("n: text"), START).build().err().unwrap();
    assert!(error.to_string().contains("`b(n: int)` in the journal"), "{error}");
    let host = at(&path, &agent("n: int"), START).build().unwrap();
    assert_eq!(host.beliefs("L", "b").await.unwrap(), [json!([1])]);
    assert_eq!(handsel_agents::journal::Reader::open(&path).unwrap().protocols().unwrap().len(), 1);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn at_shutdown_every_caller_is_answered_and_exactly_the_acknowledged_are_kept() {
    let path = scratch("j.db");
    let open = || at(&path, RALLY, START).outside("left").outside("right").build().unwrap();
    let (host, sent) = (open(), Arc::new(tokio::sync::Semaphore::new(0)));
    let mut callers = Vec::new();
    for _ in 0..100 {
        let (rally, sent) = (host.start().await.unwrap(), sent.clone());
        callers.push(tokio::spawn(async move {
            let (left, mut acknowledged) = (rally.role("left").unwrap(), 0);
            loop {
                match left.send("ping", json!({ "n": acknowledged })).await {
                    Ok(receipt) => acknowledged = receipt.sequence,
                    Err(refused) => return (rally.id(), acknowledged, refused),
                }
                sent.add_permits(1);
            }
        }));
    }
    drop(sent.acquire_many(300).await);
    host.shutdown().await;

    let again = open();
    for caller in callers {
        let (id, acknowledged, refused) = caller.await.unwrap();
        assert_eq!(refused, Refused::ShutDown);
        assert_eq!(
            again.enactment(id).await.unwrap().report().await.unwrap().sequence,
            acknowledged
        );
    }
}

#[tokio::test]
async fn a_full_disk_is_a_refusal_and_nothing_unsynced_is_delivered() {
    let (path, log) = (scratch("j.db"), Log::default());
    let text = format!(
        "{RALLY} agent R plays right {{ on ping if policy heard(ping.n) do pong(n: ping.n) }}"
    );
    let heard = Arc::new(Mutex::new(Vec::new()));
    let noted = heard.clone();
    let listens = move |situation: &Situation| {
        noted.lock().extend(situation.field("ping", "n").cloned());
        Answer::noop()
    };
    let builder = || at(&path, &text, START).outside("left").policy("R", listens.clone());
    let host = builder().journal_limit(60_000).observer(log.observer()).build().unwrap();
    let rally = host.start().await.unwrap();
    let (left, mut acknowledged) = (rally.role("left").unwrap(), 0);
    let refused = loop {
        match left.send("ping", json!({ "n": acknowledged + 1 })).await {
            Ok(receipt) => acknowledged = receipt.sequence,
            Err(refused) => break refused,
        }
    };
    assert!(matches!(&refused, Refused::Journal(why) if why.contains("full")), "{refused}");
    assert_eq!(host.start().await.unwrap_err(), refused);
    assert!(acknowledged > 10 && log.moves().len() as u64 == acknowledged);
    assert!(heard.lock().iter().all(|n| *n <= (acknowledged as i64).into()));

    let again =
        builder().build().unwrap().enactment(rally.id()).await.unwrap().role("left").unwrap();
    assert_eq!(again.send("ping", json!({ "n": 0 })).await.unwrap().sequence, acknowledged + 1);
}

#[tokio::test]
async fn a_second_writer_is_refused_and_readers_are_welcome() {
    let path = scratch("j.db");
    let host = at(&path, ORDER, START).build().unwrap();
    host.run(3, 3).await.unwrap();
    assert!(matches!(
        at(&path, ORDER, START).build(),
        Err(BuildError::Journal(JournalError::Locked))
    ));
    assert_eq!(replay(&path).unwrap().summary, host.summary());
    assert_eq!(host.run(1, 1).await.unwrap().enactments, 4);
}

#[tokio::test]
async fn agents_that_make_up_answers_are_kept_out_of_a_programs_open_enactments() {
    let path = scratch("j.db");
    at(&path, ORDER, START)
        .outside("buyer")
        .build()
        .unwrap()
        .start_with(Start::new().until_quiet())
        .await
        .unwrap();
    assert!(matches!(
        at(&path, ORDER, START).make_up_answers().build(),
        Err(BuildError::LiveJournal(1))
    ));
}

#[tokio::test]
async fn a_move_that_starts_another_enactment_is_not_shown_before_it_is_synced() {
    let text = "protocol P { roles a, b; message ask: a -> b; message quote(t: text): b -> a; message pay: a -> b }
        agent B plays b { param big = \"\"; on ask do quote(t: big), start(a: \"kid\") }";
    let host = at(&scratch("j.db"), text, START).outside("a").journal_limit(700_000);
    let host = host.agent(Agent::declared("B").set("big", "x".repeat(400_000))).build().unwrap();
    let a = host.start().await.unwrap().role("a").unwrap();
    let (quote, asked) = tokio::join!(a.wait_for("quote"), a.send("ask", Value::Null));
    assert!(asked.is_ok() && matches!(quote, Err(Refused::Journal(_))));
}

#[tokio::test]
async fn an_earlier_player_gets_its_roles_policy_and_never_goes_without() {
    let (path, text) = (scratch("j.db"), format!("{ORDER} agent Shop plays seller {{}}"));
    let (never, builder) =
        (|_: &Situation| Answer::noop(), || at(&path, &text, START).outside("buyer"));
    let old =
        builder().agent(Agent::new("Old").plays("seller")).policy("seller", never).build().unwrap();
    let id = old.start().await.unwrap().id();
    drop(old);

    let error = builder().build().err().unwrap().to_string();
    assert!(error.contains("`Old` had a policy"), "{error}");
    for host in [
        builder().policy("seller", never),
        builder().outside("seller").policy("seller", never),
        builder().policy("Old", never),
    ] {
        let host = host.build().unwrap();
        let order = host.enactment(id).await.unwrap();
        let ask = Proposal::new("ask", json!({ "item": "lamp" })).id("1");
        order.role("buyer").unwrap().propose(ask).await.unwrap();
        host.settle().await.unwrap();
        assert_eq!(why(&order.role("seller").unwrap()).await, ["it declines `quote`"]);
    }
}

#[tokio::test]
async fn an_answer_after_the_end_is_not_asked_again() {
    let (path, asked) = (scratch("j.db"), Arc::new(AtomicUsize::new(0)));
    let text = "protocol P { roles a, b; message m: a -> b }
        agent B plays b { belief x(n: int); on end if policy q() do add x(1); on end do add x(2) after 1d }";
    for round in 0..3 {
        let asked = asked.clone();
        let declines =
            move |_: &Situation| Answer::noop().because(asked.fetch_add(1, SeqCst).to_string());
        let host = at(&path, text, START).policy("B", declines).build().unwrap();
        host.start_with(Start::new().key("k")).await.unwrap();
        host.advance(Duration::days(round / 2)).await.unwrap();
    }
    assert_eq!((asked.load(SeqCst), replay(&path).unwrap().summary.enactments), (1, 1));
}
