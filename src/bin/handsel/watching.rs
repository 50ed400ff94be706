//! Long work on another thread, with a progress bar and Ctrl-C on this one.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use handsel::Progress;
use indicatif::{ProgressBar, ProgressStyle};

/// Work that is over sooner shows no bar.
const FIRST_LOOK: Duration = Duration::from_millis(400);
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Threads {
    /// The results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    pub fn count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.threads.map_or_else(cores, usize::from)
    }
}

/// What the bar counts, and how many there will be if that is known.
pub struct Bar {
    pub things: &'static str,
    pub total: Option<u64>,
}

/// Gives the result, and whether Ctrl-C asked the work to stop. The bar shows only on a terminal.
pub fn watch<T: Send>(
    bar: Option<Bar>,
    work: impl FnOnce(&Progress) -> T + Send,
) -> anyhow::Result<(T, bool)> {
    let (progress, (over, mut is_over)) =
        (Progress::default(), tokio::sync::oneshot::channel::<()>());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let done = std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let _dropped_when_over = over;
            work(&progress)
        });
        runtime.block_on(async {
            let mut looks = tokio::time::interval_at(tokio::time::Instant::now() + FIRST_LOOK, LOOK_EVERY);
            let (mut shown, mut interrupt) = (None, Box::pin(tokio::signal::ctrl_c()));
            loop {
                tokio::select! {
                    _ = &mut is_over => break,
                    _ = looks.tick() => if let Some(bar) = &bar {
                        shown.get_or_insert_with(|| bar.show(progress.done())).set_position(progress.done());
                    },
                    Ok(()) = &mut interrupt => {
                        // A policy that is still at work must not outlast a second one.
                        if progress.is_stopped() {
                            std::process::exit(crate::output::Verdict::Interrupted as i32);
                        }
                        progress.stop();
                        interrupt = Box::pin(tokio::signal::ctrl_c());
                    }
                }
            }
            shown.inspect(ProgressBar::finish_and_clear);
        });
        worker.join()
    });
    Ok((done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), progress.is_stopped()))
}

impl Bar {
    fn show(&self, done: u64) -> ProgressBar {
        let (bar, template) = match self.total {
            Some(total) => {
                (ProgressBar::new(total), "{wide_bar} {human_pos} of {human_len} {msg}, {eta} left")
            }
            None => (ProgressBar::no_length(), "{spinner} {human_pos} {msg}"),
        };
        let style = ProgressStyle::with_template(template).expect("it is well formed");
        let bar = bar.with_style(style).with_message(self.things).with_position(done);
        bar.reset_eta();
        bar
    }
}

/// A bar for work on this thread, which appears only once the work has taken a while.
pub struct Meter {
    bar: Bar,
    started: Instant,
    shown: OnceLock<ProgressBar>,
}

impl Meter {
    pub fn new(things: &'static str, total: u64) -> Self {
        let bar = Bar { things, total: Some(total).filter(|total| *total > 0) };
        Self { bar, started: Instant::now(), shown: OnceLock::new() }
    }

    pub fn set(&self, done: u64) {
        if self.started.elapsed() > FIRST_LOOK {
            self.shown.get_or_init(|| self.bar.show(done)).set_position(done);
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.shown.get().into_iter().for_each(ProgressBar::finish_and_clear);
    }
}
