//! The maker's jail, and what outlasts one of them.

use checkjail_model::{Class, EditMode, Role};
use checkjail_sandbox::{
    GitView, KeptHome, OpenJail, Overrides, Request, Sharing, TempFolder, Terminal, Workspace,
};
use checkjail_tree::SealedTree;

use super::{advice, login};
use crate::baseline::StoredBaseline;
use crate::drafts;
use crate::error::Result;
use crate::git::{PrivateGit, index_without_hidden};
use crate::services::Services;

/// The one maker of a command.
pub(crate) struct Maker<'a> {
    pub(super) services: &'a Services<'a>,
    /// Without it, its home goes with each jail.
    home: Option<KeptHome>,
    /// Its drafts, for one turn.
    drafts: Option<Overrides>,
    /// Its own git folder, for one turn.
    git: Option<PrivateGit<'a>>,
    /// Or else the folder of an index in which hidden files don't look deleted, and that index.
    index: Option<(TempFolder, std::path::PathBuf)>,
}

impl<'a> Maker<'a> {
    pub(crate) fn new(services: &'a Services<'a>, home: Option<KeptHome>) -> Self {
        Self { services, home, drafts: None, git: None, index: None }
    }

    /// Prepares what the jails of one turn have in common.
    pub(crate) async fn begin_turn(&mut self, tree: &SealedTree) -> Result<()> {
        let Services { policy, state, sandbox, .. } = self.services;
        if !state.has_had_maker() {
            StoredBaseline::fix(state, tree)?;
        }
        self.git = PrivateGit::make(self.services, tree).await?;
        let reads_index =
            self.git.is_none() && policy.repository.is_some() && !policy.hides_git(Role::Maker);
        if reads_index && tree.snapshot.roots(Class::Hidden).next().is_some() {
            let folder: TempFolder = sandbox.temp_folder()?;
            let index = index_without_hidden(self.services, tree, &folder).await?;
            self.index = index.map(|index| (folder, index));
        }
        if policy.edits == EditMode::Draft {
            self.drafts = Some(drafts::hand_out(self.services, tree)?);
        }
        Ok(())
    }

    /// Builds a jail, and records that a maker has started.
    pub(crate) async fn open(
        &self,
        tree: &SealedTree,
        sharing: Sharing<'_>,
        terminal: Option<&Terminal>,
    ) -> Result<OpenJail> {
        let Services { policy, state, sandbox, .. } = self.services;
        let index = self.index.as_ref().map(|(_, index)| GitView::WithIndex(index));
        let request = Request {
            drafts: self.drafts.as_ref(),
            home: self.home.as_ref(),
            git: self.git.as_ref().map(PrivateGit::view).or(index).unwrap_or(GitView::AsConfigured),
            words: policy.command.clone(),
            sockets: advice::sockets(self.services),
            sharing,
            terminal,
            ..Request::new(Role::Maker, Workspace::Writable(tree))
        };
        let jail: OpenJail = sandbox.open(&request).await?;
        state.mark_open()?;
        Ok(jail)
    }

    /// Ends a jail so that the next can have the same home, and rescues a refreshed login from it.
    pub(crate) fn close(&self, jail: OpenJail) -> Result<()> {
        let Some(home) = &self.home else { return Ok(()) };
        jail.close();
        login::keep_refreshed(self.services, home)
    }

    /// Takes on its commits, once the turn has been settled.
    pub(crate) async fn end_turn(&mut self, tree: &SealedTree) -> Result<()> {
        (self.drafts, self.index) = (None, None);
        match self.git.take() {
            Some(git) => git.import(tree).await,
            None => Ok(()),
        }
    }
}
