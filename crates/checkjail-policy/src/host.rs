//! The user that checkjail acts for.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// Their variables and folders.
#[derive(Clone, Debug)]
pub struct Host {
    /// Their environment.
    pub env: BTreeMap<OsString, OsString>,
    /// Their home, with links resolved, if it exists.
    pub home: Option<PathBuf>,
    /// checkjail's state folder, with links resolved.
    pub state: PathBuf,
}

impl Host {
    /// A variable that is set and not empty.
    pub fn var(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// Their home, unless that is `/` or `/tmp` itself, which can't have a layer of its own.
    pub fn own_home(&self) -> Option<&Path> {
        self.home.as_deref().filter(|home| home.parent().is_some() && *home != Path::new("/tmp"))
    }

    /// Expands a leading `~` or `$NAME`. `None` if that isn't set.
    pub fn expand(&self, path: &str) -> Option<PathBuf> {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let start: &Path = match first.strip_prefix('$') {
            Some(name) => Path::new(self.var(name)?),
            None if first == "~" => self.home.as_deref()?,
            None => return Some(path.into()),
        };
        Some(start.join(rest).components().collect())
    }

    /// Where a command word leads, as `execvp` would find it from the folder `from`.
    pub fn find_program(
        &self,
        program: &Path,
        path: Option<&OsStr>,
        from: &Path,
    ) -> Option<PathBuf> {
        if program.as_os_str().as_encoded_bytes().contains(&b'/') {
            return Some(from.join(program)).filter(|file| file.exists());
        }
        std::env::split_paths(path.or(self.var("PATH"))?)
            .map(|folder| from.join(folder).join(program))
            .find(|file| file.is_file())
    }
}
