//! Follows the plugin guide from a new Python plugin, through a real registry, to a running lagline.

use std::path::Path;

use lagline_rig::{Process, free_address, http_get};

use crate::Case;
use crate::plugin_authoring::{GUIDE, shell};

/// The registry that the guide's commands name.
const GUIDE_REGISTRY: &str = "registry.example.com";
/// The user `author` with the password `secret`, for the registry and for Docker's credentials file.
const HTPASSWD: &str = "author:$2b$04$abcdefghijklmnopqrstuu2r9OfJnfCsdneAXAGHnS4UpFFP8WIrW";
const DOCKER_AUTH: &str = "YXV0aG9yOnNlY3JldA==";

fn start_registry(folder: &Path, address: &str) -> Process {
    std::fs::write(folder.join("htpasswd"), HTPASSWD).unwrap();
    let config = format!(
        "version: 0.1\nstorage: {{filesystem: {{rootdirectory: blobs}}}}\nhttp: {{addr: '{address}'}}
auth: {{htpasswd: {{realm: plugins, path: htpasswd}}}}"
    );
    std::fs::write(folder.join("registry.yaml"), config).unwrap();
    let mut registry =
        Process::start("docker-registry", |registry| registry.current_dir(folder).args(["serve", "registry.yaml"]));
    registry.wait_until_serving("the registry", || http_get(&format!("http://{address}/v2/"), &[]).is_some());
    registry
}

#[test]
fn a_python_source_goes_through_a_registry_to_a_running_lagline() {
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().to_str().unwrap();
    let address = free_address();
    let registry = start_registry(home.path(), &address);
    let credentials = serde_json::json!({ "auths": { &address: { "auth": DOCKER_AUTH } } });
    std::fs::write(home.path().join("config.json"), credentials.to_string()).unwrap();
    let run = |script: &str| shell(home.path(), &home, &format!("export DOCKER_CONFIG={folder}\n{script}"));

    let blocks = GUIDE.split("```").filter(|block| block.contains("--kind source") || block.contains("plugin push"));
    let commands =
        blocks.flat_map(str::lines).filter(|line| line.starts_with("lagline plugin ") || line.starts_with("cd "));
    let (succeeded, printed) = run(&Vec::from_iter(commands).join("\n").replace(GUIDE_REGISTRY, &address));
    assert!(succeeded, "{printed}");
    let by_digest = printed.lines().last().unwrap();
    let (repository, digest) = by_digest.split_once("@sha256:").unwrap();
    let by_tag = format!("{repository}:1.0");

    let case = Case::new("shipped").topic(&[200, 100]);
    std::fs::write(home.path().join("offsets.json"), r#"{"shipped": {"0": 120, "1": 95}}"#).unwrap();
    let serves_lag = |reference: &str| {
        let flags = [
            &*format!("--plugin={reference}"),
            &format!("--plugin.input=export=offsets=file:{folder}/offsets.json"),
            "--group.filter=^nightly",
        ];
        let lagline = case.lagline_with(&flags, &[("DOCKER_CONFIG", folder), ("XDG_CACHE_HOME", folder)]);
        lagline.scrape_until("the lag", |scrape| scrape.lags("nightly-export") == [Some(80.0), Some(5.0)]);
    };
    serves_lag(by_digest);
    serves_lag(&by_tag);

    let is_refused = |preamble: &str, reference: &str, message: &str| {
        let (succeeded, printed) =
            run(&format!("{preamble} lagline check --offline --kafka.server={} --plugin={reference}", case.direct));
        assert!(!succeeded && printed.contains(message) && !printed.contains(DOCKER_AUTH), "{printed}");
    };
    let no_cache = "LAGLINE_PLUGIN_CACHE_DIR=";
    is_refused("", &format!("{repository}@sha256:{}", "0".repeat(64)), "manifest unknown");
    is_refused(&format!("{no_cache} DOCKER_CONFIG=/nonexistent"), by_digest, "docker login");
    // The registry does not check what it has stored, so it serves the changed plugin under the old digest.
    let stored = "blobs/docker/registry/v2/blobs/sha256";
    let change_plugin =
        format!("printf X | dd of=$(find {stored} -size +1M) bs=1 seek=999 conv=notrunc 2> /dev/null; {no_cache}");
    is_refused(&change_plugin, by_digest, "does not have the digest");
    let change_manifest = format!("echo >> {stored}/{}/{digest}/data; {no_cache}", &digest[..2]);
    is_refused(&change_manifest, by_digest, "digest");

    drop(registry);
    serves_lag(by_digest);
    serves_lag(&by_tag);
    is_refused(no_cache, by_digest, "the registry cannot be reached");
}
