//! Protocols as plain data. Whatever is declared is known by its position in its list.

use handsel_engine::Decimal;

#[derive(Clone)]
pub struct Model {
    pub roles: usize,
    pub facts: usize,
    pub defines: Vec<Condition>,
    pub commitments: Vec<Commitment>,
    pub messages: Vec<Message>,
    pub initially: Vec<Effect>,
    pub transformers: Vec<Transformer>,
    pub finals: Vec<Condition>,
    pub constraints: Vec<Dependency>,
    pub outcomes: Vec<Dependency>,
    /// Each line lists tiers of outcomes, the best first.
    pub preferences: Vec<Vec<Vec<usize>>>,
}

#[derive(Clone, Debug)]
pub struct Commitment {
    pub debtors: Vec<usize>,
    pub creditors: Vec<usize>,
    pub antecedent: Option<Condition>,
    pub consequent: Condition,
    pub expiry: Option<Deadline>,
    pub violation: Option<Deadline>,
}

#[derive(Clone, Copy, Debug)]
pub enum Deadline {
    WithinHours(i64),
    /// The `until` field of a message.
    By(usize),
}

#[derive(Clone, Debug)]
pub struct Message {
    pub sender: usize,
    pub receivers: Vec<usize>,
    /// If given, the message has the fields `amount`, of this type, and `until`, a time.
    pub amount: Option<Number>,
    pub repeat: Repeat,
    pub body: Body,
}

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int,
    Money,
}

#[derive(Clone, Copy, Debug)]
pub enum Repeat {
    Once,
    Times(usize),
    Freely,
}

#[derive(Clone, Debug)]
pub struct Body {
    pub guards: Vec<Condition>,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub struct Transformer {
    pub extends: usize,
    pub body: Body,
    pub initially: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub struct Effect {
    pub action: Action,
    pub condition: Option<Condition>,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Set(Fact),
    Clear(Fact),
    Operate(Operation, usize),
    Transfer { how: Transfer, from: usize, to: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    Create,
    Revive,
    Cancel,
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transfer {
    Retain,
    Delegate,
    Update,
    Assign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    Message(usize),
    Declared(usize),
}

#[derive(Clone, Debug)]
pub enum Condition {
    Fact(Fact),
    Defined(usize),
    /// A state's name, `active` or `created`, and a commitment.
    State(&'static str, usize),
    Compare(Term, &'static str, Term),
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
}

#[derive(Clone, Debug)]
pub enum Term {
    Constant(Decimal),
    Latest(usize),
    Sum(usize),
    Count(usize),
    Arithmetic(Box<Self>, char, Box<Self>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Send(usize),
    Expired(usize),
    Violated(usize),
}

#[derive(Clone, Debug)]
pub enum Dependency {
    Occurs(Event),
    Never(Event),
    Before(Box<Self>, Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
}

impl Model {
    /// A message's own body, then what each transformer appends to it.
    pub fn bodies(&self, message: usize) -> impl Iterator<Item = &Body> {
        let extensions = self.transformers.iter().filter(move |each| each.extends == message);
        [&self.messages[message].body].into_iter().chain(extensions.map(|each| &each.body))
    }

    pub fn opening_effects(&self) -> impl Iterator<Item = &Effect> {
        self.initially.iter().chain(self.transformers.iter().flat_map(|each| &each.initially))
    }

    /// Every event that can be named, possible or not.
    pub fn events(&self) -> impl Iterator<Item = Event> {
        let timeouts = |c| [Event::Expired(c), Event::Violated(c)];
        let sends = (0..self.messages.len()).map(Event::Send);
        sends.chain((0..self.commitments.len()).flat_map(timeouts))
    }

    pub fn prefers(&self, better: usize, worse: usize) -> bool {
        let neighbours = self.preferences.iter().flat_map(|tiers| tiers.windows(2));
        let mut just_below = neighbours.filter(|pair| pair[0].contains(&better));
        just_below.any(|pair| pair[1].iter().any(|&o| o == worse || self.prefers(o, worse)))
    }
}
