//! A commitment's terms as conditions.

use super::Lowerer;
use crate::commitment::Lapse;
use crate::condition::{Condition, Test};
use crate::syntax::ast;

pub(super) struct Promise {
    pub antecedent: Condition,
    pub consequent: Condition,
    pub unless: Option<Condition>,
    pub pauses: Vec<(Lapse, Condition)>,
}

impl Promise {
    pub fn lower(declared: &ast::Commitment, lowerer: &mut Lowerer<'_>) -> Self {
        let unconditional = Condition { test: Test::Constant(true), span: declared.name.span };
        let paused =
            declared.deadlines().filter_map(|(lapse, it)| Some((lapse, it.pause.as_ref()?)));
        Self {
            pauses: paused.map(|(lapse, pause)| (lapse, lowerer.condition(pause))).collect(),
            antecedent: declared
                .antecedent
                .as_ref()
                .map_or(unconditional, |it| lowerer.condition(it)),
            consequent: lowerer.condition(&declared.consequent),
            unless: declared.unless.as_ref().map(|it| lowerer.condition(it)),
        }
    }

    /// Terms that never move a commitment, for one whose instances are moved elsewhere.
    pub fn inert(&self) -> Self {
        let never = Condition { test: Test::Constant(false), span: self.consequent.span };
        Self { antecedent: never.clone(), consequent: never, unless: None, pauses: Vec::new() }
    }

    pub fn pause(&self, lapse: Lapse) -> Option<&Condition> {
        self.pauses.iter().find(|(paused, _)| *paused == lapse).map(|(_, pause)| pause)
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        let pauses = self.pauses.iter().map(|(_, pause)| pause);
        [&self.antecedent, &self.consequent].into_iter().chain(&self.unless).chain(pauses)
    }
}
