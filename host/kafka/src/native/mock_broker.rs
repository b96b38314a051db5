//! A scripted broker on the loopback interface, for tests.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::metadata_response::MetadataResponseBroker;
use kafka_protocol::messages::{
    ApiKey, ApiVersionsResponse, ListGroupsResponse, MetadataResponse, ResponseHeader, SaslAuthenticateResponse,
    SaslHandshakeResponse,
};
use kafka_protocol::protocol::Encodable;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::address::Address;
use crate::security::Security;
use crate::settings::{ClientKind, Settings};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(400);
const OFFERED_VERSIONS: [(ApiKey, i16); 5] = [
    (ApiKey::ApiVersions, 0),
    (ApiKey::ListGroups, 0),
    (ApiKey::Metadata, 13),
    (ApiKey::SaslHandshake, 1),
    (ApiKey::SaslAuthenticate, 1),
];

/// What the broker does with a request, instead of responding normally.
#[derive(Clone, Copy)]
pub enum Action {
    Close,
    /// Moves the clock forward by this long, and never responds.
    Stall(Duration),
    RespondWithError(ResponseError),
    RespondWithBytes(&'static [u8]),
}

pub struct MockBroker {
    pub address: Address,
    script: Mutex<VecDeque<(ApiKey, Action)>>,
    /// Each request that arrived, with the number of its connection, counted from 0.
    requests: Mutex<Vec<(usize, ApiKey)>>,
}

/// Moves tokio's clock forward. The clock does not stay paused, because it would then jump to the next timeout whenever
/// the test waits for a socket.
pub async fn advance_clock(duration: Duration) {
    tokio::time::pause();
    // The first poll moves the clock. Awaiting it would let another task try to pause the paused clock.
    _ = pin!(tokio::time::advance(duration)).poll(&mut Context::from_waker(Waker::noop()));
    tokio::time::resume();
    tokio::task::yield_now().await;
}

impl MockBroker {
    pub async fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string().parse().unwrap();
        let broker = Arc::new(Self { address, script: Mutex::default(), requests: Mutex::default() });
        tokio::spawn(broker.clone().accept(listener));
        broker
    }

    pub fn settings(&self, security: Security) -> Arc<Settings> {
        Arc::new(Settings {
            kind: ClientKind::Native,
            bootstrap: vec![self.address.clone()],
            client_id: "test".to_owned(),
            max_response_bytes: 1 << 20,
            security: Arc::new(security),
            properties: Vec::new(),
            on_traffic: Arc::new(|_| {}),
            on_warning: Arc::new(|_| {}),
            rebootstraps: Arc::default(),
        })
    }

    /// Takes `action` on the next request to `api`, after the actions that are already scripted.
    pub fn on_next(&self, api: ApiKey, action: Action) {
        self.script.lock().unwrap().push_back((api, action));
    }

    /// Returns the requests since the last call, each with the number of its connection.
    pub fn take_requests(&self) -> Vec<(usize, ApiKey)> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    async fn accept(self: Arc<Self>, listener: TcpListener) {
        for connection in 0.. {
            let (stream, _) = listener.accept().await.unwrap();
            stream.set_nodelay(true).unwrap();
            tokio::spawn(self.clone().serve(connection, stream));
        }
    }

    async fn serve(self: Arc<Self>, connection: usize, mut stream: TcpStream) -> std::io::Result<()> {
        loop {
            let mut frame = vec![0; stream.read_u32().await? as usize];
            stream.read_exact(&mut frame).await?;
            let mut header = &frame[..];
            let api = ApiKey::try_from(header.get_i16()).unwrap();
            let version = header.get_i16();
            let correlation_id = header.get_i32();
            self.requests.lock().unwrap().push((connection, api));

            let response = match self.take_action(api) {
                None => self.response(api, version, correlation_id, 0),
                Some(Action::RespondWithError(error)) => self.response(api, version, correlation_id, error.code()),
                Some(Action::RespondWithBytes(bytes)) => bytes.to_vec(),
                Some(Action::Close) => return Ok(()),
                Some(Action::Stall(duration)) => {
                    advance_clock(duration).await;
                    continue;
                }
            };
            stream.write_all(&response).await?;
        }
    }

    fn take_action(&self, api: ApiKey) -> Option<Action> {
        let mut script = self.script.lock().unwrap();
        let &(scripted_api, action) = script.front()?;
        if scripted_api != api {
            return None;
        }
        script.pop_front();
        Some(action)
    }

    fn response(&self, api: ApiKey, version: i16, correlation_id: i32, error_code: i16) -> Vec<u8> {
        let mut frame = BytesMut::new();
        let header = ResponseHeader::default().with_correlation_id(correlation_id);
        header.encode(&mut frame, api.response_header_version(version)).unwrap();
        let encoded = match api {
            ApiKey::ApiVersions => {
                let offered = OFFERED_VERSIONS
                    .map(|(api, newest)| ApiVersion::default().with_api_key(api as i16).with_max_version(newest));
                ApiVersionsResponse::default().with_api_keys(offered.into()).encode(&mut frame, version)
            }
            ApiKey::Metadata => {
                let broker = MetadataResponseBroker::default()
                    .with_host(self.address.host.clone().into())
                    .with_port(self.address.port.into());
                let response = MetadataResponse::default().with_brokers(vec![broker]).with_error_code(error_code);
                response.encode(&mut frame, version)
            }
            ApiKey::ListGroups => ListGroupsResponse::default().with_error_code(error_code).encode(&mut frame, version),
            ApiKey::SaslHandshake => {
                SaslHandshakeResponse::default().with_error_code(error_code).encode(&mut frame, version)
            }
            ApiKey::SaslAuthenticate => SaslAuthenticateResponse::default()
                .with_error_code(error_code)
                .with_session_lifetime_ms(SESSION_LIFETIME.as_millis() as i64)
                .encode(&mut frame, version),
            other => panic!("the mock broker does not offer {other:?}"),
        };
        encoded.unwrap();
        [&(frame.len() as u32).to_be_bytes()[..], &frame].concat()
    }
}
