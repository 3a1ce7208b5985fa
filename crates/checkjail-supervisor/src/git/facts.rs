//! What the seal records of the repository.

use std::ffi::OsStr;
use std::path::PathBuf;

use checkjail_model::{Class, OsText, RelPath, text};
use checkjail_policy::GitMode;
use checkjail_tree::files::read_untrusted;
use checkjail_tree::{GitFacts, Snapshot};

use super::client::Git;
use crate::error::{Error, Result};
use crate::services::Services;

const RULES_LIMIT: usize = 4 << 20;

pub(crate) async fn facts(services: &Services<'_>, snapshot: &Snapshot) -> Result<GitFacts> {
    let Services { policy, recorder, .. } = services;
    let mut facts = GitFacts::default();
    let Some(repository) = &policy.repository else { return Ok(facts) };
    facts.prefix = RelPath::below(&repository.top, &policy.workspace).unwrap_or_default();
    let mut git = Git::open(services, &[]).await?;
    let tracked =
        match git.paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).await {
            Ok(tracked) => tracked,
            Err(error) if matches!(error, Error::Git { .. }) || error.start_failure().is_some() => {
                recorder.notice(format!(
                    "every file that exists now counts as tracked, since {error}"
                ))?;
                facts.tracked = snapshot.entries().iter().map(|entry| entry.path.clone()).collect();
                return Ok(facts);
            }
            Err(error) => return Err(error),
        };
    facts.tracked = tracked.into_iter().collect();
    facts.head = git.head().await?;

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
