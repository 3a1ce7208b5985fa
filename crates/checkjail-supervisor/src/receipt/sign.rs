//! Signing the receipt of a pass.

use std::io;
use std::path::PathBuf;

use checkjail_model::{Check, Ending, Evidence, GateResult, List, Role, SCHEMA};
use checkjail_record::receipt::{self, Statement};
use checkjail_tree::files::{self, Durability};
use checkjail_tree::{Entry, Hash, SealedTree, portable_hash};
use checkjail_verdict::Pass;

use super::claim::{Claim, Listing, Listings, Sealed, listed};
use super::key::signing_key;
use super::pages::Pages;
use crate::error::Result;
use crate::services::Services;

/// A receipt lists at most this many files itself.
const MOST_LISTED: usize = 5_000;

/// Signs a receipt for `tree`, which must be the one that passed. `ending` has all else that comes
/// with the pass.
pub(crate) async fn sign(
    services: &Services<'_>,
    pass: &Pass,
    tree: &SealedTree,
    check: &Check,
    ending: &Ending,
) -> Result<PathBuf> {
    let Services { policy, recorder, sandbox, .. } = services;
    let SealedTree { seal, snapshot, .. } = tree;
    if tree.hash() != pass.tree() {
        return Err(io::Error::other("the tree that passed is not the one to be signed").into());
    }
    // An ignored file that is part of the work must be there, as any other must.
    let git_ignores = seal.git.ignored();
    let (mut ignored, mut files): (Vec<&Entry>, Vec<&Entry>) =
        listed(snapshot).partition(|entry| {
            git_ignores.file(&entry.path)
                && ending.ignored_changes.binary_search(&entry.path).is_err()
        });
    let subject: Hash = portable_hash(files.iter().copied());
    let mut listings: Option<Listings> = None;
    if files.len() + ignored.len() > MOST_LISTED {
        let pages = Pages::in_state(&policy.host.state);
        listings = Some(Listings {
            with_ignored: if ignored.is_empty() {
                subject
            } else {
                portable_hash(listed(snapshot))
            },
            files: pages.keep(&std::mem::take(&mut files))?,
            ignored: pages.keep(&std::mem::take(&mut ignored))?,
        });
    }
    let version: u32 = if listings.is_some() { 2 } else { 1 };
    let shared: Vec<String> = policy.role(Role::Maker).shared_with(policy.role(Role::Checker));
    // The drafted suite is the one that ran on this very tree.
    let drafted = check.drafted_gates();
    let results: Vec<GateResult> =
        drafted.iter().chain(check.gates.iter().skip(drafted.len())).cloned().collect();
    let texts =
        (services.gates(), results, ending.dependencies.clone(), shared, check.own_tests.clone());
    let (gates, results, dependencies, shared, own_tests) =
        policy.mask.record(&texts)?.into_owned();
    let unlisted =
        seal.rules.iter().filter(|it| matches!(it.list, List::Scratch | List::Installed));
    let claim = Claim {
        schema: SCHEMA,
        run: recorder.run(),
        time: jiff::Timestamp::now(),
        tier: sandbox.tier().await?,
        evidence: ending.evidence.unwrap_or(Evidence::GuardsOnly),
        own_tests,
        probes: policy.mask.record(&check.probes)?.into_owned(),
        holdout: ending.holdout,
        seal: Sealed { id: seal.id.clone(), hash: seal.hash()? },
        configuration: Hash::of(policy.config_text.as_bytes()),
        gates,
        results,
        dependencies,
        shared,
        journal: recorder.head(),
        exact_tree: pass.tree().into(),
        unlisted: unlisted.cloned().collect(),
        files: Listing(files),
        ignored: Listing(ignored),
        listings,
    };
    let statement = Statement { version, tree: subject.to_string(), predicate: claim };
    let key = signing_key(policy)?;
    let path: PathBuf = recorder.file("receipt.json")?;
    recorder.sync()?;
    files::replace_with(&path, Durability::Synced, |file| receipt::sign(&statement, &key, file))?;
    Ok(path)
}
