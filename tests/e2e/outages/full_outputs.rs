//! Tests lagline when the log's pipe or the disk is full.

use std::io::{PipeReader, PipeWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::{Lagline, Process, built, free_address, http_get, wait_for, wait_until};

use crate::recording::DEMO;

/// The default capacity of a pipe on Linux.
const PIPE_BYTES: usize = 64 * 1024;

fn small_cluster() -> String {
    let cluster = Scripted::start(Shape { brokers: 1, topics: 2, partitions: 2, groups: 1 });
    format!("--kafka.server={}", cluster.address())
}

fn full_pipe() -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&[b'\n'; PIPE_BYTES]).unwrap();
    (reader, writer)
}

/// Starts lagline with both standard output and standard error going into the pipe.
fn start_into(pipe: PipeWriter, arguments: &[&str]) -> Process {
    Process::start(built("lagline"), |command| {
        command.env_clear().args(arguments).stdout(pipe.try_clone().unwrap()).stderr(pipe)
    })
}

fn serve_into(pipe: PipeWriter, arguments: &[&str]) -> Lagline {
    let address = free_address();
    let mut process = start_into(pipe, &[arguments, &[&format!("--web.listen-address={address}")]].concat());
    process.wait_until_serving("lagline", || http_get(&format!("http://{address}/healthz"), &[]).is_some());
    Lagline::running(process, address)
}

/// Reads the pipe until `part` appears, and returns all that was read.
fn read_until(mut pipe: PipeReader, part: &str) -> String {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut copy = log.reopen().unwrap();
    std::thread::spawn(move || std::io::copy(&mut pipe, &mut copy));
    wait_for(part, || std::fs::read_to_string(&log).ok().filter(|text| text.contains(part)))
}

fn terminate_within_five_seconds(process: &mut Process) -> ExitStatus {
    let signalled = Instant::now();
    process.signal("TERM");
    let status = process.wait();
    assert!(signalled.elapsed() < Duration::from_secs(5));
    status
}

/// Whether the process's thread with this name is blocked on a full pipe.
fn is_blocked(process: &Process, thread_name: &str) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.id())).unwrap();
    threads.flatten().any(|thread| {
        let read = |name| std::fs::read_to_string(thread.path().join(name)).unwrap_or_default();
        read("comm").trim() == thread_name && read("wchan").contains("pipe_w")
    })
}

#[test]
fn a_full_pipe_stops_neither_collection_nor_sigterm() {
    let (_unread, pipe) = full_pipe();
    let mut lagline = serve_into(pipe, &[&small_cluster(), "--collect.interval=50ms", "--events.output=stdout"]);
    assert_eq!(lagline.after_cycles(10).one("lagline_up"), Some(1.0));
    assert!(terminate_within_five_seconds(&mut lagline.process).success());
}

#[test]
fn sigterm_ends_a_command_that_is_blocked_on_its_output() {
    let (_unread, pipe) = full_pipe();
    let mut process = start_into(pipe, &["lag", "--watch", &small_cluster(), "--collect.interval=50ms"]);
    wait_until("the table to block", || is_blocked(&process, "lagline"));
    terminate_within_five_seconds(&mut process);
}

#[test]
fn no_line_is_lost_while_the_reader_pauses_or_at_the_exit() {
    let (reader, pipe) = full_pipe();
    let mut lagline = serve_into(pipe, &[&small_cluster(), "--collect.interval=50ms"]);
    let scrape = lagline.after_cycles(10);
    assert_eq!(scrape.one("lagline_log_lines_dropped_total"), Some(0.0));
    lagline.process.signal("TERM");
    wait_until("the listener to stop", || http_get(&format!("http://{}/healthz", lagline.address), &[]).is_none());

    let cycles_logged = read_until(reader, "stopping").matches("cycle done").count();
    assert!(cycles_logged as f64 >= scrape.one("lagline_cycles_total").unwrap() - 1.0);
    assert!(lagline.process.wait().success());
}

#[test]
fn an_exit_without_a_signal_waits_for_the_last_lines() {
    let listen = format!("--web.listen-address={}", free_address());
    let cases = [
        (&["replay", DEMO, "--speed=max", "--exit", &listen][..], "the recording has ended", 0),
        (&["replay", "/no/such/recording", &listen], "error: cannot read /no/such/recording", 1),
    ];
    for (arguments, last_words, status) in cases {
        let (reader, pipe) = full_pipe();
        let mut process = start_into(pipe, arguments);
        wait_until("the log to block", || is_blocked(&process, "log"));
        read_until(reader, last_words);
        assert_eq!(process.wait().code(), Some(status));
    }
}

#[test]
fn a_full_disk_does_not_prevent_a_start_and_writing_resumes_when_there_is_space() {
    let folder = tempfile::tempdir().unwrap();
    let [state, recording] = ["state", "recording"].map(|name| folder.path().join(name));
    let old_state = r#"{"lagline_state":1,"plugins":{},"alerts":[]}"#;
    std::fs::write(&state, old_state).unwrap();
    std::fs::set_permissions(&state, PermissionsExt::from_mode(0o644)).unwrap();
    let flags = [
        small_cluster(),
        "--collect.interval=50ms".to_owned(),
        format!("--state.file={}", state.display()),
        format!("--record.file={}", recording.display()),
    ];
    // A limit of 0 on the size of files fails every write as a full disk does, the log's too, and needs no mount.
    let lagline = Lagline::start_after("trap '' XFSZ; ulimit -Sf 0", &flags);
    let failures =
        ["lagline_state_write_failures_total", "lagline_unrecorded_cycles_total", "lagline_log_lines_dropped_total"];
    lagline.scrape_until("failures to be counted", |scrape| {
        scrape.one("lagline_up") == Some(1.0) && failures.iter().all(|name| scrape.one(name) > Some(1.0))
    });
    assert_eq!(std::fs::read_to_string(&state).unwrap(), old_state);
    assert_eq!([&state, &recording].map(|path| path.metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);

    let lift_limit = ["--fsize=unlimited:", &format!("--pid={}", lagline.process.id())];
    assert!(Command::new("prlimit").args(lift_limit).status().unwrap().success());
    lagline.wait_for_log("log lines were dropped");
    wait_until("the state file", || std::fs::read_to_string(&state).unwrap().contains("scripted"));
    wait_until("a recorded cycle", || recording.metadata().unwrap().len() > 500);
    let replay = Lagline::start(&["replay", recording.to_str().unwrap()], &[]);
    replay.api_until("groups", |groups| groups["total"] == 1);
}

#[test]
fn a_missing_folder_is_still_an_error_at_the_start() {
    for flag in ["--state.file", "--record.file"] {
        let mut process = Process::start(built("lagline"), |command| {
            command.env_clear().args([flag, "/no/such/folder/file"]);
            command.args([
                format!("--kafka.server={}", free_address()),
                format!("--web.listen-address={}", free_address()),
            ])
        });
        assert_eq!(process.wait().code(), Some(1));
        assert!(process.log().contains(&format!("error: {flag} /no/such/folder/file")), "{}", process.log());
    }
}
