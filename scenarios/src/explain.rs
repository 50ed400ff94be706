//! Why an agent sent or waited at a record, and where its enactment lost a better outcome.

use std::sync::Arc;

use handsel_agents::journal::{JournalError, Kind, Moment, Reader, Selection};
use handsel_agents::{Decision, Happening, Hold, Record};
use handsel_engine::{Advice, Choice, Enactment, OutcomeId, Protocol, RoleId, Unknown};
use indexmap::IndexMap;
use serde::Serialize;
use smol_str::SmolStr;

#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Unknown(#[from] Unknown),
}

#[derive(Debug, Serialize)]
pub struct Explanation {
    #[serde(skip)]
    pub protocol: Arc<Protocol>,
    pub position: u64,
    /// With the agent's decision, or the reasons for its Noop.
    pub record: Record,
    /// For the role asked about, or else the one that acted. For a move, it is of the state before.
    pub advice: Advice,
    /// Why each role was making no move just after the record.
    pub waiting: IndexMap<SmolStr, Vec<Hold>>,
    /// Over the whole enactment.
    pub losses: Vec<Loss>,
}

/// A move after which the best that could still be had was worse.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Loss {
    pub record: u64,
    /// A message, a timeout or `end`.
    pub event: SmolStr,
    /// The sender; for a timeout, those who could have prevented it; for the end, those who could
    /// have gone on.
    pub by: Vec<SmolStr>,
    pub lost: Vec<SmolStr>,
    /// The best of the outcomes that remained.
    pub left: Vec<SmolStr>,
    /// The messages that would have kept one of the lost outcomes.
    pub instead: Vec<SmolStr>,
}

impl Loss {
    /// What a record lost, if anything. `earlier` is its enactment just before it.
    pub fn at(moment: &Moment<'_>, earlier: &Enactment) -> Option<Self> {
        let standing = moment.standing?;
        let protocol = standing.graph.protocol();
        let (from, to) = (earlier.node(standing.graph), standing.enactment.node(standing.graph));
        let (event, remaining): (_, Vec<_>) = match moment.row.kind {
            Kind::Sent | Kind::TimedOut => (moment.row.name, to.live().collect()),
            Kind::Ended => ("end", to.earned().collect()),
            _ => return None,
        };
        let left = best_of(protocol, &remaining);
        let mut lost = best_of(protocol, &from.live().collect::<Vec<_>>());
        lost.retain(|lost| {
            !remaining.contains(lost)
                && (left.is_empty() || left.iter().any(|it| protocol.prefers(*lost, *it)))
        });
        let keeps =
            from.children().iter().filter(|child| child.live().any(|live| lost.contains(&live)));
        let keeps =
            keeps.filter(|child| child.sender.is_some() && child.step.name(protocol) != event);
        let names = |outcomes: &[OutcomeId]| {
            outcomes.iter().map(|it| protocol.outcomes()[*it].clone()).collect()
        };
        (!lost.is_empty()).then(|| Self {
            record: moment.row.position,
            event: event.into(),
            by: match moment.row.kind {
                Kind::Sent => vec![moment.row.role.into()],
                _ => protocol.role_names(keeps.clone().filter_map(|child| child.sender).collect()),
            },
            lost: names(&lost),
            left: names(&left),
            instead: keeps.map(|child| child.step.name(protocol)).collect(),
        })
    }
}

/// Why an agent sent a message, in words.
pub fn why_sent(message: &str, decision: &Decision) -> String {
    let Decision { rule, choice, best, admitted, reason, .. } = decision;
    let others: Vec<_> = best.iter().map(SmolStr::as_str).filter(|it| *it != message).collect();
    let others = if others.is_empty() { "none".to_owned() } else { others.join(", ") };
    let mut parts: Vec<_> = rule.iter().map(|rule| format!("rule `{rule}`")).collect();
    parts.push(match choice {
        _ if !best.iter().any(|each| each == message) => {
            format!("its policy chose it, though the best is {others}")
        }
        Choice::Clear | Choice::Wait => "it is the one best move (clear)".to_owned(),
        unclear => format!("it ties for best with {others} ({unclear})"),
    });
    if admitted.len() > 1 {
        parts.push(format!("its policy admitted {}", admitted.join(", ")));
    }
    parts.extend(reason.iter().map(ToString::to_string));
    parts.join("; ")
}

/// Explains the record at `position`, or else the last, of an enactment.
pub fn explain(
    reader: &mut Reader,
    number: u64,
    position: Option<u64>,
    role: Option<&str>,
) -> Result<Explanation, ExplainError> {
    let history = reader.history(number, position)?;
    let (protocol, scene) = (history.protocol().clone(), history.scene()?);
    let (position, record) = history.records().last().expect("a history has its start").clone();
    let actor = match &record.happening {
        Happening::Sent(sent) => Some(&sent.sender),
        Happening::Fired { role, .. }
        | Happening::Noop { role, .. }
        | Happening::Refused { role, .. }
        | Happening::PolicyFailed { role, .. } => Some(role),
        _ => None,
    };
    let advised = role
        .or(actor.map(SmolStr::as_str))
        .map_or(Ok(RoleId::new(0)), |role| protocol.role(role))?;
    let (mut before, mut advice, mut losses) = (None::<Enactment>, None, Vec::new());
    reader.walk(&Selection { enactments: vec![number], ..Selection::default() }, |moment| {
        let Some(standing) = moment.standing else { return Ok(()) };
        let earlier = before
            .replace(standing.enactment.clone())
            .unwrap_or_else(|| standing.enactment.clone());
        if moment.row.position == position {
            advice = Some(earlier.advise(standing.graph, advised));
        }
        losses.extend(Loss::at(moment, &earlier));
        Ok(())
    })?;
    let roles = protocol
        .roles()
        .iter()
        .filter(|each| role.map_or(actor != Some(each), |role| role == *each));
    let waiting = roles
        .filter_map(|role| Some((role.clone(), scene.why(protocol.role(role).ok()?)?)))
        .collect();
    let advice = advice.ok_or_else(|| JournalError::Missing(format!("record {position}")))?;
    Ok(Explanation { protocol, position, record, advice, waiting, losses })
}

fn best_of(protocol: &Protocol, outcomes: &[OutcomeId]) -> Vec<OutcomeId> {
    let is_beaten =
        |outcome: &OutcomeId| outcomes.iter().any(|other| protocol.prefers(*other, *outcome));
    outcomes.iter().copied().filter(|outcome| !is_beaten(outcome)).collect()
}
