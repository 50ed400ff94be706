//! Translating rules, and the moves of roles without any, into transitions.

use handsel_engine::compiled::{Bits, Extra, Logic, Meaning, Moving, Set, Variable, code_bits};
use handsel_engine::rules::{Action, BeliefId, Rule, RuleId, Script, Trigger};
use handsel_engine::{Bit, CommitmentState, Event, Protocol, RoleId, limits};
use indexmap::{IndexMap, IndexSet};

use super::abstraction::is_flag;
use super::cases::{Case, Test, split};
use super::effect::{Effect, Write};
use super::{Arcs, Cast, Doer, Net, Place, Player, Subject, Transition};
use crate::budget::{Allowance, Budget, OverBudget};
use crate::system::{System, commitments};

/// Whether the net needs a bit. What only outcomes remember holds no message back.
pub(super) fn is_needed(protocol: &Protocol, bit: Bit) -> bool {
    !protocol.machine().constraints.is_empty()
        || !matches!(protocol.meaning(bit), Meaning::Extra(Extra::Memory(_)))
}

pub(super) fn net(system: &System<'_>, cast: &Cast, budget: Budget) -> Result<Net, OverBudget> {
    let protocol = system.protocol;
    let rules = cast.players().flat_map(|(role, Player { script, .. })| {
        let own =
            script.rules.iter().enumerate().filter(move |(_, rule)| rule.roles.contains(role));
        own.map(move |(id, rule)| Seated { role, id: RuleId::new(id), rule, script })
    });
    let rules: Vec<_> = rules.collect();
    let mut builder = Builder {
        net: Net {
            name: protocol.name().clone(),
            places: IndexMap::new(),
            transitions: Vec::new(),
        },
        allowance: budget.allowance("transitions"),
        system,
        rules: &rules,
    };
    builder.add_places(cast);
    for seated in &rules {
        let event = seated.rule.send.as_ref().map(|send| Event::Message(send.message));
        let (name, doer) = (
            format!("{}: {}", seated.player(protocol), seated.rule.name),
            Doer::Rule(seated.role, seated.id),
        );
        builder.add_moves(name, doer, event, Some(seated))?;
    }
    for event in system.events() {
        let (name, doer) = match event {
            Event::Timeout(_) => (protocol.event_name(event).to_string(), Doer::Time),
            Event::Message(message) => match &protocol.messages()[message] {
                it if cast.0[it.sender].is_some() => continue,
                it => {
                    (format!("{}: {}", protocol.roles()[it.sender], it.name), Doer::Role(it.sender))
                }
            },
        };
        builder.add_moves(name, doer, Some(event), None)?;
    }
    builder.add_end()?;
    cast.players().for_each(|(_, player)| builder.add_other_enactments(&player.script));
    Ok(builder.net)
}

/// A rule of the agent that plays a role.
struct Seated<'a> {
    role: RoleId,
    id: RuleId,
    rule: &'a Rule,
    script: &'a Script,
}

impl Seated<'_> {
    fn player(&self, protocol: &Protocol) -> String {
        match self.script.roles.iter().count() {
            1 => self.script.name.to_string(),
            _ => format!("{} as {}", self.script.name, protocol.roles()[self.role]),
        }
    }
}

struct Builder<'a> {
    net: Net,
    allowance: Allowance,
    system: &'a System<'a>,
    rules: &'a [Seated<'a>],
}

