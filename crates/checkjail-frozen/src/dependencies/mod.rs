//! Which dependencies a change to a manifest adds, removes or alters.

mod go;
mod python;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::Syntax;
use crate::keys::{Format, Value};
use crate::text::Text;

/// A dependency that was added, removed or altered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DependencyChange {
    /// The package, as the manifest names it.
    pub name: String,
    /// What was asked of it, such as `1.2` or `1.2 (dev-dependencies)`; `None` if it is new.
    pub from: Option<String>,
    /// What is asked of it now; `None` if it is gone.
    pub to: Option<String>,
}

/// Whether [`dependency_changes`] understands a file of this name.
pub fn lists_dependencies(path: &Path) -> bool {
    reader(path).is_some()
}

/// The dependencies that differ between two versions of a manifest, in order of name.
///
/// `None` is an absent file. A manifest that no longer parses installs nothing, so it has no
/// changes; one that didn't parse before listed nothing.
pub fn dependency_changes(
    path: &Path,
    before: Option<&[u8]>,
    after: Option<&[u8]>,
) -> Vec<DependencyChange> {
    let list = |bytes| reader(path)?(&Text::decode(bytes).ok()?.body).ok();
    let Some(after) = list(after) else {
        return Vec::new();
    };
    let before = list(before).unwrap_or_default();
    let names: BTreeSet<_> = before.0.keys().chain(after.0.keys()).collect();
    names
        .into_iter()
        .map(|name| DependencyChange {
            name: name.clone(),
            from: before.describe(name),
            to: after.describe(name),
        })
        .filter(|change| change.from != change.to)
        .collect()
}

type Reader = fn(&str) -> Result<Listing, Syntax>;

fn reader(path: &Path) -> Option<Reader> {
    let name = path.file_name()?.to_str()?;
    let in_requirements = || path.parent().is_some_and(|folder| folder.ends_with("requirements"));
    match name {
        "Cargo.toml" => Some(cargo),
        "package.json" => Some(npm),
        "go.mod" => Some(|text| Ok(go::module(text))),
        "pyproject.toml" => Some(python::pyproject),
        _ if name.ends_with(".txt") && (name.contains("requirements") || in_requirements()) => {
            Some(|text| Ok(python::requirements(text)))
        }
        _ => None,
    }
}

/// Everything that a manifest asks of each package.
#[derive(Default)]
struct Listing(BTreeMap<String, BTreeSet<String>>);

impl Listing {
    /// Notes a demand, and the place that makes it unless that is the usual one.
    fn add(&mut self, name: &str, demand: &str, place: &str) {
        let entry = match place {
            "" | "dependencies" | "project.dependencies" | "require" => demand.into(),
            _ => format!("{demand} ({place})"),
        };
        self.0.entry(name.into()).or_default().insert(entry);
    }

    /// Notes each entry of the tables at `paths`, which map a name to a demand.
    fn add_tables(&mut self, manifest: &Value, paths: &[&str]) {
        for (place, table) in paths.iter().flat_map(|path| find(manifest, path)) {
            for (name, demand) in table.children() {
                self.add(&name, &demand.to_string(), &place);
            }
        }
    }

    fn describe(&self, name: &str) -> Option<String> {
        Some(Vec::from_iter(self.0.get(name)?.iter().cloned()).join("; "))
    }
}

/// The values at a dotted path, in which `*` is any one segment, each with its own path.
fn find<'a>(manifest: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let mut found = vec![(Vec::new(), manifest)];
    for segment in path.split('.') {
        for (parents, value) in std::mem::take(&mut found) {
            for (label, child) in value.children() {
                if segment == "*" || segment == label {
                    let copies = match child {
                        Value::Repeated(copies) => copies,
                        _ => std::slice::from_ref(child),
                    };
                    let path = [&parents[..], &[label]].concat();
                    found.extend(copies.iter().map(|copy| (path.clone(), copy)));
                }
            }
        }
    }
    found.into_iter().map(|(path, value)| (path.join("."), value)).collect()
}

fn cargo(text: &str) -> Result<Listing, Syntax> {
    let manifest = Format::Toml.read(text)?;
    let mut listing = Listing::default();
    for kind in ["", "dev-", "dev_", "build-", "build_"] {
        let table = format!("{kind}dependencies");
        listing.add_tables(&manifest, &[&table, &format!("target.*.{table}")]);
    }
    listing.add_tables(&manifest, &["workspace.dependencies", "patch.*", "replace"]);
    Ok(listing)
}

fn npm(text: &str) -> Result<Listing, Syntax> {
    const TABLES: &[&str] = &[
        "dependencies",
        "devDependencies",
        "optionalDependencies",
        "peerDependencies",
        "overrides",
        "resolutions",
        "pnpm.overrides",
        "pnpm.patchedDependencies",
    ];
    let mut listing = Listing::default();
    listing.add_tables(&Format::Json.read(text)?, TABLES);
    Ok(listing)
}
