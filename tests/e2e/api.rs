//! Tests the API as an on-call engineer and an autoscaler use it.

use std::time::Duration;

use lagline_rig::traffic::{Pace, Protocol, consume, consume_with};
use lagline_rig::wait_until;
use serde_json::Value;

use crate::plugins::{plugin, unruly};
use crate::{Case, awkward_group_ids, browser};

#[test]
fn the_api_and_the_page_point_at_the_paused_one_of_three_consumers() {
    let mut case = Case::new("paused").topic(&[50; 3]);
    let group = case.group("g", &[0; 3]);
    case.group("fine", &[50; 3]);
    let lagline = case.lagline(&["--status.window=2s"]);
    let working = Pace::Each(Duration::ZERO);
    let _members = [("pod-a", working), ("pod-b", Pace::Stuck), ("pod-c", working)].map(|(pod, pace)| {
        consume_with(
            &case.direct,
            &group,
            "paused",
            Protocol::Consumer,
            pace,
            &[("client.id", pod), ("group.instance.id", &pod.replace("pod", "static"))],
        )
    });
    let instances = |response: &Value| response["instances"].as_array().cloned().unwrap_or_default();
    let path = format!("groups/{group}");
    lagline.api_until(&path, |body| {
        instances(body).iter().filter(|instance| instance["partition_count"] == 1).count() == 3
    });
    case.produce(&[7; 3]);
    case.group("fine", &[57; 3]);
    lagline.fresh();
    let response = lagline.api_until(&path, |body| {
        let instances = instances(body);
        let sum =
            instances.iter().chain([&body["unassigned"]]).map(|instance| instance["lag"].as_u64()).sum::<Option<u64>>();
        assert_eq!(sum, body["lag"].as_u64(), "{body}");
        instances[0]["status"] == "stalled" && instances[1..].iter().all(|instance| instance["lag"] == 0)
    });
    let paused = &response["instances"][0];
    assert_eq!(
        (&paused["client_id"], &paused["lag"], &paused["partitions"][0]["lag"]),
        (&"pod-b".into(), &response["lag"], &response["lag"])
    );
    assert!(response["lag"].as_u64() >= Some(7) && response["lag_seconds"].as_f64() > Some(0.0));
    for name in ["pod-b", "static-b", "127.0.0.1"] {
        assert_eq!(lagline.api(&format!("{path}/instances/{name}")).1["lag"], response["lag"], "{name}");
    }
    let url = format!("http://{}", lagline.address);
    browser::run("paused.test.js", &[("LAGLINE_URL", &url), ("GROUP", &group), ("CLIENT_ID", "pod-b")]);
}

#[test]
fn a_loop_on_the_scaling_route_takes_a_new_group_from_zero_to_several_and_back() {
    let case = Case::new("scaled").topic(&[0; 4]);
    let hides_all = plugin("filter", "drop:\n  groups: {group: '.'}\n");
    let lagline = case.lagline(&[&hides_all.0, "--rate.window=3s"]);
    let route = "drain/3s/scaled-g/scaled/earliest";
    assert_eq!(lagline.api_until(route, |_| true)["replicas"], 0);

    case.produce(&[150; 4]);
    let mut consumers = Vec::new();
    let mut most = 0;
    wait_until("the group to grow and go", || {
        if let (200, response) = lagline.api(route) {
            let wanted = response["replicas"].as_u64().unwrap() as usize;
            let pace = Pace::Each(Duration::from_millis(40));
            consumers.resize_with(wanted, || consume(&case.direct, "scaled-g", "scaled", Protocol::Consumer, pace));
            most = most.max(wanted);
        }
        most > 0 && consumers.is_empty()
    });
    assert!((2..=4).contains(&most), "{most}");
    assert_eq!((lagline.api("scale/scaled-g").1["lag"].as_u64(), lagline.api("groups/scaled-g").0), (Some(0), 404));
}

#[test]
fn a_withholding_plugin_does_not_stop_an_autoscaler_and_the_page_can_be_off() {
    let mut case = Case::new("withheld").topic(&[10]);
    case.group("g", &[4]);
    let failing = plugin(&unruly(), "trap");
    let lagline = case.lagline(&[&failing.0, "--plugin.on-failure=withhold", "--web.page=false"]);
    assert_eq!(lagline.api_until("scale/withheld-g", |_| true)["lag"], 6);
    let status = lagline.api_until("status", |body| body["plugins"][0]["error"].is_string());
    assert_eq!((&status["stale"], lagline.api("groups").0), (&Value::Bool(true), 503));
    assert!(!String::from_utf8_lossy(lagline.get("/", &[]).body()).contains("script"));
}

#[test]
fn any_group_id_can_be_addressed() {
    let mut case = Case::new("reach").topic(&[20]);
    let ids = awkward_group_ids("reach-");
    for (offset, id) in (0..).zip(&ids) {
        case.admin.commit(id, "reach", &[offset]);
    }
    let lagline = case.lagline(&["--group.filter=^(reach-|$)"]);
    let list = lagline.api_until("groups?sort=lag", |body| body["total"] == ids.len());
    for ((offset, id), listed) in (0..).zip(&ids).zip(list["groups"].as_array().unwrap()) {
        let (_, group) = lagline.api(&format!("groups/{}", listed["path"].as_str().unwrap()));
        assert_eq!((group["group"].as_str(), group["lag"].as_i64()), (Some(&**id), Some(20 - offset)));
        let encoded = percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC).to_string();
        assert_eq!(lagline.api(&format!("scale/{}", if id.is_empty() { "~" } else { &encoded })).1["lag"], 20 - offset);
    }
}
