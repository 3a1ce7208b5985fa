//! What a maker can ask the supervisor from inside its jail: a real check, and its after-tool hook.

use std::convert::Infallible;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use checkjail_model::{Door, Ending, Tier, View};
use checkjail_policy::Blueprint;

use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use crate::check::Weight;
use crate::command::Checked;
use crate::exam::{HOOK_VARIABLE, Listening};
use crate::jail::{Draft, JAIL_FOLDER, Room};
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

const SOCKET_VARIABLE: &str = "CHECKJAIL_SOCKET";

/// Whether this process runs in one.
pub fn is_in_makers_jail() -> bool {
    std::env::var_os(SOCKET_VARIABLE).is_some()
}

/// Asks the supervisor for a check. `None` outside a maker's jail.
pub fn ask_for_advice() -> Option<Result<Checked>> {
    let ask = |socket: PathBuf| {
        let answer = io::read_to_string(UnixStream::connect(socket)?)?;
        serde_json::from_str::<std::result::Result<Checked, String>>(&answer)?
            .map_err(Error::Refused)
    };
    std::env::var_os(SOCKET_VARIABLE).map(PathBuf::from).map(ask)
}

/// The folder that holds the sockets and a link to this program, and the sockets' variables.
pub(super) struct AdviceDoor(PathBuf, &'static [&'static str]);

impl AdviceDoor {
    pub(super) fn open(&self, blueprint: &mut Blueprint) {
        for (variable, name) in self.1.iter().zip(["socket", "hook"]) {
            blueprint.env.set(variable, self.0.join(name));
            blueprint.plan.doors.push(Door::Socket(self.0.join(name).into()));
        }
        blueprint.env.append("PATH", ":", &self.0);
    }
}

impl Room {
    /// The sockets on which a maker asks: for a check, then for its hook.
    pub(crate) fn take_sockets(&mut self) -> Vec<OwnedFd> {
        let sockets = self.doors.extract_if(.., |(door, _)| matches!(door, Door::Socket(_)));
        sockets.map(|(_, socket)| socket).collect()
    }
}

impl Session<'_> {
    pub(super) fn offer_advice(&self, draft: &mut Draft<'_>) -> Result<AdviceDoor> {
        let folder: PathBuf = match draft.site.tier {
            Tier::Full => Path::new(JAIL_FOLDER).join("bin"),
            Tier::Landlock => draft.litter(self.work.short_folder()?),
        };
        let origin = "`checkjail check` in the jail";
        draft.grant(
            &folder,
            if draft.site.tier == Tier::Full { View::Private } else { View::Writable },
            origin,
        );
        // Root may have started a program that the workspace's owner can't reach.
        if let Some(program) = std::env::current_exe().ok().filter(|program| program.exists()) {
            match draft.site.tier {
                Tier::Full => draft.grant(
                    folder.join("checkjail"),
                    View::Shown(program.as_path().into()),
                    origin,
                ),
                Tier::Landlock => {
                    fs_err::os::unix::fs::symlink(&program, folder.join("checkjail"))?
                }
            }
            draft.site.words.push(program.into());
        }
        Ok(AdviceDoor(
            folder,
            if self.awaits_early_delivery() {
                &[SOCKET_VARIABLE, HOOK_VARIABLE]
            } else {
                &[SOCKET_VARIABLE]
            },
        ))
    }

    /// Runs `maker`, and answers its requests meanwhile.
    pub(crate) async fn while_advising<T>(
        &self,
        standing: &Standing,
        sockets: Vec<OwnedFd>,
        maker: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        tokio::select! {
            result = maker => result,
            Err(error) = Box::pin(self.advise(standing.clone(), sockets)) => Err(error),
        }
    }

    /// One request at a time, since each takes a checker.
    async fn advise(&self, mut standing: Standing, sockets: Vec<OwnedFd>) -> Result<Infallible> {
        let mut listeners = sockets.into_iter().map(|socket| {
            let listener = std::os::unix::net::UnixListener::from(socket);
            listener.set_nonblocking(true).and_then(|()| UnixListener::from_std(listener))
        });
        let (check, hook) = (listeners.next().transpose()?, listeners.next().transpose()?);
        let mut listening = Listening(standing.clone());
        loop {
            tokio::select! {
                client = accept(check.as_ref()) => {
                    let answer = self.advisory_check(&mut standing).await.map_err(|error| error.to_string());
                    // A client that has left loses only its own answer.
                    let _ = client?.write_all(&serde_json::to_vec(&answer)?).await;
                }
                client = accept(hook.as_ref()) => self.after_tool(&mut listening, client?).await?,
            }
        }
    }

    async fn advisory_check(&self, standing: &mut Standing) -> Result<Checked> {
        self.insist_on_gates()?;
        self.refresh(standing)?;
        let (check, _) = self.check(standing, Weight::Advice).await?;
        let run = self.recorder.head().map(|(run, _)| run).unwrap_or_default();
        Ok(Checked {
            run,
            tier: self.jails.tier().await?,
            check,
            ending: Ending::default(),
            is_advice: true,
        })
    }
}

async fn accept(listener: Option<&UnixListener>) -> io::Result<tokio::net::UnixStream> {
    match listener {
        Some(listener) => listener.accept().await.map(|(client, _)| client),
        None => std::future::pending().await,
    }
}
