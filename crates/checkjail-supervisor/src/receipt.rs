//! Receipts: a signed statement that these gates passed on this tree.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{
    ChangeKind, Check, Class, Classifier, Dependency, Evidence, Gate, GateResult, Holdout, List,
    RelPath, Role, Rules, SCHEMA, Tier,
};
use checkjail_record::journal::Head;
use checkjail_record::receipt::{PublicKey, SigningKey, Statement};
use checkjail_tree::files::{self, Durability, read_untrusted};
use checkjail_tree::{Entry, Hash, Node, Snapshot, Tree, portable_hash};
use checkjail_verdict::Pass;
use serde::{Deserialize, Serialize, Serializer};

use crate::sealing::Standing;
use crate::session::Session;
use crate::{Context, Error, Result};

const KEY_LIMIT: usize = 1 << 20;
const RECEIPT_LIMIT: usize = 512 << 20;

/// The predicate of a receipt. `docs/formats.md` describes it.
#[derive(Serialize, Deserialize)]
pub struct Claim<Files = BTreeMap<RelPath, String>> {
    schema: u32,
    /// The run that gave the pass.
    pub run: String,
    /// When.
    pub time: jiff::Timestamp,
    /// How its jails were enforced.
    pub tier: Tier,
    /// What the pass rests on.
    pub evidence: Evidence,
    holdout: Option<Holdout>,
    seal: Sealed,
    /// The hash of the configuration file's text.
    configuration: Hash,
    gates: Vec<Gate>,
    results: Vec<GateResult>,
    dependencies: Vec<Dependency>,
    /// What maker and checker could both reach, and which is therefore outside the promise.
    pub shared: Vec<String>,
    journal: Head,
    /// The hash that the journal knows the tree by, with every mode and installed package in it.
    exact_tree: String,
    /// The patterns of what isn't listed below.
    unlisted: Rules,
    files: Files,
    /// Listed apart, since another checkout of the same work lacks them.
    ignored: Files,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    id: String,
    hash: Hash,
}

/// What a pass comes with.
pub(crate) struct Grounds<'a> {
    pub(crate) check: &'a Check,
    pub(crate) evidence: Evidence,
    pub(crate) holdout: Option<Holdout>,
    pub(crate) dependencies: &'a [Dependency],
}

fn listed(snapshot: &Snapshot) -> impl Iterator<Item = &Entry> {
    snapshot.entries().iter().filter(|entry| {
        entry.counts() && entry.class() != Class::Installed && !entry.node.is_folder()
    })
}

/// Serialises as a map from each path to its [`summary`], without building one.
struct Listing<'a>(Vec<&'a Entry>);

impl Serialize for Listing<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|entry| (&entry.path, summary(&entry.node))))
    }
}

/// As much of a file as git would carry to another machine.
fn summary(node: &Node) -> String {
    match node {
        Node::File { mode, hash } => hash.short() + if mode & 0o100 == 0 { "" } else { "+x" },
        Node::Link { target } => format!("-> {}", target.spelled()),
        Node::Folder { .. } | Node::Special { .. } | Node::Unreadable { .. } => "special".into(),
    }
}

impl Session<'_> {
    /// Signs a receipt for the tree in `standing`, which must be the one that passed.
    pub(crate) async fn sign(
        &self,
        pass: &Pass,
        standing: &Standing,
        grounds: Grounds<'_>,
    ) -> Result<PathBuf> {
        let Standing { seal, snapshot, .. } = standing;
        let (Some((run, journal)), Some(path), true) = (
            self.recorder.head(),
            self.recorder.file("receipt.json"),
            snapshot.hash().to_string() == pass.tree(),
        ) else {
            return Err(io::Error::other("the tree that passed is not the one to be signed").into());
        };
        let git_ignores = seal.git.ignored();
        let (ignored, files): (Vec<&Entry>, _) =
            listed(snapshot).partition(|entry| git_ignores.file(&entry.path));
        let tree = portable_hash(files.iter().copied()).to_string();
        let claim = Claim {
            schema: SCHEMA,
            run,
            time: jiff::Timestamp::now(),
            tier: self.jails.tier().await?,
            evidence: grounds.evidence,
            holdout: grounds.holdout,
            seal: Sealed { id: seal.id.clone(), hash: seal.hash()? },
            configuration: Hash::of(self.policy.config_text.as_bytes()),
            gates: self.gates_for_record(),
            results: grounds.check.gates.clone(),
            dependencies: grounds.dependencies.into(),
            shared: self.policy.role(Role::Maker).shared_with(self.policy.role(Role::Checker)),
            journal,
            exact_tree: pass.tree().into(),
            unlisted: seal
                .rules
                .iter()
                .filter(|pattern| matches!(pattern.list, List::Scratch | List::Installed))
                .cloned()
                .collect(),
            files: Listing(files),
            ignored: Listing(ignored),
        };
        let (statement, key) = (Statement { tree, predicate: claim }, self.signing_key()?);
        self.recorder.sync()?;
        files::replace_with(&path, Durability::Synced, |file| {
            checkjail_record::receipt::sign(&statement, &key, file)
        })?;
        Ok(path)
    }

    /// The key that the user gave, or this user's own, which is made at its first use.
    pub(crate) fn signing_key(&self) -> Result<SigningKey> {
        if let Some(path) = &self.policy.flags.key {
            return read_key(path, SigningKey::from_pem);
        }
        let path = own_key(&self.policy.host.state);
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
}

fn own_key(state: &Path) -> PathBuf {
    state.join("receipt.key")
}

fn read_key<K>(
    path: &Path,
    parse: fn(&str) -> std::result::Result<K, checkjail_record::receipt::Error>,
) -> Result<K> {
    let text = path
        .canonicalize()
        .and_then(|path| read_untrusted(&path, KEY_LIMIT))
        .map_err(|error| error.to_string());
    let key = text
        .and_then(|text| parse(&String::from_utf8_lossy(&text)).map_err(|error| error.to_string()));
    key.map_err(|why| Error::Refused(format!("can't use the key {}: {why}", path.display())))
}

/// What `checkjail verify` found.
pub enum Verified {
    /// The receipt isn't authentic, and why.
    Forged(String),
    /// It is, and the tree differs from the one that it describes in these paths, if any.
    Authentic(Box<Claim>, Vec<(RelPath, ChangeKind)>),
}

/// Holds a receipt against a key, by default this user's own, and against the workspace.
pub fn verify(context: &Context, receipt: &Path, key: Option<&Path>) -> Result<Verified> {
    let envelope = receipt.canonicalize().and_then(|path| read_untrusted(&path, RECEIPT_LIMIT));
    let envelope = envelope
        .map_err(|error| Error::Refused(format!("can't read {}: {error}", receipt.display())))?;
    let own = own_key(&context.host.state);
    if key.is_none() && !own.exists() {
        return Ok(Verified::Forged(
            "no receipt was ever signed here; give the signer's public key with --key".into(),
        ));
    }
    let claim: Claim = match checkjail_record::receipt::open(
        &envelope,
        &read_key(key.unwrap_or(&own), PublicKey::from_pem)?,
    ) {
        Ok(Statement { predicate, .. }) => predicate,
        Err(error) => return Ok(Verified::Forged(error.to_string())),
    };
    let snapshot =
        Tree::open(&context.workspace)?.snapshot(&Classifier::new(claim.unlisted.clone())?)?;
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
    Ok(Verified::Authentic(claim.into(), differences))
}
