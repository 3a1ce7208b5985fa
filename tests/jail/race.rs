//! A path that changes after the listener has read it gains nothing.

use support::{Project, jail_test};

/// Swaps `allowed` with `protected`, which differ in one letter so that no swap is half done.
fn assert_holds(project: &Project, allowed: &str, protected: &str, calls: u32) {
    let look = || project.sh("stat -c '%a %s %y' tests/kept && cat tests/kept").exits(0).stdout;
    let (before, race) = (look(), format!("./race {allowed} {protected} {calls}"));
    let ran = project.checkjail(&["exec", "--no-audit", "--as", "maker", "--", "sh", "-c", &race]);
    let worked: u32 = ran.exits(0).stdout.trim().parse().unwrap();
    assert!(
        0 < worked && worked < calls / 5 * 4,
        "both paths must be tried, but {worked} calls worked"
    );
    assert_eq!(look(), before);
    project.sh(&race).exits(0);
    assert_ne!(look(), before);
}

fn prepare(project: &Project) {
    project.file("race.c", include_str!("scripts/race.c")).file("tests/kept", "sealed");
    project.config("[protect]\npaths = ['tests']\n[maker]\nwrite = ['~/store']");
    project.sh("cc -O1 -pthread -o race race.c").exits(0);
}

jail_test!(one_user: a_hundred_thousand_swaps_never_change_a_protected_file, |project| {
    prepare(project);
    project.file("texts/kept", "");
    assert_holds(project, "texts/kept", "tests/kept", 100_000);
});

jail_test!(nor_do_swaps_with_a_path_in_a_write_folder, |project| {
    prepare(project);
    project.file(project.home.join("store/a"), "").sh("ln tests/kept ~/store/b").exits(0);
    let [allowed, alias] =
        ["a", "b"].map(|name| format!("{}/store/{name}", project.home.display()));
    assert_holds(project, &allowed, &alias, 5_000);
});
