//! XES (IEEE 1849): a trace for each enactment, and an event for each message and timeout.

use std::collections::BTreeMap;
use std::io::Write;

use handsel_agents::Happening;
use handsel_agents::journal::{Cut, JournalError, Kind, Reader, Selection};
use handsel_engine::{Type, Value};
use indexmap::IndexMap;
use smol_str::SmolStr;

use super::{Occurrence, bare, xml};

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1.0" xmlns="http://www.xes-standard.org/">
  <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
  <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
  <extension name="Organizational" prefix="org" uri="http://www.xes-standard.org/org.xesext"/>
  <classifier name="Activity" keys="concept:name"/>
"#;

/// It is written when its enactment is over, since a trace's events must stand together.
#[derive(Default)]
struct Trace {
    players: IndexMap<SmolStr, SmolStr>,
    attributes: String,
    events: String,
}

impl Trace {
    fn write(&self, out: &mut dyn Write) -> std::io::Result<()> {
        write!(out, "  <trace>\n{}{}  </trace>\n", self.attributes, self.events)
    }
}

fn attribute(depth: usize, kind: &str, key: &str, value: &str) -> String {
    format!("{:1$}<{kind} key=\"{key}\" value=\"{2}\"/>\n", "", 2 * depth, xml(value))
}

fn kind(value: &Value) -> &'static str {
    match value.type_of() {
        Type::Int => "int",
        Type::Money => "float",
        Type::Bool => "boolean",
        Type::Time => "date",
        Type::Text | Type::Duration | Type::Json => "string",
    }
}

pub(super) fn write(
    reader: &mut Reader,
    selection: &Selection,
    out: &mut dyn Write,
) -> Result<Option<Cut>, JournalError> {
    let mut open = BTreeMap::<u64, Trace>::new();
    out.write_all(HEAD.as_bytes())?;
    let cut = reader.walk(selection, |moment| {
        let Some(standing) = moment.standing else { return Ok(()) };
        let trace = open.entry(moment.row.enactment).or_default();
        let record = if matches!(moment.row.kind, Kind::Started | Kind::Ended) {
            moment.record()?
        } else {
            None
        };
        match record.map(|record| record.happening) {
            Some(Happening::Started { players, .. }) => {
                trace.players = players;
                trace.attributes +=
                    &attribute(2, "string", "concept:name", &standing.id.to_string());
                trace.attributes +=
                    &attribute(2, "string", "protocol", standing.graph.protocol().name());
            }
            Some(Happening::Ended { complete, outcomes, .. }) => {
                trace.attributes += &attribute(2, "boolean", "complete", &complete.to_string());
                trace.attributes += &attribute(2, "string", "outcomes", &outcomes.join(" "));
            }
            _ => {}
        }
        if let Some(occurrence) = Occurrence::or_mark(moment) {
            trace.events += "    <event>\n";
            trace.events += &attribute(3, "string", "concept:name", &occurrence.name);
            trace.events += &attribute(3, "date", "time:timestamp", &occurrence.time.to_string());
            if let Some(player) = trace.players.get(occurrence.sender) {
                trace.events += &attribute(3, "string", "org:role", occurrence.sender);
                trace.events += &attribute(3, "string", "org:resource", player);
            }
            for (typed, value) in occurrence.fields() {
                trace.events += &attribute(3, kind(value), &typed.name, &bare(value));
            }
            trace.events += "    </event>\n";
        }
        if standing.closes {
            open.remove(&moment.row.enactment).iter().try_for_each(|trace| trace.write(out))?;
        }
        Ok(())
    })?;
    open.values().try_for_each(|trace| trace.write(out))?;
    out.write_all(b"</log>\n")?;
    Ok(cut)
}
