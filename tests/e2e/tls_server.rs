//! A TLS listener on OpenSSL, which can be set up in ways that rustls does not allow.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use openssl::ssl::{Ssl, SslContextBuilder, SslFiletype, SslMethod};

pub struct TlsServer {
    pub address: String,
    requests: Arc<AtomicUsize>,
}

impl TlsServer {
    /// Presents `NAME.pem` and `NAME.key`, and writes `response` to each client that sends something.
    pub fn start(name: &Path, response: String, configure: impl FnOnce(&mut SslContextBuilder)) -> Self {
        let mut context = SslContextBuilder::new(SslMethod::tls_server()).unwrap();
        context.set_security_level(0);
        context.set_certificate_chain_file(name.with_extension("pem")).unwrap();
        context.set_private_key_file(name.with_extension("key"), SslFiletype::PEM).unwrap();
        configure(&mut context);
        let context = context.build();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let Ok(mut stream) = Ssl::new(&context).unwrap().accept(stream) else { continue };
                if stream.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {
                    requests.fetch_add(1, Ordering::Relaxed);
                    _ = stream.write_all(response.as_bytes());
                    // Closing with a part of the request unread would reset the connection.
                    _ = stream.shutdown();
                    _ = std::io::copy(&mut stream, &mut std::io::sink());
                }
            }
        });
        server
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::Relaxed)
    }
}

/// Runs shell commands, such as `openssl` and `keytool`, in `folder`.
#[track_caller]
pub fn shell(folder: &Path, script: &str) {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
