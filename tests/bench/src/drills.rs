//! Scores the causes that lagline finds on real Kafka, with its default settings.

use std::time::Duration;

use clap::Args;
use lagline_drills::real::{self, Plan};
use lagline_drills::{Drill, Score};

const PLAN: Plan = Plan {
    healthy_time: Duration::from_secs(120),
    least_trouble_time: Duration::from_secs(120),
    most_trouble_time: Duration::from_secs(180),
};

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
