//! Runs a sink in a test, in place of the runtime.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::alerts::Alert;
use lagline_export::instruments::Instruments;
use lagline_export::prometheus::{Encoding, ScrapedCluster, scrape};
use lagline_export::{Feed, Published, PublishedAlerts};
use tokio::sync::watch;

use crate::sink::Sink;

/// Only a test that hangs takes this long.
const TEST_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Harness {
    publisher: watch::Sender<Arc<Published>>,
    feed: Feed,
    instruments: Instruments,
}

impl Harness {
    pub fn new() -> Self {
        let (publisher, feed) = Feed::channel(Published::empty(Duration::MAX));
        Self { publisher, feed, instruments: Instruments::new() }
    }

    /// Starts `sink`, and runs it until `test` has ended.
    pub async fn run(&self, sink: &dyn Sink, test: impl Future<Output = ()>) {
        tokio::select! {
            biased;
            () = sink.run(self.feed.clone(), self.instruments.clone()) => panic!("the sink stopped"),
            result = tokio::time::timeout(TEST_TIMEOUT, test) => result.expect("the test timed out"),
        }
    }

    pub fn publish_alerts(&self, alerts: impl IntoIterator<Item = Alert>) {
        let alerts = PublishedAlerts::new(alerts.into_iter().map(Arc::new).collect());
        self.publisher.send_modify(|published| Arc::make_mut(published).alerts = alerts);
    }

    /// Returns the value of a series, which is given as in a scrape: the name, and the labels in braces.
    pub async fn metric(&self, series: &str) -> Option<f64> {
        let cluster = ScrapedCluster {
            published: self.feed.current(),
            instruments: self.instruments.clone(),
            selection: Arc::default(),
            now: Instant::now(),
        };
        let body = scrape(vec![cluster], Encoding::Plain).await.unwrap();
        let text = String::from_utf8(body.concat()).unwrap();
        text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }
}
