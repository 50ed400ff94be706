//! A journal in an SQLite file.
//!
//! The file is only ever opened through SQLite: on Unix, closing any other descriptor of it would
//! drop the locks of every connection in the process.

mod write;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use handsel_engine::Time;
use rusqlite::types::{FromSql, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension};
use serde_json::json;

use super::backend::{Backend, StoredBelief, Tail, Visit};
use super::row::Detail;
use super::{FORMAT, JournalError, Lines, Plan, Row};

/// `HSLJ`.
const APPLICATION_ID: i32 = 0x4853_4c4a;
const COLUMNS: &str = "position, enactment, sequence, time, kind, role, name, fields, detail, hash";

/// `fullfsync` makes a sync reach the disk on macOS too.
const DURABLE: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
/// Twice the default, which halves the writes of a large commit and adds little to a small one.
const PAGE_BYTES: u32 = 8_192;
/// The write-ahead log is copied into the file at this length.
const LOG_PAGES: u32 = 4_000;

pub(crate) struct Sqlite {
    connection: Connection,
    /// Held by the one writer. It is dropped after the connection.
    _lock: Option<File>,
}

impl From<rusqlite::Error> for JournalError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            _ => Self::Storage(error.to_string().into()),
        }
    }
}

fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, JournalError> {
    // An absolute path cannot be taken for `:memory:` or a URI.
    Ok(Connection::open_with_flags(
        std::path::absolute(path)?,
        flags | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?)
}

/// Whether it holds a journal. An empty database holds none yet, and any other is refused.
fn holds_journal(connection: &Connection) -> Result<bool, JournalError> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    match connection.query_one(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Ok(false),
        (APPLICATION_ID, format, _) if format.cast_unsigned() == FORMAT => Ok(true),
        (APPLICATION_ID, format @ 2.., _) => Err(JournalError::Newer(format.cast_unsigned())),
        _ => Err(JournalError::Foreign),
    }
}

/// Looks without the right to write, so that a file that is not ours stays as it is.
fn inspect(path: &Path) -> Result<bool, JournalError> {
    match std::fs::metadata(path)? {
        found if found.is_dir() => {
            Err(std::io::Error::from(std::io::ErrorKind::IsADirectory).into())
        }
        // SQLite takes a file of one byte for an empty database.
        found if !found.is_file() || found.len() == 1 => Err(JournalError::Foreign),
        _ => holds_journal(&connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?),
    }
}

impl Sqlite {
    pub fn read(path: &Path) -> Result<Self, JournalError> {
        if !inspect(path)? {
            return Err(JournalError::Foreign);
        }
        // With the right to write, the last connection to close tidies away SQLite's own files.
        let connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.pragma_update(None, "query_only", true)?;
        Ok(Self { connection, _lock: None })
    }

