//! Stalled readers and idle connections must neither fill the memory nor lock out health checks, scrapes and scaling.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::{Lagline, wait_until};

use crate::plugins::plugin;

/// The timeouts are long, so that only the limits under test can end a connection.
const NO_TIMEOUTS: [&str; 2] = ["--web.read-timeout=1h", "--web.write-timeout=1h"];
/// The response to this route is about 3 MB.
const LARGE_GROUP: &str = "/api/v1/groups/service-00000";
const ONE_LARGE_GROUP: Shape = Shape { brokers: 1, topics: 2, partitions: 3_000, groups: 1 };

/// Each test that opens hundreds of sockets holds this lock, since together they would exceed the usual limit of 1,024
/// files.
static MANY_SOCKETS: Mutex<()> = Mutex::new(());

fn watch(shape: Shape, preamble: &str, flags: &[&str]) -> Lagline {
    let server = format!("--kafka.server={}", Scripted::start(shape).address());
    let common = [&server, "--kafka.timeout=90s", "--time-lag.probes=0"];
    let lagline = Lagline::start_after(preamble, &[&common[..], &NO_TIMEOUTS, flags].concat());
    wait_until("a snapshot", || lagline.status("/readyz") == 200);
    lagline
}

/// Sends a request, and reads nothing.
fn stall_on(lagline: &Lagline, path: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&lagline.address).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nhost: lagline\r\n\r\n").as_bytes()).unwrap();
    stream
}

/// Whether lagline's end of the connection is still established. The client cannot tell without reading.
pub fn is_open_in(lagline: &Lagline, client: &TcpStream) -> bool {
    let own_port = lagline.address.rsplit(':').next().unwrap().parse::<u16>().unwrap();
    let ports = [own_port, client.local_addr().unwrap().port()].map(|port| format!(":{port:04X}"));
    std::fs::read_to_string("/proc/net/tcp").unwrap().lines().any(|line| {
        let fields = Vec::from_iter(line.split_whitespace());
        fields[1].ends_with(&ports[0]) && fields[2].ends_with(&ports[1]) && fields[3] == "01"
    })
}

fn assert_priority_routes_respond(lagline: &Lagline) {
    for path in ["/healthz", "/readyz", "/api/v1/scale/service-00000", "/api/v1/drain/1m/service-00000"] {
        assert_eq!(lagline.status(path), 200, "{path}");
    }
    assert_eq!(lagline.scrape().one("lagline_up"), Some(1.0));
}

fn evicted(lagline: &Lagline, limit: &str) -> f64 {
    lagline.scrape().get("lagline_http_connections_evicted_total", &[("limit", limit)]).unwrap()
}

fn assert_grew_by_under(lagline: &Lagline, before: f64, megabytes: f64) {
    let growth = lagline.process.peak_megabytes() - before;
    assert!(growth < megabytes, "memory grew by {growth} MB");
}

#[test]
fn stalled_readers_of_the_api_are_disconnected_and_delay_no_priority_route() {
    let _alone = MANY_SOCKETS.lock();
    let lagline = watch(ONE_LARGE_GROUP, "", &["--collect.interval=1h"]);
    let whole = lagline.get(LARGE_GROUP, &[]).into_body().len();
    assert!(whole > 2_500_000);
    let before = lagline.process.peak_megabytes();

    let mut readers = Vec::from_iter((0..400).map(|_| stall_on(&lagline, LARGE_GROUP)));
    assert_priority_routes_respond(&lagline);
    wait_until("a stalled reader to be disconnected", || evicted(&lagline, "response_memory") > 0.0);
    assert_priority_routes_respond(&lagline);
    assert_grew_by_under(&lagline, before, 100.0);

    let disconnected = readers.iter_mut().find(|reader| !is_open_in(&lagline, reader)).unwrap();
    assert!(disconnected.read_to_end(&mut Vec::new()).is_err(), "a response that is cut off must not end cleanly");
    drop(readers);
    wait_until("the API to recover", || lagline.get(LARGE_GROUP, &[]).body().len() > 2_500_000);
}

