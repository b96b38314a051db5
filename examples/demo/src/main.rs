//! `lagline-demo RELABEL_SETTINGS [LAGLINE_FLAG...]`. `examples/demo/run` sets it up, starts it and ends it.

use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use lagline_rig::traffic::{Pace, Producer, Protocol, Repeating, consume};
use lagline_rig::{Kafka, KafkaOptions, Lagline, free_address};

const TOPIC: &str = "orders";
const PARTITIONS: usize = 4;
const USUAL_ADDRESS: &str = "127.0.0.1:9308";

/// Each group, and how its one member behaves.
const GROUPS: [(&str, Option<(Protocol, Pace)>); 4] = [
    ("checkout-healthy", Some((Protocol::Consumer, Pace::Each(Duration::ZERO)))),
    ("search-slow", Some((Protocol::Classic, Pace::Each(Duration::from_millis(50))))),
    ("billing-stuck", Some((Protocol::Classic, Pace::Stuck))),
    ("reports-gone", None),
];

fn main() {
    let mut arguments = std::env::args().skip(1);
    let settings = arguments.next().expect("use examples/demo/run");

    println!("==> Starting Apache Kafka");
    let kafka = Kafka::start(KafkaOptions::default());
    println!("==> Starting a producer and four consumers");
    let _traffic = start_traffic(&kafka);

    println!("==> Starting lagline with the relabel plugin");
    let mut flags = vec![format!("--kafka.server={}", kafka.address(1)), format!("--plugin=relabel={settings}")];
    flags.extend(arguments);
    if !flags.iter().any(|flag| flag.starts_with("--collect.interval")) {
        flags.push("--collect.interval=2s".to_owned());
    }
    let address = if TcpListener::bind(USUAL_ADDRESS).is_ok() { USUAL_ADDRESS.to_owned() } else { free_address() };
    let lagline = Lagline::start_on(address, &flags, &[]);
    lagline.after_cycles(1);

    let url = format!("http://{}/metrics", lagline.address);
    println!("\n  Metrics  {url}\n  Kafka    {}\n  Plugin   {settings}", kafka.address(1));
    println!("  Try      curl -s {url} | grep ^lagline_lag_offsets\n\nLag in offsets. Ctrl-C stops everything.\n");
    show_lags(&lagline)
}

fn start_traffic(kafka: &Kafka) -> Vec<Repeating> {
    let (address, mut admin) = (kafka.address(1), kafka.admin());
    admin.create_topics(&[TOPIC], PARTITIONS as i32);
    let producer = Producer::new(address);
    let mut traffic = Vec::new();
    for (group, member) in GROUPS {
        admin.commit(group, TOPIC, &[0; PARTITIONS]);
        traffic.extend(member.map(|(protocol, pace)| consume(address, group, TOPIC, protocol, pace)));
    }
    // About 40 records a second: twice what the slow consumer manages.
    traffic.push(Repeating::start(move || {
        producer.send(TOPIC, &[1; PARTITIONS]);
        sleep(Duration::from_millis(100));
    }));
    traffic
}

fn show_lags(lagline: &Lagline) -> ! {
    println!("{}", GROUPS.map(|(group, _)| format!("{group:>18}")).concat());
    loop {
        let scrape = lagline.scrape();
        let lag =
            |group| scrape.of_group("lagline_group_lag_offsets", group).map_or("-".to_owned(), |lag| lag.to_string());
        println!("{}", GROUPS.map(|(group, _)| format!("{:>18}", lag(group))).concat());
        sleep(Duration::from_secs(5));
    }
}
