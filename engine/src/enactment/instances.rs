//! The instances of one commitment with `per`, and the indexes that find them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Enactment;
use super::allotment::Allotment;
use crate::commitment::{CommitmentState, Instance, Lapse};
use crate::compile::sole;
use crate::graph::Graph;
use crate::ids::MessageId;
use crate::machine::Valuation;
use crate::per::{Route, Template};
use crate::value::{Fields, Time, Value};

pub(super) const ACTIVE: [CommitmentState; 2] =
    [CommitmentState::Conditional, CommitmentState::Detached];

/// A template, with the graph that its instances walk.
#[derive(Clone, Copy)]
pub(crate) struct Mould<'g> {
    pub template: &'g Template,
    pub graph: &'g Graph,
}

/// A message, and the key by which it finds an instance, if it has one.
pub(super) type Address = (MessageId, Option<Value>);

#[derive(Clone, Debug)]
pub(super) struct Born {
    pub enactment: Enactment,
    pub key: Option<Value>,
}

impl Born {
    pub fn state(&self, template: &Template) -> CommitmentState {
        self.enactment.state_of(&template.protocol, sole())
    }

    /// The messages for one instance that it has a use for.
    pub fn wants(&self, template: &Template) -> Vec<Address> {
        let wants = template.wants.run(&Valuation::of(self.enactment.state()));
        let wanted = template.routes.iter().zip(wants).filter(|(_, is_wanted)| *is_wanted);
        let addresses = wanted.filter_map(|((message, route), _)| match route {
            Route::One { key, .. } => Some((*message, key.and(self.key.clone()))),
            _ => None,
        });
        addresses.collect()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Instances {
    /// It hears what all of them hear, and each is born as a copy of it.
    pub unborn: Enactment,
    pub next: Instance,
    /// The active ones, and the violated ones that can still be performed.
    pub outstanding: BTreeMap<Instance, Born>,
    /// Those that left at the latest move that reached any. Their due times can still be asked for.
    retired: BTreeMap<Instance, Born>,
    /// The messages, and the remainders of payments, that wait for an instance to come.
    pub advances: BTreeMap<Address, VecDeque<Fields>>,
    /// How often each message for one instance has been sent.
    pub sendings: BTreeMap<MessageId, u32>,
    wanting: BTreeSet<(Address, Instance)>,
    dues: BTreeSet<(Lapse, Time, Instance)>,
    /// How many are conditional, and how many detached.
    pub active: [u32; 2],
}

impl Instances {
    pub fn new(mould: Mould<'_>, at: Time) -> Self {
        Self {
            unborn: Enactment::begin(mould.graph, at),
            next: Instance::MIN,
            outstanding: BTreeMap::new(),
            retired: BTreeMap::new(),
            advances: BTreeMap::new(),
            sendings: BTreeMap::new(),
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

    /// The oldest first.
    pub fn wanting(&self, address: &Address) -> impl Iterator<Item = Instance> {
        let with = |number| (address.clone(), number);
        self.wanting.range(with(Instance::MIN)..=with(Instance::MAX)).map(|(_, number)| *number)
    }

    /// The oldest instance that has a use for a message, whatever its key.
    pub fn oldest_wanting(&self, message: MessageId) -> Option<&Born> {
        let wanting = self.wanting.range(((message, None), Instance::MIN)..);
        let wanting = wanting.take_while(|((wanted, _), _)| *wanted == message);
        self.outstanding.get(&wanting.map(|(_, number)| *number).min()?)
    }

    /// Gives the last state of each instance that it retires.
    pub fn apply(&mut self, mould: Mould<'_>, allotment: Allotment) -> Vec<CommitmentState> {
        let Allotment { moved, unborn, sent, drawn, advance, .. } = allotment;
        unborn.into_iter().for_each(|unborn| self.unborn = unborn);
        sent.into_iter().for_each(|message| *self.sendings.entry(message).or_default() += 1);
        for (address, count, remainder) in drawn {
            let Some(queue) = self.advances.get_mut(&address) else { continue };
            queue.drain(..count);
            remainder.into_iter().for_each(|fields| queue.push_front(fields));
            if queue.is_empty() {
                self.advances.remove(&address);
            }
        }
        if let Some((address, fields)) = advance {
            self.advances.entry(address).or_default().push_back(fields);
        }
        self.retired.clear();
        for (number, born) in moved {
            match self.outstanding.remove(&number) {
                Some(old) => self.index(mould, number, &old, false),
                None => self.next = number.saturating_add(1),
            }
            let state = born.state(mould.template);
            let is_owed = state == CommitmentState::Violated
                && born.enactment.performed_late(&mould.template.protocol, sole()).is_none();
            if state.is_active() || is_owed {
                self.index(mould, number, &born, true);
                self.outstanding.insert(number, born);
            } else {
                self.retired.insert(number, born);
            }
        }
        self.retired.values().map(|born| born.state(mould.template)).collect()
    }

    /// Enters an instance in the indexes as it stands, or takes it out of them.
    fn index(&mut self, mould: Mould<'_>, number: Instance, born: &Born, enters: bool) {
        fn put<T: Ord>(set: &mut BTreeSet<T>, entry: T, enters: bool) {
            let _ = if enters { set.insert(entry) } else { set.remove(&entry) };
        }
        for address in born.wants(mould.template) {
            put(&mut self.wanting, (address, number), enters);
        }
        if let Some((timeout, due)) = born.enactment.next_deadline(mould.graph) {
            put(&mut self.dues, (timeout.lapse, due, number), enters);
        }
        if let Some(at) = ACTIVE.iter().position(|state| *state == born.state(mould.template)) {
            self.active[at] = if enters { self.active[at] + 1 } else { self.active[at] - 1 };
        }
    }
}
