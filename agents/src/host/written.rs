//! Agents and rules made in Rust. They are put into `.hsl` words and compiled like any other.

use std::fmt;
use std::sync::Arc;

use handsel_engine::{Duration, Type};
use handsel_policies::Policy;
use serde_json::Value as Json;
use smol_str::SmolStr;

use crate::circumstances::Circumstances;
use crate::journal::AgentPlan;

/// An agent to add to a host.
///
/// Names and rules are source code. Data goes in through [`Agent::set`] and [`Agent::believes`].
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(super) plan: AgentPlan,
    /// It comes from a journal, and may never play.
    pub(super) is_inherited: bool,
    pub(super) rows: Vec<(SmolStr, Json)>,
    pub(super) policy: Option<Arc<dyn Policy>>,
    pub(super) groups: Option<Arc<[SmolStr; 2]>>,
    pub(super) circumstances: Option<Arc<Circumstances>>,
}

impl Agent {
    /// Until it is given a rule, each enabled message of its roles is a candidate for its policy.
    pub fn new(name: &str) -> Self {
        Self {
            is_inherited: false,
            ..Self::of(AgentPlan { name: name.into(), ..AgentPlan::default() })
        }
    }

    pub(super) fn of(plan: AgentPlan) -> Self {
        let (policy, groups, circumstances) = (None, None, None);
        Self { plan, is_inherited: true, rows: Vec::new(), policy, groups, circumstances }
    }

    /// The agent that the protocol's files declare under this name.
    pub fn declared(name: &str) -> Self {
        let mut agent = Self::new(name);
        agent.plan.declaration = Some(name.into());
        agent
    }

    /// Another name, so that one declaration can make several agents, each with its own beliefs.
    pub fn named(mut self, name: &str) -> Self {
        self.plan.name = name.into();
        self
    }

    pub fn plays(mut self, role: &str) -> Self {
        self.plan.roles.push(role.into());
        self
    }

    /// Declares a kind of belief.
    pub fn belief<'a>(
        mut self,
        name: &str,
        columns: impl IntoIterator<Item = (&'a str, Type)>,
    ) -> Self {
        let columns: Vec<_> =
            columns.into_iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        self.plan.items.push(format!("belief {name}({})", columns.join(", ")));
        self
    }

    /// Declares a parameter, with an expression for its default.
    pub fn param(mut self, name: &str, ty: Type, default: &str) -> Self {
        self.plan.items.push(format!("param {name}: {ty} = {default}"));
        self
    }

    pub fn rule(mut self, rule: Rule) -> Self {
        self.plan.items.push(rule.to_string());
        self
    }

    /// Gives a parameter a value.
    pub fn set(mut self, parameter: &str, value: impl Into<Json>) -> Self {
        self.plan.parameters.insert(parameter.into(), value.into());
        self
    }

    /// Adds a row, given as a JSON array, to what it believes at first.
    pub fn believes(mut self, belief: &str, row: Json) -> Self {
        self.rows.push((belief.into(), row));
        self
    }

    pub fn policy(self, policy: impl Policy) -> Self {
        Self { policy: Some(Arc::new(policy)), ..self }
    }

    /// What measures know it by: its group, and its kind within that.
    pub fn member_of(self, group: &str, kind: &str) -> Self {
        Self { groups: Some(Arc::new([group.into(), kind.into()])), ..self }
    }

    /// Gives it time to think, a network or crashes, as a model would.
    pub fn circumstances(self, circumstances: Circumstances) -> Self {
        Self { circumstances: Some(Arc::new(circumstances)), ..self }
    }
}

/// An event-condition-action rule. Each piece is written as it would be in a `.hsl` file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Rule {
    name: Option<String>,
    event: String,
    role: Option<String>,
    conditions: Vec<String>,
    question: Option<String>,
    actions: Vec<String>,
    delay: Option<Duration>,
}

impl Rule {
    /// Armed by a message, `start`, `end`, or a change such as `detached(deliver)`.
    pub fn on(event: &str) -> Self {
        Self { event: event.to_owned(), ..Self::default() }
    }

    pub fn every(period: Duration) -> Self {
        Self::on(&format!("every {period}"))
    }

    /// The name by which explanations and limits call it.
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    /// Keeps it to one of the agent's roles.
    pub fn in_role(self, role: &str) -> Self {
        Self { role: Some(role.to_owned()), ..self }
    }

    /// Adds a condition, such as `stock(ask.item, ?price)`.
    pub fn when(mut self, condition: &str) -> Self {
        self.conditions.push(format!("({condition})"));
        self
    }

    /// Puts a question to the policy, such as `book_courier(ask.item) gives tracking`.
    pub fn ask(self, question: &str) -> Self {
        Self { question: Some(format!("policy {question}")), ..self }
    }

    /// Sends a message, such as `quote(price: price)`.
    pub fn send(self, message: &str) -> Self {
        self.action(message.to_owned())
    }

    /// Adds a belief, such as `sold(ask.item)`.
    pub fn believe(self, row: &str) -> Self {
        self.action(format!("add {row}"))
    }

    /// Removes the beliefs that match, such as `stock(ask.item, _)`.
    pub fn forget(self, pattern: &str) -> Self {
        self.action(format!("remove {pattern}"))
    }

    /// Starts an enactment with these players, such as `bidder: "ann"`.
    pub fn start(self, players: &str) -> Self {
        self.action(format!("start({players})"))
    }

    /// Starts one for each way in which `condition` holds.
    pub fn start_for_each(self, players: &str, condition: &str) -> Self {
        self.action(format!("start({players}) for each {condition}"))
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay: Some(delay), ..self }
    }

    fn action(mut self, action: String) -> Self {
        self.actions.push(action);
        self
    }
}

/// The rule as a line of a `.hsl` file.
impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "rule {name}: "))?;
        write!(f, "on {}", self.event)?;
        self.role.iter().try_for_each(|role| write!(f, " as {role}"))?;
        for (position, clause) in self.conditions.iter().chain(&self.question).enumerate() {
            write!(f, " {} {clause}", if position == 0 { "if" } else { "and" })?;
        }
        write!(f, " do {}", self.actions.join(", "))?;
        self.delay.iter().try_for_each(|delay| write!(f, " after {delay}"))
    }
}
