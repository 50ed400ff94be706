//! Evaluating a formula with the solver of rules.

use std::cell::RefCell;
use std::ops::ControlFlow::{self, Continue};
use std::sync::Arc;

use handsel_engine::rules::{Formula, RuleId, Term};
use handsel_engine::{Enactment, Graph, Sight, Value};
use handsel_policies::{Dice, Party};

use super::arming::Arming;
use super::solve::{Setting, Solver};
use super::{Conduct, Wiring};
use crate::beliefs::{Beliefs, TableId};

pub(crate) struct Evaluator {
    conduct: Conduct,
    quantity: Term,
}

impl<'a> Setting<'a> {
    /// As of the enactment's last move, with no beliefs.
    pub fn at_rest(
        graph: &'a Graph,
        enactment: &'a Enactment,
        cast: &'a [Party],
        dice: Dice,
    ) -> Self {
        let (beliefs, now) = (Beliefs::none(), enactment.time());
        Self { graph, enactment, cast, beliefs, now, sight: Sight::All, dice }
    }
}

impl Evaluator {
    pub fn new(Formula { script, quantity, .. }: Formula) -> Self {
        let tables = (0..script.beliefs.len()).map(TableId).collect();
        let wiring = Arc::new(Wiring { tables, ..Wiring::default() });
        Self { conduct: Conduct { script, parameters: Box::default(), wiring }, quantity }
    }

    /// Whether an agent has the parameters and beliefs that this was compiled over.
    pub fn fits(&self, agent: &Conduct) -> bool {
        let (own, theirs) = (&self.conduct.script, &agent.script);
        let names = |script: &handsel_engine::rules::Script| script.parameters.len();
        names(own) == names(theirs)
            && own.parameters.iter().zip(&theirs.parameters).all(|(own, theirs)| own.0 == theirs.0)
            && own.beliefs == theirs.beliefs
            && self.conduct.wiring.tables == agent.wiring.tables
    }

    /// Gives `then` the quantity for each way in which the condition holds. Says whether all of it
    /// could be computed exactly.
    pub fn each_value(
        &self,
        setting: Setting<'_>,
        given: &dyn Fn(usize) -> Option<Value>,
        then: &mut dyn FnMut(Value) -> ControlFlow<()>,
    ) -> bool {
        let (rule, dependence) = (RuleId::new(0), RefCell::default());
        let arming = Arming { rule, number: 0, since: setting.now, fields: None, hopeless: false };
        let mut solver = Solver::new(&self.conduct, &arming, setting, &dependence);
        solver.given = Some(given);
        solver.each_way(solver.rule.condition.as_ref(), &mut || {
            solver.defined(self.quantity.evaluate(&solver)).map_or(Continue(()), &mut *then)
        });
        !solver.overflowed.get()
    }
}
