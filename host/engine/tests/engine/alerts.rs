//! The alert store, with a source that raises an alert on each subscription that is over 5 offsets behind.

use std::cell::RefMut;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::alerts::{AlertSettings, AlertStore, Event, MAX_ALERTS, RaisedAlert, Subject};
use lagline_engine::decisions::{Condition, Decisions};
use lagline_engine::model::{Row, Snapshot, Status, Table};
use lagline_engine::sim::{self, Monitor, World};

use crate::fixtures::all_rows;

/// Broker 2 coordinates the group `billing`, which is behind by 6 on the partition that broker 1 leads.
struct AlertFixture {
    monitor: Monitor,
    store: AlertStore,
    source: Name,
    for_seconds: u32,
    team: &'static str,
}

fn new_store() -> AlertStore {
    AlertStore::new(AlertSettings { warm_up: Duration::from_secs(30), ..Default::default() })
}

impl AlertFixture {
    fn new() -> Self {
        let monitor = Monitor::new(sim::analyzer_settings());
        monitor.sim.world().topic("orders", &[10]).commit("billing", "orders", 0, 4).group("billing").coordinator = 2;
        Self { monitor, store: new_store(), source: "test".into(), for_seconds: 0, team: "pay" }
    }

    fn firing() -> Self {
        let mut fixture = Self::new();
        assert_eq!(fixture.cycle(), ["firing"]);
        fixture
    }

    fn world(&self) -> RefMut<'_, World> {
        self.monitor.sim.world()
    }

    fn commit(&self, offset: i64) {
        self.world().commit("billing", "orders", 0, offset);
    }

    fn raise(&self, snapshot: Snapshot, targets: impl IntoIterator<Item = (String, Option<Row>)>) -> Vec<RaisedAlert> {
        let condition = |(name, target)| {
            let labels = vec![("team".to_owned(), self.team.to_owned())];
            Condition { name, target, annotations: labels.clone(), labels, for_seconds: self.for_seconds }
        };
        let conditions = targets.into_iter().map(condition).collect();
        Decisions { conditions, ..Decisions::default() }.apply(&mut Arc::new(snapshot)).unwrap()
    }

    /// Runs a cycle in which the source raises an alert on each of `targets`. Returns the states of the events.
    fn cycle_raising(
        &mut self,
        targets: impl FnOnce(&Snapshot) -> Vec<Option<Row>>,
        may_resolve: bool,
    ) -> Vec<&'static str> {
        let snapshot = self.monitor.cycle();
        let now = snapshot.taken_at_unix_ms;
        let targets = targets(&snapshot);
        self.store.begin_cycle(&snapshot);
        let raised = self.raise(snapshot, targets.into_iter().map(|target| ("Behind".to_owned(), target)));
        self.store.update(&self.source, raised, may_resolve, now);
        self.store.take_events().iter().map(Event::state).collect()
    }

    fn cycle(&mut self) -> Vec<&'static str> {
        let behind = |snapshot: &Snapshot| {
            let behind = (0..).zip(&snapshot.subscriptions).filter(|(_, row)| row.totals.lag() > Some(5));
            behind.map(|(index, _)| Some(Row(Table::Subscription, index))).collect()
        };
        self.cycle_raising(behind, true)
    }

    /// Runs a cycle in which the source raises nothing.
    fn silent_cycle(&mut self) -> Vec<&'static str> {
        self.cycle_raising(|_| Vec::new(), true)
    }

    fn restart(&mut self) {
        let cluster_id = self.store.cluster_id().cloned();
        let alerts = self.store.alerts().cloned().collect();
        let world = self.world().clone();
        self.store = new_store();
        self.monitor = Monitor::new(sim::analyzer_settings());
        *self.world() = world;
        self.store.restore(cluster_id, alerts, None);
    }
}

#[test]
fn an_alert_fires_once_it_has_held_without_a_break() {
    let mut fixture = AlertFixture { for_seconds: 20, ..AlertFixture::new() };
    let events = [4, 4, 9, 4, 4, 4, 4, 9].map(|commit| {
        fixture.commit(commit);
        fixture.cycle().concat()
    });
    assert_eq!(events, ["", "", "", "", "", "firing", "", "resolved"]);
    assert_eq!(fixture.store.alerts().count(), 0);
}

#[test]
fn labels_are_fixed_once_an_alert_fires_but_annotations_are_updated() {
    let mut fixture = AlertFixture::firing();
    fixture.team = "web";
    assert!(fixture.cycle().is_empty());
    let alert = fixture.store.alerts().next().unwrap();
    assert_eq!([&*alert.labels["team"], &*alert.annotations["team"], &*alert.labels["cluster"]], ["pay", "web", "sim"]);
    // Receivers store keys, so a key must never change. This is the start of the SHA-256 of the length-prefixed parts.
    assert_eq!(&*alert.key, "c7174cf04a6da892a2353c5f76cbe31c");
}

#[test]
fn no_outage_resolves_an_alert_on_any_kind_of_row() {
    let outages: [fn(&mut World); 5] = [
        |world| _ = world.hung.insert(1),
        |world| _ = world.hung.insert(2),
        |world| _ = world.loading.insert(2),
        |world| _ = world.brokers.remove(&2),
        |world| world.log("orders", 0).leader = None,
    ];
    let tables = [Table::Group, Table::Member, Table::Subscription, Table::Position];
    let mut targets = Vec::from(tables.map(|table| Some(Row(table, 0))));
    targets.push(None);
    for (index, outage) in outages.into_iter().enumerate() {
        let mut fixture = AlertFixture::new();
        fixture.world().member("billing", "m", "orders", &[0]);
        assert_eq!(fixture.cycle_raising(|_| targets.clone(), true).len(), 5);
        let healthy = fixture.world().clone();
        outage(&mut fixture.world());
        assert!((0..5).all(|_| fixture.silent_cycle().is_empty()), "outage {index}");
        assert!(fixture.store.alerts().all(|alert| alert.held));

        *fixture.world() = healthy;
        fixture.commit(10);
        assert_eq!(fixture.silent_cycle(), ["resolved"; 5], "outage {index}");
    }
}

