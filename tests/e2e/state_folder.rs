//! Tests the default state folder: processes side by side, damage, another cluster, and nowhere to write.

use std::path::{Path, PathBuf};
use std::process::Command;

use kafka_protocol::messages::{ApiKey, MetadataResponse};
use lagline_rig::tap::Action;
use lagline_rig::{built, text, wait_until};

use crate::alerts::BEHIND;
use crate::plugins::plugin;
use crate::restarts::{start_at_home, stop};
use crate::{Case, group_with_status};

/// Every file below `folder` whose name ends with `suffix`.
fn files_in(folder: &Path, suffix: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_in(&path, suffix));
        } else if path.to_str().unwrap().ends_with(suffix) {
            files.push(path);
        }
    }
    files
}

#[test]
fn processes_and_shards_side_by_side_each_keep_their_own_state() {
    let case = Case::new("beside").topic(&[10]);
    let home = tempfile::tempdir().unwrap();
    let running = ["--shard=0/1", "--shard=0/1", "--shard=1/2"].map(|shard| start_at_home(&case, &home, &[shard]));
    wait_until("three trends files", || files_in(home.path(), ".trends").len() == 3);
    for (lagline, (index, count)) in running.iter().zip([("0", 1.0), ("0", 1.0), ("1", 2.0)]) {
        assert_eq!(lagline.scrape().get("lagline_shards", &[("shard_index", index)]), Some(count));
        assert!(!lagline.process.log().contains("nowhere to keep"));
    }
}

#[test]
fn state_that_is_damaged_or_of_another_cluster_is_set_aside_with_a_warning() {
    let mut case = Case::new("set-aside").topic(&[10]);
    let group = case.group("g", &[4]);
    let home = tempfile::tempdir().unwrap();
    let rules = plugin("alert", BEHIND);
    let run_until_alert = |warning: &str| {
        let lagline = start_at_home(&case, &home, &[&rules.0]);
        lagline.wait_for_log(warning);
        lagline.wait_for_log("alert firing");
        group_with_status(&lagline, &group, "ok");
        assert_eq!(lagline.alerts().len(), 1);
        let alert = lagline.alerts().remove(0);
        stop(lagline, "TERM");
        alert
    };
    run_until_alert("state opened");

    for file in [files_in(home.path(), "state.json"), files_in(home.path(), ".trends")].concat() {
        let bytes = std::fs::read(&file).unwrap();
        std::fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
    }
    run_until_alert("its checksum is wrong");
    assert_eq!(files_in(home.path(), ".set-aside").len(), 2);

    case.tap.rule(|request| match request.api {
        ApiKey::Metadata => {
            Action::rewrite(request, |response: &mut MetadataResponse| response.cluster_id = Some(text("new")))
        }
        _ => Action::Pass,
    });
    assert_eq!(run_until_alert("which is not the one that responds now")["labels"]["cluster"], "new");
}

#[test]
fn with_nowhere_to_write_lagline_warns_and_runs() {
    let mut case = Case::new("homeless").topic(&[10]);
    let group = case.group("g", &[10]);
    for (state_home, reason) in [("", "neither XDG_STATE_HOME nor HOME is set"), ("/proc/lagline", "cannot use /proc")]
    {
        let lagline = case.lagline_with(&[], &[("XDG_STATE_HOME", state_home)]);
        group_with_status(&lagline, &group, "ok");
        let log = lagline.process.log();
        assert!(log.matches("nowhere to keep its state").count() == 1 && log.contains(reason), "{log}");
    }
}

#[test]
fn only_serving_writes_state() {
    let mut case = Case::new("stateless").topic(&[10]);
    case.group("g", &[4]);
    let home = tempfile::tempdir().unwrap();
    start_at_home(&case, &home, &["--no-state.enabled"]).fresh();
    let server = format!("--kafka.server={}", case.direct);
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/recording.gz");
    let commands = [
        vec!["lag", "stateless-g", &server],
        vec!["check", &server, "--group.filter=^stateless-", "--topic.filter=^stateless$", "--kafka.timeout=90s"],
        vec!["replay", recording, "--speed=max", "--exit", "--web.listen-address=127.0.0.1:0"],
    ];
    for arguments in commands {
        let output =
            Command::new(built("lagline")).env_clear().env("HOME", home.path()).args(&arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert!(!home.path().join(".local").exists());
}
