//! What every part of a command is given: the policy, the state, the sandbox and the recorder.

use std::cell::OnceCell;
use std::fs::File;
use std::io;
use std::rc::Rc;

use checkjail_model::{Event, Gate, Kind, Role, Start};
use checkjail_policy::{Flags, Policy};
use checkjail_record::journal::{Journals, Writer};
use checkjail_sandbox::Sandbox;
use checkjail_sandbox::jail::Warden;
use checkjail_tree::Tree;
use checkjail_tree::files::make_private_folder;
use checkjail_verdict::Progress;
use tokio::sync::{Mutex, MutexGuard};

use crate::context::Context;
use crate::error::{Error, Result};
use crate::recorder::{Observer, Recorder};
use crate::state::State;
use crate::state_folder;

pub(crate) struct Services<'a> {
    pub(crate) policy: Rc<Policy>,
    pub(crate) state: State,
    pub(crate) sandbox: Sandbox,
    pub(crate) recorder: Recorder<'a>,
    /// The workspace's files.
    pub(crate) files: Rc<Tree>,
    maker_lock: OnceCell<File>,
    /// Shared by the attempts of a race.
    checking: Rc<Mutex<()>>,
}

impl<'a> Services<'a> {
    /// Reads the configuration while the warden of a first jail, for this `role`, starts.
    pub(crate) fn load(
        context: &Context,
        flags: Flags,
        role: Role,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let policy = || Ok(Policy::load(&context.workspace, context.host.clone(), flags)?);
        Self::with(context, policy, role, observer)
    }

    /// For a command that does without the configuration.
    pub(crate) fn bare(context: &Context, observer: &'a dyn Observer) -> Result<Self> {
        let policy = || Ok(Policy::bare(&context.workspace, context.host.clone())?);
        Self::with(context, policy, Role::Checker, observer)
    }

    /// Like [`Self::load`], with the policy that `policy` gives.
    pub(crate) fn with(
        context: &Context,
        policy: impl FnOnce() -> Result<Policy>,
        role: Role,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let warden = Warden::spawn().map_err(checkjail_sandbox::Error::from)?;
        let (policy, state) = (Rc::new(policy()?), context.state.clone());
        let network = policy.role(role).network;
        let sandbox = Sandbox::start(warden, network, context.tier, Rc::clone(&policy), &state)?;
        state_folder::claim(&state, &context.workspace)?;
        Ok(Self {
            files: Tree::indexed(&context.workspace, state.join("index"))?.into(),
            recorder: Recorder::new(observer, Rc::clone(&policy)),
            maker_lock: OnceCell::new(),
            checking: Rc::default(),
            policy,
            state,
            sandbox,
        })
    }

    /// For the copy of the workspace that has this `state`, which is made empty if there is none.
    pub(crate) async fn for_copy<'c>(
        &self,
        policy: Policy,
        state: State,
        observer: &'c dyn Observer,
    ) -> Result<Services<'c>> {
        let (policy, folder) = (Rc::new(policy), state.join("files"));
        make_private_folder(&folder)?;
        let files = Tree::indexed(&folder, state.join("index"))?.standing_in_for(&policy.workspace);
        Ok(Services {
            files: files.into(),
            sandbox: self.sandbox.for_copy(Rc::clone(&policy), &state).await?,
            recorder: Recorder::new(observer, Rc::clone(&policy)),
            maker_lock: OnceCell::new(),
            checking: Rc::clone(&self.checking),
            policy,
            state,
        })
    }

    /// Waits until no other attempt is being checked, where two checkers could want the same port.
    pub(crate) async fn turn_to_check(&self) -> Result<Option<MutexGuard<'_, ()>>> {
        let may_collide =
            self.state.is_of_copy() && !self.sandbox.keeps_apart(Role::Checker).await?;
        Ok(if may_collide { Some(self.checking.lock().await) } else { None })
    }

    /// Makes this command the one maker of the workspace, until it ends.
    pub(crate) fn become_maker(&self, command: &str) -> Result<()> {
        let program = self.policy.command.first().map(|program| format!(" -- {program}"));
        let lock = self
            .state
            .lock_maker(&format!("checkjail {command}{}", program.unwrap_or_default()))?;
        self.maker_lock.get_or_init(|| lock);
        Ok(())
    }

    /// Whether no other command's maker is at work here.
    pub(crate) fn is_alone(&self) -> io::Result<bool> {
        Ok(self.maker_lock.get().is_some() || !self.state.makers()?.is_live)
    }

    /// Starts a journal among `journals`, and returns the run's id. `prepare` is called before its
    /// first record.
    pub(crate) async fn begin_in(
        &self,
        journals: &Journals,
        kind: Kind,
        prepare: impl FnOnce() -> Result<()>,
    ) -> Result<String> {
        // These are made while the warden is still on its way.
        self.sandbox.look_ahead();
        self.begin_with(journals.create()?, journals, kind, prepare).await
    }

    /// The same, with a journal that has just been made.
    pub(crate) async fn begin_with(
        &self,
        journal: Writer,
        journals: &Journals,
        kind: Kind,
        prepare: impl FnOnce() -> Result<()>,
    ) -> Result<String> {
        let policy = &self.policy;
        let run: String = journal.run().into();
        let tier = self.sandbox.tier().await.inspect_err(|_| drop(journals.remove(&run)))?;
        self.recorder.attach(journal, journals.folder(&run), Progress::default());
        prepare()?;
        self.recorder.record(&Event::Started(Start {
            run: run.clone(),
            kind,
            release: env!("CARGO_PKG_VERSION").into(),
            workspace: policy.workspace.as_path().into(),
            tier,
            audit: policy.audit,
            task: policy
                .task
                .clone()
                .filter(|_| matches!(kind, Kind::Run | Kind::Pick | Kind::Examine)),
            command: match kind {
                Kind::Check | Kind::Pick => Vec::new(),
                _ => policy.command.clone(),
            },
            gates: self.gates(),
            limits: policy.limits,
        }))?;
        Ok(run)
    }

    /// Starts a journal among the workspace's own.
    pub(crate) async fn begin(&self, kind: Kind) -> Result<String> {
        self.begin_in(&self.state.journals(), kind, || Ok(())).await
    }

    pub(crate) fn gates(&self) -> Vec<Gate> {
        self.policy.gates.iter().map(|spec| spec.gate.clone()).collect()
    }

    /// Fails if a signal has asked checkjail to stop.
    pub(crate) fn go_on(&self) -> Result<()> {
        if self.sandbox.stop().is_asked() { Err(Error::Interrupted) } else { Ok(()) }
    }
}
