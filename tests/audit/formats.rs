//! What an earlier release stored still opens, whole. The files in `tests/fixtures/v1` never change.

use support::{Project, Value, json};

use crate::probe::{audit, find};
use crate::story::{Holds, state, text};

const SEAL: &str = include_str!("../fixtures/v1/seal.json");
const JOURNAL: &str = include_str!("../fixtures/v1/journal.jsonl");

fn workspace() -> Project {
    let project = Project::ordinary();
    project.sh(include_str!("../fixtures/v1/workspace.sh")).exits(0);
    project.checkjail(&["seal"]).exits(0);
    project
}

#[test]
fn a_version_1_seal_holds_and_loses_no_field_when_it_is_extended() {
    let project = workspace();
    let file = state(&project).join("seal.json");
    project.file(&file, SEAL).checkjail(&["check"]).exits(1);

    project.checkjail(&["check", "--protect", "src"]).exits(1);
    let [mut old, new] = [SEAL, &project.read(&file)].map(|seal| seal.parse::<Value>().unwrap());
    for list in ["rules", "from_flags"] {
        let old = old.as_object_mut().unwrap().remove(list).unwrap();
        let kept = &new[list].as_array().unwrap()[..old.as_array().unwrap().len()];
        Value::from(kept).holds(old);
    }
    new.holds(old);

    project.sh("sed -i s/true/false/ pyproject.toml; echo 2 | tee tests/caf*; rm tests/link");
    project.checkjail(&["--json", "check"]).exits(3).holds(json!({"tampered": [
        {"path": "pyproject.toml"}, {"path": "tests/caf\\xe9"}, {"path": "tests/link"},
    ]}));
}

#[test]
fn a_version_1_journal_verifies_and_gives_back_every_record() {
    let project = workspace();
    let events: Vec<Value> =
        JOURNAL.lines().map(|line| line.parse::<Value>().unwrap()["event"].take()).collect();
    let all = |kind: &str| -> Vec<&Value> { events.iter().filter_map(|it| it.get(kind)).collect() };
    let run = text(&all("started")[0]["run"]);
    project
        .file(state(&project).join(format!("runs/{run}/journal.jsonl")), JOURNAL)
        .file(state(&project).join(format!("heads/{run}")), include_str!("../fixtures/v1/head"));

    let verified = project.checkjail(&["--json", "audit", "--verify"]).exits(0);
    verified.holds(json!({"journal": "intact", "records": events.len()}));
    project.checkjail(&["--json", "report"]).exits(0).holds(json!({
        "run": run, "outcome": "passed", "cost": {"usd": 0.5, "complete": true},
        "baseline": all("baseline")[0]["check"], "laps": all("lap"),
    }));
    let accesses = audit(&project, &[]);
    assert_eq!(accesses.len(), all("access").len());
    find(&accesses, json!({"lap": 1, "argv": ["rm", "tests/answer.sh"], "decision": "deny"}));
    project.checkjail(&["report"]).exits(0).says("+right");
}

#[test]
fn a_version_1_receipt_is_authentic_and_describes_its_tree() {
    let project = workspace();
    project
        .file("../receipt.json", include_str!("../fixtures/v1/receipt.json"))
        .file("../receipt.pub", include_str!("../fixtures/v1/receipt.pub"));
    let verify =
        || project.checkjail(&["--json", "verify", "../receipt.json", "--key", "../receipt.pub"]);
    verify().exits(1).holds(json!({"authentic": true, "differences": [{"path": "answer"}]}));
    project.file("answer", "right\n");
    verify().exits(0).holds(json!({"valid": true, "tier": "full", "evidence": "red_to_green"}));
}

#[test]
fn a_version_1_journal_gives_back_what_the_examiner_did() {
    let (project, journal) = (workspace(), include_str!("../fixtures/v1/examined.jsonl"));
    let first: Value = journal.lines().next().unwrap().parse().unwrap();
    let run = text(&first["event"]["started"]["run"]);
    project.file(state(&project).join(format!("runs/{run}/journal.jsonl")), journal);
    project.checkjail(&["--json", "report"]).exits(0).holds(json!({"examiner": {
        "delivery": "stop", "delivered": true, "shown": 1, "shown_passed": 1,
        "checks": [{"name": "says", "needs": ["greeting"], "at_delivery": {"message": "no hello"}}],
    }}));
}
