//! Which policy each agent follows.

use std::sync::Arc;

use handsel_engine::{Duration, Protocol, Unknown};
use handsel_policies::{Policy, PolicyExt};
use indexmap::IndexMap;
use toml::Value;

use super::error::{Fault, Key};
use super::policies::{Policies, Recipe};
use super::population::{Kind, Population};
use super::schema::Written;

/// The key of `[policies]` for every agent that is given none.
pub(super) const ALL: &str = "all";

const POLICY_TIMEOUT: Duration = Duration::seconds(60);

type Placed = (Key, Recipe);

pub(super) struct Conducts {
    /// By kind, population, declared agent or role, or for all.
    by_name: IndexMap<String, Placed>,
    fallback: Option<Placed>,
    timeout: Option<Duration>,
}

impl Conducts {
    pub fn new(
        written: &Written,
        populations: &[Population],
        protocol: &Protocol,
        policies: &Policies,
    ) -> Result<Self, Fault> {
        let read = |key: Key, value: &Value| {
            Ok((key.clone(), policies.recipe(value, protocol).map_err(key.blame())?))
        };
        let mut by_name = IndexMap::new();
        for (name, group) in &written.population {
            let key = Key::of("population").at(name);
            let kinds = group.kinds.iter().map(|(kind, own)| (kind, key.at("kinds").at(kind), own));
            for (name, key, own) in kinds.chain([(name, key.clone(), group)]) {
                if let Some(policy) = &own.policy {
                    by_name.insert(name.clone(), read(key.at("policy"), policy)?);
                }
            }
        }
        let kinds = populations.iter().flat_map(|it| &it.kinds).map(|kind| kind.name.as_str());
        let agents = protocol.scripts().iter().map(|script| script.name.as_str());
        let known =
            kinds.chain(agents).chain(protocol.roles().iter().map(|it| it.as_str())).chain([ALL]);
        for (name, policy) in &written.policies {
            let key = Key::of("policies").at(name);
            if !known.clone().any(|each| each == name) {
                return Err(key.fault(Unknown::new("agent or role", name, known)));
            }
            by_name.insert(name.clone(), read(key, policy)?);
        }
        let fallback =
            written.fallback.as_ref().map(|it| read(Key::of("fallback"), it)).transpose()?;
        Ok(Self { by_name, fallback, timeout: written.policy_timeout.as_ref().map(|it| it.0) })
    }

    fn recipes(&self) -> impl Iterator<Item = &Recipe> {
        self.by_name.values().chain(&self.fallback).map(|(_, recipe)| recipe)
    }

    pub fn are_forgetful(&self) -> bool {
        self.recipes().all(Recipe::is_forgetful)
    }

    pub fn ask_a_person(&self) -> bool {
        self.recipes().any(|recipe| matches!(recipe, Recipe::Person(_)))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The name under which a kind finds its policy: the nearest that has one.
    pub fn nearest<'a>(
        &self,
        population: &'a Population,
        kind: &'a Kind,
        protocol: &'a Protocol,
    ) -> Option<&'a str> {
        let roles = population.roles.iter().map(|role| protocol.roles()[role].as_str());
        let names =
            [kind.name.as_str(), &population.name].into_iter().chain(kind.written.agent.as_deref());
        names.chain(roles).find(|name| self.by_name.contains_key(*name))
    }

    /// Each policy gets a time limit of its own, inside its fallback.
    pub fn make(&self, name: &str) -> Result<Arc<dyn Policy>, Fault> {
        let limited = |(key, recipe): &Placed| -> Result<Arc<dyn Policy>, Fault> {
            let policy = recipe.make().map_err(key.blame())?;
            let usual = (!matches!(recipe, Recipe::Person(_))).then_some(POLICY_TIMEOUT);
            Ok(match self.timeout.or(usual).filter(|_| !recipe.is_forgetful()) {
                Some(limit) => Arc::new(policy.timeout(limit.to_std())),
                None => policy,
            })
        };
        let (own, fallback) = (&self.by_name[name], self.fallback.as_ref());
        Ok(match fallback.filter(|_| !own.1.is_forgetful()) {
            Some(fallback) => Arc::new(limited(own)?.fallback(limited(fallback)?)),
            None => limited(own)?,
        })
    }
}
