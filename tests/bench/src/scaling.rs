//! Compares lagline's `replicas` with the rule of KEDA's Kafka scaler in a closed loop, and measures what polling costs.

use std::time::{Duration, Instant};

use lagline_drills::scaling::{ClosedLoop, Cost, Hpa, KedaRule, Observer, Scaler, Trace, Workload};
use lagline_engine::scaling::ScalingRequest;
use lagline_rig::Lagline;
use lagline_rig::scripted::{Scripted, Shape};

use crate::measure::{cycles_so_far, logged_cycle};

/// These are the settings of `examples/autoscaling/keda.yaml`, except that the HPA keeps its default tolerance.
const REQUEST: ScalingRequest = ScalingRequest {
    max_lag: Some(Duration::from_secs(Workload::LATE_AFTER as u64)),
    ..ScalingRequest::new(Duration::from_secs(300))
};
const SCALE_DOWN_WINDOW: u32 = 60;
const KEDA_SCALE_DOWN_WINDOWS: [u32; 3] = [60, 300, 900];
const KEDA_THRESHOLDS: [u64; 20] =
    [10, 50, 75, 100, 125, 150, 175, 200, 250, 300, 400, 500, 700, 1_000, 1_500, 2_000, 3_000, 4_000, 6_000, 8_000];

const WORKLOADS: Shape = Shape { brokers: 3, topics: 1_000, partitions: 24, groups: 3_000 };
const POLL_INTERVAL: Duration = Duration::from_secs(15);
/// This is a minute, in which each background request is due equally often.
const MEASURED_CYCLES: usize = 6;

pub fn run() {
    compare_with_keda();
    measure_polling();
}

fn cost_of(trace: Trace, scale_down_window: u32, scaler: impl Scaler) -> Cost {
    let mut closed_loop =
        ClosedLoop::new(Trace::SHAPE, Hpa::new(Trace::SHAPE.partitions as u32, scale_down_window), scaler);
    closed_loop.run(Trace::SECONDS, |second| trace.at(second));
    closed_loop.workload.cost
}

/// Of the settings with no more late records than `lagline`, the cheapest. If there are none, the least late.
fn best_for_keda(trace: Trace, lagline: Cost) -> (Cost, String) {
    let mut results = Vec::new();
    for window in KEDA_SCALE_DOWN_WINDOWS {
        for rule in KEDA_THRESHOLDS.into_iter().flat_map(KedaRule::with_all_options) {
            let options = [
                (rule.exclude_persistent_lag, ", `excludePersistentLag`"),
                (rule.limit_to_partitions_with_lag, ", `limitToPartitionsWithLag`"),
                (rule.ensure_even_distribution, ", `ensureEvenDistributionOfPartitions`"),
            ];
            let options = String::from_iter(options.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| *name));
            let settings = format!("{}, {window} s{options}", rule.lag_threshold);
            results.push((cost_of(trace, window, rule), settings));
        }
    }
    let rank = |cost: &Cost| (cost.late_records.max(lagline.late_records) as u64, cost.replica_seconds);
    results.into_iter().min_by_key(|(cost, _)| rank(cost)).unwrap()
}

fn compare_with_keda() {
    println!(
        "| Trace | Replica-hours, lagline | KEDA | Ratio | Late records, lagline | KEDA | Changes of size, lagline | KEDA | KEDA's threshold, scale-down window and options |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|---|");
    let mut sums = [Cost::default(); 2];
    for trace in Trace::ALL {
        let lagline = cost_of(trace, SCALE_DOWN_WINDOW, Observer::new(REQUEST, 1));
        let (keda, settings) = best_for_keda(trace, lagline);
        print_row(trace.title(), [lagline, keda], &settings);
        for (sum, cost) in sums.iter_mut().zip([lagline, keda]) {
            sum.replica_seconds += cost.replica_seconds;
            sum.records += cost.records;
            sum.late_records += cost.late_records;
            sum.changes += cost.changes;
        }
    }
    print_row("All", sums, "");
}

fn print_row(title: &str, costs: [Cost; 2], settings: &str) {
    let [hours, keda_hours] = costs.map(|cost| cost.replica_seconds as f64 / 3_600.0);
    let [late, keda_late] = costs.map(|cost| 100.0 * cost.late_records / cost.records);
    let [changes, keda_changes] = costs.map(|cost| cost.changes);
    println!(
        "| {title} | {hours:.0} | {keda_hours:.0} | {:.0}% | {late:.2}% | {keda_late:.2}% | {changes} | {keda_changes} | {settings} |",
        100.0 * hours / keda_hours
    );
}

fn measure_polling() {
    let cluster = Scripted::start(WORKLOADS);
    let lagline = Lagline::start(&[format!("--kafka.server={}", cluster.address())], &[]);
    let pause = POLL_INTERVAL / WORKLOADS.groups as u32;
    let mut next_cycle = 4;
    let [alone, polled] = [false, true].map(|polls| {
        _ = logged_cycle(&lagline, next_cycle);
        next_cycle += MEASURED_CYCLES;
        let (began, cpu_before, requests_before) =
            (Instant::now(), lagline.process.cpu_time(), kafka_requests(&lagline));
        let mut count = 0;
        while count % 20 != 0 || cycles_so_far(&lagline) <= next_cycle {
            if polls {
                let (status, body) = lagline.api(&format!("scale/service-{:05}", count % WORKLOADS.groups as u32));
                assert_eq!(status, 200, "{body}");
            }
            count += 1;
            std::thread::sleep((began + pause * count).saturating_duration_since(Instant::now()));
        }
        let cpu = (lagline.process.cpu_time() - cpu_before).as_secs_f64() / began.elapsed().as_secs_f64();
        (100.0 * cpu, kafka_requests(&lagline) - requests_before)
    });
    println!(
        "\n{} workloads that poll every {POLL_INTERVAL:?} add {:.1}% of a core. In {MEASURED_CYCLES} cycles Kafka gets {} requests with them, and {} without.",
        WORKLOADS.groups,
        polled.0 - alone.0,
        polled.1,
        alone.1
    );
}

fn kafka_requests(lagline: &Lagline) -> f64 {
    lagline.scrape().all("lagline_kafka_requests_total", &[]).iter().map(|&(_, count)| count).sum()
}
