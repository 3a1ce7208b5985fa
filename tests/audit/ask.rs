//! `checkjail audit` and `checkjail report`.

use std::io::{BufRead, BufReader};

use support::{Project, json};

use crate::probe::audit;
use crate::story::{FIX, Holds, PAUSE, paused_run, release, story, text};

/// A lap that is refused something and fails, then one that passes.
fn two_laps() -> Project {
    let project = story("");
    let maker = format!(
        "[ $CHECKJAIL_LAP = 1 ] || {{ {FIX}; exit; }}
         mkdir src; for n in 1 2 3; do echo $n >> src/a.py; done; cp src/a.py b.py
         sh -c 'rm -f tests/answer.sh; true'"
    );
    project.run(&[], &maker).exits(0);
    project
}

fn words(output: &str) -> Vec<String> {
    output.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn filters_choose_by_path_role_and_decision() {
    let project = two_laps();
    let paths = |filters: &[&str]| {
        let accesses = audit(&project, filters);
        let mut paths: Vec<&str> = accesses.iter().map(|access| text(&access["path"])).collect();
        paths.dedup();
        paths.join(" ")
    };
    assert_eq!(paths(&["--path", "*.py"]), "src/a.py b.py");
    assert_eq!(paths(&["--path", "src"]), "src src/a.py");
    assert_eq!(paths(&["--path", "./src/"]), "src src/a.py");
    assert_eq!(paths(&["--path", project.path("b.py").to_str().unwrap()]), "b.py");
    assert_eq!(paths(&["--denied"]), "tests/answer.sh");
    assert_eq!(paths(&["--denied", "--role", "checker"]), "");
    assert!(paths(&["--role", "checker"]).contains("bin/grep"));
    project.checkjail(&["audit", "--path", "nothing"]).exits(0).says("nothing in run");
    project.checkjail(&["audit", "--path", "a[b"]).exits(2).says("glob");
}

#[test]
fn the_table_folds_repeats_and_the_tree_shows_who_started_whom() {
    let project = two_laps();
    let table = words(&project.checkjail(&["audit"]).exits(0).stdout);
    assert_eq!(table[0], "LAP ROLE PROGRAM COUNT POLICY OP PATH");
    assert!(table.iter().any(|row| row.ends_with("sh 3 allow write src/a.py")), "{table:#?}");
    assert!(table.contains(&"1 maker rm 1 deny delete tests/answer.sh".into()), "{table:#?}");

    let tree = project.checkjail(&["audit", "--tree", "--denied"]).exits(0).stdout;
    let lines: Vec<&str> = tree.trim().lines().collect();
    let depths: Vec<usize> = lines.iter().filter_map(|line| line.find("└─")).collect();
    assert!(lines[0].starts_with("lap 1 · maker") && depths == [0, 3, 6], "{tree}");
    assert!(lines[3].ends_with("rm -f tests/answer.sh"), "{tree}");
    assert_eq!(lines[4].trim(), "denied: delete tests/answer.sh");
}

#[test]
fn a_run_is_named_by_its_id_and_is_the_latest_by_default() {
    let project = story("");
    project.checkjail(&["audit"]).exits(2).says("nothing has run");
    let first = project.run(&[], FIX).exits(0).json();
    project.exec("maker", "touch later").exits(0);
    project.checkjail(&["audit"]).exits(0).says("later");
    project.checkjail(&["audit", text(&first["run"])]).exits(0).says("answer").omits("later");
    project.checkjail(&["audit", "../x"]).exits(2).says("checkjail runs");
}

#[test]
fn follow_prints_accesses_as_they_happen_and_ends_with_the_run() {
    let project = story("");
    let run = paused_run(&project, &[], &format!("{PAUSE}; {FIX}"));
    let mut follow = project.command(&["audit", "--follow", "--role", "maker"]).start();
    let mut lines =
        BufReader::new(follow.child().stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.ends_with("signals/paused")));
    project.checkjail(&["--json", "audit", "--verify"]).exits(0).holds(json!({"journal": "live"}));

    release(&project);
    run.wait().exits(0);
    assert_eq!(lines.filter(|line| line.ends_with(" answer")).count(), 1);
    follow.wait().exits(0).omits("killed");
}

#[test]
fn a_report_has_laps_diffs_verdicts_denials_and_time() {
    let project = two_laps();
    let report = project.checkjail(&["report"]).exits(0);
    project.checkjail(&["report", "--html", "../report.html"]).exits(0);
    let page = project.read("../report.html");
    for part in [
        "FAIL: the answer is wrong",
        "-wrong",
        "+right",
        "delete tests/answer.sh (rm)",
        "supervisor",
    ] {
        assert!(report.stdout.contains(part), "no {part:?}: {report}");
        assert!(page.contains(part), "no {part:?} in {page}");
    }
    assert!(!page.contains(" src=") && !page.contains("href=\"http"), "it loads nothing");
    assert!(!page.contains("tokens in"), "no usage is known, so there is no ledger");

    project.checkjail(&["report", "--html", "../report.html"]).exits(0);
    project.checkjail(&["report", "--html", "answer"]).exits(2).says("choose another name");
    assert_eq!(project.read("answer"), "right\n");
}
