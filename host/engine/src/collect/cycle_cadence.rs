//! Decides when the next cycle starts: at a fixed interval, or so that it ends just before a predicted scrape.
//!
//! Scrapers are not told apart, since two replicas often share an address. A time counts as their period if
//! each recent scrape came that long after an earlier one. This works for any number of scrapers with the same interval.

use std::collections::VecDeque;
use std::time::Duration;

const SCRAPES_KEPT: usize = 64;
/// A scrape is matched against this many earlier ones, which bounds the number of scrapers.
const MAX_SCRAPERS: usize = 4;
/// A scraper's successive scrapes may be this many periods apart, when it has missed the ones in between.
const MAX_PERIODS_APART: u32 = 3;
const CYCLES_KEPT: usize = 5;
/// The most spare time between the expected end of a cycle and the scrape that it is for.
const MAX_MARGIN: Duration = Duration::from_millis(250);
const MIN_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct CadenceSettings {
    /// The time between the starts of cycles while they are not aligned to scrapes.
    pub interval: Duration,
    /// The shortest time between the starts of aligned cycles.
    pub min_interval: Duration,
    /// Cycles come at least this often, however seldom the scrapes.
    pub max_interval: Duration,
    /// How many scrapes must fit a period, up to 16.
    pub samples: usize,
    /// How far a scrape may stray from its expected time, as a fraction of the period.
    pub tolerance: f64,
}

/// A period that recent scrapes fit.
#[derive(Clone, Copy, Debug)]
struct Pattern {
    period: Duration,
    jitter: Duration,
    confirmed_at: Duration,
}

/// The gap from a scrape back to an earlier one that lies a whole number of periods before it.
struct Gap {
    length: Duration,
    periods: u32,
    scrapes_between: usize,
}

/// Learns the scrapes' period and the cycles' length. All times are on the monotonic clock.
#[derive(Debug)]
pub struct Cadence {
    settings: CadenceSettings,
    scrapes: VecDeque<Duration>,
    cycle_times: VecDeque<Duration>,
    pattern: Option<Pattern>,
}

impl Cadence {
    pub fn new(settings: CadenceSettings) -> Self {
        Self { settings, scrapes: VecDeque::new(), cycle_times: VecDeque::new(), pattern: None }
    }

    pub fn record_cycle(&mut self, length: Duration) {
        push_bounded(&mut self.cycle_times, length, CYCLES_KEPT);
    }

    pub fn record_scrape(&mut self, now: Duration) {
        push_bounded(&mut self.scrapes, now, SCRAPES_KEPT);
        let mut fits = self.candidate_periods(now).into_iter().filter_map(|period| self.fit(period, now));
        // After a stray or missed scrape nothing fits, and the last pattern stays in use for a while.
        let Some(shortest) = fits.next() else { return };

        // The gap from one scraper to another close behind it fits too, but with more jitter.
        let mut best = shortest;
        for fit in fits {
            if fit.period >= shortest.period * 3 / 2 {
                break;
            }
            if fit.jitter < best.jitter {
                best = fit;
            }
        }

        // A few samples understate the jitter, so earlier jitter is forgotten only slowly.
        let remembered_jitter = self.pattern.map_or(Duration::ZERO, |earlier| earlier.jitter.mul_f64(0.95));
        let max_jitter = shortest.period.mul_f64(self.settings.tolerance);
        best.jitter = best.jitter.max(remembered_jitter.min(max_jitter));
        self.pattern = Some(best);
    }

    /// The gaps between recent scrapes, shortest first.
    fn candidate_periods(&self, now: Duration) -> Vec<Duration> {
        // After a few missed scrapes, a multiple of the period fits as if there were more scrapers. That multiple must
        // not replace the period.
        let longest = self.period(now).map_or(Duration::MAX, |period| period * 3 / 2);
        let newest_first: Vec<_> = self.scrapes.iter().rev().take(self.settings.samples + MAX_SCRAPERS).collect();
        let mut candidates = Vec::new();
        for scrapes_apart in 1..=MAX_SCRAPERS {
            for window in newest_first.windows(scrapes_apart + 1) {
                let gap = window[0].saturating_sub(*window[scrapes_apart]);
                if (MIN_PERIOD..longest).contains(&gap) {
                    candidates.push(gap);
                }
            }
        }
        candidates.sort_unstable();
        candidates
    }

