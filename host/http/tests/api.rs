//! The API's responses, for snapshots of the simulated cluster.

mod common;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use futures_util::FutureExt;
use lagline_engine::alerts::{Alert, Identity, Subject};
use lagline_engine::decisions::{Change, Cut, Decisions, Edit, Owner};
use lagline_engine::model::{GroupType, Row, Snapshot, Table, is_control};
use lagline_engine::sim::{self, World};
use lagline_export::{Published, PublishedAlerts};
use lagline_http::{RouteSettings, ServedCluster, router};
use serde_json::{Value, json};

use self::common::{MINUTE, cluster, default_settings, published};

fn fresh(snapshot: Snapshot) -> Published {
    published(snapshot, Instant::now())
}

fn serve(snapshot: Snapshot) -> Router {
    router(vec![cluster("default", fresh(snapshot))], default_settings())
}

/// `target` is what follows `/api/v1/`.
async fn get(router: &Router, target: &str) -> (u16, Value) {
    let response = common::get(router, &format!("/api/v1/{target}")).await;
    assert_eq!(response.headers()[CONTENT_TYPE], "application/json", "{target}");
    let text = response.body();
    assert!(!text.trim_end().chars().any(is_control), "{text:?}");
    (response.status().as_u16(), serde_json::from_str(text).unwrap())
}

async fn body(router: &Router, target: &str) -> Value {
    get(router, target).await.1
}

async fn status(router: &Router, target: &str) -> u16 {
    get(router, target).await.0
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// The group `pay` has a lag of 6 + 13 + 30. Its last partition is unassigned, and one of its members is idle.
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

fn shop_with(change: impl Fn(&mut World)) -> Snapshot {
    sim::snapshot(|world| {
        shop(world);
        change(world);
    })
}

#[tokio::test]
async fn a_groups_lag_is_that_of_its_instances_plus_its_unassigned_partitions() {
    let api = serve(sim::snapshot(shop));
    let pay = body(&api, "groups/pay").await;
    assert_eq!((&pay["lag"], &pay["unassigned"]["lag"]), (&json!(49), &json!(30)));
    let id_and_lag = |instance: &Value| (instance["member_id"].as_str().unwrap().to_owned(), instance["lag"].clone());
    assert_eq!(
        Value::from_iter(pay["instances"].as_array().unwrap().iter().map(id_and_lag)),
        json!({ "a": 6, "b": 13, "idle": 0 })
    );
    assert_eq!(column(&pay["topics"][0]["partitions"], "member_id"), json!(["a", "b", null]));

    let lags = [
        ("instances/pod-1", 13),
        ("groups/pay/instances/a", 6),
        ("instances/127.0.0.1", 19),
        ("instances?host=/127.0.0.1&limit=1", 19),
        ("groups/pay/topics/orders", 49),
    ];
    for (target, lag) in lags {
        assert_eq!(body(&api, target).await["lag"], lag, "{target}");
    }
    let by_client_id = body(&api, "instances?client_id=b").await;
    assert_eq!(column(&by_client_id["instances"][0]["partitions"], "partition"), json!([1]));
}

#[tokio::test]
async fn unknown_values_are_null() {
    let leaderless = serve(shop_with(|world| world.log("orders", 1).leader = None));
    let pay = body(&leaderless, "groups/pay").await;
    assert_eq!([&pay["lag"], &pay["lag_seconds"], &pay["unassigned"]["lag"]], [&Value::Null, &Value::Null, &json!(30)]);

    let mut undescribed = sim::snapshot(shop);
    undescribed.groups[0].member_count = None;
    let api = serve(undescribed);
    assert_eq!(body(&api, "instances/127.0.0.1").await["lag"], Value::Null);
    assert_eq!(status(&api, "instances/nobody").await, 503);
    let on_filtered_topic = serve(sim::snapshot(|world| _ = world.member("g", "m", "filtered", &[0])));
    assert_eq!(body(&on_filtered_topic, "instances/m").await["lag"], Value::Null);

    let share_group = serve(shop_with(|world| {
        world.group("pay").group_type = GroupType::Share;
        world.group("pay").lags = [(0, 1), (1, 2), (2, 3)].into();
    }));
    let pay = body(&share_group, "groups/pay").await;
    assert_eq!((column(&pay["instances"], "lag"), &pay["unassigned"]["lag"]), (json!([null, null, null]), &json!(6)));

    let mut snapshot = Arc::new(sim::snapshot(shop));
    Decisions { cuts: vec![Cut::Drop(Row(Table::Member, 0))], ..Decisions::default() }.apply(&mut snapshot).unwrap();
    let pay = body(&serve(Arc::unwrap_or_clone(snapshot)), "groups/pay").await;
    assert_eq!(pay["unassigned"], Value::Null, "a hidden member's partitions are not unassigned");
}

#[tokio::test]
async fn lists_are_sorted_filtered_and_paged() {
    let api = serve(sim::snapshot(shop));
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
        assert_eq!(column(&body(&api, target).await[rows], rows.trim_end_matches('s')), names, "{target}");
    }
    assert_eq!(body(&api, "groups?limit=0").await["total"], 3);
    assert_eq!(column(&body(&api, "topics/orders").await["groups"], "lag"), json!([49, 1]));
}

