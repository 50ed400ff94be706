//! The first pass: the names that a protocol declares, so that any item can use any other.

use rustc_hash::FxHashSet;

use super::{Lowerer, OrReport};
use crate::commitment::{CODE_BITS, Commitment, Deadline, Lapse};
use crate::diagnostic::Fault;
use crate::ids::{Bit, MessageId, RoleId, Roles};
use crate::limits;
use crate::per::{Gauge, Per};
use crate::protocol::{Meaning, Message, Repeat, Vocabulary};
use crate::syntax::ast::{self, Item, Name, Statement, Verb};
use crate::term::{Closed, Reading, Term};
use crate::unknown::Unknown;
use crate::value::{Duration, Type, Typed, Value};

/// The vocabulary and its faults, or only faults if later passes could make no sense of it.
pub(super) fn vocabulary(
    protocol: &Name,
    items: &[&Item],
) -> Result<(Vocabulary, Vec<Fault>), Vec<Fault>> {
    let mut declarer = Declarer { vocabulary: Vocabulary::default(), faults: Vec::new() };
    check_sizes(protocol, items).map_err(|fault| vec![fault])?;
    declarer.roles(protocol, items).map_err(|fault| vec![fault])?;
    declarer.messages(items);
    declarer.facts_and_defines(items);
    declarer.commitments(items);
    Ok((declarer.vocabulary, declarer.faults))
}

fn check_sizes(protocol: &Name, items: &[&Item]) -> Result<(), Fault> {
    let mut counts = indexmap::IndexMap::<_, usize>::new();
    for item in items {
        let (kind, count) = match item {
            Item::Message(_) => ("messages", 1),
            Item::Facts(names) => ("facts", names.len()),
            Item::Commitment(_) => ("commitments", 1),
            Item::Constraint(_) => ("constraints", 1),
            Item::Outcome(..) => ("outcomes", 1),
            Item::Property { .. } => ("properties", 1),
            _ => continue,
        };
        *counts.entry(kind).or_default() += count;
    }
    match counts.iter().find(|(_, count)| **count > limits::DECLARATIONS) {
        Some((kind, _)) => Err(Fault::too_many(protocol.span, kind, limits::DECLARATIONS)),
        None => Ok(()),
    }
}

pub(super) fn type_named(name: &Name) -> Result<Type, Fault> {
    let known = Type::ALL.into_iter().find(|ty| ty.name() == name.text);
    name.resolve(|text| known.ok_or_else(|| Unknown::new("type", text, Type::ALL.map(Type::name))))
}

pub(super) fn typed_names(fields: &[ast::Field], faults: &mut Vec<Fault>) -> Vec<Typed> {
    let mut seen = FxHashSet::default();
    if let Some(extra) = fields.get(limits::FIELDS) {
        faults.push(Fault::too_many(extra.name.span, "fields", limits::FIELDS));
    }
    let typed = fields.iter().take(limits::FIELDS).map(|field| {
        if !seen.insert(&field.name.text) {
            faults.push(field.name.repeated("field"));
        }
        // `json` is comparable with everything, so a mistyped type causes no further errors.
        let ty = type_named(&field.ty).or_report(faults).unwrap_or(Type::Json);
        Typed { name: field.name.text.clone(), ty }
    });
    typed.collect()
}

struct Declarer {
    vocabulary: Vocabulary,
    faults: Vec<Fault>,
}

impl Declarer {
    fn roles(&mut self, protocol: &Name, items: &[&Item]) -> Result<(), Fault> {
        let roles = &mut self.vocabulary.roles;
        for item in items {
            let Item::Roles(names) = item else { continue };
            for name in names {
                // A transformer may name the roles that it relies on.
                if !roles.contains(&name.text) {
                    roles.push(name.text.clone());
                }
                if roles.len() > limits::ROLES {
                    return Err(Fault::too_many(name.span, "roles", limits::ROLES));
                }
            }
        }
        if roles.is_empty() {
            let message = format!("protocol `{}` has no roles", protocol.text);
            let fault =
                Fault::new(protocol.span, message, "add a line such as `roles buyer, seller`");
            return Err(fault);
        }
        Ok(())
    }

