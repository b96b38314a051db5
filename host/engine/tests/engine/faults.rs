//! What lag means while parts of Kafka fail or move.

use std::time::Duration;

use lagline_engine::FaultKind;
use lagline_engine::cycle::{Clock, CycleError};
use lagline_engine::sim::Question;

use crate::{HEALTHY, UNKNOWN, Watch, lags};

#[test]
fn a_leaderless_partition_costs_only_its_own_lag() {
    let mut watch = Watch::warm();
    watch.sim.world().log("orders", 0).leader = None;
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot), ["billing orders/0=?", "billing orders/1=13"]);
    let totals = snapshot.subscriptions[0].totals;
    assert_eq!((totals.unknown_partitions(), totals.lag(), totals.lag_of_those_read()), (1, None, Some(13)));
    assert_eq!(snapshot.groups[0].totals.lag(), None);
}

#[test]
fn a_hung_broker_is_waited_for_once() {
    let mut watch = Watch::new();
    watch.sim.world().hung.insert(1);
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot), ["billing orders/0=?", "billing orders/1=13"]);
    assert_eq!(snapshot.brokers.iter().map(|it| it.answering).collect::<Vec<_>>(), [false, true]);
    assert_eq!(watch.sim.now(), Duration::from_secs(5));
}

#[test]
fn a_failed_refresh_costs_only_the_deferred_positions() {
    let mut watch = Watch::warm();
    watch.sim.world().commit("audit", "orders", 0, 9);
    watch.sim.before_each(|question, _| match question {
        Question::Refresh(_) => Err(FaultKind::Unreachable.because("cut")),
        _ => Ok(()),
    });
    assert_eq!(lags(&watch.cycle()), ["audit orders/0=?", "audit orders/1=-", HEALTHY[0], HEALTHY[1]]);
    assert_eq!(lags(&watch.cycle())[0], "audit orders/0=1");
}

#[test]
fn a_moved_leader_gets_one_retry() {
    let mut watch = Watch::warm();
    watch.sim.before_each(|question, world| {
        if question == Question::Offsets(1) {
            world.log("orders", 0).leader = Some(2);
        }
        Ok(())
    });
    assert_eq!(lags(&watch.cycle()), HEALTHY);
    assert_eq!(watch.sim.now(), Duration::from_millis(500));

    watch.sim.before_each(|question, world| {
        if let Question::Offsets(broker) = question {
            world.log("orders", 0).leader = Some(3 - broker);
        }
        Ok(())
    });
    assert_eq!(lags(&watch.cycle()), [UNKNOWN[0], HEALTHY[1]]);
    assert_eq!(watch.sim.asked().iter().filter(|it| **it == Question::Layout).count(), 2);
}

#[test]
fn a_moved_coordinator_gets_one_retry() {
    let mut watch = Watch::warm();
    watch.sim.before_each(|question, world| {
        if question == Question::Commits(2) {
            world.group("billing").coordinator = 1;
        }
        Ok(())
    });
    assert_eq!(lags(&watch.cycle()), HEALTHY);
}

#[test]
fn a_group_listed_twice_comes_from_the_coordinator_that_answers() {
    for (coordinator, other) in [(1, 2), (2, 1)] {
        let mut watch = Watch::warm();
        watch.sim.world().group("billing").coordinator = coordinator;
        watch.sim.world().group("billing").also_listed_by = Some(other);
        assert_eq!(lags(&watch.cycle()), HEALTHY);
        assert_eq!(watch.sim.now(), Duration::ZERO, "no retry is needed");
    }
}

#[test]
fn when_two_brokers_answer_for_a_group_a_look_up_decides() {
    let mut watch = Watch::warm();
    watch.sim.world().group("billing").coordinator = 1;
    watch.sim.before_each(|question, world| {
        if question == Question::List(2) {
            world.commit("billing", "orders", 0, 9).group("billing").coordinator = 2;
        }
        Ok(())
    });
    assert_eq!(lags(&watch.cycle()), ["billing orders/0=1", HEALTHY[1]]);
}

#[test]
fn groups_of_a_loading_hung_or_dead_coordinator_are_unknown_not_gone() {
    type Outage = fn(&mut lagline_engine::sim::World) -> bool;
    let outages: [Outage; 3] = [|it| it.loading.insert(2), |it| it.hung.insert(2), |it| it.brokers.remove(&2)];
    for outage in outages {
        let mut watch = Watch::warm();
        let healthy = watch.sim.world().clone();
        outage(&mut watch.sim.world());
        for _ in 0..5 {
            let snapshot = watch.cycle();
            assert_eq!(lags(&snapshot), UNKNOWN);
            assert_eq!((snapshot.summary.unknown_groups, snapshot.summary.listing_complete), (1, false));
            assert_eq!(snapshot.groups[0].member_count, None);
        }
        *watch.sim.world() = healthy;
        assert_eq!(lags(&watch.cycle()), HEALTHY);
        assert!(!watch.sim.asked().contains(&Question::Refresh(1)), "its history was kept");
    }
}

#[test]
fn a_group_is_gone_after_two_whole_listings_without_it() {
    let mut watch = Watch::warm();
    watch.sim.world().groups.clear();
    assert_eq!(lags(&watch.cycle()), UNKNOWN);
    assert_eq!(watch.cycle().groups, []);
}

#[test]
fn a_group_of_a_retired_broker_can_go_too() {
    let mut watch = Watch::warm();
    watch.sim.world().groups.clear();
    watch.sim.world().brokers.remove(&2);
    assert_eq!(watch.cycle().groups.len(), 1);
    assert_eq!(watch.cycle().groups, []);
}

#[test]
fn a_leaderless_share_of_the_offsets_topic_makes_the_listing_incomplete() {
    let mut watch = Watch::new();
    watch.sim.world().topic("__consumer_offsets", &[0, 0]).log("__consumer_offsets", 1).leader = None;
    assert!(!watch.cycle().summary.listing_complete);
}

#[test]
fn a_failed_description_costs_the_members_never_the_lag() {
    let mut watch = Watch::new();
    watch.sim.world().member("billing", "a", "orders", &[0, 1]);
    watch.sim.before_each(|question, _| match question {
        Question::Describe(_) => Err(FaultKind::Unreachable.because("no answer")),
        _ => Ok(()),
    });
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot), HEALTHY);
    assert_eq!((snapshot.groups[0].member_count, snapshot.groups[0].state.as_deref()), (None, Some("Stable")));
}

#[test]
fn a_topic_without_partitions_leaves_its_groups_without_a_total() {
    let mut watch = Watch::new();
    watch.sim.world().topic("new", &[]).commit("billing", "new", 0, 1);
    let snapshot = watch.cycle();
    assert_eq!(lags(&snapshot), HEALTHY);
    assert_eq!(snapshot.groups[0].totals.lag(), None);
}

#[test]
fn kafka_going_away_in_mid_cycle_gives_no_snapshot() {
    let mut watch = Watch::warm();
    watch.sim.before_each(|question, _| match question {
        Question::Layout => Ok(()),
        _ => Err(FaultKind::Unreachable.because("refused")),
    });
    assert!(matches!(watch.sim.cycle(&mut watch.collector), Err(CycleError::Kafka(_))));
}

#[test]
fn another_cluster_at_the_same_address_starts_afresh() {
    let mut watch = Watch::warm();
    watch.sim.world().cluster_id = "other".into();
    watch.sim.world().groups.clear();
    assert_eq!(watch.cycle().groups, []);
}
