//! Tests the inputs of plugins: what they give, and what each of their faults costs.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use lagline_rig::{Lagline, Scrape, wait_until};
use serde_json::json;

use crate::lag_command::{arguments, run};
use crate::plugins::plugin;
use crate::receiver::Server;
use crate::restarts::{start_at_home, stop};
use crate::{Case, group_with_status};

#[derive(Clone)]
enum Response {
    Body(String),
    Hang,
    RedirectTo(String),
}

/// Serves the response only to a request with the header `x-key: open-sesame`.
fn catalogue(response: &Arc<Mutex<Response>>) -> Server {
    let response = response.clone();
    Server::start(get(async move |headers: HeaderMap| {
        if headers.get("x-key").is_none_or(|key| key != "open-sesame") {
            return StatusCode::FORBIDDEN.into_response();
        }
        let response = response.lock().unwrap().clone();
        match response {
            Response::Body(body) => body.into_response(),
            Response::Hang => std::future::pending().await,
            Response::RedirectTo(url) => Redirect::temporary(&url).into_response(),
        }
    }))
}

fn is_firing(lagline: &Lagline, name: &str) -> bool {
    lagline.alerts().iter().any(|alert| alert["name"] == name)
}

#[test]
fn a_faulty_url_costs_only_fresh_labels_and_says_so() {
    let mut case = Case::new("catalogue").topic(&[10]);
    let group = case.group("g", &[4]);
    let table = |team: &str| Response::Body(json!({ &group: { "team": team } }).to_string());
    let response = Arc::new(Mutex::new(table("payments")));
    let server = catalogue(&response);
    let requests_elsewhere = Arc::new(AtomicUsize::new(0));
    let counted = requests_elsewhere.clone();
    let elsewhere = Server::start(get(async move || _ = counted.fetch_add(1, Ordering::Relaxed)));

    let home = tempfile::tempdir().unwrap();
    let folder = home.path().display();
    std::fs::write(home.path().join("key"), "open-sesame\n").unwrap();
    std::fs::write(home.path().join("teams.yaml"), "groups: [{input: teams}]").unwrap();
    let flags = [
        &*format!("--plugin=relabel={folder}/teams.yaml"),
        &format!("--plugin.input=relabel=teams={}", server.url),
        &format!("--plugin.input-header=relabel=teams=x-key={folder}/key"),
        "--plugin.input-interval=200ms",
        "--plugin.input-timeout=3s",
        "--plugin.input-max-size=1KiB",
    ];
    let lagline = start_at_home(&case, &home, &flags);
    let has_team = |scrape: &Scrape, team| scrape.get("kafka_consumergroup_lag", &[("team", team)]) == Some(6.0);
    lagline.scrape_until("the label", |scrape| has_team(scrape, "payments"));

    let faults = [
        (Response::Body("<html>".to_owned()), "is not a table of labels", "LaglineTableInvalid"),
        (Response::Hang, "the read took more than 3s", "LaglineInputStale"),
        (Response::RedirectTo(elsewhere.url.clone()), "lagline follows no redirect", "LaglineInputStale"),
    ];
    for (fault, message, alert) in faults {
        *response.lock().unwrap() = fault;
        lagline.wait_for_log(message);
        wait_until(alert, || is_firing(&lagline, alert));
        assert!(has_team(&lagline.fresh(), "payments"));
    }
    assert_eq!(lagline.scrape().get("lagline_plugin_input_stale", &[("input", "teams")]), Some(1.0));
    assert_eq!(requests_elsewhere.load(Ordering::Relaxed), 0);

    *response.lock().unwrap() = table("billing");
    lagline.scrape_until("the new label", |scrape| has_team(scrape, "billing"));
    wait_until("the alerts to resolve", || lagline.alerts().is_empty());
    *response.lock().unwrap() = table(&"x".repeat(2_000));
    lagline.wait_for_log("--plugin.input-max-size");
    let log = lagline.process.log();
    assert!(!log.contains("secret-token") && !log.contains("open-sesame"), "{log}");

    stop(lagline, "TERM");
    assert!(has_team(&start_at_home(&case, &home, &flags).fresh(), "billing"));
}

#[test]
fn a_table_of_nearly_the_largest_input_size_labels_rows_and_outlasts_a_restart() {
    let mut case = Case::new("large-table").topic(&[10]);
    let group = case.group("g", &[4]);
    let labels = json!({ "team": "payments", "runbook": "r".repeat(110) });
    let names = (0..100_000).map(|number| format!("group-{number}")).chain([group]);
    let table = serde_json::Value::from_iter(names.map(|name| (name, labels.clone()))).to_string();
    assert!((15_000_000..16 << 20).contains(&table.len()), "{}", table.len());

    let home = tempfile::tempdir().unwrap();
    let folder = home.path().display();
    std::fs::write(home.path().join("teams.json"), table).unwrap();
    std::fs::write(home.path().join("teams.yaml"), "groups: [{input: teams}]").unwrap();
    let flags = [
        &*format!("--plugin=relabel={folder}/teams.yaml"),
        &format!("--plugin.input=relabel=teams=file:{folder}/teams.json"),
        "--plugin.timeout=60s",
    ];
    let has_team = |scrape: &Scrape| scrape.get("kafka_consumergroup_lag", &[("team", "payments")]) == Some(6.0);
    let lagline = start_at_home(&case, &home, &flags);
    lagline.scrape_until("the label", has_team);
    stop(lagline, "TERM");
    std::fs::write(home.path().join("teams.json"), "<html>").unwrap();
    assert!(has_team(&start_at_home(&case, &home, &flags).fresh()));
}

