//! With fields and a clock, the engine accepts the moves that the reference does, to the same
//! effect.

use std::collections::BTreeMap;

use handsel_engine::{
    CommitmentId, Decimal, Duration, Enactment, Graph, Lapse, MessageId, Move, Refusal, Time,
    Timeout, Value,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestCaseResult;

use crate::generate;
use crate::harness::{self, Coverage};
use crate::history::{Entry, History, Status};
use crate::model::{Deadline, Event, Model, Number};

/// A move to try, legal or not.
#[derive(Clone, Debug)]
struct Attempt {
    pick: Index,
    is_timeout: bool,
    /// Hours since the last attempt. It can be negative, as hosts' clocks differ.
    wait: i64,
    /// Whether overdue deadlines are passed first, as a host should.
    catches_up: bool,
    amount: Decimal,
    hours_granted: i64,
}

fn attempts() -> impl Strategy<Value = Attempt> {
    let wait = prop_oneof![3 => Just(0), 4 => 1..=2i64, 1 => -2..=6i64];
    let (is_timeout, catches_up) = (prop::bool::weighted(0.15), prop::bool::weighted(0.75));
    let parts = (any::<Index>(), is_timeout, wait, catches_up, generate::amounts(), -1..=5i64);
    parts.prop_map(|(pick, is_timeout, wait, catches_up, amount, hours_granted)| Attempt {
        pick,
        is_timeout,
        wait,
        catches_up,
        amount,
        hours_granted,
    })
}

#[test]
fn steps_agree_along_timed_walks() {
    let must_see = [
        "accepted",
        "no sends left",
        "a guard is false",
        "a deadline comes first",
        "not due",
        "a move at exactly a deadline",
        "a move dated before the last",
        "deadlines that fall together",
        "a deadline from a field",
        "a deadline that was past before it ran",
        "a return from pending",
        "late performance",
        "a second instance",
        "an emptied cache",
    ];
    let must_see = [&must_see[..], &Status::NAMES].concat();
    let cases = (generate::with_fields(), vec(attempts(), 0..=30), any::<bool>());
    harness::check(600, cases, &must_see, |(model, attempts, is_cacheless), coverage| {
        let protocol = harness::compile(&model)?;
        let graph =
            if is_cacheless { Graph::with_cache_bytes(protocol, 0) } else { Graph::new(protocol) };
        let enactment = Enactment::begin(&graph, time(0));
        let history = History::replay(&model, &[]);
        Walk { graph, enactment, history, coverage }.run(&attempts)
    });
}

struct Walk<'a> {
    graph: Graph,
    enactment: Enactment,
    history: History<'a>,
    coverage: &'a Coverage,
}

impl Walk<'_> {
    fn run(mut self, attempts: &[Attempt]) -> TestCaseResult {
        let mut now = 0;
        self.compare_states()?;
        for attempt in attempts {
            now += attempt.wait;
            while let Some(timeout) = self.compare_overdue(now)?.filter(|_| attempt.catches_up) {
                self.compare_step(Entry::bare(timeout, now))?;
            }
            self.compare_step(attempt.entry(self.history.model, now))?;
        }
        Ok(())
    }

    fn compare_overdue(&self, now: i64) -> Result<Option<Event>, TestCaseError> {
        let expected = self.history.overdue(now);
        prop_assert_eq!(
            self.enactment.overdue(&self.graph, time(now)),
            expected.map(|(event, due)| (timeout(event), time(due))),
            "at {} after {:?}",
            now,
            self.history.entries
        );
        Ok(expected.map(|(event, _)| event))
    }

    fn compare_step(&mut self, entry: Entry) -> TestCaseResult {
        let model = self.history.model;
        let cached = self.graph.cached_nodes();
        self.graph.refresh();
        self.coverage.saw_if(self.graph.cached_nodes() < cached, "an emptied cache");

        let fields = fields(model, entry);
        let step = match entry.event {
            Event::Send(message) => Move::Send(MessageId::new(message), &fields),
            event => Move::Timeout(timeout(event)),
        };
        let actual = self.enactment.step(&self.graph, step, time(entry.at));
        let actual =
            actual.map(|done| Vec::from_iter(done.late.iter().map(|it| it.commitment.index())));

        let earlier = self.history.clone();
        let expected = time_of_effect(&earlier, entry).map(|at| {
            let entries = [&earlier.entries[..], &[Entry { at, ..entry }]].concat();
            self.history = History::replay(model, &entries);
            self.note_coverage(&earlier, entry);
            self.history.late_since(&earlier)
        });
        self.coverage.saw(expected.as_ref().err().unwrap_or(&"accepted"));
        prop_assert_eq!(
            actual.map_err(reason),
            expected,
            "{:?} after {:?}",
            entry,
            earlier.entries
        );
        // After a refusal the history is as it was, so this shows that nothing changed.
        self.compare_states()
    }

    fn compare_states(&self) -> TestCaseResult {
        let Self { enactment, history, .. } = self;
        let (protocol, after) = (self.graph.protocol(), &history.entries);
        let snapshot = harness::snapshot(enactment, protocol);
        prop_assert_eq!(snapshot, harness::expected_snapshot(history), "after {:?}", after);
        prop_assert_eq!(enactment.time(), time(history.time()), "after {:?}", after);

        for event in history.model.events().filter(|&e| history.running_deadline(e).is_some()) {
            let due = enactment.due(protocol, timeout(event));
            prop_assert_eq!(due, history.due(event).map(time), "{} after {:?}", event, after);
        }

        let (mut actual, mut expected) = (BTreeMap::new(), BTreeMap::new());
        for (c, state, count) in enactment.instances(protocol) {
            *actual.entry((c.index(), state.name())).or_insert(0) += count;
        }
        for (c, instances) in history.instances.iter().enumerate() {
            for instance in instances {
                *expected.entry((c, instance.status.name())).or_insert(0) += 1;
            }
            let late = enactment.performed_late(protocol, CommitmentId::new(c));
            let expected_late = instances.last().and_then(|latest| latest.performed_late);
            prop_assert_eq!(late, expected_late.map(time), "c{} late after {:?}", c, after);
        }
        prop_assert_eq!(actual, expected, "after {:?}", after);
        Ok(())
    }

    fn note_coverage(&self, earlier: &History, entry: Entry) {
        let Self { history, coverage, .. } = self;
        let dues = Vec::from_iter(history.model.events().filter_map(|event| earlier.due(event)));
        if let Some(due) = earlier.due(entry.event) {
            let together = dues.iter().filter(|&&other| other == due).count();
            coverage.saw_if(together > 1, "deadlines that fall together");
            coverage.saw_if(due < earlier.time(), "a deadline that was past before it ran");
            let is_from_field =
                matches!(earlier.running_deadline(entry.event), Some(Deadline::By(_)));
            coverage.saw_if(is_from_field, "a deadline from a field");
        } else {
            coverage.saw_if(dues.contains(&entry.at), "a move at exactly a deadline");
            coverage.saw_if(entry.at < earlier.time(), "a move dated before the last");
        }
        coverage.saw_if(!history.late_since(earlier).is_empty(), "late performance");
        for (c, instances) in history.instances.iter().enumerate() {
            let (was, is) = (earlier.status(c), history.status(c));
            let is_new = instances.len() > earlier.instances[c].len();
            let has_returned = was.name() == "pending" && is != was && is.is_active() && !is_new;
            coverage.saw(is.name());
            coverage.saw_if(has_returned, "a return from pending");
            coverage.saw_if(is_new && instances.len() > 1, "a second instance");
        }
    }
}

