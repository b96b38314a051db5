//! Lag events as OTLP logs.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use lagline_engine::snapshot::Snapshot;
use opentelemetry::logs::{AnyValue, LogRecord, Logger, LoggerProvider, Severity};
use opentelemetry_otlp::LogExporter;
use opentelemetry_sdk::logs::{LogBatch, LogExporter as _, SdkLogRecord, SdkLogger, SdkLoggerProvider};
use serde_json::Value;

use super::transport::Transport;
use super::{Settings, SettingsError, meter};
use crate::catalogue::Selection;
use crate::events::Event;

/// Half of gRPC's default limit.
const MAX_REQUEST_BYTES: usize = 2 << 20;

pub struct LogPusher {
    settings: Settings,
    selection: Arc<Selection>,
    transport: Transport<LogExporter>,
    /// It only makes empty records.
    logger: SdkLogger,
}

impl LogPusher {
    /// Reads the TLS files and connects to nothing yet. It needs a tokio runtime.
    pub fn new(settings: Settings, selection: Arc<Selection>) -> Result<Self, SettingsError> {
        let logger = SdkLoggerProvider::builder().build().logger("lagline");
        Ok(Self { transport: Transport::new(&settings)?, settings, selection, logger })
    }

    pub(crate) async fn push(&mut self, events: &[Event<'_>], snapshot: &Snapshot) -> Result<(), String> {
        self.transport.refresh(&self.settings);
        self.transport.exporter.set_resource(&meter::resource(snapshot.cluster_id.clone(), &self.selection));
        let (scope, mut events) = (meter::scope(), events.iter().peekable());
        while events.peek().is_some() {
            let (mut records, mut bytes) = (Vec::new(), 0);
            while let Some(event) = events.next_if(|_| bytes < MAX_REQUEST_BYTES) {
                records.push(self.record(event, snapshot.taken_at_unix_ms, &mut bytes));
            }
            let batch = Vec::from_iter(records.iter().map(|record| (record, &scope)));
            let outcome = self.transport.finish(self.transport.exporter.export(LogBatch::new(&batch))).await;
            self.transport.reconnect_if(outcome.is_err());
            outcome?;
        }
        Ok(())
    }

    fn record(&self, event: &Event, unix_ms: u64, bytes: &mut usize) -> SdkLogRecord {
        let mut record = self.logger.create_log_record();
        record.set_event_name("lagline.lag");
        record.set_timestamp(SystemTime::UNIX_EPOCH + Duration::from_millis(unix_ms));
        record.set_observed_timestamp(SystemTime::now());
        record.set_severity_number(Severity::Info);
        record.set_body(event.message.clone().into());
        *bytes += event.message.len();
        add_attributes(&mut record, "lagline".to_owned(), serde_json::json!(event.lagline), bytes);
        record
    }
}

/// Objects become dotted names, and what is null is left out.
fn add_attributes(record: &mut SdkLogRecord, name: String, value: Value, bytes: &mut usize) {
    *bytes += name.len() + value.as_str().map_or(0, str::len) + 16;
    let value = match value {
        Value::Object(fields) => {
            return fields
                .into_iter()
                .for_each(|(key, value)| add_attributes(record, format!("{name}.{key}"), value, bytes));
        }
        Value::String(text) => text.into(),
        Value::Number(number) => {
            number.as_i64().map_or(AnyValue::Double(number.as_f64().unwrap_or_default()), AnyValue::Int)
        }
        _ => return,
    };
    record.add_attribute(name, value);
}
