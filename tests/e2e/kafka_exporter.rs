//! Tests lagline as a replacement for kafka_exporter: its output, its Helm chart's command line, and Strimzi's.
//!
//! With `KAFKA_EXPORTER` set to that program's path, the golden files are first rewritten from its output.

use std::collections::BTreeSet;
use std::path::Path;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Lagline, Process, Scrape, built, free_address, http_get, wait_for};

use crate::Case;
use crate::secured_broker::{PASSWORD, SECURED, SecuredCase, file, server};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/golden");
const STRIMZI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/strimzi/kafka_exporter_run.sh");

/// Returns the Kafka series, and the `TYPE` lines of the Kafka and process metrics.
fn comparable(text: &str, broker: &str) -> BTreeSet<String> {
    let kept =
        |line: &&str| ["kafka_", "# TYPE kafka_", "# TYPE process_"].iter().any(|prefix| line.starts_with(prefix));
    let lines = text.lines().filter(kept).filter(|line| !line.starts_with("kafka_exporter_build_info"));
    lines.map(|line| line.replace(broker, "BROKER")).collect()
}

fn golden(name: &str, flags: &[&str], broker: &str) -> BTreeSet<String> {
    let path = format!("{GOLDEN}/{name}.txt");
    if let Some(program) = std::env::var_os("KAFKA_EXPORTER") {
        let address = free_address();
        // Without --concurrent.enable, kafka_exporter sometimes loses its last series.
        let own = ["--concurrent.enable", &format!("--web.listen-address={address}")];
        let _running = Process::start(program, |command| command.args(flags).args(own));
        let body = wait_for("kafka_exporter", || http_get(&format!("http://{address}/metrics"), &[])).into_body();
        let lines = comparable(&String::from_utf8(body).unwrap(), broker);
        std::fs::write(&path, lines.into_iter().map(|line| line + "\n").collect::<String>()).unwrap();
    }
    std::fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect()
}

/// Returns the lines that only kafka_exporter has, then those that only lagline has, without the labels that all share.
fn differences(theirs: &BTreeSet<String>, ours: &BTreeSet<String>) -> Vec<String> {
    let marked = theirs
        .difference(ours)
        .map(|line| format!("-{line}"))
        .chain(ours.difference(theirs).map(|line| format!("+{line}")));
    let shorter = |line: String| {
        line.replace("kafka_consumergroup_", "").replace("consumergroup=\"gold-", "").replace("\",env=\"test\"", "")
    };
    marked.map(shorter).map(|line| line.replace(",topic=\"gold\"", "").replace('"', "")).collect()
}

#[test]
fn the_series_equal_kafka_exporters_except_for_the_listed_differences() {
    let mut case = Case::on(&SECURED.kafka, "gold").topic(&[10, 20]);
    case.admin.create_topics(&["gold-old", "gold-unread", "gold-hidden"], 1);
    case.admin.delete_records_before("gold", 1, 5);
    let commits = [
        ("empty", &[1, 2][..]),
        ("live", &[3, 6]),
        ("848", &[4, 7]),
        ("half", &[5]),
        ("ahead", &[12, 20]),
        ("secret", &[0, 0]),
    ];
    let [_, live, consumer, ..] = commits.map(|(suffix, offsets)| case.group(suffix, offsets));
    case.admin.commit(&live, "gold-old", &[0]);
    case.admin.commit("gold-only-hidden", "gold-hidden", &[0]);
    let members = [(&live, Protocol::Classic), (&consumer, Protocol::Consumer)];
    let _members = members.map(|(group, protocol)| consume(&case.direct, group, "gold", protocol, Pace::Stuck));
    let watcher = case.lagline(&["--metrics.detail=member"]);
    watcher.scrape_until("both members", |scrape| scrape.all("lagline_member_lag_offsets", &[]).len() == 2);

    let server = format!("--kafka.server={}", case.direct);
    let filters =
        ["--topic.filter=^gold", "--topic.exclude=hidden", "--group.filter", r"^\Qgold-\E", "--group.exclude=secret$"];
    let flags =
        [&filters[..], &[&server, "--kafka.labels=env=test,stray", "--topic.workers=5", "--refresh.metadata=1m30s"]]
            .concat();
    let ours = |more: &[&str]| {
        let lagline = Lagline::start(&[&flags, more].concat(), &[]);
        let scrape = lagline.scrape_until("a snapshot", |scrape| scrape.one("kafka_brokers").is_some());
        assert_eq!(lagline.process.log().matches("have no effect: --refresh.metadata, --topic.workers\n").count(), 1);
        comparable(&scrape.text, &case.direct)
    };

    let theirs = golden("kafka_exporter-1.9.0", &flags, &case.direct);
    let never_negative_and_848 = [
        "-lag_sum{ahead} -2",
        "-lag{ahead,partition=0} -2",
        "-members{848} 0",
        "+lag_sum{ahead} 0",
        "+lag{ahead,partition=0} 0",
        "+members{848} 1",
    ];
    let with_markers = ours(&["--compat.uncommitted-markers"]);
    assert_eq!(differences(&theirs, &with_markers), never_negative_and_848);
    let markers = ["-current_offset_sum{half} 4", "-current_offset{half,partition=1} -1", "-lag{half,partition=1} -1"];
    assert_eq!(differences(&with_markers, &ours(&[])), [&markers[..], &["+current_offset_sum{half} 5"]].concat());

    // With --no-offset.show-all, kafka_exporter ignores the topic filters.
    let theirs =
        golden("kafka_exporter-1.9.0-no-show-all", &[&flags[..], &["--no-offset.show-all"]].concat(), &case.direct);
    let mut found = differences(&theirs, &ours(&["--no-offset.show-all"]));
    assert_eq!(found.extract_if(.., |line| line.starts_with('-') && line.contains("topic=gold-hidden")).count(), 4);
    assert_eq!(found, never_negative_and_848);
}

