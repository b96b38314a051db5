//! Makes `rustls-openssl` accept the same RSA and ECDSA signatures as the provider that comes with rustls.

use openssl::bn::BigNumContext;
use openssl::ec::{EcGroup, EcKey, EcPoint};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::sign::Verifier;
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};

pub const MIN_RSA_BITS: u32 = 2_048;
const DER_NULL: &[u8] = &[5, 0];
const ECDSA_WITH_SHA512: [Algorithm; 2] =
    [&EcdsaSha512(alg_id::ECDSA_P256, Nid::X9_62_PRIME256V1), &EcdsaSha512(alg_id::ECDSA_P384, Nid::SECP384R1)];

type Algorithm = &'static dyn SignatureVerificationAlgorithm;

/// The result is never freed.
pub(crate) fn like_rustls_own(offered: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    let mut all = without_short_rsa_keys(offered.all);
    all.extend(ECDSA_WITH_SHA512);
    // RFC 4055 has verifiers accept an RSA signature's identifier with or without its NULL parameters.
    for &algorithm in offered.all {
        if let Some(shorter) = algorithm.signature_alg_id().as_ref().strip_suffix(DER_NULL) {
            all.push(Box::leak(Box::new(Rsa(algorithm, AlgorithmIdentifier::from_slice(shorter.to_vec().leak())))));
        }
    }
    let mut mapping = Vec::new();
    for &(scheme, algorithms) in offered.mapping {
        let mut algorithms = without_short_rsa_keys(algorithms);
        // In TLS 1.2, a scheme names only the hash. rustls takes only a scheme's first algorithm for TLS 1.3.
        if scheme == SignatureScheme::ECDSA_NISTP521_SHA512 {
            algorithms.extend(ECDSA_WITH_SHA512);
        }
        mapping.push((scheme, &*algorithms.leak()));
    }
    WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() }
}

fn without_short_rsa_keys(algorithms: &[Algorithm]) -> Vec<Algorithm> {
    let guarded = |&algorithm: &Algorithm| match algorithm.public_key_alg_id() {
        alg_id::RSA_ENCRYPTION => Box::leak(Box::new(Rsa(algorithm, algorithm.signature_alg_id()))),
        _ => algorithm,
    };
    algorithms.iter().map(guarded).collect()
}

/// An RSA algorithm under a signature identifier. OpenSSL alone would verify with keys of any size.
#[derive(Debug)]
struct Rsa(Algorithm, AlgorithmIdentifier);

impl SignatureVerificationAlgorithm for Rsa {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        // A valid RSA signature is as long as the key's modulus.
        if signature.len() * 8 < MIN_RSA_BITS as usize {
            return Err(InvalidSignature);
        }
        self.0.verify_signature(public_key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.1
    }
}

/// ECDSA with SHA-512 on a smaller curve than P-521, as some private certificate authorities sign.
#[derive(Debug)]
struct EcdsaSha512(AlgorithmIdentifier, Nid);

impl EcdsaSha512 {
    fn is_valid(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<bool, ErrorStack> {
        let (curve, mut scratch) = (EcGroup::from_curve_name(self.1)?, BigNumContext::new()?);
        let point = EcPoint::from_bytes(&curve, public_key, &mut scratch)?;
        let key = EcKey::from_public_key(&curve, &point)?;
        key.check_key()?;
        let key = PKey::from_ec_key(key)?;
        Verifier::new(MessageDigest::sha512(), &key)?.verify_oneshot(signature, message)
    }
}

impl SignatureVerificationAlgorithm for EcdsaSha512 {
    fn verify_signature(&self, public_key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        self.is_valid(public_key, message, signature).unwrap_or(false).then_some(()).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_SHA512
    }
}

#[cfg(test)]
mod tests {
    use openssl::ec::PointConversionForm;
    use openssl::pkey::Private;
    use openssl::sign::Signer;

    use super::*;

    /// Counts the algorithms that accept the key's signature. None may accept it for another message.
    fn accepting(key: &PKey<Private>, public_key: &[u8], digest: MessageDigest) -> usize {
        let signature = Signer::new(digest, key).unwrap().sign_oneshot_to_vec(b"text").unwrap();
        let all = crate::crypto_provider().signature_verification_algorithms.all;
        let count = |message: &[u8]| {
            all.iter().filter(|algorithm| algorithm.verify_signature(public_key, message, &signature).is_ok()).count()
        };
        assert_eq!(count(b"other text"), 0);
        count(b"text")
    }

    #[test]
    fn an_rsa_signature_is_accepted_under_both_identifiers_unless_its_key_is_short() {
        for (bits, identifiers) in [(1_024, 0), (2_048, 2)] {
            let rsa = openssl::rsa::Rsa::generate(bits).unwrap();
            let public_key = rsa.public_key_to_der_pkcs1().unwrap();
            assert_eq!(accepting(&PKey::from_rsa(rsa).unwrap(), &public_key, MessageDigest::sha256()), identifiers);
        }
    }

    #[test]
    fn an_ecdsa_signature_is_accepted_with_each_curve_and_each_hash() {
        for name in [Nid::X9_62_PRIME256V1, Nid::SECP384R1, Nid::SECP521R1] {
            let (curve, mut scratch) = (EcGroup::from_curve_name(name).unwrap(), BigNumContext::new().unwrap());
            let key = EcKey::generate(&curve).unwrap();
            let public_key =
                key.public_key().to_bytes(&curve, PointConversionForm::UNCOMPRESSED, &mut scratch).unwrap();
            let key = PKey::from_ec_key(key).unwrap();
            let digests = [MessageDigest::sha256(), MessageDigest::sha384(), MessageDigest::sha512()];
            assert_eq!(digests.map(|digest| accepting(&key, &public_key, digest)), [1; 3], "{name:?}");
        }
    }
}
