//! The text of a scrape, for snapshots from the simulated cluster.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::collect::PhaseTimes;
use lagline_engine::decisions::{Change, Decisions, Edit, NewGauge, Owner};
use lagline_engine::model::Snapshot;
use lagline_engine::sim::{self, Monitor, World};
use lagline_export::catalogue::{Detail, Scheme, Selection};
use lagline_export::instruments::Instruments;
use lagline_export::prometheus::{Encoding, ScrapedCluster, scrape};
use lagline_export::{CycleStatus, Published, PublishedSnapshot};

const STALE_AFTER: Duration = Duration::from_secs(60);

/// The published value after one successful cycle.
fn publish(snapshot: Snapshot, began: Instant) -> Published {
    let status = CycleStatus {
        cycles: 1,
        last_cycle_began: Some(began),
        some_broker_responded: true,
        cycle_time: Some(Duration::ZERO),
        phase_times: Some(PhaseTimes::default()),
        collected_at_unix: Some(Duration::from_millis(snapshot.taken_at_unix_ms + snapshot.collected_in_ms)),
        ..CycleStatus::default()
    };
    let snapshot = Some(PublishedSnapshot::new(Arc::new(snapshot), began));
    Published { snapshot, status, ..Published::empty(STALE_AFTER) }
}

/// Leaves out the metrics that change from one scrape to the next.
fn steady() -> Selection {
    Selection { exclude: regex::Regex::new("^process_").ok(), ..Selection::default() }
}

async fn body(published: &Published, now: Instant, selection: Selection, encoding: Encoding) -> Vec<u8> {
    let cluster = ScrapedCluster {
        published: Arc::new(published.clone()),
        instruments: Instruments::new(),
        selection: Arc::new(selection),
        now,
    };
    scrape(vec![cluster], encoding).await.unwrap().concat()
}

async fn text(published: &Published, now: Instant, markers: bool) -> String {
    String::from_utf8(body(published, now, Selection { markers, ..steady() }, Encoding::Plain).await).unwrap()
}

async fn decompressed_text(published: &Published, now: Instant) -> String {
    let compressed = body(published, now, steady(), Encoding::Gzip).await;
    let mut text = String::new();
    flate2::read::GzDecoder::new(&compressed[..]).read_to_string(&mut text).unwrap();
    text
}

async fn lines_with(part: &str, snapshot: Snapshot, markers: bool) -> Vec<String> {
    let now = Instant::now();
    let text = text(&publish(snapshot, now), now, markers).await;
    text.split('\n').filter(|line| line.contains(part)).map(str::to_owned).collect()
}

fn half_committed(world: &mut World) {
    world.topic("t", &[10, 10]).commit("g", "t", 0, 4);
}

