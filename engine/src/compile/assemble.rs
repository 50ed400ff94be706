//! The second pass: a protocol's items become its machine.

use std::collections::{BTreeMap, BTreeSet};

use super::dependency::{DependencyWiring, Memory};
use super::effects::Draft;
use super::promise::Promise;
use super::template::Hearing;
use super::wiring::Wiring;
use super::{Lowerer, OrReport};
use crate::bits::Bits;
use crate::commitment::{Lapse, States, Timeout};
use crate::diagnostic::Fault;
use crate::enactment::Readings;
use crate::ids::{Bit, CommitmentId, MessageId, OutcomeId};
use crate::limits;
use crate::machine::{
    Delegation, Dependency, LifeCycle, Machine, Program, Target, Transition, Variable, Wire,
    code_bits,
};
use crate::per::Route;
use crate::preference::Preferences;
use crate::protocol::{Event, Vocabulary};
use crate::syntax::ast::{Expr, Item, Name, Verb};
use crate::term::{Comparison, FieldRef};
use crate::unknown::find;

pub(super) struct Assembled {
    pub machine: Machine,
    pub preferences: Preferences,
    pub templates: Vec<Pattern>,
}

/// The parts of a template.
pub(super) struct Pattern {
    pub commitment: CommitmentId,
    pub vocabulary: Vocabulary,
    pub machine: Machine,
    pub routes: Vec<(MessageId, Route)>,
    pub wants: Program,
    pub debts: Vec<(FieldRef, Comparison)>,
}

/// `None` comes with faults, and so may `Some`.
pub(super) fn machine(
    name: &Name,
    items: &[&Item],
    vocabulary: &Vocabulary,
    faults: &mut Vec<Fault>,
) -> Option<Assembled> {
    let mut assembler = Assembler::new(items, vocabulary);
    let assembled = assembler.assemble(name).or_report(faults);
    faults.append(&mut assembler.lowerer.faults);
    assembled
}

struct Assembler<'a> {
    items: &'a [&'a Item],
    wiring: Wiring<'a>,
    lowerer: Lowerer<'a>,
    memory: Memory,
}

