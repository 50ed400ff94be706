//! A file and those that it uses: finding its protocols, and compiling them with their agents.

mod compose;
mod load;
mod relate;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smol_str::SmolStr;

pub use self::load::{Loader, NoFiles};
use crate::compile::{compile_agent, compile_protocol, declare};
use crate::diagnostic::{Diagnostics, Fault, Severity};
use crate::protocol::{Protocol, Vocabulary};
use crate::script::Script;
use crate::source::{Source, Span};
use crate::syntax::ast::{Agent, Block, File};
use crate::unknown::{Unknown, listed};

/// Why a module gives no protocol.
#[derive(thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    #[error(transparent)]
    Unknown(#[from] Unknown),
    #[error("{file} declares no protocol")]
    NoProtocol { file: Arc<str> },
    #[error("{file} has several protocols; choose one of {}", listed(&names.iter().map(SmolStr::as_str).collect::<Vec<_>>()))]
    Ambiguous { file: Arc<str>, names: Vec<SmolStr> },
}

// `main` prints a returned error with `Debug`.
impl std::fmt::Debug for CompileError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// Parsed files. Syntax errors are kept, and reported beside the errors found in compiling.
pub struct Module {
    sources: Arc<[Source]>,
    files: Vec<File>,
    faults: Vec<Fault>,
}

impl Module {
    fn blocks(&self) -> impl Iterator<Item = &Block> + Clone {
        self.files.iter().flat_map(|file| &file.blocks)
    }

    fn protocols(&self) -> impl Iterator<Item = &Block> + Clone {
        self.blocks().filter(|block| block.is_protocol)
    }

    /// The protocols of the main file, or if it has none, those of the files that it uses.
    fn own_protocols(&self) -> Vec<&Block> {
        let own: Vec<_> = self.protocols().filter(|block| block.name.span.file == 0).collect();
        if own.is_empty() { self.protocols().collect() } else { own }
    }

    pub fn protocol_names(&self) -> Vec<SmolStr> {
        self.own_protocols().iter().map(|block| block.name.text.clone()).collect()
    }

    fn named(&self, name: &str) -> Result<&Block, Unknown> {
        let names = self.protocols().map(|block| block.name.text.as_str());
        self.protocols()
            .find(|block| block.name.text == name)
            .ok_or_else(|| Unknown::new("protocol", name, names))
    }

    fn choose(&self, name: Option<&str>) -> Result<&Block, CompileError> {
        if let Some(name) = name {
            return Ok(self.named(name)?);
        }
        let file = self.sources[0].name.clone();
        let stem = std::path::Path::new(&*file).file_stem().unwrap_or_default();
        match self.own_protocols().as_slice() {
            [] => Err(CompileError::NoProtocol { file }),
            [only] => Ok(only),
            several => {
                match several.iter().find(|block| stem.eq_ignore_ascii_case(&block.name.text)) {
                    Some(namesake) => Ok(namesake),
                    None => Err(CompileError::Ambiguous { file, names: self.protocol_names() }),
                }
            }
        }
    }

    /// Compiles the protocol called `name`, or else the only one, or the one named like the file.
    pub fn compile(&self, name: Option<&str>) -> Result<Protocol, CompileError> {
        let block = self.choose(name).map_err(|error| self.unless_faulty(error))?;
        match self.compile_block(block) {
            Ok(protocol) if self.faults.is_empty() => Ok(protocol),
            compiled => Err(self.errors(compiled.err().unwrap_or_default()).into()),
        }
    }

    /// Compiles the protocol called `name`, or else all of the main file's, and gives their
    /// warnings.
    pub fn check(&self, name: Option<&str>) -> Result<Diagnostics, CompileError> {
        let blocks = match (name, self.own_protocols()) {
            (None, blocks) if !blocks.is_empty() => blocks,
            // A file of transformers is for other files to use.
            (None, _) if self.blocks().next().is_some() => Vec::new(),
            _ => vec![self.choose(name).map_err(|error| self.unless_faulty(error))?],
        };
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        for block in blocks {
            match self.compile_block(block) {
                Ok(protocol) => warnings.extend(protocol.lint()),
                Err(faults) => errors.extend(faults),
            }
        }
        if name.is_none() {
            errors.extend(self.map_faults());
        }
        match errors.is_empty() && self.faults.is_empty() {
            true => Ok(Diagnostics::new(Severity::Warning, warnings, &self.sources)),
            false => Err(self.errors(errors).into()),
        }
    }

