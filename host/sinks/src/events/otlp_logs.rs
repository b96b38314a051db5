//! Sends lag events to a collector as OTLP log records.

use std::time::{Duration, SystemTime};

use lagline_engine::model::Snapshot;
use lagline_export::catalogue::Selection;
use lagline_export::manual_meter::scope;
use lagline_files::FileError;
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry_otlp::LogExporter;
use opentelemetry_sdk::logs::{LogBatch, SdkLogRecord, SdkLogger, SdkLoggerProvider};
use serde_json::Value;

use super::event::Event;
use crate::otlp::{self, ATTRIBUTE_OVERHEAD_BYTES, MAX_REQUEST_BYTES, PushError, Transport};

pub(super) struct LogPusher {
    transport: Transport<LogExporter>,
    /// The SDK makes an empty record only through a logger. Nothing is logged through it.
    logger: SdkLogger,
}

impl LogPusher {
    pub fn new(settings: otlp::Settings) -> Result<Self, FileError> {
        let logger = SdkLoggerProvider::builder().build().logger("lagline");
        Ok(Self { transport: Transport::new(settings)?, logger })
    }

    pub async fn push(
        &mut self,
        events: &[Event<'_>],
        snapshot: &Snapshot,
        selection: &Selection,
    ) -> Result<(), PushError> {
        self.transport.refresh();
        self.transport.set_resource(&otlp::resource(snapshot.cluster_id.clone(), selection));
        let scope = scope();
        let mut events = events.iter().peekable();
        while events.peek().is_some() {
            let records = self.take_one_request(&mut events, snapshot.taken_at_unix_ms);
            let batch: Vec<_> = records.iter().map(|record| (record, &scope)).collect();
            if let Err(error) = self.transport.send(LogBatch::new(&batch)).await {
                self.transport.reconnect_at_next_refresh();
                return Err(error);
            }
        }
        Ok(())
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
            bytes += event.message.len();
            bytes += add_attributes(&mut record, "lagline".to_owned(), serde_json::json!(event.lagline));
            records.push(record);
            if bytes >= MAX_REQUEST_BYTES {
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
