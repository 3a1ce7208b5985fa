//! Which paths of a project its files import, as far as their text shows.

use std::collections::BTreeSet;

use crate::folder::Folder;

const SCRIPTS: &[&str] = &["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte"];

/// Folders that are on the import path themselves, and so are no part of a module's name.
const ROOTS: &[&str] = &["src/", "lib/"];

/// The paths that some files import, each without an extension.
#[derive(Default)]
pub(super) struct Imports {
    /// From the workspace's root.
    exact: BTreeSet<String>,
    /// From some root of modules, as in `from pkg.test import a` or `"@/test/a"`.
    rooted: BTreeSet<String>,
}

impl Imports {
    pub(super) fn can_read(extension: &str) -> bool {
        matches!(extension, "py" | "go") || SCRIPTS.contains(&extension)
    }

    pub(super) fn add(&mut self, folder: &Folder, extension: &str, text: &str) {
        for line in text.lines().map(str::trim) {
            match extension {
                "py" => self.add_python(folder, line),
                "go" => self.add_go(line),
                _ => self.add_script(folder, line),
            }
        }
    }

    fn add_python(&mut self, folder: &Folder, line: &str) {
        let words: Vec<&str> =
            line.split([' ', ',', '(', ')']).filter(|it| !it.is_empty()).collect();
        let (module, names) = match words[..] {
            ["import", ..] => ("", &words[1..]),
            ["from", module, "import", ..] => (module, &words[3..]),
            _ => return,
        };
        let dotted = module.trim_start_matches('.');
        for name in names.iter().chain(&[""]) {
            let path = format!("{dotted}/{name}").replace('.', "/");
            let path = path.trim_matches('/');
            match module.len() - dotted.len() {
                0 => drop(self.rooted.insert(path.into())),
                dots => self.add_relative(folder, &("../".repeat(dots - 1) + path)),
            }
        }
    }

    /// Where the module's name ends isn't known, so each ending of the path may start at a root.
    fn add_go(&mut self, line: &str) {
        if let Some((before, path)) = line.strip_suffix('"').and_then(|it| it.split_once('"'))
            && !before.contains(['(', '=', '/'])
        {
            self.rooted.extend(path.match_indices('/').map(|(at, _)| path[at + 1..].to_owned()));
        }
    }

    fn add_script(&mut self, folder: &Folder, line: &str) {
        if line.starts_with(['/', '*'])
            || !["from", "import", "require"].iter().any(|it| line.contains(it))
        {
            return;
        }
        for specifier in line.split(['\'', '"']).skip(1).step_by(2).map(without_extension) {
            if specifier.starts_with('.') {
                self.add_relative(folder, specifier);
            } else if let Some(("@" | "~" | "#" | "src", path)) = specifier.split_once('/') {
                self.rooted.insert(path.into());
            }
        }
    }

    fn add_relative(&mut self, folder: &Folder, path: &str) {
        self.exact.extend(folder.enter(path).map(|path| path.as_str().to_owned()));
    }

    /// Whether the file or folder `path`, or something in it, is imported.
    pub(super) fn include(&self, path: &str) -> bool {
        let path = without_extension(path);
        let path = path.trim_end_matches("/__init__").trim_end_matches("/index");
        let has = |set: &BTreeSet<String>, path: &str| {
            let inside = format!("{path}/");
            set.contains(path)
                || set.range(inside.clone()..).next().is_some_and(|it| it.starts_with(&inside))
        };
        let starts = path.match_indices('/').map(|(at, _)| at + 1);
        // One name alone, such as `test`, may as well be somebody else's module.
        let is_module = |at: &usize| {
            path[*at..].contains('/') || ROOTS.iter().any(|root| path[..*at].ends_with(root))
        };
        has(&self.exact, path)
            || [0]
                .into_iter()
                .chain(starts.filter(is_module))
                .any(|at| has(&self.rooted, &path[at..]))
    }
}

fn without_extension(path: &str) -> &str {
    match path.rsplit_once('.') {
        Some((stem, extension)) if Imports::can_read(extension) => stem,
        _ => path,
    }
}
