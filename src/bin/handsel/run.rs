//! `handsel run`.

use crate::output::{Output, Verdict};
use crate::players::Setting;
use crate::playing::{Plan, Playing};

const EXAMPLES: &str = "\
Examples:
  handsel run purchase
  handsel run order --set Shop.handling=4d
  handsel run order --enactments 1000 --journal orders.db
  handsel run market
  handsel run purchase --policy customer=person
  handsel run exchange --enactments 10000 --policy random --seed 7 --json
  handsel run order --policy 'seller=program:python3 examples/seller.py'";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", handsel::POLICY_HELP))]
pub struct Run {
    #[command(flatten)]
    playing: Playing,
    #[command(flatten)]
    setting: Setting,
}

impl Run {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        self.playing.play(&self.setting.model()?, Plan::Run, output)
    }
}
