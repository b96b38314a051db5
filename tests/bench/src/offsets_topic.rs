//! Replays an offsets topic that real commits have filled, with lagline held to one core.

use lagline_rig::{Kafka, KafkaOptions, Lagline, Process, built, free_address, wait_for};

use crate::measure::quantile;

const TOPIC: &str = "orders.events";
const PARTITIONS: usize = 500;
const LIVE_GROUPS: usize = 100;
const RUNS: usize = 3;

pub fn run() {
    // No segment fills up, so nothing is compacted.
    let properties =
        "offsets.topic.num.partitions=50\noffsets.topic.segment.bytes=1073741824\nlog.index.size.max.bytes=1048576";
    let kafka = Kafka::start(KafkaOptions { full_speed: true, properties, ..KafkaOptions::default() });
    let mut admin = kafka.admin();
    admin.create_topics(&[TOPIC], PARTITIONS as i32);
    let mut commit = |rounds: usize| {
        for group in (0..rounds).flat_map(|_| 0..LIVE_GROUPS) {
            admin.commit(&format!("service-{group:05}"), TOPIC, &[0; PARTITIONS]);
        }
    };
    println!("| The topic holds | Records | Live keys | Records a second | Peak memory |\n|---|---|---|---|---|");
    commit(20);
    measure(&kafka, "Commits", 1e6);
    commit(80);
    measure(&kafka, "Five times as many on the same keys", 5e6);
    for group in (0..2_000).map(|number| format!("job-{number:05}")) {
        admin.commit(&group, TOPIC, &[0; PARTITIONS]);
        admin.delete_group(&group);
    }
    measure(&kafka, "And a million keys that were deleted", 7e6);
}

/// Times the replay from the follower's start, connecting included. No cycle runs, so only the follower uses memory.
fn measure(kafka: &Kafka, what: &str, written: f64) {
    let runs = [(); RUNS].map(|()| {
        let address = free_address();
        let server = format!("--kafka.server={}", kafka.address(1));
        let process = Process::start("taskset", |command| {
            command.args(["--cpu-list", "0"]).arg(built("lagline")).arg(format!("--web.listen-address={address}"));
            command.args([&server, "--offsets.source=topic", "--collect.initial-delay=1h", "--no-state.enabled"])
        });
        let lagline = Lagline::running(process, address);
        let line = wait_for("a replay", || {
            lagline.process.log().lines().find(|line| line.contains("caught up")).map(str::to_owned)
        });
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name)).unwrap().parse::<f64>().unwrap();
        let megabytes = lagline.process.peak_megabytes();
        assert_eq!(field("keys=") as usize, LIVE_GROUPS * PARTITIONS);
        assert!(field("records=") >= written, "{line}");
        [field("records="), field("keys="), field("records=") / field("seconds="), megabytes]
    });
    let [records, keys, rate, megabytes] = std::array::from_fn(|index| quantile(runs.map(|run| run[index]), 0.5));
    println!("| {what} | {records} | {keys} | {rate:.0} | {megabytes:.0} MB |");
}
