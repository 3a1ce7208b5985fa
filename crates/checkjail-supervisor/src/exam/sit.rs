//! Running the examiner's checks in the checker's jail.

use std::path::{Path, PathBuf};

use checkjail_agents::judge::grade;
use checkjail_model::{Delivery, Event, Exam, Examination, Grade, Graded, Occasion, Sitting, text};
use checkjail_sandbox::{OpenJail, Request, Sharing, Streams};
use checkjail_tree::SealedTree;

use super::paper;
use crate::cache::open_checker;
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;
use crate::watch::{Feed, Output};

const END_BYTES: usize = 16 << 10;
const MOST_WRITES_NAMED: usize = 20;

/// The checks, if they have yet to be delivered in this way.
pub(crate) fn awaiting(services: &Services<'_>, delivery: Delivery) -> Option<Exam> {
    let progress = services.recorder.progress();
    progress
        .examination
        .as_ref()
        .filter(|state| state.awaits(delivery))
        .map(|state| state.exam.clone())
}

/// Runs the checks on the final tree, if the maker was shown failures, to see what came of them.
pub(crate) async fn sit_at_end(services: &Services<'_>, tree: &SealedTree) -> Result<()> {
    let is_stale = |state: &Examination| {
        state.shown().next().is_some()
            && state.latest.as_ref().is_some_and(|it| it.tree != tree.hash())
    };
    let state: Option<Examination> = services.recorder.progress().examination.clone();
    match state.filter(is_stale) {
        Some(state) => sit_and_record(services, &state.exam, tree, Occasion::End).await.map(drop),
        None => Ok(()),
    }
}

pub(crate) async fn sit_and_record(
    services: &Services<'_>,
    exam: &Exam,
    tree: &SealedTree,
    occasion: Occasion,
) -> Result<Sitting> {
    let sitting: Sitting = sit(services, exam, tree, occasion).await?;
    services.recorder.record(&Event::Sat(sitting.clone()))?;
    Ok(sitting)
}

/// Runs the checks. The caller records the sitting.
pub(crate) async fn sit(
    services: &Services<'_>,
    exam: &Exam,
    tree: &SealedTree,
    occasion: Occasion,
) -> Result<Sitting> {
    let sealed: PathBuf = paper::folder(services)?;
    if paper::seal_of(&sealed).ok().as_ref() != Some(&exam.seal) {
        return Err(Refusal::ExamChanged(sealed.into()).into());
    }
    let mut results: Vec<Graded> = Vec::new();
    let mut open: Option<OpenJail> = None;
    for check in &exam.checks {
        let with_checks = |request| Request { sharing: Sharing::CopyOf(&sealed), ..request };
        let mut jail: OpenJail = match open.take() {
            Some(jail) => jail,
            None => open_checker(services, tree, with_checks).await?.jail,
        };
        let result: Graded = run_check(services, &mut jail, tree, &check.name).await?;
        // Checks share a build, but none works on files that another has changed.
        open = result.wrote.is_empty().then_some(jail);
        let is_over = occasion == Occasion::Early && result.status == Grade::Error;
        results.push(result);
        if is_over {
            break;
        }
    }
    Ok(Sitting { occasion, lap: services.recorder.progress().lap, tree: tree.hash(), results })
}

async fn run_check(
    services: &Services<'_>,
    jail: &mut OpenJail,
    tree: &SealedTree,
    name: &str,
) -> Result<Graded> {
    let folder: &Path = &jail.shared.inside.clone();
    // Through a shell, as a gate is: a missing interpreter is then the check's error, not ours.
    let argv = [Path::new("/bin/sh"), Path::new("-c"), Path::new("\"$0\""), &folder.join(name)];
    let mut job = jail.job(argv, Streams::Merged(None));
    job.env.set("CHECKJAIL_CHECKS_DIR", folder);
    job.timeout_ms = services.policy.examiner.as_ref().map(|examiner| examiner.check_timeout_ms);
    let mut end: Vec<u8> = Vec::new();
    let mut keep_end = |_, bytes: &[u8]| {
        end.extend(bytes);
        end.drain(..end.len().saturating_sub(END_BYTES));
        None
    };
    let output = Feed::live(&services.recorder).watch(jail, name, job, &mut keep_end).await?;
    services.go_on()?;
    let Output { exit, duration_ms, .. } = output;
    let printed = || output.failure().map(|failure| failure.excerpt).unwrap_or_default();
    let status: Grade = grade(exit.code(), &text::decode(&end), &folder.to_string_lossy());
    let message: String = match status {
        Grade::Pass => String::new(),
        Grade::Fail => printed(),
        _ => format!("it {exit}\n{}", printed()),
    };
    let ignored = tree.seal.git.ignored();
    let wrote = jail.writes()?.into_iter().map(|(path, _)| path);
    Ok(Graded {
        name: name.into(),
        status,
        exit_code: exit.code(),
        message: message.trim_end().into(),
        wrote: wrote.filter(|path| !ignored.file(path)).take(MOST_WRITES_NAMED).collect(),
        duration_ms,
    })
}
