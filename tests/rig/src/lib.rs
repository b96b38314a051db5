//! Starts real servers on loopback, for the tests, the benchmark and the demo. Any failure is a panic.
//!
//! The servers come from `tests/setup`, through the `RIG_CACHE` variable that `tests/env` sets.

mod admin;
mod alertmanager;
pub mod backlog;
mod broker_log;
mod certificates;
mod collector;
mod connection;
mod delay_line;
pub mod demo;
mod kafka;
mod kdc;
mod lagline;
mod process;
mod prometheus;
mod scrape;
pub mod scripted;
pub mod tap;
pub mod traffic;

use std::io::Read;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use admin::Admin;
pub use alertmanager::Alertmanager;
pub use broker_log::BrokerLog;
pub use certificates::issue_certificate;
pub use collector::{Collector, OtlpPoint};
pub use connection::{Connection, text};
pub use delay_line::DelayLine;
pub use kafka::{Kafka, KafkaOptions, Security};
pub use kdc::Kdc;
pub use lagline::Lagline;
pub use process::Process;
pub use prometheus::Prometheus;
pub use scrape::{Labels, Scrape};

/// The timeout of every wait. It is long because a busy machine is slow, and a successful wait ends early anyway.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(180);

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(began.elapsed() < WAIT_TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Returns a loopback address that nothing listens on. Its port is below the ephemeral range, so no outgoing connection
/// takes it.
pub fn free_address() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let candidates =
        (0..10_000).map(|_| 20_000 + (std::process::id() * 509 + NEXT.fetch_add(1, Ordering::Relaxed)) % 10_000);
    let mut candidates = candidates.map(|port| format!("127.0.0.1:{port}"));
    candidates.find(|address| TcpListener::bind(address).is_ok()).expect("no free port")
}

/// Reads a number from an environment variable. Tests use this to offer a longer run.
pub fn number_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

/// Returns the path of a file that `tests/setup` has fetched.
pub fn cached(path: &str) -> PathBuf {
    let cache = std::env::var_os("RIG_CACHE").expect("RIG_CACHE is not set: use tests/run, or source tests/env first");
    let path = PathBuf::from(cache).join(path);
    assert!(path.exists(), "{} is missing: tests/setup gets it", path.display());
    path
}

/// Returns the path of a binary of this workspace, built with the same profile as the running one.
pub fn built(name: &str) -> PathBuf {
    let this = std::env::current_exe().unwrap();
    let found = this.ancestors().skip(1).take(2).map(|folder| folder.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run cargo build --workspace"))
}

/// Sends a GET request, and returns `None` if there is no response.
pub fn http_get(url: &str, headers: &[(&str, &str)]) -> Option<ureq::http::Response<Vec<u8>>> {
    let request = headers.iter().fold(ureq::get(url), |request, (name, value)| request.header(*name, *value));
    let request = request.config().http_status_as_error(false).proxy(None).timeout_global(Some(WAIT_TIMEOUT)).build();
    let (head, body) = request.call().ok()?.into_parts();
    let mut bytes = Vec::new();
    body.into_reader().read_to_end(&mut bytes).ok()?;
    Some(ureq::http::Response::from_parts(head, bytes))
}
