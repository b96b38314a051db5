//! The analysis gives the same result on one thread as on several.

use fastrand::Rng;
use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::model::Snapshot;
use lagline_engine::sim::{self, Monitor};

const TOPICS: [&str; 5] = ["a", "b", "c", "d", "e"];
const GROUPS: [&str; 3] = ["x", "y", "z"];

/// Every group reads every topic, so each group's and member's sum has a part from each thread.
fn snapshots(positions_per_thread: usize) -> Vec<Snapshot> {
    let mut monitor = Monitor::new(AnalyzerSettings { positions_per_thread, ..sim::analyzer_settings() });
    for topic in TOPICS {
        monitor.sim.world().topic(topic, &[100; 2]);
        for group in GROUPS {
            monitor.sim.world().member(group, "member", topic, &[0, 1]);
        }
    }
    let mut rng = Rng::with_seed(1);
    let cycle = |_| {
        let mut world = monitor.sim.world();
        for (topic, number) in TOPICS.into_iter().flat_map(|topic| [(topic, 0), (topic, 1)]) {
            world.log(topic, number).end += 10 * rng.u64(..5);
            let end = world.log(topic, number).end;
            for group in GROUPS.into_iter().filter(|_| rng.u8(..4) > 0).collect::<Vec<_>>() {
                world.commit(group, topic, number as i32, (end - 10 * rng.u64(..5)) as i64);
            }
        }
        drop(world);
        monitor.cycle()
    };
    (0..60).map(cycle).collect()
}

#[test]
fn sharing_the_topics_among_threads_changes_no_figure() {
    for (alone, shared) in snapshots(usize::MAX).iter().zip(snapshots(1)) {
        assert_eq!((&alone.positions, &alone.subscriptions), (&shared.positions, &shared.subscriptions));
        assert_eq!(alone.summary, shared.summary);
        // A sum of rates is rounded differently when it is added up in parts.
        let trends = |snapshot: &Snapshot| {
            let all = snapshot
                .groups
                .iter()
                .map(|group| group.trend)
                .chain(snapshot.members.iter().map(|member| member.trend));
            Vec::from_iter(
                all.map(|trend| (trend.status, trend.course, trend.time_lag, trend.stalled, trend.consume_rate)),
            )
        };
        for (alone, shared) in trends(alone).into_iter().zip(trends(&shared)) {
            assert_eq!((alone.0, alone.1, alone.2, alone.3), (shared.0, shared.1, shared.2, shared.3));
            assert!((alone.4.unwrap_or(-1.0) - shared.4.unwrap_or(-1.0)).abs() < 1e-3);
        }
        let kinds =
            |snapshot: &Snapshot| Vec::from_iter(snapshot.groups.iter().map(|group| Some(group.cause.as_ref()?.kind)));
        assert_eq!(kinds(alone), kinds(&shared));
    }
}
