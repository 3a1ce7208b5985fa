//! What a maker can ask the supervisor from inside its jail: a real check, and its after-tool hook.

use std::convert::Infallible;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use checkjail_model::{Delivery, EditMode, Ending, Event, Grade, Occasion};
use checkjail_policy::GateSpec;
use checkjail_tree::SealedTree;
use checkjail_verdict::Standard;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use crate::baseline::Baseline;
use crate::check::{self, Checked, Order, Purpose};
use crate::drafts::{self, Drafts};
use crate::error::Result;
use crate::exam;
use crate::refusal::Refusal;
use crate::services::Services;
use crate::trajectory::Moment;

const CHECK_VARIABLE: &str = "CHECKJAIL_SOCKET";
/// Set only while an early delivery is due.
const HOOK_VARIABLE: &str = "CHECKJAIL_HOOK_SOCKET";

/// Whether this process runs in one.
pub fn is_in_makers_jail() -> bool {
    std::env::var_os(CHECK_VARIABLE).is_some()
}

/// What the supervisor answers on the socket that `variable` names, if it names one.
fn ask(variable: &str) -> Option<io::Result<String>> {
    std::env::var_os(variable).map(|socket| io::read_to_string(UnixStream::connect(socket)?))
}

/// Asks the supervisor for a check. `None` outside a maker's jail.
pub fn ask_for_advice() -> Option<Result<Checked>> {
    let read = |answer: io::Result<String>| {
        let answer: std::result::Result<Checked, String> = serde_json::from_str(&answer?)?;
        Ok(answer.map_err(Refusal::FromSupervisor)?)
    };
    ask(CHECK_VARIABLE).map(read)
}

/// The after-tool hook: waits for the examiner's checks if they are due, and returns what the
/// maker is to read.
pub fn ask_after_tool() -> io::Result<Option<String>> {
    Ok(ask(HOOK_VARIABLE).transpose()?.filter(|told| !told.is_empty()))
}

/// The variables that name a maker's sockets.
pub(super) fn sockets(services: &Services<'_>) -> &'static [&'static str] {
    match exam::awaiting(services, Delivery::Early) {
        Some(_) => &[CHECK_VARIABLE, HOOK_VARIABLE],
        None => &[CHECK_VARIABLE],
    }
}

/// Answers a maker.
pub(crate) struct Adviser<'a> {
    pub(crate) services: &'a Services<'a>,
    /// The tree as the turn found it.
    pub(crate) tree: &'a SealedTree,
    pub(crate) gates: &'a [GateSpec],
    pub(crate) baseline: Option<&'a Baseline>,
}

impl Adviser<'_> {
    /// Runs `maker`, and answers its requests meanwhile.
    pub(crate) async fn while_running<T>(
        &self,
        sockets: Vec<OwnedFd>,
        maker: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            result = maker => result,
            Err(error) = Box::pin(self.serve(sockets)) => Err(error),
        }
    }

    /// One request at a time, since each takes a checker.
    async fn serve(&self, sockets: Vec<OwnedFd>) -> Result<Infallible> {
        let mut listeners = sockets.into_iter().map(|socket| {
            let listener = std::os::unix::net::UnixListener::from(socket);
            listener.set_nonblocking(true).and_then(|()| UnixListener::from_std(listener))
        });
        let (check, hook) = (listeners.next().transpose()?, listeners.next().transpose()?);
        let mut last_seen: SealedTree = self.tree.clone();
        loop {
            tokio::select! {
                client = accept(check.as_ref()) => {
                    let mask = &self.services.policy.mask;
                    let answer = self.check().await.map_err(|error| mask.text(&error.to_string()));
                    // A client that has left loses only its own answer.
                    let _ = client?.write_all(&serde_json::to_vec(&answer)?).await;
                }
                client = accept(hook.as_ref()) => self.after_tool(&mut last_seen, client?).await?,
            }
        }
    }

    async fn check(&self) -> Result<Checked> {
        let Services { policy, recorder, sandbox, .. } = self.services;
        if !policy.has_gates() {
            return Err(Refusal::NoGate.into());
        }
        let mut tree: SealedTree = self.tree.clone();
        tree.refresh()?;
        let drafts: Drafts = drafts::current(self.services, &tree)?;
        let order = Order {
            baseline: self.baseline,
            drafts: Some(&drafts).filter(|_| policy.edits == EditMode::Draft),
            standard: Standard { edits: policy.edits, ..Standard::default() },
            ..Order::new(Purpose::Advice, self.gates)
        };
        let check = check::check(self.services, &mut tree, &order).await?.check;
        Ok(Checked {
            run: recorder.run(),
            tier: sandbox.tier().await?,
            check: policy.mask.record(&check)?.into_owned(),
            ending: Ending::default(),
            is_advice: true,
            is_of_branch: false,
        })
    }

    /// Answers one call of the after-tool hook. `tree` is as the call before found it.
    async fn after_tool(
        &self,
        tree: &mut SealedTree,
        mut client: tokio::net::UnixStream,
    ) -> Result<()> {
        let services = self.services;
        let Some(exam) = exam::awaiting(services, Delivery::Early) else { return Ok(()) };
        let before: String = tree.hash();
        // A tree that can't be read now is the business of the check after the lap.
        if tree.refresh().is_err() || tree.hash() == before {
            return Ok(());
        }
        let mut needs = exam.checks.iter().flat_map(|check| &check.needs);
        if !needs.all(|path| tree.path().join(path).symlink_metadata().is_ok()) {
            return Ok(());
        }
        let moment: Option<Moment> = Moment::copy(services, tree)?;
        let sitting = match exam::sit(services, &exam, tree, Occasion::Early).await {
            Ok(sitting) => sitting,
            // The tree can change under the checks, and the next call tries again.
            Err(error) => {
                let notice = format!("the examiner's checks couldn't be run early: {error}");
                return Ok(services.recorder.notice(notice)?);
            }
        };
        if sitting.with(Grade::Error).next().is_none() {
            let advice: String = checkjail_verdict::advice(&sitting).unwrap_or_default();
            // An agent that has given up on its hook was told nothing.
            if client.write_all(advice.as_bytes()).await.is_err() {
                return Ok(());
            }
            moment.map(|moment| moment.keep(services)).transpose()?;
        }
        Ok(services.recorder.record(&Event::Sat(sitting))?)
    }
}

async fn accept(listener: Option<&UnixListener>) -> io::Result<tokio::net::UnixStream> {
    match listener {
        Some(listener) => listener.accept().await.map(|(client, _)| client),
        None => std::future::pending().await,
    }
}
