//! Connects to each bootstrap address, and then to each broker at its advertised address.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use lagline_kafka::{Settings, list_brokers};
use lagline_runtime::advice::describe;

use super::report::{Report, count};

/// Tells whether any broker can be used.
pub async fn check(client: &Settings, timeout: Duration, report: &mut Report) -> bool {
    let security = match (&client.security.tls, &client.security.sasl) {
        (None, None) => String::new(),
        (Some(_), None) => ", with TLS".to_owned(),
        (None, Some(sasl)) => format!(", with {}", sasl.mechanism()),
        (Some(_), Some(sasl)) => format!(", with TLS and {}", sasl.mechanism()),
    };
    let mut advertised = BTreeMap::new();
    let responses = join_all(client.bootstrap.iter().map(|address| list_brokers(client, address, timeout))).await;
    for (address, response) in client.bootstrap.iter().zip(responses) {
        match response {
            Ok(brokers) => {
                let count = count(brokers.len(), "broker");
                report.ok(format!("--kafka.server {address} responds{security}, and names {count}"));
                advertised.extend(brokers);
            }
            Err(error) => report.fail(format!("--kafka.server {}", describe(&error))),
        }
    }

    let responses = join_all(advertised.values().map(|address| list_brokers(client, address, timeout))).await;
    for ((id, address), response) in advertised.iter().zip(&responses) {
        match response {
            Ok(_) => report.ok(format!("broker {id} responds at {address}")),
            Err(error) => report.fail(format!(
                "broker {id}, at its advertised address {}\nIf the broker is up, make that address reachable from \
                 here, or correct its advertised.listeners",
                describe(error)
            )),
        }
    }
    responses.iter().any(Result::is_ok)
}
