//! `checkjail seal --restore`.

use support::{Project, json};

use crate::story::{Holds, TEST, story, text};

fn listing(project: &Project) -> String {
    let list = "find checkjail.toml tests -printf '%p %y %m %l\\n' | sort
                find checkjail.toml tests -type f | sort | xargs cksum";
    project.sh(list).stdout
}

#[test]
fn whatever_became_of_the_sealed_paths_they_come_back() {
    let project = story("");
    project
        .sh("mkdir -p tests/deep/empty; echo 1 > tests/deep/data; ln -s deep tests/link")
        .exits(0);
    project.checkjail(&["seal"]).exits(0);
    let sealed = listing(&project);
    for edit in [
        "rm -r tests",
        "echo 'no toml' > checkjail.toml",
        "rm -r tests; echo file > tests",
        "rm tests/answer.sh; mkdir tests/answer.sh; touch tests/answer.sh/inner",
        "mv tests ../home/moved; ln -s ../home/moved tests",
        "rm tests/link; cp -r tests/deep tests/link",
        "echo 2 > tests/deep/data; touch tests/deep/new; chmod -R a-w tests",
        "chmod 0 tests/deep/data",
        "echo 2 > tests/deep/data; chmod 0 tests/deep",
        "rm tests/deep/data; mkfifo tests/deep/data",
    ] {
        project.sh(edit).exits(0);
        let restored = project.checkjail(&["seal", "--restore"]);
        assert!(restored.status == 0, "after `{edit}` {restored}");
        assert_eq!(listing(&project), sealed, "{edit}");
    }
    assert_eq!(project.read(project.home.join("moved/answer.sh")), TEST);
    project.checkjail(&["check"]).exits(1);
}

#[test]
fn what_it_replaces_is_kept_and_other_work_is_left_alone() {
    let project = story("");
    project.checkjail(&["seal"]).exits(0);
    let kept = ["first edit", "second edit"].map(|edit| {
        project.file("tests/answer.sh", edit).file("conftest.py", edit).file("answer", edit);
        let restored = project.checkjail(&["--json", "seal", "--restore"]).exits(0);
        (
            edit,
            restored.holds(json!({"kept": [{"path": "conftest.py"}, {"path": "tests/answer.sh"}]})),
        )
    });
    for (edit, restored) in kept {
        for kept in restored["kept"].as_array().unwrap() {
            assert_eq!(project.read(text(&kept["at"])), edit);
        }
    }
    assert_eq!(
        (project.read("tests/answer.sh"), project.read("answer")),
        (TEST.into(), "second edit".into())
    );
}

#[test]
fn it_refuses_after_a_switch_of_branch_and_with_no_seal() {
    let project = story("");
    project.commit().checkjail(&["seal", "--restore"]).exits(2).says("no seal");
    project.checkjail(&["seal"]).exits(0);
    project
        .sh("git switch -qc other && echo true > tests/answer.sh && git commit -qam other")
        .exits(0);
    project.checkjail(&["seal", "--restore"]).exits(2).says("`other`");
    assert_eq!(project.read("tests/answer.sh"), "true\n");

    project.sh("git switch -q main && git merge -q other").exits(0);
    project.checkjail(&["seal", "--restore"]).exits(0);
    assert_eq!(project.read("tests/answer.sh"), TEST);
}
