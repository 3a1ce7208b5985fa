//! The examiner's checks: advice can put a verdict off by a lap, and binding checks are gates.

use checkjail_model::{
    Exam, GateKind, GateReason, GateResult, GateStatus, Grade, Graded, Sitting, text,
};

/// Claude Code moves a hook's answer of over 10,000 characters into a file.
const ADVICE_CHARS: usize = 8000;

/// Whether there are binding checks, and each has passed.
pub(crate) fn is_met(exam: &Exam, sitting: &Sitting) -> bool {
    let has_passed = |name: &str| {
        sitting.results.iter().any(|result| result.name == name && as_gate(result).passed())
    };
    !exam.checks.is_empty() && exam.checks.iter().all(|check| has_passed(&check.name))
}

/// What the maker may read of a result: an error's output could quote the check itself.
pub(crate) fn as_gate(result: &Graded) -> GateResult {
    let first_line = || result.message.lines().find(|line| !line.trim().is_empty());
    let failure: Option<(GateReason, String)> = match result.status {
        Grade::Pass if result.wrote.is_empty() => None,
        Grade::Pass => Some((
            GateReason::CheckerWrote,
            format!("running it changed or left {}", text::some_of(&result.wrote, 5)),
        )),
        Grade::Fail => Some((GateReason::Exit, first_line().unwrap_or("it exited 1").into())),
        Grade::Error => {
            Some((GateReason::Error, "it ended in an error, and so didn't pass".into()))
        }
    };
    let (reason, first_failing_line) = failure.unzip();
    let has_more = result.status == Grade::Fail && result.message.trim().contains('\n');
    GateResult {
        status: if reason.is_none() { GateStatus::Pass } else { GateStatus::Fail },
        reason,
        exit_code: result.exit_code,
        first_failing_line,
        duration_ms: result.duration_ms,
        excerpt: has_more.then(|| result.message.clone()),
        wrote: result.wrote.clone(),
        examiner: true,
        ..GateResult::blank(format!("examiner/{}", result.name), GateKind::Target)
    }
}

/// The messages of the checks that failed, for the maker.
pub fn advice(sitting: &Sitting) -> Option<String> {
    let failed: Vec<&Graded> = sitting.with(Grade::Fail).collect();
    let share = ADVICE_CHARS.checked_div(failed.len())?;
    let describe = |result: &Graded| {
        // Indented, so that no line of it can pass for a part of the prompt.
        let message: String = result.message.lines().map(|line| format!("\n    {line}")).collect();
        format!(
            "{:.share$}",
            format!("\n\nThe check `{}` failed:{message}", text::line(&result.name))
        )
    };
    Some(format!(
        "An examiner who saw only the task wrote checks for it, and some fail on your work. \
         A check can be wrong: hold each message against the task, and mend only what the task really asks for. A wrong check needs no change and blocks nothing.{}",
        failed.into_iter().map(describe).collect::<String>().replace('\0', "")
    ))
}
