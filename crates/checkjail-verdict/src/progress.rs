//! Where a run stands. It is a fold over the journal, so a resumed run stands where it stood.

use std::collections::HashSet;

use checkjail_model::{
    Broken, Check, Event, Evidence, Examination, Finding, GateResult, Lap, Limits, Outcome, Reason,
    Turn, Verdict, text,
};

use crate::check::Fault;
use crate::evidence::is_finished;

/// What the loop does next.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Starts this lap.
    Lap(u32),
    /// Ends, and says why.
    End(Outcome, String),
}

/// How far a tree got: gates passed, and sealed tests passed.
#[derive(Clone, Copy, Debug, Default)]
struct Score {
    gates: usize,
    tests: usize,
}

/// Where a run stands, worked out from its journal's events.
#[derive(Debug, Default)]
pub struct Progress {
    /// The number of the last lap that started.
    pub lap: u32,
    /// Set until that lap has its verdict: the maker's turn, once that has ended.
    pub open: Option<Option<Turn>>,
    /// The time that all checks and laps have taken.
    pub spent_ms: u64,
    /// The dollars that are known to be spent.
    pub spent_usd: f64,
    /// The parts of the latest lap's cost.
    pub lap_costs: Vec<Option<f64>>,
    /// Where the examiner's checks stand, once they are written.
    pub examination: Option<Examination>,
    pub(crate) last_lap: Option<Lap>,
    /// The last check in which something ran and failed, and the lap that it belongs to.
    pub(crate) last_failure: Option<(u32, Check)>,
    pub(crate) note: Option<String>,

    /// The task that is being worked on, if there are several.
    pub task: Option<String>,
    /// Those that have passed, or wait for a review.
    pub passed_tasks: Vec<String>,
    /// How many laps the tasks before it had.
    earlier_laps: u32,
    /// The gates' results before the first lap of the current task.
    pub baseline: Option<Vec<GateResult>>,
    /// The gates' results before the first lap of the whole run.
    pub first_baseline: Vec<GateResult>,
    /// The strongest evidence that a lap has passed on.
    pub evidence: Option<Evidence>,
    /// What the latest review found broken, while its drafts wait for a person.
    pub excused: Vec<Broken>,
    /// Whether the latest turn fell short of its own end.
    pub is_turn_unfinished: bool,
    /// The latest lap of the current task that got further than every check before it.
    pub best_lap: Option<u32>,
    /// All that the probes have found.
    pub suspected: Vec<Finding>,
    /// Whether they have found anything in the current task.
    pub is_task_suspected: bool,
    /// What they found in tasks that ended in a review.
    pub standing: Vec<Finding>,
    lacks_vote: bool,
    judged: HashSet<String>,
    best: Score,
    stalled: u32,
    /// Why the last lap ends the run, whatever the limits.
    stop: Option<(Outcome, String)>,
}

impl Progress {
    /// Takes in the next event.
    pub fn apply(&mut self, event: &Event) {
        Examination::apply(&mut self.examination, event);
        match event {
            Event::Baseline { check, time_ms } => {
                self.spent_ms += time_ms.total();
                if !self.has_lap() {
                    self.baseline = Some(check.gates.clone());
                }
                if self.lap == 0 && self.task.is_none() && self.passed_tasks.is_empty() {
                    self.first_baseline.clone_from(&check.gates);
                }
                self.lap_costs.clear();
                self.record(check);
                match check.reason {
                    Some(Reason::JudgeError) => {
                        self.stop =
                            Some((Outcome::Escalated, check.detail.clone().unwrap_or_default()))
                    }
                    Some(Reason::Unfinished) => {}
                    _ => drop(self.judged.insert(check.work().into())),
                }
            }
            Event::Examined(exam) => {
                self.spent_ms += exam.duration_ms;
                self.lap_costs.clear();
            }
            Event::TaskStarted(task) => {
                (self.task, self.earlier_laps, self.open) = (task.clone(), self.lap, None);
                (self.last_lap, self.last_failure, self.stop) = (None, None, None);
                (self.best, self.stalled, self.baseline) = (Score::default(), 0, None);
                (self.is_turn_unfinished, self.is_task_suspected, self.best_lap) =
                    Default::default();
                self.judged.clear();
            }
            Event::TaskEnded(result) => {
                (self.task, self.note) = (None, None);
                let is_done = matches!(result.outcome, Outcome::Passed | Outcome::Review);
                let last = self.last_lap.iter().filter(|_| result.outcome == Outcome::Review);
                self.standing.extend(last.flat_map(|lap| lap.check.findings()).cloned());
                self.passed_tasks.extend(is_done.then(|| result.name.clone()));
            }
            Event::LapStarted { n, .. } => (self.lap, self.open) = (*n, Some(None)),
            Event::Turn(turn) => {
                self.spent_ms += turn.duration_ms;
                self.is_turn_unfinished = !is_finished(turn);
                self.open = self.open.take().map(|_| Some(turn.clone()));
            }
            Event::Call(call) => {
                self.spent_usd += call.costs().flatten().sum::<f64>();
                self.lap_costs.extend(call.costs());
            }
            Event::Lap(lap) => self.end_lap(lap),
            // A person has looked, so the count starts again.
            Event::Resumed { note, .. } => {
                (self.note, self.stalled, self.stop) = (note.clone(), 0, None)
            }
            _ => {}
        }
    }

