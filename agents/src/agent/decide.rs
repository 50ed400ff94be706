//! How an agent decides: rules offer candidates, the policy admits some, and preferences choose.

use std::borrow::Cow;
use std::sync::Arc;

use handsel_engine::{Duration, RoleId, Time};
use handsel_policies::{Admission, Answer, Occasion, PolicyError, Ready, Situation, ask_at_once};

use super::ask::{Question, Reply};
use super::habits::Habits;
use crate::beliefs::{Beliefs, Interest};
use crate::hold::Hold;
use crate::ledger::{Desk, Entry, Phase, Verdict};
use crate::record::{Ending, Happening};
use crate::rules::{Breadth, Conduct, Survey};

/// An enactment that ends when quiet gives up on a policy that fails this often in a row.
const TRIES_UNTIL_QUIET: u8 = 3;
const LONGEST_BACKOFF: Duration = Duration::hours(1);

/// One agent in one role, with the enactment and its beliefs locked.
pub(super) struct Sitting<'a, 'd> {
    pub desk: &'a mut Desk<'d>,
    pub beliefs: Option<&'a mut Beliefs>,
    /// `None` unless the agent has no rules, and a policy that depends only on the state.
    pub habits: Option<&'a mut Habits>,
    pub agent: u32,
    pub role: RoleId,
}

impl Question {
    pub(super) fn is_stale(&self, entry: &Entry) -> bool {
        (entry.sequence, entry.ending.is_some()) != (self.occasion.sequence, self.had_ended)
    }
}