#[test]
fn the_helm_charts_command_line_works() {
    let secured = SecuredCase::new("helm");
    let mount = tempfile::tempdir().unwrap();
    std::fs::copy(file("broker-ca.pem"), mount.path().join("ca.crt")).unwrap();
    let line = format!(
        "--verbosity=0\n--log.enable-sarama\n{}\n--kafka.version=3.9.0\n--tls.enabled\n--tls.ca-file={mount}/ca.crt\n\
         --tls.cert-file={mount}/tls.crt\n--tls.key-file={mount}/tls.key\n--tls.server-name=broker.test\n--sasl.enabled\n\
         --sasl.handshake=false\n--sasl.username=alice\n--sasl.password={PASSWORD}\n--sasl.mechanism=scram-sha512\n\
         --sasl.service-name=\n--sasl.kerberos-config-path=/kerberos.conf\n--sasl.realm=\n--sasl.keytab-path=/kerberos.keytab\n\
         --sasl.kerberos-auth-type=\n--server.tls.ca-file=/ca.crt\n--server.tls.cert-file=/tls.crt\n\
         --server.tls.key-file=/tls.key\n--server.tls.mutual-auth-enabled=false",
        server("SASL"),
        mount = mount.path().display()
    );
    let lagline = Lagline::start(&Vec::from_iter(line.lines()), &[]);
    secured.expect_lag(&lagline);
    assert_eq!(["/", "/healthz", "/any/path", "/api/v2"].map(|path| lagline.status(path)), [200, 200, 200, 404]);
    assert_eq!(lagline.get("/healthz", &[]).body(), b"ok");
}

#[test]
fn strimzis_command_line_and_its_entry_point_work() {
    let mut secured = SecuredCase::new("strimzi");
    let mounts = tempfile::tempdir().unwrap();
    let left_out = secured.0.group("console", &[0]);
    let files = [
        ("stranger-ca.pem", "cluster-ca-certs/clients-ca.crt"),
        ("broker-ca.pem", "cluster-ca-certs/cluster-ca.crt"),
        ("client.pem", "kafka-exporter-certs/kafka-exporter.crt"),
        ("client.key", "kafka-exporter-certs/kafka-exporter.key"),
    ];
    let [_, ca, certificate, key] = files.map(|(from, to)| {
        let to = mounts.path().join(to);
        std::fs::create_dir_all(to.parent().unwrap()).and_then(|()| std::fs::copy(file(from), &to)).unwrap();
        to.display().to_string()
    });
    let line = format!(
        "--group.filter=.* --topic.filter=.* --group.exclude=console$ --tls.enabled --tls.ca-file={ca} --tls.cert-file={certificate} \
         --tls.key-file={key} {} --log.enable-sarama --offset.show-all --verbosity=1 --kafka.version=4.3.1",
        server("MUTUAL")
    );
    secured.expect_lag(&Lagline::start(&Vec::from_iter(line.split(' ')), &[]));

    let address = free_address();
    let path = format!("{}:/usr/bin:/bin", built("lagline").parent().unwrap().display());
    let environment = [
        ("PATH", &*path),
        ("LAGLINE_WEB_LISTEN_ADDRESS", &address),
        ("KAFKA_EXPORTER_MOUNTS", mounts.path().to_str().unwrap()),
        ("KAFKA_EXPORTER_KAFKA_SERVER", SECURED.kafka.listener("MUTUAL")),
        ("KAFKA_EXPORTER_KAFKA_VERSION", "4.3.1"),
        ("KAFKA_EXPORTER_GROUP_REGEX", "^strimzi-| \"$(x)\""),
        ("KAFKA_EXPORTER_TOPIC_REGEX", ".*"),
        ("KAFKA_EXPORTER_GROUP_EXCLUDE_REGEX", "console$"),
        ("KAFKA_EXPORTER_OFFSET_SHOW_ALL", "false"),
        ("KAFKA_EXPORTER_LOGGING", "1"),
        ("KAFKA_EXPORTER_ENABLE_SARAMA", "true"),
    ];
    let mut container = Process::start(STRIMZI, |command| command.env_clear().envs(environment));
    let scrape = wait_for("a snapshot", || {
        let scrape =
            Scrape::parse(String::from_utf8(http_get(&format!("http://{address}/metrics"), &[])?.into_body()).unwrap());
        scrape.one("kafka_broker_info").map(|_| scrape)
    });
    assert_eq!([scrape.lags(&secured.1), scrape.lags(&left_out)], [[Some(6.0)], [None]]);
    let page = http_get(&format!("http://{address}/"), &[]).unwrap().into_body();
    assert!(!String::from_utf8(page).unwrap().contains("<script"));
    for path in ["api/v1/instances", &format!("api/v1/scale/{}", secured.1), "api/v1/clusters/default/groups"] {
        assert_eq!(http_get(&format!("http://{address}/{path}"), &[]).unwrap().status(), 404, "{path}");
    }
    container.signal("TERM");
    assert!(container.wait().success() && container.log().contains("DEBUG") && !container.log().contains("WARN"));
}

