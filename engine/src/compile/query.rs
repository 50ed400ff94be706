//! What only a rule's expressions can do: match beliefs, bind variables and aggregate.

use smol_str::SmolStr;

use super::Lowerer;
use super::terms::Lowered;
use crate::condition::{Column, Pattern, Test};
use crate::diagnostic::Fault;
use crate::ids::{BeliefId, MessageId, VariableId};
use crate::script::{Aggregate, Belief, Fold};
use crate::source::Span;
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::term::{Local, Reading, Term};
use crate::unknown::{Unknown, find};
use crate::value::{Type, Typed, Value};

#[derive(Default)]
pub(super) struct RuleScope {
    pub parameters: Vec<Typed>,
    pub beliefs: Vec<Belief>,
    /// The variables that can be named here, innermost last.
    pub visible: Vec<(Typed, VariableId)>,
    pub variables: usize,
    pub draws: u32,
    pub aggregates: Vec<Aggregate>,
    /// The messages whose fields the rule reads, which its role must be shown.
    pub fields_read: Vec<(MessageId, Span)>,
}

impl RuleScope {
    pub fn value_named(&self, name: &str) -> Option<(Local, Type)> {
        if let Some((typed, variable)) = self.visible.iter().rfind(|(typed, _)| typed.name == name)
        {
            return Some((Local::Variable(*variable), typed.ty));
        }
        let position = self.parameters.iter().position(|typed| typed.name == name)?;
        Some((Local::Parameter(position), self.parameters[position].ty))
    }

    pub fn bind(&mut self, name: &SmolStr, ty: Type) -> VariableId {
        let variable = VariableId::new(self.variables);
        self.variables += 1;
        self.visible.push((Typed { name: name.clone(), ty }, variable));
        variable
    }

    pub fn belief(&self, name: &Name) -> Result<BeliefId, Fault> {
        name.resolve(|text| {
            find("belief", text, self.beliefs.iter().map(|each| each.name.as_str()))
        })
        .map(BeliefId::new)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let variables = self.visible.iter().map(|(typed, _)| typed);
        variables.chain(&self.parameters).map(|typed| typed.name.as_str())
    }

    pub fn test_names(&self) -> impl Iterator<Item = &str> {
        self.beliefs.iter().map(|belief| belief.name.as_str()).chain(["chance"])
    }

    pub fn note_fields_read(&mut self, term: &Term, span: Span) {
        term.any_leaf(&mut |leaf| {
            if let Term::Read(Reading::Latest(field) | Reading::Sum(field)) = leaf {
                self.fields_read.push((field.message, span));
            }
            false
        });
    }

    fn starts_with_belief(&self, expression: &Expr) -> bool {
        match &expression.kind {
            ExprKind::Call(name, _) => self.beliefs.iter().any(|belief| belief.name == name.text),
            ExprKind::All(operands) | ExprKind::Any(operands) => {
                self.starts_with_belief(&operands[0])
            }
            _ => false,
        }
    }
}

