use handsel_agents::Builder;
use handsel_engine::{CommitmentState, Duration};
use handsel_policies::{
    Answer, Cooperative, Eager, Person, PolicyError, PolicyExt, Program, Random, Scripted,
    Situation, from_async,
};

use super::builder;
use crate::rig::{Log, ORDER, START};

const SWAP: &str = "protocol Swap {
  roles a, b
  commitment ca: a -> b if give_b then give_a
  commitment cb: b -> a if give_a then give_b
  initially { create ca; create cb }
  message quit: a -> b { requires not give_a; cancel ca }
  message chat: a -> b
  message idle: a -> b repeat { requires idle or chat }
  message give_a: a -> b
  message give_b: b -> a
  final give_a and give_b
}";

async fn moves(host: Builder) -> Vec<String> {
    let log = Log::default();
    host.observer(log.observer()).build().unwrap().run(1, 1).await.unwrap();
    log.moves()
}

#[tokio::test]
async fn the_default_agent_discharges_first_and_stops_when_final_holds() {
    assert_eq!(moves(builder(SWAP)).await, ["give_a", "give_b"]);
}

#[tokio::test]
async fn an_eager_agent_goes_on_but_makes_no_move_that_changes_nothing() {
    assert_eq!(
        moves(builder(SWAP).policy("a", Eager)).await,
        ["quit", "give_b", "chat", "idle", "give_a"]
    );
}

#[tokio::test]
async fn priority_breaks_ties() {
    let chats_first = Cooperative.priority(["chat", "give_a"]);
    assert_eq!(moves(builder(SWAP).policy("a", chats_first)).await, ["chat", "give_b", "give_a"]);
}

#[tokio::test]
async fn a_patient_agent_lets_the_other_go_first_and_then_acts() {
    let patient = || Cooperative.patient(Duration::hours(1));
    assert_eq!(moves(builder(SWAP).policy("a", patient())).await, ["give_b", "give_a"]);

    let host = builder(SWAP).default_policy(patient()).build().unwrap();
    assert_eq!(host.run(1, 1).await.unwrap().complete, 1);
    assert!(host.now() >= START + Duration::hours(1));
}

