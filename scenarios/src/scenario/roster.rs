//! One run's members of the populations: who is of which kind, and what each has drawn.

use std::sync::Arc;

use handsel_agents::Agent;
use handsel_policies::Dice;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::population::{Cell, Kind, Population, with_parameters};
use super::quantities::dice_of;

/// Sets the populations' draws apart from the enactments' own.
const POPULATION_DICE: u64 = u64::MAX - 3;

pub(super) struct Roster {
    populations: Arc<[Population]>,
    dice: Vec<Dice>,
    /// For each place in the crowd, its kind's position in its population.
    kinds: Vec<u32>,
    /// The places of each population and kind, in order.
    members: IndexMap<String, Vec<u32>>,
}

pub(super) fn agent_dice(seed: u64, name: &str) -> Dice {
    dice_of(Dice::new(seed).with(POPULATION_DICE), name)
}

impl Roster {
    pub fn draw(populations: Arc<[Population]>, seed: u64) -> Self {
        let dice: Vec<_> = populations.iter().map(|it| agent_dice(seed, &it.name)).collect();
        let (mut kinds, mut members) = (Vec::new(), IndexMap::new());
        for (population, dice) in populations.iter().zip(&dice) {
            // The order does not depend on the shares, so a larger share only adds members.
            let mut order: Vec<_> = population.places.clone().collect();
            if population.kinds.len() > 1 {
                order.sort_by_cached_key(|place| {
                    dice.with((place - population.places.start) as u64).bits()
                });
            }
            kinds.resize(population.places.end, 0);
            let mut order = order.into_iter();
            for (position, kind) in population.kinds.iter().enumerate() {
                let mut own: Vec<_> = order.by_ref().take(kind.count).map(|it| it as u32).collect();
                own.iter().for_each(|place| kinds[*place as usize] = position as u32);
                own.sort_unstable();
                members.insert(kind.name.clone(), own);
            }
            members.insert(
                population.name.clone(),
                population.places.clone().map(|it| it as u32).collect(),
            );
        }
        Self { populations, dice, kinds, members }
    }

    /// The name must be that of a population or a kind.
    pub fn members(&self, name: &str) -> &[u32] {
        &self.members[name]
    }

    /// The positions of its population and of its kind, its number from 0, and its dice.
    fn member(&self, place: usize) -> (usize, usize, usize, Dice) {
        let population = self.populations.partition_point(|it| it.places.end <= place);
        let number = place - self.populations[population].places.start;
        (population, self.kinds[place] as usize, number, self.dice[population].with(number as u64))
    }

    pub fn name(&self, place: usize) -> String {
        let (population, kind, number, _) = self.member(place);
        let Population { kinds, places, .. } = &self.populations[population];
        let kind = &kinds[kind].name;
        if places.len() == 1 { kind.clone() } else { format!("{kind}-{}", number + 1) }
    }

    /// How often it is picked at random, against others.
    pub fn weight(&self, place: usize) -> f64 {
        let (population, kind, _, dice) = self.member(place);
        let weight = self.populations[population].kinds[kind].written.weight.as_ref();
        weight.map_or(1.0, |weight| weight.0.draw(dice.with(0)).clamp(0.0, 1e100))
    }

    /// Each member, made from the model agent of its population and kind.
    pub fn into_crowd(self: Arc<Self>, models: Vec<Vec<Agent>>) -> impl Iterator<Item = Agent> {
        (0..self.kinds.len()).map(move |place| {
            let (population, kind, _, dice) = self.member(place);
            let agent = models[population][kind].clone().named(&self.name(place));
            self.equip(agent, &self.populations[population].kinds[kind], dice)
        })
    }

    fn equip(&self, agent: Agent, kind: &Kind, dice: Dice) -> Agent {
        let mut agent = with_parameters(agent, &kind.parameters, dice);
        for (position, (belief, cells)) in kind.rows.iter().enumerate() {
            let dice = dice_of(dice.with(1), belief).with(position as u64);
            let size = |cell: &Cell| {
                if let Cell::Each(name) = cell { self.members(name).len() } else { 1 }
            };
            for copy in 0..cells.iter().map(size).product() {
                if let Some(row) = self.row(cells, copy, dice.with(copy as u64)) {
                    agent = agent.believes(belief, row);
                }
            }
        }
        agent
    }

    /// `copy` counts through the members of each `each`. `None` if an `any` has none to pick.
    fn row(&self, cells: &[Cell], mut copy: usize, dice: Dice) -> Option<Json> {
        let values = cells.iter().zip(0..).map(|(cell, column)| {
            let place = match cell {
                Cell::Drawn(drawn) => return Some(drawn.draw(dice.with(column))),
                Cell::Any(name) => {
                    self.members(name).get(dice.with(column).below(self.members(name).len()))?
                }
                Cell::Each(name) => {
                    let members = self.members(name);
                    let turn = copy % members.len();
                    copy /= members.len();
                    &members[turn]
                }
            };
            Some(self.name(*place as usize).into())
        });
        values.collect()
    }
}
