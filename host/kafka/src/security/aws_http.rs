//! Sends the requests of AWS's credential providers through reqwest, so that the program has one HTTP stack.

use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpConnector,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponents;
use aws_smithy_runtime_api::http::Headers;
use aws_smithy_types::body::SdkBody;
use lagline_files::http_client::client_builder;
use reqwest::Url;

use super::http_body::{BodyError, read_body};

#[derive(Debug)]
pub struct AwsHttpClient;

impl HttpClient for AwsHttpClient {
    fn http_connector(&self, settings: &HttpConnectorSettings, _: &RuntimeComponents) -> SharedHttpConnector {
        SharedHttpConnector::new(Connector {
            connect_timeout: settings.connect_timeout(),
            read_timeout: settings.read_timeout(),
        })
    }
}

#[derive(Clone, Copy, Debug)]
struct Connector {
    connect_timeout: Option<Duration>,
    read_timeout: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        HttpConnectorFuture::new(self.send(request))
    }
}

impl Connector {
    async fn send(self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        let request = to_reqwest(request)?;
        let client = self.client_for(request.url()).map_err(|error| ConnectorError::other(error.into(), None))?;
        let mut response = client.execute(request).await.map_err(transport_error)?;
        let body = read_body(&mut response).await.map_err(|error| match error {
            BodyError::Transport(error) => transport_error(error),
            BodyError::TooLarge => ConnectorError::other(error.into(), None),
        })?;

        let headers = Headers::try_from(response.headers().clone());
        let mut converted = HttpResponse::new(response.status().into(), SdkBody::from(body));
        *converted.headers_mut() = headers.map_err(|error| ConnectorError::other(error.into(), None))?;
        Ok(converted)
    }

    /// Each request gets its own client. Credentials are fetched minutes apart, so a pool would save nothing.
    fn client_for(self, url: &Url) -> reqwest::Result<reqwest::Client> {
        let uses_tls = url.scheme() == "https";
        let mut builder = client_builder(uses_tls);
        if !uses_tls && url.domain().is_none_or(|domain| domain == "localhost") {
            // The instance and container metadata endpoints are plain HTTP at a local address. A proxy would read the
            // credentials, or return those of its own machine.
            builder = builder.no_proxy();
        }
        if let Some(timeout) = self.connect_timeout {
            builder = builder.connect_timeout(timeout);
        }
        if let Some(timeout) = self.read_timeout {
            builder = builder.read_timeout(timeout);
        }
        builder.build()
    }
}

fn to_reqwest(request: HttpRequest) -> Result<reqwest::Request, ConnectorError> {
    let Some(body) = request.body().bytes().map(<[u8]>::to_vec) else {
        return Err(ConnectorError::user("a request for credentials cannot have a streaming body".into()));
    };
    let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
    reqwest::Request::try_from(request.map(|_| body)).map_err(|error| ConnectorError::user(error.into()))
}

/// The providers decide whether to retry by the type of the error.
fn transport_error(error: reqwest::Error) -> ConnectorError {
    let error = error.without_url();
    if error.is_timeout() { ConnectorError::timeout(error.into()) } else { ConnectorError::io(error.into()) }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    async fn listen() -> (TcpListener, HttpRequest) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let request = HttpRequest::get(format!("http://{}/token", listener.local_addr().unwrap())).unwrap();
        (listener, request)
    }

    #[tokio::test]
    async fn a_request_is_sent_whole_and_a_redirect_is_returned_instead_of_followed() {
        let (listener, mut request) = listen().await;
        request.set_method("PUT").unwrap();
        request.headers_mut().insert("x-ttl", "60");
        *request.body_mut() = SdkBody::from("ping");
        let serve = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            let mut received = Vec::new();
            while !received.ends_with(b"\r\n\r\nping") {
                received.push(stream.read_u8().await.unwrap());
            }
            stream.write_all(b"HTTP/1.1 302 Found\r\nlocation: /other\r\ncontent-length: 4\r\n\r\npong").await.unwrap();
            String::from_utf8(received).unwrap()
        };
        let connector = Connector { connect_timeout: None, read_timeout: Some(Duration::from_secs(30)) };

        let (received, response) = tokio::join!(serve, connector.call(request));
        assert!(received.starts_with("PUT /token HTTP/1.1\r\n") && received.contains("x-ttl: 60\r\n"), "{received}");
        let response = response.unwrap();
        assert_eq!(response.status().as_u16(), 302);
        assert_eq!(response.headers().get("location"), Some("/other"));
        assert_eq!(response.body().bytes(), Some(&b"pong"[..]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_silent_endpoint_is_a_timeout() {
        let (_listener, request) = listen().await;
        let connector = Connector { connect_timeout: None, read_timeout: Some(Duration::from_secs(1)) };
        assert!(connector.call(request).await.unwrap_err().is_timeout());
    }
}
