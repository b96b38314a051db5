//! The SASL mechanisms and their credentials.

use lagline_engine::model::ErrorCause;
use lagline_files::Secret;

use super::kerberos::Kerberos;
use super::token_provider::TokenProvider;

pub enum Sasl {
    Password { mechanism: PasswordMechanism, username: String, password: Secret },
    Token(Box<TokenProvider>),
    Kerberos(Kerberos),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PasswordMechanism {
    Plain,
    ScramSha256,
    ScramSha512,
}

impl Sasl {
    /// The mechanism's name in Kafka's protocol.
    pub fn mechanism(&self) -> &'static str {
        match self {
            Self::Password { mechanism: PasswordMechanism::Plain, .. } => "PLAIN",
            Self::Password { mechanism: PasswordMechanism::ScramSha256, .. } => "SCRAM-SHA-256",
            Self::Password { mechanism: PasswordMechanism::ScramSha512, .. } => "SCRAM-SHA-512",
            Self::Token(_) => "OAUTHBEARER",
            Self::Kerberos(_) => "GSSAPI",
        }
    }

    /// The cause to report when a broker rejects these credentials.
    pub(crate) fn rejection_cause(&self) -> ErrorCause {
        match self {
            Self::Password { .. } => ErrorCause::PasswordRejected,
            Self::Token(_) => ErrorCause::TokenRejected,
            Self::Kerberos(_) => ErrorCause::TicketRejected,
        }
    }
}
