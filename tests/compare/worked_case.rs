//! Synthetic data with a published study's means, under that study's rule.

use support::{Project, Ran, json};

use crate::{analyse, digits, each, example};

fn worked_case(project: &Project, flags: &[&str]) -> Ran {
    example(project);
    let command = ["-C", "worked-case", "compare", "plan.toml", "--from", "synthetic.csv"];
    project.command(&command).args(flags).run().exits(0)
}

#[test]
fn it_is_inconclusive_and_its_cost_ceiling_is_met_on_recorded_dollars_only() {
    let project = Project::ordinary();
    let report = worked_case(&project, &["--json"]).json();
    assert_eq!(report["decision"], "inconclusive");
    assert_eq!(each(&report["arms"], "score"), json!([0.574, 0.572, 0.562]));
    assert_eq!(each(&report["arms"], "fidelity"), json!([0.95, 1.0, null]));
    let costs = [(0.079, false), (0.0914, false), (0.0535, true)];
    let costs = costs.map(|(usd, complete)| json!({ "usd": usd, "complete": complete }));
    assert_eq!(each(&report["arms"], "cost"), json!(costs));
    let holds = json!([true, true, true, false, false, false, false]);
    assert_eq!(each(&report["clauses"], "holds"), holds);

    worked_case(&project, &[])
        .says("≥ $0.0790")
        .says("≥ 1.48")
        .says("0.95 (114/120)")
        .says("yes, on recorded dollars only")
        .says("early ÷ stop may be higher or lower")
        .says("doesn't show that two arms are alike");
}

#[test]
fn its_digits_are_those_of_every_release() {
    let report = worked_case(&Project::ordinary(), &["--json"]).json();
    assert_eq!(report["pairs"][1]["score_ci"], json!([-0.044867083333, 0.063475416667]));
    assert_eq!(report["pairs"][1]["cost_ci"], json!([1.386897516171, 1.574905615569]));
}

#[test]
fn its_digits_are_the_same_in_any_row_order() {
    let project = Project::ordinary();
    let in_order = worked_case(&project, &["--json"]).json();
    let csv = project.read("worked-case/synthetic.csv");
    let mut lines: Vec<&str> = csv.lines().collect();
    lines[2..].sort_by_key(|line| line.bytes().rev().collect::<Vec<u8>>());
    let shuffled = analyse(&project, &project.read("worked-case/plan.toml"), lines.join("\n"));
    assert_eq!(digits(&shuffled.json()), digits(&in_order));
}

/// Two bootstraps draw differently, so they agree only to within the noise of 10,000 resamples.
#[test]
fn its_intervals_agree_with_scipys() {
    let project = Project::ordinary();
    let report = worked_case(&project, &["--json"]).json();
    project.file("reference.py", include_str!("reference.py"));
    for pair in report["pairs"].as_array().unwrap() {
        let arms = ["a", "b"].map(|side| pair[side].as_str().unwrap());
        let python =
            project.unjailed("python3").args(["reference.py", "worked-case/synthetic.csv"]);
        let scipy = python.args(arms).run().exits(0).json();
        for field in ["score_ci", "cost_ci"] {
            let ends = |of: &support::Value| [0, 1].map(|end| of[field][end].as_f64().unwrap());
            let ([low, high], [their_low, their_high]) = (ends(pair), ends(&scipy));
            let apart = (low - their_low).abs().max((high - their_high).abs());
            assert!(apart < 0.02 * (high - low), "{field} of {pair}, but SciPy has {scipy}");
        }
    }
}

#[test]
fn its_page_plots_each_interval() {
    let project = Project::ordinary();
    worked_case(&project, &["--html", "report.html"]);
    let page = project.read("worked-case/report.html");
    assert_eq!(page.matches(r#"class="interval""#).count(), 6);
    assert!(page.contains("<h1>inconclusive</h1>") && page.contains("≥ 1.48"), "{page}");
}
