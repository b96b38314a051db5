//! Scores the causes that lagline finds on real Kafka with its default settings, and the `slo` plugin's counts.

use std::time::Duration;

use clap::Args;
use lagline_drills::real::{self, Plan};
use lagline_drills::{Drill, Score};

const PLAN: Plan = Plan {
    healthy_time: Duration::from_secs(120),
    least_trouble_time: Duration::from_secs(120),
    most_trouble_time: Duration::from_secs(180),
};

const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct Options {
    /// The first drill's seed. The rules were tuned on seeds below 4000000
    #[arg(long, default_value_t = 4_000_000)]
    first_seed: u64,
    /// How many drills to run. 13 of every 16 have trouble
    #[arg(long, default_value_t = 256)]
    drills: u64,
    /// How many drills run at the same time. Each has about 7 consumers, and two cores cannot carry twice the default
    #[arg(long, default_value_t = 43)]
    at_once: usize,
}

pub fn run(&Options { first_seed, drills, at_once }: &Options) {
    let drills = Vec::from_iter((first_seed..first_seed + drills).map(Drill::new));
    let mut score = Score(Vec::new());
    for batch in drills.chunks(at_once.max(1)) {
        let batch_score = real::run(batch.to_vec(), PLAN);
        eprint!("{}", batch_score.misses());
        score.0.extend(batch_score.0);
    }
    println!("{score}");
}

pub fn run_lateness(&Options { first_seed, drills, at_once }: &Options) {
    let drills = Vec::from_iter((first_seed..first_seed + drills).map(Drill::new));
    let plan = Plan { healthy_time: Duration::from_secs(60), ..PLAN };
    let mut all = Vec::new();
    for batch in drills.chunks(at_once.max(1)) {
        for comparison in real::lateness::run(batch.to_vec(), plan, DEADLINE) {
            eprintln!("{}{comparison}", if comparison.is_within_bounds() { "" } else { "OUT OF BOUNDS " });
            all.push(comparison);
        }
    }
    let within = all.iter().filter(|comparison| comparison.is_within_bounds()).count();
    let with_late_records = all.iter().filter(|comparison| comparison.late_records > 0).count();
    let mut widths = Vec::from_iter(all.iter().map(|one| 100.0 * one.maybe_late_offsets as f64 / one.offsets as f64));
    widths.sort_by(f64::total_cmp);
    println!(
        "{within} of {} drills are within the plugin's bounds, and {with_late_records} had late records.",
        all.len()
    );
    println!(
        "The bounds are {:.1} percentage points apart at the median, and {:.1} at most.",
        widths[widths.len() / 2],
        widths[widths.len() - 1]
    );
}
