//! Lag in seconds. Cycles are 10 s apart.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::sim::{self, Question};
use lagline_engine::snapshot::TopicSettings;
use lagline_engine::snapshot::{Status, TimeLag};
use lagline_engine::trends::Settings;

use crate::Story;

const HOUR: f64 = 3600.0;
const WEEK: f64 = 7.0 * 24.0 * HOUR;

fn settings(policy: &str, millis: &str, bytes: &str) -> TopicSettings {
    [("cleanup.policy", policy), ("retention.ms", millis), ("retention.bytes", bytes)].into_iter().collect()
}

fn plain() -> TopicSettings {
    settings("delete", "-1", "-1")
}

#[track_caller]
fn assert_holds(lag: Option<TimeLag>, truth: f64) -> TimeLag {
    let lag = lag.unwrap();
    assert!(lag.at_least <= truth && truth <= lag.at_most, "{truth} is outside {lag:?}");
    assert!(lag.at_least <= lag.seconds && lag.seconds <= lag.at_most, "{lag:?}");
    lag
}

#[track_caller]
pub fn assert_precise(lag: Option<TimeLag>, truth: f64) {
    let lag = assert_holds(lag, truth);
    assert!(lag.uncertainty() <= (truth * 0.02).max(10.0), "{truth} is only known as {lag:?}");
}

impl Story {
    /// The second cycle's lag, and the age that the record at `offset` has then.
    pub fn second_cycle(&mut self, offset: u64) -> (Option<TimeLag>, f64) {
        self.cycle();
        let truth = self.true_age(offset);
        (self.cycle().time_lag, truth)
    }
}

#[test]
fn caught_up_is_exactly_zero_from_the_first_cycle_and_costs_no_probe() {
    let mut story = Story::new();
    story.append([WEEK; 10]);
    story.commit(10);
    assert_eq!(story.cycle().time_lag, Some(TimeLag::default()));
    assert_eq!(story.run(100, 50, 50).time_lag, Some(TimeLag::default()));
    // A consumer that is always a little behind needs none either.
    story.run(1, 50, 30);
    assert_precise(story.run(100, 50, 50).time_lag, 3.9);
    assert_eq!((story.0.probes_sent, story.0.tracker.points()), (0, 2));
}

#[test]
fn an_old_backlog_is_dated_with_nothing_produced_and_keeps_growing() {
    let mut story = Story::new();
    story.append((0..100).map(|nth| 2.0 * HOUR - f64::from(nth)));
    assert_eq!(story.cycle().time_lag, None, "nothing is guessed before the probes");
    assert_eq!(story.cycle().time_lag, Some(TimeLag { seconds: 7210.0, at_least: 7210.0, at_most: 7210.0 }));
    let probes = story.0.probes_sent;
    assert_eq!(story.run(360, 0, 0).time_lag.unwrap().seconds, 7210.0 + HOUR);
    assert_eq!(story.0.probes_sent, probes);
}

/// Ages over a week, oldest first: steady, in bursts, or steady between long gaps.
pub fn week_of_traffic(rng: &mut Rng, shape: u64) -> Vec<f64> {
    let mut ages = vec![WEEK];
    while let Some(&last) = ages.last().filter(|&&age| age > 1.0) {
        let step = match shape {
            0 => 300.0,
            1 if rng.u8(..40) == 0 => rng.f64() * 6.0 * HOUR,
            1 => 0.002 + rng.f64() * 0.05,
            _ if rng.u16(..400) == 0 => rng.f64() * 40.0 * HOUR,
            _ => 1.0 + rng.f64() * 120.0,
        };
        ages.push((last - step).max(1.0));
    }
    ages
}

