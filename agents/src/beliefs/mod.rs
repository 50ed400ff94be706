//! What one agent believes, across all of its enactments.

mod waiters;

use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::LazyLock;

use handsel_engine::Value;
use handsel_engine::rules::Belief;
use serde_json::Value as Json;
use smol_str::SmolStr;

pub(crate) use self::waiters::{Interests, Waiter, Waiters};
use crate::record::BeliefChange;
use crate::refused::Refused;

pub(crate) type Row = Box<[Value]>;

/// A position among an agent's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableId(pub usize);

/// A change that a rule or the host wants.
pub(crate) enum Edit {
    Add(TableId, Row),
    /// Removes every row that matches. `None` matches any value.
    Remove(TableId, Vec<Option<Value>>),
}

pub(crate) fn fits(pattern: &[Option<Value>], row: &[Value]) -> bool {
    pattern.iter().zip(row).all(|(wanted, value)| wanted.as_ref().is_none_or(|it| it == value))
}

/// As they are declared, such as `item: text, price: money`.
pub(crate) fn columns(belief: &Belief) -> String {
    let columns = belief.columns.iter().map(|column| format!("{}: {}", column.name, column.ty));
    columns.collect::<Vec<_>>().join(", ")
}

fn change(agent: &SmolStr, belief: &Belief, row: &Row, added: bool) -> BeliefChange {
    let row = row.iter().map(Value::to_json).collect();
    BeliefChange { agent: agent.clone(), belief: belief.name.clone(), row, added }
}

struct Table {
    belief: Belief,
    rows: BTreeSet<Row>,
}

#[derive(Default)]
pub(crate) struct Beliefs {
    agent: SmolStr,
    tables: Vec<Table>,
    /// Counts changes, so that a slow decision can tell whether it still stands.
    version: u64,
    pub waiters: Waiters,
}

impl Beliefs {
    /// Those of an agent that declares none.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Beliefs> = LazyLock::new(Beliefs::default);
        &NONE
    }

    pub fn of(agent: SmolStr) -> Self {
        Self { agent, ..Self::default() }
    }

    /// Editions share a table by its name. `None` if it is there with other columns.
    pub fn declare(&mut self, belief: &Belief) -> Option<TableId> {
        let known = self.tables.iter().position(|table| table.belief.name == belief.name);
        let position = known.unwrap_or_else(|| {
            self.tables.reserve_exact(1);
            self.tables.push(Table { belief: belief.clone(), rows: BTreeSet::new() });
            self.tables.len() - 1
        });
        (self.tables[position].belief.columns == belief.columns).then_some(TableId(position))
    }

    /// Each with its name and its columns.
    pub fn tables(&self) -> impl Iterator<Item = (TableId, SmolStr, String)> {
        let tables = self.tables.iter().enumerate();
        tables.map(|(position, Table { belief, .. })| {
            (TableId(position), belief.name.clone(), columns(belief))
        })
    }

    pub fn as_additions(&self, table: TableId) -> Vec<BeliefChange> {
        let Table { belief, rows } = &self.tables[table.0];
        rows.iter().map(|row| change(&self.agent, belief, row, true)).collect()
    }

    pub fn table(&self, name: &str) -> Result<TableId, Refused> {
        let names = || self.tables.iter().map(|table| table.belief.name.as_str());
        let position = names().position(|each| each == name);
        Ok(TableId(position.ok_or_else(|| handsel_engine::Unknown::new("belief", name, names()))?))
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// A JSON array as a row of `table`.
    pub fn row(&self, table: TableId, row: &Json) -> Result<Row, Refused> {
        let Belief { name, columns } = &self.tables[table.0].belief;
        let values = row.as_array().filter(|values| values.len() == columns.len());
        let values =
            values.ok_or(Refused::NotARow { belief: name.clone(), columns: columns.len() })?;
        let typed = values.iter().zip(columns.iter()).map(|(value, column)| {
            let (owner, name) = (name.clone(), column.name.clone());
            Value::from_json(value, column.ty).map_err(|error| Refused::Value {
                owner,
                name,
                error,
            })
        });
        typed.collect()
    }

    /// The rows that match, in order. Leading columns with a value are looked up, not scanned.
    pub fn matching<'a>(
        &'a self,
        table: TableId,
        pattern: &'a [Option<Value>],
    ) -> impl Iterator<Item = &'a Row> {
        let prefix: smallvec::SmallVec<[Value; 2]> =
            pattern.iter().map_while(Clone::clone).collect();
        let from = (Bound::Included(prefix.as_slice()), Bound::Unbounded);
        let rows = self.tables[table.0].rows.range::<[Value], _>(from);
        rows.take_while(move |row| row.starts_with(&prefix)).filter(move |row| fits(pattern, row))
    }

    /// Makes the edits in order, and tells `note` of each row that came or went.
    pub fn apply(&mut self, edits: Vec<Edit>, mut note: Option<&mut Vec<BeliefChange>>) {
        for edit in edits {
            let (table, rows, added) = match edit {
                Edit::Add(table, row) => (table, vec![row], true),
                Edit::Remove(table, pattern) => {
                    (table, self.matching(table, &pattern).cloned().collect(), false)
                }
            };
            let Table { belief, rows: held } = &mut self.tables[table.0];
            for row in rows {
                if if added { held.insert(row.clone()) } else { held.remove(&row) } {
                    self.version += 1;
                    if let Some(note) = &mut note {
                        note.push(change(&self.agent, belief, &row, added));
                    }
                    self.waiters.changed(table, row, added);
                }
            }
        }
    }

    /// The next seat whose rules a change may have freed.
    pub fn next_waiter(&mut self) -> Option<Waiter> {
        self.waiters.next(|table, row| self.tables[table.0].rows.contains(row))
    }
}
