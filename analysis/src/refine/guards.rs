//! Whether the basic actions that a move brings about can be put in an order in which each guard
//! holds. Those that one message of the superprotocol performs may go together.

use std::collections::{BTreeMap, BTreeSet};

use handsel_engine::compiled::{Act, Guard, Logic, Mapping, Moving, Set, Transition, Variable};
use handsel_engine::{Bit, CommitmentState, Event, Protocol, States, limits};

use super::view::View;
use super::{Check, Failure, Refiner};
use crate::system::{Path, commitments};

const ENDINGS: [CommitmentState; 3] =
    [CommitmentState::Transferred, CommitmentState::Released, CommitmentState::Cancelled];

/// Trying one order costs about as much as this many steps of diagram operations, besides its own.
const STEPS_PER_ORDER: usize = 100;

fn inputs(protocol: &Protocol) -> BTreeSet<String> {
    let inputs = protocol.machine().transitions.iter().flat_map(|(_, it)| &it.inputs);
    inputs.map(|(comparison, _)| protocol.spell(comparison)).collect()
}

pub(super) fn assumed(Mapping { upper, lower, .. }: &Mapping) -> Vec<String> {
    inputs(upper).difference(&inputs(lower)).cloned().collect()
}

/// Where a move of the subprotocol brings about just these actions, and they have no order.
struct Disorder {
    event: Option<Event>,
    acts: Vec<Act>,
    states: Set,
}

impl Refiner<'_> {
    pub(super) fn guard_failure(&self) -> Option<Failure> {
        let (space, Mapping { upper, lower, .. }) = (self.system.space, self.mapping);
        let moves = lower.machine().transitions.iter().map(|(event, it)| (Some(*event), it));
        let moves = [(None, &lower.machine().opening)].into_iter().chain(moves);
        let found: Vec<_> = moves.flat_map(|(event, it)| self.disorders(event, it)).collect();
        let (mut path, mut first) = (Path::at(&self.system.start), found.first()?);
        if first.event.is_some() {
            path = self.system.path_to(space.any(found.iter().map(|it| it.states)))?;
            first = found.iter().find(|it| space.contains(it.states, path.end()))?;
            let (event, to) =
                lower.successors(path.end()).find(|(it, _)| Some(*it) == first.event)?;
            path.states.push(to);
            path.events.push(event);
        }
        let mover =
            first.event.map_or("the start".to_owned(), |it| format!("`{}`", lower.event_name(it)));
        let acts: Vec<_> = first.acts.iter().map(|act| self.describe(*act)).collect();
        let message = format!(
            "{mover} brings about what {} does not allow here: {}",
            upper.name(),
            acts.join("; ")
        );
        Some(self.failure(Check::Guard, message, &path))
    }

    fn describe(&self, act: Act) -> String {
        let upper = &self.mapping.upper;
        let name = match act {
            Act::Set(fact) => upper.facts()[fact].to_string(),
            Act::Create(commitment) => format!("created({})", upper.commitments()[commitment].name),
            Act::End(commitment, state) => {
                format!("{state}({})", upper.commitments()[commitment].name)
            }
        };
        let guards = self.performers(act, false).map(|transition| {
            let lines: Vec<_> =
                transition.guards.iter().filter_map(|it| upper.requirement(*it)).collect();
            lines.join("` and `")
        });
        match guards.collect::<Vec<_>>() {
            guards if guards.is_empty() => format!("`{name}`, which no message does"),
            guards if guards.iter().any(String::is_empty) => format!("`{name}`"),
            guards => format!("`{name}`, which requires `{}`", guards.join("`, or else `")),
        }
    }

    /// What only `initially` does in the superprotocol may be done at any time.
    fn performers(&self, act: Act, is_opening: bool) -> impl Iterator<Item = &Transition> {
        let machine = self.mapping.upper.machine();
        let performs = move |transition: &&Transition| transition.acts.contains(&act);
        let messages = machine.transitions.iter().map(|(_, it)| it).filter(performs);
        let opening = Some(&machine.opening).filter(performs);
        opening
            .filter(|_| is_opening || messages.clone().next().is_none())
            .into_iter()
            .chain(messages)
    }

    fn disorders(&self, event: Option<Event>, transition: &Transition) -> Vec<Disorder> {
        let (system, space, lower) = (self.system, self.system.space, &self.mapping.lower);
        let moved = Moving::through(space, lower.machine(), transition);
        let (before, possible) = match event {
            None => (View::blank(space, &self.mapping.upper), space.only(&lower.machine().blank)),
            Some(event) => {
                let enabled = system.enabled_by_inputs(event, transition, &moved);
                (self.view.clone(), space.and(&enabled, &system.reachable))
            }
        };
        let mut cases = vec![(Vec::new(), possible)];
        for (act, happens) in
            self.actions(transition, &moved, &before).filter(|it| it.1 != Set::EMPTY)
        {
            let halves = cases.into_iter().flat_map(|(acts, states): (Vec<_>, _)| {
                let with = ([&acts[..], &[act]].concat(), space.and(&states, &happens));
                [with, (acts, space.without(states, happens))]
            });
            cases = halves.filter(|(_, states)| *states != Set::EMPTY).collect();
            space.diagrams().spend(cases.len() * STEPS_PER_ORDER);
        }
        let disorders = cases.into_iter().map(|(acts, states)| {
            let mut search = Search {
                refiner: self,
                transition,
                is_opening: event.is_none(),
                states,
                known: BTreeMap::new(),
            };
            let states =
                space.for_some_inputs(space.without(states, search.orderable(&before, &acts)));
            Disorder { event, acts, states }
        });
        disorders.filter(|it| it.states != Set::EMPTY).collect()
    }

    /// Each basic action of the superprotocol, with where the move brings it about.
    fn actions(
        &self,
        transition: &Transition,
        moved: &Moving<'_>,
        before: &View<'_>,
    ) -> impl Iterator<Item = (Act, Set)> {
        let (space, Mapping { upper, chains, .. }) = (self.system.space, self.mapping);
        let (after, acting) = (self.lens.facts(moved), transition.acting.run(space));
        let does = |act: Act| {
            let own = transition.acts.iter().zip(acting.chunks(2)).filter(|(it, _)| **it == act);
            space.any(own.map(|(_, outputs)| outputs[1]))
        };
        let facts = (0..upper.facts().len()).map(Bit::new);
        let mut all: Vec<_> = facts
            .map(|it| (Act::Set(it), space.without(after.bits[it], before.bits[it])))
            .collect();
        for id in commitments(upper) {
            let links = chains[id].links();
            let created = links.iter().map(|link| self.system.coded(moved, *link, States::Created));
            let creates = space.any(links.iter().map(|link| does(Act::Create(*link))));
            all.push((Act::Create(id), space.all(created.chain([creates]))));
            for state in ENDINGS {
                all.push((
                    Act::End(id, state),
                    space.any(links.iter().map(|it| does(Act::End(*it, state)))),
                ));
            }
        }
        all.into_iter()
    }
}

