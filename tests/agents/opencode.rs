//! What opencode's releases need, against a stand-in that behaves as each does.

use support::{Invocation, Project, jail_test};

use crate::{broken, stand_in};

const RELEASES: [&str; 3] = ["1.4", "1.18", "2.0"];

/// Installs the stand-in, which runs `body` if it can start.
fn install(project: &Project, body: &str) {
    stand_in(project, "opencode", &format!("{}\n{body}", include_str!("scripts/opencode.sh")));
}

fn checkjail(project: &Project, release: &str, args: &[&str]) -> Invocation {
    project.command(args).env("OPENCODE_RELEASE", release)
}

jail_test!(one_user: each_release_works_in_the_jail_and_not_in_the_users_service, |project| {
    install(project, r#"[ "$asks" ] || echo 42 > answer; echo "$OPENCODE_PASSWORD" > password; say ok"#);
    project.sh("opencode run").says("the service does the work");
    for release in RELEASES {
        broken(project, "");
        let run = checkjail(project, release, &["run", "--laps", "1", "--agent", "opencode"]);
        run.env("OPENCODE_PASSWORD", "the service's").run().exits(0);
        assert_eq!(project.read("password"), "\n");
    }
});

jail_test!(release_1_writes_its_ignore_file_and_nothing_else_in_its_folder, |project| {
    broken(project, "");
    project.file(".opencode/commands/review.md", "Review it.").commit();
    let plant = "echo x > .opencode/plugin.js";
    project.sh(&format!("{plant} && rm .opencode/plugin.js")).exits(0);

    install(project, &format!("{plant}; echo started; echo 42 > answer; say ok"));
    for role in ["judge", "checker"] {
        checkjail(project, "1.18", &["exec", "--as", role, "--agent", "opencode"])
            .run()
            .says("started");
    }
    checkjail(project, "1.18", &["run", "--agent", "opencode"]).run().exits(0);
    assert!(project.has(".opencode/.gitignore"));
    assert_eq!(project.sh("git status --porcelain").stdout, " M answer\n");
});

#[test]
fn a_judge_has_no_tools() {
    let project = Project::ordinary();
    broken(&project, "");
    install(&project, r#"echo "tools: $(tools), $OPENCODE_CONFIG_CONTENT""#);
    for release in RELEASES {
        let exec =
            |role| checkjail(&project, release, &["exec", "--as", role, "--agent", "opencode"]);
        exec("checker").run().says("tools: shell edit");
        exec("judge").run().says("tools: none");
        let own = r#"{"model": "mine"}"#;
        exec("judge").env("OPENCODE_CONFIG_CONTENT", own).run().says("tools: none").says(own);
    }
}
