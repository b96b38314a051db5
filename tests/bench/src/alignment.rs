//! Measures how old the snapshot is when Prometheus scrapes it, from the age that Prometheus stored.

use lagline_rig::{Lagline, Prometheus, wait_until};

use crate::measure::quantile;
use crate::reference_cluster;

const SCRAPES: usize = 60;

pub fn run() {
    let kafka = reference_cluster::start();
    println!(
        "\n| Snapshot's age at a scrape | Median | 95th percentile | Worst | Under 1 s | Scrapes |\n|---|---|---|---|---|---|"
    );
    for (name, align, scrapes) in [("Aligned", true, SCRAPES), ("At the fixed interval of 10 s", false, SCRAPES / 3)] {
        let arguments = [format!("--kafka.server={}", kafka.address(1)), format!("--collect.align={align}")];
        let lagline = Lagline::start(&arguments, &[]);
        let prometheus = Prometheus::scraping(&[&lagline.address], "5s");
        let ages = || {
            let learnt_at = if align {
                prometheus.samples("lagline_scrape_period_seconds").first().map(|&(time, _)| time)
            } else {
                Some(0.0)
            };
            let ages = prometheus.samples("lagline_snapshot_age_seconds").into_iter();
            ages.filter(|&(time, _)| learnt_at.is_some_and(|learnt_at| time >= learnt_at))
                .map(|(_, age)| age)
                .collect::<Vec<_>>()
        };
        for count in 1..=scrapes {
            wait_until("a scrape", || ages().len() >= count);
        }
        let ages = ages();
        let [median, high, worst] = [0.5, 0.95, 1.0].map(|share| quantile(ages.iter().copied(), share));
        let fresh = ages.iter().filter(|&&age| age < 1.0).count() * 100 / ages.len();
        println!("| {name} | {median:.2} s | {high:.2} s | {worst:.2} s | {fresh}% | {} |", ages.len());
    }
}
