//! The syntax tree. It is permissive: names and types are checked when it is compiled.

use smol_str::SmolStr;

use crate::source::Span;
use crate::term::Relation;
use crate::value::{Operator, Value};

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: SmolStr,
    pub span: Span,
}

#[derive(Debug, Default)]
pub(crate) struct File {
    pub uses: Vec<Name>,
    pub blocks: Vec<Block>,
    pub agents: Vec<Agent>,
    pub maps: Vec<Map>,
    /// Names in statements that did not parse. They may have been declared there.
    pub skipped_names: Vec<SmolStr>,
}

/// A protocol or a transformer: the items of its `parts`, then its own.
#[derive(Debug)]
pub(crate) struct Block {
    pub name: Name,
    pub is_protocol: bool,
    pub parts: Vec<Name>,
    pub items: Vec<Item>,
    /// Of each item.
    pub spans: Vec<Span>,
}

#[derive(Debug)]
pub(crate) enum Item {
    Roles(Vec<Name>),
    Facts(Vec<Name>),
    Define(Name, std::sync::Arc<Expr>),
    Commitment(Box<Commitment>),
    Message(Message),
    Extend(Name, Vec<Statement>),
    Initially(Vec<Statement>),
    Final(Expr),
    Constraint(Expr),
    Outcome(Name, Expr),
    Prefer(Vec<Vec<Name>>),
    Property { name: Name, is_fair: bool, formula: Expr },
}

#[derive(Debug)]
pub(crate) struct Commitment {
    pub name: Name,
    pub debtors: Vec<Name>,
    pub creditors: Vec<Name>,
    pub antecedent: Option<Expr>,
    pub expiry: Option<Deadline>,
    pub consequent: Expr,
    pub deadline: Option<Deadline>,
    /// All that follows the colon.
    pub terms: Span,
}

#[derive(Debug)]
pub(crate) enum Deadline {
    Within(Expr),
    By(Expr),
}

#[derive(Debug)]
pub(crate) struct Message {
    pub name: Name,
    pub alias: Option<SmolStr>,
    pub fields: Vec<Field>,
    pub sender: Name,
    pub receivers: Vec<Name>,
    pub repeat: crate::protocol::Repeat,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: Name,
    pub ty: Name,
    pub alias: Option<SmolStr>,
}

#[derive(Debug)]
pub(crate) enum Statement {
    Requires(Expr),
    Effect(Effect),
}

#[derive(Debug)]
pub(crate) struct Effect {
    pub verb: Verb,
    pub targets: Vec<Name>,
    /// The `d` of `delegate c to d`.
    pub successor: Option<Name>,
    pub condition: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Set,
    Clear,
    Create,
    Revive,
    Cancel,
    Release,
    Delegate,
    DelegateAndRetain,
    Update,
    Assign,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// Conditions, dependencies and values share one grammar.
#[derive(Debug)]
pub(crate) enum ExprKind {
    Literal(Value),
    Name(Name),
    Field(Name, Name),
    Call(Name, Vec<Expr>),
    /// `?name`
    Binding(Name),
    Not(Box<Expr>),
    Never(Box<Expr>),
    Before(Vec<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Compare(Box<Expr>, Relation, Box<Expr>),
    Arithmetic(Box<Expr>, Operator, Box<Expr>),
}

#[derive(Debug)]
pub(crate) struct Agent {
    pub name: Name,
    pub roles: Vec<Name>,
    pub protocols: Vec<Name>,
    pub items: Vec<AgentItem>,
}

#[derive(Debug)]
pub(crate) enum AgentItem {
    Parameter(Name, Option<Name>, Expr),
    Belief(Name, Vec<Field>),
    Initially(Vec<(Name, Vec<Expr>)>),
    Rule(Box<Rule>),
}

#[derive(Debug)]
pub(crate) struct Rule {
    pub name: Option<Name>,
    pub role: Option<Name>,
    pub trigger: Trigger,
    pub condition: Option<Expr>,
    pub question: Option<Question>,
    pub actions: Vec<Action>,
    pub delay: Option<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Trigger {
    Event(Expr),
    Every(Expr),
}

/// `policy name(arguments) gives a, b: type`
#[derive(Debug)]
pub(crate) struct Question {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub gives: Vec<(Name, Option<Name>)>,
}

#[derive(Debug)]
pub(crate) enum Action {
    Send(Call),
    Add(Name, Vec<Expr>),
    Remove(Name, Vec<Expr>),
    Start { cast: Call, for_each: Option<Expr> },
}

/// `name(label: value, ...)`
#[derive(Debug)]
pub(crate) struct Call {
    pub name: Name,
    pub arguments: Vec<(Name, Expr)>,
}

/// One event in a list such as `quote(price: 10), violated(deliver)`.
#[derive(Debug)]
pub(crate) enum Happening {
    Message(Call),
    Timeout { kind: Name, commitment: Name },
}

#[derive(Debug)]
pub(crate) struct Map {
    pub name: Name,
    pub from: Name,
    pub to: Name,
    pub entries: Vec<(Name, Vec<Expr>)>,
}

impl Item {
    pub fn statements(&self) -> &[Statement] {
        match self {
            Self::Message(Message { body, .. }) | Self::Extend(_, body) | Self::Initially(body) => {
                body
            }
            _ => &[],
        }
    }
}
