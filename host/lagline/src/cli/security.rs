//! The flags for TLS and sign-in to Kafka, and what they come to.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use lagline_files::{NamedFile, Secret, TlsFiles};
use lagline_kafka::security::{
    self, ClientCredentials, Kerberos, KerberosSettings, PasswordMechanism, Proof, SignIn, TokenSource, Tokens,
};

use super::values;

#[derive(Args)]
pub struct Tls {
    /// Use TLS to the brokers. The other --tls flags need it, or --tls.enabled=false to have them ignored
    #[arg(id = "tls.enabled", long = "tls.enabled")]
    enabled: bool,
    /// PEM certificates to trust instead of the system's, or a folder of .crt and .pem files
    #[arg(id = "tls.ca-file", long = "tls.ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// A PEM client certificate, for mutual TLS
    #[arg(id = "tls.cert-file", long = "tls.cert-file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The client certificate's PEM key
    #[arg(id = "tls.key-file", long = "tls.key-file", value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The name that every broker's certificate must have, instead of the broker's own
    #[arg(long = "tls.server-name", value_name = "NAME")]
    server_name: Option<String>,
    /// Accept any certificate from a broker
    #[arg(long = "tls.insecure-skip-tls-verify")]
    skip_verify: bool,
}

#[derive(Args)]
pub struct Sasl {
    /// Authenticate to the brokers. The other --sasl flags need it, or --sasl.enabled=false to have them ignored
    #[arg(id = "sasl.enabled", long = "sasl.enabled")]
    enabled: bool,
    /// plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi. Kafka's spellings work too
    #[arg(
        long = "sasl.mechanism",
        value_name = "NAME",
        default_value = "plain",
        ignore_case = true,
        hide_possible_values = true
    )]
    mechanism: Mechanism,
    /// The user, the OAuth client id, or the Kerberos principal
    #[arg(long = "sasl.username", value_name = "NAME")]
    username: Option<String>,
    /// The password, or the OAuth client secret
    #[arg(long = "sasl.password", value_name = "SECRET")]
    password: Option<String>,
    /// A file that holds it
    #[arg(long = "sasl.password-file", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// Where to get tokens with client credentials
    #[arg(long = "sasl.oauthbearer-token-url", value_name = "URL")]
    token_url: Option<String>,
    /// The scopes to ask for
    #[arg(long = "sasl.oauthbearer-scopes", value_name = "LIST")]
    scopes: Vec<String>,
    /// A file that holds a token. It beats the URL
    #[arg(long = "sasl.oauthbearer-token-file", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Sent with the token, such as Confluent Cloud's logicalCluster and identityPoolId
    #[arg(long = "sasl.oauthbearer-extensions", value_name = "NAME=VALUE", value_parser = values::extension)]
    extensions: Vec<(String, String)>,
    /// The cluster's region, for awsiam
    #[arg(long = "sasl.aws-region", value_name = "REGION")]
    aws_region: Option<String>,
    /// The brokers' Kerberos service
    #[arg(long = "sasl.service-name", value_name = "NAME", default_value = "kafka")]
    service_name: String,
    /// The Kerberos realm, unless the principal or the configuration gives it
    #[arg(long = "sasl.realm", value_name = "REALM")]
    realm: Option<String>,
    /// Kerberos's configuration, instead of the system's
    #[arg(long = "sasl.kerberos-config-path", value_name = "FILE")]
    kerberos_config: Option<PathBuf>,
    /// A keytab. With neither this nor a password, the ticket cache is used
    #[arg(long = "sasl.keytab-path", value_name = "FILE")]
    keytab: Option<PathBuf>,
    /// keytabAuth uses the keytab even if there is a password. Any other word uses the password
    #[arg(long = "sasl.kerberos-auth-type", value_name = "TYPE")]
    kerberos_auth_type: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Mechanism {
    Plain,
    #[value(aliases = ["scram-sha-256", "scram_sha_256"])]
    ScramSha256,
    #[value(aliases = ["scram-sha-512", "scram_sha_512"])]
    ScramSha512,
    #[value(alias = "oauth")]
    Oauthbearer,
    #[value(aliases = ["aws_msk_iam", "aws-msk-iam"])]
    Awsiam,
    #[value(alias = "kerberos")]
    Gssapi,
}

/// From `flag` or from `flag`-file. The file must be readable now.
pub fn secret(flag: &str, text: &Option<String>, file: &Option<PathBuf>) -> anyhow::Result<Option<Secret>> {
    ensure!(text.is_none() || file.is_none(), "{flag} and {flag}-file are both given: keep one");
    let file = file.as_ref().map(|path| Secret::File(NamedFile::new(&format!("{flag}-file"), path)));
    file.as_ref().map(Secret::read).transpose()?;
    Ok(file.or(text.clone().map(Secret::Text)))
}

/// `prefix` is what the flags have before `.cert-file` and `.key-file`.
pub fn identity(
    prefix: &str,
    certificate: Option<&Path>,
    key: Option<&Path>,
) -> anyhow::Result<Option<(NamedFile, NamedFile)>> {
    ensure!(certificate.is_some() == key.is_some(), "{prefix}.cert-file and {prefix}.key-file must both be given");
    let named = |suffix, path| NamedFile::new(&format!("{prefix}.{suffix}"), path);
    Ok(certificate.zip(key).map(|(certificate, key)| (named("cert-file", certificate), named("key-file", key))))
}

