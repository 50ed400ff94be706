//! Going through a seat's armed rules: which are ready, and what holds back the others.

use std::cell::RefCell;
use std::ops::ControlFlow::{Break, Continue};

use handsel_engine::rules::{Scope, Term, Trigger};
use handsel_engine::{Duration, Event, Fields, Type, Value};
use handsel_policies::Ready;

use super::arming::{Arming, last_beat};
use super::solve::{Dependence, Solver};
use super::{Armed, Conduct, Setting};
use crate::hold::{Cause, Hold};

/// The candidates that one rule can offer to a policy at once.
pub const CANDIDATES_PER_RULE: usize = 256;

/// How much a survey finds out.
#[derive(Clone, Copy)]
pub(crate) struct Breadth {
    /// Every way for each rule, for a policy that chooses. Otherwise only the first that is sure to
    /// work.
    pub all_ways: bool,
    pub explained: bool,
    /// Only the rules that outlast the end count.
    pub ended: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// A ready rule that sends nothing and asks nothing. The survey stops there.
    pub reflex: Option<Ready>,
    pub ready: Vec<Ready>,
    pub holds: Vec<Hold>,
    pub dependence: Dependence,
    /// Armings that have turned out never to fire.
    pub hopeless: Vec<u64>,
}

impl Conduct {
    pub fn survey(
        &self,
        armed: &Armed,
        set_aside: &[u64],
        setting: Setting<'_>,
        breadth: Breadth,
    ) -> Survey {
        let (mut survey, dependence) = (Survey::default(), RefCell::default());
        let mut offered: smallvec::SmallVec<[usize; 8]> =
            smallvec::smallvec![0; self.wiring.traits.len()];
        for arming in &armed.armings {
            let rule = &self.script.rules[arming.rule];
            let offered = &mut offered[arming.rule.index()];
            let wanted = if breadth.all_ways || !rule.parameters.is_empty() {
                CANDIDATES_PER_RULE
            } else {
                1
            };
            if *offered >= wanted
                || set_aside.contains(&arming.number)
                || arming.hopeless && !breadth.explained
                || breadth.ended && !self.outlasts_the_end(arming.rule)
            {
                continue;
            }
            let is_reflex = rule.send.is_none() && rule.question.is_none();
            let (before, room) =
                (survey.ready.len(), if is_reflex { 1 } else { wanted - *offered });
            let solver = Solver::new(self, arming, setting, &dependence);
            let held = offer(solver, room, breadth.explained, &mut survey.ready);
            *offered += survey.ready.len() - before;
            match held {
                None if is_reflex => {
                    survey.reflex = survey.ready.pop();
                    break;
                }
                None => {}
                Some(Held { reach, cause }) => {
                    if reach == Reach::Rule
                        || reach == Reach::Delay && self.wiring.traits[arming.rule].in_order
                    {
                        *offered = wanted;
                    }
                    if reach == Reach::Condition && self.wiring.traits[arming.rule].settled {
                        survey.hopeless.push(arming.number);
                    }
                    let hold = cause.map(|cause| Hold::on(&rule.name, cause));
                    // Of a long queue, the first few say enough.
                    let same_rule = |each: &&Hold| each.subject.as_ref() == Some(&rule.name);
                    let is_new = |hold: &Hold| {
                        !survey.holds.contains(hold)
                            && survey.holds.iter().filter(same_rule).count() < 3
                    };
                    let hold = hold.filter(is_new);
                    survey.holds.extend(hold);
                }
            }
        }
        Survey { dependence: dependence.into_inner(), ..survey }
    }
}

/// What a hold says of the rule's other armings, and of this one's future.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Rule,
    Delay,
    Condition,
    Arming,
}

struct Held {
    reach: Reach,
    /// Worded only if the survey is explained.
    cause: Option<Cause>,
}

