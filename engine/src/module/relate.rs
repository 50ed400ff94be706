//! A module's protocols in relation to each other: maps, and the stages of a composition.

use std::sync::Arc;

use smol_str::SmolStr;

use super::{CompileError, Module, compose};
use crate::compile::{Mapping, compile_map, compile_protocol};
use crate::diagnostic::Fault;
use crate::protocol::Protocol;
use crate::syntax::ast::{Map, Name};
use crate::unknown::Unknown;

impl Module {
    fn maps(&self) -> impl Iterator<Item = &Map> + Clone {
        self.files.iter().flat_map(|file| &file.maps)
    }

    pub fn map_names(&self) -> Vec<SmolStr> {
        self.maps().map(|map| map.name.text.clone()).collect()
    }

    /// Compiles a `map` and its two protocols.
    pub fn mapping(&self, name: &str) -> Result<Mapping, CompileError> {
        let known = self.maps().map(|map| map.name.text.as_str());
        let map = self.maps().find(|map| map.name.text == name);
        let map = map.ok_or_else(|| self.unless_faulty(Unknown::new("map", name, known).into()))?;
        let [upper, lower] = [&map.from, &map.to].map(|name| self.compile(Some(&name.text)));
        compile_map(&map.name, &map.entries, upper?.into(), lower?.into())
            .map_err(|faults| self.errors(faults).into())
    }

    /// The faults of the main file's maps.
    pub(super) fn map_faults(&self) -> Vec<Fault> {
        let faults = self.files[0].maps.iter().filter_map(|map| {
            let compile =
                |name: &Name| self.compile_block(self.named(&name.text).ok()?).ok().map(Arc::new);
            compile_map(&map.name, &map.entries, compile(&map.from)?, compile(&map.to)?).err()
        });
        faults.flatten().collect()
    }

    /// What a composed protocol is after each of its parts, latest first, with the name of the part
    /// that comes next. A stage that needs a later part to compile is left out.
    pub fn stages(&self, name: &str) -> impl Iterator<Item = (Protocol, SmolStr)> {
        let parts = self.named(name).ok().and_then(|block| self.parts(block).ok());
        let mut parts = parts.unwrap_or_default();
        parts.retain(|part| !part.items.is_empty());
        (1..parts.len()).rev().filter_map(move |count| {
            let (items, name) = (compose::items(&parts[..count]), &parts[count - 1].name);
            let stage = compile_protocol(name, &items, &self.sources, |_, _| Vec::new()).ok()?;
            Some((stage, parts[count].name.text.clone()))
        })
    }
}

impl Mapping {
    /// The map under which each name stands for itself, if the subprotocol has them all.
    pub fn by_name(upper: &Arc<Protocol>, lower: &Arc<Protocol>) -> Option<Self> {
        let name = Name { text: "the same names".into(), span: lower.span };
        compile_map(&name, &[], upper.clone(), lower.clone()).ok()
    }
}
