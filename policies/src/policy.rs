//! The trait, and closures as policies.

use std::any::Any;
use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;

use async_trait::async_trait;

use crate::{Answer, Situation};

/// Why a policy gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("it did not answer within {0:?}")]
    TimedOut(std::time::Duration),
    #[error("it panicked: {0}")]
    Panicked(String),
    #[error(transparent)]
    Failed(#[from] Box<dyn Error + Send + Sync>),
}

impl PolicyError {
    pub fn failed(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Failed(cause.into())
    }

    fn panicked(payload: Box<dyn Any + Send>) -> Self {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref().copied());
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }
}

/// An agent's own judgement. One policy serves all of the agent's enactments, concurrently.
///
/// It is asked whenever the agent has a candidate, and asked again if the enactment moves on
/// before it answers. Like any async code, it must not block its thread.
#[async_trait]
pub trait Policy: Send + Sync + 'static {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError>;

    /// The same answer, from a policy that needs no time for it; `None` leaves it to `decide`.
    ///
    /// This spares a copy of the enactment, because it runs while the enactment is locked. So it
    /// must not call into the host.
    fn decide_at_once(&self, _situation: &Situation<'_>) -> Option<Answer> {
        None
    }

    /// Promises that, for an agent without rules, `decide_at_once` always answers, and from the
    /// role and [`Situation::node`] alone. The agent may then repeat a move without asking.
    fn depends_only_on_state(&self) -> bool {
        false
    }
}

/// Asks a policy, with a panic as an error.
pub async fn ask(
    policy: &(impl Policy + ?Sized),
    situation: &Situation<'_>,
) -> Result<Answer, PolicyError> {
    let mut deciding = policy.decide(situation);
    std::future::poll_fn(|context| {
        let polled = catch_unwind(AssertUnwindSafe(|| deciding.as_mut().poll(context)));
        polled.unwrap_or_else(|payload| Poll::Ready(Err(PolicyError::panicked(payload))))
    })
    .await
}

/// [`Policy::decide_at_once`]. A panic gives `None`, so that it recurs in [`ask`], where a fallback
/// can catch it.
#[inline]
pub fn ask_at_once(policy: &(impl Policy + ?Sized), situation: &Situation<'_>) -> Option<Answer> {
    catch_unwind(AssertUnwindSafe(|| policy.decide_at_once(situation))).unwrap_or(None)
}

#[async_trait]
impl<F> Policy for F
where
    F: Fn(&Situation<'_>) -> Answer + Send + Sync + 'static,
{
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        Ok(self(situation))
    }
}

#[async_trait]
impl<P: Policy + ?Sized> Policy for Arc<P> {
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        P::decide(self, situation).await
    }

    #[inline]
    fn decide_at_once(&self, situation: &Situation<'_>) -> Option<Answer> {
        P::decide_at_once(self, situation)
    }

    fn depends_only_on_state(&self) -> bool {
        P::depends_only_on_state(self)
    }
}

/// See [`from_async`].
pub struct FromAsync<F>(F);

/// A policy from a closure that takes what it needs from the situation and returns a future.
pub fn from_async<F, Deciding>(decide: F) -> FromAsync<F>
where
    F: Fn(&Situation<'_>) -> Deciding + Send + Sync + 'static,
    Deciding: Future<Output = Result<Answer, PolicyError>> + Send,
{
    FromAsync(decide)
}

#[async_trait]
impl<F, Deciding> Policy for FromAsync<F>
where
    F: Fn(&Situation<'_>) -> Deciding + Send + Sync + 'static,
    Deciding: Future<Output = Result<Answer, PolicyError>> + Send,
{
    async fn decide(&self, situation: &Situation<'_>) -> Result<Answer, PolicyError> {
        self.0(situation).await
    }
}
