//! Gives each process that watches one cluster and shard a state folder of its own, and the same one after a restart.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const MAX_PROCESSES: u32 = 64;
const OWNER_ONLY: u32 = 0o700;
/// The lock file holds the name of the folder's last owner.
const LOCK_FILE: &str = "lock";

/// No other process gets the folder until this is dropped, or the process ends in any way.
#[derive(Debug)]
pub struct StateFolder {
    path: PathBuf,
    _lock: File,
}

impl StateFolder {
    /// Takes a numbered folder in `parent`: the one that `owner` had last, or else the first that is free. `owner`
    /// tells apart the processes that run side by side, as their listen address does.
    pub fn claim(parent: &Path, owner: &str) -> io::Result<Self> {
        let paths = (0..MAX_PROCESSES).map(|number| parent.join(number.to_string()));
        let was_owned = |path: &PathBuf| std::fs::read(path.join(LOCK_FILE)).is_ok_and(|last| last == owner.as_bytes());
        for path in paths.clone().filter(was_owned).chain(paths) {
            DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(&path)?;
            let mut lock = File::options().write(true).create(true).truncate(false).open(path.join(LOCK_FILE))?;
            match lock.try_lock() {
                Ok(()) => {
                    // The name is only a preference, so a full disk must not keep the state from being read.
                    _ = lock.set_len(0).and_then(|()| lock.write_all(owner.as_bytes()));
                    return Ok(Self { path, _lock: lock });
                }
                Err(TryLockError::WouldBlock) => {}
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Err(io::Error::other(format!("{MAX_PROCESSES} other processes already keep their state there")))
    }

    pub fn state_file(&self) -> PathBuf {
        self.path.join("state.json")
    }
}

#[test]
fn processes_side_by_side_get_their_own_folders_back_in_any_order() {
    let parent = tempfile::tempdir().unwrap();
    let claim = |owner| StateFolder::claim(parent.path(), owner).unwrap();
    let running = [claim(":9308"), claim(":9309")];
    let files = running.each_ref().map(StateFolder::state_file);
    assert_ne!(files[0], files[1]);
    drop(running);

    let second = claim(":9309");
    assert_eq!(second.state_file(), files[1]);
    assert_eq!(claim("a new address").state_file(), files[0]);
}
