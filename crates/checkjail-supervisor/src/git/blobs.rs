//! The files that the repository holds byte for byte, and which therefore need no copy.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use checkjail_model::{OsText, RelPath};
use checkjail_tree::files::{self, Durability};
use checkjail_tree::{Entry, Hash, Objects};

use super::client::Git;
use crate::error::Result;
use crate::services::Services;

/// A blob is read back through memory, so larger files are copied, and smaller ones fetched in
/// batches of this size.
const LARGEST: u64 = 32 << 20;
const HEADER: &[u8] = b"checkjail blobs 1\n";

/// For each content that git has been seen to hold: the id of its blob, and its size.
pub(crate) struct Blobs {
    file: PathBuf,
    known: HashMap<Hash, (String, u64)>,
}

impl Blobs {
    pub(crate) fn load(services: &Services<'_>) -> Self {
        let file: PathBuf = services.state.shared().join("blobs");
        let bytes: Vec<u8> = std::fs::read(&file).unwrap_or_default();
        let known = bytes.strip_prefix(HEADER).and_then(|body| postcard::from_bytes(body).ok());
        Self { file, known: known.unwrap_or_default() }
    }

    pub(crate) fn has(&self, hash: Hash) -> bool {
        self.known.contains_key(&hash)
    }

    /// Those of these files that git's index doesn't hold as they are. Neither git's word that a
    /// file is unchanged is taken for that, nor a blob that a filter has rewritten.
    pub(crate) async fn lacking<'a>(
        &mut self,
        services: &Services<'_>,
        files: &[&'a Entry],
    ) -> Result<Vec<&'a Entry>> {
        let mut git = Git::open(services, &[]).await?;
        let listed: Vec<u8> = git.run(&["ls-files", "-z", "--stage"], b"").await?;
        let staged: HashMap<RelPath, &str> =
            listed.split(|byte| *byte == 0).filter_map(path_and_id).collect();
        let ids: HashSet<&str> = staged.values().copied().collect();

        let is_new = |entry: &&&Entry| {
            entry.node.hash().is_some_and(|hash| !self.has(hash))
                && entry.size() <= LARGEST
                && staged.contains_key(&entry.path)
        };
        let as_line = |entry: &&'a Entry| {
            let path: OsText = services.policy.workspace.join(&entry.path).into();
            let is_plain = !path.bytes().contains(&b'\n') && !path.bytes().ends_with(b"\r");
            is_plain.then(|| (*entry, [path.bytes(), b"\n"].concat()))
        };
        let (new, lines): (Vec<&Entry>, Vec<Vec<u8>>) =
            files.iter().filter(is_new).filter_map(as_line).unzip();
        if !new.is_empty() {
            let ask = ["hash-object", "--no-filters", "--stdin-paths"];
            let answer: Vec<u8> = git.run(&ask, &lines.concat()).await?;
            let count: usize = self.known.len();
            for (entry, id) in new.iter().zip(String::from_utf8_lossy(&answer).lines()) {
                if let Some(hash) = entry.node.hash().filter(|_| ids.contains(id)) {
                    self.known.insert(hash, (id.into(), entry.size()));
                }
            }
            if self.known.len() > count {
                self.save()?;
            }
        }
        let is_held = |entry: &&Entry| {
            let blob = entry.node.hash().and_then(|hash| self.known.get(&hash));
            blob.is_some_and(|(id, _)| ids.contains(id.as_str()))
        };
        Ok(files.iter().copied().filter(|entry| !is_held(entry)).collect())
    }

    /// Copies those of `wanted` that the repository still has into `objects`.
    pub(crate) async fn fetch(
        &self,
        services: &Services<'_>,
        wanted: &HashSet<Hash>,
        objects: &Objects,
    ) -> Result<()> {
        let (mut batches, mut room): (Vec<String>, u64) = Default::default();
        for (id, size) in wanted.iter().filter_map(|hash| self.known.get(hash)) {
            if *size >= room {
                batches.push(String::new());
                room = LARGEST + 1;
            }
            room -= size;
            batches.last_mut().into_iter().for_each(|batch| batch.extend([id, "\n"]));
        }
        if batches.is_empty() {
            return Ok(());
        }
        let mut git = Git::open(services, &[]).await?;
        for batch in batches {
            let answer = git.run(&["cat-file", "--batch=%(objectsize)"], batch.as_bytes()).await?;
            let mut rest: &[u8] = &answer;
            while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
                // A missing blob has its id in place of a size, and no content.
                let size: Option<usize> = String::from_utf8_lossy(&rest[..end]).parse().ok();
                rest = &rest[end + 1..];
                if let Some((content, after)) = size.and_then(|size| rest.split_at_checked(size)) {
                    objects.keep_text(content)?;
                    rest = after.get(1..).unwrap_or_default();
                }
            }
        }
        Ok(())
    }

    fn save(&self) -> io::Result<()> {
        let body: Vec<u8> = postcard::to_stdvec(&self.known).map_err(io::Error::other)?;
        files::replace(&self.file, &[HEADER, &body].concat(), Durability::Cached)
    }
}

/// Parses a line such as `100644 ID 0<tab>PATH`.
fn path_and_id(line: &[u8]) -> Option<(RelPath, &str)> {
    let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
    let id: &str = str::from_utf8(facts).ok()?.split(' ').nth(1)?;
    Some((RelPath::new(OsText::from_bytes(&path[1..]))?, id))
}
