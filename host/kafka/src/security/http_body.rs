//! Reads the body of an HTTP response that holds credentials, up to a limit.

use reqwest::Response;

const MAX_RESPONSE_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error(transparent)]
    Transport(reqwest::Error),
    #[error("the HTTP response is over the limit of {MAX_RESPONSE_BYTES} bytes")]
    TooLarge,
}

pub async fn read_body(response: &mut Response) -> Result<Vec<u8>, BodyError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| BodyError::Transport(error.without_url()))? {
        body.extend(chunk);
        if body.len() > MAX_RESPONSE_BYTES {
            return Err(BodyError::TooLarge);
        }
    }
    Ok(body)
}
