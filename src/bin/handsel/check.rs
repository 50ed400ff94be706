//! `handsel check`.

use serde_json::json;

use crate::output::{GOOD, Output, Verdict, counted, listed, warn};
use crate::target::Target;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  handsel check order.hsl\n  handsel check purchase.hsl -p Returnable --deny-warnings"
)]
pub struct Check {
    #[command(flatten)]
    target: Target,
    /// Exit with 1 if there are warnings
    #[arg(long)]
    deny_warnings: bool,
}

impl Check {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let opened = handsel::open(&self.target.file)?;
        let chosen = self.target.protocol.as_deref().or(opened.protocol);
        let warnings = opened.module.check(chosen)?;
        let protocols =
            chosen.map_or_else(|| opened.module.protocol_names(), |name| vec![name.into()]);
        output.result(&json!({ "protocols": protocols, "diagnostics": warnings }), || {
            if !warnings.is_empty() {
                warn(&(warnings.render(true) + "\n"));
            }
            let checked =
                if protocols.is_empty() { "no protocol".to_owned() } else { listed(&protocols) };
            format!(
                "{GOOD}checked{GOOD:#} {checked}: {}\n",
                counted(warnings.len() as u64, "warning")
            )
        })?;
        Ok(if self.deny_warnings && !warnings.is_empty() {
            Verdict::Negative
        } else {
            Verdict::Fine
        })
    }
}