    /// Returns a pattern if each of the last scrapes lies a whole number of periods after an earlier one.
    fn fit(&self, period: Duration, now: Duration) -> Option<Pattern> {
        let samples = self.settings.samples;
        let first_sample = self.scrapes.len().checked_sub(samples)?;
        let mut gaps = Vec::new();
        let mut fits_by_scrapes_between = [0; MAX_SCRAPERS];
        for index in first_sample..self.scrapes.len() {
            let gap = (1..=MAX_PERIODS_APART).find_map(|periods| self.gap_before(index, period, periods))?;
            if gap.periods == 1 {
                fits_by_scrapes_between[gap.scrapes_between] += 1;
            }
            gaps.push(gap);
        }
        // Most gaps must be one period long, with the same number of scrapes in between. Otherwise random scrapes
        // would fit, and so would a third of the true period.
        if fits_by_scrapes_between.iter().all(|fits| fits * 2 <= samples) {
            return None;
        }
        let total_length: Duration = gaps.iter().map(|gap| gap.length).sum();
        let total_periods: u32 = gaps.iter().map(|gap| gap.periods).sum();
        let period = total_length / total_periods;
        let jitter = gaps.iter().map(|gap| gap.length.abs_diff(period * gap.periods)).max()?;
        Some(Pattern { period, jitter, confirmed_at: now })
    }

    /// Looks for a scrape that lies `periods` periods before the one at `index`.
    fn gap_before(&self, index: usize, period: Duration, periods: u32) -> Option<Gap> {
        let deviation = |length: Duration| length.abs_diff(period * periods);
        let earlier_scrapes = self.scrapes.range(..index).rev().take(MAX_SCRAPERS);
        let lengths = earlier_scrapes.map(|&earlier| self.scrapes[index].saturating_sub(earlier));
        let (scrapes_between, length) = lengths.enumerate().min_by_key(|&(_, length)| deviation(length))?;
        let is_close_enough = deviation(length) <= period.mul_f64(self.settings.tolerance);
        is_close_enough.then_some(Gap { length, periods, scrapes_between })
    }

    /// The last pattern, unless scrapes have stopped or have long ceased to fit it.
    fn current_pattern(&self, now: Duration) -> Option<Pattern> {
        let pattern = self.pattern?;
        let since_last_scrape = now.saturating_sub(*self.scrapes.back()?);
        let since_confirmed = now.saturating_sub(pattern.confirmed_at);
        let is_scraped = since_last_scrape <= pattern.period * MAX_PERIODS_APART + pattern.period / 2;
        let is_confirmed = since_confirmed <= pattern.period * (self.settings.samples as u32 + MAX_PERIODS_APART + 1);
        (is_scraped && is_confirmed).then_some(pattern)
    }

    /// The scrapes' period, while cycles are aligned to it.
    pub fn period(&self, now: Duration) -> Option<Duration> {
        self.current_pattern(now).map(|pattern| pattern.period)
    }

    /// The longest that two cycles are usually apart.
    pub fn interval(&self, now: Duration) -> Duration {
        let CadenceSettings { interval, min_interval, max_interval, .. } = self.settings;
        match self.period(now) {
            Some(period) => round_up_to_periods(min_interval, period).min(max_interval),
            None => interval,
        }
    }

    /// When the next cycle should start, which may be in the past. Call this again after each scrape.
    pub fn next_start(&self, last_start: Duration, now: Duration) -> Duration {
        let CadenceSettings { interval, min_interval, max_interval, tolerance, .. } = self.settings;
        let Some(Pattern { period, jitter, .. }) = self.current_pattern(now) else { return last_start + interval };

        let cycle_time = self.cycle_times.iter().max().copied().unwrap_or_default();
        let lead_time = (cycle_time + cycle_time / 4 + jitter + MAX_MARGIN.min(period / 10)).min(period);
        let slack = period.mul_f64(tolerance).min(max_interval / 8);
        let earliest_start = last_start + min_interval;

        // The cycle must be for a later scrape than the last cycle was, and that scrape must not have passed.
        let reachable_from = (earliest_start + lead_time).saturating_sub(slack.min(lead_time / 2));
        let past_last_target = last_start + lead_time + 2 * slack;
        let target_scrape = self.predict_scrape(reachable_from.max(past_last_target).max(now), period, slack);
        let start = target_scrape.saturating_sub(lead_time).max(earliest_start);

        let wait = start - last_start;
        if wait <= max_interval {
            return start;
        }
        // An extra cycle is needed first. It starts halfway, so that it never crowds out the aligned one.
        earliest_start.max(last_start + (wait / 2).min(max_interval))
    }

    /// The first scrape that is expected at `not_before` or later, from any of the scrapers.
    fn predict_scrape(&self, not_before: Duration, period: Duration, slack: Duration) -> Duration {
        let newest = self.scrapes.back().copied().unwrap_or_default();
        let recent = self.scrapes.iter().filter(|&&scrape| newest.saturating_sub(scrape) < period * 2 - slack);
        let predicted = recent.map(|&scrape| scrape + round_up_to_periods(not_before.saturating_sub(scrape), period));
        predicted.min().unwrap_or(not_before)
    }
}

/// The result is at least one period.
fn round_up_to_periods(length: Duration, period: Duration) -> Duration {
    period.mul_f64(length.div_duration_f64(period).ceil().max(1.0))
}

fn push_bounded(queue: &mut VecDeque<Duration>, value: Duration, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(value);
}
