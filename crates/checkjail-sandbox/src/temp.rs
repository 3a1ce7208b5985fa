//! The folders that one command throws away when it ends.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io;
use std::ops::Deref;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use checkjail_tree::files;
use jiff::Timestamp;
use rustix::fs::Access;

/// A folder that is removed when this is dropped.
pub struct TempFolder(PathBuf);

impl Deref for TempFolder {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // Whatever stays goes with the folder that holds them all.
        let _ = files::remove_all(&self.0);
    }
}

/// Made when first asked for. What a crash leaves is removed by the next command.
pub(crate) struct TempFolders {
    all: PathBuf,
    id: String,
    /// The folder, held locked to show that its owner lives.
    lock: OnceCell<File>,
    has_short: Cell<bool>,
    names: Cell<usize>,
}

impl TempFolders {
    pub(crate) fn new(all: PathBuf) -> Self {
        let now = Timestamp::now();
        let id = format!(
            "{}-{:x}",
            now.as_second(),
            now.subsec_nanosecond() ^ (std::process::id() as i32).rotate_left(10)
        );
        Self { all, id, lock: OnceCell::new(), has_short: Cell::new(false), names: Cell::new(0) }
    }

    /// A new folder on the disk that holds the state.
    pub(crate) fn folder(&self) -> io::Result<TempFolder> {
        self.new_in(&self.own()?)
    }

    /// A new folder in memory, if the machine has a place for that, whose path leaves room for the name of a unix socket.
    pub(crate) fn short_folder(&self) -> io::Result<TempFolder> {
        self.own()?;
        if !self.has_short.get() {
            std::fs::DirBuilder::new().mode(0o700).create(short(&self.id))?;
            self.has_short.set(true);
        }
        self.new_in(&short(&self.id))
    }

    fn new_in(&self, parent: &Path) -> io::Result<TempFolder> {
        let folder = parent.join(self.names.replace(self.names.get() + 1).to_string());
        files::make_private_folder(&folder).map(|()| TempFolder(folder))
    }

    fn own(&self) -> io::Result<PathBuf> {
        let own = self.all.join(&self.id);
        if self.lock.get().is_none() {
            self.sweep();
            files::make_private_folder(&own)?;
            let folder = File::open(&own)?;
            folder.lock()?;
            self.lock.get_or_init(|| folder);
        }
        Ok(own)
    }

    fn sweep(&self) {
        for entry in self.all.read_dir().into_iter().flatten().flatten() {
            let id = entry.file_name().to_string_lossy().into_owned();
            // A folder is made a moment before it is locked.
            let is_new = |made: i64| (Timestamp::now().as_second() - made).abs() < 10;
            let is_new =
                id.split('-').next().and_then(|made| made.parse().ok()).is_some_and(is_new);
            if !is_new && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                discard(&entry.path(), &id);
            }
        }
    }
}

fn short(id: &str) -> PathBuf {
    let is_writable = |path: &PathBuf| rustix::fs::access(path, Access::WRITE_OK).is_ok();
    let place = Some("/dev/shm".into()).filter(is_writable).unwrap_or_else(std::env::temp_dir);
    files::resolve_existing(&place).join(format!("checkjail-{id}"))
}

fn discard(own: &Path, id: &str) {
    let is_ours = |path: &PathBuf| {
        path.symlink_metadata()
            .is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
    };
    for path in Some(short(id)).filter(is_ours).into_iter().chain([own.to_owned()]) {
        if let Err(error) = files::remove_all(&path) {
            tracing::warn!("can't clean up: {error}");
        }
    }
}

impl Drop for TempFolders {
    fn drop(&mut self) {
        if self.lock.get().is_some() {
            discard(&self.all.join(&self.id), &self.id);
        }
    }
}
