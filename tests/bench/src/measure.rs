//! Timing and statistics helpers that the benchmarks share.

use std::time::{Duration, Instant};

use lagline_rig::{Lagline, wait_for};

/// Returns the smallest value that the fraction `share` of the values do not exceed.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<_> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share).ceil() as usize).max(1) - 1]
}

pub fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn median_ms(times: impl IntoIterator<Item = Duration>) -> f64 {
    quantile(times.into_iter().map(millis), 0.5)
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let began = Instant::now();
    let outcome = work();
    (began.elapsed(), outcome)
}

/// Waits for a cycle's log line, and returns a function that reads a duration field from that line. Polling /metrics
/// instead would take CPU from the cycle.
pub fn logged_cycle(lagline: &Lagline, cycle: usize) -> impl Fn(&str) -> Duration + use<> {
    let line = wait_for("a cycle", || {
        let log = lagline.process.log();
        let mut lines = log.split_inclusive('\n').filter(|line| line.contains("cycle done") && line.ends_with('\n'));
        lines.nth(cycle).map(str::to_owned)
    });
    move |field| {
        let millis: f64 = line.split(' ').find_map(|word| word.strip_prefix(field)).unwrap().parse().unwrap();
        Duration::from_secs_f64(millis / 1e3)
    }
}

/// Scrapes once, and returns the time until the last byte and the size of the body.
pub fn scrape(lagline: &Lagline, encoding: &str) -> (Duration, usize) {
    timed(|| lagline.get("/metrics", &[("accept-encoding", encoding)]).body().len())
}

/// Returns the median duration and the mean CPU time, in milliseconds, of `count` unscraped cycles from `first` on.
pub fn cycles_alone(lagline: &Lagline, first: usize, count: usize) -> [f64; 2] {
    _ = logged_cycle(lagline, first - 1);
    let before = lagline.process.cpu_time();
    let times = Vec::from_iter((first..first + count).map(|cycle| logged_cycle(lagline, cycle)("total_ms=")));
    [median_ms(times), millis(lagline.process.cpu_time() - before) / count as f64]
}

pub fn cycles_so_far(lagline: &Lagline) -> usize {
    lagline.process.log().matches("cycle done").count()
}
