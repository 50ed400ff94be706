//! Policies that wrap other policies.

use async_trait::async_trait;
use handsel_engine::{Choice, Duration};
use smol_str::SmolStr;

use crate::{Answer, Policy, PolicyError, Situation, ask};

/// The ways to wrap a policy.
pub trait PolicyExt: Policy + Sized {
    /// On an unclear nonlocal choice, gives the others this long after the latest move to act
    /// first.
    fn patient(self, wait: Duration) -> Adjusted<Self, Patient> {
        self.adjusted(Patient { wait })
    }

    /// Breaks ties in favour of these candidates, in this order.
    fn priority<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Adjusted<Self, Priority> {
        self.adjusted(Priority { names: names.into_iter().map(SmolStr::new).collect() })
    }

    /// In this share of enactments, declines every move that could perform a commitment of its own,
    /// on time or late.
    fn defecting(self, probability: f64) -> Adjusted<Self, Defecting> {
        self.adjusted(Defecting { probability })
    }

    fn adjusted<A: Adjustment>(self, adjustment: A) -> Adjusted<Self, A> {
        Adjusted { inner: self, adjustment }
    }

    /// Fails if the policy takes longer than this, in real time.
    fn timeout(self, limit: std::time::Duration) -> TimeLimit<Self> {
        TimeLimit { inner: self, limit }
    }

    /// Asks `other` when the policy fails, panics or times out.
    fn fallback<P: Policy>(self, other: P) -> Fallback<Self, P> {
        Fallback { first: self, other }
    }
}

impl<P: Policy> PolicyExt for P {}

/// A quick change to what another policy does. It must not call into the host.
pub trait Adjustment: Send + Sync + 'static {
    /// An answer that spares asking the policy.
    fn instead(&self, _situation: &Situation<'_>) -> Option<Answer> {
        None
    }

    fn amend(&self, _situation: &Situation<'_>, answer: Answer) -> Answer {
        answer
    }
}

/// See [`PolicyExt::adjusted`].
pub struct Adjusted<P, A> {
    inner: P,
    adjustment: A,
}

#[async_trait]
impl<P: Policy, A: Adjustment> Policy for Adjusted<P, A> {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        match self.adjustment.instead(situation) {
            Some(answer) => Ok(answer),
            None => Ok(self.adjustment.amend(situation, self.inner.decide(situation).await?)),
        }
    }

    fn decide_at_once(&self, situation: &Situation<'_>) -> Option<Answer> {
        let amended =
            || Some(self.adjustment.amend(situation, self.inner.decide_at_once(situation)?));
        self.adjustment.instead(situation).or_else(amended)
    }
}

/// See [`PolicyExt::patient`].
pub struct Patient {
    wait: Duration,
}

impl Adjustment for Patient {
    fn instead(&self, situation: &Situation<'_>) -> Option<Answer> {
        let left = situation.last_move() + self.wait - situation.occasion().now;
        let waits = left > Duration::ZERO && situation.choice() == Choice::UnclearNonlocal;
        waits.then(|| {
            Answer::noop_for(left).because(SmolStr::new_static("it lets the others go first"))
        })
    }
}

/// See [`PolicyExt::priority`].
pub struct Priority {
    names: Vec<SmolStr>,
}

impl Adjustment for Priority {
    fn amend(&self, situation: &Situation<'_>, mut answer: Answer) -> Answer {
        answer.admitted.sort_by_key(|admission| {
            let name = situation.candidate(admission.candidate).map(|candidate| candidate.name());
            self.names.iter().position(|listed| Some(listed.as_str()) == name).unwrap_or(usize::MAX)
        });
        answer
    }
}

/// See [`PolicyExt::defecting`].
pub struct Defecting {
    probability: f64,
}

impl Adjustment for Defecting {
    fn amend(&self, situation: &Situation<'_>, mut answer: Answer) -> Answer {
        let (occasion, admitted) = (situation.occasion(), answer.admitted.len());
        // One draw for the whole enactment, or a defector would relent on being asked again.
        if occasion.dice.with(occasion.role.index() as u64).with(u64::MAX).chance(self.probability)
        {
            answer.admitted.retain(|admission| {
                let child = situation
                    .candidate(admission.candidate)
                    .and_then(|candidate| candidate.child());
                child.is_none_or(|child| !child.performs_for.contains(occasion.role))
            });
        }
        if answer.admitted.len() < admitted {
            answer.because(SmolStr::new_static("it defects"))
        } else {
            answer
        }
    }
}

/// See [`PolicyExt::timeout`].
pub struct TimeLimit<P> {
    inner: P,
    limit: std::time::Duration,
}

#[async_trait]
impl<P: Policy> Policy for TimeLimit<P> {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        let limited = tokio::time::timeout(self.limit, self.inner.decide(situation));
        limited.await.unwrap_or(Err(PolicyError::TimedOut(self.limit)))
    }

    fn decide_at_once(&self, situation: &Situation<'_>) -> Option<Answer> {
        self.inner.decide_at_once(situation)
    }

    fn depends_only_on_state(&self) -> bool {
        self.inner.depends_only_on_state()
    }
}

/// See [`PolicyExt::fallback`].
pub struct Fallback<P, Q> {
    first: P,
    other: Q,
}

#[async_trait]
impl<P: Policy, Q: Policy> Policy for Fallback<P, Q> {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        match ask(&self.first, situation).await {
            Ok(answer) => Ok(answer),
            Err(error) => {
                tracing::warn!(agent = situation.agent(), %error, "a policy failed, and its fallback is asked");
                self.other.decide(situation).await
            }
        }
    }

    fn decide_at_once(&self, situation: &Situation<'_>) -> Option<Answer> {
        self.first.decide_at_once(situation)
    }

    fn depends_only_on_state(&self) -> bool {
        self.first.depends_only_on_state()
    }
}
