//! Auditing public logs, beside crates that only read them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use handsel::audit::{Audit, Options};
use process_mining::EventLog;
use process_mining::core::event_data::case_centric::AttributeValue;
use process_mining::core::event_data::case_centric::xes::{XESImportOptions, import_xes_path};

pub struct Public {
    pub name: &'static str,
    pub file: &'static str,
    copies: usize,
    protocol: &'static str,
    zone: &'static str,
}

pub const LOGS: [Public; 2] = [
    Public {
        name: "Sepsis, 100 times",
        file: "sepsis.xes.gz",
        copies: 100,
        protocol: include_str!("../../tests/cases/sepsis.hsl"),
        zone: "Europe/Amsterdam",
    },
    Public {
        name: "road traffic fines",
        file: "roadtraffic_full.xes.gz",
        copies: 1,
        protocol: include_str!("../../tests/cases/fines.hsl"),
        zone: "Europe/Rome",
    },
];

fn import(path: &Path) -> EventLog {
    import_xes_path(path, XESImportOptions::default()).expect("it is XES")
}

impl Public {
    /// Writes its copies as gzipped XES, and as CSV with a column for every attribute.
    pub fn prepare(&self, source: &Path, folder: &Path) -> std::io::Result<[PathBuf; 2]> {
        let (paths, mut text) =
            (["log.xes.gz", "log.csv"].map(|it| folder.join(it)), String::new());
        MultiGzDecoder::new(File::open(source)?).read_to_string(&mut text)?;
        let (first, last) = text.find("<trace").zip(text.rfind("</log>")).expect("it has traces");
        let mut xes =
            GzEncoder::new(BufWriter::new(File::create(&paths[0])?), Compression::default());
        let parts = [&text[..first]].into_iter().chain(vec![&text[first..last]; self.copies]);
        parts.chain([&text[last..]]).try_for_each(|part| xes.write_all(part.as_bytes()))?;
        xes.finish()?.flush()?;

        let (log, mut table) = (import(source), csv::Writer::from_path(&paths[1])?);
        let attributes = log.traces.iter().flat_map(|it| &it.events).flat_map(|it| &it.attributes);
        let keys: BTreeSet<_> = attributes.map(|it| it.key.as_str()).collect();
        table.write_record(["case:concept:name"].iter().chain(&keys))?;
        for (trace, case) in log.traces.iter().cycle().take(self.copies * log.traces.len()).zip(1..)
        {
            for event in &trace.events {
                let cell = |key: &&str| match event
                    .attributes
                    .iter()
                    .find(|it| it.key == *key)
                    .map(|it| &it.value)
                {
                    Some(AttributeValue::Date(time)) => time.to_rfc3339(),
                    other => other.map(ToString::to_string).unwrap_or_default(),
                };
                table
                    .write_record([format!("C{case}")].into_iter().chain(keys.iter().map(cell)))?;
            }
        }
        table.flush().map(|()| paths)
    }

    /// From the protocol's text to the totals. Each contender gives the rows that it read.
    pub fn audit(&self, path: &Path) -> (u64, Duration) {
        let started = Instant::now();
        let protocol: handsel::Protocol = self.protocol.parse().expect("it compiles");
        let options = Options { zone: self.zone.parse().ok(), ..Options::default() };
        let totals = Audit::of(protocol, path, &options).and_then(|audit| audit.totals());
        (totals.expect("it is a log").rows.read, started.elapsed())
    }
}

pub fn process_mining(path: &Path) -> (u64, Duration) {
    let started = Instant::now();
    let log = import(path);
    (log.traces.iter().map(|trace| trace.events.len() as u64).sum(), started.elapsed())
}

/// Into one record that is used again, as the crate's tutorial advises for speed.
pub fn csv(path: &Path) -> (u64, Duration) {
    let (started, mut rows, mut record) = (Instant::now(), 0, csv::StringRecord::new());
    let mut table = csv::Reader::from_path(path).expect("it is there");
    while table.read_record(&mut record).expect("it is CSV") {
        rows += 1;
    }
    (rows, started.elapsed())
}
