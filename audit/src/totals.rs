//! What an audit finds in all its cases together.

use std::collections::BTreeMap;

use handsel_engine::{CommitmentState, Protocol, Refusal, RoleId, Time, Zone};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::judge::Judge;
use crate::log::{Log, Remark, Rows};
use crate::verdict::Standing;

/// Instances of commitments by their [`Standing`], and deviations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Conduct {
    pub kept: u64,
    pub late: u64,
    pub broken: u64,
    pub open: u64,
    pub void: u64,
    pub deviations: u64,
}

impl Conduct {
    pub fn counts(self) -> [u64; 6] {
        [self.kept, self.late, self.broken, self.open, self.void, self.deviations]
    }

    #[inline]
    fn places(&mut self) -> [&mut u64; 6] {
        [
            &mut self.kept,
            &mut self.late,
            &mut self.broken,
            &mut self.open,
            &mut self.void,
            &mut self.deviations,
        ]
    }

    #[inline]
    fn count(&mut self, standing: Standing) {
        *self.places()[standing as usize] += 1;
    }

    fn add(&mut self, other: Self) {
        self.places().into_iter().zip(other.counts()).for_each(|(own, theirs)| *own += theirs);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DeviationKind {
    pub role: SmolStr,
    pub why: String,
    pub count: u64,
}

/// Counts of 0 are left out of `outcomes` and `commitments`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub protocol: SmolStr,
    /// `None` for a log with no rows.
    pub as_of: Option<Time>,
    pub zone: Zone,
    pub enactments: u64,
    pub messages: u64,
    pub ignored: u64,
    pub deviations: u64,
    pub compliant: u64,
    pub complete: u64,
    /// The cases whose verdict hangs on a tie, or on an ambiguous time.
    pub doubtful: u64,
    pub outcomes: IndexMap<SmolStr, u64>,
    /// The instances of each commitment in each state.
    pub commitments: IndexMap<SmolStr, IndexMap<CommitmentState, u64>>,
    pub by_commitment: IndexMap<SmolStr, Conduct>,
    /// By debtor, and by the sender of a deviation. Those with most breaches come first.
    pub by_party: IndexMap<SmolStr, Conduct>,
    /// By the month in which it was due; with no due time, in which it ended or else was created.
    pub by_month: BTreeMap<String, Conduct>,
    /// The commonest first.
    pub by_deviation: Vec<DeviationKind>,
    pub rows: Rows,
    /// The commonest first.
    pub ignored_activities: IndexMap<SmolStr, u64>,
    /// The protocol's messages that no row has.
    pub absent_messages: Vec<SmolStr>,
    /// Those that count when they start, as the log never completes them.
    pub started_messages: Vec<SmolStr>,
    pub rejected_rows: Vec<Remark>,
    pub ambiguous_rows: Vec<Remark>,
}

const STATE_CODES: usize = 16;

/// The totals of some cases, by position.
#[derive(Default)]
pub(crate) struct Tally {
    compliant: u64,
    complete: u64,
    doubtful: u64,
    outcomes: Vec<u64>,
    commitments: Vec<([u64; STATE_CODES], Conduct)>,
    parties: FxHashMap<usize, Conduct>,
    months: FxHashMap<(i16, i8), Conduct>,
    deviations: FxHashMap<(RoleId, Refusal), u64>,
}

impl Tally {
    pub fn new(protocol: &Protocol) -> Self {
        let commitments = vec![Default::default(); protocol.commitments().len()];
        Self { outcomes: vec![0; protocol.outcomes().len()], commitments, ..Self::default() }
    }

