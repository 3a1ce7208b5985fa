//! `checkjail exec`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use checkjail_model::{Ending, Event, Exit, Kind, Role, Tier, Turn, View};
use checkjail_policy::{Flags, Sight};
use checkjail_tree::Holdouts;

use crate::check::Outlook;
use crate::jail::{Draft, Job, Room, Streams, Terminal};
use crate::sealing::Standing;
use crate::session::Session;
use crate::turn::{Desk, blank_turn};
use crate::{Context, Error, Observer, Result, Status};

/// Runs one command in one role's jail, and returns the status to exit with.
pub async fn exec(
    context: &Context,
    role: Role,
    flags: Flags,
    observer: &dyn Observer,
) -> Result<u8> {
    let session = Session::load(context, Flags { role: Some(role), ..flags }, role, observer)?;
    if session.policy.command.is_empty() {
        return Err(Error::Refused("give the command after `--`".into()));
    }

    if role == Role::Maker {
        session.become_maker("exec --as maker")?;
    }
    let found = session.standing()?;
    session.begin(Kind::Exec).await?;
    let result = session.exec(role, found).await;
    session.end(result, Error::exec_status).map(|ending| ending.status)
}

impl Session<'_> {
    async fn exec(&self, role: Role, found: Option<Standing>) -> Result<Ending> {
        let mut standing = self.hold_seal(found).await?;
        let is_alone = self.holds_maker_lock() || !self.state.makers()?.is_live;
        if is_alone {
            if let Some(failure) = self.install(&mut standing).await?.failure {
                // The maker may be the one to mend it.
                self.recorder.notice(failure)?;
            }
            self.tree.save_index()?;
        }

        let before = standing.snapshot.clone();
        let keeps_login =
            self.policy.agent.as_ref().is_some_and(|agent| !agent.preset.refreshed.is_empty());
        let git = if role == Role::Maker { self.private_git(&standing).await? } else { None };
        let desk = Desk { home: keeps_login.then(Default::default), git, last_start: None };
        // Nothing may fail between these lines: the terminal closes only once `stdio` has.
        let mut stdio = self.streams()?;
        let terminal = Terminal::interpose(&mut stdio)?;
        let ran = self.exec_in_jail(role, &standing, &desk, stdio, terminal.as_ref()).await;
        drop(terminal);

        let mut turn: Turn = ran.as_ref().map_or_else(|_| blank_turn(role, None, 0), Turn::clone);
        let outside = if role == Role::Maker {
            self.settle(&mut standing, &before, &mut turn)?
        } else {
            Vec::new()
        };
        let exit = turn.exit;
        self.recorder.record(&Event::Turn(turn))?;
        if role == Role::Maker {
            self.keep_refreshed_logins(&desk)?;
            self.import_commits(&standing, desk.git.as_ref()).await?;
        }
        if let Some(hint) = self
            .policy
            .agent
            .as_ref()
            .and_then(|agent| agent.sandbox_hint(&self.policy.command))
            .filter(|_| matches!(exit, Some(Exit::Code(1..))))
        {
            self.recorder.notice(hint)?;
        }
        ran?;
        self.go_on()?;
        if !outside.is_empty() {
            return Err(Error::Tampered(outside));
        }
        let status = match exit {
            Some(Exit::TimedOut) => Status::TimedOut as u8,
            // As if the kernel had killed it.
            Some(Exit::OutOf(_)) | None => 128 + 9,
            Some(exit) => exit.code().unwrap_or_default() as u8,
        };
        Ok(Ending { status, ..Ending::default() })
    }

    async fn exec_in_jail(
        &self,
        role: Role,
        standing: &Standing,
        desk: &Desk,
        stdio: [OwnedFd; 3],
        terminal: Option<&Terminal>,
    ) -> Result<Turn> {
        let complete = |draft: &mut Draft<'_>| {
            draft.site.words.splice(..0, self.policy.command.iter().cloned());
            match (terminal, draft.site.tier) {
                // The jail's own /dev/pts doesn't hold it, and `ttyname` looks in /dev next.
                (Some(terminal), Tier::Full) => draft.grant(
                    "/dev/console",
                    View::Shown(terminal.path.as_path().into()),
                    "the terminal",
                ),
                (Some(terminal), Tier::Landlock) => {
                    draft.grant(&terminal.path, View::Device, "the terminal")
                }
                (None, _) => {}
            }
            Ok(None)
        };
        let (mut own_room, mut checker);
        let room: &mut Room = match role {
            Role::Maker => {
                own_room = self.open_maker(standing, desk, complete).await?.0;
                &mut own_room
            }
            Role::Checker => {
                checker = self
                    .open_checker_with(
                        standing,
                        Outlook { holdouts: Holdouts::Hidden, absent: &[] },
                        complete,
                    )
                    .await?;
                &mut checker.room
            }
            Role::Judge | Role::Setup | Role::Notifier | Role::Examiner => {
                own_room =
                    self.open_reader(Role::Judge, standing, Sight::Read, &[], complete).await?.0;
                &mut own_room
            }
        };
        let mut command =
            room.command(self.policy.command.iter().map(|word| word.as_os_str()), &room.env);
        command.cwd = room
            .root
            .join(self.cwd.strip_prefix(&self.policy.workspace).unwrap_or(Path::new("")))
            .into();
        self.recorder
            .record(&Event::Running { role, name: self.mask.os(&command.argv[0]).to_string() })?;
        let timeout_ms = self.policy.timeout_ms.filter(|_| role == Role::Maker);
        let job = Job { command, streams: Streams::Direct(stdio, terminal), timeout_ms };
        let door = room.take_sockets();
        let resizing = async {
            match terminal {
                Some(terminal) => terminal.follow_size().await,
                None => std::future::pending().await,
            }
        };
        let mut no_output = |_, _: &[u8]| Ok(());
        let ran = tokio::select! {
            ran = self.while_advising(standing, door, self.drive(room, job, &mut no_output)) => ran?,
            error = resizing => return Err(error.into()),
        };
        Ok(Turn { denials: ran.denials, ..blank_turn(role, Some(ran.exit), ran.duration_ms) })
    }

    /// Our own streams. A file or folder on stdin could be opened again through `/proc`, past the
    /// jail's mounts, so one that matters comes through a pipe.
    fn streams(&self) -> Result<[OwnedFd; 3]> {
        let mut stdin = io::stdin().as_fd().try_clone_to_owned()?;
        let source = Path::new("/proc/self/fd/0");
        if source.is_dir() {
            return Err(Error::Refused("stdin is a folder".into()));
        }
        let is_in_workspace =
            source.read_link().is_ok_and(|path| path.starts_with(&self.policy.workspace));
        let has_other_names = rustix::fs::fstat(&stdin)?.st_nlink > 1;
        if source.is_file() && (is_in_workspace || has_other_names) {
            let (reader, mut writer) = io::pipe()?;
            let mut file = std::fs::File::from(std::mem::replace(&mut stdin, reader.into()));
            std::thread::spawn(move || io::copy(&mut file, &mut writer));
        }
        Ok([
            stdin,
            io::stdout().as_fd().try_clone_to_owned()?,
            io::stderr().as_fd().try_clone_to_owned()?,
        ])
    }
}
