//! The middleware that rejects a request with a large body.

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const MAX_BODY_BYTES: u64 = 64 * 1024;

/// No route reads a body, so axum's own limit, which applies while a body is read, would never take effect.
pub async fn limit_body(request: Request, next: Next) -> Response {
    if request.body().size_hint().lower() > MAX_BODY_BYTES {
        let message = "no route takes a request body, and a body over 64 KiB is rejected\n";
        return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
    }
    next.run(request).await
}
