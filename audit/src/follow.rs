//! Following a log that grows, and telling of breaches as they come.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use handsel_engine::{Graph, Protocol, Time};
use rustc_hash::FxHashMap;
use serde::Serialize;
use smol_str::SmolStr;

use crate::audit::lenient_graph;
use crate::intake::Intake;
use crate::judge::Judge;
use crate::read::{ASK_FOR_CONVENTIONS, Batch, Feed, GZIP, ZIP, decoded, read_text};
use crate::{AuditError, Deviation, Options, Verdict, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "notice", rename_all = "snake_case")]
pub enum Notice {
    /// A commitment is broken, or one that was has been performed late.
    Breach {
        case: SmolStr,
        #[serde(flatten)]
        verdict: Verdict,
    },
    Deviation {
        case: SmolStr,
        #[serde(flatten)]
        deviation: Deviation,
    },
    /// A row that came late has shown an earlier notice to be wrong.
    Retraction { of: Box<Notice> },
}

/// What tells the notices of a case apart: a commitment's name and which of its instances it is,
/// or a deviation's row.
type Subject = (SmolStr, usize);

struct Watch {
    graph: Graph,
    told: FxHashMap<u32, FxHashMap<Subject, Notice>>,
    /// When each case's verdict can next change with no new row. An entry may be out of date.
    alarms: BTreeSet<(Time, u32)>,
}

impl Watch {
    fn look(
        &mut self,
        intake: &mut Intake,
        now: Time,
        tell: &mut dyn FnMut(Notice),
    ) -> Result<(), AuditError> {
        let mut cases = intake.touched.replace(Vec::new()).unwrap_or_default();
        if !cases.is_empty() && intake.settle()?.is_some() {
            return Err(AuditError::Log(ASK_FOR_CONVENTIONS.into()));
        }
        while self.alarms.first().is_some_and(|(time, _)| *time < now) {
            cases.extend(self.alarms.pop_first().map(|(_, case)| case));
        }
        cases.sort_unstable();
        cases.dedup();
        let (mut judge, mut events) = (Judge::new(&self.graph, &intake.log, true), Vec::new());
        for case in cases {
            judge.judge(case as usize, now)?;
            intake.log.gather(case as usize, &mut events);
            let due = judge
                .enactment
                .next_deadline(&judge.graph)
                .map(|(_, due)| due)
                .filter(|due| *due >= now);
            let rows_to_come = events.iter().map(|event| event.time).filter(|time| *time > now);
            self.alarms.extend(rows_to_come.chain(due).min().map(|time| (time, case)));
            self.tell_news(case, judge.report(case as usize, 0), tell);
        }
        Ok(())
    }

    fn tell_news(&mut self, case: u32, found: crate::Case, tell: &mut dyn FnMut(Notice)) {
        let (mut earlier, mut told) =
            (self.told.remove(&case).unwrap_or_default(), FxHashMap::default());
        let mut counts = FxHashMap::<SmolStr, usize>::default();
        let breaches = found.commitments.into_iter().filter_map(|verdict| {
            let count =
                counts.entry(verdict.commitment.clone()).and_modify(|it| *it += 1).or_default();
            let subject = (verdict.commitment.clone(), *count);
            verdict
                .standing
                .is_breach()
                .then(|| (subject, Notice::Breach { case: found.case.clone(), verdict }))
        });
        let deviations = found.deviations.into_iter().map(|deviation| {
            (
                (SmolStr::default(), deviation.row as usize),
                Notice::Deviation { case: found.case.clone(), deviation },
            )
        });
        let standing = |notice: &Notice| match notice {
            Notice::Breach { verdict, .. } => Some(verdict.standing),
            _ => None,
        };
        for (subject, notice) in breaches.chain(deviations) {
            if earlier.remove(&subject).is_none_or(|old| standing(&old) != standing(&notice)) {
                tell(notice.clone());
            }
            told.insert(subject, notice);
        }
        let mut wrong = Vec::from_iter(earlier);
        wrong.sort_by(|one, other| one.0.cmp(&other.0));
        wrong.into_iter().for_each(|(_, of)| tell(Notice::Retraction { of: of.into() }));
        self.told.extend((!told.is_empty()).then_some((case, told)));
    }
}

/// A file that has no end: there, it calls `idle` and tries again.
struct Endless<F> {
    file: File,
    idle: F,
}

impl<F: FnMut() -> io::Result<()>> Read for Endless<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.file.read(buffer)? {
                0 if !buffer.is_empty() => (self.idle)()?,
                length => return Ok(length),
            }
            if self.file.metadata()?.len() < self.file.stream_position()? {
                return Err(io::Error::other("the log has become shorter"));
            }
        }
    }
}

/// Reads a plain text log, and then whatever is appended to it. The header must be there already.
///
/// Whenever it has read all that there is, it calls `wait`, which gives the time up to which
/// deadlines pass, or stops it. `wait` should sleep a little.
pub fn follow(
    protocol: impl Into<Arc<Protocol>>,
    path: impl AsRef<Path>,
    options: &Options,
    mut wait: impl FnMut() -> ControlFlow<(), Time>,
    mut tell: impl FnMut(Notice),
) -> Result<(), AuditError> {
    let (protocol, path, mut head) = (protocol.into(), path.as_ref(), Vec::new());
    decoded(File::open(path)?, options)?.take(limits::HEAD_BYTES).read_to_end(&mut head)?;
    if head.starts_with(GZIP) || head.starts_with(ZIP) {
        return Err(AuditError::Log("only a log in plain text can be followed".into()));
    }
    let intake = RefCell::new(Intake::new(protocol.clone(), options.clone())?);
    intake.borrow_mut().touched = Some(Vec::new());
    let mut watch = Watch {
        graph: lenient_graph(protocol, options),
        told: FxHashMap::default(),
        alarms: BTreeSet::new(),
    };
    // The time is taken before the last read, so no row written by then is missed.
    let (mut ending, mut now) = (None, None);
    let idle = || {
        let looked = now.map_or(Ok(()), |now| watch.look(&mut intake.borrow_mut(), now, &mut tell));
        now = looked.as_ref().ok().and_then(|()| wait().continue_value());
        ending = now.is_none().then_some(looked);
        now.map(drop).ok_or_else(|| io::Error::other("it is no longer followed"))
    };
    let text = BufReader::new(decoded(Endless { file: File::open(path)?, idle }, options)?);
    let (blank, mut deliver) = (intake.borrow().layout.clone(), |batch: &mut Batch| {
        batch.pour_into(&mut intake.borrow_mut())
    });
    let read = read_text(&head, text, &mut Feed::direct(blank, &mut deliver));
    ending.unwrap_or(read)
}
