//! Tests alerts, from lag on real Kafka to delivery at real receivers.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{
    Alertmanager, Collector, Kafka, KafkaOptions, Lagline, free_address, issue_certificate, wait_for, wait_until,
};
use serde_json::{Value, json};

use crate::plugins::{plugin, unruly};
use crate::receiver::{Receiver, Server};
use crate::{Case, awkward_group_ids};

pub const BEHIND: &str = "rules:\n  - {name: Behind, offsets: {above: 5}}\n";
const STUCK: &str = "KafkaConsumerStuck";

fn held(lagline: &Lagline, name: &str) -> Vec<bool> {
    lagline.alerts().iter().filter(|alert| alert["name"] == name).map(|alert| alert["held"] == true).collect()
}

#[test]
fn alertmanager_sees_two_replicas_alert_fire_once_and_resolve() {
    let mut case = Case::new("page").topic(&[10]);
    let group = case.group("stuck", &[4]);
    let member = consume(&case.direct, &group, "page", Protocol::Consumer, Pace::Stuck);
    let address = free_address();
    let pager = Receiver::start();
    let webhook = Receiver::start();
    let mut collector = Collector::start(Value::Null);
    let flags = [
        "--plugin=alert",
        "--status.window=2s",
        "--alerts.resend-interval=1s",
        "--alerts.label=env=test",
        &format!("--alerts.alertmanager=http://{address}"),
        &webhook.flag(),
        &format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
    ];
    let replicas = [case.lagline(&flags), case.lagline(&flags[..6])];
    webhook.expect(STUCK, &["firing"; 2]);
    let keys: Vec<_> = webhook.alerts(STUCK).iter().map(|alert| alert["key"].clone()).collect();
    assert_eq!([&keys[1], &replicas[0].alerts()[0]["key"]], [&keys[0]; 2]);
    assert!(replicas[1].process.log().contains(&format!("alert firing: {STUCK}{{consumergroup=\"{group}\"")));
    wait_until("the alert in OTLP", || collector.next_push().iter().any(|point| point.metric == "lagline.alert"));

    // Alertmanager starts late, which tests the retries. It then restarts with no state, which tests the resends.
    let failures = [("receiver", "alertmanager")];
    replicas[0]
        .scrape_until("a failure", |scrape| scrape.get("lagline_alert_delivery_failures_total", &failures) > Some(0.0));
    let first = Alertmanager::start(&address, &Receiver::start().url);
    wait_until("the alert", || !first.alerts().is_empty());
    drop(first);
    let alertmanager = Alertmanager::start(&address, &pager.url);
    pager.expect(STUCK, &["firing"]);
    let alert = wait_for("one alert", || <[Value; 1]>::try_from(alertmanager.alerts()).ok());
    let labels = ["consumergroup", "topic", "env", "cluster"].map(|name| alert[0]["labels"][name].as_str().unwrap());
    assert_eq!(labels, [&group, "page", "test", &case.admin.cluster_id()]);
    assert!(alert[0]["annotations"]["summary"].as_str().unwrap().contains("6 offsets wait"));

    drop(member);
    case.group("stuck", &[10]);
    pager.expect(STUCK, &["firing", "resolved"]);
    webhook.expect(STUCK, &["firing", "firing", "resolved", "resolved"]);
    wait_until("no alert", || alertmanager.alerts().is_empty());
    assert!(replicas[0].alerts().is_empty() && replicas[0].scrape().all("lagline_alert", &[]).is_empty());
}

