//! Which files git ignored at the seal. A maker that edits `.gitignore` changes nothing here.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::{Class, OsText, RelPath};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::{Snapshot, Tree};

const GITIGNORE_LIMIT: usize = 4 << 20;

/// What git said of the workspace when it was sealed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitFacts {
    /// The branch, or the commit of a detached head.
    pub head: Option<String>,
    /// The commit that was checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The workspace's own path below the top of the repository.
    pub prefix: RelPath,
    /// The text of the ignore rules, by the folder that they apply to, from the top.
    pub ignore_rules: BTreeMap<RelPath, String>,
    /// The files that match those rules and are tracked all the same.
    pub tracked: BTreeSet<RelPath>,
}

impl GitFacts {
    /// Adds the `.gitignore` files of the workspace, after any rules that are already here.
    pub(crate) fn read_ignore_files(&mut self, tree: &Tree, snapshot: &Snapshot) -> io::Result<()> {
        for entry in snapshot.entries() {
            if entry.path.ends_with(".gitignore")
                && entry.node.hash().is_some()
                && entry.class() != Class::Installed
            {
                let folder = self.prefix.join(entry.path.folder().unwrap_or_default());
                let text = tree.read(&entry.path, GITIGNORE_LIMIT)?;
                self.add_rules(RelPath::new(folder).unwrap_or_default(), &text);
            }
        }
        Ok(())
    }

    /// Adds rules that take precedence over those already there for `folder`.
    pub fn add_rules(&mut self, folder: RelPath, text: &[u8]) {
        let rules = self.ignore_rules.entry(folder).or_default();
        rules.push_str(&checkjail_model::text::decode(text));
        rules.push('\n');
    }

    /// Compiles the rules.
    pub fn ignored(&self) -> Ignored<'_> {
        let compile = |text: &str| {
            let mut builder = GitignoreBuilder::new(".");
            // Git skips a line that it can't read, too.
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
            Rc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        };
        let rules = self.ignore_rules.iter().map(|(folder, text)| (&**folder, compile(text)));
        Ignored { facts: self, rules: rules.collect(), last: RefCell::default() }
    }
}

/// [`GitFacts`], compiled.
pub struct Ignored<'a> {
    facts: &'a GitFacts,
    /// By folder, from the top of the repository.
    rules: HashMap<&'a Path, Rc<Gitignore>>,
    /// Files are asked about in order, so most lie in the same folder as the one before.
    last: RefCell<Option<(OsText, Folder)>>,
}

/// What holds for all that is in one folder.
struct Folder {
    is_ignored: bool,
    /// The rules that reach it, outermost first, each with the way from their folder to this.
    rules: Vec<(Rc<Gitignore>, RelPath)>,
}

impl Folder {
    fn ignores(&self, name: &OsStr, kind: FileType) -> bool {
        let rules = self.rules.iter().rev();
        let mut matches = rules.map(|(rules, way)| rules.matched(way.child(name), kind.is_dir()));
        // Nothing below an ignored folder can be taken back in.
        self.is_ignored || matches.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }
}

impl Ignored<'_> {
    /// Whether this file is untracked and matched by git's rules.
    pub fn file(&self, path: &RelPath) -> bool {
        let (above, name) = path.split_last();
        let mut last = self.last.borrow_mut();
        last.take_if(|(known, _)| known.as_os_str() != above);
        let (_, folder) = last.get_or_insert_with(|| (above.into(), self.folder(above.as_ref())));
        folder.ignores(name, FileType::RegularFile) && !self.facts.tracked.contains(path)
    }

    fn folder(&self, path: &Path) -> Folder {
        let rules_in = |here: &Path| Some((Rc::clone(self.rules.get(here)?), RelPath::default()));
        let mut here = PathBuf::new();
        let mut folder = Folder { is_ignored: false, rules: Vec::from_iter(rules_in(&here)) };
        for name in self.facts.prefix.iter().chain(path) {
            here.push(name);
            folder.is_ignored = folder.ignores(name, FileType::Directory);
            folder.rules.iter_mut().for_each(|(_, way)| *way = way.child(name));
            folder.rules.extend(rules_in(&here));
        }
        folder
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_apply_as_in_git() {
        let path = |text| RelPath::new(text).unwrap();
        let mut facts = GitFacts {
            prefix: path("app"),
            tracked: [path("old.log")].into(),
            ..GitFacts::default()
        };
        facts.add_rules(path(""), b"\xef\xbb\xbf*.log\r\nout/\r\n");
        facts.add_rules(path("app/docs"), b"!keep.log\n/local");
        let ignored = facts.ignored();
        for (file, expected) in [
            ("a.log", true),
            ("old.log", false),
            ("docs/keep.log", false),
            ("docs/out/keep.log", true),
            ("out", false),
            ("docs/local", true),
            ("local", false),
        ] {
            assert_eq!(ignored.file(&path(file)), expected, "{file}");
        }
    }
}
