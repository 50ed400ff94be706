//! The syntax tree. It is permissive: names and types are checked when it is compiled.

use smol_str::SmolStr;

use crate::commitment::Lapse;
use crate::source::Span;
use crate::term::Relation;
use crate::value::{Operator, Period, Value};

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
    /// The message, and the field that is matched.
    pub per: Option<(Name, Option<Name>)>,
    pub antecedent: Option<Expr>,
    pub expiry: Option<Deadline>,
    /// Whether the consequent follows `keep`.
    pub is_upkeep: bool,
    pub consequent: Expr,
    pub deadline: Option<Deadline>,
    pub unless: Option<Expr>,
    /// All that follows the name, but for a colon right after it.
    pub terms: Span,
}

impl Commitment {
    pub fn deadlines(&self) -> impl Iterator<Item = (Lapse, &Deadline)> {
        let last = if self.is_upkeep { Lapse::Fulfilment } else { Lapse::Violation };
        let both = [(Lapse::Expiry, &self.expiry), (last, &self.deadline)].into_iter();
        both.filter_map(|(lapse, deadline)| Some((lapse, deadline.as_ref()?)))
    }
}

#[derive(Debug)]
pub(crate) struct Deadline {
    pub length: Length,
    pub pause: Option<Expr>,
}

#[derive(Debug)]
pub(crate) enum Length {
    Within(Expr),
    Calendar(Period),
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

impl Expr {
    /// Adds the name of each message that it sums or counts.
    pub fn note_totals<'a>(&'a self, messages: &mut impl Extend<&'a SmolStr>) {
        match &self.kind {
            ExprKind::Call(name, arguments) => match (name.text.as_str(), &arguments[..]) {
                (
                    "count" | "sum",
                    [Self { kind: ExprKind::Name(it) | ExprKind::Field(it, _), .. }],
                ) => {
                    messages.extend([&it.text]);
                }
                _ => arguments.iter().for_each(|argument| argument.note_totals(messages)),
            },
            ExprKind::All(operands) | ExprKind::Any(operands) => {
                operands.iter().for_each(|operand| operand.note_totals(messages));
            }
            ExprKind::Not(operand) => operand.note_totals(messages),
            ExprKind::Compare(left, _, right) | ExprKind::Arithmetic(left, _, right) => {
                left.note_totals(messages);
                right.note_totals(messages);
            }
            _ => {}
        }
    }
}

impl Item {
    /// Those that an enactment evaluates.
    pub fn conditions(&self) -> Vec<&Expr> {
        match self {
            Self::Define(_, body) => vec![body],
            Self::Final(condition) => vec![condition],
            Self::Commitment(it) => {
                let pauses = it.deadlines().filter_map(|(_, deadline)| deadline.pause.as_ref());
                pauses.chain(&it.antecedent).chain([&it.consequent]).chain(&it.unless).collect()
            }
            _ => Vec::from_iter(self.statements().iter().filter_map(|statement| match statement {
                Statement::Requires(condition) => Some(condition),
                Statement::Effect(effect) => effect.condition.as_ref(),
            })),
        }
    }

    pub fn statements(&self) -> &[Statement] {
        match self {
            Self::Message(Message { body, .. }) | Self::Extend(_, body) | Self::Initially(body) => {
                body
            }
            _ => &[],
        }
    }
}
