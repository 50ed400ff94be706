//! Properties, whose conditions are wired like any other but add nothing to the state.

use super::wiring::Wiring;
use super::{Lowerer, OrReport};
use crate::diagnostic::Fault;
use crate::ids::OutcomeId;
use crate::machine::{Program, Wire};
use crate::property::{Property, Temporal};
use crate::syntax::ast::{Expr, ExprKind, Item, Name};
use crate::unknown::find;

pub(super) fn properties(
    items: &[&Item],
    wiring: &mut Wiring<'_>,
    lowerer: &mut Lowerer<'_>,
    outcomes: &[smol_str::SmolStr],
) -> Vec<Property> {
    let mut properties = Vec::<Property>::new();
    for item in items {
        let Item::Property { name, is_fair, formula } = item else { continue };
        if properties.iter().any(|other| other.name == name.text) {
            lowerer.report(name.repeated("property"));
        }
        let formula = Reader { wiring, lowerer, outcomes }.temporal(formula);
        properties.extend(formula.or_report(&mut lowerer.faults).map(|formula| Property {
            name: name.text.clone(),
            is_fair: *is_fair,
            formula,
        }));
    }
    properties
}

impl Wiring<'_> {
    /// A condition that only looks at the protocol, and so may not make it remember more.
    pub(super) fn observation(
        &mut self,
        lowerer: &mut Lowerer<'_>,
        expression: &Expr,
    ) -> Result<Program, Fault> {
        let remembered = self.remembered.len();
        let wire: Wire = self.wire(&lowerer.condition(expression), None);
        match self.remembered.get_index(remembered) {
            None => Ok(self.circuit.program(&[wire])),
            Some((_, (_, span))) => Err(Fault::new(
                *span,
                "the protocol does not keep track of this comparison",
                "use one that a commitment, `final` or another message's guard has, or `set` a fact",
            )),
        }
    }
}

struct Reader<'a, 'w, 'l> {
    wiring: &'a mut Wiring<'w>,
    lowerer: &'a mut Lowerer<'l>,
    outcomes: &'a [smol_str::SmolStr],
}

impl Reader<'_, '_, '_> {
    fn temporal(&mut self, expression: &Expr) -> Result<Temporal, Fault> {
        let vocabulary = self.wiring.vocabulary;
        let is_free =
            |name: &Name, word| name.text == word && !vocabulary.meanings.contains_key(word);
        Ok(match &expression.kind {
            ExprKind::Not(operand) => Temporal::Not(self.boxed(operand)?),
            ExprKind::All(operands) => Temporal::All(self.each(operands)?),
            ExprKind::Any(operands) => Temporal::Any(self.each(operands)?),
            ExprKind::Name(name) if is_free(name, "complete") => Temporal::Complete,
            ExprKind::Name(name) if is_free(name, "may_end") => Temporal::MayEnd,
            ExprKind::Call(name, arguments) if let Some(called) = self.call(name, arguments)? => {
                called
            }
            _ => Temporal::Holds(self.wiring.observation(self.lowerer, expression)?),
        })
    }

    fn boxed(&mut self, expression: &Expr) -> Result<Box<Temporal>, Fault> {
        self.temporal(expression).map(Box::new)
    }

    fn each(&mut self, operands: &[Expr]) -> Result<Vec<Temporal>, Fault> {
        operands.iter().map(|operand| self.temporal(operand)).collect()
    }

    fn call(&mut self, name: &Name, arguments: &[Expr]) -> Result<Option<Temporal>, Fault> {
        let always = name.text.starts_with('A');
        let misused = |form: &str| {
            let help = format!("write `{}{form}`", name.text);
            Err(Fault::new(name.span, format!("`{}` does not take this", name.text), help))
        };
        Ok(Some(match (name.text.as_str(), arguments) {
            ("AX" | "EX", [then]) => Temporal::Next { always, then: self.boxed(then)? },
            ("AF" | "EF", [then]) => Temporal::Finally { always, then: self.boxed(then)? },
            ("AG" | "EG", [then]) => Temporal::Globally { always, then: self.boxed(then)? },
            ("AU" | "EU", [meanwhile, then]) => Temporal::Until {
                always,
                meanwhile: self.boxed(meanwhile)?,
                then: self.boxed(then)?,
            },
            ("enabled", [Expr { kind: ExprKind::Name(message), .. }]) => {
                Temporal::Enabled(message.resolve(|text| self.wiring.vocabulary.message(text))?)
            }
            ("earns", [Expr { kind: ExprKind::Name(outcome), .. }]) => {
                let known = self.outcomes.iter().map(|name| name.as_str());
                Temporal::Earns(OutcomeId::new(
                    outcome.resolve(|text| find("outcome", text, known))?,
                ))
            }
            ("AU" | "EU", _) => return misused("(meanwhile, then)"),
            ("enabled", _) => return misused("(message)"),
            ("earns", _) => return misused("(outcome)"),
            _ => return Ok(None),
        }))
    }
}
