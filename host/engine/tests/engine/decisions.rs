//! Applying what a plugin decided.

use std::sync::Arc;

use lagline_engine::decisions::{
    Change, Condition, Cut, Decisions, Edit, MAX_LABELS, NewGauge, Owner, Pairs, Row, Table,
};
use lagline_engine::sim;
use lagline_engine::snapshot::Snapshot;

use crate::lags;

/// Groups `g` and `h`, each on topic `a` (two partitions) and topic `b` (one).
fn sample() -> Arc<Snapshot> {
    Arc::new(sim::snapshot(|world| {
        world.topic("a", &[1, 2]).topic("b", &[3]);
        for group in ["g", "h"] {
            world.commit(group, "a", 0, 0).commit(group, "a", 1, 0).commit(group, "b", 0, 0).member(
                group,
                group,
                "b",
                &[0],
            );
        }
    }))
}

fn after(cuts: Vec<Cut>, edits: Vec<Edit>) -> Arc<Snapshot> {
    let mut snapshot = sample();
    Decisions { cuts, edits, ..Decisions::default() }.apply(&mut snapshot).unwrap();
    snapshot
}

fn set(owner: Owner, name: &str, value: &str) -> Edit {
    Edit { owners: vec![owner], change: Change::Set { name: name.into(), value: value.into() } }
}

fn rename(owner: Owner, name: &str) -> Edit {
    Edit { owners: vec![owner], change: Change::Rename(name.into()) }
}

#[test]
fn a_cut_takes_the_rows_under_it() {
    let cases: [(Cut, &[&str]); 8] = [
        (Cut::Drop(Row(Table::Group, 0)), &["h a/0=1", "h a/1=2", "h b/0=3"]),
        (Cut::Drop(Row(Table::Topic, 0)), &["g b/0=3", "h b/0=3"]),
        (Cut::Drop(Row(Table::Partition, 0)), &["g a/1=2", "g b/0=3", "h a/1=2", "h b/0=3"]),
        (Cut::Drop(Row(Table::Subscription, 2)), &["g a/0=1", "g a/1=2", "g b/0=3", "h b/0=3"]),
        (Cut::Drop(Row(Table::Position, 1)), &["g a/0=1", "g b/0=3", "h a/0=1", "h a/1=2", "h b/0=3"]),
        (Cut::Collapse(Owner::Topic(0)), &["g b/0=3", "h b/0=3"]),
        (Cut::Collapse(Owner::Group(1)), &["g a/0=1", "g a/1=2", "g b/0=3"]),
        (Cut::Collapse(Owner::Subscription(0)), &["g b/0=3", "h a/0=1", "h a/1=2", "h b/0=3"]),
    ];
    for (cut, expected) in cases {
        let snapshot = after(vec![cut], vec![]);
        assert_eq!(lags(&snapshot), expected, "{cut:?}");
        assert!(snapshot.subscriptions.iter().all(|it| it.totals.lag() == Some(3)), "{cut:?} changed a total");
    }
}

#[test]
fn a_dropped_member_leaves_its_positions() {
    let snapshot = after(vec![Cut::Drop(Row(Table::Member, 0))], vec![]);
    assert_eq!((snapshot.position(2).member, snapshot.position(5).member), (None, Some(0)));
    assert_eq!((&*snapshot.members[0].id, snapshot.groups[0].member_count), ("h", Some(1)));
}

#[test]
fn a_subscriptions_label_beats_its_groups_which_beats_its_topics() {
    let edits = vec![
        set(Owner::Subscription(0), "team", "subscription"),
        set(Owner::Group(0), "team", "group"),
        set(Owner::Topic(1), "team", "topic"),
        set(Owner::Topic(0), "team", "soon gone"),
        set(Owner::Topic(0), "team", ""),
    ];
    let snapshot = after(vec![], edits);
    let teams: Vec<_> = snapshot.subscriptions.iter().map(|it| snapshot.inherited_labels(it).remove("team")).collect();
    assert_eq!(teams, [Some("subscription"), Some("group"), None, Some("topic")]);
}

#[test]
fn rows_may_share_a_name_if_a_label_or_a_cut_keeps_them_apart() {
    let apart = after(vec![], vec![rename(Owner::Group(1), "g"), set(Owner::Group(1), "version", "2")]);
    assert_eq!(apart.groups.len(), 2);
    let replaced = after(vec![Cut::Drop(Row(Table::Group, 0))], vec![rename(Owner::Group(1), "g")]);
    assert_eq!(replaced.groups.len(), 1);
}

