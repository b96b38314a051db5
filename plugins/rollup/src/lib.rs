//! Gauges that sum a figure, or take its worst, by any labels. A point with an unknown part is left out.

mod settings;
#[cfg(test)]
mod tests;

use common::{Level, Row, Selector};
use foldhash::HashMap;
use lagline_plugin::{Gauge, Plugin, Result, Snapshot};

use self::settings::{By, Figure, Settings};

struct Rollup {
    rules: Vec<Rule>,
    /// Until then, any total may lack groups that lagline has never seen.
    has_seen_all_groups: bool,
}

struct Rule {
    name: String,
    help: String,
    level: Level,
    selector: Selector,
    by: Vec<By>,
    figure: Figure,
    merge: fn(f64, f64) -> f64,
}

lagline_plugin::export!(Rollup);

impl Plugin for Rollup {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { rules: settings.compile()?, has_seen_all_groups: false })
    }

    fn derive(&mut self, snapshot: &Snapshot) -> Result<Vec<Gauge>> {
        self.has_seen_all_groups |= snapshot.all_groups_listed();
        let rules = if self.has_seen_all_groups { &self.rules[..] } else { &[] };
        Ok(rules.iter().map(|rule| rule.gauge(snapshot)).collect())
    }
}

impl Rule {
    fn gauge(&self, snapshot: &Snapshot) -> Gauge {
        self.selector.trim(snapshot);
        // A group that has never been read has no subscriptions to show that it is missing from a total.
        let unread = snapshot.groups().filter(|it| self.level == Level::Subscription && !it.backlog().complete());
        let unread = unread.filter(|group| group.subscriptions().len() == 0).map(Row::Group);

        let mut totals = HashMap::<Vec<&str>, Option<f64>>::default();
        let mut values = Vec::new();
        for row in self.level.rows(snapshot).chain(unread).filter(|&row| self.selector.picks(row)) {
            let Some(part) = self.part(row) else { continue };
            values.clear();
            values.extend(self.by.iter().map(|by| by.value(row)));
            match totals.get_mut(&values) {
                Some(total) => *total = total.zip(part).map(|(total, part)| (self.merge)(total, part)),
                None => _ = totals.insert(values.clone(), part),
            }
        }

        let mut totals: Vec<_> = totals.into_iter().filter_map(|(values, total)| Some((values, total?))).collect();
        totals.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut gauge = Gauge::new(&self.name, &self.help);
        for (values, total) in totals {
            // Rates are kept as f32, whose further digits are noise.
            let rounded = if total.fract() == 0.0 || total < 0.001 { total } else { (total * 1e3).round() / 1e3 };
            gauge.add(self.by.iter().map(By::label).zip(values), rounded);
        }
        gauge
    }

    /// `None` for a row that adds nothing, and `Some(None)` for one whose share is unknown.
    fn part(&self, row: Row) -> Option<Option<f64>> {
        let backlog = row.backlog()?;
        let figure = match self.figure {
            _ if self.level == Level::Subscription && matches!(row, Row::Group(_)) => None,
            Figure::Count => Some(1.0),
            Figure::Members => row.group()?.member_count().map(f64::from),
            _ if !backlog.complete() => None,
            _ if backlog.offsets().is_none() => return None,
            Figure::Offsets => backlog.offsets().map(|it| it as f64),
            Figure::Lost => backlog.lost().map(|it| it as f64),
            Figure::Seconds => backlog.seconds(),
            Figure::Stalled => backlog.stalled_seconds(),
            Figure::CatchUp => backlog.catch_up_seconds(),
            Figure::Headroom => backlog.retention_headroom_seconds(),
            Figure::ConsumeRate => backlog.consume_rate(),
            Figure::ProduceRate => backlog.produce_rate(),
        };
        Some(figure)
    }
}
