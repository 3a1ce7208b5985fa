//! All that a plan is made from.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use checkjail_model::hosts::Target;
use checkjail_model::{
    Class, Classifier, Door, Layer, Layout, Network, OsText, RelPath, Role, StandIns, Tier, View,
};
use checkjail_policy::{Named, Policy};
use checkjail_tree::{Holdouts, SealedTree};

use super::survey::Survey;
use crate::temp::TempFolder;

pub(crate) struct Site<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) role: Role,
    pub(crate) tier: Tier,
    pub(crate) survey: Survey,
    /// Whether the host's sockets must be covered, since Landlock can't refuse them.
    pub(crate) covers_sockets: bool,
    /// The rules of the seal, if the jail is held to one.
    pub(crate) classifier: Option<&'a Classifier>,
    pub(crate) placement: Placement,
    /// Takes the workspace's place in that, if the jail is to have a copy.
    pub(crate) copy: Option<WorkspaceCopy<'a>>,
    /// The folder that takes changes to sealed paths, if they are drafts.
    pub(crate) drafts: Option<OsText>,
    pub(crate) home: Home,
    /// Whether holdouts outside the workspace can be read.
    pub(crate) holdouts: Holdouts,
    /// The words of the commands that it will run.
    pub(crate) words: &'a [OsText],
    /// What the workspace needs outside itself.
    pub(crate) dependencies: &'a [Named],
    pub(crate) network: Network,
    pub(crate) exceptions: Vec<Target>,
    pub(crate) additions: &'a Additions,
}

/// What serves the workspace's path.
pub(crate) enum Placement {
    /// The workspace itself.
    Real(Layout),
    /// The same for setup. Installers leave files that presets protect, such as `*.egg-info`, so
    /// new protected names are moved out afterwards rather than refused.
    Installable(Layout),
    /// A throw-away layer over it.
    Layer(Layer, Layout),
    /// A private copy in this folder.
    Copy(PathBuf, Layout),
    /// The workspace, read-only, less the hidden paths of the layout.
    ReadOnly(Layout),
    /// All of the workspace, read-only, for checkjail's own git.
    ForGit,
    /// Nothing.
    Absent,
}

/// A folder that stands in for the workspace, for one attempt of a race.
pub(crate) struct WorkspaceCopy<'a> {
    pub(crate) folder: &'a Path,
    /// The `.git` folders, which it has empty.
    pub(crate) git_folders: Vec<&'a RelPath>,
}

impl<'a> WorkspaceCopy<'a> {
    pub(crate) fn of(tree: &'a SealedTree) -> Option<Self> {
        let folder: &Path = tree.files.copy()?;
        let git = tree.on_disk().roots(Class::Git).filter(|entry| entry.node.is_folder());
        Some(Self { folder, git_folders: git.map(|entry| &entry.path).collect() })
    }
}

/// What serves the user's home.
pub(crate) enum Home {
    /// A throw-away layer over it.
    Layer(Layer),
    /// The home itself, read-only.
    ReadOnly,
}

/// What a request needs beyond its role's policy. These override the policy's own.
#[derive(Default)]
pub(crate) struct Additions {
    pub(super) grants: Vec<(PathBuf, View, &'static str)>,
    pub(super) env: Vec<(&'static str, OsString)>,
    /// Folders for the end of `PATH`.
    pub(crate) path: Vec<PathBuf>,
    /// Programs that must not be covered.
    pub(crate) words: Vec<OsText>,
    pub(crate) doors: Vec<Door>,
    pub(crate) stand_ins: Option<StandIns>,
    pub(crate) links: Option<OsText>,
    /// Folders that go when the jail does.
    pub(crate) folders: Vec<TempFolder>,
}

impl Additions {
    pub(crate) fn grant(&mut self, path: impl Into<PathBuf>, view: View, origin: &'static str) {
        self.grants.push((path.into(), view, origin));
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl AsRef<OsStr>) {
        self.env.push((name, value.as_ref().into()));
    }

    /// Has `folder` last as long as the jail, and returns its path.
    pub(crate) fn own(&mut self, folder: TempFolder) -> PathBuf {
        let path: PathBuf = folder.to_path_buf();
        self.folders.push(folder);
        path
    }
}
