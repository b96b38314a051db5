//! What lag means while all of Kafka responds.

use lagline_engine::collect::{Collector, CollectorSettings, CycleError};
use lagline_engine::model::NameFilter;
use lagline_engine::sim::{self, Request, Sim};
use regex::Regex;

use crate::fixtures::{HEALTHY, OrdersCluster, lags};

#[test]
fn a_busy_group_is_never_understated() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().topic("orders", &[100]).groups.clear();
    cluster.sim.before_each(|_, world| {
        world.log("orders", 0).end += 5;
        let end = world.log("orders", 0).end as i64;
        world.commit("busy", "orders", 0, end - 20);
        Ok(())
    });
    for _ in 0..5 {
        let snapshot = cluster.cycle();
        let position = snapshot.position(0);
        let end = snapshot.partitions[0].bounds.end.unwrap();
        assert!(position.lag.offsets().unwrap() >= 20, "{position:?}");
        assert_eq!(position.lag.offsets(), Some(end - position.commit.unwrap()));
    }
}

#[test]
fn only_the_leaders_of_partitions_with_moved_commits_get_a_refresh() {
    let mut cluster = OrdersCluster::warm();
    let refreshes = |sim: &Sim| {
        sim.requests().into_iter().filter(|request| matches!(request, Request::Refresh(_))).collect::<Vec<_>>()
    };
    assert_eq!(refreshes(&cluster.sim), [Request::Refresh(1), Request::Refresh(2)]);
    cluster.cycle();
    assert_eq!(refreshes(&cluster.sim), []);
    cluster.sim.world().commit("billing", "orders", 1, 8);
    cluster.cycle();
    assert_eq!(refreshes(&cluster.sim), [Request::Refresh(2)]);
}

#[test]
fn a_partition_without_a_commit_has_no_lag() {
    let snapshot = sim::snapshot(|world| _ = world.topic("t", &[10, 10]).commit("g", "t", 0, 4));
    assert_eq!(lags(&snapshot), ["g t/0=6", "g t/1=-"]);
    let totals = snapshot.subscriptions[0].totals;
    assert_eq!((totals.lag(), totals.uncommitted_partitions()), (Some(6), 1));
}

#[test]
fn a_commit_past_the_end_is_ahead() {
    let snapshot = sim::snapshot(|world| _ = world.topic("t", &[10]).commit("g", "t", 0, 50));
    assert_eq!(lags(&snapshot), ["g t/0=0"]);
    assert_eq!(snapshot.subscriptions[0].totals.ahead(), Some(40));
}

#[test]
fn an_end_that_a_commit_has_just_moved_past_is_unknown_for_one_cycle() {
    let mut monitor = sim::Monitor::new(sim::analyzer_settings());
    monitor.sim.world().topic("t", &[10]).commit("busy", "t", 0, 8).commit("idle", "t", 0, 5);
    monitor.cycle();
    let mut lags_after_commit = |offset| {
        monitor.sim.world().commit("busy", "t", 0, offset);
        lags(&monitor.cycle())
    };
    assert_eq!(lags_after_commit(50), ["busy t/0=?", "idle t/0=?"]);
    assert_eq!(lags_after_commit(60), ["busy t/0=0", "idle t/0=5"]);
}

#[test]
fn a_commit_before_the_start_has_lost_offsets() {
    let snapshot = sim::snapshot(|world| world.topic("t", &[100]).commit("g", "t", 0, 10).log("t", 0).start = 60);
    assert_eq!(lags(&snapshot), ["g t/0=90"]);
    assert_eq!(snapshot.subscriptions[0].totals.lost(), Some(50));
}

#[test]
fn a_negative_commit_is_no_commit() {
    let snapshot = sim::snapshot(|world| {
        world.topic("t", &[10, 10]).commit("g", "t", 0, -5).commit("g", "t", 1, 1).commit("h", "t", 0, -5);
    });
    assert_eq!(lags(&snapshot), ["g t/0=-", "g t/1=9"]);
}

