//! Tests the release archive in a root that has only glibc and CA certificates. `RIG_INSTALLED` names a binary to pack
//! instead of the built one.

use std::path::{Path, PathBuf};

use lagline_rig::{Lagline, built, free_address};

use crate::secured_broker::{CLIENTS, SecuredCase, file, server};
use crate::tls_server::shell;

/// A container runtime provides /proc and /dev too. The mounts end with the process.
const IN_ROOT: &str =
    r#"mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev" && exec unshare --root="$0" "$@""#;

#[test]
fn the_archived_binary_needs_only_glibc_to_report_lag_over_tls_with_a_bundled_plugin() {
    let secured = SecuredCase::new("packed");
    let root = tempfile::tempdir().unwrap();
    let binary = std::env::var_os("RIG_INSTALLED").map_or(built("lagline"), PathBuf::from);
    let script = format!(
        r#"'{}/../../release/archive' . '{}'
        sha256sum --check ./*.sha256 && tar -xzf ./*.tar.gz --strip-components=1
        test -f LICENSE -a -f completions/_lagline -a -f examples/helm/lagline/Chart.yaml
        cp -L --parents $(ldd lagline | grep -oE '/[^ ]*/(ld-linux[^/ ]*|lib(c|m)\.so\.6)') .
        mkdir -p proc dev etc/ssl/certs && cp '{}' etc/ssl/certs/ca-certificates.crt
        echo 'topics: [set: {{tier: gold}}]' > relabel.yaml"#,
        env!("CARGO_MANIFEST_DIR"),
        binary.display(),
        file("broker-ca.pem")
    );
    shell(root.path(), &script);

    for client in CLIENTS {
        let enter = ["--map-root-user", "--mount", "/bin/sh", "-c", IN_ROOT, root.path().to_str().unwrap(), "/lagline"];
        let flags =
            [&server("TLS"), "--tls.enabled", client, "--plugin=relabel=relabel.yaml", "--group.filter=^packed-"];
        let arguments = [&enter[..], &flags, &["--collect.interval=1s"]].concat();
        let lagline =
            Lagline::start_from(Path::new("unshare"), free_address(), &arguments, &[("PATH", "/usr/bin:/bin")]);
        lagline.scrape_until("the lag", |scrape| {
            scrape.get("kafka_consumergroup_lag", &[("consumergroup", &secured.1), ("tier", "gold")]) == Some(6.0)
        });
        assert_eq!(lagline.get("/", &[]).headers()["content-type"], "text/html; charset=utf-8");
    }
}
