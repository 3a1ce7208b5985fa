//! What every command that starts a jail has in hand.

use std::cell::OnceCell;
use std::path::PathBuf;

use checkjail_model::{Ending, Event, Kind, Network, Role, Start};
use checkjail_policy::{Flags, Policy};
use checkjail_record::journal::Journals;
use checkjail_sandbox::jail::Warden;
use checkjail_tree::{Objects, Tree};
use checkjail_verdict::Progress;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::jail::Jails;
use crate::mask::Mask;
use crate::recorder::Recorder;
use crate::sealing::Unbroken;
use crate::state::{Lock, State};
use crate::work::Work;
use crate::{Context, Error, Observer, Result, Status};

pub(crate) struct Session<'a> {
    pub(crate) policy: Policy,
    pub(crate) cwd: PathBuf,
    pub(crate) state: State,
    pub(crate) journals: Journals,
    /// The files that are sealed and checked.
    pub(crate) tree: Tree,
    pub(crate) objects: Objects,
    pub(crate) unbroken: Unbroken,
    pub(crate) jails: Jails,
    pub(crate) work: Work,
    pub(crate) recorder: Recorder<'a>,
    pub(crate) mask: Mask,
    maker_lock: OnceCell<Lock>,
    stop: watch::Receiver<bool>,
}

impl<'a> Session<'a> {
    /// Reads the configuration while the warden of a first jail, for this `role`, starts.
    pub(crate) fn load(
        context: &Context,
        flags: Flags,
        role: Role,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let warden = Warden::spawn()?;
        let policy = Policy::load(&context.workspace, context.host.clone(), flags)?;
        let jails = Jails::new(warden, context.tier, policy.role(role).network);
        Self::with(context, policy, jails, observer)
    }

    /// Also starts the warden of a first jail with this `network`.
    pub(crate) fn open(
        context: &Context,
        policy: Policy,
        network: Network,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        Self::with(context, policy, Jails::new(Warden::spawn()?, context.tier, network), observer)
    }

    fn with(
        context: &Context,
        mut policy: Policy,
        jails: Jails,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let state = context.state.clone();
        state.create()?;
        let mask = Mask::new(policy.passed_variables());
        // A gate with no name goes by the start of its command, which may end inside a secret.
        for gate in policy.gates.iter_mut().map(|spec| &mut spec.gate) {
            let masked = mask.text(&gate.run);
            if masked != gate.run && gate.run.trim().starts_with(&gate.name) {
                gate.name = masked.trim().lines().next().unwrap_or_default().into();
            }
        }
        Ok(Self {
            cwd: context.cwd.clone(),
            tree: Tree::indexed(&context.workspace, state.path("index"))?,
            journals: state.journals(),
            objects: state.objects(),
            unbroken: Unbroken::default(),
            work: Work::new(state.path("work")),
            recorder: Recorder::new(observer),
            mask,
            maker_lock: OnceCell::new(),
            stop: watch_signals()?,
            policy,
            state,
            jails,
        })
    }

    /// Rule 10: makes this the one maker of the workspace until the session ends.
    pub(crate) fn become_maker(&self, command: &str) -> Result<()> {
        let program =
            self.policy.command.first().map(|program| format!(" -- {program}")).unwrap_or_default();
        let lock = self.state.lock_maker(&format!("checkjail {command}{program}"))?;
        self.maker_lock.get_or_init(|| lock);
        Ok(())
    }

    pub(crate) fn holds_maker_lock(&self) -> bool {
        self.maker_lock.get().is_some()
    }

    /// Starts a journal, and returns the run's id.
    pub(crate) async fn begin(&self, kind: Kind) -> Result<String> {
        let (journals, policy) = (&self.journals, &self.policy);
        // These are made while the warden is still on its way.
        self.jails.look_ahead(policy);
        let journal = journals.create()?;
        let run: String = journal.run().into();
        let tier = self.jails.tier().await.and_then(|tier| match kind {
            Kind::Run => self.insist_on_tier_for_hosts(Role::Maker, tier).map(|()| tier),
            _ => Ok(tier),
        });
        let tier = tier.inspect_err(|_| drop(journals.remove(&run)))?;
        self.recorder.attach(journal, journals.folder(&run), Progress::default());
        if kind == Kind::Run {
            self.store_flags()?;
        }
        self.recorder.record(&Event::Started(Start {
            run: run.clone(),
            kind,
            release: env!("CARGO_PKG_VERSION").into(),
            workspace: policy.workspace.as_path().into(),
            tier,
            audit: policy.audit,
            task: policy
                .task
                .as_deref()
                .filter(|_| matches!(kind, Kind::Run | Kind::Examine))
                .map(|task| self.mask.text(task)),
            command: policy
                .command
                .iter()
                .filter(|_| kind != Kind::Check)
                .map(|word| self.mask.os(word))
                .collect(),
            gates: self.gates_for_record(),
            limits: policy.limits,
        }))?;
        Ok(run)
    }

    pub(crate) fn gates_for_record(&self) -> Vec<checkjail_model::Gate> {
        let mut gates = self.gates();
        gates.iter_mut().for_each(|gate| gate.run = self.mask.text(&gate.run));
        gates
    }

    pub(crate) fn gates(&self) -> Vec<checkjail_model::Gate> {
        self.policy.gates.iter().map(|spec| spec.gate.clone()).collect()
    }

    /// Closes the journal with the result, or with the error and the status that it maps to.
    pub(crate) fn end(
        &self,
        result: Result<Ending>,
        status: fn(&Error) -> Status,
    ) -> Result<Ending> {
        let ending = result.map_err(|error| self.fail(error, status))?;
        self.recorder.record(&Event::Ended(ending.clone()))?;
        Ok(ending)
    }

    /// Closes the journal with an error, if it can still be written.
    pub(crate) fn fail(&self, error: Error, status: fn(&Error) -> Status) -> Error {
        let _ = self.recorder.record(&Event::Ended(Ending {
            outcome: Some(error.outcome()),
            status: status(&error) as u8,
            detail: Some(self.mask.text(&error.to_string())),
            tampered: if let Error::Tampered(tampered) = &error {
                tampered.clone()
            } else {
                Vec::new()
            },
            ..Ending::default()
        }));
        error
    }

    /// Resolves when a signal has asked checkjail to stop.
    pub(crate) async fn stopped(&self) {
        let _ = self.stop.clone().wait_for(|stop| *stop).await;
    }

    /// Fails if a signal has asked checkjail to stop.
    pub(crate) fn go_on(&self) -> Result<()> {
        if *self.stop.borrow() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

fn watch_signals() -> Result<watch::Receiver<bool>> {
    let (sender, receiver) = watch::channel(false);
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        sender.send_replace(true);
        sender.closed().await;
    });
    Ok(receiver)
}
