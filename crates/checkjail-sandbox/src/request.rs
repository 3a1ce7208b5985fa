//! The one way to ask for a jail: whose it is, and what it may reach.

use std::path::{Path, PathBuf};

use checkjail_model::{OsText, RelPath, Role};
use checkjail_tree::{Holdouts, SealedTree};

use crate::home::KeptHome;
use crate::jail::Overrides;
use crate::terminal::Terminal;

/// What a jail is to have, beyond what the policy gives its role.
pub struct Request<'a> {
    /// Whose jail it is.
    pub role: Role,
    /// How it has the workspace.
    pub workspace: Workspace<'a>,
    /// Takes its changes to sealed files and installed packages, which are otherwise refused.
    pub drafts: Option<&'a Overrides>,
    /// Holds what it writes to the home folder. Without one, that goes with the jail.
    pub home: Option<&'a KeptHome>,
    /// Whether it can read the hidden paths.
    pub holdouts: Holdouts,
    /// How it has the repository.
    pub git: GitView<'a>,
    /// The words of the commands that it will run. Programs that they name are never covered.
    pub words: Vec<OsText>,
    /// Files that it can read, even where the workspace is absent.
    pub programs: Vec<PathBuf>,
    /// How it passes files to and from the supervisor.
    pub sharing: Sharing<'a>,
    /// Variables that are each to name a socket that the supervisor serves. With any, `checkjail`
    /// is on its `PATH` too.
    pub sockets: &'a [&'static str],
    /// The terminal that its commands will have.
    pub terminal: Option<&'a Terminal>,
}

impl<'a> Request<'a> {
    /// A jail with nothing more than its role's rights.
    pub fn new(role: Role, workspace: Workspace<'a>) -> Self {
        Self {
            role,
            workspace,
            drafts: None,
            home: None,
            holdouts: Holdouts::Hidden,
            git: GitView::AsConfigured,
            words: Vec::new(),
            programs: Vec::new(),
            sharing: Sharing::Nothing,
            sockets: &[],
            terminal: None,
        }
    }
}

/// How a jail has the workspace.
#[derive(Clone, Copy)]
pub enum Workspace<'a> {
    /// It writes for real, but not to sealed paths.
    Writable(&'a SealedTree),
    /// Likewise, and it may write installed packages.
    Installable(&'a SealedTree),
    /// It finds this tree, which may be a view, without scratch. What it writes is thrown away.
    Throwaway(&'a SealedTree, Option<&'a Cache>),
    /// It only reads.
    ReadOnly(&'a SealedTree),
    /// It finds the workspace empty, and no repository.
    Absent(&'a SealedTree),
    /// For checkjail's own git. It reads the workspace and the repository, writes only these
    /// folders, has no network, and isn't audited.
    Repository(&'a [&'a Path]),
}

impl<'a> Workspace<'a> {
    pub(crate) fn tree(self) -> Option<&'a SealedTree> {
        match self {
            Self::Writable(tree)
            | Self::Installable(tree)
            | Self::Throwaway(tree, _)
            | Self::ReadOnly(tree)
            | Self::Absent(tree) => Some(tree),
            Self::Repository(_) => None,
        }
    }
}

/// Scratch folders that a throw-away workspace starts with.
pub struct Cache {
    /// Holds each of them at its path in the workspace.
    pub folder: PathBuf,
    /// The files that differ from those that it was built from. They will look newly modified.
    pub changed: Vec<RelPath>,
}

/// How a jail has the repository.
#[derive(Clone, Copy)]
pub enum GitView<'a> {
    /// Read-only, or hidden if the configuration says so.
    AsConfigured,
    /// Hidden, for this reason.
    Hidden(&'static str),
    /// Read-only, with this file in place of its index.
    WithIndex(&'a Path),
    /// As this git folder of its own, which borrows the real one's objects from
    /// [`Sandbox::borrowed_objects`](crate::Sandbox::borrowed_objects).
    Private(&'a Path),
}

/// How a jail passes files to and from the supervisor.
#[derive(Clone, Copy)]
pub enum Sharing<'a> {
    /// It doesn't.
    Nothing,
    /// Through a new folder that both can write.
    Folder,
    /// It can read a copy of this folder.
    CopyOf(&'a Path),
}