#[test]
fn a_plugin_cannot_read_another_plugins_input() {
    let case = Case::new("ungranted").topic(&[10]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("teams.json");
    std::fs::write(&path, r#"{"ungranted": {"team": "a"}}"#).unwrap();
    std::fs::write(folder.path().join("teams.yaml"), "topics: [{input: teams}]").unwrap();
    let lagline = case.lagline(&[
        &format!("--plugin=relabel={}/teams.yaml", folder.path().display()),
        "--plugin=alert",
        &format!("--plugin.input=alert=teams=file:{}", path.display()),
    ]);
    lagline.wait_for_log("add --plugin.input=PLUGIN=teams=SOURCE");
    assert!(!lagline.fresh().text.contains("team=\"a\""));
}

/// Writes MirrorMaker's offset for partition 0 of `topic`, or a tombstone.
fn store_offset(case: &Case, value: Option<&str>) {
    let key = json!(["MirrorSourceConnector", { "cluster": "a", "partition": 0, "topic": case.name }]).to_string();
    lagline_rig::traffic::Producer::new(&case.direct).send_record(&format!("{}-offsets", case.name), &key, value);
}

#[test]
fn a_source_that_fails_makes_its_group_unknown_and_never_replaces_a_real_group() {
    let mut case = Case::new("outside").topic(&[100]);
    case.admin.create_topics(&["outside-offsets"], 1);
    let real = case.group("real", &[7]);
    store_offset(&case, Some(r#"{"offset": 9}"#));
    store_offset(&case, Some(r#"{"offset": 39}"#));
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("recording.gz").display().to_string();
    let mirrormaker = plugin("mirrormaker", "{topics: outside, target: b}");
    let plugin =
        [&mirrormaker.0, "--plugin.input=mirrormaker=offsets=kafka:outside-offsets", "--plugin.input-interval=200ms"];
    let external = "mirrormaker.a";
    let watches = r"--group.filter=^outside-|^mirrormaker\.a$";

    for client in ["--kafka.client=native", "--kafka.client=librdkafka"] {
        let lagline = case.lagline(&[&plugin[..], &[watches, client, &format!("--record.file={recording}")]].concat());
        lagline.scrape_until("the lag", |scrape| scrape.lags(external) == [Some(60.0)]);
        store_offset(&case, Some("garbage"));
        lagline.wait_for_log("a value holds no offset");
        let scrape = lagline.fresh();
        assert_eq!([scrape.lags(external), scrape.lags(&real)], [[None], [Some(93.0)]]);
        group_with_status(&lagline, external, "unknown");
        assert!(is_firing(&lagline, "LaglinePluginFailing"));

        store_offset(&case, None);
        wait_until("the group to go", || lagline.api(&format!("groups/{external}")).0 == 404);
        store_offset(&case, Some(r#"{"offset": 39}"#));
        lagline.scrape_until("the lag", |scrape| scrape.lags(external) == [Some(60.0)]);
        stop(lagline, "TERM");
        let (status, effects, errors) = run(&["plugin", "test", &mirrormaker.0, "--recording", &recording]);
        assert!(
            effects.contains(external) || errors.contains("a value holds no offset"),
            "{status} {effects} {errors}"
        );
        std::fs::remove_file(&recording).unwrap();
    }

    // An input that cannot be read must not let a cutover pass.
    let missing = [&mirrormaker.0, "--plugin.input=mirrormaker=offsets=kafka:outside-missing", "--max-lag=1000"];
    let (status, _, errors) = run(&arguments(&case, &missing));
    assert!(status == 3 && errors.contains("input offsets"), "{status} {errors}");
}

#[test]
fn a_source_that_is_granted_to_every_cluster_gives_no_lag() {
    let mut case = Case::new("everywhere").topic(&[100]);
    case.admin.create_topics(&["everywhere-offsets"], 1);
    store_offset(&case, Some(r#"{"offset": 9}"#));
    let config = tempfile::NamedTempFile::new().unwrap();
    let shared = "plugins: [mirrormaker: {topics: everywhere, target: b}]\nplugin.input: mirrormaker=offsets=kafka:b/everywhere-offsets";
    std::fs::write(&config, format!("{shared}\nclusters: [name: a, name: b]")).unwrap();
    let config = format!("--config={}", config.path().display());
    let (status, table, errors) = run(&arguments(&case, &["mirrormaker.a", &config, "--cluster=a", "--max-lag=1000"]));
    assert!(status != 0 && !table.contains("90") && errors.contains("granted to every cluster"), "{status} {errors}");
}
