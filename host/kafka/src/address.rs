//! A broker's host and port.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

/// Where a broker listens. The host is resolved again for each connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}; expected HOST:PORT, such as kafka:9092 or [::1]:9092")]
pub struct InvalidAddress(&'static str);

impl Address {
    /// The address that a broker advertises, or `None` if its port is out of range.
    pub(crate) fn advertised(host: &str, port: i32) -> Option<Self> {
        Some(Self { host: host.to_owned(), port: port.try_into().ok()? })
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        if text.contains("://") {
            return Err(InvalidAddress("an address has no scheme"));
        }
        let (host, port) = text.trim().rsplit_once(':').ok_or(InvalidAddress("the port is missing"))?;
        let Ok(port @ 1..) = port.parse::<u16>() else {
            return Err(InvalidAddress("the port is not from 1 to 65535"));
        };
        let is_name = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(bracketed) if bracketed.parse::<Ipv6Addr>().is_ok() => bracketed,
            None if host.is_empty() => return Err(InvalidAddress("the host is missing")),
            None if is_name(host) => host,
            _ => return Err(InvalidAddress("the host is neither a name nor an IP address")),
        };
        Ok(Self { host: host.to_owned(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_addresses_print_as_they_were_written() {
        for text in ["kafka:9092", "my_kafka-0.svc.local:1", "127.0.0.1:65535", "[::1]:9092"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn invalid_addresses_say_what_is_wrong() {
        let cases = [
            ("kafka", "port is missing"),
            ("kafka:0", "1 to 65535"),
            ("kafka:99999", "1 to 65535"),
            (":9092", "host is missing"),
            ("::1:9092", "neither"),
            ("a b:9092", "neither"),
            ("PLAINTEXT://kafka:9092", "no scheme"),
        ];
        for (text, message) in cases {
            assert!(text.parse::<Address>().unwrap_err().to_string().contains(message), "{text}");
        }
    }
}
