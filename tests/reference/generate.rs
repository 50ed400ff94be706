//! Random protocols that compile, weighted so that things happen in them.

use std::collections::BTreeMap;

use handsel_engine::Decimal;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::history::Status;
use crate::model::*;

/// How many of each thing a protocol declares.
#[derive(Clone, Copy, Debug)]
struct Shape {
    roles: usize,
    facts: usize,
    defines: usize,
    commitments: usize,
    messages: usize,
    has_fields: bool,
}

/// Protocols with constraints and outcomes, but no fields.
pub fn with_dependencies() -> impl Strategy<Value = Model> {
    let models = shapes(false).prop_flat_map(Shape::models);
    models.prop_flat_map(|model| {
        // The search lists every order of the events that are mentioned, so they must be few.
        let has_deadline = |event: &Event| match *event {
            Event::Send(_) => true,
            Event::Expired(c) => model.commitments[c].expiry.is_some(),
            Event::Violated(c) => model.commitments[c].violation.is_some(),
        };
        let events = Vec::from_iter(model.events().filter(has_deadline));
        let mentioned = events.len().min(4);
        let norms = subsequence(events, mentioned).prop_flat_map(|events| {
            let outcome = dependencies(&events, 2, true);
            let outcomes = prop_oneof![1 => vec(outcome.clone(), 0..=2), 4 => vec(outcome, 3..=5)];
            (vec(constraints(&events), 0..=3), outcomes)
        });
        let lines = vec(vec(weighted(0.85, prop::bool::weighted(0.7)), 5), 1..=2);
        let ranking = Just(Vec::from_iter(0..5)).prop_shuffle();
        (norms, lines, ranking).prop_map(move |((constraints, outcomes), lines, mut ranking)| {
            ranking.retain(|&outcome| outcome < outcomes.len());
            let lines = lines.iter().map(|cuts| tiers(&ranking, cuts));
            let preferences = lines.filter(|tiers| tiers.len() > 1).collect();
            Model { constraints, outcomes, preferences, ..model.clone() }
        })
    })
}

/// Protocols with fields and comparisons, but no constraints or outcomes.
pub fn with_fields() -> impl Strategy<Value = Model> {
    shapes(true).prop_flat_map(Shape::models)
}

/// Small multiples of a half, so that comparisons are often ties.
pub fn amounts() -> impl Strategy<Value = Decimal> {
    prop_oneof![3 => (0..5).prop_map(Decimal::from), 1 => (0..9i64).prop_map(|n| Decimal::new(5 * n, 1))]
}

fn shapes(has_fields: bool) -> impl Strategy<Value = Shape> {
    let counts = (2..=3usize, 0..=2usize, 0..=2usize, select(vec![1, 2, 2, 3, 3]), 2..=5usize);
    counts.prop_map(move |(roles, facts, defines, commitments, messages)| Shape {
        roles,
        facts,
        defines,
        commitments,
        messages,
        has_fields,
    })
}

impl Shape {
    fn models(self) -> impl Strategy<Value = Model> {
        // A define uses only earlier ones, so none is circular.
        let defines = (0..self.defines).map(|defines| Self { defines, ..self }.conditions(1));
        let transformer = (0..self.messages, self.bodies(), vec(self.effects(), 0..=1))
            .prop_map(|(extends, body, initially)| Transformer { extends, body, initially });
        let parts = (
            Vec::from_iter(defines),
            vec(self.commitments(), self.commitments),
            vec(self.messages(), self.messages),
            self.openings(),
            prop_oneof![Just(Vec::new()), vec(transformer, 1..=2)],
            vec(self.conditions(1), 0..=2),
        );
        parts.prop_map(move |(defines, commitments, messages, initially, transformers, finals)| {
            let mut model = Model {
                roles: self.roles,
                facts: self.facts,
                defines,
                commitments,
                messages,
                initially,
                transformers,
                finals,
                constraints: Vec::new(),
                outcomes: Vec::new(),
                preferences: Vec::new(),
            };
            make_lawful(&mut model);
            model
        })
    }

    /// Two lists of roles, with none in common.
    fn parties(self) -> impl Strategy<Value = (Vec<usize>, Vec<usize>)> {
        let order = Just(Vec::from_iter(0..self.roles)).prop_shuffle();
        (order, 0..3).prop_map(|(order, third_joins)| {
            let mut sides = [vec![order[0]], vec![order[1]], Vec::new()];
            sides[third_joins as usize].extend(order.get(2));
            let [first, second, _] = sides;
            (first, second)
        })
    }

