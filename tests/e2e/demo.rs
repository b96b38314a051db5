//! Tests `examples/demo/run`.

use std::net::TcpStream;
use std::process::Command;

use lagline_rig::{Process, Prometheus, Scrape, http_get, wait_for, wait_until};
use serde_json::Value;

use crate::browser;

fn expect_data_in_every_panel(prometheus: &Prometheus) {
    let dashboard: Value = serde_json::from_str(include_str!("../../examples/grafana/lagline.json")).unwrap();
    let targets =
        dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array()).flatten();
    let queries =
        Vec::from_iter(targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m")));
    assert!(queries.len() > 40);
    for query in queries {
        let query =
            ["$cluster", "$group", "$topic"].iter().fold(query, |query, variable| query.replace(variable, ".*"));
        wait_until(&query, || prometheus.query(&query).as_array().is_some_and(|result| !result.is_empty()));
    }
}

#[test]
fn the_demo_fills_the_page_and_the_dashboard_and_leaves_nothing_running() {
    let scratch = tempfile::tempdir().unwrap();
    let run = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/run");
    let mut demo = Process::start(run, |demo| {
        // Cargo's variables for this test would make the demo's own cargo build everything again.
        let kept =
            std::env::vars().filter(|(name, _)| !name.starts_with("CARGO_PKG") && !name.starts_with("CARGO_MANIFEST"));
        demo.env_clear().envs(kept).env("TMPDIR", scratch.path())
    });
    let printed = |demo: &Process, label: &str| {
        let log = demo.log();
        Some(log.lines().find_map(|line| line.trim().strip_prefix(label))?.trim().to_owned())
    };
    let url = wait_for("the demo", || printed(&demo, "Metrics"));
    let kafka = wait_for("Kafka's address", || printed(&demo, "Kafka  "));

    let page = printed(&demo, "Page").unwrap();
    let prometheus = Prometheus::scraping(&[page.trim_start_matches("http://").trim_end_matches('/')], "2s");

    let scrape = || Scrape::parse(String::from_utf8(http_get(&url, &[]).unwrap().into_body()).unwrap());
    let figure = |scrape: &Scrape, name, group| scrape.of_group(name, group).unwrap();
    let groups = ["checkout-healthy", "search-slow", "billing-stuck", "reports-gone"];
    let first = scrape();
    assert_eq!(groups.map(|group| figure(&first, "kafka_consumergroup_members", group)), [1.0, 1.0, 1.0, 0.0]);
    assert!(figure(&first, "lagline_group_lag_seconds", "billing-stuck") > 0.0);
    assert!(first.get("lagline_lag_offsets", &[("team", "billing"), ("pager", "payments")]).is_some());

    let progress = |now: &Scrape| {
        let commits = |scrape, group| figure(scrape, "kafka_consumergroup_current_offset_sum", group);
        groups.map(|group| commits(now, group) - commits(&first, group))
    };
    let [healthy, slow, stuck, gone] =
        wait_for("progress", || Some(progress(&scrape())).filter(|progress| progress[0] > 300.0));
    assert!(healthy > slow && slow > 0.0 && stuck == 0.0 && gone == 0.0, "{healthy} {slow} {stuck} {gone}");

    browser::run("demo.test.js", &[("LAGLINE_URL", page.trim_end_matches('/'))]);
    expect_data_in_every_panel(&prometheus);

    // The signal goes to the whole process group, as Ctrl-C in a terminal does.
    assert!(
        Command::new("/bin/sh").args(["-c", &format!("kill -s INT -- -{}", demo.id())]).status().unwrap().success()
    );
    demo.wait();
    assert!(http_get(&url, &[]).is_none() && TcpStream::connect(kafka).is_err());
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}
