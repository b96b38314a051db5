//! Tests the release archive, unpacked outside the checkout. `RIG_INSTALLED` names a binary to pack instead of the
//! built one.

use std::path::PathBuf;
use std::process::Command;

use lagline_rig::{Lagline, built, free_address};

use crate::Case;
use crate::plugins::plugin;

#[test]
fn the_archived_binary_reports_lag_with_a_bundled_plugin() {
    let folder = tempfile::tempdir().unwrap();
    let binary = std::env::var_os("RIG_INSTALLED").map_or(built("lagline"), PathBuf::from);
    let script = r#""$0" . "$1" && sha256sum --check ./*.sha256 && tar -xzf ./*.tar.gz --strip-components=1"#;
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../../release/archive");
    let output = Command::new("sh").args(["-c", script, archive]).arg(binary).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(
        ["LICENSE", "completions/_lagline", "examples/helm/lagline/Chart.yaml"]
            .iter()
            .all(|path| folder.path().join(path).is_file())
    );

    let mut case = Case::new("packed").topic(&[10]);
    let group = case.group("g", &[4]);
    let relabel = plugin("relabel", "topics:\n  - set: {tier: gold}\n");
    let flags =
        [&*format!("--kafka.server={}", case.direct), &relabel.0, "--collect.interval=1s", "--group.filter=^packed-"]
            .map(str::to_owned);
    let lagline = Lagline::start_from(&folder.path().join("lagline"), free_address(), &flags, &[]);
    lagline.scrape_until("the lag", |scrape| {
        scrape.get("kafka_consumergroup_lag", &[("consumergroup", &group), ("tier", "gold")]) == Some(6.0)
    });
    assert_eq!(lagline.get("/", &[]).headers()["content-type"], "text/html; charset=utf-8");
}