#[tokio::test]
async fn an_error_has_its_status_and_says_why() {
    let shop_cluster = |name| cluster(name, fresh(sim::snapshot(shop)));
    let healthy = serve(sim::snapshot(shop));
    let old_snapshot = published(sim::snapshot(shop), Instant::now() - 2 * MINUTE);
    let stale = router(vec![cluster("default", old_snapshot)], default_settings());
    let loading = serve(shop_with(|world| _ = world.loading.insert(2)));
    let off = router(vec![ServedCluster { drain_time: None, ..shop_cluster("default") }], default_settings());
    let several = router(vec![shop_cluster("eu"), shop_cluster("us")], default_settings());
    let cases = [
        (&healthy, "drain/18446744073709551615s1000000000ns/pay", 400, "such as 90s"),
        (&healthy, "groups/nobody", 404, "there is no group \"nobody\""),
        (&healthy, "groups/pay/topics/mail", 404, "neither a commit nor an assignment"),
        (&healthy, "instances/nobody", 404, "no instance"),
        (&healthy, "group", 404, "openapi.json"),
        (&healthy, "groups/%ff", 400, "not UTF-8"),
        (&healthy, "groups?limit=1001", 400, "from 0 to 1000"),
        (&healthy, "groups?sort=age", 400, "expected worst, name"),
        (&healthy, "groups?state=Empty", 400, "expected search, status"),
        (&healthy, "scale/new", 404, "earliest or latest"),
        (&healthy, "scale/pay/orders/smallest", 400, "earliest or latest"),
        (&healthy, "drain/0s/pay", 400, "such as 90s"),
        (&healthy, "scale/pay?consumers_per_replica=0", 400, "from 1 to 10000"),
        (&healthy, "scale/pay?throughput=NaN", 400, "throughput: expected a number"),
        (&healthy, "scale/pay?max_lag_seconds=30s", 400, "without a unit"),
        (&off, "scale/pay", 404, "--scale.enabled"),
        (&stale, "groups/pay", 503, "no fresh snapshot"),
        (&stale, "scale/pay", 503, "no fresh snapshot"),
        (&loading, "groups/nobody", 503, "did not list"),
        (&loading, "scale/new/orders/earliest", 503, "could not be read"),
        (&several, "groups", 404, "/clusters/{cluster}"),
        (&several, "group", 404, "/clusters/{cluster}"),
        (&several, "clusters/asia/groups", 404, "no such cluster"),
        (&several, "clusters/asia/alerts", 404, "no such cluster"),
        (&several, "clusters/asia/group", 404, "no such cluster"),
        (&several, "clusters/asia", 404, "no such cluster"),
        (&several, "clusters/eu", 404, "no such route"),
        (&several, "clusters/eu/", 404, "no such route"),
        (&several, "clusters/eu/clusters", 404, "no such route"),
        (&several, "clusters/eu/groups/pay/x", 404, "no such route"),
        (&healthy, "", 404, "no such route"),
        (&healthy, "groups/pay/topics", 404, "no such route"),
        (&healthy, "groups/pay//", 404, "no such route"),
        (&healthy, "group/%ff", 400, "not UTF-8"),
        (&healthy, "groups?order=up", 400, "expected asc, desc"),
        (&healthy, "groups?status=stalled,", 400, "status: expected"),
    ];
    for (api, target, expected_status, expected_text) in cases {
        let (status, error) = get(api, target).await;
        assert_eq!(status, expected_status, "{target}: {error}");
        assert!(error["error"].as_str().unwrap().contains(expected_text), "{target}: {error}");
    }
    assert_eq!(body(&stale, "status").await["stale"], true);
    assert_eq!(body(&several, "clusters/us/drain/10s/pay/orders?api_key=x").await["lag"], 49);
    let scaling = body(&healthy, "scale/pay?throughput=2.5&max_lag_seconds=30&consumers_per_replica=100").await;
    assert_eq!(json!([scaling["throughput"], scaling["drain_seconds"], scaling["replicas"]]), json!([2.5, 30.0, 1]));
}

