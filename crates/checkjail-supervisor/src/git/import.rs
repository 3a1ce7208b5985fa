//! Bringing a maker's commits onto the user's branch, unless they hold what they must not.

use std::collections::BTreeSet;
use std::io;

use checkjail_model::{OsText, RelPath, text};
use checkjail_tree::SealedTree;
use serde::{Deserialize, Serialize};

use super::client::{Git, list};
use crate::error::Result;
use crate::services::Services;
use crate::state::Stored;

const WAITING: Stored = Stored {
    name: "waiting-commits.json",
    version: 1,
    remedy: "delete it; the commits stay under refs/checkjail",
};

/// Commits that the repository has the objects of.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Commits {
    version: u32,
    /// What the user's branch was at.
    pub(super) base: Option<String>,
    pub(super) tip: String,
}

impl Commits {
    pub(super) fn new(base: Option<String>, tip: String) -> Self {
        Self { version: WAITING.version, base, tip }
    }

    /// Those that hold drafts, and wait until these are applied.
    pub(super) fn waiting(services: &Services<'_>) -> io::Result<Option<Self>> {
        WAITING.read(&services.state)
    }

    /// As `git rev-list` takes them.
    pub(super) fn range(&self) -> String {
        self.base.as_ref().map_or(self.tip.clone(), |base| format!("{base}..{}", self.tip))
    }

    /// Why they must not be in the repository at all. `git` can write it, as filters need to.
    pub(super) async fn leak(
        &self,
        services: &Services<'_>,
        git: &mut Git<'_>,
        tree: &SealedTree,
    ) -> Result<Option<String>> {
        let ask = [
            "log",
            "--format=",
            "--raw",
            "-z",
            "-m",
            "--no-abbrev",
            "--no-renames",
            "--relative",
            "--diff-filter=d",
        ];
        let raw: Vec<u8> = git.run(&[&ask[..], &[&self.range()]].concat(), b"").await?;
        let fields: Vec<&[u8]> = raw.split(|byte| *byte == 0).collect();
        let version = |[facts, path]: &[&[u8]; 2]| {
            let id: &str = str::from_utf8(facts).ok()?.split(' ').nth(3)?;
            Some((RelPath::new(OsText::from_bytes(*path))?, id.to_owned()))
        };
        let versions: BTreeSet<(RelPath, String)> =
            fields.as_chunks().0.iter().filter_map(version).collect();
        let paths = || versions.iter().map(|(path, _)| path);

        let ignored = tree.seal.git.ignored();
        let added: BTreeSet<&RelPath> = paths().filter(|path| ignored.file(path)).collect();
        if !added.is_empty() {
            return Ok(Some(format!("hold {}, which git ignores", text::some_of(added, 3))));
        }
        // By the attributes before the maker too, since it can edit them.
        let scratch = services.sandbox.temp_folder()?;
        let mut old = Git::with_own_index(services, &scratch).await?;
        let base: String = old.tree_or_empty(self.base.as_deref()).await?;
        old.run(&["read-tree", &base], b"").await?;
        let were = filters(&mut old, &["--cached"], &list(paths())).await?;
        let are = filters(git, &[], &list(paths())).await?;
        for ((path, id), (was, is)) in versions.iter().zip(were.iter().zip(&are)) {
            let Some(filter) = was.as_ref().or(is.as_ref()) else { continue };
            let ask = ["hash-object".as_ref(), "--".as_ref(), path.as_os_str()];
            let cleaned: Vec<u8> = git.run(&ask, b"").await.unwrap_or_default();
            if is.as_ref() != Some(filter) || cleaned.trim_ascii() != id.as_bytes() {
                return Ok(Some(format!(
                    "hold a {path} that the filter `{}` didn't make",
                    text::line(filter)
                )));
            }
        }
        Ok(None)
    }

