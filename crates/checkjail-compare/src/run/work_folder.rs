//! The temporary folder in which one child of `compare` works.

use std::fs::Permissions;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use checkjail_tree::{Hash, files};

const PREFIX: &str = "checkjail-compare-";

/// Holds a workspace, and beside it the keys and the state that go with it.
pub(super) struct WorkFolder {
    pub(super) path: PathBuf,
    pub(super) workspace: PathBuf,
}

impl WorkFolder {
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

    pub(super) fn at(path: PathBuf, name: &Path) -> Self {
        Self { workspace: path.join("copy").join(name), path }
    }

    /// The random part of its name.
    pub(super) fn id(&self) -> String {
        self.path.to_string_lossy().rsplit('-').next().unwrap_or_default().into()
    }

    /// Outside the workspace, so that neither the maker nor the scorer can tell the arm from it.
    pub(super) fn config(&self) -> PathBuf {
        self.path.join("keys.toml")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.path.join("state")
    }

    pub(super) fn trajectory(&self) -> PathBuf {
        self.path.join("trajectory")
    }

    /// Once the temporary folder has been emptied, anyone could make one of this name.
    pub(super) fn is_ours(&self) -> bool {
        let user = rustix::process::geteuid().as_raw();
        self.path.symlink_metadata().is_ok_and(|found| found.is_dir() && found.uid() == user)
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        if self.is_ours() { files::remove_all(&self.path) } else { Ok(()) }
    }
}

/// A work folder that no later `compare` needs, and so is removed when it is dropped.
pub(super) struct TempFolder(WorkFolder);

/// Makes the temporary work folders of one shard, whose names tell them from any other's.
pub(super) struct TempFolders {
    prefix: String,
}

impl TempFolders {
    /// Removes those that a kill has left. The caller holds the lock of the shard's `log`.
    pub(super) fn claim(log: &Path) -> Self {
        let prefix = format!("{PREFIX}{:.16}-", Hash::of(log.as_os_str().as_encoded_bytes()));
        for entry in std::env::temp_dir().read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                drop(TempFolder(WorkFolder::at(entry.path(), Path::new(""))));
            }
        }
        Self { prefix }
    }

    pub(super) fn make(&self, name: &Path) -> io::Result<TempFolder> {
        WorkFolder::with_prefix(&self.prefix, name).map(TempFolder)
    }
}

impl Deref for TempFolder {
    type Target = WorkFolder;

    fn deref(&self) -> &WorkFolder {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // What stays is in the temporary folder, where no jail finds it.
        let _ = self.0.clear();
    }
}
