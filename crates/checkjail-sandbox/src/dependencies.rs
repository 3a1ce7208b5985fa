//! The workspace's path dependencies: what its manifests and links name outside it.
//!
//! A maker can write those, and must not open the home folder to itself that way. So a path counts
//! only if it was first named while no maker was at work.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use checkjail_model::{OsText, text};
use checkjail_policy::{Named, Policy, Route};
use checkjail_tree::files::{self, Durability};
use checkjail_tree::{Node, SealedTree};
use serde::{Deserialize, Serialize};

/// In the workspace's state. It has content while a maker works, and is emptied when that ends.
const MAKER_FILE: &str = "last-maker";
const VERDICTS_FILE: &str = "path-dependencies.json";
const VERSION: u32 = 1;
const LARGEST_MANIFEST: usize = 1 << 20;

/// What has been decided of each path that was ever named.
#[derive(Serialize, Deserialize)]
struct Verdicts {
    version: u32,
    trusted: Vec<OsText>,
    distrusted: Vec<OsText>,
}

/// Marks the time in which a role may write the workspace, or checkjail put back a part of its work.
pub(crate) struct MakerAtWork(File);

impl MakerAtWork {
    pub(crate) fn begin(state: &Path) -> io::Result<Self> {
        let file: File = files::open_lock(&state.join(MAKER_FILE))?;
        file.set_len(1)?;
        Ok(Self(file))
    }
}

impl Drop for MakerAtWork {
    fn drop(&mut self) {
        // If this fails, as after a kill, the maker counts as at work until the next one ends.
        let _ = self.0.set_len(0);
    }
}

/// Starts the state `to` with what has been decided in the state `from`.
pub(crate) fn inherit(from: &Path, to: &Path) -> io::Result<()> {
    files::if_present(fs_err::copy(from.join(VERDICTS_FILE), to.join(VERDICTS_FILE))).map(drop)
}

/// The trusted ones, and theirs in turn. Without a tree, only the workspace's top is looked at.
pub(crate) fn find(
    policy: &Policy,
    tree: Option<&SealedTree>,
    state: &Path,
) -> io::Result<Vec<Named>> {
    let search = Search::new(policy);
    let named: BTreeMap<PathBuf, PathBuf> =
        tree.map_or_else(|| search.at_top(), |tree| search.in_tree(tree));
    if named.is_empty() {
        return Ok(Vec::new());
    }
    let mut found: Vec<(PathBuf, PathBuf)> = keep_trusted(named, state)?;
    let mut next = 0;
    while let Some((folder, source)) = found.get(next).cloned() {
        // Only the same kind of manifest, which a package that is needed must have.
        let manifest = folder.join(source.file_name().unwrap_or_default());
        for path in search.in_manifest(&manifest) {
            if found.iter().all(|(known, _)| *known != path) {
                found.push((path, manifest.clone()));
            }
        }
        next += 1;
    }
    let named = |(path, source): (PathBuf, PathBuf)| {
        let source = source.strip_prefix(&policy.workspace).unwrap_or(&source);
        Named { path, origin: format!("{}, which names it", source.display()) }
    };
    Ok(found.into_iter().map(named).collect())
}

fn keep_trusted(
    named: BTreeMap<PathBuf, PathBuf>,
    state: &Path,
) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let stored = files::if_present(fs_err::read(state.join(VERDICTS_FILE)))?;
    // Without its record, a path that a maker has had the chance to write is distrusted anew.
    let stored = stored.and_then(|bytes| serde_json::from_slice::<Verdicts>(&bytes).ok());
    let mut verdicts = stored.filter(|stored| stored.version == VERSION).unwrap_or(Verdicts {
        version: VERSION,
        trusted: Vec::new(),
        distrusted: Vec::new(),
    });
    let changed = |found: std::fs::Metadata| (found.ctime(), found.ctime_nsec());
    let maker = files::if_present(state.join(MAKER_FILE).metadata())?;
    let maker_left = maker.map(|it| if it.len() == 0 { changed(it) } else { (i64::MAX, 0) });

    let decided = verdicts.trusted.len() + verdicts.distrusted.len();
    for (path, source) in &named {
        let path: OsText = path.as_path().into();
        if !verdicts.trusted.contains(&path) && !verdicts.distrusted.contains(&path) {
            let is_users = source.symlink_metadata().ok().map(changed) > maker_left;
            if is_users { &mut verdicts.trusted } else { &mut verdicts.distrusted }.push(path);
        }
    }
    if verdicts.trusted.len() + verdicts.distrusted.len() > decided {
        files::make_private_folder(state)?;
        files::replace(
            &state.join(VERDICTS_FILE),
            &serde_json::to_vec(&verdicts)?,
            Durability::Synced,
        )?;
    }
    Ok(named
        .into_iter()
        .filter(|(path, _)| verdicts.trusted.iter().any(|it| **it == **path))
        .collect())
}

