//! `checkjail exec`.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use checkjail_model::{Call, EditMode, Ending, Event, Exit, Figures, Kind, Role, Tamper, Turn};
use checkjail_policy::Flags;
use checkjail_sandbox::{KeptHome, OpenJail, Request, Sharing, Streams, Terminal, Workspace};
use checkjail_tree::SealedTree;

use crate::agent_home::{AgentHome, AgentJail};
use crate::baseline::StoredBaseline;
use crate::cache::open_checker;
use crate::context::Context;
use crate::drafts::{self, Drafts};
use crate::error::{Error, Result, Status};
use crate::maker::{Adviser, Maker};
use crate::recorder::Observer;
use crate::refusal::Refusal;
use crate::sealing::Sealer;
use crate::services::Services;
use crate::watch::Feed;
use crate::{run, setup, work};

/// Runs one command in one role's jail, and returns the status to exit with.
pub async fn exec(
    context: &Context,
    role: Role,
    flags: Flags,
    observer: &dyn Observer,
) -> Result<u8> {
    let services = Services::load(context, Flags { role: Some(role), ..flags }, role, observer)?;
    services.policy.command.first().ok_or(Refusal::NoCommand)?;
    if role == Role::Maker {
        services.become_maker("exec --as maker")?;
    }
    let found: Option<SealedTree> = Sealer(&services).load_following_git().await?;
    services.begin(Kind::Exec).await?;
    let folder: &Path = context.cwd.strip_prefix(&context.workspace).unwrap_or(Path::new(""));
    let result = Exec { services: &services, role, folder }.run(found).await;
    services.recorder.end(result, Error::exec_status).map(|ending| ending.status)
}

struct Exec<'a> {
    services: &'a Services<'a>,
    role: Role,
    /// Where in the workspace it starts.
    folder: &'a Path,
}

impl<'a> Exec<'a> {
    fn home(&self) -> AgentHome<'a> {
        AgentHome::for_one_jail(self.services, self.services.policy.agent.as_ref())
    }

    async fn run(&self, found: Option<SealedTree>) -> Result<Ending> {
        let services @ Services { policy, recorder, .. } = self.services;
        let mut tree: SealedTree = Sealer(services).hold(found).await?;
        if services.is_alone()? {
            if let Some(failure) = setup::install(services, &mut tree).await?.failure {
                // The maker may be the one to mend it.
                recorder.notice(failure)?;
            }
            services.files.save_index()?;
        }
        let before = tree.snapshot.clone();
        let mut maker = (self.role == Role::Maker).then(|| Maker::new(services, self.home()));
        if let Some(maker) = &mut maker {
            maker.begin_turn(&tree, 0).await?;
        }
        // Nothing may fail between these lines: the terminal closes only once `stdio` has.
        let mut stdio = own_streams(&policy.workspace)?;
        let terminal = Terminal::interpose(&mut stdio)?;
        let ran: Result<Turn> =
            self.run_jailed(&tree, maker.as_ref(), stdio, terminal.as_ref()).await;
        drop(terminal);

        let mut turn: Turn =
            ran.as_ref().map_or_else(|_| Turn::blank(self.role, None, 0), Turn::clone);
        let exit: Option<Exit> = turn.exit;
        let mut outside: Vec<Tamper> = Vec::new();
        if let Some(maker) = &mut maker {
            outside = maker.end_turn(&mut tree, &before, &mut turn).await?;
            let is_drafting = policy.edits == EditMode::Draft;
            let drafts =
                if is_drafting { drafts::current(services, &tree)? } else { Drafts::default() };
            if !drafts.is_empty() {
                run::store_flags(services)?;
            }
            work::record(services, &before, &tree, &drafts).await?;
        } else {
            recorder.record(&Event::Turn(turn))?;
        }
        let hint = policy.agent.as_ref().and_then(|agent| agent.sandbox_hint(&policy.command));
        hint.filter(|_| matches!(exit, Some(Exit::Code(1..))))
            .map(|hint| recorder.notice(hint))
            .transpose()?;
        ran?;
        services.go_on()?;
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

    /// The jail of any role but the maker's.
    async fn open_for_other_role(
        &self,
        tree: &SealedTree,
        home: Option<&KeptHome>,
        terminal: Option<&Terminal>,
    ) -> Result<OpenJail> {
        let services @ Services { policy, sandbox, .. } = self.services;
        let complete =
            |request| Request { words: policy.command.clone(), home, terminal, ..request };
        Ok(match self.role {
            Role::Checker => open_checker(services, tree, complete).await?.jail,
            role => sandbox.open(&complete(Request::new(role, Workspace::ReadOnly(tree)))).await?,
        })
    }

    async fn run_jailed(
        &self,
        tree: &SealedTree,
        maker: Option<&Maker<'_>>,
        stdio: [OwnedFd; 3],
        terminal: Option<&Terminal>,
    ) -> Result<Turn> {
        let services @ Services { policy, state, recorder, .. } = self.services;
        let home: AgentHome<'_> = self.home();
        let mut jail: AgentJail<'_> = match maker {
            Some(maker) => maker.open(tree, Sharing::Nothing, terminal).await?,
            None => {
                home.open(async |home| self.open_for_other_role(tree, home, terminal).await).await?
            }
        };
        let mut job = jail.job(policy.command.iter().cloned(), Streams::Direct(stdio, terminal));
        if let Some(agent) = &policy.agent {
            job.argv = agent.wrap(job.argv, policy, jail.role);
        }
        job.cwd.extend(self.folder);
        job.timeout_ms = policy.timeout_ms.filter(|_| maker.is_some());
        let baseline = StoredBaseline::load(state, &tree.seal)?.for_gates(state, &services.gates());
        let adviser = Adviser { services, tree, gates: &policy.gates, baseline: Some(&baseline) };
        let (sockets, feed) =
            (std::mem::take(&mut jail.sockets), maker.map_or(Feed::live(recorder), Maker::feed));
        let name: String = policy.command[0].to_string();
        let output = adviser
            .while_running(sockets, feed.watch(&mut jail, &name, job, &mut |_, _| None))
            .await?;
        drop(jail);
        if !output.metered.is_empty() {
            recorder.record(&Event::Call(Call {
                role: self.role,
                usage: output.metered,
                figures: Figures::Metered,
                is_cut_off: false,
                duration_ms: output.duration_ms,
                first_output_ms: None,
                busy: None,
                wait_ms: 0,
            }))?;
        }
        Ok(Turn {
            denials: output.denials,
            ..Turn::blank(self.role, Some(output.exit), output.duration_ms)
        })
    }
}

/// Our own streams. A file or folder on stdin could be opened again through `/proc`, past the
/// jail's mounts, so one that matters comes through a pipe.
fn own_streams(workspace: &Path) -> Result<[OwnedFd; 3]> {
    let mut stdin = io::stdin().as_fd().try_clone_to_owned()?;
    let source = Path::new("/proc/self/fd/0");
    if source.is_dir() {
        return Err(Refusal::FolderOnStdin.into());
    }
    let is_in_workspace = source.read_link().is_ok_and(|path| path.starts_with(workspace));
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
