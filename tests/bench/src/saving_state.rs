//! Measures what saving state costs at a million positions, all of which move in every cycle.

use std::path::Path;

use lagline_rig::Lagline;
use lagline_rig::scripted::{Scripted, Shape};

use crate::measure::{logged_cycle, millis};

const SHAPE: Shape = Shape { brokers: 100, topics: 1_000, partitions: 50, groups: 10_000 };
/// After these cycles lagline has seen every unread record arrive, and sends no more timestamp lookups.
const WARM_UP_CYCLES: usize = 12;
/// Large trends are saved after every eighth cycle.
const MEASURED_CYCLES: usize = 32;

/// Two processes run side by side, so that the machine's noise affects both alike.
pub fn run() {
    let cluster = Scripted::start(SHAPE);
    let folder = tempfile::tempdir().unwrap();
    let state_file = folder.path().join("state.json");
    let server = format!("--kafka.server={}", cluster.address());
    let rows = [("No state", "--no-state.enabled"), ("State", &format!("--state.file={}", state_file.display()))];
    println!("| {} positions | CPU a cycle | Peak memory |\n|---|---|---|", SHAPE.positions());
    std::thread::scope(|scope| {
        for (name, flag) in rows {
            let lagline = Lagline::start(&[&server, "--collect.interval=4s", "--kafka.timeout=1m", flag], &[]);
            scope.spawn(move || {
                let cpu = cpu_ms_per_cycle(&lagline);
                println!("| {name} | {cpu:.0} ms | {:.0} MB |", lagline.process.peak_megabytes());
            });
        }
    });
    println!("\nThe trends file has {:.0} MB.", megabytes_of(&state_file.with_extension("json.trends")));
}

fn cpu_ms_per_cycle(lagline: &Lagline) -> f64 {
    let cpu_after = |cycles| {
        (0..cycles).for_each(|cycle| _ = logged_cycle(lagline, cycle));
        lagline.process.cpu_time()
    };
    let before = cpu_after(WARM_UP_CYCLES);
    millis(cpu_after(WARM_UP_CYCLES + MEASURED_CYCLES) - before) / MEASURED_CYCLES as f64
}

fn megabytes_of(file: &Path) -> f64 {
    file.metadata().unwrap().len() as f64 / 1e6
}
