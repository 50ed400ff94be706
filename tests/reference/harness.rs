//! Runs a property from a fixed seed, and fails it if its cases never met what they were meant to.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use handsel_engine::{Enactment, Module, NoFiles, Protocol, Source};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use crate::history::History;
use crate::model::Model;
use crate::print::PROTOCOL;

/// How often each thing that a property names must turn up.
const FEWEST_SIGHTINGS: usize = 3;

#[derive(Default)]
pub struct Coverage(RefCell<BTreeMap<&'static str, usize>>);

impl Coverage {
    pub fn saw(&self, thing: &'static str) {
        self.saw_if(true, thing);
    }

    pub fn saw_if(&self, is_seen: bool, thing: &'static str) {
        *self.0.borrow_mut().entry(thing).or_default() += usize::from(is_seen);
    }
}

/// `PROPTEST_CASES` can raise `cases` but not lower it, since coverage needs that many.
pub fn check<S: Strategy>(
    cases: u32,
    strategy: S,
    must_see: &[&str],
    property: impl Fn(S::Value, &Coverage) -> TestCaseResult,
) {
    let asked = std::env::var("PROPTEST_CASES").ok().and_then(|count| count.parse().ok());
    let config = Config {
        cases: cases.max(asked.unwrap_or(0)),
        rng_seed: RngSeed::Fixed(2006),
        failure_persistence: None,
        max_shrink_iters: 1_000,
        ..Config::default()
    };
    let coverage = Coverage::default();
    if let Err(failure) = TestRunner::new(config).run(&strategy, |case| property(case, &coverage)) {
        panic!("{failure}");
    }
    let counts = coverage.0.into_inner();
    println!("{counts:#?}");
    for thing in must_see {
        let count = counts.get(thing).copied().unwrap_or(0);
        assert!(count >= FEWEST_SIGHTINGS, "`{thing}` turned up only {count} times");
    }
}

pub fn module(model: &Model) -> Module {
    Module::parse(Source::new("generated.hsl", model.to_string()), &NoFiles)
}

pub fn compile(model: &Model) -> Result<Protocol, TestCaseError> {
    // `parse` takes a text with one protocol, and transformers need a second to apply to.
    if model.transformers.is_empty() {
        return Ok(model.to_string().parse()?);
    }
    Ok(module(model).compile(Some(PROTOCOL))?)
}

pub fn names(items: impl IntoIterator<Item = impl ToString>) -> BTreeSet<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// The facts that hold, and the state of each commitment in order.
pub type Snapshot = (BTreeSet<String>, Vec<&'static str>);

pub fn expected_snapshot(history: &History) -> Snapshot {
    (names(&history.facts), history.statuses().iter().map(|status| status.name()).collect())
}

pub fn snapshot(enactment: &Enactment, protocol: &Protocol) -> Snapshot {
    let all = (0..protocol.commitments().len()).map(handsel_engine::CommitmentId::new);
    (
        names(enactment.facts(protocol)),
        all.map(|c| enactment.state_of(protocol, c).name()).collect(),
    )
}
