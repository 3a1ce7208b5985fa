//! Finds the source file of each test.

use std::collections::HashMap;
use std::sync::Arc;

use super::Report;
use super::origin::{PATH_LIMIT, Place, RustTarget};

/// The languages whose class names follow their paths.
const CLASS_EXTENSIONS: [&str; 6] = ["py", "java", "kt", "scala", "groovy", "cs"];

/// Which of the files given to [`Report::locate`] holds a test, by index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// The report fits this file alone.
    File(usize),
    /// It fits several, as `tests/api.rs` may in a workspace of many packages.
    OneOf(Arc<[usize]>),
    /// It names no place, or none among the files.
    Unknown,
}

impl Location {
    /// The files that the test may be in.
    pub fn files(&self) -> &[usize] {
        match self {
            Self::File(file) => std::slice::from_ref(file),
            Self::OneOf(files) => files,
            Self::Unknown => &[],
        }
    }
}

impl Report {
    /// The location of each test, in the order of [`Report::tests`].
    ///
    /// `files` are the workspace-relative paths of all source files and manifests: given only
    /// some, a test may be placed in a namesake or a parent module of its real file. `read`
    /// supplies the text of `go.mod`, `*_test.go`, `Cargo.toml` and Rust modules where needed.
    pub fn locate(
        &self,
        files: &[&str],
        read: impl FnMut(&str) -> Option<String>,
    ) -> Vec<Location> {
        let mut tree = Tree::new(files, read);
        let mut known = HashMap::new();
        let locations = self.tests.iter().map(|test| {
            let place = &test.origin.place;
            let location = known.entry(place).or_insert_with(|| match *tree.find(place) {
                [] => Location::Unknown,
                [file] => Location::File(file),
                ref files => Location::OneOf(files.into()),
            });
            location.clone()
        });
        locations.collect()
    }
}

/// The files that define each function of a Go package.
type GoFunctions = HashMap<(String, String), Vec<usize>>;

struct Tree<'a, R> {
    files: &'a [&'a str],
    read: R,
    by_path: HashMap<&'a str, usize>,
    by_ending: HashMap<&'a str, Vec<usize>>,
    texts: HashMap<usize, String>,
    go_functions: Option<GoFunctions>,
}

