//! From a request to an open jail.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use checkjail_model::hosts::{Entry, Target};
use checkjail_model::{Class, Door, Layout, Network, RelPath, Role, Tier, View};
use checkjail_policy::{Policy, Repository};
use checkjail_tree::{Holdouts, SealedTree, hard_links_in};

use crate::dependencies::{self, MakerAtWork};
use crate::error::Result;
use crate::gateways::Gateways;
use crate::hints::Hints;
use crate::home::{Homes, RedactedSettings};
use crate::jail::{Kernel, Warden};
use crate::machine::Machine;
use crate::open_jail::OpenJail;
use crate::passages::{self, Passages};
use crate::plan::{Additions, Blueprint, Home, Placement, Site, Survey, WorkspaceCopy, exceptions};
use crate::ports::Ports;
use crate::request::{GitView, Request, Workspace};
use crate::stop::Stop;
use crate::temp::{TempFolder, TempFolders};
use crate::throwaway::{Preparation, Throwaway};

/// Opens the jails of one command.
pub struct Sandbox {
    policy: Rc<Policy>,
    machine: Machine,
    /// The workspace's state folder, for what outlasts the command: copies, and setup's home.
    state: PathBuf,
    /// If these jails have a copy of the workspace, the state folder of the workspace itself.
    original_state: Option<PathBuf>,
    temp: TempFolders,
    stop: Stop,
    redacted: RedactedSettings,
    /// From the first jail that writes the workspace.
    maker: OnceCell<MakerAtWork>,
    /// The hints that have been given.
    hinted: Rc<RefCell<HashSet<String>>>,
}

impl Sandbox {
    /// Has `warden` start on a first jail with this `network`, and returns at once. `tier` insists
    /// on one; otherwise the strongest that works is taken.
    pub fn start(
        warden: Warden,
        network: Network,
        tier: Option<Tier>,
        policy: Rc<Policy>,
        state: &Path,
    ) -> io::Result<Self> {
        Ok(Self {
            machine: Machine::new(warden, tier, network),
            temp: TempFolders::new(state.join("work")),
            state: state.into(),
            original_state: None,
            stop: Stop::watch()?,
            redacted: RedactedSettings::default(),
            maker: OnceCell::new(),
            hinted: Rc::default(),
            policy,
        })
    }

    /// A sandbox in the same tier for a copy of the workspace, which has a `state` of its own.
    pub async fn for_copy(&self, policy: Rc<Policy>, state: &Path) -> Result<Self> {
        let (network, tier) = (policy.role(Role::Maker).network, self.tier().await?);
        let mut sandbox = Self::start(Warden::spawn()?, network, Some(tier), policy, state)?;
        sandbox.original_state = Some(self.state.clone());
        dependencies::inherit(&self.state, state)?;
        // No person writes a copy, so no new path that it names is trusted.
        sandbox.expect_makers_changes()?;
        Ok(sandbox)
    }

    /// From now until this is dropped, what is written to the workspace counts as a maker's.
    pub fn expect_makers_changes(&self) -> io::Result<()> {
        if self.maker.get().is_none() {
            let _ = self.maker.set(MakerAtWork::begin(&self.state)?);
        }
        Ok(())
    }

    /// Does what can be done for the first jail while its warden starts.
    pub fn look_ahead(&self) {
        self.machine.look_ahead(&self.policy);
    }

    /// The tier of every jail, for the record.
    pub async fn tier(&self) -> Result<Tier> {
        self.machine.tier().await
    }

    /// Whether two jails of this role can run side by side, with no port, socket or folder in common.
    pub async fn keeps_apart(&self, role: Role) -> Result<bool> {
        let table = self.policy.role(role);
        let shares_nothing = table.network == Network::Off
            && table.hosts.is_empty()
            && table.sockets.is_empty()
            && table.write.is_empty();
        Ok(shares_nothing && self.tier().await? == Tier::Full)
    }

    /// Whether a signal has asked checkjail to stop.
    pub fn stop(&self) -> &Stop {
        &self.stop
    }

    /// A new folder on the disk that holds the state, which no jail can read unless it is given it.
    pub fn temp_folder(&self) -> io::Result<TempFolder> {
        self.temp.folder()
    }

