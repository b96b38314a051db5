//! Writes the log to standard error on a thread of its own, so that a reader who stops reading stops nothing else.
//!
//! `tracing-appender` does not fit: it bounds lines and not bytes, waits a fixed second at exit, and prints to
//! standard output, which may be the same full pipe, when it gives up.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::metrics::count_dropped_log_line;

/// The queue holds about 50,000 lines. A line that does not fit is dropped and counted.
const MAX_QUEUED_BYTES: usize = 8 << 20;
/// How long all callers together wait, in each second, for their lines to be written. While standard error keeps up,
/// lines thus stay in order with standard output, and an abort loses none.
const MAX_WAIT_A_SECOND: Duration = Duration::from_millis(50);
/// The pause between attempts to write to a full pipe that the parent process has made non-blocking.
const RETRY_PAUSE: Duration = Duration::from_millis(10);

static QUEUE: Mutex<Queue> = Mutex::new(Queue::EMPTY);
static LINE_ADDED: Condvar = Condvar::new();
static LINE_FINISHED: Condvar = Condvar::new();

struct Queue {
    lines: VecDeque<Vec<u8>>,
    bytes: usize,
    /// Lines that have ever been queued.
    added: u64,
    /// Lines that have been written, or that could not be written.
    finished: u64,
    /// Dropped lines that the log has yet to mention.
    unreported_drops: u64,
    /// When the current second of [`MAX_WAIT_A_SECOND`] began.
    second_began: Option<Instant>,
    waited: Duration,
}

impl Queue {
    const EMPTY: Self = Self {
        lines: VecDeque::new(),
        bytes: 0,
        added: 0,
        finished: 0,
        unreported_drops: 0,
        second_began: None,
        waited: Duration::ZERO,
    };

    fn note_dropped_line(&mut self) {
        self.unreported_drops += 1;
        count_dropped_log_line();
    }

    /// Returns false if the line was dropped.
    fn add(&mut self, line: Vec<u8>) -> bool {
        if self.bytes + line.len() > MAX_QUEUED_BYTES {
            self.note_dropped_line();
            return false;
        }
        self.bytes += line.len();
        self.lines.push_back(line);
        self.added += 1;
        true
    }

    fn allowed_wait(&mut self) -> Duration {
        if self.second_began.is_none_or(|began| began.elapsed() >= Duration::from_secs(1)) {
            self.second_began = Some(Instant::now());
            self.waited = Duration::ZERO;
        }
        MAX_WAIT_A_SECOND.saturating_sub(self.waited)
    }
}

/// The writer for `tracing`, which writes each line with one call.
pub struct Writer;

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        push(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Use this in place of `eprintln!`, which blocks on a full pipe and panics on a closed one.
pub fn write_line(text: &str) {
    push(format!("{text}\n").into_bytes());
}

/// Waits until every queued line has been written, or until the timeout.
pub fn flush(timeout: Duration) {
    drop(LINE_FINISHED.wait_timeout_while(lock(), timeout, |queue| queue.finished < queue.added));
}

fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn push(line: Vec<u8>) {
    // The thread starts with the first line, since Kerberos's variables can only be set while there is one thread.
    static HAS_THREAD: OnceLock<bool> = OnceLock::new();
    if !HAS_THREAD.get_or_init(|| std::thread::Builder::new().name("log".to_owned()).spawn(write_for_ever).is_ok()) {
        // The error that no thread can start must still reach the operator.
        _ = write_to_stderr(&line);
        return;
    }
    let mut queue = lock();
    if !queue.add(line) {
        return;
    }
    LINE_ADDED.notify_one();

    let own_number = queue.added;
    let timeout = queue.allowed_wait();
    let began = Instant::now();
    if let Ok((mut queue, _)) = LINE_FINISHED.wait_timeout_while(queue, timeout, |queue| queue.finished < own_number) {
        queue.waited += began.elapsed();
    }
}

fn write_for_ever() {
    loop {
        let line = next_line();
        let result = write_to_stderr(&line);
        let mut queue = lock();
        queue.bytes -= line.len();
        if result.is_err() {
            queue.note_dropped_line();
        } else if queue.lines.is_empty() && queue.unreported_drops > 0 {
            let dropped = std::mem::take(&mut queue.unreported_drops);
            drop(queue);
            tracing::warn!("{dropped} log lines were dropped, because standard error did not accept them in time");
            queue = lock();
        }
        queue.finished += 1;
        LINE_FINISHED.notify_all();
    }
}

fn next_line() -> Vec<u8> {
    let mut queue = lock();
    loop {
        if let Some(line) = queue.lines.pop_front() {
            return line;
        }
        queue = LINE_ADDED.wait(queue).unwrap_or_else(PoisonError::into_inner);
    }
}

fn write_to_stderr(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match io::stderr().write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(RETRY_PAUSE),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[test]
fn lines_past_the_limit_are_dropped_and_counted() {
    let mut queue = Queue::EMPTY;
    let accepted = (0..10).filter(|_| queue.add(vec![b'x'; MAX_QUEUED_BYTES / 8])).count();
    assert_eq!((accepted, queue.unreported_drops, queue.bytes), (8, 2, MAX_QUEUED_BYTES));
}
