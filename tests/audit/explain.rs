//! `checkjail explain`: what it says is what the jails do, and its advice works.

use support::{Project, json};

use crate::story::{Holds, story, text};

fn explain(project: &Project, path: &str) -> support::Value {
    project.checkjail(&["--json", "explain", path]).exits(0).json()
}

#[test]
fn each_roles_rights_are_those_of_its_jail() {
    let project = story("[maker]\nwrite = ['~/shared']");
    let files = [
        "answer",
        "tests/answer.sh",
        "checkjail.toml",
        "signals/log",
        "~/.ssh/key",
        "~/notes",
        "~/shared/file",
    ];
    let real = |path: &str| path.replace('~', project.home.to_str().unwrap());
    for path in &files[3..] {
        project.file(real(path), "text");
    }
    project.commit();
    for path in files.into_iter().chain([".git/config"]) {
        for rights in explain(&project, path)["roles"].as_array().unwrap() {
            let attempt =
                "grep -q . PATH && echo read; mkdir -p $(dirname PATH); true >> PATH && echo write";
            let done =
                project.exec(text(&rights["role"]), &attempt.replace("PATH", &real(path))).stdout;
            let found = json!({"read": done.contains("read"), "write": done.contains("write")});
            assert!(
                crate::story::covers(rights, &found),
                "{path}: {rights}, but the jail gives {found}"
            );
        }
    }
}

#[test]
fn it_cites_the_line_of_policy() {
    let project = story("");
    project.sh("ln -s tests/answer.sh alias").exits(0);
    explain(&project, "alias").holds(json!({"path": "tests/answer.sh", "class": "protected"}));
    project.checkjail(&["-C", "tests", "explain", "data"]).says("checkjail.toml:5: \"tests\"");
    project
        .checkjail(&["explain", "no/such/conftest.py"])
        .says("checkjail.toml:5: \"**/conftest.py\"");
    project.checkjail(&["explain", "answer", "--protect", "answer"]).says("--protect");
    project.folder(project.home.join(".aws")).checkjail(&["explain", "~/.aws"]).says("home.toml");
}

#[test]
fn the_line_that_it_offers_has_the_effect_that_it_promises() {
    for (path, attempt) in [
        ("tests/answer.sh", "echo >> tests/answer.sh"),
        ("tests/new.sh", "echo > tests/new.sh"),
        ("~/.aws/config", "grep -q . ~/.aws/config"),
    ] {
        let project = story("");
        project.file(project.home.join(".aws/config"), "text").exec("maker", attempt).fails();
        let advice = explain(&project, path)["to_change"][0].clone();
        let (table, line) = text(&advice).split_once(": [").unwrap().1.split_once("] ").unwrap();
        // A second `paths` would be a duplicate key.
        let line = line.replace("paths = [", "paths = ['tests', ");
        let protect = if line.starts_with("paths") { "" } else { "protect.paths = ['tests']" };
        let gate = "[[gate]]\nrun = 'sh tests/answer.sh'";
        project.config(&format!("{protect}\n{table}.{line}\n{gate}")).checkjail(&["seal"]).exits(0);
        project.exec("maker", attempt).exits(0).omits("kept");
    }
}
