//! Agents' rules as one Petri net.
//!
//! Its places are the protocol's facts and commitment states, each rule's armings, and each agent's
//! beliefs. Values are abstracted away: a token stands for any row, and a test of values may come out
//! either way.

mod abstraction;
mod arcs;
mod build;
mod cases;
mod coherence;
mod effect;
mod markings;
mod standstill;

use std::sync::Arc;

use handsel_engine::rules::{BeliefId, RuleId, Script};
use handsel_engine::{Bit, CommitmentId, CommitmentState, Event, Protocol, RoleId};
use indexmap::IndexMap;
use smol_str::SmolStr;

pub(crate) use self::arcs::{Arcs, Touch};
pub use self::coherence::{Coherence, coherence};
use self::markings::Markings;
use crate::budget::{Budget, OverBudget};
use crate::system::System;

/// An agent with rules.
#[derive(Clone, Debug)]
pub struct Player {
    pub script: Arc<Script>,
    /// A belief for each row that it is given, besides those of its `initially`.
    pub believes: Vec<BeliefId>,
}

/// Who plays each role. A role with no player may send any enabled message.
#[derive(Clone, Debug)]
pub struct Cast(pub Vec<Option<Player>>);

impl Cast {
    /// The first agent that the protocol's files declare for each role.
    pub fn usual(protocol: &Protocol) -> Self {
        let player = |role| {
            let script =
                protocol.scripts().iter().find(|it| it.roles.contains(RoleId::new(role)))?;
            Some(Player { script: script.clone(), believes: Vec::new() })
        };
        Self((0..protocol.roles().len()).map(player).collect())
    }

    fn players(&self) -> impl Iterator<Item = (RoleId, &Player)> + Clone {
        let players = self.0.iter().enumerate();
        players.filter_map(|(role, player)| Some((RoleId::new(role), player.as_ref()?)))
    }

    pub fn has_rules(&self) -> bool {
        self.players().next().is_some()
    }
}

/// What a place stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Subject {
    Bit(Bit),
    State(CommitmentId, CommitmentState),
    Armed(RoleId, RuleId),
    /// By its agent's name.
    Belief(SmolStr, BeliefId),
    /// That another enactment may yet add to a belief.
    Elsewhere(SmolStr, BeliefId),
    /// That the enactment has not ended.
    Open,
    /// It is never marked, and holds back what the protocol never allows.
    Never,
}

#[derive(Debug)]
pub(crate) struct Place {
    pub name: String,
    pub tokens: u16,
    /// Whether it is built to hold one token at most.
    pub is_safe: bool,
}

/// Whose doing a transition is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Doer {
    Rule(RoleId, RuleId),
    /// A role without rules.
    Role(RoleId),
    Time,
    /// The host, or another enactment. Nobody can count on it.
    Others,
}

/// One way in which a rule fires, or another event happens.
#[derive(Debug)]
pub(crate) struct Transition {
    pub name: String,
    pub doer: Doer,
    pub event: Option<Event>,
    pub arcs: Arcs,
}

#[derive(Debug)]
pub struct Net {
    pub(crate) name: SmolStr,
    pub(crate) places: IndexMap<Subject, Place>,
    pub(crate) transitions: Vec<Transition>,
}

impl Net {
    /// Where its markings can be listed, a rule keeps only the ways in which it does fire.
    pub fn of(protocol: &Protocol, cast: &Cast, budget: Budget) -> Result<Self, OverBudget> {
        let mut net =
            System::explore(protocol, budget, |system| build::net(system, cast, budget))??;
        let quick = Budget { states: budget.states / 20, ..budget };
        if let Some(markings) = Markings::of(&net, quick).ok().filter(|it| it.unbounded.is_empty())
        {
            let all = std::mem::take(&mut net.transitions);
            let fired = all.iter().zip(&markings.has_fired).filter(|(_, has_fired)| **has_fired);
            let mut shown: rustc_hash::FxHashSet<_> =
                fired.map(|(it, _)| it.name.clone()).collect();
            let kept = all.into_iter().zip(markings.has_fired);
            let kept = kept.filter(|(it, has_fired)| *has_fired || shown.insert(it.name.clone()));
            net.transitions = kept.map(|(transition, _)| transition).collect();
        }
        Ok(net)
    }

    /// The positions of the places that are marked or have an arc.
    pub(crate) fn places_in_use(&self) -> impl Iterator<Item = (usize, &Place)> {
        let touched: rustc_hash::FxHashSet<_> =
            self.transitions.iter().flat_map(|it| it.arcs.iter().map(|(place, _)| place)).collect();
        self.places
            .values()
            .enumerate()
            .filter(move |(at, place)| place.tokens > 0 || touched.contains(at))
    }
}
