//! `run --trajectory`: the tree as it stood at delivery, or else when the maker first stopped.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::Class;
use checkjail_sandbox::TempFolder;
use checkjail_tree::{GitStandIn, SealedTree, Tree, files};

use crate::services::Services;

/// It waits in the run's folder until the run ends, since it holds the holdouts too.
const WAITING: &str = "trajectory";

/// A copy of the tree that may become the trajectory, and else is removed.
pub(crate) struct Moment {
    folder: TempFolder,
    waiting: PathBuf,
    failure: Option<io::Error>,
}

/// Where it waits and where it goes, unless it isn't wanted or has gone there.
fn paths<'a>(services: &'a Services<'_>) -> Option<(PathBuf, &'a Path)> {
    let destination = services.policy.flags.trajectory.as_deref().filter(|path| !path.exists())?;
    Some((services.recorder.file(WAITING).ok()?, destination))
}

impl Moment {
    /// Copies the tree, if a trajectory is wanted and no earlier moment has been kept.
    pub(crate) fn copy(services: &Services<'_>, tree: &SealedTree) -> io::Result<Option<Self>> {
        let Some((waiting, _)) = paths(services).filter(|(waiting, _)| !waiting.exists()) else {
            return Ok(None);
        };
        let SealedTree { files, snapshot, classifier, .. } = tree;
        let folder: TempFolder = services.sandbox.temp_folder()?;
        let copied =
            Tree::open(&folder)?.mirror(files, snapshot, classifier, GitStandIn::Empty, |entry| {
                entry.class() != Class::Git
            });
        Ok(Some(Self { folder, waiting, failure: copied.err() }))
    }

    /// Makes this the trajectory. A maker at work can spoil the copy, which costs the run nothing.
    pub(crate) fn keep(self, services: &Services<'_>) -> io::Result<()> {
        let Some(failure) = self.failure else {
            return fs_err::rename(&*self.folder, self.waiting);
        };
        // An empty file, so that no later moment passes for this one.
        fs_err::write(self.waiting, "")?;
        services.recorder.notice(format!("there is no trajectory: {failure}"))
    }
}

/// Moves the kept tree to the folder that `--trajectory` names, when the run ends.
pub(crate) fn hand_over(services: &Services<'_>) -> io::Result<()> {
    if let Some((waiting, destination)) = paths(services).filter(|(waiting, _)| waiting.is_dir()) {
        fs_err::create_dir_all(destination.parent().unwrap_or(destination))?;
        files::move_all(&waiting, destination)?;
    }
    Ok(())
}