#[test]
fn any_commit_in_a_week_of_any_traffic_is_within_the_tolerance_by_the_second_cycle() {
    for seed in 0..240 {
        let (mut rng, mut story) = (Rng::with_seed(seed), Story::new());
        let ages = week_of_traffic(&mut rng, seed % 3);
        let commit = rng.u64(..ages.len() as u64);
        story.append(ages);
        story.commit(commit as i64);
        story.world().lacks_newest_stamp = seed % 4 == 0;
        let may_read_settings = seed % 5 == 0;
        story.world().settings.extend(may_read_settings.then(|| ("t".to_owned(), plain())));

        let (lag, truth) = story.second_cycle(commit);
        assert_precise(lag, truth);
        let limit = if may_read_settings { 12 } else { 40 };
        assert!(story.0.probes_sent <= limit, "seed {seed} took {} probes", story.0.probes_sent);
    }
}

#[test]
fn commits_share_probes_within_the_budget_and_live_groups_go_first() {
    let mut story = Story::new();
    story.append(week_of_traffic(&mut Rng::with_seed(0), 0));
    (0..20).for_each(|nth| _ = story.world().commit(&format!("idle-{nth}"), "t", 0, 50 + nth * 97));
    story.world().member("g", "m", "t", &[0]).commit("g", "t", 0, 1001);
    story.0.budget.probes = 12;
    story.cycle();
    assert_eq!(story.0.probes_sent, 12);
    let truth = story.true_age(1001);
    let snapshot = story.0.cycle();
    assert_precise(snapshot.position(0).trend.time_lag, truth);
    assert!(snapshot.summary.imprecise_positions > 10);

    story.run(10, 0, 0);
    assert_eq!(story.0.cycle().summary.imprecise_positions, 0);
    assert!(story.0.probes_sent < 100, "{}", story.0.probes_sent);
}

#[test]
fn a_slow_consumer_stays_bracketed_for_hours_with_a_short_history_and_a_jumping_clock() {
    for probes in [true, false] {
        let mut story = Story::with(Settings { probes, history: 16, ..sim::trend_settings() });
        story.cycle();
        for cycle in 0..1500 {
            if !probes && cycle % 100 == 50 {
                story.0.sim.clock_error.set(if cycle % 200 == 50 { 7_200_000 } else { -86_400_000 });
            }
            let lag = story.run(1, 4, 1).time_lag;
            let truth = story.true_age(story.committed() as u64) - 10.0;
            if probes {
                assert_precise(lag, truth)
            } else {
                _ = assert_holds(lag, truth)
            }
            assert!(story.0.tracker.points() <= 16);
        }
        assert_eq!(story.0.probes_sent == 0, !probes);
    }
}

#[test]
fn a_wall_clock_that_jumps_back_never_makes_lag_negative() {
    let mut story = Story::new();
    story.append([HOUR; 5]);
    story.run(3, 0, 0);
    story.0.sim.clock_error.set(-86_400_000);
    assert_eq!(story.cycle().time_lag, Some(TimeLag { seconds: 30.0, at_least: 30.0, at_most: f64::INFINITY }));
    story.0.sim.clock_error.set(0);
    assert_eq!(story.cycle().time_lag.unwrap().seconds, HOUR + 40.0);
}

#[test]
fn what_lagline_saw_beats_a_stamp_from_a_mirror_or_a_wrong_clock() {
    for stamp_age in [WEEK, -HOUR] {
        // So narrow that what it saw draws probes.
        let mut story = Story::with(Settings { tolerance: Some(Duration::from_secs(1)), ..sim::trend_settings() });
        story.cycle();
        story.append([stamp_age; 3]);
        let lag = story.run(4, 0, 0).time_lag.unwrap();
        assert_eq!((lag.at_least, lag.at_most), (30.0, 40.0));
        assert!((1..=2).contains(&story.0.probes_sent));
    }
}

