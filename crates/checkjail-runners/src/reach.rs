//! What gates run, also through package scripts, makefiles and shell scripts.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use serde_json::Value;

use crate::folder::Folder;
use crate::glob::Glob;
use crate::shell::{Call, calls_in};
use crate::workspace::Workspace;

/// No more texts than this are followed.
const MOST_FOLLOWED: usize = 256;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

/// Programs whose arguments may name package scripts.
#[rustfmt::skip]
const SCRIPT_RUNNERS: &[&str] = &[
    "npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "concurrently", "turbo", "nx",
    "lerna",
];

/// The commands that some gates come to run.
pub struct Reach {
    pub(crate) workspace: Workspace,
    pub(crate) calls: Vec<Call>,
    /// The names of the package scripts that they run, or would if those existed. `*` is a wildcard.
    pub(crate) scripts: BTreeSet<String>,
    /// The files that the gates, package scripts and recipes execute. What a file runs in turn is
    /// left out, since a test script runs the code under test.
    pub(crate) executed: Vec<String>,
    followed: BTreeSet<(Folder, String)>,
}

impl Reach {
    /// Follows `commands` in the workspace at `root`.
    pub fn of(root: &Path, commands: &[&str]) -> io::Result<Self> {
        let mut reach = Self {
            workspace: Workspace::open(root)?,
            calls: Vec::new(),
            scripts: BTreeSet::new(),
            executed: Vec::new(),
            followed: BTreeSet::new(),
        };
        commands.iter().for_each(|command| reach.follow(&Folder::ROOT, command));
        Ok(reach)
    }

    fn follow(&mut self, folder: &Folder, text: &str) {
        if self.followed.len() == MOST_FOLLOWED
            || !self.followed.insert((folder.clone(), text.into()))
        {
            return;
        }
        for call in calls_in(folder, text) {
            let folder = call.folder.clone().unwrap_or_default();
            let mut inner = self.package_scripts(&folder, &call);
            if matches!(call.tool(), "make" | "gmake") {
                inner.extend(self.recipes(&folder, &call));
            }
            let files = call.scripts();
            self.calls.push(call);
            inner.iter().for_each(|text| self.follow(&folder, text));
            let count = self.executed.len();
            for file in files.iter().filter(|path| path.ends_with(".sh")) {
                self.follow(&folder, &self.workspace.text(file));
            }
            self.executed.truncate(count);
            self.executed.extend(files);
        }
    }

    /// Notes the scripts that `call` may run, and gives the text of those that exist.
    fn package_scripts(&mut self, folder: &Folder, call: &Call) -> Vec<String> {
        let is_node_run = call.tool() == "node" && call.has("--run");
        if !is_node_run && !SCRIPT_RUNNERS.contains(&call.tool()) {
            return Vec::new();
        }
        let words =
            call.arguments().take_while(|word| *word != "--").flat_map(str::split_whitespace);
        let names = words.filter_map(script_name);
        let names: Vec<String> = names
            .flat_map(|name| ["pre", "", "post"].map(|hook| format!("{hook}{name}")))
            .collect();
        let globs: Vec<Glob> =
            names.iter().filter(|name| name.contains('*')).filter_map(|it| Glob::new(it)).collect();
        let manifest: Value =
            serde_json::from_str(&self.workspace.text(&folder.path("package.json")))
                .unwrap_or_default();
        let scripts = manifest["scripts"].as_object().into_iter().flatten();
        let run = scripts
            .filter(|(name, _)| names.contains(name) || globs.iter().any(|it| it.matches(name)));
        let texts = run.filter_map(|(_, text)| Some(text.as_str()?.to_owned())).collect();
        self.scripts.extend(names);
        texts
    }

    /// The commands of the targets that `call` names.
    fn recipes(&self, folder: &Folder, call: &Call) -> Vec<String> {
        let mut texts = MAKEFILES.iter().map(|file| self.workspace.text(&folder.path(file)));
        let makefile = texts.find(|text| !text.is_empty()).unwrap_or_default();
        let makefile = makefile.replace("\\\n", " ");
        call.arguments().flat_map(|target| recipe(&makefile, target)).map(String::from).collect()
    }
}

/// The script that an argument of a package manager may stand for.
fn script_name(word: &str) -> Option<String> {
    let name = match word.trim_start_matches("npm:") {
        "t" | "tst" => "test".into(),
        // pnpm takes a regular expression, of which only a literal start is understood.
        pattern if pattern.len() > 2 && pattern.starts_with('/') && pattern.ends_with('/') => {
            let start = pattern.strip_prefix("/^").filter(|_| !pattern.contains('|'));
            let is_literal = |c: char| c.is_alphanumeric() || ":-_".contains(c);
            format!("{}*", start.and_then(|it| it.split(|c| !is_literal(c)).next()).unwrap_or(""))
        }
        name => name.replace("**", "*"),
    };
    let is_name = name.chars().all(|c| c.is_alphanumeric() || ":-_.*@+".contains(c));
    (is_name && !name.is_empty() && !name.starts_with(['-', '.'])).then_some(name)
}

fn recipe<'a>(makefile: &'a str, target: &str) -> impl Iterator<Item = &'a str> {
    let is_rule = move |line: &&str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !targets.contains(['\t', '#', '='])
                && !rest.starts_with('=')
                && targets.split(' ').any(|name| name == target)
        })
    };
    let commands = makefile.lines().skip_while(move |line| !is_rule(line)).skip(1);
    commands.map_while(|line| Some(line.strip_prefix('\t')?.trim_start_matches(['@', '-', '+'])))
}
