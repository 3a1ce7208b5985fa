//! Receipts as their users meet them: saved, edited, and checked with other tools.

#![expect(clippy::disallowed_methods, reason = "the real tool is the reference")]
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use checkjail_record::receipt::{Error, PublicKey, SigningKey, Statement, open, sign};
use serde_json::{Value, json};

fn statement() -> Statement<Value> {
    Statement { version: 1, tree: "5e".repeat(32), predicate: json!({"gate": "größe???>>>"}) }
}

fn bytes_signed_by(key: &SigningKey) -> Vec<u8> {
    let mut receipt = Vec::new();
    sign(&statement(), key, &mut receipt).unwrap();
    receipt
}

fn receipt(key: &SigningKey) -> Value {
    serde_json::from_slice(&bytes_signed_by(key)).unwrap()
}

fn check(receipt: &Value, key: &SigningKey) -> Result<Statement<Value>, Error> {
    open(receipt.to_string().as_bytes(), &key.public())
}

fn decoded(field: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(field.as_str().unwrap()).unwrap()
}

fn resaved(text: &str) -> String {
    format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))
}

fn openssl(dir: &Path, args: &str) -> String {
    let output = Command::new("openssl").args(args.split(' ')).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "openssl {args}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_payload_is_an_in_toto_statement() {
    let payload = decoded(&receipt(&SigningKey::generate())["payload"]);
    let expected = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "tree", "digest": {"blake3": statement().tree}}],
        "predicateType": "urn:checkjail:receipt:v1",
        "predicate": statement().predicate,
    });
    assert_eq!(serde_json::from_slice::<Value>(&payload).unwrap(), expected);
}

#[test]
fn a_receipt_survives_being_saved_again() {
    let key = SigningKey::generate();
    let text = String::from_utf8(bytes_signed_by(&key)).unwrap();
    let url_safe = text
        .replace('+', "-")
        .replace('/', "_")
        .replace("application_vnd.in-toto-", "application/vnd.in-toto+");
    for text in [resaved(&text), text.replace("  ", "\t"), url_safe, text] {
        assert_eq!(open(text.as_bytes(), &key.public()).ok(), Some(statement()));
    }
}

#[test]
fn every_edit_of_the_signed_parts_is_an_alteration() {
    let key = SigningKey::generate();
    let forged = String::from_utf8(decoded(&receipt(&key)["payload"])).unwrap().replace("5e", "5f");
    for (field, value) in [
        ("/payload", json!(BASE64_STANDARD.encode(forged))),
        ("/payload", json!(BASE64_STANDARD.encode("no JSON"))),
        ("/payload", json!("no base64")),
        ("/payloadType", json!("text/plain")),
        ("/signatures/0/sig", json!(BASE64_STANDARD.encode([0; 64]))),
        ("/signatures", json!([])),
    ] {
        let mut receipt = receipt(&key);
        *receipt.pointer_mut(field).unwrap() = value;
        assert!(matches!(check(&receipt, &key), Err(Error::Altered)), "{field}");
    }
}

#[test]
fn another_signer_is_named_and_gains_nothing_by_lying() {
    let (ours, theirs) = (SigningKey::generate(), SigningKey::generate());
    let mut receipt = receipt(&theirs);
    let message = check(&receipt, &ours).unwrap_err().to_string();
    assert!(message.contains(&ours.public().id()) && message.contains(&theirs.public().id()));

    receipt["signatures"][0]["keyid"] = json!(ours.public().id());
    assert!(matches!(check(&receipt, &ours), Err(Error::Altered)));
}

#[test]
fn other_files_are_no_receipts_and_no_keys() {
    let key = SigningKey::generate().public();
    for text in ["", "{}", "{\"payload\": \"", &"[".repeat(100_000)] {
        assert!(matches!(open::<Value>(text.as_bytes(), &key), Err(Error::NotAReceipt(_))));
        assert!(matches!(PublicKey::from_pem(text), Err(Error::Key(_))));
    }
    assert!(matches!(SigningKey::from_pem(&key.to_pem()), Err(Error::Key(_))));
}

#[test]
fn openssl_agrees_on_keys_and_signatures() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let private = openssl(dir, "genpkey -algorithm ed25519");
    let key = SigningKey::from_pem(&resaved(&private)).unwrap();
    assert_eq!(key.to_pem(), private);

    fs::write(dir.join("private"), &private).unwrap();
    let public = openssl(dir, "pkey -in private -pubout");
    assert_eq!(key.public().to_pem(), public);
    for pem in [&public, &private, &resaved(&public)] {
        assert_eq!(PublicKey::from_pem(pem).unwrap(), key.public());
    }

    let receipt = receipt(&key);
    let payload = decoded(&receipt["payload"]);
    let header = format!("DSSEv1 28 application/vnd.in-toto+json {} ", payload.len());
    fs::write(dir.join("message"), [header.as_bytes(), &payload].concat()).unwrap();
    fs::write(dir.join("signature"), decoded(&receipt["signatures"][0]["sig"])).unwrap();
    fs::write(dir.join("public"), public).unwrap();
    let said =
        openssl(dir, "pkeyutl -verify -pubin -inkey public -rawin -in message -sigfile signature");
    assert!(said.contains("Verified Successfully"));
}
