//! Showing records to observers and subscribers.

use std::sync::{Arc, OnceLock};

use smol_str::SmolStr;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::sync::watch;

use crate::Host;
use crate::record::Record;

const KEPT_FOR_HOST: usize = 16_384;
const KEPT_FOR_ENACTMENT: usize = 256;

pub(crate) type Observer = Box<dyn Fn(&Record) + Send + Sync>;
pub(crate) type Channel = broadcast::Sender<Arc<Record>>;

/// A record, and the channel of its own enactment.
pub(crate) type Shown = (Record, Option<Channel>);

#[derive(Default)]
pub(crate) struct Feed {
    /// Whether there is a journal or an observer.
    records_all: bool,
    pub observers: Vec<Observer>,
    channel: OnceLock<Channel>,
}

impl Feed {
    pub fn recording_all(self, has_journal: bool) -> Self {
        Self { records_all: has_journal || !self.observers.is_empty(), ..self }
    }

    /// Whether anything wants every enactment's records.
    #[inline]
    pub fn is_followed(&self) -> bool {
        self.records_all || self.has_subscribers()
    }

    pub fn is_watched(&self) -> bool {
        !self.observers.is_empty() || self.has_subscribers()
    }

    #[inline]
    fn has_subscribers(&self) -> bool {
        self.channel.get().is_some_and(|channel| channel.receiver_count() > 0)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<Record>> {
        self.channel.get_or_init(|| Channel::new(KEPT_FOR_HOST)).subscribe()
    }

    #[inline(never)]
    pub fn publish(&self, records: &mut Vec<Shown>) {
        for (record, also) in records.drain(..) {
            self.observers.iter().for_each(|observer| observer(&record));
            let mut channels = self.channel.get().into_iter().chain(&also).peekable();
            if channels.peek().is_some() {
                let record = Arc::new(record);
                // Sending fails only if nobody listens.
                channels.for_each(|channel| drop(channel.send(record.clone())));
            }
        }
    }
}

/// Those who follow one enactment, or wait for something in it.
#[derive(Default)]
pub(crate) struct Audience {
    pub channel: Option<Channel>,
    pub changed: watch::Sender<()>,
}

impl Audience {
    pub fn subscribe(&mut self) -> broadcast::Receiver<Arc<Record>> {
        self.channel.get_or_insert_with(|| Channel::new(KEPT_FOR_ENACTMENT)).subscribe()
    }
}

/// A subscriber fell so far behind that this many records were dropped for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the subscriber missed {0} records")]
pub struct Lagged(pub u64);

/// Records from the time of subscribing on. A slow subscriber holds up nobody: it falls behind by
/// up to 16,384 records of a host, or 256 of one enactment, and is then told what it missed.
pub struct Subscription {
    pub(crate) host: Host,
    pub(crate) records: broadcast::Receiver<Arc<Record>>,
    /// The edition and role whose view it has.
    pub(crate) viewer: Option<(usize, SmolStr)>,
}

impl Subscription {
    /// `None` once its enactment is over, or the host has shut down.
    pub async fn next(&mut self) -> Option<Result<Record, Lagged>> {
        let shared = self.host.shared();
        loop {
            let received = tokio::select! {
                biased;
                received = self.records.recv() => received,
                () = shared.stopped() => return None,
            };
            let record = match received {
                Ok(record) => Arc::unwrap_or_clone(record),
                Err(RecvError::Lagged(missed)) => return Some(Err(Lagged(missed))),
                Err(RecvError::Closed) => return None,
            };
            let shown = match &self.viewer {
                Some((edition, role)) => {
                    record.shown_to(&shared.edition_at(*edition).protocol, role)
                }
                None => Some(record),
            };
            if shown.is_some() {
                return shown.map(Ok);
            }
        }
    }
}
