//! What a guest says, through the host interface or on its standard streams.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

pub use crate::bindings::host::Level;
use crate::failure::{MAX_MESSAGE_BYTES, one_line};

const WRITE_PERMIT_BYTES: usize = 64 << 10;

/// Bounded, and free of control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogLine {
    pub level: Level,
    pub text: String,
}

#[derive(Clone)]
pub(crate) struct Log(Arc<Mutex<Lines>>);

struct Lines {
    limit: usize,
    kept: Vec<LogLine>,
    left_out: u64,
    /// The unfinished line of each stream.
    unfinished: [Vec<u8>; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Out,
    Error,
}

impl Log {
    pub fn new(limit: u32) -> Self {
        let lines = Lines { limit: limit as usize, kept: Vec::new(), left_out: 0, unfinished: Default::default() };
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

    /// Ends a turn.
    pub fn take(&self) -> Vec<LogLine> {
        let mut lines = self.lines();
        lines.end_line(Stream::Out);
        lines.end_line(Stream::Error);
        if std::mem::take(&mut lines.left_out) > 0 {
            let text = format!(
                "it logged over {} lines, the limit of --plugin.max-log-lines: the rest are left out",
                lines.limit
            );
            lines.kept.push(LogLine { level: Level::Warn, text });
        }
        std::mem::take(&mut lines.kept)
    }
}

impl Lines {
    fn add(&mut self, level: Level, text: &[u8]) {
        if self.kept.len() < self.limit {
            self.kept.push(LogLine { level, text: one_line(&String::from_utf8_lossy(text)) });
        } else {
            self.left_out += 1;
        }
    }

    fn end_line(&mut self, stream: Stream) {
        let line = std::mem::take(&mut self.unfinished[stream as usize]);
        let level = if matches!(stream, Stream::Out) { Level::Info } else { Level::Warn };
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
        // So that language runtimes flush each line. A plugin never exits, so a larger buffer might never be.
        true
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// For WASI 0.3, which is not linked.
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
            // One byte more than is shown, so that the cut is marked.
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
