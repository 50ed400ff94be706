//! Who meets whom.

use std::sync::Arc;

use handsel_agents::{Matchmaker, Meeting};
use handsel_engine::{Protocol, RoleId, Unknown};
use handsel_policies::Dice;
use toml::Table;

use super::document::read;
use super::error::{Fault, Key};
use super::population::{Population, headcount};
use super::roster::Roster;
use super::schema::{Picking, Written};

/// How often a draw is repeated when it falls on someone who is already playing.
const REDRAWS: u64 = 32;

#[derive(Clone, Copy)]
enum Pick {
    Random,
    InTurn,
    /// With the other roles that are picked so, every combination in turn.
    AllPairs,
    /// On a ring, at most this far from the player of another role.
    Near(RoleId, usize),
}

#[derive(Clone)]
struct Seat {
    role: RoleId,
    from: Vec<String>,
    pick: Pick,
}

/// Those that are picked near others come last.
pub(super) struct Meetings {
    seats: Vec<Seat>,
    /// Taken in turn. The seats fill the roles that they leave out.
    listed: Arc<[Meeting]>,
    has_weights: bool,
}

/// The places that a seat picks from, in order.
struct Pool {
    seat: Seat,
    places: Vec<u32>,
    /// The running total of their weights, if any has one.
    weights: Vec<f64>,
}

impl Meetings {
    pub fn new(
        written: &Written,
        populations: &[Population],
        protocol: &Protocol,
    ) -> Result<Self, Fault> {
        for role in written.meet.keys() {
            protocol.role(role).map_err(Key::of("meet").at(role).blame())?;
        }
        for population in populations {
            let roles = protocol.role_names(population.roles);
            if roles.iter().all(|role| written.cast.contains_key(role.as_str())) {
                let name = &population.name;
                let why = format!("it would leave `{name}` nothing to play; set `{name}.agent`");
                return Err(Key::of("cast").at(&roles[0]).fault(why));
            }
        }
        let mut seats = Vec::new();
        for (position, name) in protocol.roles().iter().enumerate() {
            let (role, key) = (RoleId::new(position), Key::of("meet").at(name));
            let picking = match written.meet.get(name.as_str()) {
                _ if written.cast.contains_key(name.as_str()) => continue,
                Some(table) if table.is_table() => read(&key, table.clone())?,
                Some(from) => read(&key, Table::from_iter([("from".into(), from.clone())]).into())?,
                None if populations.iter().any(|it| it.roles.contains(role)) => Picking::default(),
                None => continue,
            };
            let mut able = populations.iter().filter(|it| it.roles.contains(role));
            let key = match able.next().filter(|_| !written.meet.contains_key(name.as_str())) {
                Some(population) => Key::of("population").at(&population.name),
                None => key,
            };
            seats.push(Seat::new(role, picking, populations, protocol).map_err(key.blame())?);
        }
        seats.sort_by_key(|seat| matches!(seat.pick, Pick::Near(..)));
        for (position, seat) in seats.iter().enumerate() {
            if matches!(seat.pick, Pick::Near(anchor, _) if seats[..position].iter().all(|it| it.role != anchor))
            {
                let key = Key::of("meet").at(&protocol.roles()[seat.role]).at("near");
                return Err(
                    key.fault("name another role that is picked from a population, and first")
                );
            }
        }
        let listed = written.meetings.iter().enumerate().map(|(position, meeting)| {
            let players = meeting.iter().map(|(role, name)| {
                let key = Key::of("meetings").at(position).at(role);
                let role = protocol.role(role).map_err(key.blame())?;
                Ok((role, place_of(name, role, populations).map_err(key.blame())?))
            });
            players.collect::<Result<Meeting, Fault>>()
        });
        let mut kinds = populations.iter().flat_map(|population| &population.kinds);
        let has_weights = kinds.any(|kind| kind.written.weight.is_some());
        Ok(Self { seats, listed: listed.collect::<Result<_, _>>()?, has_weights })
    }

    /// The populations and kinds that a role is picked from.
    #[cfg(feature = "analysis")]
    pub fn pools(&self, role: RoleId) -> &[String] {
        self.seats.iter().find(|seat| seat.role == role).map_or(&[], |seat| &seat.from)
    }

    /// The first that each role could be given, to play it where a rule's `start` names nobody.
    pub fn usual(&self, roster: &Roster) -> impl Iterator<Item = (RoleId, usize)> {
        let first = |seat: &Seat| {
            seat.from.iter().filter_map(|name| roster.members(name).first()).min().copied()
        };
        self.seats.iter().filter_map(move |seat| Some((seat.role, first(seat)? as usize)))
    }

    pub fn matchmaker(&self, roster: &Roster) -> Option<Arc<Matchmaker>> {
        let pool = |seat: &Seat| {
            let mut places: Vec<_> =
                seat.from.iter().flat_map(|name| roster.members(name)).copied().collect();
            places.sort_unstable();
            places.dedup();
            let weights = places.iter().filter(|_| self.has_weights).scan(0.0, |total, place| {
                *total += roster.weight(*place as usize);
                Some(*total)
            });
            Pool { seat: seat.clone(), weights: weights.collect(), places }
        };
        let (pools, listed): (Vec<_>, _) =
            (self.seats.iter().map(pool).collect(), self.listed.clone());
        if pools.is_empty() && listed.is_empty() {
            return None;
        }
        Some(Arc::new(move |index, dice| {
            let turn = index.checked_rem(listed.len() as u64);
            let mut meeting = turn.map_or_else(Meeting::new, |turn| listed[turn as usize].clone());
            let mut odometer = index;
            for pool in &pools {
                if meeting.iter().all(|(role, _)| *role != pool.seat.role) {
                    let dice = dice.with(pool.seat.role.index() as u64);
                    let position = pool.pick(&pools, &meeting, (index, &mut odometer), dice);
                    meeting.push((pool.seat.role, pool.places[position] as usize));
                }
            }
            meeting
        }))
    }
}

