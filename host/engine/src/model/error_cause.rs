//! The causes of Kafka errors that callers tell apart.

/// What lies behind a [`KafkaError`](super::KafkaError). The client matches on a cause to recover, and the program to
/// tell the user which setting to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCause {
    /// No response came within the request timeout.
    Timeout,
    /// A response was larger than the configured limit.
    ResponseTooLarge,
    /// The broker closed the connection.
    ConnectionClosed,
    /// The request was pipelined behind one that failed, so it can be sent again on a new connection.
    EarlierRequestFailed,
    /// The coordinator has no group of this name and type.
    GroupNotFound,

    /// A plaintext connection failed the way that it does on a TLS listener.
    TlsRequired,
    /// The listener responded to the TLS handshake with something other than TLS.
    TlsNotOffered,
    /// No trusted authority signed the broker's certificate.
    UntrustedCertificate,
    /// The broker's certificate is not valid for the name that the client expects.
    CertificateNameMismatch,
    /// The broker's certificate has no subject alternative name.
    CertificateHasNoName,
    /// The broker offers none of the TLS versions that the client allows.
    NoCommonTlsVersion,
    /// The broker sent a TLS alert or closed a new TLS connection, as it does for a missing or untrusted client
    /// certificate.
    ClientCertificateRejected,
    /// librdkafka cannot check certificates against a name other than the broker's own.
    ServerNameUnsupported,
    /// librdkafka cannot be kept from using TLS 1.3.
    OnlyTls12Unsupported,

    /// The broker closed an unauthenticated connection at its first real request, as a SASL listener does.
    SaslRequired,
    /// The listener does not use SASL.
    SaslNotOffered,
    /// The listener does not offer the configured SASL mechanism.
    SaslMechanismNotOffered,
    /// Authentication failed for any reason. A more specific cause may accompany this one.
    AuthenticationFailed,
    /// The broker rejected the username or password.
    PasswordRejected,
    /// The broker rejected the bearer token.
    TokenRejected,
    /// The broker rejected the Kerberos ticket.
    TicketRejected,
    /// The broker rejected credentials that were given as librdkafka properties.
    SaslPropertiesRejected,
    /// `kinit` got no Kerberos ticket.
    KinitFailed,
    /// The OAuth token endpoint could not be reached.
    TokenEndpointUnreachable,
    /// The OAuth token endpoint responded without a token.
    TokenRequestRejected,

    /// Only the native client supports the request.
    NeedsNativeClient,
    /// librdkafka rejected one of its properties.
    InvalidLibrdkafkaProperty,
    /// The details are only in the debug log.
    SeeDebugLog,

    /// The error arose while reading commits from `__consumer_offsets`.
    OffsetsTopic,
    /// Reading `__consumer_offsets` takes longer than the configured delay allows.
    OffsetsTopicBehind,
    /// `__consumer_offsets` has more keys than the configured limit on positions.
    OffsetsTopicTooLarge,
}
