//! Follows the plugin guide and builds the example plugins. The tools come from `tests/setup` instead of a download.

use std::path::Path;
use std::process::Command;

use lagline_rig::{Collector, built, cached};
use serde_json::Value;
use tempfile::TempDir;

use crate::Case;

pub const GUIDE: &str = include_str!("../../docs/plugin-guide.md");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/plugins");

/// Runs a script with `lagline` on its path, and returns whether it succeeded and what it printed.
pub fn shell(folder: &Path, cache: &TempDir, script: &str) -> (bool, String) {
    let lagline = built("lagline");
    let rig_cache = cached("");
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}:{}/wasm-rust/bin:{path}", lagline.parent().unwrap().display(), rig_cache.display());
    let kept = std::env::vars().filter(|(name, _)| !name.starts_with("CARGO_") || name == "CARGO_HOME");
    let target = Path::new(&std::env::var_os("CARGO_TARGET_DIR").unwrap()).join("authors");
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().envs(kept).env("PATH", path).env("XDG_CACHE_HOME", cache.path());
    shell.env("CARGO_TARGET_DIR", target).env("CARGO_NET_OFFLINE", "true").env("CARGO_PROFILE_DEV_DEBUG", "false");
    let output = shell.current_dir(folder).args(["-ec", &format!("exec 2>&1\n{script}")]).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap())
}

/// A project that the guide's commands for a language have made, built and tested.
struct Author {
    home: TempDir,
    name: &'static str,
}

impl Author {
    fn follow_guide(language: &str, name: &'static str, effect: &str) -> Self {
        let block = GUIDE.split("```").find(|block| block.contains(&format!("new {name} --lang {language}"))).unwrap();
        let own = block
            .lines()
            .filter(|line| ["lagline ", "cd ", "cargo test"].iter().any(|prefix| line.starts_with(prefix)));
        let home = tempfile::tempdir().unwrap();
        let (succeeded, printed) = shell(home.path(), &home, &Vec::from_iter(own).join("\n"));
        assert!(succeeded && printed.contains(effect) && printed.contains("ms median"), "{printed}");
        Self { home, name }
    }

    fn run(&self, script: &str) -> (bool, String) {
        shell(&self.home.path().join(self.name), &self.home, script)
    }

    #[track_caller]
    fn fails_with(&self, script: &str, parts: &[&str]) {
        let (succeeded, printed) = self.run(script);
        assert!(!succeeded && parts.iter().all(|part| printed.contains(part)), "{printed}");
    }

    /// Loads the plugin under the default limits, and returns a scrape and an OTLP push.
    fn load(&self, case: &Case) -> (lagline_rig::Scrape, Vec<lagline_rig::OtlpPoint>) {
        let project = self.home.path().join(self.name);
        let mut collector = Collector::start(Value::Null);
        let flags = [
            &*format!("--plugin={0}/{1}.wasm={0}/settings.yaml", project.display(), self.name),
            &format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
        ];
        let lagline = case.lagline_with(&flags, &[("XDG_CACHE_HOME", self.home.path().to_str().unwrap())]);
        let scrape = lagline.fresh();
        assert!(scrape.series["lagline_plugin_failures_total"].values().all(|&failures| failures == 0.0));
        let log = lagline.process.log();
        assert!(log.contains("cached=true") && !log.contains("environment"), "{log}");
        (scrape, collector.next_push())
    }

    fn rejects_an_unknown_key(&self) {
        self.fails_with(
            &format!("echo 'typo: 1' > typo.yaml; lagline plugin test {}.wasm=typo.yaml", self.name),
            &["rejected its settings: typo"],
        );
    }
}

#[test]
fn the_guide_works_in_rust() {
    let author = Author::follow_guide("rust", "behind", "+ groups_behind{over=\"100\"} 3");
    let mut case = Case::new("rust").topic(&[200]);
    let _groups = [case.group("far", &[4]), case.group("near", &[150])];
    let (scrape, push) = author.load(&case);
    assert_eq!(scrape.get("groups_behind", &[("over", "100")]), Some(1.0));
    assert!(
        push.iter()
            .any(|point| point.metric == "groups_behind" && point.attributes["over"] == "100" && point.value == 1.0)
    );
    author.rejects_an_unknown_key();

    let expect = "lagline plugin test --expect expected.txt";
    author.fails_with(expect, &["cannot read expected.txt, which --update writes"]);
    assert!(author.run(&format!("{expect} --update; {expect}")).0);
    let changed = format!("echo 'max-offsets: 2000' > settings.yaml; {expect}");
    author.fails_with(
        &changed,
        &["- gauge groups_behind{over=\"100\"} is 3", "+ gauge groups_behind{over=\"2000\"} is 2"],
    );

    let crash = r#"sed -i 's/let limit =/assert!(snapshot.groups().len() > 9, "too few"); &/' src/lib.rs"#;
    let parts = ["panicked at src/lib.rs:", "too few", "Backtrace", "behind::", "plugin behind failed on snapshot 1"];
    author.fails_with(&format!("{crash}; lagline plugin build; lagline plugin test"), &parts);
}

