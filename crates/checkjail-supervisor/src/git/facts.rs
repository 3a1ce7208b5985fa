//! What the seal records of the repository.

use std::ffi::OsStr;
use std::path::PathBuf;

use checkjail_model::{Class, List, OsText, Pattern, RelPath, Rules, text};
use checkjail_policy::{GitMode, Repository, Route};
use checkjail_tree::files::{read_untrusted, resolve_existing};
use checkjail_tree::{GitFacts, Snapshot};

use super::client::{Git, repository};
use crate::error::Result;
use crate::services::Services;

const RULES_LIMIT: usize = 4 << 20;

const HOOKS: &str = "git, which runs it as a hook";

/// Asks git, if the workspace is in a repository.
pub(crate) struct Inquiry<'a>(&'a Services<'a>, Option<Git<'a>>);

impl<'a> Inquiry<'a> {
    pub(crate) async fn open(services: &'a Services<'a>) -> Result<Self> {
        Ok(match services.policy.repository {
            Some(_) => Self(services, Some(Git::open(services, &[]).await?)),
            None => Self(services, None),
        })
    }

    /// Patterns for the hooks that lie in the workspace, by `core.hooksPath` or behind a link.
    pub(crate) async fn hooks(&mut self) -> Result<Rules> {
        let (services, Some(git)) = (self.0, &mut self.1) else { return Ok(Rules::new()) };
        let set: String = match git.line(&["config", "--path", "--get-all", "core.hooksPath"]).await
        {
            Err(error) if error.is_gits() => return Ok(Rules::new()),
            other => other?,
        };
        // The last is the one that keeps checkjail's own git from running hooks.
        let Repository { top, common, .. } = repository(services)?;
        let folder: PathBuf =
            set.lines().nth_back(1).map_or(common.join("hooks"), |it| top.join(it));
        let hooks = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let is_hook = |path: &PathBuf| !path.is_dir() && path.extension().is_none();
        let routes = hooks.filter(is_hook).chain([folder.clone()]).map(|path| Route::of(&path));
        let ways = routes
            .flatten()
            .flat_map(|it| it.links.into_iter().map(|(link, _)| link).chain([it.end]));
        let mut paths: Vec<RelPath> = ways
            .chain([resolve_existing(&folder)])
            .filter_map(|path| RelPath::below(&services.policy.workspace, &path))
            .filter(|path| !path.is_root() && path.iter().all(|name| name != ".git"))
            .collect();
        paths.sort();
        paths.dedup_by(|inner, outer| outer.covers(inner));
        let patterns = |path: &RelPath| {
            [List::Always, List::Locked].map(|list| Pattern::exactly(list, path, HOOKS))
        };
        Ok(paths.iter().flat_map(patterns).collect())
    }

    pub(crate) async fn facts(self, snapshot: &Snapshot) -> Result<GitFacts> {
        let Self(services, Some(git)) = self else { return Ok(GitFacts::default()) };
        facts(services, git, snapshot).await
    }
}

async fn facts(services: &Services<'_>, mut git: Git<'_>, snapshot: &Snapshot) -> Result<GitFacts> {
    let (Services { policy, recorder, .. }, repository) = (services, repository(services)?);
    let mut facts = GitFacts {
        prefix: RelPath::below(&repository.top, &policy.workspace).unwrap_or_default(),
        ..GitFacts::default()
    };
    let tracked =
        match git.paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).await {
            Ok(tracked) => tracked,
            Err(error) if error.is_gits() => {
                recorder.notice(format!(
                    "every file that exists now counts as tracked, since {error}"
                ))?;
                facts.tracked = snapshot.entries().iter().map(|entry| entry.path.clone()).collect();
                return Ok(facts);
            }
            Err(error) => return Err(error),
        };
    facts.tracked = tracked.into_iter().collect();
    (facts.head, facts.commit) = (git.head().await?, git.commit().await?);

    let configured =
        git.optional(&["config", "--path", "core.excludesFile"]).await?.map(PathBuf::from);
    let usual = || {
        policy
            .host
            .expand("$XDG_CONFIG_HOME/git/ignore")
            .or(policy.host.expand("~/.config/git/ignore"))
    };
    let global =
        configured.or_else(usual).into_iter().chain([repository.common.join("info/exclude")]);
    let above = facts.prefix.ancestors().skip(1).filter_map(RelPath::new);
    let above: Vec<(RelPath, PathBuf)> = above
        .map(|folder| (folder.clone(), repository.top.join(folder).join(".gitignore")))
        .collect();
    for (folder, file) in global.map(|file| (RelPath::default(), file)).chain(above) {
        if let Ok(rules) = file.canonicalize().and_then(|file| read_untrusted(&file, RULES_LIMIT)) {
            facts.add_rules(folder, &rules);
        }
    }
    warn_of_history(services, &mut git, snapshot).await?;
    Ok(facts)
}

async fn warn_of_history(
    Services { policy, recorder, .. }: &Services<'_>,
    git: &mut Git<'_>,
    snapshot: &Snapshot,
) -> Result<()> {
    let hidden: Vec<&OsStr> =
        snapshot.roots(Class::Hidden).take(1000).map(|entry| entry.path.as_os_str()).collect();
    if hidden.is_empty() || policy.git == GitMode::Hidden {
        return Ok(());
    }
    let ask = |words: &[&'static str]| -> Vec<&OsStr> {
        words.iter().map(|word| OsStr::new(*word)).chain(hidden.iter().copied()).collect()
    };
    if !git.run(&ask(&["ls-files", "--"]), b"").await?.is_empty()
        || !git.run(&ask(&["rev-list", "--all", "-1", "--"]), b"").await?.is_empty()
    {
        let paths = text::some_of(hidden.iter().map(OsText::from), 3);
        recorder.notice(format!("the maker can read the hidden {paths} from git history; set `git = \"hidden\"` under [maker]"))?;
    }
    Ok(())
}
