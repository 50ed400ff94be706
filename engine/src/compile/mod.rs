//! Syntax trees to compiled protocols and scripts.

mod assemble;
mod declare;
mod dependency;
mod effects;
mod formula;
mod gauges;
mod life_cycle;
mod lower;
mod mapping;
mod promise;
mod property;
mod query;
mod rule;
mod script;
mod template;
mod terms;
mod wiring;

use std::sync::Arc;

use self::assemble::{Assembled, Pattern};
pub use self::formula::{Formula, Terms};
pub(crate) use self::lower::Lowerer;
pub(crate) use self::mapping::compile_map;
pub use self::mapping::{Chain, Mapping};
pub(crate) use self::script::compile_agent;
pub(crate) use self::template::sole;
use crate::diagnostic::Fault;
use crate::per::Template;
use crate::preference::Preferences;
use crate::protocol::{Protocol, Vocabulary};
use crate::script::Script;
use crate::source::Source;
use crate::symbolic::Prospects;
use crate::syntax::ast::{Item, Name};

/// Keeps a fault for later, so that compiling goes on and finds the others.
trait OrReport<T> {
    fn or_report(self, faults: &mut Vec<Fault>) -> Option<T>;
}

impl<T> OrReport<T> for Result<T, Fault> {
    fn or_report(self, faults: &mut Vec<Fault>) -> Option<T> {
        self.map_err(|fault| faults.push(fault)).ok()
    }
}

impl Name {
    /// Looks this name up, and blames it if it is unknown.
    pub(crate) fn resolve<T>(
        &self,
        look_up: impl FnOnce(&str) -> Result<T, crate::unknown::Unknown>,
    ) -> Result<T, Fault> {
        look_up(&self.text).map_err(|unknown| Fault::unknown(self.span, unknown))
    }

    pub(crate) fn repeated(&self, kind: &str) -> Fault {
        let message = format!("{kind} `{}` is declared twice", self.text);
        Fault::new(self.span, message, "rename or remove one of the two")
    }
}

pub(crate) fn declare(name: &Name, items: &[&Item]) -> Option<Vocabulary> {
    declare::vocabulary(name, items).ok().map(|(vocabulary, _)| vocabulary)
}

/// `agents` compiles the protocol's agents, so that their faults are reported with its own.
pub(crate) fn compile_protocol(
    name: &Name,
    items: &[&Item],
    sources: &Arc<[Source]>,
    agents: impl FnOnce(&Vocabulary, &mut Vec<Fault>) -> Vec<Arc<Script>>,
) -> Result<Protocol, Vec<Fault>> {
    let (vocabulary, mut faults) = declare::vocabulary(name, items)?;
    let assembled = assemble::machine(name, items, &vocabulary, &mut faults);
    let scripts = agents(&vocabulary, &mut faults);
    let Some(Assembled { machine, preferences, templates }) =
        assembled.filter(|_| faults.is_empty())
    else {
        return Err(faults);
    };
    let solved = |vocabulary, machine, preferences| -> Result<_, Vec<Fault>> {
        Ok(Protocol {
            prospects: Prospects::solve(&machine).map_err(|over| vec![over.blame(name.span)])?,
            definitions: Vec::new(),
            name: name.text.clone(),
            sources: sources.clone(),
            vocabulary,
            machine,
            preferences,
            templates: Vec::new(),
            scripts: Vec::new(),
            span: name.span,
        })
    };
    let templates = templates.into_iter().map(
        |Pattern { commitment, vocabulary, machine, routes, wants, debts }| {
            let protocol = solved(vocabulary, machine, Preferences::new(Vec::new()))?.into();
            Ok(Template { commitment, protocol, routes, wants, debts })
        },
    );
    let templates = templates.collect::<Result<_, Vec<Fault>>>()?;
    Ok(Protocol { templates, scripts, ..solved(vocabulary, machine, preferences)? })
}
