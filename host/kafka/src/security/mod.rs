//! TLS and sign-in, for both clients.

mod aws;
mod backoff;
mod kerberos;
mod oauth;
mod tls;
mod tokens;

use lagline_engine::{Fault, FaultKind};
use lagline_files::Secret;

pub(crate) use self::backoff::Backoff;
pub use self::kerberos::{Kerberos, KerberosSettings, Proof};
pub use self::oauth::ClientCredentials;
pub use self::tls::Tls;
pub(crate) use self::tls::{TlsSetup, explain_tls};
pub(crate) use self::tokens::Token;
pub use self::tokens::{TokenSource, Tokens};

const CANNOT_SIGN_IN: &str = "cannot sign in";

/// All connections to one cluster share it, and with it a token or a ticket.
#[derive(Default)]
pub struct Security {
    pub tls: Option<Tls>,
    pub sign_in: Option<SignIn>,
}

pub enum SignIn {
    Password {
        mechanism: PasswordMechanism,
        username: String,
        password: Secret,
    },
    Token(Box<Tokens>),
    /// Only librdkafka can.
    Kerberos(Kerberos),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PasswordMechanism {
    Plain,
    ScramSha256,
    ScramSha512,
}

impl SignIn {
    /// As Kafka spells it.
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Password { mechanism: PasswordMechanism::Plain, .. } => "PLAIN",
            Self::Password { mechanism: PasswordMechanism::ScramSha256, .. } => "SCRAM-SHA-256",
            Self::Password { mechanism: PasswordMechanism::ScramSha512, .. } => "SCRAM-SHA-512",
            Self::Token(_) => "OAUTHBEARER",
            Self::Kerberos(_) => "GSSAPI",
        }
    }

    /// For a sign-in that a broker has refused.
    pub(crate) fn advice(&self) -> &'static str {
        match self {
            Self::Password { .. } => "check --sasl.username, --sasl.password and --sasl.mechanism",
            Self::Token(_) => "check that the broker trusts this token's issuer, and what the token allows",
            Self::Kerberos(_) => "check the ticket, --sasl.service-name and the broker's host name",
        }
    }
}

/// A broker that cannot be signed in to is of as little use as one that is down.
pub(crate) fn cannot_sign_in(why: impl std::fmt::Display) -> Fault {
    FaultKind::Unreachable.because(format!("{CANNOT_SIGN_IN}: {why}"))
}

pub(crate) fn is_sign_in_failure(fault: &Fault) -> bool {
    fault.reason.starts_with(CANNOT_SIGN_IN)
}

/// Enough of another party's message to tell the cause.
pub(crate) fn excerpt(text: &str) -> &str {
    const MAX_BYTES: usize = 300;
    text[..text.floor_char_boundary(MAX_BYTES)].trim()
}
