//! Gives rustls its cryptography, which comes from OpenSSL.

use std::sync::{Arc, LazyLock};

use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};

const MIN_RSA_BITS: usize = 2_048;

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// The first call starts OpenSSL, which a lagline without TLS or HTTP clients never needs. It also installs the
/// provider for the whole process, which reqwest requires before it builds any client.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        let mut provider = rustls_openssl::default_provider();
        let WebPkiSupportedAlgorithms { all, mapping } = provider.signature_verification_algorithms;
        let mapping = mapping.iter().map(|&(scheme, algorithms)| (scheme, without_short_rsa_keys(algorithms)));
        provider.signature_verification_algorithms =
            WebPkiSupportedAlgorithms { all: without_short_rsa_keys(all), mapping: Vec::from_iter(mapping).leak() };
        _ = provider.clone().install_default();
        Arc::new(provider)
    });
    PROVIDER.clone()
}

fn without_short_rsa_keys(algorithms: &[Algorithm]) -> &'static [Algorithm] {
    let wrap = |&algorithm: &Algorithm| -> Algorithm { Box::leak(Box::new(NoShortRsaKeys(algorithm))) };
    Vec::from_iter(algorithms.iter().map(wrap)).leak()
}

/// rustls leaves the size of a key to its provider, and OpenSSL verifies with RSA keys of any size.
#[derive(Debug)]
struct NoShortRsaKeys(Algorithm);

impl SignatureVerificationAlgorithm for NoShortRsaKeys {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        // A valid RSA signature is as long as the key's modulus.
        if self.public_key_alg_id() == alg_id::RSA_ENCRYPTION && signature.len() * 8 < MIN_RSA_BITS {
            return Err(InvalidSignature);
        }
        self.0.verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}

#[test]
fn a_signature_from_an_rsa_key_of_less_than_2048_bits_is_refused() {
    use openssl::{hash::MessageDigest, pkey::PKey, rsa::Rsa, sign::Signer};

    let algorithms = crypto_provider().signature_verification_algorithms.all;
    for (bits, is_accepted) in [(1_024, false), (2_048, true)] {
        let rsa = Rsa::generate(bits).unwrap();
        let public_key = rsa.public_key_to_der_pkcs1().unwrap();
        let key = PKey::from_rsa(rsa).unwrap();
        let signature = Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(b"text").unwrap();
        let verifies = |algorithm: &Algorithm| algorithm.verify_signature(&public_key, b"text", &signature).is_ok();
        assert_eq!(algorithms.iter().any(verifies), is_accepted, "{bits} bits");
    }
}
