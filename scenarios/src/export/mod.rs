//! A journal in the formats that other tools read.

mod diagram;
mod svg;
mod table;
mod xes;

use std::io::Write;

use handsel_agents::journal::{Cut, JournalError, Kind, Moment, Reader, Selection, Standing};
use handsel_engine::{Event, Move, Time, Typed, Value};
use smol_str::SmolStr;

use self::diagram::Diagram;
pub use self::table::{FIRST_COLUMNS, inert};

/// What a log has in place of a message, for an enactment's start and for its end.
pub const START_MARK: &str = "(start)";
pub const END_MARK: &str = "(end)";

/// The characters of a value or a name that a diagram shows.
const SHOWN: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Every record, with its hash. It can be replayed.
    JsonLines,
    /// A row for each message and timeout.
    Csv,
    /// A trace for each enactment, for process mining.
    Xes,
    /// A sequence diagram of the first selected enactment.
    Mermaid,
    /// The same, drawn.
    Svg,
}

/// Checks the selected records and writes them. Says whether the journal is cut short.
pub fn export(
    reader: &mut Reader,
    selection: &Selection,
    format: Format,
    out: &mut dyn Write,
) -> Result<Option<Cut>, JournalError> {
    let draw = match format {
        Format::JsonLines => return reader.write_lines(selection, out),
        Format::Csv => return table::write(reader, selection, out),
        Format::Xes => return xes::write(reader, selection, out),
        Format::Mermaid => Diagram::to_mermaid,
        Format::Svg => Diagram::to_svg,
    };
    let (diagram, cut) = Diagram::read(reader, selection)?;
    out.write_all(draw(&diagram).as_bytes())?;
    Ok(cut)
}

/// A message or a timeout, as a log shows it.
struct Occurrence<'a> {
    name: SmolStr,
    /// When it took effect: for a timeout, its due time.
    time: Time,
    /// Empty for a timeout.
    sender: &'a str,
    declared: &'a [Typed],
    values: &'a [Option<Value>],
}

impl<'a> Occurrence<'a> {
    fn of(moment: &Moment<'a>) -> Option<Self> {
        let standing = moment.standing?;
        let (protocol, (event, values)) =
            (standing.graph.protocol(), standing.step.map(|(step, _)| Move::parts(step))?);
        let declared = match event {
            Event::Message(message) => &protocol.messages()[message].fields[..],
            Event::Timeout(_) => &[],
        };
        let (name, time) = (protocol.event_name(event), standing.enactment.time());
        Some(Self { name, time, sender: moment.row.role, declared, values })
    }

    /// The same, or a mark of the start or the end where an audit could not do without it: a
    /// deadline runs there, or the enactment has no move.
    fn or_mark(moment: &Moment<'a>) -> Option<Self> {
        let (Moment { row, standing }, occurrence) = (moment, Self::of(moment));
        let Standing { graph, enactment, .. } = (*standing)?;
        let is_timed = || {
            let mut created = graph.opening().changes.iter();
            created.any(|it| {
                graph.protocol().commitments()[it.commitment].deadline_while(it.to).is_some()
            })
        };
        let name = match row.kind {
            Kind::Started if is_timed() => START_MARK,
            Kind::Ended if row.sequence == 0 || enactment.next_deadline(graph).is_some() => {
                END_MARK
            }
            _ => return occurrence,
        };
        Some(Self { name: name.into(), time: row.time, sender: "", declared: &[], values: &[] })
    }

    fn fields(&self) -> impl Iterator<Item = (&'a Typed, &'a Value)> + use<'a> {
        self.declared
            .iter()
            .zip(self.values)
            .filter_map(|(typed, value)| Some((typed, value.as_ref()?)))
    }

    fn caption(&self) -> String {
        let fields = self.fields().map(|(typed, value)| {
            format!("{}: {}", typed.name, shortened(&value.to_string(), SHOWN))
        });
        match fields.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => self.name.to_string(),
            fields => format!("{}({fields})", self.name),
        }
    }
}

/// A record's message with its fields, or its timeout, as a diagram labels it.
pub fn caption(moment: &Moment<'_>) -> Option<String> {
    Occurrence::of(moment).map(|occurrence| occurrence.caption())
}

/// On one line, and cut with an ellipsis after `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    let kept = text.chars().take(most).map(|each| if each.is_control() { ' ' } else { each });
    kept.chain(text.chars().nth(most).map(|_| '…')).collect()
}

/// Without the quotes that source would put around it.
fn bare(value: &Value) -> String {
    match value {
        Value::Text(text) => text.to_string(),
        Value::Time(time) => time.to_string(),
        other => other.to_string(),
    }
}

/// As XML text or an attribute's value. A character that XML cannot hold becomes U+FFFD.
fn xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for each in text.chars() {
        match each {
            '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => {
                escaped += &format!("&#{};", u32::from(each))
            }
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(each),
        }
    }
    escaped
}
