//! Reading files out of a git repository, which needs no work tree.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use checkjail_model::{RelPath, text};

pub struct Repository {
    folder: PathBuf,
    /// `git cat-file --batch`, which ends when its input is closed.
    reader: Child,
}

impl Repository {
    pub fn open(folder: &Path) -> Result<Self> {
        let mut git = Command::new("git");
        git.arg("-C").arg(folder).args(["cat-file", "--batch"]);
        let reader = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { folder: folder.to_owned(), reader })
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        let output = Command::new("git").arg("-C").arg(&self.folder).args(args).output()?;
        let said = text::decode(&output.stderr);
        ensure!(output.status.success(), "git failed in {}: {said}", self.folder.display());
        Ok(text::decode(&output.stdout).into_owned())
    }

    /// The files of a commit, each with the id of its content.
    pub fn files(&self, commit: &str) -> Result<Vec<(RelPath, String)>> {
        let listing = self.git(&["ls-tree", "-r", "-z", commit])?;
        let files = listing.split('\0').filter_map(|entry| {
            let (about, path) = entry.split_once('\t')?;
            Some((RelPath::new(path)?, about.split_once(" blob ")?.1.to_owned()))
        });
        Ok(files.collect())
    }

    /// The text of an id or of `COMMIT:PATH`. It is empty if the repository lacks it.
    pub fn read(&mut self, object: &str) -> Result<String> {
        writeln!(self.reader.stdin.as_mut().context("git has no input")?, "{object}")?;
        let mut output = BufReader::new(self.reader.stdout.as_mut().context("git has no output")?);
        let mut header = String::new();
        output.read_line(&mut header)?;
        let Some(size) = header.trim_end().rsplit(' ').next().and_then(|n| n.parse::<usize>().ok())
        else {
            return Ok(String::new());
        };
        // A line end follows the content.
        let mut content = vec![0; size + 1];
        output.read_exact(&mut content)?;
        Ok(text::decode(&content[..size]).into_owned())
    }
}
