//! The life of each commitment in a case, and the rows that show it.

use handsel_engine::{
    Change, CommitmentId, CommitmentState, Consequences, Enactment, Graph, Instance, MessageId,
    Move, Refusal, Time, Timeout,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::log::Event;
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
    pub fn new(graph: &Graph) -> Self {
        Self {
            lives: Vec::new(),
            deviations: Vec::new(),
            moves: Vec::new(),
            began: Time::EPOCH,
            until: Time::EPOCH,
            latest: vec![None; graph.protocol().commitments().len()],
            numbered: FxHashMap::default(),
        }
    }

    pub fn begin(&mut self, began: Time, as_of: Time) {
        (self.began, self.until) = (began, as_of);
        self.lives.clear();
        self.deviations.clear();
        self.moves.clear();
        self.latest.fill(None);
        self.numbered.clear();
    }

    /// Notes how the active ones stand.
    pub fn conclude(&mut self, graph: &Graph, enactment: &Enactment) {
        for life in self.lives.iter_mut().filter(|life| life.state.is_active()) {
            life.due = due(graph, enactment, life, life.state);
            life.is_paused = is_paused(graph, enactment, life);
        }
    }

    #[inline]
    fn life(&mut self, commitment: CommitmentId, instance: Option<Instance>) -> Option<&mut Life> {
        let place = instance
            .map_or(self.latest[commitment], |it| self.numbered.get(&(commitment, it)).copied());
        self.lives.get_mut(place?)
    }

    /// What a timeout sets off rests on the evidence for the commitment that timed out.
    pub fn cite_cause(&mut self, timeout: Timeout, consequences: &Consequences) {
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
    pub fn cite_bearing(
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
    pub fn note(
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
