//! The order of a diagram's variables, which decides its size.

use crate::ids::Bit;
use crate::machine::Machine;

const ROUNDS: usize = 40;

/// The bits, with those that act together placed together (the FORCE heuristic).
pub(super) fn bits(machine: &Machine) -> Vec<Bit> {
    let transitions =
        machine.transitions.iter().map(|(_, transition)| machine.touched(transition).collect());
    let dependencies = machine.constraints.iter().chain(&machine.outcomes);
    let mut groups: Vec<Vec<Bit>> = transitions
        .chain(dependencies.map(|each| each.checklist.program.bits().collect()))
        .collect();
    for group in &mut groups {
        group.sort_unstable();
        group.dedup();
    }
    groups.retain(|group| group.len() > 1);

    let mut order: Vec<_> = (0..machine.width).map(Bit::new).collect();
    let mut best = (usize::MAX, order.clone());
    for _ in 0..ROUNDS {
        let mut ranks = vec![0; order.len()];
        order.iter().enumerate().for_each(|(rank, bit)| ranks[*bit] = rank);
        let mut pulls = vec![(0.0, 0.0); order.len()];
        let mut spread = 0;
        for group in &groups {
            let places = || group.iter().map(|bit| ranks[*bit]);
            spread += places().max().unwrap_or(0) - places().min().unwrap_or(0);
            let centre = places().sum::<usize>() as f64 / group.len() as f64;
            for bit in group {
                pulls[*bit].0 += centre;
                pulls[*bit].1 += 1.0;
            }
        }
        if spread < best.0 {
            best = (spread, order.clone());
        }
        let place = |bit: &Bit| {
            if pulls[*bit].1 == 0.0 { ranks[*bit] as f64 } else { pulls[*bit].0 / pulls[*bit].1 }
        };
        order.sort_by(|left, right| place(left).total_cmp(&place(right)));
    }
    best.1
}
