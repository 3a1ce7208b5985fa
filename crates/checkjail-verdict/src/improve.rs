//! The rules of `improve`: scores, regressions, and when to stop.

use std::collections::BTreeSet;

use checkjail_model::{Improvement, Iteration, Outcome, Scored, text};

/// Means that differ by less are equal: sums of the same scores in another order do.
const EPSILON: f64 = 1e-9;

/// Ten times the mean. Every scenario must score the same criteria as the baseline, and as each other.
pub fn total(scenarios: &[Scored], so_far: &Improvement) -> Result<f64, String> {
    let baseline = so_far.iterations.iter().take(1).flat_map(|baseline| &baseline.scenarios);
    let everyone = || baseline.clone().chain(scenarios);
    let criteria: BTreeSet<&String> = everyone().flat_map(|scored| scored.scores.keys()).collect();
    for scored in everyone() {
        if let Some(missing) =
            criteria.iter().find(|criterion| !scored.scores.contains_key(**criterion))
        {
            return Err(format!(
                "the scorer left out the criterion `{}` for {}",
                text::line(missing),
                scored.scenario
            ));
        }
    }
    let scores: Vec<f64> =
        scenarios.iter().flat_map(|scored| scored.scores.values().copied()).collect();
    if scores.is_empty() {
        Err("the scorer gave no score".into())
    } else {
        Ok(10.0 * scores.iter().sum::<f64>() / scores.len() as f64)
    }
}

/// Whether `score` is below the best so far.
pub fn is_regression(score: f64, so_far: &Improvement) -> bool {
    so_far.best().is_some_and(|best| score < best.score - EPSILON)
}

/// The criteria that are lower in `now` than in the best iteration, though its score isn't.
pub fn fallen(now: &Iteration, so_far: &Improvement) -> Vec<String> {
    let before = so_far.best().filter(|_| !now.reverted).map(Iteration::means).unwrap_or_default();
    let has_fallen = |(criterion, mean): &(&str, f64)| {
        before.get(criterion).is_some_and(|was| *mean < was - EPSILON)
    };
    now.means().into_iter().filter(has_fallen).map(|(criterion, _)| criterion.into()).collect()
}

/// Each score below the bar, in words.
pub fn below_bar(scenarios: &[Scored], bar: f64) -> Vec<String> {
    let low = |scored: &Scored| {
        let scores = scored.scores.iter().filter(|(_, score)| **score < bar);
        scores
            .map(|(criterion, score)| {
                format!("`{}` is {score} on {}", text::line(criterion), scored.scenario)
            })
            .collect::<Vec<String>>()
    };
    scenarios.iter().flat_map(low).collect()
}

/// How the loop ends after its latest iteration, if it does.
pub fn conclusion(
    so_far: &Improvement,
    bar: f64,
    most_iterations: u32,
) -> Option<(Outcome, String)> {
    let low = below_bar(&so_far.best()?.scenarios, bar);
    if low.is_empty() {
        return Some((
            Outcome::Converged,
            format!("every criterion is at least {bar} on every primary scenario"),
        ));
    }
    let limit = text::count(most_iterations as usize, "iteration");
    (so_far.iterations.last()?.n >= most_iterations).then(|| {
        (
            Outcome::Halted,
            format!(
                "the limit of {limit} is reached, and below the bar of {bar}, {}",
                text::some_of(low, 5)
            ),
        )
    })
}
