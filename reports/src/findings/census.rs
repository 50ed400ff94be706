//! Counting records as they stream by.

use handsel_agents::journal::{JournalError, Kind, Moment, Row, Standing};
use handsel_agents::{Ending, Happening};
use handsel_engine::{
    Change, CommitmentId, CommitmentState, Consequences, Deadline, Event, Instance, Lapse, Late,
    Protocol, Roles, Time,
};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use smol_str::SmolStr;

use super::debtors::{ByAgent, Debtors};
use super::fate::{Fate, Verdict};
use super::stalls::StallCensus;
use super::{Commitment, Outcome, Specimen, Totals};

/// Makes [`Totals`] of records. It grows with the enactments open at once, and with the debtors.
#[derive(Default)]
pub struct Census {
    books: Books,
    open: FxHashMap<u64, Open>,
    stalls: StallCensus,
}

#[derive(Default)]
struct Books {
    totals: Totals,
    editions: IndexMap<usize, Places>,
    agents: ByAgent,
}

/// Where an edition's things stand in the totals, which editions share by name.
struct Places {
    edition: usize,
    messages: Vec<usize>,
    outcomes: Vec<usize>,
    commitments: Vec<(usize, Roles)>,
}

struct Open {
    /// Its edition's place in [`Books::editions`].
    places: usize,
    players: Vec<SmolStr>,
    /// For each commitment.
    lives: Vec<Life>,
    /// With `per`, the instances that are active or violated.
    numbered: FxHashMap<(CommitmentId, Instance), Life>,
    /// The `detail` of each role's last Noop. Only a stall makes it worth parsing.
    noops: Vec<String>,
    last_record: u64,
}

/// A commitment's latest instance.
#[derive(Clone, Copy, Default)]
struct Life {
    is_active: bool,
    detached: Option<Time>,
    is_late: bool,
    /// This instance or an earlier one.
    was_broken: bool,
}

impl Open {
    fn life(&mut self, id: CommitmentId, instance: Option<Instance>) -> &mut Life {
        match instance {
            Some(number) => self.numbered.entry((id, number)).or_default(),
            None => &mut self.lives[id],
        }
    }
}

impl Census {
    pub fn add(&mut self, moment: &Moment<'_>) -> Result<(), JournalError> {
        let (row, totals) = (moment.row, &mut self.books.totals);
        totals.refusals += u64::from(row.kind == Kind::Refused);
        totals.policy_failures += u64::from(row.kind == Kind::PolicyFailed);
        let Some(standing) = moment.standing else { return Ok(()) };
        let (first, last) = totals.span.unwrap_or((row.time, row.time));
        totals.span = Some((first.min(row.time), last.max(row.time)));
        if row.kind == Kind::Started {
            self.open.insert(row.enactment, self.books.begin(moment, standing)?);
        }
        let Some(open) = self.open.get_mut(&row.enactment) else { return Ok(()) };
        open.last_record = row.position;
        if let Kind::Sent | Kind::Fired | Kind::Noop = row.kind
            && let Ok(role) = standing.graph.protocol().role(row.role)
        {
            open.noops[role].clear();
            open.noops[role].push_str(if row.kind == Kind::Noop { row.detail } else { "" });
        }
        if let Some((step, consequences)) = standing.step {
            if let (Event::Message(message), _) = step.parts() {
                let Books { totals, editions, .. } = &mut self.books;
                totals.messages[editions[open.places].messages[message]] += 1;
            }
            if let Some(why) = &consequences.deviation {
                let specimen = Specimen { number: row.enactment, last_record: u64::MAX };
                let kind = self.books.totals.deviations.entry(format!("{}: {why}", row.role));
                let kind = kind.or_insert(Outcome { count: 0, example: Some(specimen) });
                kind.count += 1;
            }
            self.books.follow(open, consequences, standing.enactment.time());
        }
        if standing.closes
            && let Some(open) = self.open.remove(&row.enactment)
        {
            self.close(open, row, standing)?;
        }
        Ok(())
    }

