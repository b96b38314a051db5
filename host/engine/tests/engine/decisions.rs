//! Applying what a plugin decided.

use lagline_engine::decisions::{Change, Cut, Decisions, Edit, MAX_LABELS, Owner, Row, Table};
use lagline_engine::sim;
use lagline_engine::snapshot::Snapshot;

use crate::lags;

/// Groups `g` and `h`, each on topic `a` (two partitions) and topic `b` (one).
fn sample() -> Snapshot {
    sim::snapshot(|world| {
        world.topic("a", &[1, 2]).topic("b", &[3]);
        for group in ["g", "h"] {
            world.commit(group, "a", 0, 0).commit(group, "a", 1, 0).commit(group, "b", 0, 0).member(
                group,
                group,
                "b",
                &[0],
            );
        }
    })
}

fn after(cuts: Vec<Cut>, edits: Vec<Edit>) -> Snapshot {
    let mut snapshot = sample();
    snapshot.apply(Decisions { cuts, edits }).unwrap();
    snapshot
}

fn set(owner: Owner, name: &str, value: &str) -> Edit {
    Edit { owner, change: Change::Set { name: name.into(), value: value.into() } }
}

fn rename(owner: Owner, name: &str) -> Edit {
    Edit { owner, change: Change::Rename(name.into()) }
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
    assert_eq!((snapshot.positions[2].member, snapshot.positions[5].member), (None, Some(0)));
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
        (overridden, "two subscriptions"),
    ];
    for (edits, message) in cases {
        let mut snapshot = sample();
        let edits = [vec![set(Owner::Subscription(3), "fine", "x")], edits].concat();
        let refusal = snapshot.apply(Decisions { cuts: vec![Cut::Drop(Row(Table::Position, 0))], edits }).unwrap_err();
        assert!(refusal.to_string().contains(message), "{refusal}");
        assert_eq!(snapshot, sample());
    }
    let cuts = vec![Cut::Drop(Row(Table::Position, 6))];
    assert_eq!(
        sample().apply(Decisions { cuts, edits: vec![] }).unwrap_err().to_string(),
        "there is no position with index 6"
    );
}
