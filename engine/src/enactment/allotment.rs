//! Which instances of a commitment a move reaches, and what it does to them.

use super::instances::{ACTIVE, Address, Born, Instances, Mould};
use super::{Enactment, Move, Refusal};
use crate::Decimal;
use crate::commitment::{Change, CommitmentState, Instance, Late, Timeout};
use crate::compile::sole;
use crate::ids::MessageId;
use crate::machine::Consequences;
use crate::per::{Gauge, INSTANCES_COUNTED, Route};
use crate::value::{Duration, Fields, Time, Value};

/// Worked out on copies, so that a move can be weighed before it is made.
#[derive(Default)]
pub(super) struct Allotment {
    /// As they would stand, the oldest first.
    pub moved: Vec<(Instance, Born)>,
    pub told: Consequences,
    pub unborn: Option<Enactment>,
    /// The message, if it is for one instance.
    pub sent: Option<MessageId>,
    /// How many advances a new instance takes from a queue, and what it leaves of the last.
    pub drawn: Vec<(Address, usize, Option<Fields>)>,
    /// What no instance has a use for yet.
    pub advance: Option<(Address, Fields)>,
    active: [u32; 2],
}

fn key_of(key: Option<usize>, fields: &[Option<Value>]) -> Option<Value> {
    fields.get(key?)?.clone()
}

impl Allotment {
    pub fn of(
        table: &Instances,
        mould: Mould<'_>,
        step: Move<'_>,
        at: Time,
    ) -> Result<Self, Refusal> {
        let mut allotment = Self { active: table.active, ..Self::default() };
        let mut allotter = Allotter { allotment: &mut allotment, table, mould, at };
        match step {
            Move::Send(message, fields) => allotter.send(message, fields)?,
            Move::Timeout(Timeout { lapse, .. }) => {
                if let Some((due, number)) = table.first_due(lapse) {
                    allotter.at = at.max(due + Duration::TICK);
                    allotter.reach(number, Move::Timeout(Timeout { commitment: sole(), lapse }))?;
                }
            }
        }
        Ok(allotment)
    }

    /// How a gauge would stand.
    pub fn read(&self, gauge: Gauge) -> bool {
        let [conditional, detached] = self.active;
        match gauge {
            Gauge::Digit(digit) => {
                (conditional + detached).min(INSTANCES_COUNTED) >> digit & 1 == 1
            }
            Gauge::Any(CommitmentState::Conditional) => conditional > 0,
            Gauge::Any(_) => detached > 0,
            Gauge::Ended(state) => self.told.changes.iter().any(|change| change.to == state),
        }
    }
}

struct Allotter<'a> {
    allotment: &'a mut Allotment,
    table: &'a Instances,
    mould: Mould<'a>,
    at: Time,
}

impl Allotter<'_> {
    fn send(&mut self, message: MessageId, fields: &[Option<Value>]) -> Result<(), Refusal> {
        let (table, step) = (self.table, Move::Send(message, fields));
        match self.mould.template.route(message) {
            None => {}
            Some(Route::All) => {
                self.allotment.unborn.insert(table.unborn.clone()).step(
                    self.mould.graph,
                    step,
                    self.at,
                )?;
                table.outstanding.keys().try_for_each(|number| self.reach(*number, step))?;
            }
            Some(Route::Birth { key }) => {
                let mut born = Born { enactment: table.unborn.clone(), key: key_of(key, fields) };
                self.hear(table.next, &mut born, step)?;
                self.draw_advances(&mut born)?;
                self.allotment.moved.push((table.next, born));
            }
            Some(Route::One { key, is_performance, is_premise }) => {
                let (address, mut left) =
                    ((message, key_of(key, fields)), Some(Fields::from(fields)));
                for number in table.wanting(&address) {
                    let Some(fields) = left.take() else { break };
                    self.reach(number, Move::Send(message, &fields))?;
                    left = self
                        .allotment
                        .moved
                        .last()
                        .and_then(|(_, born)| self.surplus(born, message, fields));
                }
                // With no key, a premise goes by its rank: one for an instance that is over is spent.
                let is_ahead =
                    table.sendings.get(&message).map_or(0, |sent| *sent) >= table.next.get() - 1;
                let waits = is_performance || is_premise && (key.is_some() || is_ahead);
                self.allotment.advance = left.filter(|_| waits).map(|fields| (address, fields));
                self.allotment.sent = Some(message);
            }
        }
        Ok(())
    }

    fn draw_advances(&mut self, born: &mut Born) -> Result<(), Refusal> {
        let (table, template) = (self.table, self.mould.template);
        for address in born.wants(template) {
            let (mut count, mut left) = (0, None);
            for fields in table.advances.get(&address).into_iter().flatten() {
                if left.is_some() || !born.wants(template).contains(&address) {
                    break;
                }
                self.hear(table.next, born, Move::Send(address.0, fields))?;
                (count, left) = (count + 1, self.surplus(born, address.0, fields.clone()));
            }
            self.allotment.drawn.push((address, count, left));
        }
        Ok(())
    }

    /// The message with what an instance, which has just heard it, did not need of its amount.
    fn surplus(&self, born: &Born, message: MessageId, mut fields: Fields) -> Option<Fields> {
        let template = self.mould.template;
        let (field, debt) = template.debts.iter().find(|(field, _)| field.message == message)?;
        let given = fields[field.field].as_ref()?;
        let (ty, given) = (given.type_of(), given.magnitude()?);
        // A debt of no known size takes nothing.
        let over = debt
            .gap(&born.enactment.readings(&template.protocol))
            .map_or(given, |gap| gap.min(given));
        fields[field.field] = Some(Value::at_magnitude(over, ty).filter(|_| over > Decimal::ZERO)?);
        Some(fields)
    }

    fn reach(&mut self, number: Instance, step: Move<'_>) -> Result<(), Refusal> {
        let mut born = self.table.outstanding[&number].clone();
        self.hear(number, &mut born, step)?;
        self.allotment.moved.push((number, born));
        Ok(())
    }

    fn hear(&mut self, number: Instance, born: &mut Born, step: Move<'_>) -> Result<(), Refusal> {
        let (commitment, instance) = (self.mould.template.commitment, Some(number));
        // Whether a deadline comes first is for the whole to say.
        let done = match step {
            Move::Send(message, fields) => {
                born.enactment.send(self.mould.graph, message, fields, self.at)?
            }
            Move::Timeout(_) => born.enactment.step(self.mould.graph, step, self.at)?,
        };
        let Allotment { told, active, .. } = &mut *self.allotment;
        for change in &done.changes {
            for (count, state) in active.iter_mut().zip(ACTIVE) {
                *count = *count + u32::from(change.to == state) - u32::from(change.from == state);
            }
            told.changes.push(Change { commitment, instance, ..*change });
        }
        told.late.extend(done.late.iter().map(|_| Late { commitment, instance }));
        Ok(())
    }
}
