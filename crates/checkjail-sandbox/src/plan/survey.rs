//! Where the paths of `policies/base.toml` lead on this machine, at this moment.

use std::path::{Path, PathBuf};

use checkjail_policy::{HostPaths, Named, Policy, Route};
use rustix::fs::{Access, AtFlags, CWD, accessat};

/// A path that exists, and the line of policy that names it.
pub(crate) struct Found {
    pub(crate) route: Route,
    pub(crate) origin: String,
}

/// See the module. It is the same for every role and tier, and is most of the work of a plan, so
/// the first can be made while its warden starts.
pub(crate) struct Survey {
    pub(crate) private: Vec<Found>,
    pub(crate) devices: Vec<Found>,
    pub(crate) secrets: Vec<Found>,
    pub(crate) resolved: Vec<Found>,
    /// The agents' login files, as their presets spell them.
    pub(crate) logins: Vec<(&'static str, Route)>,
    /// The dotfiles that are links, and no secrets.
    pub(crate) dotfiles: Vec<Route>,
}

impl Survey {
    pub(crate) fn of(policy: &Policy) -> Self {
        let Policy { host, workspace, .. } = policy;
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
            private: find(private, &outside_workspace),
            devices: find(devices, &outside_workspace),
            secrets: find(secrets, &readable),
            resolved: find(resolved, &Route::of_file_or_folder),
            logins: checkjail_agents::all_logins().iter().filter_map(login).collect(),
            dotfiles: dotfiles.iter().filter_map(|link| Route::of_file_or_folder(link)).collect(),
        }
    }
}

fn dotfile_links(home: &Path) -> Vec<PathBuf> {
    let links = |folder: &Path| {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
    };
    let dotted = links(home).filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
    dotted.chain(links(&home.join(".config"))).map(|entry| entry.path()).collect()
}
