//! Tests changing plugins and their settings while lagline runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use lagline_rig::{Lagline, Scrape};

use crate::Case;
use crate::alerts::BEHIND;
use crate::plugins::unruly;
use crate::receiver::Receiver;

/// A folder that is laid out and updated the way the kubelet mounts a ConfigMap.
struct Volume {
    folder: tempfile::TempDir,
    version: u32,
}

impl Volume {
    fn swap_in(&mut self, files: &[(&str, &str)]) {
        self.version += 1;
        let root = self.folder.path();
        let version = format!("..{}", self.version);
        fs::create_dir(root.join(&version)).unwrap();
        for (name, content) in files {
            fs::write(root.join(&version).join(name), content).unwrap();
            _ = std::os::unix::fs::symlink(Path::new("..data").join(name), root.join(name));
        }
        std::os::unix::fs::symlink(version, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
        _ = fs::remove_dir_all(root.join(format!("..{}", self.version - 1)));
    }

    fn flag(&self, plugin: &str) -> String {
        format!("--plugin={plugin}={}", self.folder.path().join(plugin).display())
    }
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn wait_for_count(lagline: &Lagline, metric: &str, plugin: &str, count: f64) -> Scrape {
    lagline.scrape_until(metric, |scrape| scrape.get(metric, &[("plugin", plugin)]) >= Some(count));
    lagline.fresh()
}

#[test]
fn a_reload_under_constant_scraping_loses_no_scrape_and_fires_nothing_again() {
    let mut case = Case::new("swap").topic(&[10]);
    let group = case.group("g", &[4]);
    let mut volume = Volume { folder: tempfile::tempdir().unwrap(), version: 0 };
    let webhook = Receiver::start();
    volume.swap_in(&[("relabel", "groups: [set: {team: a}]"), ("alert", BEHIND)]);
    let lagline = case.lagline(&[&volume.flag("relabel"), &volume.flag("alert"), &webhook.flag()]);
    webhook.expect("Behind", &["firing"]);
    lagline.fresh();

    let done = AtomicBool::new(false);
    std::thread::scope(|threads| {
        let _stop = SetOnDrop(&done);
        threads.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                let scrape = lagline.scrape();
                let lags = scrape.all("kafka_consumergroup_lag", &[]);
                assert!(matches!(lags[..], [(labels, 6.0)] if labels.contains_key("team")), "{lags:?}");
                assert_eq!(scrape.all("lagline_alert", &[("alertstate", "firing")]).len(), 1);
            }
        });
        let has = |scrape: Scrape, team| scrape.get("lagline_lag_offsets", &[("team", team), ("consumergroup", "new")]);
        let changed = "rules:\n  - {name: Behind, offsets: {above: 2}, for: 1h, annotations: {summary: changed}}\n";
        volume.swap_in(&[("relabel", "groups: [{set: {team: b}, rename: new}]"), ("alert", changed)]);
        assert_eq!(has(wait_for_count(&lagline, "lagline_plugin_reloads_total", "alert", 1.0), "b"), Some(6.0));
        assert_eq!(lagline.alerts()[0]["annotations"]["summary"], "changed");

        let invalid_settings =
            [("groups: [mtach: x]", "groups[0].mtach: unknown field"), ("", "settings file is empty")];
        for (count, (settings, message)) in (1..).zip(invalid_settings) {
            volume.swap_in(&[("relabel", settings), ("alert", changed)]);
            let scrape = wait_for_count(&lagline, "lagline_plugin_reload_failures_total", "relabel", count.into());
            assert!(has(scrape, "b").is_some() && lagline.process.log().contains(message));
        }

        volume.swap_in(&[("relabel", "groups: [{set: {team: c}, rename: new}]"), ("alert", changed)]);
        let scrape = wait_for_count(&lagline, "lagline_plugin_reloads_total", "relabel", 2.0);
        assert_eq!(scrape.get("lagline_plugin_reloads_total", &[("plugin", "alert")]), Some(1.0));
        lagline.process.signal("HUP");
        assert!(has(wait_for_count(&lagline, "lagline_plugin_reloads_total", "alert", 2.0), "c").is_some());
    });

    case.admin.commit(&group, "swap", &[10]);
    webhook.expect("Behind", &["firing", "resolved"]);
    let alerts = webhook.alerts("Behind");
    assert_eq!((&alerts[0]["labels"], &alerts[0]["key"]), (&alerts[1]["labels"], &alerts[1]["key"]));
}

