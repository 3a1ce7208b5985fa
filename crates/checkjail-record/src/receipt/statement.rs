//! The in-toto statement, which ties a predicate to a tree.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::receipt::{Error, PublicKey, SigningKey, envelope};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";
/// A predicate's type is this and its version.
const PREDICATE_FAMILY: &str = "urn:checkjail:receipt:v";
const LATEST_VERSION: u32 = 2;
const SUBJECT: &str = "tree";
const DIGEST: &str = "blake3";

/// What a receipt says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement<P> {
    /// The earliest version of the predicate that can say it.
    pub version: u32,
    /// The blake3 hash of the tree, in hex.
    pub tree: String,
    /// What is claimed about that tree.
    pub predicate: P,
}

/// A statement as in-toto spells it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Wire<S, P> {
    #[serde(rename = "_type")]
    statement_type: String,
    subject: S,
    predicate_type: String,
    predicate: P,
}

#[derive(Serialize, Deserialize)]
struct Subject {
    name: String,
    digest: BTreeMap<String, String>,
}

/// Signs a statement, and writes the receipt as JSON.
pub fn sign<P: Serialize>(
    statement: &Statement<P>,
    key: &SigningKey,
    to: impl Write,
) -> io::Result<()> {
    let wire = Wire {
        statement_type: STATEMENT_TYPE.into(),
        subject: [Subject {
            name: SUBJECT.into(),
            digest: [(DIGEST.into(), statement.tree.clone())].into(),
        }],
        predicate_type: format!("{PREDICATE_FAMILY}{}", statement.version),
        predicate: &statement.predicate,
    };
    envelope::wrap(&serde_json::to_vec(&wire)?, key, to)
}

/// Checks that `key` signed a receipt, and only then reads its statement.
pub fn open<P: DeserializeOwned>(envelope: &[u8], key: &PublicKey) -> Result<Statement<P>, Error> {
    let payload = envelope::verified_payload(envelope, key)?;

    // The types are read first, since another version may give the rest another shape.
    let types: Wire<IgnoredAny, Option<IgnoredAny>> = parse(&payload)?;
    let Some(version) = types.predicate_type.strip_prefix(PREDICATE_FAMILY) else {
        return Err(Error::NotAReceipt(format!("it attests {:?}", types.predicate_type)));
    };
    let Ok(version @ 1..=LATEST_VERSION) = version.parse() else {
        return Err(Error::UnknownVersion(types.predicate_type));
    };
    if types.statement_type != STATEMENT_TYPE {
        return Err(Error::UnknownVersion(types.statement_type));
    }

    let Wire::<[Subject; 1], P> { subject: [mut subject], predicate, .. } = parse(&payload)?;
    match subject.digest.remove(DIGEST) {
        Some(tree) if subject.name == SUBJECT => Ok(Statement { version, tree, predicate }),
        _ => Err(Error::NotAReceipt("its subject is not a tree with a blake3 hash".into())),
    }
}

fn parse<T: DeserializeOwned>(payload: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(payload).map_err(|error| Error::NotAReceipt(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open_signed(statement_type: &str, predicate_type: &str) -> Error {
        let key = SigningKey::generate();
        let payload = serde_json::json!({
            "_type": statement_type, "subject": [], "predicateType": predicate_type,
        });
        let mut receipt = Vec::new();
        envelope::wrap(payload.to_string().as_bytes(), &key, &mut receipt).unwrap();
        open::<u8>(&receipt, &key.public()).unwrap_err()
    }

    #[test]
    fn a_later_version_is_told_from_another_kind_of_statement() {
        let later = open_signed(STATEMENT_TYPE, "urn:checkjail:receipt:v3");
        assert!(matches!(later, Error::UnknownVersion(name) if name.ends_with("v3")));
        let later = open_signed("https://in-toto.io/Statement/v2", "urn:checkjail:receipt:v1");
        assert!(matches!(later, Error::UnknownVersion(_)));
        let other = open_signed(STATEMENT_TYPE, "urn:example:provenance");
        assert!(matches!(other, Error::NotAReceipt(_)));
    }
}
