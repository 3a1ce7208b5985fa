//! Looks through a project for `checkjail init`.
//!
//! Commands come from the runners' files. Code finds only what those can't say: which Python
//! runner the tests are written for, what a package script runs, and who imports a helper.

mod declared;
mod imports;
mod javascript;
mod layout;
mod package;
mod python;
mod recipe;
mod render;
mod tree;
mod uv;

use std::io;
use std::path::Path;

use crate::folder::{Folder, escape};
use crate::shell::{quote, unique};
use crate::{Catalog, Preset, Reach};
use tree::Tree;

/// The test runners of a project, and how to run them.
#[derive(Debug, Default)]
pub struct Survey {
    gates: Vec<Gate>,
    presets: Vec<Preset>,
    /// Patterns beyond those of the presets.
    paths: Vec<String>,
    scratch: Vec<String>,
}

#[derive(Debug)]
struct Gate {
    /// What runs, in a word. The gate is named after it.
    label: String,
    runner: String,
    folder: Folder,
    run: String,
    report: Option<String>,
    install: Option<Install>,
    scratch: Vec<String>,
}

/// One step of `[setup]`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Install {
    tool: String,
    folder: Folder,
    run: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

/// What each part of the survey works from.
struct Site<'a> {
    catalog: &'a Catalog,
    tree: Tree,
}

impl Catalog {
    /// Finds the test runners in and below `root`.
    ///
    /// # Errors
    ///
    /// If `root` can't be listed. What can't be read below it is passed over.
    pub fn survey(&self, root: &Path) -> io::Result<Survey> {
        let site = Site { catalog: self, tree: Tree::read(root)? };
        let mut gates = python::gates(&site);
        gates.extend(javascript::gates(&site));
        declared::add_gates(&site, &mut gates);

        let commands: Vec<String> = gates.iter().map(Gate::command).collect();
        let reach = Reach::of(root, &Vec::from_iter(commands.iter().map(String::as_str)))?;
        let of_gates = gates.iter().map(|gate| gate.folder.preset(&gate.runner));
        // A monorepo's root holds the package manager's files, and may have no gate.
        let of_roots = gates.iter().filter_map(|gate| {
            let root = &gate.install.as_ref()?.folder;
            (!gates.iter().any(|other| other.folder == *root)).then(|| root.preset(&gate.runner))
        });
        let names = unique(of_gates.chain(of_roots));
        let presets: Vec<Preset> = names.iter().filter_map(|name| self.preset(name)).collect();

        let mut paths = scripts(&site.tree, &reach, &commands);
        paths.extend(layout::corrections(&site.tree, self.rules(&presets, &reach)));
        let scratch = gates.iter().flat_map(|gate| gate.scratch.clone()).collect();
        Ok(Survey { gates, presets, paths, scratch })
    }
}

/// The scripts that gates execute through a manifest. Those that they name are protected anyway.
fn scripts(tree: &Tree, reach: &Reach, commands: &[String]) -> Vec<String> {
    let named: Vec<String> = commands.iter().flat_map(|it| crate::scripts_of(it)).collect();
    let run = reach.executed.iter().filter(|path| !named.contains(path));
    let paths = run.filter_map(|path| Folder::ROOT.enter(path));
    // What a build left behind looks like a script too, but the tree has no such folders.
    let is_script = |path: &Folder| {
        tree.lists(path.as_str()) && !tree.workspace.text(path.as_str()).contains('\0')
    };
    paths.filter(is_script).map(|path| escape(path.as_str())).collect()
}

impl Survey {
    /// Whether no runner was found.
    pub fn is_empty(&self) -> bool {
        self.gates.is_empty()
    }

    /// Adds a file of tests that only running them has shown.
    pub fn protect(&mut self, path: &str) {
        self.paths.push(escape(path));
    }

    /// The programs that the setup and the gates look up on `PATH`, whenever they run.
    pub fn programs(&self) -> Vec<String> {
        let installs = self.installs().into_iter().map(|install| &install.run);
        let commands = installs.chain(self.gates.iter().map(|gate| &gate.run));
        unique(commands.flat_map(|command| crate::programs_of(command)))
    }

    /// A short line for each finding.
    pub fn found(&self) -> Vec<String> {
        let place = |folder: &Folder| match folder.as_str() {
            "" => String::new(),
            path => format!(" in {path}"),
        };
        let gates = self.gates.iter().map(|gate| {
            let note = if gate.report.is_some() { "" } else { " (exit status only)" };
            format!("{}{}{note}", gate.label, place(&gate.folder))
        });
        let installs = self.installs().into_iter();
        let installs =
            installs.map(|it| format!("dependencies from {}{}", it.tool, place(&it.folder)));
        let unrun = self.paths.iter().filter(|_| self.is_empty());
        gates.chain(installs).chain(unrun.map(|path| format!("tests in {path}"))).collect()
    }

    fn installs(&self) -> Vec<&Install> {
        let mut installs: Vec<&Install> = Vec::new();
        for install in self.gates.iter().flat_map(|gate| &gate.install) {
            if !installs.contains(&install) {
                installs.push(install);
            }
        }
        installs
    }
}

impl Gate {
    fn command(&self) -> String {
        in_folder(&self.folder, &self.run)
    }
}

/// `command`, run in `folder`.
fn in_folder(folder: &Folder, command: &str) -> String {
    let path = match folder.as_str() {
        "" => return command.to_owned(),
        path if path.starts_with('-') => quote(&format!("./{path}")),
        path => quote(path),
    };
    if command.contains(['\n', ';', '|']) {
        format!("cd {path} || exit\n{command}")
    } else {
        format!("cd {path} && {command}")
    }
}
