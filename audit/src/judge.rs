//! Putting one case through the step function, and noting the life of each commitment.

use handsel_engine::{
    Change, CommitmentId, CommitmentState, Consequences, Duration, Enactment, Graph, Instance,
    MessageId, Move, Refusal, Time, Timeout,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::AuditError;
use crate::log::{Event, Log, What};
use crate::verdict::Standing;

/// One instance of a commitment.
pub(crate) struct Life {
    pub commitment: CommitmentId,
    pub instance: Option<Instance>,
    pub state: CommitmentState,
    pub created: Time,
    pub detached: Option<Time>,
    pub ended: Option<Time>,
    pub performed_late: Option<Time>,
    pub due: Option<Time>,
    pub is_paused: bool,
    pub rows: SmallVec<[u32; 4]>,
}

impl Life {
    pub fn standing(&self) -> Standing {
        match self.state {
            CommitmentState::Discharged => Standing::Kept,
            CommitmentState::Violated if self.performed_late.is_some() => Standing::Late,
            CommitmentState::Violated => Standing::Broken,
            CommitmentState::Cancelled if self.detached.is_some() => Standing::Broken,
            state if state.is_active() => Standing::Open,
            _ => Standing::Void,
        }
    }

    fn cite(&mut self, row: Option<u32>) {
        self.rows.extend(row.filter(|row| self.rows.last() != Some(row)));
    }
}

/// What has been found of the latest case.
pub(crate) struct Findings<'a> {
    pub lives: Vec<Life>,
    pub deviations: Vec<(Event, MessageId, Refusal)>,
    /// With the timeouts. Only a thorough judge keeps them.
    pub moves: Vec<(Move<'a>, Time)>,
    pub began: Time,
    /// Up to when deadlines have passed.
    pub until: Time,
    /// For each commitment, and with `per` for each instance, its place among the lives.
    latest: Vec<Option<usize>>,
    numbered: FxHashMap<(CommitmentId, Instance), usize>,
}

pub(crate) struct Judge<'a> {
    pub graph: Graph,
    pub log: &'a Log,
    pub enactment: Enactment,
    pub found: Findings<'a>,
    /// The rows that, in another order or at their other time, give another verdict.
    pub hangs_on: Vec<u32>,
    events: Vec<Event>,
    /// Whether it keeps the moves, and cites every row that bears on a commitment.
    is_thorough: bool,
}

/// What must be the same for two verdicts to be.
type Gist = (Vec<(CommitmentId, Option<Instance>, CommitmentState, bool)>, usize, Vec<usize>);

impl<'a> Judge<'a> {
    pub fn new(graph: &Graph, log: &'a Log, is_thorough: bool) -> Self {
        let found = Findings {
            lives: Vec::new(),
            deviations: Vec::new(),
            moves: Vec::new(),
            began: Time::EPOCH,
            until: Time::EPOCH,
            latest: vec![None; graph.protocol().commitments().len()],
            numbered: FxHashMap::default(),
        };
        let enactment = Enactment::begin(graph, Time::EPOCH);
        Self {
            graph: graph.clone(),
            log,
            enactment,
            found,
            hangs_on: Vec::new(),
            events: Vec::new(),
            is_thorough,
        }
    }

    pub fn judge(&mut self, case: usize, as_of: Time) -> Result<(), AuditError> {
        let (mut events, span) =
            (std::mem::take(&mut self.events), (self.log.traces[case].began.min(as_of), as_of));
        self.log.gather(case, &mut events);
        events.retain(|event| event.time <= as_of);
        put_in_order(&mut events);
        self.hangs_on.clear();
        self.play(&events, span)?;
        let others = self.other_readings(&events);
        if !others.is_empty() {
            let gist = self.gist();
            for (other, rows) in others {
                if !self.hangs_on.contains(&rows[0])
                    && (self.play(&other, span).is_err() || self.gist() != gist)
                {
                    self.hangs_on.extend(rows);
                }
            }
            self.hangs_on.sort_unstable();
            self.hangs_on.dedup();
            self.play(&events, span)?;
        }
        self.events = events;
        Ok(())
    }

