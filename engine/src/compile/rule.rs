//! One event-condition-action rule.

use smol_str::format_smolstr;

use super::declare::type_named;
use super::query::RuleScope;
use super::{Lowerer, OrReport};
use crate::commitment::States;
use crate::condition::{Column, Condition, Test};
use crate::diagnostic::Fault;
use crate::ids::{BeliefId, Roles, VariableId};
use crate::limits;
use crate::script::{Action, Parameter, Question, Rule, Sending, Trigger};
use crate::source::Source;
use crate::syntax::ast::{self, Call, Expr, ExprKind, Name};
use crate::term::{Local, Term};
use crate::unknown::Unknown;
use crate::value::{Duration, Type, Typed, Value};

impl Lowerer<'_> {
    pub(super) fn rule(
        &mut self,
        rule: &ast::Rule,
        played: Roles,
        sources: &[Source],
    ) -> Result<Rule, Fault> {
        let RuleScope { parameters, beliefs, .. } = std::mem::take(self.scope());
        *self.scope() = RuleScope { parameters, beliefs, ..RuleScope::default() };

        let trigger = self.trigger(rule).or_report(&mut self.faults).unwrap_or(Trigger::Start);
        let condition = rule.condition.as_ref().map(|condition| self.condition(condition));
        let delay = self.delay(rule)?;
        let call = only_message(rule)?;
        if let Some(call) = call.filter(|_| trigger == Trigger::End) {
            let help = "a rule `on end` can change beliefs and start enactments";
            return Err(Fault::new(call.name.span, "nothing can be sent after the end", help));
        }
        let question =
            rule.question.as_ref().map(|question| self.question(question)).transpose()?;
        let mut parameters = self.given(rule)?;
        let send = call.map(|call| self.sending(call, &mut parameters)).transpose()?;
        let actions = rule.actions.iter().filter_map(|action| self.action(action).transpose());
        let actions = actions.collect::<Result<Vec<_>, _>>()?;
        let roles = self.roles(rule, played, call.zip(send.as_ref()))?;

        let aggregates = std::mem::take(&mut self.scope().aggregates);
        let for_each = actions.iter().filter_map(|action| match action {
            Action::Start { for_each, .. } => for_each.as_ref(),
            _ => None,
        });
        let conditions =
            condition.iter().chain(for_each).chain(aggregates.iter().map(|each| &each.over));
        if conditions.map(size).sum::<usize>() > limits::RULE_TESTS {
            return Err(Fault::too_many(rule.span, "tests in this rule", limits::RULE_TESTS));
        }
        let name =
            rule.name.as_ref().map_or_else(|| describe(rule, sources), |name| name.text.clone());
        let variables = self.scope().variables;
        Ok(Rule {
            name,
            roles,
            trigger,
            delay,
            condition,
            question,
            parameters,
            send,
            actions,
            aggregates,
            variables,
        })
    }

    fn trigger(&mut self, rule: &ast::Rule) -> Result<Trigger, Fault> {
        let ast::Trigger::Event(event) = &rule.trigger else { return Ok(Trigger::Timer) };
        match &event.kind {
            ExprKind::Name(name) if name.text == "start" => Ok(Trigger::Start),
            ExprKind::Name(name) if name.text == "end" => Ok(Trigger::End),
            ExprKind::Name(name) => name.resolve(|text| {
                let known = self.vocabulary.messages.iter().map(|message| message.name.as_str());
                let unknown = |_| Unknown::new("event", text, known.chain(["start", "end"]));
                self.vocabulary.message(text).map(Trigger::Message).map_err(unknown)
            }),
            ExprKind::Call(name, _)
                if self.vocabulary.message(&name.text).is_ok()
                    && States::named(&name.text).is_none() =>
            {
                let help = format!("write `on {0}`, and read its fields as `{0}.field`", name.text);
                Err(Fault::new(event.span, "an event takes no arguments", help))
            }
            ExprKind::Call(name, arguments) => {
                let states = name.resolve(|text| {
                    States::named(text).ok_or_else(|| Unknown::new("state", text, States::names()))
                })?;
                Ok(Trigger::Change(self.commitment_argument(name, arguments)?, states))
            }
            _ => Err(Fault::new(
                event.span,
                "expected an event",
                "write a message, `start`, `end`, `detached(c)` or `every 1h`",
            )),
        }
    }

    fn delay(&mut self, rule: &ast::Rule) -> Result<Option<Term>, Fault> {
        let ast::Trigger::Every(period) = &rule.trigger else {
            return rule
                .delay
                .as_ref()
                .map(|delay| self.term_of(delay, Type::Duration))
                .transpose();
        };
        if let Some(delay) = &rule.delay {
            return Err(Fault::new(
                delay.span,
                "a recurring rule has no `after`",
                "`every` already says when it fires",
            ));
        }
        match self.term_of(period, Type::Duration)? {
            Term::Literal(length) if length <= Value::Duration(Duration::ZERO) => Err(Fault::new(
                period.span,
                "a period must be longer than zero",
                "write `every 1h`",
            )),
            term => Ok(Some(term)),
        }
    }

    fn question(&mut self, question: &ast::Question) -> Result<Question, Fault> {
        let arguments = question.arguments.iter().map(|argument| Ok(self.term(argument)?.0));
        Ok(Question {
            name: question.name.text.clone(),
            arguments: arguments.collect::<Result<_, _>>()?,
        })
    }

    /// Binds the variables after `gives`. One without a type takes that of the place where it is
    /// used.
    fn given(&mut self, rule: &ast::Rule) -> Result<Vec<Parameter>, Fault> {
        let mut parameters = Vec::<Parameter>::new();
        for (name, ty) in rule.question.iter().flat_map(|question| &question.gives) {
            if parameters.iter().any(|each| each.typed.name == name.text) {
                return Err(name.repeated("variable"));
            }
            let ty = match ty {
                Some(ty) => type_named(ty)?,
                None => rule
                    .actions
                    .iter()
                    .find_map(|action| self.type_where_used(name, action))
                    .ok_or_else(|| {
                    let message =
                        format!("the type of `{}` does not follow from its use", name.text);
                    Fault::new(
                        name.span,
                        message,
                        format!("write `gives {}: money`, or another type", name.text),
                    )
                })?,
            };
            let variable = Some(self.scope().bind(&name.text, ty));
            parameters.push(Parameter {
                typed: Typed { name: name.text.clone(), ty },
                variable,
                field: None,
            });
        }
        Ok(parameters)
    }

    fn type_where_used(&mut self, variable: &Name, action: &ast::Action) -> Option<Type> {
        let is_variable = |value: &Expr| matches!(&value.kind, ExprKind::Name(name) if name.text == variable.text);
        match action {
            ast::Action::Send(call) => {
                let (label, _) = call.arguments.iter().find(|(_, value)| is_variable(value))?;
                let message = self
                    .vocabulary
                    .message(&call.name.text)
                    .map(|id| &self.vocabulary.messages[id]);
                // A misspelt message or field is reported where it stands, not as this variable's
                // fault.
                let field =
                    message.and_then(|message| Ok(&message.fields[message.field(&label.text)?]));
                Some(field.map_or(Type::Json, |field| field.ty))
            }
            ast::Action::Add(name, values) | ast::Action::Remove(name, values) => {
                let position = values.iter().position(is_variable)?;
                Some(
                    self.columns(name, values)
                        .map_or(Type::Json, |(_, columns)| columns[position].ty),
                )
            }
            ast::Action::Start { cast, .. } => {
                cast.arguments.iter().any(|(_, value)| is_variable(value)).then_some(Type::Text)
            }
        }
    }

    fn sending(&mut self, call: &Call, parameters: &mut Vec<Parameter>) -> Result<Sending, Fault> {
        let message = call.name.resolve(|text| self.vocabulary.message(text))?;
        let declared = &self.vocabulary.messages[message];
        let mut fields = vec![None; declared.fields.len()];
        for (label, value) in &call.arguments {
            let position = label.resolve(|text| declared.field(text))?;
            if fields[position]
                .replace(self.term_of(value, declared.fields[position].ty)?)
                .is_some()
            {
                return Err(label.repeated("field"));
            }
        }
        let given: Vec<VariableId> =
            parameters.iter().filter_map(|parameter| parameter.variable).collect();
        for (position, (field, typed)) in fields.iter_mut().zip(&declared.fields).enumerate() {
            let sent_as_it_is = |parameter: &&mut Parameter| {
                let term =
                    parameter.variable.map(|variable| Term::Local(Local::Variable(variable)));
                parameter.field.is_none() && parameter.typed.ty == typed.ty && term == *field
            };
            if field.is_none() {
                if parameters.iter().any(|parameter| parameter.typed.name == typed.name) {
                    let message = format!("the policy gives `{}`, but it is not sent", typed.name);
                    return Err(Fault::new(
                        call.name.span,
                        message,
                        format!("write `{}({1}: {1})`", call.name.text, typed.name),
                    ));
                }
                parameters.push(Parameter {
                    typed: typed.clone(),
                    variable: None,
                    field: Some(position),
                });
            } else if let Some(parameter) = parameters.iter_mut().find(sent_as_it_is) {
                parameter.field = Some(position);
                *field = None;
            }
        }
        let mut from_policy = |leaf: &Term| match leaf {
            Term::Local(Local::Variable(variable)) => given.contains(variable),
            Term::Local(Local::Aggregate(_)) => !given.is_empty(),
            _ => false,
        };
        let awaits_policy = fields.iter().flatten().any(|term| term.any_leaf(&mut from_policy));
        Ok(Sending { message, fields, awaits_policy })
    }

    pub(super) fn row(
        &mut self,
        name: &Name,
        values: &[Expr],
    ) -> Result<(BeliefId, Vec<Term>), Fault> {
        let (belief, columns) = self.columns(name, values)?;
        let terms =
            values.iter().zip(columns).map(|(value, column)| self.term_of(value, column.ty));
        Ok((belief, terms.collect::<Result<_, _>>()?))
    }

    fn action(&mut self, action: &ast::Action) -> Result<Option<Action>, Fault> {
        Ok(Some(match action {
            ast::Action::Send(_) => return Ok(None),
            ast::Action::Add(name, values) => {
                self.row(name, values).map(|(belief, terms)| Action::Add(belief, terms))?
            }
            ast::Action::Remove(name, values) => {
                let pattern = self.enclosed(|lowerer| lowerer.pattern(name, values))?;
                if let Some(position) =
                    pattern.columns.iter().position(|column| matches!(column, Column::Bind(_)))
                {
                    let help = "bind the variable after `if`, or write `_` to remove every match";
                    return Err(Fault::new(
                        values[position].span,
                        "`remove` binds no variables",
                        help,
                    ));
                }
                Action::Remove(pattern)
            }
            ast::Action::Start { cast, for_each } => self.enclosed(|lowerer| {
                let for_each = for_each.as_ref().map(|condition| lowerer.condition(condition));
                let players = cast.arguments.iter().map(|(role, player)| {
                    Ok((
                        role.resolve(|text| lowerer.vocabulary.role(text))?,
                        lowerer.term_of(player, Type::Text)?,
                    ))
                });
                Ok(Action::Start { players: players.collect::<Result<_, _>>()?, for_each })
            })?,
        }))
    }

    /// The roles in which the rule applies: those that can send its message and see the fields that
    /// it reads.
    fn roles(
        &mut self,
        rule: &ast::Rule,
        played: Roles,
        send: Option<(&Call, &Sending)>,
    ) -> Result<Roles, Fault> {
        let vocabulary = self.vocabulary;
        let mut roles = played;
        if let Some(name) = &rule.role {
            let role = name.resolve(|text| vocabulary.role(text))?;
            roles = roles.iter().filter(|each| *each == role).collect();
            if roles.is_empty() {
                return Err(Fault::new(
                    name.span,
                    format!("this agent does not play `{}`", name.text),
                    "add the role after `plays`",
                ));
            }
        }
        if let Some((call, sending)) = send {
            let sender = vocabulary.messages[sending.message].sender;
            roles = roles.iter().filter(|each| *each == sender).collect();
            if roles.is_empty() {
                let message =
                    format!("only `{}` sends `{}`", vocabulary.roles[sender], call.name.text);
                return Err(Fault::new(
                    call.name.span,
                    message,
                    "move the rule to an agent that plays that role",
                ));
            }
        }
        for (message, span) in &self.scope().fields_read {
            let message = &vocabulary.messages[*message];
            let name = roles.iter().next().map_or("", |role| vocabulary.roles[role].as_str());
            roles = roles.iter().filter(|role| message.is_shown_to(*role)).collect();
            if roles.is_empty() {
                let cause = format!("`{name}` is not shown the fields of `{}`", message.name);
                return Err(Fault::new(
                    *span,
                    cause,
                    format!("make `{name}` one of its receivers"),
                ));
            }
        }
        Ok(roles)
    }
}

