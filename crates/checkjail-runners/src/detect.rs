//! Picks presets for a workspace that has no `checkjail.toml`.

use std::collections::BTreeSet;
use std::path::Path;

use crate::folder::Folder;
use crate::preset::{SOURCES, Source};
use crate::shell::{self, Call};
use crate::workspace::Workspace;

/// The presets that marker files and the gates' `commands` call for, as [`preset`](crate::preset)
/// takes them.
///
/// It looks only in the root, and in the folders that the commands change to.
pub fn detect(root: &Path, commands: &[&str]) -> Vec<String> {
    let calls: Vec<Call> = commands.iter().flat_map(|text| shell::calls(text)).collect();
    let mut folders = BTreeSet::from([Folder::ROOT]);
    let mut found = BTreeSet::new();
    for call in &calls {
        // After a `cd` that can't be followed, the root is the best guess.
        let folder = call.folder.clone().unwrap_or_default();
        let called = SOURCES.iter().filter(|source| is_called(source, call));
        found.extend(called.map(|source| folder.preset(source.name)));
        folders.insert(folder);
    }
    if let Ok(workspace) = Workspace::open(root) {
        for folder in &folders {
            found.extend(marked(&workspace, folder).map(|name| folder.preset(name)));
        }
    }
    found.into_iter().collect()
}

/// The presets whose marker files are in `folder`.
pub(crate) fn marked(workspace: &Workspace, folder: &Folder) -> impl Iterator<Item = &'static str> {
    let is_marked = move |source: &&Source| {
        let exists = |file: &&str| workspace.has(&folder.path(file));
        let mentions = |(file, words): &(&str, &[&str])| {
            let text = workspace.text(&folder.path(file));
            words.iter().any(|word| text.contains(word))
        };
        source.files.iter().any(exists) || source.mentions.iter().any(mentions)
    };
    SOURCES.iter().filter(is_marked).map(|source| source.name)
}

fn is_called(source: &Source, call: &Call) -> bool {
    source.commands.iter().any(|command| {
        let mut words = command.split(' ');
        words.next() == Some(call.tool()) && words.all(|word| call.has(word))
    })
}
