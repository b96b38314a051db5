//! How instruments appear in a scrape and in an OTLP push.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use lagline_export::Published;
use lagline_export::catalogue::{Scheme, Selection};
use lagline_export::instruments::{Definition, Instruments};
use lagline_export::otlp::SelfMetricsMeter;
use lagline_export::prometheus::{Encoding, ScrapedCluster, scrape};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, MetricData};

static WRITES: Definition =
    Definition::counter("test_writes_total", "Writes.").otlp("test.writes", "{write}").labels(&["broker"]);
static IN_FLIGHT: Definition = Definition::gauge("test_in_flight", "In flight.").only_in(Scheme::Kminion);
static KEYS: Definition = Definition::gauge("test_keys", "Keys.").otlp("test.keys", "{key}");
static LATENCY: Definition =
    Definition::histogram("test_latency_seconds", "Latency.").otlp("test.latency", "s").labels(&["broker"]);
static LINES: Definition = Definition::counter("process_test_lines_total", "Lines.");

fn nothing_published() -> Published {
    Published::empty(Duration::from_secs(60))
}

async fn scrape_lines(part: &str, clusters: Vec<(&Instruments, Selection)>) -> Vec<String> {
    let clusters = clusters.into_iter().map(|(instruments, selection)| ScrapedCluster {
        published: Arc::new(nothing_published()),
        instruments: instruments.clone(),
        selection: Arc::new(selection),
        now: Instant::now(),
    });
    let text = String::from_utf8(scrape(clusters.collect(), Encoding::Plain).await.unwrap().concat()).unwrap();
    text.lines().filter(|line| line.contains(part)).map(str::to_owned).collect()
}

async fn test_lines(instruments: &Instruments) -> Vec<String> {
    scrape_lines("test_", vec![(instruments, Selection { exclude: exclude("^process_"), ..Selection::default() })])
        .await
}

fn exclude(pattern: &str) -> Option<regex::Regex> {
    Some(regex::Regex::new(pattern).unwrap())
}

fn new_meter(instruments: &Instruments, selection: Selection) -> SelfMetricsMeter {
    SelfMetricsMeter::new(Resource::builder_empty().build(), Default::default(), instruments, Arc::new(selection))
}

/// The sum of the metric's points in the next push. For a histogram, this is the number of observations.
fn pushed(meter: &mut SelfMetricsMeter, name: &str) -> Option<f64> {
    let push = meter.collect(&nothing_published()).unwrap();
    let metric = push.scope_metrics().flat_map(|scope| scope.metrics()).find(|metric| metric.name() == name)?;
    let AggregatedMetrics::F64(data) = metric.data() else { panic!("{name} is not a float") };
    Some(match data {
        MetricData::Gauge(gauge) => gauge.data_points().map(|point| point.value()).sum(),
        MetricData::Sum(sum) => sum.data_points().map(|point| point.value()).sum(),
        MetricData::Histogram(histogram) => histogram.data_points().map(|point| point.count() as f64).sum(),
        MetricData::ExponentialHistogram(_) => panic!("{name} is an exponential histogram"),
    })
}

#[tokio::test]
async fn counters_are_scraped_in_order_and_share_their_series() {
    let instruments = Instruments::new();
    for (amount, broker) in [(1, "10"), (0, "2"), (2, "1"), (3, "10")] {
        instruments.counter(&WRITES).add(amount, &[broker]);
    }
    let expected = [
        "# HELP test_writes_total Writes.",
        "# TYPE test_writes_total counter",
        r#"test_writes_total{broker="1"} 2"#,
        r#"test_writes_total{broker="2"} 0"#,
        r#"test_writes_total{broker="10"} 4"#,
    ];
    assert_eq!(test_lines(&instruments).await, expected);
}

#[tokio::test]
async fn a_gauge_goes_down_and_appears_only_in_its_scheme() {
    let instruments = Instruments::new();
    let in_flight = instruments.counter(&IN_FLIGHT);
    in_flight.add(3, &[]);
    in_flight.add(-1, &[]);
    assert!(test_lines(&instruments).await.is_empty());
    let kminion = Selection { schemes: vec![Scheme::Kminion], ..Selection::default() };
    let lines = scrape_lines("test_in_flight", vec![(&instruments, kminion)]).await;
    assert_eq!(lines[1..], ["# TYPE test_in_flight gauge", "test_in_flight 2"]);
}