impl Lowerer<'_> {
    /// The scope of the rule being lowered.
    pub(super) fn scope(&mut self) -> &mut RuleScope {
        self.rule.get_or_insert_default()
    }

    /// Runs `inner`, then forgets the variables that it bound.
    pub(super) fn enclosed<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let visible = self.rule.as_ref().map_or(0, |rule| rule.visible.len());
        let lowered = inner(self);
        if let Some(rule) = &mut self.rule {
            rule.visible.truncate(visible);
        }
        lowered
    }

    pub(super) fn rule_term(&self, name: &Name) -> Option<(Term, Type)> {
        let named = self.rule.as_ref()?.value_named(&name.text);
        let player = || self.vocabulary.roles.iter().position(|role| *role == name.text);
        let (local, ty) = named
            .or_else(|| {
                player().map(|role| (Local::Player(crate::ids::RoleId::new(role)), Type::Text))
            })
            .or_else(|| (name.text == "now").then_some((Local::Now, Type::Time)))?;
        Some((Term::Local(local), ty))
    }

    /// A formula's parameter such as `buyer.budget`. `None` if this may be a message's field.
    pub(super) fn dotted_parameter(&self, owner: &Name, part: &Name) -> Option<Lowered> {
        let (scope, prefix) = (self.rule.as_ref()?, format!("{}.", owner.text));
        let name = prefix.clone() + &part.text;
        if let Some((local, ty)) = scope.value_named(&name) {
            return Some(Ok((Term::Local(local), ty)));
        }
        let mut kin: Vec<_> = scope.names().filter(|known| known.starts_with(&prefix)).collect();
        if kin.is_empty() && self.vocabulary.messages.is_empty() {
            kin.extend(scope.names());
        }
        let is_meant = !kin.is_empty() && self.vocabulary.message(&owner.text).is_err();
        let span = owner.span.to(part.span);
        is_meant.then(|| Err(Fault::unknown(span, Unknown::new("value", &name, kin))))
    }

    pub(super) fn rule_test(
        &mut self,
        name: &Name,
        arguments: &[Expr],
    ) -> Option<Result<Test, Fault>> {
        if self.rule.as_ref()?.beliefs.iter().any(|belief| belief.name == name.text) {
            return Some(self.pattern(name, arguments).map(Test::Believes));
        }
        let ("chance", [probability]) = (name.text.as_str(), arguments) else { return None };
        self.scope().draws += 1;
        let draw = self.scope().draws;
        Some(self.term_of(probability, Type::Money).and_then(|term| match &term {
            Term::Literal(given) if !(Value::Int(0)..=Value::Int(1)).contains(given) => {
                Err(Fault::new(
                    probability.span,
                    "a probability lies between 0 and 1",
                    "write `chance(0.2)` for one in five",
                ))
            }
            _ => Ok(Test::Chance(term, draw)),
        }))
    }

    /// The belief that `name` means, and its columns, which must be as many as the `arguments`.
    pub(super) fn columns(
        &mut self,
        name: &Name,
        arguments: &[Expr],
    ) -> Result<(BeliefId, Vec<Typed>), Fault> {
        let belief = self.scope().belief(name)?;
        let columns = self.scope().beliefs[belief].columns.to_vec();
        if columns.len() == arguments.len() {
            return Ok((belief, columns));
        }
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        let message =
            format!("`{}` has {} columns, not {}", name.text, columns.len(), arguments.len());
        Err(Fault::new(
            name.span,
            message,
            format!("write `{}({})`, with `_` for any value", name.text, names.join(", ")),
        ))
    }

    pub(super) fn pattern(&mut self, name: &Name, arguments: &[Expr]) -> Result<Pattern, Fault> {
        let (belief, columns) = self.columns(name, arguments)?;
        // Every column is lowered, so that a fault in one leaves the others' variables bound.
        let columns: Vec<_> = arguments
            .iter()
            .zip(columns)
            .map(|(argument, column)| self.column(argument, column.ty))
            .collect();
        Ok(Pattern { belief, columns: columns.into_iter().collect::<Result<_, _>>()? })
    }

    fn column(&mut self, argument: &Expr, ty: Type) -> Result<Column, Fault> {
        match &argument.kind {
            ExprKind::Name(name) if name.text == "_" => Ok(Column::Anything),
            ExprKind::Binding(name) => match self.scope().value_named(&name.text) {
                Some((bound @ Local::Variable(_), found)) => {
                    self.fit(Term::Local(bound), found, ty, argument.span).map(Column::Equal)
                }
                _ => Ok(Column::Bind(self.scope().bind(&name.text, ty))),
            },
            kind => self.term_of(argument, ty).map(Column::Equal).map_err(|mut fault| {
                if let (ExprKind::Name(name), true) = (kind, fault.undeclared) {
                    fault.help =
                        format!("{} To bind a new variable, write `?{}`", fault.help, name.text);
                }
                fault
            }),
        }
    }

    /// `count(belief(...))`, or `min`, `max` or `sum` of a value and a condition on beliefs.
    pub(super) fn aggregate(&mut self, name: &Name, arguments: &[Expr]) -> Option<Lowered> {
        let (of, over) = match (name.text.as_str(), arguments) {
            ("count", [over]) => (None, over),
            ("min" | "max" | "sum", [of, over]) => (Some(of), over),
            _ => return None,
        };
        if !self.rule.as_ref()?.starts_with_belief(over) {
            return None;
        }
        Some(self.enclosed(|lowerer| {
            let over = lowerer.condition(over);
            let (of, ty) =
                of.map_or(Ok((Term::Literal(Value::Int(1)), Type::Int)), |of| lowerer.term(of))?;
            let fold = match (name.text.as_str(), ty.zero()) {
                ("min", _) => Fold::Least,
                ("max", _) => Fold::Greatest,
                (_, Some(zero)) => Fold::Sum(zero),
                (_, None) => {
                    return Err(Fault::new(
                        name.span,
                        format!("{ty} cannot be summed"),
                        "sum an int, money or a duration",
                    ));
                }
            };
            let aggregates = &mut lowerer.scope().aggregates;
            aggregates.push(Aggregate { fold, of, over });
            Ok((Term::Local(Local::Aggregate(aggregates.len() - 1)), ty))
        }))
    }
}
