//! An edition as it is stored: enough to compile its protocol and agents again.

use std::ops::Not;
use std::sync::Arc;

use handsel_engine::{Graph, Module, Protocol, Regime, Source};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use smol_str::SmolStr;

use super::JournalError;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub protocol: SmolStr,
    /// The main file first.
    pub sources: Vec<File>,
    pub agents: Vec<AgentPlan>,
    /// Each role's usual agent, or none if it is played from outside.
    pub cast: IndexMap<SmolStr, Option<SmolStr>>,
    /// Whether its host made up answers, as the command does.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_play: bool,
    #[serde(flatten)]
    pub regime: Regime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    name: Arc<str>,
    text: Arc<str>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct AgentPlan {
    pub name: SmolStr,
    /// The `agent` declaration that it follows, in place of `roles` and `items`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declaration: Option<SmolStr>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<SmolStr>,
    /// Lines of source.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub parameters: IndexMap<SmolStr, Json>,
    /// Whether a program gave it a policy, which it must then not go without.
    #[serde(skip_serializing_if = "Not::not")]
    pub has_policy: bool,
}

impl Plan {
    pub fn new(
        graph: &Graph,
        agents: Vec<AgentPlan>,
        cast: IndexMap<SmolStr, Option<SmolStr>>,
        is_play: bool,
    ) -> Self {
        let protocol = graph.protocol();
        let file = |Source { name, text }: &Source| File { name: name.clone(), text: text.clone() };
        Self {
            protocol: protocol.name().clone(),
            sources: protocol.sources().iter().map(file).collect(),
            agents,
            cast,
            is_play,
            regime: graph.regime().clone(),
        }
    }

    pub fn module(&self) -> Module {
        Module::from_sources(
            self.sources.iter().map(|file| Source::new(file.name.clone(), file.text.clone())),
        )
    }

    pub fn compile(&self, index: usize) -> Result<Protocol, JournalError> {
        let compiled = self.module().compile(Some(&self.protocol));
        compiled.map_err(|why| JournalError::Edition { edition: index + 1, why: why.to_string() })
    }

    pub fn graph(&self, index: usize, cache_bytes: usize) -> Result<Graph, JournalError> {
        Ok(Graph::with_cache_bytes(self.compile(index)?, cache_bytes).under(self.regime.clone()))
    }
}
