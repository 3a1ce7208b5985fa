//! What a run leaves behind for `--resume`: its flags, and its journal.

use std::io;
use std::path::Path;

use checkjail_model::{Event, Kind, Mask, OsText, Outcome, RelPath};
use checkjail_policy::{Flags, Policy};
use checkjail_record::journal::{Journals, Record};
use checkjail_verdict::Progress;
use jiff::Timestamp;

use crate::context::Context;
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;
use crate::state::Stored;

const FLAGS: Stored = Stored {
    name: "flags.json",
    version: 0,
    remedy: "this run can't be resumed, but its work is on disk: start a new one with `checkjail run`",
};

/// The latest run that got past its baseline or was cut off, unless that run is over for good.
pub(crate) fn resumable(journals: &Journals) -> io::Result<std::result::Result<String, Refusal>> {
    for run in journals.list()?.into_iter().rev() {
        // A `run` stores its flags before its first record. Others do only if they leave drafts.
        if !journals.folder(&run).join(FLAGS.name).exists() || journals.read(&run)?.next().is_none()
        {
            continue;
        }
        let summary = match journals.summary(&run) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return Ok(Err(Refusal::DamagedJournal(run, error)));
            }
            other => other?,
        };
        match summary.ending.and_then(|ending| ending.outcome) {
            Some(Outcome::DryRun | Outcome::Refused | Outcome::Tampered)
                if summary.laps.is_empty() && summary.attempts.is_empty() => {}
            Some(outcome @ (Outcome::Passed | Outcome::Unverified)) => {
                return Ok(Err(Refusal::AlreadyEnded(run, outcome)));
            }
            _ if summary.start.kind == Kind::Run => return Ok(Ok(run)),
            _ => {}
        }
    }
    Ok(Err(Refusal::NeverStarted))
}

pub(crate) fn store_flags(Services { policy, recorder, .. }: &Services<'_>) -> Result<()> {
    let masked: Flags = map_texts(policy.flags.clone(), |text| policy.mask.bytes(text));
    Ok(FLAGS.write(&recorder.file("")?, &masked)?)
}

/// The flags that a run was started with, with their secrets back in them.
pub(crate) fn stored_flags(context: &Context, run: &str) -> Result<Flags> {
    let journals: Journals = context.journals();
    let mut flags: Flags = FLAGS.read(&journals.folder(run))?.unwrap_or_default();
    // The project's folder may have been renamed since.
    if let Some(Ok(Record { event: Event::Started(start), .. })) = journals.read(run)?.next() {
        for path in [&mut flags.config, &mut flags.task_file].into_iter().flatten() {
            let inside: Option<RelPath> = RelPath::below(&start.workspace, path as &Path);
            *path = inside.map_or(path.clone(), |inside| context.workspace.join(inside).into());
        }
    }
    let policy = Policy::load(&context.workspace, context.host.clone(), flags.clone())?;
    Ok(map_texts(flags, |text| policy.mask.unmask(text)))
}

/// The same, with the limits and the maker that are `given` now.
pub(crate) fn flags_to_resume(context: &Context, run: &str, given: Flags) -> Result<Flags> {
    let flags: Flags = stored_flags(context, run)?.resumed_with(given)?;
    match Mask::variable_in(&serde_json::to_string(&flags)?) {
        Some(name) => Err(Refusal::VariableUnset(name.into()).into()),
        None => Ok(flags),
    }
}

/// Changes the flags that may hold the value of a passed variable.
fn map_texts(mut flags: Flags, change: impl Fn(&[u8]) -> Vec<u8>) -> Flags {
    flags.command.iter_mut().for_each(|word| *word = OsText::from_bytes(change(word.bytes())));
    for text in flags.gates.iter_mut().chain(&mut flags.guards).chain(&mut flags.task) {
        *text = String::from_utf8_lossy(&change(text.as_bytes())).into_owned();
    }
    flags
}

/// What a run's journal says of where it stood.
#[derive(Default)]
pub(crate) struct Past {
    /// The id of the seal that it was last held to.
    pub(crate) seal: Option<String>,
    /// How long the last lap's maker was seen to run.
    pub(super) turn_ms: u64,
}

impl Past {
    /// Goes on with the journal of `run`, and records that it is resumed.
    pub(crate) async fn take_up(
        services: &Services<'_>,
        run: &str,
        note: Option<String>,
    ) -> Result<Self> {
        let Services { policy, state, sandbox, recorder, .. } = services;
        let (journals, tier) = (state.journals(), sandbox.tier().await?);
        let (past, progress) = Self::read(&journals, run)?;
        recorder.attach(journals.reopen(run)?, journals.folder(run), progress);
        let (limits, gates) = (policy.limits, services.gates());
        recorder.record(&Event::Resumed { note, limits, gates, tier })?;
        Ok(past)
    }

    fn read(journals: &Journals, run: &str) -> io::Result<(Self, Progress)> {
        let (mut past, mut progress, mut lap_started) = <(Self, Progress, Timestamp)>::default();
        for record in journals.read(run)? {
            let Record { time, event, .. } = record?;
            progress.apply(&event);
            match event {
                Event::Sealed { seal, .. } => past.seal = Some(seal),
                Event::LapStarted { .. } => (lap_started, past.turn_ms) = (time, 0),
                Event::Access(_) | Event::Running { .. } => {
                    past.turn_ms =
                        u64::try_from(time.duration_since(lap_started).as_millis()).unwrap_or(0)
                }
                _ => {}
            }
        }
        Ok((past, progress))
    }
}
