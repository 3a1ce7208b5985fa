//! `run --trajectory`: the tree as it stood at delivery, or else when the maker first stopped.

use std::path::{Path, PathBuf};

use checkjail_model::Class;
use checkjail_policy::Policy;
use checkjail_tree::{Tree, files};

use crate::context::resolve_existing;
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

/// It waits in the run's folder until the run ends, since it holds the holdouts too.
const WAITING: &str = "trajectory";

/// A copy of the tree that may become the trajectory, and else is removed.
pub(crate) struct Draft {
    folder: PathBuf,
    waiting: PathBuf,
    failure: Option<std::io::Error>,
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = files::remove_all(&self.folder);
    }
}

/// Before a new run: the folder must be new, and no part of the workspace.
pub(crate) fn check_destination(policy: &Policy) -> Result<()> {
    let why = match &policy.flags.trajectory {
        Some(path) if path.symlink_metadata().is_ok() => format!("{path} exists"),
        Some(path) if resolve_existing(path).starts_with(&policy.workspace) => {
            format!("{path} is in the workspace")
        }
        _ => return Ok(()),
    };
    Err(Error::Refused(format!("--trajectory takes a new folder outside the workspace, and {why}")))
}

impl Session<'_> {
    /// Where it waits and where it goes, unless it isn't wanted or has gone there.
    fn trajectory_paths(&self) -> Option<(PathBuf, &Path)> {
        let destination = self.policy.flags.trajectory.as_deref().filter(|path| !path.exists())?;
        Some((self.recorder.file(WAITING)?, destination))
    }

    /// Copies the tree, if a trajectory is wanted and no earlier moment has been kept.
    pub(crate) fn copy_for_trajectory(
        &self,
        Standing { snapshot, classifier, .. }: &Standing,
    ) -> Result<Option<Draft>> {
        let Some((waiting, _)) = self.trajectory_paths().filter(|(waiting, _)| !waiting.exists())
        else {
            return Ok(None);
        };
        let folder = self.work.folder()?;
        let copied =
            Tree::open(&folder)?.mirror(&self.tree, snapshot, classifier, &folder, |entry| {
                entry.class() != Class::Git
            });
        Ok(Some(Draft { folder, waiting, failure: copied.err() }))
    }

    /// Makes that copy the trajectory. A maker at work can spoil it, which costs the run nothing.
    pub(crate) fn keep_trajectory(&self, draft: Option<Draft>) -> Result<()> {
        let Some(Draft { folder, waiting, failure }) = &draft else { return Ok(()) };
        let Some(failure) = failure else { return Ok(fs_err::rename(folder, waiting)?) };
        // An empty file, so that no later moment passes for this one.
        fs_err::write(waiting, "")?;
        Ok(self.recorder.notice(format!("there is no trajectory: {failure}"))?)
    }

    pub(crate) fn hand_over_trajectory(&self) -> Result<()> {
        if let Some((waiting, destination)) =
            self.trajectory_paths().filter(|(waiting, _)| waiting.is_dir())
        {
            fs_err::create_dir_all(destination.parent().unwrap_or(destination))?;
            files::move_all(&waiting, destination)?;
        }
        Ok(())
    }
}
