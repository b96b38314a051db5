//! Runs a real OpenTelemetry Collector with default limits, which writes what it receives to a file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::paths::cached;
use crate::ports::free_address;
use crate::process::Process;
use crate::prometheus::Prometheus;
use crate::scrape::Labels;
use crate::wait::wait_until;

pub struct Collector {
    pub process: Process,
    grpc: String,
    http: String,
    received: BufReader<File>,
    folder: TempDir,
}

#[derive(Clone, Debug)]
pub struct OtlpPoint {
    pub metric: String,
    pub attributes: Labels,
    pub value: f64,
}

impl Collector {
    /// `tls` is the receiver's `tls` block, or null.
    pub fn start(tls: Value) -> Self {
        Self::start_with(tls, |_| {})
    }

    /// Starts a Collector that also writes the metrics to Prometheus, with underscores for the dots in their names.
    pub fn forwarding_to(prometheus: &Prometheus) -> Self {
        Self::start_with(Value::Null, |config| {
            config["exporters"]["prometheusremotewrite"] = json!({
                "endpoint": format!("http://{}/api/v1/write", prometheus.address),
                "translation_strategy": "UnderscoreEscapingWithoutSuffixes",
            });
            config["service"]["pipelines"]["metrics"]["exporters"] = json!(["file", "prometheusremotewrite"]);
        })
    }

    /// Starts a Collector that decodes the metrics and encodes them again, as if to pass them on, and keeps none.
    pub fn discarding() -> Self {
        Self::start_with(Value::Null, |config| {
            config["exporters"]["file/nowhere"] = json!({ "path": "/dev/null", "format": "proto" });
            config["service"]["pipelines"]["metrics"]["exporters"] = json!(["file/nowhere"]);
        })
    }

    fn start_with(tls: Value, adjust: impl FnOnce(&mut Value)) -> Self {
        let grpc = free_address();
        let http = free_address();
        let folder = tempfile::tempdir().unwrap();
        let listener = |address: &str| match &tls {
            Value::Null => json!({ "endpoint": address }),
            tls => json!({ "endpoint": address, "tls": tls }),
        };
        let mut config = json!({
            "receivers": { "otlp": { "protocols": { "grpc": listener(&grpc), "http": listener(&http) } } },
            "exporters": { "file": { "path": "received.jsonl", "flush_interval": "100ms" }, "file/logs": { "path": "logs.jsonl", "flush_interval": "100ms" } },
            "service": {
                "telemetry": { "metrics": { "level": "none" } },
                "pipelines": { "metrics": { "receivers": ["otlp"], "exporters": ["file"] }, "logs": { "receivers": ["otlp"], "exporters": ["file/logs"] } },
            },
        });
        adjust(&mut config);
        File::create(folder.path().join("received.jsonl")).unwrap();
        std::fs::write(folder.path().join("config.yaml"), config.to_string()).unwrap();
        let mut process =
            Process::start(cached("bin/otelcol"), |command| command.current_dir(&folder).arg("--config=config.yaml"));
        process.wait_until_serving("the Collector", || {
            [&grpc, &http].iter().all(|address| TcpStream::connect(address).is_ok())
        });
        let received = BufReader::new(File::open(folder.path().join("received.jsonl")).unwrap());
        Self { process, grpc, http, received, folder }
    }

    /// Returns the address for `protocol`, which is a value of `--otlp.protocol`.
    pub fn address(&self, protocol: &str) -> &str {
        if protocol == "grpc" { &self.grpc } else { &self.http }
    }

    /// Waits for the next request, and returns its resource's attributes and its metrics.
    pub fn next_request(&mut self) -> (Labels, Vec<Value>) {
        let mut line = String::new();
        wait_until("an OTLP request", || self.received.read_line(&mut line).is_ok() && line.ends_with('\n'));
        let mut request: Value = serde_json::from_str(&line).unwrap();
        let resource = &mut request["resourceMetrics"][0];
        let Value::Array(metrics) = resource["scopeMetrics"][0]["metrics"].take() else { panic!("no metrics: {line}") };
        (attributes(&resource["resource"]), metrics)
    }

