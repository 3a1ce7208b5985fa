//! Remembering the folders in which a layer has changed nothing, so that a path there takes one
//! look-up.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What is known of the names in one folder.
#[derive(Default)]
pub(crate) struct Untouched(HashMap<OsString, Touch>);

/// What a layer has at one name.
pub(super) enum Touch {
    Nothing,
    Folder(Untouched),
    /// A file, a link or a deletion.
    Other,
}

impl Untouched {
    /// Whether the layer has nothing at or below `folder`. `find` is asked once for each name.
    pub(super) fn covers(&mut self, folder: &Path, find: impl Fn(&Path) -> Touch) -> bool {
        let mut known: &mut Self = self;
        for (depth, name) in folder.iter().enumerate() {
            if !known.0.contains_key(name) {
                let path: PathBuf = folder.iter().take(depth + 1).collect();
                known.0.insert(name.into(), find(&path));
            }
            match known.0.get_mut(name) {
                Some(Touch::Folder(inner)) => known = inner,
                touch => return matches!(touch, Some(Touch::Nothing)),
            }
        }
        false
    }

    /// For a path that is about to change.
    pub(super) fn forget(&mut self, path: &Path) {
        let mut names = path.iter();
        let Some(name) = names.next() else { return };
        match self.0.get_mut(name) {
            Some(Touch::Folder(inner)) if !names.as_path().as_os_str().is_empty() => {
                inner.forget(names.as_path());
            }
            _ => drop(self.0.remove(name)),
        }
    }
}
