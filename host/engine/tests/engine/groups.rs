//! Groups' members and rebalances, and the group types whose lag is worked out differently.

use lagline_engine::model::{Assigned, GroupType, KafkaErrorKind};
use lagline_engine::sim::{self, Request, World};

use crate::fixtures::{HEALTHY, OrdersCluster, lags};

/// Adds a share group whose two members share both partitions. On the first partition, 6 offsets lie past the group's
/// start offset, and 2 of them have yet to be acknowledged.
fn add_share_group(world: &mut World) {
    world.commit("share", "orders", 0, 4).commit("share", "orders", 1, -1);
    world.member("share", "a", "orders", &[0, 1]).member("share", "b", "orders", &[0, 1]);
    let group = world.group("share");
    group.group_type = GroupType::Share;
    group.coordinator = 2;
    group.lags.insert(0, 2);
}

#[test]
fn a_share_groups_lag_is_the_brokers_own_and_no_member_owns_it() {
    let mut cluster = OrdersCluster::new();
    add_share_group(&mut cluster.sim.world());
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot)[2..], ["share orders/0=2", "share orders/1=-"]);
    assert!(snapshot.positions().skip(2).all(|position| position.assigned && position.member.is_none()));
    assert_eq!(snapshot.subscriptions[1].assigned, Some(Assigned { members: 2, partitions: 4 }));
    assert_eq!(snapshot.summary.unsupported_groups, 0);

    cluster.sim.world().group("share").lags.clear();
    let snapshot = cluster.cycle();
    assert_eq!((&*lags(&snapshot)[2], snapshot.summary.unsupported_groups), ("share orders/0=?", 1));
}

#[test]
fn unsupported_groups_are_counted_and_none_vanishes() {
    let snapshot = sim::snapshot(|world| {
        world.topic("orders", &[10, 20]).commit("new", "orders", 0, 4).member("new", "a", "orders", &[0]);
        world.group("new").group_type = GroupType::Other;
        add_share_group(world);
        world.lacks_share_lag = true;
    });
    assert_eq!(lags(&snapshot), ["new orders/0=6", "new orders/1=-"]);
    assert_eq!(
        Vec::from_iter(snapshot.groups.iter().map(|group| (group.member_count, group.has_lag))),
        [(None, true), (Some(2), false)]
    );
    assert_eq!((snapshot.summary.unsupported_groups, snapshot.summary.unknown_groups), (2, 0));
}

#[test]
fn a_coordinator_that_hangs_on_share_groups_costs_no_other_lag() {
    let mut cluster = OrdersCluster::new();
    add_share_group(&mut cluster.sim.world());
    cluster.sim.before_each(|request, _| match request {
        Request::ShareOffsets(_) => Err(KafkaErrorKind::Unreachable.because("the request timed out")),
        _ => Ok(()),
    });
    let snapshot = cluster.cycle();
    assert_eq!(lags(&snapshot), [&HEALTHY[..], &["share orders/0=?", "share orders/1=?"]].concat());
    assert!(snapshot.summary.unknown_groups == 1 && snapshot.brokers.iter().all(|broker| broker.responding));
}

#[test]
fn a_rebalance_counts_once_whether_or_not_a_cycle_sees_it_under_way() {
    let mut cluster = OrdersCluster::new();
    let mut rebalances_after = |change: fn(&mut World)| {
        change(&mut cluster.sim.world());
        cluster.cycle().groups[0].rebalances
    };
    assert_eq!(rebalances_after(|world| _ = world.member("billing", "a", "orders", &[0, 1])), Some(0));
    assert_eq!(rebalances_after(|world| world.group("billing").state = Some("PreparingRebalance")), Some(1));
    assert_eq!(rebalances_after(|world| _ = world.member("billing", "b", "orders", &[])), Some(1));
    assert_eq!(rebalances_after(|world| world.group("billing").state = None), Some(1));
    assert_eq!(rebalances_after(|world| world.group("billing").members.reverse()), Some(1));
    assert_eq!(rebalances_after(|world| _ = world.hung.insert(2)), Some(1));
    assert_eq!(rebalances_after(|world| world.hung.clear()), Some(1));
    assert_eq!(rebalances_after(|world| _ = world.group("billing").members.pop()), Some(2));
    let group = cluster.cycle().groups.remove(0);
    assert_eq!((group.member_count, group.assigned_member_count), (Some(1), Some(0)));
}

#[test]
fn the_rebalance_count_keeps_rising_in_a_storm_and_follows_an_epoch_exactly() {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().member("billing", "steady", "orders", &[0, 1]);
    cluster.cycle();
    cluster.sim.world().group("billing").state = Some("PreparingRebalance");
    for round in 1..=20 {
        cluster.sim.world().group("billing").members.truncate(1);
        cluster.sim.world().member("billing", &format!("flapper-{round}"), "orders", &[]);
        assert_eq!(cluster.cycle().groups[0].rebalances, Some(round));
    }
    for (epoch, count) in [(Some(7), 20), (Some(95), 108), (Some(95), 108), (Some(1), 108), (Some(3), 110)] {
        cluster.sim.world().group("billing").epoch = epoch;
        assert_eq!(cluster.cycle().groups[0].rebalances, Some(count));
    }
}
