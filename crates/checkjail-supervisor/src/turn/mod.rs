//! A maker's turn: its jail, and rule 6 when it has ended.

mod advice;
mod call;
mod login;
mod protocol;

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use checkjail_model::{Change, ChangeKind, Class, Exit, RelPath, Role, Tamper, Turn, Usage, View};
use checkjail_policy::Workspace;
use checkjail_tree::{Holdouts, Keeper, Snapshot, hard_links_in};

pub use self::advice::{ask_for_advice, is_in_makers_jail};
pub(crate) use self::call::Stuck;
pub(crate) use self::protocol::fill_in;
use crate::Result;
use crate::git::PrivateGit;
use crate::jail::{Draft, HomeStore, Room};
use crate::sealing::Standing;
use crate::session::Session;

/// Undoing one thing can uncover another, as when a link stood in a folder's place.
const MOST_ROUNDS: usize = 4;

/// What a maker works with that outlasts one of its jails.
#[derive(Default)]
pub(crate) struct Desk {
    /// Holds its home. Without it the home goes with the jail.
    pub(crate) home: Option<OnceCell<PathBuf>>,
    /// Its own git folder, for one turn.
    pub(crate) git: Option<PrivateGit>,
    /// The tree as the lap before found it.
    pub(crate) last_start: Option<Rc<Snapshot>>,
}

/// A turn of which nothing is known yet.
pub(crate) fn blank_turn(role: Role, exit: Option<Exit>, duration_ms: u64) -> Turn {
    Turn {
        role,
        exit,
        duration_ms,
        changes: Vec::new(),
        diff: String::new(),
        undone: Vec::new(),
        kept: Vec::new(),
        denials: Vec::new(),
        usage: Usage::default(),
        blocked: None,
        patch: None,
    }
}

impl Session<'_> {
    /// Builds the maker's jail and marks the seal open. `complete` adds to the plan.
    pub(crate) async fn open_maker<T>(
        &self,
        standing: &Standing,
        desk: &Desk,
        complete: impl Fn(&mut Draft<'_>) -> Result<T>,
    ) -> Result<(Room, T)> {
        let Standing { seal, classifier, snapshot } = standing;
        let mut layout = seal.layout(snapshot, classifier, Holdouts::Hidden, |_| true);
        let workspace = &self.policy.workspace;
        let scratch: Vec<PathBuf> = snapshot
            .roots(Class::Scratch)
            .filter(|entry| !layout.is_read_only(&entry.path))
            .map(|entry| workspace.join(&entry.path))
            .collect();
        let aliases = hard_links_in(
            snapshot,
            scratch.iter().map(PathBuf::as_path).chain(self.policy.role(Role::Maker).writes()),
        );
        layout.add_read_only(aliases.iter().filter_map(|alias| RelPath::below(workspace, alias)));

        let open = async || {
            let mut draft =
                self.draft(Role::Maker, classifier, Workspace::Real(layout.clone())).await?;
            draft.site.words.clone_from(&self.policy.command);
            for alias in aliases.iter().filter(|alias| !alias.starts_with(workspace)) {
                draft.grant(alias, View::ReadOnly, "a hard link to a protected file");
            }
            match &desk.git {
                Some(git) => git.grant(&mut draft),
                None => self.keep_hidden_from_looking_deleted(&mut draft, &layout.hidden).await?,
            }
            self.lay_home(&mut draft, desk.home.as_ref().map_or(HomeStore::Jail, HomeStore::Kept))
                .await?;
            let door = self.offer_advice(&mut draft)?;
            let completed = complete(&mut draft)?;
            Ok((self.build(draft, |blueprint| door.open(blueprint)).await?, completed))
        };
        let opened = self.jails.with_or_without_layers(open).await?;
        self.state.mark_open()?;
        Ok(opened)
    }

    async fn keep_hidden_from_looking_deleted(
        &self,
        draft: &mut Draft<'_>,
        hidden: &[RelPath],
    ) -> Result<()> {
        let is_needed = !hidden.is_empty()
            && !self.policy.hides_git(Role::Maker)
            && draft.site.tier == checkjail_model::Tier::Full;
        if let Some(repository) = self.policy.repository.as_ref().filter(|_| is_needed) {
            let folder = draft.litter(self.work.folder()?);
            if let Some(index) = self.index_without_hidden(repository, hidden, &folder).await? {
                draft.grant(repository.git.join("index"), View::Shown(index.into()), "`hide`");
            }
        }
        Ok(())
    }

    /// Rule 6, once every process of the maker has ended: undoes what it did to protected paths,
    /// and fills in what it changed. Returns the differences from the seal that came from outside.
    pub(crate) fn settle(
        &self,
        standing: &mut Standing,
        before: &Rc<Snapshot>,
        turn: &mut Turn,
    ) -> Result<Vec<Tamper>> {
        self.tree.rewind(before);
        let mut keeper = Keeper::new(&self.tree, self.state.kept());
        let mut rounds = 0;
        let outside = loop {
            self.refresh(standing)?;
            let Standing { seal, snapshot, .. } = &*standing;
            let mut found = self.verify(standing)?;
            if rounds == MOST_ROUNDS || !found.iter().all(|tamper| seal.is_within_reach(tamper)) {
                break found;
            }
            // A repository's configuration runs code as soon as anyone's git looks at it.
            let new_repositories =
                snapshot.roots(Class::Git).filter(|entry| before.get(&entry.path).is_none());
            found.extend(new_repositories.map(|entry| Tamper {
                path: entry.path.clone(),
                change: ChangeKind::Added,
                parts: Vec::new(),
            }));
            if found.is_empty() {
                self.state.mark_closed()?;
                break found;
            }
            self.undo(standing, &found, &mut keeper)?;
            turn.undone.extend(found);
            rounds += 1;
        };
        turn.kept = keeper.finish();
        let changes = before
            .changes(&standing.snapshot)
            .into_iter()
            .filter(|(path, _)| !standing.seal.holds(path));
        turn.changes =
            changes.map(|(path, change)| Change { path, change, role: Role::Maker }).collect();
        Ok(outside)
    }
}
