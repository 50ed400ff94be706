//! Where a host reads the time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::SystemTime;

use handsel_engine::{Duration, Time};
use tokio::sync::watch;

/// A system clock that is set forward is noticed within this time.
const LONGEST_SLEEP: Duration = Duration::seconds(1);

/// The system's clock, or one that moves only when told to. Clones show the same time.
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<Arc<Manual>>);

#[derive(Debug)]
struct Manual {
    micros: AtomicI64,
    moved: watch::Sender<()>,
}

impl Clock {
    pub fn system() -> Self {
        Self(None)
    }

    /// Stands at `time` until [`Clock::set`], [`Host::advance`](crate::Host::advance) or
    /// [`Host::run`](crate::Host::run) moves it.
    pub fn manual(time: Time) -> Self {
        let micros = AtomicI64::new(time.as_micros());
        Self(Some(Arc::new(Manual { micros, moved: watch::Sender::default() })))
    }

    #[inline]
    pub fn now(&self) -> Time {
        match &self.0 {
            Some(manual) => Time::from_micros(manual.micros.load(Ordering::Acquire)),
            None => Time::EPOCH + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into(),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.0.is_some()
    }

    /// Makes a manual clock jump, forward or back. The system's clock is left alone.
    pub fn set(&self, time: Time) {
        if let Some(manual) = &self.0 {
            manual.micros.store(time.as_micros(), Ordering::Release);
            manual.moved.send_replace(());
        }
    }

    /// Returns at `time` or before, so the caller looks at the clock again.
    pub(crate) async fn doze_until(&self, time: Time) {
        match &self.0 {
            Some(manual) => drop(manual.moved.subscribe().wait_for(|()| self.now() >= time).await),
            None => tokio::time::sleep((time - self.now()).min(LONGEST_SLEEP).to_std()).await,
        }
    }
}
