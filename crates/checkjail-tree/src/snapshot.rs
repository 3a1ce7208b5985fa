//! What a tree held at one moment.

use std::cmp::Ordering;
use std::sync::OnceLock;

use checkjail_model::{ChangeKind, Class, Marks, OsText, RelPath};
use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

use crate::Hash;
use crate::content::TEXT_LIMIT;

/// Content, type, mode and link target of one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Node {
    File {
        mode: u32,
        hash: Hash,
    },
    Folder {
        mode: u32,
    },
    Link {
        target: OsText,
    },
    /// A FIFO, socket or device, with its type in the mode.
    Special {
        mode: u32,
    },
    /// Closed to this user. It can't be opened up without its `ctime` moving.
    Unreadable {
        mode: u32,
        ctime: i64,
    },
}

impl Node {
    /// Whether this is a folder that could be read.
    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// The permissions of a file or folder.
    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode } => Some(*mode),
            _ => None,
        }
    }

    /// The content of a regular file.
    pub fn hash(&self) -> Option<Hash> {
        match self {
            Self::File { hash, .. } => Some(*hash),
            _ => None,
        }
    }
}

/// What `stat` said. A process can set `size` and `mtime` as it likes, but not `ctime`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) size: u64,
    pub(crate) mtime: i64,
    pub(crate) ctime: i64,
    pub(crate) links: u32,
    pub(crate) owner: (u32, u32),
}

pub(crate) const SECOND: i64 = 1_000_000_000;

impl Stamp {
    /// Whether any change after `time` must move `ctime`. One in the same clock tick need not, and
    /// a file system that keeps no fractions may tick every other second.
    pub(crate) fn is_settled_at(&self, time: i64) -> bool {
        let tick = if self.ctime % SECOND == 0 { 2 * SECOND } else { 0 };
        self.ctime.saturating_add(tick) < time
    }

    /// For a path that exists only in a view of a tree.
    pub(crate) fn unwritten(size: u64) -> Self {
        let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Self { device: 0, inode: 0, size, mtime: 0, ctime: 0, links: 1, owner }
    }

    /// Only which file it is, so that a build or `git status` leaves the snapshot the same.
    pub(crate) fn of_unread(self) -> Self {
        Self { size: 0, mtime: 0, ctime: 0, links: 0, ..self }
    }
}

impl From<&Stat> for Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between architectures")]
    fn from(stat: &Stat) -> Self {
        let nanoseconds =
            |seconds: i64, fraction: i64| seconds.wrapping_mul(SECOND).wrapping_add(fraction);
        Self {
            device: stat.st_dev as u64,
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mtime: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            links: stat.st_nlink as u32,
            owner: (stat.st_uid, stat.st_gid),
        }
    }
}

/// One path of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Where it is.
    pub path: RelPath,
    /// What it is. Scratch and `.git` aren't read, so only their type means anything.
    pub node: Node,
    /// The lists that it is on.
    pub marks: Marks,
    pub(crate) stamp: Stamp,
}

impl Entry {
    /// Its class.
    pub fn class(&self) -> Class {
        self.marks.class()
    }

    /// The size of a file.
    pub fn size(&self) -> u64 {
        self.stamp.size
    }

    /// Whether it is a regular file that is small enough to parse.
    pub(crate) fn is_text_sized(&self) -> bool {
        self.node.hash().is_some() && self.size() <= TEXT_LIMIT as u64
    }

    /// Whether it is part of the tree, and so counts as change.
    pub fn counts(&self) -> bool {
        self.class().counts()
    }
}

/// Every path of a tree, in order. Scratch and `.git` are listed but not entered.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub(crate) entries: Vec<Entry>,
    /// The file system's clock just before the walk, in nanoseconds.
    pub(crate) taken: i64,
    /// Stands for the rules that gave the entries their marks. It is stored after the rest.
    #[serde(skip)]
    pub(crate) marked_by: Option<Hash>,
    #[serde(skip)]
    pub(crate) hash: OnceLock<Hash>,
}

impl Snapshot {
    /// All entries, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entry at `path`.
    pub fn get(&self, path: &RelPath) -> Option<&Entry> {
        find(&self.entries, path)
    }

    /// The entry at `path` and all below it.
    pub fn subtree(&self, path: &RelPath) -> &[Entry] {
        subtree(&self.entries, path)
    }

    /// The entries of one class whose folders aren't of it.
    pub fn roots(&self, class: Class) -> impl Iterator<Item = &Entry> {
        let mut last: Option<&RelPath> = None;
        self.entries.iter().filter(move |entry| {
            let is_root =
                entry.class() == class && !last.is_some_and(|root| root.covers(&entry.path));
            last = if is_root { Some(&entry.path) } else { last };
            is_root
        })
    }

    /// Whether every path has this user and group. A layer can copy up no other file.
    pub fn is_owned_by(&self, user: u32, group: u32) -> bool {
        self.entries
            .iter()
            .filter(|entry| entry.class() == Class::Ordinary)
            .all(|entry| entry.stamp.owner == (user, group))
    }

    /// One hash for the content, type, mode and link target of every path that counts.
    pub fn hash(&self) -> Hash {
        *self.hash.get_or_init(|| hash_of(self.entries.iter().filter(|it| it.counts()), u32::MAX))
    }