#[test]
fn useless_stamps_leave_the_bound_that_lagline_saw_itself() {
    let spoilers: [fn(&Story); 4] = [
        |story| story.append([-HOUR; 9]),
        |story| story.world().log("t", 0).append([-1; 9]),
        // Nothing at T = 0, and nothing at a time before the newest stamp.
        |story| {
            story.append((0..9).map(|nth| WEEK - HOUR * f64::from(nth)));
            story.world().log("t", 0).finds_nothing_from = Some(0);
        },
        |story| {
            story.append((0..9).map(|nth| WEEK - 10.0 * HOUR * f64::from(nth)));
            story.world().log("t", 0).finds_nothing_from = Some(1);
        },
    ];
    for (case, spoil) in spoilers.into_iter().enumerate() {
        let mut story = Story::new();
        spoil(&story);
        story.commit(4);
        let lag = story.run(7, 0, 0).time_lag;
        assert_eq!(lag, Some(TimeLag { seconds: 60.0, at_least: 60.0, at_most: f64::INFINITY }), "case {case}");
        assert!(story.0.probes_sent <= 3, "case {case}");
    }
}

#[test]
fn with_stamps_out_of_order_the_bracket_holds_the_newest_stamp_up_to_the_commit() {
    let mut story = Story::new();
    story.append([9.0, 2.0, 8.0, 7.0, 1.0].map(|hours| hours * HOUR));
    story.world().settings.insert("t".into(), plain());
    story.commit(3);
    let (lag, newest_before) = story.second_cycle(1);
    assert_precise(lag, newest_before);
}

#[test]
fn old_stamps_between_transaction_markers_are_understated_as_far_as_the_markers() {
    let mut story = Story::new();
    story.append([9.0, 1.0, 8.0, 8.0, 0.5].map(|hours| hours * HOUR));
    story.world().log("t", 0).markers.extend([1, 4]);
    story.world().settings.insert("t".into(), plain());
    story.commit(2);
    let (lag, age_of_the_marker) = story.second_cycle(1);
    assert_precise(lag, age_of_the_marker);
}

#[test]
fn where_compaction_removed_the_record_the_bracket_reaches_the_next_stamp() {
    for (removed, next) in [(3..7, 7), (0..7, 7)] {
        let mut story = Story::new();
        story.append((0..10).map(|nth| (10.0 - f64::from(nth)) * HOUR));
        story.world().log("t", 0).stamps.retain(|offset, _| !removed.contains(offset));
        story.commit(4);
        let (lag, truth) = story.second_cycle(next);
        assert_eq!(assert_holds(lag, truth).at_least, truth);
        story.run(3, 0, 0);
        assert!(!story.0.sim.asked().contains(&Question::Probe(1)), "it gives up");
    }
}

#[test]
fn records_that_share_a_stamp_before_a_gap_are_exact_on_a_topic_known_not_to_be_compacted() {
    let mut story = Story::new();
    story.append([[WEEK; 5], [HOUR; 5]].concat());
    story.world().settings.insert("t".into(), plain());
    story.commit(3);
    let (lag, truth) = story.second_cycle(3);
    assert_precise(lag, truth);
}

#[test]
fn after_lost_offsets_the_oldest_record_that_is_left_counts() {
    let mut story = Story::new();
    story.append([3.0, 2.0, 1.0].map(|hours| hours * HOUR));
    story.world().log("t", 0).start = 1;
    let (lag, truth) = story.second_cycle(1);
    assert_precise(lag, truth);
}

#[test]
fn a_subscription_a_member_and_a_group_take_the_worst_of_their_positions() {
    let mut story = Story::new();
    story.world().topic("u", &[0, 0]).commit("g", "u", 0, 0).commit("g", "u", 1, 0).member("g", "m", "u", &[0]);
    story.append([3.0 * HOUR]);
    let now = story.0.sim.true_unix_ms();
    (0..2).for_each(|number| story.world().log("u", number).append([now - 3_600_000 * (number as i64 + 1)]));
    story.cycle();
    let snapshot = story.0.cycle();
    let trends = [snapshot.members[0].trend, snapshot.subscriptions[1].trend, snapshot.groups[0].trend];
    assert_eq!(trends.map(|trend| trend.time_lag.unwrap().seconds - 10.0), [HOUR, 2.0 * HOUR, 3.0 * HOUR]);

    story.world().log("u", 1).leader = None;
    let snapshot = story.0.cycle();
    assert_eq!((snapshot.subscriptions[1].trend.time_lag, snapshot.groups[0].trend.time_lag), (None, None));
    assert!(snapshot.members[0].trend.time_lag.is_some());
}

