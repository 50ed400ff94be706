use handsel_agents::{Agent, BuildError, Builder, Clock, Ending, Rule, Start};
use handsel_engine::{Duration, Type, Value as Typed};
use handsel_policies::{Answer, Situation, from_async};
use serde_json::{Value, json};

use super::builder;
use crate::rig::{Log, ORDER, RALLY, START, why};

const SHOP: &str = "
agent Buyer plays buyer { on start do ask(item: \"lamp\") }
agent Shop plays seller {
  belief stock(item: text, serial: int)
  belief sold(serial: int)
  initially { add stock(\"lamp\", 1); add stock(\"lamp\", 2); add stock(\"lamp\", 3) }
  on ask if stock(ask.item, ?serial) do quote(price: serial), remove stock(ask.item, serial), add sold(serial)
}";

/// A rally in which the left side has these rules, and the right side keeps still.
fn solo(rules: &str) -> Builder {
    builder(&format!("{RALLY} agent L plays left {{ {rules} }}; agent R plays right {{}}"))
}

/// The numbers that the left side sends.
async fn left(rules: &str) -> Vec<String> {
    let log = Log::default();
    let host = solo(rules).observer(log.observer());
    let summary = host.build().unwrap().run(1, 1).await.unwrap();
    assert_eq!(summary.limited, 0);
    log.moves().iter().map(|each| each.replace("ping{\"n\":", "").replace('}', "")).collect()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_enactments_never_sell_the_same_stock_even_under_a_slow_policy() {
    let slow = from_async(|situation| {
        let answer: Answer = situation.candidates().map(|candidate| candidate.admit()).collect();
        async move {
            tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            Ok(answer)
        }
    });
    let log = Log::default();
    let host = builder(&format!("{ORDER}{SHOP}"))
        .policy("Shop", slow)
        .observer(log.observer())
        .build()
        .unwrap();
    assert_eq!(host.run(50, 50).await.unwrap().messages, 50 + 3);
    let mut quotes: Vec<_> =
        log.moves().into_iter().filter(|each| each.starts_with("quote")).collect();
    quotes.sort();
    assert_eq!(quotes, [1, 2, 3].map(|serial| format!("quote{{\"price\":\"{serial}\"}}")));
    assert_eq!(host.beliefs("Shop", "sold").await.unwrap(), [json!([1]), json!([2]), json!([3])]);
}

#[tokio::test]
async fn a_change_of_belief_frees_the_oldest_waiting_rule() {
    let host = builder(&format!("{ORDER}{SHOP}")).build().unwrap();
    let mut orders = Vec::new();
    for _ in 0..6 {
        orders.push(host.start().await.unwrap());
        host.settle().await.unwrap();
    }
    host.believe("Shop", "stock", json!(["desk", 8])).await.unwrap();
    host.believe("Shop", "stock", json!(["lamp", 9])).await.unwrap();
    host.settle().await.unwrap();
    let mut messages = Vec::new();
    for order in &orders {
        messages.push(order.report().await.unwrap().messages);
    }
    assert_eq!(messages, [2, 2, 2, 2, 1, 1]);
    assert_eq!(host.beliefs("Shop", "stock").await.unwrap(), [json!(["desk", 8])]);
}

#[tokio::test]
async fn removing_a_belief_frees_a_rule_that_it_blocked() {
    let rules = "belief closed(why: int); initially { add closed(1); add closed(2) }
        on start if not closed(_) do ping(n: 1)";
    let host = solo(rules).build().unwrap();
    let rally = host.start().await.unwrap();
    for (reason, messages) in [(1, 0), (2, 1)] {
        host.forget("L", "closed", json!([reason])).await.unwrap();
        host.settle().await.unwrap();
        assert_eq!(rally.report().await.unwrap().messages, messages);
    }
}

#[tokio::test]
async fn beliefs_do_not_change_when_the_move_is_refused() {
    let text = format!(
        "{ORDER} agent B plays buyer {{ belief spent(amount: money)
          on start do ask(item: \"lamp\")
          rule paying: on quote if policy how_much() gives amount do pay(amount: amount), add spent(amount) }}"
    );
    let pays_nothing = |situation: &Situation| -> Answer {
        let admit = |it: handsel_policies::Candidate| match it.name() {
            "pay" => it.admit().with("amount", 0),
            _ => it.admit(),
        };
        situation.candidates().map(admit).collect()
    };
    let host = builder(&text).policy("buyer", pays_nothing).build().unwrap();
    let order = host.start().await.unwrap();
    host.settle().await.unwrap();
    let reasons = why(&order.role("buyer").unwrap()).await;
    assert_eq!(
        reasons,
        ["`paying` cannot be done: `pay` requires conditional(deliver) and pay.amount > 0"]
    );
    assert_eq!(host.beliefs("B", "spent").await.unwrap(), [] as [Value; 0]);
}

#[tokio::test]
async fn conditions_join_negate_and_aggregate_beliefs() {
    let beliefs = "belief b(x: int, y: int); param floor = 2
        initially { add b(1, 5); add b(2, 7); add b(3, 3); add b(4, 7) }";
    for (rule, expected) in [
        ("do ping(n: count(b(_, _)))", "4"),
        ("do ping(n: count(b(_, 7)))", "2"),
        ("do ping(n: sum(y, b(?x, ?y) and x > floor))", "10"),
        ("do ping(n: max(x, b(?x, _)) * 10 + min(y, b(_, ?y)))", "43"),
        ("if b(?x, ?x) do ping(n: x)", "3"),
        ("if b(?x, ?y) and b(?other, y) and other > x do ping(n: x * 10 + other)", "24"),
        ("if b(?x, _) and not b(x + 1, _) do ping(n: x)", "4"),
        ("if b(?x, ?y) and y == min(z, b(_, ?z)) do ping(n: x)", "3"),
        ("if b(9, _) or b(1, 5) do ping(n: 1)", "1"),
        ("if min(x, b(?x, 99)) > 0 do ping(n: 1)", ""),
    ] {
        assert_eq!(
            left(&format!("{beliefs}\non start {rule}")).await.join(" "),
            expected,
            "{rule}"
        );
    }
}

#[tokio::test]
async fn a_sum_too_large_to_compute_fires_nothing_even_under_not() {
    let huge = "belief b(x: int); initially { add b(9223372036854775807); add b(1) }";
    assert_eq!(
        left(&format!("{huge}\non start if not sum(x, b(?x)) > 0 do ping(n: 1)")).await,
        [""; 0]
    );
}

#[tokio::test]
async fn timers_keep_their_beat_and_now_is_waited_for() {
    let stamp = |rules: &'static str| async move {
        let log = Log::default();
        solo(rules).observer(log.observer()).build().unwrap().run(1, 1).await.unwrap();
        let sent = log
            .records()
            .into_iter()
            .filter(|it| matches!(it.happening, handsel_agents::Happening::Sent(_)));
        sent.map(|record| (record.time - START).to_string()).collect::<Vec<_>>()
    };
    assert_eq!(
        stamp("on every 90m if count(ping) < 3 do ping(n: 1)").await,
        ["1h30m", "3h", "4h30m"]
    );
    assert_eq!(stamp("on start if now >= \"2027-01-16T08:00:00Z\" do ping(n: 1)").await, ["1d"]);
    assert_eq!(stamp("on start if now > \"2027-01-16T08:00:00Z\" do ping(n: 1)").await, ["1d1us"]);
    assert_eq!(stamp("on start if now < \"2020-01-01T00:00:00Z\" do ping(n: 1)").await, [""; 0]);
}

#[tokio::test]
async fn chance_keeps_its_rate_and_is_not_drawn_again() {
    let text = format!(
        "{RALLY} agent L plays left {{ on start if chance(0.25) do ping(n: 1) }}
         agent R plays right {{ on start do pong(n: 1); on pong if count(pong) < 5 do pong(n: 1) }}"
    );
    let pings = builder(&text).build().unwrap().run(1_000, 100).await.unwrap().messages - 5 * 1_000;
    assert!((200..300).contains(&pings), "{pings}");
}

#[tokio::test]
async fn each_repeat_of_a_message_is_answered_with_its_own_fields() {
    let text = format!(
        "{RALLY} agent R plays right {{ on ping if ping.n != 2 do pong(n: ping.n * 10) after 1h }}"
    );
    let log = Log::default();
    let host = builder(&text).outside("left").observer(log.observer()).build().unwrap();
    let left = host.start().await.unwrap().role("left").unwrap();
    for n in 1..=3 {
        left.send("ping", json!({ "n": n })).await.unwrap();
    }
    host.advance(Duration::hours(1)).await.unwrap();
    assert_eq!(log.moves()[3..], ["pong{\"n\":10}", "pong{\"n\":30}"]);
}

#[tokio::test]
async fn preferences_decide_among_the_admitted_rules() {
    let text = "protocol P { roles a, b
          message worse: a -> b { requires not better }; message better: a -> b { requires not worse }
          outcome good: better; outcome bad: worse; prefer good > bad }
        agent A plays a { on start do worse; on start do better }";
    assert_eq!(builder(text).build().unwrap().run(1, 1).await.unwrap().outcomes["good"], 1);

    let only_worse =
        |situation: &Situation| situation.named("worse").map(|it| it.admit()).into_iter().collect();
    let host = builder(text).policy("a", only_worse).build().unwrap();
    assert_eq!(host.run(1, 1).await.unwrap().outcomes["bad"], 1);
}

#[tokio::test]
async fn rules_that_send_nothing_outlast_the_end() {
    let text = "protocol P { roles a, b; message m(n: int): a -> b }
        agent B plays b { belief seen(what: text)
          on m do add seen(\"m\"); on end do add seen(\"end\"); on m do add seen(\"later\") after 1d }";
    let host = builder(text).build().unwrap();
    host.start().await.unwrap().ended().await.unwrap();
    assert_eq!(host.beliefs("B", "seen").await.unwrap(), [json!(["end"]), json!(["m"])]);
    host.advance(Duration::days(1)).await.unwrap();
    assert_eq!((host.beliefs("B", "seen").await.unwrap().len(), host.summary().enactments), (3, 1));
}

#[tokio::test]
async fn an_auction_is_one_enactment_for_each_bidder_and_has_one_winner() {
    let text = "protocol Auction { roles seller, bidder
          message call: seller -> bidder
          message bid(price: money): bidder -> seller { requires call }
          message award: seller -> bidder { requires bid } }
        agent Seller plays seller {
          belief invited(name: text); belief offer(name: text, price: money); belief winner(name: text)
          initially { add invited(\"ann\"); add invited(\"bob\"); add invited(\"cy\") }
          on start if bidder == \"nobody\" do start(bidder: name) for each invited(?name)
          on start if invited(bidder) do call
          on bid do add offer(bidder, bid.price)
          on bid if not winner(_) and bid.price == max(p, offer(_, ?p)) do award after 1h, add winner(bidder) }
        agent Bidder plays bidder { param value: money = 1; on call do bid(price: value) }";
    let mut host = builder(text);
    for (name, value) in [("ann", 7), ("bob", 9), ("cy", 9)] {
        host = host.agent(Agent::declared("Bidder").named(name).set("value", value));
    }
    let host = host.build().unwrap();
    host.start_with(Start::new().player("bidder", "nobody").until_quiet()).await.unwrap();
    let summary = host.run(0, 1).await.unwrap();
    assert_eq!((summary.enactments, summary.messages), (4, 3 + 3 + 1));
    assert_eq!(host.beliefs("Seller", "winner").await.unwrap(), [json!(["bob"])]);
}

#[tokio::test]
async fn one_agent_plays_both_roles() {
    let text = format!(
        "{RALLY} agent Both plays left, right {{ belief heard(by: text)
          on start do ping(n: 1); on ping do pong(n: 2); on pong as left do add heard(left) }}"
    );
    let host = builder(&text).build().unwrap();
    assert_eq!(host.run(10, 10).await.unwrap().messages, 20);
    assert_eq!(host.beliefs("Both", "heard").await.unwrap(), [json!(["Both"])]);
}

#[tokio::test]
async fn an_agent_is_built_in_rust() {
    let courier = |situation: &Situation| -> Answer {
        let admit = |it: handsel_policies::Candidate| match it.arguments() {
            [Typed::Text(item)] => it.admit().with("tracking", format!("{item}-1")),
            _ => it.admit(),
        };
        situation.candidates().map(admit).collect()
    };
    let shop = Agent::new("The \"Shop\"")
        .plays("seller")
        .belief("stock", [("item", Type::Text), ("price", Type::Money)])
        .param("markup", Type::Money, "0")
        .set("markup", "0.50")
        .believes("stock", json!(["item", 12]))
        .rule(
            Rule::on("ask")
                .when("stock(ask.item, ?price)")
                .when("price > 0 or price < 0")
                .send("quote(price: price + markup)"),
        )
        .rule(
            Rule::on("detached(deliver)")
                .named("dispatch")
                .ask("book(ask.item) gives tracking")
                .send("ship(tracking: tracking)")
                .forget("stock(ask.item, _)")
                .after(Duration::hours(4)),
        );
    let unguided = builder(ORDER).agent(shop.clone()).build();
    assert!(matches!(unguided, Err(BuildError::NoPolicy { rule, .. }) if rule == "dispatch"));

    let log = Log::default();
    let host = builder(ORDER).agent(shop.policy(courier)).observer(log.observer()).build().unwrap();
    host.run(1, 1).await.unwrap();
    assert_eq!(
        log.moves()[1..],
        [r#"quote{"price":"12.50"}"#, r#"pay{"amount":"12.50"}"#, r#"ship{"tracking":"item-1"}"#]
    );
    assert_eq!(host.now(), START + Duration::hours(4));
    assert!(host.beliefs("The \"Shop\"", "stock").await.unwrap().is_empty());
}

#[tokio::test]
async fn a_rule_that_sends_nothing_counts_every_instance_of_a_commitment() {
    let text = "protocol P { roles a, b; commitment k: a -> b then x
          message make: a -> b repeat { cancel k; create k }; message x: a -> b }
        agent B plays b { belief n(count: int); initially { add n(0) }
          on created(k) if n(?seen) do remove n(seen), add n(seen + 1) }";
    let host = builder(text).outside("a").build().unwrap();
    let a = host.start().await.unwrap().role("a").unwrap();
    for _ in 0..10 {
        a.send("make", Value::Null).await.unwrap();
    }
    host.settle().await.unwrap();
    assert_eq!(host.beliefs("B", "n").await.unwrap(), [json!([10])]);
}

#[tokio::test]
async fn time_goes_on_for_an_agent_while_its_policy_is_at_work() {
    let (clock, gate) = (Clock::manual(START), std::sync::Arc::new(tokio::sync::Semaphore::new(0)));
    let (opened, (asked, mut was_asked)) = (gate.clone(), tokio::sync::mpsc::unbounded_channel());
    let slow = from_async(move |situation| {
        let (answer, gate) =
            (situation.candidates().map(|it| it.admit()).collect::<Answer>(), gate.clone());
        asked.send(()).unwrap();
        async move { Ok(gate.acquire().await.map(|_| answer).unwrap()) }
    });
    let rules = "belief ticked(t: time); on every 1d do add ticked(now)
        on start if now < \"2027-01-15T09:00:00Z\" and policy ok() do ping(n: 1)";
    let host = solo(rules).clock(clock.clone()).policy("L", slow).build().unwrap();
    let rally = host.start().await.unwrap();
    let mut records = rally.subscribe();
    was_asked.recv().await;
    clock.set(START + Duration::days(1));
    while !matches!(
        records.next().await.unwrap().unwrap().happening,
        handsel_agents::Happening::Fired { .. }
    ) {}
    opened.add_permits(1);
    host.settle().await.unwrap();
    assert_eq!(rally.report().await.unwrap().messages, 0, "the condition had turned false");
}

#[tokio::test]
async fn a_later_way_is_taken_when_no_fields_fit_the_first() {
    let text = "protocol P { roles a, b; message m(item: text, price: int): a -> b { requires m.item != \"apple\" } }
        agent A plays a { belief s(item: text); initially { add s(\"apple\"); add s(\"pear\") }
          on start if s(?item) do m(item: item) }";
    assert_eq!(
        builder(text).make_up_answers().build().unwrap().run(1, 1).await.unwrap().messages,
        1
    );
}

#[tokio::test]
async fn quiet_enactments_that_wait_on_beliefs_end_one_by_one() {
    let rules = "belief free(n: int); belief held(n: int); belief never_so(n: int); initially { add free(1) }
        on start if free(?n) do ping(n: n), remove free(n)
        on ping if never_so(_) do ping(n: 0)
        on end if ping do add free(1)";
    assert_eq!(solo(rules).build().unwrap().run(5, 5).await.unwrap().messages, 5);

    let host = solo(rules).build().unwrap();
    let alone = host.start_with(Start::new().until_quiet()).await.unwrap();
    assert_eq!(alone.ended().await.unwrap().ending, Some(Ending::Quiet));
}

#[tokio::test]
async fn a_run_is_not_kept_going_by_the_timer_of_another_enactment() {
    let rules = "belief b(n: int); belief t(n: int); on start if b(_) do ping(n: 1)
        on every 1h if right == \"ticker\" do add t(1)";
    let host = solo(rules).max_moves(20).build().unwrap();
    host.start_with(Start::new().player("right", "ticker")).await.unwrap();
    assert_eq!(host.run(1, 1).await.unwrap().enactments, 1);
}

#[tokio::test]
async fn rules_built_in_rust_recur_keep_to_a_role_and_start_enactments() {
    let on_start = || Rule::on("start").in_role("left").when("right == \"Both\"");
    let both = Agent::new("Both")
        .plays("left")
        .plays("right")
        .belief("guest", [("name", Type::Text)])
        .believes("guest", json!(["ann"]))
        .believes("guest", json!(["bob"]))
        .rule(on_start().start("right: \"cy\""))
        .rule(on_start().start_for_each("right: name", "guest(?name)"))
        .rule(Rule::every(Duration::hours(1)).when("count(ping) < 2").send("ping(n: 1)"));
    let host = builder(RALLY).agent(both).build().unwrap();
    let summary = host.run(1, 1).await.unwrap();
    assert_eq!(
        (summary.enactments, summary.messages, host.now() - START),
        (4, 8, Duration::hours(3))
    );
}
