//! Running the examiner's checks in the checker's jail.

use std::path::{Path, PathBuf};

use checkjail_model::{Exam, Exit, Grade, Graded, Occasion, Sitting, Tier, View};
use checkjail_tree::{Holdouts, files};

use super::paper;
use crate::check::{Checker, Outlook};
use crate::jail::{JAIL_FOLDER, Job, Shared, Streams};
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

const MOST_WRITES_NAMED: usize = 20;

impl Session<'_> {
    /// Runs the checks on the tree as `standing` has it. The caller records the sitting.
    pub(crate) async fn sit(
        &self,
        exam: &Exam,
        standing: &Standing,
        occasion: Occasion,
    ) -> Result<Sitting> {
        let sealed = self.exam_folder()?;
        if paper::seal_of(&sealed).ok().as_ref() != Some(&exam.seal) {
            return Err(Error::Refused(format!(
                "the examiner's checks in {} have changed since they were sealed; start a new run",
                sealed.display()
            )));
        }
        let mut results: Vec<Graded> = Vec::new();
        let mut open: Option<Checker> = None;
        for check in &exam.checks {
            let mut checker = match open.take() {
                Some(checker) => checker,
                None => self.open_exam_room(standing, &sealed).await?,
            };
            let result = self.run_check(&mut checker, standing, &check.name).await?;
            // Checks share a build, but none works on files that another has changed.
            open = result.wrote.is_empty().then_some(checker);
            let is_over = occasion == Occasion::Early && result.status == Grade::Error;
            results.push(result);
            if is_over {
                break;
            }
        }
        let lap = self.recorder.progress().lap;
        Ok(Sitting { occasion, lap, tree: standing.snapshot.hash().to_string(), results })
    }

    /// A checker that can read the checks, in its shared folder, and not write them.
    async fn open_exam_room(&self, standing: &Standing, sealed: &Path) -> Result<Checker> {
        let outlook = Outlook { holdouts: Holdouts::Hidden, absent: &[] };
        self.open_checker_with(standing, outlook, |draft| {
            let outside = draft.litter(self.work.folder()?).join("checks");
            files::copy_all(sealed, &outside)?;
            let (inside, view): (PathBuf, View) = match draft.site.tier {
                Tier::Full => (
                    Path::new(JAIL_FOLDER).join("files/checks"),
                    View::Shown(outside.as_path().into()),
                ),
                Tier::Landlock => (outside.clone(), View::ReadOnly),
            };
            draft.grant(&inside, view, "the examiner's checks");
            Ok(Some(Shared { outside, inside }))
        })
        .await
    }

    async fn run_check(
        &self,
        checker: &mut Checker,
        standing: &Standing,
        name: &str,
    ) -> Result<Graded> {
        let folder =
            checker.shared.as_ref().map(|shared| shared.inside.clone()).unwrap_or_default();
        let mut env = checker.room.env.clone();
        env.set("CHECKJAIL_CHECKS_DIR", &folder);
        // Through a shell, as a gate is: a missing interpreter is then the check's error, not ours.
        let argv = [Path::new("/bin/sh"), Path::new("-c"), Path::new("\"$0\""), &folder.join(name)];
        let job = Job {
            command: checker.room.command(argv, &env),
            streams: Streams::Merged { stdin: None },
            timeout_ms: self.policy.examiner.as_ref().map(|examiner| examiner.check_timeout_ms),
        };
        let output = self.watch(&mut checker.room, name, job, |_, _| ()).await?;
        self.go_on()?;

        let (exit, duration_ms) = (output.ran.exit, output.ran.duration_ms);
        let printed = || output.failure().map(|failure| failure.excerpt).unwrap_or_default();
        let (status, message) = match exit {
            Exit::Code(0) => (Grade::Pass, String::new()),
            Exit::Code(1) => (Grade::Fail, printed()),
            _ => (Grade::Error, format!("it {exit}\n{}", printed())),
        };
        let ignored = standing.seal.git.ignored();
        let wrote = checker.writes(standing)?.into_iter().map(|(path, _)| path);
        Ok(Graded {
            name: name.into(),
            status,
            exit_code: exit.code(),
            message: message.trim_end().into(),
            wrote: wrote.filter(|path| !ignored.file(path)).take(MOST_WRITES_NAMED).collect(),
            duration_ms,
        })
    }
}
