//! Measures one collection and one gzip scrape of the same series, by lagline and by other exporters (the peers).

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_rig::traffic::{Producer, Repeating};
use lagline_rig::{DelayLine, Kafka, Lagline, Process, Scrape};

use crate::bare_protocol::BareProtocol;
use crate::measure::{logged_cycle, median_ms, millis};
use crate::peers::{KAFKA_EXPORTER, KMINION, Options, Peer, fetch, unzip};
use crate::reference_cluster;

const SAMPLES: usize = 20;
/// A collection that takes longer is measured once, and with no warm-up.
const SLOW: Duration = Duration::from_secs(10);
const BUSY_GROUPS: usize = 25;
/// The busy groups commit this many offsets behind the end offset, so a smaller lag is understated.
const BEHIND: i64 = 10;

pub fn run(kafka: &Kafka, options: &Options) {
    println!(
        "\n| Cluster | Program | Requests | Bytes | Time | CPU | Brokers' CPU | Peak memory | Lags | Negative | Understated |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    for (state, is_busy) in [("At rest", false), ("Busy", true)] {
        let _traffic = is_busy.then(|| start_traffic(kafka));
        for round_trip in [0, 10].map(Duration::from_millis) {
            let heading = format!("| {state}, {} ms", round_trip.as_millis());
            println!(
                "{heading} | Bare protocol, no output | {} | | | | | | |",
                measure_bare_protocol(kafka, round_trip)
            );
            for (peer, program) in [(KAFKA_EXPORTER, &options.kafka_exporter), (KMINION, &options.kminion)] {
                let trial = Trial { kafka, peer: &peer, line: kafka.tap.delay_all(round_trip), is_busy };
                println!("{heading} | lagline as {} | {} |", peer.name, trial.measure_lagline());
                if let Some(program) = program {
                    let theirs = trial.measure_peer(program, options.patience);
                    println!(
                        "{heading} | {} | {} |",
                        peer.name,
                        theirs.unwrap_or(format!("| | over {:?} | | | | | |", options.patience))
                    );
                }
            }
        }
    }
}

/// Measures the bare protocol through the same proxy as the exporters, and with the same pauses.
fn measure_bare_protocol(kafka: &Kafka, round_trip: Duration) -> String {
    let line = kafka.tap.delay_all(round_trip);
    let mut bare = BareProtocol::connect(kafka, |kafka, broker| kafka.tap.address(broker));
    let time = median_ms((0..SAMPLES).map(|_| bare.between_cycles(Instant::now(), Duration::from_secs(1)).0));
    let [requests, bytes] = line.counts().map(|count| count as f64 / SAMPLES as f64);
    format!("{requests:.0} | {:.1} MB | {time:.0} ms", bytes / 1e6)
}

fn start_traffic(kafka: &Kafka) -> Repeating {
    let producer = Producer::new(kafka.address(1));
    let mut admin = kafka.admin();
    let mut end = reference_cluster::RECORDS;
    let mut step = move || {
        let groups = Vec::from_iter((0..BUSY_GROUPS).map(reference_cluster::group));
        for topic in groups.iter().flat_map(|(_, topics)| topics) {
            producer.queue(topic, &[2; reference_cluster::PARTITIONS]);
        }
        producer.flush();
        end += 2;
        for (group, topics) in &groups {
            for topic in topics.iter() {
                admin.commit(group, topic, &[end - BEHIND; reference_cluster::PARTITIONS]);
            }
        }
        std::thread::sleep(Duration::from_millis(400));
    };
    step();
    Repeating::start(step)
}

/// The conditions under which one row of the table is measured.
struct Trial<'a> {
    kafka: &'a Kafka,
    peer: &'a Peer,
    line: Arc<DelayLine>,
    is_busy: bool,
}

/// Requests, bytes, and milliseconds of the program's and of the brokers' CPU.
type Counts = [f64; 4];

impl Trial<'_> {
    fn counts(&self, process: &Process) -> Counts {
        let [requests, bytes] = self.line.counts();
        [requests as f64, bytes as f64, millis(process.cpu_time()), millis(self.kafka.cpu_time())]
    }

    /// Formats the cells of a row. Each value is for one collection.
    fn row(&self, process: &Process, before: Counts, samples: Vec<(Duration, Vec<u8>)>) -> String {
        let peer = self.peer;
        let count = samples.len() as f64;
        let after = self.counts(process);
        let memory = process.peak_megabytes();
        let [requests, bytes, cpu, brokers_cpu] = std::array::from_fn(|index| (after[index] - before[index]) / count);
        let [mut lags, mut negative, mut understated] = [0.0; 3];
        for (_, body) in &samples {
            let text = unzip(body);
            let lines = text.split_inclusive('\n').filter(|line| line.starts_with(peer.lag.0));
            for (labels, lag) in Scrape::parse(lines.collect()).all(peer.lag.0, &[]) {
                let number: usize = labels[peer.lag.1]["service-".len()..].parse().unwrap();
                let at_rest = reference_cluster::RECORDS - number as i64 % reference_cluster::RECORDS;
                let least = if number < BUSY_GROUPS && self.is_busy { BEHIND } else { at_rest };
                lags += 1.0 / count;
                negative += f64::from(lag < 0.0) / count;
                understated += f64::from(lag < least as f64) / count;
            }
        }
        let time = median_ms(samples.iter().map(|(time, _)| *time));
        format!(
            "{requests:.0} | {:.1} MB | {time:.0} ms | {cpu:.0} ms | {brokers_cpu:.0} ms | {memory:.0} MB | {lags:.0} | {negative:.0} | {understated:.0}",
            bytes / 1e6
        )
    }

    fn measure_lagline(&self) -> String {
        let server = format!("--kafka.server={}", self.kafka.tap.address(1));
        let lagline = Lagline::start(
            &[&[&server, "--collect.interval=1s", "--time-lag.probes=0"], self.peer.flags].concat(),
            &[],
        );
        let collect = |cycle| {
            let collected_in = logged_cycle(&lagline, cycle)("total_ms=");
            let (scraped_in, body) = fetch(&lagline.address, SLOW).unwrap();
            (collected_in + scraped_in, body)
        };
        collect(2);
        let before = self.counts(&lagline.process);
        self.row(&lagline.process, before, (3..3 + SAMPLES).map(collect).collect())
    }

    fn measure_peer(&self, program: &Path, patience: Duration) -> Option<String> {
        let (process, address) = self.peer.start(program, self.kafka.tap.address(1));
        let before = self.counts(&process);
        let first = fetch(&address, patience)?;
        if first.0 > SLOW {
            return Some(self.row(&process, before, vec![first]));
        }
        let before = self.counts(&process);
        Some(self.row(&process, before, (0..SAMPLES).map(|_| fetch(&address, patience)).collect::<Option<_>>()?))
    }
}
