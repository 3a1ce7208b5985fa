//! The folders that the listener serves paths from, where no mount does.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use checkjail_model::{Grant, OsText, Plan, View};
use rustix::fs::CWD;

use super::stage::{bind, locate};
use crate::jail::Overrides;
use crate::jail::error::{Result, Step};
use crate::jail::protocol::Shape;

/// Where a grant's paths are, if not at the host's own.
pub(crate) enum Source {
    /// In this folder, or this file.
    Other(PathBuf),
}

/// A folder of the host's that stays as it is, and the changes that are shown over it.
pub(crate) struct Layer {
    pub(crate) root: PathBuf,
    /// Laid over `root`, under the changes.
    pub(crate) above: Option<PathBuf>,
    /// The changes, which commands can only read.
    pub(crate) overrides: Overrides,
    /// The same folder, as the listener can write it.
    pub(crate) writable: OwnedFd,
}

#[derive(Default)]
pub(crate) struct Sources {
    /// By the path of the grant.
    pub(crate) grants: HashMap<OsText, Source>,
    /// Over the guarded workspace.
    pub(crate) drafts: Option<Layer>,
}

impl Sources {
    /// Also adds a read-only grant for each layer's changes, since programs are run from there.
    pub(super) fn prepare(plan: &mut Plan, shape: Shape) -> Result<Self> {
        let mut sources = Self::default();
        if let Some(guard) = &plan.guard
            && let Some(drafts) = &guard.drafts
        {
            let layer = Layer::new(&guard.root, drafts, shape);
            sources.drafts = Some(layer.step(format_args!("open the drafts in {drafts}"))?);
        }
        for grant in plan.grants.iter().filter(|_| shape == Shape::Bare) {
            if let View::Replaced(other) | View::Shown(other) = &grant.view {
                sources.grants.insert(grant.path.clone(), Source::Other(other.to_path_buf()));
            }
        }
        for layer in sources.layers() {
            let path: OsText = layer.overrides.folder().into();
            let at = plan.grants.partition_point(|grant| *grant.path < *path);
            let origin = format!("the changes to {}", layer.root.display());
            plan.grants.insert(at, Grant { path, view: View::ReadOnly, origin });
        }
        Ok(sources)
    }

    /// Whether every path is the host's own, so that no read needs the listener.
    pub(crate) fn is_empty(&self) -> bool {
        self.grants.is_empty() && self.drafts.is_none()
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.drafts.iter()
    }
}

impl Layer {
    fn new(root: &Path, store: &Path, shape: Shape) -> io::Result<Self> {
        let overrides = Overrides::create(store.canonicalize()?)?;
        let writable = match shape {
            Shape::Bare => locate(overrides.folder())?,
            Shape::Full | Shape::SharedPids => bind(CWD, overrides.folder())?,
        };
        Ok(Self { root: root.into(), above: None, overrides, writable })
    }
}
