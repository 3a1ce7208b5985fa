//! Unix sockets at paths that are served from another folder.

use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use rustix::fs::FileType;
use rustix::io::{Errno, Result};

use super::look::give;
use super::place::{Place, read_link};
use super::redirect::Value;
use super::sockets::Request;
use super::{Listener, Reply};
use crate::jail::sys::fd_path;

/// The room for a path in a `sockaddr_un`, less its terminator.
const LONGEST_PATH: usize = 107;

/// By inode, the address that each socket asked for, if it was bound to another.
pub(super) type Names = RefCell<HashMap<u64, Vec<u8>>>;

impl Listener<'_> {
    /// For a `bind` that the plan allows, or whose path is taken.
    pub(super) fn bind(&self, socket: &Place, request: &Request<'_>) -> Result<Reply> {
        if socket.exists() {
            return Err(Errno::ADDRINUSE);
        }
        if self.is_plain(socket) {
            return Ok(Reply::Proceed);
        }
        let spot = self.view.writable(&socket.path, None)?;
        let real: PathBuf = read_link(&fd_path(&spot.folder))?.join(spot.name);
        let [_, address, length, ..] = request.arguments();
        let asked = request.caller.bytes(address, (length as usize).min(LONGEST_PATH + 3))?;
        let name = asked.get(2..).and_then(|path| path.split(|byte| *byte == 0).next());
        self.socket_names
            .borrow_mut()
            .insert(request.socket()?, address_of(name.unwrap_or_default()));
        // With a copy of the socket there is no need to trace the caller, as a debugger may be.
        let Some(copy) = self.sockets.copy_of(request) else { return self.redirect_address(&real) };
        request.caller.lend_umask();
        let address = rustix::net::SocketAddrUnix::new(self.shorten(&real)?)?;
        Ok(Reply::Finish(rustix::net::bind(copy, &address)))
    }

    /// For a `connect` or `sendto` that the plan allows, or that Landlock will judge.
    pub(super) fn reach_socket(&self, socket: &Place, request: &Request<'_>) -> Result<Reply> {
        match socket.kind {
            None => Err(Errno::NOENT),
            Some(_) if socket.is_direct || self.sockets.connects_in_its_stead(request) => {
                Ok(Reply::Proceed)
            }
            Some(FileType::Socket) => self.redirect_address(&socket.real),
            Some(_) => Err(Errno::CONNREFUSED),
        }
    }

    /// Answers `getsockname`.
    pub(super) fn name_socket(
        &self,
        address: u64,
        length: u64,
        request: &Request<'_>,
    ) -> Result<Reply> {
        let names = self.socket_names.borrow();
        let name = (!names.is_empty()).then(|| names.get(&request.socket().ok()?));
        let Some(name) = name.flatten() else { return Ok(Reply::Proceed) };
        let room = request.caller.bytes(length, 4)?.try_into().map_or(0, u32::from_ne_bytes);
        give(request, address, &name[..name.len().min(room as usize)])?;
        give(request, length, &(name.len() as u32).to_ne_bytes())?;
        Ok(Reply::Finish(Ok(())))
    }

    fn redirect_address(&self, real: &Path) -> Result<Reply> {
        let address = address_of(self.shorten(real)?.as_os_str().as_bytes());
        let length = Value::Number(address.len() as u64);
        Ok(Reply::Redirect(vec![Value::Text(OsText::from_bytes(address)), length]))
    }

    /// A path that fits an address and leads to `real`, through a link to its folder if need be.
    fn shorten(&self, real: &Path) -> Result<PathBuf> {
        let fits = |path: &PathBuf| path.as_os_str().len() <= LONGEST_PATH;
        let through_link = || {
            let (folder, name) = real.parent().zip(real.file_name())?;
            let links: &Path = self.cell.plan.links.as_deref()?;
            let link: PathBuf = links.join(format!("{:x}", rustix::fs::stat(folder).ok()?.st_ino));
            if link.read_link().ok().as_deref() != Some(folder) {
                let _ = rustix::fs::unlink(&link);
                rustix::fs::symlink(folder, &link).ok()?;
            }
            Some(link.join(name)).filter(fits)
        };
        Some(real.into()).filter(fits).or_else(through_link).ok_or(Errno::NAMETOOLONG)
    }
}

/// A `sockaddr_un`.
fn address_of(path: &[u8]) -> Vec<u8> {
    [&(libc::AF_UNIX as u16).to_ne_bytes(), path, b"\0"].concat()
}
