//! Corrects the presets' guesses by what a project's files hold and import.
//!
//! A preset knows only names, and `pkg/test` may be a folder of helpers or a part of the product.

use std::collections::BTreeSet;

use checkjail_model::{Class, Classifier, List, Marks, RelPath, Rules};

use super::imports::Imports;
use super::tree::Tree;
use crate::folder::{Folder, escape};

#[rustfmt::skip]
const CODE: &[&str] = &[
    "py", "js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "vue", "svelte", "go", "rs", "rb",
    "php", "java", "kt", "scala", "groovy", "clj", "cs", "fs", "c", "cc", "cpp", "cxx", "m",
    "swift", "dart", "ex", "exs", "erl", "hs", "ml", "lua", "pl", "t", "r", "jl", "nim", "zig",
    "sh", "bash", "bats", "coffee",
];

#[rustfmt::skip]
const TEST_FOLDERS: &[&str] = &[
    "test", "tests", "__tests__", "spec", "specs", "testing", "testsuite", "unittests", "e2e",
];

/// The starts of the names of helpers, less `_` and `-`.
#[rustfmt::skip]
const HELPERS: &[&str] = &["testutil", "testhelper", "testsupport", "testlib", "testsetup"];

/// How a line starts that declares a test.
#[rustfmt::skip]
const DECLARATIONS: &[&str] = &[
    "def test", "async def test", "class Test", "func Test", "test(", "test.", "it(", "it.",
    "describe(", "describe.", "suite(", "Deno.test", "assert",
];

/// The endings of test files' names, as patterns.
const ENDINGS: &[&str] = &["_test", "_tests", "_unittest", "_spec", ".test", ".spec", ".test-d"];

struct File<'a> {
    folder: &'a Folder,
    name: &'a str,
    path: String,
    stem: &'a str,
    extension: &'a str,
    marks: Marks,
    declares_tests: bool,
}

/// Patterns for tests and helpers that `rules` leave open, and `!` patterns for source that they seal.
pub(super) fn corrections(tree: &Tree, rules: Rules) -> Vec<String> {
    let Ok(classifier) = Classifier::new(rules) else { return Vec::new() };
    let (mut by_source, mut by_tests) = (Imports::default(), Imports::default());
    let mut files: Vec<File> = Vec::new();
    for mut file in tree.files().filter_map(|(folder, name)| File::new(folder, name, &classifier)) {
        if Imports::can_read(file.extension) {
            let text = tree.text(file.folder, file.name);
            let mut lines = text.lines().map(str::trim_start);
            file.declares_tests =
                lines.any(|line| DECLARATIONS.iter().any(|it| line.starts_with(it)));
            let importers = if file.is_plainly_source() { &mut by_source } else { &mut by_tests };
            importers.add(file.folder, file.extension, &text);
        }
        files.push(file);
    }

    let mut sealed: BTreeSet<String> = BTreeSet::new();
    let with_tests: BTreeSet<Folder> = files
        .iter()
        .filter(|it| it.is_named_as_test())
        .flat_map(|it| it.folder.ancestors())
        .collect();
    for file in files.iter().filter(|file| file.marks.class() == Class::Ordinary) {
        let is_for_tests = |folder: &Folder| {
            let is_proven = with_tests.contains(folder)
                || (folder.names().count() == 1 && folder.name() != "testing");
            let is_helpers = is_helper(folder.name()) && by_tests.include(folder.as_str());
            ((is_test_folder(folder, file) && is_proven) || is_helpers)
                && !by_source.include(folder.as_str())
        };
        if let Some(folder) = file.folder.ancestors().filter(is_for_tests).last() {
            sealed.insert(escape(folder.as_str()));
        } else if by_source.include(&file.path) {
            continue;
        } else if let Some(ending) = file.test_ending() {
            sealed.insert(format!("**/*{ending}.{}", file.extension));
        } else if is_helper(file.stem) && by_tests.include(&file.path) {
            sealed.insert(escape(&file.path));
        }
    }

    let mut lifted: BTreeSet<String> = BTreeSet::new();
    for file in files.iter().filter(|file| file.may_be_source()) {
        let folder = file.folder.ancestors().filter(|folder| is_test_folder(folder, file)).last();
        let path = folder.as_ref().map_or(file.path.as_str(), Folder::as_str);
        let inside = |other: &&File| {
            other.path == path || folder.as_ref().is_some_and(|it| it.holds(other.folder))
        };
        let is_unused_by_tests = file.folder.names().any(|name| name == "src")
            && !files.iter().filter(inside).any(|other| other.declares_tests)
            && !by_tests.include(path);
        let is_top_folder = folder.as_ref().is_some_and(|folder| folder.names().count() == 1);
        if !lifted.contains(path)
            && !is_top_folder
            && (by_source.include(path) || is_unused_by_tests)
        {
            lifted.insert(path.into());
        }
    }
    sealed.into_iter().chain(lifted.iter().map(|path| format!("!/{}", escape(path)))).collect()
}

impl<'a> File<'a> {
    /// `None` for what isn't code.
    fn new(folder: &'a Folder, name: &'a str, classifier: &Classifier) -> Option<Self> {
        let (stem, extension) = name.rsplit_once('.')?;
        CODE.iter().find(|code| code.eq_ignore_ascii_case(extension))?;
        let path = folder.path(name);
        let marks = classifier.marks(&RelPath::new(&path)?, || false);
        Some(Self { folder, name, path, stem, extension, marks, declares_tests: false })
    }

    /// In languages whose presets don't say, a test is known by such an ending.
    fn test_ending(&self) -> Option<&'static str> {
        let is_known = matches!(self.extension, "py" | "go" | "rs");
        ENDINGS.iter().copied().find(|ending| !is_known && self.stem.ends_with(ending))
    }

    fn is_named_as_test(&self) -> bool {
        let stem = self.stem.to_lowercase();
        self.marks.has(List::Tests)
            || self.test_ending().is_some()
            || self.extension == "t"
            || stem.starts_with("test_")
            || ["test", "tests", "spec"].iter().any(|ending| stem.ends_with(ending))
    }

    fn is_plainly_source(&self) -> bool {
        let is_for_tests =
            |folder: Folder| is_test_folder(&folder, self) || is_helper(folder.name());
        self.marks.class() == Class::Ordinary
            && self.test_ending().is_none()
            && !is_helper(self.stem)
            && !self.stem.contains(".config")
            && !self.folder.ancestors().any(is_for_tests)
    }

    /// Whether it is sealed by its name alone, and holds no test.
    fn may_be_source(&self) -> bool {
        Imports::can_read(self.extension)
            && self.extension != "go"
            && self.marks.class() == Class::Protected
            && !self.marks.has(List::Config)
            && !self.declares_tests
            && self.test_ending().is_none()
            && !self.folder.names().any(|name| name.starts_with("__"))
    }
}

fn is_test_folder(folder: &Folder, file: &File<'_>) -> bool {
    let name = folder.name().to_lowercase();
    let is_named = TEST_FOLDERS.contains(&name.as_str())
        || name.ends_with(".tests")
        || name.ends_with(".test")
        || (name == "t" && file.extension == "t");
    // There it is a package of the product, in Java, Ruby or PHP.
    let is_package = !Imports::can_read(file.extension)
        && folder.names().zip(folder.names().skip(1)).any(|(above, name)| {
            above == "lib"
                || (above == "src" && name == "main")
                || (above == "src" && file.extension == "php")
        });
    is_named && !is_package
}

fn is_helper(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-', '.'], "");
    HELPERS.iter().any(|start| name.starts_with(start))
}
