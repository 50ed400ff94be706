//! Dependencies to state bits that remember just enough of the order of events.
//!
//! No `never` stands inside a `before`, so its operands only gain from further events, and the
//! earliest split that satisfies the left one is as good as any (M4). An event on the right
//! therefore counts if the left operand held when the event first occurred: one bit records that.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Lowerer;
use super::wiring::Wiring;
use crate::commitment::{CommitmentState, Lapse, States, Timeout};
use crate::diagnostic::Fault;
use crate::ids::{Bit, CommitmentId};
use crate::machine::{Checklist, Dependency, Extra, Formula, Leaf, Wire};
use crate::protocol::{Event, Meaning, Vocabulary};
use crate::syntax::ast::{Expr, ExprKind};

const EVENTS: &str = "a dependency speaks of messages, `violated(c)` and `expired(c)`, joined by \
                      `never`, `before`, `and` and `or`";

/// The bits that remember events, and what each event writes to them.
#[derive(Default)]
pub(super) struct Memory {
    /// By event, and by what had to hold when it first occurred.
    bits: FxHashMap<(Event, Wire), Wire>,
    pub writes: BTreeMap<Event, Vec<(Bit, Wire)>>,
}

impl Memory {
    fn occurred(&mut self, wiring: &mut Wiring<'_>, event: Event, gate: Wire) -> Wire {
        if let (Event::Message(message), Wire::TRUE) = (event, gate)
            && !wiring.vocabulary.messages[message].may_recur
        {
            return wiring.circuit.bit(Bit::new(message.index()));
        }
        if let Some(commitment) = breach(wiring.vocabulary, event) {
            return wiring.is_in(commitment, States::Exactly(CommitmentState::Violated));
        }
        if let Some(wire) = self.bits.get(&(event, gate)) {
            return *wire;
        }
        let bit = wiring.fresh_bit(Extra::Memory(event));
        let wire = wiring.circuit.bit(bit);
        let next = match gate {
            Wire::TRUE => Wire::TRUE,
            _ => {
                let earlier = self.occurred(wiring, event, Wire::TRUE);
                wiring.circuit.choose(earlier, wire, gate)
            }
        };
        self.writes.entry(event).or_default().push((bit, next));
        self.bits.insert((event, gate), wire);
        wire
    }
}

/// What is to be kept is violated by a move, not by a timeout, so only its state tells of that.
fn breach(vocabulary: &Vocabulary, event: Event) -> Option<CommitmentId> {
    let Event::Timeout(Timeout { commitment, lapse: Lapse::Violation }) = event else {
        return None;
    };
    vocabulary.commitments[commitment].is_upkeep().then_some(commitment)
}

/// Where a part of a dependency stands.
#[derive(Clone, Copy)]
struct Place {
    /// Holds once everything that must come before it has come.
    gate: Wire,
    inside_before: bool,
}

pub(super) struct DependencyWiring<'w, 'v> {
    wiring: &'w mut Wiring<'v>,
    memory: &'w mut Memory,
    outputs: Vec<Wire>,
}

impl<'w, 'v> DependencyWiring<'w, 'v> {
    /// The dependency, and the wire that says whether a run that ends here satisfies it.
    pub fn compile(
        wiring: &'w mut Wiring<'v>,
        memory: &'w mut Memory,
        lowerer: &mut Lowerer<'_>,
        expression: &Expr,
    ) -> (Wire, Dependency) {
        let mut this = Self { wiring, memory, outputs: vec![Wire::TRUE] };
        let (holds, formula) =
            this.part(lowerer, expression, Place { gate: Wire::TRUE, inside_before: false });
        this.outputs[0] = holds;
        let checklist = Checklist { formula, program: this.wiring.circuit.program(&this.outputs) };
        (holds, Dependency { checklist, span: expression.span })
    }

    fn part(
        &mut self,
        lowerer: &mut Lowerer<'_>,
        expression: &Expr,
        place: Place,
    ) -> (Wire, Formula) {
        let part = lowerer
            .descend(expression.span, |lowerer| self.checked_part(lowerer, expression, place));
        part.unwrap_or_else(|fault| {
            lowerer.report(fault);
            (Wire::TRUE, Formula::All(Vec::new()))
        })
    }

