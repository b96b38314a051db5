//! The real binary loads large but realistic settings, and rejects oversized settings quickly.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/recording.gz");

/// Runs lagline, and returns whether it succeeded and everything that it printed.
fn lagline(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let mut lagline = Command::new(env!("CARGO_BIN_EXE_lagline"));
    let output = lagline.env_clear().current_dir(folder).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_table_with_many_aliases_or_many_rows_works_inline_and_in_its_own_file() {
    let aliases = String::from_iter((0..101).map(|row| format!("t{row}: *gold, ")));
    let rows = String::from_iter((0..50_000).map(|row| format!("topic-{row}: {{tier: t, a: b, c: d, e: f}}, ")));
    let tables =
        [format!("first: &gold {{tier: gold}}, {aliases} orders: *gold"), format!("{rows} orders: {{tier: gold}}")];
    let folder = tempfile::tempdir().unwrap();
    for table in tables {
        let settings = format!("{{topics: [table: {{{table}}}]}}");
        std::fs::write(folder.path().join("own.yaml"), &settings).unwrap();
        for entry in [&settings, "own.yaml"] {
            let alert = "{rules: [{name: Gold, match: {labels: {tier: gold}}, offsets: {above: 0}}]}";
            let file = format!("plugins:\n  - relabel: {entry}\n  - alert: {alert}\n");
            std::fs::write(folder.path().join("lagline.yaml"), file).unwrap();
            let flags = ["--config=lagline.yaml", "--plugin.cache-dir=.", "--web.listen-address=127.0.0.1:0"];
            let (passed, printed) =
                lagline(folder.path(), &[&["replay", RECORDING, "--speed=max", "--exit"], &flags[..]].concat());
            assert!(passed && printed.contains("alert firing: Gold{"), "{printed}");
        }
    }
}

#[test]
fn a_huge_name_or_a_flood_of_errors_is_rejected_quickly() {
    let huge = "k".repeat(1_000_000);
    let many_keys = String::from_iter((0..50_000).map(|row| format!("key-{row}: 1\n")));
    let merged_keys = format!("x-a: &a\n{0}x-b:\n <<: *a\n{0}kafka.sever: a:1\n", many_keys.replace("key", " key"));
    let cases = [
        ("--config=file", format!("? {huge}\n: 1\n"), "a key is over the limit of 128 bytes"),
        ("--config=file", format!("{huge}: 1\n"), "has a key over the fixed limit of 40000 bytes"),
        ("--config=file", format!("kafka.labels: {}\n", "a=1,".repeat(500_000)), "the fixed limit of 20000 values"),
        ("--config=file", format!("kafka.timeout: {huge}\n"), "expected a duration"),
        ("--config=file", many_keys, "stopped looking for errors in the settings after 100"),
        ("--config=file", merged_keys, "the nearest is kafka.server"),
        ("--config=file", format!("group.name: [{}]", "g,".repeat(30_000)), "the fixed limit of 20000 values"),
        ("@file", format!("--{huge}\n"), "a flag's name is over the limit of 128 bytes"),
        ("@file", "--wrong\n".repeat(100_000), "stopped looking for errors in the settings after 100"),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (argument, content, message) in cases {
        std::fs::write(folder.path().join("file"), content).unwrap();
        let began = Instant::now();
        let (passed, printed) = lagline(folder.path(), &["check", "--offline", argument]);
        assert!(printed.len() < 20_000 && began.elapsed() < Duration::from_secs(15), "{message}");
        assert!(!passed && printed.contains(message), "{printed}");
    }
}
