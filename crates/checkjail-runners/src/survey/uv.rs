//! The options with which uv installs a project, and runs no code that a maker can write.

use toml::{Table, Value};

use super::tree::Tree;
use crate::folder::Folder;
use crate::shell::quote;

/// Backends that build from configuration alone, unless it gives them hooks.
#[rustfmt::skip]
const DECLARATIVE_BACKENDS: &[&str] = &[
    "uv_build", "hatchling.build", "flit_core.buildapi", "setuptools.build_meta", "pdm.backend",
    "poetry.core.masonry.api",
];

/// A hook is protected, but it may import the project.
const HOOK_FILES: &[&str] = &["setup.py", "hatch_build.py", "pdm_build.py"];
const HOOK_KEYS: &[&str] = &[
    "build-system.backend-path",
    "tool.hatch.build.hooks.custom",
    "tool.poetry.build",
    "tool.setuptools.cmdclass",
];

/// What `{selection}`, `{no_build}` and `{project}` stand for in the setup of the project at `root`.
pub(super) fn words(tree: &Tree, root: &Folder) -> impl Iterator<Item = (String, String)> {
    let project = Project::read(tree, root);
    // A dependency that the maker adds could be a folder with a build script.
    let no_build = if project.has_only_wheels() { " --no-build" } else { "" };
    let own = if project.build == Build::Declarative { "{uv_sync}" } else { "{link_source}" };
    [("selection", project.selection()), ("no_build", no_build.into()), ("project", own.into())]
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
}

struct Project {
    manifest: Table,
    lock: Table,
    build: Build,
}

#[derive(PartialEq, Eq)]
enum Build {
    /// Building the workspace's packages reads only keys that the Python presets freeze.
    Declarative,
    /// It may import or compile the maker's code, so setup leaves those packages out.
    RunsCode,
}

impl Project {
    fn read(tree: &Tree, root: &Folder) -> Self {
        let table = |folder, file| tree.text(folder, file).parse::<Table>().unwrap_or_default();
        let mut members = tree.projects(&["pyproject.toml"]);
        members.retain(|member| root.holds(member));
        let is_declarative = |member| {
            !HOOK_FILES.iter().any(|file| tree.has(member, file))
                && is_declarative(&table(member, "pyproject.toml"))
        };
        Self {
            manifest: table(root, "pyproject.toml"),
            lock: table(root, "uv.lock"),
            build: if members.into_iter().all(is_declarative) {
                Build::Declarative
            } else {
                Build::RunsCode
            },
        }
    }

    /// The options that bring in every member, and the group or extra that names pytest.
    fn selection(&self) -> String {
        let mut options = Vec::new();
        if get(&self.manifest, "tool.uv.workspace").is_some() {
            options.push(" --all-packages".to_owned());
        }
        let tables =
            [("dependency-groups", "--group"), ("project.optional-dependencies", "--extra")];
        let sets = tables.into_iter().flat_map(|(key, option)| {
            let sets = get(&self.manifest, key).and_then(Value::as_table).into_iter().flatten();
            sets.map(move |(name, requirements)| (option, name, requirements))
        });
        let names_pytest = |list: &Value| {
            items(Some(list)).filter_map(Value::as_str).any(|it| it.starts_with("pytest"))
        };
        let with_pytest = sets.filter(|(_, _, requirements)| names_pytest(requirements));
        if let Some((option, name, _)) =
            with_pytest.min_by_key(|(_, name, _)| !name.starts_with("test"))
        {
            options.push(format!(" {option} {}", quote(name)));
        }
        options.concat()
    }

    /// Whether every locked package has a wheel, other than the workspace's own.
    fn has_only_wheels(&self) -> bool {
        let is_member = |package: &Table| {
            items(get(&self.lock, "manifest.members")).any(|name| Some(name) == package.get("name"))
                || get(package, "source.editable").and_then(Value::as_str) == Some(".")
                || get(package, "source.virtual").is_some()
        };
        let mut packages = items(self.lock.get("package")).filter_map(Value::as_table);
        packages.all(|package| package.contains_key("wheels") || is_member(package))
    }
}

fn is_declarative(manifest: &Table) -> bool {
    let Some(backend) = get(manifest, "build-system.build-backend").and_then(Value::as_str) else {
        return !manifest.contains_key("build-system");
    };
    // Flit and setuptools import the package when they can't find a dynamic field by parsing it.
    let is_static = items(get(manifest, "project.dynamic")).next().is_none()
        || (get(manifest, "tool.setuptools_scm").is_some()
            && get(manifest, "tool.setuptools.dynamic").is_none())
        || (backend == "hatchling.build"
            && get(manifest, "tool.hatch.version.source").and_then(Value::as_str) != Some("code"));
    DECLARATIVE_BACKENDS.contains(&backend)
        && is_static
        && !HOOK_KEYS.iter().any(|key| get(manifest, key).is_some())
}

fn get<'a>(table: &'a Table, dotted: &str) -> Option<&'a Value> {
    let mut keys = dotted.split('.');
    let first = table.get(keys.next()?)?;
    keys.try_fold(first, |value, key| value.get(key))
}

fn items(array: Option<&Value>) -> impl Iterator<Item = &Value> {
    array.and_then(Value::as_array).into_iter().flatten()
}
