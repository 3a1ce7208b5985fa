//! The maker's jail, and what outlasts one of them.

use std::cell::RefCell;
use std::rc::Rc;

use checkjail_model::{Audit, Class, EditMode, Event, Role, Tamper, Turn};
use checkjail_sandbox::{GitView, Overrides, Request, Sharing, TempFolder, Terminal, Workspace};
use checkjail_tree::{SealedTree, Snapshot};

use super::advice;
use super::settle::{describe, settle};
use crate::agent_home::{AgentHome, AgentJail};
use crate::authorship::Authorship;
use crate::baseline::StoredBaseline;
use crate::drafts::{self, Store};
use crate::error::Result;
use crate::git::{self, PrivateGit, index_without_hidden};
use crate::history::Before;
use crate::refusal::Refusal;
use crate::services::Services;
use crate::watch::Feed;

/// The one maker of a command.
pub(crate) struct Maker<'a> {
    pub(super) services: &'a Services<'a>,
    home: AgentHome<'a>,
    /// The workspace as this turn found it, and the branch that it was on.
    before: Option<(Before, Option<String>)>,
    authorship: RefCell<Authorship>,
    /// Its drafts, for one turn.
    drafts: Option<Overrides>,
    /// Its own git folder, for one turn.
    git: Option<PrivateGit<'a>>,
    /// Or else the folder of an index in which hidden files don't look deleted, and that index.
    index: Option<(TempFolder, std::path::PathBuf)>,
}

impl<'a> Maker<'a> {
    pub(crate) fn new(services: &'a Services<'a>, home: AgentHome<'a>) -> Self {
        let (before, authorship) = Default::default();
        Self { services, home, before, authorship, drafts: None, git: None, index: None }
    }

    /// Prepares what the jails of one turn have in common.
    pub(crate) async fn begin_turn(&mut self, tree: &SealedTree, lap: u32) -> Result<()> {
        let Services { policy, state, sandbox, .. } = self.services;
        let before = Before::turn(self.services, tree, lap).await?;
        self.before = Some((before, git::branch(self.services)));
        self.authorship = match policy.audit {
            Audit::Off => Authorship::default(),
            _ => Authorship::of(Store::read(state)?.files()),
        }
        .into();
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
    ) -> Result<AgentJail<'_>> {
        let Services { policy, state, sandbox, .. } = self.services;
        let index = self.index.as_ref().map(|(_, index)| GitView::WithIndex(index));
        let request = Request {
            drafts: self.drafts.as_ref(),
            git: self.git.as_ref().map(PrivateGit::view).or(index).unwrap_or(GitView::AsConfigured),
            words: policy.command.clone(),
            sockets: advice::sockets(self.services),
            sharing,
            terminal,
            ..Request::new(Role::Maker, Workspace::Writable(tree))
        };
        let jail: AgentJail<'_> = self
            .home
            .open(async |home| Ok(sandbox.open(&Request { home, ..request }).await?))
            .await?;
        state.mark_open()?;
        Ok(jail)
    }

    /// Where the events of its commands go.
    pub(crate) fn feed(&self) -> Feed<'_> {
        Feed::of_maker(&self.services.recorder, &self.authorship)
    }

    /// Settles and records the turn that began with `start`, and takes on its commits. Returns the
    /// differences from the seal that came from outside.
    pub(crate) async fn end_turn(
        &mut self,
        tree: &mut SealedTree,
        start: &Rc<Snapshot>,
        turn: &mut Turn,
    ) -> Result<Vec<Tamper>> {
        let services @ Services { recorder, .. } = self.services;
        (self.drafts, self.index) = (None, None);
        let (before, branch) = self.before.take().unzip();
        let switch = branch.flatten().zip(git::branch(services)).filter(|(from, to)| from != to);
        // What another branch has brought is not the maker's.
        let authorship = switch.as_ref().map_or(self.authorship.take(), |_| Authorship::of([]));
        // A killed turn has its step by now. What settling puts back is then a step of its own.
        let before: Before = match before {
            Some(before) => before,
            None => Before::change(services, tree).await?,
        };
        let outside: Vec<Tamper> = settle(services, tree, start, &authorship, turn)?;
        before.record_turn(services, tree)?;
        describe(services, tree, start, turn).await?;
        recorder.record(&Event::Turn(turn.clone()))?;
        if let Some(git) = self.git.take() {
            git.import(tree).await?;
        }
        match switch {
            Some((from, to)) => Err(Refusal::BranchSwitched { from, to }.into()),
            None => Ok(outside),
        }
    }
}
