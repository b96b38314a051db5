//! Checking and applying what a plugin decided.

use std::sync::Arc;

use lagline_engine::alerts::Subject;
use lagline_engine::decisions::{
    Change, Condition, Cut, DecisionError, Decisions, Edit, KeptDecisions, LeaveOut, MAX_LABELS, NewGauge, Owner,
    Pairs, RowKeys,
};
use lagline_engine::model::{Labels, Row, Snapshot, Table, show_labels};
use lagline_engine::sim;

use crate::fixtures::{all_rows, lags};

/// Groups `g` and `h`, each on topic `a` (two partitions) and topic `b` (one).
fn sample() -> Arc<Snapshot> {
    Arc::new(sim::snapshot(|world| {
        world.topic("a", &[1, 2]).topic("b", &[3]);
        for group in ["g", "h"] {
            world.commit(group, "a", 0, 0).commit(group, "a", 1, 0);
            world.commit(group, "b", 0, 0).member(group, group, "b", &[0]);
        }
    }))
}

/// The sample after these cuts and edits.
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
fn a_cut_removes_the_rows_under_the_row_that_it_names() {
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
        assert!(snapshot.subscriptions.iter().all(|row| row.totals.lag() == Some(3)), "{cut:?} changed a total");
    }
}

#[test]
fn a_dropped_member_leaves_its_positions() {
    let snapshot = after(vec![Cut::Drop(Row(Table::Member, 0))], vec![]);
    assert_eq!((snapshot.position(2).member, snapshot.position(5).member), (None, Some(0)));
    assert_eq!((&*snapshot.members[0].id, snapshot.groups[0].member_count), ("h", Some(1)));
}

#[test]
fn a_subscriptions_label_overrides_its_groups_which_overrides_its_topics() {
    let edits = vec![
        set(Owner::Subscription(0), "team", "subscription"),
        set(Owner::Group(0), "team", "group"),
        set(Owner::Topic(1), "team", "topic"),
        set(Owner::Topic(0), "team", "soon gone"),
        set(Owner::Topic(0), "team", ""),
    ];
    let snapshot = after(vec![], edits);
    let teams: Vec<_> =
        snapshot.subscriptions.iter().map(|row| snapshot.inherited_labels(row).remove("team")).collect();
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
fn rejected_decisions_change_nothing() {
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
        ((0..=MAX_LABELS).map(|nth| set(group, &format!("l{nth}"), "x")).collect(), "at most 32 labels"),
        (vec![rename(Owner::Subscription(0), "x")], "no name of its own"),
        (vec![rename(group, "h")], "two groups"),
        (vec![rename(Owner::Topic(0), "b")], "two topics"),
        ((0..MAX_LABELS).map(|nth| set(group, &format!("l{nth}"), &"x".repeat(30_000))).collect(), "shorten them"),
        (overridden, "two subscriptions"),
    ];
    for (edits, message) in cases {
        check_rejected(Decisions { edits, ..Decisions::default() }, message);
    }
    let cuts = vec![Cut::Drop(Row(Table::Position, 6))];
    check_rejected(Decisions { cuts, ..Decisions::default() }, "there is no position with index 6");
}

/// Adds valid decisions to the invalid ones, and checks that none of them is applied.
fn check_rejected(mut decisions: Decisions, message: &str) {
    let mut snapshot = sample();
    decisions.cuts.push(Cut::Drop(Row(Table::Position, 0)));
    decisions.edits.push(set(Owner::Subscription(3), "fine", "x"));
    decisions.gauges.push(gauge("fine", &[]));
    let error = decisions.apply(&mut snapshot).unwrap_err();
    assert!(error.to_string().contains(message), "{error}");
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
fn a_gauge_that_would_spoil_a_scrape_is_rejected() {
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
        check_rejected(Decisions { gauges: vec![gauge], ..Decisions::default() }, message);
    }
}

#[test]
fn an_invalid_or_repeated_condition_is_rejected() {
    let group = Some(Row(Table::Group, 0));
    let cases = [
        (vec![condition(" ", None, &[])], "needs a name"),
        (vec![condition("A", Some(Row(Table::Member, 2)), &[])], "no member with index 2"),
        (vec![condition("A", None, &[("alertname", "B")])], "reserved"),
        (vec![condition("A", group, &[]), condition("A", group, &[("b", "c")])], "\"A\" on group \"g\" is given twice"),
    ];
    for (conditions, message) in cases {
        check_rejected(Decisions { conditions, ..Decisions::default() }, message);
    }
}

#[test]
fn an_alert_shows_a_rows_new_name_but_is_identified_by_its_name_in_kafka() {
    let raise = |mut snapshot, index| {
        let conditions = vec![condition("A", Some(Row(Table::Position, index)), &[("team", "own"), ("topic", "x")])];
        Decisions { conditions, ..Decisions::default() }.apply(&mut snapshot).unwrap().remove(0)
    };
    let edits =
        vec![rename(Owner::Group(1), "a"), set(Owner::Group(1), "team", "row"), set(Owner::Topic(0), "tier", "1")];
    let plain = raise(sample(), 4);
    let edited = raise(after(vec![Cut::Drop(Row(Table::Group, 0))], edits), 1);
    assert_eq!(plain.identity, edited.identity);
    let labels = r#"{consumergroup="a", partition="1", team="own", tier="1", topic="a"}"#;
    assert_eq!(show_labels(&edited.labels), labels);
}

