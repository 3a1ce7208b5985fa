//! What checkjail keeps of one workspace between commands.
//!
//! | file | holds | if it is deleted |
//! |---|---|---|
//! | `seal.json` | the seal | the next command seals what it finds |
//! | `seal.open`, `seal.used` | empty marks: a maker has started and the seal hasn't verified since; or it has | a new run accepts what an unfinished maker left |
//! | `objects/HASH` | copies of sealed files and of drafts | drafts are lost; `seal --restore` and frozen keys fail until the next seal |
//! | `drafts.json` | the drafts that wait | they are lost |
//! | `texts/`, `blobs`, `turn` | files as a maker found them; those that git holds; the turn under way | `undo` can't restore them |
//! | `git/`, `waiting-commits.json`, `makers-commits` | a maker's git folder; its commits that wait for drafts; the ids of all its commits | commits that weren't imported are lost |
//! | `learnt.json`, `baseline.json` | the known tests; what each gate gave before any maker | they are forgotten |
//! | `runs/ID/` | `journal.jsonl`, `accesses.jsonl`, `lap-N-ROLE-SEQ.log`, `receipt.json`, the examiner's `exam/`, `undo.jsonl`; for `--resume`, `flags.json` and `*.tree` | use `runs --prune` |
//! | `attempts/ID/` | an attempt's copy of the workspace, and its own seal, drafts and locks | its race can't be resumed |
//! | `improve.json` | where `improve` stands between answers | it starts again |
//! | `heads/ID` | the end of that journal's chain | the journal reads as broken |
//! | `kept/TIME/` | what was moved out of the workspace or replaced, and makers' patches | it is gone; checkjail never removes it |
//! | `receipts/ID.json` | the receipts of pruned runs | they are gone |
//! | `path-dependencies.json`, `last-maker` | the path dependencies that the user named; when a maker last worked | those that are there count as the user's |
//! | `index`, `cache/`, `setup.json`, `setup-home/` | file hashes, the checker's cache, what setup fetched | they are made again; delete the last two together |
//! | `work/`, `*.lock` | a live command's layers and locks | safe only while nothing runs |
//!
//! Beside `workspaces/`, `owners/ID` leads from a project's folder to its state after a rename, and
//! `listings/` holds the lists of files that large receipts refer to.
//!
//! A JSON file states its `version`, and a snapshot has it in its first line, `checkjail index 1`.
//! `flags.json` has that of its run's journal. `cache/label.json` and `setup.json` have none: each
//! only says what a cache was made from, and the cache is made again if that differs.
//!
//! Hashes are BLAKE3, in hex. In JSON, a byte of a name that isn't UTF-8 is spelled `\xNN`, and a
//! backslash that really stands before an `x` is spelled `\x5c`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use checkjail_model::text;
use checkjail_record::journal::Journals;
use checkjail_tree::Objects;
use checkjail_tree::files::{self, Durability};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::refusal::Refusal;
use crate::state_folder;

/// It dereferences to its own folder.
#[derive(Clone)]
pub(crate) struct State {
    own: PathBuf,
    /// The workspace's own state folder. Only for an attempt of a race is that another.
    shared: PathBuf,
}

/// Who is or last was the workspace's maker. Two that are equal had no maker start between them.
#[derive(PartialEq, Eq)]
pub(crate) struct Makers {
    pub(crate) is_live: bool,
    holder: String,
}

/// A JSON file of checkjail's own.
pub(crate) struct Stored {
    pub(crate) name: &'static str,
    /// The latest `version` that this release reads.
    pub(crate) version: u32,
    /// What a person can do if it can't be read.
    pub(crate) remedy: &'static str,
}

