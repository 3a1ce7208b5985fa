//! The GitHub Action, run as a runner would: its one step, with the inputs in their variables.

use std::fs;

use regex_lite::Regex;
use support::{Project, Ran};

use crate::manual::{Page, checkout};
use crate::unanswered;

/// Would make the file `ran` if a shell read it as code. Git takes it as a branch's name.
const SHELL_CODE: &str = "a$(>ran);'b'\"`>ran`\"";

fn read(path: &str) -> String {
    fs::read_to_string(checkout().join(path)).unwrap()
}

/// The first group of each match of `pattern`.
fn all<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    pattern.captures_iter(text).map(|found| found.get(1).unwrap().as_str()).collect()
}

/// A project whose test fails on the branch `origin/main`.
fn pull_request() -> Project {
    let project = Project::ordinary();
    unanswered(&project).commit().sh("git update-ref refs/remotes/origin/main HEAD").exits(0);
    project
}

/// Runs the step for a pull request into `base_branch`, with the test's own binary by default.
fn step(project: &Project, base_branch: &str, inputs: &[(&str, &str)]) -> Ran {
    let action = read("action.yml");
    // The ordinary user may be unable to reach the checkout.
    project.file("../action/action/check.sh", read("action/check.sh")).file("../output", "");
    let command = all(r"(?m)^ +run: (.+)$", &action).concat();
    let mut shell = (project.in_tier("bash").args(["-eo", "pipefail", "-c", &command]))
        .env("GITHUB_ACTION_PATH", project.top.join("action"))
        .env("GITHUB_BASE_REF", base_branch)
        .env("GITHUB_OUTPUT", project.top.join("output"))
        .env("GITHUB_STEP_SUMMARY", project.top.join("summary"))
        .env("RUNNER_TEMP", project.top.join("temp"));
    let own_binary = [("program", project.binary.to_str().unwrap())];
    for name in all(r"\$\{\{ inputs\.(\S+) \}\}", &action) {
        let variable = all(&format!(r"(\w+): \S+ inputs\.{name} "), &action)[0];
        let default = all(&format!(r#"(?s)\n  {name}:.*?default: "(.*?)""#), &action)[0];
        let given = inputs.iter().chain(&own_binary).find(|input| input.0 == name);
        shell = shell.env(variable, given.map_or(default, |input| input.1));
    }
    let ran = shell.run();
    assert_eq!(project.read("../output"), format!("status={}\n", ran.status), "{ran}");
    ran
}

#[test]
fn a_branch_is_judged_by_the_tests_of_its_base() {
    let project = pull_request();
    step(project.file("tests/run.sh", "true").commit(), "main", &[]).exits(1);
    step(project.file("answer", "42\n").commit(), "main", &[]).exits(4);
    project.sh("git checkout origin/main -- tests").exits(0);
    step(project.commit(), "main", &[("require-red", "true")]).exits(0);
    assert_eq!(all("### checkjail: (.+)", &project.read("../summary")), ["fail", "review", "pass"]);

    // The test already passes at this base.
    step(&project, "", &[("base", "HEAD"), ("require-red", "true")]).exits(1).says("merge base");
}

#[test]
fn inputs_and_the_name_of_the_branch_stay_text() {
    let project = Project::ordinary();
    project.unjailed("bash").args(["-c", &format!("echo {SHELL_CODE}")]).run();
    assert!(project.has("ran"));

    let folder = format!("-{SHELL_CODE} *");
    project.sh("rm ran").exits(0);
    project.file(format!("{folder}/checkjail.toml"), "[[gate]]\nrun = 'true'").commit();
    let branch = format!("refs/remotes/origin/{SHELL_CODE}");
    project.unjailed("git").args(["update-ref", &branch, "HEAD"]).run().exits(0);
    step(&project, SHELL_CODE, &[("directory", &folder), ("sarif", &folder)]).exits(0);
    assert!(project.read(format!("{folder}/{folder}")).contains("sarif-2.1.0"));
    step(&project, "", &[("directory", &folder), ("base", "--help")]).exits(2).says("merge base");
    assert_eq!(project.sh("find .. -name ran").exits(0).stdout, "");

    // GitHub pastes an expression into a command before any shell reads it.
    assert!(!all(r"(?m)^ +run: (.+)$", &read("action.yml")).concat().contains("${{"));
}

#[test]
fn what_the_tests_print_is_no_command_to_the_runner() {
    let project = pull_request();
    project.file("tests/run.sh", "echo ::error::forged; exit 1").commit();
    let log: String = step(&project, "", &[("base", "HEAD")]).exits(1).stdout;
    let token = all(r"^::stop-commands::(\w{32})\n", &log)[0];
    assert!(log.contains("::error::forged") && log.ends_with(&format!("\n::{token}::\n")), "{log}");
}

#[test]
fn a_wrong_input_is_named() {
    let project = pull_request();
    step(&project, "", &[]).exits(2).says("'base'");
    step(&project, "main", &[("require-red", "yes")]).exits(2).says("'require-red'");
    step(&project, "main", &[("program", "./checkjail")]).exits(2).says("'program'");
}

/// `cargo` is a script here. `cargo xtask installs` has real builds.
#[test]
fn with_no_program_it_builds_its_own_source_away_from_the_branch() {
    let project = pull_request();
    let cargo = project.top.join("bin/cargo");
    step(project.script(&cargo, "exit 101"), "main", &[("program", "")]).exits(2).says("Rust");

    let install =
        r#"echo "in $PWD: $*"; mkdir -p "$6/bin"; ln -s "$(command -v checkjail)" "$6/bin""#;
    project.script(&cargo, install).file("answer", "42\n").commit();
    let build = format!("in {}/action: install --locked --path crates/", project.top.display());
    step(&project, "main", &[("program", "")]).exits(0).says(&build);
}

#[test]
fn the_manual_names_each_input() {
    let spans = Page::read("docs/recipes.md").spans;
    for name in all(r"\$\{\{ inputs\.(\S+) \}\}", &read("action.yml")) {
        assert!(spans.iter().any(|span| span == name), "the manual doesn't name `{name}`");
    }
}

#[test]
fn the_action_and_the_templates_name_the_rust_that_checkjail_needs() {
    let files =
        ["action.yml", "action/check.sh", "examples/lima.yaml", "examples/devcontainer/Dockerfile"];
    for file in files {
        let text = read(file);
        let mut versions = all(r"\b(1\.\d{2,})\b", &text);
        versions.dedup();
        assert_eq!(versions, [env!("CARGO_PKG_RUST_VERSION")], "{file}");
    }
}
