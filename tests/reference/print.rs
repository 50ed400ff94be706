//! A model as `.hsl` text, with few parentheses, so that precedence is tested too.

use std::fmt::{self, Debug, Display, Formatter};

use crate::model::*;

/// The name of the protocol with all of its transformers applied.
pub const PROTOCOL: &str = "Generated";

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn list(prefix: char, positions: &[usize]) -> String {
    join(positions.iter().map(|at| format!("{prefix}{at}")), ", ")
}

/// A failing case is shown as text that can be pasted into a file.
impl Debug for Model {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl Display for Model {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let name = if self.transformers.is_empty() { PROTOCOL } else { "Base" };
        writeln!(f, "protocol {name} {{")?;
        writeln!(f, "  roles {}", list('r', &Vec::from_iter(0..self.roles)))?;
        for at in 0..self.facts {
            writeln!(f, "  fact f{at}")?;
        }
        for (at, condition) in self.defines.iter().enumerate() {
            writeln!(f, "  define d{at} = {condition}")?;
        }
        for (at, commitment) in self.commitments.iter().enumerate() {
            writeln!(f, "  commitment c{at}: {commitment}")?;
        }
        for (at, message) in self.messages.iter().enumerate() {
            writeln!(f, "  message m{at}{message}")?;
        }
        write_initially(f, &self.initially)?;
        for condition in &self.finals {
            writeln!(f, "  final {condition}")?;
        }
        for constraint in &self.constraints {
            writeln!(f, "  constraint {constraint}")?;
        }
        for (at, outcome) in self.outcomes.iter().enumerate() {
            writeln!(f, "  outcome o{at}: {outcome}")?;
        }
        for tiers in &self.preferences {
            writeln!(f, "  prefer {}", join(tiers.iter().map(|tier| list('o', tier)), " > "))?;
        }
        writeln!(f, "}}")?;
        for (at, transformer) in self.transformers.iter().enumerate() {
            writeln!(f, "transformer T{at} {{")?;
            writeln!(f, "  extend m{} {}", transformer.extends, transformer.body)?;
            write_initially(f, &transformer.initially)?;
            writeln!(f, "}}")?;
        }
        if !self.transformers.is_empty() {
            let names = (0..self.transformers.len()).map(|at| format!("T{at}"));
            writeln!(f, "protocol {PROTOCOL} = Base + {}", join(names, " + "))?;
        }
        Ok(())
    }
}

fn write_initially(f: &mut Formatter, effects: &[Effect]) -> fmt::Result {
    if effects.is_empty() {
        return Ok(());
    }
    writeln!(f, "  initially {{ {} }}", join(effects, "; "))
}

impl Display for Commitment {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} -> {}", list('r', &self.debtors), list('r', &self.creditors))?;
        if let Some(antecedent) = &self.antecedent {
            write!(f, " if {antecedent}")?;
        }
        write!(f, "{} then {}", join(self.expiry, ""), self.consequent)?;
        write!(f, "{}", join(self.violation, ""))
    }
}

impl Display for Deadline {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::WithinHours(hours) => write!(f, " within {hours}h"),
            Self::By(message) => write!(f, " by m{message}.until"),
        }
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let fields = match self.amount {
            None => "",
            Some(Number::Int) => "(amount: int, until: time)",
            Some(Number::Money) => "(amount: money, until: time)",
        };
        write!(f, "{fields}: r{} -> {}", self.sender, list('r', &self.receivers))?;
        match self.repeat {
            Repeat::Once => {}
            Repeat::Times(times) => write!(f, " repeat {times}")?,
            Repeat::Freely => write!(f, " repeat")?,
        }
        write!(f, " {}", self.body)
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let guards = self.guards.iter().map(|guard| format!("requires {guard}"));
        write!(f, "{{ {} }}", join(guards.chain(self.effects.iter().map(Effect::to_string)), "; "))
    }
}

impl Display for Effect {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.action {
            Action::Set(fact) => write!(f, "set {fact}"),
            Action::Clear(fact) => write!(f, "clear {fact}"),
            Action::Operate(Operation::Create, c) => write!(f, "create c{c}"),
            Action::Operate(Operation::Revive, c) => write!(f, "revive c{c}"),
            Action::Operate(Operation::Cancel, c) => write!(f, "cancel c{c}"),
            Action::Operate(Operation::Release, c) => write!(f, "release c{c}"),
            Action::Transfer { how, from, to } => match how {
                Transfer::Retain => write!(f, "delegate c{from} to c{to} retain"),
                Transfer::Delegate => write!(f, "delegate c{from} to c{to}"),
                Transfer::Update => write!(f, "update c{from} to c{to}"),
                Transfer::Assign => write!(f, "assign c{from} to c{to}"),
            },
        }?;
        self.condition.iter().try_for_each(|condition| write!(f, " if {condition}"))
    }
}

impl Display for Fact {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Message(at) => write!(f, "m{at}"),
            Self::Declared(at) => write!(f, "f{at}"),
        }
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Send(at) => write!(f, "m{at}"),
            Self::Expired(at) => write!(f, "expired(c{at})"),
            Self::Violated(at) => write!(f, "violated(c{at})"),
        }
    }
}

trait Expression: Display {
    /// How tightly its outermost operator binds.
    fn tightness(&self) -> u8;

    fn operand(&self, tightness: u8) -> String {
        if self.tightness() < tightness { format!("({self})") } else { self.to_string() }
    }

    fn infix(
        &self,
        f: &mut Formatter,
        left: &Self,
        word: impl Display,
        right: &Self,
    ) -> fmt::Result {
        let tightness = self.tightness();
        write!(f, "{} {word} {}", left.operand(tightness), right.operand(tightness + 1))
    }
}

impl Expression for Condition {
    fn tightness(&self) -> u8 {
        match self {
            Self::Or(..) => 0,
            Self::And(..) => 1,
            Self::Compare(..) => 2,
            _ => 3,
        }
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Fact(fact) => write!(f, "{fact}"),
            Self::Defined(at) => write!(f, "d{at}"),
            Self::State(state, c) => write!(f, "{state}(c{c})"),
            Self::Compare(left, relation, right) => write!(f, "{left} {relation} {right}"),
            Self::Not(inner) => write!(f, "not {}", inner.operand(self.tightness())),
            Self::And(left, right) => self.infix(f, left, "and", right),
            Self::Or(left, right) => self.infix(f, left, "or", right),
        }
    }
}

impl Expression for Term {
    fn tightness(&self) -> u8 {
        match self {
            Self::Arithmetic(_, '*', _) => 1,
            Self::Arithmetic(..) => 0,
            _ => 2,
        }
    }
}

impl Display for Term {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(number) => write!(f, "{number}"),
            Self::Latest(m) => write!(f, "m{m}.amount"),
            Self::Sum(m) => write!(f, "sum(m{m}.amount)"),
            Self::Count(m) => write!(f, "count(m{m})"),
            Self::Arithmetic(left, operator, right) => self.infix(f, left, operator, right),
        }
    }
}

impl Expression for Dependency {
    fn tightness(&self) -> u8 {
        match self {
            Self::Or(..) => 0,
            Self::And(..) => 1,
            Self::Before(..) => 2,
            _ => 3,
        }
    }
}

impl Display for Dependency {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Occurs(event) => write!(f, "{event}"),
            Self::Never(event) => write!(f, "never {event}"),
            Self::Before(left, right) => self.infix(f, left, "before", right),
            Self::And(left, right) => self.infix(f, left, "and", right),
            Self::Or(left, right) => self.infix(f, left, "or", right),
        }
    }
}
