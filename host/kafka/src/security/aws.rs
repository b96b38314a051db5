//! Amazon MSK's IAM token: a presigned URL for `kafka-cluster:Connect`, in Base64.

use std::error::Error;
use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Url;

use super::tokens::causes;
use super::{Token, excerpt};

const LIFE: Duration = Duration::from_secs(900);

#[derive(Default)]
pub(super) struct AwsSigner(Option<Box<DefaultCredentialsChain>>);

impl AwsSigner {
    pub async fn token(&mut self, region: &str) -> Result<Token, String> {
        let chain = match &mut self.0 {
            Some(chain) => chain,
            unmade => {
                let chain = DefaultCredentialsChain::builder().region(Region::new(region.to_owned()));
                unmade.insert(Box::new(chain.build().await))
            }
        };
        let credentials = chain.provide_credentials().await.map_err(|error| {
            format!("no AWS credentials: {}: give them as for the AWS CLI", excerpt(&causes(&error)))
        })?;
        let now = SystemTime::now();
        let expires = credentials.expiry().map_or(now + LIFE, |expiry| expiry.min(now + LIFE));
        let url = presign(credentials, region, now).map_err(|error| format!("cannot sign for AWS: {error}"))?;
        Ok(Token { value: BASE64_URL_SAFE_NO_PAD.encode(url.as_str()), expires })
    }
}

fn presign(credentials: Credentials, region: &str, now: SystemTime) -> Result<Url, Box<dyn Error>> {
    let mut url = Url::parse(&format!("https://kafka.{region}.amazonaws.com/?Action=kafka-cluster%3AConnect"))?;
    let mut settings = SigningSettings::default();
    (settings.signature_location, settings.expires_in) = (SignatureLocation::QueryParams, Some(LIFE));
    let identity = credentials.into();
    let params = SigningParams::builder().identity(&identity).region(region).name("kafka-cluster");
    let params = params.time(now).settings(settings).build()?.into();
    let request = SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::Bytes(&[]))?;
    let (signature, _) = sign(request, &params)?.into_parts();
    // MSK wants an agent, and wants it outside the signature.
    let agent = concat!("lagline/", env!("CARGO_PKG_VERSION"));
    url.query_pairs_mut().extend_pairs(signature.params()).append_pair("User-Agent", agent);
    Ok(url)
}
