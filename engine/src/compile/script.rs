//! An `agent` declaration to a script.

use std::sync::Arc;

use super::declare::{type_named, typed_names};
use super::{Lowerer, OrReport};
use crate::diagnostic::Fault;
use crate::ids::Roles;
use crate::limits;
use crate::protocol::Vocabulary;
use crate::script::{Belief, Script};
use crate::source::Source;
use crate::syntax::ast::{Agent, AgentItem, Expr, Name};
use crate::term::{Local, Term};
use crate::value::{Typed, Value};

/// `sources` begins with the protocol's own, which its `define`s point into.
pub(crate) fn compile_agent(
    agent: &Agent,
    vocabulary: &Vocabulary,
    sources: Arc<[Source]>,
) -> Result<Script, Vec<Fault>> {
    if agent.items.len() > limits::DECLARATIONS {
        return Err(vec![Fault::too_many(
            agent.name.span,
            "rules and beliefs",
            limits::DECLARATIONS,
        )]);
    }
    let roles = agent.roles.iter().map(|role| role.resolve(|text| vocabulary.role(text)));
    let roles = roles.collect::<Result<Roles, _>>().map_err(|fault| vec![fault])?;
    let mut lowerer = Lowerer::new(vocabulary);
    let mut faults = Vec::new();
    let mut script = Script {
        name: agent.name.text.clone(),
        roles,
        parameters: Vec::new(),
        beliefs: Vec::new(),
        initial_beliefs: Vec::new(),
        rules: Vec::new(),
        sources,
    };
    for item in &agent.items {
        match item {
            AgentItem::Parameter(name, ..) if script.parameter(&name.text).is_ok() => {
                faults.push(name.repeated("parameter"))
            }
            AgentItem::Parameter(name, ty, default) => {
                script.parameters.extend(
                    parameter(&mut lowerer, name, ty.as_ref(), default).or_report(&mut faults),
                );
            }
            AgentItem::Belief(name, _) if script.belief(&name.text).is_ok() => {
                faults.push(name.repeated("belief"))
            }
            AgentItem::Belief(name, columns) => {
                script.beliefs.push(Belief {
                    name: name.text.clone(),
                    columns: typed_names(columns, &mut faults).into(),
                });
            }
            AgentItem::Initially(_) | AgentItem::Rule(_) => {}
        }
    }
    lowerer.scope().parameters = script.parameters.iter().map(|(typed, _)| typed.clone()).collect();
    lowerer.scope().beliefs = script.beliefs.clone();
    for item in &agent.items {
        match item {
            AgentItem::Initially(rows) => {
                let rows = rows.iter().filter_map(|(name, values)| {
                    initial_row(&mut lowerer, name, values).or_report(&mut faults)
                });
                script.initial_beliefs.extend(rows);
            }
            AgentItem::Rule(rule) => {
                let rule = lowerer.rule(rule, roles, &script.sources).or_report(&mut faults);
                script.rules.extend(rule);
            }
            AgentItem::Parameter(..) | AgentItem::Belief(..) => {}
        }
    }
    faults.append(&mut lowerer.faults);
    if faults.is_empty() { Ok(script) } else { Err(faults) }
}

fn parameter(
    lowerer: &mut Lowerer<'_>,
    name: &Name,
    ty: Option<&Name>,
    default: &Expr,
) -> Result<(Typed, Value), Fault> {
    let ty = match ty {
        Some(ty) => type_named(ty)?,
        None => lowerer.term(default)?.1,
    };
    Ok((Typed { name: name.text.clone(), ty }, lowerer.constant(default, ty)?))
}

fn initial_row(
    lowerer: &mut Lowerer<'_>,
    name: &Name,
    values: &[Expr],
) -> Result<(crate::ids::BeliefId, Vec<Term>), Fault> {
    let (belief, terms) = lowerer.row(name, values)?;
    let needs_enactment = |term: &Term| {
        term.any_leaf(&mut |leaf| {
            !matches!(leaf, Term::Literal(_) | Term::Local(Local::Parameter(_)))
        })
    };
    match terms.iter().position(needs_enactment) {
        None => Ok((belief, terms)),
        Some(position) => {
            let help = "use literals and parameters, or add the belief in a rule `on start`";
            Err(Fault::new(values[position].span, "this has no value before any enactment", help))
        }
    }
}