/// The sample's cluster later, with every index changed: it has a new topic `_`, a new group `f`, a third partition of
/// `a`, a new member of `g` and a new subscription of `h`, and `g` has read on.
fn grown() -> Arc<Snapshot> {
    Arc::new(sim::snapshot(|world| {
        world.topic("_", &[9]).topic("a", &[1, 2, 5]).topic("b", &[3]).commit("f", "a", 0, 0).commit("h", "_", 0, 0);
        for group in ["g", "h"] {
            world.commit(group, "a", 0, 0).commit(group, "a", 1, 0).commit(group, "a", 2, 0);
            world.commit(group, "b", 0, 0).member(group, group, "b", &[0]);
        }
        world.member("g", "new", "a", &[2]).commit("g", "b", 0, 2);
    }))
}

/// Applies decisions about the sample to a `later` snapshot. Returns that snapshot, and how many rows were left out.
fn kept(cuts: Vec<Cut>, edits: Vec<Edit>, leave_out: LeaveOut, mut later: Arc<Snapshot>) -> (Arc<Snapshot>, usize) {
    let kept = KeptDecisions::new(RowKeys::of_all_rows(&sample()), cuts, edits);
    let left_out = kept.apply(&mut later, leave_out, &Labels::new()).unwrap();
    (later, left_out)
}

#[test]
fn kept_cuts_follow_their_rows_names_and_no_new_row_is_shown() {
    let subjects =
        |snapshot: &Snapshot| Vec::from_iter(all_rows(snapshot).into_iter().map(|row| Subject::of(snapshot, row)));
    let drops = all_rows(&sample()).into_iter().map(Cut::Drop);
    let collapses = [Owner::Topic(0), Owner::Group(1), Owner::Subscription(2)].map(Cut::Collapse);
    for cut in drops.chain(collapses) {
        let expected = after(vec![cut], vec![]);
        let (later, left_out) = kept(vec![cut], vec![], LeaveOut::AllNewRows, grown());
        assert_eq!(subjects(&later), subjects(&expected), "{cut:?}");
        assert!(left_out > 0 && !later.summary.listing_complete);
        assert_eq!(kept(vec![cut], vec![], LeaveOut::AllNewRows, sample()), (expected, 0), "{cut:?}");
    }
    let (later, _) = kept(vec![Cut::Drop(Row(Table::Group, 1))], vec![], LeaveOut::AllNewRows, grown());
    assert_eq!(lags(&later), ["g a/0=1", "g a/1=2", "g b/0=1"]);
}

#[test]
fn kept_cuts_find_positions_among_gaps_and_skip_rows_that_are_gone() {
    let with_positions = |numbers: &[u32]| {
        let mut snapshot = Arc::new(sim::snapshot(|world| _ = world.topic("a", &[1; 6]).commit("g", "a", 0, 0)));
        let others = (0..6).filter(|number| !numbers.contains(number));
        let cuts = others.map(|index| Cut::Drop(Row(Table::Position, index))).collect();
        Decisions { cuts, ..Decisions::default() }.apply(&mut snapshot).unwrap();
        snapshot
    };
    // These cuts drop the positions on partitions 2 and 5.
    let cuts = [1, 3].map(|index| Cut::Drop(Row(Table::Position, index))).into();
    let kept = KeptDecisions::new(RowKeys::of_all_rows(&with_positions(&[0, 2, 3, 5])), cuts, vec![]);
    let mut later = with_positions(&[1, 2, 3, 4]);
    assert_eq!(kept.apply(&mut later, LeaveOut::AllNewRows, &Labels::new()), Ok(2));
    assert_eq!(lags(&later), ["g a/3=-"]);
}

#[test]
fn a_new_row_under_a_dropped_or_collapsed_one_does_not_count_as_left_out() {
    let later = Arc::new(sim::snapshot(|world| {
        world.topic("a", &[1, 2, 3]).topic("b", &[3]).commit("g", "a", 2, 0).member("h", "new", "b", &[0]);
    }));
    let cuts = vec![Cut::Collapse(Owner::Topic(0)), Cut::Drop(Row(Table::Group, 1))];
    let (later, left_out) = kept(cuts, vec![], LeaveOut::AllNewRows, later);
    assert_eq!((left_out, later.summary.listing_complete, later.groups.len(), later.positions.len()), (0, true, 1, 0));
}

#[test]
fn kept_edits_name_the_same_rows_and_new_rows_under_those_inherit_them() {
    let edits =
        vec![rename(Owner::Group(0), "f"), set(Owner::Topic(0), "tier", "gold"), set(Owner::Subscription(1), "x", "y")];
    let (later, left_out) = kept(vec![], edits, LeaveOut::NewOwners, grown());
    assert_eq!(lags(&later), ["f a/0=1", "f a/1=2", "f a/2=5", "f b/0=1", "h a/0=1", "h a/1=2", "h a/2=5", "h b/0=3"]);
    let labels = [0, 1].map(|index| Vec::from_iter(later.inherited_labels(&later.subscriptions[index])));
    assert_eq!(labels, [[("tier", "gold")], [("x", "y")]]);
    // The rows left out are the topic `_`, the group that Kafka calls `f`, and a subscription of each.
    assert_eq!((left_out, later.members.len()), (4, 3));
}

#[test]
fn a_label_that_repeats_a_constant_one_does_not_keep_two_rows_apart() {
    let outcome = |constant: &str| {
        let edits = vec![rename(Owner::Group(0), "h"), set(Owner::Group(0), "team", "core")];
        let constants = Labels::from([("team".into(), constant.into())]);
        Decisions { edits, ..Decisions::default() }.apply_with(&mut sample(), &constants).err()
    };
    assert_eq!(
        [outcome("core"), outcome("web")],
        [Some(DecisionError::Collision { table: Table::Group, name: "h".into() }), None]
    );
}
