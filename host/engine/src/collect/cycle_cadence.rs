//! Decides when the next cycle starts. All times are on the monotonic clock.
//!
//! - With primary scrapes, each cycle ends just before one.
//! - With other regular scrapes, cycles run at a whole fraction of their period. Every scrape then finds a snapshot of
//!   the same age, so a `rate()` over offsets is steady.
//! - Otherwise cycles run at the fixed interval.

use std::collections::VecDeque;
use std::time::Duration;

use super::scrape_period::{Pattern, ScrapePeriod};

const CYCLES_KEPT: usize = 5;
/// The most spare time between the expected end of a cycle and the scrape that it is for.
const MAX_MARGIN: Duration = Duration::from_millis(250);
const MIN_PRIMARY_PERIOD: Duration = Duration::from_millis(100);
const MIN_PLAIN_PERIOD: Duration = Duration::from_millis(900);
/// A cycle moves toward a plain scrape by at most this fraction of an interval. A `rate()` is off by as much meanwhile.
const MAX_SHIFT: f64 = 0.015;
/// A measured period may be off by this fraction, which must not change how many cycles fit into it.
const PERIOD_ERROR: f64 = 0.02;
/// While a period is still being learned, lagline expects the next scrape for this long.
const LONGEST_USUAL_PERIOD: Duration = Duration::from_secs(65);

#[derive(Clone, Copy, Debug)]
pub struct CadenceSettings {
    /// The time between the starts of cycles while they are not aligned to scrapes.
    pub interval: Duration,
    /// The shortest time between the starts of cycles that are aligned to primary scrapes.
    pub min_interval: Duration,
    /// Cycles come at least this often, however seldom the scrapes.
    pub max_interval: Duration,
    /// How many scrapes must fit a period, up to 16.
    pub samples: usize,
    /// How far a scrape may stray from its expected time, as a fraction of the period.
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scrape {
    /// The scrape's URL has `?primary=true`.
    Primary,
    Plain,
}

/// Learns the scrapes' period and the cycles' length.
#[derive(Debug)]
pub struct Cadence {
    settings: CadenceSettings,
    primary: ScrapePeriod,
    plain: ScrapePeriod,
    cycle_times: VecDeque<Duration>,
}

impl Cadence {
    pub fn new(settings: CadenceSettings) -> Self {
        let CadenceSettings { samples, tolerance, .. } = settings;
        Self {
            settings,
            primary: ScrapePeriod::new(samples, tolerance, MIN_PRIMARY_PERIOD),
            plain: ScrapePeriod::new(samples, tolerance, MIN_PLAIN_PERIOD),
            cycle_times: VecDeque::new(),
        }
    }

    pub fn record_cycle(&mut self, length: Duration) {
        if self.cycle_times.len() == CYCLES_KEPT {
            self.cycle_times.pop_front();
        }
        self.cycle_times.push_back(length);
    }

    pub fn record_scrape(&mut self, scrape: Scrape, now: Duration) {
        match scrape {
            Scrape::Primary => self.primary.record(now),
            Scrape::Plain => self.plain.record(now),
        }
    }

    /// The scrapes' period, while cycles are aligned to it.
    pub fn period(&self, now: Duration) -> Option<Duration> {
        Some(self.primary.current_pattern(now).or(self.plain.current_pattern(now))?.period)
    }

    /// The longest that two cycles are usually apart.
    pub fn interval(&self, now: Duration) -> Duration {
        let CadenceSettings { interval, min_interval, max_interval, .. } = self.settings;
        match self.primary.current_pattern(now) {
            Some(pattern) => round_up_to_periods(min_interval, pattern.period).min(max_interval),
            None => interval,
        }
    }

    /// When the next cycle should start, which may be in the past. Call this again after each scrape.
    pub fn next_start(&self, last_start: Duration, now: Duration) -> Duration {
        let interval = self.settings.interval;
        if let Some(pattern) = self.primary.current_pattern(now) {
            return self.start_before_primary_scrape(pattern, last_start, now);
        }
        if let Some(pattern) = self.plain.current_pattern(now) {
            return self.start_in_step_with_plain_scrapes(pattern, last_start);
        }
        // Half of the default interval divides every usual period, so rates are steady before the period is known.
        let last_scrape =
            self.plain.still_learning_at().filter(|&time| now.saturating_sub(time) < LONGEST_USUAL_PERIOD);
        let is_halved = last_scrape.is_some_and(|time| time <= last_start + interval / 2);
        last_start + if is_halved { interval / 2 } else { interval }
    }

    /// How long before a scrape its cycle must start.
    fn lead_time(&self, Pattern { period, jitter, .. }: Pattern) -> Duration {
        let cycle_time = self.cycle_times.iter().max().copied().unwrap_or_default();
        (cycle_time + cycle_time / 4 + jitter + MAX_MARGIN.min(period / 10)).min(period)
    }

    /// Cycles move slowly toward ending just before a scrape, where jitter cannot make a scrape miss its snapshot.
    fn start_in_step_with_plain_scrapes(&self, pattern: Pattern, last_start: Duration) -> Duration {
        let period = pattern.period;
        let cycles_in_a_period = period.div_duration_f64(self.settings.interval);
        let interval = if cycles_in_a_period >= 0.5 * (1.0 - PERIOD_ERROR) {
            period.div_f64((cycles_in_a_period * (1.0 - PERIOD_ERROR)).ceil())
        } else {
            period.mul_f64(((1.0 + PERIOD_ERROR) / cycles_in_a_period).floor())
        };
        let in_step = last_start + interval;
        let grid = interval.min(period).as_secs_f64();
        let lead_time = self.lead_time(pattern);
        let ready_at = (in_step + lead_time).as_secs_f64();
        // A cycle never moves past a scrape, since the snapshot's age at that scrape would jump by a whole interval.
        let longest_cycle = self.cycle_times.iter().max().copied().unwrap_or_default();
        let margin = lead_time.saturating_sub(longest_cycle).as_secs_f64().min(grid / 2.0);
        let shift_toward = |scrape: Duration| (scrape.as_secs_f64() - ready_at + margin).rem_euclid(grid) - margin;
        let shifts = self.plain.recent(period, period / 2).map(shift_toward);
        let smallest_shift = shifts.min_by(|left, right| left.abs().total_cmp(&right.abs())).unwrap_or(0.0);
        let max_shift = interval.as_secs_f64() * MAX_SHIFT;
        Duration::from_secs_f64(in_step.as_secs_f64() + smallest_shift.clamp(-max_shift, max_shift))
    }

    fn start_before_primary_scrape(&self, pattern: Pattern, last_start: Duration, now: Duration) -> Duration {
        let CadenceSettings { min_interval, max_interval, tolerance, .. } = self.settings;
        let period = pattern.period;
        let lead_time = self.lead_time(pattern);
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

    /// The first primary scrape that is expected at `not_before` or later, from any of the scrapers.
    fn predict_scrape(&self, not_before: Duration, period: Duration, slack: Duration) -> Duration {
        let recent = self.primary.recent(period, slack);
        let predicted = recent.map(|scrape| scrape + round_up_to_periods(not_before.saturating_sub(scrape), period));
        predicted.min().unwrap_or(not_before)
    }
}

/// The result is at least one period.
fn round_up_to_periods(length: Duration, period: Duration) -> Duration {
    period.mul_f64(length.div_duration_f64(period).ceil().max(1.0))
}
