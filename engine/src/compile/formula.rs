//! Expressions that stand alone, such as a scenario's measures and expectations.

use std::sync::Arc;

use super::{Lowerer, OrReport};
use crate::diagnostic::{Diagnostics, Fault};
use crate::ids::Roles;
use crate::limits;
use crate::protocol::{Protocol, Vocabulary};
use crate::script::{Belief, Rule, Script, Trigger};
use crate::source::{Source, Span};
use crate::syntax::parse_expression;
use crate::term::Term;
use crate::value::{Time, Type, Typed, Value};

/// What a formula can name.
#[derive(Clone, Copy, Default)]
pub struct Terms<'a> {
    /// For its facts, commitments, fields and roles, all of which are visible.
    pub protocol: Option<&'a Protocol>,
    /// A name may have a dot in it, as `buyer.budget` has.
    pub parameters: &'a [Typed],
    pub beliefs: &'a [Belief],
}

/// A quantity for each way in which a condition holds.
#[derive(Debug)]
pub struct Formula {
    /// Its one rule has the condition, and does nothing.
    pub script: Arc<Script>,
    pub quantity: Term,
    /// A number or a duration.
    pub ty: Type,
}

impl Formula {
    /// With no condition it holds in one way, and with no quantity that is 1.
    pub fn compile(
        terms: Terms<'_>,
        condition: Option<Source>,
        quantity: Option<Source>,
    ) -> Result<Self, Diagnostics> {
        let mut sources = terms.protocol.map_or_else(Vec::new, |it| it.sources().to_vec());
        let mut faults = Vec::new();
        let mut parse = |source: Option<Source>| {
            sources.push(source?);
            let text = &sources[sources.len() - 1].text;
            let (file, fits) = (sources.len() as u16 - 1, text.len() <= limits::SOURCE_BYTES);
            let too_long =
                || Fault::too_many(Span { file, start: 0, end: 0 }, "bytes", limits::SOURCE_BYTES);
            if fits { parse_expression(text, file) } else { Err(too_long()) }.or_report(&mut faults)
        };
        let (condition, quantity) = (parse(condition), parse(quantity));

        let no_names = Vocabulary::default();
        let mut lowerer = Lowerer::new(terms.protocol.map_or(&no_names, |it| &it.vocabulary));
        lowerer.scope().parameters = terms.parameters.to_vec();
        lowerer.scope().beliefs = terms.beliefs.to_vec();
        let condition = condition.map(|condition| lowerer.condition(&condition));
        let quantity = quantity.and_then(|quantity| {
            let summable = |(term, ty): (Term, Type)| match ty.zero() {
                Some(_) => Ok((term, ty)),
                None => Err(Fault::new(
                    quantity.span,
                    format!("a value of type {ty} cannot be measured"),
                    "write a number or a duration",
                )),
            };
            lowerer.term(&quantity).and_then(summable).or_report(&mut faults)
        });
        let scope = std::mem::take(lowerer.scope());
        let conditions = || condition.iter().chain(scope.aggregates.iter().map(|each| &each.over));
        if conditions().map(super::rule::size).sum::<usize>() > limits::RULE_TESTS {
            let blame = |it: &crate::condition::Condition| {
                Fault::too_many(it.span, "tests", limits::RULE_TESTS)
            };
            faults.extend(conditions().next().map(blame));
        }
        faults.append(&mut lowerer.faults);
        if !faults.is_empty() {
            return Err(Diagnostics::errors(faults, &sources));
        }

        let rule = Rule {
            name: "formula".into(),
            roles: Roles::default(),
            trigger: Trigger::End,
            delay: None,
            condition,
            question: None,
            parameters: Vec::new(),
            send: None,
            actions: Vec::new(),
            aggregates: scope.aggregates,
            variables: scope.variables,
        };
        let with_value = |typed: Typed| (typed.clone(), typed.sample(Time::EPOCH));
        let script = Script {
            name: rule.name.clone(),
            roles: rule.roles,
            parameters: scope.parameters.into_iter().map(with_value).collect(),
            beliefs: scope.beliefs,
            initial_beliefs: Vec::new(),
            rules: vec![rule],
            sources: sources.into(),
        };
        let (quantity, ty) = quantity.unwrap_or((Term::Literal(Value::Int(1)), Type::Int));
        Ok(Self { script: Arc::new(script), quantity, ty })
    }
}
