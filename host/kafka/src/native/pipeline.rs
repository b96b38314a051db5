//! Lets several requests be on their way on one stream. A broker responds in the order of the requests.

use bytes::Bytes;
use futures_util::FutureExt;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::sync::{Mutex, watch};

use super::transport::{Stream, io_error};

pub struct Pipeline {
    reader: Mutex<ReadHalf<Box<dyn Stream>>>,
    writer: Mutex<WriteHalf<Box<dyn Stream>>>,
    turns: watch::Sender<Turns>,
}

/// Exchanges are numbered in the order in which they write, and take turns at reading.
#[derive(Default)]
struct Turns {
    started: u64,
    finished: u64,
    /// The first exchange that did not read all its responses. No later one can find its own after that.
    first_interrupted: Option<u64>,
}

/// Dropping a turn that is not finished interrupts the pipeline.
struct Turn<'a> {
    turns: &'a watch::Sender<Turns>,
    number: u64,
}

/// The responses that an exchange expects.
pub struct Expected {
    pub api: &'static str,
    pub count: usize,
    pub max_bytes: u64,
}

impl Pipeline {
    pub fn new(stream: Box<dyn Stream>) -> Self {
        let (reader, writer) = tokio::io::split(stream);
        Self { reader: reader.into(), writer: writer.into(), turns: watch::Sender::default() }
    }

    /// Writes `frames` at once, and calls `on_response` with the index and the frame of each response as it arrives.
    pub async fn exchange(
        &self,
        frames: Bytes,
        expected: Expected,
        mut on_response: impl FnMut(usize, Bytes) -> Result<(), KafkaError>,
    ) -> Result<(), KafkaError> {
        let mut writer = self.writer.lock().await;
        let turn = Turn::start(&self.turns)?;
        let write = async move {
            writer.write_all(&frames).await.map_err(io_error)?;
            writer.flush().await.map_err(io_error)
        };
        let read = async {
            turn.wait().await?;
            let mut reader = self.reader.lock().await;
            for index in 0..expected.count {
                on_response(index, read_frame(&mut reader, &expected).await?)?;
            }
            Ok(())
        };
        // Reading and writing overlap, because a broker stops reading requests while its responses go unread.
        tokio::try_join!(write, read)?;
        self.turns.send_modify(|turns| turns.finished += 1);
        Ok(())
    }

    /// Whether an exchange was interrupted. Its responses may still arrive, so the stream cannot be used again.
    pub fn is_interrupted(&self) -> bool {
        self.turns.borrow().first_interrupted.is_some()
    }

    pub fn is_busy(&self) -> bool {
        let turns = self.turns.borrow();
        turns.first_interrupted.is_none() && turns.finished < turns.started
    }

    /// Whether the broker has neither started its response to an interrupted exchange nor closed the stream.
    pub fn is_still_silent(&self) -> bool {
        self.reader.try_lock().is_ok_and(|mut reader| reader.read_u8().now_or_never().is_none())
    }
}

impl<'a> Turn<'a> {
    fn start(turns: &'a watch::Sender<Turns>) -> Result<Self, KafkaError> {
        if turns.borrow().first_interrupted.is_some() {
            return Err(earlier_request_failed());
        }
        let number = turns.borrow().started;
        turns.send_modify(|turns| turns.started += 1);
        Ok(Self { turns, number })
    }

    async fn wait(&self) -> Result<(), KafkaError> {
        let is_due = |turns: &Turns| turns.finished == self.number;
        let is_cut_off = |turns: &Turns| turns.first_interrupted.is_some_and(|first| first < self.number);
        match self.turns.subscribe().wait_for(|turns| is_due(turns) || is_cut_off(turns)).await {
            Ok(turns) if is_due(&turns) => Ok(()),
            _ => Err(earlier_request_failed()),
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.turns.send_modify(|turns| {
            if turns.finished <= self.number {
                turns.first_interrupted = Some(turns.first_interrupted.unwrap_or(u64::MAX).min(self.number));
            }
        });
    }
}

fn earlier_request_failed() -> KafkaError {
    KafkaErrorKind::Unreachable
        .because("an earlier request on the connection failed")
        .with_cause(ErrorCause::EarlierRequestFailed)
}

async fn read_frame(reader: &mut ReadHalf<Box<dyn Stream>>, expected: &Expected) -> Result<Bytes, KafkaError> {
    let Expected { api, max_bytes, .. } = *expected;
    let size = reader.read_u32().await.map_err(io_error)?;
    if u64::from(size) > max_bytes {
        let message = format!("the {api} response is over the limit of {max_bytes} bytes");
        return Err(KafkaErrorKind::Refused.because(message).with_cause(ErrorCause::ResponseTooLarge));
    }
    let mut frame = vec![0; size as usize];
    reader.read_exact(&mut frame).await.map_err(io_error)?;
    Ok(frame.into())
}
