//! The compile cache, which keeps plugins' machine code between runs.
//!
//! Cached machine code runs without validation, so the cache uses only a folder and files that no other user can write.
//! Permissions are checked after opening, and files are opened only through the open folder, so that nothing can be
//! swapped in after the check.

use std::ffi::CString;
use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, Dir, Mode, OFlags};
use sha2::{Digest, Sha256};

use crate::load::Sandbox;
use crate::machine_code::{MAX_MACHINE_CODE, MachineCode};

/// The cache deletes its oldest files, so it uses a subfolder of the folder that the operator names.
const FOLDER: &str = "compiled-plugins";
const MAX_BYTES: u64 = 512 << 20;
const EXTENSION: &str = ".cwasm";
const CHECKSUM_BYTES: usize = 32;
const WRITABLE_BY_OTHERS: u32 = 0o022;

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error(
        "{} belongs to user {owner} and has mode {mode:o}, so another user could put machine code there: \
         delete it, or give it to lagline's user and run `chmod -R go-w` on it",
        path.display()
    )]
    NotPrivate { path: PathBuf, owner: u32, mode: u32 },
}

/// The cache may be read-only. Each entry is machine code, followed by a checksum of the entry's name and that code.
pub struct CompileCache {
    path: PathBuf,
    folder: File,
    /// This hash changes with the compiler's version and settings, and with the processor's features.
    compiler_hash: u64,
}

impl CompileCache {
    pub fn open(parent: &Path, sandbox: &Sandbox) -> Result<Self, CacheError> {
        let path = parent.join(FOLDER);
        let folder = DirBuilder::new().recursive(true).mode(0o700).create(&path).and_then(|()| File::open(&path));
        let folder = folder.map_err(|error| CacheError::Io { path: path.clone(), error })?;
        check_private(&folder, &path)?;
        let mut hasher = DefaultHasher::new();
        sandbox.engine().precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { path, folder, compiler_hash: hasher.finish() })
    }

    /// Returns `None` if there is no entry for this Wasm, or if the entry is corrupt.
    pub fn read(&self, wasm: &[u8]) -> Result<Option<MachineCode>, CacheError> {
        let name = self.entry_name(wasm);
        let path = self.path.join(&name);
        let file = match self.open_entry(&name, OFlags::RDONLY) {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(CacheError::Io { path, error }),
        };
        check_private(&file, &path)?;
        let mut bytes = Vec::new();
        let read = (&file).take(MAX_MACHINE_CODE.0 + CHECKSUM_BYTES as u64).read_to_end(&mut bytes);
        read.map_err(|error| CacheError::Io { path, error })?;
        let stored_checksum = bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES));
        if stored_checksum != checksum(&name, &bytes) {
            return Ok(None);
        }
        // Eviction goes by modification time. Setting it fails in a read-only cache, which evicts nothing.
        _ = file.set_modified(SystemTime::now());
        Ok(Some(MachineCode(bytes)))
    }

    /// After an error, such as a full disk, no part of the entry is left behind.
    pub fn write(&self, wasm: &[u8], code: &MachineCode) -> Result<(), CacheError> {
        self.write_entry(&self.entry_name(wasm), &code.0)
            .map_err(|error| CacheError::Io { path: self.path.clone(), error })
    }

    fn write_entry(&self, name: &str, code: &[u8]) -> io::Result<()> {
        self.evict_to_fit(code.len() as u64)?;
        // An existing file may have the wrong owner, so it is not reused. A concurrent reader finds no valid checksum.
        self.remove(name);
        let mut file = self.open_entry(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        let result = file.write_all(code).and_then(|()| file.write_all(&checksum(name, code)));
        if result.is_err() {
            self.remove(name);
        }
        result
    }

    fn entry_name(&self, wasm: &[u8]) -> String {
        format!("{:x}-{:016x}{EXTENSION}", Sha256::digest(wasm), self.compiler_hash)
    }

    fn open_entry(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    fn remove(&self, name: impl rustix::path::Arg) {
        _ = rustix::fs::unlinkat(&self.folder, name, AtFlags::empty());
    }

    fn evict_to_fit(&self, new_bytes: u64) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in Dir::read_from(&self.folder)? {
            let name = CString::from(entry?.file_name());
            // Another lagline may have deleted the entry since it was listed.
            if name.to_bytes().ends_with(EXTENSION.as_bytes())
                && let Ok(status) = rustix::fs::statat(&self.folder, &name, AtFlags::SYMLINK_NOFOLLOW)
            {
                entries.push((status.st_mtime, status.st_size as u64, name));
            }
        }
        entries.sort();
        let mut total_bytes = new_bytes;
        for (_, bytes, name) in entries.iter().rev() {
            total_bytes = total_bytes.saturating_add(*bytes);
            if total_bytes > MAX_BYTES {
                self.remove(name);
            }
        }
        Ok(())
    }
}

fn checksum(name: &str, code: &[u8]) -> [u8; CHECKSUM_BYTES] {
    Sha256::new().chain_update(name).chain_update(code).finalize().into()
}

/// The owner must be this user or root. Root owns the cache in a container image that was built with a filled one.
fn check_private(opened: &File, path: &Path) -> Result<(), CacheError> {
    let metadata = opened.metadata().map_err(|error| CacheError::Io { path: path.to_owned(), error })?;
    let owner = metadata.uid();
    let mode = metadata.mode() & 0o7777;
    let has_trusted_owner = owner == 0 || owner == rustix::process::geteuid().as_raw();
    if has_trusted_owner && mode & WRITABLE_BY_OTHERS == 0 {
        Ok(())
    } else {
        Err(CacheError::NotPrivate { path: path.to_owned(), owner, mode })
    }
}
