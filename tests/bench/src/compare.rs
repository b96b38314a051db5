//! Compares this build with other builds of lagline, which run alternately on the same clusters.

use std::path::{Path, PathBuf};

use clap::Args;
use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::{Lagline, built, free_address};

use crate::measure::{logged_cycle, millis, quantile, scrape};
use crate::reference_cluster;

/// The first cycles connect, and send timestamp lookups for every position.
const WARM_UP_CYCLES: usize = 4;
const MEASURED_CYCLES: usize = 10;
/// 240,000 positions, all of which move in every cycle.
const SCRIPTED: Shape = Shape { brokers: 10, topics: 500, partitions: 24, groups: 5_000 };

#[derive(Args)]
pub struct Options {
    /// Other builds of lagline
    #[arg(required = true)]
    programs: Vec<PathBuf>,
    /// How often each program is started on each cluster
    #[arg(long, default_value_t = 3)]
    rounds: usize,
}

#[derive(Default)]
struct Samples {
    cycle_ms: Vec<f64>,
    scrape_ms: Vec<f64>,
    cpu_ms: Vec<f64>,
    peak_megabytes: Vec<f64>,
}

pub fn run(Options { programs, rounds }: &Options) {
    let programs = [&[built("lagline")], &programs[..]].concat();
    println!(
        "| Cluster | Program | Cycle | First gzip scrape | CPU for both | Peak memory |\n|---|---|---|---|---|---|"
    );
    let scripted = Scripted::start(SCRIPTED);
    compare("Scripted", &scripted.address().to_string(), &programs, *rounds);
    drop(scripted);
    compare("Reference", reference_cluster::start().address(1), &programs, *rounds);
}

pub fn keep_scripted_cluster() -> ! {
    let scripted = Scripted::start(SCRIPTED);
    println!("--kafka.server={}", scripted.address());
    loop {
        std::thread::park();
    }
}

fn compare(cluster: &str, address: &str, programs: &[PathBuf], rounds: usize) {
    // The brokers get faster in their first cycles, which must not count against the first program.
    measure(&programs[0], address, &mut Samples::default());
    let mut samples = Vec::from_iter(programs.iter().map(|_| Samples::default()));
    for _ in 0..rounds {
        for (program, samples) in programs.iter().zip(&mut samples) {
            measure(program, address, samples);
        }
    }
    for (program, Samples { cycle_ms, scrape_ms, cpu_ms, peak_megabytes }) in programs.iter().zip(samples) {
        let [cycle, scrape, cpu, memory] = [cycle_ms, scrape_ms, cpu_ms, peak_megabytes].map(|all| quantile(all, 0.5));
        let program = program.display();
        println!("| {cluster} | {program} | {cycle:.1} ms | {scrape:.1} ms | {cpu:.1} ms | {memory:.1} MB |");
    }
}

/// Runs one program from start to end, and scrapes each snapshot.
fn measure(program: &Path, address: &str, samples: &mut Samples) {
    let flags = [&format!("--kafka.server={address}"), "--collect.interval=1s"];
    let lagline = Lagline::start_from(program, free_address(), &flags, &[]);
    for cycle in 0..WARM_UP_CYCLES {
        _ = logged_cycle(&lagline, cycle);
        scrape(&lagline, "gzip");
    }
    let cpu_before = lagline.process.cpu_time();
    for cycle in WARM_UP_CYCLES..WARM_UP_CYCLES + MEASURED_CYCLES {
        samples.cycle_ms.push(millis(logged_cycle(&lagline, cycle)("total_ms=")));
        samples.scrape_ms.push(millis(scrape(&lagline, "gzip").0));
    }
    samples.cpu_ms.push(millis(lagline.process.cpu_time() - cpu_before) / MEASURED_CYCLES as f64);
    samples.peak_megabytes.push(lagline.process.peak_megabytes());
}