#[test]
fn sums_of_huge_commits_do_not_overflow() {
    let snapshot = sim::snapshot(|world| {
        world.topic("t", &[0, 0, 0]);
        for number in 0..3 {
            world.commit("g", "t", number, i64::MAX);
        }
    });
    assert_eq!(snapshot.subscriptions[0].totals.partial_commit_sum(), Some(u64::MAX));
}

#[test]
fn read_committed_stops_at_an_open_transaction() {
    for (read_committed, commit, lag) in [(false, 10, 5), (true, 10, 0), (true, 12, 0), (true, 7, 3)] {
        let sim = Sim::new(1);
        sim.world().topic("t", &[15]).commit("g", "t", 0, commit).log("t", 0).open_transaction_at = Some(10);
        let snapshot = sim
            .cycle(&mut Collector::new(CollectorSettings { read_committed, ..sim::collector_settings() }))
            .unwrap()
            .snapshot;
        let totals = snapshot.subscriptions[0].totals;
        assert_eq!((totals.lag(), totals.ahead(), snapshot.partitions[0].bounds.end), (Some(lag), Some(0), Some(15)));
    }
}

#[test]
fn a_member_owns_its_assigned_positions_and_has_their_totals() {
    let snapshot = sim::snapshot(|world| {
        world.topic("t", &[10, 20, 30]).topic("u", &[5]);
        world.commit("g", "t", 0, 1).commit("g", "t", 1, 2).commit("g", "t", 2, 3);
        world.member("g", "a", "t", &[0, 2, 99]).member("g", "b", "u", &[0]);
    });
    assert_eq!(lags(&snapshot), ["g t/0=9", "g t/1=18", "g t/2=27", "g u/0=-"]);
    assert_eq!(
        snapshot.positions().map(|position| position.member).collect::<Vec<_>>(),
        [Some(0), None, Some(0), Some(1)]
    );
    assert_eq!(snapshot.members.iter().map(|member| member.totals.lag()).collect::<Vec<_>>(), [Some(36), None]);
    assert_eq!((snapshot.groups[0].member_count, snapshot.groups[0].totals.lag()), (Some(2), Some(54)));
}

#[test]
fn a_deleted_topic_goes_within_a_cycle() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().topics.clear();
    let snapshot = cluster.cycle();
    assert_eq!((snapshot.topics.len(), snapshot.subscriptions.len()), (0, 0));
}

#[test]
fn a_topic_created_again_has_no_history() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().topic("orders", &[10, 20]);
    assert_eq!(lags(&cluster.cycle()), HEALTHY);
    assert!(cluster.sim.requests().contains(&Request::Refresh(1)), "the same commits count as new");

    cluster.sim.world().topic("orders", &[10, 20]).loading.insert(2);
    assert_eq!(lags(&cluster.cycle()), [""; 0], "an unknown group does not inherit the new topic");
}

#[test]
fn filters_are_unanchored_and_exclusion_wins() {
    let sim = Sim::new(1);
    for name in ["a-prod", "b-prod", "c-test"] {
        sim.world().topic(name, &[1]).commit(name, "a-prod", 0, 0).commit("a-prod", name, 0, 0);
    }
    let filter = NameFilter { include: Regex::new("prod").ok(), exclude: Regex::new("^b").ok() };
    let settings = CollectorSettings { topics: filter.clone(), groups: filter, ..sim::collector_settings() };
    assert_eq!(lags(&sim.cycle(&mut Collector::new(settings)).unwrap().snapshot), ["a-prod a-prod/0=1"]);
}

#[test]
fn too_many_positions_fail_the_cycle_and_none_is_cut_silently() {
    let cluster = OrdersCluster::new();
    let collect = |max_positions| {
        cluster.sim.cycle(&mut Collector::new(CollectorSettings { max_positions, ..sim::collector_settings() }))
    };
    assert_eq!(collect(1).unwrap_err(), CycleError::TooManyPositions { count: 2, limit: 1 });
    assert_eq!(lags(&collect(2).unwrap().snapshot), HEALTHY);
}
