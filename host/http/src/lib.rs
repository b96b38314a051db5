//! lagline's HTTP server: the metrics, the JSON API, the health checks and the web page.
//!
//! [`router`] builds the routes, and [`Listener`] serves them. Every route responds from the value that the runtime
//! last published, so no request reaches Kafka or runs a plugin.

mod advice;
mod api;
mod connection;
mod guarded_bytes;
mod health_checks;
mod index_page;
mod lock;
mod metrics;
mod page;
mod router;
mod scrape;
mod served_cluster;
mod server;

pub use self::health_checks::FIXED_PATHS;
pub use self::metrics::METRICS;
pub use self::router::{RouteSettings, router};
pub use self::served_cluster::{SchedulerHints, ServedCluster};
pub use self::server::{Authenticator, Limits, ListenAddress, Listener, server_tls};
