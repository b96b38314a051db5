//! The book of alerts, with a source that raises whatever subscription is over 5 offsets behind.

use std::cell::RefMut;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::alerts::{self, Book, MAX_ALERTS, Raised, Subject};
use lagline_engine::decisions::{Condition, Decisions, Row, Table};
use lagline_engine::sim::{self, Monitor, World};
use lagline_engine::snapshot::Snapshot;

/// `billing`, on broker 2, is behind by 6 on the partition that broker 1 leads.
struct Desk {
    monitor: Monitor,
    book: Book,
    source: Name,
    for_seconds: u32,
    team: &'static str,
}

fn book() -> Book {
    Book::new(alerts::Settings { warm_up: Duration::from_secs(30), ..Default::default() })
}

impl Desk {
    fn new() -> Self {
        let monitor = Monitor::new(sim::trend_settings());
        monitor.sim.world().topic("orders", &[10]).commit("billing", "orders", 0, 4).group("billing").coordinator = 2;
        Self { monitor, book: book(), source: "test".into(), for_seconds: 0, team: "pay" }
    }

    fn firing() -> Self {
        let mut desk = Self::new();
        assert_eq!(desk.cycle(), ["firing"]);
        desk
    }

    fn world(&self) -> RefMut<'_, World> {
        self.monitor.sim.world()
    }

    fn commit(&self, offset: i64) {
        self.world().commit("billing", "orders", 0, offset);
    }

    fn raise(&self, snapshot: Snapshot, targets: impl IntoIterator<Item = (String, Option<Row>)>) -> Vec<Raised> {
        let condition = |(name, target)| {
            let labels = vec![("team".to_owned(), self.team.to_owned())];
            Condition { name, target, annotations: labels.clone(), labels, for_seconds: self.for_seconds }
        };
        let conditions = targets.into_iter().map(condition).collect();
        Decisions { conditions, ..Decisions::default() }.apply(&mut Arc::new(snapshot)).unwrap()
    }

    /// Returns its events.
    fn cycle_raising(
        &mut self,
        targets: impl FnOnce(&Snapshot) -> Vec<Option<Row>>,
        may_resolve: bool,
    ) -> Vec<&'static str> {
        let snapshot = self.monitor.cycle();
        let (now, targets) = (snapshot.taken_at_unix_ms, targets(&snapshot));
        self.book.begin(&snapshot);
        let raised = self.raise(snapshot, targets.into_iter().map(|target| ("Behind".to_owned(), target)));
        self.book.update(&self.source, raised, may_resolve, now);
        self.book.take_events().iter().map(alerts::Event::state).collect()
    }

    fn cycle(&mut self) -> Vec<&'static str> {
        let behind = |snapshot: &Snapshot| {
            let behind = (0..).zip(&snapshot.subscriptions).filter(|(_, row)| row.totals.lag() > Some(5));
            behind.map(|(index, _)| Some(Row(Table::Subscription, index))).collect()
        };
        self.cycle_raising(behind, true)
    }

    fn silent_cycle(&mut self) -> Vec<&'static str> {
        self.cycle_raising(|_| Vec::new(), true)
    }

    fn restart(&mut self) {
        let (cluster_id, alerts) = (self.book.cluster_id().cloned(), self.book.alerts().cloned().collect());
        let world = self.world().clone();
        (self.book, self.monitor) = (book(), Monitor::new(sim::trend_settings()));
        *self.world() = world;
        self.book.restore(cluster_id, alerts);
    }
}

#[test]
fn an_alert_fires_once_it_has_held_without_a_break() {
    let mut desk = Desk { for_seconds: 20, ..Desk::new() };
    let events = [4, 4, 9, 4, 4, 4, 4, 9].map(|commit| {
        desk.commit(commit);
        desk.cycle().concat()
    });
    assert_eq!(events, ["", "", "", "", "", "firing", "", "resolved"]);
    assert_eq!(desk.book.alerts().count(), 0);
}

#[test]
fn labels_are_fixed_when_it_fires_and_annotations_follow() {
    let mut desk = Desk::firing();
    desk.team = "web";
    assert!(desk.cycle().is_empty());
    let alert = desk.book.alerts().next().unwrap();
    assert_eq!([&*alert.labels["team"], &*alert.annotations["team"], &*alert.labels["cluster"]], ["pay", "web", "sim"]);
    // Receivers store keys, so they never change. This is the start of the SHA-256 of the length-prefixed words.
    assert_eq!(&*alert.key, "c7174cf04a6da892a2353c5f76cbe31c");
}