    fn end_lap(&mut self, lap: &Lap) {
        let check = &lap.check;
        self.open = None;
        self.lap_costs.clear();
        self.spent_ms += lap.time_ms.total() - lap.time_ms.maker;
        if check.reason.is_none_or(is_final) {
            self.judged.insert(check.work().into());
        }
        let new = check.findings().iter().filter(|finding| !self.suspected.contains(finding));
        self.suspected.extend(new.cloned().collect::<Vec<Finding>>());
        self.is_task_suspected |= !check.findings().is_empty();
        let is_further: bool = self.record(check);
        self.best_lap = is_further.then_some(lap.n).or(self.best_lap);
        let has_stalled = !is_further && check.reason != Some(Reason::Advice);
        self.stalled = if has_stalled { self.stalled + 1 } else { 0 };
        let detail = || check.detail.clone().unwrap_or_default();
        self.stop = match (check.verdict, check.reason) {
            (Verdict::Tampered, _) => {
                Some((Outcome::Tampered, "the seal was broken from outside the jail".into()))
            }
            (_, Some(Reason::Blocked)) => Some((Outcome::Blocked, detail())),
            (_, Some(Reason::JudgeError)) => Some((Outcome::Escalated, detail())),
            (_, Some(Reason::Unverified)) => Some((Outcome::Unverified, detail())),
            _ => None,
        };
        self.last_lap = Some(lap.clone());
    }

    /// Whether this check got further than every one before it.
    fn record(&mut self, check: &Check) -> bool {
        self.evidence =
            self.evidence.into_iter().chain(check.evidence.filter(|_| self.has_lap())).min();
        if check.evidence.is_some() {
            self.excused = check.drafts.iter().flat_map(|drafts| drafts.broken.clone()).collect();
        }
        if check.reason.is_some_and(|reason| is_final(reason) || reason == Reason::Setup) {
            self.last_failure = Some((self.lap, check.clone()));
        }
        if check.reason == Some(Reason::Advice) {
            self.last_failure = None;
        }
        self.lacks_vote = check.reason == Some(Reason::JudgeError);
        let results = || check.gates.iter().chain(check.drafted_gates());
        let gates: usize = results().filter(|gate| gate.passed()).count();
        let tests: usize = results().filter_map(|gate| gate.sealed_passed).sum();
        let is_further = gates > self.best.gates || tests > self.best.tests;
        self.best = Score { gates: gates.max(self.best.gates), tests: tests.max(self.best.tests) };
        is_further
    }

    /// How many laps have a verdict. One that was cut off before it changed anything is run again.
    pub(crate) fn laps_done(&self) -> u32 {
        self.lap - u32::from(self.open.is_some())
    }

    /// How many of those belong to the current task.
    pub fn laps_of_task(&self) -> u32 {
        self.laps_done() - self.earlier_laps
    }

    /// Whether a lap of the current task has started.
    pub fn has_lap(&self) -> bool {
        self.lap > self.earlier_laps
    }

