//! Installing dependencies in a jail of their own, so that installed packages can stay sealed.

use std::cell::OnceCell;
use std::rc::Rc;

use checkjail_model::{Change, Class, Classifier, Event, Exit, List, OsText, Role, text};
use checkjail_policy::{Setup, Workspace};
use checkjail_tree::{Entry, Hash, Holdouts, Keeper, portable_hash};

use crate::Result;
use crate::jail::{HomeStore, Job, Streams};
use crate::sealing::{SEAL_FILE, Standing};
use crate::session::Session;

/// Holds the fingerprint of the last setup that succeeded.
const DONE: &str = "setup.json";

/// What setup did, if it had to run.
#[derive(Default)]
pub(crate) struct Installed {
    pub(crate) changes: Vec<Change>,
    pub(crate) duration_ms: u64,
    pub(crate) failure: Option<String>,
}

impl Session<'_> {
    /// Runs setup if its inputs have changed. The seal must have just been verified.
    pub(crate) async fn install(&self, standing: &mut Standing) -> Result<Installed> {
        let Some(setup) = &self.policy.setup else { return Ok(Installed::default()) };
        if self.state.read(DONE)? == Some(self.fingerprint(setup, standing).await?) {
            return Ok(Installed::default());
        }
        let _lock = self.state.lock_seal()?;
        checkjail_tree::files::remove_all(&self.state.path(DONE))?;
        let before = Rc::clone(&standing.snapshot);
        let output = self.run_setup(setup, standing).await;
        // Also after a failure: what it has half installed is no tampering, and it will run again.
        self.refresh(standing)?;
        Rc::make_mut(&mut standing.seal).accept_installed(&before, &standing.snapshot);
        standing.seal.save(&self.state.path(SEAL_FILE))?;
        self.undo_stray_writes(standing)?;
        let output = output?;
        self.go_on()?;

        let (exit, duration_ms, denials) =
            (output.ran.exit, output.ran.duration_ms, output.ran.denials.clone());
        self.recorder.record(&Event::Setup { exit, duration_ms })?;
        let failure = (exit != Exit::Code(0)).then(|| {
            let refused = if denials.is_empty() {
                String::new()
            } else {
                format!("\nIts jail refused: {}", text::some_of(&denials, 3))
            };
            let printed = output
                .failure()
                .map(|failure| format!(": {}\n{}", failure.line, failure.excerpt))
                .unwrap_or_default();
            format!("setup {exit}{printed}{refused}")
        });
        if failure.is_none() {
            self.state.write(DONE, &self.fingerprint(setup, standing).await?)?;
        }
        let is_installed = |path| {
            [&before, &standing.snapshot]
                .iter()
                .any(|side| side.get(path).is_some_and(|entry| entry.class() == Class::Installed))
        };
        let changes = before.changes(&standing.snapshot);
        let changes =
            changes.iter().filter(|(path, _)| !is_installed(path)).map(|(path, change)| Change {
                path: path.clone(),
                change: *change,
                role: Role::Setup,
            });
        Ok(Installed { changes: changes.collect(), duration_ms, failure })
    }

    async fn run_setup(
        &self,
        setup: &Setup,
        Standing { seal, classifier, snapshot }: &Standing,
    ) -> Result<crate::jail::Output> {
        let home = OnceCell::from(self.setup_home());
        let open = async || {
            let layout = seal.layout(snapshot, classifier, Holdouts::Hidden, |entry| {
                entry.class() != Class::Installed
            });
            let mut draft = self.draft(Role::Setup, classifier, Workspace::Real(layout)).await?;
            // Installers leave files that presets protect, such as `*.egg-info`. Those are moved
            // out afterwards rather than refused.
            draft.site.rules.retain(|pattern| pattern.list != List::Protect);
            draft
                .site
                .rules
                .iter_mut()
                .filter(|pattern| pattern.list == List::Installed)
                .for_each(|pattern| pattern.list = List::Scratch);
            draft.site.words = setup.run.split_whitespace().map(OsText::from).collect();
            self.lay_home(&mut draft, HomeStore::Kept(&home)).await?;
            self.build(draft, |_| ()).await
        };
        let mut room = self.jails.with_or_without_layers(open).await?;
        let command = room.command(setup.argv.clone(), &room.env);
        let job = Job {
            command,
            streams: Streams::Merged { stdin: None },
            timeout_ms: Some(setup.timeout_ms),
        };
        let output = self.watch(&mut room, "setup", job, |_, _| ()).await;
        room.jail.close();
        output
    }

    fn undo_stray_writes(&self, standing: &mut Standing) -> Result<()> {
        let mut keeper = Keeper::new(&self.tree, self.state.kept());
        let tampered = self.verify(standing)?;
        let stray = tampered.iter().filter(|tamper| standing.seal.is_within_reach(tamper));
        self.undo(standing, stray, &mut keeper)?;
        let kept = keeper.finish();
        for kept in &kept {
            self.recorder.notice(format!(
                "setup wrote the protected {}, which is kept in {}",
                kept.path, kept.at
            ))?;
        }
        if kept.is_empty() { Ok(()) } else { self.refresh(standing) }
    }

    /// The command, its inputs, which outputs exist, and the kind of home that it filled.
    async fn fingerprint(&self, setup: &Setup, standing: &Standing) -> Result<Hash> {
        let inputs = Classifier::new(setup.inputs.clone())?;
        let is_input = |entry: &&Entry| {
            entry.class() != Class::Installed
                && inputs.marks(&entry.path, || false).has(List::Protect)
        };
        let outputs: Vec<String> =
            standing.snapshot.roots(Class::Installed).map(|entry| entry.path.to_string()).collect();
        let is_layered = self
            .jails
            .can_layer(self.policy.host.home.as_deref().unwrap_or(&self.policy.workspace))
            .await?;
        Ok(Hash::of(&serde_json::to_vec(&(
            &setup.run,
            portable_hash(standing.snapshot.entries().iter().filter(is_input)),
            outputs,
            is_layered,
        ))?))
    }
}
