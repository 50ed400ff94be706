//! How an agent decides: rules offer candidates, the policy admits some, and preferences choose.

use std::sync::Arc;

use handsel_engine::{Duration, RoleId, Time};
use handsel_policies::{Admission, Answer, Occasion, PolicyError, Ready, Situation, ask_at_once};

use super::ask::{Question, Reply};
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
    #[inline]
    pub fn consider(&mut self) -> Option<Box<Question>> {
        let (role, entry) = (self.role, &mut *self.desk.entry);
        self.desk.moved |= entry.ending.is_some();
        if entry.phase != Phase::Live {
            return None;
        }
        if entry.asking.contains(role) {
            entry.due = entry.due.with(role);
            return None;
        }
        entry.due = entry.due.without(role);
        let seat = &mut entry.seats[role.index()];
        (seat.wake, seat.verdict) = (None, None);
        let ready = match self.conduct() {
            Some(conduct) => self.ready_rules(conduct)?,
            None if entry_has_move(self.desk, role) => Vec::new(),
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
            cast: entry.cast(edition).clone(),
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
            let seat = &mut self.desk.entry.seats[self.role.index()];
            let armed = &mut seat.rules.as_mut()?.armed;
            hopeless.into_iter().for_each(|arming| armed.give_up(arming));
            if let Some(reflex) = reflex {
                let admission = Admission { candidate: 0, values: Vec::new(), generate: None };
                let ready = std::slice::from_ref(&reflex);
                if let Err(obstacle) = self.carry_out(&admission, None, ready) {
                    self.set_aside(reflex.arming, obstacle);
                }
                continue;
            }
            seat.wake = seat.wake.into_iter().chain(dependence.wake).min();
            if self.desk.entry.ending.is_some()
                && self.desk.entry.seats[self.role.index()].wake.is_none()
            {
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
        let verdict = self.desk.entry.seats[self.role.index()].verdict.get_or_insert_default();
        verdict.set_aside.push(arming);
        verdict.obstacles.push(obstacle);
    }

    fn await_beliefs(&mut self, interests: Vec<Interest>) {
        let rules = self.desk.entry.seats[self.role.index()].rules.as_mut();
        if let Some((rules, beliefs)) = rules.zip(self.beliefs.as_mut()) {
            beliefs.waiters.replace(self.desk.cell, self.role, &rules.interests, &interests);
            rules.interests = interests;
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
            sent: entry.seats[self.role.index()].sent,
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
            Some(Ok(answer)) if self.still_offered(question, &answer) => {
                self.follow(answer, &question.ready)
            }
            Some(Ok(_)) => self.desk.entry.due = self.desk.entry.due.with(role),
            Some(Err(error)) => self.fail(&error, is_stale),
            None => {}
        }
    }

    /// Whether the beliefs still offer every candidate that was admitted.
    fn still_offered(&self, question: &Question, answer: &Answer) -> bool {
        let version = self.beliefs.as_ref().map_or(0, |beliefs| beliefs.version());
        let Some(conduct) = self.conduct().filter(|_| version != question.beliefs_version) else {
            return true;
        };
        let offered = self.survey(conduct, question.occasion.now).ready;
        let mut admitted = answer.admitted.iter().filter_map(|it| question.ready.get(it.candidate));
        admitted.all(|ready| offered.contains(ready))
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
        let seat = &mut entry.seats[self.role.index()];
        let backoff = Duration::seconds(1 << seat.failures.min(12)).min(LONGEST_BACKOFF);
        seat.failures = seat.failures.saturating_add(1);
        let gives_up = entry.until_quiet || entry.ending.is_some();
        let until = (!gives_up || seat.failures < TRIES_UNTIL_QUIET).then(|| *now + backoff);
        self.decline(Verdict { until, failure: Some(error.to_string()), ..Verdict::default() });
    }

    /// Carries out the first admitted candidate to which no other admitted one is preferred.
    #[inline]
    fn follow(&mut self, mut answer: Answer, ready: &[Ready]) {
        self.desk.entry.seats[self.role.index()].failures = 0;
        let (mut obstacles, had_ended) = (Vec::new(), self.desk.entry.ending.is_some());
        while !answer.admitted.is_empty() {
            let position =
                if answer.admitted.len() == 1 { 0 } else { self.preferred(&answer, ready) };
            match self.carry_out(&answer.admitted[position], Some(&answer), ready) {
                Ok(()) => return,
                Err(obstacle) => obstacles.push(obstacle),
            }
            answer.admitted.remove(position);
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
        let seat = &mut self.desk.entry.seats[self.role.index()];
        if let Some(earlier) = seat.verdict.take() {
            verdict.obstacles.extend(earlier.obstacles);
            verdict.set_aside = earlier.set_aside;
        }
        seat.wake = seat.wake.into_iter().chain(verdict.until).min();
        seat.verdict = Some(Box::new(Verdict { is_policys: true, ..verdict }));
        let leaves_for_good = seat.wake.is_none();
        if leaves_for_good && self.desk.entry.ending.is_some() {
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
        entry.waits += u64::from(entry.seats[role.index()].wake.is_some());
        let limit = shared.settings.max_moves;
        if entry.waits > limit.saturating_mul(entry.seats.len() as u64 + 1) {
            let by = entry.cast(edition)[role].name.clone();
            entry.seats[role.index()].wake = None;
            self.await_beliefs(Vec::new());
            self.desk.end(Ending::MoveLimit { limit, by });
        }
    }
}

#[inline]
fn entry_has_move(desk: &Desk<'_>, role: RoleId) -> bool {
    desk.entry.ending.is_none() && desk.entry.enactment.node(desk.graph).senders().contains(role)
}
