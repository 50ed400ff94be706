//! Naming the protocol that a command works on.

use std::path::PathBuf;

use handsel::engine::{CompileError, Unknown};
use handsel::{BUNDLED, Bundled, Opened, Protocol};
use serde_json::json;

use crate::output::{Output, STRONG, Verdict};

#[derive(clap::Args)]
pub struct Target {
    /// A .hsl file, or the name of a bundled protocol
    #[arg(value_name = "FILE")]
    pub file: PathBuf,
    /// The protocol to use, where the file has several
    #[arg(short, long, value_name = "NAME")]
    pub protocol: Option<String>,
}

impl Target {
    pub fn compile(&self) -> anyhow::Result<Protocol> {
        let Opened { module, protocol } = handsel::open(&self.file)?;
        module.compile(self.protocol.as_deref().or(protocol)).map_err(|error| match error {
            CompileError::Ambiguous { .. } => anyhow::anyhow!("{error}, with -p NAME"),
            other => other.into(),
        })
    }
}

#[derive(clap::Args)]
pub struct ListBundled {
    /// The one to print. `NAME.toml` is a study's scenario
    name: Option<String>,
}

impl ListBundled {
    pub fn execute(self, output: Output) -> anyhow::Result<Verdict> {
        if let Some(name) = self.name {
            let unknown =
                || Unknown::new("bundled protocol", &name, BUNDLED.iter().map(|it| it.name));
            let source = match name.strip_suffix(".toml") {
                Some(study) => Bundled::named(study).and_then(Bundled::scenario_source),
                None => Bundled::named(name.trim_end_matches(".hsl")).map(Bundled::source),
            };
            let source = source.ok_or_else(unknown)?.text;
            output.result(&json!({ "name": name, "source": source }), || source.to_string())?;
            return Ok(Verdict::Fine);
        }
        let described = BUNDLED.iter().map(|Bundled { name, protocol, description, .. }| {
            json!({ "name": name, "protocol": protocol, "description": description })
        });
        output.result(&json!({ "bundled": described.collect::<Vec<_>>() }), || {
            let line =
                |it: &Bundled| format!("{STRONG}{:22}{STRONG:#}{}\n", it.name, it.description);
            BUNDLED.iter().map(line).collect()
        })?;
        Ok(Verdict::Fine)
    }
}
