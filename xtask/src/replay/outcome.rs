//! What came of a commit, and the counts.

use std::fmt;

use checkjail_model::text;
use serde_json::Value;

pub enum Outcome {
    /// With the run's evidence.
    Passed(String),
    Review(String),
    Blocked(String),
    /// The lap failed only because no new test proves the change.
    Unproven,
    /// The maker never started, as when the parent's own tests fail on this machine.
    NotRun(String),
}

impl Outcome {
    /// Reads what `run --json` printed. `None` if no lap ran.
    pub fn read(json: &[u8]) -> Option<Self> {
        let run: Value = serde_json::from_slice(json).ok()?;
        let lap = run["laps"].as_array()?.last()?;
        Some(match run["outcome"].as_str()? {
            "passed" => Self::Passed(words(&run["evidence"])),
            "review" => Self::Review(review_reason(&lap["drafts"])),
            _ if lap["reason"] == "unproven" => Self::Unproven,
            _ => {
                let mut gates = lap["gates"].as_array().into_iter().flatten();
                let failure = gates
                    .find_map(|gate| gate.get("first_failing_line").filter(|it| it.is_string()));
                let causes = [&lap["reason"], &lap["detail"], &lap["denials"][0]["path"]];
                let causes = causes.into_iter().chain(failure).filter(|cause| !cause.is_null());
                Self::Blocked(causes.map(words).collect::<Vec<_>>().join(": "))
            }
        })
    }
}

/// The first objection, and the first sealed test that the change breaks.
fn review_reason(drafts: &Value) -> String {
    let files = drafts["files"].as_array().into_iter().flatten();
    let mut objections = files.filter(|file| file["objection"].is_string());
    let first = objections
        .next()
        .map(|file| format!("{}: {}", words(&file["path"]), words(&file["objection"])));
    let others = Some(objections.count()).filter(|&count| count > 0);
    let broken = drafts["broken"].get(0).map(|broken| {
        format!("breaks {}", words(broken["tests"].get(0).unwrap_or(&broken["gate"])))
    });
    let parts = [first, others.map(|count| format!("and {count} more")), broken];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// A value on one line.
fn words(value: &Value) -> String {
    match value {
        Value::String(string) => text::line(string).into_owned(),
        other => other.to_string(),
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Passed(evidence) => write!(f, "passed   {evidence}"),
            Self::Review(reason) => write!(f, "review   {reason}"),
            Self::Blocked(reason) => write!(f, "blocked  {reason}"),
            Self::Unproven => write!(f, "blocked  unproven"),
            Self::NotRun(reason) => write!(f, "not run  {reason}"),
        }
    }
}

#[derive(Default)]
pub struct Tally {
    passed: usize,
    review: usize,
    blocked: usize,
    not_run: usize,
}

impl Tally {
    pub fn add(&mut self, outcome: &Outcome) {
        *match outcome {
            Outcome::Passed(_) => &mut self.passed,
            Outcome::Review(_) => &mut self.review,
            Outcome::Blocked(_) | Outcome::Unproven => &mut self.blocked,
            Outcome::NotRun(_) => &mut self.not_run,
        } += 1;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.passed + self.review + self.blocked + self.not_run;
        let share = |count| format!("{count} ({:.1}%)", 100.0 * count as f64 / all.max(1) as f64);
        let [passed, review, blocked] = [self.passed, self.review, self.blocked].map(share);
        write!(f, "of {all} commits, passed {passed}, review {review}, blocked {blocked}")?;
        if self.not_run > 0 { write!(f, ", not run {}", share(self.not_run)) } else { Ok(()) }
    }
}
