//! A compiled agent: its parameters, the shape of its beliefs, and its rules.

use std::sync::Arc;

use smol_str::SmolStr;

use crate::commitment::States;
use crate::condition::{Condition, Pattern};
use crate::ids::{BeliefId, CommitmentId, MessageId, RoleId, Roles, VariableId};
use crate::protocol::{Protocol, Repeat};
use crate::source::Source;
use crate::term::Term;
use crate::unknown::{Unknown, find};
use crate::value::{Typed, Value};

/// An `agent` declaration, compiled against one protocol.
#[derive(Debug)]
pub struct Script {
    pub name: SmolStr,
    pub roles: Roles,
    /// Each with its default.
    pub parameters: Vec<(Typed, Value)>,
    pub beliefs: Vec<Belief>,
    /// Over literals and parameters alone.
    pub initial_beliefs: Vec<(BeliefId, Vec<Term>)>,
    pub rules: Vec<Rule>,
    pub(crate) sources: Arc<[Source]>,
}

impl Script {
    pub fn belief(&self, name: &str) -> Result<BeliefId, Unknown> {
        find("belief", name, self.beliefs.iter().map(|belief| belief.name.as_str()))
            .map(BeliefId::new)
    }

    pub fn parameter(&self, name: &str) -> Result<usize, Unknown> {
        find("parameter", name, self.parameters.iter().map(|(typed, _)| typed.name.as_str()))
    }

    /// The text of one of its conditions.
    pub fn quote(&self, condition: &Condition) -> String {
        condition.span.quote(&self.sources)
    }
}

/// A kind of belief: a set of rows with these columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Belief {
    pub name: SmolStr,
    pub columns: Arc<[Typed]>,
}

#[derive(Debug)]
pub struct Rule {
    /// Its label, or else its event and first action, as in `on ask do quote`.
    pub name: SmolStr,
    /// The agent's roles in which it applies.
    pub roles: Roles,
    pub trigger: Trigger,
    /// How long after it is armed it may fire.
    pub delay: Option<Term>,
    pub condition: Option<Condition>,
    pub question: Option<Question>,
    /// What the policy must supply.
    pub parameters: Vec<Parameter>,
    pub send: Option<Sending>,
    pub actions: Vec<Action>,
    pub aggregates: Vec<Aggregate>,
    pub variables: usize,
}

impl Rule {
    /// Whether it is armed once for each event. Other rules are armed or not.
    pub fn queues(&self, protocol: &Protocol) -> bool {
        let may_recur = match self.trigger {
            Trigger::Message(message) => protocol.messages()[message].may_recur(),
            Trigger::Change(..) => true,
            Trigger::Start | Trigger::End | Trigger::Timer => false,
        };
        let repeats = |send: &Sending| protocol.messages()[send.message].repeat != Repeat::Once;
        may_recur && self.send.as_ref().is_none_or(repeats)
    }
}

/// What arms a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Start,
    End,
    Message(MessageId),
    Change(CommitmentId, States),
    /// Armed at the start and again whenever it fires, with its delay as the period.
    Timer,
}

/// The `policy name(arguments)` of a rule.
#[derive(Debug)]
pub struct Question {
    pub name: SmolStr,
    pub arguments: Vec<Term>,
}

/// A value that a rule leaves to the policy: a `gives` variable, a field, or a variable that is
/// sent as a field.
#[derive(Debug)]
pub struct Parameter {
    pub typed: Typed,
    pub variable: Option<VariableId>,
    pub field: Option<usize>,
}

#[derive(Debug)]
pub struct Sending {
    pub message: MessageId,
    /// `None` where a parameter fills the field.
    pub fields: Vec<Option<Term>>,
    /// Whether a field is computed from a parameter, and so is unknown until the policy answers.
    pub awaits_policy: bool,
}

/// What a rule does besides sending, in order.
#[derive(Debug)]
pub enum Action {
    Add(BeliefId, Vec<Term>),
    Remove(Pattern),
    /// Starts an enactment with these players, once or for each way in which the condition holds.
    Start {
        players: Vec<(RoleId, Term)>,
        for_each: Option<Condition>,
    },
}

/// A value folded over every way in which a condition on beliefs holds.
#[derive(Debug)]
pub struct Aggregate {
    pub fold: Fold,
    pub of: Term,
    pub over: Condition,
}

#[derive(Debug)]
pub enum Fold {
    Least,
    Greatest,
    /// Starting from this zero.
    Sum(Value),
}
