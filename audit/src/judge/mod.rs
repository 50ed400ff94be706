//! Putting one case through the step function.

mod doubts;
mod lives;

use handsel_engine::{Duration, Enactment, Graph, Move, Refusal, Time};

use self::lives::Findings;
pub(crate) use self::lives::Life;
use crate::AuditError;
use crate::log::{Event, Log, What};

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

impl<'a> Judge<'a> {
    pub fn new(graph: &Graph, log: &'a Log, is_thorough: bool) -> Self {
        let found = Findings::new(graph);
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

    fn play(&mut self, events: &[Event], (began, as_of): (Time, Time)) -> Result<(), AuditError> {
        self.enactment.begin_again(&self.graph, began);
        self.found.begin(began, as_of);
        self.found.note(&self.graph, &self.enactment, self.graph.opening(), None);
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
        self.found.conclude(&self.graph, &self.enactment);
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
        self.graph.refresh();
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
