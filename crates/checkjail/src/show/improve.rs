//! Where `improve` stands.

use checkjail_model::{Ending, Improvement, Outcome, Scored, text};

use super::check::grounds;
use super::{style, table};

pub(super) fn improvement(improvement: &Improvement, ending: &Ending) -> Vec<String> {
    let mut lines = criteria(improvement);
    for iteration in &improvement.iterations {
        let n = iteration.n;
        lines.extend(
            iteration
                .reverted
                .then(|| format!("iteration {n} scored below the best twice, and was reverted")),
        );
        let fell = text::some_of(iteration.fell.iter().map(|criterion| text::line(criterion)), 5);
        lines.extend((!fell.is_empty()).then(|| {
            format!("{} in iteration {n}, though the score didn't: {fell}", style::warn("fell"))
        }));
    }
    let latest =
        improvement.iterations.last().into_iter().flat_map(|iteration| &iteration.scenarios);
    lines.extend(
        latest
            .chain(&improvement.holdouts)
            .filter(|scored| !scored.denials.is_empty())
            .map(refusals),
    );
    for (index, proposal) in improvement.proposals.iter().enumerate() {
        lines.push(style::bold(format_args!(
            "\n{}. {} for {}",
            index + 1,
            proposal.path,
            text::line(&proposal.criterion)
        )));
        lines.push(format!("   {}", text::line(&proposal.why)));
        lines.extend(
            text::block(&proposal.diff).lines().map(|line| format!("   {}", style::diff(line))),
        );
    }
    lines.extend(
        improvement.refused.iter().map(|refusal| {
            format!("{} {}: {}", style::warn("refused"), refusal.path, refusal.reason)
        }),
    );
    let why = text::quote(ending.detail.as_deref().unwrap_or(
        "nothing is written yet. `checkjail improve --ack` applies these, `--only 1,3` some",
    ));
    lines.extend(ending.outcome.map(|outcome| {
        format!(
            "\n{}: {why}",
            if outcome == Outcome::Converged { style::good(outcome) } else { style::warn(outcome) }
        )
    }));
    lines.extend(grounds(ending));
    lines
}

fn refusals(Scored { scenario, scores, denials }: &Scored) -> String {
    let scores = text::some_of(
        scores.iter().map(|(criterion, score)| format!("{} {score}", text::line(criterion))),
        5,
    );
    format!(
        "{scenario} scored {scores}, and {} {}",
        style::warn("its jail refused:"),
        text::some_of(denials, 3)
    )
}

/// Criteria by iteration, as numbers and as bars.
fn criteria(improvement: &Improvement) -> Vec<String> {
    let row = |name: String, values: &[f64], top: f64| {
        let bars: String = values
            .iter()
            .map(|value| {
                ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(value / top * 7.0).round() as usize % 8]
            })
            .collect();
        [name]
            .into_iter()
            .chain(values.iter().map(|value| format!("{value:5.1}")))
            .chain([bars])
            .collect::<Vec<String>>()
    };
    let numbers = improvement
        .iterations
        .iter()
        .map(|iteration| style::bold(format_args!("{:5}", iteration.n)));
    let mut rows: Vec<Vec<String>> =
        vec![[style::bold("iteration")].into_iter().chain(numbers).collect()];
    rows.extend(
        improvement
            .by_criterion()
            .iter()
            .map(|(criterion, means)| row(text::line(criterion).into(), means, 10.0)),
    );
    rows.push(row(
        style::bold("score"),
        &improvement.iterations.iter().map(|iteration| iteration.score).collect::<Vec<f64>>(),
        100.0,
    ));
    table(&rows)
}
