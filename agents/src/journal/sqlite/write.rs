//! The statements of one commit.

use rusqlite::{Transaction, params};
use serde_json::json;

use crate::journal::{Kind, Lines, Row};

/// One statement for many rows opens the table and its index once.
const ROWS_PER_INSERT: usize = 32;

pub(super) fn insert(
    transaction: &Transaction<'_>,
    rows: &[(Row<'_>, bool)],
) -> rusqlite::Result<()> {
    let (groups, rest) = rows.as_chunks::<ROWS_PER_INSERT>();
    for (size, rows) in [(ROWS_PER_INSERT, groups.as_flattened()), (1, rest)]
        .into_iter()
        .filter(|(_, it)| !it.is_empty())
    {
        // On a failure the whole transaction is dropped, so `OR FAIL` spares keeping a way back for
        // each statement. Left to give the next position itself, SQLite need not search for its
        // place.
        let query = format!(
            "INSERT OR FAIL INTO records VALUES {}",
            vec!["(NULL,?,?,?,?,?,?,?,?,?)"; size].join(",")
        );
        let mut statement = transaction.prepare_cached(&query)?;
        for group in rows.chunks(size) {
            for ((row, _), first) in group.iter().zip((1..).step_by(9)) {
                let numbers = [row.enactment, row.sequence].map(u64::cast_signed);
                for (number, at) in numbers.into_iter().chain([row.time.as_micros()]).zip(first..) {
                    statement.raw_bind_parameter(at, number)?;
                }
                for (text, at) in [row.kind.name(), row.role, row.name, row.fields, row.detail]
                    .into_iter()
                    .zip(first + 3..)
                {
                    statement.raw_bind_parameter(at, Some(text).filter(|text| !text.is_empty()))?;
                }
                statement.raw_bind_parameter(first + 8, row.hash)?;
            }
            statement.raw_execute()?;
        }
    }
    Ok(())
}

/// Keeps the tables that follow from the records in step with them.
pub(super) fn index(
    transaction: &Transaction<'_>,
    rows: &[(Row<'_>, bool)],
    lines: &Lines,
) -> rusqlite::Result<()> {
    let run = |query: &str, values: &[&dyn rusqlite::ToSql]| {
        transaction.prepare_cached(query)?.execute(values).map(drop)
    };
    let (mut opened, mut closed) = (Vec::new(), Vec::new());
    for (row, closes) in rows {
        let (position, enactment) = (row.position.cast_signed(), row.enactment.cast_signed());
        opened.extend((row.kind == Kind::Started).then_some(enactment));
        closed.extend(closes.then_some(enactment));
        match row.kind {
            Kind::Started if !row.name.is_empty() => {
                run("INSERT INTO start_keys VALUES (?, ?)", params![row.name, enactment])?
            }
            Kind::Edition => run(
                "INSERT INTO editions VALUES (?, ?)",
                params![row.sequence.cast_signed(), position],
            )?,
            Kind::Declared => run(
                "INSERT INTO declared_beliefs VALUES (?, ?, ?)",
                params![row.role, row.name, position],
            )?,
            Kind::Confirmed => run("DELETE FROM outbox WHERE key = ?", params![row.name])?,
            _ => {}
        }
    }
    for (numbers, query) in [
        (opened, "INSERT OR FAIL INTO open_enactments SELECT value FROM json_each(?)"),
        (closed, "DELETE FROM open_enactments WHERE enactment IN (SELECT value FROM json_each(?))"),
    ] {
        if !numbers.is_empty() {
            run(query, params![json!(numbers).to_string()])?;
        }
    }
    for change in &lines.beliefs {
        let query = match change.added {
            true => "INSERT OR IGNORE INTO beliefs VALUES (?, ?, ?)",
            false => "DELETE FROM beliefs WHERE agent = ? AND belief = ? AND row = ?",
        };
        run(
            query,
            params![change.agent.as_str(), change.belief.as_str(), json!(change.row).to_string()],
        )?;
    }
    // An effect is carried out only after its commit, so none of these is confirmed in this one.
    let add = "INSERT INTO outbox (key, effect) VALUES (?, ?)";
    lines
        .effects
        .iter()
        .try_for_each(|effect| run(add, params![effect.key, json!(effect).to_string()]))
}