impl Tls {
    pub fn build(&self) -> anyhow::Result<Option<security::Tls>> {
        if !self.enabled {
            return Ok(None);
        }
        let (certificate, key) = (self.cert_file.as_deref(), self.key_file.as_deref());
        // kafka_exporter's Helm chart names both, whether or not its secret has them.
        let any_exists = certificate.into_iter().chain(key).any(Path::exists);
        if !any_exists && certificate.or(key).is_some() {
            tracing::warn!("--tls.cert-file and --tls.key-file do not exist, so lagline shows no client certificate");
        }
        let identity = if any_exists { identity("--tls", certificate, key)? } else { None };
        let files = TlsFiles { ca: self.ca_file.as_ref().map(|path| NamedFile::new("--tls.ca-file", path)), identity };
        Ok(Some(security::Tls::new(files, self.server_name.clone(), self.skip_verify)?))
    }
}

impl Sasl {
    pub fn uses_kerberos(&self) -> bool {
        self.enabled && self.mechanism == Mechanism::Gssapi
    }

    pub fn build(&self) -> anyhow::Result<Option<SignIn>> {
        let with_password =
            |mechanism| self.account().map(|(username, password)| SignIn::Password { mechanism, username, password });
        let with_tokens = |source| SignIn::Token(Box::new(Tokens::new(source, self.extensions.clone())));
        Ok(Some(match self.mechanism {
            _ if !self.enabled => return Ok(None),
            Mechanism::Plain => with_password(PasswordMechanism::Plain)?,
            Mechanism::ScramSha256 => with_password(PasswordMechanism::ScramSha256)?,
            Mechanism::ScramSha512 => with_password(PasswordMechanism::ScramSha512)?,
            Mechanism::Oauthbearer => with_tokens(self.oauth()?),
            Mechanism::Awsiam => {
                let is_sound = |it: &String| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
                let region = self.aws_region.as_ref().map(|it| it.to_ascii_lowercase()).filter(is_sound);
                let region = region.context("--sasl.aws-region: expected the cluster's region, such as eu-west-1")?;
                with_tokens(TokenSource::AwsIam { region })
            }
            Mechanism::Gssapi => SignIn::Kerberos(Kerberos::new(self.kerberos()?)),
        }))
    }

    fn password(&self) -> anyhow::Result<Option<Secret>> {
        secret("--sasl.password", &self.password, &self.password_file)
    }

    fn account(&self) -> anyhow::Result<(String, Secret)> {
        let account = self.username.clone().zip(self.password()?);
        account.context("--sasl.enabled: give --sasl.username, and --sasl.password or --sasl.password-file")
    }

    fn oauth(&self) -> anyhow::Result<TokenSource> {
        if let Some(file) = secret("--sasl.oauthbearer-token", &None, &self.token_file)? {
            return Ok(TokenSource::File(file));
        }
        let missing =
            "--sasl.mechanism=oauthbearer: give --sasl.oauthbearer-token-url or --sasl.oauthbearer-token-file";
        let (url, (id, secret)) = (self.token_url.as_ref().context(missing)?, self.account()?);
        let client =
            ClientCredentials::new(url, id, secret, self.scopes.iter().map(|it| it.trim().to_owned()).collect());
        client.map(TokenSource::ClientCredentials).map_err(|why| anyhow!("--sasl.oauthbearer-token-url: {why}"))
    }

    pub fn kerberos(&self) -> anyhow::Result<KerberosSettings> {
        ensure!(
            KerberosSettings::IS_BUILT_IN,
            "--sasl.mechanism=gssapi: this lagline was built without its `kerberos` feature"
        );
        let readable = |flag, path: &PathBuf| {
            std::fs::File::open(path).map(|_| path.clone()).with_context(|| format!("{flag}: {}", path.display()))
        };
        let wants_keytab = self.kerberos_auth_type.as_ref().map(|it| it.eq_ignore_ascii_case("keytabAuth"));
        let proof = match (wants_keytab, &self.keytab, self.password()?) {
            (Some(true), Some(keytab), _) | (None, Some(keytab), None) => {
                Proof::Keytab(readable("--sasl.keytab-path", keytab)?)
            }
            (Some(true), None, _) => bail!("--sasl.kerberos-auth-type=keytabAuth: give --sasl.keytab-path"),
            (None, None, None) => Proof::TicketCache,
            _ => Proof::Password(self.account()?.1),
        };
        let principal = self.username.as_ref().map(|name| match &self.realm {
            Some(realm) if !name.contains('@') => format!("{name}@{realm}"),
            _ => name.clone(),
        });
        ensure!(
            principal.is_some() || proof == Proof::TicketCache,
            "--sasl.keytab-path: give the principal in --sasl.username"
        );
        let config = self.kerberos_config.as_ref().map(|path| readable("--sasl.kerberos-config-path", path));
        Ok(KerberosSettings { service: self.service_name.clone(), principal, proof, config: config.transpose()? })
    }
}
