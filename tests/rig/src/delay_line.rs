//! Adds a round-trip delay to connections, and counts their traffic. Pipelined requests share the delay, as on a
//! network.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::{Duration, Instant};

use crate::connection::{read_frame, write_frame};

const MAX_FRAMES_UNDER_WAY: usize = 10_000;

#[derive(Default)]
pub struct DelayLine {
    round_trip: Duration,
    requests: AtomicU64,
    bytes: AtomicU64,
}

impl DelayLine {
    pub(crate) fn new(round_trip: Duration) -> Self {
        Self { round_trip, ..Self::default() }
    }

    /// Returns the number of requests, and the number of bytes in both directions.
    pub fn counts(&self) -> [u64; 2] {
        [&self.requests, &self.bytes].map(|count| count.load(Ordering::Relaxed))
    }

    pub(crate) fn relay(&self, client: &TcpStream, broker: &TcpStream) {
        thread::scope(|scope| {
            scope.spawn(|| self.carry(client, broker, 1));
            self.carry(broker, client, 0);
        });
    }

    fn carry(&self, from: &TcpStream, mut to: &TcpStream, requests_a_frame: u64) {
        let (under_way, arrivals) = sync_channel::<(Instant, bytes::Bytes)>(MAX_FRAMES_UNDER_WAY);
        thread::scope(|scope| {
            scope.spawn(move || {
                _ = arrivals.into_iter().try_for_each(|(due, frame)| {
                    thread::sleep(due.saturating_duration_since(Instant::now()));
                    write_frame(&mut to, &frame)
                });
                _ = to.shutdown(Shutdown::Both);
            });
            let mut from = io::BufReader::new(from);
            while let Ok(frame) = read_frame(&mut from) {
                self.requests.fetch_add(requests_a_frame, Ordering::Relaxed);
                self.bytes.fetch_add(4 + frame.len() as u64, Ordering::Relaxed);
                _ = under_way.send((Instant::now() + self.round_trip / 2, frame));
            }
            drop(under_way);
        });
    }
}
