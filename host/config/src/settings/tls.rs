//! The settings for TLS to the brokers.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use clap::Args;
use lagline_files::{NamedFile, TlsFiles};
use lagline_kafka::security::{self, TlsError};

use super::credentials::certificate_and_key;

#[derive(Args)]
pub struct Tls {
    /// Connect to the brokers with TLS. The other --tls flags need this flag, or --tls.enabled=false to be ignored
    #[arg(id = "tls.enabled", long = "tls.enabled")]
    enabled: bool,
    /// The CA certificates to trust for brokers instead of the system's: a PEM file, or a folder of .crt and .pem files
    #[arg(id = "tls.ca-file", long = "tls.ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The PEM client certificate for mutual TLS with the brokers
    #[arg(id = "tls.cert-file", long = "tls.cert-file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The PEM private key of --tls.cert-file
    #[arg(id = "tls.key-file", long = "tls.key-file", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The name to verify in every broker's certificate, instead of that broker's host name
    #[arg(long = "tls.server-name", value_name = "NAME")]
    server_name: Option<String>,
    /// Accept any certificate from a broker, without verifying it
    #[arg(long = "tls.insecure-skip-tls-verify")]
    skip_verify: bool,
}

impl Tls {
    /// Reads the certificates. Returns `None` if TLS is off.
    pub fn build(&self) -> anyhow::Result<Option<security::Tls>> {
        if !self.enabled {
            return Ok(None);
        }
        let ca = self.ca_file.as_ref().map(|path| NamedFile::new("--tls.ca-file", path));
        let files = TlsFiles { ca, identity: self.client_certificate()? };
        match security::Tls::new(files, self.server_name.clone(), self.skip_verify) {
            Ok(tls) => Ok(Some(tls)),
            Err(TlsError::File(error)) => Err(error.into()),
            Err(error @ TlsError::InvalidServerName) => Err(anyhow!("--tls.server-name: {error}")),
            Err(error @ TlsError::Provider(_)) => Err(anyhow!("--tls.enabled: {error}")),
        }
    }

    fn client_certificate(&self) -> anyhow::Result<Option<(NamedFile, NamedFile)>> {
        let certificate = self.cert_file.as_deref();
        let key = self.key_file.as_deref();
        if certificate.is_some_and(Path::exists) || key.is_some_and(Path::exists) {
            return certificate_and_key("--tls", certificate, key);
        }
        // kafka_exporter's Helm chart names both files, whether or not its secret has them.
        if certificate.is_some() || key.is_some() {
            tracing::warn!("--tls.cert-file and --tls.key-file do not exist, so lagline sends no client certificate");
        }
        Ok(None)
    }
}
