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
use checkjail_policy::{Examiner, Respondent, Voice};
use checkjail_sandbox::{Request, Workspace};
use checkjail_tree::{Entry, Node, SealedTree, files};

use super::paper::{self, Paper};
use crate::agent_home::AgentHome;
use crate::consult::{self, Heard, Speaker};
use crate::error::Result;
use crate::refusal::Refusal;
use crate::services::Services;

/// A model with no tools isn't shown files larger than this.
const SHOWN_FILE_LIMIT: u64 = 32 << 10;

/// Runs the examiner, if there is one and this run has no checks yet.
pub(crate) async fn have_written(services: &Services<'_>, tree: &SealedTree) -> Result<()> {
    let Services { policy, recorder, .. } = services;
    let is_written = recorder.progress().examination.is_some();
    let Some(Examiner { respondent, delivery, binding, .. }) =
        policy.examiner.as_ref().filter(|_| !is_written)
    else {
        return Ok(());
    };
    let (folder, started) = (paper::folder(services)?, Instant::now());
    // A run that was cut off may have left some.
    files::remove_all(&folder)?;
    let heard: Heard = ask(services, respondent, tree, &folder).await?;
    let duration_ms = started.elapsed().as_millis() as u64;
    services.recorder.record(&Event::Call(heard.call(services, Role::Examiner, duration_ms)))?;
    let failure: Option<String> = heard.reply.answer.err();
    let (Paper { seal, checks }, error) = match paper::read(&folder, &policy.workspace) {
        Ok(paper) if paper.checks.is_empty() => {
            (paper, failure.or(Some("it wrote no executable file".into())))
        }
        Ok(paper) => (paper, failure),
        Err(error) => (Paper { seal: String::new(), checks: Vec::new() }, Some(error.to_string())),
    };
    if let Some(why) = error.clone().filter(|_| *binding) {
        return Err(Refusal::ExaminerFailed(why).into());
    }
    let exam = Exam { delivery: *delivery, binding: *binding, seal, checks, error, duration_ms };
    recorder.record(&Event::Examined(exam))?;
    Ok(recorder.sync()?)
}

/// Leaves the folder `folder` behind, whatever the examiner does.
async fn ask(
    services: &Services<'_>,
    respondent: &Respondent,
    tree: &SealedTree,
    folder: &Path,
) -> Result<Heard> {
    let task: &str = services.policy.task.as_deref().unwrap_or_default();
    let (command, agent) = match &respondent.voice {
        Voice::Command(command, agent) => (command, agent.as_deref()),
        Voice::Url { url, model } => {
            files::make_private_folder(folder)?;
            let prompt: String =
                services.policy.mask.text(&prompt_with_files(task, respondent, tree));
            let endpoint = consult::endpoint(services, respondent, (url, model), exam_schema());
            let reply =
                consult::ask_url(services, (Role::Examiner, "examiner"), endpoint, prompt).await?;
            let saved = reply.answer.and_then(|answer| save(&answer, folder).map(|()| answer));
            return Ok(Reply { answer: saved, ..reply }.into());
        }
    };
    let request = consult::request(services, Role::Examiner, Workspace::ReadOnly(tree), command);
    let home = AgentHome::for_one_jail(services, agent);
    let open = async |home| Ok(services.sandbox.open(&Request { home, ..request }).await?);
    let mut jail = home.open(open).await?;
    let (outside, inside) = (jail.shared.outside.join("checks"), jail.shared.inside.join("checks"));
    files::make_private_folder(&outside)?;
    jail.env.set("CHECKJAIL_CHECKS_DIR", &inside);
    let name: String = command.first().map(ToString::to_string).unwrap_or_default();
    let speaker = Speaker { name: &name, command, agent, timeout_ms: respondent.timeout_ms };
    let heard: Result<Heard> =
        speaker.ask(services, &mut jail, &exam_prompt(task, &inside.to_string_lossy())).await;
    // It may have put a link in the folder's place.
    if heard.is_ok() && outside.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        files::move_all(&outside, folder)?;
    }
    files::make_private_folder(folder)?;
    heard
}

/// Ignored files are left out, since that is where people keep secrets.
fn prompt_with_files(task: &str, respondent: &Respondent, tree: &SealedTree) -> String {
    let ignored = tree.seal.git.ignored();
    let is_shown = |entry: &&Entry| {
        matches!(entry.class(), Class::Ordinary | Class::Protected)
            && matches!(entry.node, Node::File { .. })
            && !ignored.file(&entry.path)
    };
    let shown: Vec<&Entry> = tree.snapshot.entries().iter().filter(is_shown).collect();
    let paths: Vec<String> =
        shown.iter().map(|entry| text::line(&entry.path.to_string()).into()).collect();
    let read = |n: usize| {
        let entry = Some(shown[n]).filter(|entry| entry.size() <= SHOWN_FILE_LIMIT)?;
        tree.files.file(&entry.path).and_then(io::read_to_string).ok()
    };
    exam_prompt_with_files(task, &paths, read, respondent.context_tokens)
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
