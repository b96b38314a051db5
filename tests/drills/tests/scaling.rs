//! Follows lagline's `replicas` with an HPA on the simulator. A consumer reads 100 records a second.

use std::num::NonZeroU32;
use std::time::Duration;

use lagline_drills::scaling::{ClosedLoop, Conditions, Hpa, Observer, Scaler, Shape, Workload};
use lagline_engine::scaling::{Reason, Recommendation, ScalingRequest};

const REQUEST: ScalingRequest = ScalingRequest::new(Duration::from_secs(300));
const HOUR: u32 = 3_600;
const SEEDS: std::ops::Range<u64> = 0..4;

fn start(shape: Shape) -> ClosedLoop<Observer> {
    let request =
        ScalingRequest { consumers_per_replica: NonZeroU32::new(shape.consumers_per_replica).unwrap(), ..REQUEST };
    ClosedLoop::new(shape, Hpa::new(100, 60), Observer::new(request, 1 + shape.seed as u32))
}

/// Starts from one replica, so that the throughput is measured, and runs until the size has settled.
fn settled(shape: Shape, input: f64) -> ClosedLoop<Observer> {
    let mut closed_loop = start(shape);
    closed_loop.run(HOUR / 2, |_| Conditions::steady(input));
    closed_loop
}

fn last(closed_loop: &ClosedLoop<Observer>) -> Recommendation {
    closed_loop.scaler.recommendation().unwrap()
}

#[test]
fn all_traffic_on_one_partition_takes_one_consumer() {
    let hot = |_| Conditions { hot_input: 160.0, ..Conditions::default() };
    for seed in SEEDS {
        let mut closed_loop = start(Shape { seed, ..Shape::new(8) });
        assert_eq!(closed_loop.run(HOUR, hot), [1]);
        let Recommendation { reason, throughput, left_out, .. } = last(&closed_loop);
        assert_eq!((reason, left_out.hot_partitions), (Reason::MoreWouldNotHelp, 1));
        assert!((95.0..105.0).contains(&throughput.unwrap()), "{throughput:?}");
        assert_eq!(start(Shape { seed, replicas: 8, ..Shape::new(8) }).run(HOUR, hot), [8, 1]);
    }
}

#[test]
fn a_stuck_partition_adds_no_consumer() {
    for seed in SEEDS {
        let mut closed_loop = settled(Shape { seed, ..Shape::new(8) }, 150.0);
        closed_loop.run(HOUR / 2, |_| Conditions::steady(60.0));
        assert_eq!(
            closed_loop.run(2 * HOUR, |_| Conditions { has_poison_record: true, ..Conditions::steady(60.0) }),
            [1]
        );
        let Recommendation { reason, left_out, .. } = last(&closed_loop);
        assert!(reason == Reason::MoreWouldNotHelp && left_out.stuck_offsets > 50_000, "{reason:?} {left_out:?}");
    }
}

#[test]
fn the_size_is_held_in_a_rebalance_storm_and_is_the_same_once_its_backlog_is_gone() {
    for seed in SEEDS {
        let mut closed_loop = settled(Shape { seed, ..Shape::new(12) }, 240.0);
        assert_eq!(
            closed_loop.run(300, |_| Conditions { has_flapping_member: true, ..Conditions::steady(240.0) }),
            [3]
        );
        assert_eq!(last(&closed_loop).reason, Reason::Rebalancing);
        let sizes = closed_loop.run(1_200, |_| Conditions::steady(240.0));
        assert!(sizes.last() == Some(&3) && sizes.iter().all(|&size| size <= 6), "{sizes:?}");
        assert!((90.0..110.0).contains(&last(&closed_loop).throughput.unwrap()));
    }
}

#[test]
fn an_open_transaction_adds_no_consumer() {
    for seed in SEEDS {
        let mut closed_loop = settled(Shape { seed, ..Shape::new(12) }, 340.0);
        assert_eq!(
            closed_loop.run(HOUR, |_| Conditions { has_open_transaction: true, ..Conditions::steady(340.0) }),
            [4]
        );
        assert!(last(&closed_loop).left_out.blocked_offsets > 90_000, "{:?}", last(&closed_loop));
    }
}

#[test]
fn a_group_that_keeps_up_is_led_down_and_does_not_return_to_a_size_that_failed() {
    for seed in SEEDS {
        let mut closed_loop = start(Shape { seed, replicas: 12, ..Shape::new(12) });
        let sizes = closed_loop.run(HOUR, |_| Conditions::steady(150.0));
        assert!(sizes.starts_with(&[12, 6, 4, 3, 2, 1]) && sizes.last() == Some(&2), "{sizes:?}");
        assert_eq!(closed_loop.workload.cost.late_records, 0.0);
        closed_loop.scaler.restart();
        assert_eq!(closed_loop.run(12 * HOUR, |_| Conditions::steady(150.0)), [2]);
        assert_eq!(closed_loop.run(HOUR, |_| Conditions::steady(70.0)), [2, 1]);
    }
}

#[test]
fn a_step_down_that_is_not_followed_is_the_only_one() {
    let mut workload = Workload::new(Shape { replicas: 12, ..Shape::new(12) });
    let mut observer = Observer::new(REQUEST, 1);
    let mut sizes = Vec::new();
    for _ in 0..HOUR {
        workload.step(&Conditions::steady(150.0));
        observer.observe(&workload);
        sizes.extend(observer.recommendation().map(|recommendation| recommendation.replicas));
    }
    sizes.dedup();
    assert_eq!(sizes, [12, 6]);
}

