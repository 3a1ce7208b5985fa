//! `checkjail check` inside a maker's jail: the supervisor runs a real check and sends the result.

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
use crate::jail::{Draft, JAIL_FOLDER, Room};
use crate::sealing::Standing;
use crate::session::Session;
use crate::{Error, Result};

const SOCKET_VARIABLE: &str = "CHECKJAIL_SOCKET";

/// Asks the supervisor for a check. `None` outside a maker's jail.
pub fn ask_for_advice() -> Option<Result<Checked>> {
    let ask = |socket: PathBuf| {
        let answer = io::read_to_string(UnixStream::connect(socket)?)?;
        serde_json::from_str::<std::result::Result<Checked, String>>(&answer)?
            .map_err(Error::Refused)
    };
    std::env::var_os(SOCKET_VARIABLE).map(PathBuf::from).map(ask)
}

/// The folder that holds the socket, and a link to this program.
pub(super) struct AdviceDoor(PathBuf);

impl AdviceDoor {
    pub(super) fn open(&self, blueprint: &mut Blueprint) {
        let socket = self.0.join("socket");
        blueprint.env.set(SOCKET_VARIABLE, &socket);
        blueprint.env.append("PATH", ":", &self.0);
        blueprint.plan.doors.push(Door::Socket(socket.into()));
    }
}

impl Room {
    /// The socket on which a maker asks.
    pub(crate) fn take_advice_door(&mut self) -> Option<OwnedFd> {
        self.doors.pop_if(|(door, _)| matches!(door, Door::Socket(_))).map(|(_, socket)| socket)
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
        Ok(AdviceDoor(folder))
    }

    /// Runs `maker`, and answers its requests meanwhile.
    pub(crate) async fn while_advising<T>(
        &self,
        standing: &Standing,
        socket: Option<OwnedFd>,
        maker: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let Some(socket) = socket else { return maker.await };
        tokio::select! {
            result = maker => result,
            Err(error) = Box::pin(self.advise(standing.clone(), socket)) => Err(error),
        }
    }

    async fn advise(&self, mut standing: Standing, socket: OwnedFd) -> Result<Infallible> {
        let listener = std::os::unix::net::UnixListener::from(socket);
        listener.set_nonblocking(true)?;
        let listener = UnixListener::from_std(listener)?;
        loop {
            let (mut client, _) = listener.accept().await?;
            let advice = async {
                self.insist_on_gates()?;
                self.refresh(&mut standing)?;
                let (check, _) = self.check(&mut standing, Weight::Advice).await?;
                let run = self.recorder.head().map(|(run, _)| run).unwrap_or_default();
                Result::Ok(Checked {
                    run,
                    tier: self.jails.tier().await?,
                    check,
                    ending: Ending::default(),
                    is_advice: true,
                })
            };
            let answer = serde_json::to_vec(&advice.await.map_err(|error| error.to_string()))?;
            // A client that has left loses only its own answer.
            let _ = client.write_all(&answer).await;
        }
    }
}
