//! What checkjail keeps of one plan. `docs/compare.md` lists the files.

use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use checkjail_tree::{Hash, files};
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Plan, Result};

const VERSION: u32 = 1;

/// A plan's folder in checkjail's state, which no role can reach.
pub struct Store {
    /// All of that state.
    pub(crate) state: PathBuf,
    pub(crate) folder: PathBuf,
}

impl Store {
    /// Makes the folder if this is the plan's first use.
    pub fn open(plan: &Plan) -> Result<Self> {
        let absolute =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
        let states = absolute("XDG_STATE_HOME")
            .or_else(|| Some(absolute("HOME")?.join(".local/state")))
            .ok_or_else(|| {
                Error::Refused("set HOME or XDG_STATE_HOME, to seal the plan in".into())
            })?;
        let name = format!("{:.16}", Hash::of(plan.path.as_os_str().as_encoded_bytes()));
        let state = states.join("checkjail");
        let folder = state.join("compare").join(name);
        files::make_private_folder(&folder)?;
        Ok(Self { state: fs_err::canonicalize(state)?, folder })
    }

    /// Keeps the content of a file that is about to be written over.
    pub fn keep_replaced(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let folder = self.folder.join("replaced");
        files::make_private_folder(&folder)?;
        let copy: PathBuf = folder.join(format!("{:.16}", Hash::of(bytes)));
        Ok(fs_err::write(copy.with_extension(path.extension().unwrap_or_default()), bytes)?)
    }

    pub(crate) fn reports(&self) -> PathBuf {
        self.folder.join("reports")
    }

    /// What an attempt's `run --json` printed.
    pub(crate) fn report_of(&self, attempt: &str) -> PathBuf {
        self.logs_of(attempt).with_extension("json")
    }

    /// The folder of an attempt's page, journal, logs and patch.
    pub(crate) fn logs_of(&self, attempt: &str) -> PathBuf {
        self.reports().join(attempt)
    }
}

#[derive(Serialize, Deserialize)]
struct Line<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

/// A file of JSON lines that only grows. Whoever writes to it holds its lock.
pub(crate) struct Log<T> {
    pub(crate) file: fs_err::File,
    records: PhantomData<fn(T)>,
}

impl<T: Serialize + DeserializeOwned> Log<T> {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let mut options = fs_err::OpenOptions::new();
        let file = options.read(true).append(true).create(true).mode(0o600).open(path)?;
        Ok(Self { file, records: PhantomData })
    }

    /// The whole lines. A crash may have left part of one more.
    pub(crate) fn read(path: &Path) -> io::Result<Vec<T>> {
        let parse = |(index, line): (usize, &[u8])| {
            let why = match serde_json::from_slice::<Line<serde_json::Value>>(line) {
                Ok(Line { version: VERSION, record }) => match T::deserialize(record) {
                    Ok(record) => return Ok(record),
                    Err(error) => format!("is damaged: {error}"),
                },
                Ok(_) => "was written by a newer checkjail".into(),
                Err(error) => format!("is damaged: {error}"),
            };
            Err(io::Error::other(format!("line {} of {} {why}", index + 1, path.display())))
        };
        let bytes = fs_err::read(path)?;
        let lines = bytes.split_inclusive(|byte| *byte == b'\n');
        lines.filter(|line| line.ends_with(b"\n")).enumerate().map(parse).collect()
    }

    /// Cuts off such a part, so that the next record starts a line.
    pub(crate) fn mend(&self) -> io::Result<()> {
        let bytes = fs_err::read(self.file.path())?;
        let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        self.file.set_len(whole as u64)
    }

    pub(crate) fn append(&self, record: &T) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { version: VERSION, record })?;
        line.push(b'\n');
        (&self.file).write_all(&line)?;
        self.file.sync_data()
    }
}