/// Runs the Strimzi entry point against the secured broker. `authorities` lists each file of the CA folder with the CAs
/// that it holds.
fn start_in_strimzi(mounts: &Path, authorities: &[(&str, &[&str])], variables: &[(&str, &str)]) -> Lagline {
    let identity = mounts.join("kafka-exporter-certs");
    std::fs::create_dir(&identity).unwrap();
    std::fs::copy(file("client.pem"), identity.join("kafka-exporter.crt")).unwrap();
    std::fs::copy(file("client.key"), identity.join("kafka-exporter.key")).unwrap();
    std::fs::create_dir(mounts.join("cluster-ca-certs")).unwrap();
    for (name, held) in authorities {
        mount_authorities(mounts, name, held);
    }
    let path = format!("{}:/usr/bin:/bin", built("lagline").parent().unwrap().display());
    let environment = [
        ("PATH", &*path),
        ("KAFKA_EXPORTER_MOUNTS", mounts.to_str().unwrap()),
        ("KAFKA_EXPORTER_KAFKA_SERVER", SECURED.kafka.listener("MUTUAL")),
        ("KAFKA_EXPORTER_TOPIC_REGEX", "^none$"),
        ("KAFKA_EXPORTER_GROUP_REGEX", "^none$"),
    ];
    let flags = ["--collect.interval=200ms"];
    Lagline::start_from(Path::new(STRIMZI), free_address(), &flags, &[&environment[..], variables].concat())
}

fn mount_authorities(mounts: &Path, name: &str, held: &[&str]) {
    let pems = Vec::from_iter(held.iter().map(|ca| std::fs::read_to_string(file(&format!("{ca}-ca.pem"))).unwrap()));
    std::fs::write(mounts.join("cluster-ca-certs").join(name), pems.join("\n")).unwrap();
}

fn wait_until_up(lagline: &Lagline) {
    lagline.scrape_until("a trusted broker", |scrape| scrape.one("lagline_up") == Some(1.0));
}

#[test]
fn in_strimzi_only_the_cluster_ca_is_trusted_and_its_renewal_is_followed() {
    let mounts = tempfile::tempdir().unwrap();
    let authorities: [(_, &[_]); 2] = [("cluster-ca.crt", &["stranger"]), ("clients-ca.crt", &["broker"])];
    let lagline = start_in_strimzi(mounts.path(), &authorities, &[]);
    lagline.wait_for_log("certificate");
    assert_eq!(lagline.fresh().one("lagline_up"), Some(0.0));

    mount_authorities(mounts.path(), "cluster-ca.crt", &["stranger", "broker"]);
    wait_until_up(&lagline);
}

#[test]
fn in_strimzi_before_0_51_the_old_cluster_ca_is_trusted_too_and_the_page_can_be_enabled() {
    let mounts = tempfile::tempdir().unwrap();
    let authorities: [(_, &[_]); 2] = [("ca.crt", &["stranger"]), ("ca-2026-01-01T00-00-00Z.crt", &["broker"])];
    let lagline = start_in_strimzi(mounts.path(), &authorities, &[("LAGLINE_WEB_PAGE", "true")]);
    wait_until_up(&lagline);
    assert!(String::from_utf8(lagline.get("/", &[]).into_body()).unwrap().contains("<script"));
    assert_eq!(lagline.api("instances").0, 200);
}
