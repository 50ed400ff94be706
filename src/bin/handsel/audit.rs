//! `handsel audit`.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use handsel::audit::{self, AuditError, Case, Totals, write_csv};
use handsel::journal::Reader;
use handsel::reports::Page;
use handsel::reports::findings::Findings;
use handsel::{Clock, Protocol};

use crate::breaches;
use crate::output::{Output, Verdict, leave_if_unread, print};
use crate::reading::Reading;
use crate::saving::save;
use crate::target::Target;
use crate::watching::Meter;

const EXAMPLES: &str = "\
Examples:
  handsel audit order orders.csv
  handsel audit sla.hsl tickets.xlsx --zone Europe/Rome --case Ticket --party desk=Team
  handsel audit sepsis.hsl sepsis.xes.gz -o verdicts.csv
  handsel audit order orders.csv --journal orders.db && handsel explain orders.db --enactment 2
  handsel audit order orders.csv --follow

The exit status is 1 if a case does not comply.";

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    Table,
    Json,
    Csv,
    Html,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Audit {
    #[command(flatten)]
    target: Target,
    /// CSV, TSV, xlsx, JSON Lines or XES, gzipped or not
    log: PathBuf,
    /// The form of the verdicts [default: by the ending of --output, or else a table]
    #[arg(long, value_name = "FORM")]
    to: Option<Form>,
    /// Write the verdicts to this file, and print the totals
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write the cases to a new journal
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Replace the file of --output if it exists
    #[arg(long)]
    force: bool,
    /// List every breach in the table, not only the first
    #[arg(long, conflicts_with = "totals")]
    all: bool,
    /// Give only the totals
    #[arg(long)]
    totals: bool,
    /// Go on reading as the log grows, and tell of each breach when it falls due
    #[arg(long, conflicts_with_all = ["to", "output", "journal", "all", "totals", "as_of"])]
    follow: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Audit {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        let (protocol, options) = (self.target.compile()?, self.reading.options()?);
        let in_log = || self.log.display().to_string();
        if self.follow {
            return self.follow(protocol, &options, output).with_context(in_log);
        }
        let form = self.form(output)?;
        let meter = Meter::new("bytes read", self.log.metadata().with_context(in_log)?.len());
        let audit =
            audit::Audit::with_progress(protocol, &self.log, &options, &|bytes| meter.set(bytes));
        let audit = audit.with_context(in_log)?;
        let totals = audit.totals().with_context(in_log)?;
        drop(meter);
        self.journal.iter().try_for_each(|path| write_journal(&audit, &totals, path))?;
        let write = |out: &mut dyn Write| self.write(form, &audit, &totals, out);
        match &self.output {
            Some(path) => {
                save(path, self.force, write)?;
                output.result(&totals, || breaches::totals(&totals, self.all))?;
            }
            None => write(&mut io::stdout())?,
        }
        Ok(if totals.compliant == totals.enactments { Verdict::Fine } else { Verdict::Negative })
    }

    /// Also finds what stands in the way of the output, before a long wait.
    fn form(&self, output: Output) -> anyhow::Result<Form> {
        let is_input = |path: &Path| {
            let same = |input: &Path| {
                input.canonicalize().is_ok_and(|it| path.canonicalize().is_ok_and(|own| it == own))
            };
            same(&self.log) || same(&self.target.file)
        };
        if let Some(path) = &self.output {
            ensure!(!is_input(path), "{} is an input", path.display());
            ensure!(self.journal.as_ref() != Some(path), "--output and --journal name one file");
            ensure!(
                self.force || !path.exists(),
                "{} exists; add --force to replace it",
                path.display()
            );
        }
        if let Some(path) = &self.journal {
            ensure!(
                !path.exists(),
                "{} exists; an audit is written to a new journal",
                path.display()
            );
        }
        let ending = self.output.as_ref().and_then(|path| path.extension()?.to_str());
        let by_ending = ending.and_then(|ending| clap::ValueEnum::from_str(ending, true).ok());
        let is_json = output.json && self.output.is_none();
        let form = self.to.or(by_ending).unwrap_or(if is_json { Form::Json } else { Form::Table });
        ensure!(
            !is_json || form == Form::Json,
            "--json and --to both want standard output; add -o FILE"
        );
        ensure!(
            !self.totals || matches!(form, Form::Table | Form::Json),
            "--totals is for a table or JSON"
        );
        Ok(form)
    }

    fn write(
        &self,
        form: Form,
        audit: &audit::Audit,
        totals: &Totals,
        out: &mut dyn Write,
    ) -> anyhow::Result<()> {
        let (mut out, meter) = (BufWriter::new(out), Meter::new("cases", totals.enactments));
        let cases = || {
            audit.cases().inspect(|case| {
                case.iter().filter(|_| self.output.is_some()).for_each(|it| meter.set(it.number))
            })
        };
        let written = match form {
            Form::Table => {
                let is_whole = self.all || self.output.is_some();
                let listed = (!self.totals)
                    .then(|| breaches::list(cases(), totals, is_whole))
                    .transpose()?;
                let text = breaches::totals(totals, is_whole) + &listed.unwrap_or_default();
                match self.output {
                    Some(_) => {
                        write!(out, "{}", anstream::adapter::strip_str(&text)).map_err(Into::into)
                    }
                    None => {
                        print(&text);
                        Ok(())
                    }
                }
            }
            Form::Json => write_json(totals, (!self.totals).then(cases), &mut out),
            Form::Csv => write_csv(cases(), &mut out),
            Form::Html => write!(out, "{}", self.page(audit, totals)?).map_err(Into::into),
        };
        let written = written.and_then(|()| Ok(out.flush()?));
        if let Err(AuditError::Io(error)) = &written {
            leave_if_unread(error);
        }
        written.context("cannot write the verdicts")
    }

    fn page(&self, audit: &audit::Audit, totals: &Totals) -> anyhow::Result<Page> {
        let folder = tempfile::tempdir()?;
        let path = self.journal.clone().unwrap_or_else(|| folder.path().join("audit.db"));
        if self.journal.is_none() {
            write_journal(audit, totals, &path)?;
        }
        let findings = Findings::gather(&mut Reader::open(&path)?, &[])?;
        let source = self.log.file_name().unwrap_or_default().to_string_lossy();
        Ok(Page::of_audit(&source, &findings, crate::listings::of(audit.cases(), totals)?))
    }

    fn follow(
        &self,
        protocol: Protocol,
        options: &audit::Options,
        output: Output,
    ) -> anyhow::Result<Verdict> {
        let (clock, zone) = (Clock::system(), options.zone.clone().unwrap_or_default());
        let wait = || {
            std::thread::sleep(LOOK_EVERY);
            ControlFlow::Continue(clock.now())
        };
        let tell = |notice| _ = output.result(&notice, || breaches::notice(&notice, &zone));
        audit::follow(protocol, &self.log, options, wait, tell)?;
        Ok(Verdict::Fine)
    }
}

fn write_journal(audit: &audit::Audit, totals: &Totals, path: &Path) -> anyhow::Result<()> {
    let meter = Meter::new("cases recorded", totals.enactments);
    audit.write_journal(path, |cases| meter.set(cases)).with_context(|| path.display().to_string())
}

/// The totals' object, with the cases streamed into it.
fn write_json(
    totals: &Totals,
    cases: Option<impl Iterator<Item = Result<Case, AuditError>>>,
    out: &mut impl Write,
) -> Result<(), AuditError> {
    let object = serde_json::to_string(totals).map_err(io::Error::from)?;
    let Some(cases) = cases else { return Ok(writeln!(out, "{object}")?) };
    write!(out, "{},\"cases\":[", &object[..object.len() - 1])?;
    for (at, case) in cases.enumerate() {
        out.write_all(if at == 0 { b"" } else { b"," })?;
        serde_json::to_writer(&mut *out, &case?).map_err(io::Error::from)?;
    }
    Ok(writeln!(out, "]}}")?)
}
