//! The text of a scrape, for snapshots from the simulated cluster.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::cycle::PhaseTimes;
use lagline_engine::decisions::{Change, Decisions, Edit, Owner};
use lagline_engine::sim::{self, World};
use lagline_engine::snapshot::Snapshot;
use lagline_export::prometheus::{Encoding, scrape};
use lagline_export::{Board, View};

const STALE_AFTER: Duration = Duration::from_secs(60);

fn board_with(snapshot: Snapshot, began: Instant) -> Board {
    let board = Board::new(STALE_AFTER);
    board.publish(began, Arc::new(snapshot), PhaseTimes::default());
    board
}

async fn text(view: View, markers: bool) -> String {
    String::from_utf8(scrape(view, Encoding::Plain, markers).await.unwrap().concat()).unwrap()
}

async fn lines_with(part: &str, snapshot: Snapshot, markers: bool) -> Vec<String> {
    let text = text(board_with(snapshot, Instant::now()).view(), markers).await;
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
        r#"lagline_uncommitted_partitions{consumergroup="g",topic="t"} 1"#,
        r#"lagline_unknown_partitions{consumergroup="g",topic="t"} 0"#,
    ];
    let mut lines = lines_with(r#"consumergroup="g","#, sim::snapshot(half_committed), false).await;
    lines.retain(|line| line.contains("topic="));
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn markers_are_kafka_exporters() {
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
    lines.retain(|line| ["_lag", "_offsets{", "unknown", "leader{"].iter().any(|part| line.contains(part)));
    assert_eq!(lines, [r#"lagline_unknown_partitions{consumergroup="g",topic="t"} 1"#]);
}

#[tokio::test]
async fn names_and_labels_stay_text() {
    let mut snapshot = sim::snapshot(|world| _ = world.topic("t", &[10]).commit("a\"b\\c\nd} 1", "t", 0, 4));
    let set =
        |name: &str| Edit { owner: Owner::Topic(0), change: Change::Set { name: name.into(), value: "\"".into() } };
    snapshot.apply(Decisions { cuts: vec![], edits: vec![set("zone"), set("app")] }).unwrap();
    assert_eq!(
        lines_with("kafka_consumergroup_lag{", snapshot, false).await,
        [r#"kafka_consumergroup_lag{app="\"",consumergroup="a\"b\\c\nd} 1",partition="0",topic="t",zone="\""} 6"#]
    );
}

#[tokio::test]
async fn the_help_says_that_lag_counts_offsets() {
    let help = lines_with("# HELP", sim::snapshot(half_committed), false).await;
    let about_lag: Vec<_> = help.iter().filter(|line| line.split(' ').nth(2).unwrap().contains("_lag")).collect();
    assert_eq!(about_lag.len(), 4);
    assert!(about_lag.iter().all(|line| line.contains("offsets") && line.contains("records")), "{about_lag:?}");
}

#[tokio::test]
async fn a_stale_snapshot_leaves_only_its_age() {
    let began = Instant::now();
    let board = board_with(sim::snapshot(half_committed), began);
    board.fail(began, false);
    let last_fresh = text(board.view_at(began + STALE_AFTER), false).await;
    assert!(last_fresh.contains("kafka_consumergroup_lag{") && last_fresh.contains("\nlagline_up 0\n"));
    let stale = text(board.view_at(began + STALE_AFTER + Duration::from_secs(1)), false).await;
    assert!(!stale.contains("topic=") && stale.contains("\nlagline_snapshot_age_seconds 61\n"), "{stale}");
}

#[tokio::test]
async fn gzip_is_one_member_with_the_plain_text() {
    let began = Instant::now();
    let board = board_with(sim::snapshot(|world| _ = world.topic("wide", &[7; 2000])), began);
    for age in [1, 2, 61] {
        let view = || board.view_at(began + Duration::from_secs(age));
        let compressed = scrape(view(), Encoding::Gzip, false).await.unwrap().concat();
        let mut unpacked = String::new();
        flate2::read::GzDecoder::new(&compressed[..]).read_to_string(&mut unpacked).unwrap();
        assert_eq!(unpacked, text(view(), false).await);
    }
}
