//! What most enactments never need: the instances of a commitment other than its latest.

use super::allotment::Allotment;
use super::instances::Instances;
use super::{Enactment, Move, Readings, Refusal};
use crate::commitment::{CommitmentState, Instance};
use crate::compile::sole;
use crate::graph::Graph;
use crate::ids::CommitmentId;
use crate::machine::{Consequences, LifeCycle, Target, Transition};
use crate::protocol::Protocol;
use crate::term::{Local, Reading, Scope, Undefined};
use crate::value::{Time, Value};

/// Resolved instances of a commitment that are no longer told apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Superseded {
    pub commitment: CommitmentId,
    pub state: CommitmentState,
    pub count: u64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Annex {
    pub superseded: Vec<Superseded>,
    /// For each of the protocol's templates. Empty in a trail that has assumed what they did.
    pub tables: Vec<Instances>,
}

impl Annex {
    #[inline(always)]
    pub fn open(graph: &Graph, at: Time) -> Option<Box<Self>> {
        let templates = graph.protocol().templates.len();
        let table = |position| Instances::new(graph.mould(position), at);
        let tables = || (0..templates).map(table).collect();
        (templates > 0).then(|| Box::new(Self { superseded: Vec::new(), tables: tables() }))
    }
}

/// The readings after a proposed move, with the gauges.
pub(super) struct Foreseen<'a> {
    readings: Readings<'a>,
    outlooks: Vec<(CommitmentId, Allotment)>,
}

impl Scope for Foreseen<'_> {
    #[inline]
    fn read(&self, reading: Reading) -> Result<Value, Undefined> {
        self.readings.read(reading)
    }

    fn local(&self, local: Local) -> Result<Value, Undefined> {
        let Local::Gauge(commitment, gauge) = local else { return Err(Undefined::Missing) };
        let outlook = self.outlooks.iter().find(|(of, _)| *of == commitment);
        outlook.map(|(_, outlook)| outlook.read(gauge).into()).ok_or(Undefined::Missing)
    }
}

impl Enactment {
    pub(super) fn superseded(&self) -> &[Superseded] {
        self.annex.as_ref().map_or(&[], |annex| &annex.superseded)
    }

    pub(super) fn tables(&self) -> &[Instances] {
        self.annex.as_ref().map_or(&[], |annex| &annex.tables)
    }

    /// `None` unless the commitment has `per`.
    pub(super) fn table(
        &self,
        protocol: &Protocol,
        commitment: CommitmentId,
    ) -> Option<&Instances> {
        self.tables().get(protocol.commitments()[commitment].per?.position)
    }

    #[cold]
    pub(super) fn supersede(&mut self, commitment: CommitmentId, state: CommitmentState) {
        let all = &mut self.annex.get_or_insert_default().superseded;
        match all.iter_mut().find(|each| (each.commitment, each.state) == (commitment, state)) {
            Some(superseded) => superseded.count += 1,
            None => all.push(Superseded { commitment, state, count: 1 }),
        }
    }

