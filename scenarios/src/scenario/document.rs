//! A scenario as it is written: reading it, changing its keys, and finding their lines.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use handsel_engine::{Graph, Loader, Module, Protocol, Source};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::error::{Fault, Key, ScenarioError};
use super::schema::{Group, Keyed, Written};
use crate::bundled::{Bundled, PREFIX};
use crate::files::{Files, LoadError, Opened, is_bare_name};

/// By the keys `file` and `protocol`.
type Compiled = HashMap<(Option<String>, Option<String>), Graph>;

/// A TOML scenario, or a bare protocol as the scenario that says nothing else.
#[derive(Clone)]
pub struct Scenario {
    /// `None` for a bare protocol.
    source: Option<Source>,
    pub(crate) table: Table,
    /// The keys whose values are no longer those in the source.
    changed: Vec<Key>,
    /// Where its `expect` is written. A sweep may have its own.
    pub(crate) expectations: Key,
    /// Clones share them, so a sweep reads each file once.
    compiled: Arc<Mutex<Compiled>>,
}

/// Text as a TOML value, if it is one and nothing is lost by it. `1.50` and `3d` stay text, which
/// any key reads.
pub(crate) fn value_of(text: &str) -> Value {
    match text.trim().parse::<Value>() {
        Ok(number @ (Value::Integer(_) | Value::Float(_))) if number.to_string() != text => {
            text.into()
        }
        parsed => parsed.unwrap_or_else(|_| text.into()),
    }
}

