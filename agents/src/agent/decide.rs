//! How an agent decides: rules offer candidates, the policy admits some, and preferences choose.

use std::sync::Arc;

use handsel_engine::{Duration, RoleId, Time};
use handsel_policies::{Admission, Answer, Dice, Occasion, Ready, Situation, ask_at_once};

use super::Resident;
use super::ask::Question;
use super::habits::Habits;
use crate::beliefs::{Beliefs, Interests};
use crate::hold::Hold;
use crate::ledger::{Desk, Phase, Verdict};
use crate::record::{Declined, Ending, Happening};
use crate::rules::{Breadth, Conduct, Survey};

/// One agent in one role, with the enactment and its beliefs locked.
pub(crate) struct Sitting<'a, 'd> {
    pub desk: &'a mut Desk<'d>,
    pub beliefs: Option<&'a mut Beliefs>,
    /// `None` unless the agent has no rules, and a policy that depends only on the state.
    pub habits: Option<&'a mut Habits>,
    pub agent: u32,
    pub role: RoleId,
}

/// Of what a policy is shown of the candidates. It is short enough for any reader of JSON.
fn fingerprint(ready: &[Ready]) -> u64 {
    let mix = |dice, value| crate::digest::mix(dice, value, Time::EPOCH);
    let dice = ready.iter().fold(Dice::new(0), |dice, ready| {
        ready
            .arguments
            .iter()
            .chain(ready.fields.iter().flatten())
            .fold(dice.with(ready.arming), mix)
    });
    dice.bits() >> 16
}

