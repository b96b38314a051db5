//! Why certificates or a private key cannot be used.

use p12_keystore::error::Error as Pkcs12Error;

/// No message quotes the content.
#[derive(Debug, thiserror::Error)]
pub(crate) enum KeyStoreError {
    /// The caller ends the sentence, with the setting for the password.
    #[error("{0} does not open")]
    Locked(&'static str),
    #[error("expected a certificate in PEM form, or a PKCS12 or JKS store that holds one")]
    NoCertificate,
    #[error("expected a private key in PEM form, or a PKCS12 or JKS store that holds one")]
    NoKey,
    #[error("certificate {0} in the bundle is damaged: replace it, or remove it from its BEGIN line to its END line")]
    DamagedCertificate(usize),
    #[error("the store holds {0} private keys, and lagline cannot tell which to use: keep one")]
    SeveralKeys(usize),
    #[error("the JKS store is damaged or incomplete: copy it again, as a binary file")]
    DamagedJks,
    #[error("the PKCS12 store cannot be read ({0}): convert it with keytool -importkeystore")]
    UnreadablePkcs12(Pkcs12Error),
    #[error("a JCEKS store cannot be read: convert it with keytool -importkeystore -deststoretype PKCS12")]
    Jceks,
    #[error("expected an RSA key, an Ed25519 key, or an ECDSA key on the curve P-256, P-384 or P-521")]
    UnsupportedKey,
    #[error("the private key does not match the certificate")]
    KeyMismatch,
}
