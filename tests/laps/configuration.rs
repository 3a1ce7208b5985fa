//! A wrong `checkjail.toml` or flag is an error that says where and why, and is never ignored.

use support::{Project, json};

use crate::story::{FIX, Holds, story, text};

#[test]
fn an_error_gives_the_file_the_line_and_the_cause() {
    let cases = [
        ("[protekt]", "did you mean `protect`?"),
        ("[protect]\npath = ['tests']", "did you mean `paths`?"),
        ("[[gates]]", "did you mean `gate`?"),
        ("[[gate]]\nrun = 'true'\ntimout = '1m'", "did you mean `timeout`?"),
        ("[[gate]]\nrun = 'true'\nkind = 'gaurd'", "did you mean `guard`?"),
        ("[limits]\nescalate-after = 2", "did you mean `escalate_after`?"),
        ("[limits]\nzzz = 2", "laps, escalate_after"),
        ("[[gate]]", "missing key `run`"),
        ("[gate]", "[[gate]]"),
        ("[[gate]]\nrun = ' '", "always pass"),
        ("[[gate]]\nrun = 'true'\ntimeout = 30", "with a unit"),
        (
            "[[gate]]\nname = 'a'\nrun = 'true'\n[[gate]]\nrun = 'true'\nname = 'a'",
            "a name of its own",
        ),
        ("[protect]\npaths = 'tests'", "a list"),
        ("[protect]\npaths = ['../tests']", "../tests"),
        ("[protect]\npaths = ['test']", "matches nothing; did you mean `tests`?"),
        ("[maker]\ncommand = 'my-agent --go'", "a list"),
        ("[maker]\nnetwork = true", "\"off\""),
        ("[limits]\nlaps = 0", "a whole number from 1"),
        ("[limits]\nlaps = '3'", "a whole number from 1"),
        ("limits = 3", "a table"),
        ("task = 'a'\ntask_file = 'b'", "not both"),
        ("task = 'a'\ntask = 'b'", "duplicate"),
        ("task = “curly”", "quote"),
    ];
    let project = Project::ordinary();
    project.folder("tests");
    for (config, cause) in cases {
        project.config(&format!("# A comment.\n{config}"));
        let place = format!("checkjail.toml:{}:", config.lines().count() + 1);
        project.checkjail(&["check", "--gate", "true"]).exits(2).says(&place).says(cause);
    }
}

#[test]
fn keys_and_flags_that_do_not_exist_are_errors() {
    let project = Project::ordinary();
    for key in ["[examiners]", "[arm.early]"] {
        project.config(key).checkjail(&["check", "--gate", "true"]).exits(2).says("unknown key");
    }
    project.config("");
    for words in [&["examiner"][..], &["run", "--lap", "3"]] {
        project.checkjail(words).exits(2).says(words[0]);
    }
}

#[test]
fn a_protected_path_must_exist_unless_it_has_a_wildcard() {
    let project = story("");
    project.run(&["--protect", "test"], FIX).exits(2).says("`test` matches nothing");
    project.checkjail(&["seal", "--protect", "test"]).exits(2).says("`test` matches nothing");
    project.run(&["--protect", "signals"], FIX).exits(2).says("scratch is never sealed");
    project.run(&["--protect", "**/*.snap"], FIX).exits(0);
}

#[test]
fn the_nearest_file_upward_is_found_and_flags_add_to_it() {
    let project = story("");
    let check = project.checkjail(&["--json", "-C", "tests", "check", "--guard", "test -e answer"]);
    check
        .exits(1)
        .holds(json!({"gates": [{"name": "tests"}, {"kind": "guard", "status": "pass"}]}));
}

#[test]
fn the_config_and_task_files_are_protected() {
    let project = Project::ordinary();
    project
        .file("ci.toml", "task_file = 'task.md'\n[[gate]]\nrun = 'test -e done'")
        .file("task.md", "Do it.");
    let maker = "echo >> ci.toml || echo >> task.md || touch done";
    project.run(&["--config", "ci.toml"], maker).exits(0).holds(json!({"task": "Do it."}));
    project.run(&["--config", "missing.toml"], maker).exits(2).says("missing.toml");
    project.run(&["--task-file", "missing.md"], maker).exits(2).says("missing.md");
}

#[test]
fn files_saved_on_windows_are_read_alike() {
    let project = Project::ordinary();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.file("task.md", windows("Two\nlines."));
    project.config(&windows(
        "task_file = 'task.md'\n[[gate]]\nrun = '''\ntest -e done\nexit $?\n'''\n",
    ));
    let result = windows("{\n\"cost_usd\": 1.5\n}\n");
    project.file("result", result);
    let run = project.run(&[], "touch done; cp result \"$CHECKJAIL_RESULT_FILE\"").exits(0);
    assert_eq!(text(&run.holds(json!({"cost": {"usd": 1.5}}))["task"]), "Two\nlines.");

    project.file("checkjail.toml", b"\xff\xfet\0").checkjail(&["check"]).exits(2).says("UTF-8");
}
