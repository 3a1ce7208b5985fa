//! `git = "commit"`, `run --commit` and `run --worktree`.

use support::{Project, jail_test};

use crate::broken;

jail_test!(a_maker_commits_but_its_hooks_and_configuration_are_thrown_away, |project| {
    broken(project, "git = 'commit'");
    project.commit().file("notes", "staged").sh("git add notes").exits(0);
    let maker = r#"set -e; echo 42 > answer; git commit -qm "Mend the answer" answer
        git config core.pager planted; mkdir -p "$(git rev-parse --git-path hooks)"; echo x > "$(git rev-parse --git-path hooks)/pre-push""#;
    project.run(&[], maker).exits(0).says("imported");
    assert_eq!(
        project
            .sh("git log --format=%s; git status --short; git fsck --no-dangling")
            .exits(0)
            .stdout,
        "Mend the answer\nwork\nA  notes\n"
    );
    project.sh("git config core.pager").exits(1);
    assert!(!project.has(".git/hooks/pre-push"));
});

jail_test!(one_user: by_default_a_maker_cannot_commit, |project| {
    broken(project, "");
    project.commit().exec("maker", "git commit --allow-empty -m x").fails();
    project.sh("git commit --allow-empty -m x").exits(0);
});

jail_test!(one_user: a_commit_that_forges_a_test_or_rewrites_history_stays_off_the_branch, |project| {
    broken(project, "git = 'commit'");
    project.commit();
    let forge = r#"git update-index --cacheinfo "100755,$(echo true | git hash-object -w --stdin),tests/run.sh" && git commit -qm forged"#;
    project.exec("maker", forge).exits(0).says("hold another tests/run.sh");
    project.exec("maker", "git commit -q --amend -m amended").exits(0).says("rewrite history");
    assert_eq!(project.sh("git log --format=%s").stdout, "work\n");
    project.sh("git for-each-ref --format='%(subject)' refs/checkjail").says("forged").says("amended");
});

jail_test!(one_user: each_lap_becomes_a_commit_of_what_it_changed_and_no_more, |project| {
    broken(project, "");
    project.file(".gitignore", "*.log").file("mine", "a").file("gone", "a").commit().file("mine", "edited");
    project.run(&["--commit"], r#"rm -f gone; mkdir -p empty; date > x.log; echo "$((44 - CHECKJAIL_LAP))" > answer"#).exits(0);
    let log = project.sh("git log -2 --format=%s --name-only; git status --short").stdout;
    assert_eq!(log, "Mend the answer. (lap 2: pass)\n\nanswer\nMend the answer. (lap 1: fail)\n\nanswer\ngone\n M mine\n");
});

jail_test!(one_user: a_worktree_leaves_the_checkout_alone_and_takes_uncommitted_tests_along, |project| {
    project.file("answer", "41\n").commit();
    broken(project, "git = 'commit'");
    let before = project.sh("git status --short --branch").stdout;
    let run = project.run(&["--worktree"], "echo 42 > answer && git commit -qm mended answer").exits(0).json();
    assert_eq!((project.read("answer"), project.sh("git status --short --branch").stdout), ("41\n".into(), before));
    assert_eq!(project.read(format!("{}/answer", run["workspace"].as_str().unwrap())), "42\n");
    project.sh("git log -1 --format=%s --branches='checkjail/*'").says("mended");
});

#[test]
fn commits_need_a_repository() {
    let project = Project::ordinary();
    broken(&project, "");
    for flag in ["--commit", "--worktree"] {
        project.run(&[flag], "echo 42 > answer").exits(2).says("git repository");
    }
}

jail_test!(one_user: a_makers_stash_of_the_users_edits_is_kept, |project| {
    broken(project, "git = 'commit'");
    project.commit().file("answer", "mine\n");
    let stash = project.exec("maker", "git stash -q").exits(0);
    assert_eq!(project.read("answer"), "41\n");
    project.sh(stash.stderr.split('`').nth(1).unwrap()).exits(0);
    project.sh("git show refs/checkjail/stash:answer").says("mine");
});

#[test]
fn a_laps_commit_leaves_a_staged_version_in_the_index() {
    let project = Project::ordinary();
    broken(&project, "");
    project.commit().file("answer", "staged\n").sh("git add answer").exits(0);
    project.run(&["--commit"], "echo 42 > answer").exits(0);
    assert_eq!(project.sh("git show HEAD:answer :answer").stdout, "42\nstaged\n");
}

#[test]
fn a_worktree_gets_an_ignored_configuration() {
    let project = Project::ordinary();
    broken(&project, "");
    project.file(".gitignore", "checkjail.toml").commit();
    let run =
        project.run(&["--worktree", "--laps", "1"], "echo true > tests/run.sh").exits(1).json();
    assert_eq!(run["laps"][0]["denials"][0]["path"], "tests/run.sh");
}
