//! What checkjail keeps of one workspace between commands. `docs/formats.md` lists the files.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkjail_model::text;
use checkjail_record::journal::Journals;
use checkjail_tree::files::{self, Durability};
use checkjail_tree::{Hash, Objects};
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

#[derive(Clone)]
pub(crate) struct State(PathBuf);

/// Held for as long as it lives. The kernel lets go of it after a crash.
pub(crate) struct Lock(File);

/// Who is or last was the workspace's maker. Two that are equal had no maker start between them.
#[derive(PartialEq, Eq)]
pub(crate) struct Makers {
    pub(crate) is_live: bool,
    holder: String,
}

impl State {
    pub(crate) fn of(root: &Path, workspace: &Path) -> Self {
        let name = workspace.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c))
            .take(24)
            .collect();
        let hash = Hash::of(workspace.as_os_str().as_encoded_bytes());
        Self(root.join("workspaces").join(format!("{name}-{hash:.16}")))
    }

    pub(crate) fn create(&self) -> io::Result<()> {
        files::make_private_folder(&self.0)
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub(crate) fn journals(&self) -> Journals {
        Journals::at(self.0.clone())
    }

    /// The copies that the seal is restored from.
    pub(crate) fn objects(&self) -> Objects {
        Objects::at(self.path("objects"))
    }

    /// A new place for what is taken out of the workspace. Nothing ever removes it.
    pub(crate) fn kept(&self) -> PathBuf {
        self.path("kept").join(jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string())
    }

    pub(crate) fn read<T: DeserializeOwned>(
        &self,
        name: impl AsRef<Path>,
    ) -> io::Result<Option<T>> {
        let path = self.path(name);
        let parse = |bytes: Vec<u8>| {
            serde_json::from_slice(&bytes).map_err(|error| {
                io::Error::other(format!("{} is damaged: {error}", path.display()))
            })
        };
        files::if_present(fs_err::read(&path))?.map(parse).transpose()
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, value: &impl Serialize) -> io::Result<()> {
        files::replace(&self.path(name), &serde_json::to_vec(value)?, Durability::Synced)
    }

    fn lock_file(&self, name: &str) -> io::Result<File> {
        let mut options = fs_err::OpenOptions::new();
        Ok(options.read(true).write(true).create(true).mode(0o600).open(self.path(name))?.into())
    }

    /// Waits for the right to change the seal and what goes with it.
    pub(crate) fn lock_seal(&self) -> io::Result<Lock> {
        let file = self.lock_file("seal.lock")?;
        file.lock().map(|()| Lock(file))
    }

    pub(crate) fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Becomes the one maker of the workspace, under the name `holder`.
    pub(crate) fn lock_maker(&self, holder: &str) -> Result<Lock> {
        // A check that looks whether there is a maker holds the lock for a moment.
        for _ in 0..20 {
            if let Some(mut lock) = self.try_lock("maker.lock")? {
                let now = jiff::Timestamp::now();
                // Padded and never truncated, which would make ext4 write it out at once.
                let name =
                    format!("`{}` (pid {}, since {now})", text::line(holder), std::process::id());
                lock.0.write_all(format!("{name:<200.200}\n").as_bytes())?;
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Err(Error::Refused(format!(
            "this workspace is in use by {}.\nWait for it, or give each loop a git worktree of its own.",
            self.makers()?.holder
        )))
    }

    pub(crate) fn makers(&self) -> io::Result<Makers> {
        let file = self.lock_file("maker.lock")?;
        let is_live = file.try_lock_shared().is_err();
        let mut bytes: Vec<u8> = Vec::new();
        io::Read::read_to_end(&mut &file, &mut bytes)?;
        Ok(Makers {
            is_live,
            holder: String::from_utf8_lossy(&bytes)
                .lines()
                .next()
                .unwrap_or_default()
                .trim()
                .into(),
        })
    }
}

/// The mark of rule 1. It is one empty file, whose name says where things stand.
impl State {
    /// Before a maker starts.
    pub(crate) fn mark_open(&self) -> io::Result<()> {
        let rename = std::fs::rename(self.path("seal.used"), self.path("seal.open"));
        rename.or_else(|_| self.lock_file("seal.open").map(drop))
    }

    /// When that maker has ended and the seal verifies.
    pub(crate) fn mark_closed(&self) -> io::Result<()> {
        files::if_present(fs_err::rename(self.path("seal.open"), self.path("seal.used"))).map(drop)
    }

    /// On sealing afresh.
    pub(crate) fn clear_marks(&self) -> io::Result<()> {
        ["seal.open", "seal.used"]
            .into_iter()
            .try_for_each(|name| files::remove_all(&self.path(name)))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.path("seal.open").exists()
    }

    /// Whether any maker has started since the seal was made.
    pub(crate) fn has_had_maker(&self) -> bool {
        self.is_open() || self.path("seal.used").exists()
    }
}