#[tokio::test]
async fn histogram_buckets_are_cumulative_and_a_declared_series_starts_at_zero() {
    let instruments = Instruments::new();
    let latency = instruments.histogram(&LATENCY, vec![0.25, 0.5]);
    latency.declare(&["1"]);
    latency.declare(&["2"]);
    for millis in [250, 500, 1_000] {
        latency.record(Duration::from_millis(millis), &["1"]);
    }
    let expected = [
        "# TYPE test_latency_seconds histogram",
        r#"test_latency_seconds_bucket{broker="1",le="0.25"} 1"#,
        r#"test_latency_seconds_bucket{broker="1",le="0.5"} 2"#,
        r#"test_latency_seconds_bucket{broker="1",le="+Inf"} 3"#,
        r#"test_latency_seconds_sum{broker="1"} 1.75"#,
        r#"test_latency_seconds_count{broker="1"} 3"#,
        r#"test_latency_seconds_bucket{broker="2",le="0.25"} 0"#,
        r#"test_latency_seconds_bucket{broker="2",le="0.5"} 0"#,
        r#"test_latency_seconds_bucket{broker="2",le="+Inf"} 0"#,
        r#"test_latency_seconds_sum{broker="2"} 0"#,
        r#"test_latency_seconds_count{broker="2"} 0"#,
    ];
    assert_eq!(test_lines(&instruments).await[1..], expected);
}

#[tokio::test]
async fn only_a_clusters_instruments_get_its_constant_labels() {
    Instruments::of_process().counter(&LINES).add(7, &[]);
    let instruments = Instruments::new();
    instruments.counter(&WRITES).add(1, &["1"]);
    let cluster = |name: &str| {
        (&instruments, Selection { labels: [("cluster".into(), name.into())].into(), ..Selection::default() })
    };
    let mut lines = scrape_lines("test_", vec![cluster("a"), cluster("b")]).await;
    lines.retain(|line| !line.starts_with('#'));
    let expected = [
        r#"test_writes_total{broker="1",cluster="a"} 1"#,
        r#"test_writes_total{broker="1",cluster="b"} 1"#,
        "process_test_lines_total 7",
    ];
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn more_series_than_the_sdks_default_limit_stay_apart() {
    let instruments = Instruments::new();
    let writes = instruments.counter(&WRITES);
    for broker in 0..2_500 {
        writes.add(1, &[&broker.to_string()]);
    }
    assert_eq!(test_lines(&instruments).await.len(), 2 + 2_500);
}

#[tokio::test]
async fn an_observed_gauge_that_stops_reporting_disappears() {
    let instruments = Instruments::new();
    let mut meter = new_meter(&instruments, Selection::default());
    let is_known = Arc::new(AtomicBool::new(true));
    let is_known_in_callback = is_known.clone();
    instruments.observe(&KEYS, move |report| {
        if is_known_in_callback.load(Ordering::Relaxed) {
            report(5.0, &[]);
        }
    });
    assert_eq!(test_lines(&instruments).await.last().unwrap(), "test_keys 5");
    assert_eq!(pushed(&mut meter, "test.keys"), Some(5.0));

    is_known.store(false, Ordering::Relaxed);
    assert!(test_lines(&instruments).await.is_empty());
    assert_eq!(pushed(&mut meter, "test.keys"), None);
}

#[test]
fn a_push_has_late_instruments_and_a_new_meter_keeps_counter_totals() {
    let instruments = Instruments::new();
    let mut meter = new_meter(&instruments, Selection::default());
    assert_eq!(pushed(&mut meter, "lagline.up"), Some(0.0));

    instruments.counter(&WRITES).add(4, &["1"]);
    let latency = instruments.histogram(&LATENCY, vec![0.25]);
    latency.record(Duration::ZERO, &["1"]);
    latency.record(Duration::ZERO, &["1"]);
    assert_eq!(pushed(&mut meter, "test.writes"), Some(4.0));
    assert_eq!(pushed(&mut meter, "test.latency"), Some(2.0));

    meter = new_meter(&instruments, Selection::default());
    latency.record(Duration::ZERO, &["1"]);
    assert_eq!(pushed(&mut meter, "test.writes"), Some(4.0));
    assert_eq!(pushed(&mut meter, "test.latency"), Some(1.0));

    meter = new_meter(&instruments, Selection { exclude: exclude("^test_"), ..Selection::default() });
    latency.record(Duration::ZERO, &["1"]);
    assert_eq!(pushed(&mut meter, "test.writes"), None);
    assert_eq!(pushed(&mut meter, "test.latency"), None);
}