#[tokio::test]
async fn a_scripted_agent_sends_its_list_with_its_values() {
    let script =
        Scripted::new(["ask"]).then("pay").with("amount", 4).then("pay").with("amount", "1.50");
    let sent =
        moves(builder(ORDER).policy("buyer", script).policy("seller", Scripted::new(["quote"])))
            .await;
    assert_eq!(sent[2..], [r#"pay{"amount":"4"}"#, r#"pay{"amount":"1.50"}"#, "expired(deliver)"]);
}

#[tokio::test]
async fn a_defector_breaks_its_share_of_promises() {
    let host = builder(ORDER)
        .policy("seller", Scripted::new(["quote", "ship"]).defecting(0.3))
        .build()
        .unwrap();
    let deliver = &host.run(1_000, 100).await.unwrap().commitments["deliver"];
    let (kept, broken) =
        (deliver[&CommitmentState::Discharged], deliver[&CommitmentState::Violated]);
    assert!(kept + broken == 1_000 && (250..350).contains(&broken), "{deliver:?}");
}

#[tokio::test]
async fn a_defector_does_not_perform_late_either() {
    let defector = Scripted::new(["quote", "ship"]).defecting(1.0);
    let sent = moves(builder(ORDER).policy("seller", defector)).await;
    assert_eq!(sent[3..], ["violated(deliver)", "violated(amends)"]);
}

#[tokio::test]
async fn random_agents_come_to_every_end() {
    let summary = builder(ORDER)
        .default_policy(Random::default())
        .build()
        .unwrap()
        .run(500, 100)
        .await
        .unwrap();
    assert_eq!(summary.commitments["deliver"].len(), 3, "{summary:?}");
}

#[tokio::test(start_paused = true)]
async fn a_fallback_takes_over_from_an_error_a_panic_and_a_timeout() {
    let fails = from_async(|_| async { Err(PolicyError::failed("down")) });
    let panics = |_: &Situation| -> Answer { panic!("down") };
    let hangs = from_async(|_| std::future::pending()).timeout(std::time::Duration::from_secs(1));
    let host =
        builder(SWAP).policy("a", fails.fallback(panics).fallback(hangs).fallback(Cooperative));
    let summary = host.build().unwrap().run(1, 1).await.unwrap();
    assert_eq!((summary.complete, summary.policy_failures), (1, 0));
}

#[tokio::test]
async fn a_policy_that_admits_nonsense_is_explained() {
    let wrong_name = |situation: &Situation| {
        situation.candidates().map(|it| it.admit().with("itme", "x")).collect()
    };
    let no_value = |situation: &Situation| situation.candidates().map(|it| it.admit()).collect();
    for (host, expected) in [
        (
            builder(ORDER).policy("buyer", wrong_name),
            "unknown parameter `itme`; did you mean `item`?",
        ),
        (builder(ORDER).policy("buyer", no_value), "the policy gave no `item`, of type text"),
    ] {
        let report = host.build().unwrap().run(1, 1).await.unwrap().troubled.remove(0);
        assert_eq!(
            report.waits[0].holds[0].to_string(),
            format!("`ask` cannot be done: {expected}")
        );
    }
}

#[tokio::test]
async fn a_person_is_asked_again_after_a_slip() {
    let typed = "nonsense\nASK\nlamp\n1\nten\n4\nwait 1h\npay\n6\n";
    let (output, mut screen) = tokio::io::duplex(1 << 16);
    let host = builder(ORDER).policy("seller", Scripted::new(["quote", "ship"]));
    let sent = moves(host.policy("buyer", Person::new(typed.as_bytes(), output))).await;
    assert_eq!(sent[2..4], [r#"pay{"amount":"4"}"#, r#"pay{"amount":"6"}"#]);

    let mut shown = vec![0; 1 << 16];
    let length = tokio::io::AsyncReadExt::read(&mut screen, &mut shown).await.unwrap();
    let shown = String::from_utf8_lossy(&shown[..length]);
    for expected in ["1) ask", "type a number or a name", "expected money", "quote.price = 10"] {
        assert!(shown.contains(expected), "{shown}");
    }
}

#[tokio::test]
async fn a_program_that_misbehaves_is_a_named_failure() {
    for (script, expected) in [
        ("read line", "the program has exited"),
        ("while read line; do echo hello; done", "wrote \"hello\", not a JSON object"),
        (
            r#"read line; echo '{"id":1,"admit":[{"candidate":"aks"}]}'; cat >/dev/null"#,
            "did you mean `ask`?",
        ),
    ] {
        let mut command = std::process::Command::new("sh");
        command.args(["-c", script]);
        let host = builder(ORDER).policy("buyer", Program::spawn(command).unwrap());
        let host = host.policy_timeout(std::time::Duration::from_secs(30)).build().unwrap();
        host.start().await.unwrap();
        host.settle().await.unwrap();
        let failure = host.summary().first_policy_failure.unwrap();
        assert!(failure.contains(expected), "{failure}");
    }
}

#[tokio::test]
async fn the_default_agent_pays_in_instalments() {
    let text = "protocol P { roles a, b; commitment c: a -> b then sum(pay.amount) >= 100; initially { create c }
        message pay(amount: money): a -> b repeat { requires active(c) and pay.amount > 0 and pay.amount <= 30 } }";
    let summary = builder(text).build().unwrap().run(1, 1).await.unwrap();
    assert_eq!(summary.commitments["c"][&CommitmentState::Discharged], 1);
}

#[tokio::test]
async fn the_default_agent_gives_away_no_field_that_it_is_not_shown() {
    for (relation, expected) in [(">=", Some(r#"bid{"amount":"10000"}"#)), ("==", None)] {
        let (log, text) = (Log::default(), format!("protocol P {{ roles seller, house, bidder
            message reserve(price: money): seller -> house
            message bid(amount: money): bidder -> house {{ requires bid.amount {relation} reserve.price }} }}"));
        let host = builder(&text).outside("seller").observer(log.observer()).build().unwrap();
        let seller = host.start().await.unwrap().role("seller").unwrap();
        seller.send("reserve", serde_json::json!({ "price": "7351.42" })).await.unwrap();
        host.settle().await.unwrap();
        assert_eq!(log.moves().get(1).map(String::as_str), expected);
    }
}

#[tokio::test]
async fn the_report_keeps_the_reason_of_an_agent_that_also_waits_on_beliefs() {
    let text = format!(
        "{ORDER} agent S plays seller {{ belief b(n: int); initially {{ add b(1) }}; on ask if b(?n) do quote(price: n) }}"
    );
    let host =
        builder(&text).policy("S", from_async(|_| async { Err(PolicyError::failed("down")) }));
    let report = host.build().unwrap().run(1, 1).await.unwrap().troubled.remove(0);
    assert_eq!(report.waits[1].holds[0].to_string(), "its policy failed: down");
}
