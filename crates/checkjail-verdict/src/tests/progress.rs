use checkjail_model::GateKind::{Guard, Target};
use checkjail_model::GateStatus::{Fail, Pass};
use checkjail_model::{
    Call, Check, Event, Exit, Lap, Limits, Outcome, Reason, Role, TaskResult, Tier, Times, Turn,
    Usage, Verdict,
};

use super::exam::exam;
use super::{check_of, failure};
use crate::{Fault, Progress, Step};

const LIMITS: Limits = Limits { laps: 5, escalate_after: 2, time_ms: None, cost_usd: None };
/// Of every check.
const TIMES: Times =
    Times { maker: 0, checker: 100, judge: 0, examiner: 0, setup: 0, supervisor: 0 };

fn red(tree: &str) -> Check {
    check_of(tree, &[(Target, Fail), (Guard, Pass)])
}

fn from(baseline: Check) -> Progress {
    Progress::default().then(Event::Baseline { check: baseline, time_ms: TIMES })
}

impl Progress {
    fn then(mut self, event: Event) -> Self {
        self.apply(&event);
        self
    }

    fn starting_lap(self) -> Self {
        let n = self.lap + 1;
        self.then(Event::LapStarted { n, prompt: String::new() })
    }

    fn after(self, check: Check) -> Self {
        let lap = Lap {
            n: self.lap + 1,
            check,
            changes: Vec::new(),
            kept: Vec::new(),
            denials: Vec::new(),
            usage: Usage::default(),
            cost: Default::default(),
            time_ms: Times { maker: 30, ..TIMES },
        };
        self.starting_lap().then(Event::Lap(lap))
    }

    fn outcome(&self, limits: Limits) -> Option<Outcome> {
        match self.next(limits) {
            Step::Lap(_) => None,
            Step::End(outcome, _) => Some(outcome),
        }
    }
}

fn ended(name: &str, outcome: Outcome) -> Event {
    let (detail, kept) = (None, Vec::new());
    Event::TaskEnded(TaskResult { name: name.into(), outcome, detail, laps: 1, kept })
}

#[test]
fn a_tree_that_has_failed_gets_no_second_try() {
    let progress = from(red("base")).after(red("one")).after(failure("two", Reason::Judge));
    let progress = progress.after(failure("unchecked", Reason::Setup));
    for tree in ["base", "one", "two"] {
        assert!(progress.has_judged(tree) && progress.awaits_maker(tree), "{tree}");
    }
    assert!(!progress.has_judged("unchecked") && !progress.awaits_maker("unchecked"));
    assert!(!progress.after(check_of("good", &[(Target, Pass)])).awaits_maker("good"));
    assert!(from(red("base")).after(red("one")).awaits_maker("one"));
}

#[test]
fn advice_leaves_its_tree_unjudged_for_the_maker_and_is_no_stall() {
    let progress = from(red("base")).after(red("one")).after(failure("two", Reason::Advice));
    assert!(progress.awaits_maker("two") && !progress.has_judged("two"));
    assert!(!progress.awaits_maker("three"));
    assert!(progress.last_failure.is_none() && from(red("base")).last_failure.is_some());
    assert_eq!(progress.next(LIMITS), Step::Lap(3));
}

#[test]
fn the_baseline_is_only_ever_a_check_before_the_laps() {
    let green = || check_of("t", &[(Target, Pass)]);
    let again = || Event::Baseline { check: red("two"), time_ms: TIMES };
    let resumed = from(green()).after(red("one")).then(again());
    assert_eq!(resumed.baseline, Some(green().gates));
    let second = from(green()).then(Event::TaskStarted(Some("second".into()))).then(again());
    assert_eq!((second.baseline, second.first_baseline), (Some(red("two").gates), green().gates));
}

#[test]
fn some_turns_fail_with_no_gate_run() {
    let progress = from(red("base")).after(failure("advised", Reason::Advice));
    let turn = Turn::blank(Role::Maker, Some(Exit::Code(0)), 0);
    assert_eq!(progress.fault(&turn, "new", true), None);
    assert_eq!(progress.fault(&turn, "base", true), Some(Fault::NoChange));
    assert_eq!(progress.fault(&turn, "base", false), None);
    let blocked = Turn { blocked: Some("why".into()), ..turn };
    assert_eq!(progress.fault(&blocked, "new", true), Some(Fault::Blocked("why".into(), vec![])));
    assert_eq!(progress.fault(&blocked, "advised", true), None, "advice may be refused");
}

