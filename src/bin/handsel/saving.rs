//! Writing a file that appears whole or not at all.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};

/// Without `force`, no file is replaced.
pub fn save<T>(
    path: &Path,
    force: bool,
    write: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    ensure!(force || !path.exists(), "{} exists; add --force to replace it", path.display());
    let cannot = || format!("cannot write {}", path.display());
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(folder, create).with_context(cannot)?;
    let written = write(&mut file)?;
    if force { file.persist(path) } else { file.persist_noclobber(path) }.with_context(cannot)?;
    Ok(written)
}
