//! Compiles a plugin in a child process, because the compiler has no limits of its own and cannot be interrupted.
//!
//! The parent writes the Wasm to the child's standard input. The child writes the machine code or an error message to
//! its standard output, followed by one tag byte that says which it wrote.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::guest_text::{MAX_MESSAGE_BYTES, one_line};
use crate::load::Sandbox;
use crate::load_error::{CompileError, LoadError};
use crate::machine_code::{MAX_MACHINE_CODE, MachineCode};

const TAG_MACHINE_CODE: u8 = b'C';
const TAG_REJECTED: u8 = b'R';
const TAG_THREAD_ERROR: u8 = b'T';
/// What Rust, wasmtime and the system print when an allocation fails. An abort has no other way to give its cause.
const OUT_OF_MEMORY_TEXTS: [&str; 3] = ["memory allocation of", "out of memory", "Cannot allocate memory"];

#[derive(Clone, Copy, Debug)]
pub struct CompileLimits {
    pub time: Duration,
    pub memory: ByteSize,
}

/// Starts this program with `command` and the memory limit in bytes as its arguments. The program must handle those
/// arguments by calling [`compile_for_parent`].
pub async fn compile_in_child(command: &[&str], wasm: &[u8], limits: CompileLimits) -> Result<MachineCode, LoadError> {
    match tokio::time::timeout(limits.time, run_child(command, wasm, limits.memory)).await {
        Ok(result) => Ok(result?),
        Err(_elapsed) => Err(CompileError::Timeout { limit: limits.time }.into()),
    }
}

fn spawn_child(command: &[&str], memory_limit: ByteSize) -> io::Result<Child> {
    Command::new(this_program()?)
        .arg0("lagline")
        .args(command)
        .arg(memory_limit.0.to_string())
        // The parent's environment can hold secrets.
        .env_clear()
        .envs(std::env::var_os("LD_LIBRARY_PATH").map(|folders| ("LD_LIBRARY_PATH", folders)))
        // By default the allocator reserves 1 GiB at a time, which would count against the limit.
        .env("MIMALLOC_ARENA_RESERVE", "32MiB")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
}

/// Dropping the future kills the child.
async fn run_child(command: &[&str], wasm: &[u8], memory_limit: ByteSize) -> Result<MachineCode, CompileError> {
    let mut child = spawn_child(command, memory_limit).map_err(CompileError::Process)?;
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

    let mut output = output.map_err(CompileError::Process)?;
    let tag = output.pop();
    if output.len() as u64 > MAX_MACHINE_CODE.0 {
        return Err(CompileError::MachineCodeTooLarge);
    }
    let status = child.wait().await.map_err(CompileError::Process)?;
    let message = match tag {
        Some(TAG_MACHINE_CODE) if status.success() => return Ok(MachineCode(output)),
        Some(TAG_REJECTED | TAG_THREAD_ERROR) if status.success() => output,
        _ => errors.unwrap_or_default(),
    };
    Err(child_error(status, tag, &message, memory_limit))
}

/// On Linux, `/proc/self/exe` leads to the running program even after an upgrade has replaced or deleted its file.
fn this_program() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe() }
}

/// Closes the pipe at the limit, so that the child cannot block on a full pipe.
async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

fn child_error(status: ExitStatus, tag: Option<u8>, message: &[u8], memory_limit: ByteSize) -> CompileError {
    let message = String::from_utf8_lossy(message).into_owned();
    if OUT_OF_MEMORY_TEXTS.iter().any(|text| message.contains(text)) {
        return CompileError::OutOfMemory { limit: memory_limit };
    }
    match tag {
        Some(TAG_REJECTED) if status.success() => CompileError::Rejected(message),
        Some(TAG_THREAD_ERROR) if status.success() => CompileError::Threads(message),
        _ => CompileError::Crashed { status, memory_limit, output: one_line(message.trim()) },
    }
}

/// The child's side of [`compile_in_child`].
pub fn compile_for_parent(max_memory: ByteSize) -> io::Result<()> {
    limit_this_process(max_memory)?;
    let mut wasm = Vec::new();
    io::stdin().read_to_end(&mut wasm)?;
    let (bytes, tag) = match Sandbox::new().and_then(|sandbox| sandbox.compile(&wasm)) {
        Ok(MachineCode(bytes)) => (bytes, TAG_MACHINE_CODE),
        Err(LoadError::Compile(CompileError::Threads(cause))) => (cause.into_bytes(), TAG_THREAD_ERROR),
        Err(error) => (error.to_string().into_bytes(), TAG_REJECTED),
    };
    let mut stdout = io::stdout().lock();
    stdout.write_all(&bytes)?;
    stdout.write_all(&[tag])?;
    stdout.flush()
}

fn limit_this_process(max_memory: ByteSize) -> io::Result<()> {
    // Exceeding the memory limit ends in an abort, whose core dump would fill the disk.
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
