//! Adds advice on which flags to change to the Kafka client's errors.

use std::error::Error;

use lagline_engine::model::{ErrorCause, KafkaError};

/// The error's message, followed by the advice for each of its causes.
pub fn describe(error: &KafkaError) -> String {
    let mut description = error.message.to_string();
    for advice in error.causes().filter_map(advice_for) {
        description += "; ";
        description += advice;
    }
    description
}

/// Joins the messages of an error and its sources, with advice for any [`KafkaError`] among them.
pub fn describe_chain(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    let messages = chain.map(|error| match error.downcast_ref() {
        Some(kafka_error) => describe(kafka_error),
        None => error.to_string(),
    });
    Vec::from_iter(messages).join(": ")
}

fn advice_for(cause: ErrorCause) -> Option<&'static str> {
    Some(match cause {
        ErrorCause::ConnectionClosed
        | ErrorCause::EarlierRequestFailed
        | ErrorCause::GroupNotFound
        | ErrorCause::AuthenticationFailed => {
            return None;
        }
        ErrorCause::Timeout => "see --kafka.timeout",
        ErrorCause::ResponseTooLarge => "raise --kafka.max-response-size",

        ErrorCause::TlsRequired => "is this a plaintext Kafka listener? For TLS, add --tls.enabled",
        ErrorCause::TlsNotOffered => "if this listener is plaintext, leave out --tls.enabled",
        ErrorCause::UntrustedCertificate => "give the authority's certificate in --tls.ca-file",
        ErrorCause::CertificateNameMismatch => {
            "connect by a name in the broker's certificate, or set --tls.server-name"
        }
        ErrorCause::CertificateHasNoName => {
            "issue the certificate again with the broker's name, or add --tls.insecure-skip-name-check"
        }
        ErrorCause::NoCommonTlsVersion => "enable TLS 1.2 or 1.3 on the broker, and check --tls.versions",
        ErrorCause::ClientCertificateRejected => {
            "if the broker requires a client certificate, check --tls.cert-file and --tls.key-file"
        }
        ErrorCause::OnlyTls12Unsupported => "allow TLS 1.3 too with --tls.versions=1.2,1.3",
        ErrorCause::ServerNameUnsupported => {
            "leave out --tls.server-name, or accept any name with --tls.insecure-skip-name-check"
        }

        ErrorCause::SaslRequired => "if this listener has SASL, add --sasl.enabled",
        ErrorCause::SaslNotOffered => "leave out --sasl.enabled, or use another port",
        ErrorCause::SaslMechanismNotOffered => "set --sasl.mechanism",
        ErrorCause::PasswordRejected => "check --sasl.username, --sasl.password and --sasl.mechanism",
        ErrorCause::TokenRejected => "check that the broker trusts this token's issuer, and what the token allows",
        ErrorCause::TicketRejected => "check the ticket, --sasl.service-name and the broker's host name",
        ErrorCause::SaslPropertiesRejected => "check the -X sasl properties",
        ErrorCause::KinitFailed => "check --sasl.username, --sasl.realm, and the keytab or password",
        ErrorCause::TokenEndpointUnreachable => "check --sasl.oauthbearer-token-url",
        ErrorCause::TokenRequestRejected => {
            "check --sasl.oauthbearer-token-url, --sasl.username, --sasl.password and the scopes"
        }

        ErrorCause::NeedsNativeClient => "use --kafka.client=native",
        ErrorCause::InvalidLibrdkafkaProperty => "check the -X properties",
        ErrorCause::SeeDebugLog => "see --log.level=debug",

        ErrorCause::OffsetsTopic => "see --offsets.source=topic",
        ErrorCause::OffsetsTopicBehind => "see --offsets.max-delay",
        ErrorCause::OffsetsTopicTooLarge => "raise --collect.max-positions",
    })
}

#[cfg(test)]
mod tests {
    use lagline_engine::model::KafkaErrorKind;

    use super::*;

    #[test]
    fn advice_follows_the_message_for_each_cause_that_has_any() {
        let error = KafkaErrorKind::Unreachable.because("kafka:9092 failed");
        assert_eq!(describe(&error), "kafka:9092 failed");

        let error = error
            .with_cause(ErrorCause::ConnectionClosed)
            .with_cause(ErrorCause::SaslRequired)
            .with_cause(ErrorCause::Timeout);
        assert_eq!(
            describe(&error),
            "kafka:9092 failed; if this listener has SASL, add --sasl.enabled; see --kafka.timeout"
        );
    }

    #[test]
    fn an_error_keeps_its_advice_as_the_source_of_another() {
        let source = KafkaErrorKind::Unreachable.because("the request timed out").with_cause(ErrorCause::Timeout);
        let error = anyhow::Error::new(source).context("cluster a");
        assert_eq!(describe_chain(error.as_ref()), "cluster a: the request timed out; see --kafka.timeout");
    }
}
