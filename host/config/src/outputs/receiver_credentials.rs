//! The tokens, headers and certificates of the alert receivers.
//!
//! Each value names its receiver, so that one receiver's secret is never sent to another.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use clap::Args;
use http::{HeaderMap, HeaderName, HeaderValue};
use lagline_files::{NamedFile, Secret, TlsFiles};
use lagline_sinks::alerts::Credentials;

use crate::credentials::{certificate_and_key, secret};
use crate::values::{ReceiverFile, SecretPair};

/// The members of an Alertmanager cluster share their credentials, unless a member has its own.
const ALL_ALERTMANAGERS: &str = "alertmanager";

#[derive(Args)]
pub struct ReceiverCredentials {
    /// A bearer token for an alert receiver. RECEIVER is alertmanager for every Alertmanager, webhook for the first webhook, webhook-2 for the second, and so on
    #[arg(long = "alerts.bearer-token", value_name = "RECEIVER=SECRET")]
    receiver_tokens: Vec<SecretPair>,
    /// A file that holds an alert receiver's bearer token, and is read again for each request
    #[arg(long = "alerts.bearer-token-file", value_name = "RECEIVER=FILE")]
    receiver_token_files: Vec<ReceiverFile>,
    /// A header to send to an alert receiver, such as alertmanager=X-Scope-OrgID=shop. Repeatable
    #[arg(long = "alerts.header", value_name = "RECEIVER=NAME=VALUE")]
    receiver_headers: Vec<SecretPair>,
    /// The PEM CA certificates to trust for an alert receiver, instead of the system's
    #[arg(long = "alerts.tls.ca-file", value_name = "RECEIVER=FILE")]
    receiver_ca_files: Vec<ReceiverFile>,
    /// The PEM client certificate for mutual TLS with an alert receiver
    #[arg(long = "alerts.tls.cert-file", value_name = "RECEIVER=FILE")]
    receiver_cert_files: Vec<ReceiverFile>,
    /// The PEM private key of --alerts.tls.cert-file
    #[arg(long = "alerts.tls.key-file", value_name = "RECEIVER=FILE")]
    receiver_key_files: Vec<ReceiverFile>,
}

impl ReceiverCredentials {
    pub fn for_receivers(&self, names: &[String]) -> anyhow::Result<BTreeMap<String, Credentials>> {
        // Without receivers there is nothing to protect, and a replay removes them.
        if !names.is_empty() {
            self.check_names(names)?;
        }
        names.iter().map(|name| Ok((name.clone(), self.for_receiver(name)?))).collect()
    }

    /// The error does not quote the name, which is a part of the secret if the user has left the name out.
    fn check_names(&self, names: &[String]) -> anyhow::Result<()> {
        let of_pairs = |pairs: &[SecretPair]| pairs.iter().all(|pair| names.contains(&pair.key));
        let of_files = |files: &[ReceiverFile]| files.iter().all(|file| names.contains(&file.receiver));
        for (flag, are_known) in [
            ("bearer-token", of_pairs(&self.receiver_tokens)),
            ("bearer-token-file", of_files(&self.receiver_token_files)),
            ("header", of_pairs(&self.receiver_headers)),
            ("tls.ca-file", of_files(&self.receiver_ca_files)),
            ("tls.cert-file", of_files(&self.receiver_cert_files)),
            ("tls.key-file", of_files(&self.receiver_key_files)),
        ] {
            ensure!(
                are_known,
                "--alerts.{flag}: start the value with a receiver and =; the receivers are {}",
                names.join(", ")
            );
        }
        Ok(())
    }

    fn for_receiver(&self, name: &str) -> anyhow::Result<Credentials> {
        // From the most general name to the most specific.
        let names = if name.starts_with(ALL_ALERTMANAGERS) { vec![ALL_ALERTMANAGERS, name] } else { vec![name] };
        let mut bearer_token = None;
        let mut headers = HeaderMap::new();
        for name in &names {
            let token = self.receiver_tokens.iter().rfind(|pair| pair.key == *name);
            let token = token.map(|pair| Secret::Text(pair.value.clone()));
            let file = last_file(&self.receiver_token_files, &[name]);
            bearer_token = secret("--alerts.bearer-token", token.as_ref(), file)?.or(bearer_token);
            for pair in self.receiver_headers.iter().filter(|pair| pair.key == *name) {
                let header = parse_header(&pair.value);
                let (name, value) =
                    header.context("--alerts.header: expected RECEIVER=NAME=VALUE, valid in an HTTP header")?;
                headers.insert(name, value);
            }
        }
        let ca =
            last_file(&self.receiver_ca_files, &names).map(|path| NamedFile::new("--alerts.tls.ca-file", path).into());
        let (certificate, key) =
            (last_file(&self.receiver_cert_files, &names), last_file(&self.receiver_key_files, &names));
        let tls = TlsFiles { ca, identity: certificate_and_key("--alerts.tls", certificate, key)? };
        Ok(Credentials { bearer_token, headers, tls })
    }
}

/// The file for the last of `names` that has one.
fn last_file<'a>(files: &'a [ReceiverFile], names: &[&str]) -> Option<&'a Path> {
    names.iter().rev().find_map(|name| Some(files.iter().rfind(|file| file.receiver == *name)?.path.as_path()))
}

fn parse_header(text: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once('=')?;
    let mut value = HeaderValue::from_bytes(value.trim().as_bytes()).ok()?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}
