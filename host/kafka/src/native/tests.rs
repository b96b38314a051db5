//! Tests how the native client opens, checks and replaces its connections, against a scripted broker.

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey::{ApiVersions, ListGroups, Metadata, SaslAuthenticate, SaslHandshake};
use kafka_protocol::messages::DescribeClusterRequest;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use lagline_files::Secret;
use tokio::time::Instant;

use super::broker_client::BrokerClient;
use super::broker_pool::BrokerPool;
use super::mock_broker::{Action, MockBroker, SESSION_LIFETIME, advance_clock};
use super::requests::list_groups;
use crate::security::{PasswordMechanism, Sasl, Security};

const TIMEOUT: Duration = Duration::from_secs(30);

async fn start(security: Security) -> (Arc<MockBroker>, BrokerClient) {
    let broker = MockBroker::start().await;
    let client = BrokerClient::new(broker.address.clone(), broker.settings(security));
    (broker, client)
}

/// Starts a broker, and a client that has already used connection 0.
async fn start_connected() -> (Arc<MockBroker>, BrokerClient) {
    let (broker, client) = start(Security::default()).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ApiVersions), (0, ListGroups)]);
    (broker, client)
}

fn with_password() -> Security {
    let password = Secret::Text("secret".to_owned());
    let sasl = Sasl::Password { mechanism: PasswordMechanism::Plain, username: "lagline".to_owned(), password };
    Security { tls: None, sasl: Some(sasl) }
}

async fn send(client: &BrokerClient) -> Result<(), KafkaError> {
    client.send(TIMEOUT, list_groups::list).await.map(drop)
}

async fn send_without_overlap(client: &BrokerClient) -> Result<(), KafkaError> {
    client.send_without_overlap(TIMEOUT, list_groups::list).await.map(drop)
}

fn causes(result: Result<(), KafkaError>) -> Vec<ErrorCause> {
    result.unwrap_err().causes().collect()
}

#[tokio::test]
async fn a_request_on_a_closed_connection_is_retried_on_a_new_one() {
    let (broker, client) = start_connected().await;
    broker.on_next(ListGroups, Action::Close);
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ListGroups), (1, ApiVersions), (1, ListGroups)]);
}

#[tokio::test]
async fn a_request_is_sent_while_an_earlier_one_waits_for_its_response() {
    let (broker, client) = start_connected().await;
    broker.on_next(ListGroups, Action::Stall(Duration::ZERO));
    broker.on_next(ListGroups, Action::Close);
    assert_eq!(tokio::join!(send(&client), send(&client)), (Ok(()), Ok(())));
    let expected = [(0, ListGroups), (0, ListGroups), (1, ApiVersions), (1, ListGroups), (1, ListGroups)];
    assert_eq!(broker.take_requests(), expected);
}

#[tokio::test]
async fn a_garbled_response_fails_only_its_own_request() {
    let (broker, client) = start(Security::default()).await;
    broker.on_next(ListGroups, Action::RespondWithBytes(&[0, 0, 0, 1, 0]));
    let (first, second) = futures_util::future::join(send(&client), send(&client)).await;
    assert_eq!((first.unwrap_err().kind, second), (KafkaErrorKind::Refused, Ok(())));
}

#[tokio::test]
async fn a_new_connection_that_closes_at_its_first_request_suggests_sasl_and_is_not_retried() {
    let (broker, client) = start(Security::default()).await;
    broker.on_next(ListGroups, Action::Close);
    assert_eq!(causes(send(&client).await), [ErrorCause::ConnectionClosed, ErrorCause::SaslRequired]);
    assert_eq!(broker.take_requests(), [(0, ApiVersions), (0, ListGroups)]);
}

#[tokio::test]
async fn a_listener_that_speaks_another_protocol_suggests_tls_and_not_a_larger_limit() {
    let (broker, client) = start(Security::default()).await;
    broker.on_next(ApiVersions, Action::RespondWithBytes(b"HTTP/1.1 400 Bad Request\r\n\r\n"));
    assert_eq!(causes(send(&client).await), [ErrorCause::TlsRequired]);
}

#[tokio::test]
async fn a_response_over_the_limit_is_not_retried_and_closes_the_connection() {
    let (broker, client) = start_connected().await;
    broker.on_next(ListGroups, Action::RespondWithBytes(&[0x7f, 0, 0, 0]));
    assert_eq!(causes(send(&client).await), [ErrorCause::ResponseTooLarge]);
    assert_eq!(broker.take_requests(), [(0, ListGroups)]);
    assert!(!client.is_connected());
}

#[tokio::test]
async fn a_request_that_the_broker_does_not_offer_keeps_the_connection() {
    let (broker, client) = start_connected().await;
    let result =
        client.send(TIMEOUT, async |connection| connection.send(DescribeClusterRequest::default()).await).await;
    assert_eq!(result.unwrap_err().kind, KafkaErrorKind::Unsupported);
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ListGroups)]);
}

#[tokio::test]
async fn only_a_long_idle_connection_gets_a_health_check() {
    let (broker, client) = start_connected().await;
    advance_clock(Duration::from_secs(2)).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ListGroups)]);

    advance_clock(Duration::from_secs(15)).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ApiVersions), (0, ListGroups)]);
}

#[tokio::test]
async fn a_connection_that_fails_its_health_check_is_replaced_before_the_request_times_out() {
    let (broker, client) = start_connected().await;
    advance_clock(Duration::from_secs(15)).await;
    broker.on_next(ApiVersions, Action::Stall(TIMEOUT / 3));
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ApiVersions), (1, ApiVersions), (1, ListGroups)]);
}

