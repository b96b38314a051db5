//! Keeps pulled plugins on disk, so that lagline starts while a registry is down.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytesize::ByteSize;

use crate::artifact_reference::Artifact;
use crate::layout::{digest_of, wasm_layer};

/// The cache deletes its oldest files, so it uses a subfolder of the folder that the operator names.
const FOLDER: &str = "pulled-plugins";
const MAX_BYTES: ByteSize = ByteSize::mib(256);

/// Each reference has a file with its manifest, and each plugin a file with its Wasm. Both are named by a hash.
pub(crate) struct PullCache(PathBuf);

impl PullCache {
    pub fn new(parent: &Path) -> Self {
        Self(parent.join(FOLDER))
    }

    /// Returns `None` if the artifact is missing, or does not have its digest.
    pub fn plugin_of(&self, artifact: &Artifact) -> Option<Vec<u8>> {
        let manifest = self.read(&artifact.to_string())?;
        if artifact.0.digest().is_some_and(|digest| digest != digest_of(&manifest)) {
            return None;
        }
        self.layer(&wasm_layer(&manifest).ok()?.digest)
    }

    pub fn layer(&self, digest: &str) -> Option<Vec<u8>> {
        self.read(digest).filter(|wasm| digest_of(wasm) == digest)
    }

    pub fn store(&self, artifact: &Artifact, manifest: &[u8], wasm: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        self.write(&digest_of(wasm), wasm)?;
        self.write(&artifact.to_string(), manifest)?;
        self.evict()
    }

    fn path_of(&self, key: &str) -> PathBuf {
        self.0.join(digest_of(key.as_bytes()).replace(':', "-"))
    }

    fn read(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.path_of(key);
        // Eviction goes by modification time. Setting it fails in a read-only cache, which evicts nothing.
        _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        lagline_files::read_bounded(&path, MAX_BYTES).ok()
    }

    fn write(&self, key: &str, content: &[u8]) -> io::Result<()> {
        if self.read(key).as_deref() != Some(content) {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(content)?;
            file.persist(self.path_of(key))?;
        }
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.0)?.flatten() {
            // Another lagline may have deleted the file since it was listed.
            if let Ok(metadata) = entry.metadata() {
                files.push((metadata.modified()?, metadata.len(), entry.path()));
            }
        }
        files.sort();
        let mut total_bytes = 0;
        for (_, bytes, path) in files.iter().rev() {
            total_bytes += bytes;
            if total_bytes > MAX_BYTES.0 {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
