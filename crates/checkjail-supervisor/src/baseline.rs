//! The baseline: the tree before the maker, and what its gates showed.
//!
//! A run keeps its own in its folder and journal. The one that `check` uses is kept here, and only
//! a tree that no maker has touched can become it. What checks have learnt goes with the seal too.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Broken, Gate, GateKind, GateResult};
use checkjail_tree::{Hash, Seal, SealedTree, Snapshot};
use checkjail_verdict::Known;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::originals::Originals;
use crate::services::Services;
use crate::state::{State, Stored};

const REMEDY: &str = "`checkjail seal` starts afresh";
const BASELINE: Stored = Stored { name: "baseline.json", version: 1, remedy: REMEDY };
const LEARNT: Stored = Stored { name: "learnt.json", version: 1, remedy: REMEDY };
const TREE: &str = "baseline.tree";
/// All of those.
pub(crate) const FILES: [&str; 3] = [BASELINE.name, LEARNT.name, TREE];

/// The tree before any maker ran, and what the gates showed on it.
pub(crate) struct Baseline {
    /// The result of each gate that ran there.
    pub(crate) gates: Vec<GateResult>,
    /// What may fail as sealed although it was red there.
    pub(crate) excused: Vec<Broken>,
    file: Option<PathBuf>,
    tree: OnceCell<Option<Snapshot>>,
}

impl Baseline {
    /// `file` holds its tree, if that was kept.
    pub(crate) fn new(file: Option<PathBuf>, gates: Vec<GateResult>, excused: Vec<Broken>) -> Self {
        Self { gates, excused, file, tree: OnceCell::new() }
    }

    /// Its tree, if that was kept. It is read when it is first needed.
    pub(crate) fn tree(&self) -> Option<&Snapshot> {
        self.tree.get_or_init(|| Snapshot::load(self.file.as_ref()?)).as_ref()
    }

    pub(crate) fn gate(&self, name: &str) -> Option<&GateResult> {
        self.gates.iter().find(|result| result.name == name)
    }
}

/// A gate's name can change, and `--gate` gives it none, so what is stored goes by its command.
pub(crate) fn key(gate: &Gate) -> String {
    Hash::of(gate.run.as_bytes()).to_string()
}

/// The baseline of the seal, for `check`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredBaseline {
    version: u32,
    seal: String,
    /// The hash of its tree.
    tree: String,
    /// Whether that tree's snapshot is kept. It is once a target has failed or a maker has started.
    is_kept: bool,
    gates: BTreeMap<String, GateResult>,
    /// Whether a check has passed since, so that what was red here is now an ordinary test.
    has_passed: bool,
}

impl StoredBaseline {
    pub(crate) fn load(state: &State, seal: &Seal) -> io::Result<Self> {
        let stored = BASELINE.read::<Self>(state)?.filter(|stored| stored.seal == seal.id);
        Ok(stored.unwrap_or_else(|| Self {
            version: BASELINE.version,
            seal: seal.id.clone(),
            ..Self::default()
        }))
    }

    /// With these gates' results under their present names.
    pub(crate) fn for_gates(&self, state: &State, gates: &[Gate]) -> Baseline {
        let result = |gate: &Gate| {
            Some(GateResult { name: gate.name.clone(), ..self.gates.get(&key(gate))?.clone() })
        };
        let excuse = |gate: &Gate| Broken { gate: gate.name.clone(), tests: Vec::new() };
        Baseline::new(
            self.is_kept.then(|| state.join(TREE)),
            gates.iter().filter_map(result).collect(),
            gates.iter().filter(|_| self.has_passed).map(excuse).collect(),
        )
    }

    /// Its tree, if that was kept and differs from `now`.
    pub(crate) fn tree_unless(&self, state: &State, now: &SealedTree) -> Option<Snapshot> {
        (self.is_kept && self.tree != now.hash()).then(|| Snapshot::load(&state.join(TREE)))?
    }

    fn is_red(&self) -> bool {
        self.gates.values().any(|result| result.kind == GateKind::Target && result.failed())
    }

    /// Takes in a verified check. Results count only before any maker, and a green tree doesn't
    /// replace a red one: a person may be the one who mended it.
    pub(crate) async fn update(
        services: &Services<'_>,
        tree: &SealedTree,
        results: Vec<(&Gate, GateResult)>,
        has_passed: bool,
    ) -> Result<()> {
        let state: &State = &services.state;
        let old = Self::load(state, &tree.seal)?;
        let mut new =
            Self { has_passed: old.has_passed || (has_passed && old.is_red()), ..old.clone() };
        if !state.has_had_maker() {
            let is_red =
                results.iter().any(|(gate, it)| gate.kind == GateKind::Target && it.failed());
            if is_red || !old.is_red() {
                new.move_to(tree);
            }
            if new.tree == tree.hash() {
                for (gate, result) in results {
                    new.gates.entry(key(gate)).or_insert(result);
                }
            }
            if is_red {
                Originals::remember(services, tree).await?;
                new.keep_tree(state, tree)?;
            }
        }
        if new == old { Ok(()) } else { Ok(BASELINE.write(state, &new)?) }
    }

    /// Before the first maker since the seal: makes sure that there is a baseline's tree.
    pub(crate) fn fix(state: &State, tree: &SealedTree) -> io::Result<()> {
        let mut stored = Self::load(state, &tree.seal)?;
        if !stored.is_red() {
            stored.move_to(tree);
            stored.keep_tree(state, tree)?;
            BASELINE.write(state, &stored)?;
        }
        Ok(())
    }

    fn move_to(&mut self, tree: &SealedTree) {
        if self.tree != tree.hash() {
            (self.tree, self.is_kept, self.has_passed) = (tree.hash(), false, false);
            self.gates.clear();
        }
    }

    fn keep_tree(&mut self, state: &State, tree: &SealedTree) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_kept, true) {
            tree.files.save_as(&tree.snapshot, &state.join(TREE))?;
        }
        Ok(())
    }
}

/// The tests that checks since the seal have shown.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Learnt {
    version: u32,
    /// The id of the seal that this goes with.
    seal: String,
    pub(crate) has_checked: bool,
    /// By [`key`].
    pub(crate) known: BTreeMap<String, Known>,
}

impl Learnt {
    /// From the state's folder, or an attempt's run.
    pub(crate) fn load(folder: &Path, seal: &Seal) -> io::Result<Self> {
        let stored = LEARNT.read::<Self>(folder)?.filter(|learnt| learnt.seal == seal.id);
        Ok(stored.unwrap_or_else(|| Self {
            version: LEARNT.version,
            seal: seal.id.clone(),
            ..Self::default()
        }))
    }

    pub(crate) fn save(&self, folder: &Path) -> io::Result<()> {
        LEARNT.write(folder, self)
    }
}

/// On sealing afresh, which is also the way out if either file is damaged.
pub(crate) fn forget(state: &State) -> io::Result<()> {
    BASELINE.remove(state).and_then(|()| LEARNT.remove(state))
}
