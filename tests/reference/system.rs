//! A protocol's transition system, with every state and every run written out.

use std::collections::{BTreeSet, HashMap, VecDeque};

use handsel::analysis::Trace;

use crate::history::{History, Status};
use crate::model::{Event, Fact, Model};
use crate::search::{Key, Search};

const MOST_STATES: usize = 150;
const MOST_PATHS: usize = 20_000;

/// Facts, commitments and repeat counts.
pub type Look = (BTreeSet<Fact>, Vec<Status>, Vec<usize>);

/// Each event with the state that it leads to.
pub type Path = Vec<(Event, usize)>;

pub struct System<'m> {
    /// The start, and then the others by their distance from it.
    pub states: Vec<History<'m>>,
    pub distances: Vec<usize>,
    /// To other states.
    pub steps: Vec<Path>,
    pub may_end: Vec<bool>,
    pub search: Search,
}

impl<'m> System<'m> {
    pub fn of(model: &'m Model) -> Option<Self> {
        let (search, start) = (Search::of(model)?, History::replay(model, &[]));
        let mut positions = HashMap::from([(Key::of(&start), 0)]);
        let (mut states, mut distances) = (vec![start], vec![0]);
        let (mut steps, mut may_end) = (Vec::new(), Vec::new());
        while let Some(history) = states.get(steps.len()).cloned() {
            let (from, children) = (steps.len(), search.children(&history));
            may_end.push(children.iter().any(|child| child.event.is_none()));
            let own = children.iter().filter_map(|child| child.event).map(|event| {
                let next = history.after(crate::history::Entry::bare(event, 0));
                let to = positions.entry(Key::of(&next)).or_insert_with(|| {
                    states.push(next);
                    distances.push(distances[from] + 1);
                    states.len() - 1
                });
                (event, *to)
            });
            steps.push(own.filter(|(_, to)| *to != from).collect());
        }
        (states.len() <= MOST_STATES).then_some(Self { states, distances, steps, may_end, search })
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.states.len()
    }

    pub fn look(&self, state: usize) -> Look {
        let Key { facts, statuses, counts, .. } = Key::of(&self.states[state]);
        (facts, statuses, counts)
    }

    pub fn is_complete(&self, state: usize) -> bool {
        let history = &self.states[state];
        self.may_end[state] && history.model.finals.iter().all(|it| history.holds(it))
    }

    /// The states that one or more steps within `within` lead to.
    pub fn ahead(&self, from: usize, within: impl Fn(usize) -> bool) -> BTreeSet<usize> {
        let (mut seen, mut unvisited) = (BTreeSet::new(), VecDeque::from([from]));
        while let Some(state) = unvisited.pop_front() {
            let next = self.steps[state].iter().map(|(_, to)| *to);
            unvisited.extend(next.filter(|to| within(*to) && seen.insert(*to)));
        }
        seen
    }

    pub fn is_on_a_run(&self, state: usize) -> bool {
        self.is_complete(state)
            || self.ahead(state, |_| true).iter().any(|it| self.is_complete(*it))
    }

    pub fn has_endless_runs(&self) -> bool {
        self.all()
            .any(|state| self.is_on_a_run(state) && self.ahead(state, |_| true).contains(&state))
    }

    /// `None` if they are too many.
    pub fn runs(&self) -> Option<Vec<Path>> {
        let is_useful = Vec::from_iter(self.all().map(|state| self.is_on_a_run(state)));
        let (mut paths, mut done) = (vec![Path::new()], 0);
        while let Some(path) = paths.get(done).cloned() {
            let steps = self.steps[end(&path)].iter().filter(|(_, to)| is_useful[*to]);
            paths.extend(steps.map(|step| [&path[..], &[*step]].concat()));
            done += 1;
            if paths.len() > MOST_PATHS || path.len() > MOST_STATES {
                return None;
            }
        }
        paths.retain(|path| self.is_complete(end(path)));
        Some(paths)
    }

    /// Without the steps that change only what dependencies remember.
    pub fn visible(&self, path: &Path) -> Path {
        let froms = [0].into_iter().chain(path.iter().map(|(_, to)| *to));
        let steps = froms.zip(path).filter(|(from, (_, to))| self.look(*from) != self.look(*to));
        steps.map(|(_, step)| *step).collect()
    }

    /// The path that a trace takes, with its cycle once.
    #[track_caller]
    pub fn follow(&self, trace: &Trace) -> Path {
        trace.events.iter().chain(&trace.cycle).fold(Path::new(), |mut path, name| {
            let step = self.steps[end(&path)].iter().find(|(event, _)| event.to_string() == *name);
            path.push(*step.unwrap_or_else(|| panic!("{name} is not enabled, {trace}")));
            path
        })
    }
}

pub fn end(path: &[(Event, usize)]) -> usize {
    path.last().map_or(0, |(_, state)| *state)
}
