//! The reference cluster: 3 brokers, 1,000 topics of 12 partitions, 1,000 groups on 2 topics each.

use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, KafkaOptions};

const TOPICS: usize = 1_000;
const PARTITIONS: usize = 12;
const GROUPS: usize = 1_000;
const TOPICS_PER_GROUP: usize = 2;
const RECORDS: i64 = 10;

pub const POSITIONS: usize = GROUPS * TOPICS_PER_GROUP * PARTITIONS;
/// Group `n` commits `n % 10`, so the mean lag is 5.5.
pub const TOTAL_LAG: i64 = POSITIONS as i64 * 11 / 2;

/// Every group gets a label from a capture and one from a table, and every topic one from a capture.
pub const RELABEL_SETTINGS: &str = r"
groups:
  - match: '^service-\d*(?<team>\d)$'
  - by: team
    table: {'0': {pager: payments}, '1': {pager: search}}
    otherwise: {pager: platform}
topics:
  - match: '^(?<domain>\w+)\.'
";

pub fn start() -> Kafka {
    eprint!("==> Building the reference cluster (a few minutes)");
    let kafka = Kafka::start(KafkaOptions { brokers: 3, full_speed: true, ..KafkaOptions::default() });
    let mut admin = kafka.admin();
    let topics: Vec<_> = (0..TOPICS).map(|number| format!("orders.events.{number:04}")).collect();
    for batch in topics.chunks(100) {
        admin.create_topics(&batch.iter().map(String::as_str).collect::<Vec<_>>(), PARTITIONS as i32);
        let producer = Producer::new(kafka.address(1));
        batch.iter().for_each(|topic| producer.queue(topic, &[RECORDS; PARTITIONS]));
        producer.flush();
        eprint!(".");
    }
    for group in 0..GROUPS {
        for topic in (0..TOPICS_PER_GROUP).map(|nth| &topics[(group * TOPICS_PER_GROUP + nth) % TOPICS]) {
            admin.commit(&format!("service-{group:05}"), topic, &[group as i64 % RECORDS; PARTITIONS]);
        }
    }
    eprintln!();
    kafka
}
