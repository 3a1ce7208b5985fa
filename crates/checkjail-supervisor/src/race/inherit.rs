//! Starting a journal with what a race found before any maker ran.

use std::path::PathBuf;

use checkjail_model::Event;
use checkjail_tree::files;

use crate::error::Result;
use crate::exam;
use crate::services::Services;

/// Records the seal, the baseline and the examiner's checks of `race` as this command's own.
pub(crate) fn inherit(services: &Services<'_>, race: &str) -> Result<()> {
    let journals = services.state.journals();
    let mut events: Vec<Event> = Vec::new();
    for record in journals.skim(race)? {
        match record?.event {
            Event::Attempt(_) => break,
            // The race has counted the time that these took.
            Event::Baseline { check, .. } => {
                events.retain(|earlier| !matches!(earlier, Event::Baseline { .. }));
                events.push(Event::Baseline { check, time_ms: Default::default() });
            }
            event @ (Event::Sealed { .. } | Event::Examined(_) | Event::Sat(_)) => {
                events.push(event)
            }
            _ => {}
        }
    }
    let checks: PathBuf = journals.folder(race).join(exam::FOLDER);
    if checks.exists() {
        files::copy_all(&checks, &services.recorder.file(exam::FOLDER)?)?;
    }
    Ok(events.iter().try_for_each(|event| services.recorder.record_unseen(event).map(drop))?)
}
