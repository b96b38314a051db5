//! Serves simulated clusters through the real router, with no socket.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, Response};
use lagline_engine::model::Snapshot;
use lagline_engine::scaling::ScalingSnapshot;
use lagline_engine::sim;
use lagline_export::instruments::Instruments;
use lagline_export::{Feed, Published, PublishedScaling, PublishedSnapshot};
use lagline_http::{RouteSettings, SchedulerHints, ServedCluster};
use tower::ServiceExt;

pub const MINUTE: Duration = Duration::from_secs(60);

struct IgnoredHints;

impl SchedulerHints for IgnoredHints {
    fn note_scrape(&self, _: lagline_engine::collect::Scrape) {}

    fn request_topic(&self, _topic: &str) -> Duration {
        Duration::ZERO
    }
}

/// The value is stale a minute after `cycle_began`.
pub fn published(snapshot: Snapshot, cycle_began: Instant) -> Published {
    let scaling = Arc::new(ScalingSnapshot::new(&snapshot, Default::default(), &ScalingSnapshot::default(), MINUTE));
    Published {
        snapshot: Some(PublishedSnapshot::new(Arc::new(snapshot), cycle_began)),
        scaling: Some(PublishedScaling { snapshot: scaling, cycle_began }),
        ..Published::empty(MINUTE)
    }
}

pub fn cluster(name: &str, published: Published) -> ServedCluster {
    let (_sender, feed) = Feed::channel(published);
    ServedCluster {
        name: name.to_owned(),
        feed,
        instruments: Instruments::new(),
        selection: Arc::default(),
        cycle_settings: sim::collector_settings(),
        drain_time: Some(MINUTE),
        hints: Arc::new(IgnoredHints),
    }
}

pub fn default_settings() -> RouteSettings {
    RouteSettings {
        telemetry_path: "/metrics".to_owned(),
        serves_api: true,
        serves_page: true,
        max_response_bytes: 16 << 20,
    }
}

pub async fn get(router: &Router, target: &str) -> Response<String> {
    let request = Request::get(target).body(Body::empty()).unwrap();
    let (parts, body) = router.clone().oneshot(request).await.unwrap().into_parts();
    let bytes = to_bytes(body, usize::MAX).await.unwrap();
    Response::from_parts(parts, String::from_utf8(bytes.into()).unwrap())
}