    fn close(
        &mut self,
        mut open: Open,
        row: &Row<'_>,
        standing: Standing<'_>,
    ) -> Result<(), JournalError> {
        #[derive(Deserialize)]
        struct Detail {
            ending: Ending,
        }
        let Detail { ending } = serde_json::from_str(row.detail).map_err(|why| {
            JournalError::Damaged { position: row.position, why: why.to_string() }
        })?;
        let specimen = Specimen { number: row.enactment, last_record: row.position };
        let (node, mut is_owed) = (standing.enactment.node(standing.graph), false);
        for (id, state, _) in standing.enactment.instances(standing.graph.protocol()) {
            if let Some(fate) = Fate::at_the_end(state).filter(|_| state.is_active()) {
                let fate = if ending == Ending::LogEnds { Fate::Open } else { fate };
                self.books.count(&mut open, id, fate);
                is_owed |= fate == Fate::LeftDetached;
            }
        }
        self.books.note_broken(&open, specimen);
        let Books { totals, editions, .. } = &mut self.books;
        let is_complete = node.is_complete();
        totals.ended += 1;
        totals.complete += u64::from(is_complete);
        totals.audited += u64::from(ending == Ending::LogEnds);
        totals.limited += u64::from(ending.is_limit());
        let mut earned = node.earned().peekable();
        totals.without_outcome += u64::from(earned.peek().is_none());
        for outcome in earned {
            let outcome = &mut totals.outcomes[editions[open.places].outcomes[outcome]];
            outcome.count += 1;
            outcome.example.get_or_insert(specimen);
        }
        if ending != Ending::LogEnds && (!is_complete || is_owed || ending.is_limit()) {
            self.stalls.add(standing, specimen, &ending, &open.noops);
        } else if is_complete && !open.lives.iter().any(|life| life.was_broken) {
            totals.first_complete.get_or_insert(specimen);
        }
        Ok(())
    }

    pub fn finish(self) -> Totals {
        let Self { mut books, open, stalls } = self;
        let mut open: Vec<_> = open.into_iter().collect();
        open.sort_unstable_by_key(|(number, _)| *number);
        for (number, mut open) in open {
            let latest =
                open.lives.iter().enumerate().map(|(at, life)| (CommitmentId::new(at), life));
            let lives = latest.chain(open.numbered.iter().map(|((id, _), life)| (*id, life)));
            let active: Vec<_> =
                lives.filter(|(_, life)| life.is_active).map(|(id, _)| id).collect();
            active.into_iter().for_each(|id| books.count(&mut open, id, Fate::Open));
            let specimen = Specimen { number, last_record: open.last_record };
            books.note_broken(&open, specimen);
            books.totals.open += 1;
            books.totals.first_open.get_or_insert(specimen);
        }
        Totals { debtors: Debtors::of(&books.agents), stalls: stalls.finish(), ..books.totals }
    }
}

impl Books {
    fn begin(&mut self, moment: &Moment<'_>, standing: Standing<'_>) -> Result<Open, JournalError> {
        let protocol = standing.graph.protocol();
        let entry = self.editions.entry(standing.edition);
        let places = entry.index();
        let edition = entry.or_insert_with(|| Places::new(protocol, &mut self.totals)).edition;
        self.totals.editions[edition].1 += 1;
        let mut cast = match moment.record()?.map(|record| record.happening) {
            Some(Happening::Started { players, .. }) => players,
            _ => IndexMap::new(),
        };
        let player = |role: &SmolStr| cast.swap_remove(role).unwrap_or_else(|| role.clone());
        let mut open = Open {
            places,
            players: protocol.roles().iter().map(player).collect(),
            lives: vec![Life::default(); protocol.commitments().len()],
            numbered: FxHashMap::default(),
            noops: vec![String::new(); protocol.roles().len()],
            last_record: moment.row.position,
        };
        self.follow(&mut open, standing.graph.opening(), moment.row.time);
        Ok(open)
    }

