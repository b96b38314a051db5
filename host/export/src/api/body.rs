//! Writes a response's JSON, and refuses a response that would be over the size limit.

use std::io::{self, Write};

use http::StatusCode;
use serde::Serialize;

use super::{Outcome, Refusal};
use crate::json;

/// No partition of a group takes less JSON than this.
const MIN_POSITION_BYTES: usize = 200;

pub(super) fn json(value: &impl Serialize, max_bytes: usize) -> Outcome {
    // Measuring first means that a response which is too large never takes memory.
    let mut meter = Meter { bytes: 0, max_bytes };
    if serde_json::to_writer(&mut meter, value).is_err() {
        return Err(too_large(max_bytes));
    }
    let mut text = Vec::with_capacity(meter.bytes + 1);
    json::write_line(&mut text, value);
    // The meter did not count the escapes of control characters that JSON allows.
    if text.len() > max_bytes {
        return Err(too_large(max_bytes));
    }
    Ok(text)
}

/// Refuses a response with too many of a group's partitions before any memory is spent on them.
pub(super) fn check_positions(count: usize, max_bytes: usize) -> Result<(), Refusal> {
    if count > max_bytes / MIN_POSITION_BYTES { Err(too_large(max_bytes)) } else { Ok(()) }
}

fn too_large(max_bytes: usize) -> Refusal {
    let error = format!(
        "the response would be over the limit of {max_bytes} bytes: ask for fewer rows at a time with the parameters \
         limit and offset, or raise --web.max-response-memory"
    );
    Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error)
}

struct Meter {
    bytes: usize,
    max_bytes: usize,
}

impl Write for Meter {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.bytes += text.len();
        if self.bytes > self.max_bytes { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(text.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