fn only_message(rule: &ast::Rule) -> Result<Option<&Call>, Fault> {
    let mut calls = rule.actions.iter().filter_map(|action| match action {
        ast::Action::Send(call) => Some(call),
        _ => None,
    });
    match (calls.next(), calls.next()) {
        (Some(first), Some(second)) => {
            let help = format!(
                "send it from a second rule: `on {} do {}`",
                first.name.text, second.name.text
            );
            Err(Fault::new(second.name.span, "a rule sends at most one message", help))
        }
        (first, _) => Ok(first),
    }
}

fn describe(rule: &ast::Rule, sources: &[Source]) -> smol_str::SmolStr {
    let event = match &rule.trigger {
        ast::Trigger::Event(event) => event.span.quote(sources),
        ast::Trigger::Every(period) => format!("every {}", period.span.quote(sources)),
    };
    let sent = rule.actions.iter().find(|action| matches!(action, ast::Action::Send(_)));
    match sent.unwrap_or(&rule.actions[0]) {
        ast::Action::Send(call) | ast::Action::Start { cast: call, .. } => {
            format_smolstr!("on {event} do {}", call.name.text)
        }
        ast::Action::Add(name, _) => format_smolstr!("on {event} do add {}", name.text),
        ast::Action::Remove(name, _) => format_smolstr!("on {event} do remove {}", name.text),
    }
}

pub(super) fn size(condition: &Condition) -> usize {
    match &condition.test {
        Test::Not(operand) => size(operand),
        Test::All(operands) | Test::Any(operands) => operands.iter().map(size).sum(),
        _ => 1,
    }
}
