//! Finds the downloaded servers and the workspace's binaries.

use std::path::PathBuf;

/// Returns the path of a file that `tests/setup` has fetched.
pub fn cached(path: &str) -> PathBuf {
    let cache = std::env::var_os("RIG_CACHE").expect("RIG_CACHE is not set: use tests/run, or source tests/env first");
    let path = PathBuf::from(cache).join(path);
    assert!(path.exists(), "{} is missing: tests/setup gets it", path.display());
    path
}

/// Returns the path of a binary of this workspace, built with the same profile as the running one.
pub fn built(name: &str) -> PathBuf {
    let this = std::env::current_exe().unwrap();
    let found = this.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run cargo build --workspace"))
}
