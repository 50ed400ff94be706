//! `handsel simulate`.

use handsel::{Model, Simulating};

use crate::output::{Output, Verdict};
use crate::players::Setting;
use crate::telling::Telling;
use crate::watching::{Bar, Threads, watch};

const EXAMPLES: &str = "\
Examples:
  handsel simulate purchase --enactments 1000000
  handsel simulate market --set cheats.share=0.4 --journal market.db
  handsel simulate order --set think=1h..4h --set network.drop=0.1
  handsel simulate my-study.toml --seed 7 --json

The exit status is 1 if one of the scenario's expectations is unmet.";

#[derive(clap::Args)]
#[command(after_help = format!("{}\n\n{EXAMPLES}", handsel::POLICY_HELP))]
pub struct Simulate {
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    telling: Telling,
    #[command(flatten)]
    setting: Setting,
}

impl Simulate {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let model = self.setting.model()?;
        simulate(&model, model.seed(), (&self.threads, &self.telling), output)
    }
}

pub fn simulate(
    model: &Model,
    seed: u64,
    (threads, telling): (&Threads, &Telling),
    output: Output,
) -> anyhow::Result<Verdict> {
    let amend = |builder| telling.equip(builder, model, output);
    let bar = Bar { things: "enactments", total: model.enactments() };
    let (findings, interrupted) =
        watch((!telling.is_told(model, output)).then_some(bar), |progress| {
            let (threads, progress) = (threads.count(), Some(progress));
            model.simulate(seed, &Simulating { threads, progress, amend: Some(&amend) })
        })?;
    telling.conclude(findings.map_err(|error| telling.blame(error))?, model, interrupted, output)
}
