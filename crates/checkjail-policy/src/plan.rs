//! From a role to a plan: the table "Who may do what" in `docs/threat-model.md`.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use checkjail_model::{
    BorrowedHome, Classifier, Guard, Layer, Layout, List, OsText, Plan, RelPath, Role, Rules, Tier,
    View,
};
use checkjail_tree::Holdouts;

use crate::grants::{Grants, Route};
use crate::role::Named;
use crate::survey::Found;
use crate::{Environment, Error, GitMode, Policy, Result, Survey};

/// How a jail has the workspace.
pub enum Workspace {
    /// For real.
    Real(Layout),
    /// Under a throw-away layer.
    Layer(Layer, Layout),
    /// As a private copy in this folder.
    Copy(PathBuf, Layout),
    /// Read-only, less the hidden paths of the layout.
    ReadOnly(Layout),
}

/// How a jail has the user's home.
pub enum Home {
    /// Under a throw-away layer.
    Layer(Layer),
    /// As links from a private folder.
    Borrowed(BorrowedHome),
    /// Read-only.
    ReadOnly,
}

/// What the supervisor has prepared for one jail.
pub struct Site<'a> {
    /// Whose jail it is.
    pub role: Role,
    /// How it is enforced.
    pub tier: Tier,
    /// The machine.
    pub survey: Survey,
    /// Whether the host's sockets must be covered, since Landlock can't refuse them.
    pub covers_sockets: bool,
    /// The rules for paths that don't exist yet.
    pub rules: Rules,
    /// The rules of the seal.
    pub classifier: &'a Classifier,
    /// The workspace.
    pub workspace: Workspace,
    /// The home.
    pub home: Home,
    /// Whether holdouts outside the workspace can be read.
    pub holdouts: Holdouts,
    /// The words of the commands that it will run.
    pub words: Vec<OsText>,
    /// Further grants, which override all others.
    pub extra: Vec<(PathBuf, View, &'static str)>,
}

/// A plan, and how commands start in it.
pub struct Blueprint {
    /// The plan.
    pub plan: Plan,
    /// The variables.
    pub env: Environment,
    /// Where the jail sees the workspace.
    pub root: PathBuf,
}

impl Policy {
    /// Resolves a role. A later step overrides an earlier one at the same path.
    pub fn blueprint(&self, site: Site<'_>) -> Result<Blueprint> {
        let table = self.role(site.role);
        let mut env = self.environment(site.role);
        let mut grants = Grants::default();
        let Survey { private, devices, secrets, resolved, logins, dotfiles } = site.survey;
        set_found(&mut grants, private, &View::Private);
        set_found(&mut grants, devices, &View::Device);
        furnish_dev(&mut grants, site.tier);
        let borrowed_home = self.lay_home(&mut grants, &mut env, site.home);
        self.place_repository(&mut grants, site.role);
        let (root, layout) = self.place_workspace(&mut grants, site.workspace, site.tier);
        set_found(&mut grants, secrets, &View::Hidden);
        self.hide_from_role(&mut grants, site.role, logins);
        self.show_tools(&mut grants, &env, &site.words);
        self.show_settings(&mut grants, resolved, dotfiles);
        open_named(&mut grants, &table.read, &View::ReadOnly);
        open_named(&mut grants, &table.write, &View::Writable);
        if site.covers_sockets {
            cover_sockets(&mut grants);
        }
        open_named(&mut grants, &table.sockets, &View::Socket);
        self.hide_from_all(&mut grants, site.holdouts);
        for (path, view, origin) in site.extra {
            grants.set(path, view, origin);
        }
        if site.role != Role::Maker {
            let is_sealed =
                |folder: RelPath| site.classifier.marks(&folder, || true).class().is_sealed();
            env.demote_in_path(|folder| {
                folder.is_relative()
                    || RelPath::below(&self.workspace, folder)
                        .is_some_and(|folder| !is_sealed(folder))
            });
        }
        let plan = Plan {
            grants: grants.finish(site.tier),
            guard: layout.map(|layout| Guard {
                root: root.as_path().into(),
                rules: site.rules,
                layout,
                drafts: None,
            }),
            network: table.network,
            exceptions: table.exceptions.clone(),
            audit: self.audit,
            resources: table.resources,
            doors: Vec::new(),
            borrowed_home,
        };
        // Landlock can hide a path only by naming its neighbours, and those may be yet to come.
        let hidden_inside = plan
            .grants
            .iter()
            .find(|grant| grant.view == View::Hidden && grant.path.starts_with(&root));
        if let Some(grant) =
            hidden_inside.filter(|_| site.tier == Tier::Landlock && plan.guard.is_some())
        {
            return Err(Error(format!(
                "tier landlock can't hide {} ({}), since it is inside the workspace.\n\
                 Move it outside: `hide` takes outside folders, and a git worktree has its repository elsewhere.",
                grant.path, grant.origin
            )));
        }
        Ok(Blueprint { plan, env, root })
    }