#[test]
fn the_guide_works_in_python() {
    let author = Author::follow_guide("python", "teams", "group \"search-slow\" is labelled {team=\"search\"}");
    let mut case = Case::new("python").topic(&[10]);
    case.group("g", &[4]);
    let (scrape, push) = author.load(&case);
    assert_eq!(scrape.get("kafka_consumergroup_lag", &[("team", "python")]), Some(6.0));
    assert!(
        push.iter().any(|point| point.metric == "kafka.consumer_group.lag" && point.attributes["team"] == "python")
    );
    author.rejects_an_unknown_key();
    let crash = "echo \"separator: ''\" > settings.yaml; lagline plugin test";
    author.fails_with(crash, &["app.py\", line", "in edits", "ValueError: empty separator"]);

    let (succeeded, printed) = author.run("echo 'import nonexistent' >> app.py; lagline plugin build");
    assert!(
        !succeeded && printed.contains("No module named 'nonexistent'") && printed.lines().count() < 15,
        "{printed}"
    );
}

#[test]
fn the_guide_works_in_javascript() {
    let author = Author::follow_guide("js", "hide", "group \"reports-gone\" is dropped");
    let mut case = Case::new("script").topic(&[10]);
    let empty = case.group("empty", &[4]);
    let busy = case.group("busy", &[4]);
    let protocol = lagline_rig::traffic::Protocol::Consumer;
    let _member =
        lagline_rig::traffic::consume(&case.direct, &busy, "script", protocol, lagline_rig::traffic::Pace::Stuck);
    case.lagline(&[])
        .scrape_until("the member", |scrape| scrape.of_group("kafka_consumergroup_members", &busy) == Some(1.0));
    let (scrape, push) = author.load(&case);
    assert_eq!([scrape.lags(&empty), scrape.lags(&busy)], [[None], [Some(6.0)]]);
    let pushed = |group| push.iter().any(|point| point.attributes.get("group") == Some(group));
    assert!(pushed(&busy) && !pushed(&empty));
    author.rejects_an_unknown_key();
}

#[test]
fn the_three_examples_have_the_expected_effects() {
    let cache = tempfile::tempdir().unwrap();
    for language in ["rust", "python", "js"] {
        let script =
            "lagline plugin build; lagline plugin test hot-partitions.wasm=../settings.yaml --expect ../expected.txt";
        let (succeeded, printed) = shell(&Path::new(EXAMPLES).join(language), &cache, script);
        assert!(succeeded && printed.contains("an alert fires: HotPartition"), "{language}: {printed}");
    }
}

/// The guide's own source is in Python, and `plugin_registry.rs` follows it.
#[test]
fn the_source_starters_give_the_offsets_of_their_input_and_combine_with_a_counter() {
    let home = tempfile::tempdir().unwrap();
    let with_counter = "lagline plugin new tally --lang js --kind count
        sed -n '/count@/,$p' tally/plugin.js >> plugin.js
        sed -i 's/^const settings = { /&\"max-offsets\": 100, /' plugin.js
        sed -i 's/source]/source, count]/' plugin.yaml";
    for (language, more, effect) in [("rust", "", ""), ("js", with_counter, "snapshots_behind_total")] {
        let script = format!(
            "lagline plugin new {language}-job --lang {language} --kind source; cd {language}-job\n{more}
            lagline plugin build; lagline plugin test --plugin.input={language}-job=offsets=file:offsets.json"
        );
        let (succeeded, printed) = shell(home.path(), &home, &script);
        assert!(succeeded && [effect, "nightly-export", "120"].iter().all(|part| printed.contains(part)), "{printed}");
    }
}

#[test]
fn the_spark_example_reads_a_checkpoint_that_spark_wrote() {
    let cache = tempfile::tempdir().unwrap();
    let script = "lagline plugin build
        lagline plugin test --expect expected.txt \\
          '--plugin.input=spark=batches=file:checkpoints/*/[co]*/*' '--plugin.input=spark=start=file:checkpoints/*/sources/*/0'";
    let (succeeded, printed) = shell(&Path::new(EXAMPLES).join("spark"), &cache, script);
    assert!(succeeded && printed.contains("spark.crashed"), "{printed}");
}

#[test]
fn a_missing_tool_or_a_usage_error_is_named_with_its_fix() {
    let home = tempfile::tempdir().unwrap();
    let without_tools = |language| {
        format!(
            "lagline plugin new {language} --lang {language}; PATH=/nowhere {} plugin build {language}",
            built("lagline").display()
        )
    };
    let cases = [
        (without_tools("rust"), "rustc is missing: install Rust"),
        (without_tools("python"), "componentize-py is missing: with Python 3.10 or newer, run `python3 -m venv"),
        (without_tools("js"), "jco is missing: with Node.js 20 or newer, run `npm install`"),
        ("lagline plugin new rust".to_owned(), "rust exists already"),
        ("lagline plugin new 'My Plugin'".to_owned(), "is not a plugin's name"),
        ("lagline plugin build".to_owned(), "run this in a project that `lagline plugin new` made"),
        ("cd js; lagline plugin test".to_owned(), "there is no js.wasm: run `lagline plugin build`"),
        ("lagline plugin test alert --recording js/plugin.js".to_owned(), "the file is not a lagline recording"),
    ];
    for (script, message) in cases {
        let (succeeded, printed) = shell(home.path(), &home, &script);
        assert!(!succeeded && printed.contains(message), "{printed}");
    }
    let (_, list) = shell(home.path(), &home, "lagline plugin list");
    assert_eq!(
        Vec::from_iter(list.lines().filter_map(|line| line.split(' ').next())),
        ["filter", "relabel", "alert", "rollup", "mirrormaker", "slo"]
    );
}
