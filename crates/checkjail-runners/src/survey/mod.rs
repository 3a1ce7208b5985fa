//! Looks through a project for `checkjail init`. Each language's module adds what it finds.

mod compiled;
mod javascript;
mod package;
mod python;
mod render;
mod scripted;
mod tree;
mod uv;

use std::io;
use std::path::Path;

use crate::folder::{Folder, escape};
use crate::shell::{quote, scripts_of};
use tree::Tree;

/// The test runners of a project, and how to run them.
#[derive(Debug, Default)]
pub struct Survey {
    gates: Vec<Gate>,
    installs: Vec<Install>,
    /// Presets beyond those of the gates.
    presets: Vec<String>,
    /// Patterns to protect beyond the presets.
    paths: Vec<String>,
    scratch: Vec<String>,
}

#[derive(Debug)]
struct Gate {
    /// What runs, in a word. The gate is named after it.
    label: String,
    preset: &'static str,
    folder: Folder,
    run: String,
    report: Option<Report>,
}

#[derive(Clone, Copy, Debug)]
enum Report {
    Junit,
    Tap,
    Cargo,
    Go,
    Unittest,
}

/// One step of `[setup]`. Its patterns start at its folder.
#[derive(Debug, PartialEq, Eq)]
struct Install {
    tool: &'static str,
    folder: Folder,
    run: String,
    inputs: Vec<&'static str>,
    outputs: Vec<&'static str>,
}

/// Finds the test runners in and below `root`.
///
/// # Errors
///
/// If `root` can't be listed. What can't be read below it is passed over.
pub fn survey(root: &Path) -> io::Result<Survey> {
    let tree = Tree::read(root)?;
    let mut survey = Survey::default();
    python::find(&tree, &mut survey);
    javascript::find(&tree, &mut survey);
    compiled::find(&tree, &mut survey);
    scripted::find(&tree, &mut survey);
    Ok(survey)
}

impl Survey {
    /// Whether no tests were found.
    pub fn is_empty(&self) -> bool {
        self.gates.is_empty()
    }

    /// A short line for each finding.
    pub fn found(&self) -> Vec<String> {
        let place = |folder: &Folder| match folder.as_str() {
            "" => String::new(),
            path => format!(" in {path}"),
        };
        let gates = self.gates.iter().map(|gate| {
            let note = gate.report.map_or(" (exit status only)", |_| "");
            format!("{}{}{note}", gate.label, place(&gate.folder))
        });
        let installs = self.installs.iter();
        let installs =
            installs.map(|it| format!("dependencies from {}{}", it.tool, place(&it.folder)));
        gates.chain(installs).collect()
    }

    fn install(&mut self, install: Install) {
        if !self.installs.contains(&install) {
            self.installs.push(install);
        }
    }

    /// Protects the scripts that `command` executes, where a gate reaches it through a manifest.
    fn protect_scripts(&mut self, tree: &Tree, folder: &Folder, command: &str) {
        for path in scripts_of(command).iter().filter_map(|script| folder.enter(script)) {
            // What a build left behind looks like a script too, but the tree has no such folders.
            let is_script = |(folder, file): (&Folder, &str)| {
                folder.path(file) == path.as_str() && !tree.text(folder, file).contains('\0')
            };
            if tree.files(&Folder::ROOT).any(is_script) {
                self.paths.push(escape(path.as_str()));
            }
        }
    }
}

impl Gate {
    fn new(preset: &'static str, folder: &Folder, run: impl Into<String>) -> Self {
        Self {
            label: preset.to_owned(),
            preset,
            folder: folder.clone(),
            run: run.into(),
            report: None,
        }
    }

    fn report(self, report: Report) -> Self {
        Self { report: Some(report), ..self }
    }
}

/// `command`, run in `folder`.
fn in_folder(folder: &Folder, command: &str) -> String {
    let path = match folder.as_str() {
        "" => return command.to_owned(),
        path if path.starts_with('-') => quote(&format!("./{path}")),
        path => quote(path),
    };
    if command.contains('\n') {
        format!("cd {path} || exit\n{command}")
    } else {
        format!("cd {path} && {command}")
    }
}
