//! The workspace, and the user that checkjail acts for there.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, OsString};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkjail_model::{Tier, attempt_id, race_of};
use checkjail_policy::{Host, find_workspace};
use checkjail_record::journal::{Journals, Summary};
use checkjail_tree::files::{make_private_folder, resolve_existing};
use nix::unistd::{self, Gid, Uid, User};

use crate::checkouts;
use crate::error::{Error, Result};
use crate::refusal::Refusal;
use crate::state::State;

type Variables = BTreeMap<OsString, OsString>;

/// Where a command works.
#[derive(Clone)]
pub struct Context {
    /// The workspace, with links resolved.
    pub workspace: PathBuf,
    /// The folder that the command was started in.
    pub(crate) cwd: PathBuf,
    /// The user.
    pub host: Host,
    pub(crate) state: State,
    /// The tier that was insisted on.
    pub(crate) tier: Option<Tier>,
}

impl Context {
    /// Finds the workspace from `start`. If root is started in another user's, this process
    /// becomes that user for good.
    pub fn enter(start: &Path, tier: Option<Tier>) -> Result<Self> {
        let cwd =
            start.canonicalize().map_err(|error| Refusal::NoWorkspace(start.into(), error))?;
        let workspace: PathBuf = find_workspace(&cwd).into();
        let mut env: Variables = std::env::vars_os().collect();
        let owner = fs_err::metadata(&workspace)?;
        if !owner.is_dir() {
            return Err(Refusal::NoFolder(start.into()).into());
        }
        if Uid::effective().is_root() && owner.uid() != 0 {
            become_owner(owner.uid().into(), owner.gid().into(), &mut env)?;
            if let Err(error) = workspace.read_dir() {
                return Err(Refusal::OwnerShutOut(owner.uid(), workspace.into(), error).into());
            }
        }
        let absolute = |name: &str| {
            env.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
        };
        let home = absolute("HOME");
        let states =
            absolute("XDG_STATE_HOME").or(home.as_ref().map(|home| home.join(".local/state")));
        let state = resolve_existing(&states.ok_or(Refusal::NoHome)?.join("checkjail"));
        if state.starts_with(&workspace) || workspace.starts_with(&state) {
            let (workspace, state) = (workspace.into(), state.into());
            return Err(Refusal::StateInWorkspace { workspace, state }.into());
        }
        let host = Host { env, home: home.and_then(|home| home.canonicalize().ok()), state };
        Ok(Self { state: State::of(&host.state, &workspace)?, workspace, cwd, host, tier })
    }

    /// The journals of this workspace.
    pub fn journals(&self) -> Journals {
        self.state.journals()
    }

    /// The same part of the repository in each of its other checkouts.
    pub fn other_checkouts(&self) -> Vec<Self> {
        let enter = |workspace: PathBuf| {
            let state: State = State::of(&self.host.state, &workspace).ok()?;
            Some(Self { state, cwd: workspace.clone(), workspace, ..self.clone() })
        };
        checkouts::others(&self.workspace).into_iter().filter_map(enter).collect()
    }

    /// Like [`Self::find_run`], but a name may be that of another checkout's run.
    pub fn find_anywhere(&self, name: Option<&str>) -> Result<(Self, String)> {
        let elsewhere = |other: Self| other.find_run(name).ok().map(|run| (other, run));
        match self.find_run(name) {
            Err(error @ Error::Refused(Refusal::NoSuchRun(_)))
                if name.is_some_and(|it| it.len() > 2) =>
            {
                self.other_checkouts().into_iter().find_map(elsewhere).ok_or(error)
            }
            found => found.map(|run| (self.clone(), run)),
        }
    }

