//! The settings for SASL authentication to the brokers.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use lagline_files::Secret;
use lagline_kafka::security::{
    self, ClientCredentials, Kerberos, KerberosCredentials, KerberosSettings, PasswordMechanism, TokenProvider,
    TokenSource,
};

use super::credentials;
use crate::values;

#[derive(Args)]
pub struct Sasl {
    /// Authenticate to the brokers with SASL. The other --sasl flags need this flag, or --sasl.enabled=false to be ignored
    #[arg(id = "sasl.enabled", long = "sasl.enabled")]
    enabled: bool,
    /// The SASL mechanism: plain, scram-sha256, scram-sha512, oauthbearer, awsiam or gssapi. Kafka's spellings, such as SCRAM-SHA-512, work too
    #[arg(long = "sasl.mechanism", value_name = "NAME", default_value = "plain")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    mechanism: Mechanism,
    /// The SASL user name, the OAuth client id, or the Kerberos principal
    #[arg(long = "sasl.username", value_name = "NAME")]
    username: Option<String>,
    /// The SASL password, the OAuth client secret, or the Kerberos password
    #[arg(long = "sasl.password", value_name = "SECRET", value_parser = values::secret)]
    password: Option<Secret>,
    /// A file that holds the value for --sasl.password
    #[arg(long = "sasl.password-file", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// The OAuth token endpoint, which lagline calls with the client credentials grant
    #[arg(long = "sasl.oauthbearer-token-url", value_name = "URL")]
    token_url: Option<String>,
    /// The OAuth scopes to request from the token endpoint
    #[arg(long = "sasl.oauthbearer-scopes", value_name = "LIST", value_delimiter = ',')]
    scopes: Vec<String>,
    /// A file that holds an OAuth token. This flag overrides --sasl.oauthbearer-token-url
    #[arg(long = "sasl.oauthbearer-token-file", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// SASL extensions to send with the OAuth token, such as Confluent Cloud's logicalCluster and identityPoolId
    #[arg(long = "sasl.oauthbearer-extensions", value_name = "NAME=VALUE", value_delimiter = ',')]
    #[arg(value_parser = values::oauth_extension)]
    extensions: Vec<(String, String)>,
    /// The AWS region of the MSK cluster, for the awsiam mechanism
    #[arg(long = "sasl.aws-region", value_name = "REGION")]
    aws_region: Option<String>,
    /// The Kerberos service name of the brokers
    #[arg(long = "sasl.service-name", value_name = "NAME", default_value = "kafka")]
    service_name: String,
    /// The Kerberos realm, if neither the principal nor the Kerberos configuration gives one
    #[arg(long = "sasl.realm", value_name = "REALM")]
    realm: Option<String>,
    /// The krb5.conf to use instead of the system's
    #[arg(long = "sasl.kerberos-config-path", value_name = "FILE")]
    kerberos_config: Option<PathBuf>,
    /// The Kerberos keytab. With neither a keytab nor a password, lagline uses the ticket cache
    #[arg(long = "sasl.keytab-path", value_name = "FILE")]
    keytab: Option<PathBuf>,
    /// Which Kerberos credential to use: keytabAuth means the keytab, and any other word means the password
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

impl Sasl {
    pub fn uses_kerberos(&self) -> bool {
        self.enabled && self.mechanism == Mechanism::Gssapi
    }

    /// Reads the secrets. Returns `None` if SASL is off.
    pub fn build(&self) -> anyhow::Result<Option<security::Sasl>> {
        if !self.enabled {
            return Ok(None);
        }
        Ok(Some(match self.mechanism {
            Mechanism::Plain => self.with_password(PasswordMechanism::Plain)?,
            Mechanism::ScramSha256 => self.with_password(PasswordMechanism::ScramSha256)?,
            Mechanism::ScramSha512 => self.with_password(PasswordMechanism::ScramSha512)?,
            Mechanism::Oauthbearer => self.with_tokens(self.oauth_source()?),
            Mechanism::Awsiam => self.with_tokens(self.aws_source()?),
            Mechanism::Gssapi => security::Sasl::Kerberos(Kerberos::new(self.kerberos()?)),
        }))
    }

