//! The keys that sign and verify receipts.

use std::path::{Path, PathBuf};

use checkjail_model::text;
use checkjail_policy::Policy;
use checkjail_record::receipt::{self, SigningKey};
use checkjail_tree::files::{self, Durability, read_untrusted};

use crate::error::Result;
use crate::refusal::Refusal;

const KEY_LIMIT: usize = 1 << 20;

/// The key that the user gave, or this user's own, which is made at its first use.
pub(crate) fn signing_key(policy: &Policy) -> Result<SigningKey> {
    if let Some(path) = &policy.flags.key {
        return read_key(path, SigningKey::from_pem);
    }
    let path = own_key(&policy.host.state);
    if !path.exists() {
        let key = SigningKey::generate();
        let draft = path.with_extension(std::process::id().to_string());
        files::replace(&draft, key.to_pem().as_bytes(), Durability::Synced)?;
        // Unlike a rename, a link never replaces the key of a command that got there first.
        if std::fs::hard_link(&draft, &path).is_ok() {
            files::replace(
                &path.with_extension("pub"),
                key.public().to_pem().as_bytes(),
                Durability::Synced,
            )?;
        }
        files::remove_all(&draft)?;
    }
    read_key(&path, SigningKey::from_pem)
}

pub(super) fn own_key(state: &Path) -> PathBuf {
    state.join("receipt.key")
}

pub(super) fn read_key<K>(
    path: &Path,
    parse: fn(&str) -> std::result::Result<K, receipt::Error>,
) -> Result<K> {
    let refuse = |why: &dyn ToString| Refusal::BadSigningKey(path.into(), why.to_string());
    let bytes = path.canonicalize().and_then(|path| read_untrusted(&path, KEY_LIMIT));
    let bytes: Vec<u8> = bytes.map_err(|error| refuse(&error))?;
    Ok(parse(&text::decode(&bytes)).map_err(|error| refuse(&error))?)
}
