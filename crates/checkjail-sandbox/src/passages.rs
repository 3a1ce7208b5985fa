//! The supervisor's own things that a jail is shown: shared files, sockets, a terminal, a git folder.
//!
//! Tier `full` mounts each at a path of its own choosing. Tier `landlock` has no mounts, so there
//! a jail finds each where it really is.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Door, Tier, View};
use checkjail_policy::Repository;
use checkjail_tree::files;

use crate::plan::Additions;
use crate::request::{GitView, Sharing};
use crate::temp::TempFolders;
use crate::terminal::Terminal;

/// Where tier `full` shows them.
pub(crate) const JAIL_FOLDER: &str = "/run/checkjail";

/// A folder through which the supervisor and a jail pass files.
#[derive(Clone, Default)]
pub struct Shared {
    /// Where the supervisor finds it.
    pub outside: PathBuf,
    /// Where the jail does.
    pub inside: PathBuf,
}

/// Adds them to one jail.
pub(crate) struct Passages<'a> {
    pub(crate) tier: Tier,
    pub(crate) temp: &'a TempFolders,
    pub(crate) additions: &'a mut Additions,
}

impl Passages<'_> {
    /// In tier `full` the jail has a `/tmp` of its own.
    pub(crate) fn temporary_folder(&mut self) -> io::Result<()> {
        if self.tier == Tier::Landlock {
            let folder: PathBuf = self.additions.own(self.temp.short_folder()?);
            self.additions.grant(&folder, View::Writable, "the private TMPDIR");
            self.additions.set("TMPDIR", folder);
        }
        Ok(())
    }

    pub(crate) fn share(&mut self, sharing: Sharing<'_>) -> io::Result<Shared> {
        let mut outside: PathBuf = match sharing {
            Sharing::Nothing => return Ok(Shared::default()),
            _ => self.additions.own(self.temp.folder()?),
        };
        let mut mounted: PathBuf = Path::new(JAIL_FOLDER).join("files");
        let (as_mount, in_place) = if let Sharing::CopyOf(folder) = sharing {
            outside.push("checks");
            mounted.push("checks");
            files::copy_all(folder, &outside)?;
            (View::Shown(outside.as_path().into()), View::ReadOnly)
        } else {
            (View::Replaced(outside.as_path().into()), View::Writable)
        };
        let (inside, view) = match self.tier {
            Tier::Full => (mounted, as_mount),
            Tier::Landlock => (outside.clone(), in_place),
        };
        self.additions.grant(&inside, view, "the files shared with the supervisor");
        Ok(Shared { outside, inside })
    }

    /// One folder holds the sockets and a link to this program.
    pub(crate) fn sockets(&mut self, variables: &[&'static str]) -> io::Result<()> {
        if variables.is_empty() {
            return Ok(());
        }
        let origin = "`checkjail check` in the jail";
        let (folder, view): (PathBuf, View) = match self.tier {
            Tier::Full => (Path::new(JAIL_FOLDER).join("bin"), View::Private),
            Tier::Landlock => (self.additions.own(self.temp.short_folder()?), View::Writable),
        };
        self.additions.grant(&folder, view, origin);
        // Root may have started a program that the workspace's owner can't reach.
        if let Some(program) = std::env::current_exe().ok().filter(|program| program.exists()) {
            let link: PathBuf = folder.join("checkjail");
            match self.tier {
                Tier::Full => {
                    self.additions.grant(link, View::Shown(program.as_path().into()), origin)
                }
                Tier::Landlock => fs_err::os::unix::fs::symlink(&program, link)?,
            }
            self.additions.words.push(program.into());
        }
        for (n, variable) in variables.iter().enumerate() {
            let socket: PathBuf = folder.join(format!("socket{n}"));
            self.additions.set(variable, &socket);
            self.additions.doors.push(Door::Socket(socket.into()));
        }
        self.additions.path.push(folder);
        Ok(())
    }

    pub(crate) fn terminal(&mut self, terminal: &Terminal) {
        let (path, origin) = (terminal.path.as_path(), "the terminal");
        match self.tier {
            // The jail's own /dev/pts doesn't hold it, and `ttyname` looks in /dev next.
            Tier::Full => self.additions.grant("/dev/console", View::Shown(path.into()), origin),
            Tier::Landlock => self.additions.grant(path, View::Device, origin),
        }
    }

    pub(crate) fn git(&mut self, view: GitView<'_>, repository: &Repository) {
        let Repository { top, git, common } = repository;
        let additions = &mut *self.additions;
        let commit = "`git = \"commit\"`";
        match (view, self.tier) {
            (GitView::AsConfigured, _) | (GitView::WithIndex(_), Tier::Landlock) => {}
            (GitView::Hidden(origin), _) => {
                additions.grant(common, View::Hidden, origin);
                additions.grant(git, View::Hidden, origin);
            }
            (GitView::WithIndex(index), Tier::Full) => {
                additions.grant(git.join("index"), View::Shown(index.into()), "`hide`")
            }
            (GitView::Private(folder), Tier::Full) => {
                let objects = View::Shown(common.join("objects").into());
                additions.grant(borrowed_objects(repository, Tier::Full), objects, commit);
                additions.grant(git, View::Replaced(folder.into()), commit);
            }
            (GitView::Private(folder), Tier::Landlock) => {
                additions.grant(folder, View::Writable, commit);
                additions.set("GIT_DIR", folder);
                additions.set("GIT_WORK_TREE", top);
            }
        }
    }
}

/// Where a jail finds the real objects. In tier `full` a private git folder covers their own path.
pub(crate) fn borrowed_objects(repository: &Repository, tier: Tier) -> PathBuf {
    match tier {
        Tier::Full => Path::new(JAIL_FOLDER).join("objects"),
        Tier::Landlock => repository.common.join("objects"),
    }
}
