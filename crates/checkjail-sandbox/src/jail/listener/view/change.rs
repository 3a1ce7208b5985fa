//! Changing what a path holds. The plan has allowed each of these already.
//!
//! Whatever a layer holds is changed in the layer. Only [`FileView::room_for`] gives out a spot
//! on the host, and never for such a path.

use std::ffi::OsString;
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, RenameFlags};
use rustix::io::{Errno, Result};

use super::layer::names;
use super::{ANY_PATH, FileView, Found, LAST_NAME, Origin, Server, Spot};
use crate::jail::warden::Layer;

/// Where a change goes.
enum Room<'a, 'p> {
    Real(Spot),
    Layer(&'a Layer, &'p Path),
}

impl<'a> FileView<'a> {
    /// The names in a folder.
    pub(in super::super) fn names(&self, folder: &Path) -> Result<Vec<OsString>> {
        Ok(names(self.list(folder)?).collect())
    }

    /// Where to make or change `path`. What a layer holds there is copied first.
    pub(in super::super) fn writable(&self, path: &Path, kind: Option<FileType>) -> Result<Spot> {
        match self.room_for(path, kind.is_some_and(FileType::is_dir))? {
            Room::Real(spot) => Ok(spot),
            Room::Layer(layer, inside) if kind.is_some() => layer.take_over(inside),
            Room::Layer(layer, inside) => layer.room_for(inside),
        }
    }

    pub(in super::super) fn make_folder(&self, path: &Path, mode: Mode) -> Result<()> {
        let was_deleted = self.look_up(path, LAST_NAME)?.origin == Origin::Deleted;
        let spot = match self.room_for(path, true)? {
            Room::Real(spot) => spot,
            Room::Layer(layer, inside) => layer.room_for(inside)?,
        };
        match fs::mkdirat(&spot.folder, &spot.name, mode) {
            // The host's has been handed back.
            Err(Errno::EXIST) if was_deleted => Ok(()),
            other => other,
        }
    }

    pub(in super::super) fn delete(&self, path: &Path, flags: AtFlags) -> Result<()> {
        let Found { real, kind, origin } = self.look_up(path, ANY_PATH)?;
        let is_fixed = self.is_fixed(path);
        let Server::Layer(layer, inside) = self.server(path) else {
            return Spot::at(&real)?.remove(flags);
        };
        match (kind.ok_or(Errno::NOENT)?.is_dir(), flags.contains(AtFlags::REMOVEDIR)) {
            (true, false) => return Err(Errno::ISDIR),
            (false, true) => return Err(Errno::NOTDIR),
            (true, true) if !self.names(path)?.is_empty() => return Err(Errno::NOTEMPTY),
            _ => {}
        }
        if origin == Origin::Plain && !is_fixed {
            return Spot::at(&real)?.remove(flags);
        }
        if is_fixed || Spot::at(&layer.on_host(inside)).and_then(|host| host.remove(flags)).is_err()
        {
            layer.hide_lower(inside)?;
        }
        match LAST_NAME(&layer.top(inside))? {
            Some(_) => layer.room_for(inside)?.remove(flags),
            None => Ok(()),
        }
    }

    /// As `renameat2`. Where a layer has a part in it, a folder may move an entry at a time.
    pub(in super::super) fn rename(
        &self,
        from: &Path,
        to: &Path,
        flags: RenameFlags,
    ) -> Result<()> {
        if let (Server::Real(old), Server::Real(new)) = (self.server(from), self.server(to)) {
            match Spot::at(&old)?.rename_with(&Spot::at(&new)?, flags) {
                // An overlay in a user namespace moves no folder that its lower layer has.
                Err(Errno::XDEV) if self.share_an_overlay(from, to) => {}
                moved => return moved,
            }
        }
        let kind = self.look_up(from, ANY_PATH)?.kind.ok_or(Errno::NOENT)?;
        match self.look_up(to, ANY_PATH)?.kind {
            // As on a file system without these flags.
            _ if !RenameFlags::NOREPLACE.contains(flags) => return Err(Errno::INVAL),
            Some(_) if flags.contains(RenameFlags::NOREPLACE) => return Err(Errno::EXIST),
            _ if from == to => return Ok(()),
            _ if to.starts_with(from) => return Err(Errno::INVAL),
            Some(_) if kind.is_dir() => self.delete(to, AtFlags::REMOVEDIR)?,
            Some(FileType::Directory) => return Err(Errno::ISDIR),
            _ => {}
        }
        self.carry(from, to)
    }

