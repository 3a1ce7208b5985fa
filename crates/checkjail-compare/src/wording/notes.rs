//! What a reader must know before trusting the figures.

use checkjail_model::Cost;
use checkjail_model::text::{count, some_of};
use jiff::Timestamp;

use super::{dollars, signed};
use crate::analysis::{Arm, Bound, MadeUnder};
use crate::seal::{Amendment, Change};
use crate::{Pair, Report};

/// Below this many tasks, a percentile interval holds the truth much less often than it says.
const FEW_TASKS: usize = 10;

impl Report {
    /// Where the results aren't those of the sealed plan, each run once.
    pub fn warnings(&self) -> Vec<String> {
        let coverage = &self.coverage;
        let mut warnings: Vec<String> = Vec::new();
        let left_out = coverage.left_out.iter();
        warnings
            .extend(left_out.map(|it| format!("The task {} is left out: {}", it.task, it.reason)));
        if coverage.missing_runs > 0 {
            let first = coverage.missing.iter().take(5).map(|it| {
                let run = it.run.map(|run| format!(", run {run}")).unwrap_or_default();
                format!("({} on {}{run})", it.arm, it.task)
            });
            let more = if coverage.missing_runs > 5 { ", …" } else { "" };
            let runs = count(coverage.missing_runs, "run");
            warnings.push(format!("{runs} missing: {}{more}.", some_of(first, 5)));
        }
        if coverage.surplus_runs > 0 {
            let runs = count(coverage.surplus_runs, "run");
            warnings.push(format!("{runs} more than the plan's `runs`, and counted all the same."));
        }
        if !coverage.doubled.is_empty() {
            let runs = count(coverage.doubled.len(), "run");
            let keys = some_of(coverage.doubled.iter().map(|key| format!("({key})")), 5);
            warnings.push(format!("{runs} doubled, and counted once: {keys}."));
        }
        let unscored =
            self.by_arm(|arm| (arm.missing_scores > 0).then(|| arm.missing_scores.to_string()));
        warnings.extend(unscored.map(|arms| {
            let total = count(self.arms.iter().map(|arm| arm.missing_scores).sum(), "score");
            format!("{total} missing, and left out of the means: {arms}.")
        }));
        let untraced = self.by_arm(|arm| {
            (arm.missing_trajectory_scores > 0).then(|| arm.missing_trajectory_scores.to_string())
        });
        warnings.extend(
            untraced.map(|arms| {
                format!("Trajectory scores missing, and left out of the means: {arms}.")
            }),
        );
        let (same, other): (Vec<_>, Vec<_>) = coverage.plans.iter().partition(|it| it.same_keys);
        let list = |plans: Vec<&MadeUnder>| {
            some_of(
                plans.iter().map(|it| format!("{} under {}", count(it.runs, "run"), it.plan)),
                5,
            )
        };
        if !other.is_empty() {
            warnings.push(format!("Made under another plan than this one: {}.", list(other)));
        }
        if same.len() > 1 {
            warnings.push(format!("Made with differing tasks or programs: {}.", list(same)));
        }
        warnings.extend(self.history.amendments.iter().map(Amendment::sentence));
        warnings
    }

    /// How to read the figures.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = Vec::new();
        let open = self.pairs.iter().filter_map(|pair| {
            let [low, high] = pair.score_ci.filter(|[low, high]| *low <= 0.0 && 0.0 <= *high)?;
            Some(format!(
                "{} − {} may lie from {} to {}",
                pair.a,
                pair.b,
                signed(low),
                signed(high)
            ))
        });
        let open = some_of(open, 6);
        if !open.is_empty() {
            notes.push(format!(
                "An interval that holds 0 doesn't show that two arms are alike: {open}."
            ));
        }
        match self.pairs.iter().map(|pair| pair.tasks).filter(|tasks| *tasks > 0).min() {
            Some(1) => notes.push("Intervals resample tasks, so a pair with one task has none.".into()),
            Some(tasks @ ..FEW_TASKS) => notes.push(format!(
                "With only {tasks} tasks to resample, the intervals are too narrow. Add tasks rather than runs."
            )),
            _ => {}
        }
        if self.arms.iter().any(|arm| arm.cost.usd.is_some() && !arm.cost.complete) {
            notes.push(
                "A cost with ≥ lacks the usage of some requests, so it is a lower bound.".into(),
            );
        }
        notes.extend(self.pairs.iter().filter_map(Pair::bound_note));
        if self.arms.iter().any(|arm| arm.trajectory_score.is_some()) {
            notes.push(
                "The trajectory is the score at delivery, or else at the first stop. The rise from \
                 it includes ordinary completion, and is no repair effect."
                    .into(),
            );
        }
        let grading = self.by_arm(|arm| arm.grading_cost.usd.map(|_| dollars(arm.grading_cost)));
        notes.extend(
            grading.map(|arms| format!("Grading cost in all, apart from the above: {arms}.")),
        );
        let failed = self.by_arm(|arm| {
            let cost = dollars(Cost { usd: arm.failed_cost_usd, complete: false });
            (arm.failed_attempts > 0).then(|| format!("{} (cost {cost})", arm.failed_attempts))
        });
        notes.extend(failed.map(|arms| format!("Failed attempts, apart from the above: {arms}.")));
        notes.push(match self.history.sealed {
            Some(time) => format!("The plan was sealed at {}, before the first run.", moment(time)),
            None => "This machine has no seal of the plan from before the results.".into(),
        });
        notes
    }

    /// `early 2, stop 1`, if any arm has something to say.
    fn by_arm(&self, say: impl Fn(&Arm) -> Option<String>) -> Option<String> {
        let said = self.arms.iter().filter_map(|arm| Some(format!("{} {}", arm.name, say(arm)?)));
        said.reduce(|list, next| format!("{list}, {next}"))
    }
}

impl Pair {
    fn bound_note(&self) -> Option<String> {
        let Self { a, b, .. } = self;
        let meaning = match self.cost_ratio.map(|_| self.cost_bound)? {
            Bound::Exact => return None,
            Bound::AtLeast => format!("is a lower bound, as usage is missing for {a}"),
            Bound::AtMost => format!("is an upper bound, as usage is missing for {b}"),
            Bound::Neither => "may be higher or lower, as usage is missing for both".into(),
        };
        Some(format!("The cost ratio {a} ÷ {b} {meaning}."))
    }
}

impl Amendment {
    fn sentence(&self) -> String {
        let when = match self.results {
            0 => "before any result".into(),
            results => format!("when {} existed", count(results, "result")),
        };
        let changes = self.changes.iter().map(|Change { part, from, to }| match (from, to) {
            (Some(from), Some(to)) => format!("{part} from `{from}` to `{to}`"),
            (None, _) => format!("{part} added"),
            (_, None) => format!("{part} removed"),
        });
        format!("Amendment at {}, {when}: {}.", moment(self.time), some_of(changes, 10))
    }
}

fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
