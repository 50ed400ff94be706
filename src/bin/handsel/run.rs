//! `handsel run`.

use std::num::NonZeroUsize;

use crate::output::{Output, Verdict};
use crate::playing::{Plan, Playing};
use crate::target::Target;

const EXAMPLES: &str = "\
Examples:
  handsel run purchase
  handsel run order --set Shop.handling=4d
  handsel run order --enactments 1000 --journal orders.db
  handsel run purchase --policy customer=person
  handsel run exchange --enactments 10000 --policy random --seed 7 --json
  handsel run order --policy 'seller=program:python3 examples/seller.py'";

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
    /// How many are open at once [default: 1000, and 1 for a person]
    #[arg(long, value_name = "N")]
    in_flight: Option<NonZeroUsize>,
    #[command(flatten)]
    playing: Playing,
}

impl Run {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let (Self { enactments, seed, in_flight, .. }, protocol) =
            (&self, self.target.compile()?.into());
        self.playing.play(
            Plan::Run { protocol, enactments: *enactments, seed: *seed, in_flight: *in_flight },
            output,
        )
    }
}
