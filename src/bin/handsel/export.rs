//! `handsel export`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{bail, ensure};
use handsel::analysis::{Net, ispl, promela, svg, transition_system};
use handsel::{Bundled, Format};
use serde_json::json;

use crate::analysing::{Spending, Subject, with_remedy};
use crate::output::{NOTABLE, Output, Verdict, warn};
use crate::recorded::{Journal, Selecting};
use crate::saving::save;

const EXAMPLES: &str = "\
Examples:
  handsel export orders.db --to csv -o orders.csv
  handsel export orders.db --to jsonl > orders.jsonl
  handsel export orders.db --to svg --enactment 7 -o order.svg
  handsel export purchase --to svg -o states.svg
  handsel export order --to dot --net | dot -Tpdf > net.pdf
  handsel export order.hsl --to promela -o order.pml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Export {
    /// A journal; or a .hsl file, a .toml scenario or the name of something bundled
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[arg(long, value_enum, ignore_case = true, value_name = "FORMAT")]
    to: To,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace that file if it exists
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten, next_help_heading = "Of a journal")]
    selecting: Selecting,
    /// The protocol to use, where the file has several
    #[arg(short, long, value_name = "NAME", help_heading = "Of a protocol")]
    protocol: Option<String>,
    /// Draw the agents' Petri net, and not the transition system
    #[arg(long, help_heading = "Of a protocol")]
    net: bool,
    #[command(flatten, next_help_heading = "Of a protocol")]
    spending: Spending,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum To {
    /// Every record of a journal, which `replay` reads too
    Jsonl,
    /// A row for each message and timeout of a journal
    Csv,
    /// A journal as an event log for process mining
    Xes,
    /// One enactment as a sequence diagram, or a protocol's transition system or net
    Mermaid,
    /// The same, drawn
    Svg,
    /// A protocol's transition system or net, for Graphviz
    Dot,
    /// The agents' rules as a Petri net
    Pnml,
    /// A protocol, for SPIN
    Promela,
    /// A protocol, for MCMAS
    Ispl,
}

impl Export {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let source = Journal { path: self.file.clone() };
        let is_source =
            |it: &std::ffi::OsStr| ["hsl", "toml"].iter().any(|own| it.eq_ignore_ascii_case(own));
        let is_bundled =
            !self.file.is_file() && Bundled::named(&self.file.to_string_lossy()).is_some();
        if is_bundled || self.file.extension().is_some_and(is_source) {
            ensure!(self.selecting.is_everything(), "only a journal has enactments to select");
            let text = self.protocol_text()?;
            return self.deliver(&source, output, |out| Ok(out.write_all(text.as_bytes())?));
        }
        let format = match self.to {
            _ if self.net || self.protocol.is_some() => {
                bail!("--net and -p are for a .hsl or .toml file")
            }
            To::Jsonl => Format::JsonLines,
            To::Csv => Format::Csv,
            To::Xes => Format::Xes,
            To::Mermaid => Format::Mermaid,
            To::Svg => Format::Svg,
            _ => bail!("this format is for a .hsl or .toml file, or something bundled"),
        };
        let selection = self.selecting.of(&source)?;
        let is_diagram = matches!(format, Format::Mermaid | Format::Svg);
        ensure!(!is_diagram || selection.enactments.len() < 2, "a diagram shows one enactment");
        self.deliver(&source, output, |out| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            source.warn_of(
                source.read(|reader| handsel::export(reader, &selection, format, &mut out))?,
            );
            Ok(out.flush()?)
        })
    }

    fn protocol_text(&self) -> anyhow::Result<String> {
        let (Subject { protocol, casts }, budget) =
            (Subject::open(&self.file, self.protocol.as_deref())?, self.spending.budget());
        let net = || {
            if casts.len() > 1 {
                warn(&format!(
                    "{NOTABLE}warning{NOTABLE:#}: the scenario has {} casts, and this is the first",
                    casts.len()
                ));
            }
            Net::of(&protocol, &casts[0], budget)
        };
        let picture = || {
            if self.net {
                net().map(|it| it.picture())
            } else {
                transition_system(&protocol, budget)
            }
        };
        let text = match self.to {
            To::Jsonl | To::Csv | To::Xes => bail!("this format is for a journal"),
            To::Promela | To::Ispl if self.net => bail!("this format has the protocol, and no net"),
            To::Promela => promela(&protocol, budget),
            To::Ispl => ispl(&protocol, budget),
            To::Pnml => net().map(|net| net.to_pnml()),
            To::Dot => picture().map(|it| it.to_dot()),
            To::Mermaid => picture().map(|it| it.to_mermaid()),
            To::Svg => picture().and_then(|it| svg(&it)),
        };
        text.map_err(with_remedy)
    }

    fn deliver(
        &self,
        source: &Journal,
        output: Output,
        write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>,
    ) -> anyhow::Result<Verdict> {
        match &self.output {
            Some(path) => {
                source.ensure_apart_from(path)?;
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
