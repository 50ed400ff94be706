//! Boolean functions over state bits, as a shared graph of `and` gates with negatable wires.

use std::ops::Not;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::ids::Bit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    State(Bit),
    /// A comparison over the proposed message, by its position among the transition's inputs.
    Input(usize),
}

/// The output of a gate, perhaps negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Wire {
    gate: u32,
    negated: bool,
}

impl Wire {
    pub const TRUE: Self = Self { gate: 0, negated: false };
    pub const FALSE: Self = Self { gate: 0, negated: true };

    pub fn constant(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Gate {
    True,
    Read(Variable),
    And(Wire, Wire),
}

/// Gates under construction. A gate comes after those that it reads.
pub(crate) struct Circuit {
    gates: IndexSet<Gate, FxBuildHasher>,
}

impl Circuit {
    pub fn new() -> Self {
        Self { gates: [Gate::True].into_iter().collect() }
    }

    fn gate(&mut self, gate: Gate) -> Wire {
        Wire { gate: self.gates.insert_full(gate).0 as u32, negated: false }
    }

    pub fn read(&mut self, variable: Variable) -> Wire {
        self.gate(Gate::Read(variable))
    }

    pub fn bit(&mut self, bit: Bit) -> Wire {
        self.read(Variable::State(bit))
    }

    pub fn and(&mut self, left: Wire, right: Wire) -> Wire {
        match (left.min(right), left.max(right)) {
            (Wire::TRUE, other) => other,
            (Wire::FALSE, _) => Wire::FALSE,
            (low, high) if low == high => low,
            (low, high) if low == !high => Wire::FALSE,
            (low, high) => self.gate(Gate::And(low, high)),
        }
    }

    pub fn or(&mut self, left: Wire, right: Wire) -> Wire {
        !self.and(!left, !right)
    }

    pub fn all(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        wires.into_iter().fold(Wire::TRUE, |all, wire| self.and(all, wire))
    }

    pub fn any(&mut self, wires: impl IntoIterator<Item = Wire>) -> Wire {
        !self.all(wires.into_iter().map(Wire::not))
    }

    pub fn choose(&mut self, test: Wire, then: Wire, otherwise: Wire) -> Wire {
        match then {
            Wire::TRUE => self.or(test, otherwise),
            Wire::FALSE => self.and(!test, otherwise),
            _ => {
                let branches = [self.and(test, then), self.and(!test, otherwise)];
                self.any(branches)
            }
        }
    }

    /// The gates that `outputs` need, as straight-line code.
    pub fn program(&self, outputs: &[Wire]) -> Program {
        let mut needed = FxHashSet::default();
        let mut unvisited = outputs.to_vec();
        while let Some(Wire { gate, .. }) = unvisited.pop() {
            if let (true, Gate::And(left, right)) = (needed.insert(gate), self.gates[gate as usize])
            {
                unvisited.extend([left, right]);
            }
        }
        let mut needed: Vec<_> = needed.into_iter().collect();
        needed.sort_unstable();
        let moved = |wire: Wire| Wire {
            gate: needed.partition_point(|gate| *gate < wire.gate) as u32,
            ..wire
        };
        let gates = needed.iter().map(|gate| match self.gates[*gate as usize] {
            Gate::And(left, right) => Gate::And(moved(left), moved(right)),
            other => other,
        });
        Program { gates: gates.collect(), outputs: outputs.iter().copied().map(moved).collect() }
    }
}

/// What a program computes with: plain truth values, or decision diagrams.
pub trait Logic {
    type Value: Clone + PartialEq;

    fn truth(&self) -> Self::Value;
    fn read(&self, variable: Variable) -> Self::Value;
    fn not(&self, value: &Self::Value) -> Self::Value;
    fn and(&self, left: &Self::Value, right: &Self::Value) -> Self::Value;
}

/// A list of Boolean functions, ready to evaluate.
#[derive(Debug)]
pub struct Program {
    gates: Box<[Gate]>,
    outputs: Box<[Wire]>,
}

impl Program {
    pub fn run<L: Logic>(&self, logic: &L) -> Vec<L::Value> {
        let carried = |values: &[L::Value], wire: Wire| {
            let value = &values[wire.gate as usize];
            if wire.negated { logic.not(value) } else { value.clone() }
        };
        let mut values = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            values.push(match *gate {
                Gate::True => logic.truth(),
                Gate::Read(variable) => logic.read(variable),
                Gate::And(left, right) => {
                    logic.and(&carried(&values, left), &carried(&values, right))
                }
            });
        }
        self.outputs.iter().map(|output| carried(&values, *output)).collect()
    }

    pub fn variables(&self) -> impl Iterator<Item = Variable> {
        self.gates.iter().filter_map(|gate| match gate {
            Gate::Read(variable) => Some(*variable),
            _ => None,
        })
    }

    pub fn bits(&self) -> impl Iterator<Item = Bit> {
        self.variables().filter_map(|variable| match variable {
            Variable::State(bit) => Some(bit),
            Variable::Input(_) => None,
        })
    }
}
