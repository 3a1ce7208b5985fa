//! `checkjail run --resume`: going on from whatever the journal holds.

use std::io;
use std::rc::Rc;
use std::time::Instant;

use checkjail_model::{Ending, Event, Kind, OsText, Outcome, Role, text};
use checkjail_policy::{Flags, Policy};
use checkjail_record::journal::{Journals, Record};
use checkjail_tree::Snapshot;
use checkjail_tree::files::{self, Durability};
use checkjail_verdict::Progress;
use jiff::Timestamp;

use super::Finished;
use super::lap::{LAP_TREE, Passed};
use super::run::Pace;
use super::tasks::Voting;
use crate::mask::Mask;
use crate::sealing::Standing;
use crate::session::Session;
use crate::turn::blank_turn;
use crate::{Context, Error, Observer, Result};

const FLAGS_FILE: &str = "flags.json";

/// The latest run that got past its baseline or was cut off, unless that run is over for good.
pub(super) fn resumable(journals: &Journals) -> io::Result<std::result::Result<String, String>> {
    for run in journals.list()?.into_iter().rev() {
        // Only a `run` stores its flags, and it does so before its first record.
        if !journals.folder(&run).join(FLAGS_FILE).exists() || journals.read(&run)?.next().is_none()
        {
            continue;
        }
        let summary = match journals.summary(&run) {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return Ok(Err(format!("in the journal of the latest run, {run}, {error}")));
            }
            other => other?,
        };
        match summary.ending.and_then(|ending| ending.outcome) {
            Some(Outcome::DryRun | Outcome::Refused | Outcome::Tampered)
                if summary.laps.is_empty() => {}
            Some(outcome @ (Outcome::Passed | Outcome::Unverified)) => {
                return Ok(Err(format!("the latest run, {run}, has ended `{outcome}`")));
            }
            _ if summary.start.kind == Kind::Run => return Ok(Ok(run)),
            _ => {}
        }
    }
    Ok(Err("no run was started in this workspace".into()))
}

/// Goes on with the latest run. `given` can raise its limits, or replace its maker.
pub async fn resume(
    context: &Context,
    given: Flags,
    note: Option<String>,
    observer: &dyn Observer,
) -> Result<Finished> {
    let journals = context.journals();
    let run = resumable(&journals)?
        .map_err(|why| Error::Refused(format!("there is nothing to resume: {why}")))?;
    let stored: Flags =
        serde_json::from_slice(&fs_err::read(journals.folder(&run).join(FLAGS_FILE))?)?;
    let mask = Mask::new(
        Policy::load(&context.workspace, context.host.clone(), stored.clone())?.passed_variables(),
    );
    let stored = map_texts(stored, |text| mask.unmask(text));
    let flags = stored.resumed_with(given)?;
    if let Some(name) = Mask::variable_in(&serde_json::to_string(&flags)?) {
        return Err(Error::Refused(format!(
            "this run's command line held the value of a variable, which isn't stored: set ${name} again"
        )));
    }
    let mut session = Session::for_run(context, flags, Pace::Whole, observer)?;
    let tier = session.jails.tier().await?;

    let mut past = Past::default();
    journals.read(&run)?.try_for_each(|record| record.map(|record| past.add(record)))?;
    session.recorder.attach(
        journals.reopen(&run)?,
        journals.folder(&run),
        std::mem::take(&mut past.progress),
    );
    session.store_flags()?;
    let note = note.map(|note| session.mask.text(&note));
    session.recorder.record(&Event::Resumed {
        note,
        limits: session.policy.limits,
        gates: session.gates_for_record(),
        tier,
    })?;
    let result = session.go_on_from(&past).await;
    Ok(Finished { run, ending: session.end_run(result).await, prompt: None })
}

#[derive(Default)]
pub(super) struct Past {
    progress: Progress,
    /// The id of the seal that it was last held to.
    seal: Option<String>,
    lap_started: Timestamp,
    latest: Timestamp,
}

impl Past {
    fn add(&mut self, Record { time, event, .. }: Record) {
        self.progress.apply(&event);
        match event {
            Event::Sealed { seal, .. } => self.seal = Some(seal),
            Event::LapStarted { .. } => (self.lap_started, self.latest) = (time, time),
            Event::Access(_) | Event::Running { .. } => self.latest = time,
            _ => {}
        }
    }
}

impl Session<'_> {
    pub(crate) fn store_flags(&self) -> Result<()> {
        let masked = map_texts(self.policy.flags.clone(), |text| {
            self.mask.os(&OsText::from_bytes(text)).bytes().into()
        });
        let json = serde_json::to_vec(&masked)?;
        Ok(self
            .recorder
            .file(FLAGS_FILE)
            .map_or(Ok(()), |file| files::replace(&file, &json, Durability::Synced))?)
    }

    async fn go_on_from(&mut self, past: &Past) -> Result<Ending> {
        // A run that was killed before it had sealed has started no maker, and begins as it would have.
        let mut standing = match &past.seal {
            Some(id) => self.take_up_seal(id)?,
            None => self.seal_afresh().await?,
        };
        if self.recorder.progress().lap == 0 && self.recorder.progress().passed_tasks.is_empty() {
            self.insist_on_seal(&standing)?;
            self.prepare(&mut standing).await?;
            return self.work(standing, None).await;
        }
        self.work(standing, Some(past)).await
    }

    /// The run's seal, or one made since that protects no less.
    fn take_up_seal(&self, id: &str) -> Result<Standing> {
        let gone = || Error::Refused("the seal of this run is gone; start a new run".into());
        let standing = self.standing()?.ok_or_else(gone)?;
        let seal = &standing.seal;
        if seal.id == id {
            return Ok(standing);
        }
        if let Some(lost) = self.new_rules(seal).first() {
            return Err(Error::Refused(format!(
                "the workspace was sealed anew, and no longer protects `{}` ({}).\n\
                 `checkjail check` with this run's flags extends the seal; then resume.",
                text::line(&lost.text),
                lost.origin
            )));
        }
        self.recorder.notice("the workspace was sealed anew since this run stopped")?;
        let (seal, files) = (seal.id.clone(), seal.files());
        self.recorder.record(&Event::Sealed { seal, files, accepted: Vec::new() })?;
        Ok(standing)
    }

    /// Ends a lap that was cut off, and checks a tree that has no verdict.
    pub(super) async fn catch_up(
        &self,
        standing: &mut Standing,
        past: &Past,
    ) -> Result<Option<Passed>> {
        let open = self.recorder.progress().open.clone();
        let turn = match open {
            Some(None) => {
                let before = self.recorder.file(LAP_TREE).and_then(|file| Snapshot::load(&file));
                let before = before.map_or_else(|| Rc::clone(&standing.snapshot), Rc::new);
                let duration_ms = past.latest.duration_since(past.lap_started).as_millis() as u64;
                Some(
                    self.record_turn(
                        standing,
                        &before,
                        blank_turn(Role::Maker, None, duration_ms),
                    )?
                    .0,
                )
            }
            other => other.flatten(),
        };
        self.insist_on_seal(standing)?;
        self.state.mark_closed()?;
        let tree = standing.snapshot.hash().to_string();
        let has_failed = self.recorder.progress().awaits_maker(&tree);
        match turn {
            Some(turn) if turn.exit.is_none() && turn.undone.is_empty() && has_failed => Ok(None),
            Some(turn) => self.judge_lap(standing, turn, Vec::new(), Instant::now()).await,
            None if has_failed => Ok(None),
            None => self
                .check_between_laps(standing, Voting::Held)
                .await
                .map(|(check, pass)| pass.map(|pass| (check, pass))),
        }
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
