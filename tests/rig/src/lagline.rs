//! Runs the real lagline binary, and reads its metrics, API and log.

use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;
use tempfile::TempDir;

use crate::http::http_get;
use crate::paths::built;
use crate::ports::free_address;
use crate::process::Process;
use crate::scrape::Scrape;
use crate::wait::wait_for;

pub struct Lagline {
    pub process: Process,
    pub address: String,
    _state_home: Option<TempDir>,
}

impl Lagline {
    /// Starts lagline with no environment variables except `environment`, and an empty `XDG_STATE_HOME` of its own
    /// unless `environment` gives one.
    pub fn start(arguments: &[impl AsRef<str>], environment: &[(&str, &str)]) -> Self {
        Self::start_on(free_address(), arguments, environment)
    }

    pub fn start_on(address: String, arguments: &[impl AsRef<str>], environment: &[(&str, &str)]) -> Self {
        Self::start_from(&built("lagline"), address, arguments, environment)
    }

    pub fn start_from(
        program: &Path,
        address: String,
        arguments: &[impl AsRef<str>],
        environment: &[(&str, &str)],
    ) -> Self {
        let state_home = tempfile::tempdir().unwrap();
        let mut process = Process::start(program, |lagline| {
            lagline.env_clear().env("XDG_STATE_HOME", state_home.path()).envs(environment.iter().copied());
            lagline.args(arguments.iter().map(AsRef::as_ref)).arg(format!("--web.listen-address={address}"))
        });
        process.wait_until_serving("lagline", || http_get(&format!("http://{address}/healthz"), &[]).is_some());
        Self { process, address, _state_home: Some(state_home) }
    }

    /// Wraps a lagline that the caller has started in its own way.
    pub fn running(process: Process, address: String) -> Self {
        Self { process, address, _state_home: None }
    }

    /// Starts lagline after the shell commands in `preamble`, which can set limits or redirect the output.
    pub fn start_after(preamble: &str, arguments: &[impl AsRef<str>]) -> Self {
        let script = format!("{preamble}\nexec \"$0\" \"$@\"");
        let program = built("lagline");
        let mut all = vec!["-c", &script, program.to_str().unwrap()];
        all.extend(arguments.iter().map(AsRef::as_ref));
        Self::start_from(Path::new("/bin/sh"), free_address(), &all, &[])
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> ureq::http::Response<Vec<u8>> {
        http_get(&format!("http://{}{path}", self.address), headers).expect("lagline does not respond")
    }

    pub fn status(&self, path: &str) -> u16 {
        self.get(path, &[]).status().as_u16()
    }

    /// Returns the status and the JSON body of `/api/v1/{path}`.
    pub fn api(&self, path: &str) -> (u16, Value) {
        let response = self.get(&format!("/api/v1/{path}"), &[]);
        (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap())
    }

    #[track_caller]
    pub fn api_until(&self, path: &str, mut condition: impl FnMut(&Value) -> bool) -> Value {
        wait_for(path, || Some(self.api(path)).filter(|(status, body)| *status == 200 && condition(body))).1
    }

    pub fn alerts(&self) -> Vec<Value> {
        serde_json::from_value(self.api("alerts").1["alerts"].take()).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, part: &str) {
        wait_for(part, || self.process.log().contains(part).then_some(()));
    }

    /// Scrapes `/metrics` with gzip, as Prometheus does.
    pub fn scrape(&self) -> Scrape {
        let response = self.get("/metrics", &[("accept-encoding", "gzip")]);
        assert_eq!(response.status(), 200);
        let mut text = String::new();
        GzDecoder::new(&response.body()[..]).read_to_string(&mut text).unwrap();
        Scrape::parse(text)
    }

    #[track_caller]
    pub fn scrape_until(&self, what: &str, mut condition: impl FnMut(&Scrape) -> bool) -> Scrape {
        wait_for(what, || Some(self.scrape()).filter(&mut condition))
    }

    /// Returns a scrape from after `count` more cycles have ended.
    pub fn after_cycles(&self, count: u32) -> Scrape {
        let cycles = |scrape: &Scrape| scrape.one("lagline_cycles_total").unwrap();
        let target = cycles(&self.scrape()) + f64::from(count);
        self.scrape_until("more cycles", |scrape| cycles(scrape) >= target)
    }

    /// Returns a scrape of a cycle that began after this call.
    pub fn fresh(&self) -> Scrape {
        self.after_cycles(2)
    }
}
