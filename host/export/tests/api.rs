//! The API's answers, for snapshots from the simulated cluster.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::alerts::{Alert, Identity, Subject};
use lagline_engine::cluster::GroupKind;
use lagline_engine::decisions::{Change, Cut, Decisions, Edit, Owner, Row, Table};
use lagline_engine::demand::Demand;
use lagline_engine::sim::{self, World};
use lagline_engine::snapshot::Snapshot;
use lagline_export::Board;
use lagline_export::api::{self, Source};
use serde_json::{Value, json};

const MINUTE: Duration = Duration::from_secs(60);

fn source(name: &str, snapshot: Snapshot, began: Instant) -> Source {
    let board = Arc::new(Board::new(MINUTE));
    board.set_demand(Some((Arc::new(Demand::of(&snapshot, &Demand::default(), MINUTE)), began)));
    board.publish(began, Arc::new(snapshot), None);
    Source { name: name.to_owned(), board, watched: sim::settings(), drain_time: Some(MINUTE) }
}

fn fresh(snapshot: Snapshot) -> [Source; 1] {
    [source("default", snapshot, Instant::now())]
}

fn ask(sources: &[Source], target: &str) -> (u16, Value) {
    ask_within(sources, target, 16 << 20)
}

fn ask_within(sources: &[Source], target: &str, max_bytes: usize) -> (u16, Value) {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let answer = api::answer(sources, path, query, max_bytes);
    let text = String::from_utf8(answer.json).unwrap();
    assert!(!text.trim_end().chars().any(lagline_engine::is_control), "{text:?}");
    (answer.status.as_u16(), serde_json::from_str(&text).unwrap())
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// `pay` is 6 + 13 + 30 behind, with the last partition held by nobody, and has an idle member.
fn shop(world: &mut World) {
    world
        .topic("orders", &[10, 20, 30])
        .topic("mail", &[5])
        .commit("audit", "mail", 0, 5)
        .commit("web", "orders", 0, 9);
    world.commit("pay", "orders", 0, 4).commit("pay", "orders", 1, 7).commit("pay", "orders", 2, 0);
    world.member("pay", "a", "orders", &[0]).member("pay", "b", "orders", &[1]).member("pay", "idle", "orders", &[]);
    world.group("pay").members[1].instance_id = Some("pod-1".into());
}

#[test]
fn a_groups_lag_is_its_instances_plus_what_nobody_holds() {
    let sources = fresh(sim::snapshot(shop));
    let (_, pay) = ask(&sources, "groups/pay");
    assert_eq!((&pay["lag"], &pay["unassigned"]["lag"]), (&json!(49), &json!(30)));
    let by_lag = |instance: &Value| (instance["member_id"].as_str().unwrap().to_owned(), instance["lag"].clone());
    assert_eq!(
        Value::from_iter(pay["instances"].as_array().unwrap().iter().map(by_lag)),
        json!({ "a": 6, "b": 13, "idle": 0 })
    );
    assert_eq!(column(&pay["topics"][0]["partitions"], "member_id"), json!(["a", "b", null]));

    let lag = |target| ask(&sources, target).1["lag"].clone();
    let found =
        ["instances/pod-1", "groups/pay/instances/a", "instances/127.0.0.1", "instances?host=/127.0.0.1&limit=1"];
    assert_eq!(found.map(lag), [13, 6, 19, 19]);
    assert_eq!(
        column(&ask(&sources, "instances?client_id=b").1["instances"][0]["partitions"], "partition"),
        json!([1])
    );
    assert_eq!(lag("groups/pay/topics/orders"), 49);
}

#[test]
fn what_is_not_known_is_null() {
    let (_, pay) =
        ask(&fresh(sim::snapshot(|world| (shop(world), world.log("orders", 1).leader = None).0)), "groups/pay");
    assert_eq!([&pay["lag"], &pay["lag_seconds"], &pay["unassigned"]["lag"]], [&Value::Null, &Value::Null, &json!(30)]);

    let mut undescribed = sim::snapshot(shop);
    undescribed.groups[0].member_count = None;
    let sources = fresh(undescribed);
    assert_eq!(
        (&ask(&sources, "instances/127.0.0.1").1["lag"], ask(&sources, "instances/nobody").0),
        (&Value::Null, 503)
    );
    let elsewhere = fresh(sim::snapshot(|world| _ = world.member("g", "m", "filtered", &[0])));
    assert_eq!(ask(&elsewhere, "instances/m").1["lag"], Value::Null);

    let shared = |world: &mut World| {
        (world.group("pay").kind, world.group("pay").lags) = (GroupKind::Share, [(0, 1), (1, 2), (2, 3)].into())
    };
    let (_, pay) = ask(&fresh(sim::snapshot(|world| (shop(world), shared(world)).0)), "groups/pay");
    assert_eq!((column(&pay["instances"], "lag"), &pay["unassigned"]["lag"]), (json!([null, null, null]), &json!(6)));

    let mut snapshot = Arc::new(sim::snapshot(shop));
    Decisions { cuts: vec![Cut::Drop(Row(Table::Member, 0))], ..Decisions::default() }.apply(&mut snapshot).unwrap();
    assert_eq!(
        ask(&fresh(Arc::unwrap_or_clone(snapshot)), "groups/pay").1["unassigned"],
        Value::Null,
        "a hidden member's part is not nobody's"
    );
}

#[test]
fn lists_are_sorted_filtered_and_paged() {
    let sources = fresh(sim::snapshot(shop));
    let cases = [
        ("groups?sort=lag", json!(["pay", "web", "audit"])),
        ("groups?sort=lag&order=asc&offset=1&limit=1", json!(["web"])),
        ("groups?sort=name&topic=orders", json!(["pay", "web"])),
        ("groups?search=POD-", json!(["pay"])),
        ("groups?search=mai", json!(["audit"])),
        ("groups?status=stalled,stopped", json!([])),
        ("groups?offset=9", json!([])),
        ("topics?sort=retained_offsets", json!(["orders", "mail"])),
    ];
    for (target, names) in cases {
        let rows = target.split('?').next().unwrap();
        assert_eq!(column(&ask(&sources, target).1[rows], rows.trim_end_matches('s')), names, "{target}");
    }
    assert_eq!(ask(&sources, "groups?limit=0").1["total"], 3);
    assert_eq!(column(&ask(&sources, "topics/orders").1["groups"], "lag"), json!([49, 1]));
}

#[test]
fn a_refusal_has_its_status_and_says_why() {
    let [sound, stale, loading] = [
        fresh(sim::snapshot(shop)),
        [source("default", sim::snapshot(shop), Instant::now() - 2 * MINUTE)],
        fresh(sim::snapshot(|world| (shop(world), world.loading.insert(2)).0)),
    ];
    let off = [Source { drain_time: None, ..sound[0].clone() }];
    let several = ["eu", "us"].map(|name| source(name, sim::snapshot(shop), Instant::now()));
    let cases: [(&[Source], _, _, _); 18] = [
        (&sound, "drain/18446744073709551615s1000000000ns/pay", 400, "such as 90s"),
        (&sound, "groups/nobody", 404, "there is no group \"nobody\""),
        (&sound, "groups/pay/topics/mail", 404, "neither a commit nor an assignment"),
        (&sound, "instances/nobody", 404, "no instance"),
        (&sound, "group", 404, "openapi.json"),
        (&sound, "groups/%ff", 400, "not UTF-8"),
        (&sound, "groups?limit=1001", 400, "from 0 to 1000"),
        (&sound, "groups?sort=age", 400, "expected worst, name"),
        (&sound, "groups?state=Empty", 400, "expected search, status"),
        (&sound, "scale/new", 404, "earliest or latest"),
        (&sound, "scale/pay/orders/smallest", 400, "earliest or latest"),
        (&sound, "drain/0s/pay", 400, "such as 90s"),
        (&off, "scale/pay", 404, "--scale.enabled"),
        (&stale, "groups/pay", 503, "no fresh snapshot"),
        (&stale, "scale/pay", 503, "no fresh snapshot"),
        (&loading, "groups/nobody", 503, "did not list"),
        (&loading, "scale/new/orders/earliest", 503, "could not be read"),
        (&several, "groups", 404, "/clusters/{cluster}"),
    ];
    for (sources, target, status, part) in cases {
        let answer = ask(sources, target);
        assert!(answer.0 == status && answer.1["error"].as_str().unwrap().contains(part), "{target}: {answer:?}");
    }
    assert_eq!(ask(&stale, "status").1["stale"], true);
    assert_eq!(ask(&several, "clusters/us/drain/10s/pay/orders?api_key=x").1["lag"], 49);
}

#[test]
fn every_group_has_a_path_of_its_own() {
    let (long, odd) = ("é".repeat(16_000), "<b>\"a/b?c#d%20+\n\u{1b}[31m\u{9b}\u{202e}");
    let ids = ["", ".", "..", "~", "~.", "~~", "~x", "x", "v1", "v2", &long, odd];
    let snapshot = sim::snapshot(|world| {
        (0..).zip(ids).for_each(|(lag, id)| _ = world.topic("t", &[99]).commit(id, "t", 0, 99 - lag))
    });
    let mut snapshot = Arc::new(snapshot);
    let at = |name: &str| vec![Owner::Group(snapshot.groups.iter().position(|it| &*it.name == name).unwrap() as u32)];
    let edits = ["v1", "v2"].map(|name| {
        [Change::Rename("v".to_owned()), Change::Set { name: "version".to_owned(), value: name.to_owned() }]
            .map(|change| Edit { owners: at(name), change })
    });
    Decisions { edits: edits.into_iter().flatten().collect(), ..Decisions::default() }.apply(&mut snapshot).unwrap();

    let sources = fresh(Arc::unwrap_or_clone(snapshot));
    let (_, list) = ask(&sources, "groups?sort=lag&order=asc");
    for ((lag, id), listed) in (0..).zip(ids).zip(list["groups"].as_array().unwrap()) {
        let path = listed["path"].as_str().unwrap();
        assert!(path.len() < 100 && !["", ".", ".."].contains(&path) && !path.contains(['/', '?', '#']), "{path}");
        let (_, group) = ask(&sources, &format!("groups/{path}"));
        assert_eq!((&group["group"], &group["lag"]), (&json!(if id.starts_with('v') { "v" } else { id }), &json!(lag)));
    }
    assert_eq!(ask(&sources, "groups/v").0, 409);
}

/// Every row of a group's response, with the list and the topic or instance that it is under.
fn rows_of_group(group: &Value) -> Vec<String> {
    let mut rows = Vec::new();
    for (list, name) in [("topics", "topic"), ("instances", "member_id")] {
        for parent in group[list].as_array().unwrap() {
            let partitions = parent["partitions"].as_array().unwrap();
            rows.extend(partitions.iter().map(|row| format!("{list} {} {row}", parent[name])));
            rows.extend(partitions.is_empty().then(|| format!("{list} {}", parent[name])));
        }
    }
    rows.extend(group["unassigned"]["partitions"].as_array().unwrap().iter().map(|row| format!("unassigned {row}")));
    rows
}

#[test]
fn the_pages_of_a_group_hold_each_of_its_rows_once() {
    let sources = fresh(sim::snapshot(|world| {
        shop(world);
        world.topic("wide", &[9; 5]).member("pay", "c", "wide", &[0, 2, 3]).commit("pay", "wide", 4, 1);
    }));
    let (_, whole) = ask(&sources, "groups/pay?cache-buster=1");
    let mut expected = rows_of_group(&whole);
    expected.sort();
    assert!(expected.len() > 12 && whole["total"] == expected.len());

    for limit in 1..=expected.len() {
        let mut found = Vec::new();
        for offset in (0..expected.len()).step_by(limit) {
            let (_, page) = ask(&sources, &format!("groups/pay?offset={offset}&limit={limit}"));
            assert_eq!([&page["total"], &page["lag"]], [&whole["total"], &whole["lag"]]);
            let rows = rows_of_group(&page);
            assert_eq!(rows.len(), limit.min(expected.len() - offset));
            found.extend(rows);
        }
        found.sort();
        assert_eq!(found, expected, "pages of {limit}");
    }
}

#[test]
fn a_topic_and_a_group_on_one_topic_are_paged() {
    let sources = fresh(sim::snapshot(shop));
    let (_, topic) = ask(&sources, "topics/orders?offset=2&limit=2");
    assert_eq!(
        [column(&topic["partitions"], "partition"), column(&topic["groups"], "group"), topic["total"].clone()],
        [json!([2]), json!(["pay"]), json!(5)]
    );
    let (_, pay) = ask(&sources, "groups/pay/topics/orders?offset=1&limit=1");
    assert_eq!(
        [&column(&pay["partitions"], "partition"), &pay["total"], &pay["lag"]],
        [&json!([1]), &json!(3), &json!(49)]
    );
}

fn with_alerts(source: &Source, count: u64) {
    let alert = |number: u64| Alert {
        key: format!("{}-{number}", source.name).into(),
        source: "alert".into(),
        identity: Identity { name: "Stuck".into(), subject: Subject::Group("pay".into()) },
        labels: Default::default(),
        annotations: Default::default(),
        raised_at_unix_ms: 1,
        fired_at_unix_ms: (number % 2 == 1).then_some(2),
        held: false,
    };
    source.board.record(|health| health.alerts = (0..count).map(alert).map(Arc::new).collect());
}

#[test]
fn alerts_are_whole_by_default_and_paged_on_request() {
    let sources = ["eu", "us"].map(|name| source(name, sim::snapshot(shop), Instant::now()));
    with_alerts(&sources[0], 1_500);
    with_alerts(&sources[1], 2);
    assert_eq!(ask(&sources, "alerts").1["alerts"].as_array().unwrap().len(), 1_502);

    let (_, page) = ask(&sources, "alerts?sort=state&offset=749&limit=3");
    assert_eq!(column(&page["alerts"], "key"), json!(["eu-1499", "us-1", "eu-0"]));
    assert_eq!([&page["total"], &page["firing"]], [1_502, 751]);
    assert_eq!(column(&ask(&sources, "clusters/us/alerts?offset=1").1["alerts"], "key"), json!(["us-1"]));
}

#[test]
fn a_response_over_the_limit_is_refused_and_not_cut() {
    let sources = fresh(sim::snapshot(|world| {
        world.topic("t", &[9; 100]);
        for number in 0..100 {
            world.commit("g", "t", number, 1).member("g", &format!("m{number}"), "t", &[number]);
        }
    }));
    with_alerts(&sources[0], 100);
    for route in ["groups/g", "groups/g/topics/t", "groups/g/instances", "topics/t", "alerts"] {
        let (status, refusal) = ask_within(&sources, route, 5_000);
        assert!(status == 422 && refusal["error"].as_str().unwrap().contains("--web.max-response-memory"), "{route}");
        assert_eq!(ask_within(&sources, &format!("{route}?limit=2"), 5_000).0, 200, "{route}");
    }
}

#[test]
fn the_scaling_routes_are_told_from_the_others() {
    assert!(["scale/g", "drain/5m/g/t", "clusters/eu/scale/g"].into_iter().all(api::is_scaling));
    assert!(!["groups/scale", "clusters/scale", "clusters/scale/groups", "alerts"].into_iter().any(api::is_scaling));
}
