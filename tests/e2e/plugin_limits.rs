//! Tests the sandbox's limits with real plugins that misbehave, in the running binary.

mod compiling;

use std::path::Path;

use lagline_rig::{Process, built};
use wit_component::StringEncoding;

use crate::Case;
use crate::plugins::unruly;

const WIT: &str = include_str!("../../wit/plugin.wit");

/// This plugin is in text format because Rust cannot grow a table. A result of all zeros means `ok`.
const TABLE_GROWER: &str = r#"(module
    (memory (export "memory") 1)
    (table 1 funcref)
    (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
    (func (export "lagline:plugin/setup@1.1.0#configure") (param i32 i32) (result i32) i32.const 0)
    (func (export "lagline:plugin/filter@1.1.0#cuts") (param i32) (result i32)
        (loop (drop (table.grow (ref.null func) (i32.const 100000))) (br 0))
        unreachable))"#;

/// Each misbehaviour of the test plugin, the failure reason that it is counted under, and the expected log message.
const MISBEHAVIOURS: [(&str, Option<&str>, &str); 19] = [
    ("spin", Some("timeout"), "the plugin ran for more than 300ms, the limit of --plugin.timeout"),
    ("sleep", Some("timeout"), "the plugin ran for more than 300ms, the limit of --plugin.timeout"),
    ("hoard", Some("memory"), "in total, over 32.0 MiB, the limit of --plugin.max-memory"),
    ("recurse", Some("trap"), "the plugin overflowed its stack"),
    ("trap", Some("trap"), "the plugin crashed"),
    ("give-up", Some("error"), r"gave up\non purpose"),
    ("flood", Some("refused"), "the plugin's response is over 2.0 MiB, the limit of --plugin.max-answer-size"),
    (
        "save-much",
        Some("refused"),
        "the plugin's state of 2.0 MiB is over 1.0 MiB, the limit of --plugin.max-state-size",
    ),
    ("bloat", Some("refused"), "the plugin's labels and names would add"),
    ("bad-index", Some("refused"), "there is no group with index 4294967295"),
    ("bad-target", Some("refused"), "there is no position with index 4294967295"),
    ("bad-label", Some("refused"), "\"my team\" is not a label name"),
    ("reserved-label", Some("refused"), "the label \"topic\" is reserved"),
    ("collide", Some("refused"), "two groups would both be \"same\""),
    ("forge", Some("refused"), "the gauge name \"kafka_consumergroup_lag\" is reserved"),
    ("babble", None, "the plugin logged over 100 lines, the limit of --plugin.max-log-lines"),
    ("files", None, "the plugin requested files, which the sandbox does not provide"),
    ("socket", None, "the plugin requested a socket, which the sandbox does not provide"),
    ("environment", None, "the plugin requested environment variables, which the sandbox does not provide"),
];

fn write_table_grower(path: &Path, version: &str) {
    write_plugin(path, TABLE_GROWER, version);
}

/// Writes a plugin file from `text`, which is a filter in WebAssembly's text format.
fn write_plugin(path: &Path, text: &str, version: &str) {
    let mut resolve = wit_parser::Resolve::new();
    let mut module = wat::parse_str(text.replace("1.1.0", version)).unwrap();
    let package = resolve.push_str("plugin.wit", &WIT.replace("1.1.0", version)).unwrap();
    let world = resolve.select_world(&[package], Some("filter-plugin")).unwrap();
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
    std::fs::write(path, module).unwrap();
}

#[test]
fn each_misbehaviour_is_logged_and_lag_stays_correct() {
    let mut case = Case::new("rogue").topic(&[10, 10]);
    let groups = [case.group("a", &[4, 1]), case.group("b", &[7, 2])];
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().display();
    write_table_grower(&scratch.path().join("tables.wasm"), "1.1.0");
    let mut flags = vec![format!("--plugin={folder}/tables.wasm"), format!("--plugin.cache-dir={folder}")];
    for (misbehaviour, ..) in MISBEHAVIOURS {
        std::os::unix::fs::symlink(unruly(), format!("{folder}/{misbehaviour}.wasm")).unwrap();
        std::fs::write(format!("{folder}/{misbehaviour}.yaml"), misbehaviour).unwrap();
        flags.push(format!("--plugin={folder}/{misbehaviour}.wasm={folder}/{misbehaviour}.yaml"));
    }
    let limits = [
        "on-failure=bypass",
        "timeout=1m",
        "timeout=spin=300ms",
        "timeout=sleep=300ms",
        "max-memory=32MiB",
        "max-answer-size=2MiB",
        "max-state-size=1MiB",
    ];
    flags.extend(limits.map(|limit| format!("--plugin.{limit}")));
    let lagline = case.lagline_with(&Vec::from_iter(flags.iter().map(String::as_str)), &[("SECRET", "x")]);

    lagline.after_cycles(1);
    let scrape = lagline.scrape_until("twelve cycles", |scrape| {
        assert_eq!(groups.each_ref().map(|group| scrape.lags(group)), [[Some(6.0), Some(9.0)], [Some(3.0), Some(8.0)]]);
        scrape.one("lagline_cycles_total") >= Some(12.0)
    });
    assert_eq!(scrape.one("lagline_cycle_failures_total"), Some(0.0));
    let found = [("folders", "0"), ("variables", "0"), ("socket", "access-denied")];
    assert_eq!(scrape.get("kafka_topic_partitions", &found), Some(2.0));

    let log = lagline.process.log();
    for (misbehaviour, reason, message) in
        MISBEHAVIOURS.into_iter().chain([("tables", Some("memory"), "the plugin grew a table to")])
    {
        let name = if reason.is_some() {
            format!("plugin {misbehaviour} failed")
        } else {
            format!("plugin=\"{misbehaviour}\"")
        };
        assert!(log.lines().any(|line| line.contains(&name) && line.contains(message)), "{misbehaviour}");
        let failures = scrape.all("lagline_plugin_failures_total", &[("plugin", misbehaviour)]);
        let counted = failures.iter().filter(|(_, count)| *count > 0.0).map(|(labels, _)| labels["reason"].as_str());
        assert_eq!(Vec::from_iter(counted), Vec::from_iter(reason), "{misbehaviour}");
    }
    assert!(log.len() < 400_000 && log.matches("cached=true").count() == MISBEHAVIOURS.len() - 1);
}

#[test]
fn an_invalid_or_incompatible_plugin_file_stops_start_up() {
    let folder = tempfile::tempdir().unwrap();
    write_table_grower(&folder.path().join("newer.wasm"), "2.0.0");
    std::fs::write(folder.path().join("page.wasm"), "<html>404</html>").unwrap();
    let cases = [
        ("newer.wasm", "lagline:plugin/setup@2.0.0: expected lagline:plugin/setup@1.1.0"),
        ("page.wasm", "the file is not WebAssembly"),
    ];
    for (file, message) in cases {
        let mut lagline = Process::start(built("lagline"), |command| {
            let kafka = format!("--kafka.server={}", lagline_rig::free_address());
            command.env_clear().current_dir(&folder).args([
                &kafka,
                "--web.listen-address=127.0.0.1:0",
                "--plugin",
                file,
            ])
        });
        assert_eq!(lagline.wait().code(), Some(1));
        assert!(lagline.log().contains(&format!("--plugin {file}: ")) && lagline.log().contains(message));
    }
}
