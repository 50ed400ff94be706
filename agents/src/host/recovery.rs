//! Putting a host together: afresh, from its journal, or from one enactment's history.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use handsel_engine::{DEFAULT_CACHE_BYTES, Graph, Regime, RoleId, Time};
use smol_str::SmolStr;

use super::builder::{BuildError, Builder};
use super::casting::Casting;
use super::company::Company;
use crate::clock::Clock;
use crate::edition::{Cast, Edition};
use crate::feed::Feed;
use crate::journal::{Backend, Chains, History, JournalError, Lines, Past, Plan, Scribe};
use crate::ledger::{Cell, Clerk, Phase, Purpose};
use crate::outbox::Effect;
use crate::record::Happening;
use crate::refused::Refused;
use crate::shared::{Settings, Shared};

/// Two connections to one journal.
pub(super) struct Journal {
    pub writer: Box<dyn Backend>,
    pub archive: Box<dyn Backend>,
}

#[derive(Default)]
struct Recovered {
    /// The host's new records: its edition, and the beliefs that the journal has not met.
    lines: Lines,
    open: Vec<Past>,
    effects: Vec<Effect>,
    chains: Chains,
    position: u64,
    number: u64,
}

impl Builder {
    /// Nothing is written unless all of it succeeds.
    pub(super) fn assemble(mut self) -> Result<(Arc<Shared>, Option<Arc<Cell>>), BuildError> {
        let mut company = Company::default();
        let recast = self.casting.roles.clone();
        self.fork.iter().for_each(|history| self.casting.inherit(&history.plan, &self.protocol));
        let fresh = || Graph::with_cache_bytes(self.protocol.clone(), self.cache_bytes);
        let mut graph = self.graph.clone().unwrap_or_else(fresh);
        let inherited = self.fork.as_ref().map(|history| history.plan.regime.zone.clone());
        if let Some(zone) = self.zone.take().or(inherited) {
            graph = graph.under(Regime { zone, is_lenient: false });
        }
        self.casting.keeps_plans = self.has_journal();
        let (edition, plan) = self.casting.edition(graph, &mut company, true)?;
        if let Some(history) = &self.fork {
            if !history.has_all_beliefs() {
                return Err(BuildError::Fork(
                    "it has only some of the records, and so not what the agents believed".into(),
                ));
            }
            company.load_beliefs(|agent, belief| Ok(history.belief(agent, belief)))?;
        }
        let (mut journal, mut editions, mut recovered) =
            (self.open_journal()?, Vec::new(), Recovered::default());
        if let Some(Journal { writer, .. }) = &mut journal {
            (editions, recovered) = self.recover(&mut **writer, &plan, &mut company)?;
        }
        editions.push(OnceLock::from(edition));
        let (writer, archive) = journal.map(|it| (it.writer, it.archive)).unzip();
        let scribe =
            archive.map(|archive| Scribe::new(recovered.position, recovered.chains, archive));
        let agents = company.residents(&self.casting)?;
        let shared =
            Arc::new(Shared::new(self.settings, editions, agents, self.feed, self.effects, scribe));
        shared.gauges.begun.store(recovered.number, Ordering::Release);
        shared.gauges.begun_by_host.store(recovered.number, Ordering::Release);

        let mut clerk = Clerk::new(&shared);
        clerk.write(|lines, _| lines.append(&mut recovered.lines));
        recovered.effects.into_iter().for_each(|effect| clerk.post.effect(effect));
        let restored = recovered.open.iter().map(|past| restore(&mut clerk, past, past.edition));
        let mut cells = restored.collect::<Result<Vec<_>, _>>()?;
        let until_quiet = cells.iter().filter(|cell| cell.entry.lock().until_quiet).count();
        shared.gauges.open.store(cells.len(), Ordering::Release);
        shared.gauges.open_until_quiet.store(until_quiet, Ordering::Release);
        let forked = self
            .fork
            .map(|history| fork(&mut clerk, &history, &recast, self.is_seeded))
            .transpose()?;
        cells.extend(forked.clone());
        clerk.resume(cells);
        drop(clerk);
        if let Some((scribe, writer)) = shared.scribe.as_ref().zip(writer) {
            scribe.start(shared.clone(), writer).map_err(JournalError::from)?;
        }
        Ok((shared, forked))
    }

    /// Gives the earlier editions too, compiled if an open enactment is under them.
    fn recover(
        &self,
        backend: &mut dyn Backend,
        plan: &Plan,
        company: &mut Company,
    ) -> Result<(Vec<OnceLock<Edition>>, Recovered), BuildError> {
        let (tail, now) = (backend.tail()?, self.settings.clock.now());
        if self.fork.is_some() && tail.position > 0 {
            // The beliefs stored there would take the place of the history's.
            return Err(BuildError::Fork("a fork is recorded only in a new journal".into()));
        }
        if self.settings.lanes == 0 && tail.position > 0 {
            return Err(BuildError::UsedJournal);
        }
        let mut recovered = Recovered {
            effects: tail.effects,
            position: tail.position,
            number: tail.number,
            ..Recovered::default()
        };
        recovered.chains.resume(0, tail.hash);
        let latest =
            tail.editions.checked_sub(1).map(|latest| backend.edition(latest)).transpose()?;
        let earlier = tail.editions - usize::from(latest.as_ref() == Some(plan));
        if earlier == tail.editions {
            recovered.lines.edition(earlier, plan, now);
        }
        let editions: Vec<_> = std::iter::repeat_with(OnceLock::new).take(earlier).collect();
        for number in tail.open {
            let past = Past::load(backend, number, &mut recovered.chains)?
                .filter(|past| past.edition < tail.editions);
            let past = past.ok_or_else(|| {
                JournalError::Missing(format!("start for the open enactment {number}"))
            })?;
            if let Some(slot) = editions.get(past.edition).filter(|slot| slot.get().is_none()) {
                let plan = backend.edition(past.edition)?;
                if self.casting.makes_up_answers && !plan.is_play {
                    return Err(BuildError::LiveJournal(number));
                }
                let graph = plan.graph(past.edition, self.cache_bytes)?;
                let (edition, _) = Casting::of(&plan).edition(graph, company, false)?;
                company.hand_down(&self.casting.policies, &plan);
                slot.get_or_init(|| edition);
            }
            recovered.open.push(past);
        }
        for edition in (0..earlier).rev() {
            if company.has_unplaced_policies() {
                company.excuse_policies(&backend.edition(edition)?);
            }
        }
        for (agent, belief, columns, rows) in
            company.load_beliefs(|agent, belief| backend.belief(agent, belief))?
        {
            recovered.lines.believed(&agent, &belief, Some(columns), rows, now);
        }
        Ok((editions, recovered))
    }
}

