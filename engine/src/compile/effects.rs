//! The body of a message, or of the `initially` blocks, as guards and writes.

use std::collections::BTreeMap;

use super::Lowerer;
use super::life_cycle::Code;
use super::wiring::{Proposed, Wiring};
use crate::commitment::{CommitmentState, States, Timeout};
use crate::condition::Condition;
use crate::diagnostic::Fault;
use crate::ids::{Bit, CommitmentId, MessageId};
use crate::machine::{Act, Extra, Guard, Wire};
use crate::per::Per;
use crate::protocol::{Meaning, Repeat};
use crate::source::Span;
use crate::syntax::ast::{Effect, Name, Statement, Verb};
use crate::unknown::{Unknown, listed};

/// A transition under construction. Every wire reads the state before the move.
#[derive(Default)]
pub(super) struct Draft {
    pub proposed: Proposed,
    pub guards: Vec<(Guard, Wire)>,
    pub bits: Vec<(Bit, Wire)>,
    /// Endings, then creations.
    pub codes: Vec<(CommitmentId, Code)>,
    pub handovers: Vec<Handover>,
    /// Its `cancel` and `release` of commitments with `per`.
    pub instance_endings: Vec<(CommitmentId, CommitmentState)>,
    /// The templates whose instances it reaches.
    pub templates: Vec<usize>,
    /// Each with whether it is attempted, and whether it takes effect.
    pub acts: Vec<(Act, [Wire; 2])>,
}

/// A `delegate`, `update` or `assign`.
pub(super) struct Handover {
    pub verb: Verb,
    pub commitment: CommitmentId,
    pub successor: CommitmentId,
    pub span: Span,
}

#[derive(Default)]
struct Effects {
    clears: Vec<(Bit, Wire)>,
    sets: Vec<(Bit, Wire)>,
    ended: BTreeMap<CommitmentId, Code>,
    creations: Vec<(CommitmentId, Wire)>,
}

