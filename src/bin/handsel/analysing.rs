//! What the commands that analyse protocols share.

use std::path::Path;

use handsel::analysis::{Budget, Cast, OverBudget};
use handsel::engine::{Module, Unknown};
use handsel::{Protocol, Scenario};

use crate::players::prepare;

#[derive(clap::Args)]
pub struct Spending {
    /// Allow this many times the usual work, which takes up to about 2 GB
    #[arg(long, value_name = "TIMES", default_value_t = 1.0, value_parser = positive)]
    budget: f64,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it: &f64| it.is_finite() && *it > 0.0).ok_or("write a number above 0")
}

impl Spending {
    pub fn budget(&self) -> Budget {
        Budget::times(self.budget)
    }
}

pub fn with_remedy(over: OverBudget) -> anyhow::Error {
    match over {
        OverBudget::Drawing(_) => over.into(),
        _ => anyhow::anyhow!("{over}; --budget 4 allows four times as much"),
    }
}

/// A protocol, and the agents that play it.
pub struct Subject {
    pub protocol: std::sync::Arc<Protocol>,
    pub casts: Vec<Cast>,
}

impl Subject {
    pub fn open(file: &Path, protocol: Option<&str>) -> anyhow::Result<Self> {
        let mut scenario = Scenario::open(file)?;
        protocol.inspect(|name| _ = scenario.set("protocol", &handsel::json!(name).to_string()));
        let model = prepare(&scenario)?;
        Ok(Self { protocol: model.protocol().clone(), casts: model.casts()? })
    }

    pub fn module(&self) -> Module {
        Module::from_sources(self.protocol.sources().iter().cloned())
    }
}

#[derive(clap::Args)]
pub struct Likeness {
    /// Take states as alike if they agree on these facts, and not by their commitments
    #[arg(long, value_name = "FACT", value_delimiter = ',')]
    by_facts: Vec<String>,
}

impl Likeness {
    pub fn is_given(&self) -> bool {
        !self.by_facts.is_empty()
    }

    /// `None` for commitments. Each fact must be known to one of the protocols.
    pub fn facts<'a>(
        &self,
        protocols: impl IntoIterator<Item = &'a Protocol, IntoIter: Clone>,
    ) -> Result<Option<handsel::analysis::ByFacts>, Unknown> {
        let known = protocols.into_iter().flat_map(Protocol::facts).map(|name| name.as_str());
        let names = self.by_facts.iter().map(|name| name.trim());
        if let Some(name) = names.clone().find(|name| !known.clone().any(|it| it == *name)) {
            return Err(Unknown::new("fact", name, std::collections::BTreeSet::from_iter(known)));
        }
        Ok(self.is_given().then(|| handsel::analysis::ByFacts(names.map(Into::into).collect())))
    }
}
