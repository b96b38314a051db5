//! Gives librdkafka an OAUTHBEARER token with SASL extensions, which the rdkafka crate cannot pass.

use std::time::UNIX_EPOCH;

use lagline_engine::Name;
use rdkafka::bindings::rd_kafka_oauthbearer_set_token;
use rdkafka::client::Client;
use rdkafka::types::RDKafkaRespErr;

use super::memory::{c_string, copy_string};
use crate::librdkafka::context::Context;
use crate::security::Token;

/// The error is librdkafka's reason for rejecting the token.
pub fn set_oauth_token(client: &Client<Context>, token: &Token, extensions: &[(String, String)]) -> Result<(), Name> {
    let value = c_string(&token.value);
    let expires_ms = token.expires.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let keys_and_values = Vec::from_iter(extensions.iter().flat_map(|(key, value)| [c_string(key), c_string(value)]));
    let mut pointers = Vec::from_iter(keys_and_values.iter().map(|string| string.as_ptr()));
    let mut reason = [0; 512];
    // SAFETY: the client and all strings outlive the call, which copies the strings. Each array comes with its length.
    let code = unsafe {
        rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            value.as_ptr(),
            expires_ms,
            c"lagline".as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            reason.as_mut_ptr(),
            reason.len(),
        )
    };
    if code == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR {
        return Ok(());
    }
    // SAFETY: the buffer began as all NULs, and librdkafka writes to it with `snprintf`, which always terminates.
    Err(unsafe { copy_string(reason.as_ptr()) })
}
