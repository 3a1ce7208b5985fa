//! Installing dependencies in a jail of their own, so that installed packages can stay sealed.

use std::rc::Rc;

use checkjail_model::{
    Change, Class, Classifier, Event, Exit, List, OsText, RelPath, Role, Tamper, text,
};
use checkjail_policy::Setup;
use checkjail_sandbox::{Request, Streams, Workspace};
use checkjail_tree::{Entry, Hash, Keeper, SealedTree, portable_hash};

use crate::error::Result;
use crate::history::Before;
use crate::sealing::seal_file;
use crate::services::Services;
use crate::state::Stored;
use crate::watch::{Feed, Output};

/// Holds the fingerprint of the last setup that succeeded.
pub(crate) const FILE: &str = "setup.json";
const DONE: Stored = Stored { name: FILE, version: 0, remedy: "delete it" };

/// What setup did, if it had to run.
#[derive(Default)]
pub(crate) struct Installed {
    pub(crate) changes: Vec<Change>,
    pub(crate) duration_ms: u64,
    pub(crate) failure: Option<String>,
}

/// Runs setup if its inputs have changed. The seal must have just been verified.
pub(crate) async fn install(services: &Services<'_>, tree: &mut SealedTree) -> Result<Installed> {
    let Services { policy, state, recorder, .. } = services;
    let Some(setup) = &policy.setup else { return Ok(Installed::default()) };
    if DONE.read(state).ok().flatten() == Some(fingerprint(services, setup, tree).await?) {
        return Ok(Installed::default());
    }
    let _lock = state.lock_seal()?;
    DONE.remove(state)?;
    let (before, drafted) = (Rc::clone(&tree.snapshot), tree.verify()?);
    let step = Before::change(services, tree).await?;
    let output = run(services, setup, tree).await;
    // Also after a failure: what it has half installed is no tampering, and it will run again.
    tree.refresh()?;
    Rc::make_mut(&mut tree.seal).accept_installed(&before, &tree.snapshot);
    tree.seal.save(&seal_file(state))?;
    undo_stray_writes(services, tree, &drafted)?;
    step.record(services, tree)?;
    let output: Output = output?;
    services.go_on()?;
    let Output { exit, duration_ms, .. } = output;
    recorder.record(&Event::Setup { exit, duration_ms })?;
    let failure: Option<String> = (exit != Exit::Code(0)).then(|| describe_failure(output));
    if failure.is_none() {
        DONE.write(state, &fingerprint(services, setup, tree).await?)?;
    }
    let is_installed = |path: &RelPath| {
        let mut entries = [&before, &tree.snapshot].into_iter().filter_map(|side| side.get(path));
        entries.any(|entry| entry.class() == Class::Installed)
    };
    let changes =
        before.changes(&tree.snapshot).into_iter().filter(|(path, _)| !is_installed(path));
    let changes = changes.map(|(path, change)| Change { path, change, role: Role::Setup });
    Ok(Installed { changes: changes.collect(), duration_ms, failure })
}

async fn run(services: &Services<'_>, setup: &Setup, tree: &SealedTree) -> Result<Output> {
    let words: Vec<OsText> = setup.run.split_whitespace().map(OsText::from).collect();
    let request = Request { words, ..Request::new(Role::Setup, Workspace::Installable(tree)) };
    let mut jail = services.sandbox.open(&request).await?;
    let mut job = jail.job(&setup.argv, Streams::Merged(None));
    job.timeout_ms = Some(setup.timeout_ms);
    let output =
        Feed::live(&services.recorder).watch(&mut jail, "setup", job, &mut |_, _| None).await;
    jail.close();
    output
}

fn describe_failure(output: Output) -> String {
    let mut why = format!("setup {}", output.exit);
    let refused: String = text::some_of(&output.denials, 3);
    why.extend(output.failure().map(|failure| format!(": {}\n{}", failure.line, failure.excerpt)));
    why.extend((!refused.is_empty()).then(|| format!("\nIts jail refused: {refused}")));
    why
}

/// `drafted` differed from the seal before setup ran.
fn undo_stray_writes(
    services: &Services<'_>,
    tree: &mut SealedTree,
    drafted: &[Tamper],
) -> Result<()> {
    let mut tampered: Vec<Tamper> = tree.verify()?;
    tampered.retain(|tamper| !drafted.contains(tamper));
    let stray =
        tree.reversal(tampered.iter().filter(|tamper| tree.seal.is_within_reach(tamper)))?;
    let mut keeper = Keeper::new(&services.files, services.state.kept());
    keeper.apply(&stray)?;
    for kept in keeper.finish() {
        let notice =
            format!("setup wrote the protected {}, which is kept in {}", kept.path, kept.at);
        services.recorder.notice(notice)?;
    }
    if stray.is_empty() { Ok(()) } else { Ok(tree.refresh()?) }
}

/// The command, its inputs, which outputs exist, and the kind of home that it filled.
async fn fingerprint(services: &Services<'_>, setup: &Setup, tree: &SealedTree) -> Result<Hash> {
    let inputs = Classifier::new(setup.inputs.clone())?;
    let is_input = |entry: &&Entry| {
        entry.class() != Class::Installed && inputs.marks(&entry.path, || false).has(List::Protect)
    };
    let outputs = tree.snapshot.roots(Class::Installed).map(|entry| entry.path.to_string());
    Ok(Hash::of(&serde_json::to_vec(&(
        &setup.run,
        portable_hash(tree.snapshot.entries().iter().filter(is_input)),
        outputs.collect::<Vec<String>>(),
        services.sandbox.home_format().await?,
    ))?))
}
