//! When to start the next cycle: at a fixed interval, or so that it ends just before a scrape that can be foreseen.
//!
//! Scrapers are not told apart, since two replicas often share an address. A period is a shift that maps recent
//! scrapes onto earlier ones, which holds for any number of scrapers with the same interval.

use std::collections::VecDeque;
use std::time::Duration;

const SCRAPES_KEPT: usize = 64;
/// How many scrapes back a period is looked for, which bounds the number of scrapers.
const MAX_SCRAPERS: usize = 4;
/// A scraper may miss one less than this in a row.
const MAX_PERIODS_APART: u32 = 3;
const CYCLES_KEPT: usize = 5;
const MAX_MARGIN: Duration = Duration::from_millis(250);
const MIN_PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub interval: Duration,
    /// Between the starts of aligned cycles.
    pub min_interval: Duration,
    /// Cycles come at least this often, however seldom the scrapes.
    pub max_interval: Duration,
    /// How many scrapes must fit a period, up to 16.
    pub samples: usize,
    /// How far a scrape may stray, as a share of the period.
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug)]
struct Pattern {
    period: Duration,
    jitter: Duration,
    confirmed_at: Duration,
}

/// All times are on the monotonic clock.
#[derive(Debug)]
pub struct Cadence {
    settings: Settings,
    scrapes: VecDeque<Duration>,
    cycle_times: VecDeque<Duration>,
    pattern: Option<Pattern>,
}

fn push_bounded(queue: &mut VecDeque<Duration>, value: Duration, limit: usize) {
    queue.drain(..(queue.len() + 1).saturating_sub(limit));
    queue.push_back(value);
}

impl Cadence {
    pub fn new(settings: Settings) -> Self {
        Self { settings, scrapes: VecDeque::new(), cycle_times: VecDeque::new(), pattern: None }
    }

    pub fn note_cycle(&mut self, took: Duration) {
        push_bounded(&mut self.cycle_times, took, CYCLES_KEPT);
    }

    pub fn note_scrape(&mut self, at: Duration) {
        push_bounded(&mut self.scrapes, at, SCRAPES_KEPT);
        let recent: Vec<_> = self.scrapes.iter().rev().take(self.settings.samples + MAX_SCRAPERS).collect();
        let gaps = (1..=MAX_SCRAPERS)
            .flat_map(|apart| recent.windows(apart + 1).map(move |it| it[0].saturating_sub(*it[apart])));
        // After a few misses a multiple of the period fits, as if there were more scrapers. It must not take over.
        let longest = self.period(at).map_or(Duration::MAX, |period| period * 3 / 2);
        let mut candidates: Vec<_> = gaps.filter(|gap| (MIN_PERIOD..longest).contains(gap)).collect();
        candidates.sort_unstable();
        let mut fits = candidates.into_iter().filter_map(|period| self.fit(period, at)).peekable();
        // A stray or missed scrape leaves the last pattern standing for a while.
        let Some(shortest) = fits.peek().map(|fit| fit.period) else { return };
        // The gap from one scraper to another close behind it fits too, but less well.
        let best = fits.take_while(|fit| fit.period < shortest * 3 / 2).min_by_key(|fit| fit.jitter);
        // A few samples understate the jitter, so it is forgotten only slowly.
        let remembered = self.pattern.map_or(Duration::ZERO, |old| old.jitter.mul_f64(0.95));
        let ceiling = shortest.mul_f64(self.settings.tolerance);
        self.pattern = best.map(|best| Pattern { jitter: best.jitter.max(remembered.min(ceiling)), ..best });
    }