struct Search<'a> {
    refiner: &'a Refiner<'a>,
    /// The subprotocol's.
    transition: &'a Transition,
    is_opening: bool,
    states: Set,
    known: BTreeMap<Vec<Act>, Set>,
}

impl Search<'_> {
    /// Where the actions that are `left` can all be done, from `view`.
    fn orderable(&mut self, view: &View<'_>, left: &[Act]) -> Set {
        let (refiner, space) = (self.refiner, self.refiner.system.space);
        space.diagrams().spend(STEPS_PER_ORDER);
        if left.is_empty() || space.is_exhausted() {
            return self.states;
        }
        if let Some(known) = self.known.get(left) {
            return *known;
        }
        let mut blocks = Vec::new();
        for act in left {
            for performer in refiner.performers(*act, self.is_opening) {
                let together: Vec<_> =
                    left.iter().copied().filter(|it| performer.acts.contains(it)).collect();
                if together.len() > 1 && together[0] == *act {
                    blocks.insert(0, (performer, together));
                }
                blocks.push((performer, vec![*act]));
            }
        }
        let mut orderable = Set::EMPTY;
        for (performer, block) in blocks {
            let allowed = space.and(&self.allowed(view, performer, &block), &self.states);
            if space.without(allowed, orderable) != Set::EMPTY {
                let rest: Vec<_> =
                    left.iter().copied().filter(|act| !block.contains(act)).collect();
                let then = if rest.is_empty() {
                    self.states
                } else {
                    self.orderable(&self.after(view, &block), &rest)
                };
                orderable = space.any([orderable, space.and(&allowed, &then)]);
            }
        }
        self.known.insert(left.to_vec(), orderable);
        orderable
    }

    /// Where a message's `requires` lines hold, and the `if` of each of these effects.
    fn allowed(&self, view: &View<'_>, performer: &Transition, block: &[Act]) -> Set {
        let (space, Mapping { upper, lower, .. }) =
            (self.refiner.system.space, self.refiner.mapping);
        let inputs = performer.inputs.iter().enumerate().map(|(position, (comparison, _))| {
            let same = self
                .transition
                .inputs
                .iter()
                .position(|(it, _)| lower.spell(it) == upper.spell(comparison));
            space.read(Variable::Input(same.unwrap_or(limits::COMPARISONS + position)))
        });
        let mut view = view.clone();
        view.inputs = inputs.collect();
        let (guards, acting) = (performer.guard.run(&view), performer.acting.run(&view));
        let required = performer
            .guards
            .iter()
            .zip(&guards[1..])
            .filter(|it| matches!(it.0, Guard::Requires(_)));
        let attempted = block.iter().map(|act| {
            let own = performer.acts.iter().zip(acting.chunks(2)).filter(|(it, _)| *it == act);
            space.any(own.map(|(_, outputs)| outputs[0]))
        });
        let allowed = space.all(required.map(|(_, holds)| *holds).chain(attempted));
        let unmatched = space.level(Variable::Input(limits::COMPARISONS));
        space.diagrams().forget(allowed, |level| level >= unmatched)
    }

    fn after<'v>(&self, view: &View<'v>, block: &[Act]) -> View<'v> {
        let (upper, mut view) = (&self.refiner.mapping.upper, view.clone());
        for act in block {
            match *act {
                Act::Set(fact) => view.bits[fact] = Set::FULL,
                Act::End(id, state) => view.put(id, state, view.has(id, States::Active)),
                Act::Create(_) => {}
            }
        }
        for act in block {
            if let Act::Create(id) = *act {
                view.put(id, CommitmentState::Conditional, view.not(&view.has(id, States::Active)));
            }
        }
        upper.machine().settle(&commitments(upper).collect::<Vec<_>>(), &mut view);
        view
    }
}
