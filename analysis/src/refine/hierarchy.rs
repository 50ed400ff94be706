//! Which of a file's protocols refine which.

use std::sync::Arc;

use handsel_engine::compiled::Mapping;
use handsel_engine::{CompileError, Module};
use serde::Serialize;
use smol_str::SmolStr;

use super::{Refinement, refine};
use crate::budget::{Budget, OverBudget};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Refines {
    pub subprotocol: SmolStr,
    pub superprotocol: SmolStr,
    /// The maps that lead down from the one to the other. There are several where it follows by
    /// transitivity.
    pub by: Vec<SmolStr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Hierarchy {
    pub refinements: Vec<Refines>,
    /// Each of the file's maps.
    pub maps: Vec<Refinement>,
}

/// Tries each of the file's maps, and for each pair of its protocols the map that keeps all names.
pub fn hierarchy<E: From<CompileError> + From<OverBudget>>(
    module: &Module,
    budget: Budget,
) -> Result<Hierarchy, E> {
    let maps =
        module.map_names().into_iter().map(|name| Ok(refine(&module.mapping(&name)?, budget)?));
    let maps: Vec<_> = maps.collect::<Result<_, E>>()?;
    let protocols =
        module.protocol_names().into_iter().map(|name| module.compile(Some(&name)).map(Arc::new));
    let protocols: Vec<_> = protocols.collect::<Result<_, _>>()?;
    let pairs =
        protocols.iter().flat_map(|upper| protocols.iter().map(move |lower| (upper, lower)));
    let by_name = pairs.filter(|(upper, lower)| !Arc::ptr_eq(upper, lower));
    let by_name =
        by_name.filter_map(|(upper, lower)| Some(refine(&Mapping::by_name(upper, lower)?, budget)));
    let by_name: Vec<_> = by_name.collect::<Result<_, _>>()?;

    let direct: Vec<_> = maps.iter().chain(&by_name).filter(|it| it.refines).collect();
    let mut refinements = Vec::<Refines>::new();
    let mut found: std::collections::VecDeque<_> = direct
        .iter()
        .map(|it| Refines {
            subprotocol: it.subprotocol.clone(),
            superprotocol: it.superprotocol.clone(),
            by: vec![it.map.clone()],
        })
        .collect();
    let mut known = rustc_hash::FxHashSet::default();
    while let Some(next) = found.pop_front() {
        if next.subprotocol == next.superprotocol
            || !known.insert((next.subprotocol.clone(), next.superprotocol.clone()))
        {
            continue;
        }
        found.extend(direct.iter().filter(|it| it.superprotocol == next.subprotocol).map(
            |further| Refines {
                subprotocol: further.subprotocol.clone(),
                superprotocol: next.superprotocol.clone(),
                by: next.by.iter().chain([&further.map]).cloned().collect(),
            },
        ));
        refinements.push(next);
    }
    Ok(Hierarchy { refinements, maps })
}
