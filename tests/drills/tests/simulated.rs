//! Runs thousands of drills on the simulator. `FIRST_SEED` and `SEEDS` choose others.

use lagline_drills::{Drill, Score, simulated};
use lagline_rig::number_from;

#[test]
fn the_first_cause_is_nearly_always_right_and_no_healthy_group_gets_one() {
    let first = number_from("FIRST_SEED", 4_000_000);
    let score =
        Score((first..first + number_from("SEEDS", 2_000)).map(|seed| simulated::run(Drill::new(seed))).collect());
    println!("{score}\n{}", score.misses());
    assert!(score.right_share() >= 0.95 && score.wrong_share() < 0.01);
    assert_eq!(score.healthy_groups_with_a_cause(), 0);
    assert!(score.slowest_seconds() <= Score::PROMISED_SECONDS);
}
