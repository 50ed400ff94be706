//! Think times, networks and crashes, from their keys.

use handsel_agents::{Circumstances, Crashes, Network, Spread};
use handsel_engine::{Duration, Time};

use super::error::{Fault, Key};
use super::quantities::{Share, arguments};
use super::schema::{Crash, Group, Link, Written};

/// `own` is a kind's table, each key of which takes the place of the scenario's.
pub(super) fn circumstances(
    all: &Written,
    own: Option<(&Key, &Group)>,
    since: Time,
) -> Result<Circumstances, Fault> {
    let (top, none) = (Key::default(), Group::default());
    let (key, own) = own.unwrap_or((&top, &none));
    let place = |is_own: bool, name| if is_own { key } else { &top }.at(name);
    let link = merged(own.network.as_ref(), all.network.as_ref());
    let network =
        link.map(network).transpose().map_err(place(own.network.is_some(), "network").blame())?;
    let crash = own.crash.as_ref().or(all.crash.as_ref()).map(|crash| crashes(crash, since));
    Ok(Circumstances {
        think: own.think.as_ref().or(all.think.as_ref()).map(|think| think.0.clone()),
        network,
        crashes: crash.transpose().map_err(place(own.crash.is_some(), "crash").blame())?.flatten(),
    })
}

fn merged(own: Option<&Link>, common: Option<&Link>) -> Option<Link> {
    let (own, common) = (own.or(common)?.clone(), common.cloned().unwrap_or_default());
    Some(Link {
        delay: own.delay.or(common.delay),
        drop: own.drop.or(common.drop),
        resend: own.resend.or(common.resend),
        duplicate: own.duplicate.or(common.duplicate),
        reorder: own.reorder.or(common.reorder),
        hold: own.hold.or(common.hold),
    })
}

fn network(link: Link) -> Result<Network, &'static str> {
    let share = |share: Option<Share>| share.map_or(0.0, |share| share.0);
    let delay = link.delay.map_or(Spread::Fixed(0.0), |delay| delay.0);
    let longest =
        arguments(&delay).into_iter().fold(Duration::seconds(1).as_micros() as f64 / 3.0, f64::max);
    if link.resend.as_ref().is_some_and(|resend| resend.0 == Duration::ZERO) {
        return Err("`resend` must be longer than zero");
    }
    Ok(Network {
        drop: share(link.drop),
        resend: link.resend.map(|resend| resend.0),
        duplicate: share(link.duplicate),
        reorder: share(link.reorder),
        hold: link.hold.map_or(Spread::Fixed(3.0 * longest), |hold| hold.0),
        delay,
    })
}

/// An empty table means none, which lets a population off the scenario's.
fn crashes(crash: &Crash, since: Time) -> Result<Option<Crashes>, &'static str> {
    let downtime = crash.downtime.as_ref().map(|downtime| downtime.0.clone());
    Ok(Some(match (&crash.after, &crash.every, downtime) {
        (None, None, None) => return Ok(None),
        (Some(after), None, downtime) => Crashes::Once { since, after: after.0.clone(), downtime },
        (None, Some(period), Some(downtime)) => {
            if arguments(&downtime).into_iter().any(|length| length >= period.0.as_micros() as f64)
            {
                return Err("`for` must be shorter than `every`");
            }
            Crashes::Every { since, period: period.0, downtime }
        }
        _ => return Err("write `after`, with `for` if it comes back; or `every` and `for`"),
    }))
}
