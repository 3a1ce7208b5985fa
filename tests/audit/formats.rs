//! What an earlier release stored still opens, whole. The files in `tests/fixtures` never change.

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

#[test]
fn version_2_of_the_journal_and_the_receipt_open_whole() {
    let project = Project::ordinary();
    project.sh(include_str!("../fixtures/v2/workspace.sh")).exits(0);
    project
        .file("../receipt.json", include_str!("../fixtures/v2/receipt.json"))
        .file("../receipt.pub", include_str!("../fixtures/v2/receipt.pub"));
    let verify =
        || project.checkjail(&["--json", "verify", "../receipt.json", "--key", "../receipt.pub"]);
    verify().exits(1).holds(json!({"authentic": true}));
    project.file("answer", "right\n");
    verify().exits(0);
    // A pass on the same tree writes the very pages that the receipt names.
    project.checkjail(&["check"]).exits(0);
    project.file("many/7", "edited");
    verify().exits(1).holds(json!({"differences": [{"path": "many/7"}]}));

    let race = include_str!("../fixtures/v2/race.jsonl");
    let first: Value = race.lines().next().unwrap().parse().unwrap();
    let (run, state) = (text(&first["event"]["started"]["run"]), state(&project));
    project
        .file(state.join(format!("runs/{run}/journal.jsonl")), race)
        .file(
            state.join(format!("runs/{run}.2/journal.jsonl")),
            include_str!("../fixtures/v2/journal.jsonl"),
        )
        .file(
            state.join(format!("runs/{run}.2/accesses.jsonl")),
            include_str!("../fixtures/v2/accesses.jsonl"),
        )
        .file(state.join(format!("heads/{run}.2")), include_str!("../fixtures/v2/head"));
    project.checkjail(&["--json", "report", run]).exits(0).holds(json!({
        "picked": format!("{run}.2"), "attempts": [{"outcome": "halted"}, {"outcome": "passed"}],
    }));
    project.checkjail(&["--json", "audit", "--verify", "2"]).holds(json!({"journal": "intact"}));
    let accesses = audit(&project, &["2"]);
    assert_eq!(accesses.len(), 17);
    find(
        &accesses,
        json!({"lap": 1, "argv": ["rm", "test.sh"], "path": "test.sh", "decision": "deny"}),
    );
    find(&accesses, json!({"op": "rename", "path": "new", "to": "answer"}));
    find(&accesses, json!({"role": "checker", "path": "/usr/bin/grep"}));
}