#[tokio::test]
async fn every_group_has_a_path_of_its_own() {
    let long = "é".repeat(16_000);
    let odd = "<b>\"a/b?c#d%20+\n\u{1b}[31m\u{9b}\u{202e}";
    let ids = ["", ".", "..", "~", "~.", "~~", "~x", "x", "v1", "v2", &long, odd];
    let snapshot = sim::snapshot(|world| {
        for (lag, id) in (0..).zip(ids) {
            world.topic("t", &[99]).commit(id, "t", 0, 99 - lag);
        }
    });
    let mut snapshot = Arc::new(snapshot);
    let index_of = |name: &str| snapshot.groups.iter().position(|group| &*group.name == name).unwrap() as u32;
    let edits = ["v1", "v2"].map(|name| {
        [Change::Rename("v".to_owned()), Change::Set { name: "version".to_owned(), value: name.to_owned() }]
            .map(|change| Edit { owners: vec![Owner::Group(index_of(name))], change })
    });
    Decisions { edits: edits.into_iter().flatten().collect(), ..Decisions::default() }.apply(&mut snapshot).unwrap();

    let api = serve(Arc::unwrap_or_clone(snapshot));
    let list = body(&api, "groups?sort=lag&order=asc").await;
    for ((lag, id), listed) in (0..).zip(ids).zip(list["groups"].as_array().unwrap()) {
        let path = listed["path"].as_str().unwrap();
        assert!(path.len() < 100 && !["", ".", ".."].contains(&path) && !path.contains(['/', '?', '#']), "{path}");
        let group = body(&api, &format!("groups/{path}")).await;
        assert_eq!((&group["group"], &group["lag"]), (&json!(if id.starts_with('v') { "v" } else { id }), &json!(lag)));
    }
    assert_eq!(status(&api, "groups/v").await, 409);
}

/// Every row of a group's response, with the list and the topic or instance that it is under.
fn rows_of_group(group: &Value) -> Vec<String> {
    let mut rows = Vec::new();
    for (list, name) in [("topics", "topic"), ("instances", "member_id")] {
        for parent in group[list].as_array().unwrap() {
            let partitions = parent["partitions"].as_array().unwrap();
            rows.extend(partitions.iter().map(|row| format!("{list} {} {row}", parent[name])));
            if partitions.is_empty() {
                rows.push(format!("{list} {}", parent[name]));
            }
        }
    }
    rows.extend(group["unassigned"]["partitions"].as_array().unwrap().iter().map(|row| format!("unassigned {row}")));
    rows
}

#[tokio::test]
async fn the_pages_of_a_group_hold_each_of_its_rows_once() {
    let api = serve(sim::snapshot(|world| {
        shop(world);
        world.topic("wide", &[9; 5]).member("pay", "c", "wide", &[0, 2, 3]).commit("pay", "wide", 4, 1);
    }));
    let whole = body(&api, "groups/pay?cache-buster=1").await;
    let mut expected = rows_of_group(&whole);
    expected.sort();
    assert!(expected.len() > 12 && whole["total"] == expected.len());

    for limit in 1..=expected.len() {
        let mut found = Vec::new();
        for offset in (0..expected.len()).step_by(limit) {
            let page = body(&api, &format!("groups/pay?offset={offset}&limit={limit}")).await;
            assert_eq!([&page["total"], &page["lag"]], [&whole["total"], &whole["lag"]]);
            let rows = rows_of_group(&page);
            assert_eq!(rows.len(), limit.min(expected.len() - offset));
            found.extend(rows);
        }
        found.sort();
        assert_eq!(found, expected, "pages of {limit}");
    }
}

#[tokio::test]
async fn a_topic_and_a_group_on_one_topic_are_paged() {
    let api = serve(sim::snapshot(shop));
    let topic = body(&api, "topics/orders?offset=2&limit=2").await;
    assert_eq!(
        [column(&topic["partitions"], "partition"), column(&topic["groups"], "group"), topic["total"].clone()],
        [json!([2]), json!(["pay"]), json!(5)]
    );
    let pay = body(&api, "groups/pay/topics/orders?offset=1&limit=1").await;
    assert_eq!(
        [&column(&pay["partitions"], "partition"), &pay["total"], &pay["lag"]],
        [&json!([1]), &json!(3), &json!(49)]
    );
}

