//! The plan of a jail: everything that the kernel will be asked to enforce, as data.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::hosts::Target;
use crate::{Guard, OsText, RelPath};

words! {
    /// How the kernel enforces a jail.
    Tier {
        /// Namespaces, mounts, Landlock and seccomp.
        Full = "full",
        /// Landlock and seccomp, with no namespaces.
        Landlock = "landlock",
    }
}

words! {
    /// What a jail can reach.
    Network {
        /// Whatever the host reaches.
        On = "on",
        /// The internet and its own servers, but no service of the host's and no private address.
        Public = "public",
        /// Nothing but its own loopback.
        Off = "off",
    }
}

words! {
    /// Which accesses are recorded.
    Audit {
        /// None.
        Off = "off",
        /// Everything but reads.
        Writes = "writes",
        /// Reads as well.
        Reads = "reads",
    }
}

/// One jail. Whatever no grant covers is read-only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Sorted by path, so that a grant comes after those that it overrides.
    pub grants: Vec<Grant>,
    /// The paths that are kept from writes inside a writable workspace.
    pub guard: Option<Guard>,
    /// What the jail can reach.
    pub network: Network,
    /// What it reaches with [`Network::Public`], though that is local or private.
    pub exceptions: Vec<Target>,
    /// Which accesses are recorded.
    pub audit: Audit,
    /// How much its processes may use.
    pub resources: Resources,
    /// Sockets that are made inside the jail for the supervisor to serve.
    pub doors: Vec<Door>,
    /// With these, a jail that has no mounts gets every [`View`] from the listener. Without them
    /// it can only be kept from paths.
    pub stand_ins: Option<StandIns>,
    /// An empty folder with a short path. The listener makes links there, to sockets whose real
    /// paths are too long for an address.
    pub links: Option<OsText>,
}

impl Plan {
    /// The innermost grant that covers `path`.
    pub fn grant_for(&self, path: &Path) -> Option<&Grant> {
        let path = path.as_os_str().as_encoded_bytes();
        let covers =
            |grant: &&Grant| matches!(path.strip_prefix(grant.path.bytes()), Some([] | [b'/', ..]));
        self.grants.iter().rev().find(covers)
    }

    /// The grants at and below `path`.
    pub fn grants_in<'a>(&'a self, path: &Path) -> impl Iterator<Item = &'a Grant> {
        let first = self.grants.partition_point(|grant| *grant.path < *path);
        self.grants[first..].iter().take_while(move |grant| grant.path.starts_with(path))
    }

    /// The grants below `outer` with no other between.
    pub fn grants_right_in<'a>(&'a self, outer: &'a Grant) -> impl Iterator<Item = &'a Grant> {
        let mut last: Option<&Path> = None;
        self.grants_in(&outer.path).skip(1).filter(move |grant| {
            let is_inner = last.is_some_and(|last| grant.path.starts_with(last));
            last = if is_inner { last } else { Some(&grant.path) };
            !is_inner
        })
    }
}

/// A way from the jail to the supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Door {
    /// A unix socket at this path.
    Socket(OsText),
    /// A TCP port on the jail's own loopback. 0 takes any that is free.
    Port(u16),
}

/// Empty folders, for what stands in for the private and hidden ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StandIns {
    /// For `/dev/shm`.
    pub in_memory: OsText,
    /// For the rest.
    pub on_disk: OsText,
}

/// Bounds on all the processes of a jail together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resources {
    /// Bytes of memory.
    pub memory: Option<u64>,
    /// Processes alive at one time.
    pub processes: Option<u64>,
}

/// What a jail finds at one path, and below it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grant {
    /// Absolute, with no link above its last component.
    pub path: OsText,
    /// What is there.
    pub view: View,
    /// The line of policy behind this grant.
    pub origin: String,
}

/// See [`Grant`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum View {
    /// The host's files, read-only.
    ReadOnly,
    /// The host's files, writable.
    Writable,
    /// A device of the host's that may be opened.
    Device,
    /// Pseudo-terminals: the jail's own, and nobody else's.
    Terminals,
    /// A socket of the host's that may be connected to.
    Socket,
    /// Nothing of the host's, and nothing can be written.
    Hidden,
    /// An empty folder of the jail's own.
    Private,
    /// A symbolic link, made again where a private folder covers it.
    Link(OsText),
    /// Another path of the host's, writable.
    Replaced(OsText),
    /// Another path of the host's, read-only.
    Shown(OsText),
    /// The host's files, with writes going to a layer.
    Layer(Layer),
    /// Nothing of the host's but the grants below it, with writes going to a layer.
    Blank(Layer),
    /// The host's files, inside a [`Self::Blank`] folder and with writes going to its layer.
    Lent,
}

impl View {
    /// Whether writes succeed, lasting or not.
    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Writable | Self::Private | Self::Replaced(_))
            || matches!(self, Self::Layer(_) | Self::Blank(_) | Self::Lent)
    }

    /// Whether it shows something of the host's, under the layer of the folder around it.
    pub fn is_lent(&self) -> bool {
        matches!(self, Self::Lent | Self::Link(_))
    }
}

/// A throw-away layer over a folder, and how the folder looks through it at first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    /// What keeps it.
    pub keeper: Keeper,
    /// The folder that it lies over, if that isn't the host's own at its path.
    pub below: Option<OsText>,
    /// A folder that takes the writes. Without one they stay in memory.
    pub store: Option<OsText>,
    /// Folders whose content is laid over everything below, topmost first.
    pub above: Vec<OsText>,
    /// Paths that aren't there.
    pub absent: Vec<RelPath>,
    /// Folders that are there, empty. Each is also in `absent`.
    pub empty: Vec<RelPath>,
    /// Files that look newly modified.
    pub touched: Vec<RelPath>,
}

/// What keeps a [`Layer`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keeper {
    /// An overlay mount.
    #[default]
    Kernel,
    /// The listener, which needs a store, and knows no paths that are absent, empty or touched.
    Listener,
}

impl Layer {
    /// The folder in a [`View::Blank`]'s store that is the store for what is lent into it.
    pub const LENT: &str = "lent";
}