/// Several laglines, of which the HPA asks one at random, as it does behind a Service.
struct Service(Vec<Observer>, fastrand::Rng);

impl Scaler for Service {
    fn observe(&mut self, workload: &Workload) {
        for observer in &mut self.0 {
            observer.observe(workload);
        }
    }

    fn replicas(&mut self, workload: &Workload) -> Option<f64> {
        let index = self.1.usize(..self.0.len());
        self.0[index].replicas(workload)
    }
}

#[test]
fn three_laglines_that_started_at_different_times_agree() {
    for seed in SEEDS {
        let observers = [1, 304, 1_007].map(|starts_at| Observer::new(REQUEST, starts_at));
        let service = Service(observers.into(), fastrand::Rng::with_seed(seed));
        let mut closed_loop =
            ClosedLoop::new(Shape { seed, replicas: 2, ..Shape::new(12) }, Hpa::new(100, 60), service);
        for (input, right) in [(150.0, 2), (1_000.0, 12), (240.0, 3), (480.0, 6)] {
            closed_loop.run(HOUR, |_| Conditions::steady(input));
            for _ in 0..20 {
                closed_loop.run(31, |_| Conditions::steady(input));
                let sizes = Vec::from_iter(
                    closed_loop.scaler.0.iter().map(|lagline| lagline.recommendation().unwrap().replicas),
                );
                assert!(sizes.iter().all(|&size| size == right || size + 1 == right), "{input}: {sizes:?}");
            }
        }
    }
}

#[test]
fn replicas_with_three_consumers_each_are_counted_as_replicas() {
    for seed in SEEDS {
        let mut closed_loop = settled(Shape { seed, consumers_per_replica: 3, ..Shape::new(24) }, 1_000.0);
        assert_eq!(closed_loop.workload.replicas(), 4);
        assert_eq!(closed_loop.run(HOUR, |_| Conditions::steady(200.0)), [4, 3, 2, 1]);
    }
}

#[test]
fn a_share_group_may_have_more_consumers_than_partitions() {
    for seed in SEEDS {
        let closed_loop = settled(Shape { seed, is_share_group: true, ..Shape::new(2) }, 660.0);
        assert!((7..=8).contains(&closed_loop.workload.replicas()), "{:?}", last(&closed_loop));
    }
}

#[test]
fn the_twelfth_pod_is_added_only_with_a_tolerance_as_low_as_the_examples_set() {
    for file in ["keda.yaml", "hpa.yaml", "hpa-on-lag.yaml"] {
        let example = std::fs::read_to_string(format!("../../examples/autoscaling/{file}")).unwrap();
        assert!(example.contains("tolerance: 0.01"), "{file}");
    }
    for (tolerance, sizes) in [(0.1, &[11][..]), (0.01, &[11, 12])] {
        let mut closed_loop = start(Shape { replicas: 11, ..Shape::new(12) });
        closed_loop.hpa.tolerance = tolerance;
        assert_eq!(closed_loop.run(HOUR, |_| Conditions::steady(1_000.0)), sizes);
    }
}

#[test]
fn a_known_throughput_gives_the_size_at_once_and_a_lag_limit_drains_sooner() {
    let mut closed_loop = start(Shape { replicas: 12, ..Shape::new(12) });
    closed_loop.scaler.request.throughput = Some(100.0);
    assert_eq!(closed_loop.run(HOUR, |_| Conditions::steady(150.0)), [12, 2]);

    let late_records = [None, Some(Duration::from_secs(30))].map(|max_lag| {
        let mut closed_loop = settled(Shape::new(48), 150.0);
        closed_loop.scaler.request.max_lag = max_lag;
        closed_loop.run(HOUR, |_| Conditions::steady(1_200.0));
        closed_loop.workload.cost.late_records
    });
    assert!(late_records[1] < late_records[0], "{late_records:?}");
}

#[test]
fn the_size_is_held_while_all_pods_are_replaced() {
    let mut closed_loop = start(Shape { replicas: 6, ..Shape::new(12) });
    closed_loop.hpa.scale_down_window = 0;
    closed_loop.run(60, |_| Conditions::steady(500.0));
    closed_loop.workload.scale_to(0);
    for _ in 0..300 {
        closed_loop.workload.step(&Conditions::steady(500.0));
        closed_loop.scaler.observe(&closed_loop.workload);
        assert_eq!(last(&closed_loop).replicas, 6);
    }
}

#[test]
fn a_lagline_that_starts_during_a_storm_holds_the_size_that_it_finds() {
    let mut workload = Workload::new(Shape { replicas: 6, ..Shape::new(12) });
    let mut observer = Observer::new(REQUEST, 67);
    for _ in 0..600 {
        workload.step(&Conditions { has_flapping_member: true, ..Conditions::steady(500.0) });
        observer.observe(&workload);
        assert!(observer.recommendation().is_none_or(|recommendation| recommendation.replicas == 6));
    }
    assert_eq!(observer.recommendation().unwrap().reason, Reason::Rebalancing);
}

#[test]
fn a_partition_that_takes_nearly_a_whole_consumer_gets_one_to_itself() {
    let mut closed_loop = start(Shape::new(4));
    let sizes = closed_loop.run(HOUR, |_| Conditions { hot_input: 80.0, ..Conditions::steady(52.0) });
    assert_eq!(sizes.last(), Some(&4), "with two partitions, the busiest consumer would get 106 records a second");
}
