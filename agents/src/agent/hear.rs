//! Taking a policy's late answer, if what it was shown still stands. If not, it is asked again.

use std::borrow::Cow;

use handsel_engine::{Duration, Value};
use handsel_policies::{Answer, PolicyError, Ready};

use super::ask::{Question, Reply};
use super::decide::Sitting;
use crate::ledger::{Desk, Entry, Verdict};
use crate::record::Happening;
use crate::refused::Refused;

/// An enactment that ends when quiet gives up on a policy that fails this often in a row.
const TRIES_UNTIL_QUIET: u8 = 3;
const LONGEST_BACKOFF: Duration = Duration::hours(1);

impl Question {
    pub(super) fn is_stale(&self, entry: &Entry) -> bool {
        (entry.sequence, entry.ending.is_some()) != (self.occasion.sequence, self.had_ended)
    }
}

impl Sitting<'_, '_> {
    pub fn hear(&mut self, question: &Question, reply: Reply) {
        if self.desk.shared.ensure_running().is_err() {
            return;
        }
        let (role, entry) = (self.role, &mut *self.desk.entry);
        let (is_stale, mut missed_turn) = (question.is_stale(entry), false);
        self.desk.moved |= entry.ending.is_some();
        if entry.ending.is_some() == question.had_ended {
            entry.asking = entry.asking.without(role);
            entry.seats.amend(role, |notes| missed_turn = std::mem::take(&mut notes.missed_turn));
        }
        match reply {
            Some(Ok(answer)) if is_stale => self.refuse_stale(question, &answer),
            Some(Ok(answer)) => match self.still_offered(question, &answer) {
                Some(ready) => self.follow(answer, &ready),
                None => missed_turn = true,
            },
            Some(Err(error)) => self.fail(question, &error, is_stale),
            None => {}
        }
        if missed_turn {
            self.desk.entry.due = self.desk.entry.due.with(role);
        }
    }

    /// The question's candidates as they are now, if each admitted one still looks the same.
    fn still_offered<'q>(
        &self,
        question: &'q Question,
        answer: &Answer,
    ) -> Option<Cow<'q, [Ready]>> {
        let version = self.beliefs.as_ref().map_or(0, |beliefs| beliefs.version());
        let time_tells = question.reads_time && self.desk.now != question.occasion.now;
        match version != question.beliefs_version || time_tells {
            true => self.offered_again(&question.ready, answer),
            false => Some(Cow::Borrowed(&question.ready)),
        }
    }

    /// Surveys the rules again, for the candidates that an answer admits of those once `shown`.
    pub(super) fn offered_again<'r>(
        &self,
        shown: &'r [Ready],
        answer: &Answer,
    ) -> Option<Cow<'r, [Ready]>> {
        let Some(conduct) = self.conduct() else { return Some(Cow::Borrowed(shown)) };
        let (offered, mut ready) = (self.survey(conduct).ready, shown.to_vec());
        for admission in &answer.admitted {
            if let Some(shown) =
                ready.get_mut(admission.candidate).filter(|it| !offered.contains(it))
            {
                *shown = offered.iter().find(|now| looks_alike(now, shown))?.clone();
            }
        }
        Some(Cow::Owned(ready))
    }

    fn refuse_stale(&mut self, question: &Question, answer: &Answer) {
        let first = answer.admitted.first();
        if let Some(candidate) =
            first.and_then(|first| question.situation().candidate(first.candidate))
        {
            let refused = match self.desk.entry.ending.clone() {
                Some(ending) if !question.had_ended => Refused::Ended(ending),
                _ => Refused::Stale {
                    saw: question.occasion.sequence,
                    current: self.desk.entry.sequence,
                },
            };
            self.desk.record_refusal(self.role, candidate.name(), &refused);
        }
    }

    fn fail(&mut self, question: &Question, error: &PolicyError, is_stale: bool) {
        let (role, agent) = (self.role, &question.cast.parties[self.role.index()].name);
        tracing::warn!(%agent, %error, "a policy failed");
        let described = format!("the policy of `{agent}` failed: {error}");
        self.desk.shared.store.count_failure(&described);
        self.desk.record(|desk| Happening::PolicyFailed {
            role: desk.role_name(role),
            error: described,
        });
        if is_stale {
            return;
        }
        let Desk { entry, now, .. } = &mut *self.desk;
        let gives_up = entry.until_quiet || entry.ending.is_some();
        let failures = &mut entry.seats.notes_mut(role).failures;
        let backoff = Duration::seconds(1 << (*failures).min(12)).min(LONGEST_BACKOFF);
        *failures = failures.saturating_add(1);
        let until = (!gives_up || *failures < TRIES_UNTIL_QUIET).then(|| *now + backoff);
        self.decline(
            Verdict { until, failure: Some(error.to_string()), ..Verdict::default() },
            &question.ready,
        );
    }
}

/// Whether a policy would be shown the same. With the same variables, times differ only by `now`.
fn looks_alike(now: &Ready, shown: &Ready) -> bool {
    fn values(ready: &Ready) -> impl Iterator<Item = &Value> {
        ready.arguments.iter().chain(ready.fields.iter().flatten())
    }
    let may_differ = |value: &Value| {
        matches!(value, Value::Time(_) | Value::Duration(_)) && now.variables == shown.variables
    };
    now.arming == shown.arming
        && values(now).zip(values(shown)).all(|(now, shown)| now == shown || may_differ(now))
}
