//! Where the paths of `policies/` lead on this machine, at this moment.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkjail_policy::{HostPaths, Named, Policy, Route};
use rustix::fs::{Access, AtFlags, CWD, accessat};

use super::settings::{self, Setting};

/// A path that exists, and the line of policy that names it.
pub(crate) struct Found {
    pub(crate) route: Route,
    pub(crate) origin: String,
}

/// What the policies' paths lead to. It is the same for every role and tier, and is most of the
/// work of a plan, so the first can be made while its warden starts.
pub(crate) struct Survey {
    pub(crate) private: Vec<Found>,
    pub(crate) devices: Vec<Found>,
    pub(crate) secrets: Vec<Found>,
    pub(crate) resolved: Vec<Found>,
    /// The agents' login files, as their presets spell them.
    pub(crate) logins: Vec<(&'static str, Route)>,
    /// The dotfiles that are links, and no secrets.
    pub(crate) dotfiles: Vec<Route>,
    /// With the homes of other users.
    pub(super) closed: Vec<Found>,
    pub(super) shown: Vec<Found>,
    pub(super) mixed: Vec<Found>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) registries: Vec<Found>,
}

impl Survey {
    pub(crate) fn of(policy: &Policy) -> Self {
        let Policy { host, workspace, home_rules, .. } = policy;
        let HostPaths { private, devices, secrets, resolved } = policy.host_paths();
        let find = |paths: Vec<Named>, route: &dyn Fn(&Path) -> Option<Route>| {
            let found = |Named { path, origin }| Some(Found { route: route(&path)?, origin });
            paths.into_iter().filter_map(found).collect::<Vec<Found>>()
        };
        let outside_workspace = |path: &Path| {
            Route::of(path).filter(|_| !path.starts_with(workspace) || workspace == path)
        };
        // What the user can't read either needs no cover.
        let readable = |path: &Path| {
            accessat(CWD, path, Access::READ_OK, AtFlags::empty()).ok()?;
            Route::of_file_or_folder(path)
        };
        let login = |login: &&'static str| Some((*login, Route::of(&host.expand(login)?)?));
        let mut dotfiles: Vec<PathBuf> =
            host.home.as_deref().map(dotfile_links).unwrap_or_default();
        dotfiles.retain(|link| secrets.iter().all(|secret| secret.path != *link));
        Self {
            closed: find([home_rules.closed.clone(), homes_of_people()].concat(), &readable),
            shown: find(home_rules.shown.clone(), &Route::of_file_or_folder),
            mixed: find(home_rules.mixed.clone(), &Route::of),
            settings: settings::find(home_rules, host),
            registries: find(home_rules.registries.clone(), &Route::of_file_or_folder),
            private: find(private, &outside_workspace),
            devices: find(devices, &outside_workspace),
            secrets: find(secrets, &readable),
            resolved: find(resolved, &Route::of_file_or_folder),
            logins: checkjail_agents::all_logins().iter().filter_map(login).collect(),
            dotfiles: dotfiles.iter().filter_map(|link| Route::of_file_or_folder(link)).collect(),
        }
    }
}

/// A service's home may be any folder, such as `/bin`.
fn homes_of_people() -> Vec<Named> {
    let accounts = std::fs::read("/etc/passwd").unwrap_or_default();
    let home = |line: &str| {
        let fields: Vec<&str> = line.split(':').collect();
        let user: u32 = fields.get(2)?.parse().ok().filter(|user| (1000..65534).contains(user))?;
        let path = PathBuf::from(fields.get(5)?);
        let is_theirs = path.iter().count() > 2 && path.metadata().ok()?.uid() == user;
        is_theirs.then(|| Named { path, origin: "/etc/passwd, where it is a user's home".into() })
    };
    String::from_utf8_lossy(&accounts).lines().filter_map(home).collect()
}

fn dotfile_links(home: &Path) -> Vec<PathBuf> {
    let links = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
    };
    let dotted = links(home).filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
    dotted.chain(links(&home.join(".config"))).map(|entry| entry.path()).collect()
}
