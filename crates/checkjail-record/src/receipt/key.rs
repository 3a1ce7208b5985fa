//! Ed25519 keys, in the PEM forms that OpenSSL reads and writes.

use std::fmt;

use ed25519_dalek::ed25519::signature::MultipartSigner;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey, KeypairBytes,
};
use ed25519_dalek::{Signature, VerifyingKey};

use crate::receipt::Error;

/// The private key that signs receipts.
pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// Makes a new key.
    ///
    /// # Panics
    ///
    /// If the operating system gives no random bytes.
    pub fn generate() -> Self {
        let mut seed = [0; ed25519_dalek::SECRET_KEY_LENGTH];
        getrandom::fill(&mut seed).expect("the operating system gives random bytes");
        Self(ed25519_dalek::SigningKey::from_bytes(&seed))
    }

    /// Reads a PKCS #8 key, as `openssl genpkey -algorithm ed25519` writes it.
    pub fn from_pem(pem: &str) -> Result<Self, Error> {
        if is_public(pem) {
            return Err(Error::Key(
                "signing needs the private key, and this is the public one".into(),
            ));
        }
        ed25519_dalek::SigningKey::from_pkcs8_pem(&trim(pem))
            .map(Self)
            .map_err(|error| Error::Key(error.to_string()))
    }

    /// Writes the key as PKCS #8.
    pub fn to_pem(&self) -> String {
        // With the public half included this would be version 2, which OpenSSL 3.0 refuses.
        let key = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        key.to_pkcs8_pem(LineEnding::LF).expect("32 bytes always encode").to_string()
    }

    /// The key that verifies what this one signs.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(crate) fn sign(&self, parts: &[&[u8]]) -> [u8; Signature::BYTE_SIZE] {
        self.0.multipart_sign(parts).to_bytes()
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SigningKey").field(&self.public().id()).finish()
    }
}

/// The key that verifies receipts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Reads a public key, or takes the public half of a private one.
    pub fn from_pem(pem: &str) -> Result<Self, Error> {
        if !is_public(pem) {
            return SigningKey::from_pem(pem).map(|key| key.public());
        }
        VerifyingKey::from_public_key_pem(&trim(pem))
            .map(Self)
            .map_err(|error| Error::Key(error.to_string()))
    }

    /// Writes the key as `openssl pkey -pubout` does.
    pub fn to_pem(&self) -> String {
        self.0.to_public_key_pem(LineEnding::LF).expect("32 bytes always encode")
    }

    /// The key's first eight bytes in hex: a label for people, never a ground for trust.
    pub fn id(&self) -> String {
        self.0.as_bytes()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        // The strict check refuses small-order keys, for which anyone can forge a signature.
        Signature::from_slice(signature)
            .is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

fn is_public(pem: &str) -> bool {
    pem.contains("-----BEGIN PUBLIC KEY-----")
}

fn trim(pem: &str) -> String {
    checkjail_model::text::decode(pem.as_bytes()).trim().into()
}
