//! Tests the `mirrormaker` plugin with real MirrorMaker 2 between two clusters.

use lagline_rig::{Kafka, KafkaOptions, Lagline, Process, Scrape, built, wait_until};
use serde_json::Value;

use crate::Case;
use crate::lag_command::run;
use crate::restarts::stop;

const GROUP: &str = "mirrormaker.a";

fn firing(lagline: &Lagline) -> Vec<String> {
    let (_, list) = lagline.api("clusters/a/alerts");
    let on_group = |alert: &&Value| alert["state"] == "firing" && alert["labels"]["consumergroup"] == GROUP;
    list["alerts"]
        .as_array()
        .unwrap()
        .iter()
        .filter(on_group)
        .map(|alert| alert["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn lag_is_right_while_mirrormaker_runs_is_killed_and_resumes() {
    let [source, target] = [(); 2].map(|()| Kafka::start(KafkaOptions::default()));
    let case = Case::on(&source, "mirrored").topic(&[100, 50, 0]);
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: String| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    };
    let (a, b) = (source.address(1), target.address(1));
    // The timeouts let the second MirrorMaker take over from the killed one without waiting five minutes.
    let properties = write(
        "mm2.properties",
        format!(
            "clusters=a,b\na.bootstrap.servers={a}\nb.bootstrap.servers={b}\na->b.enabled=true\na->b.topics=mirrored.*
            b->a.emit.heartbeats.enabled=false\nreplication.factor=1\noffset.storage.replication.factor=1
            config.storage.replication.factor=1\nstatus.storage.replication.factor=1\noffset.storage.partitions=3
            checkpoints.topic.replication.factor=1\nheartbeats.topic.replication.factor=1
            offset-syncs.topic.replication.factor=1\nsync.topic.acls.enabled=false\nb.offset.flush.interval.ms=1000
            b.scheduled.rebalance.max.delay.ms=0\nb.session.timeout.ms=10000\nb.plugin.discovery=service_load"
        ),
    );
    let start_mirrormaker =
        || source.program("mirrormaker", "org.apache.kafka.connect.mirror.MirrorMaker", &[&properties]);
    let config = write(
        "lagline.yaml",
        format!(
            "kafka: {{timeout: 90s}}
collect: {{interval: 500ms}}
status: {{window: 8s}}
rate: {{window: 3s}}
clusters:
  - name: a
    kafka.server: '{a}'
    plugins: [mirrormaker: {{topics: 'mirrored.*', target: b}}, alert]
    plugin.input: {{mirrormaker: {{offsets: 'kafka:b/mm2-offsets.a.internal'}}}}
    plugin.input-interval: 500ms
  - name: b
    kafka.server: '{b}'
    group.filter: ^nothing$
    topic.filter: ^a.mirrored$
"
        ),
    );
    let config = format!("--config={config}");
    let home = folder.path().to_str().unwrap();
    let start_lagline = || Lagline::start(&[&config], &[("XDG_STATE_HOME", home)]);
    let wait_for_lags = |lagline: &Lagline, lags: [f64; 3]| {
        lagline.scrape_until(&format!("the lags {lags:?}"), |scrape| scrape.lags(GROUP) == lags.map(Some))
    };
    let copied = || target.admin().list_offsets("a.mirrored", 3, -1);

    // lagline starts before the offsets topic exists.
    let lagline = start_lagline();
    let mirrormaker = start_mirrormaker();
    wait_for_lags(&lagline, [0.0; 3]);
    assert_eq!(copied(), [100, 50, 0]);
    // The default rules page only for a group that lagline has seen consume, which takes a known rate.
    let rate = |scrape: &Scrape| scrape.of_group("lagline_consumed_offsets_per_second", GROUP);
    lagline.scrape_until("a rate", |scrape| rate(scrape).is_some());
    case.produce(&[20, 0, 0]);
    let commit = |scrape: &Scrape| {
        scrape.get("kafka_consumergroup_current_offset", &[("consumergroup", GROUP), ("partition", "0")])
    };
    lagline.scrape_until("the next flush", |scrape| commit(scrape) == Some(120.0));
    wait_for_lags(&lagline, [0.0; 3]);
    assert_eq!(copied(), [120, 50, 0]);
    let group = lagline.api_until(&format!("clusters/a/groups/{GROUP}"), |group| group["status"] == "ok");
    assert_eq!(group["type"], "external");

    mirrormaker.signal("KILL");
    drop(mirrormaker);
    case.produce(&[1_000, 500, 45]);
    wait_for_lags(&lagline, [1_000.0, 500.0, 45.0]);
    wait_until("the alert", || firing(&lagline) == ["KafkaConsumerStuck"]);
    assert!(lagline.scrape().of_group("lagline_lag_seconds", GROUP) > Some(5.0));
    stop(lagline, "TERM");
    let lagline = start_lagline();
    wait_for_lags(&lagline, [1_000.0, 500.0, 45.0]);
    assert_eq!(firing(&lagline), ["KafkaConsumerStuck"]);
    // MirrorMaker has stored nothing for a topic that is created while it is down.
    let _late = Case::on(&source, "mirrored-late").topic(&[7]);
    let late = [("consumergroup", GROUP), ("topic", "mirrored-late")];
    lagline.scrape_until("the new topic's lag", |scrape| scrape.get("kafka_consumergroup_lag", &late) == Some(7.0));

    let gate = ["lag", GROUP, &config, "--cluster=a", "--max-lag=0"];
    let (status, table, _) = run(&gate);
    assert!(status == 3 && table.contains("1000"), "{status} {table}");
    let mut cutover = Process::start(built("lagline"), |lagline| lagline.env_clear().args(gate).arg("--wait=3m"));
    let _mirrormaker = start_mirrormaker();
    assert!(cutover.wait().success(), "{}", cutover.log());
    assert_eq!(copied(), [1_120, 550, 45]);
    assert_eq!(target.admin().list_offsets("a.mirrored-late", 1, -1), [7]);
    lagline.scrape_until("no lag", |scrape| scrape.of_group("lagline_group_lag_offsets", GROUP) == Some(0.0));
    wait_until("the alert to resolve", || firing(&lagline).is_empty());
}
