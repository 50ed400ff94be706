//! `check` calls a message dead exactly when no legal run sends it.

use proptest::prelude::*;

use crate::generate;
use crate::harness::{self, names};
use crate::model::Model;
use crate::print::PROTOCOL;
use crate::search::Search;

#[test]
fn check_warns_of_exactly_the_dead_messages() {
    let must_see = ["no dead message", "a message dead by guards", "a message dead by constraints"];
    harness::check(80, generate::with_dependencies(), &must_see, |model, coverage| {
        let warnings = harness::module(&model).check(Some(PROTOCOL))?;
        let Some(dead) = dead_messages(&model) else {
            coverage.saw("a protocol too large to search");
            return Ok(());
        };
        let messages = warnings.iter().map(|warning| &warning.message);
        let subjects = messages.filter_map(|message| message.strip_suffix("` can never be sent"));
        let actual = names(subjects.filter_map(|subject| subject.rsplit('`').next()));
        let expected = names(dead.iter().map(|m| format!("m{m}")));
        prop_assert_eq!(actual, expected);

        coverage.saw_if(dead.is_empty(), "no dead message");
        let unconstrained = Model { constraints: Vec::new(), outcomes: Vec::new(), ..model };
        if let Some(by_guards) = dead_messages(&unconstrained) {
            coverage.saw_if(!by_guards.is_empty(), "a message dead by guards");
            coverage.saw_if(by_guards != dead, "a message dead by constraints");
        }
        Ok(())
    });
}

fn dead_messages(model: &Model) -> Option<Vec<usize>> {
    let sendable = Search::of(model)?.sendable();
    Some((0..model.messages.len()).filter(|message| !sendable.contains(message)).collect())
}
