//! Measures what plugins cost on 100,000 positions, in the real binary, which replays a simulated cluster.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::analyze;
use lagline_engine::sim::{self, Monitor, World};
use lagline_rig::built;
use lagline_store::recording::{Entry, Writer};

use crate::measure::quantile;

const GROUPS: usize = 4_167;
const PARTITIONS: usize = 12;
const SNAPSHOTS: usize = 36;
/// After this many snapshots the stuck groups have their status and their alerts.
const WARM_UP: usize = 6;
const RUNS: usize = 3;
const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/recording.gz");
const LISTEN: &str = "--web.listen-address=127.0.0.1:0";

const RELABEL: &str = r"
versions: true
groups:
  - match: '^(?<team>team\d+)-'
  - {by: team, table: {team0: {pager: payments}, team1: {pager: payments}}, otherwise: {pager: platform}}
topics:
  - match: '^(?<domain>\w+)\.'
";
const ALERT: &str = "
default-rules: true
rules:
  - {name: Behind, match: {labels: {pager: payments}}, seconds: {above: 1m, clear: 30s}}
  - {name: Backlog, match: {topic: '^domain[0-4]'}, offsets: {above: 1000, clear: 500}, for: 30s}
";
const ROLLUP: &str = "
gauges:
  - {name: team_lag_offsets, sum: offsets, by: team}
  - {name: team_lag_seconds, max: seconds, by: [team, domain]}
  - {name: team_groups, sum: count, of: groups, by: [team, status]}
";
const FILTER: &str = "
drop: {groups: {group: '^team49-'}, topics: {topic: '^_'}}
idle-for: 1h
abandoned-for: 1h
collapse: {subscriptions: {labels: {domain: domain0}, status: ok}}
";

/// Each scenario's title, its additional alert settings and its additional filter settings.
const SCENARIOS: [(&str, &str, &str); 5] = [
    ("All four, stopping at subscriptions", "", ""),
    ("And `worst-positions`", "", "worst-positions: 5"),
    ("And a `budget`", "", "budget: 300000"),
    ("And a rule `per: partition`", "  - {name: Partition, per: partition, seconds: {above: 1h}}", ""),
    ("And every subscription firing", "  - {name: All, offsets: {above: 0}}", ""),
];

pub fn run() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let recording = scratch.path().join("recording.gz");
    record(&recording);

    println!("| Bundled plugins | Median | 95th percentile | First snapshot |\n|---|---|---|---|");
    for (title, more_alert, more_filter) in SCENARIOS {
        let settings = [
            ("relabel", RELABEL, ""),
            ("alert", ALERT, more_alert),
            ("rollup", ROLLUP, ""),
            ("filter", FILTER, more_filter),
        ];
        let flags = settings.map(|(plugin, base, more)| {
            std::fs::write(folder.join(plugin).with_extension("yaml"), [base, more].concat()).unwrap();
            format!("--plugin={plugin}={plugin}.yaml")
        });
        let runs: Vec<_> = (0..RUNS).map(|_| figures(&replay(folder, &flags), "plugins_ms=")).collect();
        let warm = || runs.iter().flat_map(|times| times[WARM_UP..].iter().copied());
        let first = quantile(runs.iter().map(|times| times[0]), 0.5);
        println!("| {title} | {:.1} ms | {:.1} ms | {first:.1} ms |", quantile(warm(), 0.5), quantile(warm(), 0.95));
    }

    println!(
        "\n| Plugin | Size | Build | Compile | From the cache | A snapshot | Memory |\n|---|---|---|---|---|---|---|"
    );
    for (title, language) in [("Rust", "rust"), ("Python", "python"), ("JavaScript", "js")] {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/plugins").join(language);
        measure_project(&format!("{title} example"), &example, "hot-partitions.wasm", folder);
        let starter = format!("starter-{language}");
        lagline(folder, &["plugin", "new", &starter, "--kind=alert", "--lang", language]);
        measure_project(
            &format!("{title} `alert` starter"),
            &folder.join(&starter),
            &format!("{starter}.wasm"),
            folder,
        );
    }
}