impl<'a> Assembler<'a> {
    fn new(items: &'a [&'a Item], vocabulary: &'a Vocabulary) -> Self {
        let (wiring, lowerer) = (Wiring::new(vocabulary), Lowerer::new(vocabulary));
        Self { items, wiring, lowerer, memory: Memory::default() }
    }

    fn assemble(&mut self, name: &Name) -> Result<Assembled, Fault> {
        self.check_defines();
        let (vocabulary, (opening, mut drafts)) = (self.wiring.vocabulary, self.drafts());
        let promises = self.promises();
        let inert: Vec<_> = promises.iter().map(Promise::inert).collect();
        let own = vocabulary.commitments.iter().zip(promises.iter().zip(&inert));
        let own: Vec<_> =
            own.map(|(it, (own, inert))| if it.per.is_some() { inert } else { own }).collect();
        drafts.extend(self.timeouts(&own));
        let mut templates = Vec::new();
        for (index, (declared, promise)) in vocabulary.commitments.iter().zip(&promises).enumerate()
        {
            let Some(per) = declared.per else { continue };
            let hearing =
                Hearing::new(vocabulary, (CommitmentId::new(index), per, promise), &drafts)?;
            templates.push(self.pattern(name, &hearing)?);
            drafts
                .iter_mut()
                .for_each(|(event, draft)| hearing.gauge(&mut self.wiring, *event, draft));
        }
        let (machine, preferences) = self.finish(name, (opening, drafts), &own)?;
        Ok(Assembled { machine, preferences, templates })
    }

    fn pattern(&mut self, name: &Name, hearing: &Hearing<'_>) -> Result<Pattern, Fault> {
        let vocabulary = hearing.vocabulary(self.wiring.vocabulary);
        let mut inner = Assembler::new(&[], &vocabulary);
        let mut drafts = hearing.drafts(&mut inner.wiring);
        drafts.extend(inner.timeouts(&[hearing.promise]));
        let wants = hearing.wants(&mut inner.wiring);
        let (machine, _) = inner.finish(name, (Draft::default(), drafts), &[hearing.promise])?;
        self.lowerer.faults.append(&mut inner.lowerer.faults);
        let routes = hearing.routes.clone().into_iter().collect();
        Ok(Pattern {
            commitment: hearing.id,
            vocabulary,
            machine,
            routes,
            wants,
            debts: hearing.debts(),
        })
    }

    fn finish(
        &mut self,
        name: &Name,
        (opening, drafts): (Draft, Vec<(Event, Draft)>),
        promises: &[&Promise],
    ) -> Result<(Machine, Preferences), Fault> {
        let life_cycles = self.life_cycles(&opening, &drafts, promises);
        let pauses = self.pauses(promises);
        let finals = self.finals();
        let (constraint_wires, constraints) = self.dependencies(|item| match item {
            Item::Constraint(expression) => Some(expression),
            _ => None,
        });
        let (outcome_wires, outcomes) = self.dependencies(|item| match item {
            Item::Outcome(_, expression) => Some(expression),
            _ => None,
        });
        let preferences = self.preferences();
        let Self { items, wiring, lowerer, .. } = self;
        let properties = super::property::properties(items, wiring, lowerer, &preferences.names);
        if self.wiring.width > limits::STATE_BITS {
            return Err(Fault::too_many(name.span, "state bits", limits::STATE_BITS));
        }

        let deadlines = drafts.iter().filter(|(event, _)| matches!(event, Event::Timeout(_)));
        let quiet = self.wiring.circuit.all(deadlines.map(|(_, draft)| !draft.guards[0].1));
        let (hopes, earnings) = self.goals(quiet, &constraint_wires, &outcome_wires, &preferences);
        let is_final = self.wiring.circuit.all(finals.iter().copied());
        let delegations = drafts.iter().flat_map(|(event, draft)| {
            let delegated = draft
                .handovers
                .iter()
                .filter(|each| matches!(each.verb, Verb::Delegate | Verb::DelegateAndRetain));
            delegated.map(|each| Delegation {
                event: *event,
                successor: each.successor,
                span: each.span,
            })
        });
        let delegations = delegations.collect();

        let watchers = watchers(self.wiring.width, &life_cycles);
        let mut opening = self.transition(None, opening, &watchers);
        opening.stirred = (0..life_cycles.len()).map(CommitmentId::new).collect();
        let transitions = drafts
            .into_iter()
            .map(|(event, draft)| (event, self.transition(Some(event), draft, &watchers)));
        let machine = Machine {
            transitions: transitions.collect(),
            width: self.wiring.width,
            extras: self.wiring.extras.clone(),
            properties,
            blank: self.blank(),
            opening,
            life_cycles,
            pauses,
            constraints,
            outcomes,
            delegations,
            declares_final: !finals.is_empty(),
            is_final: self.wiring.circuit.program(&[is_final]),
            hopes,
            earnings,
        };
        Ok((machine, preferences))
    }

    /// A `define` can stand for a condition, a value or a dependency, but must be one of them.
    fn check_defines(&mut self) {
        let vocabulary = self.wiring.vocabulary;
        let mut trial = Lowerer::new(vocabulary);
        for item in self.items {
            let Item::Define(_, body) = item else { continue };
            let as_value = trial.term(body).err().into_iter().collect();
            trial.condition(body);
            let as_condition = std::mem::take(&mut trial.faults);
            DependencyWiring::compile(
                &mut Wiring::new(vocabulary),
                &mut Memory::default(),
                &mut trial,
                body,
            );
            let as_dependency = std::mem::take(&mut trial.faults);
            let misspelt_or_few =
                |faults: &Vec<Fault>| (faults.iter().any(|fault| !fault.undeclared), faults.len());
            let likeliest =
                [as_condition, as_value, as_dependency].into_iter().min_by_key(misspelt_or_few);
            likeliest.into_iter().flatten().for_each(|fault| self.lowerer.report(fault));
        }
    }

    fn drafts(&mut self) -> (Draft, Vec<(Event, Draft)>) {
        let vocabulary = self.wiring.vocabulary;
        let mut bodies = BTreeMap::<_, Vec<_>>::new();
        for item in self.items {
            let message = match item {
                Item::Initially(_) => None,
                Item::Message(crate::syntax::ast::Message { name, .. }) | Item::Extend(name, _) => {
                    let found = name.resolve(|text| vocabulary.message(text));
                    let Some(message) = found.or_report(&mut self.lowerer.faults) else { continue };
                    Some(message)
                }
                _ => continue,
            };
            bodies.entry(message).or_default().extend(item.statements());
        }
        let mut draft = |message: Option<MessageId>| {
            self.wiring.draft(
                message,
                &bodies.remove(&message).unwrap_or_default(),
                &mut self.lowerer,
            )
        };
        let opening = draft(None);
        let messages = (0..vocabulary.messages.len()).map(MessageId::new);
        (opening, messages.map(|message| (Event::Message(message), draft(Some(message)))).collect())
    }

    fn promises(&mut self) -> Vec<Promise> {
        let (commitments, mut promises) = (&self.wiring.vocabulary.commitments, Vec::new());
        for item in self.items {
            let Item::Commitment(declared) = item else { continue };
            let promise = Promise::lower(declared, &mut self.lowerer);
            // A second declaration of a name is not in the vocabulary.
            if commitments.get(promises.len()).is_some_and(|next| next.span == declared.name.span) {
                promises.push(promise);
            }
        }
        promises
    }

    fn timeouts(&mut self, promises: &[&Promise]) -> Vec<(Event, Draft)> {
        let mut drafts = Vec::new();
        for (index, declared) in self.wiring.vocabulary.commitments.iter().enumerate() {
            for lapse in Lapse::ALL.into_iter().filter(|lapse| declared.deadline(*lapse).is_some())
            {
                let timeout = Timeout { commitment: CommitmentId::new(index), lapse };
                drafts.push((
                    Event::Timeout(timeout),
                    self.wiring.timeout(timeout, promises[index].pause(lapse)),
                ));
            }
        }
        drafts
    }

    fn pauses(&mut self, promises: &[&Promise]) -> Vec<(Timeout, Program)> {
        let mut pauses = Vec::new();
        for (index, promise) in promises.iter().enumerate() {
            for (lapse, pause) in &promise.pauses {
                let timeout = Timeout { commitment: CommitmentId::new(index), lapse: *lapse };
                let is_timed =
                    self.wiring.is_in(timeout.commitment, States::Exactly(lapse.runs_while()));
                let holds = self.wiring.wire(pause, None);
                let is_paused = self.wiring.circuit.and(is_timed, holds);
                pauses.push((timeout, self.wiring.circuit.program(&[is_paused])));
            }
        }
        pauses
    }

    fn life_cycles(
        &mut self,
        opening: &Draft,
        drafts: &[(Event, Draft)],
        promises: &[&Promise],
    ) -> Vec<LifeCycle> {
        let commitments = &self.wiring.vocabulary.commitments;
        let mut delegates = BTreeMap::new();
        let handovers = drafts
            .iter()
            .map(|(_, draft)| draft)
            .chain([opening])
            .flat_map(|draft| &draft.handovers);
        for retained in handovers.filter(|each| each.verb == Verb::DelegateAndRetain) {
            let first = *delegates.entry(retained.commitment).or_insert(retained.successor);
            if first != retained.successor {
                let (name, first) =
                    (&commitments[retained.commitment].name, &commitments[first].name);
                let message =
                    format!("`{name}` is already retained when it is delegated to `{first}`");
                let help =
                    "a pending commitment waits on one other; drop `retain` from one of the two";
                self.lowerer.report(Fault::new(retained.span, message, help));
            }
        }
        let ids = (0..promises.len()).map(CommitmentId::new);
        ids.map(|id| self.wiring.life_cycle(id, promises[id], delegates.get(&id).copied()))
            .collect()
    }

    fn finals(&mut self) -> Vec<Wire> {
        let finals = self.items.iter().filter_map(|item| match item {
            Item::Final(expression) => {
                Some(self.wiring.wire(&self.lowerer.condition(expression), None))
            }
            _ => None,
        });
        finals.collect()
    }

    fn dependencies(&mut self, select: fn(&Item) -> Option<&Expr>) -> (Vec<Wire>, Vec<Dependency>) {
        let Self { items, wiring, lowerer, memory } = self;
        let expressions = items.iter().filter_map(|item| select(item));
        expressions
            .map(|expression| DependencyWiring::compile(wiring, memory, lowerer, expression))
            .unzip()
    }

    fn preferences(&mut self) -> Preferences {
        let mut names = Vec::new();
        for item in self.items {
            let Item::Outcome(name, _) = item else { continue };
            if names.contains(&name.text) {
                self.lowerer.report(name.repeated("outcome"));
            }
            names.push(name.text.clone());
        }
        let mut preferences = Preferences::new(names.clone());
        let known = names.iter().map(|name| name.as_str());
        for item in self.items {
            let Item::Prefer(ranks) = item else { continue };
            let mut above = BTreeSet::new();
            for rank in ranks {
                let mut here = BTreeSet::new();
                for name in rank {
                    let found = name
                        .resolve(|text| find("outcome", text, known.clone()))
                        .map(OutcomeId::new);
                    let Some(worse) = found.or_report(&mut self.lowerer.faults) else { continue };
                    if let Some(better) =
                        above.iter().find(|better| !preferences.rank(**better, worse))
                    {
                        let message = format!(
                            "ranking `{}` above `{}` makes a cycle",
                            names[*better], name.text
                        );
                        self.lowerer.report(Fault::new(
                            name.span,
                            message,
                            "remove one of the preferences in the cycle",
                        ));
                    }
                    here.insert(worse);
                }
                above = here;
            }
        }
        preferences
    }

    fn goals(
        &mut self,
        quiet: Wire,
        constraints: &[Wire],
        outcomes: &[Wire],
        preferences: &Preferences,
    ) -> (Program, Program) {
        let circuit = &mut self.wiring.circuit;
        let may_end = circuit.all(constraints.iter().copied().chain([quiet]));
        let alone = constraints.iter().map(|constraint| circuit.and(*constraint, quiet));
        let hopes: Vec<_> = [may_end].into_iter().chain(alone).collect();

        // Best first, so that the outcomes of a chain share the gates that rule their betters out.
        let ids = || (0..outcomes.len()).map(OutcomeId::new);
        let mut best_first: Vec<_> = ids().collect();
        best_first.sort_by_cached_key(|outcome| {
            ids().filter(|other| preferences.prefers(*other, *outcome)).count()
        });
        let earnings = ids().map(|outcome| {
            let betters = best_first.iter().filter(|other| preferences.prefers(**other, outcome));
            circuit.all(
                [may_end]
                    .into_iter()
                    .chain(betters.map(|better| !outcomes[*better]))
                    .chain([outcomes[outcome]]),
            )
        });
        let earnings: Vec<_> = earnings.collect();
        (circuit.program(&hopes), circuit.program(&earnings))
    }

    fn transition(
        &mut self,
        event: Option<Event>,
        mut draft: Draft,
        watchers: &Watchers,
    ) -> Transition {
        let Wiring { circuit, remembered, vocabulary, .. } = &mut self.wiring;
        draft.bits.extend(
            event.and_then(|event| self.memory.writes.remove(&event)).into_iter().flatten(),
        );
        for (comparison, (bit, span)) in remembered.iter() {
            if draft.proposed.bears_on(comparison) {
                draft.bits.push((*bit, circuit.read(draft.proposed.input(comparison, *span))));
            }
        }
        let values = draft
            .bits
            .iter()
            .map(|(_, wire)| *wire)
            .chain(draft.codes.iter().flat_map(|(_, code)| code.0));
        let effects = circuit.program(&values.collect::<Vec<_>>());
        let branching: Vec<_> = effects
            .variables()
            .filter_map(|variable| match variable {
                Variable::Input(position) => Some(position),
                Variable::State(_) => None,
            })
            .collect();
        if let Some(message) = draft.proposed.message {
            let span = vocabulary.messages[message].span;
            if draft.proposed.inputs.len() > limits::COMPARISONS {
                self.lowerer.report(Fault::too_many(
                    span,
                    "comparisons on this message",
                    limits::COMPARISONS,
                ));
            } else if branching.len() > limits::BRANCHING_COMPARISONS {
                let things = match draft.templates.len() {
                    0 => "comparisons on this message outside its own `requires`",
                    _ => {
                        "comparisons on this message, with up to 6 for each commitment with `per`,"
                    }
                };
                self.lowerer.report(Fault::too_many(span, things, limits::BRANCHING_COMPARISONS));
            }
        }
        let (guards, mut guard_wires): (Vec<_>, Vec<_>) = draft.guards.into_iter().unzip();
        guard_wires.insert(0, circuit.all(guard_wires.iter().copied()));
        let bits = draft.bits.iter().map(|(bit, _)| *bit);
        let commitments = draft.codes.iter().map(|(commitment, _)| *commitment);
        Transition {
            inputs: draft.proposed.inputs.into_iter().collect(),
            templates: draft.templates,
            branching: branching
                .iter()
                .fold(0, |mask, position| mask | 1_u64.unbounded_shl(*position as u32)),
            guards,
            guard: circuit.program(&guard_wires),
            stirred: stirred(bits.clone(), commitments.clone(), watchers, vocabulary),
            targets: bits.map(Target::Bit).chain(commitments.map(Target::Commitment)).collect(),
            effects,
            acts: draft.acts.iter().map(|(act, _)| *act).collect(),
            acting: circuit
                .program(&draft.acts.iter().flat_map(|(_, wires)| *wires).collect::<Vec<_>>()),
        }
    }

    /// Before any message, sums and counts are 0, which some comparisons already meet.
    fn blank(&self) -> Bits {
        let mut blank = Bits::new(self.wiring.width);
        let slots = Readings::blank_slots(self.wiring.vocabulary);
        let readings = Readings::new(self.wiring.vocabulary, &slots, &blank);
        let met = self
            .wiring
            .remembered
            .iter()
            .filter(|(comparison, _)| comparison.holds(&readings) == Ok(true));
        let met: Vec<_> = met.map(|(_, (bit, _))| *bit).collect();
        met.into_iter().for_each(|bit| blank.set(bit.index(), true));
        blank
    }
}

/// For each bit, the commitments whose rounds read it.
type Watchers = Vec<Vec<CommitmentId>>;

fn watchers(width: usize, life_cycles: &[LifeCycle]) -> Watchers {
    let mut watchers = vec![Vec::new(); width];
    for (index, life_cycle) in life_cycles.iter().enumerate() {
        life_cycle.round.bits().for_each(|bit| watchers[bit].push(CommitmentId::new(index)));
    }
    watchers
}

/// The commitments that can move once these are written. All others are at rest, and stay so.
fn stirred(
    bits: impl Iterator<Item = Bit>,
    commitments: impl Iterator<Item = CommitmentId>,
    watchers: &Watchers,
    vocabulary: &Vocabulary,
) -> Vec<CommitmentId> {
    let mut stirred = BTreeSet::new();
    let mut unvisited: Vec<_> =
        bits.flat_map(|bit| watchers[bit].iter().copied()).chain(commitments).collect();
    while let Some(commitment) = unvisited.pop() {
        if stirred.insert(commitment) {
            let bits = code_bits(vocabulary.commitments[commitment].first_bit);
            unvisited.extend(bits.into_iter().flat_map(|bit| &watchers[bit]));
        }
    }
    stirred.into_iter().collect()
}
