//! Choosing a tier, and getting a role's jail built.

mod drive;
mod home;
mod network;
mod terminal;

use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use checkjail_model::{Classifier, Door, Network, OsText, Role, Tier, View};
use checkjail_policy::{Blueprint, Environment, Home, Policy, Site, Survey, Workspace};
use checkjail_sandbox::jail::{Command, Jail, Kernel, Launch, Obstacle, Shape, Warden};
use checkjail_tree::{Holdouts, files};

pub(crate) use self::drive::{Job, Output, Stream, Streams};
pub(crate) use self::home::{HomeStore, layers_fit_in_memory};
pub(crate) use self::terminal::Terminal;
use crate::session::Session;
use crate::{Error, Result};

/// Where tier `full` shows the files that a jail shares with the supervisor.
pub(crate) const JAIL_FOLDER: &str = "/run/checkjail";

/// What this machine gives, found by trying it.
pub(crate) struct Jails {
    wanted: Option<Tier>,
    kernel: OnceCell<Kernel>,
    /// The probe, which becomes the first jail.
    spare: RefCell<Option<Launch>>,
    /// For the first plan, and when it was made.
    survey: Cell<Option<(Survey, Instant)>>,
    /// Why tier `full` can't be had.
    pub(crate) obstacle: RefCell<Option<checkjail_sandbox::jail::Error>>,
    layers_work: Cell<bool>,
    mount_points: OnceCell<Vec<PathBuf>>,
}

impl Jails {
    pub(crate) fn new(warden: Warden, wanted: Option<Tier>, network: Network) -> Self {
        let shape = if wanted == Some(Tier::Landlock) { Shape::Bare } else { Shape::Full };
        Self {
            wanted,
            kernel: OnceCell::new(),
            spare: Some(warden.begin(shape, network)).into(),
            survey: Cell::default(),
            obstacle: RefCell::default(),
            layers_work: Cell::new(true),
            mount_points: OnceCell::new(),
        }
    }

    /// Does what can be done for the first plan while its warden starts.
    pub(crate) fn look_ahead(&self, policy: &Policy) {
        self.survey.set(Some((policy.survey(), Instant::now())));
        self.mount_points.get_or_init(mount_points);
    }

    /// A secret may have appeared if sealing, or a wait for it, came between.
    fn survey(&self, policy: &Policy) -> Survey {
        let fresh =
            self.survey.take().filter(|(_, made)| made.elapsed() < Duration::from_millis(20));
        fresh.map_or_else(|| policy.survey(), |(survey, _)| survey)
    }

    /// The strongest jail that works, or the one that was insisted on.
    pub(crate) async fn kernel(&self) -> Result<Kernel> {
        while self.kernel.get().is_none() {
            let mut launch =
                self.spare.take().map_or_else(|| Launch::start(Shape::Bare, Network::On), Ok)?;
            match launch.probe().await {
                Ok(kernel) => drop(self.kernel.set(kernel)),
                Err(error) => {
                    let weaker = match error.obstacle {
                        Obstacle::Proc => Shape::SharedPids,
                        Obstacle::Namespaces if self.wanted.is_none() => Shape::Bare,
                        _ => return Err(error.into()),
                    };
                    tracing::debug!("trying {weaker:?}: {}", error.cause);
                    self.obstacle.replace(Some(error));
                    launch = Launch::start(weaker, launch.network())?;
                }
            }
            self.spare.replace(Some(launch));
        }
        self.kernel.get().copied().ok_or(Error::Interrupted)
    }

    pub(crate) async fn tier(&self) -> Result<Tier> {
        Ok(self.kernel().await?.shape.tier())
    }

    pub(crate) async fn launch(&self, network: Network) -> Result<Launch> {
        let shape = self.kernel().await?.shape;
        let spare = self
            .spare
            .borrow_mut()
            .take_if(|spare| spare.network() == network || shape == Shape::Bare);
        Ok(spare.map_or_else(|| Launch::start(shape, network), Ok)?)
    }

    /// Whether to try an overlay on `folder`. The kernel refuses one that would uncover a mount.
    pub(crate) async fn can_layer(&self, folder: &Path) -> Result<bool> {
        let is_below = |point: &PathBuf| point != folder && point.starts_with(folder);
        Ok(self.tier().await? == Tier::Full
            && self.layers_work.get()
            && !self.mount_points.get_or_init(mount_points).iter().any(is_below))
    }

    /// Calls `build`, and once more without layers if the kernel refuses one.
    pub(crate) async fn with_or_without_layers<T>(
        &self,
        build: impl AsyncFn() -> Result<T>,
    ) -> Result<T> {
        match build().await {
            Err(Error::Jail(error))
                if error.obstacle == Obstacle::Layer && self.layers_work.replace(false) =>
            {
                tracing::debug!("using copies: {error}");
                build().await
            }
            other => other,
        }
    }
}