#[test]
fn active_readers_all_get_their_whole_response() {
    let lagline = watch(ONE_LARGE_GROUP, "", &["--collect.interval=1h", "--web.max-response-memory=4MiB"]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(lagline.api("groups/service-00000").1["total"], 12_000));
        }
    });
    assert_eq!(evicted(&lagline, "response_memory"), 0.0);
}

#[test]
fn stalled_scrapes_keep_only_a_few_old_snapshots_in_memory() {
    let shape = Shape { brokers: 1, topics: 2, partitions: 500, groups: 8 };
    let lagline = watch(shape, "", &["--collect.interval=100ms", "--web.max-response-memory=1MiB"]);
    assert!(lagline.get("/metrics", &[]).body().len() > 1 << 20);

    let mut readers = Vec::new();
    for _ in 0..8 {
        let reader = stall_on(&lagline, "/metrics");
        reader.peek(&mut [0]).unwrap();
        readers.push(reader);
        let cycles = lagline.api("status").1["cycles"].as_u64();
        lagline.api_until("status", |status| status["cycles"].as_u64() > cycles);
    }
    assert_priority_routes_respond(&lagline);
    wait_until("readers of old snapshots to be disconnected", || {
        readers.iter().filter(|reader| is_open_in(&lagline, reader)).count() <= 2
    });
}

#[test]
fn stalled_readers_of_many_alerts_take_little_memory() {
    let _alone = MANY_SOCKETS.lock();
    let rule = plugin("alert", "rules: [{name: Behind, per: partition, offsets: {above: 0}, for: 1h}]");
    let lagline = watch(ONE_LARGE_GROUP, "", &["--collect.interval=1h", &rule.0]);
    assert_eq!(lagline.api("alerts?limit=0").1["total"], 6_000);
    assert_eq!(lagline.scrape().all("lagline_alert", &[]).len(), 6_000);
    let before = lagline.process.peak_megabytes();

    let scrapes = Vec::from_iter((0..200).map(|_| stall_on(&lagline, "/metrics")));
    let _alerts = Vec::from_iter((0..200).map(|_| stall_on(&lagline, "/api/v1/alerts")));
    for scrape in &scrapes {
        _ = scrape.peek(&mut [0]);
    }
    assert_priority_routes_respond(&lagline);
    assert_grew_by_under(&lagline, before, 100.0);
}

#[test]
fn idle_connections_are_evicted_and_leave_file_descriptors_for_kafka() {
    let _alone = MANY_SOCKETS.lock();
    let cluster = Scripted::start(Shape { brokers: 3, topics: 2, partitions: 3, groups: 1 });
    let server = format!("--kafka.server={}", cluster.address());
    let flags = [&NO_TIMEOUTS[..], &[&server, "--collect.interval=100ms"]].concat();
    let lagline = Lagline::start_after("ulimit -Sn 100; ulimit -Hn 200", &flags);
    lagline.wait_for_log("the listener holds at most 100 connections");
    assert_eq!(lagline.fresh().one("process_max_fds"), Some(200.0));

    // The first connections never send a byte, and the others stay open after a request.
    let _silent = Vec::from_iter((0..150).map(|_| TcpStream::connect(&lagline.address).unwrap()));
    let _kept_alive = Vec::from_iter((0..150).map(|_| stall_on(&lagline, "/healthz")));
    assert_priority_routes_respond(&lagline);
    assert!(evicted(&lagline, "connections") >= 200.0);

    // A broken response closes its connection, so lagline needs new ones.
    cluster.corrupt_responses(Some(Box::new(Vec::clear)));
    lagline.scrape_until("an outage", |scrape| scrape.one("lagline_up") == Some(0.0));
    cluster.corrupt_responses(None);
    lagline.scrape_until("new connections to Kafka", |scrape| scrape.one("lagline_up") == Some(1.0));
}