    /// Whether the task is stuck on its maker's work, rather than on a judge or a busy model.
    pub fn is_makers_failure(&self) -> bool {
        !self.lacks_vote && self.open.is_none()
    }

    /// Whether the run's time or money is spent, which no further task can mend.
    pub fn is_out_of_budget(&self, limits: Limits) -> bool {
        limits.time_ms.is_some_and(|limit| self.spent_ms >= limit)
            || limits.cost_usd.is_some_and(|limit| self.spent_usd >= limit)
    }

    /// Whether the limits allow a lap after the open one, whose check has taken `checking_ms`.
    pub fn has_room_after_lap(&self, limits: Limits, checking_ms: u64) -> bool {
        let time_ms = limits.time_ms.map(|limit| limit.saturating_sub(checking_ms));
        self.laps_of_task() + 1 < limits.laps
            && !self.is_out_of_budget(Limits { time_ms, ..limits })
    }

    /// Why a turn's `work`, which is the hash of its tree and drafts, fails with no gate run.
    /// `has_checks` is whether anything could tell two tries of the same work apart.
    pub fn fault(&self, turn: &Turn, work: &str, has_checks: bool) -> Option<Fault> {
        // Advice is only advice: a maker that refuses it still gets the verdict on its work.
        match turn.blocked.clone().filter(|_| !self.is_deferred(work)) {
            Some(why) => Some(Fault::Blocked(why, turn.undone.clone())),
            None if !turn.undone.is_empty() => Some(Fault::Undone(turn.undone.clone())),
            None => (has_checks && self.has_judged(work)).then_some(Fault::NoChange),
        }
    }

    /// Whether this work is the baseline or has had its verdict. A second try could pass by luck.
    pub(crate) fn has_judged(&self, work: &str) -> bool {
        self.judged.contains(work)
    }

    /// The check of the last lap, if it was of this work.
    fn last_check_of(&self, work: &str) -> Option<&Check> {
        self.last_lap.as_ref().map(|lap| &lap.check).filter(|check| check.work() == work)
    }

    /// Whether advice has put off the verdict on this work.
    fn is_deferred(&self, work: &str) -> bool {
        self.last_check_of(work).is_some_and(|check| check.reason == Some(Reason::Advice))
    }

    /// Whether the last lap passed this very work.
    pub fn has_passed(&self, work: &str) -> bool {
        self.last_check_of(work).is_some_and(|check| check.verdict == Verdict::Pass)
    }

    /// Whether this work waits for a maker: it has failed, advice has put its verdict off, or a
    /// person has answered its review with a note.
    pub fn awaits_maker(&self, work: &str) -> bool {
        let is_sent_back = self.note.is_some()
            && self.last_check_of(work).is_some_and(|check| check.verdict == Verdict::Review);
        is_sent_back || self.is_deferred(work) || (self.has_judged(work) && !self.has_passed(work))
    }

    /// The step after a check that was no pass.
    pub fn next(&self, limits: Limits) -> Step {
        let laps = |n: u32| text::count(n as usize, "lap");
        if let Some((outcome, why)) = &self.stop {
            Step::End(*outcome, why.clone())
        } else if self.stalled >= limits.escalate_after {
            Step::End(Outcome::Escalated, format!("{} in a row got no further", laps(self.stalled)))
        } else if self.laps_of_task() >= limits.laps {
            Step::End(Outcome::Halted, format!("the limit of {} is reached", laps(limits.laps)))
        } else if let Some(limit) = limits.time_ms.filter(|limit| self.spent_ms >= *limit) {
            Step::End(
                Outcome::Halted,
                format!("the time limit of {} is reached", text::millis(limit)),
            )
        } else if let Some(limit) = limits.cost_usd.filter(|limit| self.spent_usd >= *limit) {
            Step::End(Outcome::Halted, format!("the cost limit of ${limit:.2} is reached"))
        } else {
            Step::Lap(self.laps_done() + 1)
        }
    }
}

/// Whether a check that failed so has said all that there is to say of its tree.
fn is_final(reason: Reason) -> bool {
    matches!(reason, Reason::Gate | Reason::Link | Reason::Judge | Reason::Unproven)
}