    fn lay_home(
        &self,
        grants: &mut Grants,
        env: &mut Environment,
        home: Home,
    ) -> Option<BorrowedHome> {
        let origin = "the throw-away home";
        let real = self.host.own_home();
        env.set("HOME", real.unwrap_or(Path::new("/tmp")));
        match (home, real) {
            (Home::Layer(layer), Some(real)) => grants.set(real, View::Layer(layer), origin),
            (Home::Borrowed(borrowed), _) => {
                borrowed
                    .lenders
                    .iter()
                    .for_each(|lender| grants.set(&**lender, View::ReadOnly, origin));
                grants.set(&*borrowed.home, View::Writable, origin);
                real.iter().for_each(|real| env.rebase(real, &borrowed.home));
                env.set("HOME", &*borrowed.home);
                return Some(borrowed);
            }
            (Home::ReadOnly, Some(real)) => grants.set(real, View::ReadOnly, origin),
            (_, None) => {}
        }
        None
    }

    /// Whether a role is kept from the repository. The checker runs the maker's code, which could
    /// print holdouts from the history.
    pub fn hides_git(&self, role: Role) -> bool {
        let has_holdouts = || self.rules.iter().any(|pattern| pattern.list == List::Hide);
        self.git == GitMode::Hidden && (role != Role::Checker || has_holdouts())
    }

    /// The repository may lie above the workspace, or elsewhere as a worktree's does.
    fn place_repository(&self, grants: &mut Grants, role: Role) {
        let Some(repository) = &self.repository else { return };
        let is_hidden = self.hides_git(role);
        let (view, origin) = if is_hidden {
            (View::Hidden, "`git = \"hidden\"`")
        } else {
            (View::ReadOnly, "the git folder")
        };
        if grants.view_of(&repository.top) == Some(&View::Private)
            && repository.top.parent() != Some(Path::new("/"))
        {
            grants.set(&repository.top, View::ReadOnly, "the repository");
        }
        for folder in [&repository.common, &repository.git] {
            if is_hidden || *folder != self.workspace.join(".git") {
                grants.set(folder, view.clone(), origin);
            }
        }
    }

    fn place_workspace(
        &self,
        grants: &mut Grants,
        workspace: Workspace,
        tier: Tier,
    ) -> (PathBuf, Option<Layout>) {
        let (real, origin) = (self.workspace.clone(), "the workspace");
        let (view, root, layout) = match workspace {
            Workspace::Real(layout) => (View::Writable, real.clone(), layout),
            Workspace::Layer(layer, layout) => (View::Layer(layer), real.clone(), layout),
            Workspace::Copy(copy, layout) if tier == Tier::Full => {
                (View::Replaced(copy.into()), real.clone(), layout)
            }
            Workspace::Copy(copy, layout) => {
                // A project installed in editable mode still imports from here.
                grants.set(&real, View::ReadOnly, origin);
                (View::Writable, copy, layout)
            }
            Workspace::ReadOnly(layout) => (View::ReadOnly, real.clone(), layout),
        };

        let is_guarded = view.is_writable();
        grants.set(&root, view, origin);
        if !is_guarded || tier == Tier::Landlock {
            layout
                .hidden
                .iter()
                .for_each(|path| grants.set(real.join(path), View::Hidden, "`hide`"));
        }
        (root, is_guarded.then_some(layout))
    }

    /// Other agents' logins, and what the maker writes outside the workspace.
    fn hide_from_role(&self, grants: &mut Grants, role: Role, logins: Vec<(&str, Route)>) {
        for (login, route) in logins {
            if !self.role(role).logins.iter().any(|own| own == login) {
                grants.set_at_end(
                    route,
                    View::Hidden,
                    "policies/agents/, where it is an agent's login; `--agent` opens it",
                );
            }
        }
        if role == Role::Maker {
            return;
        }
        for Named { path, origin } in &self.role(Role::Maker).write {
            let view = if path.is_dir() { View::Private } else { View::Hidden };
            grants.set_real(path, view, &format!("{origin}, where the maker writes"));
        }
    }