    fn checked_part(
        &mut self,
        lowerer: &mut Lowerer<'_>,
        expression: &Expr,
        place: Place,
    ) -> Result<(Wire, Formula), Fault> {
        let mut parts = |this: &mut Self, operands: &[Expr]| -> (Vec<_>, Vec<_>) {
            operands.iter().map(|operand| this.part(lowerer, operand, place)).unzip()
        };
        let (holds, done, lost) = match &expression.kind {
            ExprKind::All(operands) => {
                let (wires, formulas) = parts(self, operands);
                return Ok((self.wiring.circuit.all(wires), Formula::All(formulas)));
            }
            ExprKind::Any(operands) => {
                let (wires, formulas) = parts(self, operands);
                return Ok((self.wiring.circuit.any(wires), Formula::Any(formulas)));
            }
            ExprKind::Before(operands) => {
                let mut gate = place.gate;
                let formulas = operands.iter().map(|operand| {
                    let (holds, formula) =
                        self.part(lowerer, operand, Place { gate, inside_before: true });
                    gate = holds;
                    formula
                });
                let formula = Formula::Before(formulas.collect());
                return Ok((gate, formula));
            }
            ExprKind::Name(name)
                if let Some(Meaning::Define(body)) =
                    lowerer.vocabulary.meanings.get(&name.text) =>
            {
                return lowerer
                    .expand(name, body, |lowerer, body| Ok(self.part(lowerer, body, place)));
            }
            ExprKind::Never(_) if place.inside_before => {
                let help = "a `never` is settled only at the end; join it with `and` instead";
                return Err(Fault::new(
                    expression.span,
                    "`never` cannot stand inside `before`",
                    help,
                ));
            }
            ExprKind::Never(operand) => {
                let occurred =
                    self.memory.occurred(self.wiring, lowerer.event(operand)?, Wire::TRUE);
                (!occurred, Wire::FALSE, occurred)
            }
            _ => {
                let event = lowerer.event(expression)?;
                if place.inside_before && breach(lowerer.vocabulary, event).is_some() {
                    let message =
                        "the violation of what is to be kept cannot stand inside `before`";
                    return Err(Fault::new(
                        expression.span,
                        message,
                        "name the message that violates it",
                    ));
                }
                let counted = self.memory.occurred(self.wiring, event, place.gate);
                (counted, counted, self.memory.occurred(self.wiring, event, Wire::TRUE))
            }
        };
        let leaf = Leaf { span: expression.span, comparison: None, output: self.outputs.len() };
        self.outputs.extend([done, lost]);
        Ok((holds, Formula::Leaf(leaf)))
    }
}

impl Lowerer<'_> {
    fn event(&mut self, expression: &Expr) -> Result<Event, Fault> {
        match &expression.kind {
            ExprKind::Name(name) => match self.vocabulary.meanings.get(&name.text) {
                Some(Meaning::Message(message)) => Ok(Event::Message(*message)),
                Some(Meaning::Define(body)) => {
                    self.expand(name, body, |it, body| it.descend(body.span, |it| it.event(body)))
                }
                Some(Meaning::Fact(_)) => Err(Fault::new(
                    name.span,
                    format!("`{}` is a fact, not an event", name.text),
                    EVENTS,
                )),
                None => Err(self.unknown_name(name, "event")),
            },
            ExprKind::Call(name, arguments) if let Some(lapse) = Lapse::named(&name.text) => {
                let commitment = self.commitment_argument(name, arguments)?;
                if lapse == Lapse::Fulfilment
                    && !self.vocabulary.commitments[commitment].is_upkeep()
                {
                    return Err(Fault::new(expression.span, "expected an event", EVENTS));
                }
                Ok(Event::Timeout(Timeout { commitment, lapse }))
            }
            ExprKind::Not(_) => Err(Fault::new(
                expression.span,
                "`not` belongs in a condition",
                "in a dependency, write `never`",
            )),
            _ => Err(Fault::new(expression.span, "expected an event", EVENTS)),
        }
    }
}
