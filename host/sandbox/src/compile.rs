//! Compiles a plugin in a child process, because the compiler has no limits of its own and cannot be interrupted.
//!
//! The parent writes the Wasm to the child's standard input. The child writes the machine code or the reason for a
//! refusal to its standard output, and then one byte that says which of the two it was.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::failure::{MAX_MESSAGE_BYTES, one_line};
use crate::{LoadError, MachineCode, Sandbox};

/// A Python plugin of 19 MB compiles to about 35 MB.
pub(crate) const MAX_MACHINE_CODE: ByteSize = ByteSize::mib(256);
const IS_MACHINE_CODE: u8 = b'C';
const IS_REFUSAL: u8 = b'R';
/// What Rust, wasmtime and the system say when an allocation fails. An abort has no other way to give its cause.
const OUT_OF_MEMORY_TEXTS: [&str; 3] = ["memory allocation of", "out of memory", "Cannot allocate memory"];

#[derive(Clone, Copy, Debug)]
pub struct CompileLimits {
    pub time: Duration,
    pub memory: ByteSize,
}

/// Starts this program with `command` and the memory limit in bytes as its arguments. The program must answer those
/// by calling [`compile_for_parent`].
pub async fn compile_in_child(command: &[&str], wasm: &[u8], limits: CompileLimits) -> Result<MachineCode, LoadError> {
    let CompileLimits { time, memory } = limits;
    let too_slow = |_| format!("compiling it took more than {time:?}, the limit of --plugin.compile-timeout");
    let outcome = tokio::time::timeout(time, run_child(command, wasm, memory)).await;
    outcome.map_err(too_slow).flatten().map(MachineCode).map_err(LoadError::Compile)
}

/// Dropping the future kills the child.
async fn run_child(command: &[&str], wasm: &[u8], memory: ByteSize) -> Result<Vec<u8>, String> {
    let cannot_run = |error: io::Error| format!("cannot run the process that compiles plugins: {error}");
    let mut child = Command::new(this_program().map_err(cannot_run)?)
        .arg0("lagline")
        .args(command)
        .arg(memory.0.to_string())
        // The other variables can hold secrets.
        .env_clear()
        .envs(std::env::var_os("LD_LIBRARY_PATH").map(|folders| ("LD_LIBRARY_PATH", folders)))
        // By default the allocator reserves 1 GiB at a time, which would count against the limit.
        .env("MIMALLOC_ARENA_RESERVE", "32MiB")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(cannot_run)?;

    let stdin = child.stdin.take();
    let send_wasm = async move {
        // If the child stops reading, its exit status says why.
        if let Some(mut stdin) = stdin {
            _ = stdin.write_all(wasm).await;
        }
    };
    let read_output = read_up_to(child.stdout.take(), MAX_MACHINE_CODE.0 + 2);
    let read_errors = read_up_to(child.stderr.take(), MAX_MESSAGE_BYTES as u64);
    let ((), output, errors) = tokio::join!(send_wasm, read_output, read_errors);
    let mut output = output.map_err(cannot_run)?;
    let kind = output.pop();
    if output.len() as u64 > MAX_MACHINE_CODE.0 {
        return Err(format!("its machine code is over the fixed limit of {MAX_MACHINE_CODE}"));
    }
    let status = child.wait().await.map_err(cannot_run)?;
    match kind {
        Some(IS_MACHINE_CODE) if status.success() => Ok(output),
        Some(IS_REFUSAL) if status.success() => Err(explain(None, &output, memory)),
        _ => Err(explain(Some(status), &errors.unwrap_or_default(), memory)),
    }
}

/// Linux's link leads to the running program even after an upgrade has replaced or deleted its file.
fn this_program() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe() }
}

/// Closes the pipe at the limit, so that the child cannot wait for a reader.
async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

/// `crash` is `None` when the child refused the plugin and ended normally.
fn explain(crash: Option<ExitStatus>, message: &[u8], memory: ByteSize) -> String {
    let message = String::from_utf8_lossy(message);
    if OUT_OF_MEMORY_TEXTS.iter().any(|text| message.contains(text)) {
        return format!("compiling it needs more than {memory}, the limit of --plugin.compile-max-memory");
    }
    match crash {
        None => message.into_owned(),
        Some(status) => format!(
            "the process that compiles it ended with {status}. It may have needed more memory than the machine has, \
             or than the {memory} of --plugin.compile-max-memory. Its output was: {}",
            one_line(message.trim())
        ),
    }
}

/// The child's side of [`compile_in_child`].
pub fn compile_for_parent(max_memory: ByteSize) -> io::Result<()> {
    limit_this_process(max_memory)?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let (bytes, kind) = match Sandbox::new().and_then(|sandbox| sandbox.compile(&wasm)) {
        Ok(MachineCode(bytes)) => (bytes, IS_MACHINE_CODE),
        Err(error) => (error.to_string().into_bytes(), IS_REFUSAL),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&bytes)?;
    stdout.write_all(&[kind])?;
    stdout.flush()
}

fn limit_this_process(max_memory: ByteSize) -> io::Result<()> {
    // Passing the memory limit ends in an abort, whose core dump would fill the disk.
    for (resource, limit) in [(Resource::Data, max_memory.0), (Resource::Core, 0)] {
        let limit = Some(limit.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        // If the machine runs out of memory first, the kernel should end this process and not its parent.
        _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    }
    Ok(())
}
