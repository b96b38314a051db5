//! The real lagline binary.

use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::{Process, Scrape, built, free_address, http_get, wait_for};

pub struct Lagline {
    pub process: Process,
    pub address: String,
}

impl Lagline {
    /// It sees no variables but `environment`.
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
        let mut process = Process::start(program, |lagline| {
            lagline.env_clear().envs(environment.iter().copied());
            lagline.args(arguments.iter().map(AsRef::as_ref)).arg(format!("--web.listen-address={address}"))
        });
        process.wait_until_serving("lagline", || http_get(&format!("http://{address}/healthz"), &[]).is_some());
        Self { process, address }
    }

    /// Runs the shell commands in `preamble` first, to set limits or to redirect its output.
    pub fn start_after(preamble: &str, arguments: &[impl AsRef<str>]) -> Self {
        let script = format!("{preamble}\nexec \"$0\" \"$@\"");
        let program = built("lagline");
        let mut all = vec!["-c", &script, program.to_str().unwrap()];
        all.extend(arguments.iter().map(AsRef::as_ref));
        Self::start_from(Path::new("/bin/sh"), free_address(), &all, &[])
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> ureq::http::Response<Vec<u8>> {
        http_get(&format!("http://{}{path}", self.address), headers).expect("lagline does not answer")
    }

    pub fn status(&self, path: &str) -> u16 {
        self.get(path, &[]).status().as_u16()
    }

    /// `path` follows `/api/v1/`.
    pub fn api(&self, path: &str) -> (u16, Value) {
        let response = self.get(&format!("/api/v1/{path}"), &[]);
        (response.status().as_u16(), serde_json::from_slice(response.body()).unwrap())
    }

    #[track_caller]
    pub fn api_until(&self, path: &str, mut condition: impl FnMut(&Value) -> bool) -> Value {
        wait_for(path, || Some(self.api(path)).filter(|(status, answer)| *status == 200 && condition(answer))).1
    }

    pub fn alerts(&self) -> Vec<Value> {
        serde_json::from_value(self.api("alerts").1["alerts"].take()).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, part: &str) {
        wait_for(part, || self.process.log().contains(part).then_some(()));
    }

    /// With gzip, as Prometheus asks.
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

    /// A scrape after `count` more cycles have ended.
    pub fn after_cycles(&self, count: u32) -> Scrape {
        let cycles = |scrape: &Scrape| scrape.one("lagline_cycles_total").unwrap();
        let target = cycles(&self.scrape()) + f64::from(count);
        self.scrape_until("more cycles", |scrape| cycles(scrape) >= target)
    }

    /// A scrape after a cycle that began later than this call.
    pub fn fresh(&self) -> Scrape {
        self.after_cycles(2)
    }
}
