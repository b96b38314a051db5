use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// A reader, or a crash, finds the old content or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, |file| file.write_all(bytes)).map(drop)
}

/// Returns the new file, open for writing. A symbolic link is followed, and permissions are kept.
pub(crate) fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|it| !it.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    // The same name each time, so that crashes leave at most one behind.
    let draft = path.with_added_extension("lagline-draft");
    _ = std::fs::remove_file(&draft);
    let mut file = File::options().read(true).append(true).create_new(true).open(&draft)?;
    let draft = tempfile::TempPath::try_from_path(draft)?;
    existing.map_or(Ok(()), |it| file.set_permissions(it.permissions()))?;
    fill(&mut file)?;
    file.sync_data()?;
    draft.persist(path)?;
    Ok(file)
}