#[test]
fn a_new_binary_is_swapped_in_only_if_it_passes_its_trial_and_its_pin() {
    let mut case = Case::new("trial").topic(&[10]);
    let group = case.group("g1", &[4]);
    let folder = tempfile::tempdir().unwrap();
    let [free, pinned, settings] = ["free.wasm", "pinned.wasm", "settings"].map(|name| folder.path().join(name));
    let install = |from: &str| [&free, &pinned].map(|to: &PathBuf| fs::copy(from, to).unwrap());
    install(&unruly());
    fs::write(&settings, "{}").unwrap();
    let hash = String::from_utf8(Command::new("sha256sum").arg(&pinned).output().unwrap().stdout).unwrap();
    let lagline = case.lagline(&[
        &format!("--plugin={}={}", free.display(), settings.display()),
        &format!("--plugin={}", pinned.display()),
        &format!("--plugin.sha256=pinned={}", &hash[..64]),
    ]);
    lagline.fresh();

    fs::write(&settings, "bad-index").unwrap();
    let scrape = wait_for_count(&lagline, "lagline_plugin_reload_failures_total", "free", 1.0);
    lagline.wait_for_log(
        "plugin free is not reloaded, and goes on as it was: the new version failed its trial: there is no",
    );
    assert!(scrape.series["lagline_plugin_failures_total"].values().all(|&failures| failures == 0.0));

    fs::write(&settings, "{}").unwrap();
    install(&unruly().replace("unruly.wasm", "relabel.wasm"));
    lagline.wait_for_log("plugin pinned is not reloaded, and goes on as it was: the plugin's SHA-256 is");
    let scrape = lagline.scrape_until("the new plugin's label", |scrape| scrape.text.contains("group_version=\"1\""));
    assert!(scrape.text.contains("calls=") && scrape.lags(&group) == [Some(6.0)]);
}

#[test]
fn inline_settings_stay_with_their_cluster_and_plugin_when_the_file_is_rearranged() {
    let mut case = Case::new("move").topic(&[10]);
    let a = case.group("a", &[4]);
    let b = case.group("b", &[4]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let cluster = |name: &str, hidden: &str, above: &str, team: &str| {
        let filter = format!("filter: {{drop: {{groups: {{group: '^{hidden}$'}}}}}}");
        format!("  - {{name: {name}, plugins: [{above}{filter}, relabel: {{groups: [set: {{team: {team}}}]}}]}}\n")
    };
    let write = |clusters: [String; 2]| fs::write(&file, format!("clusters:\n{}", clusters.concat())).unwrap();
    write([cluster("one", &a, "", "first"), cluster("two", &b, "", "first")]);
    let lagline = case.lagline(&[&format!("--config={}", file.path().display())]);
    let wait_for_teams = |teams: [&str; 2]| {
        lagline.scrape_until("the teams' labels", |scrape| {
            let series =
                |cluster, group| scrape.all("lagline_lag_offsets", &[("cluster", cluster), ("consumergroup", group)]);
            assert!(series("one", &a).is_empty() && series("two", &b).is_empty(), "a hidden group is served");
            let team = |cluster, group| series(cluster, group).first().map(|(labels, _)| labels["team"].as_str());
            [team("one", &b), team("two", &a)] == teams.map(Some)
        })
    };
    wait_for_teams(["first"; 2]);

    write([cluster("two", &b, "alert: {}, ", "second"), cluster("one", &a, "", "second")]);
    wait_for_teams(["second"; 2]);

    write([cluster("two", &b, "filter: {budget: 9999}, ", "third"), cluster("uno", &a, "", "third")]);
    lagline.wait_for_log("because several plugins are called \"filter\"");
    lagline.wait_for_log("because the file no longer has exactly one cluster \"one\"");
    wait_for_teams(["second", "third"]);
}