    /// Counts in the case that has just been judged.
    #[inline]
    pub fn count(&mut self, judge: &mut Judge<'_>, case: usize) {
        self.compliant += u64::from(judge.complies());
        let Judge { graph, log, enactment, found, hangs_on, .. } = judge;
        let (protocol, node) = (graph.protocol(), enactment.node(graph));
        self.complete += u64::from(node.is_complete());
        self.doubtful += u64::from(!hangs_on.is_empty());
        node.earned().for_each(|it| self.outcomes[it] += 1);
        let month = |time| {
            let local = graph.regime().zone.local(time);
            (local.year(), local.month())
        };
        for life in &found.lives {
            let (standing, (states, conduct)) =
                (life.standing(), &mut self.commitments[life.commitment]);
            states[life.state as usize] += 1;
            conduct.count(standing);
            // What is to be kept is broken before it is due.
            let time = life
                .due
                .filter(|_| !protocol.commitments()[life.commitment].is_upkeep())
                .or(life.ended);
            self.months.entry(month(time.unwrap_or(life.created))).or_default().count(standing);
            for role in protocol.commitments()[life.commitment].debtors.iter() {
                self.parties.entry(log.player(protocol, case, role)).or_default().count(standing);
            }
        }
        for (event, message, cause) in found.deviations.drain(..) {
            let role = protocol.messages()[message].sender;
            self.months.entry(month(event.time)).or_default().deviations += 1;
            self.parties.entry(log.player(protocol, case, role)).or_default().deviations += 1;
            *self.deviations.entry((role, cause)).or_default() += 1;
        }
    }
}

impl Totals {
    pub(crate) fn of(tallies: &[Tally], protocol: &Protocol, log: &Log) -> Self {
        let (rows, sum) =
            (log.rows(), |count: &dyn Fn(&Tally) -> u64| tallies.iter().map(count).sum::<u64>());
        let absent = protocol.messages().iter().zip(&log.sent).filter(|(_, sent)| **sent == [0, 0]);
        let started = protocol.messages().iter().zip(log.sent.iter().zip(&log.has_endings));
        let started = started.filter(|(_, (sent, has_endings))| sent[1] > 0 && !**has_endings);
        let outcomes = protocol
            .outcomes()
            .iter()
            .enumerate()
            .map(|(at, name)| (name.clone(), sum(&|it| it.outcomes[at])));
        let mut totals = Self {
            protocol: protocol.name().clone(),
            enactments: log.traces.len() as u64,
            messages: rows.messages,
            ignored: rows.ignored,
            deviations: sum(&|it| it.deviations.values().sum()),
            compliant: sum(&|it| it.compliant),
            complete: sum(&|it| it.complete),
            doubtful: sum(&|it| it.doubtful),
            outcomes: outcomes.filter(|(_, count)| *count > 0).collect(),
            rows,
            ignored_activities: log
                .unknown
                .clone()
                .into_iter()
                .filter(|(_, count)| *count > 0)
                .collect(),
            absent_messages: absent.map(|(message, _)| message.name.clone()).collect(),
            started_messages: started.map(|(message, _)| message.name.clone()).collect(),
            rejected_rows: log.rejected.clone(),
            ambiguous_rows: log.ambiguous.clone(),
            ..Self::default()
        };
        for (at, declared) in protocol.commitments().iter().enumerate() {
            let states = CommitmentState::ALL
                .map(|state| (state, sum(&|it| it.commitments[at].0[state as usize])));
            let states: IndexMap<_, _> =
                states.into_iter().filter(|(_, count)| *count > 0).collect();
            totals
                .commitments
                .extend((!states.is_empty()).then(|| (declared.name.clone(), states)));
            let conduct = totals.by_commitment.entry(declared.name.clone()).or_default();
            tallies.iter().for_each(|tally| conduct.add(tally.commitments[at].1));
        }
        let mut kinds = BTreeMap::<_, u64>::new();
        for tally in tallies {
            for (party, conduct) in &tally.parties {
                totals
                    .by_party
                    .entry(log.party(protocol, *party).clone())
                    .or_default()
                    .add(*conduct);
            }
            for ((year, month), conduct) in &tally.months {
                totals.by_month.entry(format!("{year:04}-{month:02}")).or_default().add(*conduct);
            }
            for ((role, cause), count) in &tally.deviations {
                *kinds.entry((protocol.roles()[*role].clone(), cause.to_string())).or_default() +=
                    count;
            }
        }
        totals.by_deviation.extend(kinds.into_iter().map(|((role, why), count)| DeviationKind {
            role,
            why,
            count,
        }));
        totals.by_deviation.sort_by_key(|kind| u64::MAX - kind.count);
        totals.by_party.sort_by_cached_key(|name, it| {
            (u64::MAX - it.late - it.broken - it.deviations, name.clone())
        });
        totals
            .ignored_activities
            .sort_by_cached_key(|name, count| (u64::MAX - count, name.clone()));
        totals
    }
}
