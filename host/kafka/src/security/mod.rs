//! TLS and SASL authentication, for both clients.

mod aws_http;
mod aws_iam;
mod http_body;
mod kerberos;
mod oauth;
mod sasl;
mod tls;
mod token;
mod token_provider;

pub use self::kerberos::{Kerberos, KerberosCredentials, KerberosSettings};
pub use self::oauth::{ClientCredentials, TokenEndpointError};
pub use self::sasl::{PasswordMechanism, Sasl};
pub use self::tls::{Tls, TlsError};
pub(crate) use self::tls::{TlsSetup, tls_connection_error};
pub(crate) use self::token::Token;
pub use self::token_provider::{TokenProvider, TokenSource};

/// All connections to one cluster share these settings, and with them one token or Kerberos ticket.
#[derive(Default)]
pub struct Security {
    pub tls: Option<Tls>,
    pub sasl: Option<Sasl>,
}
