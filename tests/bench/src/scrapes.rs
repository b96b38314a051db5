//! Compares a scrape of an unchanged snapshot with serving the same bytes from a static buffer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use lagline_rig::{Kafka, Lagline, http_get};

use crate::measure::{logged_cycle, median_ms, scrape, timed};

const SAMPLES: usize = 100;
const SCRAPERS: usize = 50;

pub fn run(kafka: &Kafka) {
    let line = kafka.tap.delay_all(Default::default());
    let lagline = Lagline::start(&[&format!("--kafka.server={}", kafka.tap.address(1)), "--collect.interval=1h"], &[]);
    _ = logged_cycle(&lagline, 1);
    println!(
        "\n| Unchanged snapshot | Size | lagline | Static buffer | Ratio | {SCRAPERS} scrapers at once add |\n|---|---|---|---|---|---|"
    );
    for encoding in ["gzip", "identity"] {
        let body = lagline.get("/metrics", &[("accept-encoding", encoding)]).into_body();
        let megabytes = body.len() as f64 / 1e6;
        let url = serve_for_ever(body);
        let alternating =
            (0..SAMPLES).map(|_| (scrape(&lagline, encoding).0, timed(|| http_get(&url, &[]).unwrap()).0));
        let (own, baseline): (Vec<_>, Vec<_>) = alternating.unzip();
        let own = median_ms(own);
        let baseline = median_ms(baseline);

        // Resets the peak to what is resident now.
        std::fs::write(format!("/proc/{}/clear_refs", lagline.process.id()), "5").unwrap();
        let memory = lagline.process.peak_megabytes();
        let [requests, _] = line.counts();
        thread::scope(|scope| {
            (0..SCRAPERS).for_each(|_| _ = scope.spawn(|| (0..5).for_each(|_| _ = scrape(&lagline, encoding))))
        });
        let memory = lagline.process.peak_megabytes() - memory;
        let requests = line.counts()[0] - requests;
        println!(
            "| {encoding} | {megabytes:.1} MB | {own:.2} ms | {baseline:.2} ms | {:.2} | {memory:.1} MB, {requests} requests |",
            own / baseline
        );
    }
}

/// Serves `body` until the process ends, and returns the URL.
fn serve_for_ever(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let response = [format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len()).into_bytes(), body].concat();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            _ = client.set_nodelay(true).and_then(|()| client.write_all(&response));
        }
    });
    url
}
