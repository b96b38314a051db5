//! A bearer token for the OAUTHBEARER mechanism.

use std::time::SystemTime;

#[derive(Clone)]
pub struct Token {
    pub value: String,
    pub expires: SystemTime,
}
