//! Tests the OTLP push while the collector or Kafka fails. A mock shows what a real Collector cannot: headers, a
//! partial success, and the refusals of other receivers.

use std::sync::mpsc;

use axum::body::Body;
use axum::http::{HeaderMap, Response, StatusCode};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::tap::Action;
use lagline_rig::{Collector, Lagline, OtlpPoint, free_address};
use serde_json::Value;

use crate::Case;
use crate::otlp::PROTOCOLS;

fn value(push: &[OtlpPoint], metric: &str) -> Option<f64> {
    push.iter().find(|point| point.metric == metric).map(|point| point.value)
}

#[test]
fn a_frozen_collector_costs_only_its_pushes() {
    let mut case = Case::new("frozen").topic(&[10]);
    for protocol in PROTOCOLS {
        let group = case.group("g", &[4]);
        let mut collector = Collector::start(Value::Null);
        let endpoint = format!("--otlp.endpoint=http://{}", collector.address(protocol));
        let lagline = case.lagline(&[&endpoint, &format!("--otlp.protocol={protocol}"), "--otlp.timeout=2s"]);
        assert_eq!(value(&collector.next_push(), "kafka.consumer_group.lag"), Some(6.0));

        collector.process.signal("STOP");
        let failures = |scrape: &lagline_rig::Scrape| scrape.one("lagline_otlp_failures_total").unwrap();
        let before = failures(&lagline.scrape());
        // Cycles continue while the collector is frozen, and their snapshots are never queued.
        case.group("g", &[5]);
        assert_eq!(lagline.fresh().lags(&group), [Some(5.0)]);
        case.group("g", &[9]);
        assert_eq!(lagline.fresh().lags(&group), [Some(1.0)]);
        let at_last_commit = failures(&lagline.scrape()).max(before);
        lagline.scrape_until("a failed push", |scrape| failures(scrape) > at_last_commit);

        collector.process.signal("CONT");
        lagline_rig::wait_until("current data", || {
            let lag = value(&collector.next_push(), "kafka.consumer_group.lag");
            assert_ne!(lag, Some(5.0), "{protocol}: an old snapshot was pushed");
            lag == Some(1.0)
        });
        assert!(lagline.process.log().contains("OTLP push failed"));
    }
}

#[test]
fn nothing_piles_up_behind_a_frozen_collector() {
    let cluster = Scripted::start(Shape { brokers: 1, topics: 10, partitions: 20, groups: 100 });
    let collector = Collector::start(Value::Null);
    collector.process.signal("STOP");
    for protocol in PROTOCOLS {
        let flags = [
            &format!("--kafka.server={}", cluster.address()),
            &format!("--otlp.endpoint=http://{}", collector.address(protocol)),
            &format!("--otlp.protocol={protocol}"),
            "--otlp.timeout=100ms",
            "--collect.interval=100ms",
            "--time-lag.history=4",
        ];
        let lagline = Lagline::start(&flags, &[]);
        let [before, after] = [5.0, 35.0].map(|failures| {
            lagline.scrape_until("failed pushes", |scrape| scrape.one("lagline_otlp_failures_total") >= Some(failures));
            (lagline.process.proc_status("RssAnon"), lagline.process.descriptors())
        });
        assert!(after.0 < before.0 + 15_000 && after.1 <= before.1 + 3, "{protocol}: {before:?} became {after:?}");
    }
    collector.process.signal("CONT");
}

#[test]
fn only_health_is_pushed_while_kafka_is_down() {
    let mut case = Case::new("away").topic(&[10]);
    case.group("g", &[4]);
    let mut collector = Collector::start(Value::Null);
    let _lagline = case.lagline(&[&format!("--otlp.endpoint=http://{}", collector.address("http/protobuf"))]);
    assert_eq!(value(&collector.next_push(), "lagline.up"), Some(1.0));
    case.tap.rule(|_| Action::Cut);
    lagline_rig::wait_until("the outage", || value(&collector.next_push(), "lagline.up") == Some(0.0));
    let push = collector.next_push();
    assert!(push.iter().all(|point| !point.metric.starts_with("kafka.")), "{push:?}");
}

#[test]
fn a_long_interval_skips_cycles() {
    let case = Case::new("seldom").topic(&[10]);
    let collector = Collector::start(Value::Null);
    let lagline =
        case.lagline(&[&format!("--otlp.endpoint=http://{}", collector.address("http")), "--otlp.interval=1h"]);
    lagline.scrape_until("the first push", |scrape| scrape.one("lagline_otlp_pushes_total") == Some(1.0));
    assert_eq!(lagline.after_cycles(5).one("lagline_otlp_pushes_total"), Some(1.0));
}

/// Starts a mock collector that accepts both protocols, reports each request's headers, and responds that it rejected
/// three points.
fn rejecting_collector(runtime: &tokio::runtime::Runtime) -> (String, mpsc::Receiver<HeaderMap>) {
    const THREE_REJECTED: &[u8] = b"\x0a\x02\x08\x03";
    let (seen, requests) = mpsc::channel();
    let respond = async move |headers: HeaderMap, _: Bytes| {
        let response = Response::builder().header("content-type", &headers["content-type"]);
        let is_grpc = headers["content-type"] == "application/grpc";
        _ = seen.send(headers);
        if !is_grpc {
            return response.body(Body::from(THREE_REJECTED)).unwrap();
        }
        let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
        let message = Full::<Bytes>::from([b"\0\0\0\0\x04", THREE_REJECTED].concat());
        response.body(Body::new(message.with_trailers(async { Some(Ok(trailers)) }))).unwrap()
    };
    (serve(runtime, axum::Router::new().fallback(respond)), requests)
}

