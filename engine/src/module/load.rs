//! Following `use` lines.

use rustc_hash::FxHashSet;

use super::Module;
use crate::diagnostic::Fault;
use crate::limits;
use crate::source::{Source, Span};
use crate::syntax::ast::File;
use crate::syntax::parse_file;

/// Finds the files that `use` lines name. The engine itself does no I/O.
pub trait Loader {
    /// The file that `path` means when `from` uses it. One file must always get the same name.
    fn load(&self, from: &Source, path: &str) -> Result<Source, Box<dyn std::error::Error>>;
}

/// The loader for text that has no folder.
pub struct NoFiles;

impl Loader for NoFiles {
    fn load(&self, _from: &Source, _path: &str) -> Result<Source, Box<dyn std::error::Error>> {
        Err("this text was not loaded from a file".into())
    }
}

impl Module {
    /// Parses `main` and every file that it uses, each once.
    pub fn parse(main: Source, loader: &dyn Loader) -> Self {
        let (mut sources, mut files, mut faults) = (vec![main], Vec::new(), Vec::new());
        while let Some(source) = sources.get(files.len()).cloned() {
            let (file, found) = parse_within_limit(&source, files.len() as u16);
            faults.extend(found);
            for path in file.uses.iter().take(limits::FILES) {
                match loader.load(&source, &path.text) {
                    Ok(used) if sources.iter().any(|known| known.name == used.name) => {}
                    Ok(_) if sources.len() > limits::FILES => {
                        faults.push(Fault::too_many(path.span, "files", limits::FILES))
                    }
                    Ok(used) => sources.push(used),
                    Err(why) => {
                        let help = "name a file relative to this one, or a bundled protocol";
                        faults.push(Fault::new(path.span, format!("cannot use this: {why}"), help));
                    }
                }
            }
            faults.extend(
                file.uses
                    .get(limits::FILES)
                    .map(|path| Fault::too_many(path.span, "files", limits::FILES)),
            );
            files.push(file);
        }
        Self::new(sources, files, faults)
    }

    /// Parses the files that [`Protocol::sources`](crate::Protocol::sources) gave, without
    /// following `use`.
    pub fn from_sources(sources: impl IntoIterator<Item = Source>) -> Self {
        let mut sources: Vec<_> = sources.into_iter().take(limits::FILES + 1).collect();
        if sources.is_empty() {
            sources.push(Source::new("<no file>", ""));
        }
        let parsed =
            sources.iter().zip(0..).map(|(source, number)| parse_within_limit(source, number));
        let (files, faults): (_, Vec<_>) = parsed.unzip();
        Self::new(sources, files, faults.concat())
    }

    fn new(sources: Vec<Source>, files: Vec<File>, faults: Vec<Fault>) -> Self {
        let mut module = Self { sources: sources.into(), files, faults };
        module.faults.extend(module.naming_faults());
        module
    }

    fn naming_faults(&self) -> Vec<Fault> {
        let agents = || self.files.iter().flat_map(|file| &file.agents);
        let maps = || self.files.iter().flat_map(|file| &file.maps);
        let names = self.blocks().map(|block| &block.name).chain(agents().map(|agent| &agent.name));
        let names: Vec<_> = names.chain(maps().map(|map| &map.name)).collect();
        if let Some(extra) = names.get(limits::DECLARATIONS) {
            return vec![Fault::too_many(
                extra.span,
                "protocols, transformers and agents",
                limits::DECLARATIONS,
            )];
        }
        let mut seen = FxHashSet::default();
        let repeated = names
            .into_iter()
            .filter(|name| !seen.insert(&name.text))
            .map(|name| name.repeated("the name"));
        let mentioned = agents()
            .flat_map(|agent| &agent.protocols)
            .chain(maps().flat_map(|map| [&map.from, &map.to]));
        let unknown = mentioned.filter_map(|name| name.resolve(|text| self.named(text)).err());
        repeated.chain(unknown).collect()
    }
}

pub(super) fn parse_within_limit(source: &Source, number: u16) -> (File, Vec<Fault>) {
    if source.text.len() <= limits::SOURCE_BYTES {
        return parse_file(&source.text, number);
    }
    let fault = Fault::too_many(
        Span { file: number, start: 0, end: 0 },
        "bytes in this file",
        limits::SOURCE_BYTES,
    );
    (File::default(), vec![fault])
}