impl Stored {
    /// Reads it from `folder`, if it is there.
    pub(crate) fn read<T: DeserializeOwned>(&self, folder: &Path) -> io::Result<Option<T>> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path: PathBuf = folder.join(self.name);
        let Some(bytes) = files::if_present(fs_err::read(&path))? else { return Ok(None) };
        let version = serde_json::from_slice(&bytes).map_or(0, |Versioned { version }| version);
        let why: String = match serde_json::from_slice(&bytes) {
            _ if version > self.version => "is from a newer checkjail".into(),
            Ok(value) => return Ok(Some(value)),
            Err(error) => format!("is damaged ({error})"),
        };
        let message = format!("{} {why}; {}", path.display(), self.remedy);
        Err(io::Error::new(io::ErrorKind::InvalidData, message))
    }

    pub(crate) fn write(&self, folder: &Path, value: &impl Serialize) -> io::Result<()> {
        files::replace(&folder.join(self.name), &serde_json::to_vec(value)?, Durability::Synced)
    }

    pub(crate) fn remove(&self, folder: &Path) -> io::Result<()> {
        files::remove_all(&folder.join(self.name))
    }
}

impl std::ops::Deref for State {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.own
    }
}

impl State {
    pub(crate) fn of(root: &Path, workspace: &Path) -> io::Result<Self> {
        state_folder::find(root, workspace).map(|own| Self { shared: own.clone(), own })
    }

    /// The state of an attempt's copy, which has a seal, drafts and a maker of its own.
    pub(crate) fn of_attempt(&self, run: &str) -> Self {
        Self { own: self.shared.join("attempts").join(run), shared: self.shared.clone() }
    }

    /// Whether this is the state of such a copy.
    pub(crate) fn is_of_copy(&self) -> bool {
        self.own != self.shared
    }

    /// The folder of what a workspace shares with its copies: journals, copies of files, the cache.
    pub(crate) fn shared(&self) -> &Path {
        &self.shared
    }

    pub(crate) fn journals(&self) -> Journals {
        Journals::at(self.shared.clone())
    }

    /// The copies of sealed files and of drafts.
    pub(crate) fn objects(&self) -> Objects {
        Objects::at(self.shared.join("objects"))
    }

    /// A new place for what is taken out of the workspace. Nothing ever removes it.
    pub(crate) fn kept(&self) -> PathBuf {
        self.shared.join("kept").join(jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string())
    }

    /// Waits for the right to change the seal and what goes with it. It lasts as long as the file.
    pub(crate) fn lock_seal(&self) -> io::Result<File> {
        let file = files::open_lock(&self.join("seal.lock"))?;
        file.lock().map(|()| file)
    }

    /// Becomes the one maker of the workspace, under the name `holder`.
    pub(crate) fn lock_maker(&self, holder: &str) -> Result<File> {
        // A check that looks whether there is a maker holds the lock for a moment.
        for _ in 0..20 {
            if let Some(mut lock) = files::try_lock(&self.join("maker.lock"))? {
                let now = jiff::Timestamp::now();
                // Padded and never truncated, which would make ext4 write it out at once.
                let name =
                    format!("`{}` (pid {}, since {now})", text::line(holder), std::process::id());
                lock.write_all(format!("{name:<200.200}\n").as_bytes())?;
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Err(Refusal::InUse(self.makers()?.holder).into())
    }

    pub(crate) fn makers(&self) -> io::Result<Makers> {
        let file = files::open_lock(&self.join("maker.lock"))?;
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

/// Records whether a maker has started, and whether it was cleaned up after. It is one empty file, whose name says where things stand.
impl State {
    /// Records that a maker is starting and hasn't been cleaned up after.
    pub(crate) fn mark_open(&self) -> io::Result<()> {
        let rename = std::fs::rename(self.join("seal.used"), self.join("seal.open"));
        rename.or_else(|_| files::open_lock(&self.join("seal.open")).map(drop))
    }

    /// Records that the maker has ended, and that the seal verified afterwards.
    pub(crate) fn mark_closed(&self) -> io::Result<()> {
        files::if_present(fs_err::rename(self.join("seal.open"), self.join("seal.used"))).map(drop)
    }

    /// Forgets that any maker has run, for a fresh seal.
    pub(crate) fn clear_marks(&self) -> io::Result<()> {
        ["seal.open", "seal.used"]
            .into_iter()
            .try_for_each(|name| files::remove_all(&self.join(name)))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.join("seal.open").exists()
    }

    /// Whether any maker has started since the seal was made.
    pub(crate) fn has_had_maker(&self) -> bool {
        self.is_open() || self.join("seal.used").exists()
    }
}
