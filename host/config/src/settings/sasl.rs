//! The settings for SASL authentication to the brokers.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueEnum};
use lagline_files::{NamedFile, Secret, TlsFiles, TlsInput};
use lagline_kafka::Address;
use lagline_kafka::security::{
    self, AwsRole, AwsSettings, ClientCredentials, Kerberos, KerberosCredentials, KerberosSettings, PasswordMechanism,
    TokenProvider, TokenSource,
};

use crate::credentials;
use crate::property_origins::Origins;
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
    /// An OAuth token, instead of --sasl.oauthbearer-token-file
    #[arg(long = "sasl.oauthbearer-token", value_name = "SECRET", value_parser = values::secret)]
    token: Option<Secret>,
    /// The CA certificates to trust for the token endpoint instead of the system's: a PEM file, or a PKCS12 or JKS trust store
    #[arg(long = "sasl.oauthbearer-ca-file", value_name = "FILE")]
    token_ca_file: Option<PathBuf>,
    /// The password of the trust store in --sasl.oauthbearer-ca-file
    #[arg(long = "sasl.oauthbearer-ca-password", value_name = "SECRET", value_parser = values::secret)]
    token_ca_password: Option<Secret>,
    /// SASL extensions to send with the OAuth token, such as Confluent Cloud's logicalCluster and identityPoolId
    #[arg(long = "sasl.oauthbearer-extensions", value_name = "NAME=VALUE", value_delimiter = ',')]
    #[arg(value_parser = values::oauth_extension)]
    extensions: Vec<(String, String)>,
    /// The AWS region of the MSK cluster, for the awsiam mechanism. By default the region in the brokers' host names, or else AWS_REGION
    #[arg(long = "sasl.aws-region", value_name = "REGION")]
    aws_region: Option<String>,
    /// The profile to take AWS credentials from, instead of the default provider chain
    #[arg(long = "sasl.aws-profile", value_name = "NAME")]
    aws_profile: Option<String>,
    /// An IAM role to assume for the connections to MSK
    #[arg(long = "sasl.aws-role-arn", value_name = "ARN")]
    aws_role: Option<String>,
    /// The session name for --sasl.aws-role-arn
    #[arg(long = "sasl.aws-role-session-name", value_name = "NAME", default_value = "lagline")]
    aws_session_name: String,
    /// The external id for --sasl.aws-role-arn
    #[arg(long = "sasl.aws-role-external-id", value_name = "ID")]
    aws_external_id: Option<String>,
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
    /// The Kerberos ticket cache to use without a keytab or password, instead of the user's
    #[arg(long = "sasl.kerberos-ticket-cache", value_name = "FILE")]
    ticket_cache: Option<PathBuf>,
    /// Which Kerberos credential to use: keytabAuth means the keytab, and any other word means the password
    #[arg(long = "sasl.kerberos-auth-type", value_name = "TYPE")]
    kerberos_auth_type: Option<String>,
    #[arg(skip)]
    pub(super) origins: Origins,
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
            Mechanism::Gssapi => {
                let settings = self.kerberos()?;
                KerberosSettings::check_library().map_err(anyhow::Error::msg).context("cannot use Kerberos")?;
                security::Sasl::Kerberos(Kerberos::new(settings))
            }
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
        let in_properties = if self.origins.has("sasl.enabled") { "put them in sasl.jaas.config, or " } else { "" };
        both.with_context(|| {
            format!(
                "{}: the user name or password is missing: {in_properties}give --sasl.username, and --sasl.password or \
                 --sasl.password-file",
                self.origins.of("sasl.enabled")
            )
        })
    }

    fn oauth_source(&self) -> anyhow::Result<TokenSource> {
        if let Some(token) =
            credentials::secret("--sasl.oauthbearer-token", self.token.as_ref(), self.token_file.as_deref())?
        {
            return Ok(TokenSource::Given(token));
        }
        let Some(url) = &self.token_url else {
            bail!("--sasl.mechanism=oauthbearer: give --sasl.oauthbearer-token-url or --sasl.oauthbearer-token-file");
        };
        let password = credentials::store_password(
            &self.origins,
            "sasl.oauthbearer-ca-password",
            self.token_ca_password.as_ref(),
            None,
        )?;
        let ca =
            self.token_ca_file.as_ref().map(|path| NamedFile::new(&self.origins.of("sasl.oauthbearer-ca-file"), path));
        let tls = TlsFiles { ca: ca.map(|file| TlsInput::from(file).with_password(password)), identity: None };
        let scopes = self.scopes.iter().map(|scope| scope.trim().to_owned()).collect();
        let setting = self.origins.of("sasl.oauthbearer-token-url");
        Ok(TokenSource::ClientCredentials(ClientCredentials::new(
            &setting,
            url,
            tls,
            self.username_and_password()?,
            scopes,
        )?))
    }

    /// An MSK broker's host name ends in `kafka.REGION.amazonaws.com`, or the same with `kafka-serverless`.
    pub(crate) fn take_aws_region_from(&mut self, servers: &[Address]) {
        let region_of = |server: &Address| {
            let name = server.to_string().to_ascii_lowercase();
            let (service, region) = name.split_once(".amazonaws.com")?.0.rsplit_once('.')?;
            (service.ends_with(".kafka") || service.ends_with(".kafka-serverless")).then(|| region.to_owned())
        };
        self.aws_region = servers.iter().find_map(region_of).or(self.aws_region.take());
    }

    fn aws_source(&self) -> anyhow::Result<TokenSource> {
        let is_region = |region: &&String| region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let region = self.aws_region.as_ref().filter(is_region);
        let region = region.context("--sasl.aws-region: expected the cluster's region, such as eu-west-1")?;
        let role = self.aws_role.clone().map(|arn| AwsRole {
            arn,
            session_name: self.aws_session_name.clone(),
            external_id: self.aws_external_id.clone(),
        });
        Ok(TokenSource::AwsIam(AwsSettings {
            region: region.to_ascii_lowercase(),
            profile: self.aws_profile.clone(),
            role,
        }))
    }

    pub(crate) fn kerberos(&self) -> anyhow::Result<KerberosSettings> {
        let credentials = self.kerberos_credentials()?;
        let principal = self.username.as_ref().map(|name| match &self.realm {
            Some(realm) if !name.contains('@') => format!("{name}@{realm}"),
            _ => name.clone(),
        });
        ensure!(
            principal.is_some() || matches!(credentials, KerberosCredentials::TicketCache(_)),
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
            check_readable(&self.origins.of("sasl.keytab-path"), keytab)?;
            return Ok(KerberosCredentials::Keytab(keytab.clone()));
        }
        ensure!(self.kerberos_auth_type.is_none(), "--sasl.kerberos-auth-type=keytabAuth: give --sasl.keytab-path");
        Ok(KerberosCredentials::TicketCache(self.ticket_cache.clone()))
    }
}

fn check_readable(flag: &str, path: &Path) -> anyhow::Result<()> {
    std::fs::File::open(path).with_context(|| format!("{flag}: {}", path.display()))?;
    Ok(())
}
