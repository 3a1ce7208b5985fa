//! `checkjail examine`: the examiner's checks, for a person to review.

use std::path::Path;

use checkjail_model::{Ending, Kind, Occasion, Role};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::files;

use crate::context::Context;
use crate::error::{Error, Result, Status};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::{exam, run, setup};

/// Has the checks written, tries them on the tree as it is, and copies them to the new folder
/// `out`. Returns the id of the run.
pub async fn examine(
    context: &Context,
    flags: Flags,
    out: &Path,
    observer: &dyn Observer,
) -> Result<String> {
    let flags = Flags { role: Some(Role::Examiner), ..flags };
    let policy = || {
        let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
        policy.examiner.as_ref().ok_or(Refusal::NoExaminer)?;
        run::check_examiner(&policy).map(|()| policy)
    };
    let services = Services::with(context, policy, Role::Examiner, observer)?;
    let is_empty = out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if out.symlink_metadata().is_ok() && !is_empty {
        return Err(Refusal::OutExists(out.into()).into());
    }
    services.become_maker("examine")?;
    let run: String = services.begin(Kind::Examine).await?;
    services.recorder.end(examine_into(&services, out).await, Error::status).map(|_| run)
}

async fn examine_into(services: &Services<'_>, out: &Path) -> Result<Ending> {
    let mut tree = Sealer(services).hold(Sealer(services).load()?).await?;
    if let Some(failure) = setup::install(services, &mut tree).await?.failure {
        services.recorder.notice(failure)?;
    }
    exam::have_written(services, &tree).await?;
    let written = services.recorder.progress().examination.clone().map(|state| state.exam);
    let Some(written) = written.filter(|exam| !exam.checks.is_empty()) else {
        return Ok(Ending { status: Status::Fail as u8, ..Ending::default() });
    };
    exam::sit_and_record(services, &written, &tree, Occasion::Baseline).await?;
    fs_err::create_dir_all(out)?;
    for entry in fs_err::read_dir(exam::folder(services)?)? {
        let entry = entry?;
        files::copy_all(&entry.path(), &out.join(entry.file_name()))?;
    }
    Ok(Ending::default())
}
