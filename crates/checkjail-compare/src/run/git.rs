//! Git for a manifest's tasks. Each script runs in a checker's jail, in a child of this program.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{ChangeKind, OsText, RelPath};
use checkjail_tree::files;
use toml::Table;

use super::Lab;
use super::child::{NO_JAIL, last_line};
use super::keys::add_paths;
use super::repository::Repository;
use super::work_folder::TempFolder;
use crate::manifest::Instance;
use crate::{Error, Result};

const CHECK_OUT: &str = include_str!("../../scripts/check-out.sh");
const DIFF: &str = include_str!("../../scripts/diff.sh");
const OUTPUT_LIMIT: usize = 64 << 20;

/// Whether a checkout has the task's `test_patch`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tests {
    Shown,
    Hidden,
}

/// Who a checkout is for.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// A maker, who gets the history up to the base commit.
    Maker,
    /// A check of this patch, or of no change. It needs no history.
    Check(Option<&'a str>),
}

/// The paths that the two patches of a checkout touch.
pub(super) struct Touched {
    pub(super) by_tests: Vec<RelPath>,
    pub(super) by_code: Vec<RelPath>,
}

/// Makes `copy` a checkout of the base commit. It is `Refused` if the task is at fault.
pub(super) fn check_out(
    lab: &Lab<'_>,
    instance: &Instance,
    copy: &Path,
    tests: Tests,
    purpose: Purpose<'_>,
) -> Result<Touched> {
    let Instance { repo, base_commit, test_patch, .. } = instance;
    let repository = Repository::at(repo).ok_or_else(|| {
        Error::Refused(format!("its `repo` is no git folder on this machine: {}", repo.display()))
    })?;
    // A branch or tag could move between two runs, or differ between two shards.
    if base_commit.len() < 7 || !base_commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::Refused(format!("`base_commit` is no commit's id: {base_commit}")));
    }
    let script = Script::new(lab)?;
    if let Some(patch) = test_patch.as_ref().filter(|_| tests == Tests::Shown) {
        script.give("tests.diff", patch.as_bytes())?;
    }
    if let Purpose::Check(Some(patch)) = purpose {
        script.give("code.diff", patch.as_bytes())?;
    }
    fs_err::create_dir(copy)?;
    let mut arguments = vec![copy.as_os_str(), repository.git.as_os_str(), base_commit.as_ref()];
    arguments.extend(matches!(purpose, Purpose::Check(_)).then_some(OsStr::new("--depth=1")));
    script.run(CHECK_OUT, &arguments, &repository.stores, &[copy])?;

    // In the second list, two counts of lines stand before each path.
    let paths = |name: &str, fields: usize| -> Result<Vec<RelPath>> {
        let list: Vec<u8> = script.take(name)?;
        let entries = list.split(|byte| *byte == 0).filter(|entry| !entry.is_empty());
        let paths = entries.filter_map(|entry| entry.splitn(fields, |it| *it == b'\t').last());
        Ok(paths.filter_map(|path| RelPath::new(OsText::from_bytes(path))).collect())
    };
    Ok(Touched { by_tests: paths("test-paths", 1)?, by_code: paths("code-paths", 3)? })
}

/// The patch from the base commit to `copy`, for these paths alone.
pub(super) fn diff(
    lab: &Lab<'_>,
    instance: &Instance,
    copy: &Path,
    changes: &[(&RelPath, ChangeKind)],
) -> Result<String> {
    if changes.is_empty() {
        return Ok(String::new());
    }
    let (mut present, mut gone): (Vec<u8>, Vec<u8>) = Default::default();
    for (path, change) in changes {
        let is_present = *change != ChangeKind::Deleted
            && copy.join(path).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink());
        if is_present { &mut present } else { &mut gone }.extend([path.bytes(), b"\0"].concat());
    }
    let script = Script::new(lab)?;
    script.give("present", &present)?;
    script.give("gone", &gone)?;
    script.run(DIFF, &[copy.as_os_str(), instance.base_commit.as_ref()], &[copy.into()], &[])?;
    // JSON holds only UTF-8, and a binary patch is ASCII whatever its files hold.
    String::from_utf8(script.take("text.diff")?)
        .or_else(|_| Ok(String::from_utf8_lossy(&script.take("binary.diff")?).into()))
}

/// One run of a script. Its first argument is a folder through which it passes files.
struct Script<'a> {
    lab: &'a Lab<'a>,
    work: TempFolder,
    exchange: PathBuf,
}

impl<'a> Script<'a> {
    fn new(lab: &'a Lab<'a>) -> Result<Self> {
        let work = lab.temp_folders.make(Path::new("empty"))?;
        let exchange: PathBuf = work.path.join("exchange");
        [&work.workspace, &exchange].into_iter().try_for_each(fs_err::create_dir)?;
        Ok(Self { lab, work, exchange })
    }

    fn give(&self, name: &str, bytes: &[u8]) -> Result<()> {
        Ok(fs_err::write(self.exchange.join(name), bytes)?)
    }

    fn take(&self, name: &str) -> Result<Vec<u8>> {
        files::read_untrusted(&self.exchange.join(name), OUTPUT_LIMIT)
            .map_err(|error| Error::Refused(format!("what git wrote can't be read: {error}")))
    }

    fn run(
        &self,
        script: &str,
        arguments: &[&OsStr],
        read: &[PathBuf],
        write: &[&Path],
    ) -> Result<()> {
        let mut keys = Table::new();
        add_paths(&mut keys, ["checker", "read"], read.iter().map(PathBuf::as_path));
        add_paths(&mut keys, ["checker", "write"], write.iter().copied().chain([&*self.exchange]));
        fs_err::write(self.work.config(), keys.to_string())?;
        let mut command = self.lab.checkjail(&self.work);
        command.args(["exec", "--as", "checker", "--no-audit", "--", "sh", "-c", script, "git"]);
        command.arg(&self.exchange).args(arguments);
        let ended = self.lab.wait_for(command, || false)?;
        self.lab.go_on()?;
        match ended.status.code() {
            Some(0) => Ok(()),
            Some(code) if code == i32::from(NO_JAIL) => {
                Err(Error::NoJail(ended.stderr.trim().into()))
            }
            // A higher status stands for a signal, which says nothing of the task or the maker.
            Some(..=128) => Err(Error::Refused(last_line(&ended.stderr).into())),
            _ => Err(io::Error::other(format!("git was stopped: {}", ended.status)).into()),
        }
    }
}
