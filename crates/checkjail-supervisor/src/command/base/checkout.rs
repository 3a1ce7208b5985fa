//! What git has to say of the merge base.

use std::path::Path;

use checkjail_model::{OsText, RelPath, Tamper};

use crate::command::worktree::carry_over;
use crate::session::Session;
use crate::{Error, Result};

impl<'a> Session<'a> {
    /// Returns the merge base, and the paths in which the workspace differs from it.
    pub(super) async fn check_out_merge_base(
        &'a self,
        reference: &str,
        folder: &Path,
        trial: &Path,
    ) -> Result<(String, Vec<RelPath>)> {
        let repository = self.repository()?;
        let mut git = self.git(repository, &[folder]).await?;
        let merge_base = git.line(&["merge-base", "--end-of-options", reference, "HEAD"]).await.map_err(|error| {
            Error::Refused(format!("there is no merge base with `{}` ({error}).\nIn CI, fetch the whole history: `fetch-depth: 0`.", reference.escape_debug()))
        })?;
        let changed = git.changed_since(&merge_base).await?;
        let tree = git.line(&["rev-parse", &format!("{merge_base}:./")]).await?;
        fs_err::create_dir(trial)?;
        git.room.env.set("GIT_INDEX_FILE", folder.join("index"));
        git.room.env.set("GIT_DIR", &repository.git);
        git.room.env.set("GIT_WORK_TREE", trial);
        git.room.root = trial.into();
        git.run(&["read-tree", &tree], b"").await?;
        git.run(&["checkout-index", "--all"], b"").await?;
        // Git leaves a submodule's folder empty.
        let listed = git.run(&["ls-files", "-z", "--stage"], b"").await?;
        let entries = listed.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000 "));
        let submodules = entries.filter_map(|entry| {
            RelPath::new(OsText::from_bytes(entry.splitn(2, |byte| *byte == b'\t').nth(1)?))
        });
        carry_over(
            &submodules.filter(|path| !changed.contains(path)).collect::<Vec<RelPath>>(),
            &self.policy.workspace,
            trial,
        )?;
        if repository.top == self.policy.workspace {
            fs_err::write(
                trial.join(".git"),
                [b"gitdir: ", repository.git.as_os_str().as_encoded_bytes()].concat(),
            )?;
        }
        Ok((merge_base, changed))
    }

    pub(super) async fn diff_of(&'a self, merge_base: &str, edits: &[Tamper]) -> Result<String> {
        let fixed = [
            "diff",
            "--no-ext-diff",
            "--no-textconv",
            "--no-color",
            "--text",
            "--relative",
            merge_base,
            "--",
        ]
        .map(OsText::from);
        let arguments: Vec<OsText> = fixed
            .into_iter()
            .chain(edits.iter().take(1000).map(|edit| (&*edit.path).into()))
            .collect();
        let arguments: Vec<&Path> = arguments.iter().map(|word| &**word).collect();
        Ok(String::from_utf8_lossy(
            &self.git(self.repository()?, &[]).await?.run(&arguments, b"").await?,
        )
        .into())
    }
}
