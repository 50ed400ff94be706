//! The thread that commits records in groups, and lets out what was held until they were synced.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex, RwLock, RwLockReadGuard};
use tokio::sync::Notify;

use super::chain::Hash;
use super::{Backend, Chains, JournalError, Lines};
use crate::feed::Shown;
use crate::ledger::{Clerk, Post};
use crate::refused::Refused;
use crate::shared::Shared;

#[derive(Default)]
struct Batch {
    lines: Lines,
    hashes: Vec<Hash>,
    shown: Vec<Shown>,
    posts: Vec<Post>,
}

#[derive(Default)]
struct Queue {
    batch: Batch,
    /// The position of the latest line.
    appended: u64,
    chains: Chains,
    is_stopping: bool,
}

pub(crate) struct Scribe {
    queue: Mutex<Queue>,
    arrived: Condvar,
    /// Read while lines that must be committed together are added, and written to take a batch.
    whole: RwLock<()>,
    synced: AtomicU64,
    /// Why nothing more will be synced.
    stopped: OnceLock<Refused>,
    progress: Notify,
    /// For looking up what has left memory. It is gone once the scribe has stopped.
    archive: Mutex<Option<Box<dyn Backend>>>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Scribe {
    pub fn new(position: u64, chains: Chains, archive: Box<dyn Backend>) -> Self {
        Self {
            queue: Mutex::new(Queue { appended: position, chains, ..Queue::default() }),
            arrived: Condvar::new(),
            whole: RwLock::new(()),
            synced: AtomicU64::new(position),
            stopped: OnceLock::new(),
            progress: Notify::new(),
            archive: Mutex::new(Some(archive)),
            thread: Mutex::new(None),
        }
    }

    pub fn start(&self, shared: Arc<Shared>, backend: Box<dyn Backend>) -> std::io::Result<()> {
        let write = move || {
            let (scribe, mut backend) =
                (shared.scribe.as_ref().expect("it is the host's"), backend);
            // An observer that panics must not leave callers waiting.
            let writing = std::panic::AssertUnwindSafe(|| scribe.write(&shared, &mut *backend));
            let failure = std::panic::catch_unwind(writing).unwrap_or(Ok(())).err();
            failure
                .iter()
                .for_each(|error| tracing::error!(%error, "the journal cannot be written"));
            scribe.archive.lock().take();
            drop(backend);
            scribe.stopped.get_or_init(|| failure.map_or(Refused::ShutDown, Refused::from));
            shared.close();
            scribe.progress.notify_waiters();
            scribe.queue.lock().batch = Batch::default();
        };
        *self.thread.lock() =
            Some(thread::Builder::new().name("handsel-journal".into()).spawn(write)?);
        Ok(())
    }

    /// Gives the position of the last line. They are written at the next [`Scribe::hold`], or
    /// sooner.
    pub fn append(&self, lines: &mut Lines, shown: &mut Vec<Shown>) -> u64 {
        let Queue { batch, appended, chains, .. } = &mut *self.queue.lock();
        // Hashed here, since the scribe's own thread is what limits the rate.
        for (row, closes) in lines.rows(*appended + 1) {
            batch.hashes.push(chains.extend(&row));
            closes.then(|| chains.close(row.enactment));
            *appended = row.position;
        }
        batch.lines.append(lines);
        batch.shown.append(shown);
        *appended
    }

    /// Delivers the post once everything appended so far is synced.
    pub fn hold(&self, post: Post) {
        self.queue.lock().batch.posts.push(post);
        self.arrived.notify_one();
    }

    /// Until this is dropped, the lines appended go into one commit.
    pub fn keep_together(&self) -> RwLockReadGuard<'_, ()> {
        self.whole.read()
    }

    pub fn appended(&self) -> u64 {
        self.queue.lock().appended
    }

    #[inline]
    pub fn has_synced(&self, position: u64) -> bool {
        self.synced.load(Ordering::Acquire) >= position
    }

    pub fn stopped(&self) -> Option<&Refused> {
        self.stopped.get()
    }

    /// A refusal means that the line was not stored, and never will be.
    pub async fn synced(&self, position: u64) -> Result<(), Refused> {
        loop {
            let (progress, stopped) = (self.progress.notified(), self.stopped());
            match stopped {
                _ if self.has_synced(position) => return Ok(()),
                Some(refused) => return Err(refused.clone()),
                None => progress.await,
            }
        }
    }

    pub fn look_up<T>(
        &self,
        look: impl FnOnce(&mut dyn Backend) -> Result<T, JournalError>,
    ) -> Result<T, Refused> {
        Ok(look(self.archive.lock().as_deref_mut().ok_or(Refused::ShutDown)?)?)
    }

    /// Has it write what it has been given, and then stop.
    pub fn stop(&self) {
        self.queue.lock().is_stopping = true;
        self.arrived.notify_one();
    }

    /// Blocks until the file is free for another writer.
    pub fn join(&self) {
        self.stop();
        let thread = self.thread.lock().take();
        thread.filter(|it| it.thread().id() != thread::current().id()).map(JoinHandle::join);
    }

    fn write(&self, shared: &Shared, backend: &mut dyn Backend) -> Result<(), JournalError> {
        let (mut batch, mut clerk) = (Batch::default(), Clerk::new(shared));
        loop {
            let is_last = self.take(&mut batch);
            let mut rows: Vec<_> =
                batch.lines.rows(self.synced.load(Ordering::Acquire) + 1).collect();
            rows.iter_mut().zip(&batch.hashes).for_each(|((row, _), hash)| row.hash = hash);
            if !rows.is_empty() {
                backend.commit(&rows, &batch.lines)?;
                self.synced.fetch_add(rows.len() as u64, Ordering::AcqRel);
            }
            shared.feed.publish(&mut batch.shown);
            batch.posts.drain(..).for_each(|post| clerk.deliver(post));
            self.progress.notify_waiters();
            batch.lines.clear();
            batch.hashes.clear();
            if is_last {
                return Ok(());
            }
        }
    }

    /// Swaps the empty batch for the next, and says whether that is the last.
    fn take(&self, batch: &mut Batch) -> bool {
        let is_idle = |queue: &mut Queue| queue.batch.posts.is_empty() && !queue.is_stopping;
        self.arrived.wait_while(&mut self.queue.lock(), is_idle);
        let (_whole, mut queue) = (self.whole.write(), self.queue.lock());
        std::mem::swap(&mut queue.batch, batch);
        queue.is_stopping
    }
}
