//! Whether the gates, as they stand before the maker runs, could show that the task was done.

use checkjail_model::{Check, Evidence, Gate, GateKind, GateResult, Reason, text};

/// Why the run must not start. With `accepted` as `GuardsOnly`, no target needs to fail.
pub fn refusal(gates: &[Gate], baseline: &Check, accepted: Evidence) -> Option<String> {
    let line = |result: &GateResult| {
        text::line(result.first_failing_line.as_deref().unwrap_or_default()).into_owned()
    };
    let name = |result: &GateResult| text::line(&result.name).into_owned();
    let failed = || baseline.gates.iter().filter(|result| result.failed());
    let lacks_program = |result: &&GateResult| {
        gates.iter().any(|gate| gate.name == result.name && lacks_program(gate, result))
    };
    if matches!(baseline.reason, Some(Reason::Setup | Reason::TreeChanged | Reason::Link)) {
        return baseline.detail.clone();
    }
    if let Some(result) = failed().find(lacks_program) {
        return Some(format!(
            "the program of the gate `{}` isn't installed, or can't be run: {}",
            name(result),
            line(result)
        ));
    }
    if let Some((result, why)) = failed().find_map(|it| Some((it, it.obstacle.as_ref()?))) {
        return Some(format!("no maker could pass the gate `{}`: {why}", name(result)));
    }
    if let Some(result) = failed().find(|result| result.kind == GateKind::Guard) {
        return Some(format!(
            "the guard `{}` fails before the maker has run: {}\nFix it first, or make it a target.",
            name(result),
            line(result)
        ));
    }
    let is_green = !baseline.gates.is_empty() && !failed().any(GateResult::is_red);
    (is_green && accepted == Evidence::RedToGreen).then(|| match failed().next() {
        None => "no target fails before the maker has run, so a pass would prove nothing.\n\
                 Add a failing test for the task, or give --allow-green."
            .into(),
        Some(result) => format!(
            "the gate `{}` fails only in tests that aren't sealed, so a pass would prove nothing.\n\
             Add a failing test in a file of tests, or give --allow-green.",
            name(result)
        ),
    })
}

/// A script may also exit 127 for want of the program that the maker is to write, so the missing
/// one must be in the gate's own command, or have been looked for on `PATH`.
fn lacks_program(gate: &Gate, result: &GateResult) -> bool {
    let line = result.first_failing_line.as_deref().unwrap_or_default();
    let is_in_command = |word: &str| {
        !word.is_empty()
            && gate.run.split_whitespace().any(|own| own.trim_matches(['"', '\'', ';']) == word)
    };
    if let Some((_, module)) = line.split_once(": No module named ") {
        // The interpreter's own words for `python -m`; an `import` puts the name in quotes.
        return ["pytest", "tox", "nox", "mypy", "ruff", "coverage"].contains(&module.trim())
            && is_in_command(module.trim());
    }
    let mut fields = line.rsplit(": ");
    match (result.exit_code, fields.next(), fields.next()) {
        (Some(127), Some("not found" | "command not found"), Some(program)) => {
            !program.contains('/') || is_in_command(program)
        }
        (
            Some(126 | 127),
            Some("No such file or directory" | "Permission denied"),
            Some(program),
        ) => is_in_command(program) || line.contains("env: "),
        (Some(2), Some("No such file"), Some(what)) => {
            what.strip_prefix("cannot open ").is_some_and(is_in_command)
        }
        _ => false,
    }
}
