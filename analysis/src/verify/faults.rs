//! The faults that any protocol is checked for.

use handsel_engine::compiled::{Direction, Logic, Set};
use handsel_engine::{CommitmentId, CommitmentState, Event, States};

use crate::finding::{Finding, Kind};
use crate::system::{System, commitments};

/// `on_runs` are the states that lead to a complete one.
pub(super) fn all(system: &System<'_>, on_runs: Set) -> Vec<Finding> {
    let mut findings = Vec::from_iter(dead_end(system, on_runs));
    findings
        .extend((0..system.protocol.messages().len()).filter_map(|it| dead_message(system, it)));
    findings.extend(commitments(system.protocol).filter_map(|it| undischargeable(system, it)));
    findings.extend((1..system.hopes.len()).filter_map(|hope| broken_by_timeout(system, hope)));
    findings.extend(outcomes(system));
    findings
}

fn dead_end(system: &System<'_>, on_runs: Set) -> Option<Finding> {
    let (name, stuck) = (system.protocol.name(), system.not(on_runs));
    if on_runs != Set::EMPTY {
        let message = "this is a dead end, from which no enactment can become complete".to_owned();
        return Some(Finding::new(Kind::DeadEnd, name, message, Some(system.trace_to(stuck)?)));
    }
    let nothing_enabled = system.not(system.before(system.reachable));
    let message = "there is no run; every enactment stops short or goes round".to_owned();
    Some(Finding::new(Kind::NoRun, name, message, system.trace_to(nothing_enabled)))
}

/// Its trace goes as near as can be: to where the guards before the culprit hold.
fn dead_message(system: &System<'_>, message: usize) -> Option<Finding> {
    let (System { protocol, space, .. }, name) =
        (system, &system.protocol.messages()[message].name);
    if space.meet(&[system.legal[message].pairs, system.reachable]) {
        return None;
    }
    let (transition, mut nearest) = (&protocol.machine().transitions[message].1, system.reachable);
    let mut cause = "wherever its guards hold, it would break a constraint".to_owned();
    for (guard, holds) in transition.guards.iter().zip(&transition.guard.run(*space)[1..]) {
        if !space.meet(&[nearest, *holds]) {
            let others =
                if space.meet(&[system.reachable, *holds]) { " with its other guards" } else { "" };
            cause = match protocol.requirement(*guard) {
                Some(text) => format!("`{text}` never holds{others}"),
                None => "it has no send left from the start".to_owned(),
            };
            break;
        }
        nearest = space.and(&nearest, holds);
    }
    let (message, trace) = (
        format!("`{name}` can never be sent: {cause}"),
        system.trace_to(space.for_some_inputs(nearest)),
    );
    Some(Finding::new(Kind::DeadMessage, name, message, trace))
}

fn undischargeable(system: &System<'_>, commitment: CommitmentId) -> Option<Finding> {
    let name = &system.protocol.commitments()[commitment].name;
    let [detached, discharged] = [CommitmentState::Detached, CommitmentState::Discharged]
        .map(|it| system.having(commitment, it));
    if discharged == Set::EMPTY {
        let created = system.coded(system.space, commitment, States::Created);
        let trace = system.trace_to(detached).or_else(|| system.trace_to(created));
        let cause = if trace.is_some() { "" } else { ": it is never created" };
        let message = format!("`{name}` can never be discharged{cause}");
        return Some(Finding::new(Kind::NeverDischarged, name, message, trace));
    }
    let stranded = system.space.without(detached, system.leading_to(discharged, system.reachable));
    let message = format!("`{name}` is detached, and can no longer be discharged");
    Some(Finding::new(Kind::Stranded, name, message, Some(system.trace_to(stranded)?)))
}

/// The first hope is to end, and the others are the constraints'.
fn broken_by_timeout(system: &System<'_>, hope: usize) -> Option<Finding> {
    let (space, stands) = (system.space, system.hopes[hope]);
    let timeouts =
        system.events().zip(&system.moves).filter(|it| matches!(it.0, Event::Timeout(_)));
    let brinks = timeouts.map(|(event, relation)| {
        let lost = system.not(stands);
        let before = relation.image(&mut space.diagrams(), lost, Direction::Backward);
        (event, space.and(&before, &stands))
    });
    let brinks: Vec<_> = brinks.collect();
    let mut path = system.path_to(space.any(brinks.iter().map(|(_, brink)| *brink)))?;
    let (timeout, _) = brinks.iter().find(|(_, brink)| space.contains(*brink, path.end()))?;
    path.events.push(*timeout);
    let (text, timeout) =
        (system.protocol.constraint(hope - 1), system.protocol.event_name(*timeout));
    let message = format!("`{timeout}` can break the constraint `{text}`");
    Some(Finding::new(
        Kind::BrokenByTimeout,
        &text,
        message,
        Some(crate::Trace::of(system.protocol, path.events)),
    ))
}

fn outcomes(system: &System<'_>) -> Vec<Finding> {
    let (machine, names) = (system.protocol.machine(), system.protocol.outcomes());
    let (earned, mut findings) = (system.holding(&machine.earnings), Vec::new());
    for ((name, outcome), _) in
        names.iter().zip(&machine.outcomes).zip(&earned).filter(|it| *it.1 == Set::EMPTY)
    {
        let satisfied = system.holding(&outcome.checklist.program)[0];
        let outranked = system.trace_to(system.space.and(&satisfied, &system.may_end));
        let cause = match outranked {
            Some(_) => "each run that satisfies it satisfies a preferred outcome too",
            None => "no enactment that satisfies it may end",
        };
        let (message, trace) = (
            format!("`{name}` can never be earned: {cause}"),
            outranked.or_else(|| system.trace_to(satisfied)),
        );
        findings.push(Finding::new(Kind::EmptyOutcome, name, message, trace));
    }
    if !names.is_empty()
        && let Some(run) =
            system.trace_to(system.space.without(system.complete, system.space.any(earned)))
    {
        let message = "a complete run earns no outcome".to_owned();
        findings.push(Finding::new(Kind::Unranked, system.protocol.name(), message, Some(run)));
    }
    findings
}
