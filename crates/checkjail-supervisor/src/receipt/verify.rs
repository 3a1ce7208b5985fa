//! Holding a receipt against a key and a workspace.

use std::collections::BTreeMap;
use std::path::Path;

use checkjail_model::{ChangeKind, Classifier, RelPath};
use checkjail_record::receipt::{PublicKey, Statement};
use checkjail_tree::files::read_untrusted;
use checkjail_tree::{Hash, Tree, portable_hash};

use super::claim::{Claim, Listings, listed, summary};
use super::key::{own_key, read_key};
use super::pages::Pages;
use crate::context::Context;
use crate::error::Result;
use crate::refusal::Refusal;

const RECEIPT_LIMIT: usize = 512 << 20;

/// What `checkjail verify` found.
pub enum Authenticity {
    /// The receipt isn't authentic, and why.
    Forged(String),
    /// The receipt is authentic. The tree differs from the signed one in these paths, if any. The
    /// workspace itself stands for paths that can't be named, since the list of files isn't here.
    Authentic(Box<Claim>, Vec<(RelPath, ChangeKind)>),
}

/// Holds a receipt against a key, by default this user's own, and against the workspace.
pub fn verify(context: &Context, receipt: &Path, key: Option<&Path>) -> Result<Authenticity> {
    let envelope = receipt.canonicalize().and_then(|path| read_untrusted(&path, RECEIPT_LIMIT));
    let envelope = envelope.map_err(|error| Refusal::Unreadable(receipt.into(), error))?;
    let own = own_key(&context.host.state);
    if key.is_none() && !own.exists() {
        return Ok(Authenticity::Forged(
            "no receipt was ever signed here; give the signer's public key with --key".into(),
        ));
    }
    let (subject, mut claim): (String, Claim) = match checkjail_record::receipt::open(
        &envelope,
        &read_key(key.unwrap_or(&own), PublicKey::from_pem)?,
    ) {
        Ok(Statement { tree, predicate, .. }) => (tree, predicate),
        Err(error) => return Ok(Authenticity::Forged(error.to_string())),
    };
    let snapshot =
        Tree::open(&context.workspace)?.snapshot(&Classifier::new(claim.unlisted.clone())?)?;
    if let Some(Listings { files, ignored, with_ignored }) = claim.listings {
        let pages = Pages::in_state(&context.host.state);
        let Some(lists) = pages.read(files).zip(pages.read(ignored)) else {
            let now: Hash = portable_hash(listed(&snapshot));
            let differs: bool = now.to_string() != subject && now != with_ignored;
            let somewhere = differs.then(|| (RelPath::default(), ChangeKind::Modified));
            return Ok(Authenticity::Authentic(claim.into(), somewhere.into_iter().collect()));
        };
        (claim.files, claim.ignored) = lists;
    }
    let now: BTreeMap<RelPath, String> =
        listed(&snapshot).map(|entry| (entry.path.clone(), summary(&entry.node))).collect();
    let differs = |(path, summary): (&RelPath, &String)| match claim
        .files
        .get(path)
        .or(claim.ignored.get(path))
    {
        None => Some((path.clone(), ChangeKind::Added)),
        Some(signed) => (signed != summary).then(|| (path.clone(), ChangeKind::Modified)),
    };
    let deleted = claim
        .files
        .keys()
        .filter(|path| !now.contains_key(*path))
        .map(|path| (path.clone(), ChangeKind::Deleted));
    let mut differences: Vec<(RelPath, ChangeKind)> =
        now.iter().filter_map(differs).chain(deleted).collect();
    differences.sort();
    Ok(Authenticity::Authentic(claim.into(), differences))
}
