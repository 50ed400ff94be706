//! `handsel run`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use handsel::{Clock, Host};
use parking_lot::Mutex;
use tokio::runtime;

use crate::narrate::Narrator;
use crate::output::{Output, Verdict, print};
use crate::players::Players;
use crate::target::Target;

const EXAMPLES: &str = "\
Examples:
  handsel run purchase
  handsel run order --set Shop.handling=4d
  handsel run purchase --policy customer=person
  handsel run exchange --enactments 10000 --policy random --seed 7 --json
  handsel run order --policy 'seller=program:python3 seller.py' --fallback default";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", crate::policy::HELP))]
pub struct Run {
    #[command(flatten)]
    target: Target,
    /// How many to play. One is told move by move
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    enactments: u64,
    /// Ids and chance follow from it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Worker threads
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// How many are open at once [default: 1000, and 1 for a person]
    #[arg(long, value_name = "N")]
    in_flight: Option<NonZeroUsize>,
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

impl Run {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let mut runtime = match self.threads {
            1 => runtime::Builder::new_current_thread(),
            _ => runtime::Builder::new_multi_thread(),
        };
        let runtime = runtime.worker_threads(self.threads.into()).enable_all().build()?;
        let verdict = runtime.block_on(self.play(output));
        // A person's prompt may still be reading the terminal.
        runtime.shutdown_background();
        verdict
    }

    async fn play(self, output: Output) -> anyhow::Result<Verdict> {
        let protocol = Arc::new(self.target.compile()?);
        let clock = if self.real_time {
            Clock::system()
        } else {
            Clock::manual(whole_second(Clock::system()))
        };
        let builder =
            Host::builder(protocol.clone()).clock(clock).seed(self.seed).max_moves(self.max_moves);
        let mut builder = self.players.cast(&protocol, builder)?;
        let is_told = !output.json && !self.quiet && (self.verbose || self.enactments == 1);
        if is_told {
            let narrator = Mutex::new(Narrator::default());
            builder =
                builder.observer(move |record| print(&narrator.lock().tell(&protocol, record)));
        }
        let host = builder.build()?;
        let usual = if self.players.asks_a_person() { 1 } else { 1_000 };
        let interrupted = tokio::select! {
            played = host.run(self.enactments, self.in_flight.map_or(usual, usize::from)) => played.map(|_| false)?,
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

fn whole_second(clock: Clock) -> handsel::Time {
    let micros = clock.now().as_micros();
    handsel::Time::from_micros(micros - micros % 1_000_000)
}
