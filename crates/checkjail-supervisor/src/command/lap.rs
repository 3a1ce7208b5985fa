//! Laps: the maker's turn, then the verdict on it.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Instant;

use checkjail_model::{
    Check, Class, Event, Lap, List, Outcome, Reason, Tamper, Times, Turn, Verdict, text,
};
use checkjail_tree::{Entry, Objects, Snapshot, unified_diff};
use checkjail_verdict::{Brief, Pass, Step, unchecked};

use super::tasks::{TaskEnd, Voting};
use crate::check::Weight;
use crate::sealing::Standing;
use crate::session::Session;
use crate::setup::Installed;
use crate::turn::{Desk, Stuck};
use crate::{Error, Result};

/// The tree as the latest lap found it, in the run's folder.
pub(super) const LAP_TREE: &str = "lap.tree";
/// Larger files are named in a diff but not shown.
pub(super) const DIFF_FILE_LIMIT: u64 = 1 << 20;

/// A check that passed, with its proof.
pub(super) type Passed = (Check, Pass);

impl Session<'_> {
    /// Checks a tree that no lap has made.
    pub(super) async fn check_between_laps(
        &self,
        standing: &mut Standing,
        voting: Voting,
    ) -> Result<(Check, Option<Pass>)> {
        let started = Instant::now();
        let (check, pass, installed) = self.install_and_check(standing).await?;
        let (check, pass) = if voting == Voting::Held {
            self.ask_judges(standing, check, pass).await?
        } else {
            (check, pass)
        };
        self.recorder.record(&Event::Baseline {
            time_ms: times(&check, &installed, Times::default(), started),
            check: check.clone(),
        })?;
        if check.verdict == Verdict::Tampered {
            Err(Error::Tampered(check.tampered))
        } else {
            Ok((check, pass))
        }
    }

    pub(super) async fn install_and_check(
        &self,
        standing: &mut Standing,
    ) -> Result<(Check, Option<Pass>, Installed)> {
        let installed = self.install(standing).await?;
        let (check, pass) = match &installed.failure {
            Some(failure) => (
                unchecked(
                    &self.gates(),
                    standing.snapshot.hash().to_string(),
                    Reason::Setup,
                    Some(failure.clone()),
                ),
                None,
            ),
            None => {
                let (check, pass) = self.check(standing, Weight::Verdict).await?;
                self.bind_exam(standing, check, pass).await?
            }
        };
        self.tree.save_index()?;
        Ok((check, pass, installed))
    }

    /// Runs laps until one passes or a rule ends the run.
    pub(super) async fn laps(
        &self,
        standing: &mut Standing,
        mut passed: Option<Passed>,
    ) -> Result<TaskEnd> {
        let mut desk = Desk { home: Some(OnceCell::new()), ..Desk::default() };
        loop {
            if let Some(passed) = passed {
                return Ok(Ok(passed));
            }
            self.go_on()?;
            let step = self.recorder.progress().next(self.policy.limits);
            match step {
                Step::Lap(n) => match self.lap(standing, &mut desk, n).await? {
                    Ok(verdict) => passed = verdict,
                    Err(Stuck::Busy(why)) => return Ok(Err((Outcome::Halted, why))),
                    Err(Stuck::BadKey(why)) => return Err(Error::Refused(why)),
                },
                Step::End(Outcome::Tampered, _) => {
                    return Err(Error::Tampered(self.verify(standing)?));
                }
                Step::End(outcome, why) => return Ok(Err((outcome, why))),
            }
        }
    }

    /// A maker that is stuck through no fault of its own spends no lap.
    async fn lap(
        &self,
        standing: &mut Standing,
        desk: &mut Desk,
        n: u32,
    ) -> Result<std::result::Result<Option<Passed>, Stuck>> {
        let started = Instant::now();
        let before = Rc::clone(&standing.snapshot);
        // The diff will need the old text of whatever this lap changes.
        match desk.last_start.replace(Rc::clone(&before)) {
            None => self.keep_for_diff(standing, before.entries().iter())?,
            Some(last) => self.keep_for_diff(
                standing,
                last.changes(&before).iter().filter_map(|(path, _)| before.get(path)),
            )?,
        }
        self.recorder.file(LAP_TREE).map(|file| before.save(&file)).transpose()?;
        let prompt = self.prompt(standing);
        desk.git = self.private_git(standing).await?;
        self.recorder.record(&Event::LapStarted { n, prompt: self.mask.text(&prompt) })?;
        let (turn, stuck) = match self.run_maker(standing, desk, &prompt).await {
            Err(error @ Error::NotStarted { .. }) => {
                return self
                    .state
                    .mark_closed()
                    .map_or_else(|error| Err(error.into()), |()| Err(error));
            }
            other => other?,
        };
        let (turn, outside) = self.record_turn(standing, &before, turn)?;
        self.import_commits(standing, desk.git.take().as_ref()).await?;
        self.go_on()?;

        let has_no_news = outside.is_empty()
            && self.recorder.progress().awaits_maker(&standing.snapshot.hash().to_string());
        match stuck {
            Some(stuck) if has_no_news || matches!(stuck, Stuck::BadKey(_)) => Ok(Err(stuck)),
            _ => self.judge_lap(standing, turn, outside, started).await.map(Ok),
        }
    }

    /// Settles a turn, and records it with its diff.
    pub(super) fn record_turn(
        &self,
        standing: &mut Standing,
        before: &Rc<Snapshot>,
        mut turn: Turn,
    ) -> Result<(Turn, Vec<Tamper>)> {
        let outside = self.settle(standing, before, &mut turn)?;
        let after = &standing.snapshot;
        self.keep_for_diff(
            standing,
            turn.changes.iter().filter_map(|change| after.get(&change.path)),
        )?;
        turn.diff = self.mask.text(&unified_diff(
            turn.changes.iter().map(|change| &change.path),
            before,
            after,
            &self.texts(),
        ));
        self.recorder.record(&Event::Turn(turn.clone()))?;
        Ok((turn, outside))
    }

    /// Copies of the files that a diff may have to show.
    pub(super) fn texts(&self) -> Objects {
        Objects::at(self.state.path("texts"))
    }

    /// Ignored files are left out, since that is where people keep secrets.
    pub(super) fn keep_for_diff<'e>(
        &self,
        standing: &Standing,
        entries: impl Iterator<Item = &'e Entry>,
    ) -> Result<()> {
        let ignored = standing.seal.git.ignored();
        let is_shown = |entry: &&Entry| {
            let is_makers = entry.class() == Class::Ordinary
                || (entry.class() == Class::Protected && !standing.seal.holds(&entry.path));
            is_makers && entry.size() <= DIFF_FILE_LIMIT && !ignored.file(&entry.path)
        };
        Ok(self.texts().keep(&self.tree, entries.filter(is_shown))?)
    }

    /// Rules 4 to 6: the verdict on a settled turn. `started` is when work on the lap began.
    pub(super) async fn judge_lap(
        &self,
        standing: &mut Standing,
        turn: Turn,
        outside: Vec<Tamper>,
        started: Instant,
    ) -> Result<Option<Passed>> {
        let tree = standing.snapshot.hash().to_string();
        self.keep_trajectory(self.copy_for_trajectory(standing)?)?;
        // Advice is only advice: a maker that refuses it still gets the verdict on its work.
        let is_blocked = turn.blocked.is_some() && !self.recorder.progress().is_deferred(&tree);
        let failed = |reason: Reason, detail: Option<String>| {
            unchecked(&self.gates(), tree.clone(), reason, detail)
        };
        let is_repeat = self.recorder.progress().has_judged(&tree)
            && (self.insist_on_gates().is_ok()
                || !self.policy.judges.is_empty()
                || self.has_binding_examiner());
        let without_gates = if !outside.is_empty() {
            Some(Check {
                verdict: Verdict::Tampered,
                tampered: outside,
                ..failed(Reason::Tampered, None)
            })
        } else if is_blocked {
            Some(Check {
                tampered: turn.undone.clone(),
                ..failed(Reason::Blocked, turn.blocked.clone())
            })
        } else if !turn.undone.is_empty() {
            Some(Check { tampered: turn.undone.clone(), ..failed(Reason::Tampered, None) })
        } else {
            is_repeat.then(|| failed(Reason::NoChange, None))
        };
        let checking = Instant::now();
        let (check, pass, installed) = match without_gates {
            Some(check) => (check, None, Installed::default()),
            None => self.install_and_check(standing).await?,
        };
        let (deferred, advice_ms) = self.advise_at_stop(standing, &check, checking).await?;
        let (check, pass) = match deferred {
            Some(deferred) => (deferred, None),
            None => self.ask_judges(standing, check, pass).await?,
        };
        let n = self.recorder.progress().lap;
        let changes = [turn.changes, installed.changes.clone()].concat();
        let cost = self.recorder.progress().lap_costs.iter().copied().collect();
        self.recorder.record(&Event::Lap(Lap {
            n,
            time_ms: times(
                &check,
                &installed,
                Times { maker: turn.duration_ms, checker: advice_ms, ..Times::default() },
                started,
            ),
            check: check.clone(),
            changes: changes.clone(),
            kept: turn.kept,
            denials: turn.denials,
            cost,
            usage: turn.usage,
        }))?;
        self.recorder.sync()?;
        if self.policy.flags.commit && check.verdict != Verdict::Tampered {
            self.commit_changes(standing, &changes, &format!("lap {n}: {}", check.verdict)).await?;
        }
        Ok(pass.map(|pass| (check, pass)))
    }

    pub(super) fn prompt(&self, Standing { seal, snapshot, .. }: &Standing) -> String {
        let protected = [Class::Protected, Class::Installed]
            .into_iter()
            .flat_map(|class| snapshot.roots(class));
        let allow_new: Vec<&str> = seal
            .rules
            .iter()
            .filter(|pattern| pattern.list == List::AllowNew)
            .map(|pattern| pattern.text.as_str())
            .collect();
        let brief = Brief {
            task: self.policy.task.as_deref(),
            gates: &self.gates(),
            protected: &text::some_of(protected.map(|entry| &entry.path), 20),
            allow_new: &allow_new,
            limits: self.policy.limits,
        };
        checkjail_verdict::prompt(&brief, &self.recorder.progress())
    }
}

/// `besides` is the time that neither the check nor setup accounts for.
fn times(check: &Check, installed: &Installed, besides: Times, started: Instant) -> Times {
    let roles = Times {
        checker: besides.checker + check.gates.iter().map(|gate| gate.duration_ms).sum::<u64>(),
        judge: check.judges.iter().map(|vote| vote.duration_ms).sum(),
        setup: installed.duration_ms,
        ..besides
    };
    Times {
        supervisor: (started.elapsed().as_millis() as u64).saturating_sub(roles.total()),
        ..roles
    }
}
