//! The temporary folder in which one child of `compare` works.

use std::fs::Permissions;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use checkjail_tree::{Hash, files};

const PREFIX: &str = "checkjail-compare-";

/// Holds a workspace, and beside it the keys and the state that go with it.
pub(super) struct Desk {
    pub(super) folder: PathBuf,
    pub(super) workspace: PathBuf,
}

impl Desk {
    /// A new one, in which a workspace called `name` is yet to be made.
    pub(super) fn new(name: &Path) -> io::Result<Self> {
        Self::with_prefix(PREFIX, name)
    }

    fn with_prefix(prefix: &str, name: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(prefix)
            .rand_bytes(12)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?;
        files::make_private_folder(&folder.path().join("copy"))?;
        Ok(Self::at(fs_err::canonicalize(folder.keep())?, name))
    }

    pub(super) fn at(folder: PathBuf, name: &Path) -> Self {
        Self { workspace: folder.join("copy").join(name), folder }
    }

    /// The random part of its name.
    pub(super) fn id(&self) -> String {
        self.folder.to_string_lossy().rsplit('-').next().unwrap_or_default().into()
    }

    /// Outside the workspace, so that neither the maker nor the scorer can tell the arm from it.
    pub(super) fn config(&self) -> PathBuf {
        self.folder.join("keys.toml")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.folder.join("state")
    }

    pub(super) fn trajectory(&self) -> PathBuf {
        self.folder.join("trajectory")
    }

    /// Once the temporary folder has been emptied, anyone could make one of this name.
    pub(super) fn is_ours(&self) -> bool {
        let user = rustix::process::geteuid().as_raw();
        self.folder.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        if self.is_ours() { files::remove_all(&self.folder) } else { Ok(()) }
    }
}

/// A desk that no later `compare` needs, and so is removed when it is dropped.
pub(super) struct TempDesk(Desk);

/// Makes the temporary desks of one shard, whose names tell them from any other's.
pub(super) struct TempDesks {
    prefix: String,
}

impl TempDesks {
    /// Removes those that a kill has left. The caller holds the lock of the shard's `log`.
    pub(super) fn claim(log: &Path) -> Self {
        let prefix = format!("{PREFIX}{:.16}-", Hash::of(log.as_os_str().as_encoded_bytes()));
        for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                drop(TempDesk(Desk::at(entry.path(), Path::new(""))));
            }
        }
        Self { prefix }
    }

    pub(super) fn make(&self, name: &Path) -> io::Result<TempDesk> {
        Desk::with_prefix(&self.prefix, name).map(TempDesk)
    }
}

impl Deref for TempDesk {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.0
    }
}

impl Drop for TempDesk {
    fn drop(&mut self) {
        // What stays is in the temporary folder, where no jail finds it.
        let _ = self.0.clear();
    }
}
