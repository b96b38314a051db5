//! The API's errors, and the HTTP response that carries an error or any other JSON.

use std::fmt::Display;

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};
use lagline_export::json;
use schemars::JsonSchema;
use serde::Serialize;

use crate::advice;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    /// What went wrong, and what to do about it.
    error: String,
    /// With status 421, the index of the shard to send the request to.
    shard: Option<u32>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, error: message.into(), shard: None }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("the response could not be built: {cause}"))
    }

    pub fn stale() -> Self {
        Self::unavailable("there is no fresh snapshot: /api/v1/clusters says why")
    }

    pub fn too_large(max_bytes: usize) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, advice::response_is_too_large(max_bytes))
    }

    /// `row` names what was not found, and may exist all the same.
    pub fn omitted_by_plugin(row: impl Display) -> Self {
        Self::unavailable(format!("no {row} is known, but rows are missing because a plugin is failing"))
    }

    pub fn wrong_shard(owner: u32, shard_count: u32) -> Self {
        let message = format!("that group or topic belongs to shard {owner} of {shard_count}: send the request there");
        Self { shard: Some(owner), ..Self::new(StatusCode::MISDIRECTED_REQUEST, message) }
    }

    pub fn is_wrong_shard(&self) -> bool {
        self.shard.is_some()
    }

    pub fn to_json(&self) -> Vec<u8> {
        json::line(self)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        json_response(self.status, self.to_json().into())
    }
}

pub fn json_response(status: StatusCode, json: Bytes) -> Response {
    let headers =
        [(CONTENT_TYPE, "application/json"), (CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    (status, headers, json).into_response()
}
