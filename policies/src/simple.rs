//! The policies that answer at once, from the situation alone.

use async_trait::async_trait;
use handsel_engine::{Aim, Value};
use smol_str::SmolStr;

use crate::{Admission, Answer, Candidate, Policy, PolicyError, Situation};

macro_rules! answer_at_once {
    ($($policy:ty: $only_on_state:literal),*) => {$(
        #[async_trait]
        impl Policy for $policy {
            async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
                Ok(self.answer(situation))
            }

            fn decide_at_once(&self, situation: &Situation<'_>) -> Option<Answer> {
                Some(self.answer(situation))
            }

            fn depends_only_on_state(&self) -> bool {
                $only_on_state
            }
        }
    )*};
}

answer_at_once!(Cooperative: true, Eager: true, Usual: true, Random: false, Indifferent: false, Scripted: false);

/// A rule says that its message is wanted. Without one, only a move that changes something is.
#[inline]
fn admit_usefully(candidate: Candidate<'_>) -> Admission {
    candidate.admit().generating(if candidate.rule().is_some() {
        Aim::Legal
    } else {
        Aim::Progress
    })
}

/// The default agent's policy. It sends only one of the best, discharging first and cancelling
/// last, and stops when a declared `final` holds, the end is among the best and it can discharge
/// nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cooperative;

impl Cooperative {
    #[inline]
    fn answer(self, situation: &Situation<'_>) -> Answer {
        let node = situation.node();
        let favoured = situation
            .candidates()
            .filter(|candidate| candidate.child().is_none_or(|child| child.is_favoured));
        let done = node.is_final()
            && situation.protocol().declares_final()
            && node.end().is_some_and(|end| end.is_best);
        let mut answer: Answer = favoured
            .filter(|candidate| !done || candidate.child().is_none_or(|child| child.discharges))
            .map(admit_usefully)
            .collect();
        if answer.admitted.len() > 1 {
            let child = |admission: &Admission| situation.candidate(admission.candidate)?.child();
            answer.admitted.sort_by_key(|admission| {
                child(admission).map(|child| (!child.discharges, child.cancels))
            });
        } else if done && answer.admitted.is_empty() {
            answer.reason = Some(SmolStr::new_static("`final` holds"));
        }
        answer
    }
}

/// Admits every candidate, in order, and makes up whatever parameters they need.
#[derive(Clone, Copy, Debug, Default)]
pub struct Eager;

impl Eager {
    #[inline]
    fn answer(self, situation: &Situation<'_>) -> Answer {
        situation.candidates().map(admit_usefully).collect()
    }
}

/// What an agent does if it is given no policy: [`Eager`] if it has rules, else [`Cooperative`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Usual;

impl Usual {
    #[inline]
    fn answer(self, situation: &Situation<'_>) -> Answer {
        if situation.has_rules() { Eager.answer(situation) } else { Cooperative.answer(situation) }
    }
}

/// Takes any one candidate, or waits, each as likely. The same seeds give the same choices.
#[derive(Clone, Copy, Debug, Default)]
pub struct Random {
    /// Mixed with the host's seed.
    pub seed: u64,
}

impl Random {
    fn answer(self, situation: &Situation<'_>) -> Answer {
        let drawn = situation.dice().with(self.seed).below(situation.candidates().count() + 1);
        match situation.candidates().nth(drawn) {
            Some(candidate) => candidate.admit().generating(Aim::Legal).into(),
            None => Answer::noop().because(SmolStr::new_static("it drew a wait")),
        }
    }
}

/// Follows the preferences, and leaves the rest to chance: it takes any one of its best candidates
/// or, if the end is among the best, waits, each as likely.
#[derive(Clone, Copy, Debug, Default)]
pub struct Indifferent {
    /// The share of decisions in which it ignores the preferences, as [`Random`] does.
    pub slips: f64,
}

impl Indifferent {
    fn answer(self, situation: &Situation<'_>) -> Answer {
        if situation.dice().with(0).with(0).chance(self.slips) {
            return Random::default().answer(situation).because(SmolStr::new_static("it slips"));
        }
        let mut best = situation.candidates().filter(Candidate::is_best);
        let may_stop = situation.node().end().is_some_and(|end| end.is_best);
        let drawn = situation.dice().with(1).below(best.clone().count() + usize::from(may_stop));
        best.nth(drawn).map_or_else(Answer::noop, |it| it.admit().generating(Aim::Legal).into())
    }
}

/// Sends the listed messages in each enactment, in order, each as soon as it is a candidate.
#[derive(Clone, Debug, Default)]
pub struct Scripted {
    steps: Vec<(SmolStr, Vec<(SmolStr, Value)>)>,
}

impl Scripted {
    /// Messages whose parameters are made up.
    pub fn new<'a>(messages: impl IntoIterator<Item = &'a str>) -> Self {
        messages.into_iter().fold(Self::default(), Self::then)
    }

    #[must_use]
    pub fn then(mut self, message: &str) -> Self {
        self.steps.push((message.into(), Vec::new()));
        self
    }

    /// Supplies a parameter of the message that was listed last.
    #[must_use]
    pub fn with(mut self, parameter: &str, value: impl Into<Value>) -> Self {
        if let Some((_, values)) = self.steps.last_mut() {
            values.push((parameter.into(), value.into()));
        }
        self
    }

    fn answer(&self, situation: &Situation<'_>) -> Answer {
        let Some((message, values)) = self.steps.get(situation.sent()) else {
            return Answer::noop().because("its script has ended");
        };
        match situation.named(message) {
            Some(candidate) => {
                Admission { values: values.clone(), ..candidate.admit().generating(Aim::Legal) }
                    .into()
            }
            None => Answer::noop().because(format!("its script goes on with `{message}`")),
        }
    }
}
