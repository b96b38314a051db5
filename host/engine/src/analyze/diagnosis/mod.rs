//! Works out why each group is behind. `docs/causes.md` has the rules.
//!
//! Every group is *watched* in every cycle, from its totals alone. A group that is further behind than one gap between
//! its commits is in an *episode*. Once it is about to run out of *patience*, it is a *suspect*, and its positions are
//! *examined* in each cycle. A finding that two examinations agree on becomes its cause.

mod brokers;
mod episode;
mod examination;
mod group_watch;
mod lag_direction;
mod membership;
mod other_groups;
mod rates;
mod stalls;
mod suspect_group;
mod transactions;
mod usual_input;
mod usual_wait;

use self::episode::Finding;
use self::examination::{Examiner, check_for_no_consumers};
use self::group_watch::stalled;
pub(super) use self::group_watch::{CommitNotes, GroupWatch};
use self::other_groups::OtherGroups;
use self::suspect_group::Suspect;
pub(super) use self::transactions::StableOffsets;
use self::usual_wait::Patience;
use super::cycle_times::CycleClock;
use super::settings::AnalyzerSettings;
use super::topic_history::TopicHistory;
use crate::model::{Snapshot, millis};

/// The most positions that one cycle examines. When more are suspect, the groups take turns.
const MAX_EXAMINED_POSITIONS: usize = 100_000;

/// Fills in each group's cause and its figures about rebalances. `watches` and `topics` must be in the order of the
/// snapshot's groups and topics. The function is not inlined, so that a profile shows its cost.
#[inline(never)]
pub(super) fn diagnose(
    snapshot: &mut Snapshot,
    watches: &mut [&mut GroupWatch],
    topics: &[TopicHistory],
    stable_offsets: &mut StableOffsets,
    settings: &AnalyzerSettings,
    clock: &CycleClock,
) {
    let status_window = millis(settings.status_window);
    let Snapshot { groups, members, subscriptions, .. } = snapshot;
    let mut members = &members[..];
    let mut subscriptions = &subscriptions[..];
    for ((index, group), watch) in (0..).zip(groups).zip(&mut *watches) {
        let own_members;
        let own_subscriptions;
        (own_members, members) = members.split_at(members.iter().take_while(|row| row.group == index).count());
        (own_subscriptions, subscriptions) =
            subscriptions.split_at(subscriptions.iter().take_while(|row| row.group == index).count());
        watch.observe(group, own_members, own_subscriptions, status_window, clock);
    }

    let pause = (Patience::least_for(status_window) * 3 / 5).max(clock.interval * 3 / 2);
    let mut others = OtherGroups::new(snapshot, pause, clock.interval);
    tally_coordinators(snapshot, watches, &mut others, clock);
    let mut examiner = Examiner { topics, others, stable_offsets, rate_window: millis(settings.rate_window) };
    examine_suspects(snapshot, watches, &mut examiner, clock);

    stable_offsets.mark_blocked_partitions(snapshot);
    for (group, watch) in snapshot.groups.iter_mut().zip(watches) {
        group.cause = watch.episode.as_ref().and_then(|episode| episode.cause.clone());
    }
}

fn tally_coordinators(snapshot: &Snapshot, watches: &[&mut GroupWatch], others: &mut OtherGroups, clock: &CycleClock) {
    for (group, watch) in snapshot.groups.iter().zip(watches) {
        let (Some(coordinator), Some(last_commit_at), Some(1..)) =
            (group.coordinator, watch.last_commit_at, group.member_count)
        else {
            continue;
        };
        let tally = others.coordinators.entry(coordinator).or_default();
        let missed_a_commit = watch.patience.gap + clock.interval / 2;
        if clock.ended - last_commit_at <= missed_a_commit {
            tally.committing += 1;
        } else if stalled(&group.trend) > missed_a_commit {
            tally.silent += 1;
        }
    }
}

fn examine_suspects<'a>(
    snapshot: &'a Snapshot,
    watches: &mut [&mut GroupWatch],
    examiner: &mut Examiner<'a>,
    clock: &'a CycleClock,
) {
    let mut suspects =
        Vec::from_iter((0..watches.len()).filter(|&index| watches[index].needs_examination(clock.interval)));
    suspects.sort_by_key(|&index| watches[index].episode.as_ref().map(|episode| episode.examined_at));
    let mut examined_positions = 0;
    for index in suspects {
        let watch = &mut *watches[index];
        let is_behind = watch.is_behind();
        let Some(mut episode) = watch.episode.take() else { continue };
        let finding = check_for_no_consumers(&snapshot.groups[index], watch, clock).unwrap_or_else(|| {
            if examined_positions >= MAX_EXAMINED_POSITIONS {
                return Finding::Pending;
            }
            let suspect = Suspect::new(snapshot, index as u32, watch.patience, clock);
            examined_positions += suspect.positions.len() + suspect.unreadable.len();
            episode.examined_at = clock.ended;
            examiner.examine(&suspect, watch, &mut episode)
        });
        episode.conclude(finding, is_behind, clock.unix_ms_before(0));
        watch.episode = Some(episode);
    }
}
