//! Reports how far lagline has come in following the offsets topic.

use std::sync::{Arc, Mutex, PoisonError};

use lagline_engine::model::offsets_topic::{Progress, RecordType};
use lagline_export::catalogue::Scheme;
use lagline_export::instruments::{Definition, Instruments};

pub(super) static IN_USE: Definition = Definition::gauge(
    "lagline_offsets_topic_in_use",
    "1 while commits come from the offsets topic. 0 while lagline is catching up with that topic, or may not read it.",
)
.otlp("lagline.offsets_topic.in_use", "");
pub(super) static RECORDS: Definition = Definition::counter(
    "lagline_offsets_topic_records_total",
    "Records read from the offsets topic, by type: commit, group, tombstone, other, unknown or garbled.",
)
.otlp("lagline.offsets_topic.records", "{record}")
.labels(&["type"]);
pub(super) static UNREAD_OFFSETS: Definition = Definition::gauge(
    "lagline_offsets_topic_unread_offsets",
    "Offsets of the offsets topic that lagline has not read yet.",
)
.otlp("lagline.offsets_topic.unread_offsets", "{offset}");
pub(super) static PARTITIONS_BEHIND: Definition = Definition::gauge(
    "lagline_offsets_topic_partitions_behind",
    "Partitions of the offsets topic on which lagline is more than --offsets.max-delay behind. The lag of the groups \
     on those partitions is unknown.",
)
.otlp("lagline.offsets_topic.partitions_behind", "{partition}");
pub(super) static KEYS: Definition =
    Definition::gauge("lagline_offsets_topic_keys", "Live keys of the offsets topic that lagline holds in memory.")
        .otlp("lagline.offsets_topic.keys", "{key}");
pub(super) static KMINION_RECORDS: Definition = Definition::counter(
    "kminion_exporter_offset_consumer_records_consumed_total",
    "Records read from the offsets topic.",
)
.only_in(Scheme::Kminion);

/// Create a meter even if the offsets topic is not followed: kminion's counter is then 0, and lagline's own metrics
/// are absent, as they always are before the first update.
#[derive(Clone)]
pub struct OffsetsTopicMeter {
    progress: Arc<Mutex<Option<Progress>>>,
}

impl OffsetsTopicMeter {
    pub fn new(instruments: &Instruments) -> Self {
        let meter = Self { progress: Arc::default() };
        meter.observe_gauge(instruments, &IN_USE, |progress| progress.in_use.into());
        meter.observe_gauge(instruments, &UNREAD_OFFSETS, |progress| progress.unread_offsets);
        meter.observe_gauge(instruments, &PARTITIONS_BEHIND, |progress| progress.partitions_behind.into());
        meter.observe_gauge(instruments, &KEYS, |progress| progress.keys);
        meter.observe_records(instruments);
        meter
    }

    pub fn update(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(progress);
    }

    fn progress(&self) -> Option<Progress> {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn observe_gauge(&self, instruments: &Instruments, definition: &'static Definition, value_of: fn(Progress) -> u64) {
        let meter = self.clone();
        instruments.observe(definition, move |report| {
            if let Some(progress) = meter.progress() {
                report(value_of(progress) as f64, &[]);
            }
        });
    }

    fn observe_records(&self, instruments: &Instruments) {
        let meter = self.clone();
        instruments.observe(&RECORDS, move |report| {
            let Some(progress) = meter.progress() else { return };
            for (record_type, count) in RecordType::ALL.into_iter().zip(progress.records) {
                report(count as f64, &[record_type.as_str()]);
            }
        });
        let meter = self.clone();
        instruments.observe(&KMINION_RECORDS, move |report| {
            let total: u64 = meter.progress().unwrap_or_default().records.iter().sum();
            report(total as f64, &[]);
        });
    }
}
