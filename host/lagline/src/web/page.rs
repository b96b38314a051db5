//! The web page's files, which are built into the binary.

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};

/// No script or style but its own can run, whatever a name holds, and nothing is fetched from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'";

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "alerts.js" "api.js" "chart.js" "detail.js" "dom.js" "figures.js" "format.js" "frame.js" "group.js" "groups.js"
    "heat-map.js" "icon.svg" "index.html" "instances.js" "keys.js" "main.js" "partitions.js" "parts.js" "pipeline.js"
    "place.js" "style.css" "table.js" "theme.js" "topics.js"
};

/// `/` is the page, and the rest is under `/page/`.
pub fn file(path: &str) -> Option<Response> {
    let wanted =
        if path == "/" { "index.html" } else { path.strip_prefix("/page/").filter(|&it| it != "index.html")? };
    let &(name, text) = FILES.iter().find(|&&(name, _)| name == wanted)?;
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        (CONTENT_TYPE, kind),
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-cache"),
    ];
    Some((headers, text).into_response())
}
