//! Alerts when an error budget burns too fast, over a long window and a short one together.
//!
//! The long window shows that enough of the budget has gone to matter, and the short one that it is still going.

use std::collections::BTreeMap;

use lagline_plugin::{Condition, FiringAlert};
use serde::{Deserialize, Serialize};

use crate::cursor::Tally;
use crate::settings::Objective;

struct BurnRule {
    alert: &'static str,
    severity: &'static str,
    /// A multiple of the rate that would use up the budget exactly.
    burn_rate: f64,
    long_minutes: u64,
    short_minutes: u64,
}

/// These fire when 2% of a 30-day budget has gone in an hour, and 5% in six hours.
const RULES: [BurnRule; 2] = [
    BurnRule { alert: "KafkaSloFastBurn", severity: "critical", burn_rate: 14.4, long_minutes: 60, short_minutes: 5 },
    BurnRule { alert: "KafkaSloSlowBurn", severity: "warning", burn_rate: 6.0, long_minutes: 360, short_minutes: 30 },
];
const KEPT_MINUTES: u64 = 360;

/// The tally of each minute in which the plugin ran, by the minute's number in Unix time.
#[derive(Default, Deserialize, Serialize)]
pub struct History(BTreeMap<u64, Tally>);

impl History {
    pub fn add(&mut self, minute: u64, tally: Tally) {
        *self.0.entry(minute).or_default() += tally;
        self.0.retain(|&kept, _| minute.checked_sub(kept).is_some_and(|age| age < KEPT_MINUTES));
    }

    pub fn conditions(&self, objective: &Objective, minute: u64, firing: &[FiringAlert]) -> Vec<Condition> {
        let name = &objective.name.0;
        let mut conditions = Vec::new();
        for rule in &RULES {
            // With a low target, the multiple would be more than all the offsets.
            let budget = 1.0 - objective.target / 100.0;
            let threshold = (rule.burn_rate * budget).min((1.0 + budget) / 2.0);
            let Some(long) = self.late_share(minute, rule.long_minutes) else { continue };
            // Minutes from before the plugin's start count as on time, so that one late batch at the start pages nobody.
            let known_minutes = self.0.keys().next().map_or(0, |first| minute - first + 1).min(rule.long_minutes);
            let has_burnt = long * known_minutes as f64 / rule.long_minutes as f64 > threshold;
            let still_burns = match self.late_share(minute, rule.short_minutes) {
                Some(short) => short > threshold,
                None => firing.iter().any(|alert| is_alert_of(alert, rule, name)),
            };
            if has_burnt && still_burns {
                let summary = format!(
                    "The objective {name} is burning its error budget: in the last {known_minutes} min, at least {:.2}% \
                     of offsets were not committed within {} s, and the target allows {:.2}%",
                    long * 100.0,
                    objective.within.seconds(),
                    budget * 100.0
                );
                let condition = Condition::new(rule.alert).label("slo", name).label("severity", rule.severity);
                conditions.push(condition.annotation("summary", summary));
            }
        }
        conditions
    }

    /// The share of offsets that were certainly late. It is `None` if no offset was judged in the window.
    pub fn late_share(&self, minute: u64, window_minutes: u64) -> Option<f64> {
        let mut sum = Tally::default();
        for (_, &tally) in self.0.range((minute + 1).saturating_sub(window_minutes)..) {
            sum += tally;
        }
        (sum.all > 0).then(|| sum.late as f64 / sum.all as f64)
    }
}

fn is_alert_of(alert: &FiringAlert, rule: &BurnRule, objective: &str) -> bool {
    alert.name == rule.alert && alert.labels.iter().any(|label| label.name == "slo" && label.value == objective)
}
