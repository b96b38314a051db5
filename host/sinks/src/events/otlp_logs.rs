//! Sends lag events to a collector as OTLP log records.

use std::time::{Duration, SystemTime};

use lagline_engine::model::Snapshot;
use lagline_export::catalogue::Selection;
use lagline_export::instruments::Counter;
use lagline_export::manual_meter::scope;
use lagline_export::otlp::MAX_REQUEST_BYTES;
use lagline_files::FileError;
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry_sdk::logs::{LogBatch, SdkLogRecord, SdkLogger, SdkLoggerProvider};
use serde_json::Value;

use super::event::Event;
use crate::otlp::{self, PushError, SdkEncoder, Transport};

/// An upper bound on what protobuf adds to an attribute's name and value, and to a record.
const ATTRIBUTE_OVERHEAD_BYTES: usize = 16;
const RECORD_OVERHEAD_BYTES: usize = 64;
/// A request is full at this estimated size, which leaves room for the resource and the event that fills it.
const FULL_REQUEST_BYTES: usize = MAX_REQUEST_BYTES / 2;

pub(super) struct LogPusher {
    instance_id: String,
    transport: Transport,
    /// The SDK makes an empty record only through a logger. Nothing is logged through it.
    logger: SdkLogger,
}

impl LogPusher {
    pub fn new(settings: otlp::Settings) -> Result<Self, FileError> {
        let logger = SdkLoggerProvider::builder().build().logger("lagline");
        Ok(Self { instance_id: settings.instance_id.clone(), transport: Transport::new(settings)?, logger })
    }

    /// Adds the events that the collector has accepted to `sent_events`.
    pub async fn push(
        &mut self,
        events: &[Event<'_>],
        snapshot: &Snapshot,
        selection: &Selection,
        sent_events: &Counter,
    ) -> Result<(), PushError> {
        self.transport.refresh();
        let resource = otlp::resource(&self.instance_id, snapshot.cluster_id.clone(), selection, &selection.labels);
        let mut result = Ok(());
        let scope = scope();
        let mut events = events.iter().peekable();
        while events.peek().is_some() {
            let records = self.take_one_request(&mut events, snapshot.taken_at_unix_ms);
            let batch: Vec<_> = records.iter().map(|record| (record, &scope)).collect();
            let accepted = self.transport.send(SdkEncoder::logs(LogBatch::new(&batch), &resource).await?).await?;
            let rejected = accepted.rejected.clamp(0, records.len() as i64);
            sent_events.add(records.len() as i64 - rejected, &["otlp"]);
            if rejected > 0 {
                result = Err(PushError::Rejected(accepted.reason));
            }
        }
        result
    }

    /// Turns as many events into records as fit into one request.
    fn take_one_request<'a>(&self, events: impl Iterator<Item = &'a Event<'a>>, unix_ms: u64) -> Vec<SdkLogRecord> {
        let mut records = Vec::new();
        let mut bytes = 0;
        for event in events {
            let mut record = self.logger.create_log_record();
            record.set_event_name("lagline.lag");
            record.set_timestamp(SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms));
            record.set_observed_timestamp(SystemTime::now());
            record.set_severity_number(Severity::Info);
            record.set_body(event.message.clone().into());
            bytes += RECORD_OVERHEAD_BYTES + event.message.len();
            bytes += add_attributes(&mut record, "lagline".to_owned(), serde_json::json!(event.lagline));
            records.push(record);
            if bytes >= FULL_REQUEST_BYTES {
                break;
            }
        }
        records
    }
}

/// Adds the strings and numbers in `value`, with dotted names for nested fields. Returns an upper bound on their size.
fn add_attributes(record: &mut SdkLogRecord, name: String, value: Value) -> usize {
    let mut bytes = name.len() + ATTRIBUTE_OVERHEAD_BYTES;
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                bytes += add_attributes(record, format!("{name}.{key}"), field);
            }
        }
        Value::String(text) => {
            bytes += text.len();
            record.add_attribute(name, text);
        }
        Value::Number(number) => match number.as_i64() {
            Some(integer) => record.add_attribute(name, AnyValue::Int(integer)),
            None => record.add_attribute(name, AnyValue::Double(number.as_f64().unwrap_or_default())),
        },
        Value::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                bytes += add_attributes(record, format!("{name}.{index}"), item);
            }
        }
        Value::Null | Value::Bool(_) => {}
    }
    bytes
}
