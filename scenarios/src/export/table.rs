//! CSV: `enactment,message,time,sender`, and then a column for each field's name.

use std::io::Write;

use handsel_agents::journal::{Cut, JournalError, Reader, Selection};
use handsel_engine::Value;
use indexmap::IndexSet;

use super::{Occurrence, bare};

/// How a table that Handsel wrote begins.
pub const FIRST_COLUMNS: [&str; 4] = ["enactment", "message", "time", "sender"];

pub(super) fn write(
    reader: &mut Reader,
    selection: &Selection,
    out: &mut dyn Write,
) -> Result<Option<Cut>, JournalError> {
    let mut columns: IndexSet<String> = FIRST_COLUMNS.map(String::from).into();
    for protocol in reader.protocols()? {
        for message in protocol.messages() {
            columns.extend(message.fields.iter().map(|field| column(&message.name, &field.name)));
        }
    }
    let (mut table, mut cells) = (csv::Writer::from_writer(out), Vec::new());
    table.write_record(&columns).map_err(unwritten)?;
    let cut = reader.walk(selection, |moment| {
        let Some((occurrence, standing)) = Occurrence::or_mark(moment).zip(moment.standing) else {
            return Ok(());
        };
        let Occurrence { name, time, sender, .. } = &occurrence;
        cells.clear();
        cells.extend([
            standing.id.to_string(),
            name.to_string(),
            time.to_string(),
            sender.to_string(),
        ]);
        cells.resize(columns.len(), String::new());
        for (typed, value) in occurrence.fields() {
            // A host that is still writing may have added an edition since the header was.
            let missing =
                || JournalError::Missing(format!("column for `{}`; export it again", typed.name));
            cells[columns.get_index_of(&column(name, &typed.name)).ok_or_else(missing)?] =
                cell(value);
        }
        table.write_record(&cells).map_err(unwritten)
    })?;
    table.flush()?;
    Ok(cut)
}

fn unwritten(error: csv::Error) -> JournalError {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => JournalError::Storage(format!("{other:?}").into()),
    }
}

/// A field that is named like one of the first columns is told apart by its message.
fn column(message: &str, field: &str) -> String {
    if FIRST_COLUMNS.contains(&field) { format!("{message}.{field}") } else { field.to_owned() }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Int(_) | Value::Money(_) => bare(value),
        _ => inert(&bare(value)),
    }
}

/// An apostrophe keeps a spreadsheet from taking text for a formula. Text that starts with one gets
/// another, so that taking off the first always gives the text back.
pub fn inert(text: &str) -> String {
    let is_formula = text.starts_with(['\t', '\r', '\n', '\''])
        || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
