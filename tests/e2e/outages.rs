//! Tests that lagline keeps serving while Kafka is down, slow or hung.

mod full_outputs;

use std::io::Write;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use kafka_protocol::messages::ApiKey;
use lagline_rig::tap::Action;
use lagline_rig::{Kafka, KafkaOptions, Lagline, free_address, wait_until};

use crate::Case;

fn health_checks(lagline: &Lagline) -> [u16; 3] {
    ["/healthz", "/readyz", "/healthz/kafka"].map(|path| lagline.status(path))
}

#[test]
fn health_checks_and_lag_follow_kafka_going_down_and_coming_up() {
    let mut case = Case::new("outage").topic(&[10]);
    let group = case.group("g", &[4]);
    case.tap.rule(|_| Action::Cut);
    let lagline = case.lagline(&["--collect.stale-after=6s", "--metrics.names=kafka_exporter,lagline,kminion"]);
    let scrape = lagline.fresh();
    assert_eq!((scrape.one("lagline_up"), scrape.one("lagline_snapshot_age_seconds")), (Some(0.0), None));
    assert_eq!(health_checks(&lagline), [200, 503, 503]);

    case.tap.restore();
    let scrape = lagline.fresh();
    assert_eq!((scrape.one("lagline_up"), scrape.lags(&group)), (Some(1.0), [Some(6.0)]));
    assert_eq!(health_checks(&lagline), [200, 200, 200]);

    // The outage begins at the start of a cycle, so that the last snapshot is complete.
    let mut gone = false;
    case.tap.rule(move |request| {
        gone |= request.api == ApiKey::Metadata;
        if gone { Action::Cut } else { Action::Pass }
    });
    let mut served_while_down = false;
    lagline.scrape_until("the snapshot to go stale", |scrape| {
        let stale = scrape.one("lagline_snapshot_age_seconds").unwrap() > 6.0;
        assert_eq!(scrape.lags(&group), [(!stale).then_some(6.0)]);
        assert_eq!(scrape.text.contains("topic="), !stale);
        served_while_down |= !stale && scrape.one("lagline_up") == Some(0.0);
        stale
    });
    assert!(served_while_down);
    assert_eq!(health_checks(&lagline), [200, 503, 503]);
    assert_eq!(lagline.status("/ready"), 503);

    case.tap.restore();
    lagline.fresh();
    assert_eq!((health_checks(&lagline), lagline.status("/ready")), ([200; 3], 200));
}

