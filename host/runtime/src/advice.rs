//! Adds advice on which flags to change to the Kafka client's errors.

use std::error::Error;

use lagline_engine::model::{Cause, KafkaError};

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

fn advice_for(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::ConnectionClosed | Cause::EarlierRequestFailed | Cause::GroupNotFound | Cause::AuthenticationFailed => {
            return None;
        }
        Cause::Timeout => "see --kafka.timeout",
        Cause::ResponseTooLarge => "raise --kafka.max-response-size",

        Cause::TlsRequired => "is this a plaintext Kafka listener? For TLS, add --tls.enabled",
        Cause::TlsNotOffered => "if this listener is plaintext, leave out --tls.enabled",
        Cause::UntrustedCertificate => "give the authority's certificate in --tls.ca-file",
        Cause::CertificateNameMismatch => "connect by a name in the broker's certificate, or set --tls.server-name",
        Cause::CertificateHasNoName => {
            "issue the certificate again with the broker's name, or add --tls.insecure-skip-name-check"
        }
        Cause::NoCommonTlsVersion => "enable TLS 1.2 or 1.3 on the broker, and check --tls.versions",
        Cause::ClientCertificateRejected => {
            "if the broker requires a client certificate, check --tls.cert-file and --tls.key-file"
        }
        Cause::ServerNameUnsupported => {
            "leave out --tls.server-name, or accept any name with --tls.insecure-skip-name-check"
        }

        Cause::SaslRequired => "if this listener has SASL, add --sasl.enabled",
        Cause::SaslNotOffered => "leave out --sasl.enabled, or use another port",
        Cause::SaslMechanismNotOffered => "set --sasl.mechanism",
        Cause::PasswordRejected => "check --sasl.username, --sasl.password and --sasl.mechanism",
        Cause::TokenRejected => "check that the broker trusts this token's issuer, and what the token allows",
        Cause::TicketRejected => "check the ticket, --sasl.service-name and the broker's host name",
        Cause::SaslPropertiesRejected => "check the -X sasl properties",
        Cause::KinitFailed => "check --sasl.username, --sasl.realm, and the keytab or password",
        Cause::TokenEndpointUnreachable => "check --sasl.oauthbearer-token-url",
        Cause::TokenRequestRejected => {
            "check --sasl.oauthbearer-token-url, --sasl.username, --sasl.password and the scopes"
        }

        Cause::NeedsNativeClient => "use --kafka.client=native",
        Cause::InvalidLibrdkafkaProperty => "check the -X properties",
        Cause::SeeDebugLog => "see --log.level=debug",

        Cause::OffsetsTopic => "see --offsets.source=topic",
        Cause::OffsetsTopicBehind => "see --offsets.max-delay",
        Cause::OffsetsTopicTooLarge => "raise --collect.max-positions",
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

        let error =
            error.with_cause(Cause::ConnectionClosed).with_cause(Cause::SaslRequired).with_cause(Cause::Timeout);
        assert_eq!(
            describe(&error),
            "kafka:9092 failed; if this listener has SASL, add --sasl.enabled; see --kafka.timeout"
        );
    }

    #[test]
    fn an_error_keeps_its_advice_as_the_source_of_another() {
        let source = KafkaErrorKind::Unreachable.because("the request timed out").with_cause(Cause::Timeout);
        let error = anyhow::Error::new(source).context("cluster a");
        assert_eq!(describe_chain(error.as_ref()), "cluster a: the request timed out; see --kafka.timeout");
    }
}
