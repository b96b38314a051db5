//! Serves the web page's files, which are built into the binary.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::routing::get;

/// Only the page's own scripts and styles can run, whatever a name contains, and nothing is fetched from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "alerts.js" "api.js" "chart.js" "detail.js" "dom.js" "figures.js" "format.js" "frame.js" "group.js" "groups.js"
    "heat-map.js" "icon.svg" "index.html" "instances.js" "keys.js" "main.js" "partitions.js" "parts.js" "pipeline.js"
    "place.js" "style.css" "table.js" "theme.js" "topics.js"
};

/// The page is at `/`, and its other files are under `/page/`.
pub fn routes() -> Router {
    let mut router = Router::new();
    for &(name, text) in FILES {
        let path = if name == "index.html" { "/".to_owned() } else { format!("/page/{name}") };
        let headers = [
            (CONTENT_TYPE, content_type(name)),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router = router.route(&path, get((headers, text)));
    }
    router
}

fn content_type(file_name: &str) -> &'static str {
    match file_name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