#[tokio::test]
async fn an_uncommitted_partition_has_no_series() {
    let expected = [
        r#"kafka_consumergroup_current_offset{consumergroup="g",partition="0",topic="t"} 4"#,
        r#"kafka_consumergroup_current_offset_sum{consumergroup="g",topic="t"} 4"#,
        r#"kafka_consumergroup_lag{consumergroup="g",partition="0",topic="t"} 6"#,
        r#"kafka_consumergroup_lag_sum{consumergroup="g",topic="t"} 6"#,
        r#"lagline_lag_offsets{consumergroup="g",topic="t"} 6"#,
        r#"lagline_ahead_offsets{consumergroup="g",topic="t"} 0"#,
        r#"lagline_lost_offsets{consumergroup="g",topic="t"} 0"#,
        r#"lagline_stuck_partitions{consumergroup="g",topic="t"} 0"#,
        r#"lagline_unchecked_partitions{consumergroup="g",topic="t"} 0"#,
        r#"lagline_uncommitted_partitions{consumergroup="g",topic="t"} 1"#,
        r#"lagline_unknown_partitions{consumergroup="g",topic="t"} 0"#,
        r#"lagline_assigned_members{consumergroup="g",topic="t"} 0"#,
        r#"lagline_assigned_partitions{consumergroup="g",topic="t"} 0"#,
    ];
    let mut lines = lines_with(r#"consumergroup="g","#, sim::snapshot(half_committed), false).await;
    lines.retain(|line| line.contains("topic=") && !line.contains("second") && !line.contains("status"));
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn markers_are_written_as_kafka_exporter_writes_them() {
    let snapshot = sim::snapshot(|world| {
        half_committed(world);
        world.topic("never-committed", &[5]).member("g", "m", "never-committed", &[0]);
    });
    let expected = [
        r#"kafka_consumergroup_members{consumergroup="g"} 1"#,
        r#"kafka_consumergroup_current_offset{consumergroup="g",partition="0",topic="t"} 4"#,
        r#"kafka_consumergroup_current_offset{consumergroup="g",partition="1",topic="t"} -1"#,
        r#"kafka_consumergroup_current_offset_sum{consumergroup="g",topic="t"} 3"#,
        r#"kafka_consumergroup_lag{consumergroup="g",partition="0",topic="t"} 6"#,
        r#"kafka_consumergroup_lag{consumergroup="g",partition="1",topic="t"} -1"#,
        r#"kafka_consumergroup_lag_sum{consumergroup="g",topic="t"} 6"#,
    ];
    let mut lines = lines_with("{consumergroup=", snapshot, true).await;
    lines.retain(|line| line.starts_with("kafka_"));
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn an_unknown_lag_is_never_zero() {
    let snapshot = sim::snapshot(|world| world.topic("t", &[10]).commit("g", "t", 0, 4).log("t", 0).leader = None);
    let mut lines = lines_with("{", snapshot, true).await;
    lines.retain(|line| {
        ["_lag", "_offsets{", "_seconds{c", "_per_second", "unknown", "leader{"].iter().any(|part| line.contains(part))
    });
    let expected = [
        r#"lagline_status{consumergroup="g",status="unknown",topic="t"} 1"#,
        r#"lagline_group_status{consumergroup="g",status="unknown"} 1"#,
        r#"lagline_unknown_partitions{consumergroup="g",topic="t"} 1"#,
    ];
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn special_characters_in_names_and_labels_are_escaped() {
    let mut snapshot = Arc::new(sim::snapshot(|world| _ = world.topic("t", &[10]).commit("a\"b\\c\nd} 1", "t", 0, 4)));
    let set = |name: &str| Edit {
        owners: vec![Owner::Topic(0)],
        change: Change::Set { name: name.into(), value: "\"".into() },
    };
    let points = vec![(vec![("team".to_owned(), "a\"\n".to_owned())], f64::NEG_INFINITY)];
    let gauges = vec![NewGauge { name: "mine".to_owned(), help: "a\\\nup 0".to_owned(), points }];
    Decisions { edits: vec![set("zone"), set("app")], gauges, ..Decisions::default() }.apply(&mut snapshot).unwrap();
    let snapshot = Arc::unwrap_or_clone(snapshot);
    assert_eq!(
        lines_with("mine", snapshot.clone(), false).await,
        [r"# HELP mine a\\\nup 0", "# TYPE mine gauge", r#"mine{team="a\"\n"} -Inf"#]
    );
    assert_eq!(
        lines_with("kafka_consumergroup_lag{", snapshot, false).await,
        [r#"kafka_consumergroup_lag{app="\"",consumergroup="a\"b\\c\nd} 1",partition="0",topic="t",zone="\""} 6"#]
    );
}

#[tokio::test]
async fn the_help_says_that_lag_counts_offsets() {
    let help = lines_with("# HELP", sim::snapshot(half_committed), false).await;
    let about_lag: Vec<_> = help
        .iter()
        .filter(|line| line.split(' ').nth(2).is_some_and(|name| name.contains("_lag") && !name.contains("seconds")))
        .collect();
    assert_eq!(about_lag.len(), 4);
    assert!(about_lag.iter().all(|line| line.contains("offsets") && line.contains("records")), "{about_lag:?}");
}

#[tokio::test]
async fn a_stale_snapshot_leaves_only_its_age() {
    let began = Instant::now();
    let mut published = publish(sim::snapshot(half_committed), began);
    published.status.some_broker_responded = false;
    let last_fresh = text(&published, began + STALE_AFTER, false).await;
    assert!(last_fresh.contains("kafka_consumergroup_lag{") && last_fresh.contains("\nlagline_up 0\n"));
    let stale = text(&published, began + STALE_AFTER + Duration::from_secs(1), false).await;
    assert!(!stale.contains("topic=") && stale.contains("\nlagline_snapshot_age_seconds 61\n"), "{stale}");
}

#[tokio::test]
async fn lagline_up_is_zero_once_the_last_cycle_is_stale() {
    let began = Instant::now();
    let published = publish(sim::snapshot(half_committed), began);
    for (age, up) in [(STALE_AFTER, 1), (STALE_AFTER + Duration::from_secs(1), 0)] {
        let scrape = text(&published, began + age, false).await;
        assert!(scrape.contains(&format!("\nlagline_up {up}\n")), "{scrape}");
    }
}

#[tokio::test]
async fn gzip_is_one_member_with_the_plain_text() {
    let began = Instant::now();
    let published = publish(sim::snapshot(|world| _ = world.topic("wide", &[7; 2000])), began);
    for age in [1, 2, 61] {
        let now = began + Duration::from_secs(age);
        assert_eq!(decompressed_text(&published, now).await, text(&published, now, false).await);
    }
}

/// Two cycles of a group whose member gains on a backlog that is two hours old.
fn catching_up() -> Snapshot {
    let mut monitor = Monitor::new(AnalyzerSettings { newest_timestamps: true, ..sim::analyzer_settings() });
    let timestamp = monitor.sim.true_unix_ms() - 7_200_000;
    monitor
        .sim
        .world()
        .topic("t", &[0, 0])
        .commit("g", "t", 0, 0)
        .member("g", "m", "t", &[0])
        .log("t", 0)
        .append([timestamp; 100]);
    monitor.cycle();
    monitor.sim.world().commit("g", "t", 0, 20);
    monitor.cycle()
}

async fn series_of(selection: Selection) -> Vec<String> {
    let now = Instant::now();
    let text = String::from_utf8(body(&publish(catching_up(), now), now, selection, Encoding::Plain).await).unwrap();
    text.lines().filter(|line| !line.starts_with('#')).map(str::to_owned).collect()
}

#[tokio::test]
async fn each_level_has_every_figure_and_detail_chooses_the_levels() {
    let figures = [
        "lag_offsets 80",
        "ahead_offsets 0",
        "lost_offsets 0",
        "lag_seconds 7210",
        "lag_uncertainty_seconds 0",
        "stalled_seconds 0",
        "consumed_offsets_per_second 2",
        "produced_offsets_per_second 0",
        "catch_up_seconds 40",
    ];
    let levels = [
        (Detail::Subscription, "", r#"consumergroup="g",topic="t""#),
        (Detail::Subscription, "group_", r#"consumergroup="g""#),
        (Detail::Member, "member_", r#"client_id="m",consumergroup="g",member_host="/127.0.0.1",member_id="m""#),
        (Detail::Partition, "partition_", r#"consumergroup="g",partition="0",topic="t""#),
    ];
    for detail in [Detail::Subscription, Detail::Member, Detail::Partition] {
        let series = series_of(Selection { detail, ..Selection::default() }).await;
        for (least, level, labels) in levels {
            for figure in
                figures.map(|figure| format!("lagline_{level}{}", figure.replace(' ', &format!("{{{labels}}} "))))
            {
                assert_eq!(series.contains(&figure), least <= detail, "{figure}");
            }
            let status = series.iter().filter(|line| {
                line.starts_with(&format!("lagline_{level}status{{")) && line.contains(r#"status="ok""#)
            });
            assert_eq!(status.count(), usize::from(least <= detail));
        }
    }
}

#[tokio::test]
async fn the_koffset_scheme() {
    let exclude = regex::Regex::new("^process_|^lagline_|_refreshed_(age|duration)").ok();
    let position = r#"{group="g",partition="0",topic="t"}"#;
    let expected = format!(
        r#"koffset_number_of_groups 1
koffset_number_of_group_partitions 1
koffset_group_info{{coordinator="1",group="g",state="STABLE"}} 1
koffset_group_members{{group="g"}} 1
koffset_group_members_assigned{{group="g"}} 1
koffset_latest_offset{{partition="0",topic="t"}} 100
koffset_latest_offset_ts{{partition="0",topic="t"}} 1799992800
koffset_group_offset{position} 20
koffset_group_offset_interpolated_ts{position} 1799992800
koffset_group_offset_observed_ts{position} 1800000010
koffset_group_lag{position} 80
koffset_group_lag_seconds{position} 7210
koffset_group_offset_stale_seconds{position} 0
koffset_group_velocity_records_per_sec{position} 2
koffset_group_catchup_eta_seconds{position} 40
koffset_refreshed_ts 1800000010"#
    );
    assert_eq!(
        series_of(Selection { schemes: vec![Scheme::Koffset], exclude, ..Selection::default() }).await.join("\n"),
        expected
    );
}

#[tokio::test]
async fn the_kafka_lag_exporter_scheme() {
    let position = r#"{client_id="m",cluster_name="sim",consumer_id="m",group="g",member_host="/127.0.0.1",partition="0",topic="t"}"#;
    let expected = format!(
        r#"kafka_partition_latest_offset{{cluster_name="sim",partition="0",topic="t"}} 100
kafka_partition_earliest_offset{{cluster_name="sim",partition="0",topic="t"}} 0
kafka_consumergroup_group_offset{position} 20
kafka_consumergroup_group_lag{position} 80
kafka_consumergroup_group_lag_seconds{position} 7210
kafka_consumergroup_group_max_lag{{cluster_name="sim",group="g"}} 80
kafka_consumergroup_group_max_lag_seconds{{cluster_name="sim",group="g"}} 7210
kafka_consumergroup_group_sum_lag{{cluster_name="sim",group="g"}} 80
kafka_consumergroup_group_topic_sum_lag{{cluster_name="sim",group="g",topic="t"}} 80
kafka_consumergroup_poll_time_ms{{cluster_name="sim"}} 0"#
    );
    let selection = Selection {
        schemes: vec![Scheme::KafkaLagExporter],
        exclude: regex::Regex::new("^process_|^lagline_").ok(),
        ..Selection::default()
    };
    assert_eq!(series_of(selection).await.join("\n"), expected);
}

#[test]
fn no_plugin_can_take_the_name_of_a_metric_in_the_catalogue() {
    let reference = lagline_export::catalogue::reference(&[]);
    let names: Vec<_> = reference.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    assert!(names.len() > 50);
    for name in names {
        assert!(lagline_engine::decisions::check_gauge_name(name).is_err(), "{name}");
    }
}

#[tokio::test]
async fn a_snapshot_large_enough_for_several_threads_has_every_line_and_the_same_order() {
    let of_partitions = |count| {
        sim::snapshot(|world| {
            world.topic("t", &vec![10_000; count as usize]);
            for number in 0..count {
                world.commit("g", "t", number, number.into());
            }
        })
    };
    let now = Instant::now();
    let large = decompressed_text(&publish(of_partitions(5_000), now), now).await;

    let starting = |start| Vec::from_iter(large.lines().filter(|line| line.starts_with(start)));
    assert_eq!(starting("# TYPE "), lines_with("# TYPE ", of_partitions(2), false).await);
    let lag = |number| {
        format!(r#"kafka_consumergroup_lag{{consumergroup="g",partition="{number}",topic="t"}} {}"#, 10_000 - number)
    };
    assert_eq!(starting("kafka_consumergroup_lag{"), Vec::from_iter((0..5_000).map(lag)));
}

#[tokio::test]
async fn a_scrape_that_reuses_unchanged_metrics_equals_one_rendered_afresh() {
    let mut monitor = Monitor::new(sim::analyzer_settings());
    monitor.sim.world().topic("t", &[5, 5]).commit("a", "t", 0, 1);
    let changes: [fn(&mut World); 4] = [
        |world| world.log("t", 1).leader = Some(1),
        |world| _ = world.commit("a", "t", 0, 2),
        |world| world.groups = [("b".to_owned(), world.group("a").clone())].into(),
        |world| world.group("b").commits = [(("t".to_owned(), 1), 2)].into(),
    ];
    let unchanged_sections = Arc::default();
    for change in changes {
        change(&mut monitor.sim.world());
        for _ in 0..3 {
            let now = Instant::now();
            let published =
                Published { unchanged_sections: Arc::clone(&unchanged_sections), ..publish(monitor.cycle(), now) };
            assert_eq!(decompressed_text(&published, now).await, text(&published, now, false).await);
        }
    }
}
