//! Sets of states as readable formulas.

use std::collections::BTreeSet;

use handsel_engine::compiled::{Branching, Diagrams, Level, Set};

/// A literal costs this many steps, which bounds the text at a few hundred megabytes.
const STEPS_PER_PART: usize = 8;

pub(super) enum Formula {
    Literal(Level, bool),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// How a language writes a formula.
pub(super) struct Notation<'a> {
    pub and: &'a str,
    pub or: &'a str,
    /// False, then true.
    pub constants: [&'a str; 2],
    pub literal: &'a dyn Fn(Level, bool) -> String,
}

impl Formula {
    pub fn of(diagrams: &mut Diagrams, set: Set) -> Self {
        diagrams.spend(STEPS_PER_PART);
        let Branching { level, low, high } = diagrams.top(set);
        match set {
            Set::FULL => Self::All(Vec::new()),
            _ if set == Set::EMPTY || diagrams.is_exhausted() => Self::Any(Vec::new()),
            _ if low.is_constant() && high.is_constant() => Self::Literal(level, high == Set::FULL),
            _ if let Some((rest, neutral)) = bottleneck(diagrams, set) => {
                let first = diagrams.map(set, |diagrams, node| {
                    match diagrams.join(node.level, node.low, node.high) {
                        joined if joined == rest => neutral,
                        joined => joined,
                    }
                });
                Self::joined(
                    neutral == Set::FULL,
                    [first, rest].map(|part| Self::of(diagrams, part)),
                )
            }
            _ => Self::Any(Vec::from([(high, true), (low, false)].map(|(side, value)| {
                Self::joined(true, [Self::Literal(level, value), Self::of(diagrams, side)])
            }))),
        }
    }

    fn joined(is_all: bool, parts: [Self; 2]) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) if is_all => inner,
            Self::Any(inner) if !is_all => inner,
            other => vec![other],
        });
        if is_all { Self::All(parts.collect()) } else { Self::Any(parts.collect()) }
    }

    pub fn text(&self, notation: &Notation<'_>) -> String {
        let (parts, operator, when_empty) = match self {
            Self::Literal(level, value) => return (notation.literal)(*level, *value),
            Self::All(parts) => (parts, notation.and, notation.constants[1]),
            Self::Any(parts) => (parts, notation.or, notation.constants[0]),
        };
        let parts: Vec<_> = parts.iter().map(|part| part.text(notation)).collect();
        if parts.is_empty() { when_empty.to_owned() } else { format!("({})", parts.join(operator)) }
    }
}

/// A node that every path to one of the constants passes, with that constant. The set is then a
/// conjunction or a disjunction of what lies above the node and what lies below.
fn bottleneck(diagrams: &Diagrams, set: Set) -> Option<(Set, Set)> {
    let (mut frontier, mut reached) = (BTreeSet::from([(0, set)]), BTreeSet::new());
    while let Some((_, node)) = frontier.pop_first().filter(|_| reached.len() < 2) {
        if node != set && frontier.is_empty() {
            return Some((node, if reached.contains(&Set::FULL) { Set::EMPTY } else { Set::FULL }));
        }
        for next in [diagrams.top(node).low, diagrams.top(node).high] {
            _ = if next.is_constant() {
                reached.insert(next)
            } else {
                frontier.insert((diagrams.top(next).level, next))
            };
        }
    }
    None
}
