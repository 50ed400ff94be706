//! `handsel export`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::ensure;
use handsel::Format;
use serde_json::json;

use crate::output::{Output, Verdict};
use crate::recorded::{Journal, Selecting};
use crate::saving::save;

const EXAMPLES: &str = "\
Examples:
  handsel export orders.db --to csv -o orders.csv
  handsel export orders.db --to jsonl > orders.jsonl
  handsel export orders.db --to svg --enactment 7 -o order.svg";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    #[command(flatten)]
    journal: Journal,
    #[arg(long, value_enum, ignore_case = true, value_name = "FORMAT")]
    to: To,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten)]
    selecting: Selecting,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum To {
    /// Every record, which `replay` reads too
    Jsonl,
    /// A row for each message and timeout
    Csv,
    /// An event log for process mining
    Xes,
    /// One enactment as a sequence diagram
    Mermaid,
    /// The same, drawn
    Svg,
}

impl Export {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let format = match self.to {
            To::Jsonl => Format::JsonLines,
            To::Csv => Format::Csv,
            To::Xes => Format::Xes,
            To::Mermaid => Format::Mermaid,
            To::Svg => Format::Svg,
        };
        let selection = self.selecting.of(&self.journal)?;
        let is_diagram = matches!(format, Format::Mermaid | Format::Svg);
        ensure!(!is_diagram || selection.enactments.len() < 2, "a diagram shows one enactment");
        let write = |out: &mut dyn Write| -> anyhow::Result<()> {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            self.journal.warn_of(
                self.journal
                    .read(|reader| handsel::export(reader, &selection, format, &mut out))?,
            );
            Ok(out.flush()?)
        };
        match &self.output {
            Some(path) => {
                self.journal.ensure_apart_from(path)?;
                save(path, self.force, write)?;
                output.result(&json!({ "file": path.to_string_lossy() }), String::new)?;
            }
            None if output.json => {
                let mut bytes = Vec::new();
                write(&mut bytes)?;
                output.result(&json!({ "text": String::from_utf8(bytes)? }), String::new)?;
            }
            None => write(&mut Piped(io::stdout().lock()))?,
        }
        Ok(Verdict::Fine)
    }
}

/// Standard output, whose reader may go away.
struct Piped<W>(W);

impl<W: Write> Write for Piped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect_err(crate::output::leave_if_unread)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect_err(crate::output::leave_if_unread)
    }
}
