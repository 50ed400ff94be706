//! Calendar deadlines, `unless`, `keep`, `paused while` and `per`.

use handsel_engine::{
    CommitmentState, Duration, Enactment, Graph, Move, Protocol, Regime, Source, Time, Trail,
    Value, Viewer,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

struct Play {
    graph: Graph,
    enactment: Enactment,
}

fn hour(hour: i64) -> Time {
    Time::EPOCH + Duration::hours(hour)
}

impl Play {
    fn of(items: &str) -> Self {
        let graph = Graph::new(
            format!("protocol P {{ roles a, b\n{items}\n}}").parse::<Protocol>().unwrap(),
        );
        Self { enactment: Enactment::begin(&graph, Time::EPOCH), graph }
    }

    fn wait(&mut self, until: i64) -> &mut Self {
        while let Some((timeout, _)) = self.enactment.overdue(&self.graph, hour(until)) {
            self.enactment.step(&self.graph, Move::Timeout(timeout), hour(until)).unwrap();
        }
        self
    }

    #[track_caller]
    fn send(&mut self, at: i64, name: &str, values: &[i64]) -> &mut Self {
        let fields: Vec<_> = values.iter().map(|value| Some(Value::Int(*value))).collect();
        let step = Move::Send(self.wait(at).graph.protocol().message(name).unwrap(), &fields);
        self.enactment.step(&self.graph, step, hour(at)).unwrap();
        self
    }

    fn states(&self) -> String {
        let all = self.enactment.obligations(self.graph.protocol(), Viewer::Host);
        let shown = all.iter().map(|it| {
            let due = it
                .due
                .filter(|_| it.state.is_active())
                .map(|due| format!(" until {}", due - Time::EPOCH));
            let number = it.instance.map(|number| format!("#{number} ")).unwrap_or_default();
            format!("{number}{}{}", it.state, due.unwrap_or_default())
        });
        shown.collect::<Vec<_>>().join(", ")
    }
}

const FACTS: &str = "initially { create c }\nmessage x: a -> b\nmessage y: a -> b\nmessage z: a -> b { set x; set y }";

#[test]
fn a_calendar_deadline_ends_with_its_last_day_in_the_zone() {
    let mut play = Play::of(&format!("commitment c: a -> b then x within 1 day\n{FACTS}"));
    assert_eq!(play.states(), "detached until 1d23h59m59s999ms999us");
    play.graph = play.graph.under(Regime { zone: "-05:00".parse().unwrap(), is_lenient: false });
    play.enactment = Enactment::begin(&play.graph, Time::EPOCH);
    assert_eq!(play.states(), "detached until 1d4h59m59s999ms999us");
}

#[test]
fn unless_releases_what_is_not_discharged_in_the_same_round() {
    for (message, state) in [("x", "discharged"), ("y", "released"), ("z", "discharged")] {
        let mut play =
            Play::of(&format!("commitment c: a -> b then x within 9h unless y\n{FACTS}"));
        assert_eq!(play.send(1, message, &[]).states(), state);
    }
}

#[test]
fn what_is_kept_is_violated_by_a_move_and_discharged_by_time() {
    let play = || Play::of(&format!("commitment c: a -> b if x keep not y for 5h\n{FACTS}"));
    assert_eq!(play().send(1, "y", &[]).states(), "conditional");
    assert_eq!(play().send(1, "x", &[]).send(6, "y", &[]).states(), "violated");
    assert_eq!(play().send(1, "x", &[]).send(7, "y", &[]).states(), "discharged");
    assert_eq!(play().send(1, "z", &[]).states(), "violated");
}

#[test]
fn a_constraint_against_violating_what_is_kept_disables_the_breach() {
    let play = Play::of(&format!(
        "commitment c: a -> b keep not y for 5h\nconstraint never violated(c)\n{FACTS}"
    ));
    let why =
        |name| play.enactment.why_not(&play.graph, play.graph.protocol().message(name).unwrap());
    assert!(why("x").is_none() && why("y").is_some());
}

#[test]
fn a_paused_clock_keeps_what_it_had_left() {
    let mut play = Play::of(
        "commitment c: a -> b then done within 8h paused while count(ask) > count(reply)
         initially { create c }
         message ask: a -> b repeat; message reply: b -> a repeat; message done: a -> b",
    );
    assert_eq!(play.send(5, "ask", &[]).wait(50).states(), "detached");
    assert!(play.enactment.node(&play.graph).end().is_some());
    assert_eq!(
        play.send(51, "ask", &[]).send(52, "reply", &[]).send(53, "reply", &[]).states(),
        "detached until 2d8h"
    );
    assert_eq!(play.send(56, "ask", &[]).send(60, "reply", &[]).wait(61).states(), "violated");
}

const BILLS: &str = "commitment due per bill: b -> a then pay within 10h
    message bill: a -> b repeat; message pay: b -> a repeat";

#[test]
fn two_bills_and_one_payment_leave_one_owed() {
    let mut play = Play::of(BILLS);
    assert_eq!(
        play.send(1, "bill", &[]).send(2, "bill", &[]).send(3, "pay", &[]).states(),
        "discharged, #2 detached until 12h"
    );
    let trail = Trail::follow(&play.graph, Source::new("events", "bill, bill, pay")).unwrap();
    let owed =
        trail.enactment.owed_by(play.graph.protocol(), play.graph.protocol().role("b").unwrap());
    assert_eq!((owed.len(), trail.assumed.len()), (1, 0));
}

#[test]
fn a_pause_holds_for_every_instance() {
    let mut play = Play::of(
        &(BILLS.replace("10h", "10h paused while count(hold) > count(resume)")
            + "\nmessage hold: a -> b repeat; message resume: a -> b repeat"),
    );
    play.send(1, "bill", &[]).send(2, "bill", &[]).send(3, "hold", &[]).send(4, "bill", &[]);
    assert_eq!(
        play.send(13, "resume", &[]).states(),
        "#1 detached until 21h, #2 detached until 22h, #3 detached until 23h"
    );
}

#[test]
fn others_see_that_some_instance_has_been_violated() {
    let mut play = Play::of(&format!(
        "{BILLS}\ncommitment sue: a -> b if violated(due) then false\ninitially {{ create sue }}"
    ));
    assert_eq!(
        play.send(1, "bill", &[]).send(5, "bill", &[]).wait(12).states(),
        "detached, #1 violated, #2 detached until 15h"
    );
}

#[test]
fn terms_that_per_cannot_have_are_refused() {
    let mistakes = [
        ("commitment c per bill: a -> b then detached(due)", "only of messages and their fields"),
        ("commitment c per bill: a -> b keep pay for 1d", "does not go with `keep`"),
        ("commitment c per bill by number: a -> b then pay", "unknown field `number`"),
        ("message m(n: int): a -> b; commitment c per m by n: a -> b then pay", "has a field `n`"),
        ("initially { create due }", "which has `per`"),
        ("extend pay { cancel due if bill }", "which has `per`"),
        ("commitment c: a -> b keep pay", "expected `for`"),
    ];
    for (item, cause) in mistakes {
        let error = format!("protocol P {{ roles a, b\n{BILLS}\n{item}\n}}")
            .parse::<Protocol>()
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{item}: {error}");
    }
}

#[derive(Clone, Copy, Debug)]
struct Shape {
    is_matched: bool,
    awaits_goods: bool,
    is_summed: bool,
    can_be_excused: bool,
    pauses: bool,
}

impl Shape {
    fn text(self) -> String {
        let either = |is: bool, text: &'static str| if is { text } else { "" };
        format!(
            "commitment due per bill {}: b -> a {} then {} within 6h {} {}
             message bill(id: int, amount: int): a -> b repeat
             message pay(id: int, amount: int): b -> a repeat
             message goods: a -> b repeat
             message waive(id: int): a -> b repeat {{ release due }}
             message flood: a -> b
             message strike: a -> b
             message resume: a -> b",
            either(self.is_matched, "by id"),
            either(self.awaits_goods, "if goods within 4h"),
            if self.is_summed { "sum(pay.amount) >= bill.amount" } else { "pay" },
            either(self.pauses, "paused while strike and not resume"),
            either(self.can_be_excused, "unless flood"),
        )
    }
}

/// An instance in a plain list, whose clock is wound down hour by hour.
#[derive(Debug)]
struct Bill {
    id: i64,
    left_to_pay: i64,
    state: CommitmentState,
    hours_left: i64,
    is_paid: bool,
    has_goods: bool,
}

fn by_the_book(shape: Shape, moves: &[(i64, &str, i64, i64)]) -> Vec<(CommitmentState, bool)> {
    use CommitmentState::{Conditional, Detached, Discharged, Expired, Released, Violated};
    let (mut bills, mut sent) = (Vec::<Bill>::new(), Vec::new());
    // The payments and the goods that have come before their bill.
    let (mut advances, mut early_goods) = (Vec::<(i64, i64)>::new(), 0);
    let matches = |one: i64, other: i64| !shape.is_matched || one == other;
    let pay = |bill: &mut Bill, amount: i64| {
        bill.left_to_pay -= amount;
        bill.is_paid = !shape.is_summed || bill.left_to_pay <= 0;
        Some(-bill.left_to_pay).filter(|over| shape.is_summed && *over > 0)
    };
    for &(gap, name, id, amount) in moves {
        let is_paused = shape.pauses && sent.contains(&"strike") && !sent.contains(&"resume");
        for bill in bills
            .iter_mut()
            .filter(|it| it.state == Conditional || it.state == Detached && !is_paused)
        {
            bill.hours_left -= gap;
            if bill.hours_left < 0 {
                bill.state = if bill.state == Conditional { Expired } else { Violated };
            }
        }
        sent.push(name);
        let is_ahead = sent.iter().filter(|it| **it == "goods").count() > bills.len();
        let mut oldest = bills.iter_mut().filter(|it| name == "goods" || matches(it.id, id));
        match name {
            "pay" => {
                let mut left = Some(amount);
                for bill in
                    oldest.filter(|it| it.state.is_active() || it.state == Violated && !it.is_paid)
                {
                    left = left.and_then(|amount| pay(bill, amount));
                }
                advances.extend(left.map(|amount| (id, amount)));
            }
            "goods" => match oldest.find(|it| it.state == Conditional) {
                Some(bill) => bill.has_goods = true,
                None => early_goods += i32::from(is_ahead),
            },
            "waive" if let Some(bill) = oldest.find(|it| it.state.is_active()) => {
                bill.state = Released
            }
            "bill" => {
                let (is_paid, has_goods) = (shape.is_summed && amount == 0, !shape.awaits_goods);
                let mut bill = Bill {
                    id,
                    left_to_pay: amount,
                    state: Conditional,
                    hours_left: 4,
                    is_paid,
                    has_goods,
                };
                let is_excused = shape.can_be_excused && sent.contains(&"flood");
                while !bill.is_paid
                    && !is_excused
                    && let Some(at) = advances.iter().position(|it| matches(it.0, id))
                {
                    match pay(&mut bill, advances[at].1) {
                        Some(over) => advances[at].1 = over,
                        None => _ = advances.remove(at),
                    }
                }
                if !bill.is_paid && !is_excused && !has_goods && early_goods > 0 {
                    (bill.has_goods, early_goods) = (true, early_goods - 1);
                }
                bills.push(bill);
            }
            _ => {}
        }
        for bill in bills.iter_mut().filter(|it| it.state.is_active()) {
            if bill.is_paid {
                bill.state = Discharged;
            } else if shape.can_be_excused && sent.contains(&"flood") {
                bill.state = Released;
            } else if bill.has_goods && bill.state == Conditional {
                (bill.state, bill.hours_left) = (Detached, 6);
            }
        }
    }
    bills.iter().map(|bill| (bill.state, bill.state == Violated && bill.is_paid)).collect()
}

proptest! {
    #![proptest_config(Config { cases: 600, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    /// The engine would also refuse a move, were the gauges' guard ever to rule out what happens.
    #[test]
    fn instances_fare_as_in_a_plain_list(
        [is_matched, awaits_goods, is_summed, can_be_excused, pauses] in any::<[bool; 5]>(),
        drawn in prop::collection::vec((0..3_i64, 0..24_usize, 0..2_i64, 0..4_i64), 0..40),
    ) {
        let shape = Shape { is_matched, awaits_goods, is_summed, can_be_excused, pauses };
        let (mut play, mut moves, mut now) = (Play::of(&shape.text()), Vec::<(i64, &str, i64, i64)>::new(), 0);
        let mut told = Vec::new();
        for (gap, kind, id, amount) in drawn {
            let name = match kind { 0..9 => "bill", 9..15 => "pay", 15..20 => "goods", _ => ["waive", "flood", "strike", "resume"][kind - 20] };
            if kind > 20 && moves.iter().any(|(_, sent, ..)| *sent == name) {
                continue;
            }
            now += gap;
            moves.push((gap, name, id, amount));
            let Play { graph, enactment } = &mut play;
            let message = graph.protocol().message(name).unwrap();
            let fields = [id, amount].map(|value| Some(Value::Int(value)));
            let send = Move::Send(message, &fields[..graph.protocol().messages()[message].fields.len()]);
            loop {
                let overdue = enactment.overdue(graph, hour(now)).map(|(timeout, _)| Move::Timeout(timeout));
                let done = enactment.step(graph, overdue.unwrap_or(send), hour(now)).unwrap();
                for change in &done.changes {
                    let at = change.instance.unwrap().get() as usize - 1;
                    told.resize(told.len().max(at + 1), (change.to, false));
                    told[at].0 = change.to;
                }
                done.late.iter().for_each(|late| told[late.instance.unwrap().get() as usize - 1].1 = true);
                if overdue.is_none() {
                    break;
                }
            }
            prop_assert_eq!(&told, &by_the_book(shape, &moves), "after {:?}", moves);
            for state in CommitmentState::ALL {
                let counted: u64 = enactment.instances(graph.protocol()).filter(|it| it.1 == state).map(|it| it.2).sum();
                prop_assert_eq!(counted as usize, told.iter().filter(|it| it.0 == state).count());
            }
        }
    }
}
