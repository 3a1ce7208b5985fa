//! `git = "commit"`, `run --commit` and `run --worktree`.

use support::{Project, Signal, jail_test, wait_until};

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

fn committing(project: &Project) -> &Project {
    broken(project, "git = 'commit'");
    project.commit()
}

const COMMIT_FIX: &str = "echo 42 > answer && git commit -qm mended answer";

jail_test!(one_user: a_filter_of_the_repository_applies_or_the_commit_is_not_imported, |project| {
    project.file(".gitattributes", "vault filter=crypt\n").file(".gitignore", "local\n").file("local", "mine");
    committing(project).sh("git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.required true").exits(0);
    project.exec("maker", "echo plain > vault; git add vault; git commit -qm filtered").exits(0).says("imported");
    assert_eq!(project.sh("git show HEAD:vault").stdout, "cynva\n");
    for (way, why) in [
        ("echo more > vault; git -c filter.crypt.clean=cat commit -qam x", "filter `crypt`"),
        ("echo again > vault; : > .gitattributes; git commit -qam x", "filter `crypt`"),
        ("git add -f local; git commit -qm x", "git ignores"),
    ] {
        project.exec("maker", way).exits(0).says(why).says("aren't imported");
        assert_eq!(project.sh("git log --all -1 --format=%s").stdout, "filtered\n");
    }
});

jail_test!(one_user: the_next_command_rescues_a_stash_that_a_kill_left, |project| {
    committing(project).file("mine", "untracked\n");
    let stash = "git stash -qu; touch stashed; sleep 60";
    let mut running = project.command(&["exec", "--as", "maker", "--", "sh", "-c", stash]).start();
    wait_until("it has stashed", || project.has("stashed"));
    running.signal(Signal::KILL);
    running.wait();
    let next = project.exec("maker", "true").exits(0);
    project.sh(next.stderr.split('`').nth(1).unwrap()).exits(0);
    project.sh("git show refs/checkjail/stash^3:mine").says("untracked");
});

jail_test!(one_user: a_makers_own_branch_stays_its_own, |project| {
    committing(project).run(&[], &format!("git checkout -qb idea; {COMMIT_FIX}")).exits(0).says("`idea`");
    assert_eq!(project.sh("git log --format=%s main; git log -1 --format=%s idea").stdout, "work\nmended\n");
});

#[test]
fn a_run_stops_when_the_user_switches_branch() {
    let project = Project::ordinary();
    let maker = format!("{COMMIT_FIX}; touch waiting; until [ -e go ]; do sleep 0.02; done");
    let run = committing(&project).command(&["run", "--commit", "--", "sh", "-c", &maker]).start();
    wait_until("the maker waits", || project.has("waiting"));
    project.sh("git checkout -qb other; touch go").exits(0);
    run.wait().exits(2).says("went from main to other").says("kept as refs/checkjail");
    assert_eq!(project.sh("git log --format=%s main other").stdout, "work\n");
}

jail_test!(one_user: the_hooks_that_git_runs_are_protected_wherever_they_are, |project| {
    for place in [
        "git config core.hooksPath scripts/git",
        "rm -r .git/hooks; ln -s ../scripts/git .git/hooks",
        "ln -s ../../scripts/git/pre-commit .git/hooks",
    ] {
        let project = project.another();
        broken(&project, "");
        let edit = "echo planted >> scripts/git/pre-commit";
        project.file("scripts/git/pre-commit", "").commit().sh(&format!("{place}; {edit}")).exits(0);
        for edits in ["refuse", "draft"] {
            project.checkjail(&["exec", "--edits", edits, "--as", "maker", "--", "sh", "-c", edit]).fails();
        }
        assert_eq!(project.read("scripts/git/pre-commit"), "planted\n");
    }
});

jail_test!(one_user: a_submodule_signing_and_a_stash_are_ordinary_work, |project| {
    let setup = "git init -q ../library; git -C ../library commit -qm one --allow-empty
        git -c protocol.file.allow=always submodule -q add ../library; git commit -qm sub; git config --global commit.gpgsign true";
    committing(project).sh(setup).exits(0);
    let work = format!("set -e; git status; date > answer; git stash -q; git stash pop -q; {COMMIT_FIX}");
    project.run(&["--commit"], &format!("{work}; date > more")).exits(0).says("they are unsigned").says("--commit are unsigned").omits("refused");
    project.sh("git log -2 --format=%s").says("mended");
});

#[test]
fn a_laps_commit_leaves_an_untracked_file_untracked_and_names_it() {
    let project = Project::ordinary();
    broken(&project, "");
    project.commit().file("mine", "private");
    project
        .run(&["--commit"], "echo 42 | tee answer new >> mine")
        .exits(0)
        .says("left it untracked: mine");
    assert_eq!(project.sh("git status --short").stdout, "?? mine\n");
}

#[test]
fn the_seal_follows_a_checkout_and_a_pull_but_never_a_makers_commit() {
    let project = Project::ordinary();
    committing(&project).sh("git checkout -qb other; echo 'exit 7' > tests/run.sh; git commit -qam other; git checkout -q main").exits(0);
    project.checkjail(&["check"]).exits(1);
    project.sh("git checkout -q other").exits(0);
    project.checkjail(&["check"]).exits(1).says("sealed tests/run.sh as git's new HEAD");
    project.sh("git clone -q . ../up; cd ../up; touch tests/new; git add -A; git commit -qm new; cd -; git pull -q ../up").exits(0);
    project.checkjail(&["check"]).exits(1).says("sealed tests/new");

    let forge = r#"git checkout -qb forged; git update-index --cacheinfo "100755,$(echo true | git hash-object -w --stdin),tests/run.sh"; git commit -qm forged"#;
    project.exec("maker", forge).exits(0);
    for step in [
        "git checkout -q forged",
        "git checkout -q other; echo true > tests/run.sh; git commit -qam here",
    ] {
        project.sh(step).exits(0);
        project.checkjail(&["check"]).exits(3);
    }
}
