//! A steady cycle sends what the last one knew all at once, and follows up only on what has changed.

use lagline_engine::model::GroupType;
use lagline_engine::sim::Request;

use crate::fixtures::{HEALTHY, OrdersCluster, lags};
use crate::network::Network;

/// A warm cluster whose group has a member.
fn live_cluster() -> OrdersCluster {
    let mut cluster = OrdersCluster::new();
    cluster.sim.world().member("billing", "m", "orders", &[0, 1]);
    assert_eq!(cycle(&mut cluster), (HEALTHY.map(String::from).to_vec(), 6));
    cluster
}

/// Returns the lags, and the round trips that the cycle took.
fn cycle(cluster: &mut OrdersCluster) -> (Vec<String>, u32) {
    let (collected, round_trips) = Network::new(&cluster.sim, 1, 0).cycle(&mut cluster.collector);
    let collected = collected.unwrap();
    assert_eq!(collected.errors, []);
    (lags(&collected.snapshot), round_trips)
}

#[test]
fn a_live_cluster_takes_two_round_trips_and_one_at_rest_takes_one() {
    let mut cluster = live_cluster();
    assert_eq!(cycle(&mut cluster).1, 1);
    for commit in 8..=10 {
        cluster.sim.world().commit("billing", "orders", 0, commit).commit("billing", "orders", 1, commit);
        let expected = vec![format!("billing orders/0={}", 10 - commit), format!("billing orders/1={}", 20 - commit)];
        assert_eq!(cycle(&mut cluster), (expected, 2));
    }
}

#[test]
fn the_offsets_of_a_topic_that_is_replaced_during_the_cycle_are_read_again() {
    let mut cluster = live_cluster();
    cluster.sim.before_each(|request, world| {
        if request == Request::Metadata {
            world.topic("orders", &[5, 8]);
        }
        Ok(())
    });
    for seed in 0..20 {
        cluster.sim.world().log("orders", 0).end = 10;
        let snapshot = Network::new(&cluster.sim, 5, seed).cycle(&mut cluster.collector).0.unwrap().snapshot;
        assert_eq!(lags(&snapshot), ["billing orders/0=1", "billing orders/1=1"], "seed {seed}");
    }
}

#[test]
fn what_has_moved_between_cycles_is_requested_again_without_an_error() {
    let mut cluster = live_cluster();
    cluster.sim.world().log("orders", 0).leader = Some(2);
    assert_eq!(cycle(&mut cluster), (HEALTHY.map(String::from).to_vec(), 2));
    cluster.sim.world().group("billing").coordinator = 1;
    assert_eq!(cycle(&mut cluster), (HEALTHY.map(String::from).to_vec(), 3));
    cluster.sim.world().group("billing").group_type = GroupType::Consumer;
    assert_eq!(cycle(&mut cluster), (HEALTHY.map(String::from).to_vec(), 3));
}

#[test]
fn a_broker_that_has_left_the_cluster_is_not_waited_for() {
    let mut cluster = live_cluster();
    cluster.sim.world().brokers.remove(&1);
    cluster.sim.world().log("orders", 0).leader = Some(2);
    assert_eq!(cycle(&mut cluster), (HEALTHY.map(String::from).to_vec(), 2));
}
