//! The groups of source plugins.

use lagline_engine::collect::{ExternalGroup, ExternalGroups, ExternalTopic, LeftOutGroups};
use lagline_engine::model::GroupType;

use crate::fixtures::{HEALTHY, OrdersCluster, Scenario, lags};

fn group(name: &str, topic: &str, offsets: &[(u32, u64)]) -> ExternalGroup {
    let topics = vec![ExternalTopic { name: topic.into(), offsets: offsets.to_vec() }];
    ExternalGroup { name: name.into(), topics, starts_at_earliest: false }
}

fn cycle_with(cluster: &mut OrdersCluster, groups: ExternalGroups) -> Vec<String> {
    cluster.collector.external_groups = groups;
    lags(&cluster.cycle()).split_off(HEALTHY.len())
}

fn read(group: ExternalGroup) -> ExternalGroups {
    ExternalGroups { read: vec![group], ..ExternalGroups::default() }
}

#[test]
fn a_partition_without_an_offset_is_behind_by_all_its_records_only_if_the_consumer_starts_there() {
    let mut cluster = OrdersCluster::warm();
    let job = group("job", "orders", &[(0, 3), (9, 1)]);
    assert_eq!(cycle_with(&mut cluster, read(job.clone()))[0], "job orders/0=7");
    let from_start = ExternalGroup { starts_at_earliest: true, ..job };
    assert_eq!(cycle_with(&mut cluster, read(from_start)), ["job orders/0=7", "job orders/1=20"]);
    assert_eq!(cluster.cycle().groups[1].group_type, GroupType::External);
}

#[test]
fn a_pattern_adds_the_topics_that_match_unless_another_excludes_them() {
    let mut cluster = OrdersCluster::warm();
    let mut job = ExternalGroup { starts_at_earliest: true, ..group("job", "^ord.*", &[]) };
    assert_eq!(cycle_with(&mut cluster, read(job.clone())), ["job orders/0=10", "job orders/1=20"]);

    job.topics.push(ExternalTopic { name: "!^.*ers$".into(), offsets: Vec::new() });
    assert_eq!(cycle_with(&mut cluster, read(job.clone())), [""; 0]);
    job.topics.push(ExternalTopic { name: "orders".into(), offsets: vec![(0, 3)] });
    assert_eq!(cycle_with(&mut cluster, read(job)), ["job orders/0=7", "job orders/1=20"]);
}

#[test]
fn a_group_is_unknown_while_its_source_fails_and_gone_when_the_source_drops_it() {
    let mut cluster = OrdersCluster::warm();
    cycle_with(&mut cluster, read(group("job", "orders", &[(0, 3), (1, 3)])));
    let failed = ExternalGroups { unreadable: vec!["job".into()], ..ExternalGroups::default() };
    let starting = ExternalGroups { is_provisional: true, ..ExternalGroups::default() };
    for groups in [failed, starting] {
        assert_eq!(cycle_with(&mut cluster, groups), ["job orders/0=?", "job orders/1=?"]);
    }
    assert_eq!(cycle_with(&mut cluster, ExternalGroups::default()), [""; 0]);
}

#[test]
fn a_source_never_replaces_a_real_group_even_while_its_coordinator_is_down() {
    let mut cluster = OrdersCluster::warm();
    let groups = vec![group("billing", "orders", &[(0, 10), (1, 20)]), group("elsewhere", "absent", &[(0, 1)])];
    cluster.collector.external_groups.read = groups;
    let collected = cluster.sim.cycle(&mut cluster.collector).unwrap();
    assert_eq!(lags(&collected.snapshot), HEALTHY);
    assert_eq!(collected.left_out_external_groups, LeftOutGroups { with_taken_names: 1, without_topics: 1 });

    cluster.sim.world().hung.insert(2);
    assert_eq!(lags(&cluster.cycle()), ["billing orders/0=?", "billing orders/1=?"]);
}

#[test]
fn a_move_after_a_long_rest_counts_as_consumption() {
    let mut scenario = Scenario::new();
    let mut consume_rate_at = |offset| {
        scenario.append([1.0]);
        scenario.monitor.collector.external_groups = read(group("a-job", "t", &[(0, offset)]));
        scenario.cycle().consume_rate
    };
    for _ in 0..60 {
        consume_rate_at(0);
    }
    assert_eq!(consume_rate_at(0), Some(0.0));
    assert!(consume_rate_at(50) > Some(0.0));
}
