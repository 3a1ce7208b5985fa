//! The presets of `policies/runners/`, which `build.rs` compiles into a table.

use std::collections::BTreeMap;

use crate::folder::Folder;

/// What must be protected, frozen and thrown away for one runner's result to be trusted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preset {
    /// The name that it was asked for by, with its folder if it has one.
    pub name: String,
    /// Files that the runner loads by itself, or that can shadow it.
    pub protect: Vec<Line>,
    /// Files that hold tests. They are protected too.
    pub tests: Vec<Line>,
    /// Installed packages. They are protected too, and hold no tests or manifests of the project.
    pub installed: Vec<Line>,
    /// Caches and build output.
    pub scratch: Vec<Line>,
    /// Literal paths of scratch of which the checker keeps its own copy.
    pub cache: Vec<String>,
    /// Manifests, each with its frozen keys.
    pub keys: Vec<(Line, Vec<String>)>,
    /// Files whose `#[cfg(test)]` items are sealed.
    pub rust_tests: Vec<Line>,
    /// Variables that are set for gates.
    pub env: BTreeMap<String, String>,
}

/// A pattern, and the line of policy that it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// A gitignore pattern, where a plain name starts at the workspace root.
    pub pattern: String,
    /// The file in checkjail's source, such as `policies/runners/pytest.toml`.
    pub file: &'static str,
    /// Counts from 1.
    pub line: usize,
}

/// A pattern and its line number.
type Located = (&'static str, usize);
type Words = &'static [&'static str];

/// One preset file as it is written. `docs/runners.md` describes the fields.
pub(crate) struct Source {
    pub(crate) name: &'static str,
    file: &'static str,
    include: &'static [Source],
    protect: &'static [Located],
    tests: &'static [Located],
    installed: &'static [Located],
    scratch: &'static [Located],
    rust_tests: &'static [Located],
    cache: Words,
    keys: &'static [(Located, Words)],
    env: &'static [(&'static str, &'static str)],
    pub(crate) commands: Words,
    pub(crate) files: Words,
    pub(crate) mentions: &'static [(&'static str, Words)],
}

pub(crate) static SOURCES: &[Source] = include!(concat!(env!("OUT_DIR"), "/presets.rs"));

/// The names of all presets, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    SOURCES.iter().map(|source| source.name)
}

/// The preset of this name, with what it includes.
///
/// `pytest:backend` is `pytest` for a project in the folder `backend`. An unknown name, or a
/// folder outside the workspace, gives `None`.
pub fn preset(name: &str) -> Option<Preset> {
    let (runner, folder) = name.split_once(':').unwrap_or((name, "."));
    let source = SOURCES.iter().find(|source| source.name == runner)?;
    let mut preset = Preset { name: name.to_owned(), ..Preset::default() };
    preset.add(source, &Folder::ROOT.enter(folder)?);
    Some(preset)
}

impl Preset {
    fn add(&mut self, source: &Source, folder: &Folder) {
        for included in source.include {
            self.add(included, folder);
        }
        let line = |&(pattern, line): &Located| Line {
            pattern: folder.pattern(pattern),
            file: source.file,
            line,
        };
        self.protect.extend(source.protect.iter().map(line));
        self.tests.extend(source.tests.iter().map(line));
        self.installed.extend(source.installed.iter().map(line));
        self.scratch.extend(source.scratch.iter().map(line));
        self.rust_tests.extend(source.rust_tests.iter().map(line));
        for path in source.cache {
            self.cache.push(folder.path(path));
        }
        for (manifest, keys) in source.keys {
            let keys = keys.iter().map(|&key| key.to_owned()).collect();
            self.keys.push((line(manifest), keys));
        }
        for &(name, value) in source.env {
            self.env.insert(name.to_owned(), value.to_owned());
        }
    }
}
