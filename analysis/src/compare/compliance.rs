//! Whether recorded runs comply with a protocol, by subsuming one of its runs.

use std::sync::Arc;

use handsel_engine::{Enactment, Protocol};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::runs::{LabelId, Labels, Runs};
use super::similarity::{Labeller, Similarity, State};
use crate::budget::{Allowance, Budget, OverBudget};
use crate::listing::Group;

/// How far one recorded run has come. The default is before its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standing(u32);

pub struct Compliance<'a, S: Similarity> {
    runs: Runs<'a>,
    labels: Labels<S>,
    labellers: Vec<(Arc<Protocol>, Labeller<S::Label>)>,
    groups: IndexSet<Group, FxBuildHasher>,
    steps: FxHashMap<(Standing, LabelId), Standing>,
    allowance: Allowance,
}

impl<'a, S: Similarity> Compliance<'a, S> {
    pub fn with(protocol: &'a Protocol, similarity: S, budget: Budget) -> Result<Self, OverBudget> {
        let mut labels = Labels::new(similarity);
        Ok(Self {
            runs: Runs::of(protocol, &mut labels, budget)?,
            labels,
            labellers: Vec::new(),
            groups: IndexSet::from_iter([Group::default()]),
            steps: FxHashMap::default(),
            allowance: budget.allowance("states"),
        })
    }

    /// Takes in a run's next state, of the protocol that it was enacted under.
    pub fn observe(
        &mut self,
        so_far: Standing,
        protocol: &Arc<Protocol>,
        enactment: &Enactment,
    ) -> Result<Standing, OverBudget> {
        let known = self.labellers.iter().position(|(it, _)| Arc::ptr_eq(it, protocol));
        let labeller = known.unwrap_or_else(|| {
            self.labellers.push((protocol.clone(), self.labels.similarity.labeller(protocol)));
            self.labellers.len() - 1
        });
        let label = self
            .labels
            .of(&self.labellers[labeller].1, State { protocol, bits: enactment.state() });
        if let Some(known) = self.steps.get(&(so_far, label)) {
            return Ok(*known);
        }
        let group = self.runs.subsumed(&self.groups[so_far.0 as usize], label);
        self.allowance.take_one(size_of_val(&*group))?;
        let next = Standing(self.groups.insert_full(group).0 as u32);
        self.steps.insert((so_far, label), next);
        Ok(next)
    }

    pub fn complies(&self, standing: Standing) -> bool {
        self.runs.listing.has_complete(&self.groups[standing.0 as usize])
    }

    /// If so, nearly any run complies.
    pub fn is_complete_at_start(&self) -> bool {
        self.runs.listing.is_complete[0]
    }
}
