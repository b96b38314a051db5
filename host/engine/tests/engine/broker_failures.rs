//! What lag means while parts of Kafka fail or move.

use std::time::Duration;

use lagline_engine::collect::{Clock, CycleError};
use lagline_engine::model::KafkaErrorKind;
use lagline_engine::sim::{Request, World};

use crate::fixtures::{HEALTHY, OrdersCluster, UNKNOWN, lags};

#[test]
fn a_leaderless_partition_costs_only_its_own_lag() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().log("orders", 0).leader = None;
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot), ["billing orders/0=?", "billing orders/1=13"]);
    let totals = snapshot.subscriptions[0].totals;
    assert_eq!((totals.unknown_partitions(), totals.lag(), totals.partial_lag()), (1, None, Some(13)));
    assert_eq!(snapshot.groups[0].totals.lag(), None);
}

#[test]
fn a_hung_broker_is_waited_for_once() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().hung.insert(1);
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot), ["billing orders/0=?", "billing orders/1=13"]);
    assert_eq!(snapshot.brokers.iter().map(|broker| broker.responding).collect::<Vec<_>>(), [false, true]);
    assert_eq!(cluster.sim.now(), Duration::from_secs(5));
}

#[test]
fn a_failed_refresh_costs_only_the_deferred_positions() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().commit("audit", "orders", 0, 9);
    cluster.sim.before_each(|request, _| match request {
        Request::Refresh(_) => Err(KafkaErrorKind::Unreachable.because("the connection was cut")),
        _ => Ok(()),
    });
    assert_eq!(lags(&cluster.cycle()), ["audit orders/0=?", "audit orders/1=-", HEALTHY[0], HEALTHY[1]]);
    assert_eq!(lags(&cluster.cycle())[0], "audit orders/0=1");
}

#[test]
fn a_moved_leader_gets_one_retry() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.before_each(|request, world| {
        if request == Request::Offsets(1) {
            world.log("orders", 0).leader = Some(2);
        }
        Ok(())
    });
    assert_eq!(lags(&cluster.cycle()), HEALTHY);
    assert_eq!(cluster.sim.now(), Duration::from_millis(500));

    cluster.sim.before_each(|request, world| {
        if let Request::Offsets(broker) = request {
            world.log("orders", 0).leader = Some(3 - broker);
        }
        Ok(())
    });
    assert_eq!(lags(&cluster.cycle()), [UNKNOWN[0], HEALTHY[1]]);
    assert_eq!(cluster.sim.requests().iter().filter(|&&request| request == Request::Metadata).count(), 2);
}

#[test]
fn a_moved_coordinator_gets_one_retry() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.before_each(|request, world| {
        if request == Request::Commits(2) {
            world.group("billing").coordinator = 1;
        }
        Ok(())
    });
    assert_eq!(lags(&cluster.cycle()), HEALTHY);
}

#[test]
fn a_group_listed_twice_comes_from_the_coordinator_that_returns_its_commits() {
    for (coordinator, other) in [(1, 2), (2, 1)] {
        let mut cluster = OrdersCluster::warm();
        cluster.sim.world().group("billing").coordinator = coordinator;
        cluster.sim.world().group("billing").also_listed_by = Some(other);
        assert_eq!(lags(&cluster.cycle()), HEALTHY);
        assert_eq!(cluster.sim.now(), Duration::ZERO, "no retry is needed");
    }
}

#[test]
fn when_two_brokers_return_a_groups_commits_find_coordinator_decides() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().group("billing").coordinator = 1;
    cluster.sim.before_each(|request, world| {
        if request == Request::ListGroups(2) {
            world.commit("billing", "orders", 0, 9).group("billing").coordinator = 2;
        }
        Ok(())
    });
    assert_eq!(lags(&cluster.cycle()), ["billing orders/0=1", HEALTHY[1]]);
}

#[test]
fn groups_of_a_loading_hung_or_dead_coordinator_are_unknown_not_gone() {
    type Outage = fn(&mut World) -> bool;
    let outages: [Outage; 3] =
        [|world| world.loading.insert(2), |world| world.hung.insert(2), |world| world.brokers.remove(&2)];
    for outage in outages {
        let mut cluster = OrdersCluster::warm();
        let healthy = cluster.sim.world().clone();
        outage(&mut cluster.sim.world());
        for _ in 0..5 {
            let snapshot = cluster.cycle();
            assert_eq!(lags(&snapshot), UNKNOWN);
            assert_eq!((snapshot.summary.unknown_groups, snapshot.summary.listing_complete), (1, false));
            assert_eq!(snapshot.groups[0].member_count, None);
        }
        *cluster.sim.world() = healthy;
        assert_eq!(lags(&cluster.cycle()), HEALTHY);
        assert!(!cluster.sim.requests().contains(&Request::Refresh(1)), "the group's commits are still known");
    }
}

#[test]
fn a_group_that_is_not_listed_is_read_at_its_coordinator_and_is_gone_only_if_that_knows_nothing_of_it() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().silent_listings.extend([1, 2]);
    for _ in 0..5 {
        assert_eq!(lags(&cluster.cycle()), HEALTHY);
    }
    cluster.sim.world().groups.clear();
    cluster.sim.world().loading.extend([1, 2]);
    assert_eq!(lags(&cluster.cycle()), UNKNOWN);
    cluster.sim.world().loading.clear();
    assert_eq!(cluster.cycle().groups, []);
}

#[test]
fn a_deleted_group_is_gone_even_if_its_coordinator_was_retired() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().groups.clear();
    cluster.sim.world().brokers.remove(&2);
    assert_eq!(cluster.cycle().groups, []);
}

#[test]
fn a_leaderless_partition_of_the_offsets_topic_makes_the_listing_incomplete() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().topic("__consumer_offsets", &[0, 0]).log("__consumer_offsets", 1).leader = None;
    assert!(!cluster.cycle().summary.listing_complete);
}

#[test]
fn a_failed_description_costs_the_members_never_the_lag() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().member("billing", "a", "orders", &[0, 1]);
    cluster.sim.before_each(|request, _| match request {
        Request::DescribeGroups(_) => Err(KafkaErrorKind::Unreachable.because("the request timed out")),
        _ => Ok(()),
    });
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot), HEALTHY);
    assert_eq!((snapshot.groups[0].member_count, snapshot.groups[0].state.as_deref()), (None, Some("Stable")));
}

#[test]
fn a_topic_without_partitions_leaves_its_groups_without_a_total() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().topic("new", &[]).commit("billing", "new", 0, 1);
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot), HEALTHY);
    assert_eq!(snapshot.groups[0].totals.lag(), None);
}

#[test]
fn kafka_going_away_in_mid_cycle_gives_no_snapshot() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.before_each(|request, _| match request {
        Request::Metadata => Ok(()),
        _ => Err(KafkaErrorKind::Unreachable.because("the connection was refused")),
    });
    assert!(matches!(cluster.sim.cycle(&mut cluster.collector), Err(CycleError::Kafka(_))));
}

#[test]
fn another_cluster_at_the_same_address_starts_afresh() {
    let mut cluster = OrdersCluster::warm();
    cluster.sim.world().cluster_id = "other".into();
    cluster.sim.world().groups.clear();
    assert_eq!(cluster.cycle().groups, []);
}
