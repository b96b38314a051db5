//! Signs Amazon MSK's IAM token: a presigned URL for `kafka-cluster:Connect`, in Base64.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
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

#[derive(Default)]
pub struct AwsSigner {
    /// The provider chain is built for the first token, because building it needs a runtime.
    chain: Option<Box<DefaultCredentialsChain>>,
}

impl AwsSigner {
    pub async fn sign_token(&mut self, region: &str) -> Result<Token, KafkaError> {
        let chain = match &mut self.chain {
            Some(chain) => chain,
            None => self.chain.insert(Box::new(default_chain(region).await)),
        };
        let credentials = chain.provide_credentials().await.map_err(|error| {
            // The outermost error only says that loading failed.
            let reason = causes(error.source().unwrap_or(&error));
            authentication_failed(format!("no AWS credentials: {}: give them as for the AWS CLI", excerpt(&reason)))
        })?;

        let now = SystemTime::now();
        let mut expires = now + TOKEN_LIFETIME;
        if let Some(credentials_expire) = credentials.expiry() {
            expires = expires.min(credentials_expire);
        }
        let url = presign(credentials, region, now)
            .map_err(|error| authentication_failed(format!("cannot sign the AWS token: {error}")))?;
        Ok(Token { value: BASE64_URL_SAFE_NO_PAD.encode(url.as_str()), expires })
    }
}

async fn default_chain(region: &str) -> DefaultCredentialsChain {
    // The `rt-tokio` feature gives the default configuration its timer.
    let config = ProviderConfig::default().with_http_client(AwsHttpClient);
    DefaultCredentialsChain::builder().configure(config).region(Region::new(region.to_owned())).build().await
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