    /// Returns each log record so far as one map of its attributes, its resource's attributes, and its body under
    /// `body`.
    pub fn logs(&self) -> Vec<Labels> {
        let text = std::fs::read_to_string(self.folder.path().join("logs.jsonl")).unwrap();
        let requests = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let records = requests.flat_map(|request| {
            let resource = &request["resourceLogs"][0];
            let records = resource["scopeLogs"][0]["logRecords"].as_array().unwrap().iter().map(|record| {
                let body = ("body".to_owned(), record["body"]["stringValue"].as_str().unwrap().to_owned());
                attributes(record).into_iter().chain(attributes(&resource["resource"])).chain([body]).collect()
            });
            Vec::from_iter(records)
        });
        records.collect()
    }

    /// Stops the Collector, and returns how many points it received in total and for `metric`.
    pub fn count_points(&mut self, metric: &str) -> [usize; 2] {
        self.process.signal("TERM");
        self.process.wait();
        let requests = (&mut self.received).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        requests.fold([0; 2], |[all, of_metric], request| {
            let metrics = request["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap();
            let points = Vec::from_iter(metrics.iter().flat_map(points));
            [all + points.len(), of_metric + points.iter().filter(|point| point.metric == metric).count()]
        })
    }

    /// Forgets the requests received so far.
    pub fn skip_received(&mut self) {
        let mut rest = Vec::new();
        self.received.read_to_end(&mut rest).unwrap();
        let unfinished = rest.iter().rev().take_while(|&&byte| byte != b'\n').count();
        self.received.seek_relative(-(unfinished as i64)).unwrap();
    }

    /// Waits for the next request, and returns its points.
    pub fn next_points(&mut self) -> Vec<OtlpPoint> {
        self.next_request().1.iter().flat_map(points).collect()
    }

    /// Returns all the points of the next complete push. A push starts with `lagline.up`, and ends where the next
    /// starts, so the call after this one skips that push.
    pub fn next_push(&mut self) -> Vec<OtlpPoint> {
        let mut push = Vec::new();
        loop {
            let (_, metrics) = self.next_request();
            let starts_a_push = metrics.iter().any(|metric| metric["name"] == "lagline.up");
            if starts_a_push && !push.is_empty() {
                return push;
            }
            if starts_a_push || !push.is_empty() {
                push.extend(metrics.iter().flat_map(points));
            }
        }
    }
}

fn attributes(owner: &Value) -> Labels {
    let attributes = owner["attributes"].as_array().into_iter().flatten().map(|attribute| {
        // The value's only field is named after its type. Integers are encoded as strings.
        let value = attribute["value"].as_object().unwrap().values().next().unwrap();
        (attribute["key"].as_str().unwrap().to_owned(), value.as_str().map_or(value.to_string(), str::to_owned))
    });
    attributes.collect()
}

/// Returns a metric's points, except those that flag a series as ended. The value of a histogram's point is its count.
fn points(metric: &Value) -> impl Iterator<Item = OtlpPoint> {
    let data = metric.get("gauge").or(metric.get("histogram")).unwrap_or(&metric["sum"]);
    data["dataPoints"].as_array().unwrap().iter().filter(|point| point["flags"] != 1).map(|point| {
        // JSON has integers of 64 bits, and infinity, only as strings.
        let text = point["asInt"].as_str().or(point["count"].as_str()).or(point["asDouble"].as_str());
        OtlpPoint {
            metric: metric["name"].as_str().unwrap().to_owned(),
            attributes: attributes(point),
            value: text.map_or_else(|| point["asDouble"].as_f64().unwrap(), |text| text.parse().unwrap()),
        }
    })
}
