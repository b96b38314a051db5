//! The list of links that is served for unknown paths.
//!
//! kafka_exporter responds to every path with 200, and its users' health checks may rely on that.

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};

use crate::health_checks::FIXED_PATHS;

pub fn route(telemetry_path: &str, serves_api: bool) -> MethodRouter {
    let mut paths = vec![telemetry_path];
    if serves_api {
        paths.push("/api/v1/openapi.json");
    }
    paths.extend(FIXED_PATHS);
    let links: String = paths.into_iter().map(link).collect();
    let html = format!("<!doctype html>\n<title>lagline</title>\n<h1>lagline</h1>\n<ul>\n{links}</ul>\n");
    get(respond).with_state(html)
}

async fn respond(State(html): State<String>, uri: Uri) -> Response {
    // A client of another API version must not take the index page for a successful response.
    if uri.path().starts_with("/api/") {
        return StatusCode::NOT_FOUND.into_response();
    }
    Html(html).into_response()
}

fn link(path: &str) -> String {
    let path = path.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    format!("<li><a href=\"{path}\">{path}</a>\n")
}