    /// Other orders of the events that the log allows, each with the rows that it moves. Up to
    /// three rows at one time are tried in every order.
    fn other_readings(&self, events: &[Event]) -> Vec<(Vec<Event>, Vec<u32>)> {
        let (protocol, mut others) = (self.graph.protocol(), Vec::new());
        let sent = |event| self.log.move_of(protocol, event).map(Move::parts);
        let is_message = |event: &Event| matches!(event.what, What::Message { .. });
        let are_tied = |one: &Event, other: &Event| {
            one.time == other.time && is_message(one) && is_message(other)
        };
        let ties = || {
            events
                .chunk_by(are_tied)
                .filter(|tie| tie[1..].iter().any(|it| sent(it) != sent(&tie[0])))
        };
        let orders = match ties().map(<[_]>::len).max() {
            None => 0,
            Some(2) => 1,
            Some(_) => 5,
        };
        for order in 1..=orders {
            let mut other = events.to_vec();
            for tie in other.chunk_by_mut(are_tied) {
                tie.rotate_left([0, 1, tie.len() - 1][order / 2] % tie.len());
                (order % 2 == 1).then(|| tie.reverse());
            }
            others.push((other, ties().flatten().map(|event| event.row).collect()));
        }
        let later = |event: &Event| self.log.later_times.get(&event.row).copied();
        if !self.log.later_times.is_empty() && events.iter().any(|event| later(event).is_some()) {
            let doubtful: Vec<_> =
                events.iter().filter(|it| later(it).is_some()).map(|it| it.row).collect();
            // All of them, and the first and the last alone.
            for rows in [&doubtful[..1], &doubtful[doubtful.len() - 1..], &doubtful] {
                let moved = |event: &Event| {
                    Event::at(event, later(event).filter(|_| rows.contains(&event.row)))
                };
                let mut other: Vec<_> = events.iter().map(moved).collect();
                put_in_order(&mut other);
                others.push((other, rows.to_vec()));
            }
        }
        others
    }

    fn gist(&self) -> Gist {
        let lives = self.found.lives.iter();
        let mut lives: Vec<_> = lives
            .map(|it| (it.commitment, it.instance, it.state, it.performed_late.is_some()))
            .collect();
        lives.sort_unstable();
        let earned = self.enactment.node(&self.graph).end().into_iter().flat_map(|end| end.live());
        (lives, self.found.deviations.len(), earned.map(|outcome| outcome.index()).collect())
    }

    fn play(&mut self, events: &[Event], (began, as_of): (Time, Time)) -> Result<(), AuditError> {
        self.graph.refresh();
        self.enactment.begin_again(&self.graph, began);
        let found = &mut self.found;
        (found.began, found.until) = (began, as_of);
        found.lives.clear();
        found.deviations.clear();
        found.moves.clear();
        found.latest.fill(None);
        found.numbered.clear();
        found.note(&self.graph, &self.enactment, self.graph.opening(), None);
        for event in events {
            self.pass_deadlines(event.time)?;
            match (event.what, self.log.move_of(self.graph.protocol(), event)) {
                (_, Some(step)) => self.take(step, event.time, Some(event))?,
                (What::Timeout(seen), _) => {
                    if self.enactment.next_deadline(&self.graph) == Some((seen, event.time)) {
                        self.take(Move::Timeout(seen), event.time + Duration::TICK, Some(event))?;
                    }
                }
                _ => self.found.until = event.time,
            }
        }
        self.pass_deadlines(self.found.until)?;
        for life in self.found.lives.iter_mut().filter(|life| life.state.is_active()) {
            life.due = due(&self.graph, &self.enactment, life, life.state);
            life.is_paused = is_paused(&self.graph, &self.enactment, life);
        }
        Ok(())
    }

