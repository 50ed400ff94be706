//! Verifying one protocol.

mod ctl;
mod faults;
mod runs;

use handsel_engine::compiled::Set;
use handsel_engine::{Module, Protocol};
use serde::Serialize;
use smol_str::SmolStr;

pub use self::ctl::Checked;
pub use self::runs::Runs;
use crate::budget::{Budget, OverBudget};
use crate::finding::{Finding, Kind};
use crate::system::{Count, System};

#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    pub protocol: SmolStr,
    pub states: Count,
    pub transitions: Count,
    #[serde(skip_serializing_if = "Runs::is_uncounted")]
    pub runs: Runs,
    /// Whether every state leads to a complete one.
    pub completable: bool,
    pub dead_messages: Vec<SmolStr>,
    pub empty_outcomes: Vec<SmolStr>,
    /// The commitments with `per`, whose active instances are counted only up to
    /// [`handsel_engine::INSTANCES_COUNTED`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bounded: Vec<SmolStr>,
    pub properties: Vec<Checked>,
    pub findings: Vec<Finding>,
}

pub fn verify(protocol: &Protocol, budget: Budget) -> Result<Verification, OverBudget> {
    System::explore(protocol, budget, |system| {
        let on_runs = system.leading_to(system.complete, system.reachable);
        let reversible = system.reversible_moves();
        let mut findings = faults::all(system, on_runs);
        let properties = ctl::check(system, &reversible, &mut findings);
        let subjects = |kind| {
            let found = findings.iter().filter(|finding| finding.kind == kind);
            found.map(|finding| finding.subject.as_str().into()).collect()
        };
        Verification {
            protocol: protocol.name().clone(),
            states: system.count_states(),
            transitions: system.count_transitions(),
            runs: runs::count(system, on_runs, &reversible, budget),
            completable: on_runs == system.reachable,
            dead_messages: subjects(Kind::DeadMessage),
            empty_outcomes: subjects(Kind::EmptyOutcome),
            bounded: protocol
                .commitments()
                .iter()
                .filter_map(|it| it.per.map(|_| it.name.clone()))
                .collect(),
            properties,
            findings,
        }
    })
}

/// [`verify`] for a protocol of `module`. If it has no run, this finds the transformer that took
/// the last away.
pub fn verify_in(
    module: &Module,
    protocol: &Protocol,
    budget: Budget,
) -> Result<Verification, OverBudget> {
    let mut verification = verify(protocol, budget)?;
    let Some(no_run) = verification.findings.iter_mut().find(|it| it.kind == Kind::NoRun) else {
        return Ok(verification);
    };
    for (stage, next) in module.stages(protocol.name()) {
        let shortest = |system: &System<'_>| {
            (system.complete != Set::EMPTY).then(|| system.trace_to(system.complete))
        };
        if let Some(run) = System::explore(&stage, budget, shortest)? {
            let message = match next == *protocol.name() {
                true => format!(
                    "the lines that `{next}` adds leave no run; without them, it is complete"
                ),
                false => format!("`{next}` leaves no run; without it, the protocol is complete"),
            };
            *no_run = Finding::new(Kind::NoRun, &next, message, run);
            break;
        }
    }
    Ok(verification)
}
