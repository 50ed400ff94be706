//! What is true after a list of moves: facts, comparisons, commitments and their deadlines.

use std::collections::BTreeSet;

use handsel_engine::Decimal;

use crate::model::*;

/// One move. Times are whole hours from the start, so that they often coincide.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub event: Event,
    pub at: i64,
    pub amount: Decimal,
    pub until: i64,
}

impl Entry {
    pub fn bare(event: Event, at: i64) -> Self {
        Self { event, at, amount: Decimal::ZERO, until: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Null,
    Conditional,
    Detached,
    Pending { on: usize },
    Discharged,
    Expired,
    Violated,
    Cancelled,
    Released,
    Transferred,
}

impl Status {
    pub const NAMES: [&str; 10] = [
        "conditional",
        "detached",
        "discharged",
        "violated",
        "expired",
        "pending",
        "cancelled",
        "released",
        "transferred",
        "null",
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Conditional => "conditional",
            Self::Detached => "detached",
            Self::Pending { .. } => "pending",
            Self::Discharged => "discharged",
            Self::Expired => "expired",
            Self::Violated => "violated",
            Self::Cancelled => "cancelled",
            Self::Released => "released",
            Self::Transferred => "transferred",
        }
    }

    pub fn is_active(self) -> bool {
        matches!(self, Self::Conditional | Self::Detached | Self::Pending { .. })
    }
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub status: Status,
    pub created: i64,
    pub first_detached: Option<i64>,
    pub performed_late: Option<i64>,
}

#[derive(Clone)]
pub struct History<'m> {
    pub model: &'m Model,
    pub entries: Vec<Entry>,
    pub facts: BTreeSet<Fact>,
    /// Every instance of each commitment, the latest last.
    pub instances: Vec<Vec<Instance>>,
}

impl<'m> History<'m> {
    pub fn replay(model: &'m Model, entries: &[Entry]) -> Self {
        let instances = vec![Vec::new(); model.commitments.len()];
        let mut opened = Self { model, entries: Vec::new(), facts: BTreeSet::new(), instances };
        opened.apply(&opened.actions(model.opening_effects()));
        opened.advance();
        entries.iter().fold(opened, |history, &entry| history.after(entry))
    }

    pub fn time(&self) -> i64 {
        self.entries.last().map_or(0, |entry| entry.at)
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        self.entries.iter().map(|entry| entry.event)
    }

