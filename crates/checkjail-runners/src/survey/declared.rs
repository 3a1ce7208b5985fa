//! Projects that a runner's file describes in its `[project]` table.

use super::recipe::Recipe;
use super::tree::Tree;
use super::{Gate, Site};
use crate::folder::Folder;
use crate::glob::Glob;
use crate::source::Project;
use crate::workspace::expression;

/// Among a project's manifests, this stands for the workspace's root.
const ROOT: &str = ".";

pub(super) fn add_gates(site: &Site<'_>, gates: &mut Vec<Gate>) {
    let mut runners: Vec<(&str, &Project)> = Vec::new();
    for name in site.catalog.names() {
        let mut projects = site.catalog.layers(name).into_iter().rev().map(|it| &it.file.project);
        // Only a user's file of the same name takes over what it includes.
        let is_extension =
            site.catalog.source(name).is_some_and(|it| it.file.include.iter().any(|it| it == name));
        let own = projects.next().into_iter().chain(projects.filter(|_| is_extension));
        runners.extend(own.filter(|it| !it.manifests.is_empty()).take(1).map(|it| (name, it)));
    }
    // Those that yield to others, or replace them, come after them.
    runners
        .sort_by_key(|(_, it)| (it.fallback, !it.yields_to.is_empty() || !it.replaces.is_empty()));
    for (name, project) in runners {
        for folder in project.folders(&site.tree) {
            let is_needless = |other: &Gate| {
                (other.folder == folder && (project.fallback || other.runner == name))
                    || (other.folder.holds(&folder) && project.yields_to.contains(&other.runner))
            };
            if gates.iter().any(is_needless) {
                continue;
            }
            if let Some(gate) = Recipe::new(site, name, &folder).gate() {
                gates.retain(|it| {
                    !(folder.holds(&it.folder) && project.replaces.contains(&it.runner))
                });
                gates.push(Gate { scratch: project.scratch(&site.tree, &folder), ..gate });
            }
        }
    }
}

impl Project {
    fn folders(&self, tree: &Tree) -> Vec<Folder> {
        let mut all: Vec<Folder> = tree.projects(&self.manifests).into_iter().cloned().collect();
        if self.manifests.iter().any(|manifest| manifest == ROOT) && !all.contains(&Folder::ROOT) {
            all.insert(0, Folder::ROOT);
        }
        let owner = |folder: &Folder| {
            let mut owners = folder.ancestors().filter(|it| all.binary_search(it).is_ok());
            if self.nested { owners.next() } else { owners.last() }
        };
        let mut found: Vec<Folder> = Vec::new();
        if self.needs.is_empty() {
            found.extend(all.iter().filter_map(owner));
        }
        for (pattern, text) in &self.needs {
            let (Some(glob), Ok(text)) = (Glob::new(pattern), expression(text)) else { continue };
            for (folder, name) in tree.files().filter(|(at, name)| glob.matches(&at.path(name))) {
                if let Some(owner) = owner(folder).filter(|owner| !found.contains(owner))
                    && text.is_match(tree.text(folder, name).as_bytes())
                {
                    found.push(owner);
                }
            }
        }
        found.sort();
        found.dedup();
        found.retain(|folder| folder.is_root() || !self.fallback);
        found
    }

    fn scratch(&self, tree: &Tree, top: &Folder) -> Vec<String> {
        let modules =
            tree.projects(&self.manifests).into_iter().filter(|&it| it != top && top.holds(it));
        modules.flat_map(|module| self.module_scratch.iter().map(|it| module.pattern(it))).collect()
    }
}