    fn fit(&self, period: Duration, now: Duration) -> Option<Pattern> {
        let Settings { samples, tolerance, .. } = self.settings;
        let mut gaps = Vec::new();
        let mut fits_by_scrapers = [0; MAX_SCRAPERS];
        for (at, &scrape) in self.scrapes.iter().enumerate().rev().take(samples) {
            let earlier = |periods: u32| {
                let gaps =
                    self.scrapes.range(..at).rev().take(MAX_SCRAPERS).map(|&earlier| scrape.saturating_sub(earlier));
                let (between, gap) = gaps.enumerate().min_by_key(|(_, gap)| gap.abs_diff(period * periods))?;
                (gap.abs_diff(period * periods) <= period.mul_f64(tolerance)).then_some((periods, between, gap))
            };
            let (periods, between, gap) = (1..=MAX_PERIODS_APART).find_map(earlier)?;
            fits_by_scrapers[between] += usize::from(periods == 1);
            gaps.push((periods, gap));
        }
        // Most must lie one period back with as many scrapes between, or chance and a third of the period would fit.
        if gaps.len() < samples || fits_by_scrapers.iter().all(|fits| fits * 2 <= samples) {
            return None;
        }
        let period =
            gaps.iter().map(|&(_, gap)| gap).sum::<Duration>() / gaps.iter().map(|&(periods, _)| periods).sum();
        let jitter = gaps.iter().map(|&(periods, gap)| gap.abs_diff(period * periods)).max()?;
        Some(Pattern { period, jitter, confirmed_at: now })
    }

    fn pattern_at(&self, now: Duration) -> Option<Pattern> {
        let silence = now.saturating_sub(*self.scrapes.back()?);
        self.pattern.filter(|Pattern { period, confirmed_at, .. }| {
            silence <= *period * MAX_PERIODS_APART + *period / 2
                && now.saturating_sub(*confirmed_at) <= *period * (self.settings.samples as u32 + MAX_PERIODS_APART + 1)
        })
    }

    /// The scrapes' period, while cycles are aligned to it.
    pub fn period(&self, now: Duration) -> Option<Duration> {
        self.pattern_at(now).map(|pattern| pattern.period)
    }

    /// The longest that two cycles are usually apart.
    pub fn interval(&self, now: Duration) -> Duration {
        let Settings { interval, min_interval, max_interval, .. } = self.settings;
        let spanning_the_minimum =
            |period: Duration| period.mul_f64(min_interval.div_duration_f64(period).ceil().max(1.0));
        self.period(now).map_or(interval, |period| spanning_the_minimum(period).min(max_interval))
    }

    /// Ask again after each scrape. The answer may lie in the past.
    pub fn next_start(&self, last_start: Duration, now: Duration) -> Duration {
        let Some(Pattern { period, jitter, .. }) = self.pattern_at(now) else {
            return last_start + self.settings.interval;
        };
        let cycle_time = self.cycle_times.iter().max().copied().unwrap_or_default();
        let lead = (cycle_time + cycle_time / 4 + jitter + MAX_MARGIN.min(period / 10)).min(period);
        let slack = period.mul_f64(self.settings.tolerance).min(self.settings.max_interval / 8);
        let allowed = last_start + self.settings.min_interval;
        // The scrape must be a later one than the last cycle was for, and must not have passed.
        let earliest_scrape =
            (allowed + lead).saturating_sub(slack.min(lead / 2)).max(last_start + lead + 2 * slack).max(now);

        let newest = self.scrapes.back().copied().unwrap_or_default();
        let recent = self.scrapes.iter().filter(|&&scrape| newest.saturating_sub(scrape) < period * 2 - slack);
        let foreseen = recent.map(|&scrape| {
            scrape + period.mul_f64(earliest_scrape.saturating_sub(scrape).div_duration_f64(period).ceil().max(1.0))
        });
        let start = foreseen.min().unwrap_or(earliest_scrape).saturating_sub(lead).max(allowed);
        // Halfway, so that the cycle in between never crowds out the aligned one.
        let gap = start - last_start;
        if gap > self.settings.max_interval {
            allowed.max(last_start + (gap / 2).min(self.settings.max_interval))
        } else {
            start
        }
    }
}
