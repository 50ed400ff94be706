//! Rebuilding every state from a journal with the step function alone. No policy is asked.

use handsel_engine::{
    Consequences, DEFAULT_CACHE_BYTES, Enactment, Event, Fields, Graph, Message, Move, Time, Value,
};
use rustc_hash::FxHashMap;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use uuid::Uuid;

use super::row::{Detail, Gist};
use super::{Chains, Cut, JournalError, Kind, Plan, Reader, Row};
use crate::edition::Edition;
use crate::ledger::{Entry, TROUBLED_KEPT};
use crate::record::Record;
use crate::summary::{Summary, Tally};

/// Which records to go through. By default, all.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The numbers of the enactments. Empty for all.
    pub enactments: Vec<u64>,
    /// The position of the last record.
    pub through: Option<u64>,
    /// Each enactment stops before its first record after this time.
    pub until: Option<Time>,
}

/// One record, and how its enactment stands after it.
pub struct Moment<'a> {
    pub row: &'a Row<'a>,
    /// `None` for the host's own records.
    pub standing: Option<Standing<'a>>,
}

#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub id: Uuid,
    /// Counts the journal's editions from 0.
    pub edition: usize,
    pub graph: &'a Graph,
    pub enactment: &'a Enactment,
    /// The move that the record is of, if it is of one, and what that did.
    pub step: Option<(Move<'a>, &'a Consequences)>,
    /// Whether this is the enactment's last record.
    pub closes: bool,
}

impl Moment<'_> {
    /// `None` for a record that is about no enactment.
    pub fn record(&self) -> Result<Option<Record>, JournalError> {
        self.row.record(self.standing.map_or(Uuid::nil(), |standing| standing.id))
    }
}

#[derive(Debug)]
pub struct Replayed {
    /// Of the enactments that were over by the last record read.
    pub summary: Summary,
    pub cut: Option<Cut>,
}

struct Open {
    id: Uuid,
    edition: usize,
    entry: Entry,
    /// It has passed the selection's time.
    is_stopped: bool,
}

struct Loaded {
    edition: Edition,
    graph: Graph,
    tally: Tally,
}

/// All that is kept from one record to the next. It grows only with the enactments open at once.
#[derive(Default)]
pub(super) struct Rebuilding {
    pub plans: Vec<Plan>,
    /// Compiled when first needed.
    loaded: Vec<Option<Loaded>>,
    open: FxHashMap<u64, Box<Open>>,
    spare: Option<Box<Open>>,
    chains: Chains,
    /// The selected enactments that have been met.
    met: Vec<u64>,
    troubled: Vec<u64>,
    failures: (u64, Option<String>),
    pub last: u64,
    latest: Option<Time>,
    pub cut: Option<Cut>,
}

