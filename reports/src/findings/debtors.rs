//! Commitments kept and broken by each agent, cut down to what a page can show.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use super::fate::Verdict;

const GROUPS_SHOWN: usize = 24;
const AGENTS_SHOWN: usize = 10;

/// Instances of commitments, counted once for each of their debtors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Conduct {
    pub kept: u64,
    pub late: u64,
    pub broken: u64,
    pub neither: u64,
}

impl Conduct {
    pub(super) fn count_of(&mut self, verdict: Verdict) -> &mut u64 {
        match verdict {
            Verdict::Kept => &mut self.kept,
            Verdict::Late => &mut self.late,
            Verdict::Broken => &mut self.broken,
            Verdict::Neither => &mut self.neither,
        }
    }

    /// Those that were kept, late or broken.
    pub fn owed(&self) -> u64 {
        self.kept + self.failed()
    }

    fn failed(&self) -> u64 {
        self.late + self.broken
    }
}

/// One agent, or several together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Debtor {
    pub name: SmolStr,
    pub agents: u64,
    pub conduct: Conduct,
}

impl Debtor {
    fn absorb(&mut self, agents: u64, conduct: &Conduct) {
        self.agents += agents;
        self.conduct.kept += conduct.kept;
        self.conduct.late += conduct.late;
        self.conduct.broken += conduct.broken;
        self.conduct.neither += conduct.neither;
    }
}

#[derive(Clone, Debug, Default)]
pub struct Debtors {
    /// How many agents were ever a debtor.
    pub agents: u64,
    /// `sellers-17` is of the group `sellers`. Those that failed most come first.
    pub groups: Vec<Debtor>,
    /// The groups that are not listed, together.
    pub other_groups: Option<Debtor>,
    /// Those that broke most, or performed late. Empty if no group has two members.
    pub worst: Vec<Debtor>,
    /// Those that kept most. Empty likewise.
    pub best: Vec<Debtor>,
}

pub(super) type ByAgent = IndexMap<SmolStr, Conduct, FxBuildHasher>;

impl Debtors {
    pub(super) fn of(agents: &ByAgent) -> Self {
        let mut groups = IndexMap::<&str, Debtor, FxBuildHasher>::default();
        for (name, conduct) in agents {
            let first = || Debtor { name: name.clone(), ..Debtor::default() };
            groups.entry(group_of(name)).or_insert_with(first).absorb(1, conduct);
        }
        let has_populations = groups.len() < agents.len();
        let named = groups.into_iter().map(|(name, group)| match group.agents {
            1 => group,
            _ => Debtor { name: name.into(), ..group },
        });
        let mut groups: Vec<_> = named.collect();
        groups.sort_by_cached_key(|it| {
            (Reverse((it.conduct.failed(), it.conduct.kept)), it.name.clone())
        });
        let others = groups.split_off(GROUPS_SHOWN.min(groups.len()));
        let other_groups = others.into_iter().reduce(|mut all, group| {
            all.absorb(group.agents, &group.conduct);
            all
        });
        let leading = |score| if has_populations { leading(agents, score) } else { Vec::new() };
        Self {
            agents: agents.len() as u64,
            groups,
            other_groups,
            worst: leading(Conduct::failed),
            best: leading(|conduct| conduct.kept),
        }
    }
}

fn leading(agents: &ByAgent, score: fn(&Conduct) -> u64) -> Vec<Debtor> {
    let mut ranked = Vec::new();
    for (name, conduct) in agents.iter().filter(|(_, conduct)| score(conduct) > 0) {
        let rank = (Reverse(score(conduct)), name);
        ranked.insert(ranked.partition_point(|(above, _)| *above < rank), (rank, *conduct));
        ranked.truncate(AGENTS_SHOWN);
    }
    let debtors = ranked.into_iter();
    debtors.map(|((_, name), conduct)| Debtor { name: name.clone(), agents: 1, conduct }).collect()
}

fn group_of(agent: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let parts = agent.rsplit_once('-').filter(|(group, tail)| !group.is_empty() && is_number(tail));
    parts.map_or(agent, |(group, _)| group)
}