#[test]
fn no_plugin_failure_dead_broker_or_outage_resolves_an_alert() {
    let mut kafka = Kafka::start(KafkaOptions { brokers: 2, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, "hold").topic(&[10, 10]);
    // Without its partition on broker 2, neither group would be over the threshold.
    let groups = [1, 2].map(|coordinator| case.group_on(coordinator, &[6, 6]));
    let webhook = Receiver::start();
    let fragile = plugin(&unruly(), "trap-on-poison");
    let relabel = plugin("relabel", "groups: [set: {team: pay}]");
    let alert = plugin("alert", BEHIND);
    let timeouts = ["--kafka.timeout=6s", "--collect.stale-after=8s"];
    let lagline = case.lagline(&[&fragile.0, &relabel.0, &alert.0, &webhook.flag(), timeouts[0], timeouts[1]]);
    webhook.expect("Behind", &["firing"; 2]);
    let wait_until_held = |are_held| {
        wait_until("the alerts' hold to change", || held(&lagline, "Behind") == [are_held; 2]);
        lagline.after_cycles(3);
    };

    kafka.stop_broker(2);
    lagline.scrape_until("unknown lag", |scrape| {
        groups.iter().all(|group| scrape.of_group("lagline_lag_offsets", group).is_none())
    });
    lagline.after_cycles(5);
    kafka.restart_broker(2);
    lagline.scrape_until("known lag", |scrape| {
        groups.iter().all(|group| scrape.of_group("lagline_lag_offsets", group).is_some())
    });
    wait_until_held(false);

    case.tap.rule(|_| Action::Cut);
    wait_until_held(true);
    wait_until("lagline's own alert", || {
        webhook.states("LaglineDataStale").last().is_some_and(|state| state == "firing")
    });
    case.tap.restore();
    wait_until_held(false);
    wait_until("its end", || webhook.states("LaglineDataStale").last().is_some_and(|state| state == "resolved"));

    // The lag drops under the threshold, but a plugin that runs before the alert plugin is failing.
    case.admin = kafka.admin();
    let poison = case.group("poison", &[10, 10]);
    lagline.wait_for_log("plugin unruly failed");
    for group in groups.iter() {
        case.admin.commit(group, "hold", &[9, 9]);
    }
    wait_until_held(true);
    assert_eq!(webhook.states("Behind"), ["firing"; 2]);
    case.admin.delete_group(&poison);
    lagline.process.signal("HUP");
    webhook.expect("Behind", &["firing", "firing", "resolved", "resolved"]);
}

#[test]
fn a_state_file_carries_alerts_and_plugin_state_over_a_restart() {
    let mut case = Case::new("again").topic(&[10]);
    let stuck = case.group("stuck", &[4]);
    let resting = case.group("resting", &[10]);
    let members =
        [&stuck, &resting].map(|group| consume(&case.direct, group, "again", Protocol::Consumer, Pace::Stuck));
    let folder = tempfile::tempdir().unwrap();
    let webhook = Receiver::start();
    let state = format!("--state.file={}", folder.path().join("state").display());
    let flags = ["--plugin=alert", "--status.window=3s", &state, &webhook.flag()];
    let mut lagline = case.lagline(&flags);
    lagline.scrape_until("members", |scrape| {
        scrape.all("kafka_consumergroup_members", &[]).iter().map(|series| series.1).eq([1.0; 2])
    });
    webhook.expect(STUCK, &["firing"]);
    let before = lagline.alerts().remove(0);
    lagline.process.signal("TERM");
    assert!(lagline.process.wait().success());

    // The restarted lagline never sees a member, so only the plugin's state shows that the groups were at work.
    drop(members);
    case.produce(&[5]);
    let mut lagline = case.lagline(&flags);
    assert_eq!(lagline.alerts()[0]["fired_at"], before["fired_at"]);
    webhook.expect(STUCK, &["firing"; 2]);
    assert_eq!(webhook.alerts(STUCK)[1]["labels"]["consumergroup"], resting);
    wait_until("both to be raised", || held(&lagline, STUCK) == [false; 2]);
    lagline.process.signal("TERM");
    lagline.process.wait();

    let _without_the_plugin = case.lagline(&flags[1..]);
    webhook.expect(STUCK, &["firing", "firing", "resolved", "resolved"]);
}

#[test]
fn a_failing_receiver_loses_no_alert_and_group_ids_are_escaped() {
    let mut case = Case::new("hook").topic(&[10]);
    let mut groups = awkward_group_ids("hook-");
    groups.extend((0..15).map(|index| format!("hook-<!channel>{index}")));
    for group in groups.iter() {
        case.admin.commit(group, "hook", &[0]);
    }
    let [webhook, slack, rejecting] = [(); 3].map(|()| Receiver::start());
    webhook.respond_with(503);
    rejecting.respond_with(400);
    let url_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&url_file, format!("{}\n", slack.url)).unwrap();
    let alert = plugin("alert", BEHIND);
    let slack_flag = format!("--alerts.slack=@{}", url_file.path().display());
    let lagline = case.lagline(&[
        &alert.0,
        &webhook.flag(),
        &rejecting.flag(),
        &slack_flag,
        "--log.level=debug",
        "--group.filter=^(hook-|$)",
    ]);

    let count = groups.len() as f64;
    lagline.scrape_until("retries, and a refusal", |scrape| {
        scrape.get("lagline_alert_delivery_failures_total", &[("receiver", "webhook")]) > Some(1.0)
            && scrape.get("lagline_alert_notifications_dropped_total", &[("receiver", "webhook-2")]) == Some(count)
    });
    for group in groups.iter() {
        case.admin.commit(group, "hook", &[10]);
    }
    wait_until("no alert", || lagline.alerts().is_empty());
    webhook.respond_with(200);
    webhook.expect("Behind", &[["firing"].repeat(groups.len()), ["resolved"].repeat(groups.len())].concat());
    // As in Prometheus, an empty label is no label.
    let named = |group: &String| {
        webhook
            .alerts("Behind")
            .iter()
            .any(|alert| alert["labels"]["consumergroup"].as_str().unwrap_or_default() == group)
    };
    assert!(groups.iter().all(named));

    let message = wait_for("a message", || slack.bodies().into_iter().next());
    let text = message["text"].as_str().unwrap();
    assert!(text.contains("[FIRING] Behind: hook-&lt;!channel&gt;0 on hook") && !text.contains('<'), "{text}");
    let headings = text.lines().filter(|line| !line.starts_with(' '));
    assert_eq!((headings.count(), text.lines().last()), (21, Some("and 6 more fired, and 0 more were resolved")));
    let log = lagline.process.log();
    assert!(
        log.contains("cannot deliver alerts to webhook: the receiver responded with 503")
            && !log.contains("secret-token"),
        "{log}"
    );
    assert!(log.lines().all(|line| line.starts_with("20")) && !log.contains('\u{1b}'));
}