    fn role(&mut self, name: &Name) -> Option<RoleId> {
        name.resolve(|text| self.vocabulary.role(text)).or_report(&mut self.faults)
    }

    /// An unknown role stands for all, so that it causes no further errors.
    fn role_list(&mut self, names: &[Name]) -> Roles {
        let roles: Vec<_> = names.iter().map(|name| self.role(name)).collect();
        let everyone = || (0..self.vocabulary.roles.len()).map(RoleId::new).collect();
        roles.into_iter().collect::<Option<_>>().unwrap_or_else(everyone)
    }

    fn give_meaning(&mut self, name: &Name, meaning: Meaning) -> bool {
        if ["start", "end"].contains(&name.text.as_str()) {
            let message = format!("`{}` is an event of every enactment", name.text);
            self.faults.push(Fault::new(
                name.span,
                message,
                "choose another name, such as `open` or `close`",
            ));
        }
        let fresh = !self.vocabulary.meanings.contains_key(&name.text);
        if fresh {
            self.vocabulary.meanings.insert(name.text.clone(), meaning);
        } else {
            let help =
                "messages, facts and defines share their names; to add to a message, `extend` it";
            self.faults.push(Fault { help: help.into(), ..name.repeated("the name") });
        }
        fresh
    }

    fn messages(&mut self, items: &[&Item]) {
        let changed_facts: FxHashSet<_> = items
            .iter()
            .flat_map(|item| item.statements())
            .filter_map(|statement| match statement {
                Statement::Effect(effect) if matches!(effect.verb, Verb::Set | Verb::Clear) => {
                    Some(&effect.targets)
                }
                _ => None,
            })
            .flatten()
            .map(|name| &name.text)
            .collect();
        let (mut first_slot, mut totalled) = (0, FxHashSet::default());
        items
            .iter()
            .flat_map(|item| item.conditions())
            .for_each(|it| it.note_totals(&mut totalled));
        for item in items {
            let Item::Message(declared) = item else { continue };
            let id = MessageId::new(self.vocabulary.messages.len());
            if !self.give_meaning(&declared.name, Meaning::Message(id)) {
                continue;
            }
            let may_recur =
                declared.repeat != Repeat::Once || changed_facts.contains(&declared.name.text);
            let message = Message {
                name: declared.name.text.clone(),
                sender: self.role(&declared.sender).unwrap_or(RoleId::new(0)),
                receivers: self.role_list(&declared.receivers),
                fields: typed_names(&declared.fields, &mut self.faults),
                repeat: declared.repeat,
                alias: declared.alias.clone(),
                field_aliases: declared.fields.iter().map(|field| field.alias.clone()).collect(),
                may_recur,
                is_rewritten: changed_facts.contains(&declared.name.text),
                tallied: may_recur || totalled.contains(&declared.name.text),
                first_slot,
                span: declared.name.span,
            };
            first_slot += message.slots();
            self.vocabulary.facts.push(message.name.clone());
            self.vocabulary.has_tallies |= message.tallied;
            self.vocabulary.messages.push(message);
        }
    }

    fn facts_and_defines(&mut self, items: &[&Item]) {
        for item in items {
            match item {
                Item::Facts(names) => {
                    for name in names {
                        if self.give_meaning(
                            name,
                            Meaning::Fact(Bit::new(self.vocabulary.facts.len())),
                        ) {
                            self.vocabulary.facts.push(name.text.clone());
                        }
                    }
                }
                Item::Define(name, body) => {
                    self.give_meaning(name, Meaning::Define(body.clone()));
                }
                _ => {}
            }
        }
    }

