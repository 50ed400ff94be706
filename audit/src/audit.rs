//! A log that has been read, and the verdicts on it.

use std::path::Path;
use std::sync::Arc;

use handsel_engine::{Graph, Protocol, Regime, Time};

use crate::judge::Judge;
use crate::log::Log;
use crate::totals::Tally;
use crate::{AuditError, Case, Options, Totals};

/// Fewer cases are not worth a thread.
const CASES_FOR_A_THREAD: usize = 1_000;

pub struct Audit {
    graph: Graph,
    log: Log,
    as_of: Option<Time>,
}

pub(crate) fn lenient_graph(protocol: Arc<Protocol>, options: &Options) -> Graph {
    Graph::new(protocol)
        .under(Regime { zone: options.zone.clone().unwrap_or_default(), is_lenient: true })
}

impl Audit {
    /// Reads CSV, TSV, xlsx, JSON Lines or XES, gzipped or not.
    pub fn of(
        protocol: impl Into<Arc<Protocol>>,
        log: impl AsRef<Path>,
        options: &Options,
    ) -> Result<Self, AuditError> {
        Self::with_progress(protocol, log, options, &|_| {})
    }

    /// `progress` is told how many of the file's bytes have been read.
    pub fn with_progress(
        protocol: impl Into<Arc<Protocol>>,
        log: impl AsRef<Path>,
        options: &Options,
        progress: &(dyn Fn(u64) + Sync),
    ) -> Result<Self, AuditError> {
        let protocol = protocol.into();
        let log = crate::read::read(&protocol, log.as_ref(), options.clone(), progress)?.log;
        if let (0, Some((activity, _))) =
            (log.rows().messages, log.unknown.first().filter(|_| log.rows.later == 0))
        {
            let (name, activity) = (protocol.name(), crate::error::quoted(activity));
            return Err(AuditError::Log(format!(
                "no row is a message of `{name}`; give messages their names in the log, such as {activity}, with `as`"
            )));
        }
        Ok(Self {
            graph: lenient_graph(protocol, options),
            as_of: options.as_of.or(log.latest),
            log,
        })
    }

    fn until(&self) -> Time {
        self.as_of.unwrap_or(Time::EPOCH)
    }

    /// Judges every case, on all cores. It fails if a row's numbers are too large to compare.
    pub fn totals(&self) -> Result<Totals, AuditError> {
        let (protocol, cases) = (self.graph.protocol(), self.log.traces.len());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let share = cases.div_ceil(cores).max(CASES_FOR_A_THREAD);
        let tally = |first: usize| {
            let (mut judge, mut tally) =
                (Judge::new(&self.graph, &self.log, false), Tally::new(protocol));
            for case in first..cases.min(first + share) {
                judge.judge(case, self.until())?;
                tally.count(&mut judge, case);
            }
            Ok(tally)
        };
        let tallies: Result<Vec<_>, AuditError> = std::thread::scope(|scope| {
            let others: Vec<_> = (share..cases)
                .step_by(share)
                .map(|first| scope.spawn(move || tally(first)))
                .collect();
            let joined = others
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            [tally(0)].into_iter().chain(joined).collect()
        });
        let zone = self.graph.regime().zone.clone();
        Ok(Totals { as_of: self.as_of, zone, ..Totals::of(&tallies?, protocol, &self.log) })
    }

    /// By when they began and then by name, so that the order of the rows does not matter.
    fn order(&self) -> impl Iterator<Item = (usize, u64)> + use<> {
        let traces = &self.log.traces;
        let mut order: Vec<_> =
            traces.iter().enumerate().map(|(case, it)| (it.began, case)).collect();
        let key = |(began, case): &(Time, usize)| (*began, traces[*case].name.as_str(), *case);
        order.sort_unstable_by(|one, other| {
            one.0.cmp(&other.0).then_with(|| key(one).cmp(&key(other)))
        });
        order.into_iter().map(|(_, case)| case).zip(1..)
    }

    /// The verdicts on each case, in the order in which they began. None is kept.
    pub fn cases(&self) -> impl Iterator<Item = Result<Case, AuditError>> {
        let mut judge = Judge::new(&self.graph, &self.log, true);
        self.order().map(move |(case, number)| {
            judge.judge(case, self.until()).map(|()| judge.report(case, number))
        })
    }

    /// Writes the cases to a new journal, which can be replayed, explained and reported on.
    #[cfg(feature = "sqlite")]
    pub fn write_journal(
        &self,
        path: &Path,
        progress: impl Fn(u64),
    ) -> Result<(), handsel_agents::journal::JournalError> {
        use handsel_agents::journal::{JournalError, Particulars, Transcript};
        let mut transcript = Transcript::create(path, self.graph.clone(), self.until())?;
        let (mut judge, mut keys) =
            (Judge::new(&self.graph, &self.log, true), rustc_hash::FxHashSet::default());
        for (case, number) in self.order() {
            judge
                .judge(case, self.until())
                .map_err(|why| JournalError::Storage(why.to_string().into()))?;
            let mut key = self.log.traces[case].name.clone();
            while !keys.insert(key.clone()) {
                key = smol_str::format_smolstr!("{key} ({number})");
            }
            let roles = (0..self.graph.protocol().roles().len()).map(handsel_engine::RoleId::new);
            let players = roles.map(|role| judge.player(case, role)).collect();
            let (began, until) = (judge.found.began, judge.found.until);
            transcript
                .add(Particulars { key, players, began, until }, judge.found.moves.drain(..))?;
            progress(number);
        }
        transcript.finish()
    }
}