    #[inline]
    pub(super) fn foresee<'a>(
        &'a self,
        graph: &'a Graph,
        transition: &Transition,
        step: Move<'a>,
    ) -> Result<Foreseen<'a>, Refusal> {
        let mut readings = self.readings(graph.protocol()).skipping_gaps(graph.regime().is_lenient);
        if let Move::Send(message, fields) = step {
            readings = readings.proposing(message, fields);
        }
        let mut outlooks = Vec::new();
        for position in &transition.templates {
            let Some(table) = self.tables().get(*position) else { continue };
            let mould = graph.mould(*position);
            outlooks
                .push((mould.template.commitment, Allotment::of(table, mould, step, self.time)?));
        }
        Ok(Foreseen { readings, outlooks })
    }

    /// Moves the instances, and tells of them in place of the gauges that `gauged` tells of.
    #[cold]
    pub(super) fn move_instances(
        &mut self,
        graph: &Graph,
        step: Move<'_>,
        gauged: &Consequences,
    ) -> Consequences {
        let (protocol, mut told) = (graph.protocol(), Consequences::default());
        for position in &protocol.machine.transition(step.parts().0).templates {
            let Some(table) = self.annex.as_mut().and_then(|annex| annex.tables.get_mut(*position))
            else {
                continue;
            };
            let mould = graph.mould(*position);
            // It has been foreseen, so it is not refused now.
            let mut allotment = Allotment::of(table, mould, step, self.time).unwrap_or_default();
            told.changes.append(&mut allotment.told.changes);
            told.late.append(&mut allotment.told.late);
            for state in table.apply(mould, allotment) {
                self.supersede(mould.template.commitment, state);
            }
        }
        let is_single = |commitment: CommitmentId| protocol.commitments()[commitment].per.is_none();
        told.changes.extend(gauged.changes.iter().filter(|change| is_single(change.commitment)));
        told.late.extend(&gauged.late);
        Consequences { changes: told.changes, late: told.late, ..gauged.clone() }
    }

    /// Where an instance of a commitment is followed: here, or with `per` in an enactment of its
    /// own. An instance that has ended is forgotten at the next move.
    pub fn locate<'a>(
        &'a self,
        protocol: &'a Protocol,
        commitment: CommitmentId,
        instance: Option<Instance>,
    ) -> Option<(&'a Self, &'a Protocol, CommitmentId)> {
        let Some(number) = instance else { return Some((self, protocol, commitment)) };
        let template = &protocol.templates[protocol.commitments()[commitment].per?.position];
        Some((self.table(protocol, commitment)?.get(number)?, &template.protocol, sole()))
    }

    /// The commitments, or the instances, whose terms a message bears on.
    pub fn reached_by(
        &self,
        graph: &Graph,
        step: Move<'_>,
    ) -> Vec<(CommitmentId, Option<Instance>)> {
        let (protocol, Move::Send(message, _)) = (graph.protocol(), step) else {
            return Vec::new();
        };
        let transition = protocol.machine.sending(message);
        let is_written = |bit| {
            transition
                .targets
                .iter()
                .any(|it| matches!(it, Target::Bit(written) if *written == bit))
        };
        let paused =
            protocol.machine.pauses.iter().filter(|(_, pause)| pause.bits().any(is_written));
        let single = transition.stirred.iter().copied().filter(|id| {
            let LifeCycle { round, .. } = &protocol.machine.life_cycles[*id];
            protocol.commitments()[*id].per.is_none() && round.bits().any(is_written)
        });
        let numbered = self.tables().iter().enumerate().flat_map(|(position, table)| {
            let mould = graph.mould(position);
            let moved = Allotment::of(table, mould, step, self.time).unwrap_or_default().moved;
            moved.into_iter().map(move |(number, _)| (mould.template.commitment, Some(number)))
        });
        single
            .chain(paused.map(|(timeout, _)| timeout.commitment))
            .map(|id| (id, None))
            .chain(numbered)
            .collect()
    }

    /// How many instances of each commitment are in each state, earlier ones included.
    #[inline]
    pub fn instances(
        &self,
        protocol: &Protocol,
    ) -> impl Iterator<Item = (CommitmentId, CommitmentState, u64)> {
        let earlier =
            self.superseded().iter().map(|each| (each.commitment, each.state, each.count));
        earlier.chain(self.followed(protocol).map(|(commitment, _, state)| (commitment, state, 1)))
    }

    /// The latest instance of each commitment, and with `per` all that are outstanding.
    #[inline]
    pub(super) fn followed(
        &self,
        protocol: &Protocol,
    ) -> impl Iterator<Item = (CommitmentId, Option<Instance>, CommitmentState)> {
        let latest = (0..protocol.commitments().len())
            .map(CommitmentId::new)
            .filter(|id| self.table(protocol, *id).is_none())
            .map(|id| (id, None, self.state_of(protocol, id)));
        let numbered =
            self.tables().iter().zip(&protocol.templates).flat_map(|(table, template)| {
                let outstanding = table.outstanding.iter();
                outstanding.map(|(number, born)| {
                    (template.commitment, Some(*number), born.state(template))
                })
            });
        latest.filter(|(.., state)| *state != CommitmentState::Null).chain(numbered)
    }
}
