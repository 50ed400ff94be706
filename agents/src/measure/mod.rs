//! Measures: figures over ended enactments, or over what agents believe.

mod inputs;
mod total;

use std::ops::ControlFlow::{self, Break, Continue};

use handsel_engine::rules::{Formula, Script, Terms};
use handsel_engine::{
    Decimal, Diagnostics, Duration, Enactment, Graph, Protocol, Source, Type, Typed, Value,
};
use handsel_policies::Dice;
use smol_str::SmolStr;

use self::inputs::Input;
pub use self::total::Statistic;
pub(crate) use self::total::Total;
use crate::beliefs::Beliefs;
use crate::ledger::Entry;
use crate::rules::{Evaluator, Setting};
use crate::shared::Shared;

/// What is measured, in the words of a rule.
#[derive(Clone, Debug)]
pub struct Measuring {
    pub name: SmolStr,
    pub statistic: Statistic,
    /// Only where this holds, and once for each way in which it does.
    pub condition: Option<Source>,
    /// Where it needs a value that is not there, nothing is counted.
    pub quantity: Option<Source>,
    /// What a duration is counted in.
    pub unit: Duration,
}

/// See [`Builder::measure`](crate::Builder::measure).
pub struct Measure {
    name: SmolStr,
    statistic: Statistic,
    unit: Decimal,
    evaluator: Evaluator,
    subject: Subject,
}

enum Subject {
    Enactments(Vec<Input>),
    /// Those of this group, kind or name.
    Agents(SmolStr),
}

impl Measure {
    /// Over each enactment as it ended. It sees every field, and the players' parameters.
    pub fn of_enactments(protocol: &Protocol, measuring: Measuring) -> Result<Self, Diagnostics> {
        let (parameters, inputs) = Input::all(protocol);
        let terms = Terms { protocol: Some(protocol), parameters: &parameters, beliefs: &[] };
        Self::new(measuring, terms, Subject::Enactments(inputs))
    }

    /// Over the parameters and present beliefs of the agents of a group, a kind or a name, all of
    /// which follow `script`.
    pub fn of_agents(
        who: &str,
        script: &Script,
        measuring: Measuring,
    ) -> Result<Self, Diagnostics> {
        let parameters: Vec<_> = script.parameters.iter().map(|(typed, _)| typed.clone()).collect();
        let terms = Terms { protocol: None, parameters: &parameters, beliefs: &script.beliefs };
        Self::new(measuring, terms, Subject::Agents(who.into()))
    }

    fn new(measuring: Measuring, terms: Terms<'_>, subject: Subject) -> Result<Self, Diagnostics> {
        let Measuring { name, statistic, condition, quantity, unit } = measuring;
        let formula = Formula::compile(terms, condition, quantity)?;
        let unit = if formula.ty == Type::Duration { unit.as_micros() } else { 1 }.into();
        Ok(Self { name, statistic, unit, evaluator: Evaluator::new(formula), subject })
    }

    pub fn name(&self) -> &SmolStr {
        &self.name
    }

    fn take(
        &self,
        setting: Setting<'_>,
        given: &dyn Fn(usize) -> Option<Value>,
        total: &mut Total,
    ) {
        let counts_once = matches!(self.statistic, Statistic::Count | Statistic::Share);
        let mut add = |value: Value| -> ControlFlow<()> {
            value.magnitude().inspect(|value| total.add(*value));
            if counts_once { Break(()) } else { Continue(()) }
        };
        let is_exact = self.evaluator.each_value(setting, given, &mut add);
        total.is_inexact |= !is_exact;
        total.count_subject();
    }

    /// Counts in an enactment of the latest edition that is over.
    pub(crate) fn observe(&self, shared: &Shared, graph: &Graph, entry: &Entry, total: &mut Total) {
        let Subject::Enactments(inputs) = &self.subject else { return };
        let (enactment, node) = (&entry.enactment, entry.enactment.node(graph));
        let setting = Setting::at_rest(graph, enactment, entry.cast(shared.edition()), entry.dice);
        self.take(setting, &|input| inputs[input].read(shared, node, entry), total);
    }

    /// Its value, and whether that could be computed. `total` is that of the enactments so far.
    pub(crate) fn conclude(&self, shared: &Shared, mut total: Total) -> (Option<Decimal>, bool) {
        if let Subject::Agents(who) = &self.subject {
            let (edition, graph) = (shared.edition(), shared.edition().view());
            let blank = Enactment::begin(&graph, shared.settings.clock.now());
            for (agent, part) in shared.agents.iter().zip(&edition.parts) {
                let is_meant = agent.name == *who || agent.groups().contains(&who);
                let is_fit = |it: &&crate::rules::Conduct| self.evaluator.fits(it);
                let Some(conduct) = part.conduct.as_ref().filter(|_| is_meant).filter(is_fit)
                else {
                    continue;
                };
                let beliefs = agent.beliefs.as_ref().map(|beliefs| beliefs.lock());
                let mut setting =
                    Setting::at_rest(&graph, &blank, &[], shared.dice.with(total.subjects()));
                setting.beliefs = beliefs.as_deref().unwrap_or(Beliefs::none());
                self.take(
                    setting,
                    &|position| conduct.parameters.get(position).cloned(),
                    &mut total,
                );
            }
        }
        (total.statistic(self.statistic, self.unit), !total.is_inexact)
    }
}

/// A condition over named numbers, such as the figures of a run.
pub struct Claim(Evaluator);

impl Claim {
    pub fn compile<'a>(
        text: Source,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, Diagnostics> {
        let typed = names.into_iter().map(|name| Typed { name: name.into(), ty: Type::Money });
        let terms = Terms { parameters: &typed.collect::<Vec<_>>(), ..Terms::default() };
        Formula::compile(terms, Some(text), None).map(Evaluator::new).map(Self)
    }

    /// `number` gives the one at a position among the names. A comparison that needs one that is
    /// missing is false. Any graph will do.
    pub fn holds(&self, graph: &Graph, number: impl Fn(usize) -> Option<Decimal>) -> bool {
        let (blank, mut holds) = (Enactment::begin(graph, handsel_engine::Time::EPOCH), false);
        let (setting, given) =
            (Setting::at_rest(graph, &blank, &[], Dice::new(0)), |at| number(at).map(Value::Money));
        let is_exact = self.0.each_value(setting, &given, &mut |_| {
            holds = true;
            Break(())
        });
        holds && is_exact
    }
}