    /// `to` is free, or a file that `from` replaces.
    fn carry(&self, from: &Path, to: &Path) -> Result<()> {
        let found = self.look_up(from, ANY_PATH)?;
        let is_folder = found.kind.is_some_and(FileType::is_dir);
        let is_free = self.look_up(to, ANY_PATH)?.origin != Origin::Deleted;
        // The version that can be moved, if that is all of it.
        let (movable, is_in_layer) = match self.server(from) {
            Server::Layer(layer, inside) if found.real == layer.top(inside) => {
                layer.hide_lower(inside)?;
                (Some(layer.room_for(inside)?), true)
            }
            _ if found.origin != Origin::Plain || self.is_fixed(from) => (None, false),
            _ => (Some(Spot::at(&found.real)?), false),
        };
        // A folder that changes sides may hold paths that belong on either.
        let is_held = self.is_held(to, is_folder);
        if is_folder && (movable.is_none() || is_in_layer != is_held || !(is_held || is_free)) {
            return self.carry_entries(from, &found.real, to);
        }
        let (target, aside) = match self.room_for(to, is_folder)? {
            Room::Real(spot) => (spot, None),
            Room::Layer(layer, inside) => (layer.room_for(inside)?, Some(&layer.writable)),
        };
        match movable.map_or(Err(Errno::XDEV), |source| source.rename(&target)) {
            Err(Errno::XDEV) if is_folder => self.carry_entries(from, &found.real, to),
            Err(Errno::XDEV) => {
                Spot::at(&found.real)?.copy(&target, aside.unwrap_or(&target.folder))?;
                self.delete(from, AtFlags::empty())
            }
            moved => moved,
        }
    }

    fn carry_entries(&self, from: &Path, real: &Path, to: &Path) -> Result<()> {
        let stat = |real: &Path| Spot::at(real)?.stat();
        let own = self.attributes(from).and_then(|own| stat(&own).ok());
        let mode = Mode::from(own.map_or_else(|| stat(real), Ok)?.st_mode);
        self.make_folder(to, mode | Mode::RWXU)?;
        for name in self.names(from)? {
            self.carry(&from.join(&name), &to.join(&name))?;
        }
        self.writable(to, Some(FileType::Directory))?.set_mode(mode)?;
        self.delete(from, AtFlags::REMOVEDIR)
    }

    fn room_for<'p>(&self, path: &'p Path, is_folder: bool) -> Result<Room<'a, 'p>> {
        let (layer, inside) = match self.server(path) {
            Server::Real(real) => return Spot::at(&real).map(Room::Real),
            Server::Layer(layer, inside) => (layer, inside),
        };
        if self.is_held(path, is_folder) {
            return Ok(Room::Layer(layer, inside));
        }
        // An ordinary path is the host's, even in a folder that only the layer had until now.
        let is_the_layers = |inside: &Path| {
            let found = layer.look_up(inside, LAST_NAME);
            found.is_ok_and(|found| matches!(found.origin, Origin::Layer | Origin::Deleted))
        };
        let folders = inside.ancestors().skip(usize::from(!is_folder));
        let folders: Vec<&Path> = folders.take_while(|folder| is_the_layers(folder)).collect();
        folders.into_iter().rev().try_for_each(|folder| layer.hand_back(folder))?;
        if is_the_layers(inside) {
            return Ok(Room::Layer(layer, inside));
        }
        Spot::at(&layer.on_host(inside)).map(Room::Real)
    }
}
