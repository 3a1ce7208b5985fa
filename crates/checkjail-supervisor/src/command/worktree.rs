//! `checkjail run --worktree`.

use std::path::PathBuf;

use checkjail_model::{Class, Classifier, OsText, RelPath, Role, text};
use checkjail_policy::Flags;

use crate::context::Context;
use crate::error::Result;
use crate::git::{self, Git, carry_over};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::services::Services;

/// Makes a worktree and branch beside the repository, and returns the workspace there.
pub async fn new_worktree(
    context: &Context,
    flags: Flags,
    observer: &dyn Observer,
) -> Result<Context> {
    let services = Services::load(context, flags, Role::Checker, observer)?;
    let repository = git::repository(&services)?;
    let name = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S-%3f").to_string();
    let (branch, mut folder) = (format!("checkjail/{name}"), repository.top.clone());
    folder.as_mut_os_string().push(format!("-checkjail-{name}"));

    let mut reader = Git::open(&services, &[]).await?;
    let commit = reader.commit().await?.ok_or(Refusal::NoCommitForWorktree)?;
    let mut uncommitted = reader.changed_since(&commit).await?;
    // Ignored files stay behind, but not protected ones: without checkjail.toml nothing would be.
    let snapshot = services.files.snapshot(&Classifier::new(services.policy.rules.clone())?)?;
    let ignored =
        reader.paths(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).await?;
    let is_protected = |path: &RelPath| {
        snapshot
            .get(path)
            .is_some_and(|entry| matches!(entry.class(), Class::Protected | Class::Hidden))
    };
    uncommitted.extend(ignored.into_iter().filter(is_protected));
    fs_err::create_dir(&folder)?;
    let mut git = Git::writing(&services, &[&folder]).await?;
    git.run(
        &[
            "worktree".as_ref(),
            "add".as_ref(),
            "--quiet".as_ref(),
            "-b".as_ref(),
            branch.as_ref(),
            folder.as_os_str(),
        ],
        b"",
    )
    .await?;

    // The failing test that a person has just written is seldom committed yet.
    let workspace: PathBuf = folder
        .join(RelPath::below(&repository.top, &context.workspace).unwrap_or_default())
        .components()
        .collect();
    fs_err::create_dir_all(&workspace)?;
    carry_over(&uncommitted, &context.workspace, &workspace)?;
    let carried = if uncommitted.is_empty() {
        String::new()
    } else {
        format!(", with a copy of your uncommitted {}", text::some_of(&uncommitted, 3))
    };
    services.recorder.notice(format!(
        "working in {} on the branch {branch}{carried}",
        OsText::from(&workspace)
    ))?;
    Context::enter(&workspace, context.tier)
}