#[test]
fn each_receiver_gets_its_own_token_headers_and_certificates() {
    let mut case = Case::new("guarded").topic(&[10]);
    case.group("g", &[4]);
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    issue_certificate(folder.path(), "server");
    issue_certificate(folder.path(), "client");
    let tls = json!({ "tls_server_config": {
        "cert_file": path("server.pem"), "key_file": path("server.key"),
        "client_ca_file": path("client-ca.pem"), "client_auth_type": "RequireAndVerifyClientCert",
    }});
    let (address, pager) = (free_address(), Receiver::start());
    let _alertmanager = Alertmanager::start_with(&address, &pager.url, &tls);
    let accepted = Arc::new(Mutex::new(Vec::new()));
    let seen = accepted.clone();
    let webhook = Server::start(axum::routing::post(async move |headers: HeaderMap| {
        let credentials =
            ["authorization", "x-team"].map(|name| headers.get(name).map(|value| value.to_str().unwrap()));
        if credentials[0] == Some("Bearer expired") {
            return StatusCode::UNAUTHORIZED;
        }
        seen.lock().unwrap().push(format!("{credentials:?}"));
        StatusCode::OK
    }));

    std::fs::write(path("token"), "expired\n").unwrap();
    let settings = format!(
        "alerts:
  alertmanager: https://{address}
  webhook: [{0}, {0}]
  bearer-token-file: {{webhook-2: token}}
  header: {{webhook-2: {{X-Team: a=b}}}}
  tls: {{ca-file: alertmanager=server-ca.pem, cert-file: alertmanager=client.pem, key-file: alertmanager=client.key}}",
        webhook.url
    );
    std::fs::write(path("lagline.yaml"), settings).unwrap();
    let alert = plugin("alert", BEHIND);
    let lagline = case.lagline(&[&alert.0, "--config", &path("lagline.yaml")]);
    pager.expect("Behind", &["firing"]);
    lagline.wait_for_log("webhook-2: the receiver responded with 401");
    std::fs::write(path("token"), "renewed\n").unwrap();
    wait_until("both webhooks", || accepted.lock().unwrap().len() >= 2);
    accepted.lock().unwrap().sort();
    assert_eq!(*accepted.lock().unwrap(), ["[None, None]", r#"[Some("Bearer renewed"), Some("a=b")]"#]);
}