#[test]
fn dead_and_silent_bootstrap_addresses_delay_nothing() {
    let mut case = Case::new("seeds").topic(&[10]);
    let group = case.group("g", &[4]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let servers = format!("--kafka.server={},{},{}", free_address(), silent.local_addr().unwrap(), case.tapped);
    // With this timeout, waiting for the silent address would outlast the test.
    let scrape = case.lagline(&[&servers, "--kafka.timeout=3h"]).fresh();
    assert_eq!((scrape.lags(&group), scrape.one("lagline_cycle_failures_total")), ([Some(6.0)], Some(0.0)));
}

#[test]
fn an_address_that_is_not_kafka_is_named() {
    let web_server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = web_server.local_addr().unwrap();
    let lagline = Lagline::start(&[format!("--kafka.server={address}")], &[]);
    let (mut client, _) = web_server.accept().unwrap();
    client.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
    let message = format!("{address}: the response is not in Kafka's protocol; is this a plaintext Kafka listener?");
    wait_until("the warning", || lagline.process.log().contains(&message));
    assert_eq!(health_checks(&lagline), [200, 503, 503]);
}

#[test]
fn routes_respond_and_sigterm_stops_lagline_while_the_brokers_hang() {
    let mut case = Case::new("term").topic(&[10]);
    let group = case.group("g", &[4]);
    let mut lagline = case.lagline(&["--kafka.timeout=3h", "--collect.stale-after=1h"]);
    lagline.fresh();
    let (held, is_held) = std::sync::mpsc::channel();
    case.tap.rule(move |_| {
        _ = held.send(());
        Action::Hold
    });
    is_held.recv().unwrap();
    assert_eq!((health_checks(&lagline), lagline.scrape().lags(&group)), ([200; 3], [Some(6.0)]));

    let signalled = Instant::now();
    lagline.process.signal("TERM");
    assert!(lagline.process.wait().success());
    assert!(signalled.elapsed() < Duration::from_secs(5));
    case.tap.restore();
}

#[test]
fn a_frozen_or_stopped_broker_makes_only_its_own_partitions_and_groups_unknown() {
    let properties = "offsets.topic.replication.factor=1";
    let mut kafka = Kafka::start(KafkaOptions { brokers: 2, properties, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "half").topic(&[10, 10]);
    let on_live = case.group_on(1, &[4, 4]);
    let on_failing = case.group_on(2, &[4, 4]);
    let live = case.admin.leaders("half").iter().position(|&leader| leader == 1).unwrap();
    let direct = format!("--kafka.server={}", case.direct);
    let lagline = case.lagline(&[&direct, "--kafka.timeout=9s", "--collect.interval=50ms"]);
    let is_complete = |scrape: &lagline_rig::Scrape| scrape.all("lagline_lag_offsets", &[]).len() == 2;
    lagline.scrape_until("a whole snapshot", is_complete);
    let producer = lagline_rig::traffic::Producer::new(&case.direct);
    let mut lag = 6.0;

    let mut check_half_is_known_and_fresh = || {
        producer.send("half", &[i64::from(live == 0), i64::from(live == 1)]);
        lag += 1.0;
        lagline.after_cycles(4);
        let scrape = lagline.scrape_until("the new record", |scrape| scrape.lags::<2>(&on_live)[live] == Some(lag));
        assert_eq!(scrape.lags::<2>(&on_live)[1 - live], None);
        assert_eq!(scrape.of_group("lagline_unknown_partitions", &on_live), Some(1.0));
        assert_eq!(scrape.of_group("kafka_consumergroup_lag_sum", &on_live), Some(lag));
        assert_eq!(scrape.of_group("lagline_lag_offsets", &on_live), None);
        assert_eq!(scrape.of_group("lagline_group_lag_offsets", &on_live), None);
        assert_eq!(scrape.of_group("lagline_unknown_partitions", &on_failing), Some(2.0));
        assert_eq!(scrape.of_group("lagline_group_info", &on_failing), Some(1.0));
        assert_eq!((scrape.one("lagline_up"), scrape.one("lagline_group_listing_complete")), (Some(1.0), Some(0.0)));
        scrape
    };

    kafka.broker(2).signal("STOP");
    let scrape = check_half_is_known_and_fresh();
    assert_eq!(scrape.get("lagline_broker_up", &[("id", "2")]), Some(0.0));
    // Nothing may pile up behind the frozen broker.
    let descriptors = || lagline.process.descriptors();
    let before = descriptors();
    let kilobytes = lagline.process.proc_status("RssAnon");
    lagline.after_cycles(50);
    assert!(descriptors() <= before + 3, "{before} descriptors became {}", descriptors());
    assert!(lagline.process.proc_status("RssAnon") < kilobytes + 4_000);
    kafka.broker(2).signal("CONT");
    lagline.scrape_until("recovery from the freeze", is_complete);

    kafka.stop_broker(2);
    let scrape = check_half_is_known_and_fresh();
    assert_eq!((scrape.one("kafka_brokers"), scrape.all("kafka_topic_partition_leader", &[]).len()), (Some(1.0), 1));
    kafka.restart_broker(2);
    assert_eq!(lagline.scrape_until("recovery from the stop", is_complete).lags::<2>(&on_failing)[live], Some(lag));
}

/// A cycle takes at least four round trips of 400 ms, so a snapshot is over 3 s old when the next is ready.
#[test]
fn cycles_too_slow_for_stale_after_log_a_warning_and_clear_lagline_up() {
    let mut case = Case::new("slow-cycles").topic(&[10]);
    let group = case.group("g", &[4]);
    case.tap.rule(|_| Action::Delay(Duration::from_millis(400)));
    let lagline = case.lagline(&["--collect.stale-after=2500ms"]);
    lagline.wait_for_log("each snapshot goes stale before the next is ready");
    let mut seen = [false; 2];
    lagline.scrape_until("a fresh and a stale snapshot", |scrape| {
        let has_lag = scrape.lags(&group) == [Some(6.0)];
        assert_eq!(scrape.one("lagline_up"), Some(f64::from(has_lag)));
        seen[usize::from(has_lag)] = true;
        seen == [true; 2]
    });
}

#[test]
fn a_client_quota_that_throttles_lagline_is_counted_and_warned_of() {
    let mut case = Case::new("throttled").topic(&[10]);
    let group = case.group("g", &[4]);
    let lagline = case.lagline(&[]);
    assert_eq!(lagline.fresh().one("lagline_kafka_throttled_seconds_total"), Some(0.0));

    case.admin.set_client_quota("throttled", "request_percentage", 0.001);
    lagline.wait_for_log("brokers throttle lagline's requests: raise the request_percentage quota");
    let scrape = lagline.fresh();
    assert!(scrape.one("lagline_kafka_throttled_seconds_total") > Some(0.0));
    assert_eq!(scrape.lags(&group), [Some(6.0)]);
}
