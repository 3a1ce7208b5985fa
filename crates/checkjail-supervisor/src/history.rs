//! What each command has changed in the workspace, step by step, so that `undo` can take it back.
//!
//! A step names contents by their hash. [`Originals`] has them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Class, RelPath};
use checkjail_tree::{Entry, Node, SealedTree, Snapshot, files};
use serde::{Deserialize, Serialize};

use crate::drafts::Store;
use crate::error::Result;
use crate::originals::Originals;
use crate::services::Services;

/// In a run's folder: one [`Step`] a line.
const STEPS: &str = "undo.jsonl";
const VERSION: u32 = 1;
/// In a run's folder: the tree as the latest turn found it.
const TURN_TREE: &str = "lap.tree";
/// In the state: a link whose text is the run and lap of a turn that has no step yet.
const OPEN_TURN: &str = "turn";

/// One change to the workspace.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    version: u32,
    /// 0 outside laps.
    pub(crate) lap: u32,
    /// What each path was, and what it became.
    pub(crate) paths: BTreeMap<RelPath, [Option<Node>; 2]>,
    /// The drafts before and after.
    pub(crate) drafts: [Store; 2],
}

impl Step {
    /// One that no command has taken, and that changes no draft.
    pub(crate) fn of(paths: BTreeMap<RelPath, [Option<Node>; 2]>) -> Self {
        Self { version: VERSION, lap: 0, paths, drafts: Default::default() }
    }
}

/// The steps of the run with this folder, in order.
pub(crate) fn steps(run: &Path) -> io::Result<Vec<Step>> {
    let path: PathBuf = run.join(STEPS);
    let text: String = files::if_present(fs_err::read_to_string(&path))?.unwrap_or_default();
    let read = |line: &str| {
        let why: String = match serde_json::from_str::<Step>(line) {
            Ok(step) if step.version <= VERSION => return Ok(step),
            Ok(_) => "is from a newer checkjail".into(),
            Err(error) => format!("is damaged ({error})"),
        };
        let message = format!("{} {why}, so that run can't be undone", path.display());
        Err(io::Error::new(io::ErrorKind::InvalidData, message))
    };
    // A line with no end was cut off by a kill, and its turn has been recorded since.
    text.split_inclusive('\n').filter(|line| line.ends_with("}\n")).map(read).collect()
}

/// The workspace before a step.
pub(crate) struct Before {
    pub(crate) snapshot: Rc<Snapshot>,
    drafts: Store,
}

impl Before {
    /// Keeps what `undo` needs to restore the tree, before it changes.
    pub(crate) async fn change(services: &Services<'_>, tree: &SealedTree) -> Result<Self> {
        Originals::remember(services, tree).await?;
        Ok(Self { snapshot: Rc::clone(&tree.snapshot), drafts: Store::read(&services.state)? })
    }

    /// Like [`Self::change`], for a maker's turn, which the next command records if this one is killed.
    pub(crate) async fn turn(services: &Services<'_>, tree: &SealedTree, lap: u32) -> Result<Self> {
        let Services { state, recorder, files, .. } = services;
        let before = Self::change(services, tree).await?;
        files.save_as(&tree.snapshot, &recorder.file(TURN_TREE)?)?;
        let text = format!("{}/{lap}", recorder.run());
        files::replace_symlink(text.as_ref(), &state.join(OPEN_TURN))?;
        Ok(before)
    }

    /// The tree as this run's latest turn found it.
    pub(crate) fn latest_turn(services: &Services<'_>) -> io::Result<Option<Snapshot>> {
        Ok(Snapshot::load(&services.recorder.file(TURN_TREE)?))
    }

    /// Records the step from here to `tree`.
    pub(crate) fn record(self, services: &Services<'_>, tree: &SealedTree) -> io::Result<()> {
        let lap: u32 = services.recorder.progress().lap;
        self.append(services, tree, &services.recorder.file("")?, lap)
    }

    /// Like [`Self::record`], for a maker's turn.
    pub(crate) fn record_turn(self, services: &Services<'_>, tree: &SealedTree) -> io::Result<()> {
        self.record(services, tree)?;
        files::remove_all(&services.state.join(OPEN_TURN))
    }

    fn append(
        self,
        services: &Services<'_>,
        tree: &SealedTree,
        run: &Path,
        lap: u32,
    ) -> io::Result<()> {
        Originals::remember_changes(services, &self.snapshot, tree)?;
        let is_own = |entry: &Entry| matches!(entry.class(), Class::Ordinary | Class::Protected);
        let differences = self.snapshot.differences(&tree.snapshot);
        let paths: BTreeMap<RelPath, [Option<Node>; 2]> = differences
            .filter(|(_, sides)| sides.iter().flatten().all(|entry| is_own(entry)))
            .map(|(path, sides)| (path.clone(), sides.map(|it| Some(it?.node.clone()))))
            .collect();
        let drafts = [self.drafts, Store::read(&services.state)?];
        if paths.is_empty() && drafts[0] == drafts[1] {
            return Ok(());
        }
        let step = serde_json::to_string(&Step { version: VERSION, lap, paths, drafts })?;
        let mut options = std::fs::OpenOptions::new();
        let mut file = options.append(true).create(true).mode(0o600).open(run.join(STEPS))?;
        // On a line of its own, whatever a kill has left.
        file.write_all(format!("\n{step}\n").as_bytes()).and_then(|()| file.sync_data())
    }
}

/// A turn whose command was killed.
pub(crate) struct KilledTurn {
    before: Option<Before>,
    run: PathBuf,
    lap: u32,
}

impl KilledTurn {
    /// To be asked while no maker lives, and before its drafts are taken back.
    pub(crate) fn find(services: &Services<'_>) -> io::Result<Option<Self>> {
        let Ok(text) = services.state.join(OPEN_TURN).read_link() else { return Ok(None) };
        let text = text.to_string_lossy();
        let (run, lap) = text.split_once('/').unwrap_or_default();
        let run: PathBuf = services.state.journals().folder(run);
        let drafts: Store = Store::read(&services.state)?;
        let before = Snapshot::load(&run.join(TURN_TREE));
        let before = before.map(|snapshot| Before { snapshot: snapshot.into(), drafts });
        Ok(Some(Self { before, run, lap: lap.parse().unwrap_or(0) }))
    }

    /// Records all that has changed since it began as its step.
    pub(crate) fn record(self, services: &Services<'_>, tree: &SealedTree) -> io::Result<()> {
        if let Some(before) = self.before {
            before.append(services, tree, &self.run, self.lap)?;
        }
        files::remove_all(&services.state.join(OPEN_TURN))
    }
}