#[test]
fn reading_tells_a_trailing_marker_from_a_record() {
    for (read_records, is_marker, status) in [
        (false, true, Status::Ok),
        (false, false, Status::Ok),
        (true, true, Status::Ok),
        (true, false, Status::Stalled),
    ] {
        let mut story = Story::with(Settings { read_records, ..sim::trend_settings() }).with_member();
        story.append([HOUR; 2]);
        story.world().log("t", 0).markers.extend(is_marker.then_some(1));
        story.commit(1);
        let trend = story.run(40, 0, 0);
        assert_eq!(trend.status, status);
        assert_eq!(trend.time_lag.unwrap().seconds == 0.0, read_records && is_marker);
        assert_eq!(trend.stalled == Some(0.0), status == Status::Ok);
        assert!(!story.0.sim.asked().contains(&Question::Peek), "it is read once");
        if read_records && is_marker {
            assert_precise(story.run(1, 1, 0).time_lag, 5.0);
        }
    }
}

#[test]
fn retention_headroom_needs_a_time_limit_and_no_other() {
    let cases = [
        (Some(settings("delete", "86400000", "-1")), Some(79_190.0)),
        (Some(settings("delete", "60000", "-1")), Some(0.0)),
        (Some(plain()), Some(f32::INFINITY)),
        (Some(settings("compact", "60000", "5")), Some(f32::INFINITY)),
        (Some(settings("delete", "86400000", "5")), None),
        (None, None),
    ];
    for (retention, headroom) in cases {
        let mut story = Story::new();
        story.append([2.0 * HOUR]);
        story.world().settings.extend(retention.map(|settings| ("t".to_owned(), settings)));
        story
            .world()
            .topic("unlimited", &[0])
            .commit("g", "unlimited", 0, 0)
            .settings
            .insert("unlimited".into(), plain());
        story.cycle();
        let snapshot = story.0.cycle();
        assert_eq!(
            [snapshot.position(0).trend, snapshot.groups[0].trend].map(|it| it.retention_headroom),
            [headroom; 2]
        );
        assert!(!story.0.sim.asked().contains(&Question::Settings(1)), "settings are asked for seldom");
    }
}

#[test]
fn the_newest_stamp_is_read_again_only_when_the_log_has_grown() {
    let mut story = Story::with(Settings { newest_stamps: true, ..sim::trend_settings() });
    story.append([HOUR]);
    story.commit(1);
    let stamp = story.world().log("t", 0).stamps[&0] as u64;
    story.run(5, 0, 0);
    assert_eq!((story.0.cycle().partitions[0].newest_stamp_ms, story.0.probes_sent), (Some(stamp), 1));
    story.run(1, 1, 1);
    assert!(story.0.cycle().partitions[0].newest_stamp_ms > Some(stamp));
}

#[test]
fn history_outlasts_a_coordinators_outage_but_not_its_topic() {
    let mut story = Story::with(Settings { probes: false, ..sim::trend_settings() });
    story.cycle();
    story.run(1, 5, 0);
    story.world().loading.insert(1);
    assert_eq!(story.run(20, 5, 0).time_lag, None);
    story.world().loading.clear();
    let truth = story.true_age(0);
    assert_precise(story.cycle().time_lag, truth);

    story.world().topic("t", &[500]);
    assert_eq!((story.cycle().time_lag, story.0.tracker.points()), (None, 1));
}

#[test]
fn a_consumer_that_races_through_an_old_backlog_stays_within_the_tolerance() {
    let mut story = Story::new().with_member();
    story.append(week_of_traffic(&mut Rng::with_seed(0), 0));
    story.run(2, 0, 100);
    for _ in 0..17 {
        let truth = story.true_age(story.committed() as u64 + 100);
        assert_precise(story.run(1, 0, 100).time_lag, truth);
    }
}