    pub fn sendings(&self, message: usize) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.event == Event::Send(message))
    }

    pub fn status(&self, commitment: usize) -> Status {
        self.instances[commitment].last().map_or(Status::Null, |latest| latest.status)
    }

    pub fn statuses(&self) -> Vec<Status> {
        (0..self.instances.len()).map(|c| self.status(c)).collect()
    }

    pub fn has_sends_left(&self, message: usize) -> bool {
        match self.model.messages[message].repeat {
            Repeat::Once => !self.facts.contains(&Fact::Message(message)),
            Repeat::Times(times) => self.sendings(message).count() < times,
            Repeat::Freely => true,
        }
    }

    /// Whether guards allow a message, or a timeout's deadline is running. Hopes and times aside.
    pub fn permits(&self, entry: Entry) -> bool {
        let Event::Send(message) = entry.event else {
            return self.running_deadline(entry.event).is_some();
        };
        self.has_sends_left(message) && {
            let proposed = self.proposing(entry);
            let mut guards = self.model.bodies(message).flat_map(|body| &body.guards);
            guards.all(|guard| proposed.holds(guard))
        }
    }

    pub fn after(&self, entry: Entry) -> Self {
        let mut next = self.proposing(entry);
        match entry.event {
            Event::Expired(c) => next.latest(c).status = Status::Expired,
            Event::Violated(c) => next.latest(c).status = Status::Violated,
            Event::Send(m) => {
                let mut actions = next.actions(self.model.bodies(m).flat_map(|b| &b.effects));
                actions.push(Action::Set(Fact::Message(m)));
                next.apply(&actions);
            }
        }
        next.advance();
        for c in next.late_since(self) {
            next.latest(c).performed_late.get_or_insert(entry.at);
        }
        next
    }

    /// The commitments, violated already in `earlier`, whose consequent has come true since.
    pub fn late_since(&self, earlier: &Self) -> Vec<usize> {
        let is_late = |&c: &usize| {
            let consequent = &self.model.commitments[c].consequent;
            let stays_violated =
                [earlier, self].iter().all(|each| each.status(c) == Status::Violated);
            stays_violated && self.holds(consequent) && !earlier.holds(consequent)
        };
        (0..self.instances.len()).filter(is_late).collect()
    }

    pub fn running_deadline(&self, timeout: Event) -> Option<Deadline> {
        let commitments = &self.model.commitments;
        match timeout {
            Event::Expired(c) if self.status(c) == Status::Conditional => commitments[c].expiry,
            Event::Violated(c) if self.status(c) == Status::Detached => commitments[c].violation,
            _ => None,
        }
    }

    /// When a running deadline falls due, unless that hangs on a field not yet sent.
    pub fn due(&self, timeout: Event) -> Option<i64> {
        match (self.running_deadline(timeout)?, timeout) {
            (Deadline::By(message), _) => Some(self.sendings(message).last()?.until),
            (Deadline::WithinHours(hours), Event::Expired(c)) => {
                Some(self.instances[c].last()?.created + hours)
            }
            (Deadline::WithinHours(hours), Event::Violated(c)) => {
                Some(self.instances[c].last()?.first_detached? + hours)
            }
            (_, Event::Send(_)) => None,
        }
    }

    /// The deadline to pass first, if `now` is past it. A tie goes to the first declared.
    pub fn overdue(&self, now: i64) -> Option<(Event, i64)> {
        let now = now.max(self.time());
        let running = self.model.events().filter_map(|event| Some((event, self.due(event)?)));
        running.filter(|&(_, due)| due < now).min_by_key(|&(_, due)| due)
    }

    /// What a message's body reads: the old facts and commitments, but the new fields and counts.
    fn proposing(&self, entry: Entry) -> Self {
        let mut proposed = self.clone();
        proposed.entries.push(entry);
        proposed
    }

    pub fn holds(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Fact(fact) => self.facts.contains(fact),
            Condition::Defined(at) => self.holds(&self.model.defines[*at]),
            Condition::State("active", c) => self.status(*c).is_active(),
            Condition::State("created", c) => self.status(*c) != Status::Null,
            Condition::State(name, c) => self.status(*c).name() == *name,
            Condition::Not(inner) => !self.holds(inner),
            Condition::And(left, right) => self.holds(left) && self.holds(right),
            Condition::Or(left, right) => self.holds(left) || self.holds(right),
            Condition::Compare(left, relation, right) => {
                self.value(left).zip(self.value(right)).is_some_and(|(left, right)| match *relation
                {
                    "<" => left < right,
                    "<=" => left <= right,
                    ">" => left > right,
                    ">=" => left >= right,
                    "==" => left == right,
                    "!=" => left != right,
                    other => unreachable!("`{other}` is not generated"),
                })
            }
        }
    }

    fn value(&self, term: &Term) -> Option<Decimal> {
        Some(match term {
            Term::Constant(number) => *number,
            Term::Latest(m) => self.sendings(*m).last()?.amount,
            Term::Sum(m) => self.sendings(*m).map(|entry| entry.amount).sum(),
            Term::Count(m) => self.sendings(*m).count().into(),
            Term::Arithmetic(left, '+', right) => self.value(left)? + self.value(right)?,
            Term::Arithmetic(left, '-', right) => self.value(left)? - self.value(right)?,
            Term::Arithmetic(left, _, right) => self.value(left)? * self.value(right)?,
        })
    }

    fn actions<'e>(&self, effects: impl Iterator<Item = &'e Effect>) -> Vec<Action> {
        let applies = |effect: &&Effect| effect.condition.iter().all(|each| self.holds(each));
        effects.filter(applies).map(|effect| effect.action).collect()
    }

    /// Clears, sets, endings in text order, creations.
    fn apply(&mut self, actions: &[Action]) {
        for action in actions {
            if let Action::Clear(fact) = action {
                self.facts.remove(fact);
            }
        }
        for action in actions {
            if let Action::Set(fact) = action {
                self.facts.insert(*fact);
            }
        }
        let mut creations = Vec::new();
        for &action in actions {
            match action {
                Action::Operate(Operation::Create, c) => creations.push(c),
                Action::Operate(Operation::Revive, c) if self.status(c) != Status::Null => {
                    creations.push(c);
                }
                Action::Operate(Operation::Cancel, c) if self.status(c).is_active() => {
                    self.latest(c).status = Status::Cancelled;
                }
                Action::Operate(Operation::Release, c) if self.status(c).is_active() => {
                    self.latest(c).status = Status::Released;
                }
                Action::Transfer { how, from, to } if self.status(from).is_active() => {
                    self.latest(from).status = match how {
                        Transfer::Retain => Status::Pending { on: to },
                        _ => Status::Transferred,
                    };
                    creations.push(to);
                }
                _ => {}
            }
        }
        for c in creations {
            if !self.status(c).is_active() {
                let (status, created) = (Status::Conditional, self.time());
                let instance =
                    Instance { status, created, first_detached: None, performed_late: None };
                self.instances[c].push(instance);
            }
        }
    }

    /// Steps all commitments together, round after round, until none changes.
    fn advance(&mut self) {
        let now = self.time();
        loop {
            let all = 0..self.instances.len();
            let steps = Vec::from_iter(all.filter_map(|c| Some((c, self.next_status(c)?))));
            if steps.is_empty() {
                return;
            }
            for (c, status) in steps {
                self.latest(c).status = status;
                if status == Status::Detached {
                    self.latest(c).first_detached.get_or_insert(now);
                }
            }
        }
    }

    fn next_status(&self, c: usize) -> Option<Status> {
        let Commitment { antecedent, consequent, .. } = &self.model.commitments[c];
        match self.status(c) {
            status if !status.is_active() => None,
            _ if self.holds(consequent) => Some(Status::Discharged),
            Status::Pending { on } if self.status(on) == Status::Discharged => {
                Some(Status::Discharged)
            }
            Status::Conditional if antecedent.iter().all(|each| self.holds(each)) => {
                Some(Status::Detached)
            }
            Status::Pending { on } if !self.status(on).is_active() => Some(Status::Conditional),
            _ => None,
        }
    }

    fn latest(&mut self, commitment: usize) -> &mut Instance {
        self.instances[commitment].last_mut().expect("only a created commitment changes")
    }
}
