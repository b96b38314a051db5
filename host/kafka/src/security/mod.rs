//! TLS and SASL authentication, for both clients.

mod aws_http;
mod aws_iam;
mod certificate_verifier;
mod cyrus_sasl;
mod http_body;
mod kerberos;
mod oauth;
mod private_pki;
mod sasl;
mod tls;
mod tls_errors;
mod token;
mod token_provider;

pub use self::aws_iam::{AwsRole, AwsSettings};
pub use self::certificate_verifier::Verification;
pub(crate) use self::cyrus_sasl::GssapiSession;
pub use self::kerberos::{Kerberos, KerberosCredentials, KerberosSettings};
pub use self::oauth::ClientCredentials;
pub use self::sasl::{PasswordMechanism, Sasl};
pub(crate) use self::tls::TlsSetup;
pub use self::tls::{Tls, TlsError, TlsOptions};
pub(crate) use self::tls_errors::{hello_rejected, tls_connection_error};
pub(crate) use self::token::Token;
pub use self::token_provider::{TokenProvider, TokenSource};

/// All connections to one cluster share these settings, and with them one token or Kerberos ticket.
#[derive(Default)]
pub struct Security {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}