    /// The run that `name` stands for: an id, its start or end, or the number of an attempt in the
    /// latest race. By default it is the latest.
    pub fn find_run(&self, name: Option<&str>) -> Result<String> {
        let Some(name) = name.filter(|name| *name != "latest") else {
            return Ok(self.journals().list()?.pop().ok_or(Refusal::NoRuns)?);
        };
        let mut runs: Vec<String> = self.journals().list_with_attempts()?;
        let latest_race: Option<&str> = runs.iter().rev().find_map(|run| race_of(run));
        if let Some((race, n)) = latest_race.zip(name.parse().ok().filter(|_| name.len() < 3)) {
            let attempt: Option<String> = Some(attempt_id(race, n)).filter(|it| runs.contains(it));
            return Ok(attempt.ok_or_else(|| Refusal::NoSuchRun(name.into()))?);
        }
        // Only a name with an attempt's number stands for one.
        runs.retain(|run| race_of(run).is_some() == race_of(name).is_some());
        if runs.iter().any(|run| run == name) {
            return Ok(name.into());
        }
        runs.retain(|run| run.starts_with(name) || run.ends_with(name));
        match runs.len() {
            0 => Err(Refusal::NoSuchRun(name.into()).into()),
            1 => Ok(runs.remove(0)),
            several => Err(Refusal::AmbiguousRun(name.into(), several).into()),
        }
    }

    /// The newest receipt, also of a run that has been pruned.
    pub fn latest_receipt(&self) -> Result<PathBuf> {
        let journals: Journals = self.journals();
        let of_runs = journals
            .list()?
            .into_iter()
            .map(|run| (journals.folder(&run).join("receipt.json"), run));
        let pruned = self.state.join("receipts").read_dir().into_iter().flatten().flatten();
        let pruned =
            pruned.map(|file| (file.path(), file.file_name().to_string_lossy().into_owned()));
        let receipts = of_runs.chain(pruned).filter(|(path, _)| path.exists());
        Ok(receipts.max_by(|a, b| a.1.cmp(&b.1)).ok_or(Refusal::NoReceipt)?.0)
    }

    /// Like [`Self::find_run`], but by default the latest run that changed or drafted anything.
    pub fn find_work(&self, name: Option<&str>) -> Result<Summary> {
        let journals: Journals = self.journals();
        if name.is_some_and(|name| name != "latest") {
            return Ok(journals.summary(&self.find_run(name)?)?);
        }
        let has_work =
            |it: &Summary| it.work.is_some() || !it.laps.is_empty() || !it.attempts.is_empty();
        let mut summaries =
            journals.list()?.into_iter().rev().filter_map(|run| journals.summary(&run).ok());
        Ok(summaries.find(has_work).ok_or(Refusal::NoWork)?)
    }
}

/// Root's folders are kept only where they are the owner's, so that `sudo checkjail` and the
/// owner's own `checkjail` share one seal and one lock.
fn become_owner(uid: Uid, folder_group: Gid, env: &mut Variables) -> io::Result<()> {
    let user = User::from_uid(uid)?;
    let gid = user.as_ref().map_or(folder_group, |user| user.gid);
    let is_owners = |path: &Path| {
        path.ancestors()
            .find_map(|level| level.metadata().ok())
            .is_some_and(|found| found.uid() == uid.as_raw())
    };
    for name in ["HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"].map(OsStr::new) {
        if env.get(name).is_some_and(|path| !is_owners(Path::new(path))) {
            env.remove(name);
        }
    }
    if !env.contains_key(OsStr::new("HOME")) {
        let home = user
            .as_ref()
            .map(|user| user.dir.clone())
            .filter(|home| home.is_dir() && is_owners(home));
        env.insert("HOME".into(), home.map_or_else(|| stand_in_home(uid, gid), Ok)?.into());
    }
    match &user {
        Some(user) => {
            env.extend(["USER", "LOGNAME"].map(|name| (name.into(), user.name.clone().into())));
            unistd::initgroups(&CString::new(user.name.clone())?, gid)?;
        }
        None => unistd::setgroups(&[gid])?,
    }
    unistd::setresgid(gid, gid, gid)?;
    Ok(unistd::setresuid(uid, uid, uid)?)
}

/// For an owner with no home, as a folder mounted into a container has.
fn stand_in_home(uid: Uid, gid: Gid) -> io::Result<PathBuf> {
    let homes = Path::new("/var/lib/checkjail");
    fs_err::create_dir_all(homes)?;
    let home = homes.join(uid.to_string());
    make_private_folder(&home)?;
    fs_err::os::unix::fs::chown(&home, Some(uid.as_raw()), Some(gid.as_raw()))?;
    Ok(home)
}
