//! What a receipt says.

use std::collections::BTreeMap;

use checkjail_model::{
    Class, Dependency, Evidence, Gate, GateResult, Holdout, RelPath, Rules, Tier,
};
use checkjail_record::journal::Head;
use checkjail_tree::{Entry, Hash, Node, Snapshot};
use serde::{Deserialize, Serialize, Serializer};

/// The predicate of a receipt. The statement's one subject, `tree`, is a hash of what git would
/// carry to another machine, without scratch, installed or ignored files.
#[derive(Serialize, Deserialize)]
pub struct Claim<Files = BTreeMap<RelPath, String>> {
    pub(super) schema: u32,
    /// The run that gave the pass.
    pub run: String,
    /// When it passed.
    pub time: jiff::Timestamp,
    /// How its jails were enforced.
    pub tier: Tier,
    /// What the pass rests on.
    pub evidence: Evidence,
    /// The maker's own tests, where those are the evidence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub own_tests: Vec<String>,
    /// Which probes ran, and what they found in this check and earlier laps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) probes: Option<Box<checkjail_model::Probed>>,
    pub(super) holdout: Option<Holdout>,
    pub(super) seal: Sealed,
    /// The hash of the configuration file's text.
    pub(super) configuration: Hash,
    pub(super) gates: Vec<Gate>,
    pub(super) results: Vec<GateResult>,
    pub(super) dependencies: Vec<Dependency>,
    /// What maker and checker could both reach, so that the pass says nothing of it.
    pub shared: Vec<String>,
    pub(super) journal: Head,
    /// The hash that the journal knows the tree by, with every mode and installed package in it.
    pub(super) exact_tree: String,
    /// The patterns of what isn't listed below.
    pub(super) unlisted: Rules,
    /// A short hash for each file.
    pub(super) files: Files,
    /// Ignored files that the work left alone. Another checkout of the same work lacks them.
    pub(super) ignored: Files,
    /// In version 2, for a large tree: where those two lists are. They are empty here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) listings: Option<Listings>,
}

/// Lists of files that are kept apart from their receipt.
#[derive(Serialize, Deserialize)]
pub(super) struct Listings {
    /// The hash of the index of its pages.
    pub(super) files: Hash,
    pub(super) ignored: Hash,
    /// As the statement's subject, but with the ignored files too. The two serve a machine that
    /// lacks the lists.
    pub(super) with_ignored: Hash,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Sealed {
    pub(super) id: String,
    pub(super) hash: Hash,
}

pub(super) fn listed(snapshot: &Snapshot) -> impl Iterator<Item = &Entry> {
    snapshot.entries().iter().filter(|entry| {
        entry.counts() && entry.class() != Class::Installed && !entry.node.is_folder()
    })
}

/// Serialises as a map from each path to its [`summary`], without building one.
pub(super) struct Listing<'a>(pub(super) Vec<&'a Entry>);

impl Serialize for Listing<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|entry| (&entry.path, summary(&entry.node))))
    }
}

/// As much of a file as git would carry to another machine.
pub(super) fn summary(node: &Node) -> String {
    let mut text: Vec<u8> = Vec::new();
    write_summary(node, &mut text);
    String::from_utf8_lossy(&text).into()
}

/// Appends that to `text`.
pub(super) fn write_summary(node: &Node, text: &mut Vec<u8>) {
    match node {
        Node::File { mode, hash } => {
            text.extend(hash.short());
            text.extend(if mode & 0o100 == 0 { "" } else { "+x" }.bytes());
        }
        Node::Link { target } => text.extend(format!("-> {}", target.spelled()).bytes()),
        Node::Folder { .. } | Node::Special { .. } | Node::Unreadable { .. } => {
            text.extend(b"special")
        }
    }
}
