//! A child process that cannot outlive its owner, however the owner ends.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::wait::{wait_for, wait_until};

/// This script starts a watcher that kills the child's process group when the owner's end of standard input closes.
const WITH_WATCHER: &str = r#"exec 3<&0; (read -r _ <&3; kill -s KILL 0) & exec "$@" < /dev/null 3<&-"#;
const LOG_LINES_SHOWN: usize = 25;

pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Starts `program`. `prepare` adds arguments and environment variables.
    pub fn start(program: impl AsRef<OsStr>, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = log.reopen().unwrap();
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_WATCHER, "sh"]).arg(program).process_group(0);
        command.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        Self { child: prepare(&mut command).spawn().unwrap(), log }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Returns the process's standard output and standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    /// Returns a number from the process's `/proc/PID/status`, such as `Threads`, or `VmHWM` in KiB.
    pub fn proc_status(&self, name: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
        line.split_whitespace().next().unwrap().parse().unwrap()
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.proc_status("VmHWM") as f64 * 1024.0 / 1e6
    }

    pub fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.id())).unwrap().count()
    }

    /// Returns the user and kernel CPU time of all the process's threads, with a resolution of 10 ms.
    pub fn cpu_time(&self) -> Duration {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        let ticks =
            stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|field| field.parse::<u64>().unwrap());
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    /// Sends the signal that `kill` calls `name`, such as `TERM`.
    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("/bin/sh").args(["-c", &format!("kill -s {name} {}", self.id())]).status().unwrap().success()
        );
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to end", || self.child.try_wait().unwrap())
    }

    /// Waits for a server to come up, and fails immediately if the process exits instead.
    pub fn wait_until_serving(&mut self, what: &str, mut serves: impl FnMut() -> bool) {
        wait_until(what, || {
            assert_eq!(self.child.try_wait().unwrap(), None, "{what} ended");
            serves()
        });
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().filter(|line| !line.contains("cycle done")).collect();
            eprintln!("--- the end of a log\n{}", lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n"));
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
