//! The protocol that each instance of a commitment with `per` enacts.

use std::collections::BTreeMap;

use super::effects::Draft;
use super::promise::Promise;
use super::wiring::Wiring;
use crate::commitment::{Commitment, CommitmentState, Lapse};
use crate::condition::{Condition, Test};
use crate::diagnostic::Fault;
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::machine::{Program, Wire};
use crate::per::{Per, Route};
use crate::protocol::{Event, Vocabulary};
use crate::term::{Comparison, FieldRef, Reading, Relation, Term};

/// An instance's protocol has one commitment.
pub(crate) fn sole() -> CommitmentId {
    CommitmentId::new(0)
}

/// How the messages bear on one commitment's instances.
pub(super) struct Hearing<'a> {
    pub id: CommitmentId,
    pub per: Per,
    pub promise: &'a Promise,
    /// The messages that cancel or release an instance.
    pub endings: BTreeMap<MessageId, CommitmentState>,
    pub routes: BTreeMap<MessageId, Route>,
}

impl<'a> Hearing<'a> {
    pub fn new(
        vocabulary: &Vocabulary,
        (id, per, promise): (CommitmentId, Per, &'a Promise),
        drafts: &[(Event, Draft)],
    ) -> Result<Self, Fault> {
        let is_foreign = |leaf: &&Condition| match leaf.test {
            Test::Fact(bit) => {
                vocabulary.messages.get(bit.index()).is_none_or(|it| it.is_rewritten)
            }
            Test::State(..) => true,
            _ => false,
        };
        if let Some(leaf) = promise.conditions().flat_map(Condition::atoms).find(is_foreign) {
            let help = "an instance hears messages, and sees no `set`, `clear` or other commitment; try `count(ask) > count(answer)`";
            let message = "with `per`, the terms speak only of messages and their fields";
            return Err(Fault::new(leaf.span, message, help));
        }
        let endings = drafts.iter().filter_map(|(event, draft)| {
            let Event::Message(message) = event else { return None };
            Some((*message, draft.instance_endings.iter().find(|(it, _)| *it == id)?.1))
        });
        let mut hearing = Self { id, per, promise, endings: endings.collect(), routes: [].into() };
        let declared = &vocabulary.commitments[id];
        let key = per.key.map(|key| &vocabulary.messages[per.message].fields[key]);
        for (index, message) in vocabulary.messages.iter().enumerate() {
            let heard = MessageId::new(index);
            let own_key =
                key.and_then(|key| message.fields.iter().position(|it| it.name == key.name));
            let route = match own_key {
                _ if heard == per.message => Route::Birth { key: per.key },
                _ if !hearing.is_named(heard, declared) => continue,
                Some(at) if let Some(key) = key.filter(|key| key.ty != message.fields[at].ty) => {
                    let text = format!(
                        "`{}.{}` is matched, but is not {}",
                        message.name, key.name, key.ty
                    );
                    return Err(Fault::new(message.span, text, "give the two fields one type"));
                }
                None if !message.may_recur() => Route::All,
                key => {
                    let [is_performance, is_premise] =
                        [&promise.consequent, &promise.antecedent].map(|it| it.mentions(heard));
                    // A pause or an excuse holds for all alike.
                    match key.is_some()
                        || is_performance
                        || is_premise
                        || hearing.endings.contains_key(&heard)
                    {
                        true => Route::One { key, is_performance, is_premise },
                        false => Route::All,
                    }
                }
            };
            hearing.routes.insert(heard, route);
        }
        let is_matched = |route: &Route| matches!(route, Route::One { key: Some(_), .. });
        match key.filter(|_| !hearing.routes.values().any(is_matched)) {
            Some(key) => Err(Fault::new(
                declared.span,
                format!(
                    "no message in the terms of `{}` has a field `{}`",
                    declared.name, key.name
                ),
                "give the message that meets it this field too, or drop `by` to meet the oldest first",
            )),
            None => Ok(hearing),
        }
    }

    fn is_named(&self, message: MessageId, declared: &Commitment) -> bool {
        self.promise.conditions().any(|it| it.mentions(message)) || self.steers(message, declared)
    }

    /// Whether it bears on any active instance, whatever is left to do.
    fn steers(&self, message: MessageId, declared: &Commitment) -> bool {
        let Promise { unless, pauses, .. } = self.promise;
        let mut fields = Lapse::ALL.into_iter().filter_map(|it| declared.deadline(it)?.field());
        self.endings.contains_key(&message)
            || unless.iter().chain(pauses.iter().map(|(_, it)| it)).any(|it| it.mentions(message))
            || fields.any(|field| field.message == message)
    }

    pub fn debts(&self) -> Vec<(FieldRef, Comparison)> {
        let debts = self.promise.consequent.parts().into_iter().filter_map(|part| {
            let Test::Compare(comparison) = &part.test else { return None };
            let (left, right) = match (comparison.relation, &comparison.left, &comparison.right) {
                (Relation::AtLeast, sum, owed) | (Relation::AtMost, owed, sum) => {
                    (sum.clone(), owed.clone())
                }
                _ => return None,
            };
            let Term::Read(Reading::Sum(field)) = left else { return None };
            Some((field, Comparison { left, relation: Relation::AtLeast, right }))
        });
        debts.collect()
    }

    pub fn vocabulary(&self, whole: &Vocabulary) -> Vocabulary {
        let declared = &whole.commitments[self.id];
        let clock = declared.deadlines.iter().any(Option::is_some).then_some(0);
        let first_bit = Bit::new(whole.facts.len());
        Vocabulary {
            commitments: vec![Commitment { per: None, clock, first_bit, ..declared.clone() }],
            clocks: usize::from(clock.is_some()),
            ..whole.clone()
        }
    }

    /// A move for each message, in the instance's own wiring.
    pub fn drafts(&self, wiring: &mut Wiring<'_>) -> Vec<(Event, Draft)> {
        let messages = (0..wiring.vocabulary.messages.len()).map(MessageId::new);
        let drafts = messages.map(|message| {
            let birth = (message == self.per.message).then_some(CommitmentState::Conditional);
            let state = birth.or(self.endings.get(&message).copied());
            (Event::Message(message), wiring.bare_draft(message, state.map(|it| (sole(), it))))
        });
        drafts.collect()
    }

    pub fn wants(&self, wiring: &mut Wiring<'_>) -> Program {
        let code = wiring.code(sole());
        let conditional = code.is(&mut wiring.circuit, CommitmentState::Conditional);
        let violated = code.is(&mut wiring.circuit, CommitmentState::Violated);
        let owing = wiring.circuit.or(code.is_active(), violated);
        let wants = self.routes.keys().map(|message| {
            let mut lacks = |term: &Condition, when: Wire| {
                let parts = term.parts().into_iter().filter(|part| part.mentions(*message));
                let unmet: Vec<_> = parts.map(|part| !wiring.wire(part, None)).collect();
                let any_unmet = wiring.circuit.any(unmet);
                wiring.circuit.and(when, any_unmet)
            };
            let needs = [
                lacks(&self.promise.antecedent, conditional),
                lacks(&self.promise.consequent, owing),
            ];
            let steers = self.steers(*message, &wiring.vocabulary.commitments[sole()]);
            wiring.circuit.any(needs.into_iter().chain(steers.then_some(code.is_active())))
        });
        let wants: Vec<_> = wants.collect();
        wiring.circuit.program(&wants)
    }
}
