//! The settings for TLS to the brokers.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail};
use clap::{Args, ValueEnum};
use lagline_files::{NamedFile, Secret, TlsFiles, TlsInput};
use lagline_kafka::security::{self, TlsError, TlsOptions, Verification};

use crate::credentials::store_password;
use crate::property_origins::Origins;
use crate::values::secret;

#[derive(Args)]
pub struct Tls {
    /// Connect to the brokers with TLS. The other --tls flags need this flag, or --tls.enabled=false to be ignored
    #[arg(id = "tls.enabled", long = "tls.enabled")]
    enabled: bool,
    /// The CA certificates to trust for brokers instead of the system's: a PEM file, a PKCS12 or JKS trust store, or a folder of .crt and .pem files
    #[arg(id = "tls.ca-file", long = "tls.ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The CA certificates as PEM text, instead of --tls.ca-file
    #[arg(id = "tls.ca", long = "tls.ca", value_name = "PEM", value_parser = secret)]
    ca: Option<Secret>,
    /// The password of the trust store in --tls.ca-file
    #[arg(long = "tls.ca-password", value_name = "SECRET", value_parser = secret)]
    ca_password: Option<Secret>,
    /// A file that holds the value for --tls.ca-password
    #[arg(long = "tls.ca-password-file", value_name = "FILE")]
    ca_password_file: Option<PathBuf>,
    /// The client certificate for mutual TLS with the brokers: a PEM file, or a PKCS12 or JKS key store
    #[arg(id = "tls.cert-file", long = "tls.cert-file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The client certificate as PEM text, instead of --tls.cert-file
    #[arg(id = "tls.cert", long = "tls.cert", value_name = "PEM", value_parser = secret)]
    cert: Option<Secret>,
    /// The password of the key store in --tls.cert-file
    #[arg(long = "tls.cert-password", value_name = "SECRET", value_parser = secret)]
    cert_password: Option<Secret>,
    /// A file that holds the value for --tls.cert-password
    #[arg(long = "tls.cert-password-file", value_name = "FILE")]
    cert_password_file: Option<PathBuf>,
    /// The client certificate's private key, if --tls.cert-file does not hold it
    #[arg(id = "tls.key-file", long = "tls.key-file", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The private key as PEM text, instead of --tls.key-file
    #[arg(id = "tls.key", long = "tls.key", value_name = "PEM", value_parser = secret)]
    key: Option<Secret>,
    /// The password of an encrypted private key. By default the key store's password
    #[arg(long = "tls.key-password", value_name = "SECRET", value_parser = secret)]
    key_password: Option<Secret>,
    /// A file that holds the value for --tls.key-password
    #[arg(long = "tls.key-password-file", value_name = "FILE")]
    key_password_file: Option<PathBuf>,
    /// The TLS versions that lagline may use with the brokers
    #[arg(long = "tls.versions", value_name = "LIST", default_value = "1.2,1.3", value_delimiter = ',')]
    #[arg(hide_possible_values = true)]
    versions: Vec<Version>,
    /// The name to verify in every broker's certificate, instead of that broker's host name
    #[arg(long = "tls.server-name", value_name = "NAME")]
    server_name: Option<String>,
    /// Accept a broker's certificate for any name, as long as a trusted authority has signed it
    #[arg(long = "tls.insecure-skip-name-check")]
    skip_name_check: bool,
    /// Accept any certificate from a broker, without verifying it
    #[arg(long = "tls.insecure-skip-tls-verify")]
    skip_verify: bool,
    #[arg(skip)]
    pub(super) origins: Origins,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Version {
    #[value(name = "1.2")]
    Tls12,
    #[value(name = "1.3")]
    Tls13,
}

impl Tls {
    /// Reads the certificates. Returns `None` if TLS is off.
    pub fn build(&self) -> anyhow::Result<Option<security::Tls>> {
        if !self.enabled {
            return Ok(None);
        }
        let password = store_password(
            &self.origins,
            "tls.ca-password",
            self.ca_password.as_ref(),
            self.ca_password_file.as_deref(),
        )?;
        let ca = self.input("tls.ca", self.ca.as_ref(), self.ca_file.as_deref())?.map(|ca| ca.with_password(password));
        let options = TlsOptions {
            server_name: self.server_name.clone(),
            verification: match (self.skip_verify, self.skip_name_check) {
                (true, _) => Verification::None,
                (false, true) => Verification::AnyName,
                (false, false) => Verification::Full,
            },
            allows_tls_1_2: self.versions.contains(&Version::Tls12),
            allows_tls_1_3: self.versions.contains(&Version::Tls13),
        };
        match security::Tls::new(TlsFiles { ca, identity: self.client_certificate()? }, options) {
            Ok(tls) => Ok(Some(tls)),
            Err(TlsError::File(error)) => Err(error.into()),
            Err(error @ TlsError::InvalidServerName) => Err(anyhow!("--tls.server-name: {error}")),
            Err(error @ TlsError::Provider(_)) => Err(anyhow!("--tls.enabled: {error}")),
        }
    }

    /// The PEM text in `setting`, or the file in `setting`-file.
    fn input(&self, setting: &str, text: Option<&Secret>, file: Option<&Path>) -> anyhow::Result<Option<TlsInput>> {
        let (text_name, file_name) = (self.origins.of(setting), self.origins.of(&format!("{setting}-file")));
        Ok(match (text, file) {
            (Some(_), Some(_)) => bail!("{text_name} and {file_name} are both given: keep one"),
            (Some(text), None) => Some(TlsInput::from_text(&text_name, &text.read()?)),
            (None, file) => file.map(|path| NamedFile::new(&file_name, path).into()),
        })
    }

    fn client_certificate(&self) -> anyhow::Result<Option<(TlsInput, TlsInput)>> {
        if self.names_only_missing_files() {
            tracing::warn!("--tls.cert-file and --tls.key-file do not exist, so lagline sends no client certificate");
            return Ok(None);
        }
        let key = self.input("tls.key", self.key.as_ref(), self.key_file.as_deref())?;
        let Some(certificate) = self.input("tls.cert", self.cert.as_ref(), self.cert_file.as_deref())? else {
            let Some(key) = key else { return Ok(None) };
            bail!("{}: the key needs its certificate: give --tls.cert-file", key.setting);
        };
        let key = key.unwrap_or_else(|| certificate.clone());
        let (value, file) = (self.cert_password.as_ref(), self.cert_password_file.as_deref());
        let certificate = certificate.with_password(store_password(&self.origins, "tls.cert-password", value, file)?);
        let (value, file) = (self.key_password.as_ref(), self.key_password_file.as_deref());
        Ok(Some((certificate, key.with_password(store_password(&self.origins, "tls.key-password", value, file)?))))
    }

    /// kafka_exporter's Helm chart names both files, whether or not its secret has them.
    fn names_only_missing_files(&self) -> bool {
        let files = [&self.cert_file, &self.key_file];
        let has_password = self.cert_password.is_some() || self.cert_password_file.is_some();
        let is_own_form =
            self.origins.has("tls.cert-file") || self.cert.is_some() || self.key.is_some() || has_password;
        !is_own_form
            && files.iter().any(|file| file.is_some())
            && !files.into_iter().flatten().any(|path| path.exists())
    }
}
