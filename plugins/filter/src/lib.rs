//! Drops and collapses rows. Each step works on what those before it left.

mod budget;
mod idle;
mod kept;
mod settings;
#[cfg(test)]
mod tests;

use common::{Ledger, Row, Selector};
use lagline_plugin::{Backlog, Cut, Plugin, Position, Result, Snapshot, host};

use self::kept::Kept;
use self::settings::{Picks, Settings};

struct Filter {
    settings: Settings,
    idle: Ledger,
    was_over_budget: bool,
}

lagline_plugin::export!(Filter);

impl Plugin for Filter {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { settings: settings.checked()?, idle: Ledger::load(), was_over_budget: false })
    }

    fn filter(&mut self, snapshot: &Snapshot) -> Result<Vec<Cut>> {
        let Settings { drop, collapse, idle_for, abandoned_for, worst_positions, budget } = &self.settings;
        let mut kept = Kept::all(snapshot);
        drop.iter().flat_map(|picks| picked(picks, snapshot)).for_each(|row| kept.drop(row));
        idle::drop_the_idle(snapshot, *idle_for, *abandoned_for, &mut self.idle, &mut kept);
        collapse.iter().flat_map(|picks| picked(picks, snapshot)).for_each(|row| kept.collapse(row));
        if let Some(count) = *worst_positions {
            keep_the_worst(snapshot, count as usize, &mut kept);
        }
        if let Some(budget) = *budget {
            let series = budget::collapse_to_fit(snapshot, budget, &mut kept);
            if !std::mem::replace(&mut self.was_over_budget, series > budget) && series > budget {
                host::warn(format!(
                    "budget: with everything collapsed, up to {series} series are left, over {budget}: drop rows, or raise it"
                ));
            }
        }
        Ok(kept.cuts)
    }
}

fn picked<'a>(picks: &'a Picks, snapshot: &'a Snapshot) -> impl Iterator<Item = Row<'a>> {
    let given = picks.by_level().into_iter().filter(|(_, _, selectors)| !selectors.is_empty());
    given.flat_map(move |(_, level, selectors): (_, _, &[Selector])| {
        selectors.iter().for_each(|selector| selector.trim(snapshot));
        level.rows(snapshot).filter(move |&row| selectors.iter().any(|selector| selector.picks(row)))
    })
}

/// In seconds. A backlog that is not dated yet, as at a start, may be of any age.
fn waited(backlog: Backlog) -> Option<u64> {
    backlog.seconds().map(|seconds| seconds as u64).or((backlog.offsets() > Some(0)).then_some(u64::MAX))
}

fn keep_the_worst(snapshot: &Snapshot, count: usize, kept: &mut Kept) {
    let mut ranked = Vec::new();
    for group in snapshot.groups() {
        let detailed = group.subscriptions().filter(|&subscription| kept.has_detail(subscription));
        let rank = |position: Position| {
            let backlog = position.backlog();
            (backlog.status(), waited(backlog), backlog.offsets())
        };
        ranked.extend(detailed.flat_map(|subscription| subscription.positions()).map(|it| (rank(it), it)));
        if ranked.len() > count {
            // Of equals the first stay, so that series do not come and go.
            ranked.select_nth_unstable_by(count, |(a, first), (b, second)| {
                b.cmp(a).then(first.index().cmp(&second.index()))
            });
            ranked[count..].iter().for_each(|&(_, position)| kept.drop(Row::Position(position)));
        }
        ranked.clear();
    }
}
