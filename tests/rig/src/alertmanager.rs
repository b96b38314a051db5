//! Runs a real Alertmanager, unclustered, that notifies one webhook without delay.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::http_get;
use crate::process::Process;

pub struct Alertmanager {
    address: String,
    _process: Process,
    _folder: TempDir,
}

impl Alertmanager {
    pub fn start(address: &str, webhook: &str) -> Self {
        Self::start_with(address, webhook, &json!({}))
    }

    /// `web_config` is Alertmanager's web configuration, which can turn on TLS.
    pub fn start_with(address: &str, webhook: &str, web_config: &Value) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let config = json!({
            "route": { "receiver": "test", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s" },
            "receivers": [{ "name": "test", "webhook_configs": [{ "url": webhook }] }],
        });
        std::fs::write(folder.path().join("config.yml"), config.to_string()).unwrap();
        std::fs::write(folder.path().join("web.yml"), web_config.to_string()).unwrap();
        let mut process = Process::start("alertmanager", |alertmanager| {
            alertmanager.current_dir(&folder).args([
                "--config.file=config.yml",
                "--storage.path=data",
                "--web.config.file=web.yml",
            ]);
            alertmanager.args(["--cluster.listen-address=", &format!("--web.listen-address={address}")])
        });
        let ready = format!("http://{address}/-/ready");
        process.wait_until_serving("Alertmanager", || {
            // A TLS listener responds to plain HTTP with 400.
            http_get(&ready, &[]).is_some_and(|response| [200, 400].contains(&response.status().as_u16()))
        });
        Self { address: address.to_owned(), _process: process, _folder: folder }
    }

    /// Returns the alerts that are firing.
    pub fn alerts(&self) -> Vec<Value> {
        serde_json::from_slice(http_get(&format!("http://{}/api/v2/alerts", self.address), &[]).unwrap().body())
            .unwrap()
    }
}
