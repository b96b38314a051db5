//! Serializes a response's body, and rejects a body that would be over the size limit.

use std::io::{self, Write};
use std::time::Duration;

use lagline_export::json;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::ApiError;

/// No position takes less JSON than this.
const MIN_POSITION_BYTES: usize = 200;

/// What a handler returns: the body of a successful response, or an error.
pub type JsonResult = Result<Vec<u8>, ApiError>;

// A body with the time and the age of the snapshot that it comes from. A doc comment here would become the OpenAPI
// description of every such body.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Body}Answer")]
pub struct Timestamped<Body> {
    #[serde(flatten)]
    body: Body,
    /// When the snapshot's cycle began.
    as_of: String,
    /// The time since the snapshot's cycle began.
    age_seconds: f64,
}

impl<Body> Timestamped<Body> {
    pub fn new(body: Body, taken_at_unix_ms: u64, age: Duration) -> Self {
        Self { body, as_of: json::time(taken_at_unix_ms), age_seconds: age.as_millis() as f64 / 1e3 }
    }
}

pub fn to_json(body: &impl Serialize, max_bytes: usize) -> JsonResult {
    // The body is measured first, so that one that is too large never takes memory.
    let mut counter = ByteCounter { bytes: 0, max_bytes };
    if serde_json::to_writer(&mut counter, body).is_err() {
        return Err(ApiError::too_large(max_bytes));
    }
    let mut text = Vec::with_capacity(counter.bytes + 1);
    json::write_line(&mut text, body);
    // The text can be longer than was counted, because `write_line` escapes more control characters than serde_json.
    if text.len() > max_bytes {
        return Err(ApiError::too_large(max_bytes));
    }
    Ok(text)
}

/// Rejects a response with too many positions before any memory is spent on them.
pub fn check_position_count(count: usize, max_bytes: usize) -> Result<(), ApiError> {
    if count > max_bytes / MIN_POSITION_BYTES {
        return Err(ApiError::too_large(max_bytes));
    }
    Ok(())
}

/// A writer that only counts, and fails once the count is over the limit.
struct ByteCounter {
    bytes: usize,
    max_bytes: usize,
}

impl Write for ByteCounter {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.bytes += text.len();
        if self.bytes > self.max_bytes {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
