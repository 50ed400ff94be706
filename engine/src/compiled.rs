//! A protocol's compiled form, and sets of its states, for the code that analyses protocols.

use crate::commitment::CommitmentState;
use crate::ids::{Bit, CommitmentId};
use crate::protocol::{Event, Protocol};
use crate::term::{Comparison, FieldRef, Reading, Relation as Order, Term};

pub use crate::bits::Bits;
pub use crate::commitment::CODE_BITS;
pub use crate::compile::{Chain, Mapping};
pub use crate::machine::{
    Act, Extra, Frame, Guard, Logic, Machine, Program, Transition, Valuation, Variable, code_bits,
};
pub use crate::property::{Property, Temporal};
pub use crate::symbolic::{
    Branching, Diagrams, Direction, Exhausted, Level, Moving, Recoding, Relation, Saturation, Set,
    Space, Within,
};

impl Protocol {
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The names of its facts, by bit. Those of the messages come first.
    pub fn facts(&self) -> &[smol_str::SmolStr] {
        &self.vocabulary.facts
    }

    pub fn properties(&self) -> &[Property] {
        &self.machine.properties
    }

    pub fn state_in(&self, state: &Bits, commitment: CommitmentId) -> CommitmentState {
        CommitmentState::decode(state, self.commitments()[commitment].first_bit)
    }

    /// Each enabled message and each timeout, with every state that it can lead to.
    pub fn successors(&self, state: &Bits) -> impl Iterator<Item = (Event, Bits)> {
        let moves = crate::graph::moves(self, state);
        moves.flat_map(|(event, branches)| branches.into_iter().map(move |it| (event, it.state)))
    }

    /// The text of a constraint, by its position.
    pub fn constraint(&self, position: usize) -> String {
        self.quote(self.machine.constraints[position].span)
    }

    /// The text of a `requires` line.
    pub fn requirement(&self, guard: Guard) -> Option<String> {
        if let Guard::Requires(span) = guard { Some(self.quote(span)) } else { None }
    }

    /// A comparison as its source has it.
    pub fn as_written(&self, comparison: &Comparison) -> String {
        let mut inputs = self.machine.transitions.iter().flat_map(|(_, it)| &it.inputs);
        let written = inputs.find(|(input, _)| input == comparison);
        written.map_or_else(|| self.spell(comparison), |(_, span)| self.quote(*span))
    }

    /// A comparison in one spelling, which is the same in any protocol with the same names.
    pub fn spell(&self, Comparison { left, relation, right }: &Comparison) -> String {
        let (left, right) = (self.spell_term(left), self.spell_term(right));
        let (first, last) = ((&left).min(&right), (&left).max(&right));
        match relation {
            Order::Equal => format!("{first} == {last}"),
            Order::Unequal => format!("{first} != {last}"),
            Order::Less => format!("{right} > {left}"),
            Order::AtMost => format!("{right} >= {left}"),
            Order::Greater => format!("{left} > {right}"),
            Order::AtLeast => format!("{left} >= {right}"),
        }
    }

    fn spell_term(&self, term: &Term) -> String {
        let field = |field: &FieldRef| {
            format!(
                "{}.{}",
                self.messages()[field.message].name,
                self.vocabulary.field(*field).name
            )
        };
        let list = |terms: &[Term]| {
            terms.iter().map(|term| self.spell_term(term)).collect::<Vec<_>>().join(", ")
        };
        match term {
            Term::Literal(value) => value.to_string(),
            Term::Read(Reading::Latest(read)) => field(read),
            Term::Read(Reading::Sum(read)) => format!("sum({})", field(read)),
            Term::Read(Reading::Count(message)) => {
                format!("count({})", self.messages()[*message].name)
            }
            Term::Local(_) => "?".to_owned(),
            Term::Arithmetic(left, operator, right) => {
                format!("({} {operator} {})", self.spell_term(left), self.spell_term(right))
            }
            Term::Least(terms) => format!("min({})", list(terms)),
            Term::Greatest(terms) => format!("max({})", list(terms)),
        }
    }

    /// What a bit of the state stands for.
    pub fn meaning(&self, bit: Bit) -> Meaning<'_> {
        let Some(after_facts) = bit.index().checked_sub(self.facts().len()) else {
            return Meaning::Fact(&self.facts()[bit]);
        };
        match after_facts.checked_sub(CODE_BITS * self.commitments().len()) {
            None => {
                Meaning::Code(CommitmentId::new(after_facts / CODE_BITS), after_facts % CODE_BITS)
            }
            Some(extra) => Meaning::Extra(&self.machine.extras[extra]),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning<'a> {
    Fact(&'a str),
    /// One of the bits that code a commitment's state.
    Code(CommitmentId, usize),
    Extra(&'a Extra),
}
