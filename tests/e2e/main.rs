//! Tests the real binary against real servers. All tests are in one test binary because linking is slow.
//!
//! Most tests share one cluster. Each test prefixes its topics and groups with its own name, and has its own client id
//! at the tap, which is the proxy in front of the brokers.

mod acls;
mod alerts;
mod alignment;
mod api;
mod authentication;
mod browser;
mod causes;
mod client_properties;
mod clients;
mod cluster_metrics;
mod clusters;
mod connections;
mod demo;
mod events;
mod fault_suite;
mod group_types;
mod groups;
mod iam;
mod kafka_exporter;
mod kafka_versions;
mod kminion;
mod lag_command;
mod listener;
mod markers;
mod mirrormaker;
mod offset_lag;
mod offsets_topic;
mod otlp;
mod otlp_faults;
mod otlp_to_prometheus;
mod outages;
mod plugin_authoring;
mod plugin_inputs;
mod plugin_limits;
mod plugin_registry;
mod plugins;
mod prometheus;
mod protocol_errors;
mod receiver;
mod recording;
mod release_archive;
mod released;
mod reload;
mod request_counts;
mod restarts;
mod scaling;
mod secured_broker;
mod shards;
mod slo;
mod state_folder;
mod status;
mod tiered_storage;
mod time_lag;
mod tls_certificates;
mod tls_server;
mod trend;
mod verdicts;

use std::sync::LazyLock;

use lagline_rig::tap::TappedClient;
use lagline_rig::traffic::Producer;
use lagline_rig::{Admin, Kafka, KafkaOptions, Lagline};
use serde_json::Value;

static SHARED: LazyLock<Kafka> = LazyLock::new(|| Kafka::start(KafkaOptions { brokers: 3, ..KafkaOptions::default() }));

/// One test's share of a cluster.
struct Case {
    /// The test's name, which is also the name of its first topic and lagline's client id.
    name: &'static str,
    direct: String,
    tapped: String,
    admin: Admin,
    tap: TappedClient,
}

impl Case {
    /// Creates a case on the shared cluster, which is Kafka 4.4 with three brokers.
    fn new(name: &'static str) -> Self {
        Self::on(&SHARED, name)
    }

    fn on(kafka: &Kafka, name: &'static str) -> Self {
        let direct = kafka.address(1).to_owned();
        let tapped = kafka.tap.address(1).to_owned();
        Self { name, direct, tapped, admin: kafka.admin(), tap: kafka.tap.client(name) }
    }

    /// Creates the test's topic, with a partition for each end offset.
    fn topic(mut self, ends: &[i64]) -> Self {
        self.admin.create_topics(&[self.name], ends.len() as i32);
        self.produce(ends);
        self
    }

    fn produce(&self, counts: &[i64]) {
        Producer::new(&self.direct).send(self.name, counts);
    }

    /// Commits on the test's topic, as a group whose id starts with the test's name.
    fn group(&mut self, suffix: &str, offsets: &[i64]) -> String {
        let group = format!("{}-{suffix}", self.name);
        self.admin.commit(&group, self.name, offsets);
        group
    }

    /// Commits on the test's topic, as a group that `broker` coordinates.
    fn group_on(&mut self, broker: i32, offsets: &[i64]) -> String {
        let group = self.admin.group_on(broker, self.name);
        self.admin.commit(&group, self.name, offsets);
        group
    }

    fn lagline(&self, arguments: &[&str]) -> Lagline {
        self.lagline_with(arguments, &[])
    }

    /// Starts a lagline that watches this test's topics and groups through the tap. `arguments` replace the defaults of
    /// the same flag.
    fn lagline_with(&self, arguments: &[&str], environment: &[(&str, &str)]) -> Lagline {
        let Self { name, tapped, .. } = self;
        let defaults = [
            ("--kafka.server=", tapped.clone()),
            ("--kafka.client-id=", name.to_string()),
            ("--kafka.timeout=", "90s".to_owned()),
            ("--collect.interval=", "200ms".to_owned()),
            ("--topic.filter=", format!("^{name}($|-)")),
            ("--group.filter=", format!("^{name}-")),
        ];
        let defaults =
            defaults.into_iter().filter(|(flag, _)| !arguments.iter().any(|argument| argument.starts_with(flag)));
        let all = defaults
            .map(|(flag, value)| format!("{flag}{value}"))
            .chain(arguments.iter().map(|argument| argument.to_string()));
        Lagline::start(&all.collect::<Vec<_>>(), environment)
    }
}

/// Waits until the API shows `group` with this status, and returns the group.
#[track_caller]
fn group_with_status(lagline: &Lagline, group: &str, status: &str) -> Value {
    lagline.api_until(&format!("groups/{group}"), |group| group["status"] == status)
}

/// Waits as [`group_with_status`] does, and fails if the group is `ok` before then.
#[track_caller]
fn never_ok_until(lagline: &Lagline, group: &str, status: &str) -> Value {
    lagline.api_until(&format!("groups/{group}"), |group| {
        assert_ne!(group["status"], "ok", "{group}");
        group["status"] == status
    })
}

/// The name and severity of each alert that fires on `group`, in order.
fn firing_on(lagline: &Lagline, group: &str) -> Vec<String> {
    let alerts = lagline.alerts().into_iter();
    let firing = alerts.filter(|alert| alert["state"] == "firing" && alert["labels"]["consumergroup"] == group);
    firing.map(|alert| format!("{} {}", alert["name"], alert["labels"]["severity"]).replace('"', "")).collect()
}

/// Returns group ids that Kafka accepts and that an output could mishandle. Each is empty or starts with `marker`.
fn awkward_group_ids(marker: &str) -> Vec<String> {
    let odd =
        ["a\"b\\c\nd", "a\"b\\c\\nd", "} 1\n# EOF", " ", "  ", "tab\t\r\u{1b}[31m\0", "<b>/é/😀", "e\u{301}", "é"];
    let long = "x".repeat(30_000);
    odd.into_iter().chain([&*long]).map(|id| format!("{marker}{id}")).chain([String::new()]).collect()
}