    /// What the maker writes is covered as private too, and must stay so.
    fn is_makers(&self, path: &Path) -> bool {
        self.role(Role::Maker).writes().any(|written| path.starts_with(written))
    }

    /// Programs and scripts that lie in a private folder must still be found.
    fn show_tools(&self, grants: &mut Grants, env: &Environment, words: &[OsText]) {
        let (private, is_makers) = ([View::Private], |path: &Path| self.is_makers(path));
        let is_under_cover =
            |path: &Path, grants: &Grants| grants.view_of(path) == Some(&View::Private);
        for path in env.paths().filter(|path| !is_makers(path)) {
            if is_under_cover(&path, grants) {
                grants.show_through(&path, &private, "a variable that names it");
                // The `bin` of a virtual environment or a toolchain is no use without its `lib`.
                let prefix = path
                    .parent()
                    .filter(|prefix| path.ends_with("bin") && prefix.join("lib").is_dir());
                prefix.iter().for_each(|prefix| {
                    grants.show_through(prefix, &private, "a variable that names it")
                });
            }
        }
        let program = words
            .first()
            .and_then(|program| self.host.find_program(program, env.get("PATH"), &self.workspace));
        let files = words
            .iter()
            .filter(|word| word.is_absolute() || word.starts_with(".."))
            .map(|word| self.workspace.join(word));
        for path in
            program.into_iter().chain(files).filter(|path| path.is_file() && !is_makers(path))
        {
            grants.show_through(&path, &private, "the command, which names it");
        }
        self.host
            .var("PWD")
            .iter()
            .for_each(|start| grants.show_through(Path::new(start), &[], "the current folder"));
    }

    /// So must the settings that links lead to.
    fn show_settings(&self, grants: &mut Grants, resolved: Vec<Found>, dotfiles: Vec<Route>) {
        for Found { route, origin } in resolved {
            grants.show_end(route, &[View::Private], &origin);
        }
        for route in dotfiles {
            if !self.is_makers(&route.end) && !route.end.starts_with(&self.host.state) {
                grants.show_end(
                    route,
                    &[View::Private, View::Hidden],
                    "a dotfile that links to it",
                );
            }
        }
    }

    /// What no `read` or `write` opens.
    fn hide_from_all(&self, grants: &mut Grants, holdouts: Holdouts) {
        grants.set(&self.host.state, View::Hidden, "checkjail's state");
        self.flags
            .trajectory
            .iter()
            .for_each(|tree| grants.set_real(tree, View::Hidden, "--trajectory"));
        self.flags.key.iter().for_each(|key| grants.set_real(key, View::Hidden, "--key"));
        let view = if holdouts == Holdouts::Readable { View::ReadOnly } else { View::Hidden };
        open_named(grants, &self.hidden_outside, &view);
    }
}

fn set_found(grants: &mut Grants, found: Vec<Found>, view: &View) {
    found
        .into_iter()
        .for_each(|Found { route, origin }| grants.set_at_end(route, view.clone(), &origin));
}

fn furnish_dev(grants: &mut Grants, tier: Tier) {
    let origin = "the jail's own /dev";
    grants.set("/dev/pts", View::Terminals, origin);
    if tier == Tier::Landlock {
        grants.set_real(Path::new("/dev/ptmx"), View::Device, origin);
        // Its path is fixed in the C library, so without mounts it can only be shared.
        grants.set_real(Path::new("/dev/shm"), View::Writable, "tier landlock, which shares it");
        return;
    }
    let links = [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "fd/0"),
        ("stdout", "fd/1"),
        ("stderr", "fd/2"),
    ];
    for (name, target) in links {
        grants.set(Path::new("/dev").join(name), View::Link(target.into()), origin);
    }
}

fn open_named(grants: &mut Grants, paths: &[Named], view: &View) {
    for Named { path, origin } in paths {
        if *view == View::Writable && !path.exists() {
            // If this fails, so does the first write, and the audit says why.
            let _ = std::fs::create_dir_all(path);
        }
        grants.set_real(path, view.clone(), origin);
    }
}

/// The sockets that are bound right now. One bound later, or by a relative path, is missed.
fn cover_sockets(grants: &mut Grants) {
    let table = std::fs::read("/proc/net/unix").unwrap_or_default();
    for line in table.split(|byte| *byte == b'\n') {
        let Some(start) = line.windows(2).position(|pair| pair == b" /") else { continue };
        let path = OsText::from_bytes(&line[start + 1..]);
        if path.metadata().is_ok_and(|found| found.file_type().is_socket()) {
            grants.set_real(&path, View::Hidden, "a socket of the host's");
        }
    }
}
