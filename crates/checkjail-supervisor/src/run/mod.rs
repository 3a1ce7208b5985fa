//! A run: the baseline, then laps until a check passes or a rule ends it.

mod focus;
mod laps;
mod preflight;
mod stored;

pub(crate) use self::laps::{Run, ending};
pub(crate) use self::preflight::{check_examiner, check_maker, check_run};
pub(crate) use self::stored::{Past, flags_to_resume, resumable, store_flags, stored_flags};
