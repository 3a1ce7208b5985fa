//! The limits in `docs/limits.md`: input at one is taken, and input past it is refused by name.

#![allow(clippy::unwrap_used)]

#[path = "../laps/story.rs"]
mod story;

use std::fs;

use support::{Project, json};

use crate::story::{FIX, Holds, latest_run, story, text};

const MIB: usize = 1 << 20;

/// `start`, then spaces up to this size.
fn padded(start: &str, size: usize) -> String {
    start.to_owned() + &" ".repeat(size - start.len())
}

#[test]
fn a_configuration_may_have_1_mib() {
    let project = Project::ordinary();
    let check = || project.checkjail(&["check", "--gate", "true"]);
    project.config(&padded("#", MIB));
    check().exits(0);
    for size in ["+1", "100G"] {
        project.sh(&format!("truncate -s {size} checkjail.toml")).exits(0);
        check().exits(2).says("checkjail.toml").says("limit of 1 MiB");
    }
    project.sh("rm checkjail.toml; mkfifo checkjail.toml").exits(0);
    check().exits(2).says("checkjail.toml").says("not a regular file");
}

#[test]
fn a_gates_command_may_have_100_000_bytes() {
    let project = Project::ordinary();
    let check = |size| project.checkjail(&["check", "--gate", &padded("true", size)]);
    check(100_000).exits(0);
    check(100_001).exits(2).says("at most 100000 bytes").says("put it in a script");
}

#[test]
fn a_task_file_may_have_8_mib_and_reaches_the_maker_whole() {
    let project = story("");
    project.file("../task", padded("First", 8 * MIB - 4) + "Last");
    let maker = format!("grep -q ' Last$' \"$CHECKJAIL_PROMPT_FILE\" && {FIX}");
    let run = || project.run(&["--task-file", "../task", "--laps", "1"], &maker);
    run().exits(0);
    project.sh("truncate -s +1 ../task").exits(0);
    run().exits(2).says("task").says("limit of 8 MiB");
}

#[test]
fn a_flood_of_output_keeps_its_ends_in_the_log_and_stays_out_of_the_prompt() {
    let project = Project::ordinary();
    let gate = "echo first; yes a line of output | head -c 6M; echo; echo last; false";
    let run = project.checkjail(&["--json", "run", "--dry-run", "--gate", gate, "--", "true"]);
    assert!(text(&run.exits(0).json()["prompt"]).len() < 6000);

    let files = fs::read_dir(latest_run(&project)).unwrap().map(|file| file.unwrap().path());
    let log = files.filter(|file| file.extension().is_some_and(|it| it == "log"));
    let log: String = log.map(|file| project.read(file)).collect();
    assert!(log.starts_with("first\n") && log.ends_with("last\n"));
    assert!(log.contains("bytes are left out here") && log.len() < 5 * MIB + 100);
}

#[test]
fn a_result_file_past_4_mib_is_ignored_with_a_note() {
    let project = story("");
    project.file("result", padded(r#"{"blocked": "why"}"#, 4 * MIB));
    let answer = r#"cp result "$CHECKJAIL_RESULT_FILE""#;
    project.run(&[], answer).exits(4);
    let maker = format!(r#"{FIX}; {answer}; echo >> "$CHECKJAIL_RESULT_FILE""#);
    project.run(&[], &maker).exits(0).says("result file is ignored").says("limit of 4 MiB");
}

#[test]
fn a_folder_of_reports_shares_the_limit_of_one() {
    let project = Project::ordinary();
    let reporting = |more: &str| {
        project.config(&format!(
            r#"[[gate]]
            report = 'junit'
            run = """mkdir $CHECKJAIL_REPORT; cd $CHECKJAIL_REPORT
                echo "<testsuite><testcase name='a'/></testsuite>" > a.xml; {more}""""#
        ));
        project.checkjail(&["seal"]).exits(0);
    };
    reporting("true");
    project.checkjail(&["check"]).exits(0);
    reporting("truncate -s 128M b.xml");
    let check = project.checkjail(&["--json", "check"]).exits(1).says("limit of 128 MiB");
    check.holds(json!({"gates": [{"reason": "report"}]}));
}

#[test]
fn a_file_that_sealing_must_parse_is_refused_past_its_limit() {
    for (file, limit) in [("package.json", "limit of 16 MiB"), (".gitignore", "limit of 4 MiB")] {
        let project = Project::ordinary();
        project.config("protect.keys = {'**/package.json' = ['scripts']}");
        project.sh(&format!("truncate -s 100G {file}")).exits(0);
        project.checkjail(&["check", "--gate", "true"]).exits(2).says(file).says(limit);
    }
}

#[test]
fn a_rust_source_too_large_to_parse_is_named_when_sealing() {
    let project = Project::ordinary();
    project.config("protect.presets = ['cargo']").sh("touch a.rs; truncate -s 17M b.rs").exits(0);
    project.checkjail(&["seal"]).exits(0).says("b.rs is over 16 MiB").omits("a.rs");
}

#[test]
fn a_laps_diff_stops_after_1_mib_and_counts_the_rest() {
    let project = story("");
    let maker = format!("for n in 1 2 3 4; do seq -f \"$n %0600g\" 1000 > new-$n; done; {FIX}");
    project.run(&[], &maker).exits(0);
    let journal = project.read(latest_run(&project).join("journal.jsonl"));
    assert!(journal.contains("# 2 more changed paths are not shown"));
}

#[test]
fn a_path_may_be_200_folders_deep_or_3000_bytes_long_and_more_in_scratch() {
    let long = format!("{}/", "n".repeat(249)).repeat(11) + &"n".repeat(250);
    for (path, more) in [("d/".repeat(199) + "d", "/d"), (long, "n")] {
        let project = story("");
        project.file("answer", "right\n").folder(&path).folder(format!("signals/{path}{more}"));
        project.checkjail(&["check"]).exits(0);
        let check = project.folder(path + more).checkjail(&["check"]);
        check.exits(2).says("200 folders deep or 3000 bytes long").says("`scratch`");
    }
}
