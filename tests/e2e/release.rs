//! The release archive, unpacked outside the checkout. `RIG_INSTALLED` names a binary to pack instead of the built one.

use std::path::PathBuf;
use std::process::Command;

use lagline_rig::{Lagline, built, free_address};

use crate::Case;
use crate::plugins::plugin;

#[test]
fn the_archives_lagline_does_its_main_job_with_a_bundled_plugin() {
    let (folder, binary) =
        (tempfile::tempdir().unwrap(), std::env::var_os("RIG_INSTALLED").map_or(built("lagline"), PathBuf::from));
    let script = r#""$0" . "$1" && sha256sum --check ./*.sha256 && tar -xzf ./*.tar.gz --strip-components=1"#;
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../../release/archive");
    let output = Command::new("sh").args(["-c", script, archive]).arg(binary).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(
        ["LICENSE", "completions/_lagline", "examples/helm/lagline/Chart.yaml"]
            .iter()
            .all(|it| folder.path().join(it).is_file())
    );

    let mut case = Case::new("packed").topic(&[10]);
    let (group, relabel) = (case.group("g", &[4]), plugin("relabel", "topics:\n  - set: {tier: gold}\n"));
    let flags =
        [&*format!("--kafka.server={}", case.direct), &relabel.0, "--collect.interval=1s", "--group.filter=^packed-"]
            .map(str::to_owned);
    let lagline = Lagline::start_from(&folder.path().join("lagline"), free_address(), &flags, &[]);
    lagline.scrape_until("the lag", |it| {
        it.get("kafka_consumergroup_lag", &[("consumergroup", &group), ("tier", "gold")]) == Some(6.0)
    });
    assert_eq!(lagline.get("/", &[]).headers()["content-type"], "text/html; charset=utf-8");
}