    /// Where a jail with [`GitView::Private`] finds the repository's objects.
    pub fn borrowed_objects(&self) -> PathBuf {
        passages::borrowed_objects()
    }

    /// Differs between two commands if one can't use the home that setup filled in the other.
    pub async fn home_format(&self) -> Result<impl serde::Serialize + use<>> {
        self.homes().keeper().await
    }

    /// Builds the jail. If any part of the request can't be had, nothing can be run.
    pub async fn open(&self, request: &Request<'_>) -> Result<OpenJail> {
        self.machine.with_or_without_layers(async || self.try_to_open(request).await).await
    }

    async fn try_to_open(&self, request: &Request<'_>) -> Result<OpenJail> {
        let (policy, role) = (&*self.policy, request.role);
        let kernel = self.machine.kernel().await?;
        let tier: Tier = kernel.shape.tier();
        let mut additions = Additions::default();
        let (placement, throwaway) = self.place_workspace(request, &mut additions).await?;
        let survey: Survey = self.machine.survey(policy);
        let mut gateways = match request.workspace {
            Workspace::Repository(_) => Gateways::default(),
            _ => Gateways::plan(policy, role, &request.words, &mut additions)?,
        };
        let (network, hosts, exceptions) = self.reach(request, kernel, &survey, &gateways);
        let (home, ports) = match request.workspace {
            Workspace::Repository(_) => (Home::ReadOnly, None),
            _ => (
                self.homes().make(role, request.home, &survey, &mut additions).await?,
                Ports::plan(policy, hosts, &mut additions)?,
            ),
        };

        let mut passages = Passages { tier, temp: &self.temp, additions: &mut additions };
        match &home {
            Home::Layer(layer) => passages.stand_ins(layer.keeper)?,
            Home::ReadOnly => passages.temporary_folder()?,
        }
        passages.sockets(request.sockets);
        request.terminal.into_iter().for_each(|terminal| passages.terminal(terminal));
        let git = match request.workspace {
            Workspace::Absent(_) => GitView::Hidden("`workspace = \"none\"`"),
            _ => request.git,
        };
        policy.repository.iter().for_each(|repository| passages.git(git, repository));
        let shared = passages.share(request.sharing)?;
        for program in &request.programs {
            additions.grant(program, View::ReadOnly, "its own program");
        }

        let tree: Option<&SealedTree> = request.workspace.tree();
        let dependencies = tree.map(|tree| dependencies::find(policy, Some(tree), &self.state));
        let writes_for_real =
            matches!(request.workspace, Workspace::Writable(_) | Workspace::Installable(_));
        if writes_for_real {
            self.expect_makers_changes()?;
        }
        let Blueprint { plan, mut env, root, grants } = Blueprint::of(Site {
            policy,
            role,
            tier,
            survey,
            covers_sockets: tier == Tier::Full && !kernel.guards_sockets(),
            classifier: tree.map(|tree| &*tree.classifier),
            placement,
            copy: tree.and_then(WorkspaceCopy::of),
            drafts: request.drafts.map(|drafts| drafts.folder().into()),
            home,
            holdouts: request.holdouts,
            words: &request.words,
            dependencies: &dependencies.transpose()?.unwrap_or_default(),
            network,
            exceptions,
            additions: &additions,
        })?;
        tracing::debug!("opening a jail for the {role}, in tier {tier}");
        tracing::trace!("the {role}'s plan: {:#?}", plan.grants);
        let mut jail = self.machine.launch(plan.network).await?.build(plan).await?;

        let (mut listeners, mut sockets): (Vec<(u16, OwnedFd)>, Vec<OwnedFd>) = Default::default();
        let mut for_gateways: Vec<OwnedFd> = Vec::new();
        for (door, socket) in additions.doors.iter().zip(jail.take_doors()) {
            match door {
                Door::Port(0) => for_gateways.push(socket),
                Door::Port(port) => listeners.push((*port, socket)),
                Door::Socket(_) => sockets.push(socket),
            }
        }
        gateways.open(for_gateways, &mut env)?;
        Ok(OpenJail {
            jail,
            role,
            env,
            root,
            shared,
            sockets,
            ports: ports.map(|ports| ports.with_listeners(listeners)),
            gateways,
            policy: Rc::clone(&self.policy),
            throwaway,
            written: tree.filter(|_| writes_for_real).map(|tree| Rc::clone(&tree.files)),
            stop: self.stop.clone(),
            hints: Hints {
                policy: Rc::clone(&self.policy),
                role,
                grants,
                given: Rc::clone(&self.hinted),
            },
            _folders: additions.folders,
        })
    }

