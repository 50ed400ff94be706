//! Saying why a role makes no move.

use handsel_engine::{Child, MessageId, Refusal, RoleId, Sight, Time};
use smol_str::SmolStr;

use crate::beliefs::Beliefs;
use crate::hold::{Cause, Hold};
use crate::ledger::Desk;
use crate::record::Happening;
use crate::rules::{Armed, Breadth, Conduct, Setting, Survey};

impl Desk<'_> {
    /// Made-up fields may draw on hidden ones only in a run among agents, where nobody real could
    /// learn from them.
    pub(super) fn sight(&self) -> Sight {
        let is_play = self.entry.until_quiet
            && self.entry.cast(self.edition).iter().all(|it| it.agent.is_some());
        if is_play { Sight::All } else { Sight::Sender }
    }

    pub(super) fn with_rules<T>(
        &self,
        role: RoleId,
        beliefs: Option<&Beliefs>,
        now: Time,
        work: impl FnOnce(&Armed, Setting<'_>) -> T,
    ) -> T {
        let (entry, unarmed) = (&*self.entry, Armed::default());
        let setting = Setting {
            graph: self.graph,
            enactment: &entry.enactment,
            cast: entry.cast(self.edition),
            beliefs: beliefs.unwrap_or_else(|| Beliefs::none()),
            now,
            sight: self.sight(),
            dice: entry.dice.with(role.index() as u64).with(u64::MAX - 1),
        };
        work(entry.seats.notes(role).map_or(&unarmed, |notes| &notes.armed), setting)
    }

    pub(super) fn survey(
        &self,
        conduct: &Conduct,
        role: RoleId,
        beliefs: Option<&Beliefs>,
        now: Time,
        breadth: Breadth,
    ) -> Survey {
        let verdict = self.entry.seats.verdict(role);
        let set_aside = verdict.map_or(&[][..], |verdict| &verdict.set_aside);
        self.with_rules(role, beliefs, now, |armed, setting| {
            conduct.survey(armed, set_aside, setting, breadth)
        })
    }

    /// What holds back each of the role's armed rules, or if it has no rules, each of its messages.
    pub(crate) fn holds(&self, role: RoleId, beliefs: Option<&Beliefs>) -> Vec<Hold> {
        let (protocol, node) = (&self.edition.protocol, self.node);
        let verdict = self.entry.seats.verdict(role);
        if let Some(hindrance) = verdict.and_then(|verdict| verdict.hindrance.as_deref()) {
            return vec![hindrance.clone()];
        }
        let thinks_until = self.entry.seats.notes(role).and_then(|notes| notes.thinks_until);
        if let Some(until) = thinks_until.filter(|until| *until > self.now) {
            return vec![Cause::Thinking { until }.into()];
        }
        let mut holds = verdict.map_or_else(Vec::new, |verdict| verdict.obstacles.clone());
        let mut add = |hold: Hold| {
            if !holds.iter().any(|known| {
                known.subject == hold.subject && known.cause.is_obstacle() || *known == hold
            }) {
                holds.push(hold);
            }
        };
        let child = |message: MessageId| node.child(handsel_engine::Event::Message(message));
        let conduct = self.edition.conduct(&self.entry.cast(self.edition)[role]);
        if let Some(conduct) = conduct {
            let breadth = Breadth { all_ways: false, explained: true, ended: false };
            let survey = self.survey(conduct, role, beliefs, self.now, breadth);
            for ready in survey.ready.iter().chain(&survey.reflex) {
                let rule = &conduct.script.rules[ready.rule];
                add(self.unchosen(
                    role,
                    &rule.name,
                    rule.send.as_ref().and_then(|send| child(send.message)),
                ));
            }
            survey.holds.into_iter().for_each(add);
        } else {
            let messages =
                protocol.messages().iter().enumerate().filter(|(_, it)| it.sender == role);
            let messages = messages.map(|(position, message)| (MessageId::new(position), message));
            let has_move = node.senders().contains(role);
            for (id, message) in messages.filter(|(id, _)| child(*id).is_some() == has_move) {
                match self.entry.enactment.why_not(self.graph, id) {
                    None => add(self.unchosen(role, &message.name, child(id))),
                    Some(Refusal::AlreadySent { .. }) => {}
                    Some(why) => {
                        add(Hold::on(&message.name, Cause::NotEnabled { why: why.to_string() }))
                    }
                }
            }
        }
        if holds.is_empty() {
            holds.push(
                if conduct.is_some() { Cause::NoRuleArmed } else { Cause::NothingToSend }.into(),
            );
        }
        holds
    }

    /// Why a candidate has not been taken.
    fn unchosen(&self, role: RoleId, subject: &SmolStr, child: Option<&Child>) -> Hold {
        let (protocol, node) = (&self.edition.protocol, self.node);
        let Some(verdict) = self.entry.seats.verdict(role).filter(|it| it.is_policys) else {
            let is_outside = self.entry.cast(self.edition)[role].agent.is_none();
            return Hold::on(subject, if is_outside { Cause::Outside } else { Cause::Deciding });
        };
        let reason = verdict.reason.clone();
        let cause =
            match (&verdict.failure, verdict.until, child.filter(|child| !child.is_favoured)) {
                (Some(error), ..) => return Cause::PolicyFailed { error: error.clone() }.into(),
                (_, Some(until), _) => Cause::Waiting { until, reason },
                (_, _, Some(child)) => {
                    let outranks = |other: &&Child| match child.is_best {
                        true => other.is_favoured,
                        false => other.is_best && other.is_preferred_to(child, protocol),
                    };
                    let by = node
                        .children()
                        .iter()
                        .filter(outranks)
                        .map(|other| other.step.name(protocol));
                    Cause::Outranked { by: by.collect() }
                }
                _ => Cause::Declined { reason },
            };
        Hold::on(subject, cause)
    }

    /// Records the Noops of the agents that a move gives nothing to consider, and so does not wake.
    #[cold]
    pub(crate) fn record_bystanders(&mut self) {
        if self.entry.ending.is_some() || self.shared.feed.observers.is_empty() {
            return;
        }
        for role in (0..self.edition.protocol.roles().len()).map(RoleId::new) {
            if self.entry.cast(self.edition)[role].agent.is_some() && !self.entry.due.contains(role)
            {
                let (holds, role) = (self.holds(role, None), self.role_name(role));
                self.note(|_| Happening::Noop { role, holds, declined: None }, false);
            }
        }
    }
}
