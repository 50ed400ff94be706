use handsel_agents::{Clock, EnactmentHandle, Happening, Host, Refused};
use handsel_engine::CommitmentState::{Detached, Discharged, Expired, Violated};
use handsel_engine::{Duration, Obligation, Protocol, Time};
use serde_json::{Value, json};

use super::builder;
use crate::rig::{Log, ORDER, START};

fn promise(deadline: &str) -> String {
    format!(
        "protocol P {{ roles a, b; commitment c: a -> b then keep {deadline}
          message promise(by: time): a -> b {{ create c }}; message keep: a -> b; message other: a -> b }}\n"
    )
}

async fn promised(host: &Host, by: &str) -> EnactmentHandle {
    let enactment = host.start().await.unwrap();
    enactment.role("a").unwrap().send("promise", json!({ "by": by })).await.unwrap();
    enactment
}

async fn commitment(enactment: &EnactmentHandle) -> Obligation {
    enactment.report().await.unwrap().commitments.remove(0)
}

#[tokio::test]
async fn a_move_is_in_time_up_to_and_at_the_deadline() {
    let due = START + Duration::days(3);
    for (ticks, state) in [(-1, Discharged), (0, Discharged), (1, Violated)] {
        let (clock, at) = (Clock::manual(START), due + Duration::from_micros(ticks));
        let host =
            builder(&promise("within 3d")).clock(clock.clone()).outside("a").build().unwrap();
        let enactment = promised(&host, "2030-01-01T00:00:00Z").await;
        // The timer has no chance to run: the ledger itself passes the deadline first.
        clock.set(at);
        enactment.role("a").unwrap().send("keep", Value::Null).await.unwrap();
        let commitment = commitment(&enactment).await;
        assert_eq!(
            (commitment.state, commitment.performed_late),
            (state, (ticks > 0).then_some(at))
        );
    }
}

#[tokio::test]
async fn a_rule_that_fires_at_the_deadline_is_in_time() {
    for (delay, state) in [("3d", Discharged), ("3d1us", Violated)] {
        let agent = format!(
            "agent A plays a {{ on start do promise(by: now); on promise do keep after {delay} }}"
        );
        let summary =
            builder(&(promise("within 3d") + &agent)).build().unwrap().run(1, 1).await.unwrap();
        assert_eq!((summary.messages, summary.commitments["c"][&state]), (2, 1));
    }
}

#[tokio::test]
async fn very_long_deadlines_are_kept_on_the_system_clock_or_refused_at_load() {
    for deadline in ["within 1095d", "within 36500d", "within 3652500d", "by promise.by"] {
        let host = builder(&promise(deadline)).clock(Clock::system()).outside("a").build().unwrap();
        let enactment = promised(&host, "9999-12-30T00:00:00Z").await;
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        let commitment = commitment(&enactment).await;
        assert_eq!(commitment.state, Detached);
        assert!(commitment.due.unwrap() > host.now() + Duration::days(1_000));
    }
    let error = promise("within 9223372036854775807d").parse::<Protocol>().unwrap_err();
    assert!(error.to_string().contains("longer than 10,000 years"));
}

#[tokio::test]
async fn the_longest_deadline_falls_due_on_a_manual_clock() {
    let host = builder(&promise("within 2900000d")).outside("a").build().unwrap();
    let enactment = promised(&host, "2030-01-01T00:00:00Z").await;
    host.advance(Duration::days(2_900_000)).await.unwrap();
    assert_eq!(commitment(&enactment).await.state, Detached);
    host.advance(Duration::TICK).await.unwrap();
    assert_eq!(commitment(&enactment).await.state, Violated);
}

#[tokio::test]
async fn a_clock_that_jumps_forward_and_back_undoes_nothing() {
    let clock = Clock::manual(START);
    let host = builder(&promise("within 3d")).clock(clock.clone()).outside("a").build().unwrap();
    let enactment = promised(&host, "2030-01-01T00:00:00Z").await;
    let (mut records, later) = (enactment.subscribe(), START + Duration::days(30));
    clock.set(later);
    let noticed = records.next().await.unwrap().unwrap();
    let Happening::TimedOut { due, .. } = noticed.happening else { panic!("{noticed:?}") };
    assert_eq!((due, noticed.time), (START + Duration::days(3), later));

    clock.set(START);
    let receipt = enactment.role("a").unwrap().send("keep", Value::Null).await.unwrap();
    assert!(receipt.time >= due);
    assert_eq!(commitment(&enactment).await.state, Violated);
}

#[tokio::test]
async fn a_real_deadline_passes_by_itself() {
    let host =
        builder(&promise("within 20ms")).clock(Clock::system()).outside("a").build().unwrap();
    let a = promised(&host, "2030-01-01T00:00:00Z").await.role("a").unwrap();
    let advice = a.wait_until(|advice| advice.commitments["c"] != Detached).await.unwrap();
    assert_eq!(advice.commitments["c"], Violated);
}

#[tokio::test]
async fn a_deadline_that_is_already_past_is_missed_at_once() {
    let host = builder(&promise("by promise.by")).outside("a").build().unwrap();
    let commitment = commitment(&promised(&host, "2001-01-01T00:00:00Z").await).await;
    assert_eq!(
        (commitment.state, commitment.due),
        (Violated, "2001-01-01T00:00:00Z".parse::<Time>().ok())
    );
}

#[tokio::test]
async fn one_deadline_starts_the_next_from_its_own_due_time() {
    let (clock, log) = (Clock::manual(START), Log::default());
    let host = builder(ORDER)
        .clock(clock.clone())
        .outside("buyer")
        .outside("seller")
        .observer(log.observer());
    let host = host.build().unwrap();
    let (paid, unpaid) = (host.start().await.unwrap(), host.start().await.unwrap());
    for order in [&paid, &unpaid] {
        order.role("buyer").unwrap().send("ask", json!({ "item": "lamp" })).await.unwrap();
        order.role("seller").unwrap().send("quote", json!({ "price": 5 })).await.unwrap();
    }
    paid.role("buyer").unwrap().send("pay", json!({ "amount": 5 })).await.unwrap();
    clock.set(START + Duration::days(100));
    host.settle().await.unwrap();

    assert_eq!(log.names()[5..], ["violated(deliver)", "violated(amends)", "expired(deliver)"]);
    assert_eq!(paid.report().await.unwrap().commitments[1].due, Some(START + Duration::days(17)));
    assert_eq!(commitment(&unpaid).await.state, Expired);
    let late = unpaid.role("buyer").unwrap().send("pay", json!({ "amount": 5 })).await;
    assert!(matches!(late, Err(Refused::Ended(_))));
}

#[tokio::test]
async fn a_deadline_past_the_calendar_never_falls_due() {
    let text = "protocol P { roles a, b; commitment c: a -> b then x within 1000000d
          message again: a -> b repeat { create c }; message x: a -> b }
        agent A plays a { on start do again; on violated(c) do again }";
    let summary = builder(text).build().unwrap().run(1, 1).await.unwrap();
    assert_eq!((summary.commitments["c"][&Violated], summary.commitments["c"][&Detached]), (2, 1));
}