    fn follow(&mut self, open: &mut Open, consequences: &Consequences, now: Time) {
        for &change in &consequences.changes {
            let Change { commitment: id, instance, to, .. } = change;
            let life = open.life(id, instance);
            if change.is_creation() {
                *life = Life { was_broken: life.was_broken, ..Life::default() };
            }
            life.is_active = to.is_active();
            match (to, life.detached) {
                (CommitmentState::Detached, None) => life.detached = Some(now),
                (CommitmentState::Discharged, Some(since)) => {
                    self.commitment(open, id).in_time.add(now - since)
                }
                _ => {}
            }
            if let Some(fate) = Fate::of(change) {
                self.count(open, id, fate);
                instance
                    .filter(|_| fate != Fate::Violated)
                    .map(|it| open.numbered.remove(&(id, it)));
            }
        }
        for &Late { commitment: id, instance } in &consequences.late {
            // A consequent that is cleared can be performed late again. It is still one instance.
            if let Life { is_late: false, is_active: false, detached: Some(since), .. } =
                *open.life(id, instance)
            {
                open.life(id, instance).is_late = true;
                self.commitment(open, id).late.add(now - since);
                self.adjust(open, id, Fate::Violated, -1);
                self.adjust(open, id, Fate::Late, 1);
            }
        }
    }

    fn commitment(&mut self, open: &Open, id: CommitmentId) -> &mut Commitment {
        &mut self.totals.commitments[self.editions[open.places].commitments[id].0]
    }

    fn count(&mut self, open: &mut Open, id: CommitmentId, fate: Fate) {
        open.lives[id].was_broken |= fate.verdict() == Verdict::Broken;
        self.adjust(open, id, fate, 1);
    }

    fn adjust(&mut self, open: &Open, id: CommitmentId, fate: Fate, by: i64) {
        let adjust = |count: &mut u64| *count = count.saturating_add_signed(by);
        adjust(&mut self.commitment(open, id).fates[fate]);
        for role in self.editions[open.places].commitments[id].1.iter() {
            let conduct = self.agents.entry(open.players[role].clone()).or_default();
            adjust(conduct.count_of(fate.verdict()));
        }
    }

    fn note_broken(&mut self, open: &Open, specimen: Specimen) {
        for (at, _) in open.lives.iter().enumerate().filter(|(_, life)| life.was_broken) {
            self.commitment(open, CommitmentId::new(at)).first_broken.get_or_insert(specimen);
        }
    }
}

impl Places {
    fn new(protocol: &Protocol, totals: &mut Totals) -> Self {
        totals.editions.push((protocol.name().clone(), 0));
        let commitments = protocol.commitments().iter().enumerate().map(|(at, declared)| {
            let (name, terms) = (declared.name.clone(), protocol.terms(CommitmentId::new(at)));
            let all = &mut totals.commitments;
            let known = all.iter().position(|it| it.name == name && it.terms == terms);
            let place = known.unwrap_or_else(|| {
                let deadline = match declared.deadline(Lapse::Violation) {
                    Some(Deadline::Within(length)) => Some(length),
                    _ => None,
                };
                all.push(Commitment { name, terms, deadline, ..Commitment::default() });
                all.len() - 1
            });
            (place, declared.debtors)
        });
        let messages = protocol.messages().iter().map(|message| &message.name);
        Self {
            commitments: commitments.collect(),
            edition: totals.editions.len() - 1,
            messages: places(&mut totals.messages, messages),
            outcomes: places(&mut totals.outcomes, protocol.outcomes().iter()),
        }
    }
}

fn places<'a, T: Default>(
    all: &mut IndexMap<SmolStr, T>,
    names: impl Iterator<Item = &'a SmolStr>,
) -> Vec<usize> {
    let place = |name: &SmolStr| {
        let entry = all.entry(name.clone());
        let place = entry.index();
        entry.or_default();
        place
    };
    names.map(place).collect()
}