/// The players that a past's start names, where they are not the usual ones.
fn cast(
    edition: &Edition,
    past: &Past,
    is_kept: impl Fn(&SmolStr, &SmolStr) -> bool,
) -> Result<Option<Arc<Cast>>, Refused> {
    let Happening::Started { players, .. } = &past.start().happening else { return Ok(None) };
    let players = players.iter().filter(|(role, name)| is_kept(role, name));
    let players =
        players.filter_map(|(role, name)| Some((edition.protocol.role(role).ok()?, name.clone())));
    edition.cast_with(
        players
            .filter(|(role, name): &(RoleId, _)| edition.cast.parties[role.index()].name != *name),
    )
}

fn restore(clerk: &mut Clerk<'_>, past: &Past, edition: usize) -> Result<Arc<Cell>, JournalError> {
    let cast = cast(clerk.shared.edition_at(edition), past, |_, _| true);
    let cast = cast.map_err(|why| JournalError::damaged(past.records[0].0, why))?;
    let restored = clerk.relive(past, (past.start().enactment, edition), cast, Purpose::Restore);
    restored.map_err(|(position, why)| JournalError::damaged(position, why))
}

/// Unless the host has a seed of its own, chance goes on as it would have.
fn fork(
    clerk: &mut Clerk<'_>,
    history: &History,
    recast: &[(SmolStr, Option<SmolStr>)],
    is_seeded: bool,
) -> Result<Arc<Cell>, BuildError> {
    let (shared, past) = (clerk.shared, &history.past);
    let is_kept = |role: &SmolStr, name: &SmolStr| {
        let usual = history.plan.cast.get(role).and_then(Option::as_ref).unwrap_or(role);
        name != usual && recast.iter().all(|(recast, _)| recast != role)
    };
    let cast = cast(shared.edition(), past, is_kept)?;
    let number = shared.reserve(1, true)?.start;
    let draw = match is_seeded {
        true => {
            shared.dice.with(shared.gauges.begun_by_host.fetch_add(1, Ordering::Relaxed)).bits()
        }
        false => past.start().enactment.as_u64_pair().0,
    };
    let forked =
        clerk.relive(past, (crate::id::new(draw, number), shared.latest()), cast, Purpose::Fork);
    forked.map_err(|(position, why)| {
        BuildError::Fork(format!("record {position} cannot be taken again: {why}"))
    })
}

/// A host that never runs, around one enactment as it stood.
pub(crate) fn stage(history: &History, time: Time) -> Result<(Shared, Arc<Cell>), JournalError> {
    let unfit = |why: BuildError| JournalError::Edition {
        edition: history.past.edition + 1,
        why: why.to_string(),
    };
    let (mut company, mut casting) = (Company::default(), Casting::of(&history.plan));
    let (edition, _) = casting
        .edition(
            Graph::new(history.protocol().clone()).under(history.plan.regime.clone()),
            &mut company,
            false,
        )
        .map_err(unfit)?;
    company.load_beliefs(|agent, belief| Ok(history.belief(agent, belief))).map_err(unfit)?;
    let (settings, agents) = (
        Settings { clock: Clock::manual(time), ..Settings::default() },
        company.residents(&casting),
    );
    let shared = Shared::new(
        settings,
        vec![edition.into()],
        agents.map_err(unfit)?,
        Feed::default(),
        Default::default(),
        None,
    );
    let cell = restore(&mut Clerk::new(&shared), &history.past, 0)?;
    cell.entry.lock().phase = Phase::Filed;
    Ok((shared, cell))
}

/// An enactment that is over and has left memory.
pub(super) fn from_archive(shared: &Shared, number: u64) -> Result<Option<Arc<Cell>>, Refused> {
    let Some(scribe) = shared.scribe.as_ref().filter(|_| number > 0) else { return Ok(None) };
    let past = scribe.look_up(|archive| {
        let past = Past::load(archive, number, &mut Chains::default())?
            .filter(|past| past.edition <= shared.latest());
        if let Some(Past { edition, .. }) = past
            && shared.editions[edition].get().is_none()
        {
            let plan = archive.edition(edition)?;
            let graph = plan.graph(edition, DEFAULT_CACHE_BYTES)?;
            shared.editions[edition].get_or_init(|| Edition::bare(graph, &plan));
        }
        Ok(past)
    })?;
    let cell =
        past.map(|past| restore(&mut Clerk::new(shared), &past, past.edition)).transpose()?;
    Ok(cell.inspect(|cell| cell.entry.lock().phase = Phase::Filed))
}
