//! The DSSE envelope: bytes, their type, and signatures over both.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::{Deserialize, Serialize};

use crate::{BOM, Error, PublicKey, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Serialize, Deserialize)]
struct Signature {
    #[serde(default)]
    keyid: String,
    sig: String,
}

/// Signs `payload` and returns the envelope as JSON.
pub(crate) fn wrap(payload: &[u8], key: &SigningKey) -> Result<Vec<u8>, Error> {
    let envelope = Envelope {
        payload_type: PAYLOAD_TYPE.into(),
        payload: STANDARD.encode(payload),
        signatures: vec![Signature {
            keyid: key.public().id(),
            sig: STANDARD.encode(key.sign(&pae(PAYLOAD_TYPE, payload))),
        }],
    };
    let mut json = serde_json::to_vec_pretty(&envelope).map_err(Error::Encode)?;
    json.push(b'\n');
    Ok(json)
}

/// Returns the payload only if `key` signed it.
pub(crate) fn verified_payload(json: &[u8], key: &PublicKey) -> Result<Vec<u8>, Error> {
    let json = json.strip_prefix(BOM.as_bytes()).unwrap_or(json);
    let envelope: Envelope =
        serde_json::from_slice(json).map_err(|error| Error::NotAReceipt(error.to_string()))?;
    let payload = decode(&envelope.payload).ok_or(Error::Altered)?;

    let message = pae(&envelope.payload_type, &payload);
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

/// DSSE's pre-authentication encoding: the bytes that are signed.
fn pae(kind: &str, payload: &[u8]) -> Vec<u8> {
    let header = format!("DSSEv1 {} {kind} {} ", kind.len(), payload.len());
    [header.as_bytes(), payload].concat()
}