fn serve(runtime: &tokio::runtime::Runtime, router: axum::Router) -> String {
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    runtime.spawn(axum::serve(listener, router).into_future());
    address
}

#[test]
fn a_receiver_that_refuses_counters_still_gets_lag_in_small_requests() {
    let cluster = Scripted::start(Shape { brokers: 1, topics: 10, partitions: 20, groups: 200 });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (accepted, requests) = mpsc::channel();
    let respond = async move |body: Bytes| {
        let has = |name: &str| body.windows(name.len()).any(|window| window == name.as_bytes());
        if has("lagline.cycles") || has("lagline.group.rebalances") {
            return (StatusCode::BAD_REQUEST, "key hunter2 may send no cumulative sums");
        }
        _ = accepted.send((has("kafka.consumer_group.lag_sum"), body.len()));
        (StatusCode::OK, "")
    };
    let flags = [
        &format!("--kafka.server={}", cluster.address()),
        &format!("--otlp.endpoint=http://{}", serve(&runtime, axum::Router::new().fallback(respond))),
        "--otlp.compression=none",
        "--otlp.header=api-key=hunter2",
    ];
    let lagline = Lagline::start(&flags, &[]);
    lagline.wait_for_log("HTTP status 400 Bad Request: key [hidden] may send no cumulative sums");
    let (has_lag, sizes): (Vec<_>, Vec<_>) = requests.try_iter().unzip();
    assert!(has_lag.contains(&true) && sizes.len() > 3 && sizes.iter().all(|&size| size <= 500_000), "{sizes:?}");
}

#[test]
fn a_pause_that_the_receiver_asks_for_outlasts_the_push() {
    // A `google.rpc.Status` whose `RetryInfo` asks for 600 s.
    let details = b"\x1a\x31\x0a\x28type.googleapis.com/google.rpc.RetryInfo\x12\x05\x0a\x03\x08\xd8\x04";
    let case = Case::new("pause").topic(&[10]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for protocol in PROTOCOLS {
        let (seen, requests) = mpsc::channel();
        let respond = async move |_: Bytes| {
            _ = seen.send(());
            let response = if protocol == "grpc" {
                let details = BASE64_STANDARD_NO_PAD.encode(details);
                Response::builder().header("grpc-status", 8).header("grpc-status-details-bin", details)
            } else {
                Response::builder().status(429).header("retry-after", 600)
            };
            response.body(Body::empty()).unwrap()
        };
        let endpoint = format!("--otlp.endpoint=http://{}", serve(&runtime, axum::Router::new().fallback(respond)));
        let lagline = case.lagline(&[&endpoint, &format!("--otlp.protocol={protocol}")]);
        lagline.scrape_until("failed pushes", |scrape| scrape.one("lagline_otlp_failures_total") >= Some(5.0));
        assert_eq!(requests.try_iter().count(), 1, "{protocol}");
    }
}

#[test]
fn rejected_lag_events_do_not_count_as_sent() {
    let mut case = Case::new("unsent").topic(&[10]);
    for group in ["a", "b", "c"] {
        case.group(group, &[4]);
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (address, _requests) = rejecting_collector(&runtime);
    let lagline = case.lagline(&[&format!("--otlp.endpoint=http://{address}"), "--events.output=otlp"]);
    let scrape = lagline.scrape_until("failures", |scrape| scrape.one("lagline_event_failures_total") >= Some(2.0));
    assert_eq!(scrape.one("lagline_events_total"), Some(0.0));
}

#[test]
fn headers_are_sent_and_never_shown_and_rejections_are_counted() {
    let case = Case::new("secret").topic(&[10]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for protocol in PROTOCOLS {
        let (address, requests) = rejecting_collector(&runtime);
        for (address, counter) in [(address, "rejected_points"), (free_address(), "failures")] {
            let endpoint = format!("--otlp.endpoint=http://{address}/?token=hunter2");
            let arguments = [&endpoint, "--otlp.header=x-key=hunter2 from flag", "--log.level=debug"];
            let environment = [
                ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
                ("OTEL_EXPORTER_OTLP_COMPRESSION", "zstd"),
                ("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20hunter2,x-key=overridden"),
            ];
            let lagline = case.lagline_with(&arguments, &environment);
            // The counters appear when the sink's thread starts, which may be after the first scrape.
            let count = |scrape: &lagline_rig::Scrape| scrape.one(&format!("lagline_otlp_{counter}_total"));
            let scrape = lagline.scrape_until(counter, |scrape| count(scrape) >= Some(2.0));
            assert_eq!(scrape.one("lagline_otlp_rejected_points_total").unwrap() % 3.0, 0.0);
            let shown = scrape.text + &lagline.process.log();
            assert!(!shown.contains("hunter2"), "{shown}");
        }
        let headers = requests.recv().unwrap();
        assert_eq!(headers["authorization"], "Bearer hunter2");
        assert_eq!(headers.get_all("x-key").iter().collect::<Vec<_>>(), ["hunter2 from flag"]);
        assert_eq!(headers[if protocol == "grpc" { "grpc-encoding" } else { "content-encoding" }], "gzip");
    }
}