    fn commitments(&mut self, items: &[&Item]) {
        for item in items {
            let Item::Commitment(declared) = item else { continue };
            if self.vocabulary.commitments.iter().any(|each| each.name == declared.name.text) {
                self.faults.push(declared.name.repeated("commitment"));
                continue;
            }
            let mut deadlines = [None; Lapse::ALL.len()];
            for (lapse, deadline) in declared.deadlines() {
                deadlines[lapse as usize] =
                    self.deadline(&deadline.length).or_report(&mut self.faults);
            }
            let per = self.per(declared).or_report(&mut self.faults).flatten();
            let has_clock = per.is_none() && deadlines.iter().any(Option::is_some);
            let clock = has_clock.then_some(self.vocabulary.clocks);
            self.vocabulary.clocks += usize::from(clock.is_some());
            let Vocabulary { facts, commitments, .. } = &self.vocabulary;
            let commitment = Commitment {
                name: declared.name.text.clone(),
                first_bit: Bit::new(facts.len() + CODE_BITS * commitments.len()),
                debtors: self.role_list(&declared.debtors),
                creditors: self.role_list(&declared.creditors),
                per,
                kept: declared.is_upkeep.then_some(declared.consequent.span),
                deadlines,
                clock,
                span: declared.name.span,
                terms: declared.terms,
            };
            self.vocabulary.commitments.push(commitment);
        }
        // The gauges come right after the codes.
        let Vocabulary { facts, commitments, .. } = &mut self.vocabulary;
        let first = facts.len() + CODE_BITS * commitments.len();
        for per in commitments.iter_mut().filter_map(|each| each.per.as_mut()) {
            per.first_bit = Bit::new(first + Gauge::KEPT.len() * per.position);
        }
    }

    fn per(&self, declared: &ast::Commitment) -> Result<Option<Per>, Fault> {
        let Some((name, key)) = &declared.per else { return Ok(None) };
        let position = self.vocabulary.commitments.iter().filter(|it| it.per.is_some()).count();
        if position == limits::TEMPLATES {
            return Err(Fault::too_many(name.span, "commitments with `per`", limits::TEMPLATES));
        }
        if declared.is_upkeep {
            let help = "drop `per`, and `create` the commitment again when it has ended";
            return Err(Fault::new(name.span, "`per` does not go with `keep`", help));
        }
        let message = name.resolve(|text| self.vocabulary.message(text))?;
        let field = |key: &Name| key.resolve(|text| self.vocabulary.messages[message].field(text));
        let key = key.as_ref().map(field).transpose()?;
        Ok(Some(Per { message, key, position, first_bit: Bit::new(0) }))
    }

    fn deadline(&self, declared: &ast::Length) -> Result<Deadline, Fault> {
        let expression = match declared {
            ast::Length::Calendar(period) => return Ok(Deadline::Calendar(*period)),
            ast::Length::Within(expression) | ast::Length::By(expression) => expression,
        };
        let (term, ty) = Lowerer::new(&self.vocabulary).term(expression)?;
        let fault = |message: &str, help: &str| Err(Fault::new(expression.span, message, help));
        match (declared, &term, ty, term.evaluate(&Closed)) {
            (ast::Length::By(_), Term::Read(Reading::Latest(field)), Type::Time, _) => {
                Ok(Deadline::By(*field))
            }
            (ast::Length::By(_), ..) => fault(
                "`by` takes a field of type time",
                "write `by quote.until`, or `within 3d` for a duration",
            ),
            (_, Term::Read(Reading::Latest(field)), Type::Duration, _) => {
                Ok(Deadline::WithinField(*field))
            }
            (.., Ok(Value::Duration(length))) if length >= Duration::ZERO => {
                Ok(Deadline::Within(length))
            }
            _ => fault(
                "`within` takes a duration that is not negative, or a field of type duration",
                "write `within 3d`, `within 8h` or `within quote.lead_time`",
            ),
        }
    }
}
