//! The HTTP routes. Each answers from memory.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use lagline_export::api::{PREFIX, Source};
use lagline_export::catalogue::{Scheme, Selection};

use super::api::{self, Api};
use super::connections::Connection;
use super::page;
use super::scrapes::Scrapes;
use crate::pace::Pace;

pub const FIXED_PATHS: [&str; 3] = ["/healthz", "/readyz", "/healthz/kafka"];

/// What the routes know of one cluster.
#[derive(Clone)]
pub struct Watched {
    pub source: Source,
    pub selection: Arc<Selection>,
    pub pace: Arc<Pace>,
}

pub struct RouteSettings {
    pub telemetry_path: String,
    pub serves_api: bool,
    pub serves_page: bool,
    /// What the API's unfinished responses may hold together. Stalled scrapes may hold half as much beside that.
    pub max_response_bytes: u32,
}

struct Routes {
    clusters: Arc<[Watched]>,
    settings: RouteSettings,
    scrapes: Scrapes,
    api: Api,
}

type Shared = State<Arc<Routes>>;

/// It needs a tokio runtime. Each request must have its [`Connection`] as an extension.
pub fn router(clusters: Arc<[Watched]>, settings: RouteSettings) -> Router {
    let sources = clusters.iter().map(|cluster| cluster.source.clone()).collect();
    let api = Api::new(sources, settings.max_response_bytes);
    let scrapes = Scrapes::start(clusters.clone(), settings.max_response_bytes as usize / 2);
    let kafka_is_up = async |State(routes): Shared| {
        let all_are_up = routes.clusters.iter().all(|cluster| cluster.source.board.view().health.up);
        probe(all_are_up, "no broker answered in the last cycle")
    };
    let [healthz, readyz, kafka] = FIXED_PATHS;
    Router::new()
        .route(healthz, get("ok"))
        .route(readyz, get(async |State(routes): Shared| readiness(&routes.clusters)))
        .route(kafka, get(kafka_is_up))
        .fallback(get(any_other))
        .with_state(Arc::new(Routes { clusters, settings, scrapes, api }))
}

/// The operator's path is only compared, since the router would take parts of it for patterns.
async fn any_other(
    State(routes): Shared,
    Extension(connection): Extension<Arc<Connection>>,
    uri: Uri,
    headers: HeaderMap,
) -> Response {
    let Routes { clusters, settings, .. } = &*routes;
    match uri.path() {
        path if path == settings.telemetry_path => routes.scrapes.respond(&uri, &headers, connection).await,
        "/ready" if clusters.iter().any(|cluster| cluster.selection.schemes.contains(&Scheme::Kminion)) => {
            readiness(clusters).into_response()
        }
        path if path.starts_with(PREFIX) && settings.serves_api => routes.api.respond(uri, connection).await,
        path if path.starts_with(PREFIX) => {
            api::error(StatusCode::NOT_FOUND, "the API is off: turn it on with --web.api=true")
        }
        path if settings.serves_page
            && let Some(file) = page::file(path) =>
        {
            file
        }
        path if path.starts_with("/api/") => StatusCode::NOT_FOUND.into_response(),
        // As kafka_exporter does, whose users' probes may ask for any path.
        _ => index(settings).into_response(),
    }
}

/// A replica whose data is stale is not ready, so that a balancer sends autoscalers to another. One fresh cluster is
/// enough, since a cluster that is down for every replica must not take the other clusters out of service.
fn readiness(clusters: &[Watched]) -> (StatusCode, &'static str) {
    probe(
        clusters.iter().any(|cluster| cluster.source.board.view().fresh.is_some()),
        "there is no snapshot younger than --collect.stale-after",
    )
}

fn probe(passes: bool, otherwise: &'static str) -> (StatusCode, &'static str) {
    if passes { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, otherwise) }
}

fn index(settings: &RouteSettings) -> Html<String> {
    let link = |path: &str| {
        let path = path.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
        format!("<li><a href=\"{path}\">{path}</a>\n")
    };
    let openapi = settings.serves_api.then_some("/api/v1/openapi.json");
    let links: String = [&*settings.telemetry_path].into_iter().chain(openapi).chain(FIXED_PATHS).map(link).collect();
    Html(format!("<!doctype html>\n<title>lagline</title>\n<h1>lagline</h1>\n<ul>\n{links}</ul>\n"))
}
