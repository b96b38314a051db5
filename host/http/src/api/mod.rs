//! The JSON API under `/api/v1/`.

mod capacity;
mod error;
mod handlers;
mod label_selector;
mod lookup;
mod openapi;
mod paging;
mod query;
mod request;
mod response;
mod route;
mod route_table;
mod router;

pub use self::router::{disabled_routes, routes};
