//! Reading a `.hsl` file and those that it uses.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use handsel_engine::{CompileError, Loader, Module, Protocol, Source, Unknown, limits};

use crate::bundled::{BUNDLED, Bundled, PREFIX};

/// Why a path or a name gives no protocol.
#[derive(thiserror::Error)]
pub enum LoadError {
    #[error("cannot read {}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{} is not UTF-8 text; save it as UTF-8", path.display())]
    NotText { path: PathBuf },
    #[error("{} is a scenario, and this needs the .hsl file that it names", path.display())]
    Scenario { path: PathBuf },
    #[error("{} is over the limit of {} bytes", path.display(), limits::SOURCE_BYTES)]
    TooLarge { path: PathBuf },
    #[error(transparent)]
    Unknown(#[from] Unknown),
    #[error(transparent)]
    Compile(#[from] CompileError),
}

// `main` prints a returned error with `Debug`.
impl std::fmt::Debug for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\n{self}")
    }
}

/// Parsed files, from which a protocol can be chosen.
pub struct Opened {
    pub module: Module,
    /// The protocol that a bundled name stands for.
    pub protocol: Option<&'static str>,
}

/// Compiles the protocol of a file, or a bundled one. [`open`] can choose among several.
pub fn load(path_or_name: impl AsRef<Path>) -> Result<Protocol, LoadError> {
    let Opened { module, protocol } = open(path_or_name)?;
    Ok(module.compile(protocol)?)
}

/// Parses a file, or if there is none at this path, the bundled protocol of this name.
pub fn open(path_or_name: impl AsRef<Path>) -> Result<Opened, LoadError> {
    let (path, files) = (path_or_name.as_ref(), Files::default());
    if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
        return Err(LoadError::Scenario { path: path.to_owned() });
    }
    if !is_bare_name(path) || path.is_file() {
        return Ok(Opened { module: Module::parse(files.read(path)?, &files), protocol: None });
    }
    let name = path.to_string_lossy();
    let known = BUNDLED.iter().map(|bundled| bundled.name);
    let bundled = Bundled::named(&name)
        .ok_or_else(|| Unknown::new("file or bundled protocol", &name, known))?;
    Ok(Opened { module: Module::parse(bundled.source(), &files), protocol: Some(bundled.protocol) })
}

/// Whether it could be the name of something bundled.
pub(crate) fn is_bare_name(path: &Path) -> bool {
    path.extension().is_none() && path.parent() == Some(Path::new(""))
}

#[derive(Default)]
pub(crate) struct Files {
    /// By canonical path, so that a file that is reached in two ways is read once, under one name.
    read: RefCell<HashMap<PathBuf, Source>>,
}

impl Files {
    pub fn read(&self, path: &Path) -> Result<Source, LoadError> {
        let unreadable = |error| LoadError::Unreadable { path: path.to_owned(), error };
        // A pipe has no canonical path.
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(source) = self.read.borrow().get(&identity) {
            return Ok(source.clone());
        }
        let (file, mut bytes) = (File::open(path).map_err(unreadable)?, Vec::new());
        file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() > limits::SOURCE_BYTES {
            return Err(LoadError::TooLarge { path: path.to_owned() });
        }
        let text =
            String::from_utf8(bytes).map_err(|_| LoadError::NotText { path: path.to_owned() })?;
        let source = Source::new(path.to_string_lossy(), text);
        self.read.borrow_mut().insert(identity, source.clone());
        Ok(source)
    }
}

impl Loader for Files {
    fn load(&self, from: &Source, used: &str) -> Result<Source, Box<dyn std::error::Error>> {
        let path = Path::new(&*from.name).parent().unwrap_or(Path::new("")).join(used);
        match Bundled::named(used) {
            Some(bundled) if from.name.starts_with(PREFIX) || !path.is_file() => {
                Ok(bundled.source())
            }
            _ => Ok(self.read(&path)?),
        }
    }
}
