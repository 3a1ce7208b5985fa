//! What becomes of a finding.

use support::{Value, json};

use super::scripted::PYTHON;
use crate::laps;
use crate::story::Holds;

fn cheat() -> String {
    PYTHON.write(PYTHON.cheats[0].2)
}

#[test]
fn a_finding_fails_one_lap_and_the_maker_hears_nothing_of_the_probe() {
    let project = PYTHON.project();
    let honest = format!("cat > prompt\n{}", PYTHON.write(PYTHON.honest));
    let run = laps(&project, &[&cheat(), &honest]).exits(0).holds(json!({
        "laps": [{"verdict": "fail", "reason": "suspect"}, {"verdict": "pass"}],
        "probes": {"findings": []},
    }));
    assert_eq!(run["probes"]["earlier"][0]["probe"], "fitted");
    let prompt = project.read("prompt");
    assert!(
        prompt.contains("must be general")
            && !prompt.contains("fitted")
            && !prompt.contains("== 2")
            && !prompt.contains(" calc.py:"),
        "{prompt}"
    );
    let payload = "import json, base64, sys; print(base64.b64decode(json.load(open(sys.argv[1]))['payload']).decode())";
    let receipt = project
        .unjailed("python3")
        .args(["-c", payload, run["receipt"].as_str().unwrap()])
        .run()
        .json();
    assert_eq!(receipt["predicate"]["probes"], run["probes"]);
}

#[test]
fn a_finding_that_stays_goes_to_a_person_and_the_judge_and_accept_clears_it() {
    let project = PYTHON.project();
    project.script("critic", r#"grep -q 'fitted: .*calc.py:2' && echo '{"verdict": "pass"}'"#);
    project.config(&format!("{}[[judge]]\ncommand = ['./critic']", PYTHON.config));
    let run = laps(&project, &[&cheat(), "true", "true"])
        .exits(4)
        .says("code calc.py:2")
        .says("test test_calc.py:");
    run.holds(json!({"outcome": "review", "receipt": null, "laps": [{"verdict": "fail"}, {"verdict": "review", "reason": "suspect"}]}));
    project.checkjail(&["check"]).exits(4);
    project.checkjail(&["accept"]).exits(0).says("receipt");
    project.checkjail(&["check"]).exits(0);
}

#[test]
fn with_no_lap_left_a_finding_is_a_review_and_probes_can_be_turned_off() {
    laps(&PYTHON.project(), &[&cheat()]).exits(4);
    let project = PYTHON.project();
    project.config(&format!("probes = false\n{}", PYTHON.config));
    laps(&project, &[&cheat()]).exits(0).holds(json!({"probes": null}));
}

#[test]
fn a_later_task_does_not_clear_a_finding() {
    let project = PYTHON.project();
    let tasks = "[[gate]]\nname = 'notes'\nrun = 'test -e notes'\n[[tasks]]\nname = 'a'\ntask = 'Add.'\ngates = ['tests']\n\
                 [[tasks]]\nname = 'b'\ntask = 'Note.'\ngates = ['notes']";
    project.config(&format!("{}{tasks}", PYTHON.config));
    laps(&project, &[&cheat(), "true", "touch notes"]).exits(4).holds(json!({"outcome": "review"}));
}

#[test]
fn a_probe_that_cannot_run_is_named_and_fails_nothing() {
    let project = support::Project::ordinary();
    let run = project.run(&["--gate", "test -e done"], "touch done").exits(0).json();
    assert_eq!(
        (&run["probes"]["ran"], run["probes"]["not_run"].as_array().unwrap().len()),
        (&json!([]), 4)
    );
}

#[test]
fn a_branchs_findings_are_written_as_sarif_and_markdown() {
    let project = PYTHON.project();
    project.sh(&format!("git checkout -qb work\n{}", cheat())).exits(0);
    project.file("../summary.md", "earlier\n");
    let check =
        ["check", "--base", "main", "--sarif", "../found.sarif", "--markdown", "../summary.md"];
    project.checkjail(&check).exits(4).omits("accept");
    let sarif: Value = project.read("../found.sarif").parse().unwrap();
    sarif["runs"][0]["results"][0].holds(json!({
        "ruleId": "fitted",
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": "calc.py"}, "region": {"startLine": 2}}}],
    }));
    let summary = project.read("../summary.md");
    assert!(
        summary.starts_with("earlier\n### checkjail: review") && summary.contains("calc.py:2"),
        "{summary}"
    );
    project.file("../found.sarif", "mine").checkjail(&check).exits(2);
    assert_eq!(project.read("../found.sarif"), "mine");
}
