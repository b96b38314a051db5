//! Why a group is behind, in the cases that the drills do not stage.

use std::sync::Arc;

use lagline_engine::decisions::{Cut, Decisions};
use lagline_engine::model::{CauseKind, LagCause, Row, Snapshot, Table};
use lagline_engine::sim::{Monitor, Request, analyzer_settings};

use crate::fixtures::Scenario;

const GROUPS: [&str; 4] = ["a", "b", "c", "d"];
const PARTITIONS: usize = 4;

/// Four groups that each have one member on a topic of their own. Broker 1 leads the even partitions, and coordinates
/// all groups but the last.
struct Cluster(Monitor);

impl Cluster {
    /// lagline has watched the groups keep pace for two minutes.
    fn healthy() -> Self {
        let mut cluster = Self(Monitor::new(analyzer_settings()));
        for group in GROUPS {
            cluster.0.sim.world().topic(group, &[0; PARTITIONS]).member(group, "pod", group, &[0, 1, 2, 3]);
        }
        cluster.0.sim.world().group("d").coordinator = 2;
        assert_eq!(kinds(&cluster.run(12, |_, _| true)), [None; 4]);
        cluster
    }

    /// Before each cycle, every partition gets ten records, and the positions for which `works` holds catch up.
    fn run(&mut self, cycles: u32, works: impl Fn(&str, usize) -> bool) -> Snapshot {
        let mut snapshot = Snapshot::default();
        for _ in 0..cycles {
            for group in GROUPS {
                for number in 0..PARTITIONS {
                    let mut world = self.0.sim.world();
                    world.log(group, number).end += 10;
                    let end = world.log(group, number).end as i64;
                    if works(group, number) {
                        world.commit(group, group, number as i32, end - 1);
                    }
                }
            }
            snapshot = self.0.cycle();
        }
        snapshot
    }
}

fn kinds(snapshot: &Snapshot) -> Vec<Option<CauseKind>> {
    snapshot.groups.iter().map(|group| group.cause.as_ref().map(|cause| cause.kind)).collect()
}

fn first_cause(snapshot: &Snapshot) -> &LagCause {
    snapshot.groups[0].cause.as_ref().unwrap()
}

#[test]
fn a_broker_that_responds_is_blamed_only_when_most_groups_stop_on_it() {
    let broker = Some(CauseKind::Broker);
    let on_a_leader = Cluster::healthy().run(5, |_, number| number % 2 == 0);
    assert_eq!((kinds(&on_a_leader), first_cause(&on_a_leader).subject.broker), (vec![broker; 4], Some(2)));

    let at_a_coordinator = Cluster::healthy().run(5, |group, _| group == "d");
    assert_eq!(kinds(&at_a_coordinator), [broker, broker, broker, None]);
    assert_eq!(first_cause(&at_a_coordinator).subject.broker, Some(1));

    let stuck = Some(CauseKind::StuckPartition);
    assert_eq!(
        kinds(&Cluster::healthy().run(5, |group, number| group == "d" || number != 1)),
        [stuck, stuck, stuck, None]
    );
    assert_eq!(kinds(&Cluster::healthy().run(5, |_, _| false)), [Some(CauseKind::StuckMember); 4]);
}

#[test]
fn a_coordinator_that_hangs_is_blamed_but_not_for_a_short_pause() {
    let mut cluster = Cluster::healthy();
    cluster.0.sim.world().hung.insert(1);
    assert_eq!(kinds(&cluster.run(1, |_, _| true)), [None; 4]);
    let snapshot = cluster.run(3, |_, _| true);
    assert_eq!((first_cause(&snapshot).kind, first_cause(&snapshot).subject.broker), (CauseKind::Broker, Some(1)));
    cluster.0.sim.world().hung.clear();
    assert_eq!(kinds(&cluster.run(2, |_, _| true)), [None; 4]);
}

#[test]
fn only_a_suspect_costs_requests_and_only_until_they_have_told_all() {
    let mut cluster = Cluster::healthy();
    let mut requests_in = |cycles: u32, works: fn(&str, usize) -> bool| {
        let mut count = 0;
        for _ in 0..cycles {
            cluster.run(1, works);
            let is_for_evidence =
                |request: &&Request| matches!(request, Request::StableOffsets(_) | Request::OpenTransaction(_));
            count += cluster.0.sim.requests().iter().filter(is_for_evidence).count();
        }
        count
    };
    assert_eq!(requests_in(30, |_, _| true), 0);
    assert_eq!(requests_in(30, |group, number| (group, number) != ("a", 1)), 1);
}

#[test]
fn a_transaction_is_blamed_without_the_read_acl_too_but_not_by_a_consumer_that_has_passed_it() {
    for (open_at, kind) in [(119, CauseKind::OpenTransaction), (50, CauseKind::StuckPartition)] {
        let mut cluster = Cluster::healthy();
        cluster.0.sim.world().denies_reads = true;
        cluster.0.sim.world().log("a", 1).open_transaction_at = Some(open_at);
        let snapshot = cluster.run(20, |group, number| (group, number) != ("a", 1));
        assert_eq!((first_cause(&snapshot).kind, &first_cause(&snapshot).subject.transaction), (kind, &None));
        assert_eq!(snapshot.partitions[1].blocked_at, (kind == CauseKind::OpenTransaction).then_some(119));
    }
}