#[test]
fn laps_that_get_no_further_escalate_until_a_person_has_looked() {
    let with_tests = |passed| {
        let mut check = red("t");
        check.gates[0].sealed_passed = Some(passed);
        check
    };
    let stalled = || from(with_tests(1)).after(with_tests(1));
    assert_eq!(stalled().next(LIMITS), Step::Lap(2));
    assert_eq!(stalled().after(with_tests(2)).after(with_tests(2)).outcome(LIMITS), None);
    let more_gates = check_of("t", &[(Target, Fail), (Target, Pass), (Guard, Pass)]);
    assert_eq!(stalled().after(more_gates).outcome(LIMITS), None);

    let stuck = stalled().after(with_tests(0));
    assert_eq!(stuck.outcome(Limits { laps: 2, ..LIMITS }), Some(Outcome::Escalated));
    let resumed = Event::Resumed { note: None, limits: LIMITS, gates: vec![], tier: Tier::Full };
    assert_eq!(stuck.then(resumed).next(LIMITS), Step::Lap(3));
}

#[test]
fn some_laps_end_the_run_whatever_the_limits() {
    let tampered = Check { verdict: Verdict::Tampered, ..failure("t", Reason::Tampered) };
    for (check, outcome) in [
        (tampered, Some(Outcome::Tampered)),
        (failure("t", Reason::Tampered), None),
        (failure("t", Reason::Blocked), Some(Outcome::Blocked)),
        (failure("t", Reason::JudgeError), Some(Outcome::Escalated)),
        (failure("t", Reason::Unverified), Some(Outcome::Unverified)),
    ] {
        assert_eq!(from(red("base")).after(check).outcome(LIMITS), outcome);
    }
    let unheard = from(failure("t", Reason::JudgeError));
    assert_eq!(unheard.outcome(LIMITS), Some(Outcome::Escalated));
    assert!(!unheard.is_makers_failure() && !from(red("t")).starting_lap().is_makers_failure());
    assert!(from(red("t")).is_makers_failure());
}

#[test]
fn a_run_halts_at_its_limit_of_laps_time_or_money() {
    let call = Event::Call(Call {
        role: Role::Maker,
        usage: vec![Usage { cost_usd: Some(1.5), ..Usage::default() }],
        figures: checkjail_model::Figures::Reported,
        is_cut_off: false,
        duration_ms: 0,
        first_output_ms: None,
        busy: None,
        wait_ms: 0,
    });
    let progress = from(red("base")).then(call.clone()).then(call).after(red("one"));
    let time = |ms| Limits { time_ms: Some(ms), ..LIMITS };
    let money = |usd| Limits { cost_usd: Some(usd), ..LIMITS };
    for (spent, left) in [(time(200), time(201)), (money(3.0), money(3.1))] {
        assert_eq!(
            (progress.outcome(spent), progress.outcome(left)),
            (Some(Outcome::Halted), None)
        );
        assert!(progress.is_out_of_budget(spent) && !progress.is_out_of_budget(left));
    }
    assert_eq!(progress.outcome(Limits { laps: 1, ..LIMITS }), Some(Outcome::Halted));

    let open = progress.starting_lap();
    assert_eq!(open.next(LIMITS), Step::Lap(2), "a lap that was cut off is run again");
    let has_room = |limits| open.has_room_after_lap(limits, 50);
    assert_eq!([2, 3].map(|laps| has_room(Limits { laps, ..LIMITS })), [false, true]);
    assert_eq!([250, 251].map(time).map(has_room), [false, true]);
}

#[test]
fn the_time_of_the_maker_and_the_examiner_is_spent_too() {
    let turn = Turn::blank(Role::Maker, None, 30);
    let progress = from(red("base")).then(Event::Examined(exam())).starting_lap();
    let progress = progress.then(Event::Turn(turn.clone()));
    assert_eq!((progress.spent_ms, progress.open), (100 + 5 + 30, Some(Some(turn))));
}

#[test]
fn each_task_starts_afresh_and_only_a_passed_one_counts_as_done() {
    let progress = from(red("base")).after(red("one")).after(red("two"));
    let progress = progress.then(ended("first", Outcome::Escalated));
    let progress = progress.then(Event::TaskStarted(Some("second".into())));
    assert!(!progress.has_lap() && !progress.has_judged("one"));
    assert_eq!(progress.next(Limits { laps: 1, ..LIMITS }), Step::Lap(3));
    let progress = progress.after(red("three")).then(ended("second", Outcome::Passed));
    assert!(progress.has_lap());
    assert_eq!((progress.laps_of_task(), progress.passed_tasks), (1, vec!["second".into()]));
}
