//! Carrying out one candidate: its message, its changes of belief and its starts, all or none.

use std::sync::atomic::Ordering;

use handsel_engine::{Duration, MessageId, Move, RoleId};
use handsel_policies::{Admission, Answer, Candidate, Ready};
use smol_str::SmolStr;

use super::decide::Sitting;
use super::habits::Habit;
use crate::beliefs::Beliefs;
use crate::hold::{Cause, Hold};
use crate::ledger::{Birth, Desk, Post};
use crate::record::{Decision, Ending, Happening};
use crate::rules::{Act, Conduct, Effects};

/// How soon a rule that found no room for its enactments tries again.
const OVERLOAD_PAUSE: Duration = Duration::seconds(1);

pub(super) fn subject<'a>(candidate: &Candidate<'a>) -> SmolStr {
    candidate.rule().map_or_else(|| candidate.name().into(), |rule| rule.name.clone())
}

impl Sitting<'_, '_> {
    /// `answer` is `None` for a rule that fires without the policy.
    #[inline]
    pub fn carry_out(
        &mut self,
        admission: &Admission,
        answer: Option<&Answer>,
        ready: &[Ready],
    ) -> Result<(), Hold> {
        let situation = self.situation(ready);
        let Some(candidate) = situation.candidate(admission.candidate) else {
            return Err(no_such_candidate(admission));
        };
        let message = candidate.child().and_then(|child| child.message());
        let Desk { entry, shared, .. } = &*self.desk;
        if entry.moves >= shared.settings.max_moves && entry.ending.is_none() {
            let (limit, by) = (shared.settings.max_moves, subject(&candidate));
            self.desk.end(Ending::MoveLimit { limit, by });
            return Ok(());
        }
        let decision = self.desk.is_recorded().then(|| self.decision(&candidate, answer, ready));
        let effects = if admission.effects.is_empty() || shared.is_simulated() {
            Ok(())
        } else {
            shared.outbox.check(&admission.effects)
        };
        let done = match (self.conduct(), message) {
            _ if effects.is_err() => effects.map_err(|why| why.to_string()),
            (Some(conduct), _) => {
                self.fire(conduct, &ready[admission.candidate], admission, decision)
            }
            (None, Some(message)) => self.send_plainly(message, admission, answer, decision),
            (None, None) => return Err(no_such_candidate(admission)),
        };
        self.desk.entry.moves += u64::from(done.is_ok());
        done.map_err(|why| {
            let subject =
                self.situation(ready).candidate(admission.candidate).map(|it| subject(&it));
            Hold { subject, cause: Cause::Unworkable { why } }
        })
    }

    #[inline]
    fn send_plainly(
        &mut self,
        message: MessageId,
        admission: &Admission,
        answer: Option<&Answer>,
        decision: Option<Box<Decision>>,
    ) -> Result<(), String> {
        let Desk { graph, node, now, .. } = *self.desk;
        let Act { fields, .. } = Act::plain(
            graph,
            &self.desk.entry.enactment,
            message,
            admission,
            (now, self.desk.sight()),
        )?;
        let (step, entry) = (Move::Send(message, &fields), &*self.desk.entry);
        // If a rival's fate hung on its fields, so did the choice of this one.
        let rivals = answer.iter().flat_map(|answer| &answer.admitted);
        let mut rivals = rivals.filter_map(|rival| node.children().get(rival.candidate)?.message());
        if let Some(habits) =
            self.habits.as_mut().filter(|_| decision.is_none() && admission.effects.is_empty())
            && rivals.all(|rival| graph.protocol().generates_alike(rival))
            && let Some(routine) = entry.enactment.routine(graph, message, &fields)
        {
            let fingerprint = crate::digest::of_move(step, entry.began);
            habits.learn(Habit { role: self.role, routine, fingerprint });
        }
        let consequences = self.desk.make(step).map_err(|why| why.to_string())?;
        let effects = self.desk.post_effects(&admission.effects);
        self.desk.record_sent(message, &fields, consequences, |sent| {
            (sent.decision, sent.effects) = (decision.map(|decision| *decision), effects);
        });
        Ok(())
    }

    /// Makes the move that the policy led to when the enactment was last in this state, if it is
    /// known.
    #[inline(always)]
    pub fn repeat_habit(&mut self) -> bool {
        let desk = &mut *self.desk;
        let Some(habit) = self
            .habits
            .as_ref()
            .and_then(|habits| habits.recall(desk.entry.enactment.node_key(), self.role))
        else {
            return false;
        };
        let is_sent = !desk.is_recorded()
            && desk.entry.ending.is_none()
            && desk.entry.moves < desk.shared.settings.max_moves
            && desk.repeat(&habit.routine, habit.fingerprint);
        desk.entry.moves += u64::from(is_sent);
        is_sent
    }

    #[cold]
    fn decision(
        &self,
        chosen: &Candidate<'_>,
        answer: Option<&Answer>,
        ready: &[Ready],
    ) -> Box<Decision> {
        let situation = self.situation(ready);
        let admitted = answer.iter().flat_map(|answer| &answer.admitted);
        let admitted = admitted.filter_map(|admission| situation.candidate(admission.candidate));
        let mut admitted: Vec<SmolStr> =
            admitted.map(|candidate| candidate.name().into()).collect();
        admitted.dedup();
        Box::new(Decision {
            rule: chosen.rule().map(|rule| rule.name.clone()),
            arming: None,
            period: None,
            choice: situation.choice(),
            best: situation
                .node()
                .best()
                .map(|best| best.step.name(situation.protocol()))
                .collect(),
            admitted,
            reason: answer.and_then(|answer| answer.reason.clone()),
            given: serde_json::Map::new(),
            beliefs: Vec::new(),
            started: Vec::new(),
        })
    }

