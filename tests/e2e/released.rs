//! What users of each release have must keep working. Nothing in `tests/released` is ever rebuilt.

use std::path::{Path, PathBuf};
use std::process::Command;

use lagline_rig::{Lagline, built};

fn releases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../released");
    let releases = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(!releases.is_empty());
    releases
}

fn run(folder: &Path, arguments: &str) {
    let output = Command::new(built("lagline"))
        .env_clear()
        .current_dir(folder)
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn its_plugins_have_the_same_effects_on_its_recording() {
    for release in releases() {
        for arguments in std::fs::read_to_string(release.join("plugin-tests.txt")).unwrap().lines() {
            run(&release, &format!("plugin test --recording=recording.gz {arguments}"));
        }
    }
}

#[test]
fn its_settings_and_state_files_open() {
    for release in releases() {
        run(&release, "check --offline --config=lagline.yaml");
        run(&release, "check --offline --state.file=state.json");
    }
}

#[test]
fn its_flags_metrics_and_routes_are_still_there() {
    let docs = [include_str!("../../docs/settings.md"), include_str!("../../docs/metrics.md")].concat();
    for release in releases() {
        let lagline = Lagline::start(&["replay", release.join("recording.gz").to_str().unwrap()], &[]);
        let (_, document) = lagline.api("openapi.json");
        for name in std::fs::read_to_string(release.join("names.txt")).unwrap().lines() {
            let is_listed = ['`', '='].iter().any(|end| docs.contains(&format!("`{name}{end}")));
            assert!(is_listed || document["paths"].get(name).is_some(), "{name}");
        }
    }
}