impl<'a, R: FnMut(&str) -> Option<String>> Tree<'a, R> {
    fn new(files: &'a [&'a str], read: R) -> Self {
        let mut by_ending: HashMap<_, Vec<_>> = HashMap::new();
        for (file, path) in files.iter().enumerate() {
            for ending in endings(path) {
                by_ending.entry(ending).or_default().push(file);
            }
        }
        let by_path = files.iter().copied().zip(0..).collect();
        Self { files, read, by_path, by_ending, texts: HashMap::new(), go_functions: None }
    }

    fn find(&mut self, place: &Place) -> Vec<usize> {
        match place {
            Place::Unknown => Vec::new(),
            Place::Path(path) => self.path(path),
            Place::Class(class) => self.class(class),
            Place::Rust { target, module } => {
                let roots = self.rust_roots(target);
                roots.into_iter().map(|root| self.rust_module(root, module)).collect()
            }
            Place::Go { package, function } => {
                let functions = self.go_functions.take().unwrap_or_else(|| self.index_go());
                let functions = self.go_functions.insert(functions);
                functions.get(&(package.clone(), function.clone())).cloned().unwrap_or_default()
            }
        }
    }

    fn ending_in(&self, path: &str) -> Vec<usize> {
        self.by_ending.get(path).cloned().unwrap_or_default()
    }

    fn text(&mut self, file: usize) -> &str {
        self.texts.entry(file).or_insert_with(|| (self.read)(self.files[file]).unwrap_or_default())
    }

    fn path(&self, path: &str) -> Vec<usize> {
        if path.starts_with('/') || path.starts_with("file://") {
            let longest = endings(short(path)).find_map(|ending| self.by_path.get(ending));
            return longest.into_iter().copied().collect();
        }
        self.ending_in(path.trim_start_matches("./").trim_start_matches("../"))
    }

    /// `tests.test_title.TestTitle` is in the longest start of it that names a file.
    fn class(&self, class: &str) -> Vec<usize> {
        let outer = short(class).split('$').next().unwrap_or_default().replace('.', "/");
        let stems = std::iter::successors(Some(&*outer), |stem| Some(stem.rsplit_once('/')?.0));
        let named =
            |stem| CLASS_EXTENSIONS.map(|end| self.ending_in(&format!("{stem}.{end}"))).concat();
        stems.map(named).find(|files| !files.is_empty()).unwrap_or_default()
    }

    /// Cargo gives paths within a package, so the manifests must tell packages apart.
    fn rust_roots(&mut self, target: &RustTarget) -> Vec<usize> {
        let (mut all, mut declaring) = (Vec::new(), Vec::new());
        for root in &target.roots {
            for file in self.ending_in(root) {
                all.push(file);
                let package = self.files[file].strip_suffix(root).unwrap_or_default();
                let manifest = self.by_path.get(&*format!("{package}Cargo.toml")).copied();
                if let (Some(manifest), Some(name)) = (manifest, &target.declared)
                    && declares(self.text(manifest), name)
                {
                    declaring.push(file);
                }
            }
        }
        if declaring.is_empty() { all } else { declaring }
    }

    /// Follows a module path from a crate's root for as long as modules have files of their own.
    fn rust_module(&mut self, root: usize, module: &str) -> usize {
        let mut file = root;
        let mut folder = folder(self.files[root]).to_owned();
        for name in short(module).split("::") {
            let inline = format!("mod {name} {{");
            folder = format!("{folder}{}/", name.trim_start_matches("r#"));
            let paths = [format!("{}.rs", folder.trim_end_matches('/')), format!("{folder}mod.rs")];
            let own = paths.iter().find_map(|path| self.by_path.get(path.as_str()).copied());
            file = own.filter(|_| !self.text(file).contains(&inline)).unwrap_or(file);
        }
        file
    }

    fn index_go(&mut self) -> GoFunctions {
        let mut functions = GoFunctions::new();
        for (file, path) in self.files.iter().enumerate() {
            let package = path.ends_with("_test.go").then(|| self.go_package(path));
            let Some(package) = package.flatten() else {
                continue;
            };
            let text = (self.read)(path).unwrap_or_default();
            for line in text.lines() {
                if let Some((name, _)) =
                    line.strip_prefix("func ").and_then(|it| it.split_once('('))
                {
                    functions.entry((package.clone(), name.to_owned())).or_default().push(file);
                }
            }
        }
        functions
    }

    /// A file's import path: the module of the nearest `go.mod`, and the folders below it.
    fn go_package(&mut self, path: &str) -> Option<String> {
        let here = folder(path);
        let mut above = std::iter::successors(Some(here), |at| at.strip_suffix('/').map(folder));
        let (root, manifest) =
            above.find_map(|at| Some((at, *self.by_path.get(&*format!("{at}go.mod"))?)))?;
        let line = self.text(manifest).lines().find_map(|line| line.strip_prefix("module"))?;
        let module = line.split_whitespace().next()?.trim_matches('"');
        Some(format!("{module}/{}", &here[root.len()..]).trim_end_matches('/').to_owned())
    }
}

/// `a/b/c`, `b/c` and `c`.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.split_once('/')?.1))
}

/// The folder of a path with its closing slash, or nothing.
fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

/// Each search is quadratic in the length of a name, so one too long to be a path finds nothing.
fn short(name: &str) -> &str {
    if name.len() > PATH_LIMIT { "" } else { name }
}

/// Whether a Cargo manifest has a package or target of this name.
fn declares(manifest: &str, name: &str) -> bool {
    let pairs = manifest.lines().filter_map(|line| line.split_once('='));
    let mut names = pairs
        .filter(|(key, _)| key.trim() == "name")
        .filter_map(|(_, value)| value.split(['"', '\'']).nth(1));
    names.any(|declared| declared.replace('-', "_") == name.replace('-', "_"))
}
