//! Compares the `slo` plugin's counts with those that the drills' consumers make themselves.

use std::fmt;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::thread::sleep;
use std::time::{Duration, Instant};

use lagline_rig::{Lagline, wait_for, wait_until};
use rdkafka::config::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};
use serde_json::json;

use super::commit_log::Uncommitted;
use super::stage::Stage;
use super::{Cluster, DYING_BROKER, Plan, on_clusters};
use crate::drill::Drill;

pub struct Comparison {
    pub drill: Drill,
    /// What the consumers counted.
    pub records: u64,
    pub late_records: u64,
    /// The plugin's counters.
    pub offsets: u64,
    pub late_offsets: u64,
    pub maybe_late_offsets: u64,
}

impl Comparison {
    /// A transaction's marker is an offset and not a record, so the plugin may count it as one more late offset.
    pub fn is_within_bounds(&self) -> bool {
        let Some(markers @ 0..=1) = self.offsets.checked_sub(self.records) else { return false };
        let bounds = self.late_offsets.saturating_sub(markers)..=self.late_offsets + self.maybe_late_offsets;
        bounds.contains(&self.late_records)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { drill, records, late_records, offsets, late_offsets, maybe_late_offsets } = self;
        let at_most = late_offsets + maybe_late_offsets;
        write!(formatter, "{}: {late_records} of {records} records were late, ", drill.name())?;
        write!(formatter, "and lagline counted {late_offsets} to {at_most} of {offsets} offsets; {:?}", drill.troubles)
    }
}

/// The troubles last for the plan's least time. Each group then reads its backlog, so that every record is judged.
pub fn run(drills: Vec<Drill>, plan: Plan, deadline: Duration) -> Vec<Comparison> {
    on_clusters(drills, Some(deadline), |cluster| compare(cluster, plan, deadline))
}

fn compare(mut cluster: Cluster, plan: Plan, deadline: Duration) -> Vec<Comparison> {
    cluster.wait_for_members();
    let folder = tempfile::tempdir().unwrap();
    let lagline = start_lagline(&cluster, deadline, &folder.path().join("slo.yaml"));
    let traffic = cluster.start_traffic();
    cluster.troubles_begin.get_or_init(|| Instant::now() + plan.healthy_time);
    sleep(plan.healthy_time);
    if cluster.has_dying_broker {
        cluster.kafka.end_broker(DYING_BROKER, "KILL");
    }
    sleep(plan.least_trouble_time);
    drop(traffic);
    if cluster.has_dying_broker {
        cluster.kafka.restart_broker(DYING_BROKER);
    }
    cluster.stages.iter().for_each(|stage| stage.end());

    for stage in &cluster.stages {
        wait_until("the members to leave", || stage.running_members.load(Ordering::Relaxed) == 0);
        read_backlog(stage);
    }
    let scrape = lagline.fresh();
    let comparisons = cluster.stages.iter().map(|stage| {
        let counter = |name| scrape.get(name, &[("slo", &stage.name)]).unwrap() as u64;
        let (records, late_records) = stage.commit_log.as_ref().unwrap().totals();
        Comparison {
            drill: stage.drill.clone(),
            records,
            late_records,
            offsets: counter("slo_offsets_total"),
            late_offsets: counter("slo_late_offsets_total"),
            maybe_late_offsets: counter("slo_maybe_late_offsets_total"),
        }
    });
    comparisons.collect()
}

/// Returns once lagline sees every position, because the plugin judges only the offsets that arrive after that.
fn start_lagline(cluster: &Cluster, deadline: Duration, settings: &Path) -> Lagline {
    let objectives = cluster.stages.iter().map(|stage| {
        let group = format!("^{}$", stage.name);
        json!({ "name": stage.name, "match": { "group": group }, "within": format!("{deadline:?}"), "target": 99.9 })
    });
    std::fs::write(settings, json!({ "objectives": Vec::from_iter(objectives) }).to_string()).unwrap();
    let flags =
        [format!("--kafka.server={}", cluster.kafka.address(1)), format!("--plugin=slo={}", settings.display())];
    let lagline = Lagline::start(&flags, &[]);
    for stage in &cluster.stages {
        lagline.scrape_until("every position", |scrape| {
            scrape.of_group("lagline_assigned_partitions", &stage.name) == Some(stage.drill.partitions as f64)
        });
    }
    lagline
}

/// Reads and commits the rest of the topic, as a consumer outside the group that has no trouble.
fn read_backlog(stage: &Stage) {
    let log = stage.commit_log.as_ref().unwrap();
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", &stage.address).set("group.id", &stage.name).set("enable.auto.commit", "false");
    config.set("isolation.level", "read_uncommitted").set("enable.partition.eof", "true");
    let consumer: BaseConsumer = config.create().unwrap();
    let end_of = |partition| {
        wait_for("an end offset", || consumer.fetch_watermarks(&stage.name, partition, Duration::from_secs(5)).ok()).1
    };
    let ends = Vec::from_iter((0..stage.drill.partitions as i32).map(end_of));
    let mut starts = TopicPartitionList::new();
    for partition in 0..ends.len() as i32 {
        starts.add_partition_offset(&stage.name, partition, Offset::Offset(log.highest_commit(partition))).unwrap();
    }
    consumer.assign(&starts).unwrap();

    let mut uncommitted = Uncommitted::new();
    let mut finished = 0;
    wait_until("the end of the backlog", || {
        while let Some(polled) = consumer.poll(Duration::from_millis(20)) {
            match polled {
                Ok(record) => {
                    log.note_record(record.partition(), record.offset(), record.timestamp(), &mut uncommitted)
                }
                Err(error) => finished += usize::from(matches!(error, rdkafka::error::KafkaError::PartitionEOF(_))),
            }
        }
        finished >= ends.len()
    });
    // Every partition is committed, since an offset reset may have left the group's commit behind its highest one.
    for (partition, end) in (0..).zip(ends) {
        let commit = uncommitted.entry(partition).or_default();
        *commit = end.max(*commit);
    }
    wait_until("the last commit", || {
        log.commit(&consumer, &stage.name, &mut uncommitted);
        uncommitted.is_empty()
    });
}
