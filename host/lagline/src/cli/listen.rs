//! The listener's address, in kafka_exporter's form.

use std::str::FromStr;

use anyhow::anyhow;
use tokio::net::TcpListener;

#[derive(Clone)]
pub struct ListenAddress {
    host: String,
    port: u16,
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
        let (host, port) = parts
            .filter(|(host, _)| !host.contains('/'))
            .ok_or("expected HOST:PORT or :PORT, such as 127.0.0.1:9308, [::1]:9308 or :9308")?;
        Ok(Self { host: host.to_owned(), port })
    }
}

impl ListenAddress {
    pub async fn bind(&self) -> anyhow::Result<TcpListener> {
        let Self { host, port } = self;
        let listener = match host.as_str() {
            // The IPv6 wildcard takes IPv4 too, but not every machine has IPv6.
            "" => match TcpListener::bind(("::", *port)).await {
                Ok(listener) => Ok(listener),
                Err(_) => TcpListener::bind(("0.0.0.0", *port)).await,
            },
            host => TcpListener::bind((host.trim_matches(['[', ']']), *port)).await,
        };
        listener.map_err(|error| {
            anyhow!("--web.listen-address {host}:{port}: {error}; expected a free port on an address of this machine")
        })
    }
}