    /// A protocol that seems missing may only have failed to parse.
    fn unless_faulty(&self, error: CompileError) -> CompileError {
        if self.faults.is_empty() { error } else { self.errors(Vec::new()).into() }
    }

    fn errors(&self, mut faults: Vec<Fault>) -> Diagnostics {
        let skipped: FxHashSet<_> =
            self.files.iter().flat_map(|file| &file.skipped_names).map(SmolStr::as_str).collect();
        let text = |span: Span| &self.sources[usize::from(span.file)].text[span.range()];
        faults.retain(|fault| !(fault.undeclared && skipped.contains(text(fault.span))));
        faults.extend_from_slice(&self.faults);
        Diagnostics::errors(faults, &self.sources)
    }

    fn compile_block(&self, block: &Block) -> Result<Protocol, Vec<Fault>> {
        let parts = self.parts(block).map_err(|fault| vec![fault])?;
        let protocol = compile_protocol(
            &block.name,
            &compose::items(&parts),
            &self.sources,
            |vocabulary, faults| {
                let agents = self.files.iter().flat_map(|file| &file.agents);
                agents.filter_map(|agent| self.script(agent, &parts, vocabulary, faults)).collect()
            },
        )?;
        Ok(Protocol { definitions: compose::definitions(&parts), ..protocol })
    }

    /// An agent with no `in` is for every protocol that it fits, and must fit one.
    fn script(
        &self,
        agent: &Agent,
        parts: &[&Block],
        vocabulary: &Vocabulary,
        faults: &mut Vec<Fault>,
    ) -> Option<Arc<Script>> {
        let named = |part: &&Block| agent.protocols.iter().any(|name| name.text == part.name.text);
        let anywhere = agent.protocols.is_empty();
        if !anywhere && !parts.iter().any(named) {
            return None;
        }
        let mut fewest = match compile_agent(agent, vocabulary, self.sources.clone()) {
            Ok(script) => return Some(Arc::new(script)),
            Err(found) => found,
        };
        if anywhere {
            let vocabularies = self.protocols().filter_map(|other| {
                declare(&other.name, &compose::items(&self.parts(other).ok()?))
            });
            let with_roles = vocabularies
                .filter(|other| agent.roles.iter().all(|role| other.roles.contains(&role.text)));
            let attempts = with_roles.map(|other| {
                compile_agent(agent, &other, self.sources.clone()).err().unwrap_or_default()
            });
            fewest = attempts.min_by_key(Vec::len).unwrap_or(fewest);
        }
        faults.append(&mut fewest);
        None
    }
}

impl std::str::FromStr for Protocol {
    type Err = CompileError;

    /// Compiles text that holds one protocol and uses no files.
    fn from_str(text: &str) -> Result<Self, CompileError> {
        Module::parse(Source::new("<text>", text), &NoFiles).compile(None)
    }
}

impl Protocol {
    /// Compiles the one `agent` declaration in `source` for this protocol.
    pub fn compile_agent(&self, source: Source) -> Result<Script, Diagnostics> {
        let number = self.sources.len() as u16;
        let (file, mut faults) = load::parse_within_limit(&source, number);
        let sources: Arc<[Source]> = self.sources.iter().cloned().chain([source]).collect();
        match file.agents.as_slice() {
            _ if !faults.is_empty() => {}
            [agent] => match compile_agent(agent, &self.vocabulary, sources.clone()) {
                Ok(script) => return Ok(script),
                Err(found) => faults = found,
            },
            _ => {
                let start = Span { file: number, start: 0, end: 0 };
                faults.push(Fault::new(
                    start,
                    "expected exactly one agent",
                    "write `agent Name plays role { ... }`",
                ));
            }
        }
        Err(Diagnostics::errors(faults, &sources))
    }
}
