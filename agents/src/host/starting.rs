//! Starting an enactment, and finding one again.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use handsel_engine::Unknown;
use smol_str::SmolStr;
use uuid::Uuid;

use super::recovery::from_archive;
use super::{EnactmentHandle, Host};
use crate::ledger::{Birth, Cell, Clerk};
use crate::refused::{Refused, check_id};

/// How an enactment is to begin.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Start {
    players: Vec<(SmolStr, SmolStr)>,
    until_quiet: bool,
    key: Option<SmolStr>,
}

impl Start {
    pub fn new() -> Self {
        Self::default()
    }

    /// Has an agent play a role. Any other name is taken by the role's usual player, in or outside.
    pub fn player(mut self, role: &str, name: &str) -> Self {
        self.players.push((role.into(), name.into()));
        self
    }

    /// Ends it once every agent waits with no timer set, as [`Host::run`] does.
    pub fn until_quiet(self) -> Self {
        Self { until_quiet: true, ..self }
    }

    /// Makes a retry safe: a second start under this key gives the first one's enactment, or a
    /// conflict if it names other players. Without a journal, a key is forgotten with its
    /// enactment.
    pub fn key(self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self }
    }
}

impl Host {
    pub async fn start(&self) -> Result<EnactmentHandle, Refused> {
        self.start_with(Start::new()).await
    }

    pub async fn start_with(&self, start: Start) -> Result<EnactmentHandle, Refused> {
        self.shared().ensure_running()?;
        check_id(start.key.as_ref())?;
        let cell = self.transact(|clerk| {
            let Some(key) = &start.key else { return self.begin(clerk, &start) };
            let mut keyed = self.shared().store.keyed.lock();
            if let Some(cell) = keyed
                .get(key)
                .cloned()
                .map_or_else(|| self.archived_under(key), |it| Ok(Some(it)))?
            {
                drop(keyed);
                return self
                    .begun_alike(clerk, &cell, &start)
                    .then_some(cell)
                    .ok_or(Refused::Conflict { id: key.clone() });
            }
            self.begin(clerk, &start).inspect(|cell| drop(keyed.insert(key.clone(), cell.clone())))
        });
        Ok(EnactmentHandle { host: self.clone(), cell: cell.await? })
    }

    fn begin(&self, clerk: &mut Clerk<'_>, start: &Start) -> Result<Arc<Cell>, Refused> {
        let shared = self.shared();
        let players = start
            .players
            .iter()
            .map(|(role, name)| Ok((self.protocol().role(role)?, name.clone())));
        let cast = shared.edition().cast_with(players.collect::<Result<Vec<_>, Unknown>>()?)?;
        let number = shared.reserve(1, start.until_quiet)?.start;
        let dice = shared.dice.with(shared.gauges.begun_by_host.fetch_add(1, Ordering::Relaxed));
        Ok(clerk.begin(Birth::new(number, dice, cast, start.until_quiet), |desk| {
            if start.key.is_some() {
                desk.entry.extras().key.clone_from(&start.key);
            }
            desk.cell.clone()
        }))
    }

    fn archived_under(&self, key: &str) -> Result<Option<Arc<Cell>>, Refused> {
        let Some(scribe) = &self.shared().scribe else { return Ok(None) };
        let number = scribe.look_up(|archive| archive.keyed(key))?;
        number.map_or(Ok(None), |number| from_archive(self.shared(), number))
    }

    fn begun_alike(&self, clerk: &mut Clerk<'_>, cell: &Arc<Cell>, start: &Start) -> bool {
        clerk.attend(cell.clone(), |desk| {
            let (protocol, cast) = (&desk.edition.protocol, desk.entry.cast(desk.edition));
            let mut wanted: Vec<_> =
                desk.edition.cast.parties.iter().map(|party| &party.name).collect();
            let mut players = start.players.iter();
            players.all(|(role, name)| protocol.role(role).map(|role| wanted[role] = name).is_ok())
                && cast.iter().map(|party| &party.name).eq(wanted)
        })
    }

    /// An enactment that is open or lately ended, or with a journal, any.
    pub async fn enactment(&self, id: Uuid) -> Result<EnactmentHandle, Refused> {
        let shared = self.shared();
        let cell = match shared.store.get(id) {
            Some(cell) => Some(cell),
            None => from_archive(shared, crate::id::number_of(id))?
                .filter(|it| it.id == id && it.entry.lock().ending.is_some()),
        };
        Ok(EnactmentHandle { host: self.clone(), cell: cell.ok_or(Refused::NoSuchEnactment(id))? })
    }
}
