//! What a maker is told: the task, the gates and the last real failure. Never a transcript.

use checkjail_model::{
    Check, EditMode, Gate, GateKind, GateResult, Lap, Limits, Occasion, Reason, Sitting, text,
};

use crate::Progress;

/// What stays the same from lap to lap.
pub struct Brief<'a> {
    /// The task.
    pub task: Option<&'a str>,
    /// All the gates. Holdouts are left out here, so that no caller can forget to.
    pub gates: &'a [Gate],
    /// The protected paths, in short.
    pub protected: &'a str,
    /// The patterns under which new tests may be added.
    pub allow_new: &'a [&'a str],
    /// What becomes of its edits to protected paths.
    pub edits: EditMode,
    /// Whether a pass needs a test of the maker's own.
    pub needs_proof: bool,
    /// Whether `[setup]` installs dependencies for the gates.
    pub has_setup: bool,
    /// The limits.
    pub limits: Limits,
}

/// The prompt of the next lap.
pub fn prompt(brief: &Brief<'_>, progress: &Progress) -> String {
    let mut sections: Vec<String> =
        vec![format!("# Task\n\n{}", brief.task.unwrap_or("Make the failing gates pass.").trim())];
    sections.extend(
        progress
            .note
            .as_ref()
            .map(|note| format!("# A note from the person who runs this\n\n{}", note.trim())),
    );
    sections.push(rules(brief, progress.laps_of_task() + 1));
    sections.extend(progress.last_lap.as_ref().and_then(|lap| last_lap(lap, brief.edits)));
    sections.extend(last_failure(progress));
    sections.extend(advice_at_stop(progress));
    let proposal = match brief.edits {
        EditMode::Refuse => {
            "Add \"patch\": \"a unified diff\" to propose a change to a protected file, for a person to accept."
        }
        EditMode::Draft => "A person is then shown your drafts too.",
    };
    sections.push(format!(
        "# If you can't go on\n\n\
         If a test is wrong, or the task can't be done, don't work round it. Write {{\"blocked\": \"why\"}} to the \
         file named by $CHECKJAIL_RESULT_FILE and stop. {proposal}"
    ));
    sections.join("\n\n").replace('\0', "") + "\n"
}

/// Binding checks have a baseline too, but the maker is to hear of them only after it has worked.
fn last_failure(progress: &Progress) -> Option<String> {
    let (lap, mut check) = progress.last_failure.clone()?;
    check.gates.retain(|gate| lap > 0 || !gate.examiner);
    let when = if lap == 0 { "before the first lap".into() } else { format!("after lap {lap}") };
    let what = Some(describe_failure(&check)).filter(|what| !what.is_empty())?;
    Some(format!("# What failed {when}\n\n{what}"))
}

/// Shown once: in the lap after the maker's first stop.
fn advice_at_stop(progress: &Progress) -> Option<String> {
    let state = progress.examination.as_ref().filter(|state| !state.exam.binding)?;
    let is_due = |sitting: &&Sitting| {
        sitting.occasion == Occasion::Stop && sitting.lap == progress.laps_done()
    };
    let advice = crate::advice(state.planned.as_ref().filter(is_due)?)?;
    Some(format!("# Advice\n\nYour work so far is in the workspace. {advice}"))
}

fn rules(brief: &Brief<'_>, lap: u32) -> String {
    let shown = brief.gates.iter().filter(|gate| gate.kind != GateKind::Holdout);
    let gates: String = shown
        .map(|gate| format!("\n- {} ({}): {}", gate.name, gate.kind, gate.run.trim()))
        .collect();
    let mut rules =
        format!("# How the work is checked\n\nThis is lap {lap} of at most {}.", brief.limits.laps);
    if !gates.is_empty() {
        rules += " When you exit, these gates run in a separate jail. All must exit 0; nothing that you say counts.\n";
        rules += &gates;
    }
    if brief.edits == EditMode::Draft {
        return rules + &drafting(brief);
    }
    if !brief.protected.is_empty() {
        rules += &format!(
            "\n\nThese paths are protected, and you can't change them: {}.",
            brief.protected
        );
    }
    if !brief.allow_new.is_empty() {
        rules += &format!(" You may add tests that match {}.", brief.allow_new.join(" or "));
    }
    rules
}

