//! Side effects: each is carried out after its move is safe, and again until it succeeds.

use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use smol_str::SmolStr;
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::ledger::{Clerk, Desk};
use crate::refused::Refused;
use crate::shared::Shared;

const ATTEMPTS_AT_ONCE: usize = 256;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Something to do in the world, on account of a move.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    /// The same at every attempt, across restarts too. Give it to the other system as an
    /// idempotency key.
    pub key: String,
    pub enactment: Uuid,
    pub name: SmolStr,
    pub data: Json,
}

pub type EffectError = Box<dyn Error + Send + Sync>;
type Attempt = Pin<Box<dyn Future<Output = Result<(), EffectError>> + Send>>;
pub(crate) type Handlers = FxHashMap<SmolStr, Arc<dyn Fn(Effect) -> Attempt + Send + Sync>>;

pub(crate) struct Outbox {
    pub handlers: Handlers,
    pub queue: mpsc::UnboundedSender<Effect>,
    queued: Mutex<mpsc::UnboundedReceiver<Effect>>,
    attempts: Semaphore,
}

impl Outbox {
    pub fn new(handlers: Handlers) -> Self {
        let (queue, queued) = mpsc::unbounded_channel();
        Self { handlers, queue, queued: queued.into(), attempts: Semaphore::new(ATTEMPTS_AT_ONCE) }
    }

    /// Whether each of these could be carried out, and stored.
    pub fn check(&self, wanted: &[(SmolStr, Json)]) -> Result<(), Refused> {
        for (name, data) in wanted {
            if !self.handlers.contains_key(name) {
                let mut known: Vec<_> = self.handlers.keys().map(SmolStr::as_str).collect();
                known.sort_unstable();
                return Err(handsel_engine::Unknown::new("effect", name, known).into());
            }
            handsel_engine::Value::from_json(data, handsel_engine::Type::Json).map_err(
                |error| Refused::Value { owner: name.clone(), name: "data".into(), error },
            )?;
        }
        Ok(())
    }
}

impl Desk<'_> {
    /// Gives keys to the effects of the move just made, and posts them.
    pub(crate) fn post_effects(&mut self, wanted: &[(SmolStr, Json)]) -> Vec<Effect> {
        if wanted.is_empty() || self.shared.is_simulated() {
            return Vec::new();
        }
        let effects = wanted.iter().map(|(name, data)| {
            self.entry.extras().effects += 1;
            let key = format!("{}/{}", self.cell.id, self.entry.extras().effects);
            Effect { key, enactment: self.cell.id, name: name.clone(), data: data.clone() }
        });
        let effects: Vec<_> = effects.collect();
        effects.iter().for_each(|effect| self.post.effect(effect.clone()));
        effects
    }
}

/// The task that carries out effects.
pub(crate) async fn serve(shared: &Arc<Shared>) {
    let (mut queued, mut under_way) = (shared.outbox.queued.lock().await, JoinSet::new());
    loop {
        tokio::select! {
            biased;
            () = shared.closed() => break,
            Some(_) = under_way.join_next() => {}
            Some(effect) = queued.recv() => drop(under_way.spawn(carry_out(shared.clone(), effect))),
        }
    }
    under_way.shutdown().await;
}

/// The host counts as busy until the first attempt is over.
async fn carry_out(shared: Arc<Shared>, effect: Effect) {
    let (mut pause, mut is_first) = (FIRST_PAUSE, true);
    loop {
        let outcome = attempt(&shared.outbox, &effect).await;
        let mut clerk = Clerk::new(&shared);
        clerk.post.busy -= isize::from(std::mem::take(&mut is_first));
        match outcome {
            Ok(()) => return clerk.write(|lines, now| lines.confirmed(&effect.key, now)),
            Err(error) => {
                tracing::warn!(key = effect.key, effect = %effect.name, %error, "an effect failed")
            }
        }
        drop(clerk);
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

async fn attempt(outbox: &Outbox, effect: &Effect) -> Result<(), EffectError> {
    let handler =
        outbox.handlers.get(&effect.name).ok_or("this host has no handler for it")?.clone();
    let (_permit, effect) = (outbox.attempts.acquire().await?, effect.clone());
    // A task of its own turns a panic into an error. The set aborts it at a timeout.
    let mut task = JoinSet::new();
    task.spawn(async move { handler(effect).await });
    tokio::time::timeout(ATTEMPT_TIMEOUT, task.join_next()).await?.expect("it has a task")?
}
