//! What is kept of a log: the rows that the protocol knows, chained by case.

use handsel_engine::{MessageId, Move, Protocol, RoleId, Time, Timeout, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;
use smol_str::SmolStr;

/// At one time, messages come first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum What {
    Message {
        message: MessageId,
        is_start: bool,
    },
    /// The recorder saw this deadline pass.
    Timeout(Timeout),
    End,
}

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub time: Time,
    pub row: u32,
    pub what: What,
    pub first_field: u32,
    /// The one before it in the file, of the same case.
    previous: u32,
}

impl Event {
    pub fn at(&self, time: Option<Time>) -> Self {
        Self { time: time.unwrap_or(self.time), ..*self }
    }
}

const NO_EVENT: u32 = u32::MAX;

pub(crate) struct Trace {
    pub name: SmolStr,
    /// The time of its earliest row, known to the protocol or not.
    pub began: Time,
    last: u32,
}

impl Trace {
    pub fn new(name: SmolStr) -> Self {
        Self { name, began: Time::LAST, last: NO_EVENT }
    }
}

/// What became of a log's rows. Those read are the sum of the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rows {
    pub read: u64,
    pub messages: u64,
    /// Activities that the protocol does not know.
    pub ignored: u64,
    /// Stages of an activity other than the one that counts.
    pub lifecycle: u64,
    /// The timeouts, starts and ends in a log that Handsel wrote.
    pub marks: u64,
    /// After the audit's time.
    pub later: u64,
    /// Empty rows, and repeats of the header.
    pub blank: u64,
    /// Those that could not be read.
    pub rejected: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remark {
    pub row: u32,
    pub remark: String,
}

#[derive(Default)]
pub(crate) struct Log {
    pub traces: Vec<Trace>,
    events: Vec<Event>,
    pub fields: Vec<Option<Value>>,
    pub latest: Option<Time>,
    /// Without the messages.
    pub rows: Rows,
    /// For each message, the rows that complete it, and those that only start it.
    pub sent: Vec<[u64; 2]>,
    /// For each message, whether any row completes or aborts it. If none does, its starts count.
    pub has_endings: Vec<bool>,
    pub unknown: IndexMap<SmolStr, u64>,
    pub rejected: Vec<Remark>,
    pub ambiguous: Vec<Remark>,
    /// By row, the other instant that an ambiguous time could be.
    pub later_times: FxHashMap<u32, Time>,
    parties: IndexSet<SmolStr, FxBuildHasher>,
    /// By case and role: who plays it, and when that was first said.
    players: FxHashMap<(u32, RoleId), (Time, u32)>,
}

impl Log {
    pub fn new(protocol: &Protocol) -> Self {
        let messages = protocol.messages().len();
        Self { sent: vec![[0; 2]; messages], has_endings: vec![false; messages], ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, case: u32, (time, row): (Time, u32), what: What, first_field: u32) {
        let previous =
            std::mem::replace(&mut self.traces[case as usize].last, self.events.len() as u32);
        self.events.push(Event { time, row, what, first_field, previous });
    }

    fn counts(&self, what: What) -> bool {
        !matches!(what, What::Message { message, is_start: true } if self.has_endings[message])
    }

    pub fn rows(&self) -> Rows {
        let mut rows = self.rows.clone();
        for (&[complete, start], &has_endings) in self.sent.iter().zip(&self.has_endings) {
            let (counted, other) = if has_endings { (complete, start) } else { (start, 0) };
            (rows.messages, rows.lifecycle) = (rows.messages + counted, rows.lifecycle + other);
        }
        rows
    }

    /// A case's events, in file order.
    #[inline]
    pub fn gather(&self, case: usize, events: &mut Vec<Event>) {
        let event = |at: u32| self.events.get(at as usize).copied();
        let chain = std::iter::successors(event(self.traces[case].last), |it| event(it.previous));
        events.clear();
        events.extend(chain.filter(|event| self.counts(event.what)));
        events.reverse();
    }

    #[inline]
    pub fn move_of(&self, protocol: &Protocol, event: &Event) -> Option<Move<'_>> {
        let What::Message { message, .. } = event.what else { return None };
        let fields = &self.fields[event.first_field as usize..];
        Some(Move::Send(message, &fields[..protocol.messages()[message].fields.len()]))
    }

    /// The earliest row that names a player decides, so that the order of the rows does not.
    pub fn cast(&mut self, case: u32, role: RoleId, time: Time, name: &str) {
        let known = self.players.get(&(case, role));
        if known
            .is_none_or(|(since, party)| (time, name) < (*since, &self.parties[*party as usize]))
        {
            let party = self.parties.insert_full(name.into()).0 as u32;
            self.players.insert((case, role), (time, party));
        }
    }

    /// A number for whoever plays a role in a case.
    #[inline]
    pub fn player(&self, protocol: &Protocol, case: usize, role: RoleId) -> usize {
        let named = self.players.get(&(case as u32, role));
        named.map_or(role.index(), |(_, party)| protocol.roles().len() + *party as usize)
    }

    /// A role with no named player stands for itself.
    pub fn party<'a>(&'a self, protocol: &'a Protocol, number: usize) -> &'a SmolStr {
        protocol
            .roles()
            .get(number)
            .unwrap_or_else(|| &self.parties[number - protocol.roles().len()])
    }
}