impl Seat {
    fn new(
        role: RoleId,
        picking: Picking,
        populations: &[Population],
        protocol: &Protocol,
    ) -> Result<Self, String> {
        let able = || populations.iter().filter(|population| population.roles.contains(role));
        let from = picking
            .from
            .map_or_else(|| able().map(|it| it.name.clone()).collect(), |names| names.0);
        let mut size = 0;
        for name in &from {
            size += headcount(populations, name).map_err(|why| why.to_string())?;
            if !able().flat_map(|it| &it.kinds).any(|kind| kind.name == *name) {
                return Err(format!("`{name}` does not play `{}`", protocol.roles()[role]));
            }
        }
        let pick = match (
            picking.pick.map(|it| it.to_lowercase().replace(['_', ' '], "-")).as_deref(),
            picking.near,
        ) {
            _ if size == 0 => {
                return Err(format!("there is nobody to play `{}`", protocol.roles()[role]));
            }
            (None | Some("random"), Some(anchor)) => {
                let within = picking.within.map_or(1, |it| it.0.min(size as u64) as usize);
                Pick::Near(protocol.role(&anchor).map_err(|why| why.to_string())?, within)
            }
            (_, Some(_)) => return Err("those `near` another are picked at random".into()),
            _ if picking.within.is_some() => return Err("`within` goes with `near`".into()),
            (None | Some("random"), _) => Pick::Random,
            (Some("in-turn"), _) => Pick::InTurn,
            (Some("all-pairs"), _) => Pick::AllPairs,
            (Some(other), _) => {
                return Err(
                    Unknown::new("pick", other, ["random", "in-turn", "all-pairs"]).to_string()
                );
            }
        };
        Ok(Self { role, from, pick })
    }
}

/// A member is named by its population, whatever its kind.
fn place_of(name: &str, role: RoleId, populations: &[Population]) -> Result<usize, String> {
    let (group, number) = name.split_once('-').unwrap_or((name, "1"));
    let able = populations.iter().filter(|population| population.roles.contains(role));
    if let Some(whole) =
        able.clone().find(|it| it.name != group && it.kinds.iter().any(|kind| kind.name == group))
    {
        return Err(format!(
            "the seed says who is of `{group}`; name a member of `{}`, or give it a population of its own",
            whole.name
        ));
    }
    let unknown =
        || Unknown::new("population", group, able.clone().map(|it| it.name.as_str())).to_string();
    let places = &able.clone().find(|it| it.name == group).ok_or_else(unknown)?.places;
    let place =
        number.parse::<usize>().ok().and_then(|number| places.clone().nth(number.checked_sub(1)?));
    place.ok_or_else(|| format!("there is no `{name}`; `{group}` has {} members", places.len()))
}

impl Pool {
    fn position_of(&self, place: usize) -> Option<usize> {
        self.places.binary_search(&(place as u32)).ok()
    }

    /// Nobody plays two roles of one enactment, unless there is nobody else.
    fn pick(
        &self,
        pools: &[Self],
        meeting: &Meeting,
        (index, odometer): (u64, &mut u64),
        dice: Dice,
    ) -> usize {
        let size = self.places.len();
        let mut taken: Vec<_> =
            meeting.iter().filter_map(|(_, place)| self.position_of(*place)).collect();
        taken.sort_unstable();
        taken.dedup();
        taken.truncate(size - 1);
        let free = size - taken.len();
        let nth_free =
            |nth: usize| taken.iter().fold(nth, |nth, taken| nth + usize::from(*taken <= nth));
        let redrawn = |draw: &dyn Fn(Dice) -> usize| {
            let mut draws = (0..REDRAWS).map(|attempt| draw(dice.with(attempt)));
            draws
                .find(|position| !taken.contains(position))
                .unwrap_or_else(|| nth_free(dice.below(free)))
        };
        match (self.seat.pick, self.weights.last()) {
            (Pick::Random, Some(total)) if *total > 0.0 => redrawn(&|dice| {
                self.weights
                    .partition_point(|so_far| *so_far <= dice.fraction() * total)
                    .min(size - 1)
            }),
            (Pick::Random, _) => nth_free(dice.below(free)),
            (Pick::InTurn, _) => {
                let turns = (0..size).map(|later| ((index % size as u64) as usize + later) % size);
                turns.into_iter().find(|position| !taken.contains(position)).unwrap_or(0)
            }
            (Pick::AllPairs, _) => {
                let turn = *odometer % free as u64;
                *odometer /= free as u64;
                nth_free(turn as usize)
            }
            (Pick::Near(anchor, within), _) => {
                let ring =
                    pools.iter().find(|pool| pool.seat.role == anchor).expect("it was checked");
                let place =
                    meeting.iter().find(|(role, _)| *role == anchor).expect("it comes first").1;
                let centre = ring.position_of(place).unwrap_or(0) * size / ring.places.len();
                let (reach, width) = (within.min(size / 2), (2 * within + 1).min(size));
                redrawn(&|dice| (centre + size - reach + dice.below(width)) % size)
            }
        }
    }
}