/// When a move takes effect, or why it is refused.
fn time_of_effect(history: &History, entry: Entry) -> Result<i64, &'static str> {
    match (entry.event, history.overdue(entry.at)) {
        (Event::Send(_), Some(_)) => Err("a deadline comes first"),
        (Event::Send(message), None) if !history.has_sends_left(message) => Err("no sends left"),
        (Event::Send(_), None) if !history.permits(entry) => Err("a guard is false"),
        (Event::Send(_), None) => Ok(entry.at.max(history.time())),
        (timeout, Some((first, due))) if timeout == first => Ok(due.max(history.time())),
        (_, Some(_)) => Err("a deadline comes first"),
        (_, None) => Err("not due"),
    }
}

fn reason(refusal: Refusal) -> &'static str {
    match refusal {
        Refusal::AlreadySent { .. } | Refusal::NoRepeatsLeft { .. } => "no sends left",
        Refusal::Guard { .. } => "a guard is false",
        Refusal::Overdue { .. } => "a deadline comes first",
        Refusal::NotDue { .. } => "not due",
        other => panic!("no generated move deserves this refusal: {other}"),
    }
}

impl Attempt {
    fn entry(&self, model: &Model, at: i64) -> Entry {
        let events = Vec::from_iter(model.events());
        let (sends, timeouts) = events.split_at(model.messages.len());
        let event = *self.pick.get(if self.is_timeout { timeouts } else { sends });
        let amount = match event {
            Event::Send(m) if matches!(model.messages[m].amount, Some(Number::Money)) => {
                self.amount
            }
            _ => self.amount.trunc(),
        };
        Entry { event, at, amount, until: at + self.hours_granted }
    }
}

fn fields(model: &Model, entry: Entry) -> Vec<Option<Value>> {
    let Event::Send(message) = entry.event else { return Vec::new() };
    let amount = match model.messages[message].amount {
        None => return Vec::new(),
        Some(Number::Int) => Value::Int(entry.amount.try_into().expect("amounts are small")),
        Some(Number::Money) => Value::Money(entry.amount),
    };
    vec![Some(amount), Some(Value::Time(time(entry.until)))]
}

/// Hour 0 is not the epoch, so that a clock left unset shows.
fn time(hour: i64) -> Time {
    Time::EPOCH + Duration::hours(1_000 + hour)
}

fn timeout(event: Event) -> Timeout {
    let (commitment, lapse) = match event {
        Event::Expired(c) => (c, Lapse::Expiry),
        Event::Violated(c) => (c, Lapse::Violation),
        Event::Send(_) => unreachable!("a message has no deadline"),
    };
    Timeout { commitment: CommitmentId::new(commitment), lapse }
}
