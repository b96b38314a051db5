//! Runs a real Kafka broker with traffic, and lagline to monitor it.
//!
//! `examples/demo/run` builds, starts and stops this program, as `lagline-demo RELABEL_SETTINGS [LAGLINE_FLAG...]`.

use std::net::TcpListener;
use std::thread::sleep;
use std::time::Duration;

use lagline_rig::demo::{GROUPS, start_traffic};
use lagline_rig::{Kafka, KafkaOptions, Lagline, Scrape, built, free_address};

const DEFAULT_ADDRESS: &str = "127.0.0.1:9308";

fn main() {
    let mut arguments = std::env::args().skip(1);
    let settings = arguments.next().expect("start the demo with examples/demo/run");

    println!("==> Starting Apache Kafka");
    let kafka = Kafka::start(KafkaOptions::default());
    println!("==> Starting a producer and four consumers");
    let _traffic = start_traffic(&kafka);

    println!("==> Starting lagline with the relabel, alert and rollup plugins");
    let mut flags = vec![format!("--kafka.server={}", kafka.address(1)), format!("--plugin=relabel={settings}")];
    flags.extend(["--plugin=alert", "--plugin=rollup"].map(str::to_owned).into_iter().chain(arguments));
    // These defaults show data within half a minute, and fill every panel of the dashboard.
    for (flag, value) in [("--collect.interval", "2s"), ("--status.window", "20s"), ("--metrics.detail", "member")] {
        if !flags.iter().any(|given| given.starts_with(flag)) {
            flags.push(format!("{flag}={value}"));
        }
    }
    let address = if TcpListener::bind(DEFAULT_ADDRESS).is_ok() { DEFAULT_ADDRESS.to_owned() } else { free_address() };
    let lagline = Lagline::start_on(address, &flags, &[]);
    lagline.scrape_until("lag in seconds", |scrape| {
        scrape.one("lagline_imprecise_positions").is_some() && scrape.one("lagline_cycles_total") >= Some(2.0)
    });

    let url = format!("http://{}/metrics", lagline.address);
    println!("\n  Page     http://{0}/\n  Metrics  {url}\n  API      http://{0}/api/v1/groups", lagline.address);
    println!("  Kafka    {}\n  Plugin   {settings}", kafka.address(1));
    println!(
        "  Try      {} why search-slow --url=http://{}\n\nLag in offsets and seconds, status and cause. Ctrl-C stops everything.\n",
        built("lagline").display(),
        lagline.address
    );
    show_lags(&lagline)
}

fn show_lags(lagline: &Lagline) -> ! {
    loop {
        let scrape = lagline.scrape();
        for (group, _) in GROUPS {
            println!("{group:<20}{}", describe(&scrape, group).unwrap_or("-".to_owned()));
        }
        println!();
        sleep(Duration::from_secs(10));
    }
}

fn describe(scrape: &Scrape, group: &str) -> Option<String> {
    let offsets = scrape.of_group("lagline_group_lag_offsets", group)?;
    let seconds = scrape.of_group("lagline_group_lag_seconds", group)?;
    let (labels, _) = *scrape.all("lagline_group_status", &[("consumergroup", group)]).first()?;
    let causes = scrape.all("lagline_group_cause", &[("consumergroup", group)]);
    let cause = causes.first().map_or(String::new(), |(labels, _)| format!(", {}", labels["cause"]));
    Some(format!("{offsets}, {seconds:.0} s, {}{cause}", labels["status"]))
}