impl<'d> Sitting<'_, 'd> {
    #[inline]
    pub fn conduct(&self) -> Option<&'d Conduct> {
        self.desk.edition.parts[self.agent as usize].conduct.as_ref()
    }

    #[inline]
    fn resident(&self) -> &'d Resident {
        &self.desk.shared.agents[self.agent as usize]
    }

    /// Makes at most one move. Gives a question if the policy needs time.
    #[inline(always)]
    pub fn consider(&mut self) -> Option<Box<Question>> {
        self.desk.entry.due = self.desk.entry.due.without(self.role);
        if self.repeat_habit() { None } else { self.deliberate() }
    }

    fn deliberate(&mut self) -> Option<Box<Question>> {
        let (role, scribe, entry) =
            (self.role, self.desk.shared.awaited_scribe(), &mut *self.desk.entry);
        // Deadlines no longer pass in a host that is closing, so no move may be made either.
        if entry.phase != Phase::Live || self.desk.shared.ensure_running().is_err() {
            return None;
        }
        if scribe.is_some_and(|scribe| !scribe.has_synced(entry.extras().written)) {
            // It has moved since the turn was posted. The next turn is held until that is safe.
            entry.due = entry.due.with(role);
            return None;
        }
        let (has_ended, mut recalled) = (entry.ending.is_some(), None);
        self.desk.moved |= has_ended;
        entry.seats.amend(role, |notes| {
            notes.reset_wake();
            match &mut notes.verdict {
                // The report will want to know why it made no move.
                Some(verdict) if has_ended && !verdict.is_recalled => verdict.set_aside.clear(),
                verdict => recalled = verdict.take().filter(|verdict| verdict.is_recalled),
            }
        });
        let is_asking = entry.asking.contains(role);
        let circumstances = self.resident().circumstances.as_deref();
        if circumstances.is_some_and(|circumstances| self.land() || self.is_down(circumstances)) {
            return None;
        }
        let ready = self.conduct().map_or_else(Vec::new, |conduct| self.ready_rules(conduct));
        if circumstances.is_some() && self.awaits_arrival() {
            return None;
        }
        if is_asking {
            self.desk.entry.seats.notes_mut(role).missed_turn = true;
            return None;
        }
        match self.conduct() {
            Some(_) if ready.is_empty() => {
                self.stop_thinking();
                self.wait(false);
                return None;
            }
            None if has_ended || !self.desk.node.senders().contains(role) => return None,
            _ => {}
        }
        let stands = |it: &Verdict| {
            it.offered == fingerprint(&ready) && it.until.is_none_or(|until| until > self.desk.now)
        };
        if let Some(verdict) = recalled.filter(|verdict| stands(verdict)) {
            self.decline(*verdict, &ready);
            return None;
        }
        if circumstances.is_some_and(|circumstances| self.is_thinking(circumstances)) {
            return None;
        }
        let situation = self.situation(&ready);
        if let Some(answer) = ask_at_once(&*self.resident().policy, &situation) {
            self.follow(answer, &ready);
            return None;
        }
        let occasion = *situation.occasion();
        let reads_time =
            self.desk.entry.seats.notes(role).is_some_and(|notes| notes.wake.is_some());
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
            reads_time,
            ready,
        }))
    }

    /// Fires the rules that need no policy, and gives the candidates of the others.
    fn ready_rules(&mut self, conduct: &Conduct) -> Vec<Ready> {
        loop {
            let Survey { reflex, ready, mut dependence, hopeless, .. } = self.survey(conduct);
            let has_ended = self.desk.entry.ending.is_some();
            let notes = self.desk.entry.seats.notes_mut(self.role);
            hopeless.into_iter().for_each(|arming| notes.armed.give_up(arming));
            if let Some(reflex) = reflex {
                let admission = Admission::of(0);
                let ready = std::slice::from_ref(&reflex);
                if let Err(obstacle) = self.carry_out(&admission, None, ready) {
                    self.set_aside(reflex.arming, obstacle);
                }
                continue;
            }
            notes.wake_by(dependence.wake);
            if has_ended && notes.wake.is_none() {
                dependence.interests = Interests::default();
            }
            self.await_beliefs(dependence.interests);
            return ready;
        }
    }

    pub fn survey(&self, conduct: &Conduct) -> Survey {
        let breadth = Breadth {
            all_ways: self.resident().chooses,
            explained: false,
            ended: self.desk.entry.ending.is_some(),
        };
        self.desk.survey(conduct, self.role, self.beliefs.as_deref(), self.desk.now, breadth)
    }

    /// Keeps a rule that cannot be carried out from the rest of this turn's surveys.
    fn set_aside(&mut self, arming: u64, obstacle: Hold) {
        let verdict = self.desk.entry.seats.notes_mut(self.role).verdict.get_or_insert_default();
        verdict.set_aside.push(arming);
        verdict.obstacles.push(obstacle);
    }

    pub(super) fn await_beliefs(&mut self, interests: Interests) {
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

    /// Acts on a policy's answer. If that sends a message, it may have a network to cross first.
    #[inline]
    pub fn follow(&mut self, answer: Answer, ready: &[Ready]) {
        if let Some(network) =
            self.resident().circumstances.as_ref().and_then(|it| it.network.as_ref())
            && let Some(chosen) = answer.admitted.get(self.preferred(&answer, ready))
            && let Some(chosen) = self.situation(ready).candidate(chosen.candidate)
            && let Some(message) = chosen.message()
        {
            return self.transmit(network, message.name.clone(), answer, ready);
        }
        self.enact(answer, ready);
    }

    /// Carries out the first admitted candidate to which no other admitted one is preferred.
    #[inline]
    pub(super) fn enact(&mut self, mut answer: Answer, ready: &[Ready]) {
        self.desk.entry.seats.amend(self.role, |notes| {
            notes.failures = 0;
            notes.thinks_until = None;
        });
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
        self.decline(
            Verdict { reason: answer.reason, until, obstacles, ..Verdict::default() },
            ready,
        );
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

    pub fn decline(&mut self, mut verdict: Verdict, ready: &[Ready]) {
        verdict.offered = if self.desk.is_recorded() { fingerprint(ready) } else { 0 };
        let notes = self.desk.entry.seats.notes_mut(self.role);
        if let Some(earlier) = notes.verdict.take() {
            verdict.obstacles.extend(earlier.obstacles);
            verdict.set_aside = earlier.set_aside;
        }
        notes.wake_by(verdict.until);
        let was_asked = !verdict.is_recalled;
        notes.verdict = Some(Box::new(Verdict { is_policys: true, ..verdict }));
        if notes.wake.is_none() && self.desk.entry.ending.is_some() {
            self.await_beliefs(Interests::default());
        }
        self.wait(was_asked);
    }

    /// The Noop.
    fn wait(&mut self, was_asked: bool) {
        self.record_noop(was_asked);
        self.count_wait();
    }

    pub(super) fn record_noop(&mut self, was_asked: bool) {
        let (role, beliefs) = (self.role, self.beliefs.as_deref());
        if self.desk.is_recorded() && (was_asked || self.desk.entry.ending.is_none()) {
            let holds = self.desk.holds(role, beliefs);
            let notes = self.desk.entry.seats.notes_mut(role);
            let answered = notes.verdict.as_deref().filter(|_| was_asked);
            let declined =
                answered.map(|Verdict { offered, reason, until, failure, .. }| Declined {
                    offered: *offered,
                    reason: reason.clone(),
                    until: *until,
                    failure: failure.clone(),
                });
            let is_new =
                notes.told.replace(holds.as_slice().into()).is_none_or(|told| *told != *holds);
            if is_new || declined.is_some() {
                self.desk.record(|desk| Happening::Noop {
                    role: desk.role_name(role),
                    holds,
                    declined,
                });
            }
        }
    }

    /// Timers that lead to no move would otherwise go on for ever.
    pub(super) fn count_wait(&mut self) {
        let (role, Desk { entry, edition, shared, .. }) = (self.role, &mut *self.desk);
        if entry.seats.notes_mut(role).wake.is_none() {
            return;
        }
        entry.waits += 1;
        let (limit, roles) = (shared.settings.max_moves, edition.protocol.roles().len() as u64);
        if entry.waits > limit.saturating_mul(roles + 1) {
            let by = entry.cast(edition)[role].name.clone();
            entry.seats.notes_mut(role).reset_wake();
            self.await_beliefs(Interests::default());
            self.desk.end(Ending::MoveLimit { limit, by });
        }
    }
}
