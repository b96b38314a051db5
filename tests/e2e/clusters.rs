//! Tests several clusters in one process, and `lagline check`.

use std::process::Command;

use kafka_protocol::messages::{ApiKey, DescribeClusterResponse};
use lagline_rig::tap::Action;
use lagline_rig::{Collector, Lagline, Prometheus, built, free_address};
use serde_json::Value;

use crate::Case;
use crate::secured_broker::{CLIENTS, PASSWORD, SECURED, SecuredCase, file, server};

#[test]
fn clusters_are_told_apart_by_a_label_and_fail_independently() {
    let mut case = Case::new("pair").topic(&[10]);
    let group = case.group("g", &[1]);
    let _secured = SecuredCase::new("pair");
    let folder = tempfile::tempdir().unwrap();
    let mut collector = Collector::start(Value::Null);
    std::fs::write(folder.path().join("password"), PASSWORD).unwrap();
    let dead = free_address();
    let pushed_to = collector.address("http/protobuf").to_owned();
    let write = |team: &str| {
        let settings = format!(
            "log.format: json
collect: {{interval: 200ms, stale-after: 8s}}
kafka.client-id: pair
topic.filter: ^pair$
group.filter: ^pair-
plugins:
  - relabel: {{groups: [set: {{team: {team}}}]}}
  - alert: {{rules: [{{name: Behind, offsets: {{above: 5}}}}]}}
clusters:
  - name: plain
    kafka: {{server: '{}', labels: {{team: nobody, zone: a}}}}
  - name: secured
    kafka.server: {}
    tls: {{enabled: true, ca-file: {}}}
    sasl: {{enabled: true, username: alice, password-file: password}}
    otlp.endpoint: http://{}
  - {{name: dead, kafka.server: '{}'}}
",
            case.tapped,
            SECURED.kafka.listener("SASL"),
            file("broker-ca.pem"),
            pushed_to,
            dead
        );
        std::fs::write(folder.path().join("lagline.yaml"), settings).unwrap();
    };
    write("pay");
    let lagline = Lagline::start(&[""; 0], &[("LAGLINE_CONFIG", folder.path().join("lagline.yaml").to_str().unwrap())]);
    let lags = |scrape: &lagline_rig::Scrape, team| {
        let of = |cluster| {
            scrape.get("kafka_consumergroup_lag", &[("cluster", cluster), ("consumergroup", &group), ("team", team)])
        };
        ["plain", "secured", "dead"].map(of)
    };
    let scrape = lagline.scrape_until("both lags", |scrape| lags(scrape, "pay") == [Some(9.0), Some(6.0), None]);
    assert_eq!(
        ["plain", "secured", "dead"].map(|cluster| scrape.get("lagline_up", &[("cluster", cluster)]).unwrap()),
        [1.0, 1.0, 0.0]
    );
    assert_eq!(scrape.get("kafka_brokers", &[("zone", "a"), ("team", "nobody")]), Some(3.0));
    assert_eq!(
        (scrape.all("lagline_alert", &[("alertname", "Behind")]).len(), scrape.all("process_open_fds", &[]).len()),
        (2, 1)
    );
    assert!(!Prometheus::lint(&scrape.text).contains("error"));
    assert_eq!(["/readyz", "/healthz/kafka"].map(|path| lagline.status(path)), [200, 503]);

    write("web");
    lagline.scrape_until("the file's new settings", |scrape| lags(scrape, "web") == [Some(9.0), Some(6.0), None]);
    assert_eq!(collector.next_request().0["cluster"], "secured");
    case.tap.rule(|_| Action::Cut);
    lagline.scrape_until("one cluster to go stale", |scrape| lags(scrape, "web") == [None, Some(6.0), None]);

    // Plugins compile one at a time, so this cluster's first cycle can come late.
    lagline.scrape_until("a cycle of the dead cluster", |scrape| {
        scrape.get("lagline_cycles_total", &[("cluster", "dead")]) >= Some(1.0)
    });
    let log = lagline.process.log();
    let whole_lines = log.rsplit_once('\n').unwrap().0.lines();
    let log: Vec<Value> = whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let says = |cluster, level, start| {
        let is_match = |line: &&Value| line["span"]["cluster"] == cluster && line["level"] == level;
        log.iter().filter(is_match).any(|line| line["message"].as_str().unwrap().starts_with(start))
    };
    assert!(
        says("dead", "WARN", "no snapshot")
            && says("secured", "INFO", "cycle done")
            && !says("secured", "WARN", "no snapshot")
    );
}

