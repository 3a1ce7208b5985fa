//! Where the paths of `policies/base.toml` lead on this machine, at this moment.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, accessat};

use crate::Policy;
use crate::grants::Route;
use crate::spanned::Spanned;

/// A path that exists, and the line of policy that names it.
pub(crate) struct Found {
    pub(crate) route: Route,
    pub(crate) origin: String,
}

/// See the module. It is the same for every role and tier, and is most of the work of a plan, so
/// the first can be made while its warden starts.
pub struct Survey {
    pub(crate) private: Vec<Found>,
    pub(crate) devices: Vec<Found>,
    pub(crate) secrets: Vec<Found>,
    pub(crate) resolved: Vec<Found>,
    /// The agents' login files, as their presets spell them.
    pub(crate) logins: Vec<(&'static str, Route)>,
    /// The dotfiles that are links, and no secrets.
    pub(crate) dotfiles: Vec<Route>,
}

impl Policy {
    /// Looks at the machine.
    pub fn survey(&self) -> Survey {
        let base = &self.base;
        let find = |lines: &[Spanned<String>], route: &dyn Fn(&Path) -> Option<Route>| {
            let found = |line: &Spanned<String>| {
                Some(Found {
                    route: route(&self.host.expand(line.get_ref())?)?,
                    origin: base.source.origin(line),
                })
            };
            lines.iter().filter_map(found).collect::<Vec<Found>>()
        };
        let outside_workspace = |path: &Path| {
            Route::of(path).filter(|_| !path.starts_with(&self.workspace) || self.workspace == path)
        };
        // What the user can't read either needs no cover.
        let readable = |path: &Path| {
            accessat(CWD, path, Access::READ_OK, AtFlags::empty()).ok()?;
            Route::of_file_or_folder(path)
        };
        let login = |login: &&'static str| Some((*login, Route::of(&self.host.expand(login)?)?));
        let is_secret = |path: &PathBuf| {
            base.secrets.iter().any(|line| self.host.expand(line.get_ref()).as_ref() == Some(path))
        };
        let dotfiles = self.dotfile_links().into_iter().filter(|link| !is_secret(link));
        Survey {
            private: find(&base.private, &outside_workspace),
            devices: find(&base.devices, &outside_workspace),
            secrets: find(&base.secrets, &readable),
            resolved: find(&base.resolved, &Route::of_file_or_folder),
            logins: checkjail_agents::all_logins().iter().filter_map(login).collect(),
            dotfiles: dotfiles.filter_map(|link| Route::of_file_or_folder(&link)).collect(),
        }
    }

    fn dotfile_links(&self) -> Vec<PathBuf> {
        let Some(home) = &self.host.home else { return Vec::new() };
        let links = |folder: &Path| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        };
        let dotted =
            links(home).filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"."));
        dotted.chain(links(&home.join(".config"))).map(|entry| entry.path()).collect()
    }
}
