//! Tests of alert delivery, against a receiver on the loopback interface.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use lagline_engine::alerts::{Alert, Event, Identity, Subject};
use lagline_engine::model::Labels;
use lagline_store::state::SavedState;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::notifier::Notifier;
use super::receivers::{ReceiverKind, Settings};
use crate::named_timeout::NamedTimeout;
use crate::notification_queue::MAX_EVENTS;
use crate::sink::{CycleOutcome, Sink};
use crate::testing::Harness;

const DELIVERED: &str = r#"lagline_alert_notifications_total{receiver="webhook"}"#;
const FAILURES: &str = r#"lagline_alert_delivery_failures_total{receiver="webhook"}"#;
const DROPPED: &str = r#"lagline_alert_notifications_dropped_total{receiver="webhook"}"#;
const HOUR: Duration = Duration::from_secs(3600);

/// A receiver that holds each request until the test responds to it.
struct Server {
    url: String,
    requests: mpsc::UnboundedReceiver<Request>,
}

struct Request {
    body: Value,
    received_at: Instant,
    response: oneshot::Sender<Response>,
}

impl Server {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = mpsc::unbounded_channel();
        let handler = async move |body: String| {
            let (response, responded) = oneshot::channel();
            let body = serde_json::from_str(&body).unwrap();
            _ = sender.send(Request { body, received_at: Instant::now(), response });
            responded.await.unwrap_or_default()
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, requests }
    }

    fn notifier(&self, kind: ReceiverKind, resend_interval: Duration) -> Notifier {
        let receivers = vec![(kind, self.url.clone())];
        let settings = Settings {
            receivers,
            credentials: Default::default(),
            resend_interval,
            warm_up: HOUR,
            timeout: NamedTimeout::new("--timeout", HOUR),
        };
        Notifier::for_each_receiver(&settings).unwrap().remove(0)
    }

    async fn next_request(&mut self) -> Request {
        self.requests.recv().await.unwrap()
    }

    /// Responds to the next request, and returns the names of its alerts and the time at which it arrived.
    async fn respond(&mut self, response: impl IntoResponse) -> (Vec<String>, Instant) {
        let request = self.next_request().await;
        let received = (request.alert_names(), request.received_at);
        request.respond(response);
        received
    }

    async fn accept(&mut self) -> Vec<String> {
        self.respond(StatusCode::OK).await.0
    }
}

impl Request {
    fn alert_names(&self) -> Vec<String> {
        // A webhook gets an object that holds the list, and Alertmanager gets the bare list.
        let alerts = self.body.get("alerts").unwrap_or(&self.body).as_array().unwrap();
        alerts.iter().map(|alert| alert["labels"]["alertname"].as_str().unwrap().to_owned()).collect()
    }

    fn respond(self, response: impl IntoResponse) {
        self.response.send(response.into_response()).unwrap();
    }
}

fn firing_alert(name: &str) -> Alert {
    Alert {
        key: name.into(),
        source: "plugin".into(),
        identity: Identity { name: name.into(), subject: Subject::Group("billing".into()) },
        labels: Labels::from([("alertname".into(), name.into())]),
        annotations: Labels::new(),
        raised_at_unix_ms: 1_000,
        pending_ms: 0,
        fired_at_unix_ms: Some(2_000),
        held: false,
    }
}

fn publish(notifier: &Notifier, alert_events: &[Event]) {
    notifier.on_published(&CycleOutcome { alert_events, saved_state: &SavedState::default });
}

fn fire(notifier: &Notifier, names: &[impl AsRef<str>]) {
    let alerts = names.iter().map(|name| Arc::new(firing_alert(name.as_ref())));
    let events: Vec<_> = alerts.map(|alert| Event { alert, resolved_at_unix_ms: None }).collect();
    publish(notifier, &events);
}

fn numbered_names(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

async fn assert_counts(harness: &Harness, expected: [(&str, f64); 3]) {
    for (series, value) in expected {
        assert_eq!(harness.metric(series).await, Some(value), "{series}");
    }
}

async fn is_flushed(notifier: &Notifier) -> bool {
    tokio::select! {
        biased;
        () = notifier.flush() => true,
        () = std::future::ready(()) => false,
    }
}

#[tokio::test]
async fn each_receivers_counters_start_at_zero() {
    let server = Server::start().await;
    let settings = Settings {
        warm_up: HOUR,
        receivers: vec![(ReceiverKind::Webhook, server.url); 2],
        credentials: Default::default(),
        resend_interval: HOUR,
        timeout: NamedTimeout::new("--timeout", HOUR),
    };
    let harness = Harness::new();
    for notifier in Notifier::for_each_receiver(&settings).unwrap() {
        harness.run(&notifier, async {}).await;
    }
    for series in [DELIVERED, FAILURES, DROPPED] {
        assert_eq!(harness.metric(series).await, Some(0.0));
        assert_eq!(harness.metric(&series.replace("webhook", "webhook-2")).await, Some(0.0));
    }
}

#[tokio::test]
async fn events_arrive_in_order_and_in_batches() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    let names = numbered_names(450);
    fire(&notifier, &names[..150]);
    fire(&notifier, &names[150..]);
    let harness = Harness::new();
    let test = async {
        for batch in names.chunks(200) {
            assert_eq!(server.accept().await, batch);
        }
        notifier.flush().await;
    };
    harness.run(&notifier, test).await;
    assert_counts(&harness, [(DELIVERED, 450.0), (FAILURES, 0.0), (DROPPED, 0.0)]).await;
}