    /// Moves the user's branch to them, or sets them aside. `drafted` are the paths of the drafts.
    /// Returns what to tell the user.
    pub(super) async fn land(
        &self,
        services: &Services<'_>,
        git: &mut Git<'_>,
        tree: &SealedTree,
        drafted: &[RelPath],
    ) -> Result<String> {
        let (Self { base, tip, .. }, state) = (self, &services.state);
        let aside = format!("refs/checkjail/{tip:.12}");
        WAITING.remove(state)?;
        let objection: String = match self.misfit(git).await? {
            Some(why) => why.into(),
            None => match &self.unlike_seal(services, git, tree).await?[..] {
                [] => {
                    git.advance(base.as_deref(), tip).await?;
                    git.run(&["update-ref", "-d", &aside], b"").await?;
                    let remark = git.signing_remark().await?.map(|it| format!("; they are {it}"));
                    return Ok(format!(
                        "imported the maker's commits, up to {tip:.12}{}",
                        remark.unwrap_or_default()
                    ));
                }
                paths if paths.iter().all(|path| drafted.contains(path)) => {
                    git.run(&["update-ref", &aside, tip], b"").await?;
                    WAITING.write(state, self)?;
                    return Ok(format!(
                        "the maker's commits hold drafts, so they wait as {aside} until those are applied"
                    ));
                }
                paths => {
                    format!("hold another {} than the workspace does", text::some_of(paths, 3))
                }
            },
        };
        git.run(&["update-ref", &aside, tip], b"").await?;
        Ok(format!(
            "the maker's commits {objection}, so they are kept as {aside} and not on the branch"
        ))
    }

    async fn misfit(&self, git: &mut Git<'_>) -> Result<Option<&'static str>> {
        let (base, tip) = (self.base.as_deref(), self.tip.as_str());
        if git.commit().await?.as_deref() != base {
            return Ok(Some("start from a commit that the branch has left"));
        }
        if let Some(base) = base
            && git.optional(&["merge-base", "--is-ancestor", base, tip]).await?.is_none()
        {
            return Ok(Some("rewrite history"));
        }
        let (inside, from) =
            (git.changed_between(base, tip).await?, git.tree_or_empty(base).await?);
        let all = git
            .paths(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &from, tip])
            .await?;
        Ok((all.len() != inside.len()).then_some("change files outside the workspace"))
    }

    /// A commit can hold what the jail kept out of the tree, for a later checkout to bring in.
    async fn unlike_seal(
        &self,
        services: &Services<'_>,
        git: &mut Git<'_>,
        tree: &SealedTree,
    ) -> Result<Vec<RelPath>> {
        let scratch = services.sandbox.temp_folder()?;
        let mut reader = Git::with_own_index(services, &scratch).await?;
        reader.run(&["read-tree", &self.tip], b"").await?;
        let unlike_tree: Vec<RelPath> = reader.changed_since(&self.tip).await?;
        let mut paths: Vec<RelPath> = git.changed_between(self.base.as_deref(), &self.tip).await?;
        paths.retain(|path| {
            (tree.seal.covers(path) || tree.classifier.marks(path, || false).class().is_sealed())
                && unlike_tree.binary_search(path).is_ok()
        });
        Ok(paths)
    }
}

/// For each of `paths`, the filter that git runs on it, if the user has set that filter up.
async fn filters(git: &mut Git<'_>, flags: &[&str], paths: &[u8]) -> Result<Vec<Option<String>>> {
    let known = git.optional(&["config", "--name-only", "--get-regexp", r"^filter\."]).await?;
    let Some(known) = known else { return Ok(Vec::new()) };
    let answer =
        git.run(&[&["check-attr", "-z", "--stdin"], flags, &["filter"]].concat(), paths).await?;
    let is_known =
        |name: &String| known.lines().any(|key| key.starts_with(&format!("filter.{name}.")));
    let values = answer.split(|byte| *byte == 0).skip(2).step_by(3);
    Ok(values.map(|value| Some(String::from_utf8_lossy(value).into()).filter(is_known)).collect())
}

/// Once drafts have been applied: takes on the commits that waited for that.
pub(crate) async fn import_waiting(services: &Services<'_>, tree: &SealedTree) -> Result<()> {
    let Some(commits) = Commits::waiting(services)? else { return Ok(()) };
    let mut git = Git::writing(services, &[]).await?;
    Ok(services.recorder.notice(commits.land(services, &mut git, tree, &[]).await?)?)
}

/// When the drafts are set aside. The commits keep their ref.
pub(crate) fn forget_waiting(services: &Services<'_>) -> io::Result<()> {
    WAITING.remove(&services.state)
}
