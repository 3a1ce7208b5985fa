//! What one runner needs protected, in one folder.

use std::collections::BTreeMap;

use checkjail_model::{List, Pattern, Rules};

use crate::Catalog;
use crate::folder::Folder;
use crate::source::{Located, Source};

/// What must be protected, frozen and thrown away for one runner's result to be trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preset {
    /// The name that it was asked for by, with its folder if it has one.
    pub name: String,
    /// Its patterns.
    pub rules: Rules,
    /// Literal paths of scratch of which the checker keeps its own copy.
    pub cache: Vec<String>,
    /// Variables that are set for gates.
    pub env: BTreeMap<String, String>,
    pub(crate) runner: String,
    pub(crate) folder: Folder,
}

/// The lists that a file of tests is on.
pub(crate) const TESTS: &[List] = &[List::Protect, List::Tests];
/// The lists that a file is on which steers the runner.
pub(crate) const CONFIG: &[List] = &[List::Protect, List::Config];

impl Catalog {
    /// The preset of this name, with what it includes.
    ///
    /// `pytest:backend` is `pytest` for a project in the folder `backend`. An unknown name, or a
    /// folder outside the workspace, gives `None`.
    pub fn preset(&self, name: &str) -> Option<Preset> {
        let (runner, folder) = name.split_once(':').unwrap_or((name, "."));
        let runner = self.names().find(|known| *known == runner)?;
        let mut preset = Preset {
            name: name.to_owned(),
            runner: runner.to_owned(),
            folder: Folder::ROOT.enter(folder)?,
            ..Preset::default()
        };
        self.layers(runner).into_iter().for_each(|source| preset.add(source));
        Some(preset)
    }
}

impl Preset {
    fn add(&mut self, Source { origin, line_ends, file }: &Source) {
        let pattern = |list: List, Located(text, offset): &Located| {
            let line = line_ends.partition_point(|end| end < offset) + 1;
            Pattern::new(list, self.folder.pattern(text), format!("{origin}:{line}"))
        };
        for (lists, patterns) in [
            (&[List::Protect][..], &file.support),
            (CONFIG, &file.protect),
            (TESTS, &file.tests),
            (&[List::Installed], &file.installed),
            (&[List::Scratch], &file.scratch),
            (&[List::RustTests], &file.rust_tests),
        ] {
            for list in lists {
                self.rules.extend(patterns.iter().map(|located| pattern(*list, located)));
            }
        }
        for (manifest, keys) in &file.keys {
            self.rules.push(Pattern { keys: keys.clone(), ..pattern(List::Keys, manifest) });
        }
        self.cache.extend(file.cache.iter().map(|path| self.folder.path(path)));
        self.env.extend(file.env.clone());
    }
}
