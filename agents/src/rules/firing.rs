//! Working out everything that an admitted candidate does, before any of it is done.

use std::cell::RefCell;
use std::ops::ControlFlow::{Break, Continue};

use handsel_engine::rules::{Action, BeliefId, Scope, Term, Trigger};
use handsel_engine::{
    Duration, Enactment, Fields, Graph, MessageId, RoleId, Sight, Time, Type, Typed, Unknown, Value,
};
use handsel_policies::{Admission, Ready};
use indexmap::IndexSet;
use smol_str::SmolStr;

use super::solve::Solver;
use super::survey::value_of;
use super::{Armed, Conduct, Setting};
use crate::beliefs::Edit;

/// A move, with its parameters filled in.
pub(crate) struct Act {
    pub message: Option<MessageId>,
    pub fields: Fields,
}

/// What a rule does besides sending.
#[derive(Default)]
pub(crate) struct Effects {
    pub edits: Vec<Edit>,
    /// The players named for each enactment to start.
    pub starts: Vec<Vec<(RoleId, SmolStr)>>,
    /// The parameters that are not sent as fields.
    pub given: Vec<(SmolStr, Value)>,
    /// A timer's.
    pub period: Option<Duration>,
}

/// The admission's value for each parameter, in the parameter's type.
fn supplied<'a>(
    admission: &Admission,
    parameters: impl Iterator<Item = &'a Typed> + Clone,
) -> Result<Fields, String> {
    let mut values: Fields = parameters.clone().map(|_| None).collect();
    for (name, value) in &admission.values {
        let found = parameters.clone().zip(&mut values).find(|(typed, _)| typed.name == *name);
        let known = parameters.clone().map(|typed| typed.name.as_str());
        let (typed, slot) =
            found.ok_or_else(|| Unknown::new("parameter", name, known).to_string())?;
        *slot =
            Some(value.clone().convert(typed.ty).map_err(|why| format!("for `{name}`, {why}"))?);
    }
    if admission.generate.is_none()
        && let Some((typed, _)) = parameters.zip(&values).find(|(_, value)| value.is_none())
    {
        return Err(format!("the policy gave no `{}`, of type {}", typed.name, typed.ty));
    }
    Ok(values)
}

impl Act {
    /// A message that no rule speaks for.
    #[inline]
    pub fn plain(
        graph: &Graph,
        enactment: &Enactment,
        message: MessageId,
        admission: &Admission,
        (now, sight): (Time, Sight),
    ) -> Result<Self, String> {
        let mut fields = supplied(admission, graph.protocol().messages()[message].fields.iter())?;
        generate(graph, enactment, message, admission, (now, sight), &mut fields)?;
        Ok(Self { message: Some(message), fields })
    }
}

#[inline]
fn generate(
    graph: &Graph,
    enactment: &Enactment,
    message: MessageId,
    admission: &Admission,
    (now, sight): (Time, Sight),
    fields: &mut Fields,
) -> Result<(), String> {
    match admission.generate {
        Some(aim) if !enactment.generate(graph, message, fields, (aim, sight), now) => {
            Err(match enactment.preview(graph, message, fields) {
                Ok(_) => "it would change nothing".to_owned(),
                Err(why) => format!("no fields were found for it; {why}"),
            })
        }
        _ => Ok(()),
    }
}

impl Conduct {
    /// Terms read the beliefs and the enactment as they were before the rule fired, and its own
    /// message as it is sent.
    pub fn fire(
        &self,
        armed: &Armed,
        setting: Setting<'_>,
        ready: &Ready,
        admission: &Admission,
    ) -> Result<(Act, Effects), String> {
        let Setting { graph, enactment, now, sight, .. } = setting;
        let arming = armed.get(ready.arming).ok_or("it is no longer armed")?;
        let (dependence, mut fields) = (RefCell::default(), ready.fields.clone());
        let mut solver = Solver::new(self, arming, setting, &dependence);
        let (rule, mut effects) = (solver.rule, Effects::default());
        solver.variables.replace(ready.variables.clone());
        let awaits_policy = rule.send.as_ref().is_some_and(|send| send.awaits_policy);
        let values = supplied(admission, rule.parameters.iter().map(|parameter| &parameter.typed))?;
        for (parameter, mut value) in rule.parameters.iter().zip(values) {
            // Only a field that nothing else is computed from can be searched for.
            if parameter.field.is_none() || awaits_policy && parameter.variable.is_some() {
                value.get_or_insert_with(|| parameter.typed.sample(now));
            }
            match parameter.field {
                Some(field) => fields[field].clone_from(&value),
                None => {
                    effects.given.extend(value.clone().map(|it| (parameter.typed.name.clone(), it)))
                }
            }
            parameter.variable.inspect(|it| solver.variables.get_mut()[it.index()] = value);
        }
        if let Some(send) = &rule.send {
            if awaits_policy {
                solver.compute_fields(&mut fields)?;
            }
            if !rule.parameters.is_empty() {
                generate(graph, enactment, send.message, admission, (now, sight), &mut fields)?;
            }
            for parameter in &rule.parameters {
                if let Some((variable, field)) = parameter.variable.zip(parameter.field) {
                    solver.variables.get_mut()[variable.index()].clone_from(&fields[field]);
                }
            }
            solver.readings = solver.readings.proposing(send.message, &fields);
        }
        if rule.trigger == Trigger::Timer {
            effects.period = solver.delay()?;
        }
        rule.actions.iter().try_for_each(|action| solver.stage(action, &mut effects))?;
        drop(solver);
        Ok((Act { message: rule.send.as_ref().map(|send| send.message), fields }, effects))
    }

    pub(super) fn addition(
        &self,
        belief: BeliefId,
        terms: &[Term],
        scope: &impl Scope,
    ) -> Result<Edit, String> {
        let columns = terms.iter().zip(&*self.script.beliefs[belief].columns);
        let row = columns.map(|(term, column)| value_of(term, column.ty, &column.name, scope));
        Ok(Edit::Add(self.wiring.tables[belief], row.collect::<Result<_, _>>()?))
    }
}

impl Solver<'_> {
    fn stage(&self, action: &Action, effects: &mut Effects) -> Result<(), String> {
        match action {
            Action::Add(belief, terms) => {
                effects.edits.push(self.conduct.addition(*belief, terms, self)?);
            }
            Action::Remove(pattern) => {
                let wanted = self.wanted(pattern).map_err(|why| format!("for `remove`, {why}"))?;
                effects.edits.push(Edit::Remove(
                    self.conduct.wiring.tables[pattern.belief],
                    wanted.into_vec(),
                ));
            }
            Action::Start { players, for_each } => {
                let (mut casts, mut fault) = (IndexSet::new(), None);
                self.each_way(for_each.as_ref(), &mut || match self.cast(players) {
                    Ok(cast) => {
                        casts.insert(cast);
                        Continue(())
                    }
                    Err(why) => {
                        fault = Some(why);
                        Break(())
                    }
                });
                let overflow = || "its `for each` is too large to compute exactly".to_owned();
                fault.or(self.overflowed.get().then(overflow)).map_or(Ok(()), Err)?;
                effects.starts.extend(casts);
            }
        }
        Ok(())
    }

    fn cast(&self, players: &[(RoleId, Term)]) -> Result<Vec<(RoleId, SmolStr)>, String> {
        let roles = self.setting.graph.protocol().roles();
        let named = players.iter().map(|(role, term)| {
            let name = value_of(term, Type::Text, &roles[*role], self)?;
            Ok((*role, name.as_text().unwrap_or_default().into()))
        });
        named.collect()
    }
}