    /// The jail's network, the hosts that a proxy serves it, and its exceptions to `"public"`.
    fn reach(
        &self,
        request: &Request<'_>,
        kernel: Kernel,
        survey: &Survey,
        gateways: &Gateways,
    ) -> (Network, Vec<Entry>, Vec<Target>) {
        let table = self.policy.role(request.role);
        if table.network != Network::Public {
            return (table.network, table.hosts.clone(), Vec::new());
        }
        let exceptions: Vec<Target> =
            exceptions(&self.policy, request.role, &request.words, survey, |it| {
                gateways.replaces(it)
            });
        if kernel.is_listener_taken {
            let hosts = exceptions.into_iter().map(Entry::from).chain([Entry::PUBLIC]);
            return (Network::Off, hosts.collect(), Vec::new());
        }
        (Network::Public, Vec::new(), exceptions)
    }

    async fn place_workspace(
        &self,
        request: &Request<'_>,
        additions: &mut Additions,
    ) -> Result<(Placement, Option<Throwaway>)> {
        let placement = match request.workspace {
            Workspace::Writable(tree) => {
                Placement::Real(self.layout_with_aliases(request.role, tree, additions))
            }
            Workspace::Installable(tree) => Placement::Installable(
                tree.layout(Holdouts::Hidden, |entry| entry.class() != Class::Installed),
            ),
            Workspace::ReadOnly(tree) => {
                Placement::ReadOnly(tree.layout(request.holdouts, |_| true))
            }
            Workspace::Absent(_) => Placement::Absent,
            Workspace::Repository(writable) => {
                let origin = "checkjail's own git";
                if let Some(Repository { git, common, .. }) = &self.policy.repository {
                    additions.grant(common, View::ReadOnly, origin);
                    additions.grant(git, View::ReadOnly, origin);
                }
                writable.iter().for_each(|path| additions.grant(path, View::Writable, origin));
                Placement::ForGit
            }
            Workspace::Throwaway(tree, cache) => {
                let Self { policy, machine, temp, state, .. } = self;
                let holdouts = request.holdouts;
                let preparation =
                    Preparation { policy, machine, temp, state, tree, cache, holdouts };
                let (placement, throwaway) = preparation.finish(additions).await?;
                return Ok((placement, Some(throwaway)));
            }
        };
        Ok((placement, None))
    }

    /// A hard link to a protected file writes through a read-only mount, so each is read-only too.
    fn layout_with_aliases(
        &self,
        role: Role,
        tree: &SealedTree,
        additions: &mut Additions,
    ) -> Layout {
        let mut layout: Layout = tree.layout(Holdouts::Hidden, |_| true);
        let scratch =
            tree.snapshot.roots(Class::Scratch).filter(|it| !layout.is_read_only(&it.path));
        let scratch: Vec<PathBuf> = scratch.map(|entry| tree.path().join(&entry.path)).collect();
        let places = scratch.iter().map(PathBuf::as_path).chain(self.policy.role(role).writes());
        let aliases: Vec<PathBuf> = hard_links_in(&tree.snapshot, places);
        layout.add_read_only(aliases.iter().filter_map(|alias| RelPath::below(tree.path(), alias)));
        for alias in aliases.iter().filter(|alias| !alias.starts_with(tree.path())) {
            additions.grant(alias, View::ReadOnly, "a hard link to a protected file");
        }
        layout
    }

    fn homes(&self) -> Homes<'_> {
        let Self { policy, machine, temp, redacted, .. } = self;
        let home_in = |state: &PathBuf| state.join("setup-home");
        let of_earlier_setup: Option<PathBuf> = self.original_state.as_ref().map(home_in);
        Homes { policy, machine, temp, redacted, of_setup: home_in(&self.state), of_earlier_setup }
    }
}