    fn with_password(&self, mechanism: PasswordMechanism) -> anyhow::Result<security::Sasl> {
        let (username, password) = self.username_and_password()?;
        Ok(security::Sasl::Password { mechanism, username, password })
    }

    fn with_tokens(&self, source: TokenSource) -> security::Sasl {
        security::Sasl::Token(Box::new(TokenProvider::new(source, self.extensions.clone())))
    }

    fn password(&self) -> anyhow::Result<Option<Secret>> {
        credentials::secret("--sasl.password", self.password.as_ref(), self.password_file.as_deref())
    }

    fn username_and_password(&self) -> anyhow::Result<(String, Secret)> {
        let both = self.username.clone().zip(self.password()?);
        both.context("--sasl.enabled: give --sasl.username, and --sasl.password or --sasl.password-file")
    }

    fn oauth_source(&self) -> anyhow::Result<TokenSource> {
        if let Some(path) = &self.token_file {
            return Ok(TokenSource::File(credentials::secret_file("--sasl.oauthbearer-token-file", path)?));
        }
        let Some(url) = &self.token_url else {
            bail!("--sasl.mechanism=oauthbearer: give --sasl.oauthbearer-token-url or --sasl.oauthbearer-token-file");
        };
        let (client_id, client_secret) = self.username_and_password()?;
        let scopes = self.scopes.iter().map(|scope| scope.trim().to_owned()).collect();
        let client = ClientCredentials::new(url, client_id, client_secret, scopes)
            .map_err(|error| anyhow!("--sasl.oauthbearer-token-url: {error}"))?;
        Ok(TokenSource::ClientCredentials(client))
    }

    fn aws_source(&self) -> anyhow::Result<TokenSource> {
        match &self.aws_region {
            Some(region) if region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') => {
                Ok(TokenSource::AwsIam { region: region.to_ascii_lowercase() })
            }
            _ => bail!("--sasl.aws-region: expected the cluster's region, such as eu-west-1"),
        }
    }

    pub(crate) fn kerberos(&self) -> anyhow::Result<KerberosSettings> {
        ensure!(
            KerberosSettings::IS_BUILT_IN,
            "--sasl.mechanism=gssapi: this lagline was built without its `kerberos` feature"
        );
        let credentials = self.kerberos_credentials()?;
        let principal = self.username.as_ref().map(|name| match &self.realm {
            Some(realm) if !name.contains('@') => format!("{name}@{realm}"),
            _ => name.clone(),
        });
        ensure!(
            principal.is_some() || credentials == KerberosCredentials::TicketCache,
            "--sasl.keytab-path: give the principal in --sasl.username"
        );
        let config = self.kerberos_config.clone();
        if let Some(path) = &config {
            check_readable("--sasl.kerberos-config-path", path)?;
        }
        Ok(KerberosSettings { service: self.service_name.clone(), principal, credentials, config })
    }

    fn kerberos_credentials(&self) -> anyhow::Result<KerberosCredentials> {
        let has_password = self.password()?.is_some();
        let uses_password = match &self.kerberos_auth_type {
            Some(auth_type) => !auth_type.eq_ignore_ascii_case("keytabAuth"),
            None => has_password,
        };
        if uses_password {
            let (_, password) = self.username_and_password()?;
            return Ok(KerberosCredentials::Password(password));
        }
        if let Some(keytab) = &self.keytab {
            check_readable("--sasl.keytab-path", keytab)?;
            return Ok(KerberosCredentials::Keytab(keytab.clone()));
        }
        ensure!(self.kerberos_auth_type.is_none(), "--sasl.kerberos-auth-type=keytabAuth: give --sasl.keytab-path");
        Ok(KerberosCredentials::TicketCache)
    }
}

fn check_readable(flag: &str, path: &Path) -> anyhow::Result<()> {
    std::fs::File::open(path).with_context(|| format!("{flag}: {}", path.display()))?;
    Ok(())
}
