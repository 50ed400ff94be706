//! One enactment, as its host handles it.

use std::sync::Arc;

use handsel_engine::Protocol;
use smol_str::SmolStr;
use uuid::Uuid;

use super::{Host, Player};
use crate::feed::{Audience, Subscription};
use crate::ledger::{Cell, Desk, Phase};
use crate::record::Ending;
use crate::refused::Refused;
use crate::report::Report;

/// A cloneable handle on one enactment, which sees everything in it.
#[derive(Clone)]
pub struct EnactmentHandle {
    pub(super) host: Host,
    pub(super) cell: Arc<Cell>,
}

impl std::fmt::Debug for EnactmentHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "enactment {}", self.id())
    }
}

impl EnactmentHandle {
    pub fn id(&self) -> Uuid {
        self.cell.id
    }

    pub fn protocol(&self) -> &Arc<Protocol> {
        &self.host.shared().edition_at(self.cell.edition).protocol
    }

    /// A handle that acts and sees only as this role.
    pub fn role(&self, role: &str) -> Result<Player, Refused> {
        Ok(Player { enactment: self.clone(), role: self.protocol().role(role)? })
    }

    pub async fn report(&self) -> Result<Report, Refused> {
        self.host.transact(|clerk| Ok(Report::of(clerk, &self.cell))).await
    }

    /// Ends it as it stands. Running deadlines stop, and the report names what is still owed.
    pub async fn end(&self) -> Result<Report, Refused> {
        self.host.shared().ensure_running()?;
        self.attend(|desk| {
            desk.end(Ending::Closed);
            Ok(())
        })
        .await?;
        self.ended().await
    }

    /// Waits for the end, and for the rules that fire straight after it.
    pub async fn ended(&self) -> Result<Report, Refused> {
        let is_over = |desk: &mut Desk<'_>| {
            let entry = &desk.entry;
            let lingers =
                entry.ending.is_some() && entry.is_at_rest() && entry.seats.next_wake().is_some();
            (entry.phase == Phase::Filed || lingers).then_some(Ok(()))
        };
        self.until(is_over).await?;
        self.report().await
    }

    /// Its records from now on, with all fields and decisions.
    pub fn subscribe(&self) -> Subscription {
        self.subscribe_as(None)
    }

    pub(super) fn subscribe_as(&self, role: Option<SmolStr>) -> Subscription {
        let mut entry = self.cell.entry.lock();
        let records = match entry.phase {
            Phase::Filed => Audience::default().subscribe(),
            Phase::Live | Phase::Retired => {
                entry.extras().audience.get_or_insert_default().subscribe()
            }
        };
        let viewer = role.map(|role| (self.cell.edition, role));
        Subscription { host: self.host.clone(), records, viewer }
    }

    pub(super) async fn attend<T>(
        &self,
        work: impl FnOnce(&mut Desk<'_>) -> Result<T, Refused>,
    ) -> Result<T, Refused> {
        self.host.transact(|clerk| clerk.attend(self.cell.clone(), work)).await
    }

    /// Looks again at each change, until `outcome` gives one. It must give one for a filed
    /// enactment.
    pub(super) async fn until<T>(
        &self,
        mut outcome: impl FnMut(&mut Desk<'_>) -> Option<Result<T, Refused>>,
    ) -> Result<T, Refused> {
        let shared = self.host.shared();
        loop {
            let looked = self.attend(|desk| {
                Ok(outcome(desk).ok_or_else(|| {
                    desk.entry.extras().audience.get_or_insert_default().changed.subscribe()
                }))
            });
            match looked.await? {
                Ok(outcome) => return outcome,
                Err(mut changes) => tokio::select! {
                    biased;
                    _ = changes.changed() => {}
                    () = shared.closed() => shared.ensure_running()?,
                },
            }
        }
    }
}