impl Reader {
    /// Checks the hash chains and rebuilds each state, showing each selected record to `visit`.
    pub fn replay(
        &mut self,
        selection: &Selection,
        visit: impl FnMut(&Moment<'_>) -> Result<(), JournalError>,
    ) -> Result<Replayed, JournalError> {
        let (rebuilt, mut summary) = (self.rebuild(selection, visit)?, Summary::default());
        for Loaded { edition, tally, .. } in rebuilt.loaded.iter().flatten() {
            tally.add_to(&mut summary, &edition.protocol);
        }
        summary.open = rebuilt.open.len() as u64;
        (summary.policy_failures, summary.first_policy_failure) = rebuilt.failures;
        if !rebuilt.troubled.is_empty() {
            let selection = Selection {
                enactments: rebuilt.troubled,
                through: Some(rebuilt.last),
                ..*selection
            };
            for history in self.histories(&selection)? {
                summary.troubled.push(history.scene_at(rebuilt.latest)?.report());
            }
        }
        Ok(Replayed { summary, cut: rebuilt.cut })
    }

    /// [`Reader::replay`] without the summary. Says whether the file is cut short.
    pub fn walk(
        &mut self,
        selection: &Selection,
        visit: impl FnMut(&Moment<'_>) -> Result<(), JournalError>,
    ) -> Result<Option<Cut>, JournalError> {
        self.rebuild(selection, visit).map(|rebuilt| rebuilt.cut)
    }

    pub(super) fn rebuild(
        &mut self,
        selection: &Selection,
        mut visit: impl FnMut(&Moment<'_>) -> Result<(), JournalError>,
    ) -> Result<Rebuilding, JournalError> {
        let only: Vec<_> = selection.enactments.iter().copied().chain([0]).collect();
        let only = Some(only.as_slice()).filter(|only| only.len() > 1);
        let (mut state, has_no_gaps) = (Rebuilding::default(), self.is_whole && only.is_none());
        let cut = self.scan(only, &mut |row| {
            if selection.through.is_some_and(|last| row.position > last) {
                return Ok(false);
            }
            state
                .chains
                .verify(row)
                .or_else(|damage| state.check_order(row, has_no_gaps).and(Err(damage)))?;
            state.check_order(row, has_no_gaps)?;
            state.last = row.position;
            match row.enactment {
                0 => state.of_host(row, selection, &mut visit),
                _ => state.of_enactment(row, selection, &mut visit),
            }?;
            Ok(selection.through != Some(row.position))
        })?;
        match selection.enactments.iter().find(|number| !state.met.contains(number)) {
            Some(number) => Err(JournalError::Missing(format!("enactment {number}"))),
            None => Ok(Rebuilding { cut, ..state }),
        }
    }
}

impl Rebuilding {
    #[inline]
    fn check_order(&self, row: &Row<'_>, has_no_gaps: bool) -> Result<(), JournalError> {
        match row.position.checked_sub(self.last) {
            None | Some(0) => Err(row.damaged(format!("it comes after record {}", self.last))),
            Some(2..) if has_no_gaps => Err(JournalError::damaged(
                self.last + 1,
                format!("it is missing; the next is {}", row.position),
            )),
            Some(_) => Ok(()),
        }
    }

    fn of_host(
        &mut self,
        row: &Row<'_>,
        selection: &Selection,
        visit: &mut impl FnMut(&Moment<'_>) -> Result<(), JournalError>,
    ) -> Result<(), JournalError> {
        if row.kind == Kind::Edition {
            self.plans.push(row.parse(row.detail)?);
            self.loaded.push(None);
        }
        if row.kind == Kind::PolicyFailed && selection.until.is_none_or(|until| row.time <= until) {
            let number =
                row.parse::<Gist>(row.detail)?.id.map(crate::id::number_of).unwrap_or_default();
            if selection.enactments.is_empty() || selection.enactments.contains(&number) {
                count_failure(&mut self.failures, row)?;
            }
        }
        visit(&Moment { row, standing: None })
    }

    fn begin(&mut self, row: &Row<'_>) -> Result<(), JournalError> {
        let Gist { id, edition, .. } = row.parse(row.detail)?;
        let id = id.filter(|id| crate::id::number_of(*id) == row.enactment);
        let (id, edition) = (
            id.ok_or_else(|| row.damaged("its id is not its enactment's"))?,
            edition.wrapping_sub(1),
        );
        let loaded =
            self.loaded.get_mut(edition).ok_or_else(|| row.damaged("its edition is missing"))?;
        let Loaded { graph, .. } = match loaded {
            Some(loaded) => loaded,
            None => {
                let graph = self.plans[edition].graph(edition, DEFAULT_CACHE_BYTES)?;
                loaded.insert(Loaded {
                    edition: Edition::bare(graph.clone(), &self.plans[edition]),
                    tally: Tally::new(graph.protocol()),
                    graph,
                })
            }
        };
        let dice = crate::id::dice(id);
        let open = match self.spare.take().filter(|spare| spare.edition == edition) {
            Some(mut spare) => {
                spare.entry.renew(graph, dice, row.time);
                (spare.id, spare.is_stopped) = (id, false);
                spare
            }
            None => Box::new(Open {
                id,
                edition,
                entry: Entry::new(graph, dice, row.time),
                is_stopped: false,
            }),
        };
        self.open
            .insert(row.enactment, open)
            .map_or(Ok(()), |_| Err(row.damaged("its enactment has already begun")))
    }

    #[inline]
    fn of_enactment(
        &mut self,
        row: &Row<'_>,
        selection: &Selection,
        visit: &mut impl FnMut(&Moment<'_>) -> Result<(), JournalError>,
    ) -> Result<(), JournalError> {
        let is_late = selection.until.is_some_and(|until| row.time > until);
        if row.kind == Kind::Started {
            self.met.extend(Some(row.enactment).filter(|_| !selection.enactments.is_empty()));
            if !is_late {
                self.begin(row)?;
            }
        }
        let gist: Option<Gist> = matches!(row.kind, Kind::Ended | Kind::Closed)
            .then(|| row.parse(row.detail))
            .transpose()?;
        let closes = gist.as_ref().is_some_and(|gist| !gist.lingers);
        if closes {
            self.chains.close(row.enactment);
        }
        let open = match self.open.get_mut(&row.enactment) {
            Some(open) => open,
            None if selection.until.is_some() => return Ok(()),
            None => return Err(row.damaged("its enactment is not open")),
        };
        open.is_stopped |= is_late;
        if open.is_stopped {
            return Ok(());
        }
        self.latest = self.latest.max(Some(row.time));
        let Loaded { edition, graph, tally } =
            self.loaded[open.edition].as_mut().expect("it was loaded at the start");
        graph.refresh();
        let mut fields = Fields::new();
        let step = step_of(row, graph, &open.entry.enactment, &mut fields)?;
        let advance =
            |step| open.entry.advance(edition, graph, step, row.time).map(|(done, _)| (step, done));
        let step = step
            .map(advance)
            .transpose()
            .map_err(|why| row.damaged(format!("its move is refused: {why}")))?;
        if row.kind == Kind::PolicyFailed {
            count_failure(&mut self.failures, row)?;
        }
        if let Some(gist) = gist {
            open.entry.ending = gist.ending;
        }
        let (id, enactment) = (open.id, &open.entry.enactment);
        visit(&Moment {
            row,
            standing: Some(Standing { id, edition: open.edition, graph, enactment, step, closes }),
        })?;
        if closes {
            if tally.count(graph, &open.entry, id) {
                self.troubled.insert(
                    self.troubled.partition_point(|kept| *kept < row.enactment),
                    row.enactment,
                );
                self.troubled.truncate(TROUBLED_KEPT);
            }
            self.spare = self.open.remove(&row.enactment);
        }
        Ok(())
    }
}

fn count_failure(
    (count, first): &mut (u64, Option<String>),
    row: &Row<'_>,
) -> Result<(), JournalError> {
    *count += 1;
    if first.is_none() {
        *first = Some(row.parse::<Detail>(row.detail)?.why);
    }
    Ok(())
}

#[inline]
fn step_of<'f>(
    row: &Row<'_>,
    graph: &Graph,
    enactment: &Enactment,
    fields: &'f mut Fields,
) -> Result<Option<Move<'f>>, JournalError> {
    let protocol = graph.protocol();
    match row.kind {
        Kind::Sent => {
            let message = protocol.message(row.name).map_err(|why| row.damaged(why))?;
            if !row.fields.is_empty() {
                let read = FieldsOf(&protocol.messages()[message], fields);
                serde_json::Deserializer::from_str(row.fields)
                    .deserialize_map(read)
                    .map_err(|why| row.damaged(why))?;
            }
            Ok(Some(Move::Send(message, fields)))
        }
        Kind::TimedOut => {
            let mut running = enactment.node(graph).timeouts().iter();
            let timeout =
                running.find(|timeout| protocol.event_name(Event::Timeout(**timeout)) == row.name);
            Ok(Some(Move::Timeout(
                *timeout.ok_or_else(|| row.damaged("its deadline is not running"))?,
            )))
        }
        _ => Ok(None),
    }
}

/// Reads a message's fields straight into their slots.
struct FieldsOf<'a>(&'a Message, &'a mut Fields);

impl<'de> Visitor<'de> for FieldsOf<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object of fields")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self(message, fields) = self;
        fields.extend(message.fields.iter().map(|_| None));
        // A field's name has nothing to escape, so it can be borrowed.
        while let Some((name, json)) = map.next_entry::<&str, _>()? {
            let position = message.field(name).map_err(de::Error::custom)?;
            fields[position] = Some(
                Value::from_json(&json, message.fields[position].ty).map_err(de::Error::custom)?,
            );
        }
        Ok(())
    }
}