struct Search<'a> {
    workspace: &'a Path,
    /// How each kind of manifest's name starts and, if it has a wildcard, how it ends.
    manifests: Vec<(&'a [u8], Option<&'a [u8]>)>,
}

impl<'a> Search<'a> {
    fn new(policy: &'a Policy) -> Self {
        let split = |pattern: &'a String| match pattern.split_once('*') {
            Some((start, end)) => (start.as_bytes(), Some(end.as_bytes())),
            None => (pattern.as_bytes(), None),
        };
        let manifests = policy.home_rules.manifests.iter().map(split).collect();
        Self { workspace: &policy.workspace, manifests }
    }

    /// Each path, and a file that names it.
    fn in_tree(&self, tree: &SealedTree) -> BTreeMap<PathBuf, PathBuf> {
        let mut named: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
        for entry in tree.on_disk().entries() {
            let source = || self.workspace.join(&entry.path);
            let paths: Vec<PathBuf> = match &entry.node {
                Node::Link { target } => self.outside(&source(), target).into_iter().collect(),
                Node::File { .. } if self.is_manifest(&entry.path) => self.in_manifest(&source()),
                _ => continue,
            };
            named.extend(paths.into_iter().map(|path| (path, source())));
        }
        named
    }

    fn at_top(&self) -> BTreeMap<PathBuf, PathBuf> {
        let mut named: BTreeMap<PathBuf, PathBuf> = BTreeMap::new();
        for source in self.workspace.read_dir().into_iter().flatten().flatten().map(|it| it.path())
        {
            let paths: Vec<PathBuf> = match source.read_link() {
                Ok(target) => self.outside(&source, &target).into_iter().collect(),
                Err(_) if self.is_manifest(&source) => self.in_manifest(&source),
                Err(_) => continue,
            };
            named.extend(paths.into_iter().map(|path| (path, source.clone())));
        }
        named
    }

    fn is_manifest(&self, path: &Path) -> bool {
        let bytes = path.as_os_str().as_encoded_bytes();
        let name = bytes.rsplit(|byte| *byte == b'/').next().unwrap_or(bytes);
        let matches = |(start, end): &(&[u8], Option<&[u8]>)| {
            start.first().is_none_or(|first| name.first() == Some(first))
                && end.map_or(name == *start, |end| name.starts_with(start) && name.ends_with(end))
        };
        // What an installed package names is its own business.
        self.manifests.iter().any(matches) && !path.iter().any(|it| it == "node_modules")
    }

    /// The folders that it names. The formats differ, but in each a path is a word or a string.
    fn in_manifest(&self, manifest: &Path) -> Vec<PathBuf> {
        let bytes = files::read_untrusted(manifest, LARGEST_MANIFEST).unwrap_or_default();
        let text = text::decode(&bytes);
        let strings = text.split(['"', '\'', '\n', '\r']);
        let words = text.split(|c: char| c.is_whitespace() || "\"'<>()[]=,;:".contains(c));
        let paths = strings.chain(words).filter(|it| it.starts_with("..") || it.starts_with('/'));
        let folder = |word: &str| {
            let path = self.outside(manifest, Path::new(word.trim_end_matches('*')))?;
            // A bare `..` above a project is as likely to hold all of the user's other projects.
            let is_package = || path.join(manifest.file_name().unwrap_or_default()).exists();
            (path.is_dir() && (!manifest.starts_with(&path) || is_package())).then_some(path)
        };
        paths.filter_map(folder).collect()
    }

    /// Where `path` leads from the folder of `source`, if that exists outside the workspace.
    fn outside(&self, source: &Path, path: &Path) -> Option<PathBuf> {
        // By name alone, so that no link in the workspace has a say.
        let mut joined: PathBuf = source.parent()?.into();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(joined.pop()),
                part => joined.push(part),
            }
        }
        let is_inside = |path: &Path| path.starts_with(self.workspace);
        let route = Route::of(Some(&joined).filter(|path| !is_inside(path))?)?;
        let is_steady =
            !route.links.iter().any(|(link, _)| is_inside(link)) && !is_inside(&route.end);
        is_steady.then(|| joined.components().collect())
    }
}
