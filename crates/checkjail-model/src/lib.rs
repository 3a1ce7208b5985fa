//! The words that the crates of checkjail share: roles, paths and their classes, plans, events.
//!
//! Internal to checkjail; its API may change in any release. This crate does no I/O.

/// Declares an enum whose variants are spelled the same way in JSON, TOML, flags and messages.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)+ }

        impl $name {
            /// Every variant, in order of declaration.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The public spelling.
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.word())
            }
        }
    };
}

mod access;
mod api;
mod class;
mod draft;
mod event;
mod exam;
mod gate;
mod graded;
mod guard;
pub mod hosts;
mod mask;
mod path;
mod pattern;
mod plan;
mod probe;
mod race;
mod result;
pub mod text;
mod usage;

pub use access::{Access, Decision, Denial, Op, Process, Role};
pub use api::Api;
pub use class::{BadPattern, Class, Classifier, Marks};
pub use draft::{Broken, DiffSize, Draft, Drafted, EditMode, Work};
pub use event::{Audited, Call, Ending, Event, Kind, Limits, Stage, Start, Turn};
pub use exam::{Delivery, Exam, ExamCheck, Examination, Grade, Graded, Occasion, Sitting};
pub use gate::{
    Counts, Exit, Gate, GateKind, GateReason, GateResult, GateStatus, ReportFormat, Resource, Skip,
};
pub use graded::{Choice, Improvement, Iteration, Proposal, Refusal, Scored, TaskResult, Vote};
pub use guard::{Guard, Layout, Rights};
pub use mask::Mask;
pub use path::{OsText, RelPath};
pub use pattern::{List, Pattern, Rules};
pub use plan::{Audit, Door, Grant, Keeper, Layer, Network, Plan, Resources, StandIns, Tier, View};
pub use probe::{Finding, Line, Probe, Probed, Unrun};
pub use race::{Attempt, CrossCheck, attempt_id, race_of};
pub use result::{
    Change, ChangeKind, Check, Dependency, Evidence, Holdout, Kept, Lap, Outcome, Reason, Tamper,
    Verdict,
};
pub use usage::{Cost, Figures, Requests, Times, Usage};

/// The `schema` field of every JSON document.
pub const SCHEMA: u32 = 1;
