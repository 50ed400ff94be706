//! `handsel merge`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use serde_json::json;

use crate::output::{Output, Verdict, counted, plain};
use crate::saving::save;

const EXAMPLES: &str = "\
Examples:
  parallel handsel sweep market --shard {}/8 --threads 1 -o part{}.csv ::: $(seq 8)
  handsel merge part*.csv -o market.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Merge {
    /// The table of each shard, in any order
    #[arg(value_name = "TABLE", required = true)]
    shards: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
}

impl Merge {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let rows = save(&self.output, self.force, |file| {
            let mut out = BufWriter::new(file);
            let rows = handsel::sweep::merge(&self.shards, &mut out, &self.output)?;
            Ok(out.flush().map(|()| rows)?)
        })?;
        let file = self.output.to_string_lossy();
        output.result(&json!({ "file": file, "rows": rows }), || {
            format!("{} in {}\n", counted(rows, "row"), plain(&file))
        })?;
        Ok(Verdict::Fine)
    }
}
