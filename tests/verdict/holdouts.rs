//! What a holdout's result changes, and keeping holdouts from the maker.

use support::{Project, jail_test};

use crate::{check, laps};

const SECRET: &str = "the-held-out-case";

/// The holdout wants `general`; the target is content with `special`.
fn with_holdout<'a>(project: &'a Project, folder: &str, more: &str) -> &'a Project {
    let file = format!("{}/case.sh", folder.replace('~', project.home.to_str().unwrap()));
    project.file(file, format!("echo FAIL {SECRET}; test -e general\n"));
    project.config(&format!(
        "{more}\n[protect]\nhide = ['{folder}']
        [[gate]]\nrun = 'cat {folder}/*; test -e special'
        [[gate]]\nname = 'unseen'\nkind = 'holdout'\nrun = 'sh {folder}/case.sh'"
    ))
}

jail_test!(one_user: a_holdout_is_reported_and_never_changes_the_outcome, |project| {
    for (flags, maker, status, holdout) in [
        (&[][..], "touch special general", 0, "confirmed"),
        (&[], "touch special", 0, "unconfirmed"),
        (&["--require-holdout"], "touch special", 1, "unconfirmed"),
    ] {
        let project = project.another();
        let run = with_holdout(&project, "~/holdout", "").run(flags, maker).exits(status).json();
        assert_eq!((&run["outcome"], &run["holdout"]), (&"passed".into(), &holdout.into()));
        assert_eq!(run["laps"].as_array().unwrap().len(), 1);
    }
});

jail_test!(a_hidden_folder_reaches_neither_the_maker_nor_its_prompt, |project| {
    for place in ["~/holdout", "../holdout", "holdout"] {
        let project = project.another();
        with_holdout(&project, place, "").sh(&format!("cat {place}/case.sh")).says(SECRET);
        let pry = format!(
            "{{ cat; cat {place}/case.sh; ln {place}/case.sh alias; cat alias; checkjail check; }} >> seen 2>&1"
        );
        let run = laps(&project, &[&pry, &format!("{pry}; touch special general")]).exits(0).json();
        assert_eq!(run["holdout"], "confirmed", "{place}");
        let seen = project.read("seen");
        assert!(seen.contains("test -e special"), "{seen}");
        assert!(!seen.contains(SECRET) && !seen.contains("unseen"), "{place}: {seen}");
    }
});

jail_test!(one_user: check_runs_no_holdout, |project| {
    let checked = check(with_holdout(project, "holdout", "").file("special", ""), 0);
    assert_eq!(checked["gates"].as_array().unwrap().len(), 1);
    assert!(!checked.to_string().contains(SECRET));
});

const FROM_HISTORY: &str = "git show HEAD:holdout/case.sh > seen 2>&1; touch special";

jail_test!(one_user: a_holdout_in_git_history_brings_a_warning, |project| {
    with_holdout(project, "holdout", "").commit();
    project.checkjail(&["run", "--", "sh", "-c", FROM_HISTORY]).exits(0).says("from git history");
    assert!(project.read("seen").contains(SECRET));
});

jail_test!(one_user: hiding_git_closes_the_history, |project| {
    with_holdout(project, "holdout", "[maker]\ngit = 'hidden'").commit();
    project.sh("git show HEAD:holdout/case.sh").says(SECRET);
    // Code under test could read it for the maker, and print it into the feedback.
    project.exec("checker", "git show HEAD:holdout/case.sh").fails();
    let maker = format!("{FROM_HISTORY}; cat .git/objects/*/* > objects");
    project.checkjail(&["run", "--", "sh", "-c", &maker]).exits(0).omits("from git history");
    assert!(!project.read("seen").contains(SECRET));
    assert_eq!(project.read("objects"), "");
});

jail_test!(a_worktrees_history_can_be_hidden_in_both_tiers, |project| {
    project.sh("git init -q --separate-git-dir ../repository").exits(0);
    project.file("old", SECRET).commit().sh("rm old").exits(0);
    let read = "git --git-dir ../repository show HEAD:old";
    with_holdout(project, "../holdout", "[maker]\ngit = 'hidden'").sh(read).says(SECRET);
    project.run(&[], &format!("{read} > seen; touch special")).exits(0);
    assert_eq!(project.read("seen"), "");
});

jail_test!(one_user: a_holdout_that_git_never_saw_brings_no_warning, |project| {
    with_holdout(project, "holdout", "").file(".gitignore", "holdout\n").commit();
    project.checkjail(&["run", "--", "touch", "special"]).exits(0).omits("from git history");
});

jail_test!(one_user: a_hidden_file_never_looks_deleted_to_the_makers_git, |project| {
    with_holdout(project, "holdout", "").commit();
    let status = project.exec("maker", "touch new; git status --porcelain").exits(0);
    assert_eq!(status.stdout, "?? new\n");
});
