//! The reference cluster: 3 brokers, 1,000 topics of 12 partitions, 1,000 groups on 2 topics each.

use std::ops::Range;

use lagline_rig::traffic::Producer;
use lagline_rig::{Kafka, KafkaOptions};

use crate::bare_protocol::BareProtocol;

pub const TOPICS: usize = 1_000;
pub const PARTITIONS: usize = 12;
pub const GROUPS: usize = 1_000;
const TOPICS_PER_GROUP: usize = 2;
pub const RECORDS: i64 = 10;
/// Until the brokers' JVMs have compiled their hot paths, a program that is measured later looks faster.
const WARM_UP_CYCLES: usize = 150;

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
    let topics: Vec<_> = (0..TOPICS).map(topic).collect();
    for batch in topics.chunks(100) {
        admin.create_topics(&batch.iter().map(String::as_str).collect::<Vec<_>>(), PARTITIONS as i32);
        let producer = Producer::new(kafka.address(1));
        for topic in batch.iter() {
            producer.queue(topic, &[RECORDS; PARTITIONS]);
        }
        producer.flush();
        eprint!(".");
    }
    add_groups(&kafka, 0..GROUPS);
    let mut bare = BareProtocol::connect(&kafka, Kafka::address);
    for _ in 0..WARM_UP_CYCLES {
        assert_eq!(bare.cycle().1, TOTAL_LAG);
    }
    eprintln!();
    kafka
}

pub fn keep() -> ! {
    let kafka = start();
    println!("--kafka.server={}", kafka.address(1));
    loop {
        std::thread::park();
    }
}

pub fn topic(number: usize) -> String {
    format!("orders.events.{:04}", number % TOPICS)
}

/// Returns the id and the topics of the group with this number.
pub fn group(number: usize) -> (String, [String; TOPICS_PER_GROUP]) {
    (format!("service-{number:05}"), std::array::from_fn(|nth| topic(number * TOPICS_PER_GROUP + nth)))
}

pub fn add_groups(kafka: &Kafka, numbers: Range<usize>) {
    let mut admin = kafka.admin();
    for number in numbers {
        let (id, topics) = group(number);
        for topic in topics.iter() {
            admin.commit(&id, topic, &[number as i64 % RECORDS; PARTITIONS]);
        }
    }
}
