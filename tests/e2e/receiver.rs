//! Small HTTP servers, such as a webhook that keeps what it accepts.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::MethodRouter;
use serde_json::Value;
use tokio::runtime::Runtime;

/// An HTTP server with one route.
pub struct Server {
    pub url: String,
    _runtime: Runtime,
}

impl Server {
    pub fn start(route: MethodRouter) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/secret-token", listener.local_addr().unwrap());
        // The AWS SDK adds a slash to the URL that it is given.
        runtime.spawn(
            axum::serve(
                listener,
                axum::Router::new().route("/secret-token", route.clone()).route("/secret-token/", route),
            )
            .into_future(),
        );
        Self { url, _runtime: runtime }
    }
}

pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<(StatusCode, Vec<Value>)>>,
    _server: Server,
}

impl Receiver {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new((StatusCode::OK, Vec::new())));
        let shared = state.clone();
        let accept = async move |body: String| {
            let (status, bodies) = &mut *shared.lock().unwrap();
            bodies.extend(status.is_success().then(|| serde_json::from_str(&body).unwrap()));
            *status
        };
        let server = Server::start(axum::routing::post(accept));
        Self { url: server.url.clone(), state, _server: server }
    }

    pub fn flag(&self) -> String {
        format!("--alerts.webhook={}", self.url)
    }

    pub fn respond_with(&self, status: u16) {
        self.state.lock().unwrap().0 = StatusCode::from_u16(status).unwrap();
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.state.lock().unwrap().1.clone()
    }

    /// Returns the received alerts with this name, in lagline's format or in Alertmanager's.
    pub fn alerts(&self, name: &str) -> Vec<Value> {
        let alerts = self.bodies().into_iter().flat_map(|body| body["alerts"].as_array().cloned().unwrap());
        alerts.filter(|alert| alert["labels"]["alertname"] == name).collect()
    }

    /// Returns the state, `firing` or `resolved`, of each received alert with this name, in order.
    pub fn states(&self, name: &str) -> Vec<String> {
        let state = |alert: Value| alert["state"].as_str().or(alert["status"].as_str()).unwrap().to_owned();
        self.alerts(name).into_iter().map(state).collect()
    }

    /// Waits for as many notifications as `states` has, and fails if their states differ.
    #[track_caller]
    pub fn expect(&self, name: &str, states: &[&str]) {
        lagline_rig::wait_until("notifications", || self.states(name).len() >= states.len());
        assert_eq!(self.states(name), states);
    }
}
