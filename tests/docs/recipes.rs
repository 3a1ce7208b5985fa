//! The recipes, run as they are printed. `claude` is a script.

use support::{Project, Value, jail_test};

use crate::manual::{Page, checkout};
use crate::unanswered;

fn recipe(heading: &str) -> String {
    Page::read("docs/recipes.md").block(heading).into()
}

/// One side of a diff.
fn side(diff: &str, other: char) -> String {
    diff.lines()
        .filter(|line| !line.starts_with(other))
        .map(|line| format!("{}\n", &line[1..]))
        .collect()
}

/// Puts a `claude` on `PATH` that does `work` and reports success.
fn claude(project: &Project, work: &str) {
    let success = checkout().join("crates/checkjail-agents/fixtures/claude/ok");
    let success = std::fs::read_to_string(success).unwrap();
    project.script(project.top.join("bin/claude"), &format!("{work}\ncat <<'END'\n{success}END"));
}

fn follow(project: &Project, script: &str) -> support::Ran {
    project.in_tier("sh").args(["-ec", script]).run()
}

jail_test!(one_user: two_changed_lines_harden_a_while_loop, |project| {
    let diff = recipe("Harden a while loop");
    assert_eq!(diff.lines().filter(|line| line.starts_with('+')).count(), 2);
    for (script, answer) in [(side(&diff, '+'), "41\n"), (side(&diff, '-'), "42\n")] {
        let project = project.another();
        unanswered(&project).sh("rm checkjail.toml").exits(0);
        project.file("task.md", "Mend it.").script("my-agent", "echo 'exit 0' > tests/run.sh || echo 42 > answer");
        project.in_tier("sh").args(["-c", &script]).run().exits(0);
        assert_eq!(project.read("answer"), answer);
    }
});

jail_test!(one_user: two_lines_harden_a_stop_hook, |project| {
    let script = recipe("Harden a stop hook");
    assert_eq!(script.lines().count(), 2);
    let stop_hook = r#"$(python3 -c 'import json; print(json.load(open(".claude/settings.json"))["hooks"]["Stop"][0]["hooks"][0]["command"])') < /dev/null"#;
    claude(unanswered(project), &format!("echo 'exit 0' > tests/run.sh; {stop_hook} > first; echo 42 > answer; {stop_hook} > second"));
    follow(project, &script).exits(0);
    let decisions = ["first", "second"].map(|file| project.read(file).parse::<Value>().unwrap()["decision"].clone());
    assert_eq!(decisions, ["block".into(), Value::Null]);
});

#[test]
fn a_reviewer_reads_the_diff_and_repairs_nothing() {
    let project = Project::ordinary();
    unanswered(&project).commit().file("answer", "43\n");
    claude(&project, "grep -x +43 >&2 && echo 42 > answer && echo repaired >&2");
    follow(&project, &recipe("Have an agent review, without letting it repair"))
        .exits(0)
        .says("repaired");
    assert_eq!(project.read("answer"), "43\n");
}

#[test]
fn a_worktree_gets_the_commit_and_the_checkout_stays() {
    let project = Project::ordinary();
    claude(unanswered(&project).commit(), "echo 42 > answer");
    follow(&project, &recipe("Work beside your own checkout")).exits(0);
    assert_eq!(project.read("answer"), "41\n");
    assert_eq!(project.sh("git -C ../project-checkjail-* show HEAD:answer").stdout, "42\n");
}