fn cluster_with_alerts(name: &str, snapshot: Snapshot, count: u64) -> ServedCluster {
    let alert = |number: u64| Alert {
        key: format!("{name}-{number}").into(),
        source: "alert".into(),
        identity: Identity { name: "Stuck".into(), subject: Subject::Group("pay".into()) },
        labels: Default::default(),
        annotations: Default::default(),
        raised_at_unix_ms: 1,
        pending_ms: 0,
        fired_at_unix_ms: (number % 2 == 1).then_some(2),
        held: false,
    };
    let alerts = PublishedAlerts::new((0..count).map(alert).map(Arc::new).collect());
    cluster(name, Published { alerts, ..fresh(snapshot) })
}

#[tokio::test]
async fn alerts_are_paged_only_on_request() {
    let eu = cluster_with_alerts("eu", sim::snapshot(shop), 1_500);
    let us = cluster_with_alerts("us", sim::snapshot(shop), 2);
    let api = router(vec![eu, us], default_settings());
    assert_eq!(body(&api, "alerts").await["alerts"].as_array().unwrap().len(), 1_502);

    let page = body(&api, "alerts?sort=state&offset=749&limit=3").await;
    assert_eq!(column(&page["alerts"], "key"), json!(["eu-1499", "us-1", "eu-0"]));
    assert_eq!([&page["total"], &page["firing"]], [1_502, 751]);
    assert_eq!(column(&body(&api, "clusters/us/alerts?offset=1").await["alerts"], "key"), json!(["us-1"]));
}

#[tokio::test]
async fn a_response_over_the_limit_is_rejected_and_not_truncated() {
    let snapshot = sim::snapshot(|world| {
        world.topic("t", &[9; 100]);
        for number in 0..100 {
            world.commit("g", "t", number, 1).member("g", &format!("m{number}"), "t", &[number]);
        }
    });
    let settings = RouteSettings { max_response_bytes: 5_000, ..default_settings() };
    let api = router(vec![cluster_with_alerts("default", snapshot, 100)], settings);
    for route in ["groups/g", "groups/g/topics/t", "groups/g/instances", "topics/t", "alerts"] {
        let (error_status, error) = get(&api, route).await;
        assert_eq!(error_status, 422, "{route}");
        assert!(error["error"].as_str().unwrap().contains("--web.max-response-memory"), "{route}");
        assert_eq!(status(&api, &format!("{route}?limit=2")).await, 200, "{route}");
    }
}

#[tokio::test]
async fn every_route_in_the_openapi_document_responds_with_and_without_a_trailing_slash() {
    let api = serve(sim::snapshot(shop));
    let values = [
        ("{cluster}", "default"),
        ("{group}", "p%61y"),
        ("{topic}", "orders"),
        ("{instance}", "a"),
        ("{time}", "5m"),
        ("{reset}", "latest"),
    ];
    let document = body(&api, "openapi.json").await;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 30);
    for pattern in paths.keys() {
        let mut target = pattern.strip_prefix("/api/v1/").unwrap().to_owned();
        for (parameter, value) in values {
            target = target.replace(parameter, value);
        }
        assert_eq!(status(&api, &target).await, 200, "{target}");
        assert_eq!(status(&api, &format!("{target}/")).await, 200, "{target}/");
    }
}

/// Starts more requests than are built at once, and never finishes them. Each holds its permit until dropped.
fn unfinished_requests<'a>(api: &'a Router, target: &'a str) -> Vec<impl Future> {
    let mut unfinished = Vec::new();
    while unfinished.len() < 8 {
        let mut request = Box::pin(get(api, target));
        if request.as_mut().now_or_never().is_none() {
            unfinished.push(request);
        }
    }
    unfinished
}

#[tokio::test]
async fn the_scaling_routes_and_the_others_do_not_wait_for_each_other() {
    let api = router(vec![cluster("scale", fresh(sim::snapshot(shop)))], default_settings());

    let unfinished = unfinished_requests(&api, "groups");
    for target in ["scale/pay", "drain/5m/pay/orders", "clusters/scale/scale/pay"] {
        assert_eq!(status(&api, target).await, 200, "{target}");
    }
    drop(unfinished);

    let _unfinished = unfinished_requests(&api, "scale/pay");
    for (target, expected) in
        [("groups/scale", 404), ("clusters/scale", 404), ("clusters/scale/groups", 200), ("alerts", 200)]
    {
        assert_eq!(status(&api, target).await, expected, "{target}");
    }
}
