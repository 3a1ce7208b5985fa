//! Picks presets for a workspace that has no `checkjail.toml`.

use std::collections::BTreeSet;

use crate::folder::Folder;
use crate::source::Detect;
use crate::workspace::Workspace;
use crate::{Catalog, Reach};

impl Catalog {
    /// The presets that marker files and the gates' commands call for, as [`Self::preset`] takes
    /// them.
    ///
    /// It looks only in the root, and in the folders that the commands change to.
    pub fn detect(&self, reach: &Reach) -> Vec<String> {
        let mut folders = BTreeSet::from([Folder::ROOT]);
        let mut found = BTreeSet::new();
        for call in &reach.calls {
            // After a `cd` that can't be followed, the root is the best guess.
            let folder = call.folder.clone().unwrap_or_default();
            let called = self.runners().filter(|(_, file)| {
                call.is_one_of(&file.detect.commands) || call.is_one_of(&file.detect.launchers)
            });
            found.extend(called.map(|(name, _)| folder.preset(name)));
            folders.insert(folder);
        }
        for folder in &folders {
            let marked = self.runners().filter(|(_, it)| it.detect.marks(&reach.workspace, folder));
            found.extend(marked.map(|(name, _)| folder.preset(name)));
        }
        found.into_iter().collect()
    }
}

impl Detect {
    /// Whether `folder` has one of the runner's marker files.
    pub(crate) fn marks(&self, workspace: &Workspace, folder: &Folder) -> bool {
        let mentions = |(file, words): (&String, &Vec<String>)| {
            let text = workspace.text(&folder.path(file));
            words.iter().any(|word| text.contains(word))
        };
        self.files.iter().any(|file| workspace.has(&folder.path(file)))
            || self.mentions.iter().any(mentions)
    }
}