impl Wiring<'_> {
    pub fn timeout(
        &mut self,
        Timeout { commitment, lapse }: Timeout,
        pause: Option<&Condition>,
    ) -> Draft {
        let is_timed = self.is_in(commitment, States::Exactly(lapse.runs_while()));
        let is_paused = pause.map_or(Wire::FALSE, |pause| self.wire(pause, None));
        let running = self.circuit.and(is_timed, !is_paused);
        let mut draft =
            Draft { guards: vec![(Guard::DeadlineRunning, running)], ..Draft::default() };
        if self.vocabulary.commitments[commitment].per.is_none() {
            let passed =
                self.code(commitment).becoming(&mut self.circuit, lapse.leads_to(), Wire::TRUE);
            draft.codes.push((commitment, passed));
        }
        draft
    }

    /// A move with no guard, which sets the message's fact and may create or end one commitment.
    pub fn bare_draft(
        &mut self,
        message: MessageId,
        change: Option<(CommitmentId, CommitmentState)>,
    ) -> Draft {
        let mut draft = Draft::default();
        draft.proposed.message = Some(message);
        draft.bits.push((Bit::new(message.index()), Wire::TRUE));
        if let Some((commitment, state)) = change {
            let code = self.code(commitment);
            let when = if state.is_active() { !code.is_active() } else { code.is_active() };
            draft.codes.push((commitment, code.becoming(&mut self.circuit, state, when)));
        }
        draft
    }

    /// The move of `message`, or the opening move if there is none.
    pub fn draft(
        &mut self,
        message: Option<MessageId>,
        body: &[&Statement],
        lowerer: &mut Lowerer<'_>,
    ) -> Draft {
        let mut draft = Draft::default();
        let mut effects = Effects::default();
        if let Some(message) = message {
            draft.proposed.message = Some(message);
            effects.sets.push((Bit::new(message.index()), Wire::TRUE));
            self.limit_sends(message, &mut draft);
        }
        for statement in body {
            match statement {
                Statement::Requires(expression) if message.is_none() => {
                    let help =
                        "`initially` always happens; put `if condition` after an effect instead";
                    lowerer.report(Fault::new(
                        expression.span,
                        "`requires` belongs in a message",
                        help,
                    ));
                }
                Statement::Requires(expression) => {
                    let wire = self.wire(&lowerer.condition(expression), Some(&mut draft.proposed));
                    draft.guards.push((Guard::Requires(expression.span), wire));
                }
                Statement::Effect(effect) => {
                    let condition =
                        effect.condition.as_ref().map(|condition| lowerer.condition(condition));
                    let when = condition.map_or(Wire::TRUE, |condition| {
                        self.wire(&condition, Some(&mut draft.proposed))
                    });
                    for target in &effect.targets {
                        if let Err(fault) =
                            self.effect(effect, target, when, &mut effects, &mut draft)
                        {
                            lowerer.report(fault);
                        }
                    }
                }
            }
        }
        self.sequence(effects, &mut draft);
        draft
    }

    fn limit_sends(&mut self, message: MessageId, draft: &mut Draft) {
        match self.vocabulary.messages[message].repeat {
            Repeat::Freely => {}
            Repeat::Once => {
                draft.guards.push((Guard::NotSentYet, !self.circuit.bit(Bit::new(message.index()))))
            }
            Repeat::Times(times) => {
                let positions = 0..u32::BITS - times.leading_zeros();
                let bits: Vec<_> =
                    positions.map(|at| self.fresh_bit(Extra::Count(message, at))).collect();
                let digits: Vec<_> = bits.iter().map(|bit| self.circuit.bit(*bit)).collect();
                let as_at_the_limit =
                    |(digit, at): (&Wire, u32)| if times >> at & 1 == 1 { *digit } else { !*digit };
                let used_up = self.circuit.all(digits.iter().zip(0..).map(as_at_the_limit));
                // The count stops at the limit, which a log may overrun.
                let mut carry = !used_up;
                for (bit, digit) in bits.into_iter().zip(digits) {
                    draft.bits.push((bit, self.circuit.choose(carry, !digit, digit)));
                    carry = self.circuit.and(carry, digit);
                }
                draft.guards.push((Guard::RepeatsLeft(times), !used_up));
            }
        }
    }

    fn effect(
        &mut self,
        effect: &Effect,
        target: &Name,
        when: Wire,
        effects: &mut Effects,
        draft: &mut Draft,
    ) -> Result<(), Fault> {
        use CommitmentState::{Cancelled, Pending, Released, Transferred};
        if matches!(effect.verb, Verb::Set | Verb::Clear) {
            let writes =
                if effect.verb == Verb::Set { &mut effects.sets } else { &mut effects.clears };
            writes.push((target.resolve(|text| self.fact(text))?, when));
            return Ok(());
        }
        let commitment = target.resolve(|text| self.vocabulary.commitment(text))?;
        if let Some(per) = self.vocabulary.commitments[commitment].per {
            return self.effect_on_instances(effect, (commitment, per), draft);
        }
        if let Some(message) = draft.proposed.message {
            self.check_party(message, effect, commitment)?;
        }
        let before = self.code(commitment);
        let ending = match effect.verb {
            Verb::Cancel => Cancelled,
            Verb::Release => Released,
            Verb::DelegateAndRetain => Pending,
            Verb::Delegate | Verb::Update | Verb::Assign => Transferred,
            verb => {
                let allowed = if verb == Verb::Revive {
                    before.was_created(&mut self.circuit)
                } else {
                    Wire::TRUE
                };
                effects.creations.push((commitment, self.circuit.and(when, allowed)));
                return Ok(());
            }
        };
        let code = effects.ended.entry(commitment).or_insert(before);
        let ends = self.circuit.and(when, code.is_active());
        *code = code.becoming(&mut self.circuit, ending, ends);
        draft.acts.push((Act::End(commitment, ending), [when, ends]));
        if let Some(successor) = &effect.successor {
            let successor = successor.resolve(|text| self.vocabulary.commitment(text))?;
            if let Some(per) = self.vocabulary.commitments[successor].per {
                return Err(self.not_for_instances(effect, (successor, per)));
            }
            effects.creations.push((successor, ends));
            draft.handovers.push(Handover {
                verb: effect.verb,
                commitment,
                successor,
                span: effect.span,
            });
        }
        Ok(())
    }

    fn effect_on_instances(
        &self,
        effect: &Effect,
        (commitment, per): (CommitmentId, Per),
        draft: &mut Draft,
    ) -> Result<(), Fault> {
        let message = draft.proposed.message.filter(|_| effect.condition.is_none());
        let (message, ending) = match (message, effect.verb) {
            (Some(message), Verb::Create) if message == per.message => return Ok(()),
            (Some(message), Verb::Cancel) if message != per.message => {
                (message, CommitmentState::Cancelled)
            }
            (Some(message), Verb::Release) if message != per.message => {
                (message, CommitmentState::Released)
            }
            _ => return Err(self.not_for_instances(effect, (commitment, per))),
        };
        draft.instance_endings.push((commitment, ending));
        self.check_party(message, effect, commitment)
    }

    fn not_for_instances(&self, effect: &Effect, (commitment, per): (CommitmentId, Per)) -> Fault {
        let (name, source) = (
            &self.vocabulary.commitments[commitment].name,
            &self.vocabulary.messages[per.message].name,
        );
        let help = format!(
            "each `{source}` creates one; another message can `cancel` or `release` it, with no `if`"
        );
        Fault::new(effect.span, format!("this cannot be done to `{name}`, which has `per`"), help)
    }

    fn fact(&self, name: &str) -> Result<Bit, Unknown> {
        match self.vocabulary.meanings.get(name) {
            Some(Meaning::Message(message)) => Ok(Bit::new(message.index())),
            Some(Meaning::Fact(bit)) => Ok(*bit),
            meaning => {
                let mut unknown = Unknown::new(
                    "fact",
                    name,
                    self.vocabulary.facts.iter().map(|fact| fact.as_str()),
                );
                if meaning.is_some() {
                    unknown.help =
                        format!("`{name}` is a `define`, which follows from other facts");
                }
                Err(unknown)
            }
        }
    }

    fn check_party(
        &self,
        message: MessageId,
        effect: &Effect,
        commitment: CommitmentId,
    ) -> Result<(), Fault> {
        let (message, commitment) =
            (&self.vocabulary.messages[message], &self.vocabulary.commitments[commitment]);
        let (party, entitled, instead) = match effect.verb {
            Verb::Revive => return Ok(()),
            Verb::Release => ("creditor", commitment.creditors, "; a debtor can `cancel` it"),
            Verb::Assign => ("creditor", commitment.creditors, "; a debtor can `delegate` it"),
            Verb::Create => ("debtor", commitment.debtors, "; anyone can `revive` it"),
            Verb::Cancel => ("debtor", commitment.debtors, "; a creditor can `release` it"),
            _ => ("debtor", commitment.debtors, "; a creditor can `assign` it"),
        };
        if entitled.contains(message.sender) {
            return Ok(());
        }
        let roles = &self.vocabulary.roles;
        let entitled: Vec<_> = entitled.iter().map(|role| roles[role].as_str()).collect();
        Err(Fault::new(
            effect.span,
            format!(
                "only a {party} of `{}` may do this, but `{}` sends `{}`",
                commitment.name, roles[message.sender], message.name
            ),
            format!("move it to a message from {}{instead}", listed(&entitled)),
        ))
    }

    /// Puts the effects in their order: clears, sets, endings, creations.
    fn sequence(&mut self, effects: Effects, draft: &mut Draft) {
        draft.acts.extend(effects.sets.iter().map(|(bit, when)| (Act::Set(*bit), [*when; 2])));
        let mut facts = BTreeMap::new();
        for (value, writes) in [(Wire::FALSE, effects.clears), (Wire::TRUE, effects.sets)] {
            for (bit, when) in writes {
                let fact = facts.entry(bit).or_insert_with(|| self.circuit.bit(bit));
                *fact = self.circuit.choose(when, value, *fact);
            }
        }
        draft.bits.extend(facts);
        draft.codes.extend(effects.ended.iter().map(|(commitment, code)| (*commitment, *code)));
        let mut latest = effects.ended;
        for (commitment, when) in effects.creations {
            let code = latest.entry(commitment).or_insert_with(|| self.code(commitment));
            let creates = self.circuit.and(when, !code.is_active());
            *code = code.becoming(&mut self.circuit, CommitmentState::Conditional, creates);
            draft.codes.push((commitment, *code));
            draft.acts.push((Act::Create(commitment), [when, creates]));
        }
    }
}
