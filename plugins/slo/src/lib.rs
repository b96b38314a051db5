//! The `slo` plugin: counts the offsets that are committed late, and alerts when an objective's error budget burns.

mod burn_rate;
mod cursor;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use common::Row;
use foldhash::HashMap;
use lagline_plugin::{Condition, Counter, Plugin, Result, Snapshot, host};
use serde::{Deserialize, Serialize};

use self::burn_rate::History;
use self::cursor::{Cursor, Tally};
use self::settings::{Objective, Settings};

/// A position that has had no row for this long is forgotten.
const FORGOTTEN_AFTER_MINUTES: u64 = 60;
const UNMEASURED_FOR_SECONDS: u32 = 15 * 60;

struct Slo {
    objectives: Vec<Objective>,
    /// The alert conditions that `count` has found in the present snapshot.
    conditions: Vec<Condition>,
}

/// What is saved for each objective, under its name.
#[derive(Default, Deserialize, Serialize)]
struct Progress {
    /// By the subscription's key and the partition's number.
    cursors: HashMap<(u64, u32), Cursor>,
    history: History,
}

lagline_plugin::export!(Slo);

impl Plugin for Slo {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { objectives: settings.into_objectives()?, conditions: Vec::new() })
    }

    fn count(&mut self, snapshot: &Snapshot) -> Result<Vec<Counter>> {
        let mut all =
            Counter::new("slo_offsets_total", "Offsets that were committed, or that became overdue while they waited.");
        let mut late = Counter::new("slo_late_offsets_total", "Offsets that were certainly not committed in time.");
        let mut maybe_late = Counter::new(
            "slo_maybe_late_offsets_total",
            "Offsets that were committed too near their deadline to tell.",
        );

        // JSON would cost milliseconds on a large cluster.
        let mut earlier: BTreeMap<String, Progress> = postcard::from_bytes(&host::load_bytes()).unwrap_or_default();
        let mut state = BTreeMap::new();
        let minute = snapshot.taken_at_unix_ms() / 60_000;
        let firing = snapshot.firing();
        self.conditions.clear();
        for objective in &self.objectives {
            let mut progress = earlier.remove(&objective.name.0).unwrap_or_default();
            let measured = progress.measure(objective, snapshot, minute);
            let tally = measured.unwrap_or_default();
            for (counter, offsets) in
                [(&mut all, tally.all), (&mut late, tally.late), (&mut maybe_late, tally.maybe_late)]
            {
                counter.add([("slo", objective.name.0.as_str())], offsets as f64);
            }
            progress.history.add(minute, tally);
            self.conditions.extend(progress.history.conditions(objective, minute, &firing));
            if measured.is_none() {
                self.conditions.push(unmeasured(objective));
            }
            state.insert(&objective.name.0, progress);
        }
        host::save_bytes(&postcard::to_allocvec(&state)?);
        Ok(vec![all, late, maybe_late])
    }

    fn alert(&mut self, _: &Snapshot) -> Result<Vec<Condition>> {
        Ok(std::mem::take(&mut self.conditions))
    }
}

impl Progress {
    /// Judges the offsets that the snapshot decides. Returns `None` if no position of the objective could be read.
    fn measure(&mut self, objective: &Objective, snapshot: &Snapshot, minute: u64) -> Option<Tally> {
        objective.r#match.trim_caches(snapshot);
        let mut sum = None;
        for subscription in snapshot.subscriptions().filter(|&row| objective.r#match.matches(Row::Subscription(row))) {
            for position in subscription.positions() {
                let partition = position.partition();
                let Some(end) = partition.end() else { continue };
                let cursor = self.cursors.entry((subscription.key(), partition.number())).or_insert(Cursor::at(end));
                cursor.seen_in_minute = minute;
                if let Some(tally) = cursor.advance(position, end, objective.within.seconds()) {
                    *sum.get_or_insert_default() += tally;
                }
            }
        }
        self.cursors.retain(|_, cursor| minute.abs_diff(cursor.seen_in_minute) <= FORGOTTEN_AFTER_MINUTES);
        sum
    }
}

/// Without this alert, an objective with a misspelt `match` would look as if it were met.
fn unmeasured(objective: &Objective) -> Condition {
    let name = &objective.name.0;
    let summary = format!(
        "The objective {name} is not being measured: it matches no group with a readable commit and per-partition rows"
    );
    let condition = Condition::new("KafkaSloUnmeasured").label("slo", name).label("severity", "warning");
    condition.annotation("summary", summary).after_seconds(UNMEASURED_FOR_SECONDS)
}
