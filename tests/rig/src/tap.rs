//! The tap is a loopback proxy in front of each broker. It records requests, and can delay, hold, cut or rewrite
//! responses.
//!
//! The tap tells clients apart by their client id, so tests that share a cluster do not disturb each other.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use crate::connection::{read_frame, write_frame};
use crate::delay_line::DelayLine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub broker: i32,
    pub api: ApiKey,
    pub version: i16,
    /// Whether the client sent its next request without waiting for the response to this one.
    pub pipelined: bool,
    pub connected_at: Instant,
    /// How long the connection had been idle before this request.
    pub idle: Duration,
}

pub enum Action {
    Pass,
    /// Delays the request and the response by half of this time each.
    Delay(Duration),
    /// Holds the request back until the rule returns another action.
    Hold,
    Cut,
    /// Closes the connection after half of the response.
    CutShort,
    /// Changes the bytes of the response that follow its size prefix.
    Garble(Box<dyn FnOnce(Bytes) -> Bytes>),
    /// Shows the request's bytes to a function, and then forwards them.
    Inspect(Box<dyn FnOnce(Bytes)>),
    /// Responds to the request in the broker's place.
    Respond(Box<dyn FnOnce(Bytes) -> Bytes>),
}

impl Action {
    pub fn respond<R: kafka_protocol::protocol::Request>(
        request: Request,
        handler: impl FnOnce(R) -> R::Response + 'static,
    ) -> Self {
        Self::Respond(Box::new(move |mut frame| {
            let version = request.version;
            let request_header = RequestHeader::decode(&mut frame, R::header_version(version)).unwrap();
            let response = handler(R::decode(&mut frame, version).unwrap());
            let mut frame = BytesMut::new();
            let header = ResponseHeader::default().with_correlation_id(request_header.correlation_id);
            header
                .encode(&mut frame, R::Response::header_version(version))
                .and_then(|()| response.encode(&mut frame, version))
                .unwrap();
            frame.freeze()
        }))
    }

    pub fn inspect<R: kafka_protocol::protocol::Request>(request: Request, inspect: impl FnOnce(R) + 'static) -> Self {
        Self::Inspect(Box::new(move |mut frame| {
            RequestHeader::decode(&mut frame, R::header_version(request.version)).unwrap();
            inspect(R::decode(&mut frame, request.version).unwrap());
        }))
    }

    /// Changes the broker's real response to `request`.
    pub fn rewrite<R: Decodable + Encodable + HeaderVersion>(
        request: Request,
        change: impl FnOnce(&mut R) + 'static,
    ) -> Self {
        Self::Garble(Box::new(move |mut frame| {
            let version = request.version;
            let header_version = R::header_version(request.version);
            let header = ResponseHeader::decode(&mut frame, header_version).unwrap();
            let mut response = R::decode(&mut frame, version).unwrap();
            change(&mut response);
            let mut frame = BytesMut::new();
            header.encode(&mut frame, header_version).and_then(|()| response.encode(&mut frame, version)).unwrap();
            frame.freeze()
        }))
    }
}

type Rule = Box<dyn FnMut(Request) -> Action + Send>;

#[derive(Default)]
struct ClientState {
    requests: Vec<Request>,
    rule: Option<Rule>,
}

/// The recorded requests and the current rule of one client id.
#[derive(Clone, Default)]
pub struct TappedClient(Arc<Mutex<ClientState>>);

impl TappedClient {
    /// Sets the rule that chooses an action for each later request.
    pub fn rule(&self, rule: impl FnMut(Request) -> Action + Send + 'static) {
        self.0.lock().unwrap().rule = Some(Box::new(rule));
    }

    pub fn restore(&self) {
        self.rule(|_| Action::Pass);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.0.lock().unwrap().requests.clone()
    }

    fn action(&self, request: Request) -> Action {
        self.0.lock().unwrap().rule.as_mut().map_or(Action::Pass, |rule| rule(request))
    }
}

#[derive(Clone, Default)]
pub struct Tap {
    addresses: Vec<String>,
    clients: Arc<Mutex<HashMap<String, TappedClient>>>,
    delay_line: Arc<Mutex<Option<Arc<DelayLine>>>>,
}

impl Tap {
    pub(crate) fn start(brokers: &[String]) -> Self {
        let mut tap = Self::default();
        for (id, broker) in (1..).zip(brokers.iter().cloned()) {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            tap.addresses.push(listener.local_addr().unwrap().to_string());
            let tap = tap.clone();
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let tap = tap.clone();
                    let broker = broker.clone();
                    thread::spawn(move || tap.relay(client, id, &broker));
                }
            });
        }
        tap
    }

    pub fn address(&self, broker: i32) -> &str {
        &self.addresses[broker as usize - 1]
    }

    pub fn client(&self, client_id: &str) -> TappedClient {
        self.clients.lock().unwrap().entry(client_id.to_owned()).or_default().clone()
    }

    /// Sends all new connections through a delay line, where no rule sees their requests.
    pub fn delay_all(&self, round_trip: Duration) -> Arc<DelayLine> {
        self.delay_line.lock().unwrap().insert(Arc::new(DelayLine::new(round_trip))).clone()
    }

    /// Relays one request and its response at a time, which is how a broker handles a connection.
    fn relay(&self, client: TcpStream, id: i32, address: &str) -> io::Result<()> {
        let mut broker = TcpStream::connect(address)?;
        broker.set_nodelay(true)?;
        client.set_nodelay(true)?;
        let delay_line = self.delay_line.lock().unwrap().clone();
        if let Some(delay_line) = delay_line {
            delay_line.relay(&client, &broker);
            return Ok(());
        }
        let mut from_client = BufReader::with_capacity(1 << 20, &client);
        let connected_at = Instant::now();
        loop {
            let idle_since = Instant::now();
            let frame = read_frame(&mut from_client)?;
            let header = RequestHeader::decode(&mut frame.clone(), 1).unwrap();
            let tapped_client = self.client(header.client_id.as_deref().unwrap_or_default());
            // `kafka-protocol` has no name for a streams group's requests.
            let (Ok(api), version) = (header.request_api_key.try_into(), header.request_api_version) else {
                write_frame(&mut broker, &frame)?;
                write_frame(&mut &client, &read_frame(&mut broker)?)?;
                continue;
            };
            let request = Request {
                broker: id,
                api,
                version,
                pipelined: !from_client.buffer().is_empty(),
                connected_at,
                idle: idle_since.elapsed(),
            };
            tapped_client.0.lock().unwrap().requests.push(request);

            let mut action = tapped_client.action(request);
            while matches!(action, Action::Hold) {
                thread::sleep(Duration::from_millis(20));
                action = tapped_client.action(request);
            }
            if let Action::Inspect(inspect) = action {
                inspect(frame.clone());
                action = Action::Pass;
            }
            let each_way = match action {
                Action::Cut => return Ok(()),
                Action::Respond(respond) => {
                    write_frame(&mut &client, &respond(frame))?;
                    continue;
                }
                Action::Delay(round_trip) => round_trip / 2,
                _ => Duration::ZERO,
            };
            thread::sleep(each_way);
            write_frame(&mut broker, &frame)?;
            let response = read_frame(&mut broker)?;
            thread::sleep(each_way);
            if matches!(action, Action::CutShort) {
                return (&client)
                    .write_all(&[&(response.len() as u32).to_be_bytes(), &response[..response.len() / 2]].concat());
            }
            write_frame(&mut &client, &if let Action::Garble(change) = action { change(response) } else { response })?;
        }
    }
}
