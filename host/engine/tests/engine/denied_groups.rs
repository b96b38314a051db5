//! Groups that Kafka lists, but that the principal may not describe.

use std::time::Duration;

use lagline_engine::collect::{Collector, CollectorSettings};
use lagline_engine::model::GroupType;
use lagline_engine::sim;

use crate::fixtures::{HEALTHY, OrdersCluster, lags};

#[test]
fn a_denied_group_of_any_type_is_hidden_and_costs_one_denial_an_hour() {
    for group_type in [GroupType::Classic, GroupType::Share] {
        let mut cluster = OrdersCluster::warm();
        cluster.sim.world().commit("secret", "orders", 0, 1).member("secret", "m", "orders", &[0]);
        cluster.sim.world().group("secret").group_type = group_type;
        cluster.sim.world().group("secret").denied = true;
        for minute in 0..90 {
            let collected = cluster.sim.cycle(&mut cluster.collector).unwrap();
            let summary = collected.snapshot.summary;
            assert_eq!(lags(&collected.snapshot), HEALTHY);
            assert!(summary.listing_complete && summary.unknown_groups == 0 && collected.errors.is_empty());
            assert!(!format!("{collected:?}").contains("secret"), "nothing may show the group's name");
            assert_eq!(collected.denied_groups, usize::from(minute % 60 == 0));
            cluster.sim.advance(Duration::from_secs(60));
        }
        assert_eq!(cluster.sim.world().denials, 2);

        cluster.sim.world().group("secret").denied = false;
        cluster.sim.advance(Duration::from_secs(1800));
        assert_eq!(cluster.cycle().groups.len(), 2);
    }
}

#[test]
fn a_denied_group_that_is_named_but_not_listed_is_hidden_too() {
    let mut cluster = OrdersCluster::new();
    cluster.collector =
        Collector::new(CollectorSettings { named_groups: vec!["secret".into()], ..sim::collector_settings() });
    cluster.sim.world().group("secret").denied = true;
    cluster.sim.world().group("secret").coordinator = 9;
    for _ in 0..3 {
        let snapshot = cluster.cycle();
        assert!(lags(&snapshot) == HEALTHY && snapshot.summary.listing_complete);
    }
    assert_eq!(cluster.sim.world().denials, 1);
}

#[test]
fn a_group_that_loses_its_acl_is_unknown_for_an_hour_and_is_back_a_minute_after_a_short_gap() {
    let mut cluster = OrdersCluster::warm();
    // Runs a cycle and lets a minute pass. Returns how many groups there are, and how many of them are unknown.
    let minute = |cluster: &mut OrdersCluster, denied| {
        cluster.sim.world().group("billing").denied = denied;
        let snapshot = cluster.cycle();
        cluster.sim.advance(Duration::from_secs(60));
        (snapshot.groups.len(), snapshot.summary.unknown_groups)
    };
    assert_eq!([true, false].map(|denied| minute(&mut cluster, denied)), [(1, 1), (1, 0)]);

    let minutes = Vec::from_iter((0..120).map(|_| minute(&mut cluster, true)));
    assert_eq!(minutes[..61], [(1, 1); 61]);
    assert_eq!(minutes[61..], [(0, 0); 59]);
    assert_eq!(cluster.sim.world().denials, 1 + 3);
}