#[tokio::test]
async fn a_request_that_times_out_is_not_retried_and_its_connection_is_not_reused() {
    let (broker, client) = start_connected().await;
    broker.on_next(ListGroups, Action::Stall(TIMEOUT));
    let error = send(&client).await.unwrap_err();
    assert!(error.has_cause(ErrorCause::Timeout));
    assert_eq!(error.to_string(), format!("{}: the request timed out", broker.address));
    assert_eq!(broker.take_requests(), [(0, ListGroups)]);
    assert!(!client.is_connected());
}

#[tokio::test]
async fn health_checks_come_sooner_after_an_idle_connection_was_lost() {
    let (broker, client) = start_connected().await;
    advance_clock(Duration::from_secs(2)).await;
    broker.on_next(ListGroups, Action::Stall(TIMEOUT));
    assert_eq!(causes(send(&client).await), [ErrorCause::Timeout]);
    // After a timeout, the client waits only briefly for a connection, which a busy machine can miss.
    while send(&client).await.is_err() {
        tokio::task::yield_now().await;
    }
    broker.take_requests();

    advance_clock(Duration::from_secs(2)).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(1, ApiVersions), (1, ListGroups)]);
}

#[tokio::test]
async fn a_broker_that_timed_out_does_not_hold_up_the_next_request_for_the_whole_timeout() {
    let (broker, client) = start_connected().await;
    broker.on_next(ListGroups, Action::Stall(TIMEOUT));
    broker.on_next(ApiVersions, Action::Stall(Duration::from_secs(1)));
    assert_eq!(causes(send(&client).await), [ErrorCause::Timeout]);

    let started = Instant::now();
    assert_eq!(causes(send(&client).await), [ErrorCause::Timeout]);
    assert!(started.elapsed() < TIMEOUT / 2);
}

#[tokio::test]
async fn a_costly_request_is_not_sent_while_an_earlier_one_is_pending() {
    let (broker, client) = start(Security::default()).await;
    broker.on_next(ListGroups, Action::Stall(TIMEOUT));
    assert_eq!(causes(send_without_overlap(&client).await), [ErrorCause::Timeout]);
    broker.take_requests();

    assert_eq!(send_without_overlap(&client).await.unwrap_err().kind, KafkaErrorKind::Unreachable);
    assert_eq!(broker.take_requests(), []);

    advance_clock(Duration::from_secs(3600)).await;
    // After a timeout, the client waits only briefly for a connection, which a busy machine can miss.
    while let Err(error) = send_without_overlap(&client).await {
        assert!(error.has_cause(ErrorCause::Timeout), "{error}");
        tokio::task::yield_now().await;
    }
    assert_eq!(broker.take_requests(), [(1, ApiVersions), (1, ListGroups)]);
}

#[tokio::test]
async fn a_connection_is_replaced_before_its_sasl_session_ends() {
    let (broker, client) = start(with_password()).await;
    let new_connection = |number| [ApiVersions, SaslHandshake, SaslAuthenticate, ListGroups].map(|api| (number, api));
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), new_connection(0));

    advance_clock(SESSION_LIFETIME / 2).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), [(0, ApiVersions), (0, ListGroups)]);

    advance_clock(SESSION_LIFETIME / 4).await;
    send(&client).await.unwrap();
    assert_eq!(broker.take_requests(), new_connection(1));
}

#[tokio::test]
async fn a_rejected_password_is_not_sent_again_until_a_pause_has_passed() {
    let (broker, client) = start(with_password()).await;
    broker.on_next(SaslAuthenticate, Action::RespondWithError(ResponseError::SaslAuthenticationFailed));
    let rejected = [ErrorCause::AuthenticationFailed, ErrorCause::PasswordRejected];
    assert_eq!(causes(send(&client).await), rejected);
    broker.take_requests();

    assert_eq!(causes(send(&client).await), rejected);
    assert_eq!(broker.take_requests(), []);

    advance_clock(Duration::from_secs(1)).await;
    assert_eq!(send(&client).await, Ok(()));
}

#[tokio::test]
async fn rebootstrap_required_replaces_the_connections_of_every_client() {
    let broker = MockBroker::start().await;
    let settings = broker.settings(Security::default());
    let other_client = BrokerClient::new(broker.address.clone(), settings.clone());
    send(&other_client).await.unwrap();
    let pool = BrokerPool::new(settings);
    pool.fetch_metadata(TIMEOUT, TIMEOUT).await.unwrap();
    broker.take_requests();

    broker.on_next(Metadata, Action::RespondWithError(ResponseError::RebootstrapRequired));
    pool.fetch_metadata(TIMEOUT, TIMEOUT).await.unwrap();
    // Connection 3 goes to the bootstrap address, and connection 4 to the address that it advertises.
    let expected = [(2, Metadata), (3, ApiVersions), (3, Metadata), (4, ApiVersions), (4, Metadata)];
    assert_eq!(broker.take_requests(), expected);

    send(&other_client).await.unwrap();
    assert_eq!(broker.take_requests(), [(5, ApiVersions), (5, ListGroups)]);
}

#[tokio::test]
async fn a_failed_bootstrap_keeps_the_cause_of_the_brokers_error() {
    let broker = MockBroker::start().await;
    broker.on_next(SaslHandshake, Action::RespondWithError(ResponseError::IllegalSaslState));
    let result = BrokerPool::new(broker.settings(with_password())).fetch_metadata(TIMEOUT, TIMEOUT).await;
    assert_eq!(causes(result.map(drop)), [ErrorCause::AuthenticationFailed, ErrorCause::SaslNotOffered]);
}
