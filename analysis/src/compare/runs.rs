//! A protocol's runs as sequences of labels, and the search for one that another protocol lacks.

use handsel_engine::{Event, Protocol};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::similarity::{Labeller, Similarity, State};
use crate::budget::{Allowance, Budget, OverBudget};
use crate::finding::Trace;
use crate::listing::{Group, Listing, StateId};

pub(super) type LabelId = u32;

/// Numbers the labels of several protocols alike.
pub(super) struct Labels<S: Similarity> {
    pub similarity: S,
    known: IndexSet<S::Label, FxBuildHasher>,
}

impl<S: Similarity> Labels<S> {
    pub fn new(similarity: S) -> Self {
        Self { similarity, known: IndexSet::default() }
    }

    pub fn of(&mut self, labeller: &Labeller<S::Label>, state: State<'_>) -> LabelId {
        self.known.insert_full(labeller(state)).0 as LabelId
    }
}

pub(super) struct Runs<'a> {
    pub protocol: &'a Protocol,
    pub listing: Listing,
    labels: Vec<LabelId>,
}

/// Each state of a path after the start, with the event that leads to it.
type Steps = Vec<(Event, StateId)>;

/// What the other protocol can have matched of a path so far.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Matching {
    /// The same events and labels.
    Exactly,
    /// Any of the labels, in order.
    AnyWay,
    /// The same, but it never passes over a label that it could match. That is much cheaper, and
    /// what it accepts is accepted.
    Eagerly,
}

impl<'a> Runs<'a> {
    pub fn of<S: Similarity>(
        protocol: &'a Protocol,
        labels: &mut Labels<S>,
        budget: Budget,
    ) -> Result<Self, OverBudget> {
        let (listing, labeller) =
            (Listing::of(protocol, budget)?.keep_runs(), labels.similarity.labeller(protocol));
        let labels =
            listing.states.iter().map(|bits| labels.of(&labeller, State { protocol, bits }));
        Ok(Self { protocol, labels: labels.collect(), listing })
    }

    fn label(&self, state: StateId) -> LabelId {
        self.labels[state as usize]
    }

    /// The states that `group` leads to by showing only `label`. An empty group is before the start.
    fn showing(&self, group: &[StateId], label: LabelId) -> Group {
        let next =
            self.listing.steps_from(group).map(|(_, to)| to).chain(group.is_empty().then_some(0));
        let fits = |state: StateId| self.label(state) == label;
        self.listing.closure(next.filter(|to| fits(*to)), |_, to| fits(to))
    }

    /// The ends of this protocol's paths that a sequence of labels subsumes, after one more.
    pub fn subsumed(&self, so_far: &[StateId], label: LabelId) -> Group {
        let mut all = [so_far, &self.showing(so_far, label)].concat();
        all.sort_unstable();
        all.dedup();
        all.into()
    }

    pub fn not_a_run_of(&self, other: &Self, budget: Budget) -> Result<Option<Trace>, OverBudget> {
        Ok(self.unmatched(other, Matching::Exactly, budget)?.map(|steps| self.trace(&steps)))
    }

    pub fn subsuming_none_of(
        &self,
        other: &Self,
        budget: Budget,
    ) -> Result<Option<Trace>, OverBudget> {
        let Some(suspect) = self.unmatched(other, Matching::Eagerly, budget)? else {
            return Ok(None);
        };
        let states = [0].into_iter().chain(suspect.iter().map(|(_, state)| *state));
        let subsumed =
            states.fold(Group::default(), |group, it| other.subsumed(&group, self.label(it)));
        let found = match other.listing.has_complete(&subsumed) {
            true => self.unmatched(other, Matching::AnyWay, budget)?,
            false => Some(suspect),
        };
        Ok(found.map(|steps| self.trace(&steps)))
    }

    fn trace(&self, steps: &Steps) -> Trace {
        Trace::of(self.protocol, steps.iter().map(|(event, _)| *event))
    }