#[test]
fn a_deleted_group_or_topic_resolves_its_alert() {
    let deletions: [fn(&mut World); 2] = [|world| world.groups.clear(), |world| world.topics.clear()];
    for delete in deletions {
        let mut fixture = AlertFixture::firing();
        delete(&mut fixture.world());
        assert_eq!((0..3).flat_map(|_| fixture.cycle()).collect::<Vec<_>>(), ["resolved"]);
    }
}

#[test]
fn an_earlier_plugins_failure_resolves_nothing() {
    let mut fixture = AlertFixture::firing();
    assert!(fixture.cycle_raising(|_| Vec::new(), false).is_empty());
    assert_eq!(fixture.silent_cycle(), ["resolved"]);
}

#[test]
fn after_a_restart_an_alert_waits_for_the_trends_unless_nothing_is_left_to_read() {
    let mut fixture = AlertFixture::firing();
    fixture.restart();
    assert!(fixture.cycle().is_empty());
    assert_eq!([(); 3].map(|()| fixture.silent_cycle().concat()), ["", "", "resolved"]);

    let mut fixture = AlertFixture::firing();
    fixture.restart();
    fixture.world().loading.insert(2);
    assert!((0..9).all(|_| fixture.cycle().is_empty()));
    fixture.world().loading.clear();
    assert!(fixture.silent_cycle().is_empty());
    fixture.commit(10);
    assert_eq!(fixture.cycle(), ["resolved"]);
}

#[test]
fn a_source_at_its_limit_keeps_its_existing_alerts() {
    let mut fixture = AlertFixture::firing();
    let snapshot = fixture.monitor.cycle();
    let newcomers = (0..MAX_ALERTS).map(|number| (number.to_string(), None));
    let raised = fixture.raise(snapshot, newcomers.chain([("Behind".to_owned(), Some(Row(Table::Subscription, 0)))]));
    assert_eq!(fixture.store.update(&fixture.source, raised, true, 0), 1);
    assert_eq!(fixture.store.alerts().filter(|alert| &*alert.identity.name == "Behind").count(), 1);
    assert!(fixture.store.take_events().iter().all(|event| event.state() == "firing"));
}

#[test]
fn every_row_is_found_again_by_its_subject() {
    let snapshot = sim::snapshot(|world| {
        for (group, topic) in [("h", "b"), ("g", "b"), ("", "a"), ("g", "a")] {
            world.topic(topic, &[1, 2]).commit(group, topic, 1, 0).member(group, topic, topic, &[0]);
        }
    });
    for row in all_rows(&snapshot) {
        assert_eq!(Subject::of(&snapshot, row).find(&snapshot), Some(row));
    }
}

#[test]
fn an_unreadable_log_start_offset_resolves_nothing() {
    let mut fixture = AlertFixture::firing();
    let mut snapshot = fixture.monitor.cycle();
    snapshot.subscriptions[0].totals.0.without_start = 1;
    fixture.store.begin_cycle(&snapshot);
    fixture.store.update(&fixture.source, Vec::new(), true, snapshot.taken_at_unix_ms);
    assert!(fixture.store.take_events().is_empty());
}

#[test]
fn a_pending_alert_starts_again_when_it_is_not_raised_on_a_row_that_was_read() {
    let interruptions: [fn(&mut AlertFixture); 2] = [
        |fixture| _ = fixture.cycle_raising(|_| Vec::new(), false),
        |fixture| {
            fixture.restart();
            fixture.silent_cycle();
        },
    ];
    for interrupt in interruptions {
        let mut fixture = AlertFixture { for_seconds: 20, ..AlertFixture::new() };
        fixture.cycle();
        fixture.cycle();
        interrupt(&mut fixture);
        assert_eq!(fixture.store.alerts().count(), 0);
    }
}

#[test]
fn after_a_restart_one_listing_does_not_prove_a_group_gone() {
    let mut fixture = AlertFixture::firing();
    fixture.restart();
    fixture.world().groups.clear();
    assert_eq!([(); 2].map(|()| fixture.cycle().concat()), ["", "resolved"]);
}

#[test]
fn an_outage_counts_toward_no_alerts_wait() {
    let mut fixture = AlertFixture { for_seconds: 30, ..AlertFixture::new() };
    fixture.cycle();
    fixture.cycle();
    fixture.world().loading.insert(2);
    assert!((0..9).all(|_| fixture.cycle().is_empty()));
    fixture.world().loading.clear();
    assert_eq!([(); 3].map(|()| fixture.cycle().concat()), ["", "", "firing"]);
}

#[test]
fn an_undecided_partition_does_not_hold_an_alert() {
    let mut fixture = AlertFixture::new();
    fixture.world().denies_reads = true;
    fixture.world().topic("orders", &[10, 10]).commit("billing", "orders", 1, 9);
    assert_eq!(fixture.cycle(), ["firing"]);
    fixture.commit(10);
    assert_eq!(fixture.cycle(), ["resolved"]);
    assert_eq!(fixture.monitor.cycle().subscriptions[0].trend.status, Status::Unknown);
}
