//! The address to listen on, in kafka_exporter's form: `HOST:PORT` or `:PORT`.

use std::str::FromStr;
use std::{fmt, io};

use tokio::net::TcpListener;

use crate::advice;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenAddress {
    /// An empty host means every interface.
    host: String,
    port: u16,
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Some((host, port)) = text.rsplit_once(':')
            && let Ok(port) = port.parse()
            && !host.contains('/')
        {
            return Ok(Self { host: host.to_owned(), port });
        }
        Err("expected HOST:PORT or :PORT, such as 127.0.0.1:9308, [::1]:9308 or :9308")
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

impl ListenAddress {
    pub fn port(&self) -> u16 {
        self.port
    }

    /// `HOST:PORT` for a link, with this machine's name in place of "every interface".
    pub fn reachable_at(&self) -> Option<String> {
        if !matches!(self.host.as_str(), "" | "0.0.0.0" | "[::]") {
            return Some(self.to_string());
        }
        let host_name = std::fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
        Some(format!("{}:{}", host_name.trim(), self.port))
    }

    /// The error's text names the address and says what to change.
    pub async fn bind(&self) -> io::Result<TcpListener> {
        let result = if self.host.is_empty() {
            bind_every_interface(self.port).await
        } else {
            TcpListener::bind((self.host.trim_matches(['[', ']']), self.port)).await
        };
        result.map_err(|error| io::Error::new(error.kind(), advice::cannot_listen(self, error)))
    }
}

/// The IPv6 wildcard address accepts IPv4 too, but not every machine has IPv6.
async fn bind_every_interface(port: u16) -> io::Result<TcpListener> {
    match TcpListener::bind(("::", port)).await {
        Ok(listener) => Ok(listener),
        Err(_) => TcpListener::bind(("0.0.0.0", port)).await,
    }
}