#[test]
fn five_commits_at_the_ends_of_bursts_fit_the_budget_without_topic_settings() {
    let mut most = 0;
    for seed in 0..60 {
        let (mut rng, mut story) = (Rng::with_seed(seed), Story::new());
        // The dearest commits: only finding the very record shows that compaction has not removed it.
        let mut ages = vec![WEEK];
        while let Some(&last) = ages.last().filter(|&&age| age > 7.0 * HOUR) {
            let within_a_burst = if seed % 2 == 0 { 0.002 + rng.f64() * 0.04 } else { 10.0 + rng.f64() * 10.0 };
            ages.push(last - if rng.u16(..400) == 0 { rng.f64() * 6.0 * HOUR } else { within_a_burst });
        }
        let before_gaps: Vec<_> =
            (1..ages.len()).filter(|&at| ages[at - 1] - ages[at] > HOUR).map(|at| at as i64 - 1).collect();
        story.append(ages);
        (0..5).for_each(|nth| {
            _ = story.world().commit(&format!("g{nth}"), "t", 0, before_gaps[rng.usize(..before_gaps.len())])
        });
        story.cycle();
        assert_eq!(story.0.cycle().summary.imprecise_positions, 0, "seed {seed}");
        most = most.max(story.0.probes_sent);
    }
    assert!(most <= 75, "{most} probes");
}

#[test]
fn a_broker_that_cannot_finish_a_large_request_gets_smaller_ones() {
    let mut story = Story::new();
    let stamp = story.0.sim.true_unix_ms() - 3_600_000;
    story.world().topic("t", &[0; 40]).max_probes_at_once = Some(5);
    (0..40).for_each(|number| story.world().commit("g", "t", number, 1).log("t", number as usize).append([stamp; 3]));
    story.run(3, 0, 0);
    assert_eq!(story.0.cycle().summary.imprecise_positions, 0);
}

#[test]
fn keeping_the_newest_stamp_current_leaves_probes_for_the_lag() {
    let mut story = Story::with(Settings { newest_stamps: true, ..sim::trend_settings() });
    story.append([3.0 * HOUR, 2.0 * HOUR, HOUR]);
    story.0.budget.probes = 1;
    assert_eq!(story.run(3, 1, 0).time_lag.unwrap().seconds, 3.0 * HOUR + 20.0);
}

#[test]
fn a_newest_stamp_from_before_any_group_came_still_exposes_a_false_nothing_found() {
    let mut story = Story::with(Settings { newest_stamps: true, ..sim::trend_settings() });
    story.append((0..9).map(|nth| WEEK - 10.0 * HOUR * f64::from(nth)));
    story.world().log("t", 0).finds_nothing_from = Some(1);
    story.world().groups.clear();
    (0..3).for_each(|_| _ = story.0.cycle());
    story.world().commit("g", "t", 0, 4);
    assert_eq!(story.run(2, 0, 0).time_lag.unwrap().at_most, f64::INFINITY);
}

#[test]
fn stamps_that_change_under_the_probes_are_not_believed() {
    let mut story = Story::new();
    story.append((0..900).map(|nth| WEEK - 600.0 * f64::from(nth)));
    story.commit(450);
    let mut probes = 0;
    story.0.sim.before_each(move |question, world| {
        probes += i64::from(matches!(question, Question::Probe(_)));
        let shift = if probes == 3 && matches!(question, Question::Probe(_)) { 6 * 24 * 3_600_000 } else { 0 };
        world.log("t", 0).stamps.values_mut().for_each(|stamp| *stamp -= shift);
        Ok(())
    });
    assert_eq!(story.run(4, 0, 0).time_lag, Some(TimeLag { seconds: 30.0, at_least: 30.0, at_most: f64::INFINITY }));
}

#[test]
fn no_round_of_probes_starts_after_their_time_is_up() {
    let mut story = Story::new();
    story.append((0..900).map(|nth| WEEK - 600.0 * f64::from(nth)));
    story.commit(450);
    story.0.sim.probe_time.set(Duration::from_secs(4));
    story.cycle();
    assert_eq!(story.0.probes_sent, 3, "at 0, 4 and 8 of 10 seconds");
}
