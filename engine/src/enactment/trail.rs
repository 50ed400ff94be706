//! Reaching a state by naming the events that led to it, with or without their fields.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{Enactment, Move};
use crate::commitment::{Lapse, Timeout};
use crate::compile::Lowerer;
use crate::diagnostic::{Diagnostics, Fault};
use crate::graph::Graph;
use crate::limits;
use crate::protocol::{Event, Protocol};
use crate::source::{Source, Span};
use crate::symbolic::{Way, ways};
use crate::syntax::ast::{Call, Happening};
use crate::syntax::parse_events;
use crate::term::Term;
use crate::value::{Fields, Time};

/// An enactment that was reached in no time, so its deadlines have no meaningful due times.
#[derive(Clone, Debug)]
pub struct Trail {
    pub enactment: Enactment,
    /// The comparisons that the given fields left open, and that the events need to have held.
    pub assumed: Vec<String>,
}

impl Trail {
    /// Follows a list of events such as `ask, quote(price: 10), violated(deliver)`.
    ///
    /// A comparison whose fields are not given is false, unless the events need it to be true.
    pub fn follow(graph: &Graph, events: Source) -> Result<Self, Diagnostics> {
        let invalid = |faults| Diagnostics::errors(faults, std::slice::from_ref(&events));
        let mut open =
            vec![Self { enactment: Enactment::begin(graph, Time::EPOCH), assumed: Vec::new() }];
        for happening in parse_events(&events.text).map_err(invalid)? {
            open = advance(graph, &open, &happening).map_err(|fault| invalid(vec![fault]))?;
        }
        Ok(open.swap_remove(0))
    }

    /// The trails one event longer, those that assume least first.
    pub(crate) fn after(&self, graph: &Graph, event: Event, fields: &Fields) -> Vec<Self> {
        let protocol = graph.protocol();
        let Some(child) = self.enactment.node(graph).child(event) else { return Vec::new() };
        let step = match event {
            Event::Message(message) => Move::Send(message, fields),
            Event::Timeout(timeout) => Move::Timeout(timeout),
        };
        let transition = protocol.machine.transition(event);
        let Way { fixed, values } = self.known_inputs(graph, step);
        // Instances do what they are seen to do, unless the events that follow need otherwise.
        let is_gauge = |at: &usize| matches!(transition.inputs[*at].0.left, Term::Local(_));
        let gauges = (0..transition.inputs.len()).filter(is_gauge).fold(0, |all, at| all | 1 << at);
        let known = Way { fixed: fixed & !gauges, values: values & !gauges };
        let strays = |inputs: u64| ((inputs ^ values) | !fixed) & gauges != 0;
        let mut branches: Vec<_> = child.branches.iter().collect();
        branches.sort_by_key(|it| (strays(it.inputs), it.inputs.count_ones(), it.inputs));
        let longer = branches.into_iter().filter_map(|branch| {
            let all = Way {
                fixed: known.fixed | transition.branching,
                values: known.values | branch.inputs,
            };
            let agrees = known.missed_by(branch.inputs) & transition.branching == 0;
            if !agrees || ways(transition, &self.enactment.state, all).is_empty() {
                return None;
            }
            let Self { mut enactment, assumed: mut all_assumed } = self.clone();
            let assumed = crate::bits::ones(branch.inputs & !known.fixed & !gauges);
            all_assumed
                .extend(assumed.map(|position| protocol.quote(transition.inputs[position].1)));
            if let Event::Message(message) = event {
                enactment.remember(graph, message, fields);
            }
            enactment.take(graph, branch, Time::EPOCH);
            if !strays(branch.inputs) {
                enactment.move_instances(graph, step, &branch.consequences);
            } else if let Some(annex) = enactment.annex.as_mut().filter(|it| !it.tables.is_empty())
            {
                annex.tables.clear();
                all_assumed
                    .push(format!("what `{}` did to the instances", protocol.event_name(event)));
            }
            Some(Self { enactment, assumed: all_assumed })
        });
        longer.collect()
    }

    fn known_inputs(&self, graph: &Graph, step: Move<'_>) -> Way {
        let (transition, mut known) =
            (graph.protocol().machine.transition(step.parts().0), Way::default());
        let Ok(readings) = self.enactment.foresee(graph, transition, step) else { return known };
        for (position, (comparison, _)) in transition.inputs.iter().enumerate() {
            if let Ok(holds) = comparison.decide(&readings) {
                known.fixed |= 1 << position;
                known.values |= u64::from(holds) << position;
            }
        }
        known
    }
}

fn advance(graph: &Graph, open: &[Trail], happening: &Happening) -> Result<Vec<Trail>, Fault> {
    let protocol = graph.protocol();
    let (event, fields, span) = resolve(protocol, happening)?;
    let mut next = IndexMap::<_, _, FxBuildHasher>::default();
    for trail in open.iter().flat_map(|trail| trail.after(graph, event, &fields)) {
        next.entry(trail.enactment.state.clone()).or_insert(trail);
        if next.len() > limits::OPEN_READINGS {
            return Err(Fault::new(
                span,
                "too many comparisons are left open",
                "give the messages' fields",
            ));
        }
    }
    if !next.is_empty() {
        return Ok(next.into_values().collect());
    }
    let first = &open[0];
    let cause = match event {
        Event::Message(message) => {
            let known = first.known_inputs(graph, Move::Send(message, &fields));
            let refusal = first.enactment.why_not(graph, message);
            refusal
                .unwrap_or_else(|| {
                    first.enactment.refusal(graph, message, Some(known.values | !known.fixed))
                })
                .to_string()
        }
        Event::Timeout(_) => "that deadline is not running".to_owned(),
    };
    let children = first
        .enactment
        .node(graph)
        .children()
        .iter()
        .filter(|child| child.step != crate::graph::Step::End);
    let possible: Vec<_> = children.map(|child| child.step.name(protocol)).collect();
    let help = match possible.is_empty() {
        true => "nothing more can happen here".to_owned(),
        false => format!("what can happen here: {}", possible.join(", ")),
    };
    Err(Fault::new(span, format!("this cannot happen here: {cause}"), help))
}

fn resolve(protocol: &Protocol, happening: &Happening) -> Result<(Event, Fields, Span), Fault> {
    match happening {
        Happening::Timeout { kind, commitment } => {
            let lapse = Lapse::named(&kind.text).expect("the parser takes only these words");
            let timeout = Timeout {
                commitment: commitment.resolve(|text| protocol.commitment(text))?,
                lapse,
            };
            Ok((Event::Timeout(timeout), Fields::new(), kind.span.to(commitment.span)))
        }
        Happening::Message(Call { name, arguments }) => {
            let message = name.resolve(|text| protocol.message(text))?;
            let declared = &protocol.messages()[message];
            let mut fields = smallvec::smallvec![None; declared.fields.len()];
            // The protocol's `define`s are out of reach, as their faults would point into other
            // text.
            let nothing = crate::protocol::Vocabulary::default();
            for (label, value) in arguments {
                let position = label.resolve(|text| declared.field(text))?;
                Fields::as_mut_slice(&mut fields)[position] =
                    Some(Lowerer::new(&nothing).constant(value, declared.fields[position].ty)?);
            }
            Ok((Event::Message(message), fields, name.span))
        }
    }
}