/// Runs `lagline check`, and returns whether it passed and what it printed.
pub fn check(flags: &[&str]) -> (bool, String) {
    let output = Command::new(built("lagline")).env_clear().arg("check").args(flags).output().unwrap();
    assert!(output.status.code().is_some(), "{}", output.status);
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
pub fn expect((passed, printed): (bool, String), passes: bool, parts: &[&str]) {
    assert!(passed == passes && parts.iter().all(|part| printed.contains(part)), "{printed}");
}

#[test]
fn check_says_what_works_or_why_not() {
    let _secured = SecuredCase::new("check");
    let ca = format!("--tls.ca-file={}", file("broker-ca.pem"));
    let own = [
        &server("SASL"),
        "--tls.enabled",
        "--sasl.enabled",
        "--sasl.username=alice",
        "--topic.filter=^check$",
        "--group.filter=^check-",
    ];
    let with = |more: &[&str]| check(&[&own, more].concat());
    let password = format!("--sasl.password={PASSWORD}");
    for client in CLIENTS {
        let works = [
            "responds, with TLS and PLAIN, and names 1 broker",
            "ok    broker 1 responds",
            "ok    lag on 1 position",
            "ok    timestamp lookups",
            "ok    reading batch headers",
        ];
        expect(with(&[client, &ca, &password, "--kafka.read-records", "--kafka.timeout=60s"]), true, &works);
        expect(
            with(&[client, &ca, "--sasl.password=x"]),
            false,
            &["FAIL  --kafka.server 127.0.0.1:", "check --sasl.username", "1 check failed"],
        );
    }
    expect(with(&[&password]), false, &["give the authority's certificate in --tls.ca-file"]);
    expect(with(&[&password, "--offline"]), true, &["no errors"]);

    let case = Case::new("advertised");
    let nowhere = free_address();
    let port = nowhere.rsplit(':').next().unwrap().parse().unwrap();
    case.tap.rule(move |request| match request.api {
        ApiKey::DescribeCluster => Action::rewrite(request, move |response: &mut DescribeClusterResponse| {
            for broker in response.brokers.iter_mut().filter(|broker| broker.broker_id.0 == 2) {
                broker.port = port;
            }
        }),
        _ => Action::Pass,
    });
    let flags = [
        &*format!("--kafka.server={}", case.tapped),
        "--kafka.client-id=advertised",
        "--topic.filter=^$",
        "--group.filter=^nobody$",
    ];
    let parts = [
        "ok    broker 1",
        &format!("FAIL  broker 2, at its advertised address {nowhere}: Connection refused"),
        "advertised.listeners",
    ];
    expect(check(&flags), false, &parts);
}

#[test]
fn exiting_does_not_crash_while_librdkafka_is_busy() {
    let _secured = SecuredCase::new("exit");
    let ca = format!("--tls.ca-file={}", file("broker-ca.pem"));
    let flags = [
        &server("TLS"),
        "--tls.enabled",
        &ca,
        "--kafka.client=librdkafka",
        "--topic.filter=^exit$",
        "--group.filter=^exit-",
    ];
    for _ in 0..20 {
        expect(check(&[&flags[..], &["--kafka.timeout=90s"]].concat()), true, &["reading batch headers"]);
    }
}
