//! Timestamp lookups on topics that are tiered, or may be. Cycles are 10 s apart.

use std::time::Duration;

use fastrand::Rng;
use lagline_engine::sim::{self, Question};
use lagline_engine::trends::Settings;

use crate::Story;
use crate::time_lag::{assert_precise, week_of_traffic};

const HOUR_MS: i64 = 3_600_000;

impl Story {
    /// `remote.storage.enable` of topic `t`. With `None` its configs may not be read.
    fn tiered(self, enabled: Option<&str>) -> Self {
        let configs =
            |enabled| [("cleanup.policy", "delete"), ("remote.storage.enable", enabled)].into_iter().collect();
        self.world().supports_tiering = true;
        self.world().settings = enabled.map(|enabled| ("t".to_owned(), configs(enabled))).into_iter().collect();
        self
    }

    /// Each partition gets a record a minute for the last ten hours, and the group is half-way through.
    fn with_backlog(self, partitions: usize) -> Self {
        let now = self.0.sim.true_unix_ms();
        self.world().topic("t", &vec![0; partitions]);
        for number in 0..partitions {
            let timestamps = (0..600).map(|minute| now - 10 * HOUR_MS + minute * 60_000);
            self.world().commit("g", "t", number as i32, 300).log("t", number).append(timestamps);
        }
        self
    }

    fn largest_request(&self) -> usize {
        self.world().lookups.iter().map(Vec::len).max().unwrap_or(0)
    }

    fn imprecise_positions(&mut self) -> u32 {
        self.0.cycle().summary.imprecise_positions
    }
}

#[test]
fn only_a_topic_that_is_known_not_to_be_tiered_gets_all_its_lookups_at_once() {
    for (enabled, largest_request) in [(Some("true"), 4), (None, 4), (Some("false"), 200)] {
        let mut story = Story::new().tiered(enabled).with_backlog(400);
        story.cycle();
        assert_eq!((story.imprecise_positions(), story.largest_request()), (0, largest_request), "{enabled:?}");
    }
}

#[test]
fn tiering_that_is_turned_on_counts_from_the_next_lookup() {
    let mut story = Story::new().tiered(Some("false")).with_backlog(40);
    story.run(2, 0, 0);
    let mut story = story.tiered(Some("true"));
    story.world().lookups.clear();
    (0..40).for_each(|number| _ = story.world().commit("other", "t", number, 100));
    story.cycle();
    assert_eq!((story.imprecise_positions(), story.largest_request()), (0, 4));
}

#[test]
fn the_search_goes_back_from_now_and_reaches_the_tolerance_by_the_second_cycle() {
    for seed in 0..120 {
        let mut rng = Rng::with_seed(seed);
        let mut story = Story::new().tiered((seed % 2 == 0).then_some("true"));
        let ages = week_of_traffic(&mut rng, seed % 3);
        // Mostly near the end, where consumers are.
        let commit = ((1.0 - rng.f64().powi(4)) * (ages.len() - 1) as f64) as u64;
        story.append(ages);
        story.commit(commit as i64);
        story.world().lacks_newest_stamp = seed % 5 == 0;
        let now = story.0.sim.true_unix_ms();

        let (lag, truth) = story.second_cycle(commit);
        assert_precise(lag, truth);
        let times = story.world().lookups.concat();
        let oldest_age = times.iter().map(|time| (now - time) as f64 / 1e3).fold(0.0, f64::max);
        assert!(oldest_age <= 4.0 * truth + 10.0, "seed {seed} looked {oldest_age} s back for {truth} s");
        assert!(times.len() <= if seed % 2 == 0 { 18 } else { 45 }, "seed {seed} took {} lookups", times.len());
    }
}

#[test]
fn a_log_without_useful_timestamps_ends_the_search() {
    let mut story = Story::new().tiered(None);
    story.world().log("t", 0).append([-1; 9]);
    story.commit(4);
    assert_eq!(story.run(7, 0, 0).time_lag.unwrap().at_most, f64::INFINITY);
    assert!(story.world().lookups.len() <= 16);
}

