//! What remains of a condition or a dependency in a state: its residual.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Program, Valuation};
use crate::bits::Bits;
use crate::source::Span;
use crate::term::Comparison;

/// The least part of a formula that can be done, or lost, on its own.
#[derive(Debug)]
pub(crate) struct Leaf {
    pub span: Span,
    pub comparison: Option<Box<Comparison>>,
    /// The program's output that says it is done. The next one says that it never can be.
    pub output: usize,
}

#[derive(Debug)]
pub(crate) enum Formula {
    Leaf(Leaf),
    Before(Vec<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

#[derive(Debug)]
pub struct Checklist {
    pub(crate) formula: Formula,
    /// Whether the whole holds, then two outputs for each leaf.
    pub program: Program,
}

/// What is left to bring about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remainder {
    Nothing,
    /// In the language's own syntax.
    This(String),
    Impossible,
}

impl Checklist {
    pub fn holds(&self, state: &Bits) -> bool {
        self.program.run(&Valuation::of(state))[0]
    }

    pub(crate) fn remainder(&self, state: &Bits, describe: &dyn Fn(&Leaf) -> String) -> Remainder {
        self.formula.remainder(&self.program.run(&Valuation::of(state)), describe).0
    }
}

impl Formula {
    /// The remainder, and how loosely its outermost operator binds.
    fn remainder(&self, outputs: &[bool], describe: &dyn Fn(&Leaf) -> String) -> (Remainder, u8) {
        let (operands, operator, looseness, neutral) = match self {
            Self::Leaf(leaf) if outputs[leaf.output] => return (Remainder::Nothing, 0),
            Self::Leaf(leaf) if outputs[leaf.output + 1] => return (Remainder::Impossible, 0),
            Self::Leaf(leaf) => return (Remainder::This(describe(leaf)), 0),
            Self::Before(operands) => (operands, " before ", 1, Remainder::Nothing),
            Self::All(operands) => (operands, " and ", 2, Remainder::Nothing),
            Self::Any(operands) => (operands, " or ", 3, Remainder::Impossible),
        };
        let mut open = Vec::new();
        for operand in operands {
            match operand.remainder(outputs, describe) {
                (Remainder::This(text), inner) => open.push((text, inner)),
                (settled, _) if settled == neutral => {}
                decisive => return decisive,
            }
        }
        if open.len() <= 1 {
            return open.pop().map_or((neutral, 0), |(text, inner)| (Remainder::This(text), inner));
        }
        let enclosed = |(text, inner)| if inner > looseness { format!("({text})") } else { text };
        let texts: Vec<_> = open.into_iter().map(enclosed).collect();
        (Remainder::This(texts.join(operator)), looseness)
    }
}

impl fmt::Display for Remainder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nothing => "true",
            Self::This(text) => text,
            Self::Impossible => "false",
        })
    }
}

impl Serialize for Remainder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
