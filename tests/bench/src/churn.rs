//! Measures resource use while topics, groups and members come and go on the reference cluster, with every output on.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use clap::Args;
use lagline_rig::traffic::{Pace, Producer, Protocol, Repeating, consume};
use lagline_rig::{Collector, Kafka, Lagline};

use crate::measure::{quantile, scrape};
use crate::reference_cluster;

const ALIVE: usize = 5;
const ROWS: u32 = 6;

#[derive(Args)]
pub struct Options {
    #[arg(long, default_value = "30m", value_parser = humantime::parse_duration)]
    duration: Duration,
}

pub fn run(options: &Options) {
    let kafka = reference_cluster::start();
    let collector = Collector::start(Default::default());
    let targets = [
        format!("--kafka.server={}", kafka.address(1)),
        format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
    ];
    let others = [
        "--collect.interval=1s",
        "--otlp.interval=1m",
        "--events.output=otlp",
        "--events.on=change",
        "--plugin=alert",
        "--plugin=rollup",
        "--status.window=20s",
    ];
    let lagline = Lagline::start(&[&targets[..], &others.map(str::to_owned)].concat(), &[]);
    lagline.fresh();
    let _churn = start_churn(&kafka);

    println!(
        "| Until minute | Cycles | Failed | Resident, median | Most | Threads, most | Descriptors, most |\n|---|---|---|---|---|---|---|"
    );
    let began = Instant::now();
    for until in (1..=ROWS).map(|row| options.duration * row / ROWS) {
        let mut samples = Vec::new();
        while began.elapsed() < until {
            std::thread::sleep(Duration::from_secs(1));
            _ = (scrape(&lagline, "gzip"), lagline.api("groups"));
            let process = &lagline.process;
            samples.push([
                process.proc_status("VmRSS") as f64 * 1024.0 / 1e6,
                process.proc_status("Threads") as f64,
                process.descriptors() as f64,
            ]);
        }
        let [memory, most, threads, descriptors] = [(0, 0.5), (0, 1.0), (1, 1.0), (2, 1.0)]
            .map(|(index, share)| quantile(samples.iter().map(|sample| sample[index]), share));
        let minute = until.as_secs() / 60;
        let (_, status) = lagline.api("status");
        println!(
            "| {minute} | {} | {} | {memory:.0} MB | {most:.0} MB | {threads} | {descriptors} |",
            status["cycles"], status["failed_cycles"]
        );
    }
}

/// About every two seconds, deletes the oldest topic with its group and member, and creates a new set.
fn start_churn(kafka: &Kafka) -> Repeating {
    let address = kafka.address(1).to_owned();
    let mut admin = kafka.admin();
    let mut alive = VecDeque::new();
    let mut names = 0..;
    Repeating::start(move || {
        let number = names.next().unwrap();
        let name = format!("job-{number}");
        let protocol = [Protocol::Classic, Protocol::Consumer][number % 2];
        admin.create_topics(&[&name], 12);
        Producer::new(&address).send(&name, &[5; 12]);
        admin.commit(&name, &name, &[1; 12]);
        alive.push_back((consume(&address, &name, &name, protocol, Pace::Each(Duration::from_millis(200))), name));
        for (member, name) in alive.drain(..alive.len().saturating_sub(ALIVE)) {
            drop(member);
            admin.delete_group(&name);
            admin.delete_topic(&name);
        }
        std::thread::sleep(Duration::from_secs(2));
    })
}