    /// The paths that count and differ in `after`, without folders that only came or went with
    /// what they hold.
    pub fn changes(&self, after: &Self) -> Vec<(RelPath, ChangeKind)> {
        let mut changes: Vec<(RelPath, ChangeKind)> = Vec::new();
        if std::ptr::eq(self, after) {
            return changes;
        }
        for (old, new) in pairs(&self.entries, &after.entries) {
            let (entry, side, kind) =
                match (old.filter(|old| old.counts()), new.filter(|new| new.counts())) {
                    (Some(old), Some(new)) if old.node != new.node => {
                        (new, after, ChangeKind::Modified)
                    }
                    (None, Some(new)) => (new, after, ChangeKind::Added),
                    (Some(old), None) => (old, self, ChangeKind::Deleted),
                    _ => continue,
                };
            if kind == ChangeKind::Modified
                || !entry.node.is_folder()
                || side.subtree(&entry.path).len() == 1
            {
                changes.push((entry.path.clone(), kind));
            }
        }
        changes
    }

    /// Each path that counts and differs in `after`, folders too, with its entry on either side.
    pub fn differences<'a>(
        &'a self,
        after: &'a Self,
    ) -> impl Iterator<Item = (&'a RelPath, [Option<&'a Entry>; 2])> {
        let is_same = std::ptr::eq(self, after);
        pairs(&self.entries, &after.entries).take_while(move |_| !is_same).filter_map(
            |(old, new)| {
                let sides = [old, new].map(|side| side.filter(|entry| entry.counts()));
                let [old, new] = sides.map(|side| side.map(|entry| &entry.node));
                Some((&sides[0].or(sides[1])?.path, sides)).filter(|_| old != new)
            },
        )
    }

    /// The paths that were written between this snapshot and `after`, even if they were put back.
    /// `touched` starts with the workspace itself, if that was.
    pub(crate) fn touched(&self, after: &Self, mut touched: Vec<RelPath>) -> Vec<RelPath> {
        let mut with_new_scratch: Vec<RelPath> = Vec::new();
        if std::ptr::eq(self, after) {
            return touched;
        }
        for (old, new) in pairs(&self.entries, &after.entries) {
            let Some(entry) = new.or(old) else { continue };
            // A package manager links installed files into other projects, which moves `ctime`.
            let stamp = |entry: &Entry| match entry.class() {
                Class::Installed => Stamp { ctime: 0, links: 0, ..entry.stamp },
                _ => entry.stamp,
            };
            match (old.map(stamp) == new.map(stamp), entry.counts()) {
                (true, _) => {}
                (false, true) => touched.push(entry.path.clone()),
                (false, false) => with_new_scratch.extend(entry.path.folder()),
            }
        }
        with_new_scratch.sort();
        touched.retain(|path| with_new_scratch.binary_search(path).is_err());
        touched
    }
}

/// A hash that a checkout of these files on another machine has too: it covers what git would,
/// which is no folder and of the mode only whether a file is executable.
pub fn portable_hash<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Hash {
    hash_of(entries.into_iter().filter(|entry| entry.counts() && !entry.node.is_folder()), 0o100)
}

fn hash_of<'a>(entries: impl Iterator<Item = &'a Entry>, mode_bits: u32) -> Hash {
    let mut hasher = blake3::Hasher::new_derive_key("checkjail tree 1");
    let mut buffer: Vec<u8> = Vec::new();
    for entry in entries {
        let ctime;
        let (kind, mode, content): (u8, u32, &[u8]) = match &entry.node {
            Node::File { mode, hash } => (b'f', *mode, hash.0.as_bytes()),
            Node::Folder { mode } => (b'd', *mode, &[]),
            Node::Link { target } => (b'l', 0, target.bytes()),
            Node::Special { mode } => (b's', *mode, &[]),
            Node::Unreadable { mode, ctime: time } => {
                ctime = time.to_le_bytes();
                (b'u', *mode, &ctime)
            }
        };
        for part in
            [entry.path.bytes(), &[0, kind], &(mode & mode_bits).to_le_bytes(), content, &[0]]
        {
            buffer.extend_from_slice(part);
        }
        if buffer.len() >= 64 * 1024 {
            hasher.update(&buffer);
            buffer.clear();
        }
    }
    Hash(hasher.update(&buffer).finalize())
}

fn find<'a>(entries: &'a [Entry], path: &RelPath) -> Option<&'a Entry> {
    entries.binary_search_by(|entry| entry.path.cmp(path)).ok().map(|index| &entries[index])
}

pub(crate) fn subtree<'a>(entries: &'a [Entry], path: &RelPath) -> &'a [Entry] {
    let rest = &entries[entries.partition_point(|entry| entry.path < *path)..];
    &rest[..rest.partition_point(|entry| path.covers(&entry.path))]
}

/// The entries of two snapshots, matched by path.
pub(crate) fn pairs<'a>(
    old: &'a [Entry],
    new: &'a [Entry],
) -> impl Iterator<Item = (Option<&'a Entry>, Option<&'a Entry>)> {
    let (mut old, mut new) = (old.iter().peekable(), new.iter().peekable());
    std::iter::from_fn(move || {
        let order = match (old.peek(), new.peek()) {
            (None, None) => return None,
            (Some(a), Some(b)) if a.path == b.path => Ordering::Equal,
            (Some(a), Some(b)) => a.path.cmp(&b.path),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        Some((old.next_if(|_| order.is_le()), new.next_if(|_| order.is_ge())))
    })
}