    fn commitments(self) -> impl Strategy<Value = Commitment> {
        // Left to chance, most conditions would hold from the start.
        let condition =
            prop_oneof![3 => self.facts().prop_map(Condition::Fact), 2 => self.conditions(1)]
                .boxed();
        let within = (1..=3i64).prop_map(Deadline::WithinHours);
        let mut deadline = within.boxed();
        if self.has_fields {
            deadline =
                prop_oneof![4 => deadline, 1 => (0..self.messages).prop_map(Deadline::By)].boxed();
        }
        let deadline = weighted(0.7, deadline);
        let parts = (
            self.parties(),
            weighted(0.7, condition.clone()),
            condition,
            deadline.clone(),
            deadline,
        );
        parts.prop_map(|((debtors, creditors), antecedent, consequent, expiry, violation)| {
            let expiry = expiry.filter(|_| antecedent.is_some());
            Commitment { debtors, creditors, antecedent, consequent, expiry, violation }
        })
    }

    fn messages(self) -> impl Strategy<Value = Message> {
        let repeat = prop_oneof![
            if self.has_fields { 2 } else { 8 } => Just(Repeat::Once),
            2 => Just(Repeat::Freely),
            1 => (1..=4usize).prop_map(Repeat::Times),
        ];
        let parts =
            (self.parties(), select(vec![Number::Int, Number::Money]), repeat, self.bodies());
        parts.prop_map(move |((senders, receivers), number, repeat, body)| {
            let amount = self.has_fields.then_some(number);
            Message { sender: senders[0], receivers, amount, repeat, body }
        })
    }

    fn bodies(self) -> impl Strategy<Value = Body> {
        let guards = prop_oneof![
            6 => Just(Vec::new()),
            3 => vec(self.conditions(2), 1),
            1 => vec(self.conditions(1), 2),
        ];
        (guards, vec(self.effects(), 0..=3)).prop_map(|(guards, effects)| Body { guards, effects })
    }

    fn openings(self) -> impl Strategy<Value = Vec<Effect>> {
        let all = Vec::from_iter(0..self.commitments);
        let created = prop_oneof![subsequence(all.clone(), 0..self.commitments), Just(all)];
        let create = |c| Effect { action: Action::Operate(Operation::Create, c), condition: None };
        (created, vec(self.effects(), 0..=1)).prop_map(move |(created, others)| {
            created.into_iter().map(create).chain(others).collect()
        })
    }

    fn effects(self) -> impl Strategy<Value = Effect> {
        use {Operation::*, Transfer::*};
        let operations = select(vec![Create, Create, Revive, Cancel, Release]);
        // Retaining is common, because a pending commitment is seldom pending for long.
        let transfers = prop_oneof![2 => Just(Retain), 1 => select(vec![Delegate, Update, Assign])];
        let any = 0..self.commitments;
        let action = prop_oneof![
            1 => self.facts().prop_map(Action::Set),
            2 => self.facts().prop_map(Action::Clear),
            5 => (operations, any.clone()).prop_map(|(operation, c)| Action::Operate(operation, c)),
            6 => (transfers, any.clone(), any).prop_map(|(how, from, to)| Action::Transfer { how, from, to }),
        ];
        (action, weighted(0.3, self.conditions(1)))
            .prop_map(|(action, condition)| Effect { action, condition })
    }

    fn facts(self) -> impl Strategy<Value = Fact> {
        let messages = (0..self.messages).map(Fact::Message);
        select(Vec::from_iter(messages.chain((0..self.facts).map(Fact::Declared))))
    }

    fn conditions(self, depth: u32) -> BoxedStrategy<Condition> {
        if depth == 0 {
            return self.atoms();
        }
        let operand = self.conditions(depth - 1).prop_map(Box::new);
        let pair = (operand.clone(), operand.clone());
        let conditions = prop_oneof![
            4 => self.atoms(),
            2 => operand.prop_map(Condition::Not),
            1 => pair.clone().prop_map(|(left, right)| Condition::And(left, right)),
            2 => pair.prop_map(|(left, right)| Condition::Or(left, right)),
        ];
        conditions.boxed()
    }

    fn atoms(self) -> BoxedStrategy<Condition> {
        let states = prop_oneof![
            select(vec!["active", "created", "detached", "conditional"]),
            select(Status::NAMES.to_vec()),
        ];
        let state = (states, 0..self.commitments).prop_map(|(state, c)| Condition::State(state, c));
        let mut atoms =
            vec![(4, self.facts().prop_map(Condition::Fact).boxed()), (3, state.boxed())];
        if self.defines > 0 {
            atoms.push((1, (0..self.defines).prop_map(Condition::Defined).boxed()));
        }
        if self.has_fields {
            atoms.push((6, self.comparisons().boxed()));
        }
        prop::strategy::Union::new_weighted(atoms).boxed()
    }

