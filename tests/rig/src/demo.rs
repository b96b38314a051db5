//! The demo's producer and consumers.

use std::thread::sleep;
use std::time::Duration;

use crate::kafka::Kafka;
use crate::traffic::{Pace, Producer, Protocol, Repeating, consume};

const TOPIC: &str = "orders";
const PARTITIONS: usize = 4;

/// Each group, and how its one member behaves.
pub const GROUPS: [(&str, Option<(Protocol, Pace)>); 4] = [
    ("checkout-healthy", Some((Protocol::Consumer, Pace::Each(Duration::ZERO)))),
    ("search-slow", Some((Protocol::Classic, Pace::Each(Duration::from_millis(50))))),
    ("billing-stuck", Some((Protocol::Classic, Pace::Stuck))),
    ("reports-gone", None),
];

pub fn start_traffic(kafka: &Kafka) -> Vec<Repeating> {
    let address = kafka.address(1);
    let mut admin = kafka.admin();
    admin.create_topics(&[TOPIC], PARTITIONS as i32);
    let producer = Producer::new(address);
    let mut traffic = Vec::new();
    for (group, member) in GROUPS {
        admin.commit(group, TOPIC, &[0; PARTITIONS]);
        traffic.extend(member.map(|(protocol, pace)| consume(address, group, TOPIC, protocol, pace)));
    }
    // The producer sends about 40 records a second, twice what the slow consumer reads. The first partition has a hot
    // key.
    traffic.push(Repeating::start(move || {
        producer.send(TOPIC, &[4, 1, 1, 1]);
        sleep(Duration::from_millis(170));
    }));
    traffic
}