#[test]
fn a_refused_answer_changes_nothing() {
    let group = Owner::Group(0);
    let overridden =
        vec![rename(Owner::Topic(1), "a"), set(Owner::Topic(1), "zone", "east"), set(Owner::Group(0), "zone", "west")];
    let cases = [
        (vec![set(Owner::Group(2), "team", "x")], "no group with index 2"),
        (vec![set(group, "9lives", "x")], "not a label name"),
        (vec![set(group, "", "x")], "not a label name"),
        (vec![set(group, "__name__", "x")], "not a label name"),
        (vec![set(group, "a\"b", "x")], "not a label name"),
        (vec![set(group, "topic", "x")], "reserved"),
        (vec![set(group, "team", &"x".repeat(40_000))], "at most 32767"),
        ((0..=MAX_LABELS).map(|n| set(group, &format!("l{n}"), "x")).collect(), "at most 32 labels"),
        (vec![rename(Owner::Subscription(0), "x")], "no name of its own"),
        (vec![rename(group, "h")], "two groups"),
        (vec![rename(Owner::Topic(0), "b")], "two topics"),
        ((0..MAX_LABELS).map(|n| set(group, &format!("l{n}"), &"x".repeat(30_000))).collect(), "shorten them"),
        (overridden, "two subscriptions"),
    ];
    for (edits, message) in cases {
        check_refused(Decisions { edits, ..Decisions::default() }, message);
    }
    let cuts = vec![Cut::Drop(Row(Table::Position, 6))];
    check_refused(Decisions { cuts, ..Decisions::default() }, "there is no position with index 6");
}

/// With sound decisions beside the unsound ones.
fn check_refused(mut decisions: Decisions, message: &str) {
    let mut snapshot = sample();
    decisions.cuts.push(Cut::Drop(Row(Table::Position, 0)));
    decisions.edits.push(set(Owner::Subscription(3), "fine", "x"));
    decisions.gauges.push(gauge("fine", &[]));
    let refusal = decisions.apply(&mut snapshot).unwrap_err();
    assert!(refusal.to_string().contains(message), "{refusal}");
    assert_eq!(snapshot, sample());
}

fn pairs(labels: &[(&str, &str)]) -> Pairs {
    labels.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn gauge(name: &str, points: &[(&[(&str, &str)], f64)]) -> NewGauge {
    let points = points.iter().map(|&(labels, value)| (pairs(labels), value)).collect();
    NewGauge { name: name.to_owned(), help: String::new(), points }
}

fn condition(name: &str, target: Option<Row>, labels: &[(&str, &str)]) -> Condition {
    Condition { name: name.to_owned(), target, labels: pairs(labels), annotations: Vec::new(), for_seconds: 0 }
}

#[test]
fn a_gauge_that_would_spoil_a_scrape_is_refused() {
    let cases = [
        (gauge("my-lag", &[]), "not a gauge's name"),
        (gauge("_lag", &[]), "not a gauge's name"),
        (gauge("Kafka_consumergroup_lag", &[]), "reserved"),
        (gauge("up", &[]), "reserved"),
        (gauge("FINE", &[]), "given twice"),
        (gauge("a", &[(&[], f64::NAN)]), "not a number"),
        (gauge("a", &[(&[("job", "x")], 1.0)]), "reserved"),
        (gauge("a", &[(&[("a b", "x")], 1.0)]), "not a label name"),
        (gauge("a", &[(&[("b", "x"), ("b", "y")], 1.0)]), "the label \"b\" is given twice"),
        (gauge("a", &[(&[("topic", "")], 1.0), (&[], 2.0)]), "the point {} of the gauge \"a\" is given twice"),
        (gauge("a", &vec![(&[][..], 1.0); 100_001]), "at most 100000 points"),
    ];
    for (gauge, message) in cases {
        check_refused(Decisions { gauges: vec![gauge], ..Decisions::default() }, message);
    }
}

#[test]
fn a_condition_that_is_unclear_is_refused() {
    let group = Some(Row(Table::Group, 0));
    let cases = [
        (vec![condition(" ", None, &[])], "needs a name"),
        (vec![condition("A", Some(Row(Table::Member, 2)), &[])], "no member with index 2"),
        (vec![condition("A", None, &[("alertname", "B")])], "reserved"),
        (vec![condition("A", group, &[]), condition("A", group, &[("b", "c")])], "\"A\" on group \"g\" is given twice"),
    ];
    for (conditions, message) in cases {
        check_refused(Decisions { conditions, ..Decisions::default() }, message);
    }
}

#[test]
fn a_condition_shows_a_new_name_but_is_known_by_kafkas() {
    let raise = |mut snapshot, index| {
        let conditions = vec![condition("A", Some(Row(Table::Position, index)), &[("team", "own"), ("topic", "x")])];
        Decisions { conditions, ..Decisions::default() }.apply(&mut snapshot).unwrap().remove(0)
    };
    let edits =
        vec![rename(Owner::Group(1), "a"), set(Owner::Group(1), "team", "row"), set(Owner::Topic(0), "tier", "1")];
    let (plain, edited) = (raise(sample(), 4), raise(after(vec![Cut::Drop(Row(Table::Group, 0))], edits), 1));
    assert_eq!(plain.identity, edited.identity);
    let labels = r#"{consumergroup="a", partition="1", team="own", tier="1", topic="a"}"#;
    assert_eq!(lagline_engine::show_labels(&edited.labels), labels);
}
