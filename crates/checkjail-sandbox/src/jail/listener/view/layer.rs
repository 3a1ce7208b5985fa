//! A layer as the listener keeps it. Each path here is below the layer's root.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use checkjail_model::RelPath;
use rustix::fs::{self, FileType, Mode};
use rustix::io::{Errno, Result};

use super::spot::{Spot, errno, read_folder};
use super::untouched::{Touch, Untouched};
use super::{Entries, Found, LAST_NAME, Origin, Probe, below, rest};
use crate::jail::Overrides;
use crate::jail::overrides::Deleted;
use crate::jail::sys::fd_path;
use crate::jail::warden::Layer;

impl Layer {
    /// Where the layer's own version of a path is, or would be.
    pub(super) fn top(&self, inside: &Path) -> PathBuf {
        below(&self.overrides.files(), inside)
    }

    /// Where the host's version is, or would be.
    pub(super) fn on_host(&self, inside: &Path) -> PathBuf {
        below(&self.host, inside)
    }

    /// Where its other versions may be, in the order that they cover each other.
    fn lower(&self, inside: &Path) -> impl DoubleEndedIterator<Item = PathBuf> {
        self.above.iter().chain([self.base(inside)]).map(move |folder| below(folder, inside))
    }

    /// The folder that has its lowest version.
    fn base(&self, inside: &Path) -> &PathBuf {
        let is_lent = || self.lent.iter().any(|lent| rest(inside, lent).is_some());
        self.skeleton.as_ref().filter(|_| !is_lent()).unwrap_or(&self.host)
    }

    fn touch(&self, inside: &Path) -> Touch {
        let mut touch = match self.overrides.deleted_at(inside) {
            Deleted::All => return Touch::Other,
            Deleted::Part => Touch::Folder(Untouched::default()),
            Deleted::Nothing => Touch::Nothing,
        };
        for real in self.above.iter().map(|above| above.join(inside)).chain([self.top(inside)]) {
            match LAST_NAME(&real) {
                Ok(None) => {}
                Ok(Some(FileType::Directory)) => touch = Touch::Folder(Untouched::default()),
                _ => return Touch::Other,
            }
        }
        touch
    }

    /// A merged folder is found at its lowest version, so that its inode never changes.
    pub(super) fn look_up(&self, inside: &Path, probe: Probe) -> Result<Found> {
        let folder: &Path = inside.parent().unwrap_or(inside);
        if self.untouched.borrow_mut().covers(folder, |folder| self.touch(folder)) {
            let real: PathBuf = below(self.base(inside), inside);
            return Ok(Found { kind: probe(&real)?, real, origin: Origin::Plain });
        }
        let top = self.top(inside);
        let mut found = Found { kind: probe(&top)?, real: top, origin: Origin::Layer };
        if found.kind.is_some_and(|kind| !kind.is_dir()) {
            return Ok(found);
        }
        let deleted = self.overrides.deleted_at(inside);
        for real in self.lower(inside).filter(|_| deleted != Deleted::All) {
            let Some(kind) = probe(&real)? else { continue };
            let origin = match found.kind {
                Some(_) if !kind.is_dir() => break,
                Some(_) => Origin::Merged,
                None if kind.is_dir() && deleted == Deleted::Part => Origin::Merged,
                None if self.above.iter().any(|above| real.starts_with(above)) => Origin::Layer,
                None => Origin::Plain,
            };
            found = Found { real, kind: Some(kind), origin };
            if !kind.is_dir() {
                break;
            }
        }
        if found.kind.is_none() {
            let origin = if deleted == Deleted::All { Origin::Deleted } else { Origin::Plain };
            found = Found { real: self.on_host(inside), kind: None, origin };
        }
        Ok(found)
    }

    pub(super) fn list(&self, inside: &Path) -> Result<Entries> {
        let read = |real: &Path| match read_folder(real) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(Entries::new()),
            other => other,
        };
        let mut entries = Entries::new();
        if self.overrides.deleted_at(inside) != Deleted::All {
            for real in self.lower(inside).rev() {
                cover(&mut entries, read(&real)?);
            }
            for name in self.overrides.deleted_in(inside) {
                entries.remove(&name);
            }
        }
        cover(&mut entries, read(&self.top(inside))?);
        Ok(entries)
    }

    /// The place of the layer's own version. Makes the folders that lead there.
    pub(super) fn room_for(&self, inside: &Path) -> Result<Spot> {
        let spot = || Spot::below(&self.writable, &below(Path::new(Overrides::FILES), inside));
        let room = match (spot(), inside.parent()) {
            (Err(Errno::NOENT), Some(folder)) => self.take_over(folder).and_then(|_| spot()),
            (spot, _) => spot,
        };
        self.untouched.borrow_mut().forget(inside);
        room
    }

    /// The layer's own version, which is copied now if there is none. A folder is copied empty.
    pub(super) fn take_over(&self, inside: &Path) -> Result<Spot> {
        let Found { real, kind, .. } = self.look_up(inside, LAST_NAME)?;
        let kind: FileType = kind.ok_or(Errno::NOENT)?;
        let own = self.room_for(inside)?;
        if own.stat().is_ok() {
            return Ok(own);
        }
        let original = Spot::at(&real)?;
        if kind.is_dir() {
            fs::mkdirat(&own.folder, &own.name, Mode::RWXU)?;
            own.set_mode(Mode::from(original.stat()?.st_mode) | Mode::RWXU)?;
        } else {
            original.copy(&own, &self.writable)?;
        }
        Ok(own)
    }

    /// Hides the versions that aren't the layer's own, if there are any.
    pub(super) fn hide_lower(&self, inside: &Path) -> Result<()> {
        if self.lower(inside).any(|real| matches!(LAST_NAME(&real), Ok(Some(_)))) {
            self.untouched.borrow_mut().forget(inside);
            self.record().mark_deleted(&relative(inside)?).map_err(errno)?;
        }
        Ok(())
    }

    /// Has the host's folder serve this path from now on, with none of its deleted entries.
    pub(super) fn hand_back(&self, inside: &Path) -> Result<()> {
        let real = self.on_host(inside);
        let spot = Spot::at(&real)?;
        match fs::mkdirat(&spot.folder, &spot.name, Mode::from(0o777)) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(errno) => return Err(errno),
        }
        if self.overrides.deleted_at(inside) == Deleted::All {
            let entries: Vec<OsString> = names(read_folder(&real)?).collect();
            self.untouched.borrow_mut().forget(inside);
            self.record().restore_empty(&relative(inside)?, &entries).map_err(errno)?;
        }
        Ok(())
    }

    /// The record of deletions holds no link, so it can be written by path.
    fn record(&self) -> Overrides {
        Overrides::open(fd_path(&self.writable))
    }
}

/// Without `.` and `..`.
pub(super) fn names(entries: Entries) -> impl Iterator<Item = OsString> {
    entries.into_keys().filter(|name| name != "." && name != "..")
}

fn cover(entries: &mut Entries, upper: Entries) {
    for (name, (inode, kind)) in upper {
        let is_merged = kind.is_dir() && entries.get(&name).is_some_and(|(_, kind)| kind.is_dir());
        if !is_merged {
            entries.insert(name, (inode, kind));
        }
    }
}

fn relative(inside: &Path) -> Result<RelPath> {
    RelPath::new(inside).ok_or(Errno::INVAL)
}
