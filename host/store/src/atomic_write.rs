//! Replaces files atomically, and keeps them private to their owner.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// The mode of state files and recordings. They hold names and hosts that a plugin may hide from every output.
pub(crate) const OWNER_ONLY: u32 = 0o600;
const GROUP_AND_OTHERS: u32 = 0o077;
/// A temporary file has the same name each time, so that crashes leave at most one behind.
const DRAFT_EXTENSION: &str = "lagline-draft";

/// Who may read a file after it has been replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    OwnerOnly,
    Unchanged,
}

/// Replaces a file so that it always holds either the old content or the new, even after a crash. The file keeps its
/// permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, Access::Unchanged, |file| file.write_all(bytes)).map(drop)
}

/// Whether a write failed for lack of space, so that it may succeed later with no change to the settings.
pub fn is_out_of_space(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
}

/// Removes the permissions of everyone but the owner. A device such as `/dev/null` is left alone.
pub(crate) fn restrict_to_owner(file: &File) -> io::Result<()> {
    let metadata = file.metadata()?;
    let mode = metadata.permissions().mode();
    if !metadata.is_file() || mode & GROUP_AND_OTHERS == 0 {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(mode & !GROUP_AND_OTHERS))
}

/// Removes the temporary file that a crash in [`replace`] left beside `path`, if there is one.
pub(crate) fn remove_draft(path: &Path) {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    _ = std::fs::remove_file(path.with_added_extension(DRAFT_EXTENSION));
}

/// Has `fill` write a temporary file, and renames that file to `path`. Follows a symbolic link at `path`, and returns the
/// new file, open for writing.
pub(crate) fn replace(path: &Path, access: Access, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<File> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Err(io::Error::other("the path is not a regular file"));
    }
    let mut options = File::options();
    if access == Access::OwnerOnly {
        options.mode(OWNER_ONLY);
        // The old file stays if the write fails, as on a full disk, and must not stay readable then.
        _ = File::open(&path).and_then(|old| restrict_to_owner(&old));
    }
    remove_draft(&path);
    let draft = path.with_added_extension(DRAFT_EXTENSION);
    let mut file = options.read(true).append(true).create_new(true).open(&draft)?;
    let draft = tempfile::TempPath::try_from_path(draft)?;
    if let (Access::Unchanged, Some(existing)) = (access, existing) {
        file.set_permissions(existing.permissions())?;
    }
    fill(&mut file)?;
    file.sync_data()?;
    draft.persist(path)?;
    Ok(file)
}
