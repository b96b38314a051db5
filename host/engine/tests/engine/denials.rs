//! Groups that Kafka lists, but that the principal may not describe.

use std::time::Duration;

use lagline_engine::cluster::GroupKind;
use lagline_engine::cycle::{Collector, Settings};
use lagline_engine::sim;

use crate::{HEALTHY, Watch, lags};

#[test]
fn a_denied_group_of_any_type_is_hidden_and_costs_one_denial_an_hour() {
    for kind in [GroupKind::Classic, GroupKind::Share] {
        let mut watch = Watch::warm();
        watch.sim.world().commit("secret", "orders", 0, 1).member("secret", "m", "orders", &[0]);
        watch.sim.world().group("secret").kind = kind;
        watch.sim.world().group("secret").denied = true;
        for minute in 0..90 {
            let collected = watch.sim.cycle(&mut watch.collector).unwrap();
            let summary = collected.snapshot.summary;
            assert_eq!(lags(&collected.snapshot), HEALTHY);
            assert!(summary.listing_complete && summary.unknown_groups == 0 && collected.problems.is_empty());
            assert_eq!(collected.denied_groups, usize::from(minute % 60 == 0));
            watch.sim.advance(Duration::from_secs(60));
        }
        assert_eq!(watch.sim.world().denials, 2);

        watch.sim.world().group("secret").denied = false;
        watch.sim.advance(Duration::from_secs(1800));
        assert_eq!(watch.cycle().groups.len(), 2);
    }
}

#[test]
fn a_denied_group_that_is_named_but_not_listed_is_hidden_too() {
    let mut watch = Watch::new();
    watch.collector = Collector::new(Settings { named_groups: vec!["secret".into()], ..sim::settings() });
    watch.sim.world().group("secret").denied = true;
    watch.sim.world().group("secret").coordinator = 9;
    for _ in 0..3 {
        let snapshot = watch.cycle();
        assert!(lags(&snapshot) == HEALTHY && snapshot.summary.listing_complete);
    }
    assert_eq!(watch.sim.world().denials, 1);
}

#[test]
fn a_group_that_loses_its_acl_is_unknown_for_an_hour_and_is_back_a_minute_after_a_short_gap() {
    let mut watch = Watch::warm();
    let minute = |watch: &mut Watch, denied| {
        watch.sim.world().group("billing").denied = denied;
        let snapshot = watch.cycle();
        watch.sim.advance(Duration::from_secs(60));
        (snapshot.groups.len(), snapshot.summary.unknown_groups)
    };
    assert_eq!([true, false].map(|denied| minute(&mut watch, denied)), [(1, 1), (1, 0)]);

    let minutes = Vec::from_iter((0..120).map(|_| minute(&mut watch, true)));
    assert!(minutes[..61].iter().all(|&seen| seen == (1, 1)) && minutes[61..].iter().all(|&seen| seen == (0, 0)));
    assert_eq!(watch.sim.world().denials, 1 + 3);
}