    #[inline]
    fn pass_deadlines(&mut self, now: Time) -> Result<(), AuditError> {
        while let Some((timeout, due)) = self.enactment.overdue(&self.graph, now) {
            self.take(Move::Timeout(timeout), due + Duration::TICK, None)?;
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, step: Move<'a>, at: Time, event: Option<&Event>) -> Result<(), AuditError> {
        let Self { graph, enactment, found, .. } = self;
        let row = event.map(|event| event.row);
        if self.is_thorough {
            found.moves.push((step, at));
            found.cite_bearing(graph, enactment, step, row);
        }
        let consequences =
            enactment.step(graph, step, at).map_err(|why| AuditError::at(row.unwrap_or(0), why))?;
        if let (Some(why), Some(event), Move::Send(message, _)) =
            (&consequences.deviation, event, step)
        {
            found.deviations.push((*event, message, Refusal::clone(why)));
        }
        found.note(graph, enactment, consequences, row);
        if let (true, Move::Timeout(timeout)) = (self.is_thorough, step) {
            found.cite_cause(timeout, consequences);
        }
        Ok(())
    }
}

/// By time; then messages before marks; then as in the file.
fn put_in_order(events: &mut [Event]) {
    events.sort_by_key(|event| (event.time, !matches!(event.what, What::Message { .. })));
}

fn due(graph: &Graph, enactment: &Enactment, life: &Life, state: CommitmentState) -> Option<Time> {
    let (lapse, _) = graph.protocol().commitments()[life.commitment].deadline_while(state)?;
    let (home, protocol, commitment) =
        enactment.locate(graph.protocol(), life.commitment, life.instance)?;
    home.due(protocol, Timeout { commitment, lapse })
}

fn is_paused(graph: &Graph, enactment: &Enactment, life: &Life) -> bool {
    let home = enactment.locate(graph.protocol(), life.commitment, life.instance);
    home.is_some_and(|(home, protocol, commitment)| home.is_paused(protocol, commitment))
}

impl Findings<'_> {
    #[inline]
    fn life(&mut self, commitment: CommitmentId, instance: Option<Instance>) -> Option<&mut Life> {
        let place = instance
            .map_or(self.latest[commitment], |it| self.numbered.get(&(commitment, it)).copied());
        self.lives.get_mut(place?)
    }

    /// What a timeout sets off rests on the evidence for the commitment that timed out.
    fn cite_cause(&mut self, timeout: Timeout, consequences: &Consequences) {
        let mut changes = consequences.changes.iter();
        let cause = changes.find(|change| change.commitment == timeout.commitment);
        let rows =
            cause.and_then(|it| self.life(it.commitment, it.instance)).map(|it| it.rows.clone());
        for change in changes {
            let Some(life) = self.life(change.commitment, change.instance) else { continue };
            let new: Vec<_> =
                rows.iter().flatten().filter(|row| !life.rows.contains(row)).collect();
            life.rows.extend(new.into_iter().copied());
        }
    }

    /// A part payment, or a message that pauses a deadline, is evidence though it changes no state.
    fn cite_bearing(
        &mut self,
        graph: &Graph,
        enactment: &Enactment,
        step: Move<'_>,
        row: Option<u32>,
    ) {
        for (commitment, instance) in enactment.reached_by(graph, step) {
            let is_open =
                |life: &&mut Life| matches!(life.standing(), Standing::Open | Standing::Broken);
            self.life(commitment, instance)
                .filter(is_open)
                .into_iter()
                .for_each(|life| life.cite(row));
        }
    }

    #[inline]
    fn note(
        &mut self,
        graph: &Graph,
        enactment: &Enactment,
        consequences: &Consequences,
        row: Option<u32>,
    ) {
        let now = enactment.time();
        for (at, change) in consequences.changes.iter().enumerate() {
            let Change { commitment, instance, from, to } = *change;
            if change.is_creation() {
                match instance {
                    Some(number) => {
                        _ = self.numbered.insert((commitment, number), self.lives.len())
                    }
                    None => self.latest[commitment] = Some(self.lives.len()),
                }
                self.lives.push(Life {
                    commitment,
                    instance,
                    state: to,
                    created: now,
                    detached: None,
                    ended: None,
                    performed_late: None,
                    due: None,
                    is_paused: false,
                    rows: SmallVec::new(),
                });
            }
            let Some(life) = self.life(commitment, instance) else { continue };
            life.state = to;
            life.cite(row);
            if to == CommitmentState::Detached {
                life.detached.get_or_insert(now);
            } else if !to.is_active() {
                life.ended = Some(now);
                // A new instance has taken over the clock.
                let is_renewed =
                    || consequences.changes[at + 1..].iter().any(|it| it.commitment == commitment);
                if (from == CommitmentState::Detached || to == CommitmentState::Expired)
                    && (instance.is_some() || !is_renewed())
                {
                    life.due = due(graph, enactment, life, from);
                }
            }
        }
        for late in &consequences.late {
            if let Some(life) =
                self.life(late.commitment, late.instance).filter(|it| it.performed_late.is_none())
            {
                life.performed_late = Some(now);
                life.cite(row);
            }
        }
    }
}
