//! RSpec, and the make targets and shell scripts of projects with no runner of their own.

use super::tree::Tree;
use super::{Gate, Report, Survey};
use crate::folder::Folder;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];

#[rustfmt::skip]
const SCRIPTS: &[&str] = &[
    "tests/run.sh", "test/run.sh", "tests/run_tests.sh", "tests/run-tests.sh", "tests/test.sh",
    "run_tests.sh", "run-tests.sh", "runtests.sh", "test.sh", "scripts/test.sh",
];

pub(super) fn find(tree: &Tree, survey: &mut Survey) {
    for folder in tree.outermost(&[".rspec", "Gemfile"]) {
        if tree.files(folder).any(|(_, name)| name.ends_with("_spec.rb")) {
            survey.gates.push(rspec(tree, folder));
        }
    }
    // Beside a runner, `make test` most likely runs the same tests again, with no report.
    if !survey.gates.iter().any(|gate| gate.folder.is_root()) {
        let gate = make(tree, survey).or_else(|| script(tree)).or_else(|| bats(tree));
        survey.gates.extend(gate);
    }
}

fn rspec(tree: &Tree, folder: &Folder) -> Gate {
    let run = if tree.has(folder, "Gemfile") { "bundle exec rspec" } else { "rspec" };
    if tree.text(folder, "Gemfile.lock").contains("rspec_junit_formatter") {
        let formats = r#"--format progress --format RspecJunitFormatter --out "$CHECKJAIL_REPORT""#;
        Gate::new("rspec", folder, format!("{run} {formats}")).report(Report::Junit)
    } else {
        Gate::new("rspec", folder, run)
    }
}

fn make(tree: &Tree, survey: &mut Survey) -> Option<Gate> {
    let root = &Folder::ROOT;
    let text = tree.text(root, MAKEFILES.iter().find(|file| tree.has(root, file))?);
    let (target, recipe) = ["test", "check", "tests"]
        .into_iter()
        .find_map(|target| Some((target, recipe(&text, target)?)))?;
    for command in recipe {
        survey.protect_scripts(tree, root, command);
    }
    // `-B` ignores what a maker built and its times, but would have Automake rewrite the Makefile.
    let rebuild = if tree.has(root, "Makefile.in") { "" } else { "-B " };
    Some(Gate::new("make", root, format!("make {rebuild}{target}")))
}

/// The commands of `target`, if the makefile has a rule for it.
fn recipe<'a>(makefile: &'a str, target: &str) -> Option<Vec<&'a str>> {
    let is_rule = |line: &&str| {
        line.split_once(':').is_some_and(|(targets, rest)| {
            !targets.contains(['\t', '#', '='])
                && !rest.starts_with('=')
                && targets.split(' ').any(|name| name == target)
        })
    };
    let mut lines = makefile.lines();
    lines.find(is_rule)?;
    let commands = lines.map_while(|line| line.strip_prefix('\t'));
    Some(commands.map(|command| command.trim_start_matches(['@', '-', '+'])).collect())
}

fn script(tree: &Tree) -> Option<Gate> {
    let root = &Folder::ROOT;
    let script = SCRIPTS.iter().find(|script| tree.has(root, script))?;
    // Naming the shell works whether or not the script is executable.
    let is_posix = tree.text(root, script).lines().next().is_some_and(|line| line.ends_with("/sh"));
    let shell = if is_posix { "sh" } else { "bash" };
    Some(Gate::new("shell", root, format!("{shell} {script}")))
}

fn bats(tree: &Tree) -> Option<Gate> {
    let holds_bats = |name: &&str| {
        tree.files(&Folder::ROOT)
            .any(|(folder, file)| folder.as_str() == *name && file.ends_with(".bats"))
    };
    let folder = ["test", "tests"].into_iter().find(holds_bats)?;
    Some(Gate::new("shell", &Folder::ROOT, format!("bats --tap {folder}")).report(Report::Tap))
}
