//! The examiner's checks, and what became of them.

use serde::{Deserialize, Serialize};

use crate::{Event, RelPath};

words! {
    /// When the failures of the examiner's checks reach the maker.
    Delivery {
        /// In one more lap, after it first stops.
        Stop = "stop",
        /// While it works, through its after-tool hook.
        Early = "early",
    }
}

words! {
    /// How one of the examiner's checks ended.
    Grade {
        /// It exited 0.
        Pass = "pass",
        /// It exited 1.
        Fail = "fail",
        /// It ended in any other way, and so says nothing about the work.
        Error = "error",
    }
}

words! {
    /// Why the checks were run.
    Occasion {
        /// To see how the untouched tree does.
        Baseline = "baseline",
        /// The maker wrote, and every file that they need is there.
        Early = "early",
        /// The maker stopped for the first time.
        Stop = "stop",
        /// They are binding, and the gates ran.
        Gate = "gate",
        /// For the record, when the run was over.
        End = "end",
    }
}

/// What the examiner wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exam {
    /// When failures reach the maker.
    pub delivery: Delivery,
    /// Whether the checks are gates.
    pub binding: bool,
    /// The hash of the folder that holds them.
    pub seal: String,
    /// The checks, by name.
    pub checks: Vec<ExamCheck>,
    /// What went wrong with the examiner.
    pub error: Option<String>,
    /// How long it took.
    pub duration_ms: u64,
}

/// One executable of the examiner's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExamCheck {
    /// The name of its file.
    pub name: String,
    /// It says nothing until these exist.
    pub needs: Vec<RelPath>,
}

/// One run of the checks, on one tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sitting {
    /// Why the checks were run.
    pub occasion: Occasion,
    /// 0 before the first lap.
    pub lap: u32,
    /// The hash of the tree.
    pub tree: String,
    /// In order. An early sitting ends at its first error.
    pub results: Vec<Graded>,
}

/// What one check showed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Graded {
    /// The check.
    pub name: String,
    /// How it ended.
    pub status: Grade,
    /// Its exit status, unless it was stopped or never started.
    pub exit_code: Option<i32>,
    /// What it printed, unless it passed. Only a failure's is shown to the maker.
    pub message: String,
    /// The first of the files that it changed or left, which are neither scratch nor ignored.
    pub wrote: Vec<RelPath>,
    /// How long it ran.
    pub duration_ms: u64,
}

impl Sitting {
    /// The results with this status.
    pub fn with(&self, status: Grade) -> impl Iterator<Item = &Graded> {
        self.results.iter().filter(move |result| result.status == status)
    }

    /// Whether any check passed or failed.
    pub fn has_news(&self) -> bool {
        self.results.iter().any(|result| result.status != Grade::Error)
    }

    /// How long the checks ran.
    pub fn duration_ms(&self) -> u64 {
        self.results.iter().map(|result| result.duration_ms).sum()
    }
}

/// Where the examiner's part of a run stands: a fold over the journal.
#[derive(Clone, Debug)]
pub struct Examination {
    /// What was written.
    pub exam: Exam,
    /// The sitting that took place at the planned moment.
    pub planned: Option<Sitting>,
    /// Whether the maker has been told of each failure in that sitting.
    pub is_delivered: bool,
    /// The latest sitting.
    pub latest: Option<Sitting>,
}

impl Examination {
    /// Takes in the next event.
    pub fn apply(state: &mut Option<Self>, event: &Event) {
        match (event, state.as_mut()) {
            (Event::Examined(exam), _) => {
                *state = Some(Self {
                    exam: exam.clone(),
                    planned: None,
                    is_delivered: false,
                    latest: None,
                });
            }
            (Event::Sat(sitting), Some(this)) => {
                let has = |status: Grade| sitting.with(status).next().is_some();
                match sitting.occasion {
                    Occasion::Early if !has(Grade::Error) => {
                        (this.planned, this.is_delivered) = (Some(sitting.clone()), true);
                    }
                    Occasion::Stop => {
                        (this.planned, this.is_delivered) =
                            (Some(sitting.clone()), has(Grade::Pass) && !has(Grade::Fail));
                    }
                    _ => {}
                }
                this.latest = Some(sitting.clone());
            }
            (Event::LapStarted { n, .. }, Some(this)) => {
                this.is_delivered |= this
                    .planned
                    .as_ref()
                    .is_some_and(|sitting| sitting.lap < *n && sitting.has_news());
            }
            _ => {}
        }
    }

    /// Whether there are checks that wait for this moment.
    pub fn awaits(&self, delivery: Delivery) -> bool {
        self.exam.delivery == delivery && self.planned.is_none() && !self.exam.checks.is_empty()
    }

    /// The planned sitting, and the latest if that is another.
    pub fn sittings(&self) -> impl Iterator<Item = &Sitting> {
        self.planned.iter().chain(self.latest.iter().filter(|_| self.latest != self.planned))
    }

    /// The failures that the maker was shown.
    pub fn shown(&self) -> impl Iterator<Item = &Graded> {
        let delivered = self.planned.iter().filter(|_| self.is_delivered);
        delivered.flat_map(|sitting| sitting.with(Grade::Fail))
    }

    /// How many of those passed when they last ran.
    pub fn shown_passed(&self) -> usize {
        let passed = self.latest.iter().flat_map(|sitting| sitting.with(Grade::Pass));
        passed.filter(|passed| self.shown().any(|shown| shown.name == passed.name)).count()
    }
}
