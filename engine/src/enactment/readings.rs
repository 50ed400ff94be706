//! The fields, sums and counts that an enactment remembers, each in a fixed slot.

use super::Enactment;
use crate::bits::Bits;
use crate::graph::Graph;
use crate::ids::MessageId;
use crate::protocol::{Protocol, Vocabulary};
use crate::term::{FieldRef, Reading, Scope, Undefined};
use crate::value::{Operator, Overflow, Value};

/// An enactment's readings, perhaps as they would be after one more message.
#[derive(Clone, Copy)]
pub struct Readings<'a> {
    vocabulary: &'a Vocabulary,
    slots: &'a [Option<Value>],
    state: &'a Bits,
    proposed: Option<(MessageId, &'a [Option<Value>])>,
    /// Whether a proposed field that is missing adds nothing to a sum, or leaves it unknown.
    skips_gaps: bool,
}

impl<'a> Readings<'a> {
    pub(crate) fn new(
        vocabulary: &'a Vocabulary,
        slots: &'a [Option<Value>],
        state: &'a Bits,
    ) -> Self {
        Self { vocabulary, slots, state, proposed: None, skips_gaps: false }
    }

    pub(super) fn skipping_gaps(self, skips_gaps: bool) -> Self {
        Self { skips_gaps, ..self }
    }

    pub(crate) fn blank_slots(vocabulary: &Vocabulary) -> Box<[Option<Value>]> {
        let length = vocabulary.messages.last().map_or(0, |last| last.first_slot + last.slots());
        let mut slots: Box<[_]> = std::iter::repeat_with(|| None).take(length).collect();
        Self::clear(&mut slots, vocabulary);
        slots
    }

    /// Sums and counts start at 0. A sum's slot is emptied only if the sum is lost.
    #[inline(always)]
    pub(super) fn clear(slots: &mut [Option<Value>], vocabulary: &Vocabulary) {
        slots.iter_mut().for_each(|slot| *slot = None);
        let messages = if vocabulary.has_tallies { &vocabulary.messages[..] } else { &[] };
        for message in messages.iter().filter(|message| message.tallied) {
            let zeros =
                message.fields.iter().map(|field| field.ty.zero()).chain([Some(Value::Int(0))]);
            let totals = slots[message.first_slot + message.fields.len()..].iter_mut();
            totals.zip(zeros).for_each(|(slot, zero)| *slot = zero);
        }
    }

    pub fn proposing(self, message: MessageId, fields: &'a [Option<Value>]) -> Self {
        Self { proposed: Some((message, fields)), ..self }
    }

    /// The latest value of each of a message's fields.
    #[inline]
    pub fn latest(self, message: MessageId) -> &'a [Option<Value>] {
        let message = &self.vocabulary.messages[message];
        &self.slots[message.first_slot..][..message.fields.len()]
    }

    fn recorded(self, reading: Reading) -> Result<Value, Undefined> {
        let message = &self.vocabulary.messages[reading.message()];
        let slot = |offset: usize| self.slots[message.first_slot + offset].clone();
        let sent = || self.state.get(reading.message().index());
        match reading {
            Reading::Latest(FieldRef { field, .. }) => slot(field).ok_or(Undefined::Missing),
            Reading::Sum(FieldRef { field, .. }) if message.tallied => {
                Ok(slot(message.fields.len() + field).ok_or(Overflow)?)
            }
            Reading::Sum(FieldRef { field, .. }) => {
                if sent() { slot(field) } else { message.fields[field].ty.zero() }
                    .ok_or(Undefined::Missing)
            }
            Reading::Count(_) if message.tallied => {
                Ok(slot(2 * message.fields.len()).ok_or(Overflow)?)
            }
            Reading::Count(_) => Ok(Value::Int(sent().into())),
        }
    }
}

impl Scope for Readings<'_> {
    fn read(&self, reading: Reading) -> Result<Value, Undefined> {
        let Some((_, fields)) = self.proposed.filter(|(message, _)| *message == reading.message())
        else {
            return self.recorded(reading);
        };
        let proposed = |field: FieldRef| fields[field.field].as_ref().ok_or(Undefined::Missing);
        match reading {
            Reading::Latest(field) => proposed(field).cloned(),
            Reading::Sum(field) if self.skips_gaps && fields[field.field].is_none() => {
                self.recorded(reading)
            }
            Reading::Sum(field) => {
                Ok(Operator::Add.apply(&self.recorded(reading)?, proposed(field)?)?)
            }
            Reading::Count(_) => Ok(Operator::Add.apply(&self.recorded(reading)?, &Value::Int(1))?),
        }
    }
}

impl Enactment {
    #[inline]
    pub fn readings<'a>(&'a self, protocol: &'a Protocol) -> Readings<'a> {
        Readings::new(&protocol.vocabulary, &self.slots, &self.state)
    }

    #[inline(always)]
    pub(super) fn remember(&mut self, graph: &Graph, message: MessageId, fields: &[Option<Value>]) {
        let message = &graph.protocol().messages()[message];
        for (position, field) in fields.iter().enumerate() {
            let slot = &mut self.slots[message.first_slot + position];
            // Naming the common types spares a copy through the stack, which stalls the processor.
            match field {
                Some(Value::Int(int)) => *slot = Some(Value::Int(*int)),
                Some(Value::Text(text)) => *slot = Some(Value::Text(text.clone())),
                other => slot.clone_from(other),
            }
        }
        if message.tallied {
            let totals = &mut self.slots[message.first_slot..][fields.len()..message.slots()];
            tally(totals, fields, graph.regime().is_lenient);
        }
    }
}

/// A sum that a comparison needs was checked with that comparison. Others may be lost.
fn tally(totals: &mut [Option<Value>], fields: &[Option<Value>], skips_gaps: bool) {
    for (total, addend) in totals.iter_mut().zip(fields.iter().chain([&Some(Value::Int(1))])) {
        if skips_gaps && addend.is_none() {
            continue;
        }
        let both = total.as_ref().zip(addend.as_ref());
        *total = both.and_then(|(total, addend)| Operator::Add.apply(total, addend).ok());
    }
}
