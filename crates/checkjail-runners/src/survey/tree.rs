//! The files of a project, without its dependencies and build output.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rustix::fs::FileType;

use crate::folder::Folder;
use crate::glob::Glob;
use crate::workspace::{Workspace, expression};

const MAX_DEPTH: usize = 16;

/// Folders that hold other people's code, generated files or samples. Hidden ones are skipped too.
#[rustfmt::skip]
const SKIPPED: &[&str] = &[
    "node_modules", "deps", "_build", "venv", "site-packages", "vendor", "third_party", "__pycache__",
    "target", "build", "dist", "testdata", "fixtures", "__fixtures__",
    "example", "examples", "template", "templates",
];

/// A manifest below one of these is a test's input, not a project.
const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__", "spec"];

pub(super) struct Tree {
    pub(super) workspace: Workspace,
    /// The file names in each folder. A folder comes before those below it.
    folders: BTreeMap<Folder, Vec<String>>,
}

impl Tree {
    pub(super) fn read(root: &Path) -> io::Result<Self> {
        let workspace = Workspace::open(root)?;
        let mut folders = BTreeMap::new();
        let mut pending = vec![Folder::ROOT];
        while let Some(folder) = pending.pop() {
            let entries = match workspace.list(&folder.path(".")) {
                Err(error) if folder.is_root() => return Err(error),
                // Such as a database's data folder, owned by another user.
                entries => entries.unwrap_or_default(),
            };
            let mut files = Vec::new();
            for (name, kind) in entries {
                if kind != FileType::Directory {
                    files.push(name);
                } else if is_own(&name) && folder.names().count() < MAX_DEPTH {
                    pending.extend(folder.enter(&name));
                }
            }
            files.sort();
            folders.insert(folder, files);
        }
        Ok(Self { workspace, folders })
    }

    pub(super) fn has(&self, folder: &Folder, file: &str) -> bool {
        self.workspace.has(&folder.path(file))
    }

    pub(super) fn text(&self, folder: &Folder, file: &str) -> String {
        self.workspace.text(&folder.path(file))
    }

    /// Whether the text of `file` matches a regular expression. An absent file matches none.
    pub(super) fn matches(&self, folder: &Folder, file: &str, pattern: &str) -> bool {
        self.has(folder, file)
            && expression(pattern).is_ok_and(|it| it.is_match(self.text(folder, file).as_bytes()))
    }

    /// Every file, with its folder.
    pub(super) fn files(&self) -> impl Iterator<Item = (&Folder, &str)> {
        let folders = self.folders.iter();
        folders.flat_map(|(folder, files)| files.iter().map(move |file| (folder, file.as_str())))
    }

    /// Whether `path` is one of [`Self::files`].
    pub(super) fn lists(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let files = Folder::ROOT.enter(folder).and_then(|folder| self.folders.get(&folder));
        files.is_some_and(|files| files.iter().any(|file| file == name))
    }

    /// The folders that hold a file whose name fits one of `manifests`.
    pub(super) fn projects(&self, manifests: &[impl AsRef<str>]) -> Vec<&Folder> {
        let globs: Vec<Glob> = manifests.iter().filter_map(|it| Glob::new(it.as_ref())).collect();
        let is_project = |(folder, files): &(&Folder, &Vec<String>)| {
            files.iter().any(|file| globs.iter().any(|glob| glob.matches(file)))
                && !folder.names().any(|name| TEST_FOLDERS.contains(&name))
        };
        self.folders.iter().filter(is_project).map(|(folder, _)| folder).collect()
    }
}

fn is_own(name: &str) -> bool {
    // A pattern is one line, so it can't name a folder with a line break.
    !name.starts_with('.') && !name.contains(char::is_control) && !SKIPPED.contains(&name)
}

/// The way from `folder` up to `ancestor`: empty, `../`, `../../` and so on.
pub(super) fn way_up(folder: &Folder, ancestor: &Folder) -> String {
    "../".repeat(folder.names().count() - ancestor.names().count())
}
