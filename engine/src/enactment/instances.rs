//! The instances of one commitment with `per`, and which of them a move reaches.

use std::collections::{BTreeMap, BTreeSet};

use super::{Enactment, Move, Refusal};
use crate::commitment::{Change, CommitmentState, Instance, Lapse, Late, Timeout};
use crate::compile::sole;
use crate::graph::Graph;
use crate::ids::MessageId;
use crate::machine::{Consequences, Valuation};
use crate::per::{Gauge, INSTANCES_COUNTED, Route, Template};
use crate::value::{Duration, Time, Value};

/// A template, with the graph that its instances walk.
#[derive(Clone, Copy)]
pub(crate) struct Mould<'g> {
    pub template: &'g Template,
    pub graph: &'g Graph,
}

#[derive(Clone, Debug)]
pub(super) struct Born {
    pub enactment: Enactment,
    key: Option<Value>,
}

impl Born {
    pub fn state(&self, template: &Template) -> CommitmentState {
        self.enactment.state_of(&template.protocol, sole())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Instances {
    /// It hears what all of them hear, and each is born as a copy of it.
    unborn: Enactment,
    next: Instance,
    /// The active ones, and the violated ones that can still be performed.
    pub outstanding: BTreeMap<Instance, Born>,
    /// Those that left at the latest move that reached any. Their due times can still be asked for.
    retired: BTreeMap<Instance, Born>,
    /// By message and key, the instances that have a use for it.
    wanting: BTreeSet<(MessageId, Option<Value>, Instance)>,
    dues: BTreeSet<(Lapse, Time, Instance)>,
    /// How many are conditional, and how many detached.
    active: [u32; 2],
}

const ACTIVE: [CommitmentState; 2] = [CommitmentState::Conditional, CommitmentState::Detached];

fn key_of(key: Option<usize>, fields: &[Option<Value>]) -> Option<Value> {
    fields.get(key?)?.clone()
}

impl Instances {
    pub fn new(mould: Mould<'_>, at: Time) -> Self {
        Self {
            unborn: Enactment::begin(mould.graph, at),
            next: Instance::MIN,
            outstanding: BTreeMap::new(),
            retired: BTreeMap::new(),
            wanting: BTreeSet::new(),
            dues: BTreeSet::new(),
            active: [0; 2],
        }
    }

    pub fn get(&self, number: Instance) -> Option<&Enactment> {
        Some(&self.outstanding.get(&number).or_else(|| self.retired.get(&number))?.enactment)
    }

    /// Of several together, the oldest.
    pub fn first_due(&self, lapse: Lapse) -> Option<(Time, Instance)> {
        let first = self.dues.range((lapse, Time::from_micros(i64::MIN), Instance::MIN)..).next();
        first.filter(|(of, ..)| *of == lapse).map(|(_, due, number)| (*due, *number))
    }

    /// The instances that a move reaches, oldest first. A new one has the next number.
    pub fn reached(&self, template: &Template, step: Move<'_>) -> Vec<Instance> {
        let (message, fields) = match step {
            Move::Send(message, fields) => (message, fields),
            Move::Timeout(timeout) => {
                return Vec::from_iter(self.first_due(timeout.lapse).map(|(_, number)| number));
            }
        };
        match template.route(message) {
            None => Vec::new(),
            Some(Route::Birth { .. }) => vec![self.next],
            Some(Route::All) => self.outstanding.keys().copied().collect(),
            Some(Route::One { key }) => {
                let with = |number| (message, key_of(key, fields), number);
                let oldest = self.wanting.range(with(Instance::MIN)..=with(Instance::MAX)).next();
                Vec::from_iter(oldest.map(|(.., number)| *number))
            }
        }
    }

    /// The instance that a message would reach first, as it stands.
    pub fn hearer(&self, template: &Template, step: Move<'_>) -> Option<&Enactment> {
        Some(self.get(*self.reached(template, step).first()?).unwrap_or(&self.unborn))
    }

    /// The key of the oldest instance that has a use for a message.
    pub fn wanted_key(&self, message: MessageId) -> Option<&Value> {
        let wanting = self.wanting.range((message, None, Instance::MIN)..);
        let wanting = wanting.take_while(|(wanted, ..)| *wanted == message);
        wanting.min_by_key(|(.., number)| *number)?.1.as_ref()
    }

    /// How the gauges would stand after a move.
    pub fn foresee(&self, mould: Mould<'_>, step: Move<'_>) -> Result<Outlook, Refusal> {
        let mut outlook = Outlook { active: self.active, ended: Vec::new() };
        for number in self.reached(mould.template, step) {
            match step {
                Move::Timeout(Timeout { lapse, .. }) => {
                    outlook.follow(lapse.runs_while(), lapse.leads_to());
                }
                Move::Send(message, fields) => {
                    let instance = self.get(number).unwrap_or(&self.unborn);
                    let changes = &instance.preview(mould.graph, message, fields)?.changes;
                    changes.iter().for_each(|change| outlook.follow(change.from, change.to));
                }
            }
        }
        Ok(outlook)
    }

    /// Makes a move that has been foreseen. Gives the last state of each instance that it retires.
    pub fn take(
        &mut self,
        mould: Mould<'_>,
        (step, at): (Move<'_>, Time),
        told: &mut Consequences,
    ) -> Vec<CommitmentState> {
        let Mould { template, graph } = mould;
        let reached = self.reached(template, step);
        let (own_step, at) = match step {
            Move::Timeout(timeout) => {
                let due = self.first_due(timeout.lapse).map_or(at, |(due, _)| due);
                (
                    Move::Timeout(Timeout { commitment: sole(), ..timeout }),
                    at.max(due + Duration::TICK),
                )
            }
            Move::Send(message, fields) => {
                match template.route(message) {
                    Some(Route::All) => _ = self.unborn.step(graph, step, at),
                    Some(Route::Birth { key }) => {
                        let born =
                            Born { enactment: self.unborn.clone(), key: key_of(key, fields) };
                        self.outstanding.insert(self.next, born);
                        self.next = self.next.saturating_add(1);
                    }
                    _ => {}
                }
                (step, at)
            }
        };
        self.retired.clear();
        for number in reached {
            let Some(mut born) = self.outstanding.remove(&number) else { continue };
            self.index(mould, number, &born, false);
            let (commitment, instance) = (template.commitment, Some(number));
            if let Ok(done) = born.enactment.step(graph, own_step, at) {
                told.changes.extend(done.changes.iter().map(|it| Change {
                    commitment,
                    instance,
                    ..*it
                }));
                told.late.extend(done.late.iter().map(|_| Late { commitment, instance }));
            }
            let is_owed = born.state(template) == CommitmentState::Violated
                && born.enactment.performed_late(&template.protocol, sole()).is_none();
            if born.state(template).is_active() || is_owed {
                self.index(mould, number, &born, true);
                self.outstanding.insert(number, born);
            } else {
                self.retired.insert(number, born);
            }
        }
        self.retired.values().map(|born| born.state(template)).collect()
    }

    /// Enters an instance in the indexes as it now stands, or takes it out of them.
    fn index(
        &mut self,
        Mould { template, graph }: Mould<'_>,
        number: Instance,
        born: &Born,
        enters: bool,
    ) {
        fn put<T: Ord>(set: &mut BTreeSet<T>, entry: T, enters: bool) {
            let _ = if enters { set.insert(entry) } else { set.remove(&entry) };
        }
        let wants = template.wants.run(&Valuation::of(born.enactment.state()));
        for ((message, route), _) in template.routes.iter().zip(wants).filter(|(_, it)| *it) {
            if let Route::One { key } = route {
                put(&mut self.wanting, (*message, key.and(born.key.clone()), number), enters);
            }
        }
        if let Some((timeout, due)) = born.enactment.next_deadline(graph) {
            put(&mut self.dues, (timeout.lapse, due, number), enters);
        }
        if let Some(at) = ACTIVE.iter().position(|state| *state == born.state(template)) {
            self.active[at] = if enters { self.active[at] + 1 } else { self.active[at] - 1 };
        }
    }
}

/// A commitment's instances after a move.
pub(super) struct Outlook {
    active: [u32; 2],
    ended: Vec<CommitmentState>,
}

impl Outlook {
    fn follow(&mut self, from: CommitmentState, to: CommitmentState) {
        for (count, state) in self.active.iter_mut().zip(ACTIVE) {
            *count = *count + u32::from(to == state) - u32::from(from == state);
        }
        self.ended.extend(Some(to).filter(|state| !state.is_active()));
    }

    pub fn read(&self, gauge: Gauge) -> bool {
        let [conditional, detached] = self.active;
        match gauge {
            Gauge::Digit(digit) => {
                (conditional + detached).min(INSTANCES_COUNTED) >> digit & 1 == 1
            }
            Gauge::Any(CommitmentState::Conditional) => conditional > 0,
            Gauge::Any(_) => detached > 0,
            Gauge::Ended(state) => self.ended.contains(&state),
        }
    }
}
