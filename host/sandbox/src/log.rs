//! Collects what a plugin logs through the host interface or writes to its standard streams.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

pub use crate::bindings::host::Level;
use crate::guest_text::{MAX_MESSAGE_BYTES, one_line};

const WRITE_PERMIT_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    pub level: Level,
    /// The text has a limited length, and no control characters.
    pub text: String,
    /// The sandbox added this line to report that it dropped lines over [`Limits::log_lines`](crate::Limits::log_lines).
    pub reports_line_limit: bool,
}

#[derive(Clone)]
pub(crate) struct Log(Arc<Mutex<Lines>>);

struct Lines {
    limit: usize,
    kept: Vec<LogLine>,
    is_over_limit: bool,
    /// The unfinished line of each stream.
    unfinished: [Vec<u8>; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

impl Log {
    pub fn new(limit: u32) -> Self {
        let lines =
            Lines { limit: limit as usize, kept: Vec::new(), is_over_limit: false, unfinished: Default::default() };
        Self(Arc::new(Mutex::new(lines)))
    }

    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add(&self, level: Level, text: &str) {
        self.lines().add(level, text.as_bytes());
    }

    pub fn stream(&self, stream: Stream) -> Output {
        Output { log: self.clone(), stream }
    }

    /// Returns the lines of one invocation, including unfinished ones, and resets the limit.
    pub fn take(&self) -> Vec<LogLine> {
        let mut lines = self.lines();
        lines.end_line(Stream::Stdout);
        lines.end_line(Stream::Stderr);
        if std::mem::take(&mut lines.is_over_limit) {
            let text = format!("the plugin logged over {} lines", lines.limit);
            lines.kept.push(LogLine { level: Level::Warn, text, reports_line_limit: true });
        }
        std::mem::take(&mut lines.kept)
    }
}

impl Lines {
    fn add(&mut self, level: Level, text: &[u8]) {
        if self.kept.len() < self.limit {
            self.kept.push(LogLine {
                level,
                text: one_line(&String::from_utf8_lossy(text)),
                reports_line_limit: false,
            });
        } else {
            self.is_over_limit = true;
        }
    }

    fn end_line(&mut self, stream: Stream) {
        let line = std::mem::take(&mut self.unfinished[stream as usize]);
        let level = match stream {
            Stream::Stdout => Level::Info,
            Stream::Stderr => Level::Warn,
        };
        if !line.trim_ascii().is_empty() {
            self.add(level, line.trim_ascii_end());
        }
    }
}

#[derive(Clone)]
pub(crate) struct Output {
    log: Log,
    stream: Stream,
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        // Language runtimes flush each line to a terminal. A plugin never exits, so a larger buffer might never be flushed.
        true
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this stream, and the sandbox does not link that version.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut lines = self.log.lines();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line = &mut lines.unfinished[self.stream as usize];
            // Keep one byte over the limit, so that `one_line` marks the line as truncated.
            line.extend(piece.iter().take((MAX_MESSAGE_BYTES + 1).saturating_sub(line.len())));
            if piece.ends_with(b"\n") {
                lines.end_line(self.stream);
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_PERMIT_BYTES)
    }
}

impl Level {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
        }
    }
}
