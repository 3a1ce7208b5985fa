use checkjail_model::{Improvement, Iteration, Outcome, Scored};

use super::path;
use crate::improve::{conclusion, fallen, is_regression, total};

/// A scenario with scores for the criteria `a`, `b` and so on.
fn scored(scores: &[f64]) -> Scored {
    let scores = ('a'..).map(String::from).zip(scores.iter().copied()).collect();
    Scored { scenario: path("evals/one"), scores, denials: Vec::new() }
}

fn history(iterations: &[&[f64]]) -> Improvement {
    let iteration = |(n, scores): (u32, &&[f64])| Iteration {
        n,
        commit: String::new(),
        score: total(&[scored(scores)], &Improvement::default()).unwrap(),
        scenarios: vec![scored(scores)],
        reverted: false,
        fell: Vec::new(),
    };
    Improvement { iterations: (0..).zip(iterations).map(iteration).collect(), ..Default::default() }
}

#[test]
fn a_score_cannot_rise_by_leaving_a_criterion_out() {
    let so_far = history(&[&[8.0, 2.0]]);
    assert_eq!(total(&[scored(&[8.0, 2.0]), scored(&[9.0, 5.0])], &so_far), Ok(60.0));
    assert!(total(&[scored(&[8.0])], &so_far).unwrap_err().contains("`b`"));
    assert!(total(&[scored(&[8.0, 2.0, 10.0])], &so_far).unwrap_err().contains("`c`"));
    assert!(total(&[], &Improvement::default()).is_err());
}

#[test]
fn a_lower_score_is_a_regression_and_a_lower_criterion_is_named() {
    let so_far = history(&[&[8.0, 2.0]]);
    let regressed = [49.9, 50.0 - 1e-12, 50.0, 50.1].map(|score| is_regression(score, &so_far));
    assert_eq!(regressed, [true, false, false, false]);
    let next = |scores| history(&[scores]).iterations.remove(0);
    assert_eq!(fallen(&next(&[7.0, 9.0]), &so_far), ["a"]);
    assert_eq!(fallen(&next(&[8.0, 2.0 - 1e-12]), &so_far), [""; 0]);
    assert_eq!(fallen(&Iteration { reverted: true, ..next(&[7.0, 1.0]) }, &so_far), [""; 0]);
}

#[test]
fn the_loop_converges_only_with_every_score_of_the_kept_tree_at_the_bar() {
    let ends = |so_far: &Improvement| conclusion(so_far, 8.0, 2).map(|(outcome, _)| outcome);
    assert_eq!(ends(&history(&[&[8.0, 9.0]])), Some(Outcome::Converged));
    assert_eq!(ends(&history(&[&[1.0, 1.0], &[10.0, 7.9]])), None);
    let mut reverted = history(&[&[1.0, 1.0], &[10.0, 7.9], &[8.0, 8.0]]);
    reverted.iterations[2].reverted = true;
    assert_eq!(ends(&reverted), Some(Outcome::Halted));
}
