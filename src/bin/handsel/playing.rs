//! What `run` and `fork` share: setting up a host, and playing until all is quiet.

use handsel::journal::History;
use handsel::{Clock, Model, Schedule, Time};
use tokio::runtime;

use crate::output::{Output, Verdict};
use crate::telling::Telling;

#[derive(clap::Args)]
pub struct Playing {
    /// Worker threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Wait for deadlines and timers, instead of skipping the time in which all agents wait
    #[arg(long)]
    real_time: bool,
    #[command(flatten)]
    telling: Telling,
}

pub enum Plan {
    Run,
    Fork { history: Box<History>, seed: Option<u64> },
}

impl Playing {
    pub fn play(&self, model: &Model, plan: Plan, output: Output) -> anyhow::Result<Verdict> {
        let mut runtime = match self.threads {
            1 => runtime::Builder::new_current_thread(),
            _ => runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.worker_threads(self.threads.into()).enable_all().build()?;
        let verdict = runtime.block_on(self.host(model, plan, output));
        // A person's prompt may still be reading the terminal.
        runtime.shutdown_background();
        verdict
    }

    async fn host(&self, model: &Model, plan: Plan, output: Output) -> anyhow::Result<Verdict> {
        let micros = Clock::system().now().as_micros();
        let now = Time::from_micros(micros - micros % 1_000_000);
        let start = match &plan {
            _ if self.real_time => now,
            Plan::Run => model.start().unwrap_or(now),
            Plan::Fork { history, .. } => history.time(),
        };
        let (builder, schedule) = model.stage(model.seed(), start)?;
        let clock = if self.real_time { Clock::system() } else { Clock::manual(start) };
        let builder = self.telling.equip(builder.clock(clock), model, output);
        let (built, schedule) = match plan {
            Plan::Run => (builder.seed(model.seed()).build(), schedule),
            Plan::Fork { history, seed } => {
                let builder = seed.into_iter().fold(builder, handsel::Builder::seed);
                (builder.fork(*history).map(|(host, _)| host), Schedule::of(0))
            }
        };
        let host = built.map_err(|error| self.telling.blame(error.into()))?;
        let interrupted = tokio::select! {
            played = host.play(&schedule) => played.map(|_| false)?,
            Ok(()) = tokio::signal::ctrl_c() => true,
        };
        host.shutdown().await;
        self.telling.conclude(model.judge(host.summary())?, model, interrupted, output)
    }
}
