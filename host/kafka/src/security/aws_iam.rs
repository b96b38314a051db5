//! Signs Amazon MSK's IAM token: a presigned URL for `kafka-cluster:Connect`, in Base64.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::profile::ProfileFileCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use lagline_engine::model::KafkaError;
use lagline_files::http_client::causes;
use reqwest::Url;

use super::aws_http::AwsHttpClient;
use super::token::Token;
use crate::errors::{authentication_failed, excerpt};

const TOKEN_LIFETIME: Duration = Duration::from_secs(900);

pub struct AwsSettings {
    pub region: String,
    /// The profile in the AWS configuration files, instead of the default one.
    pub profile: Option<String>,
    pub role: Option<AwsRole>,
}

/// A role to assume with the credentials from the default provider chain.
pub struct AwsRole {
    pub arn: String,
    pub session_name: String,
    pub external_id: Option<String>,
}

#[derive(Default)]
pub struct AwsSigner {
    /// The provider is built for the first token, because building it needs a runtime.
    provider: Option<SharedCredentialsProvider>,
}

impl AwsSigner {
    pub async fn sign_token(&mut self, settings: &AwsSettings) -> Result<Token, KafkaError> {
        let provider = match &mut self.provider {
            Some(provider) => provider,
            None => self.provider.insert(Box::pin(credentials_provider(settings)).await),
        };
        let credentials = provider.provide_credentials().await.map_err(|error| {
            // The outermost error only says that loading failed.
            let reason = causes(error.source().unwrap_or(&error));
            authentication_failed(format!("no AWS credentials: {}: give them as for the AWS CLI", excerpt(&reason)))
        })?;

        let now = SystemTime::now();
        let mut expires = now + TOKEN_LIFETIME;
        if let Some(credentials_expire) = credentials.expiry() {
            expires = expires.min(credentials_expire);
        }
        let url = presign(credentials, &settings.region, now)
            .map_err(|error| authentication_failed(format!("cannot sign the AWS token: {error}")))?;
        Ok(Token { value: BASE64_URL_SAFE_NO_PAD.encode(url.as_str()), expires })
    }
}

async fn credentials_provider(settings: &AwsSettings) -> SharedCredentialsProvider {
    let region = Region::new(settings.region.clone());
    // The `rt-tokio` feature gives the default configuration its timer.
    let config = ProviderConfig::default().with_http_client(AwsHttpClient).with_region(Some(region.clone()));
    let base = match &settings.profile {
        // A named profile must win over credentials in the environment, which come first in the default chain.
        Some(name) => SharedCredentialsProvider::new(
            ProfileFileCredentialsProvider::builder().configure(&config).profile_name(name).build(),
        ),
        None => SharedCredentialsProvider::new(
            DefaultCredentialsChain::builder().configure(config).region(region.clone()).build().await,
        ),
    };
    let Some(role) = &settings.role else { return base };
    let loader = aws_config::defaults(BehaviorVersion::latest()).http_client(AwsHttpClient).region(region);
    let mut builder = AssumeRoleProvider::builder(&role.arn).session_name(&role.session_name);
    if let Some(id) = &role.external_id {
        builder = builder.external_id(id);
    }
    SharedCredentialsProvider::new(builder.configure(&loader.credentials_provider(base).load().await).build().await)
}

fn presign(credentials: Credentials, region: &str, now: SystemTime) -> Result<Url, Box<dyn Error>> {
    let mut url = Url::parse(&format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect"))?;
    let mut settings = SigningSettings::default();
    settings.signature_location = SignatureLocation::QueryParams;
    settings.expires_in = Some(TOKEN_LIFETIME);
    let identity = credentials.into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("kafka-cluster")
        .time(now)
        .settings(settings)
        .build()?;
    let request = SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::Bytes(&[]))?;
    let (signature, _) = sign(request, &params.into())?.into_parts();
    // MSK requires a user agent, outside the signature.
    let user_agent = concat!("lagline/", env!("CARGO_PKG_VERSION"));
    url.query_pairs_mut().extend_pairs(signature.params()).append_pair("User-Agent", user_agent);
    Ok(url)
}
