//! `handsel fork`.

use std::sync::Arc;

use handsel::Scenario;

use crate::output::{Output, Verdict};
use crate::players::{Players, prepare};
use crate::playing::{Plan, Playing};
use crate::recorded::{Against, Journal};

const EXAMPLES: &str = "\
Examples:
  handsel fork orders.db --at 42 --policy seller=defecting
  handsel fork orders.db --at 42 --agent buyer=default --journal other.db
  handsel fork orders.db --at 42 --policy random --seed 3";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", handsel::POLICY_HELP))]
pub struct Fork {
    #[command(flatten)]
    from: Journal,
    /// The last record to keep of its enactment
    #[arg(long, value_name = "RECORD")]
    at: u64,
    /// Chance follows from it [default: as it did in the journal]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    against: Against,
    #[command(flatten)]
    playing: Playing,
    #[command(flatten)]
    players: Players,
}

impl Fork {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let history = self.from.read(|reader| {
            let number = reader.enactment_at(self.at)?;
            reader.history(number, Some(self.at))
        })?;
        let other = self.against.compile(|| Ok(history.module()))?;
        let protocol = other.map_or_else(|| history.protocol().clone(), Arc::new);
        let mut scenario = Scenario::of(protocol);
        self.players.apply(&mut scenario);
        let model = prepare(&scenario)?;
        self.playing.play(
            &model,
            Plan::Fork { history: Box::new(history), seed: self.seed },
            output,
        )
    }
}
