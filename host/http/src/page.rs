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
    "api-paging.js"
    "api.js"
    "format.js"
    "header-and-footer.js"
    "icon.svg"
    "index.html"
    "keyboard-shortcuts.js"
    "main.js"
    "route.js"
    "scrolling.js"
    "status.js"
    "style.css"
    "theme.js"
    "virtual-dom.js"
    "components/cause.js"
    "components/heat-map.js"
    "components/icons.js"
    "components/incidents.js"
    "components/label-selector.js"
    "components/lag-charts.js"
    "components/lag-columns.js"
    "components/pager.js"
    "components/scaling.js"
    "components/search-box.js"
    "components/table.js"
    "components/topic-badges.js"
    "components/widgets.js"
    "views/alert-list.js"
    "views/group-instances.js"
    "views/group-list.js"
    "views/group-partitions.js"
    "views/group.js"
    "views/pipeline.js"
    "views/timeline.js"
    "views/topic-list.js"
    "views/topic.js"
    "views/view-types.js"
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