/// Adds up to `room` candidates of one arming, or says what holds it back.
fn offer(
    mut solver: Solver<'_>,
    room: usize,
    explained: bool,
    ready: &mut Vec<Ready>,
) -> Option<Held> {
    let (Setting { graph, enactment, now, .. }, rule) = (solver.setting, solver.rule);
    let held =
        |reach, cause: &dyn Fn() -> Cause| Some(Held { reach, cause: explained.then(cause) });
    if let Some(send) = &rule.send
        && enactment.node(graph).child(Event::Message(send.message)).is_none()
    {
        let why = || enactment.why_not(graph, send.message).map(|why| why.to_string());
        return held(Reach::Rule, &|| Cause::NotEnabled { why: why().unwrap_or_default() });
    }
    if rule.trigger == Trigger::Timer
        && let Ok(Some(period)) = solver.delay()
    {
        let beat = last_beat(solver.arming.since, period, now);
        if beat == solver.arming.since {
            solver.dependence.borrow_mut().wake_at(beat + period);
            return held(Reach::Arming, &|| Cause::Waiting { until: beat + period, reason: None });
        }
        solver.beats = Some((beat, beat + period));
    }
    let (first, mut obstacle) = (ready.len(), None);
    let false_conjunct = solver.each_way(rule.condition.as_ref(), &mut || {
        match solver.candidate() {
            Ok(found) if ready[first..].contains(&found) => {}
            Ok(found) => ready.push(found),
            Err(cause) => drop(obstacle.get_or_insert(cause)),
        }
        if ready.len() - first == room { Break(()) } else { Continue(()) }
    });
    if solver.overflowed.get() {
        ready.truncate(first);
        let why = "its condition is too large, or too fine, to compute exactly";
        return held(Reach::Arming, &|| Cause::Unworkable { why: why.to_owned() });
    }
    match false_conjunct {
        _ if ready.len() > first => None,
        Some(conjunct) => held(Reach::Condition, &|| Cause::ConditionFalse {
            condition: solver.conduct.script.quote(conjunct),
        }),
        None => {
            let reach = if matches!(obstacle, Some(Cause::Waiting { .. })) {
                Reach::Delay
            } else {
                Reach::Arming
            };
            Some(Held { reach, cause: obstacle.filter(|_| explained) })
        }
    }
}

pub(super) fn value_of(
    term: &Term,
    ty: Type,
    name: &str,
    scope: &impl Scope,
) -> Result<Value, String> {
    let value = term.evaluate(scope).map_err(|why| format!("for `{name}`, {why}"))?;
    value.convert(ty).map_err(|why| format!("for `{name}`, {why}"))
}

impl Solver<'_> {
    /// The rule's `after`, or a timer's period.
    pub(super) fn delay(&self) -> Result<Option<Duration>, String> {
        let Some(term) = &self.rule.delay else { return Ok(None) };
        match value_of(term, Type::Duration, "the delay", self)? {
            Value::Duration(delay)
                if delay > Duration::ZERO || self.rule.trigger != Trigger::Timer =>
            {
                Ok(Some(delay))
            }
            _ => Err("its period is not longer than zero".to_owned()),
        }
    }

    /// The fields that the rule computes. The others are left as they are.
    pub(super) fn compute_fields(&self, fields: &mut Fields) -> Result<(), String> {
        let Some(send) = &self.rule.send else { return Ok(()) };
        let declared = &self.setting.graph.protocol().messages()[send.message].fields;
        for ((field, term), typed) in fields.iter_mut().zip(&send.fields).zip(declared) {
            if let Some(term) = term {
                *field = Some(value_of(term, typed.ty, &typed.name, self)?);
            }
        }
        Ok(())
    }

    /// The candidate that the variables now bound make.
    fn candidate(&self) -> Result<Ready, Cause> {
        let (Setting { graph, enactment, now, .. }, rule) = (self.setting, self.rule);
        let Arming { since, number, .. } = *self.arming;
        let unworkable = |why| Cause::Unworkable { why };
        if let Some(delay) = self.delay().map_err(unworkable)?
            && since + delay > now
        {
            self.dependence.borrow_mut().wake_at(since + delay);
            return Err(Cause::Waiting { until: since + delay, reason: None });
        }
        let mut fields = Fields::new();
        if let Some(send) = &rule.send {
            fields.resize(send.fields.len(), None);
            if !send.awaits_policy {
                self.compute_fields(&mut fields).map_err(unworkable)?;
            }
            if fields.iter().all(Option::is_some) {
                let not_enabled =
                    |why: handsel_engine::Refusal| Cause::NotEnabled { why: why.to_string() };
                enactment.preview(graph, send.message, &fields).map_err(not_enabled)?;
            }
        }
        let arguments = rule.question.iter().flat_map(|question| &question.arguments);
        let arguments = arguments.map(|term| term.evaluate(self)).collect::<Result<_, _>>();
        Ok(Ready {
            rule: self.arming.rule,
            arming: number,
            arguments: arguments.map_err(|why| unworkable(format!("for the policy, {why}")))?,
            fields,
            variables: self.variables.borrow().clone(),
        })
    }
}
