//! Having the checks written, and sealing them.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Instant;

use checkjail_agents::judge::{
    Reply, exam_prompt, exam_prompt_with_files, exam_schema, read_scripts,
};
use checkjail_model::{Class, Event, Exam, Role, text};
use checkjail_policy::{Examiner, Respondent, Sight, Voice};
use checkjail_tree::{Entry, Node, files};

use super::paper::{self, Paper};
use crate::consult::{Heard, Speaker};
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

/// A model with no tools isn't shown files larger than this.
const SHOWN_FILE_LIMIT: u64 = 32 << 10;

impl Session<'_> {
    /// Runs the examiner, if there is one and this run has no checks yet.
    pub(crate) async fn examine(&self, standing: &Standing) -> Result<()> {
        let is_written = self.recorder.progress().examination.is_some();
        let Some(examiner) = self.policy.examiner.as_ref().filter(|_| !is_written) else {
            return Ok(());
        };
        let Examiner { respondent, delivery, binding, .. } = examiner;
        let (folder, started) = (self.exam_folder()?, Instant::now());
        // A run that was cut off may have left some.
        files::remove_all(&folder)?;
        let heard = self.have_written(respondent, standing, &folder).await?;
        let duration_ms = started.elapsed().as_millis() as u64;
        self.record_call(Role::Examiner, &heard, duration_ms)?;
        let answer = heard.reply.answer;

        let (Paper { seal, checks }, error) = match paper::read(&folder, &self.policy.workspace) {
            Ok(paper) if paper.checks.is_empty() => {
                (paper, answer.err().or(Some("it wrote no executable file".into())))
            }
            Ok(paper) => (paper, answer.err()),
            Err(error) => {
                (Paper { seal: String::new(), checks: Vec::new() }, Some(error.to_string()))
            }
        };
        let error = error.map(|why| self.mask.text(&why));
        if let Some(why) = error.as_ref().filter(|_| *binding) {
            return Err(Error::Refused(format!(
                "the examiner's checks are to be gates, but it failed: {why}"
            )));
        }
        let exam =
            Exam { delivery: *delivery, binding: *binding, seal, checks, error, duration_ms };
        self.recorder.record(&Event::Examined(exam))?;
        Ok(self.recorder.sync()?)
    }

    /// Leaves the folder `folder` behind, whatever the examiner does.
    async fn have_written(
        &self,
        respondent: &Respondent,
        standing: &Standing,
        folder: &Path,
    ) -> Result<Heard> {
        let task = self.policy.task.as_deref().unwrap_or_default();
        let Voice::Command(command, agent) = &respondent.voice else {
            files::make_private_folder(folder)?;
            let prompt = self.prompt_with_files(task, respondent, standing);
            let reply = self
                .ask_url(Role::Examiner, "examiner", respondent, exam_schema(), &prompt)
                .await?;
            let saved = reply.answer.and_then(|answer| save(&answer, folder).map(|()| answer));
            return Ok(Reply { answer: saved, ..reply }.into());
        };
        let (mut room, shared) = self
            .open_reader(Role::Examiner, standing, Sight::Read, command, |draft| self.share(draft))
            .await?;
        let (outside, inside) = (shared.outside.join("checks"), shared.inside.join("checks"));
        files::make_private_folder(&outside)?;
        room.env.set("CHECKJAIL_CHECKS_DIR", &inside);
        let name = command.first().map(ToString::to_string).unwrap_or_default();
        let speaker = Speaker {
            name: &name,
            command,
            agent: agent.as_deref(),
            timeout_ms: respondent.timeout_ms,
        };
        let prompt = exam_prompt(task, &inside.to_string_lossy());
        let heard = self.consult(&mut room, &shared, &speaker, &prompt).await?;
        // It may have put a link in the folder's place.
        if outside.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            files::move_all(&outside, folder)?;
        }
        files::make_private_folder(folder)?;
        Ok(heard)
    }

    /// Ignored files are left out, since that is where people keep secrets.
    fn prompt_with_files(
        &self,
        task: &str,
        respondent: &Respondent,
        standing: &Standing,
    ) -> String {
        let ignored = standing.seal.git.ignored();
        let is_shown = |entry: &&Entry| {
            matches!(entry.class(), Class::Ordinary | Class::Protected)
                && matches!(entry.node, Node::File { .. })
                && !ignored.file(&entry.path)
        };
        let shown: Vec<&Entry> = standing.snapshot.entries().iter().filter(is_shown).collect();
        let paths: Vec<String> =
            shown.iter().map(|entry| text::line(&entry.path.to_string()).into()).collect();
        let read = |n: usize| {
            let entry = Some(shown[n]).filter(|entry| entry.size() <= SHOWN_FILE_LIMIT)?;
            self.tree.file(&entry.path).and_then(io::read_to_string).ok()
        };
        self.mask.text(&exam_prompt_with_files(task, &paths, read, respondent.context_tokens))
    }
}

/// Writes the checks in a model's answer as an examiner with tools would have.
fn save(answer: &str, folder: &Path) -> std::result::Result<(), String> {
    let write = |check: checkjail_agents::judge::Script| {
        let file = folder.join(&check.name);
        fs_err::write(&file, check.script)?;
        fs_err::set_permissions(&file, Permissions::from_mode(0o755))?;
        fs_err::write(file.with_extension("needs"), check.needs.join("\n") + "\n")
    };
    read_scripts(answer)?.into_iter().try_for_each(write).map_err(|error| error.to_string())
}
