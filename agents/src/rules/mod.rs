//! Running an agent's rules: arming them, finding those that are ready, and working out what one
//! does.

mod arming;
mod evaluator;
mod firing;
mod solve;
mod survey;

use std::sync::Arc;

use handsel_engine::rules::{Local, Reading, Rule, RuleId, Script, Term, Test, Trigger};
use handsel_engine::{MessageId, Protocol, Value};

pub(crate) use self::arming::{Armed, Stimulus};
pub(crate) use self::evaluator::Evaluator;
pub(crate) use self::firing::{Act, Effects};
pub(crate) use self::solve::Setting;
pub use self::survey::CANDIDATES_PER_RULE;
pub(crate) use self::survey::{Breadth, Survey};
use crate::beliefs::{Edit, TableId};

/// A script as one agent follows it.
pub(crate) struct Conduct {
    pub script: Arc<Script>,
    pub parameters: Box<[Value]>,
    pub wiring: Arc<Wiring>,
}

/// What the agents that follow one script have in common.
#[derive(Default)]
pub(crate) struct Wiring {
    /// The agent's table for each of the script's beliefs.
    pub tables: Vec<TableId>,
    traits: Vec<Traits>,
    /// The rules that each message can arm, in order. Those for changes of commitments are in every
    /// list.
    by_message: Vec<Vec<RuleId>>,
    /// The rules that anything else can arm.
    by_others: Vec<RuleId>,
}

/// What follows from a rule's text.
struct Traits {
    /// It is armed once for each event, and keeps a message's fields. Other rules are armed or not.
    queues: bool,
    /// Its condition can never come out otherwise for the same arming.
    settled: bool,
    /// Its queued armings become ready in the order in which they were made.
    in_order: bool,
}

impl Wiring {
    pub fn new(protocol: &Protocol, script: &Script, tables: Vec<TableId>) -> Self {
        let traits = script.rules.iter().map(|rule| Traits::of(rule, protocol)).collect();
        let armed_by = |message: Option<MessageId>| {
            let can_arm = |rule: &RuleId| match script.rules[*rule].trigger {
                Trigger::Message(awaited) => Some(awaited) == message,
                Trigger::Change(..) => true,
                Trigger::Start | Trigger::End | Trigger::Timer => message.is_none(),
            };
            (0..script.rules.len()).map(RuleId::new).filter(can_arm).collect()
        };
        let by_message = (0..protocol.messages().len())
            .map(|message| armed_by(Some(MessageId::new(message))))
            .collect();
        Self { by_others: armed_by(None), by_message, tables, traits }
    }
}

impl Conduct {
    pub fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.get(self.script.parameters.iter().position(|(it, _)| it.name == name)?)
    }

    /// The rows of the script's `initially` block.
    pub fn initial_beliefs(&self) -> Result<Vec<Edit>, String> {
        let rows = self.script.initial_beliefs.iter();
        rows.map(|(belief, terms)| self.addition(*belief, terms, self)).collect()
    }
}

impl Traits {
    fn of(rule: &Rule, protocol: &Protocol) -> Self {
        let trigger =
            if let Trigger::Message(message) = rule.trigger { Some(message) } else { None };
        let queues = rule.queues(protocol);
        let is_constant =
            |leaf: &Term| matches!(leaf, Term::Literal(_) | Term::Local(Local::Parameter(_)));
        let in_order =
            rule.delay.as_ref().is_none_or(|delay| !delay.any_leaf(&mut |leaf| !is_constant(leaf)));
        let varies = |leaf: &Term| match leaf {
            Term::Literal(_) | Term::Local(Local::Parameter(_) | Local::Player(_)) => false,
            Term::Read(Reading::Latest(field)) => Some(field.message) != trigger,
            _ => true,
        };
        let condition = rule.condition.as_ref();
        Self {
            queues,
            in_order,
            settled: queues && condition.is_some_and(|it| is_fixed(&it.test, &varies)),
        }
    }
}

fn is_fixed(test: &Test, varies: &impl Fn(&Term) -> bool) -> bool {
    match test {
        Test::Constant(_) => true,
        Test::Fact(_) | Test::State(..) | Test::Believes(_) => false,
        Test::Compare(comparison) => !comparison.any_leaf(varies),
        Test::Chance(term, _) => !term.any_leaf(&mut &*varies),
        Test::Not(operand) => is_fixed(&operand.test, varies),
        Test::All(operands) | Test::Any(operands) => {
            operands.iter().all(|operand| is_fixed(&operand.test, varies))
        }
    }
}
