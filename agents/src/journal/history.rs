//! One enactment's past, from which it can be looked at again or played on.

use std::collections::BTreeMap;
use std::sync::Arc;

use handsel_engine::{Module, Protocol, RoleId, Time};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use uuid::Uuid;

use super::row::{Detail, Gist};
use super::{
    Backend, Chains, JournalError, Kind, Moment, Plan, Reader, Row, Selection, StoredBelief,
};
use crate::hold::Hold;
use crate::ledger::{Cell, Clerk, Desk};
use crate::record::Record;
use crate::report::Report;
use crate::shared::Shared;

/// An enactment's records, each with its position. The first is its start.
#[derive(Clone, Default)]
pub(crate) struct Past {
    pub edition: usize,
    pub records: Vec<(u64, Record)>,
}

impl Past {
    /// Reads and verifies one enactment's chain. `None` if there is no such enactment.
    pub fn load(
        backend: &mut dyn Backend,
        number: u64,
        chains: &mut Chains,
    ) -> Result<Option<Self>, JournalError> {
        let mut past = Self::default();
        backend.scan(Some(&[number]), &mut |row| {
            chains.verify(row).and_then(|()| past.push(row)).map(|()| true)
        })?;
        Ok(Some(past).filter(|past| !past.records.is_empty()))
    }

    fn push(&mut self, row: &Row<'_>) -> Result<(), JournalError> {
        if self.records.is_empty() != (row.kind == Kind::Started) {
            return Err(row.damaged("an enactment's first record, and no other, must be its start"));
        }
        if row.kind == Kind::Started {
            self.edition = row.parse::<Gist>(row.detail)?.edition.wrapping_sub(1);
        }
        let id = self.records.first().map_or(Uuid::nil(), |(_, start)| start.enactment);
        self.records.extend(row.record(id)?.map(|record| (row.position, record)));
        Ok(())
    }

    pub fn start(&self) -> &Record {
        &self.records[0].1
    }
}

/// By agent and belief: its columns, and each row as JSON text.
type Believed = FxHashMap<(SmolStr, SmolStr), (String, IndexSet<String>)>;

/// One enactment up to some record, with its protocol, its agents and what they believed then.
#[derive(Clone)]
pub struct History {
    pub(crate) past: Past,
    pub(crate) plan: Plan,
    protocol: Arc<Protocol>,
    /// `None` if the journal has beliefs, and lacks records that may have changed them.
    beliefs: Option<Arc<Believed>>,
}

impl Reader {
    /// An enactment through the record at this position, or to its last.
    pub fn history(&mut self, number: u64, through: Option<u64>) -> Result<History, JournalError> {
        let mut last = 0;
        if through.is_none() {
            self.scan(Some(&[number]), &mut |row| {
                last = row.position;
                Ok(true)
            })?;
        }
        let selection =
            Selection { enactments: vec![number], through: through.or(Some(last)), until: None };
        self.histories(&selection)?
            .pop()
            .ok_or_else(|| JournalError::Missing(format!("enactment {number}")))
    }

    pub(super) fn histories(
        &mut self,
        selection: &Selection,
    ) -> Result<Vec<History>, JournalError> {
        let (mut pasts, mut has_beliefs) = (BTreeMap::<u64, (Past, Arc<Protocol>)>::new(), false);
        let rebuilt = self.rebuild(selection, |moment| {
            has_beliefs |= moment.row.kind == Kind::Declared;
            let Some(standing) = moment.standing else { return Ok(()) };
            let new = || (Past::default(), standing.graph.protocol().clone());
            pasts.entry(moment.row.enactment).or_insert_with(new).0.push(moment.row)
        })?;
        let beliefs = match (has_beliefs, self.is_whole) {
            (false, _) => Some(Arc::default()),
            (true, true) => Some(Arc::new(self.beliefs(selection)?)),
            (true, false) => None,
        };
        let histories = pasts.into_values().map(|(past, protocol)| History {
            plan: rebuilt.plans[past.edition].clone(),
            beliefs: beliefs.clone(),
            protocol,
            past,
        });
        Ok(histories.collect())
    }

    /// Any enactment may have changed them, so this looks at every record.
    fn beliefs(&mut self, selection: &Selection) -> Result<Believed, JournalError> {
        let mut believed = Believed::default();
        self.rebuild(
            &Selection { through: selection.through, ..Selection::default() },
            |&Moment { row, .. }| {
                if row.kind == Kind::Declared {
                    let columns = row.parse::<Detail>(row.detail)?.columns;
                    believed.insert((row.role.into(), row.name.into()), (columns, IndexSet::new()));
                }
                for change in row
                    .beliefs()?
                    .into_iter()
                    .filter(|_| selection.until.is_none_or(|it| row.time <= it))
                {
                    let (_, rows) = believed.entry((change.agent, change.belief)).or_default();
                    let text = serde_json::Value::from(change.row).to_string();
                    let _ = if change.added { rows.insert(text) } else { rows.swap_remove(&text) };
                }
                Ok(())
            },
        )?;
        Ok(believed)
    }
}

impl History {
    /// The protocol that it began under.
    pub fn protocol(&self) -> &Arc<Protocol> {
        &self.protocol
    }

    /// The files that the protocol was compiled from.
    pub fn module(&self) -> Module {
        self.plan.module()
    }

    /// Each with its position in the journal.
    pub fn records(&self) -> &[(u64, Record)] {
        &self.past.records
    }

    /// The time of its last record.
    pub fn time(&self) -> Time {
        self.records().last().map_or(Time::EPOCH, |(_, record)| record.time)
    }

    /// False for an export of some records, if its agents have beliefs. It then cannot be forked,
    /// and its scene does not say why agents wait.
    pub fn has_all_beliefs(&self) -> bool {
        self.beliefs.is_some()
    }

    pub(crate) fn belief(&self, agent: &str, belief: &str) -> Option<StoredBelief> {
        let (columns, rows) = self.beliefs.as_ref()?.get(&(agent.into(), belief.into()))?;
        let rows = rows.iter().filter_map(|row| serde_json::from_str(row).ok()).collect();
        Some(StoredBelief { columns: columns.clone(), rows })
    }

    /// The enactment as it stood, with its agents' rules armed as they were. Nothing runs in it.
    pub fn scene(&self) -> Result<Scene, JournalError> {
        self.scene_at(None)
    }

    pub(super) fn scene_at(&self, time: Option<Time>) -> Result<Scene, JournalError> {
        let (shared, cell) = crate::host::stage(self, time.unwrap_or(self.time()))?;
        Ok(Scene { shared, cell, knows_why: self.has_all_beliefs() })
    }
}

/// See [`History::scene`].
pub struct Scene {
    shared: Shared,
    cell: Arc<Cell>,
    knows_why: bool,
}

impl Scene {
    pub fn report(&self) -> Report {
        let mut report = Report::of(&mut Clerk::new(&self.shared), &self.cell);
        report.waits.retain(|_| self.knows_why);
        report
    }

    /// Why the role's player was making no move, if the journal can tell.
    pub fn why(&self, role: RoleId) -> Option<Vec<Hold>> {
        let holds = |desk: &mut Desk<'_>, beliefs: Option<&_>| desk.holds(role, beliefs);
        self.knows_why.then(|| Clerk::new(&self.shared).attend_as(self.cell.clone(), role, holds))
    }
}
