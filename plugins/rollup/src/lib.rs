//! Gauges that sum a figure, or take its worst, by any labels. A point with an unknown part is left out.

mod settings;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;

use common::{Level, Row, Selector};
use foldhash::{HashMap, HashSet};
use lagline_plugin::{Gauge, Group, Plugin, Result, Snapshot};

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
        let mut totals = HashMap::<Vec<&str>, Option<f64>>::default();
        let mut values = Vec::new();
        for row in self.level.rows(snapshot).filter(|&row| self.selector.picks(row)) {
            let Some(part) = self.part(row) else { continue };
            values.clear();
            values.extend(self.by.iter().map(|by| by.value(row)));
            match totals.get_mut(&values) {
                Some(total) => *total = total.zip(part).map(|(total, part)| (self.merge)(total, part)),
                None => _ = totals.insert(values.clone(), part),
            }
        }
        let holes = self.holes(snapshot);
        let shapes: HashSet<Vec<_>> = holes.iter().map(|hole| hole.iter().map(Option::is_some).collect()).collect();
        for shape in shapes {
            let as_hole = |values: &[_]| values.iter().zip(&shape).map(|(&it, known)| known.then_some(it)).collect();
            totals.retain(|values, _| !holes.contains::<Vec<_>>(&as_hole(values)));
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

    /// A group that has never been read has no subscriptions to show which totals lack it.
    /// This gives the values that those totals have, with `None` where any may do.
    fn holes<'a>(&self, snapshot: &'a Snapshot) -> HashSet<Vec<Option<&'a str>>> {
        let unread = snapshot.groups().filter(|it| self.level == Level::Subscription && !it.backlog().complete());
        let unread = unread.filter(|&it| it.has_lag() && it.subscriptions().len() == 0);
        let is_on_topics = |by: &By| snapshot.topics().any(|topic| topic.label(by.label()).is_some());
        let on_topics = LazyCell::new(|| self.by.iter().map(is_on_topics).collect::<Vec<_>>());
        let hole = |group: Group<'a>| {
            let known =
                self.by.iter().zip(&*on_topics).map(|(by, &on_topics)| match (by, by.value(Row::Group(group))) {
                    (By::Topic | By::Status, _) => None,
                    (By::Label(_), "") if on_topics => None,
                    (_, value) => Some(value),
                });
            known.collect()
        };
        unread.filter(|&group| self.selector.may_pick_under(group)).map(hole).collect()
    }

    /// `None` for a row that adds nothing, and `Some(None)` for one whose share is unknown.
    fn part(&self, row: Row) -> Option<Option<f64>> {
        let backlog = row.backlog()?;
        let figure = match self.figure {
            Figure::Count => Some(1.0),
            Figure::Members => row.group()?.member_count().map(f64::from),
            // Such a group is never complete, and would keep a total away for good.
            _ if !backlog.complete() && !row.group()?.has_lag() => return None,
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
