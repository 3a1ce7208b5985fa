//! Means, bounds, the rule, and amendments to it.

use support::{Project, json};

use crate::{TWO_ARMS, analyse, each};

const HEADER: &str = "arm,task,run,score,cost_usd\n";
/// `new` is 0.02 ahead on each task, at twice the cost.
const AHEAD: &str = "new,a,1,0.58,2\nnew,b,1,0.58,2\nold,a,1,0.56,1\nold,b,1,0.56,1\n";

fn rule(text: &str) -> String {
    format!("{TWO_ARMS}[rule]\n{text}")
}

#[test]
fn each_task_weighs_the_same_and_a_missing_score_is_no_zero() {
    let rows = "new,a,1,1,1\nnew,a,2,1,1\nnew,a,3,,1\nnew,b,1,0,3\nold,a,1,0.25,1\nold,b,1,,1\n";
    let ran = analyse(&Project::ordinary(), TWO_ARMS, [HEADER, rows].concat()).exits(0);
    let report = ran.says("2 scores missing").json();
    assert_eq!(each(&report["arms"], "score"), json!([0.5, 0.25]));
    assert_eq!(each(&report["arms"], "missing_scores"), json!([1, 1]));
    // Only task `a` has a score in both, and one task gives no interval.
    let pair = &report["pairs"][0];
    assert_eq!((&pair["score_diff"], &pair["score_ci"]), (&json!(0.75), &json!(null)));
    assert_eq!((&pair["cost_ratio"], &pair["cost_ci"]), (&json!(2.0), &json!([1.0, 3.0])));
}

#[test]
fn an_unknown_cost_makes_a_bound_and_never_a_zero() {
    let plan = "[arm.whole]\n[arm.part]\n[arm.none]\n[arm.free]";
    let rows =
        "whole,a,1,1,2\nwhole,a,2,1,2\npart,a,1,1,2\npart,a,2,1,\nnone,a,1,1,\nfree,a,1,1,0\n";
    let ran = analyse(&Project::ordinary(), plan, [HEADER, rows].concat()).exits(0);
    let report = ran.says("whole ÷ part is an upper bound").json();
    assert_eq!(report["arms"][1]["cost"], json!({ "usd": 1.0, "complete": false }));
    assert_eq!(report["arms"][2]["cost"], json!({ "usd": null, "complete": false }));
    assert_eq!(each(&report["pairs"], "cost_ratio"), json!([2.0, null, null, null, null, null]));
}

#[test]
fn the_rule_decides() {
    let ahead = "{ score = 'new', minus = 'old', at_least = 0.02 }";
    let dear = "{ cost = 'new', over = 'old', above = 1.5 }";
    for (text, decision) in [
        (format!("continue = [{ahead}]"), "continue"),
        (format!("continue = [{ahead}]\nclose = [{dear}]"), "close"),
        (format!("continue = [{ahead}, {{ cost = 'new', below = 2 }}]"), "inconclusive"),
        (format!("continue = [{ahead}, {{ fidelity = 'new', above = 0 }}]"), "inconclusive"),
        (
            format!("continue = [{ahead}]\nclose = [{{ fidelity = 'new', below = 1 }}]"),
            "inconclusive",
        ),
        (
            "continue = [{ score = 'old', minus = 'new', above = -0.03, below = 0 }]".into(),
            "continue",
        ),
        ("close = [{ cost = 'old', over = 'new', at_most = 0.5 }]".into(), "close"),
        ("close = [{ score = 'new', below = 0.5 }]".into(), "inconclusive"),
        (String::new(), "inconclusive"),
    ] {
        let report = analyse(&Project::ordinary(), &rule(&text), [HEADER, AHEAD].concat());
        assert_eq!(report.exits(0).json()["decision"], decision, "{text}");
    }
}

#[test]
fn a_rule_that_is_changed_after_the_results_is_an_amendment_for_good() {
    let (project, rows) = (Project::ordinary(), [HEADER, AHEAD].concat());
    let needing = |gain: &str| {
        rule(&format!("continue = [{{ score = 'new', minus = 'old', at_least = {gain} }}]"))
    };
    analyse(&project, &needing("0.05"), &rows).exits(0);
    let reworded = format!("# A comment\r\n{}", needing("5e-2"));
    assert_eq!(analyse(&project, &reworded, &rows).json()["amendments"], json!([]));

    let report = analyse(&project, &needing("0.01"), &rows).says("when 4 results existed").json();
    let change = json!({ "part": "rule.continue", "from": "score new − old at least 0.05", "to": "score new − old at least 0.01" });
    assert_eq!(report["amendments"][0]["changes"], json!([change]));
    let undone = analyse(&project, &needing("0.05"), &rows).json();
    assert_eq!(each(&undone["amendments"], "results_existed"), json!([true, true]));
}

#[test]
fn a_wrong_plan_is_refused_with_its_cause() {
    let project = Project::ordinary();
    for (plan, cause) in [
        ("rnus = 3".into(), "plan.toml:1: unknown key `rnus`; did you mean `runs`?"),
        ("runs = 3".into(), "1 to 16 arms"),
        (format!("runs = 0\n{TWO_ARMS}"), "`runs` is a number from 1"),
        (format!("trajectory = true\n{TWO_ARMS}"), "need a `score` command"),
        ("[arm.new]\n[arm.New]".into(), "differ only in case"),
        (rule("close = [{ score = 'nwe', above = 0 }]"), "the plan's arms are new, old"),
        (rule("close = [{ score = 'new', over = 'old', above = 0 }]"), "a clause has one of"),
        (rule("close = [{ score = 'new' }]"), "a clause needs a number"),
        (rule("close = [{ fidelity = 'new', below = 75 }]"), "write 75% as 0.75"),
    ] {
        analyse(&project, &plan, [HEADER, AHEAD].concat()).exits(2).says(cause);
    }
}

#[test]
fn gaps_and_surplus_in_the_rows_are_said() {
    let rows = "arm,task,run,score,cost_usd,requests,requests_with_usage,trajectory_score\n\
                new,a,1,1,1,5,5,1\nnew,a,2,1,1,5,,\nold,a,1,1,1,5,5,1\n";
    let ran = analyse(&Project::ordinary(), &format!("runs = 1\n{TWO_ARMS}"), rows).exits(0);
    let report = ran.says("1 run more than the plan's").says("Trajectory scores missing").json();
    assert_eq!(each(&report["arms"], "missing_trajectory_scores"), json!([1, 0]));
    assert_eq!(report["pairs"][0]["cost_bound"], "at_least");
}