    /// Opens a journal as its one writer, making it if need be. It is full at `max_bytes`.
    pub fn write(path: &Path, max_bytes: Option<u64>) -> Result<Self, JournalError> {
        if path.exists() {
            inspect(path)?;
        }
        let connection =
            connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE)?;
        let lock = File::create(beside(&path.canonicalize()?, "-lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => JournalError::Locked,
            TryLockError::Error(error) => error.into(),
        })?;
        if !holds_journal(&connection)? {
            connection.pragma_update(None, "page_size", PAGE_BYTES)?;
            // With no rollback file to keep, a crash in the switch to WAL leaves none that a reader
            // would have to play.
            connection.pragma_update(None, "journal_mode", "OFF")?;
        }
        connection.execute_batch(DURABLE)?;
        if !holds_journal(&connection)? {
            let schema = include_str!("schema.sql");
            let marks =
                format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}");
            connection.execute_batch(&format!("BEGIN; {schema} {marks}; COMMIT"))?;
        }
        connection.pragma_update(None, "wal_autocheckpoint", LOG_PAGES)?;
        if let Some(bytes) = max_bytes {
            let page: u32 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
            let pages = u32::try_from(bytes / u64::from(page)).unwrap_or(u32::MAX);
            connection.pragma_update(None, "max_page_count", pages.max(1))?;
        }
        Ok(Self { connection, _lock: Some(lock) })
    }

    fn column<T: FromSql>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<T>, JournalError> {
        let mut statement = self.connection.prepare_cached(query)?;
        Ok(statement.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn number(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Option<u64>, JournalError> {
        Ok(self.column::<Option<i64>>(query, parameters)?.pop().flatten().map(i64::cast_unsigned))
    }

    fn detail_at<T: serde::de::DeserializeOwned>(&self, position: u64) -> Result<T, JournalError> {
        let text = self.column::<String>(
            "SELECT detail FROM records WHERE position = ?",
            [position.cast_signed()],
        )?;
        serde_json::from_str(&text.concat()).map_err(|why| JournalError::damaged(position, why))
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn unreadable(table: &str, error: serde_json::Error) -> JournalError {
    JournalError::Storage(format!("its `{table}` table is damaged: {error}").into())
}

#[inline]
fn read_row<'a>(stored: &'a rusqlite::Row<'_>) -> Result<Row<'a>, JournalError> {
    let position = stored.get::<_, i64>(0)?.cast_unsigned();
    let wrong = |column: usize| {
        let name = COLUMNS.split(", ").nth(column).unwrap_or_default();
        JournalError::damaged(position, format!("its `{name}` is of the wrong type"))
    };
    let number = |column| stored.get_ref_unwrap(column).as_i64().map_err(|_| wrong(column));
    let text = |column| match stored.get_ref_unwrap(column) {
        ValueRef::Null => Ok(""),
        value => value.as_str().map_err(|_| wrong(column)),
    };
    Ok(Row {
        position,
        enactment: number(1)?.cast_unsigned(),
        sequence: number(2)?.cast_unsigned(),
        time: Time::from_micros(number(3)?),
        kind: text(4)?.parse().map_err(|why| JournalError::damaged(position, why))?,
        role: text(5)?,
        name: text(6)?,
        fields: text(7)?,
        detail: text(8)?,
        hash: stored.get_ref_unwrap(9).as_blob().map_err(|_| wrong(9))?,
    })
}

impl Backend for Sqlite {
    fn commit(&mut self, rows: &[(Row<'_>, bool)], lines: &Lines) -> Result<(), JournalError> {
        let transaction = self.connection.transaction()?;
        write::insert(&transaction, rows)?;
        write::index(&transaction, rows, lines)?;
        Ok(transaction.commit()?)
    }

    fn scan(&mut self, only: Option<&[u64]>, visit: Visit<'_>) -> Result<(), JournalError> {
        let filter =
            if only.is_some() { "WHERE enactment IN (SELECT value FROM json_each(?))" } else { "" };
        let mut statement = self
            .connection
            .prepare_cached(&format!("SELECT {COLUMNS} FROM records {filter} ORDER BY position"))?;
        let wanted = only.map(|numbers| json!(numbers).to_string());
        let mut rows = statement.query(rusqlite::params_from_iter(wanted))?;
        while let Some(stored) = rows.next()?
            && visit(&read_row(stored)?)?
        {}
        Ok(())
    }

    fn tail(&mut self) -> Result<Tail, JournalError> {
        let latest = "SELECT hash FROM records WHERE enactment = 0 ORDER BY position DESC LIMIT 1";
        let effects = self.column::<String>("SELECT effect FROM outbox ORDER BY place", [])?;
        let effects =
            effects.iter().map(|effect| serde_json::from_str(effect)).collect::<Result<_, _>>();
        let open =
            self.column::<i64>("SELECT enactment FROM open_enactments ORDER BY enactment", [])?;
        Ok(Tail {
            position: self.number("SELECT max(position) FROM records", [])?.unwrap_or(0),
            number: self.number("SELECT max(enactment) FROM records", [])?.unwrap_or(0),
            editions: self.number("SELECT count(*) FROM editions", [])?.unwrap_or(0) as usize,
            hash: self
                .connection
                .query_one(latest, [], |row| row.get(0))
                .optional()?
                .unwrap_or_default(),
            open: open.into_iter().map(i64::cast_unsigned).collect(),
            effects: effects.map_err(|error| unreadable("outbox", error))?,
        })
    }

    fn edition(&mut self, index: usize) -> Result<Plan, JournalError> {
        let position =
            self.number("SELECT position FROM editions WHERE edition = ?", [index as i64 + 1])?;
        self.detail_at(
            position.ok_or_else(|| JournalError::Missing(format!("edition {}", index + 1)))?,
        )
    }

    fn belief(&mut self, agent: &str, belief: &str) -> Result<Option<StoredBelief>, JournalError> {
        let declared = "SELECT position FROM declared_beliefs WHERE agent = ? AND belief = ?";
        let Some(position) = self.number(declared, [agent, belief])? else { return Ok(None) };
        let rows = self.column::<String>(
            "SELECT row FROM beliefs WHERE agent = ? AND belief = ?",
            [agent, belief],
        )?;
        let rows = rows.iter().map(|row| serde_json::from_str(row)).collect::<Result<_, _>>();
        let rows = rows.map_err(|error| unreadable("beliefs", error))?;
        Ok(Some(StoredBelief { columns: self.detail_at::<Detail>(position)?.columns, rows }))
    }

    fn keyed(&mut self, key: &str) -> Result<Option<u64>, JournalError> {
        self.number("SELECT enactment FROM start_keys WHERE key = ?", [key])
    }

    fn enactment_at(&mut self, position: u64) -> Result<Option<u64>, JournalError> {
        self.number("SELECT enactment FROM records WHERE position = ?", [position.cast_signed()])
    }
}
