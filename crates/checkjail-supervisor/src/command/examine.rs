//! `checkjail examine`: the examiner's checks, for a person to review.

use std::path::Path;

use checkjail_model::{Ending, Kind, Occasion, Role};
use checkjail_policy::{Flags, Policy};
use checkjail_tree::files;

use crate::session::Session;
use crate::{Context, Error, Observer, Result};

/// Has the checks written, tries them on the tree as it is, and copies them to the new folder
/// `out`. Returns the id of the run.
pub async fn examine(
    context: &Context,
    flags: Flags,
    out: &Path,
    observer: &dyn Observer,
) -> Result<String> {
    let flags = Flags { role: Some(Role::Examiner), ..flags };
    let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
    if policy.examiner.is_none() {
        return Err(Error::Refused(
            "there is no examiner: give --agent NAME or a command after `--`, or set either under [examiner]".into(),
        ));
    }
    check_examiner(&policy)?;
    let is_empty = out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if out.symlink_metadata().is_ok() && !is_empty {
        return Err(Error::Refused(format!("{} exists; give --out a new folder", out.display())));
    }
    let network = policy.role(Role::Examiner).network;
    let session = Session::open(context, policy, network, observer)?;
    session.become_maker("examine")?;
    let run = session.begin(Kind::Examine).await?;
    let result = session.examine_into(out).await;
    session.end(result, Error::status).map(|_| run)
}

/// What would stop the examiner, and can be known before anything is spent.
pub(super) fn check_examiner(policy: &Policy) -> Result<()> {
    let Some(examiner) = &policy.examiner else { return Ok(()) };
    if policy.task.is_none() {
        return Err(Error::Refused(
            "the examiner writes its checks from one task: give --task TEXT, or set `task` or `task_file`".into(),
        ));
    }
    match examiner.respondent.command().and_then(|command| command.first()) {
        Some(program) if policy.find_program(Role::Examiner, program).is_none() => {
            Err(Error::NotStarted {
                program: program.clone(),
                cause: rustix::io::Errno::NOENT.into(),
            })
        }
        _ => Ok(()),
    }
}

impl Session<'_> {
    async fn examine_into(&self, out: &Path) -> Result<Ending> {
        let mut standing = self.hold_seal(self.standing()?).await?;
        if let Some(failure) = self.install(&mut standing).await?.failure {
            self.recorder.notice(failure)?;
        }
        self.examine(&standing).await?;
        let exam = self.recorder.progress().examination.clone().map(|state| state.exam);
        let Some(exam) = exam.filter(|exam| !exam.checks.is_empty()) else {
            return Ok(Ending { status: crate::Status::Fail as u8, ..Ending::default() });
        };
        self.sit_and_record(&exam, &standing, Occasion::Baseline).await?;
        fs_err::create_dir_all(out)?;
        for entry in fs_err::read_dir(self.exam_folder()?)? {
            let entry = entry?;
            files::copy_all(&entry.path(), &out.join(entry.file_name()))?;
        }
        Ok(Ending::default())
    }
}
