//! What `run` and `fork` share: setting up a host, and playing until all is quiet.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use handsel::journal::History;
use handsel::{BuildError, Builder, Clock, Host, Protocol, Time};
use parking_lot::Mutex;
use tokio::runtime;

use crate::narrate::Narrator;
use crate::output::{Output, Verdict, print};
use crate::players::Players;

#[derive(clap::Args)]
pub struct Playing {
    /// Record to this SQLite file. `run` also plays on what is open in it
    #[arg(long, value_name = "PATH")]
    journal: Option<PathBuf>,
    /// Worker threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// End an enactment after this many moves
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_moves: u64,
    /// Wait for deadlines and timers, instead of skipping the time in which all agents wait
    #[arg(long)]
    real_time: bool,
    /// Tell every enactment move by move
    #[arg(short, long, conflicts_with = "quiet")]
    verbose: bool,
    /// Print only the totals
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    players: Players,
}

pub enum Plan {
    Run { protocol: Arc<Protocol>, enactments: u64, seed: u64, in_flight: Option<NonZeroUsize> },
    Fork { protocol: Arc<Protocol>, history: History, seed: Option<u64> },
}

impl Playing {
    pub fn play(&self, plan: Plan, output: Output) -> anyhow::Result<Verdict> {
        let mut runtime = match self.threads {
            1 => runtime::Builder::new_current_thread(),
            _ => runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.worker_threads(self.threads.into()).enable_all().build()?;
        let verdict = runtime.block_on(self.host(plan, output));
        // A person's prompt may still be reading the terminal.
        runtime.shutdown_background();
        verdict
    }

    fn builder(
        &self,
        protocol: Arc<Protocol>,
        start: Time,
        is_told: bool,
    ) -> anyhow::Result<Builder> {
        let clock = if self.real_time { Clock::system() } else { Clock::manual(start) };
        let builder = Host::builder(protocol.clone()).clock(clock).max_moves(self.max_moves);
        let builder =
            self.journal.iter().fold(self.players.cast(&protocol, builder)?, Builder::journal);
        let narrator = Mutex::new(Narrator::default());
        let tell = move |record: &_| print(&narrator.lock().tell(&protocol, record, None));
        Ok(if is_told { builder.observer(tell) } else { builder })
    }

    async fn host(&self, plan: Plan, output: Output) -> anyhow::Result<Verdict> {
        let is_one = !matches!(plan, Plan::Run { enactments, .. } if enactments != 1);
        let is_told = !output.json && !self.quiet && (self.verbose || is_one);
        let (built, enactments, in_flight) = match plan {
            Plan::Run { protocol, enactments, seed, in_flight } => {
                let micros = Clock::system().now().as_micros();
                let builder = self.builder(
                    protocol,
                    Time::from_micros(micros - micros % 1_000_000),
                    is_told,
                )?;
                (builder.seed(seed).build(), enactments, in_flight)
            }
            Plan::Fork { protocol, history, seed } => {
                let builder = seed
                    .into_iter()
                    .fold(self.builder(protocol, history.time(), is_told)?, Builder::seed);
                (builder.fork(history).map(|(host, _)| host), 0, None)
            }
        };
        let host = built.map_err(|error| match (error, &self.journal) {
            (BuildError::Journal(error), Some(path)) => {
                anyhow::Error::from(error).context(path.display().to_string())
            }
            (other, _) => other.into(),
        })?;
        let usual = if self.players.asks_a_person() { 1 } else { 1_000 };
        let interrupted = tokio::select! {
            played = host.run(enactments, in_flight.map_or(usual, usize::from)) => played.map(|_| false)?,
            Ok(()) = tokio::signal::ctrl_c() => true,
        };
        host.shutdown().await;
        let summary = host.summary();
        output.result(&summary, || {
            if is_told { "\n" } else { "" }.to_owned() + &crate::totals::text(&summary)
        })?;
        Ok(match summary.policy_failures {
            _ if interrupted => Verdict::Interrupted,
            0 => Verdict::Fine,
            _ => Verdict::Negative,
        })
    }
}
