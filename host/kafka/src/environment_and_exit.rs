//! The two process-wide operations that librdkafka's C libraries need: setting their environment, and exiting.
#![allow(unsafe_code)]

use std::ffi::{OsString, c_int};
use std::io;

/// Fails once the process has a second thread, which could be reading the environment.
pub fn set_environment_variables(variables: &[(&str, OsString)]) -> io::Result<()> {
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(io::Error::other("the environment can only be changed before threads start"));
    }
    for (name, value) in variables {
        // SAFETY: this is the only thread, and nothing since the check above can have started another.
        unsafe { std::env::set_var(name, value) };
    }
    Ok(())
}

/// Ends the process without the C libraries' clean-up, which would free OpenSSL under librdkafka's running threads.
///
/// Standard output is not flushed: all that lagline writes there ends in a newline, and a blocked writer holds its
/// lock.
pub fn exit(status: i32) -> ! {
    // SAFETY: this is POSIX's signature of `_exit`, which takes any status and has no preconditions.
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    _exit(status)
}
