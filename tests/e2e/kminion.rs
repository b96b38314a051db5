//! Tests lagline as a replacement for kminion.
//!
//! With `KMINION` set to that program's path, the golden file is first rewritten from its output.

use std::collections::BTreeSet;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Process, Scrape, free_address, http_get, wait_for};

use crate::Case;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/golden/kminion-2.3.5.txt");
/// Metrics with these name parts count the exporter's own activity, or bytes that differ from run to run.
const VARYING: [&str; 6] = ["_requests_", "_sent_bytes", "_received_bytes", "_log_dir_size_", "log_messages", "_up{"];

/// Returns the kminion series and their types, without the parts that differ from run to run.
fn comparable(text: &str, kafka: &Kafka) -> BTreeSet<String> {
    let lines = text.lines().filter(|line| line.starts_with("kminion_") || line.starts_with("# TYPE kminion_"));
    let lines = lines.map(|line| match line {
        _ if line.starts_with('#') || !VARYING.iter().any(|part| line.contains(part)) => line,
        _ if line.contains("_log_dir_size_") => line.rsplit_once(' ').unwrap().0,
        _ => line.split(['{', ' ']).next().unwrap(),
    });
    let port = |id| format!("port=\"{}\"", kafka.address(id).rsplit_once(':').unwrap().1);
    lines.map(|line| (1..=2).fold(line.to_owned(), |line, id| line.replace(&port(id), "port=\"PORT\""))).collect()
}

fn record(program: &std::ffi::OsStr, kafka: &Kafka, ours: &Scrape) {
    let address = free_address();
    let (host, port) = address.split_once(':').unwrap();
    let settings = [("KAFKA_BROKERS", kafka.address(1)), ("EXPORTER_HOST", host), ("EXPORTER_PORT", port)];
    let _running = Process::start(program, |command| command.envs(settings));
    let body = wait_for("kminion", || http_get(&format!("http://{address}/metrics"), &[])).into_body();
    let theirs = Scrape::parse(String::from_utf8(body).unwrap());
    for sizes in ["broker", "topic"].map(|owner| format!("kminion_kafka_{owner}_log_dir_size_total_bytes")) {
        assert_eq!(theirs.series[&sizes], ours.series[&sizes]);
    }
    std::fs::write(GOLDEN, comparable(&theirs.text, kafka).into_iter().map(|line| line + "\n").collect::<String>())
        .unwrap();
}

#[test]
fn the_series_equal_kminions_except_for_the_listed_differences() {
    let kafka = Kafka::start(KafkaOptions { brokers: 2, properties: "broker.rack=r", ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "mini");
    case.admin.create_topic_on("mini", &[&[1, 2], &[2, 1]]);
    case.admin.create_topic_on("mini-compacted", &[&[2]]);
    case.admin.set_topic_configs("mini-compacted", &[("cleanup.policy", "compact")]);
    case.produce(&[10, 20]);
    case.admin.delete_records_before("mini", 1, 5);
    let commits = [("empty", &[1, 2][..]), ("live", &[3, 6]), ("848", &[4, 7]), ("half", &[5]), ("ahead", &[12, 20])];
    let [_, live, consumer, ..] = commits.map(|(suffix, offsets)| case.group(suffix, offsets));
    let members = [(&live, Protocol::Classic), (&consumer, Protocol::Consumer)];
    let _members = members.map(|(group, protocol)| consume(&case.direct, group, "mini", protocol, Pace::Stuck));

    let server = format!("--kafka.server={}", case.direct);
    let lagline = case.lagline(&[&server, "--metrics.names=kminion", "--topic.filter=.*", "--sizes.interval=200ms"]);
    lagline.scrape_until("every slow fact", |scrape| {
        scrape.all("kminion_kafka_topic_info", &[("cleanup_policy", "N/A")]).is_empty()
            && scrape.all("kminion_kafka_topic_log_dir_size_total_bytes", &[]).len() == 3
    });
    let scrape = lagline.after_cycles(4);
    assert_eq!((scrape.one("kminion_exporter_up"), lagline.status("/ready")), (Some(1.0), 200));
    if let Some(program) = std::env::var_os("KMINION") {
        record(&program, &kafka, &scrape);
    }

    // kminion names a broker at random as the controller, and the coordinators differ from run to run.
    let masked = |line: &str| {
        let line = line.replace("kminion_kafka_", "").replace('"', "");
        let random = ["controller_id=1", "controller_id=2", "coordinator_id=1", "coordinator_id=2", "=true", "=false"];
        random.iter().fold(line, |line, label| line.replace(label, "*"))
    };
    let theirs = BTreeSet::from_iter(std::fs::read_to_string(GOLDEN).unwrap().lines().map(masked));
    let ours = BTreeSet::from_iter(comparable(&scrape.text, &kafka).iter().map(|line| masked(line)));
    let only =
        |sign, one: &BTreeSet<String>, other| Vec::from_iter(one.difference(other).map(|line| format!("{sign}{line}")));
    assert_eq!(
        [only('-', &theirs, &ours), only('+', &ours, &theirs)].concat(),
        [
            "-cluster_info{broker_count=2,cluster_id=bGFnbGluZS1yaWctMDAwMQ,cluster_version=at least v4.1,*} 1",
            "+cluster_info{broker_count=2,cluster_id=bGFnbGluZS1yaWctMDAwMQ,cluster_version=v4.4,*} 1",
            "+consumer_group_info{*,group_id=mini-848,protocol=uniform,protocol_type=consumer,state=Stable} 1",
            "+consumer_group_members{group_id=mini-848} 1",
            "+consumer_group_topic_assigned_partitions{group_id=mini-848,topic_name=mini} 2",
            "+consumer_group_topic_members{group_id=mini-848,topic_name=mini} 1",
        ]
    );
    let coordinator = scrape.label("kminion_kafka_consumer_group_info", &[("group_id", &live)], "coordinator_id");
    assert_eq!(coordinator, Some(&*case.admin.coordinator(&live).to_string()));
    assert_eq!(scrape.label("kminion_kafka_broker_info", &[("is_controller", "true")], "broker_id"), Some("1"));
}