impl Builder<'_> {
    fn add_place(&mut self, subject: Subject, name: String, tokens: usize, is_safe: bool) -> usize {
        let tokens = tokens.min(if is_safe { 1 } else { 1_000 }) as u16;
        let entry = self.net.places.entry(subject);
        let position = entry.index();
        entry.or_insert(Place { name, tokens, is_safe });
        position
    }

    fn place(&self, subject: &Subject) -> usize {
        self.net.places.get_index_of(subject).expect("places are made first")
    }

    fn add_places(&mut self, cast: &Cast) {
        let System { protocol, start, .. } = self.system;
        for bit in (0..protocol.machine().width).map(Bit::new).filter(|it| is_needed(protocol, *it))
        {
            let name = match protocol.meaning(bit) {
                Meaning::Code(..) => continue,
                Meaning::Fact(name) => name.to_owned(),
                Meaning::Extra(Extra::Comparison(comparison)) => protocol.spell(comparison),
                Meaning::Extra(Extra::Count(message, digit)) => {
                    format!("count({}) has {}", protocol.messages()[*message].name, 1 << digit)
                }
                Meaning::Extra(Extra::Gauge(id, gauge)) => {
                    gauge.describe(&protocol.commitments()[*id].name)
                }
                Meaning::Extra(Extra::Memory(event)) => {
                    format!("memory {} of {}", bit.index(), protocol.event_name(*event))
                }
            };
            self.add_place(Subject::Bit(bit), name, start.get(bit.index()).into(), true);
        }
        for (id, state) in
            commitments(protocol).flat_map(|id| CommitmentState::ALL.map(|it| (id, it)))
        {
            let (name, is_first) =
                (&protocol.commitments()[id].name, protocol.state_in(start, id) == state);
            self.add_place(
                Subject::State(id, state),
                format!("{state}({name})"),
                is_first.into(),
                true,
            );
        }
        let opening = protocol.machine().opened().consequences.changes;
        for seated in self.rules {
            let tokens = match seated.rule.trigger {
                Trigger::Start | Trigger::Timer => 1,
                Trigger::Change(id, states) => {
                    opening.iter().filter(|it| it.commitment == id && it.enters(states)).count()
                }
                Trigger::Message(_) | Trigger::End => 0,
            };
            let name = format!("{}: armed {}", seated.player(protocol), seated.rule.name);
            self.add_place(
                Subject::Armed(seated.role, seated.id),
                name,
                tokens,
                !seated.rule.queues(protocol),
            );
        }
        for (_, Player { script, believes }) in cast.players() {
            for (id, belief) in
                script.beliefs.iter().enumerate().map(|(id, it)| (BeliefId::new(id), it))
            {
                let rows = script
                    .initial_beliefs
                    .iter()
                    .map(|(it, _)| it)
                    .chain(believes)
                    .filter(|it| **it == id);
                let name = format!("{} believes {}", script.name, belief.name);
                self.add_place(
                    Subject::Belief(script.name.clone(), id),
                    name,
                    rows.count(),
                    is_flag(script, id),
                );
            }
        }
        if self.rules.iter().any(|seated| seated.rule.trigger == Trigger::End) {
            self.add_place(Subject::Open, "open".to_owned(), 1, true);
        }
    }

    fn add_moves(
        &mut self,
        name: String,
        doer: Doer,
        event: Option<Event>,
        seated: Option<&Seated<'_>>,
    ) -> Result<(), OverBudget> {
        let System { space, protocol, .. } = *self.system;
        let condition = seated.and_then(|it| it.rule.condition.as_ref());
        let mut enabled =
            condition.map_or(Set::FULL, |condition| self.system.able(condition, true));
        let mut effect = Effect::default();
        if let Some((event, transition)) =
            protocol.machine().transitions.iter().find(|it| Some(it.0) == event)
        {
            let moved = Moving::through(space, protocol.machine(), transition);
            effect = self.effect(*event, &moved);
            let changes = space.any(effect.writes.iter().map(|write| write.changes));
            let is_allowed = self.system.enabled_by_inputs(*event, transition, &moved);
            enabled = space.all([
                enabled,
                is_allowed,
                if seated.is_some() { Set::FULL } else { changes },
            ]);
        }
        let mut ways = IndexSet::new();
        for case in
            split(self.system, enabled, &effect.questions(self.system), &mut self.allowance)?
        {
            let mut arcs = self.tested(&case, seated);
            self.write(&mut arcs, &case, &effect);
            if let Some(open) = self.net.places.get_index_of(&Subject::Open)
                && seated.is_none_or(|it| event.is_some() || it.rule.trigger == Trigger::Timer)
            {
                arcs.test(open, true);
            }
            let armed = effect.arms.iter().filter(|(_, arms)| space.meet(&[case.states, *arms]));
            let mut own = match seated {
                Some(seated) => self.fired(arcs, seated)?,
                None => vec![arcs],
            };
            for (place, _) in armed {
                own = self.add_token(own, *place)?;
            }
            ways.extend(own);
        }
        if ways.is_empty() {
            let mut arcs = Arcs::default();
            arcs.test(self.add_place(Subject::Never, "never".to_owned(), 0, true), true);
            ways.insert(arcs);
        }
        let ways =
            ways.into_iter().map(|arcs| Transition { name: name.clone(), doer, event, arcs });
        self.net.transitions.extend(ways);
        Ok(())
    }

    fn effect(&self, event: Event, moved: &Moving<'_>) -> Effect {
        let System { space, protocol, .. } = *self.system;
        let written = moved.changes().filter(|(bit, _)| is_needed(protocol, *bit));
        let groups = written.map(|(bit, _)| match protocol.meaning(bit) {
            Meaning::Code(id, _) => {
                code_bits(protocol.machine().life_cycles[id].first_bit).to_vec()
            }
            _ => vec![bit],
        });
        let writes = groups.collect::<IndexSet<_>>().into_iter().map(|bits| {
            let values: Vec<_> = bits
                .iter()
                .map(|bit| [space.read(Variable::State(*bit)), moved.read(Variable::State(*bit))])
                .collect();
            let flips = values
                .iter()
                .flat_map(|[old, new]| [space.without(*old, *new), space.without(*new, *old)]);
            Write { first_bit: bits[0], changes: space.any(flips), values }
        });
        let arms = self.rules.iter().filter_map(|seated| {
            let arms = match seated.rule.trigger {
                Trigger::Message(message) if event == Event::Message(message) => Set::FULL,
                Trigger::Change(commitment, states) => moved.enters(commitment, states),
                _ => return None,
            };
            Some((self.place(&Subject::Armed(seated.role, seated.id)), arms))
        });
        Effect { writes: writes.collect(), arms: arms.collect() }
    }

    fn tested(&self, case: &Case, seated: Option<&Seated<'_>>) -> Arcs {
        let mut arcs = Arcs::default();
        for test in &case.tests {
            match (*test, seated) {
                (Test::Bit(bit, value), _) => arcs.test(self.place(&Subject::Bit(bit)), value),
                (Test::State(id, state), _) => {
                    arcs.test(self.place(&Subject::State(id, state)), true)
                }
                (Test::Input(position, value), Some(seated)) if position >= limits::COMPARISONS => {
                    arcs.test(
                        self.belief(seated.script, BeliefId::new(position - limits::COMPARISONS)),
                        value,
                    );
                }
                (Test::Input(..), _) => {}
            }
        }
        arcs
    }

    fn write(&self, arcs: &mut Arcs, case: &Case, effect: &Effect) {
        let System { space, protocol, .. } = *self.system;
        let holds = |set: Set| space.meet(&[case.states, set]);
        for Write { first_bit, values, .. } in effect.writes.iter().filter(|it| holds(it.changes)) {
            let [old, new] = [0, 1].map(|when| {
                let value =
                    |bit: usize| bit.checked_sub(first_bit.index()).and_then(|at| values.get(at));
                Bits::from_fn(protocol.machine().width, |bit| {
                    value(bit).is_some_and(|it| holds(it[when]))
                })
            });
            match protocol.meaning(*first_bit) {
                Meaning::Code(id, _) => {
                    arcs.take(self.place(&Subject::State(id, protocol.state_in(&old, id))));
                    arcs.give(self.place(&Subject::State(id, protocol.state_in(&new, id))));
                }
                _ if old.get(first_bit.index()) => arcs.take(self.place(&Subject::Bit(*first_bit))),
                _ => {
                    arcs.test(self.place(&Subject::Bit(*first_bit)), false);
                    arcs.give(self.place(&Subject::Bit(*first_bit)));
                }
            }
        }
    }

    fn belief(&self, script: &Script, belief: BeliefId) -> usize {
        self.place(&Subject::Belief(script.name.clone(), belief))
    }

    /// The rule's own arming, and its changes of belief. A `remove` takes one row.
    fn fired(
        &mut self,
        mut arcs: Arcs,
        Seated { role, id, rule, script }: &Seated<'_>,
    ) -> Result<Vec<Arcs>, OverBudget> {
        match self.place(&Subject::Armed(*role, *id)) {
            armed if rule.trigger == Trigger::Timer => arcs.test(armed, true),
            armed => arcs.take(armed),
        }
        rule.actions.iter().try_fold(vec![arcs], |ways, action| match action {
            Action::Add(belief, _) => self.add_token(ways, self.belief(script, *belief)),
            Action::Remove(pattern) => self.make(ways, self.belief(script, pattern.belief), false),
            Action::Start { .. } => Ok(ways),
        })
    }

    fn make(
        &mut self,
        ways: Vec<Arcs>,
        place: usize,
        is_marked: bool,
    ) -> Result<Vec<Arcs>, OverBudget> {
        ways.iter().try_for_each(|_| self.allowance.take_one(0))?;
        Ok(ways.into_iter().flat_map(|arcs| arcs.make(place, is_marked)).collect())
    }

    fn add_token(&mut self, mut ways: Vec<Arcs>, place: usize) -> Result<Vec<Arcs>, OverBudget> {
        if self.net.places[place].is_safe {
            return self.make(ways, place, true);
        }
        ways.iter_mut().for_each(|arcs| arcs.give(place));
        Ok(ways)
    }

    /// Only rules `on end` need it. It may come whenever no deadline is running.
    fn add_end(&mut self) -> Result<(), OverBudget> {
        let Some(open) = self.net.places.get_index_of(&Subject::Open) else { return Ok(()) };
        let timeouts =
            self.system.events().enumerate().filter(|it| matches!(it.1, Event::Timeout(_)));
        let quiet = self
            .system
            .space
            .not(&self.system.space.any(timeouts.map(|(at, _)| self.system.enabled(at))));
        for case in split(self.system, quiet, &[], &mut self.allowance)? {
            let mut arcs = self.tested(&case, None);
            arcs.take(open);
            for seated in self.rules.iter().filter(|it| it.rule.trigger == Trigger::End) {
                arcs.give(self.place(&Subject::Armed(seated.role, seated.id)));
            }
            self.net.transitions.push(Transition {
                name: "end".to_owned(),
                doer: Doer::Others,
                event: None,
                arcs,
            });
        }
        Ok(())
    }

    /// An agent's other enactments can give a belief its first row, or take its last.
    fn add_other_enactments(&mut self, script: &Script) {
        let actions = || script.rules.iter().flat_map(|rule| &rule.actions);
        for (id, belief) in
            script.beliefs.iter().enumerate().map(|(id, it)| (BeliefId::new(id), it))
        {
            let (place, mut arcs) = (self.belief(script, id), Arcs::default());
            let mut conditions = script.rules.iter().filter_map(|rule| rule.condition.as_ref());
            let is_tested_empty = conditions.any(|it| self.system.needs_none(it, id));
            let verb = match self.net.places[place].tokens {
                0 if actions().any(|it| matches!(it, Action::Add(added, _) if *added == id)) => {
                    let name = format!("{} may come to believe {}", script.name, belief.name);
                    arcs.take(self.add_place(
                        Subject::Elsewhere(script.name.clone(), id),
                        name,
                        1,
                        true,
                    ));
                    arcs.test(place, false);
                    arcs.give(place);
                    "adds to"
                }
                1.. if is_tested_empty
                    && actions()
                        .any(|it| matches!(it, Action::Remove(from) if from.belief == id)) =>
                {
                    arcs.take(place);
                    "removes from"
                }
                _ => continue,
            };
            let name = format!("{}: another enactment {verb} {}", script.name, belief.name);
            if self.net.transitions.iter().all(|transition| transition.name != name) {
                self.net.transitions.push(Transition {
                    name,
                    doer: Doer::Others,
                    event: None,
                    arcs,
                });
            }
        }
    }
}
