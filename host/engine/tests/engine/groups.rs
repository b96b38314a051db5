//! What is said of groups beside their lag, and the kinds whose lag is worked out differently.

use lagline_engine::FaultKind;
use lagline_engine::cluster::GroupKind;
use lagline_engine::sim::{self, Question, World};
use lagline_engine::snapshot::Assigned;

use crate::{HEALTHY, Watch, lags};

/// Two members share both partitions. Of the 6 offsets past the first one's start offset, 2 are yet to be acknowledged.
fn add_share_group(world: &mut World) {
    world.commit("share", "orders", 0, 4).commit("share", "orders", 1, -1);
    world.member("share", "a", "orders", &[0, 1]).member("share", "b", "orders", &[0, 1]);
    let group = world.group("share");
    (group.kind, group.coordinator, group.lags) = (GroupKind::Share, 2, [(0, 2)].into());
}

#[test]
fn a_share_groups_lag_is_the_brokers_own_and_no_member_owns_it() {
    let mut watch = Watch::new();
    add_share_group(&mut watch.sim.world());
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot)[2..], ["share orders/0=2", "share orders/1=-"]);
    assert!(snapshot.positions().skip(2).all(|it| it.held && it.member.is_none()));
    assert_eq!(snapshot.subscriptions[1].assigned, Some(Assigned { members: 2, partitions: 4 }));
    assert_eq!(snapshot.summary.unsupported_groups, 0);

    watch.sim.world().group("share").lags.clear();
    let snapshot = watch.cycle();
    assert_eq!((&*lags(&snapshot)[2], snapshot.summary.unsupported_groups), ("share orders/0=?", 1));
}

#[test]
fn what_a_broker_cannot_tell_is_counted_and_no_group_vanishes() {
    let snapshot = sim::snapshot(|world| {
        world.topic("orders", &[10, 20]).commit("new", "orders", 0, 4).member("new", "a", "orders", &[0]);
        world.group("new").kind = GroupKind::Other;
        add_share_group(world);
        world.lacks_share_lag = true;
    });
    assert_eq!(lags(&snapshot), ["new orders/0=6", "new orders/1=-"]);
    assert_eq!(
        Vec::from_iter(snapshot.groups.iter().map(|it| (it.member_count, it.has_lag))),
        [(None, true), (Some(2), false)]
    );
    assert_eq!((snapshot.summary.unsupported_groups, snapshot.summary.unknown_groups), (2, 0));
}

#[test]
fn a_coordinator_that_hangs_on_share_groups_costs_no_other_lag() {
    let mut watch = Watch::new();
    add_share_group(&mut watch.sim.world());
    watch.sim.before_each(|question, _| match question {
        Question::ShareOffsets(_) => Err(FaultKind::Unreachable.because("no answer")),
        _ => Ok(()),
    });
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot), [&HEALTHY[..], &["share orders/0=?", "share orders/1=?"]].concat());
    assert!(snapshot.summary.unknown_groups == 1 && snapshot.brokers.iter().all(|it| it.answering));
}

#[test]
fn a_rebalance_counts_once_whether_or_not_a_cycle_sees_it_under_way() {
    let mut watch = Watch::new();
    let mut after = |change: fn(&mut World)| {
        change(&mut watch.sim.world());
        watch.cycle().groups[0].rebalances
    };
    assert_eq!(after(|it| _ = it.member("billing", "a", "orders", &[0, 1])), Some(0));
    assert_eq!(after(|it| it.group("billing").state = Some("PreparingRebalance")), Some(1));
    assert_eq!(after(|it| _ = it.member("billing", "b", "orders", &[])), Some(1));
    assert_eq!(after(|it| it.group("billing").state = None), Some(1));
    assert_eq!(after(|it| it.group("billing").members.reverse()), Some(1));
    assert_eq!(after(|it| _ = it.hung.insert(2)), Some(1));
    assert_eq!(after(|it| it.hung.clear()), Some(1));
    assert_eq!(after(|it| _ = it.group("billing").members.pop()), Some(2));
    let group = watch.cycle().groups.remove(0);
    assert_eq!((group.member_count, group.assigned_member_count), (Some(1), Some(0)));
}