fn drafting(brief: &Brief<'_>) -> String {
    let mut lines: Vec<&str> = vec![
        "\n\n# Tests and dependencies\n",
        "- You may add and change tests, their data, and test or build configuration, with ordinary tools. Those edits are drafts.",
        "- The gates run twice: with the tests as they were, and with your drafts. A test that fails now must pass as it is written.",
        "- New tests are accepted when they pass. Any other draft goes to a person, so change an existing test only if the task changes what it checks.",
    ];
    if brief.needs_proof {
        lines.push("- Write at least one test that fails on the old code and passes on yours. Without one the work doesn't pass.");
    }
    lines.push(if brief.has_setup {
        "- To add a dependency, use the project's package manager, so that its manifest and lock file name it. What you install is thrown away, and installed again from those files."
    } else {
        "- What you install is thrown away when you exit, so the gates have only the packages that are here now."
    });
    lines.push("- You can't change checkjail.toml, the task or hooks.");
    lines.join("\n")
}

fn last_lap(lap: &Lap, edits: EditMode) -> Option<String> {
    let mut lines: Vec<String> = Vec::new();
    match lap.check.reason {
        Some(Reason::NoChange) => lines
            .push("It left the tree as it was when it had already failed, so no gate ran.".into()),
        Some(Reason::Tampered) => {
            lines.push(format!(
                "It changed what is sealed, which failed the lap and was undone: {}.",
                text::some_of(&lap.check.tampered, 10)
            ));
        }
        Some(Reason::TreeChanged | Reason::Unfinished) => lines.extend(lap.check.detail.clone()),
        Some(Reason::Suspect) => {
            lines.extend(lap.check.detail.iter().map(|why| format!("The gates passed, but {why}.")))
        }
        Some(Reason::Drafts) => lines.extend(lap.check.detail.iter().map(|why| {
            format!(
                "It went to a person, since {why}. The work and the drafts are as you left them."
            )
        })),
        _ => {}
    }
    if !lap.denials.is_empty() {
        let what = if edits == EditMode::Draft { "you need one" } else { "a test is wrong" };
        lines.push(format!(
            "The jail refused: {}.\nThese paths are protected on purpose. If {what}, report `blocked` as described below.",
            text::some_of(&lap.denials, 5)
        ));
    }
    (!lines.is_empty()).then(|| format!("# Lap {}\n\n{}", lap.n, lines.join("\n")))
}

/// Why a check failed, for a maker.
pub fn describe_failure(check: &Check) -> String {
    let is_shown = |gate: &&GateResult| gate.failed() && gate.kind != GateKind::Holdout;
    let (sealed, drafted) = match check.drafts {
        Some(_) => (" with the tests as they were", " with your drafts"),
        None => ("", ""),
    };
    let gates = check.gates.iter().filter(is_shown).map(|gate| describe_gate(gate, sealed));
    let gates = gates.chain(
        check.drafted_gates().iter().filter(is_shown).map(|gate| describe_gate(gate, drafted)),
    );
    let tampered = (!check.tampered.is_empty())
        .then(|| format!("The seal is broken: {}.", text::some_of(&check.tampered, 10)));
    check.detail.iter().cloned().chain(tampered).chain(gates).collect::<Vec<String>>().join("\n\n")
}

fn describe_gate(gate: &GateResult, suite: &str) -> String {
    let mut lines = vec![format!(
        "The {} `{}` failed{suite}: {}",
        gate.kind,
        gate.name,
        gate.first_failing_line.as_deref().unwrap_or_default()
    )];
    if !gate.failing_tests.is_empty() {
        lines.push(format!("Failing tests: {}", text::some_of(&gate.failing_tests, 20)));
    }
    if !gate.denials.is_empty() {
        lines.push(format!("The checker's jail refused: {}", text::some_of(&gate.denials, 3)));
    }
    // Indented, so that no line of it can pass for a heading of the prompt.
    let excerpt =
        gate.excerpt.iter().flat_map(|excerpt| excerpt.lines()).map(|line| format!("    {line}"));
    lines.extend(gate.excerpt.iter().map(|_| String::new()).chain(excerpt));
    lines.join("\n")
}
