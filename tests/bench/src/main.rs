//! The benchmarks. `tests/bench/run` starts them.

mod accuracy;
mod alignment;
mod cycle;
mod floor;
mod offsets;
mod plugins;
mod reference;

use clap::Parser;

#[derive(Parser)]
enum Benchmark {
    /// A cycle, a scrape, memory and the time until lag in seconds is complete, on the reference cluster
    Cycle(cycle::Options),
    /// The error of lag in seconds on a week of backlog, beside two baselines
    Accuracy,
    /// The snapshot's age when a real Prometheus scrapes the reference cluster every 5 s
    Alignment,
    /// Replaying the offsets topic on one core, and the memory that it takes
    Offsets,
    /// The bundled plugins, and an example in each language, on 100,000 simulated positions
    Plugins,
}

fn main() {
    match Benchmark::parse() {
        Benchmark::Cycle(options) => cycle::run(&options),
        Benchmark::Accuracy => accuracy::run(),
        Benchmark::Alignment => alignment::run(),
        Benchmark::Offsets => offsets::run(),
        Benchmark::Plugins => plugins::run(),
    }
}

/// The least value that `share` of them do not exceed.
fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}