fn measure_project(title: &str, project: &Path, wasm: &str, folder: &Path) {
    let began = Instant::now();
    lagline(project, &["plugin", "build"]);
    let build = began.elapsed().as_secs_f64();
    let wasm: PathBuf = project.join(wasm);
    let megabytes = wasm.metadata().unwrap().len() as f64 / 1e6;
    let wasm = wasm.to_str().unwrap();
    let start = ["replay", DEMO, "--speed=max", "--exit", LISTEN, "--plugin.cache-dir=.", "--plugin", wasm];
    let [compile, cached] = [(); 2].map(|()| figures(&lagline(folder, &start), "took_ms=")[0] / 1e3);
    let report = lagline(folder, &["plugin", "test", "--recording=recording.gz", "--plugin.cache-dir=.", wasm]);
    let cost = report.lines().find_map(|line| line.strip_suffix(" of memory")?.split_once(": ")).unwrap().1;
    let time = cost.split(" median").next().unwrap();
    let memory = cost.rsplit(", ").next().unwrap();
    println!("| {title} | {megabytes:.1} MB | {build:.0} s | {compile:.2} s | {cached:.2} s | {time} | {memory} |");
}

/// Records a simulated cluster shaped like the reference one. Each group has three members, and one group in a hundred
/// is stuck.
fn record(path: &Path) {
    let mut monitor = Monitor::new(analyze::AnalyzerSettings {
        status_window: Duration::from_secs(30),
        timestamp_lookups: false,
        ..sim::analyzer_settings()
    });
    let topic = |index: usize| format!("domain{}.events-{index}", index % 10);
    let group = |index: usize| format!("team{}-service{}-v{}", index % 50, index / 2, index % 2);
    let topics_of = |index: usize| [topic(index), topic((index + 1) % GROUPS)];
    let step = |world: &mut World, cycle: usize| {
        for index in 0..GROUPS {
            for number in 0..PARTITIONS {
                world.log(&topic(index), number).end = 10 * cycle as u64 + 10;
                let commit = if index % 100 == 0 { 0 } else { 10 * cycle + 9 - (index + number) % 8 };
                for topic in topics_of(index).iter() {
                    _ = world.commit(&group(index), topic, number as i32, commit as i64);
                }
            }
        }
    };
    for index in 0..GROUPS {
        _ = monitor.sim.world().topic(&topic(index), &[0; PARTITIONS]);
    }
    for (index, member) in (0..GROUPS).flat_map(|index| (0..3).map(move |member| (index, member))) {
        let numbers: Vec<_> = (member..PARTITIONS as i32).step_by(3).collect();
        let mut world = monitor.sim.world();
        world.member(&group(index), &format!("member-{member}"), &topic(index), &numbers);
        let assignment = &mut world.group(&group(index)).members.last_mut().unwrap().assignment;
        assignment.push((topics_of(index)[1].as_str().into(), numbers));
    }
    let mut writer = Writer::create(path).unwrap();
    for cycle in 0..SNAPSHOTS {
        step(&mut monitor.sim.world(), cycle);
        let snapshot = monitor.cycle();
        assert_eq!(snapshot.positions.len(), 100_008);
        writer.append(&Entry::Snapshot(Arc::new(snapshot))).unwrap();
    }
    println!("A recorded snapshot takes {} kB\n", path.metadata().unwrap().len() / SNAPSHOTS as u64 / 1000);
}

fn replay(folder: &Path, flags: &[String]) -> String {
    let fixed = ["replay", "recording.gz", "--speed=max", "--exit", LISTEN, "--plugin.cache-dir=."];
    let log = lagline(folder, &Vec::from_iter(fixed.into_iter().chain(flags.iter().map(String::as_str))));
    assert!(!log.contains("failed") && figures(&log, "plugins_ms=").len() == SNAPSHOTS, "{log}");
    log
}

/// Runs lagline, and returns everything that it printed.
fn lagline(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new(built("lagline")).current_dir(folder).args(arguments).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{printed}");
    printed
}

fn figures(log: &str, key: &str) -> Vec<f64> {
    log.split_whitespace().filter_map(|word| word.strip_prefix(key)?.parse().ok()).collect()
}