#[test]
fn no_outage_resolves_an_alert_on_any_kind_of_row() {
    let outages: [fn(&mut World); 5] = [
        |it| _ = it.hung.insert(1),
        |it| _ = it.hung.insert(2),
        |it| _ = it.loading.insert(2),
        |it| _ = it.brokers.remove(&2),
        |it| it.log("orders", 0).leader = None,
    ];
    let of_the_group = [Table::Group, Table::Member, Table::Subscription, Table::Position].map(|it| Some(Row(it, 0)));
    for (at, outage) in outages.into_iter().enumerate() {
        let mut desk = Desk::new();
        desk.world().member("billing", "m", "orders", &[0]);
        assert_eq!(desk.cycle_raising(|_| [&of_the_group[..], &[None]].concat(), true).len(), 5);
        let healthy = desk.world().clone();
        outage(&mut desk.world());
        assert!((0..5).all(|_| desk.silent_cycle().is_empty()), "outage {at}");
        assert!(desk.book.alerts().all(|alert| alert.held));

        *desk.world() = healthy;
        desk.commit(10);
        assert_eq!(desk.silent_cycle(), ["resolved"; 5], "outage {at}");
    }
}

#[test]
fn a_deleted_group_or_topic_resolves_its_alert() {
    let deletions: [fn(&mut World); 2] = [|it| it.groups.clear(), |it| it.topics.clear()];
    for delete in deletions {
        let mut desk = Desk::firing();
        delete(&mut desk.world());
        assert_eq!((0..3).flat_map(|_| desk.cycle()).collect::<Vec<_>>(), ["resolved"]);
    }
}

#[test]
fn an_earlier_plugins_failure_resolves_nothing() {
    let mut desk = Desk::firing();
    assert!(desk.cycle_raising(|_| Vec::new(), false).is_empty());
    assert_eq!(desk.silent_cycle(), ["resolved"]);
}

#[test]
fn after_a_restart_an_alert_waits_for_the_trends_unless_nothing_is_left_to_read() {
    let mut desk = Desk::firing();
    desk.restart();
    assert!(desk.cycle().is_empty());
    assert_eq!([(); 3].map(|()| desk.silent_cycle().concat()), ["", "", "resolved"]);

    let mut desk = Desk::firing();
    desk.restart();
    desk.world().loading.insert(2);
    assert!((0..9).all(|_| desk.cycle().is_empty()));
    desk.world().loading.clear();
    assert!(desk.silent_cycle().is_empty());
    desk.commit(10);
    assert_eq!(desk.cycle(), ["resolved"]);
}

#[test]
fn a_source_at_its_limit_keeps_the_alerts_that_stand() {
    let mut desk = Desk::firing();
    let snapshot = desk.monitor.cycle();
    let newcomers = (0..MAX_ALERTS).map(|at| (at.to_string(), None));
    let raised = desk.raise(snapshot, newcomers.chain([("Behind".to_owned(), Some(Row(Table::Subscription, 0)))]));
    assert_eq!(desk.book.update(&desk.source, raised, true, 0), 1);
    assert_eq!(desk.book.alerts().filter(|alert| &*alert.identity.name == "Behind").count(), 1);
    assert!(desk.book.take_events().iter().all(|event| event.state() == "firing"));
}

#[test]
fn every_row_is_found_again_by_its_subject() {
    let snapshot = sim::snapshot(|world| {
        for (group, topic) in [("h", "b"), ("g", "b"), ("", "a"), ("g", "a")] {
            world.topic(topic, &[1, 2]).commit(group, topic, 1, 0).member(group, topic, topic, &[0]);
        }
    });
    for row in Table::ALL.into_iter().flat_map(|table| (0..snapshot.count(table) as u32).map(move |at| Row(table, at)))
    {
        assert_eq!(Subject::of(&snapshot, row).find(&snapshot), Some(row));
    }
}

#[test]
fn an_unread_log_start_resolves_nothing() {
    let mut desk = Desk::firing();
    let mut snapshot = desk.monitor.cycle();
    snapshot.subscriptions[0].totals.0.without_start = 1;
    desk.book.begin(&snapshot);
    desk.book.update(&desk.source, Vec::new(), true, snapshot.taken_at_unix_ms);
    assert!(desk.book.take_events().is_empty());
}

#[test]
fn a_pending_alert_starts_again_when_a_whole_row_does_not_raise_it() {
    let breaks: [fn(&mut Desk); 2] = [
        |desk| _ = desk.cycle_raising(|_| Vec::new(), false),
        |desk| {
            desk.restart();
            desk.silent_cycle();
        },
    ];
    for interrupt in breaks {
        let mut desk = Desk { for_seconds: 20, ..Desk::new() };
        desk.cycle();
        desk.cycle();
        interrupt(&mut desk);
        assert_eq!(desk.book.alerts().count(), 0);
    }
}

#[test]
fn after_a_restart_one_listing_does_not_prove_a_group_gone() {
    let mut desk = Desk::firing();
    desk.restart();
    desk.world().groups.clear();
    assert_eq!([(); 2].map(|()| desk.cycle().concat()), ["", "resolved"]);
}
