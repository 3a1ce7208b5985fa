//! The DSSE envelope: bytes, their type, and signatures over both.

use std::io::{self, Write};

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::{Deserialize, Serialize, Serializer};

use crate::receipt::{Error, PublicKey, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<P> {
    payload_type: String,
    payload: P,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: String,
    sig: String,
}

/// A receipt can list a million files, so its payload is encoded as it is written.
struct Base64<'a>(&'a [u8]);

impl Serialize for Base64<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&Base64Display::new(self.0, &STANDARD))
    }
}

/// Signs `payload` and writes the envelope as JSON.
pub(crate) fn wrap(payload: &[u8], key: &SigningKey, mut to: impl Write) -> io::Result<()> {
    let signature = key.sign(&[header(PAYLOAD_TYPE, payload).as_bytes(), payload]);
    let envelope = Envelope {
        payload_type: PAYLOAD_TYPE.into(),
        payload: Base64(payload),
        signatures: vec![Signature { keyid: key.public().id(), sig: STANDARD.encode(signature) }],
    };
    serde_json::to_writer_pretty(&mut to, &envelope)?;
    to.write_all(b"\n")
}

/// Returns the payload only if `key` signed it.
pub(crate) fn verified_payload(json: &[u8], key: &PublicKey) -> Result<Vec<u8>, Error> {
    let json = checkjail_model::text::decode(json);
    let envelope: Envelope<String> =
        serde_json::from_str(&json).map_err(|error| Error::NotAReceipt(error.to_string()))?;
    let payload = decode(&envelope.payload).ok_or(Error::Altered)?;

    let message = [header(&envelope.payload_type, &payload).as_bytes(), &payload].concat();
    let mut signatures = envelope.signatures.iter().filter_map(|each| decode(&each.sig));
    if !signatures.any(|signature| key.verifies(&message, &signature)) {
        return Err(refusal(&envelope.signatures, key));
    }
    if envelope.payload_type != PAYLOAD_TYPE {
        return Err(Error::NotAReceipt(format!("it holds {:?}", envelope.payload_type)));
    }
    Ok(payload)
}

/// Key ids aren't signed, so they choose the message and nothing else.
fn refusal(signatures: &[Signature], key: &PublicKey) -> Error {
    let expected = key.id();
    let ids = || signatures.iter().map(|each| &each.keyid);
    match ids().find(|id| !id.is_empty()) {
        Some(signer) if ids().all(|id| *id != expected) => Error::OtherKey {
            // The id is a stranger's text on its way to a terminal.
            signer: signer.escape_default().take(64).collect(),
            expected,
        },
        _ => Error::Altered,
    }
}

/// DSSE requires a verifier to accept both alphabets.
fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).ok()
}

/// DSSE's pre-authentication encoding: what is signed is this, followed by the payload.
fn header(kind: &str, payload: &[u8]) -> String {
    format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len())
}
