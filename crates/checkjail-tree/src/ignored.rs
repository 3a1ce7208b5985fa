//! Which files git ignored at the seal. A maker that edits `.gitignore` changes nothing here.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use checkjail_model::{Class, OsText, RelPath};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use crate::{Snapshot, Tree};

const GITIGNORE_LIMIT: usize = 4 << 20;

/// What git said of the workspace when it was sealed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitFacts {
    /// The branch, or the commit of a detached head.
    pub head: Option<String>,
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
        rules.push_str(String::from_utf8_lossy(text).trim_start_matches('\u{feff}'));
        rules.push('\n');
    }

    /// Compiles the rules.
    pub fn ignored(&self) -> Ignored<'_> {
        let compile = |text: &str| {
            let mut builder = GitignoreBuilder::new(".");
            // Git skips a line that it can't read, too.
            text.lines().for_each(|line| drop(builder.add_line(None, line)));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        };
        let rules =
            self.ignore_rules.iter().map(|(folder, text)| (OsText::from(&**folder), compile(text)));
        Ignored { facts: self, rules: rules.collect() }
    }
}

/// [`GitFacts`], compiled.
pub struct Ignored<'a> {
    facts: &'a GitFacts,
    rules: BTreeMap<OsText, Gitignore>,
}

impl Ignored<'_> {
    /// Whether this file is untracked and matched by git's rules.
    pub fn file(&self, path: &RelPath) -> bool {
        let full: PathBuf = self.facts.prefix.join(path);
        // Nothing below an ignored folder can be taken back in, so any level decides.
        let is_ignored = |level: &std::path::Path| {
            let innermost_first = level.ancestors().skip(1).find_map(|folder| {
                let matched = self
                    .rules
                    .get(&folder.into())?
                    .matched(level.strip_prefix(folder).ok()?, level != full);
                (!matched.is_none()).then(|| matched.is_ignore())
            });
            innermost_first.unwrap_or(false)
        };
        !self.facts.tracked.contains(path) && full.ancestors().any(is_ignored)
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