    /// What `other` has matched when this protocol comes to `to`, by a step from a state unless it
    /// is the start.
    fn follow(
        &self,
        other: &Self,
        how: Matching,
        group: &[StateId],
        step: Option<(StateId, Event)>,
        to: StateId,
    ) -> Group {
        let label = self.label(to);
        match (how, step) {
            (Matching::AnyWay, _) => other.subsumed(group, label),
            (Matching::Eagerly, _) if group.first().is_some_and(|it| other.label(*it) == label) => {
                group.into()
            }
            (Matching::Eagerly, _) => Some(other.showing(group, label))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| group.into()),
            (Matching::Exactly, None) => {
                other.listing.unseen_closure((other.label(0) == label).then_some(0))
            }
            (Matching::Exactly, Some((from, _)))
                if self.listing.look_alike(from, to) && self.label(from) == label =>
            {
                group.into()
            }
            (Matching::Exactly, Some((_, event))) => {
                let name = self.protocol.event_name(event);
                let same = group.iter().flat_map(|from| {
                    let steps = other.listing.steps[*from as usize].iter();
                    steps.filter(|(event, to)| {
                        other.label(*to) == label
                            && !other.listing.look_alike(*from, *to)
                            && other.protocol.event_name(*event) == name
                    })
                });
                other.listing.unseen_closure(same.map(|(_, to)| *to))
            }
        }
    }

    /// A shortest run that `other` cannot match, found breadth first.
    fn unmatched(
        &self,
        other: &Self,
        how: Matching,
        budget: Budget,
    ) -> Result<Option<Steps>, OverBudget> {
        let mut allowance = budget.allowance("pairs of states");
        let mut groups =
            IndexSet::<_, FxBuildHasher>::from_iter([self.follow(other, how, &[], None, 0)]);
        // Each pair of a state and a group, with the pair and the event that it was met from.
        let mut pairs = IndexMap::<_, _, FxBuildHasher>::from_iter([((0, 0), None)]);
        let mut met_at = vec![Vec::new(); self.labels.len()];
        for position in 0.. {
            let Some((&(state, group), _)) = pairs.get_index(position) else { break };
            let is_matched = other.listing.has_complete(&groups[group]);
            if !is_matched && self.listing.is_complete[state as usize] {
                let back =
                    std::iter::successors(Some(position), |at| pairs[*at].map(|(from, _)| from));
                let steps = back.filter_map(|at| Some((pairs[at]?.1, pairs.get_index(at)?.0.0)));
                return Ok(Some(steps.collect::<Vec<_>>().into_iter().rev().collect()));
            }
            // A path that subsumes a run goes on doing so.
            if is_matched && how != Matching::Exactly {
                continue;
            }
            for (event, to) in self.listing.steps_from(&[state]) {
                let next = self.follow(other, how, &groups[group], Some((state, event)), to);
                allowance.take(groups[group].len() + next.len())?;
                if how == Matching::AnyWay
                    && is_covered(&next, &met_at[to as usize], &groups, &mut allowance)?
                {
                    continue;
                }
                let (bytes, (next, is_new)) = (size_of_val(&*next), groups.insert_full(next));
                if let indexmap::map::Entry::Vacant(pair) = pairs.entry((to, next)) {
                    allowance.take_one(if is_new { bytes } else { 0 })?;
                    pair.insert(Some((position, event)));
                    met_at[to as usize].push(next);
                }
            }
        }
        Ok(None)
    }
}

/// Whether the same state was met with less matched, which is the harder case.
fn is_covered(
    group: &[StateId],
    met: &[usize],
    groups: &IndexSet<Group, FxBuildHasher>,
    allowance: &mut Allowance,
) -> Result<bool, OverBudget> {
    allowance.take(met.len())?;
    Ok(met.iter().any(|earlier| groups[*earlier].iter().all(|it| group.binary_search(it).is_ok())))
}