#[test]
fn a_cause_is_marked_as_ended_while_the_group_catches_up_and_then_goes() {
    let mut scenario = Scenario::new().with_member();
    scenario.run(12, 10, 10);
    scenario.run(10, 10, 0);
    scenario.run(6, 10, 15);
    let snapshot = scenario.monitor.cycle();
    assert!(first_cause(&snapshot).kind == CauseKind::StuckMember && first_cause(&snapshot).ended_unix_ms.is_some());
    scenario.run(30, 10, 15);
    assert_eq!(kinds(&scenario.monitor.cycle()), [None]);
}

#[test]
fn a_member_that_is_stuck_on_uneven_input_has_no_hot_partition() {
    for healthy_cycles in [0, 1, 12] {
        let mut monitor = Monitor::new(analyzer_settings());
        monitor.sim.world().topic("t", &[0; PARTITIONS]).member("g", "pod", "t", &[0, 1, 2, 3]);
        let mut kinds_seen = Vec::new();
        for cycle in 0..healthy_cycles + 40 {
            for (number, input) in [40, 10, 10, 10].into_iter().enumerate() {
                let mut world = monitor.sim.world();
                world.log("t", number).end += input;
                let end = world.log("t", number).end as i64;
                if cycle <= healthy_cycles {
                    world.commit("g", "t", number as i32, end - 1);
                }
            }
            kinds_seen.extend(kinds(&monitor.cycle())[0]);
        }
        kinds_seen.dedup();
        assert_eq!(kinds_seen, [CauseKind::StuckMember], "after {healthy_cycles} healthy cycles");
    }
}

/// Two groups hang at the same moment. Partition 0 gets its next record first, and partition 1 `delay` cycles later.
fn kinds_of_groups_that_hang_together(delay: u32) -> Vec<CauseKind> {
    let mut monitor = Monitor::new(analyzer_settings());
    monitor.sim.world().topic("t", &[0; 2]).member("a", "pod", "t", &[0, 1]).member("b", "pod", "t", &[0, 1]);
    let mut kinds_seen = Vec::new();
    for cycle in 0..24 {
        for number in (0..2).filter(|&number| number == 0 || !(12..12 + delay).contains(&cycle)) {
            let mut world = monitor.sim.world();
            world.log("t", number).end += 10;
            let end = world.log("t", number).end as i64;
            if cycle < 12 {
                world.commit("a", "t", number as i32, end).commit("b", "t", number as i32, end);
            }
        }
        kinds_seen.extend(kinds(&monitor.cycle())[0]);
    }
    kinds_seen.dedup();
    kinds_seen
}

#[test]
fn of_several_offsets_at_which_two_groups_hang_only_one_that_has_waited_longer_is_blamed() {
    assert_eq!(kinds_of_groups_that_hang_together(2), [CauseKind::StuckPartition]);
    assert_eq!(kinds_of_groups_that_hang_together(1), [CauseKind::Undetermined]);
    assert_eq!(kinds_of_groups_that_hang_together(0), [CauseKind::Undetermined]);
}

#[test]
fn a_group_that_was_never_seen_to_keep_pace_is_undetermined() {
    let mut scenario = Scenario::new().with_member();
    scenario.append([100.0; 500]);
    scenario.run(20, 20, 10);
    assert_eq!(kinds(&scenario.monitor.cycle()), [Some(CauseKind::Undetermined)]);
}

#[test]
fn a_group_that_comes_to_commit_seldom_stops_getting_a_cause() {
    let mut cluster = Cluster::healthy();
    let mut has_cause_in_a_gap = || {
        let snapshot = cluster.run(8, |group, _| group != "a");
        cluster.run(1, |_, _| true);
        snapshot.groups[0].cause.is_some()
    };
    assert_eq!([(); 4].map(|()| has_cause_in_a_gap()), [true, true, false, false]);
}

#[test]
fn a_cause_names_no_topic_and_no_member_that_a_plugin_drops() {
    let snapshot = Arc::new(Cluster::healthy().run(5, |group, number| (group, number) != ("a", 1)));
    let subject_after = |table| {
        let mut snapshot = snapshot.clone();
        Decisions { cuts: vec![Cut::Drop(Row(table, 0))], ..Decisions::default() }.apply(&mut snapshot).unwrap();
        let subject = &first_cause(&snapshot).subject;
        (subject.topic.is_some(), subject.offset.is_some(), subject.instances.len())
    };
    assert_eq!(subject_after(Table::Broker), (true, true, 1));
    assert_eq!([subject_after(Table::Topic), subject_after(Table::Subscription)], [(false, false, 1); 2]);
    assert_eq!(subject_after(Table::Member), (true, true, 0));
}
