//! The supervisor's own things that a jail is shown: shared files, sockets, a terminal, a git folder.

use std::io;
use std::path::{Path, PathBuf};

use checkjail_model::{Door, Keeper, StandIns, Tier, View};
use checkjail_policy::Repository;
use checkjail_tree::files;

use crate::plan::Additions;
use crate::request::{GitView, Sharing};
use crate::temp::TempFolders;
use crate::terminal::Terminal;

/// Where a jail finds them.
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
    /// The folders that the listener needs in order to stand in for mounts.
    pub(crate) fn stand_ins(&mut self, home: Keeper) -> io::Result<()> {
        if self.tier == Tier::Full && home == Keeper::Kernel {
            return Ok(());
        }
        let Self { tier, temp, additions } = self;
        let links: PathBuf = additions.own(temp.short_folder()?);
        match tier {
            Tier::Full => additions.grant(&links, View::Writable, "the links to sockets"),
            Tier::Landlock => {
                let in_memory = additions.own(temp.short_folder()?).into();
                let on_disk = additions.own(temp.folder()?).canonicalize()?.into();
                additions.stand_ins = Some(StandIns { in_memory, on_disk });
            }
        }
        additions.links = Some(links.into());
        Ok(())
    }

    /// For a jail that isn't worth the cost of stand-ins, and so may have no `/tmp`.
    pub(crate) fn temporary_folder(&mut self) -> io::Result<()> {
        if self.tier == Tier::Landlock {
            let folder: PathBuf = self.additions.own(self.temp.folder()?);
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
        let mut inside: PathBuf = Path::new(JAIL_FOLDER).join("files");
        let view = if let Sharing::CopyOf(folder) = sharing {
            outside.push("checks");
            inside.push("checks");
            files::copy_all(folder, &outside)?;
            View::Shown(outside.as_path().into())
        } else {
            View::Replaced(outside.as_path().into())
        };
        self.additions.grant(&inside, view, "the files shared with the supervisor");
        Ok(Shared { outside, inside })
    }

    /// One folder holds the sockets and this program.
    pub(crate) fn sockets(&mut self, variables: &[&'static str]) {
        if variables.is_empty() {
            return;
        }
        let origin = "`checkjail check` in the jail";
        let folder: PathBuf = Path::new(JAIL_FOLDER).join("bin");
        self.additions.grant(&folder, View::Private, origin);
        // Root may have started a program that the workspace's owner can't reach.
        if let Some(program) = std::env::current_exe().ok().filter(|program| program.exists()) {
            let view = View::Shown(program.as_path().into());
            self.additions.grant(folder.join("checkjail"), view, origin);
            self.additions.words.push(program.into());
        }
        for (n, variable) in variables.iter().enumerate() {
            let socket: PathBuf = folder.join(format!("socket{n}"));
            self.additions.set(variable, &socket);
            self.additions.doors.push(Door::Socket(socket.into()));
        }
        self.additions.path.push(folder);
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
        let Repository { git, common, .. } = repository;
        let additions = &mut *self.additions;
        let commit = "`git = \"commit\"`";
        match view {
            GitView::AsConfigured => {}
            GitView::Hidden(origin) => {
                additions.grant(common, View::Hidden, origin);
                additions.grant(git, View::Hidden, origin);
            }
            GitView::WithIndex(index) => {
                additions.grant(git.join("index"), View::Shown(index.into()), "`hide`")
            }
            GitView::Private(folder) => {
                let objects = View::Shown(common.join("objects").into());
                additions.grant(borrowed_objects(), objects, commit);
                additions.grant(git, View::Replaced(folder.into()), commit);
                // The repositories of submodules, which their `.git` files lead to.
                let modules: PathBuf = git.join("modules");
                if modules.is_dir() && folder.join("modules").is_dir() {
                    additions.grant(&modules, View::Shown(modules.as_path().into()), commit);
                }
            }
        }
    }
}

/// Where a jail finds the real objects, since a private git folder covers their own path.
pub(crate) fn borrowed_objects() -> PathBuf {
    Path::new(JAIL_FOLDER).join("objects")
}
