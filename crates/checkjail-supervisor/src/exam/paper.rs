//! The folder of checks that an examiner leaves. All of it is untrusted.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Classifier, ExamCheck, RelPath, Rules, text};
use checkjail_tree::{Entry, Node, Snapshot, Tree, files};

use crate::error::Result;
use crate::services::Services;

const MOST_CHECKS: usize = 100;
const SIZE_LIMIT: u64 = 64 << 20;
const NEEDS_LIMIT: usize = 1 << 20;

/// What such a folder holds.
pub(super) struct Paper {
    pub(super) seal: String,
    pub(super) checks: Vec<ExamCheck>,
}

/// The name of [`folder`].
pub(crate) const FOLDER: &str = "exam";

/// Where the sealed checks are: in the run's folder, which no jail can read.
pub(crate) fn folder(services: &Services<'_>) -> io::Result<PathBuf> {
    services.recorder.file(FOLDER)
}

fn look(folder: &Path) -> Result<std::rc::Rc<Snapshot>> {
    Ok(Tree::open(folder)?.snapshot(&Classifier::new(Rules::new())?)?)
}

/// The hash of all that is in `folder`.
pub(super) fn seal_of(folder: &Path) -> Result<String> {
    Ok(look(folder)?.hash().to_string())
}

/// Each executable file directly in `folder` is a check. The rest is for the checks to use.
pub(super) fn read(folder: &Path, workspace: &Path) -> Result<Paper> {
    let snapshot = look(folder)?;
    if snapshot.entries().iter().map(Entry::size).sum::<u64>() > SIZE_LIMIT {
        return Err(io::Error::other(format!(
            "it wrote more than the limit of {} MiB",
            SIZE_LIMIT >> 20
        ))
        .into());
    }
    let is_executable =
        |entry: &&Entry| matches!(entry.node, Node::File { mode, .. } if mode & 0o100 != 0);
    let names =
        snapshot.entries().iter().filter(is_executable).filter_map(|entry| entry.path.to_str());
    let names: Vec<&str> =
        names.filter(|name| !name.contains('/') && !name.ends_with(".needs")).collect();
    if names.len() > MOST_CHECKS {
        let found = text::count(names.len(), "check");
        return Err(
            io::Error::other(format!("it wrote {found}, and the limit is {MOST_CHECKS}")).into()
        );
    }
    let check = |name: &str| {
        // For `a.sh`, some write `a.sh.needs` and some `a.needs`.
        let lists =
            [folder.join(format!("{name}.needs")), folder.join(name).with_extension("needs")];
        let list = lists.iter().find_map(|list| files::read_untrusted(list, NEEDS_LIMIT).ok());
        let needs = needs(&list.unwrap_or_default(), workspace);
        ExamCheck { name: name.into(), needs }
    };
    Ok(Paper { seal: snapshot.hash().to_string(), checks: names.into_iter().map(check).collect() })
}

/// A path outside the workspace is nothing that the maker could bring about, and is left out.
fn needs(list: &[u8], workspace: &Path) -> Vec<RelPath> {
    let list = text::decode(list);
    let lines = list.lines().map(str::trim);
    let paths = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    paths.filter_map(|path| RelPath::below(workspace, &workspace.join(path))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_needs_reads_the_same_however_it_was_saved() {
        let saved =
            "\u{feff}# what it needs\r\n./src/a.py \r\n\r\n/w/docs/\r\n/usr/bin/jq\r\n../b\r\n";
        let read: Vec<String> =
            needs(saved.as_bytes(), Path::new("/w")).iter().map(ToString::to_string).collect();
        assert_eq!(read, ["src/a.py", "docs"]);
    }
}
