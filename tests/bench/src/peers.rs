//! The other exporters that lagline is compared with, and how to start and scrape each.

use std::io::Read;
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use flate2::read::GzDecoder;
use lagline_rig::{Process, free_address};

use crate::measure::timed;

#[derive(Args)]
pub struct Options {
    /// A kafka_exporter binary to compare with
    #[arg(long, value_name = "PROGRAM")]
    pub kafka_exporter: Option<PathBuf>,
    /// A kminion binary to compare with
    #[arg(long, value_name = "PROGRAM")]
    pub kminion: Option<PathBuf>,
    /// For the live cluster: an exporter that serves franz-go's kadm.Lag under kafka_exporter's names, and takes the
    /// arguments BROKER and LISTEN_ADDRESS
    #[arg(long, value_name = "PROGRAM")]
    pub franz_go: Option<PathBuf>,
    /// For the live cluster: a Burrow binary
    #[arg(long, value_name = "PROGRAM")]
    pub burrow: Option<PathBuf>,
    /// How long one scrape of a peer may take
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = humantime::parse_duration)]
    pub patience: Duration,
}

pub struct Peer {
    pub name: &'static str,
    /// The name of the peer's lag metric, and of the label that holds the group id.
    pub lag: (&'static str, &'static str),
    /// The flags that make lagline serve the same series as the peer, and read each of them as often.
    pub flags: &'static [&'static str],
    start: fn(&Path, &str, &str) -> Process,
}

pub const KAFKA_EXPORTER: Peer = Peer {
    name: "kafka_exporter",
    lag: ("kafka_consumergroup_lag", "consumergroup"),
    flags: &["--metrics.names=kafka_exporter", "--topic-settings.interval=0", "--cluster-info.interval=0"],
    start: |program, kafka, address| {
        Process::start(program, |command| {
            command.arg(format!("--kafka.server={kafka}")).arg(format!("--web.listen-address={address}"))
        })
    },
};

pub const KMINION: Peer = Peer {
    name: "kminion",
    lag: ("kminion_kafka_consumer_group_topic_partition_lag", "group_id"),
    flags: &[
        "--metrics.names=kminion",
        "--sizes.interval=1ms",
        "--topic-settings.interval=1ms",
        "--cluster-info.interval=1ms",
    ],
    start: |program, kafka, address| {
        let (host, port) = address.split_once(':').unwrap();
        Process::start(program, |command| {
            command.envs([("KAFKA_BROKERS", kafka), ("EXPORTER_HOST", host), ("EXPORTER_PORT", port)])
        })
    },
};

pub const FRANZ_GO: Peer = Peer {
    name: "franz-go",
    lag: KAFKA_EXPORTER.lag,
    flags: &[],
    start: |program, kafka, address| Process::start(program, |command| command.args([kafka, address])),
};

/// Burrow polls in the background, and is set to do so as often as lagline.
pub const BURROW: Peer = Peer {
    name: "Burrow",
    lag: ("burrow_kafka_consumer_partition_lag", "consumer_group"),
    flags: &[],
    start: |program, kafka, address| {
        let folder = tempfile::tempdir().unwrap().keep();
        let settings = format!(
            "client-profile.new.kafka-version = '3.6.0'
            httpserver.default.address = '{address}'
            cluster.live = {{class-name = 'kafka', servers = ['{kafka}'], client-profile = 'new', offset-refresh = 10}}
            consumer.live = {{class-name = 'kafka', servers = ['{kafka}'], client-profile = 'new', cluster = 'live', start-latest = true}}"
        );
        std::fs::write(folder.join("burrow.toml"), settings).unwrap();
        Process::start(program, |command| command.current_dir(&folder))
    },
};

impl Peer {
    /// Returns the process, and the address at which it serves.
    pub fn start(&self, program: &Path, kafka: &str) -> (Process, String) {
        let address = free_address();
        let mut process = (self.start)(program, kafka, &address);
        process.wait_until_serving(self.name, || TcpStream::connect(&address).is_ok());
        (process, address)
    }
}

/// Scrapes once, and returns the time until the last byte and the body, or `None` on a failure or a timeout.
pub fn fetch(address: &str, patience: Duration) -> Option<(Duration, Vec<u8>)> {
    let request = ureq::get(format!("http://{address}/metrics")).header("accept-encoding", "gzip");
    let request = request.config().proxy(None).timeout_global(Some(patience)).build();
    let (time, body) = timed(|| request.call().ok()?.into_body().with_config().read_to_vec().ok());
    Some((time, body?))
}

pub fn unzip(body: &[u8]) -> String {
    let mut text = String::new();
    GzDecoder::new(body).read_to_string(&mut text).unwrap();
    text
}
