//! Why a move is not allowed.

use serde::Serialize;
use smol_str::SmolStr;

use super::Enactment;
use crate::graph::{Branch, Graph};
use crate::ids::MessageId;
use crate::machine::{Guard, Valuation};
use crate::protocol::Event;
use crate::symbolic::{Way, ways};
use crate::value::{Type, Value};

/// Why the step function refuses a move.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, thiserror::Error)]
#[serde(tag = "refusal", rename_all = "snake_case")]
pub enum Refusal {
    #[error("`{message}` has already been sent")]
    AlreadySent { message: SmolStr },
    #[error("`{message}` has been sent all {times} times that it may be")]
    NoRepeatsLeft { message: SmolStr, times: u32 },
    #[error("`{message}` requires {guard}")]
    Guard { message: SmolStr, guard: String },
    #[error("after `{message}` the constraint `{constraint}` could no longer hold")]
    BreaksConstraint { message: SmolStr, constraint: String },
    #[error("after `{message}` the constraints could no longer all hold")]
    BreaksConstraintsTogether { message: SmolStr },
    #[error("`{message}` needs `{field}`, of type {wanted}")]
    MissingField { message: SmolStr, field: SmolStr, wanted: Type },
    #[error("`{message}` has {fields} fields")]
    TooManyFields { message: SmolStr, fields: usize },
    #[error("`{expression}` is too large, or too fine, to compute exactly")]
    Overflow { expression: String },
    #[error("`{timeout}` is overdue, and comes first")]
    Overdue { timeout: SmolStr },
    #[error("`{timeout}` is not due")]
    NotDue { timeout: SmolStr },
}

#[inline]
pub(super) fn check_fields(
    graph: &Graph,
    message: MessageId,
    fields: &[Option<Value>],
) -> Result<(), Refusal> {
    let message = &graph.protocol().messages()[message];
    for (position, field) in message.fields.iter().enumerate() {
        let fits = match fields.get(position) {
            Some(Some(value)) => value.type_of() == field.ty,
            Some(None) => graph.regime().is_lenient,
            None => false,
        };
        if !fits {
            return Err(Refusal::MissingField {
                message: message.name.clone(),
                field: field.name.clone(),
                wanted: field.ty,
            });
        }
    }
    match fields.len() > message.fields.len() {
        true => Err(Refusal::TooManyFields {
            message: message.name.clone(),
            fields: message.fields.len(),
        }),
        false => Ok(()),
    }
}

impl Enactment {
    /// Why a message is not enabled, whatever its fields, or `None` if it is.
    pub fn why_not(&self, graph: &Graph, message: MessageId) -> Option<Refusal> {
        self.node(graph)
            .child(Event::Message(message))
            .is_none()
            .then(|| self.refusal(graph, message, None))
    }

    /// Refuses a send that has no branch or, under a lenient regime, makes one for it.
    #[cold]
    pub(super) fn deviate<'g>(
        &self,
        graph: &'g Graph,
        message: MessageId,
        inputs: u64,
    ) -> Result<&'g Branch, Refusal> {
        let (protocol, refusal) = (graph.protocol(), || self.refusal(graph, message, Some(inputs)));
        if !graph.regime().is_lenient {
            return Err(refusal());
        }
        Ok(graph.deviation((self.node(graph), message, inputs), || {
            let mut branch =
                Branch::new(protocol, protocol.machine.sending(message), &self.state, inputs);
            branch.consequences.deviation = Some(Box::new(refusal()));
            branch
        }))
    }

    /// The reason for a send that has no branch. Without `inputs`, the most favourable are assumed.
    #[cold]
    pub(super) fn refusal(&self, graph: &Graph, id: MessageId, inputs: Option<u64>) -> Refusal {
        let protocol = graph.protocol();
        let (transition, message) =
            (protocol.machine.sending(id), protocol.messages()[id].name.clone());
        let inputs = inputs.or_else(|| {
            ways(transition, &self.state, Way::default()).first().map(|way| way.values)
        });
        let verdicts = |inputs| transition.guard.run(&Valuation { state: &self.state, inputs });
        // A guard that fails whichever way the comparisons go is a better reason than one that need
        // not.
        let (first, second) = (verdicts(inputs.unwrap_or(u64::MAX)), verdicts(inputs.unwrap_or(0)));
        let guards =
            || transition.guards.iter().zip(1..).filter(|(it, _)| !matches!(it, Guard::Instances));
        let failed = guards()
            .find(|(_, at)| !first[*at] && !second[*at])
            .or_else(|| guards().find(|(_, at)| !first[*at]));
        match failed.map(|(guard, _)| *guard) {
            Some(Guard::NotSentYet) => return Refusal::AlreadySent { message },
            Some(Guard::RepeatsLeft(times)) => return Refusal::NoRepeatsLeft { message, times },
            Some(Guard::Requires(span)) => {
                return Refusal::Guard { message, guard: protocol.quote(span) };
            }
            Some(Guard::DeadlineRunning | Guard::Instances) | None => {}
        }
        let after = protocol.machine.successor(transition, &self.state, inputs.unwrap_or(0));
        let (before, after) = (&self.node(graph).hopes, protocol.prospects.hopes(&after.state));
        let mut constraints = protocol.machine.constraints.iter().zip(1..);
        match constraints.find(|(_, hope)| before.get(*hope) && !after.get(*hope)) {
            Some((constraint, _)) => {
                Refusal::BreaksConstraint { message, constraint: protocol.quote(constraint.span) }
            }
            None => Refusal::BreaksConstraintsTogether { message },
        }
    }
}