#[test]
fn a_consumer_that_is_seconds_behind_costs_no_lookup_and_a_stuck_one_is_dated_all_the_same() {
    for (consumed, needs_lookups) in [(100, false), (0, true), (1, true)] {
        let mut story = Story::new().tiered(Some("true")).with_member();
        story.append((0..10_000).map(|nth| 1_000.0 - f64::from(nth) / 10.0));
        story.commit(9_970);
        story.cycle();
        assert_eq!(story.0.probes_sent, 0);
        let lag = story.run(2, 100, consumed).time_lag;
        assert_precise(lag, story.true_age(story.committed() as u64) - 10.0);
        assert_eq!(story.0.probes_sent > 0, needs_lookups, "{consumed} offsets a cycle");
    }
}

#[test]
fn a_slow_remote_tier_gives_every_partition_its_turn() {
    let mut story = Story::new().tiered(Some("true")).with_backlog(40);
    story.0.sim.probe_time.set(Duration::from_millis(500));
    story.cycle();
    assert!(story.imprecise_positions() > 0);
    story.run(30, 0, 0);
    assert_eq!(story.imprecise_positions(), 0);
}

#[test]
fn errors_for_single_partitions_slow_the_lookups_down_until_they_work_again() {
    let mut story = Story::new().tiered(Some("true")).with_backlog(400);
    let set_failing =
        |story: &Story, fails| (0..400).for_each(|number| story.world().log("t", number).fails_lookups = fails);
    set_failing(&story, true);
    story.run(360, 0, 0);
    let failed = story.world().lookups.concat().len();
    assert!(failed <= 2 * 15, "two brokers logged {failed} errors in an hour");

    set_failing(&story, false);
    story.run(65, 0, 0);
    assert_eq!(story.imprecise_positions(), 0);
}

#[test]
fn one_failing_partition_does_not_keep_the_others_from_their_lookups() {
    for enabled in ["true", "false"] {
        let mut story = Story::new().tiered(Some(enabled)).with_backlog(40);
        story.world().log("t", 0).fails_lookups = true;
        story.run(4, 0, 0);
        assert_eq!(story.imprecise_positions(), 1);
        story.world().lookups.clear();
        story.run(360, 0, 0);
        assert!(story.world().lookups.len() <= 10, "{enabled}: {:?}", story.world().lookups);

        story.world().commit("other", "t", 2, 100);
        story.cycle();
        assert_eq!(story.imprecise_positions(), 1, "a new group on the same broker is dated at once");
    }
}

#[test]
fn the_newest_timestamps_of_a_tiered_topic_take_one_request() {
    let mut story =
        Story::with(Settings { newest_stamps: true, ..sim::trend_settings() }).tiered(None).with_backlog(40);
    story.world().groups.clear();
    story.0.cycle();
    assert_eq!(story.0.sim.asked().iter().filter(|&&request| request == Question::Probe(1)).count(), 1);
    assert!(story.0.cycle().partitions.iter().all(|partition| partition.newest_stamp_ms.is_some()));
}

#[test]
fn a_remote_tier_that_hangs_is_asked_again_after_one_two_and_four_hours() {
    let mut story = Story::new().tiered(Some("true")).with_backlog(1);
    story.0.cycle();
    story.world().commit("other", "t", 0, 100).lookups.clear();
    story.0.sim.probe_time.set(Duration::from_secs(60));
    story.world().max_probes_at_once = Some(0);
    for (hours, requests) in [(0.9, 1), (2.0, 2), (4.0, 3)] {
        story.run((hours * 360.0) as _, 0, 0);
        assert_eq!(story.world().lookups.len(), requests);
    }
}

#[test]
fn a_partition_whose_remote_lookups_fail_keeps_its_newest_timestamp_current() {
    let settings = Settings { newest_stamps: true, ..sim::trend_settings() };
    let mut story = Story::with(settings).tiered(Some("true")).with_backlog(1);
    story.world().log("t", 0).fails_lookups = true;
    for _ in 0..60 {
        let now = story.0.sim.true_unix_ms();
        story.world().log("t", 0).append([now]);
        story.0.cycle();
        assert_eq!(story.0.cycle().partitions[0].newest_stamp_ms, Some(now as u64));
    }
    assert!(story.world().lookups.len() <= 7, "{:?}", story.world().lookups);
}
