//! Whether a person's checkout or pull, and no maker, has changed the sealed files.

use std::collections::HashSet;
use std::io::{self, Write};

use checkjail_model::{Class, OsText, RelPath, Tamper};
use checkjail_tree::{SealedTree, files};

use super::client::Git;
use crate::error::Result;
use crate::services::Services;

/// In the state: the id of each commit that holds a maker's work, one a line.
const MAKERS_COMMITS: &str = "makers-commits";

pub(super) fn note_makers_commits(services: &Services<'_>, ids: &str) -> io::Result<()> {
    let mut file = files::open_lock(&services.state.join(MAKERS_COMMITS))?;
    io::Seek::seek(&mut file, io::SeekFrom::End(0))?;
    writeln!(file, "{ids}")
}

/// Whether `HEAD` has moved since the seal, and each of these differences came with it.
pub(crate) async fn has_brought(
    services: &Services<'_>,
    tree: &SealedTree,
    tampered: &[Tamper],
) -> Result<bool> {
    let Some(sealed) =
        tree.seal.git.commit.as_ref().filter(|_| services.policy.repository.is_some())
    else {
        return Ok(false);
    };
    let (brought, mut doubtful) = match moves_since(services, sealed).await {
        Err(error) if error.is_gits() => return Ok(false),
        other => other?,
    };
    // Sealing anew would also take in the tests that a maker has added.
    let additions: Vec<RelPath> = tree.additions();
    doubtful.sort();
    let has = |list: &[RelPath], path: &RelPath| {
        list.get(list.partition_point(|it| it < path)).is_some_and(|it| path.covers(it))
    };
    let is_brought = |path: &RelPath| {
        has(&brought, path)
            && !has(&doubtful, path)
            && tree.classifier.marks(path, || false).class() != Class::Installed
    };
    Ok(tampered.iter().map(|it| &it.path).chain(&additions).all(is_brought))
}

/// The paths that differ between `sealed` and `HEAD`, in order. Then those that differ from
/// `HEAD`, or that a maker's commit between the two has touched.
async fn moves_since(
    services: &Services<'_>,
    sealed: &str,
) -> Result<(Vec<RelPath>, Vec<RelPath>)> {
    let mut git = Git::open(services, &[]).await?;
    let Some(head) = git.commit().await?.filter(|head| head != sealed) else {
        return Ok(Default::default());
    };
    let mut brought: Vec<RelPath> = git.changed_between(Some(sealed), &head).await?;
    brought.sort();
    let mut doubtful: Vec<RelPath> = git.changed_since(&head).await?;

    let noted = files::if_present(fs_err::read_to_string(services.state.join(MAKERS_COMMITS)))?;
    let aside: String =
        git.line(&["rev-list", "--glob=refs/checkjail", "--not", "--remotes", sealed]).await?;
    let noted: String = noted.unwrap_or_default() + &aside;
    let mut makers: HashSet<&str> = noted.lines().collect();
    // An agent with no jail commits as its user does, so a commit made here since the seal is in
    // doubt too.
    let log = git.optional(&["reflog", "--format=%H %gs", "HEAD"]).await?.unwrap_or_default();
    let since_seal =
        log.lines().filter_map(|line| line.split_once(' ')).take_while(|(id, _)| *id != sealed);
    makers.extend(since_seal.filter(|(_, what)| what.starts_with("commit")).map(|(id, _)| id));

    let new: String = git.line(&["rev-list", &head, "--not", sealed]).await?;
    let ids: String =
        new.lines().filter(|id| makers.contains(id)).flat_map(|id| [id, "\n"]).collect();
    let ask = [
        "diff-tree",
        "--stdin",
        "--root",
        "-r",
        "-m",
        "-z",
        "--name-only",
        "--no-commit-id",
        "--relative",
    ];
    let touched: Vec<u8> = git.run(&ask, ids.as_bytes()).await?;
    let touched = touched.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    doubtful.extend(touched.filter_map(|path| RelPath::new(OsText::from_bytes(path))));
    Ok((brought, doubtful))
}
