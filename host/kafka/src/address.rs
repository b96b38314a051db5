use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

/// Where a broker listens. The host is looked up anew for each connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub(crate) host: String,
    pub(crate) port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}; expected HOST:PORT, such as kafka:9092 or [::1]:9092")]
pub struct BadAddress(&'static str);

impl FromStr for Address {
    type Err = BadAddress;

    fn from_str(text: &str) -> Result<Self, BadAddress> {
        if text.contains("://") {
            return Err(BadAddress("an address has no scheme"));
        }
        let (host, port) = text.trim().rsplit_once(':').ok_or(BadAddress("the port is missing"))?;
        let port = port.parse().ok().filter(|&port| port != 0).ok_or(BadAddress("the port is not from 1 to 65535"))?;
        let is_name = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(inner) if inner.parse::<Ipv6Addr>().is_ok() => inner,
            None if host.is_empty() => return Err(BadAddress("the host is missing")),
            None if is_name(host) => host,
            _ => return Err(BadAddress("the host is neither a name nor an IP address")),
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
    fn good_addresses_read_back() {
        for text in ["kafka:9092", "my_kafka-0.svc.local:1", "127.0.0.1:65535", "[::1]:9092"] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn bad_addresses_say_what_is_wrong() {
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