    fn fire(
        &mut self,
        conduct: &Conduct,
        ready: &Ready,
        admission: &Admission,
        mut decision: Option<Box<Decision>>,
    ) -> Result<(), String> {
        let (role, now) = (self.role, self.desk.now);
        let (Act { message, fields }, Effects { edits, starts, given, period }) =
            self.desk.with_rules(role, self.beliefs.as_deref(), now, |armed, setting| {
                conduct.fire(armed, setting, ready, admission)
            })?;
        // The survey has checked a message that the rule alone filled in.
        if let Some(message) = message.filter(|_| ready.fields.iter().any(Option::is_none)) {
            let Desk { entry, graph, .. } = &*self.desk;
            entry.enactment.preview(graph, message, &fields).map_err(|why| why.to_string())?;
        }
        let births = self.births(starts, &conduct.script.rules[ready.rule].name)?;

        let scribe = self.desk.shared.scribe.as_ref().filter(|_| !births.is_empty());
        let _in_one_commit = scribe.map(|scribe| scribe.keep_together());
        // Nothing fails from here on. The rule is disarmed first, since its own move may arm it
        // again.
        self.desk.entry.seats.notes_mut(role).armed.fired(ready.arming, period, now);
        let sent = message.map(|message| {
            (message, self.desk.make(Move::Send(message, &fields)).expect("it was previewed"))
        });
        if let Some(beliefs) = &mut self.beliefs {
            beliefs.apply(edits, decision.as_mut().map(|decision| &mut decision.beliefs));
            beliefs.announce(self.agent, self.desk.shared, self.desk.post);
        }
        if let Some(decision) = &mut decision {
            decision.given =
                given.iter().map(|(name, value)| (name.to_string(), value.to_json())).collect();
            decision.started = births.iter().map(|birth| birth.id).collect();
            (decision.arming, decision.period) = (Some(ready.arming), period);
        }
        let effects = self.desk.post_effects(&admission.effects);
        match (sent, decision) {
            (Some((message, consequences)), decision) => {
                self.desk.record_sent(message, &fields, consequences, |sent| {
                    (sent.decision, sent.effects) = (decision.map(|decision| *decision), effects);
                });
            }
            (None, Some(decision)) => {
                self.desk.record(|desk| Happening::Fired {
                    role: desk.role_name(role),
                    decision: *decision,
                    effects,
                });
            }
            (None, None) => {}
        }
        if message.is_none() && conduct.script.rules[ready.rule].question.is_some() {
            self.desk.entry.due = self.desk.entry.due.with(role);
        }
        self.desk.entry.seats.notes_mut(role).told = None;
        births.into_iter().for_each(|birth| self.desk.begin_child(birth));
        Ok(())
    }

    /// Reserves room for the enactments that a rule starts. The starter keeps its role in them.
    fn births(
        &mut self,
        starts: Vec<Vec<(RoleId, SmolStr)>>,
        rule: &SmolStr,
    ) -> Result<Vec<Birth>, String> {
        if starts.is_empty() {
            return Ok(Vec::new());
        }
        let Desk { entry, edition, shared, now, .. } = &mut *self.desk;
        let starter = entry.cast(edition)[self.role].name.clone();
        let casts = starts.into_iter().map(|players| {
            let is_placed =
                players.iter().any(|(role, name)| *role == self.role || *name == starter);
            let kept = (!is_placed).then(|| (self.role, starter.clone()));
            edition.cast_with(kept.into_iter().chain(players))
        });
        let casts = casts.collect::<Result<Vec<_>, _>>().map_err(|why| why.to_string())?;
        let (count, limit) = (casts.len() as u64, shared.settings.max_starts);
        let family =
            entry.until_quiet.then(|| entry.extras().family.get_or_insert_default().clone());
        if family
            .as_ref()
            .is_some_and(|family| family.fetch_add(count, Ordering::Relaxed) + count > limit)
        {
            let ending = Ending::StartLimit { limit, by: rule.clone() };
            let why = ending.to_string();
            self.desk.end_at_limit(ending);
            return Err(why);
        }
        let numbers = shared.reserve(casts.len(), entry.until_quiet).map_err(|overloaded| {
            entry.seats.notes_mut(self.role).wake_by(Some(*now + OVERLOAD_PAUSE));
            family.iter().for_each(|family| _ = family.fetch_sub(count, Ordering::Relaxed));
            overloaded.to_string()
        })?;
        let births = casts.into_iter().zip(numbers).map(|(cast, number)| {
            entry.extras().children += 1;
            let dice = entry.dice.with(u64::MAX).with(entry.extras().children);
            Birth::new(number, dice, cast, entry.until_quiet)
        });
        Ok(births.collect())
    }
}

#[cold]
fn no_such_candidate(admission: &Admission) -> Hold {
    let error = format!("it admitted candidate {}, which was not offered", admission.candidate);
    Cause::PolicyFailed { error }.into()
}

impl Beliefs {
    /// Has the agent recheck the rules that a change may have freed.
    pub(crate) fn announce(&mut self, agent: u32, shared: &crate::shared::Shared, post: &mut Post) {
        if self.waiters.have_rechecks() && !std::mem::replace(&mut self.waiters.announced, true) {
            shared.gauges.busy.fetch_add(1, Ordering::AcqRel);
            post.pokes.push(agent);
        }
    }
}
