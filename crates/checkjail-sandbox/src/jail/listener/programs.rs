//! Running a program that the kernel wouldn't find, or that Landlock wouldn't let it read.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use checkjail_model::OsText;
use rustix::fs::{self, Access, AtFlags, FileType, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::place::{Last, Place};
use super::redirect::Value;
use super::view::{Spot, errno};
use super::{Listener, Reply};

/// How much of a script the kernel reads for its first line.
const FIRST_LINE: u64 = 256;

/// The device and inode of each file and folder that a Landlock rule lets a command read.
pub(crate) type Readable = HashSet<(u64, u64)>;

impl Listener<'_> {
    /// For an `exec` that the plan allows. Does what the kernel does with `#!`, unless the kernel
    /// finds both script and interpreter.
    pub(super) fn run(
        &self,
        program: &Place,
        name: Option<&OsText>,
        argv: u64,
        caller: &Caller,
    ) -> Result<Reply> {
        let start: Vec<u8> = first_bytes(program).unwrap_or_default();
        let Some((name, (path, option))) = name.zip(interpreter(&start)) else {
            return Ok(match self.runnable(program)? {
                Some(real) => Reply::Redirect(vec![Value::Text(real.into())]),
                None => Reply::Proceed,
            });
        };
        let Spot { folder, name: last } = Spot::at(&program.real)?;
        fs::accessat(folder, last, Access::EXEC_OK, AtFlags::EACCESS)?;
        let found = Place::find(&self.view, caller, libc::AT_FDCWD, path, Last::Follow)?;
        let real: Option<PathBuf> = self.runnable(&found)?;
        if real.is_none() && program.is_direct && self.folder_for_copies(program).is_none() {
            return Ok(Reply::Proceed);
        }
        let words = [Some(path.into()), option, Some(name.clone())].into_iter().flatten();
        let words = Value::Words(words.collect(), caller.pointers(argv).skip(1).collect());
        let real: OsText = real.map_or_else(|| path.into(), OsText::from);
        Ok(Reply::Redirect(vec![Value::Text(real), words]))
    }

    /// The path to run `program` by, if the caller's own won't do.
    fn runnable(&self, program: &Place) -> Result<Option<PathBuf>> {
        program.kind.ok_or(Errno::NOENT)?;
        match self.folder_for_copies(program) {
            Some((folder, inside)) => copy(&program.real, &folder.join(inside)).map(Some),
            None => Ok((!program.is_direct).then(|| program.real.clone())),
        }
    }

    /// Landlock hides a path by naming its neighbours, and knows none that came later. A program
    /// in one of those is run from a copy: this gives the folder for that, and the path below it.
    fn folder_for_copies<'p>(&self, program: &'p Place) -> Option<(&Path, &'p Path)> {
        let grant = self.cell.plan.grant_for(&program.path)?;
        let folder = self.cell.sources.programs.get(&grant.path)?;
        let is_readable = |path: &Path| {
            fs::lstat(path).is_ok_and(|stat| self.readable.contains(&(stat.st_dev, stat.st_ino)))
        };
        let is_needed = program.kind == Some(FileType::RegularFile)
            && self.is_the_hosts(program)
            && !program.real.ancestors().any(is_readable);
        Some((&**folder, program.path.strip_prefix(&grant.path).ok()?)).filter(|_| is_needed)
    }
}

fn copy(program: &Path, to: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(to.with_file_name("")).map_err(errno)?;
    let (original, copy) = (Spot::at(program)?, Spot::at(to)?);
    let changed = |spot: &Spot| spot.stat().map(|stat| (stat.st_ctime, stat.st_ctime_nsec));
    let look = |spot: &Spot| spot.stat().map(|it| (it.st_size, it.st_mtime, it.st_mtime_nsec));
    if look(&copy) != Ok(look(&original)?) || changed(&copy)? <= changed(&original)? {
        original.copy(&copy, &copy.folder)?;
    }
    Ok(to.into())
}

fn first_bytes(program: &Place) -> Option<Vec<u8>> {
    if program.kind != Some(FileType::RegularFile) || program.is_under_proc() {
        return None;
    }
    let file = Spot::at(&program.real).ok()?.open(OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty());
    let mut start: Vec<u8> = Vec::with_capacity(FIRST_LINE as usize);
    File::from(file.ok()?).take(FIRST_LINE).read_to_end(&mut start).ok()?;
    Some(start)
}

/// The interpreter that a script starts by naming, and the one option that it may have.
fn interpreter(start: &[u8]) -> Option<(&Path, Option<OsText>)> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let line = start.strip_prefix(b"#!")?.split(|byte| matches!(byte, b'\n' | 0)).next()?;
    let line = &line[line.iter().position(|byte| !is_blank(byte))?..];
    let (path, option) = line.split_at(line.iter().position(is_blank).unwrap_or(line.len()));
    let option = Some(option.trim_ascii()).filter(|option| !option.is_empty());
    Some((Path::new(OsStr::from_bytes(path)), option.map(OsText::from_bytes)))
}
