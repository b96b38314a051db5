//! Runs a real Prometheus, and promtool's linter.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::http_get;
use crate::ports::free_address;
use crate::process::Process;
use crate::scrape::Labels;

pub struct Prometheus {
    pub(crate) address: String,
    _process: Process,
    _folder: TempDir,
}

impl Prometheus {
    /// Starts a Prometheus that scrapes `targets` as their primary scraper.
    pub fn scraping(targets: &[&str], interval: &str) -> Self {
        Self::scraping_with(targets, interval, json!({ "primary": ["true"] }))
    }

    /// Starts a Prometheus that only receives remote writes.
    pub fn receiving() -> Self {
        Self::scraping(&[], "1m")
    }

    /// Starts a Prometheus whose scrapes have these URL parameters.
    pub fn scraping_with(targets: &[&str], interval: &str, parameters: Value) -> Self {
        let address = free_address();
        let folder = tempfile::tempdir().unwrap();
        let job = json!({
            "job_name": "lagline",
            "scrape_interval": interval,
            "params": parameters,
            "static_configs": [{ "targets": targets }],
        });
        std::fs::write(folder.path().join("config.yml"), json!({ "scrape_configs": [job] }).to_string()).unwrap();
        let mut process = Process::start("prometheus", |prometheus| {
            prometheus.current_dir(&folder).args(["--config.file=config.yml", "--storage.tsdb.path=data"]);
            prometheus.arg("--web.enable-remote-write-receiver").arg(format!("--web.listen-address={address}"))
        });
        let ready = format!("http://{address}/-/ready");
        process.wait_until_serving("Prometheus", || {
            http_get(&ready, &[]).is_some_and(|response| response.status() == 200)
        });
        Self { address, _process: process, _folder: folder }
    }

    /// Returns the result of an instant query, or null if the query fails.
    pub fn query(&self, query: &str) -> Value {
        let query = String::from_iter(query.bytes().map(|byte| format!("%{byte:02x}")));
        let response = http_get(&format!("http://{}/api/v1/query?query={query}", self.address), &[]).unwrap();
        serde_json::from_slice::<Value>(response.body()).unwrap()["data"]["result"].take()
    }

    /// Returns every stored sample of a metric with one series, as a time in Unix seconds and a value.
    pub fn samples(&self, name: &str) -> Vec<(f64, f64)> {
        let result = self.query(&format!("{name}[1d]"));
        let samples = result[0]["values"].as_array().into_iter().flatten();
        samples.map(|sample| (sample[0].as_f64().unwrap(), sample[1].as_str().unwrap().parse().unwrap())).collect()
    }

    /// Returns the current series of a metric, without the labels that Prometheus adds.
    pub fn series(&self, name: &str) -> Vec<(Labels, f64)> {
        let result = self.query(name);
        let series = result.as_array().unwrap().iter().map(|series| {
            let mut labels: Labels = serde_json::from_value(series["metric"].clone()).unwrap();
            labels.retain(|name, _| !["__name__", "instance", "job"].contains(&name.as_str()));
            (labels, series["value"][1].as_str().unwrap().parse().unwrap())
        });
        series.collect()
    }

    /// Returns the findings of `promtool check metrics`.
    pub fn lint(metrics: &str) -> String {
        let mut command = Command::new("promtool");
        command.args(["check", "metrics"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut promtool = command.spawn().expect("promtool is missing: tests/setup gets it");
        promtool.stdin.take().unwrap().write_all(metrics.as_bytes()).unwrap();
        let output = promtool.wait_with_output().unwrap();
        let findings = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), findings.is_empty());
        findings
    }
}