impl Scenario {
    /// A `.toml` file, a `.hsl` file, or the name of a bundled study or protocol.
    pub fn open(path_or_name: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        let (path, name) = (path_or_name.as_ref(), path_or_name.as_ref().to_string_lossy());
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
            return Self::parse(Files::default().read(path)?);
        }
        let bundled = Bundled::named(&name).filter(|_| !path.is_file());
        if let Some(source) = bundled.and_then(Bundled::scenario_source) {
            return Self::parse(source);
        }
        Ok(Self::new(None, Table::from_iter([("file".to_owned(), name.as_ref().into())])))
    }

    /// Its `file` is found relative to the source's name.
    pub fn parse(source: Source) -> Result<Self, ScenarioError> {
        let table = source.text.parse().map_err(|error: toml::de::Error| {
            let line = line_at(&source.text, error.span().map_or(0, |span| span.start));
            let place = format!("{}, line {line}", source.name);
            ScenarioError::Invalid { place, why: error.message().trim().replace('\n', "; ") }
        })?;
        Ok(Self::new(Some(source), table))
    }

    /// For a protocol that is already compiled.
    pub fn of(protocol: impl Into<Arc<Protocol>>) -> Self {
        let scenario = Self::new(None, Table::new());
        scenario.compiled.lock().insert((None, None), Graph::new(protocol));
        scenario
    }

    fn new(source: Option<Source>, table: Table) -> Self {
        Self {
            source,
            table,
            changed: Vec::new(),
            expectations: Key::of("expect"),
            compiled: Arc::default(),
        }
    }

    /// Gives a key such as `network.drop` a value, written as in TOML or without quotes.
    ///
    /// The key may start with the name of a population, a kind or a declared agent, and go on with
    /// a parameter: `cheats.share`, `sellers.cost`, `Shop.handling`.
    pub fn set(&mut self, key: &str, value: &str) -> &mut Self {
        self.put(self.resolve(key), value_of(value));
        self
    }

    pub(crate) fn resolve(&self, dotted: &str) -> Key {
        let Key(parts) = Key::of(dotted);
        let [first, second, ..] = parts.as_slice() else { return Key(parts) };
        let tables =
            |value: Option<&Value>| value.and_then(Value::as_table).cloned().unwrap_or_default();
        let groups = tables(self.table.get("population"));
        let has_kind = |(_, group): &(_, &Value)| tables(group.get("kinds")).contains_key(first);
        let owner = match groups.iter().find(has_kind) {
            _ if Written::KEYS.contains(&first.as_str()) => return Key(parts),
            _ if groups.contains_key(first) => Key::of("population").at(first),
            Some((group, _)) => Key::of("population").at(group).at("kinds").at(first),
            None => return Key([&["params".to_owned()], &parts[..]].concat()),
        };
        let owner = if Group::KEYS.contains(&second.as_str()) { owner } else { owner.at("params") };
        Key([&owner.0[..], &parts[1..]].concat())
    }

    /// Whatever stands in the way is replaced.
    pub(crate) fn put(&mut self, key: Key, value: Value) {
        let Some((last, parents)) = key.0.split_last() else { return };
        if let [params, agent] = parents
            && params == "params"
        {
            // Or the population's own value would hide this one. A kind stays as special as it is.
            let groups = self.table.get_mut("population").and_then(Value::as_table_mut);
            for (_, group) in groups.into_iter().flatten() {
                let follows = group.get("agent").and_then(Value::as_str) == Some(agent);
                let own = group.get_mut("params").and_then(Value::as_table_mut);
                own.filter(|_| follows).map(|own| own.remove(last));
            }
        }
        let table = parents.iter().fold(&mut self.table, |table, part| {
            let inner = table.entry(part).or_insert(false.into());
            if !inner.is_table() {
                *inner = Table::new().into();
            }
            inner.as_table_mut().expect("it has been made one")
        });
        table.insert(last.clone(), value);
        self.changed.push(key);
    }

    pub(crate) fn has_changed(&self, key: &Key) -> bool {
        self.changed.iter().any(|changed| key.0.starts_with(&changed.0))
    }

    pub(crate) fn written(&self) -> Result<Written, ScenarioError> {
        read(&Key::default(), self.table.clone().into()).map_err(|fault| self.locate(fault))
    }

    pub(crate) fn graph(&self, written: &Written) -> Result<Graph, ScenarioError> {
        let (mut compiled, names) =
            (self.compiled.lock(), (written.file.clone(), written.protocol.clone()));
        if let Some(graph) = compiled.get_mut(&names) {
            graph.refresh();
            return Ok(graph.clone());
        }
        let lacks = "name the protocol's file, or a bundled one, as in `file = \"order.hsl\"`";
        let file =
            written.file.as_deref().ok_or_else(|| self.locate(Key::of("file").fault(lacks)))?;
        let Opened { module, protocol } = self.files(file)?;
        let protocol =
            module.compile(written.protocol.as_deref().or(protocol)).map_err(LoadError::from)?;
        Ok(compiled.entry(names).or_insert(Graph::new(protocol)).clone())
    }

    fn files(&self, file: &str) -> Result<Opened, ScenarioError> {
        let Some(from) = &self.source else { return Ok(crate::files::open(file)?) };
        let (files, key) = (Files::default(), Key::of("file"));
        let main = files.load(from, file).map_err(|why| self.locate(key.fault(why)))?;
        let bundled = Bundled::named(file)
            .filter(|_| is_bare_name(file.as_ref()) && main.name.starts_with(PREFIX));
        Ok(Opened { module: Module::parse(main, &files), protocol: bundled.map(|it| it.protocol) })
    }

    /// The key, after its file and line if it has them.
    pub(crate) fn place(&self, key: &Key) -> String {
        let Some(Source { name, text }) = self.source.as_ref().filter(|_| !self.has_changed(key))
        else {
            return key.to_string();
        };
        let root = DeTable::parse(text).map(|root| DeValue::Table(root.into_inner())).ok();
        let (mut value, mut start) = (root.as_ref(), None);
        for part in &key.0 {
            let inner = value.and_then(|it| {
                it.get(part.as_str()).or_else(|| it.get(part.parse::<usize>().ok()?))
            });
            (value, start) =
                (inner.map(|it| it.get_ref()), inner.map(|it| it.span().start).or(start));
        }
        let line =
            start.map(|start| format!(", line {}", line_at(text, start))).unwrap_or_default();
        format!("{name}{line}, {key}")
    }

    pub(crate) fn locate(&self, Fault { key, why }: Fault) -> ScenarioError {
        ScenarioError::Invalid { place: self.place(&key), why }
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// The value at `key` as one of the schema's tables.
pub(super) fn read<T: DeserializeOwned>(key: &Key, value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(
        |error: serde_path_to_error::Error<toml::de::Error>| {
            let key = error.path().iter().fold(key.clone(), |key, segment| match segment {
                Segment::Seq { index } => key.at(index),
                other => key.at(other),
            });
            key.fault(error.inner().message().replace("unknown field", "unknown key"))
        },
    )
}