    fn comparisons(self) -> impl Strategy<Value = Condition> {
        let all = 0..self.messages;
        let readings = all.flat_map(|m| [Term::Latest(m), Term::Sum(m), Term::Count(m)]);
        let reading = select(Vec::from_iter(readings));
        let leaf = prop_oneof![amounts().prop_map(Term::Constant), reading.clone()].boxed();
        let arithmetic = |left: BoxedStrategy<Term>| {
            let parts = (left, select(vec!['+', '-', '*']), leaf.clone());
            parts.prop_map(|(a, sign, b)| Term::Arithmetic(a.into(), sign, b.into())).boxed()
        };
        let once = arithmetic(reading.clone().boxed());
        let left = prop_oneof![4 => reading, 1 => once.clone(), 1 => arithmetic(once)];
        (left, select(vec![">", ">=", "<", "<=", "==", "!="]), leaf)
            .prop_map(|(left, relation, right)| Condition::Compare(left, relation, right))
    }
}

/// Points each effect at a commitment that its sender may touch, or drops it.
fn make_lawful(model: &mut Model) {
    let Model { commitments, messages, transformers, initially, .. } = model;
    let mut retained_to = BTreeMap::new();
    let mut repair = |effects: &mut Vec<Effect>, sender: Option<usize>| {
        let from_here_on = |c: usize, side: fn(&Commitment) -> &Vec<usize>| {
            let mut all = (c..commitments.len()).chain(0..c);
            all.find(|&c| sender.is_none_or(|sender| side(&commitments[c]).contains(&sender)))
        };
        let owed = |c| from_here_on(c, |each| &each.debtors);
        let claimed = |c| from_here_on(c, |each| &each.creditors);
        let mut lawful = |action| {
            Some(match action {
                Action::Set(_) | Action::Clear(_) | Action::Operate(Operation::Revive, _) => action,
                Action::Operate(Operation::Release, c) => {
                    Action::Operate(Operation::Release, claimed(c)?)
                }
                Action::Operate(operation, c) => Action::Operate(operation, owed(c)?),
                Action::Transfer { how, from, to } => {
                    let from = if how == Transfer::Assign { claimed(from) } else { owed(from) }?;
                    let mut to = (to..commitments.len()).chain(0..to).find(|&to| to != from)?;
                    if how == Transfer::Retain {
                        to = *retained_to.entry(from).or_insert(to);
                    }
                    Action::Transfer { how, from, to }
                }
            })
        };
        let repaired =
            effects.drain(..).filter_map(|e| Some(Effect { action: lawful(e.action)?, ..e }));
        *effects = repaired.collect();
    };
    for message in messages.iter_mut() {
        repair(&mut message.body.effects, Some(message.sender));
    }
    repair(initially, None);
    for transformer in transformers {
        repair(&mut transformer.body.effects, Some(messages[transformer.extends].sender));
        repair(&mut transformer.initially, None);
    }
}

/// Mostly "if this occurs, then that holds", since a constraint left to chance seldom can hold.
fn constraints(events: &[Event]) -> BoxedStrategy<Dependency> {
    let implication = (select(events.to_vec()), dependencies(events, 1, true))
        .prop_map(|(event, then)| Dependency::Or(Dependency::Never(event).into(), then.into()));
    prop_oneof![2 => implication, 1 => dependencies(events, 2, true)].boxed()
}

fn dependencies(events: &[Event], depth: u32, allows_never: bool) -> BoxedStrategy<Dependency> {
    let literal = (select(events.to_vec()), any::<bool>()).prop_map(move |(event, is_never)| {
        if is_never && allows_never { Dependency::Never(event) } else { Dependency::Occurs(event) }
    });
    if depth == 0 {
        return literal.boxed();
    }
    let pairs = |allows_never| {
        let operand = dependencies(events, depth - 1, allows_never).prop_map(Box::new);
        (operand.clone(), operand)
    };
    let dependencies = prop_oneof![
        2 => literal,
        3 => pairs(false).prop_map(|(left, right)| Dependency::Before(left, right)),
        2 => pairs(allows_never).prop_map(|(left, right)| Dependency::And(left, right)),
        2 => pairs(allows_never).prop_map(|(left, right)| Dependency::Or(left, right)),
    ];
    dependencies.boxed()
}

/// One `prefer` line. All lines follow one ranking, so there is no cycle.
///
/// Each outcome is left out, joins the last tier, or starts a new one.
fn tiers(ranking: &[usize], cuts: &[Option<bool>]) -> Vec<Vec<usize>> {
    let mut tiers = Vec::<Vec<usize>>::new();
    for (&outcome, cut) in ranking.iter().zip(cuts) {
        match (cut, tiers.last_mut()) {
            (None, _) => {}
            (Some(false), Some(tier)) => tier.push(outcome),
            _ => tiers.push(vec![outcome]),
        }
    }
    tiers
}
