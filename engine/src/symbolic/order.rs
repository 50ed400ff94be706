//! The order of a diagram's variables, which decides its size.
//!
//! A diagram is about as wide, at a level, as two to the number of groups of interacting bits that
//! straddle that level. Several orders are tried, and the one with the narrowest cuts is kept.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::ids::Bit;
use crate::machine::Machine;

const ROUNDS: usize = 30;

pub(super) fn bits(machine: &Machine) -> Vec<Bit> {
    let groups = Groups::of(machine);
    let as_written = (0..machine.width).map(Bit::new).collect();
    let starts = [as_written, groups.grown(true), groups.grown(false)];
    let orders = starts.into_iter().flat_map(|start| {
        std::iter::successors(Some(start), |order: &Vec<Bit>| Some(groups.pulled_together(order)))
            .take(ROUNDS)
    });
    let narrowest = orders
        .map(|order| (groups.width(&order), order))
        .min_by(|left, right| left.0.total_cmp(&right.0));
    narrowest.map(|(_, order)| order).unwrap_or_default()
}

/// Each bit's place in `order`.
pub(super) fn ranks(order: &[Bit]) -> Vec<usize> {
    let mut ranks = vec![0; order.len()];
    order.iter().enumerate().for_each(|(rank, bit)| ranks[*bit] = rank);
    ranks
}

/// The bits of each transition and each dependency.
struct Groups {
    members: Vec<Vec<Bit>>,
    /// For each bit, the groups that it is in.
    memberships: Vec<Vec<usize>>,
}

impl Groups {
    fn of(machine: &Machine) -> Self {
        let transitions =
            machine.transitions.iter().map(|(_, transition)| machine.touched(transition).collect());
        let dependencies = machine
            .constraints
            .iter()
            .chain(&machine.outcomes)
            .map(|each| each.checklist.program.bits().collect());
        let members: Vec<Vec<_>> = transitions
            .chain(dependencies)
            .map(|group: BTreeSet<_>| group.into_iter().collect())
            .collect();
        let mut memberships = vec![Vec::new(); machine.width];
        for (group, bits) in members.iter().enumerate() {
            bits.iter().for_each(|bit| memberships[*bit].push(group));
        }
        Self { members, memberships }
    }

    /// An estimate of the nodes in a diagram under `order`. Groups that straddle a level overlap,
    /// hence the half.
    fn width(&self, order: &[Bit]) -> f64 {
        let ranks = ranks(order);
        let mut changes = vec![0_i32; order.len()];
        for places in self.members.iter().map(|group| group.iter().map(|bit| ranks[*bit])) {
            if let (Some(first), Some(last)) = (places.clone().min(), places.max()) {
                changes[first] += 1;
                changes[last] -= 1;
            }
        }
        let cuts = changes.into_iter().scan(0, |open, change| {
            *open += change;
            Some(*open)
        });
        cuts.map(|open| (f64::from(open.min(1_000)) / 2.0).exp2()).sum()
    }

    /// Each bit moved to the middle of its groups' middles (the FORCE heuristic).
    fn pulled_together(&self, order: &[Bit]) -> Vec<Bit> {
        let ranks = ranks(order);
        let mean = |sum: f64, count: usize| sum / count as f64;
        let middles: Vec<_> = self
            .members
            .iter()
            .map(|group| mean(group.iter().map(|bit| ranks[*bit] as f64).sum(), group.len()))
            .collect();
        let places: Vec<_> = self
            .memberships
            .iter()
            .zip(&ranks)
            .map(|(groups, rank)| match groups.len() {
                0 => *rank as f64,
                count => mean(groups.iter().map(|group| middles[*group]).sum(), count),
            })
            .collect();
        let mut order = order.to_vec();
        order.sort_by(|left, right| places[*left].total_cmp(&places[*right]));
        order
    }

    /// Group by group, always going on with one that is begun: the one with most bits placed, or
    /// the latest.
    fn grown(&self, fullest_first: bool) -> Vec<Bit> {
        let mut order = Vec::new();
        let mut placed = vec![false; self.memberships.len()];
        // For each group: how many of its bits are placed, and when the last was.
        let mut progress = vec![(0, 0); self.members.len()];
        let mut waiting: Vec<_> = (0..self.members.len()).collect();
        while let Some(next) = (0..waiting.len()).min_by_key(|at| {
            let (count, latest) = progress[waiting[*at]];
            Reverse(if fullest_first { (count, latest) } else { (latest, count) })
        }) {
            for bit in &self.members[waiting.remove(next)] {
                if !std::mem::replace(&mut placed[*bit], true) {
                    order.push(*bit);
                    self.memberships[*bit]
                        .iter()
                        .for_each(|group| progress[*group] = (progress[*group].0 + 1, order.len()));
                }
            }
        }
        order.extend((0..placed.len()).map(Bit::new).filter(|bit| !placed[*bit]));
        order
    }
}
