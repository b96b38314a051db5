//! Gives rustls its cryptography, which comes from OpenSSL.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;

use crate::signature_algorithms::like_rustls_own;

/// The first call starts OpenSSL, which a lagline without TLS or HTTP clients never needs. It also installs the
/// provider for the whole process, which reqwest requires before it builds any client.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        let mut provider = rustls_openssl::default_provider();
        provider.signature_verification_algorithms = like_rustls_own(provider.signature_verification_algorithms);
        _ = provider.clone().install_default();
        Arc::new(provider)
    });
    PROVIDER.clone()
}