#[tokio::test]
async fn a_failed_request_is_retried_with_backoff_before_later_events() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    fire(&notifier, &["first"]);
    let harness = Harness::new();
    let test = async {
        let (_, first_attempt) = server.respond(StatusCode::SERVICE_UNAVAILABLE).await;
        fire(&notifier, &["second"]);
        let (_, second_attempt) = server.respond(StatusCode::UNAUTHORIZED).await;
        let (names, third_attempt) = server.respond(StatusCode::OK).await;
        assert_eq!(names, ["first"]);
        assert!(second_attempt - first_attempt >= Duration::from_millis(500));
        assert!(third_attempt - second_attempt >= Duration::from_secs(1));
        assert_eq!(server.accept().await, ["second"]);
        notifier.flush().await;
    };
    harness.run(&notifier, test).await;
    assert_counts(&harness, [(DELIVERED, 2.0), (FAILURES, 2.0), (DROPPED, 0.0)]).await;
}

#[tokio::test]
async fn retry_after_lengthens_the_pause() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    fire(&notifier, &["first"]);
    let test = async {
        let (_, first_attempt) = server.respond((StatusCode::TOO_MANY_REQUESTS, [("retry-after", "2")])).await;
        let (_, second_attempt) = server.respond(StatusCode::OK).await;
        assert!(second_attempt - first_attempt >= Duration::from_secs(2));
    };
    Harness::new().run(&notifier, test).await;
}

#[tokio::test]
async fn a_batch_whose_content_is_rejected_is_dropped() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    let harness = Harness::new();
    let test = async {
        for status in [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY] {
            fire(&notifier, &["rejected", "also rejected"]);
            server.respond(status).await;
        }
        fire(&notifier, &["accepted"]);
        assert_eq!(server.accept().await, ["accepted"]);
        notifier.flush().await;
    };
    harness.run(&notifier, test).await;
    assert_counts(&harness, [(DELIVERED, 1.0), (FAILURES, 3.0), (DROPPED, 6.0)]).await;
}

#[tokio::test]
async fn a_full_queue_drops_the_oldest_events() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    fire(&notifier, &numbered_names(MAX_EVENTS + 3));
    let harness = Harness::new();
    harness.run(&notifier, async { assert_eq!(server.accept().await[0], "3") }).await;
    assert_eq!(harness.metric(DROPPED).await, Some(3.0));
}

#[tokio::test]
async fn the_queue_and_each_batch_are_also_limited_by_the_size_of_their_text() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    let annotations = Labels::from([("summary".into(), "x".repeat(1 << 20).into())]);
    for name in numbered_names(65) {
        let alert = Arc::new(Alert { annotations: annotations.clone(), ..firing_alert(&name) });
        publish(&notifier, &[Event { alert, resolved_at_unix_ms: None }]);
    }
    // Each alert has a little over 1 MiB of text, so 63 of them fit into 64 MiB.
    let harness = Harness::new();
    harness.run(&notifier, async { assert_eq!(server.accept().await, ["2"]) }).await;
    assert_eq!(harness.metric(DROPPED).await, Some(2.0));
}

#[tokio::test]
async fn slack_gets_one_message_for_the_whole_queue() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Slack, HOUR);
    fire(&notifier, &numbered_names(300));
    let test = async {
        let request = server.next_request().await;
        let text = request.body["text"].as_str().unwrap();
        assert_eq!(text.lines().last(), Some("and 280 more fired, and 0 more were resolved"));
    };
    Harness::new().run(&notifier, test).await;
}

#[tokio::test]
async fn alertmanager_gets_the_firing_alerts_at_the_start() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Alertmanager, HOUR);
    let harness = Harness::new();
    harness.publish_alerts([firing_alert("firing"), Alert { fired_at_unix_ms: None, ..firing_alert("pending") }]);
    harness.run(&notifier, async { assert_eq!(server.accept().await, ["firing"]) }).await;
}

#[tokio::test]
async fn alertmanager_gets_an_alert_again_until_it_is_resolved() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Alertmanager, Duration::from_millis(20));
    let harness = Harness::new();
    harness.publish_alerts([firing_alert("lasting"), firing_alert("brief")]);
    let test = async {
        assert_eq!(server.accept().await, ["lasting", "brief"]);
        let resend = server.next_request().await;
        assert_eq!(resend.alert_names(), ["lasting", "brief"]);

        harness.publish_alerts([firing_alert("lasting")]);
        publish(&notifier, &[Event { alert: Arc::new(firing_alert("brief")), resolved_at_unix_ms: Some(3_000) }]);
        resend.respond(StatusCode::OK);
        let resolution = server.next_request().await;
        assert_eq!(resolution.alert_names(), ["brief"]);
        assert!(resolution.body[0]["endsAt"].as_str().unwrap().starts_with("1970-01-01T00:00:03"));
        resolution.respond(StatusCode::OK);
        assert_eq!(server.accept().await, ["lasting"]);
    };
    harness.run(&notifier, test).await;
}

#[tokio::test]
async fn a_flush_waits_for_the_response_to_the_last_batch() {
    let mut server = Server::start().await;
    let notifier = server.notifier(ReceiverKind::Webhook, HOUR);
    assert!(is_flushed(&notifier).await);
    fire(&notifier, &["first"]);
    assert!(!is_flushed(&notifier).await);
    let harness = Harness::new();
    let test = async {
        let request = server.next_request().await;
        assert!(!is_flushed(&notifier).await);
        request.respond(StatusCode::OK);
        notifier.flush().await;
    };
    harness.run(&notifier, test).await;
    assert_eq!(harness.metric(DELIVERED).await, Some(1.0));
}
