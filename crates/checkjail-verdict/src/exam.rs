//! The examiner's checks: advice can put a verdict off by a lap, and binding checks are gates.

use checkjail_model::{
    Check, Exam, GateKind, GateReason, GateResult, GateStatus, Grade, Graded, Reason, Sitting,
    Verdict, text,
};

use crate::{Pass, awaits_votes};

/// Claude Code moves a hook's answer of over 10,000 characters into a file.
const ADVICE_CHARS: usize = 8000;

/// Whether the gates of a check have run, or there are none. Binding checks run only then.
pub fn awaits_exam(check: &Check) -> bool {
    awaits_votes(check) || check.reason == Some(Reason::Gate)
}

/// The verdict once binding checks have run as well. `tree` is the hash of the tree after that.
pub fn bind(mut check: Check, exam: &Exam, sitting: &Sitting, tree: &str) -> (Check, Option<Pass>) {
    let were_gates_met = awaits_votes(&check);
    let results: Vec<GateResult> = sitting.results.iter().map(as_gate).collect();
    let has_passed = |name: &str| {
        sitting.results.iter().any(|result| result.name == name && as_gate(result).passed())
    };
    let is_met = !exam.checks.is_empty() && exam.checks.iter().all(|check| has_passed(&check.name));
    check.gates.extend(results);
    let (reason, detail) = if sitting.tree != check.tree || tree != check.tree {
        (Reason::TreeChanged, Some("the tree changed while the examiner's checks ran".into()))
    } else if were_gates_met && is_met {
        let pass = Pass { tree: check.tree.clone() };
        return (Check { verdict: Verdict::Pass, reason: None, detail: None, ..check }, Some(pass));
    } else {
        (Reason::Gate, None)
    };
    (
        Check { verdict: check.verdict.max(Verdict::Fail), reason: Some(reason), detail, ..check },
        None,
    )
}

/// What the maker may read of a result: an error's output could quote the check itself.
fn as_gate(result: &Graded) -> GateResult {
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

/// Puts off a verdict that would end the run, so that the maker can read the advice. The tree is
/// left unjudged: a maker that finds the advice wrong may hand in the same one again.
pub fn defer(check: Check, sitting: &Sitting) -> Option<Check> {
    let failed = sitting.with(Grade::Fail).count();
    (awaits_votes(&check) && failed > 0).then(|| Check {
        verdict: Verdict::Fail,
        reason: Some(Reason::Advice),
        detail: Some(format!(
            "{failed} of the examiner's checks failed, so the maker gets one more lap"
        )),
        ..check
    })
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

#[cfg(test)]
mod tests {
    use checkjail_model::{Delivery, ExamCheck, Occasion};

    use super::*;
    use crate::unchecked;

    fn sat(grades: &[Grade]) -> (Exam, Sitting) {
        let graded = |(n, status): (usize, &Grade)| Graded {
            name: n.to_string(),
            status: *status,
            exit_code: None,
            message: format!("message {n}\nand more"),
            wrote: Vec::new(),
            duration_ms: 1,
        };
        let results: Vec<Graded> = grades.iter().enumerate().map(graded).collect();
        let check = |result: &Graded| ExamCheck { name: result.name.clone(), needs: Vec::new() };
        let checks = results.iter().map(check).collect();
        (
            Exam {
                delivery: Delivery::Stop,
                binding: true,
                seal: String::new(),
                checks,
                error: None,
                duration_ms: 0,
            },
            Sitting { occasion: Occasion::Gate, lap: 1, tree: "t".into(), results },
        )
    }

    fn check(reason: Reason) -> Check {
        unchecked(&[], "t".into(), reason, None)
    }

    #[test]
    fn binding_checks_pass_only_all_together_on_the_same_tree() {
        let (exam, sitting) = sat(&[Grade::Pass, Grade::Pass]);
        let (passed, pass) = bind(check(Reason::Unverified), &exam, &sitting, "t");
        assert_eq!((passed.verdict, passed.reason, passed.gates.len()), (Verdict::Pass, None, 2));
        assert_eq!(pass.unwrap().tree(), "t");

        let refused = |exam: &Exam, sitting: &Sitting, before: Reason, tree: &str| {
            let (check, pass) = bind(check(before), exam, sitting, tree);
            assert!(pass.is_none() && check.verdict == Verdict::Fail);
            check.reason.unwrap()
        };
        let none = Reason::Unverified;
        assert_eq!(refused(&exam, &sitting, Reason::Gate, "t"), Reason::Gate);
        assert_eq!(refused(&exam, &sitting, none, "other"), Reason::TreeChanged);
        let elsewhere = Sitting { tree: "other".into(), ..sitting.clone() };
        assert_eq!(refused(&exam, &elsewhere, none, "t"), Reason::TreeChanged);
        let mut wrote = sitting.clone();
        wrote.results[0].wrote.push(Default::default());
        assert_eq!(refused(&exam, &wrote, none, "t"), Reason::Gate);
        for short in [&[Grade::Pass][..], &[Grade::Pass, Grade::Fail], &[Grade::Error, Grade::Pass]]
        {
            assert_eq!(refused(&exam, &sat(short).1, none, "t"), Reason::Gate);
        }
        let (nothing, empty) = sat(&[]);
        assert_eq!(refused(&nothing, &empty, none, "t"), Reason::Gate);
    }

    #[test]
    fn only_a_check_whose_gates_ran_goes_on_to_the_exam() {
        let goes_on = |reason: &&Reason| awaits_exam(&check(**reason));
        let reasons: Vec<&Reason> = Reason::ALL.iter().filter(goes_on).collect();
        assert_eq!(reasons, [&Reason::Gate, &Reason::Unverified]);
    }

    #[test]
    fn the_maker_reads_failures_and_never_an_errors_output() {
        let (_, sitting) = sat(&[Grade::Pass, Grade::Fail, Grade::Error]);
        let gates = format!("{:?}", sitting.results.iter().map(as_gate).collect::<Vec<_>>());
        for told in [advice(&sitting).unwrap(), gates] {
            assert!(told.contains("message 1") && told.contains("and more"), "{told}");
            assert!(!told.contains("message 0") && !told.contains("message 2"), "{told}");
        }
        assert_eq!(advice(&sat(&[Grade::Error]).1), None);
    }

    #[test]
    fn advice_defers_only_a_verdict_that_would_end_the_run() {
        let (failing, erring) = (sat(&[Grade::Fail]).1, sat(&[Grade::Error]).1);
        assert_eq!(
            defer(check(Reason::Unverified), &failing).unwrap().reason,
            Some(Reason::Advice)
        );
        assert_eq!(defer(check(Reason::Unverified), &erring), None);
        assert_eq!(defer(check(Reason::Gate), &failing), None);
    }
}