impl<'d> Sitting<'_, 'd> {
    #[inline]
    pub fn conduct(&self) -> Option<&'d Conduct> {
        self.desk.edition.parts[self.agent as usize].conduct.as_ref()
    }

    /// Makes at most one move. Gives a question if the policy needs time.
    #[inline(always)]
    pub fn consider(&mut self) -> Option<Box<Question>> {
        let (role, entry) = (self.role, &mut *self.desk.entry);
        if entry.asking.contains(role) {
            entry.due = entry.due.with(role);
            return None;
        }
        entry.due = entry.due.without(role);
        if self.repeat_habit() { None } else { self.deliberate() }
    }

    fn deliberate(&mut self) -> Option<Box<Question>> {
        let (role, entry) = (self.role, &mut *self.desk.entry);
        if entry.phase != Phase::Live {
            return None;
        }
        let has_move = entry.ending.is_none() && self.desk.node.senders().contains(role);
        self.desk.moved |= entry.ending.is_some();
        entry.seats.amend(role, |notes| (notes.wake, notes.verdict) = (None, None));
        let ready = match self.conduct() {
            Some(conduct) => self.ready_rules(conduct)?,
            None if has_move => Vec::new(),
            None => return None,
        };
        let policy = &*self.desk.shared.agents[self.agent as usize].policy;
        let situation = self.situation(&ready);
        if let Some(answer) = ask_at_once(policy, &situation) {
            self.follow(answer, &ready);
            return None;
        }
        let occasion = *situation.occasion();
        let Desk { entry, edition, graph, cell, .. } = &mut *self.desk;
        entry.asking = entry.asking.with(role);
        Some(Box::new(Question {
            cell: Arc::clone(cell),
            occasion,
            graph: graph.clone(),
            enactment: entry.enactment.clone(),
            cast: entry.casting(edition).clone(),
            had_ended: entry.ending.is_some(),
            script: self.conduct().map(|conduct| conduct.script.clone()),
            beliefs_version: self.beliefs.as_ref().map_or(0, |beliefs| beliefs.version()),
            ready,
        }))
    }

    /// Fires the rules that need no policy, and gives the candidates of the others, if there are any.
    fn ready_rules(&mut self, conduct: &Conduct) -> Option<Vec<Ready>> {
        loop {
            let Survey { reflex, ready, mut dependence, hopeless, .. } =
                self.survey(conduct, self.desk.now);
            let has_ended = self.desk.entry.ending.is_some();
            let notes = self.desk.entry.seats.notes_mut(self.role);
            hopeless.into_iter().for_each(|arming| notes.armed.give_up(arming));
            if let Some(reflex) = reflex {
                let admission = Admission { candidate: 0, values: Vec::new(), generate: None };
                let ready = std::slice::from_ref(&reflex);
                if let Err(obstacle) = self.carry_out(&admission, None, ready) {
                    self.set_aside(reflex.arming, obstacle);
                }
                continue;
            }
            notes.wake_by(dependence.wake);
            if has_ended && notes.wake.is_none() {
                dependence.interests.clear();
            }
            self.await_beliefs(dependence.interests);
            if ready.is_empty() {
                self.wait();
                return None;
            }
            return Some(ready);
        }
    }

    fn survey(&self, conduct: &Conduct, now: Time) -> Survey {
        let breadth = Breadth {
            all_ways: self.desk.shared.agents[self.agent as usize].chooses,
            explained: false,
            ended: self.desk.entry.ending.is_some(),
        };
        self.desk.survey(conduct, self.role, self.beliefs.as_deref(), now, breadth)
    }

    /// Keeps a rule that cannot be carried out from the rest of this turn's surveys.
    fn set_aside(&mut self, arming: u32, obstacle: Hold) {
        let verdict = self.desk.entry.seats.notes_mut(self.role).verdict.get_or_insert_default();
        verdict.set_aside.push(arming);
        verdict.obstacles.push(obstacle);
    }

    fn await_beliefs(&mut self, interests: Vec<Interest>) {
        if let Some(beliefs) = &mut self.beliefs {
            let notes = self.desk.entry.seats.notes_mut(self.role);
            beliefs.waiters.replace(self.desk.cell, self.role, &notes.interests, &interests);
            notes.interests = interests;
        }
    }

    #[inline]
    pub fn situation<'s>(&'s self, ready: &'s [Ready]) -> Situation<'s> {
        let Desk { entry, edition, graph, cell, now, .. } = &*self.desk;
        let occasion = Occasion {
            enactment: cell.id,
            role: self.role,
            now: *now,
            sequence: entry.sequence,

            dice: entry.dice,
        };
        let rules = self.conduct().map(|conduct| (&*conduct.script, ready));
        Situation::new(occasion, graph, &entry.enactment, entry.cast(edition), rules)
    }

    /// Takes a policy's late answer, if what it was shown still stands. If not, it is asked again.
    pub fn hear(&mut self, question: &Question, reply: Reply) {
        let (role, entry) = (self.role, &mut *self.desk.entry);
        self.desk.moved |= entry.ending.is_some();
        if entry.ending.is_some() == question.had_ended {
            entry.asking = entry.asking.without(role);
        }
        let is_stale = question.is_stale(entry);
        match reply {
            Some(Ok(answer)) if is_stale => self.refuse_stale(question, &answer),
            Some(Ok(answer)) => match self.still_offered(question, &answer) {
                Some(ready) => self.follow(answer, &ready),
                None => self.desk.entry.due = self.desk.entry.due.with(role),
            },
            Some(Err(error)) => self.fail(&error, is_stale),
            None => {}
        }
    }

    /// The question's candidates as the beliefs now stand, if each admitted one still looks the same.
    fn still_offered<'q>(
        &self,
        question: &'q Question,
        answer: &Answer,
    ) -> Option<Cow<'q, [Ready]>> {
        let version = self.beliefs.as_ref().map_or(0, |beliefs| beliefs.version());
        let Some(conduct) = self.conduct().filter(|_| version != question.beliefs_version) else {
            return Some(Cow::Borrowed(&question.ready));
        };
        let (offered, mut ready) =
            (self.survey(conduct, question.occasion.now).ready, question.ready.clone());
        for admission in &answer.admitted {
            let Some(shown) = ready.get_mut(admission.candidate).filter(|it| !offered.contains(it))
            else {
                continue;
            };
            let looks_alike = |now: &&Ready| {
                (now.arming, &now.arguments, &now.fields)
                    == (shown.arming, &shown.arguments, &shown.fields)
            };
            *shown = offered.iter().find(looks_alike)?.clone();
        }
        Some(Cow::Owned(ready))
    }

    fn refuse_stale(&mut self, question: &Question, answer: &Answer) {
        let first = answer.admitted.first();
        if let Some(candidate) =
            first.and_then(|first| question.situation().candidate(first.candidate))
        {
            let refused = match self.desk.entry.ending.clone() {
                Some(ending) if !question.had_ended => crate::Refused::Ended(ending),
                _ => crate::Refused::Stale {
                    saw: question.occasion.sequence,
                    current: self.desk.entry.sequence,
                },
            };
            self.desk.record_refusal(self.role, candidate.name(), &refused);
        }
    }

    fn fail(&mut self, error: &PolicyError, is_stale: bool) {
        let Desk { entry, edition, shared, now, .. } = &mut *self.desk;
        let agent = &entry.cast(edition)[self.role].name;
        tracing::warn!(%agent, %error, "a policy failed");
        shared.store.count_failure(|| format!("the policy of `{agent}` failed: {error}"));
        if is_stale {
            return;
        }
        let gives_up = entry.until_quiet || entry.ending.is_some();
        let failures = &mut entry.seats.notes_mut(self.role).failures;
        let backoff = Duration::seconds(1 << (*failures).min(12)).min(LONGEST_BACKOFF);
        *failures = failures.saturating_add(1);
        let until = (!gives_up || *failures < TRIES_UNTIL_QUIET).then(|| *now + backoff);
        self.decline(Verdict { until, failure: Some(error.to_string()), ..Verdict::default() });
    }

    /// Carries out the first admitted candidate to which no other admitted one is preferred.
    #[inline]
    fn follow(&mut self, mut answer: Answer, ready: &[Ready]) {
        self.desk.entry.seats.amend(self.role, |notes| notes.failures = 0);
        let (mut obstacles, had_ended) = (Vec::new(), self.desk.entry.ending.is_some());
        while !answer.admitted.is_empty() {
            let position =
                if answer.admitted.len() == 1 { 0 } else { self.preferred(&answer, ready) };
            match self.carry_out(&answer.admitted[position], Some(&answer), ready) {
                Ok(()) => return,
                Err(obstacle) => obstacles.push(obstacle),
            }
            answer.admitted.remove(position);
            // What is chosen after a failure is no habit.
            self.habits = None;
            if self.desk.entry.ending.is_some() != had_ended {
                return;
            }
        }
        let until = answer.retry_after.map(|delay| self.desk.now + delay.max(Duration::TICK));
        self.decline(Verdict { reason: answer.reason, until, obstacles, ..Verdict::default() });
    }

    fn preferred(&self, answer: &Answer, ready: &[Ready]) -> usize {
        let situation = self.situation(ready);
        let children = answer.admitted.iter().map(|it| situation.candidate(it.candidate)?.child());
        let is_outranked = |child: &handsel_engine::Child| {
            let mut others = children.clone().flatten();
            !child.is_best && others.any(|other| other.is_preferred_to(child, situation.protocol()))
        };
        children.clone().position(|child| !child.is_some_and(is_outranked)).unwrap_or(0)
    }

    fn decline(&mut self, mut verdict: Verdict) {
        let notes = self.desk.entry.seats.notes_mut(self.role);
        if let Some(earlier) = notes.verdict.take() {
            verdict.obstacles.extend(earlier.obstacles);
            verdict.set_aside = earlier.set_aside;
        }
        notes.wake_by(verdict.until);
        notes.verdict = Some(Box::new(Verdict { is_policys: true, ..verdict }));
        if notes.wake.is_none() && self.desk.entry.ending.is_some() {
            self.await_beliefs(Vec::new());
        }
        self.wait();
    }

    /// The Noop.
    fn wait(&mut self) {
        let (role, beliefs) = (self.role, self.beliefs.as_deref());
        if self.desk.is_recorded() && self.desk.entry.ending.is_none() {
            let holds = self.desk.holds(role, beliefs);
            self.desk.record(|desk| Happening::Noop { role: desk.role_name(role), holds });
        }
        // Timers that lead to no move would otherwise go on for ever.
        let Desk { entry, edition, shared, .. } = &mut *self.desk;
        if entry.seats.notes_mut(role).wake.is_none() {
            return;
        }
        entry.extras().waits += 1;
        let (limit, roles) = (shared.settings.max_moves, edition.protocol.roles().len() as u64);
        if entry.extras().waits > limit.saturating_mul(roles + 1) {
            let by = entry.cast(edition)[role].name.clone();
            entry.seats.notes_mut(role).wake = None;
            self.await_beliefs(Vec::new());
            self.desk.end(Ending::MoveLimit { limit, by });
        }
    }
}
