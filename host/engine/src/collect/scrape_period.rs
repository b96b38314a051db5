//! Learns the period of a series of scrapes. All times are on the monotonic clock.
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

/// A period that recent scrapes fit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern {
    pub period: Duration,
    pub jitter: Duration,
    confirmed_at: Duration,
}

/// The gap from a scrape back to an earlier one that lies a whole number of periods before it.
struct Gap {
    length: Duration,
    periods: u32,
    scrapes_between: usize,
}

#[derive(Debug)]
pub(super) struct ScrapePeriod {
    /// How many scrapes must fit a period.
    samples: usize,
    /// How far a scrape may stray from its expected time, as a fraction of the period.
    tolerance: f64,
    min_period: Duration,
    scrapes: VecDeque<Duration>,
    pattern: Option<Pattern>,
}

impl ScrapePeriod {
    pub fn new(samples: usize, tolerance: f64, min_period: Duration) -> Self {
        Self { samples, tolerance, min_period, scrapes: VecDeque::new(), pattern: None }
    }

    pub fn record(&mut self, now: Duration) {
        if self.scrapes.len() == SCRAPES_KEPT {
            self.scrapes.pop_front();
        }
        self.scrapes.push_back(now);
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
        let max_jitter = shortest.period.mul_f64(self.tolerance);
        best.jitter = best.jitter.max(remembered_jitter.min(max_jitter));
        self.pattern = Some(best);
    }

    /// The gaps between recent scrapes, shortest first.
    fn candidate_periods(&self, now: Duration) -> Vec<Duration> {
        // After a few missed scrapes, a multiple of the period fits as if there were more scrapers. That multiple must
        // not replace the period.
        let longest = self.current_pattern(now).map_or(Duration::MAX, |pattern| pattern.period * 3 / 2);
        let newest_first: Vec<_> = self.scrapes.iter().rev().take(self.samples + MAX_SCRAPERS).collect();
        let mut candidates = Vec::new();
        for scrapes_apart in 1..=MAX_SCRAPERS {
            for window in newest_first.windows(scrapes_apart + 1) {
                let gap = window[0].saturating_sub(*window[scrapes_apart]);
                if (self.min_period..longest).contains(&gap) {
                    candidates.push(gap);
                }
            }
        }
        candidates.sort_unstable();
        candidates
    }

    /// Returns a pattern if each of the last scrapes lies a whole number of periods after an earlier one.
    fn fit(&self, period: Duration, now: Duration) -> Option<Pattern> {
        let samples = self.samples;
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
        let is_close_enough = deviation(length) <= period.mul_f64(self.tolerance);
        is_close_enough.then_some(Gap { length, periods, scrapes_between })
    }

    /// The last pattern, unless scrapes have stopped or have long ceased to fit it.
    pub fn current_pattern(&self, now: Duration) -> Option<Pattern> {
        let pattern = self.pattern?;
        let since_last_scrape = now.saturating_sub(*self.scrapes.back()?);
        let since_confirmed = now.saturating_sub(pattern.confirmed_at);
        let is_scraped = since_last_scrape <= pattern.period * MAX_PERIODS_APART + pattern.period / 2;
        let is_confirmed = since_confirmed <= pattern.period * (self.samples as u32 + MAX_PERIODS_APART + 1);
        (is_scraped && is_confirmed).then_some(pattern)
    }

    /// The time of the last scrape, as long as there have been too few scrapes to say that they have no period.
    pub fn still_learning_at(&self) -> Option<Duration> {
        let has_too_few = self.pattern.is_none() && self.scrapes.len() <= self.samples + MAX_SCRAPERS;
        self.scrapes.back().copied().filter(|_| has_too_few)
    }

    /// The last scrapes of each scraper.
    pub fn recent(&self, period: Duration, slack: Duration) -> impl Iterator<Item = Duration> {
        let newest = self.scrapes.back().copied().unwrap_or_default();
        self.scrapes.iter().copied().filter(move |&scrape| newest.saturating_sub(scrape) < period * 2 - slack)
    }
}