fn mount_points() -> Vec<PathBuf> {
    // With room, since the file has no size and would be read a few bytes at a time.
    let mut table: Vec<u8> = Vec::with_capacity(8192);
    let _ = File::open("/proc/self/mounts").and_then(|mut file| file.read_to_end(&mut table));
    let unescape = |field: &[u8]| {
        let mut pieces = field.split(|byte| *byte == b'\\');
        let mut bytes: Vec<u8> = pieces.next()?.into();
        for piece in pieces {
            let (octal, rest) = piece.split_at_checked(3)?;
            bytes.push(u8::from_str_radix(str::from_utf8(octal).ok()?, 8).ok()?);
            bytes.extend(rest);
        }
        Some(OsText::from_bytes(bytes).to_path_buf())
    };
    table
        .split(|byte| *byte == b'\n')
        .filter_map(|line| unescape(line.split(|byte| *byte == b' ').nth(1)?))
        .collect()
}

/// A jail that is being planned.
pub(crate) struct Draft<'a> {
    pub(crate) site: Site<'a>,
    /// Variables that override the role's own.
    pub(crate) env: Vec<(&'static str, PathBuf)>,
    litter: Litter,
}

/// Folders that go when their jail does.
#[derive(Default)]
struct Litter(Vec<PathBuf>);

impl Drop for Litter {
    fn drop(&mut self) {
        // Whatever stays is removed with the session's work folder.
        self.0.iter().for_each(|folder| drop(files::remove_all(folder)));
    }
}

/// A folder that the supervisor and a jail both write.
pub(crate) struct Shared {
    pub(crate) outside: PathBuf,
    pub(crate) inside: PathBuf,
}

impl Draft<'_> {
    /// Has `folder` removed with the jail.
    pub(crate) fn litter(&mut self, folder: PathBuf) -> PathBuf {
        self.litter.0.push(folder.clone());
        folder
    }

    pub(crate) fn grant(&mut self, path: impl Into<PathBuf>, view: View, origin: &'static str) {
        self.site.extra.push((path.into(), view, origin));
    }
}

/// A jail that is ready, and how commands start in it.
pub(crate) struct Room {
    pub(crate) jail: Jail,
    pub(crate) role: Role,
    pub(crate) env: Environment,
    /// Where it sees the workspace.
    pub(crate) root: PathBuf,
    /// The listening sockets of the plan's doors.
    pub(crate) doors: Vec<(Door, OwnedFd)>,
    _litter: Litter,
}

impl Room {
    pub(crate) fn command<T: AsRef<OsStr>>(
        &self,
        argv: impl IntoIterator<Item = T>,
        env: &Environment,
    ) -> Command {
        let mut env = env.clone();
        env.set("PWD", &self.root);
        Command {
            argv: argv.into_iter().map(OsText::from).collect(),
            env: env.pairs(),
            cwd: self.root.as_path().into(),
        }
    }
}

impl Session<'_> {
    /// Starts the plan of a jail whose home is read-only.
    pub(crate) async fn draft<'a>(
        &self,
        role: Role,
        classifier: &'a Classifier,
        workspace: Workspace,
    ) -> Result<Draft<'a>> {
        let kernel = self.jails.kernel().await?;
        let tier = kernel.shape.tier();
        let site = Site {
            role,
            tier,
            survey: self.jails.survey(&self.policy),
            covers_sockets: tier == Tier::Full && !kernel.guards_sockets(),
            rules: classifier.rules().clone(),
            classifier,
            workspace,
            home: Home::ReadOnly,
            holdouts: Holdouts::Hidden,
            words: Vec::new(),
            extra: Vec::new(),
        };
        let mut draft = Draft { site, env: Vec::new(), litter: Litter::default() };
        if tier == Tier::Landlock {
            let temporary = draft.litter(self.work.short_folder()?);
            draft.grant(&temporary, View::Writable, "the private TMPDIR");
            draft.env.push(("TMPDIR", temporary));
        }
        Ok(draft)
    }

    /// Gives the jail a new folder to pass files through.
    pub(crate) fn share(&self, draft: &mut Draft<'_>) -> Result<Shared> {
        let outside = draft.litter(self.work.folder()?);
        let (inside, view) = match draft.site.tier {
            Tier::Full => {
                (Path::new(JAIL_FOLDER).join("files"), View::Replaced(outside.as_path().into()))
            }
            Tier::Landlock => (outside.clone(), View::Writable),
        };
        draft.grant(&inside, view, "the files shared with the supervisor");
        Ok(Shared { outside, inside })
    }

    /// Resolves the plan, lets `adjust` have the last word on it, and has it built.
    pub(crate) async fn build(
        &self,
        draft: Draft<'_>,
        adjust: impl FnOnce(&mut Blueprint),
    ) -> Result<Room> {
        let (role, tier) = (draft.site.role, draft.site.tier);
        let mut blueprint = self.policy.blueprint(draft.site)?;
        draft.env.iter().for_each(|(name, value)| blueprint.env.set(name, value));
        self.open_ports(role, &mut blueprint);
        adjust(&mut blueprint);
        if blueprint.plan.doors.iter().any(|door| matches!(door, Door::Port(_))) {
            self.insist_on_tier_for_hosts(role, tier)?;
        }
        let Blueprint { plan, env, root } = blueprint;
        tracing::trace!("the {role}'s plan: {:#?}", plan.grants);
        let doors = plan.doors.clone();
        let mut jail = self.jails.launch(plan.network).await?.build(plan).await?;
        let doors = doors.into_iter().zip(jail.take_doors()).collect();
        Ok(Room { jail, role, env, root, doors, _litter: draft.litter })
    }
}
