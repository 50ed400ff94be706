//! What a model puts between an agent and its moves: time to think, a network, and crashes.

use handsel_engine::{Duration, Time};
use handsel_policies::Dice;

use crate::spread::Spread;

/// By default there are none: an agent acts at once, is always heard, and never stops.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Circumstances {
    /// From its having a candidate to its deciding, on the state as it is by then.
    pub think: Option<Spread>,
    pub network: Option<Network>,
    pub crashes: Option<Crashes>,
}

/// The way from an agent to the ledger. A message takes effect when it arrives, and is refused as
/// stale if the enactment has moved on by then.
#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub delay: Spread,
    /// The share of messages that never arrive.
    pub drop: f64,
    /// When a sender tries again after a loss. If never, it waits until something else happens.
    pub resend: Option<Duration>,
    /// The share that arrive twice, each copy with a delay of its own.
    pub duplicate: f64,
    /// The share that are held back for `hold` as well, so that later ones overtake them.
    pub reorder: f64,
    pub hold: Spread,
}

/// While it is down, an agent fires no rule. It keeps its beliefs and its armed rules.
#[derive(Clone, Debug, PartialEq)]
pub enum Crashes {
    /// At some time after `since`. With no `downtime`, it is for good.
    Once { since: Time, after: Spread, downtime: Option<Spread> },
    /// At a random moment of each period, and for no longer than one.
    Every { since: Time, period: Duration, downtime: Spread },
}

impl Network {
    /// How long a message takes, and its copy if it has one. Nothing if it is lost.
    pub(crate) fn transits(&self, dice: Dice) -> impl Iterator<Item = Duration> {
        let copies = match dice.with(0).chance(self.drop) {
            true => 0,
            false => 1 + u64::from(dice.with(1).chance(self.duplicate)),
        };
        (0..copies).map(move |copy| {
            let dice = dice.with(2 + copy);
            let held = dice.with(0).chance(self.reorder).then(|| self.hold.duration(dice.with(1)));
            let delay = self.delay.duration(dice.with(2)).as_micros();
            Duration::from_micros(delay.saturating_add(held.unwrap_or_default().as_micros()))
        })
    }
}

impl Crashes {
    /// When the agent with these dice will be back, if it is down now. That may be never, which is
    /// [`Time::LAST`]. Nothing is remembered, so enactments can ask in any order.
    pub(crate) fn down_until(&self, dice: Dice, now: Time) -> Option<Time> {
        let covering = |from: Time, until: Time| (from..until).contains(&now).then_some(until);
        match self {
            Self::Once { since, after, downtime } => {
                let from = *since + after.duration(dice.with(0));
                let until =
                    downtime.as_ref().map(|downtime| from + downtime.duration(dice.with(1)));
                covering(from, until.map_or(Time::LAST, |until| until.min(Time::LAST)))
            }
            Self::Every { since, period, downtime } => {
                let length = period.as_micros().max(1);
                let present = (now - *since).as_micros().div_euclid(length);
                let outages = ((present - 1).max(0)..=present).filter_map(|number| {
                    let dice = dice.with(number.cast_unsigned());
                    let offset = (dice.with(0).fraction() * length as f64) as i64;
                    let from =
                        *since + Duration::from_micros((number * length).saturating_add(offset));
                    covering(from, from + downtime.duration(dice.with(1)).min(*period))
                });
                outages.max()
            }
        }
    }
}
