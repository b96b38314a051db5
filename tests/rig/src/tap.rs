//! A loopback proxy in front of each broker. It records requests, and delays, holds, cuts or rewrites exchanges.
//!
//! It tells clients apart by their client id, so tests that share a cluster do not disturb each other.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use crate::DelayLine;
use crate::wire::{read_frame, write_frame};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub broker: i32,
    pub api: ApiKey,
    pub version: i16,
    /// The next request had arrived before this one was answered.
    pub pipelined: bool,
    pub connected_at: Instant,
    /// For how long its connection had carried nothing.
    pub idle: Duration,
}

pub enum Act {
    Pass,
    /// Half of it each way.
    Delay(Duration),
    /// No answer, until the rule says otherwise.
    Hold,
    Cut,
    /// Cuts the connection after half of the answer.
    CutShort,
    /// Changes the answer's bytes, after its size.
    Garble(Box<dyn FnOnce(Bytes) -> Bytes>),
    /// Is shown the request's bytes, which then pass.
    Inspect(Box<dyn FnOnce(Bytes)>),
    /// Answers the request's bytes in the broker's place.
    Answer(Box<dyn FnOnce(Bytes) -> Bytes>),
}

impl Act {
    pub fn answer<R: kafka_protocol::protocol::Request>(
        request: Request,
        answer: impl FnOnce(R) -> R::Response + 'static,
    ) -> Self {
        Self::Answer(Box::new(move |mut frame| {
            let version = request.version;
            let asked = RequestHeader::decode(&mut frame, R::header_version(version)).unwrap();
            let (response, mut frame) = (answer(R::decode(&mut frame, version).unwrap()), BytesMut::new());
            let header = ResponseHeader::default().with_correlation_id(asked.correlation_id);
            header
                .encode(&mut frame, R::Response::header_version(version))
                .and_then(|()| response.encode(&mut frame, version))
                .unwrap();
            frame.freeze()
        }))
    }

    pub fn inspect<R: kafka_protocol::protocol::Request>(request: Request, look: impl FnOnce(R) + 'static) -> Self {
        Self::Inspect(Box::new(move |mut frame| {
            RequestHeader::decode(&mut frame, R::header_version(request.version)).unwrap();
            look(R::decode(&mut frame, request.version).unwrap());
        }))
    }

    /// Changes the broker's real answer to `request`.
    pub fn rewrite<R: Decodable + Encodable + HeaderVersion>(
        request: Request,
        change: impl FnOnce(&mut R) + 'static,
    ) -> Self {
        Self::Garble(Box::new(move |mut frame| {
            let (version, header_version) = (request.version, R::header_version(request.version));
            let header = ResponseHeader::decode(&mut frame, header_version).unwrap();
            let mut response = R::decode(&mut frame, version).unwrap();
            change(&mut response);
            let mut frame = BytesMut::new();
            header.encode(&mut frame, header_version).and_then(|()| response.encode(&mut frame, version)).unwrap();
            frame.freeze()
        }))
    }
}

type Rule = Box<dyn FnMut(Request) -> Act + Send>;

#[derive(Default)]
struct Seen {
    requests: Vec<Request>,
    rule: Option<Rule>,
}

/// The traffic of one client id.
#[derive(Clone, Default)]
pub struct Line(Arc<Mutex<Seen>>);

impl Line {
    /// Decides about each request from now on.
    pub fn rule(&self, rule: impl FnMut(Request) -> Act + Send + 'static) {
        self.0.lock().unwrap().rule = Some(Box::new(rule));
    }

    pub fn restore(&self) {
        self.rule(|_| Act::Pass);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.0.lock().unwrap().requests.clone()
    }

    fn act(&self, request: Request) -> Act {
        self.0.lock().unwrap().rule.as_mut().map_or(Act::Pass, |rule| rule(request))
    }
}

#[derive(Clone, Default)]
pub struct Tap {
    addresses: Vec<String>,
    lines: Arc<Mutex<HashMap<String, Line>>>,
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
                    let (tap, broker) = (tap.clone(), broker.clone());
                    thread::spawn(move || tap.relay(client, id, &broker));
                }
            });
        }
        tap
    }

    pub fn address(&self, broker: i32) -> &str {
        &self.addresses[broker as usize - 1]
    }

    pub fn line(&self, client_id: &str) -> Line {
        self.lines.lock().unwrap().entry(client_id.to_owned()).or_default().clone()
    }

    /// All connections from now on go through this line instead, and no rule sees them.
    pub fn delay_all(&self, round_trip: Duration) -> Arc<DelayLine> {
        self.delay_line.lock().unwrap().insert(Arc::new(DelayLine::new(round_trip))).clone()
    }

    /// One exchange at a time, as a broker takes them.
    fn relay(&self, client: TcpStream, id: i32, address: &str) -> io::Result<()> {
        let mut broker = TcpStream::connect(address)?;
        broker.set_nodelay(true)?;
        client.set_nodelay(true)?;
        let delay_line = self.delay_line.lock().unwrap().clone();
        if let Some(line) = delay_line {
            line.relay(&client, &broker);
            return Ok(());
        }
        let mut from_client = BufReader::with_capacity(1 << 20, &client);
        let connected_at = Instant::now();
        loop {
            let idle_since = Instant::now();
            let frame = read_frame(&mut from_client)?;
            let header = RequestHeader::decode(&mut frame.clone(), 1).unwrap();
            let line = self.line(header.client_id.as_deref().unwrap_or_default());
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
            line.0.lock().unwrap().requests.push(request);

            let mut act = line.act(request);
            while matches!(act, Act::Hold) {
                thread::sleep(Duration::from_millis(20));
                act = line.act(request);
            }
            if let Act::Inspect(look) = act {
                look(frame.clone());
                act = Act::Pass;
            }
            let each_way = match act {
                Act::Cut => return Ok(()),
                Act::Answer(answer) => {
                    write_frame(&mut &client, &answer(frame))?;
                    continue;
                }
                Act::Delay(round_trip) => round_trip / 2,
                _ => Duration::ZERO,
            };
            thread::sleep(each_way);
            write_frame(&mut broker, &frame)?;
            let answer = read_frame(&mut broker)?;
            thread::sleep(each_way);
            if matches!(act, Act::CutShort) {
                return (&client)
                    .write_all(&[&(answer.len() as u32).to_be_bytes(), &answer[..answer.len() / 2]].concat());
            }
            write_frame(&mut &client, &if let Act::Garble(change) = act { change(answer) } else { answer })?;
        }
    }
}
