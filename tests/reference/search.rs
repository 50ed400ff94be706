//! Hopes, enabled messages and live outcomes, found by listing every continuation.

use std::collections::{BTreeSet, HashMap};

use crate::dependency::{earned, first_occurrences};
use crate::history::{Entry, History, Status};
use crate::model::{Event, Fact, Model, Repeat};

/// Larger protocols are skipped: one of them would cost as much as a hundred others.
const MOST_SITUATIONS: usize = 1_500;

/// All that the future can depend on. Histories that agree in it are searched once, so loops end.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    pub facts: BTreeSet<Fact>,
    pub statuses: Vec<Status>,
    pub counts: Vec<usize>,
    order: Vec<Event>,
}

impl Key {
    pub fn of(history: &History) -> Self {
        let model = history.model;
        let counted = |&m: &usize| matches!(model.messages[m].repeat, Repeat::Times(_));
        let counts = (0..model.messages.len()).filter(counted).map(|m| history.sendings(m).count());
        let mut order = first_occurrences(history.events());
        order.retain(|&event| {
            model.constraints.iter().chain(&model.outcomes).any(|each| each.mentions(event))
        });
        let (facts, statuses) = (history.facts.clone(), history.statuses());
        Self { facts, statuses, counts: counts.collect(), order }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hope {
    MayEnd,
    Constraint(usize),
}

/// An enabled message, a timeout, or with no event, `end`.
pub struct Child {
    pub event: Option<Event>,
    pub live: BTreeSet<usize>,
}

impl Child {
    pub fn is_preferred_to(&self, other: &Self, model: &Model) -> bool {
        self.live.iter().any(|&ours| other.live.iter().all(|&theirs| model.prefers(ours, theirs)))
    }
}

/// The events out of each situation, and the situations that they lead to.
type Moves = Vec<Vec<(Event, usize)>>;

/// The situations that guarded sends and timeouts lead to. The first is the start.
pub struct Search {
    positions: HashMap<Key, usize>,
    legal: Moves,
    hopes: Vec<BTreeSet<Hope>>,
    /// What ending earns, where the enactment may end.
    endings: Vec<Option<BTreeSet<usize>>>,
    live: Vec<BTreeSet<usize>>,
}

impl Search {
    /// `None` if the protocol is too large. It must have no comparisons.
    pub fn of(model: &Model) -> Option<Self> {
        let mut histories = vec![History::replay(model, &[])];
        let mut positions = HashMap::from([(Key::of(&histories[0]), 0)]);
        let mut guarded = Moves::new();
        while let Some(history) = histories.get(guarded.len()).cloned() {
            let entries = model.events().map(|event| Entry::bare(event, 0));
            let moves = entries.filter(|&entry| history.permits(entry)).map(|entry| {
                let next = history.after(entry);
                let position = positions.entry(Key::of(&next)).or_insert_with(|| {
                    histories.push(next);
                    histories.len() - 1
                });
                (entry.event, *position)
            });
            guarded.push(moves.collect());
            if histories.len() > MOST_SITUATIONS {
                return None;
            }
        }

        let fulfilled = Vec::from_iter(histories.iter().map(fulfilled_hopes));
        let endings = Vec::from_iter(histories.iter().zip(&fulfilled).map(|(history, hopes)| {
            let run = first_occurrences(history.events());
            hopes.contains(&Hope::MayEnd).then(|| BTreeSet::from_iter(earned(model, &run)))
        }));
        let hopes = gather_ahead(&guarded, fulfilled);
        let mut legal = guarded;
        for (from, moves) in legal.iter_mut().enumerate() {
            moves.retain(|&(event, to)| {
                !matches!(event, Event::Send(_)) || hopes[from].is_subset(&hopes[to])
            });
        }
        let earnings = endings.iter().map(|ending| ending.clone().unwrap_or_default());
        let live = gather_ahead(&legal, earnings.collect());
        Some(Self { positions, legal, hopes, endings, live })
    }

    pub fn live(&self, history: &History) -> &BTreeSet<usize> {
        &self.live[self.positions[&Key::of(history)]]
    }

    pub fn can_come_to_an_end(&self, history: &History) -> bool {
        self.hopes[self.positions[&Key::of(history)]].contains(&Hope::MayEnd)
    }

    pub fn children(&self, history: &History) -> Vec<Child> {
        let here = self.positions[&Key::of(history)];
        let moves = self.legal[here].iter();
        let moves =
            moves.map(|&(event, to)| Child { event: Some(event), live: self.live[to].clone() });
        moves.chain(self.endings[here].clone().map(|live| Child { event: None, live })).collect()
    }

    /// The messages that some legal run sends.
    pub fn sendable(&self) -> BTreeSet<usize> {
        let message = |&(event, _): &(Event, usize)| match event {
            Event::Send(message) => Some(message),
            _ => None,
        };
        let enabled = self.legal.iter().map(|moves| moves.iter().filter_map(message).collect());
        gather_ahead(&self.legal, enabled.collect()).swap_remove(0)
    }
}

fn fulfilled_hopes(history: &History) -> BTreeSet<Hope> {
    let model = history.model;
    if model.events().any(|event| history.running_deadline(event).is_some()) {
        return BTreeSet::new();
    }
    let run = first_occurrences(history.events());
    let holding =
        (0..model.constraints.len()).filter(|&c| model.constraints[c].is_satisfied_by(&run));
    let mut hopes = BTreeSet::from_iter(holding.map(Hope::Constraint));
    if hopes.len() == model.constraints.len() {
        hopes.insert(Hope::MayEnd);
    }
    hopes
}

/// Adds to each situation's marks those of every situation that some path leads to.
fn gather_ahead<T: Copy + Ord>(moves: &Moves, mut marks: Vec<BTreeSet<T>>) -> Vec<BTreeSet<T>> {
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for from in (0..moves.len()).rev() {
            for &(_, to) in &moves[from] {
                if !marks[to].is_subset(&marks[from]) {
                    marks[from] = &marks[from] | &marks[to];
                    grew = true;
                }
            }
        }
    }
    marks
}
