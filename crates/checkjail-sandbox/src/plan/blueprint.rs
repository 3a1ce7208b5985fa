//! From a role to a plan: the table "Who may do what" in `docs/threat-model.md`.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use checkjail_model::{
    Audit, Classifier, EditMode, Guard, Layer, Layout, List, Network, OsText, Plan, RelPath,
    Resources, Role, Rules, Tier, View,
};
use checkjail_policy::{Environment, Named, Policy, Route};
use checkjail_tree::Holdouts;

use super::grants::Grants;
use super::private_home::{PrivateHome, closed_home};
use super::site::{Additions, Home, Placement, Site, WorkspaceCopy};
use super::survey::{Found, Survey};
use crate::error::Result;

/// A plan, and how commands start in it.
pub(crate) struct Blueprint {
    pub(crate) plan: Plan,
    pub(crate) env: Environment,
    /// Where the jail sees the workspace.
    pub(crate) root: PathBuf,
    /// With those that the plan can do without, which tell a closed path from a secret.
    pub(crate) grants: Grants,
}

/// The plan that a role has at best, in a workspace with this layout. It builds nothing.
pub fn preview(
    policy: &Policy,
    role: Role,
    classifier: &Classifier,
    layout: Layout,
    state: &Path,
) -> Result<Plan> {
    let placement = match role {
        Role::Maker => Placement::Real(layout),
        Role::Setup => Placement::Installable(layout),
        Role::Checker => Placement::Layer(Layer::default(), layout),
        Role::Judge | Role::Notifier | Role::Examiner => Placement::ReadOnly(layout),
    };
    let site = Site {
        policy,
        role,
        tier: Tier::Full,
        survey: Survey::of(policy),
        covers_sockets: false,
        classifier: Some(classifier),
        placement,
        copy: None,
        drafts: (role == Role::Maker && policy.edits == EditMode::Draft).then(OsText::default),
        home: Home::Layer(Layer::default()),
        holdouts: Holdouts::Hidden,
        words: &[],
        dependencies: &crate::dependencies::find(policy, None, state)?,
        network: policy.role(role).network,
        exceptions: Vec::new(),
        additions: &Additions::default(),
    };
    Ok(Blueprint::of(site)?.plan)
}

impl Blueprint {
    /// A later step overrides an earlier one at the same path.
    pub(crate) fn of(site: Site<'_>) -> Result<Self> {
        let Site { policy, role, tier, additions, .. } = site;
        let (steps, table) = (Steps(policy), policy.role(role));
        let mut env: Environment = policy.environment(role);
        let mut grants = Grants::default();
        let rules: Rules = guard_rules(site.classifier, &site.placement);
        let is_absent = matches!(site.placement, Placement::Absent);
        let (network, audit, resources) = match site.placement {
            Placement::ForGit => (Network::Off, Audit::Off, Resources::default()),
            _ => (site.network, policy.audit, table.resources),
        };

        let Survey { private, devices, secrets, resolved, logins, dotfiles, .. } = &site.survey;
        let private_home = PrivateHome { policy, role, survey: &site.survey };
        // checkjail's own git needs the user's settings as they are, and has no network.
        let is_private = !matches!(site.home, Home::ReadOnly);
        let closed_home: Option<&Path> = closed_home(policy, role).filter(|_| is_private);
        set_found(&mut grants, private, &View::Private);
        set_found(&mut grants, devices, &View::Device);
        furnish_dev(&mut grants, tier);
        steps.lay_home(&mut grants, &mut env, &site.home);
        if is_private {
            private_home.close(&mut grants);
        }
        steps.place_repository(&mut grants, role);
        let root: PathBuf = policy.workspace.clone();
        let layout: Option<Layout> =
            steps.place_workspace(&mut grants, site.placement, site.copy, tier);
        set_found(&mut grants, secrets, &View::Hidden);
        steps.hide_from_role(&mut grants, role, logins);
        let words: Vec<OsText> = [site.words, &additions.words].concat();
        steps.show_tools(&mut grants, &env, &words);
        steps.show_settings(
            &mut grants,
            resolved,
            if closed_home.is_some() { &[] } else { dotfiles },
        );
        if is_private {
            private_home.lend(&mut grants, &words, site.dependencies);
        }
        steps.open_for_reading(&mut grants, &table.read);
        open_named(&mut grants, &table.write, &View::Writable);
        if site.covers_sockets {
            cover_sockets(&mut grants);
        }
        open_named(&mut grants, &table.sockets, &View::Socket);
        steps.hide_from_all(&mut grants, site.holdouts);
        if is_absent {
            grants.clear_below(&root);
            grants.set(&root, View::Hidden, "`workspace = \"none\"`");
        }
        for (path, view, origin) in &additions.grants {
            grants.set(path, view.clone(), *origin);
        }

        if role != Role::Maker {
            let is_sealed = |folder: RelPath| {
                site.classifier.is_some_and(|it| it.marks(&folder, || true).class().is_sealed())
            };
            env.demote_in_path(|folder| {
                folder.is_relative()
                    || RelPath::below(&policy.workspace, folder).is_some_and(|it| !is_sealed(it))
            });
        }
        additions.env.iter().for_each(|(name, value)| env.set(name, value));
        additions.path.iter().for_each(|folder| env.append("PATH", ":", folder));

        let home_layer = match &site.home {
            Home::Layer(layer) => Some(layer),
            Home::ReadOnly => None,
        };
        let plan = Plan {
            grants: grants.finish(&root, closed_home.map(|home| (home, home_layer))),
            guard: layout.map(|layout| Guard {
                root: root.as_path().into(),
                rules,
                layout,
                drafts: site.drafts,
            }),
            network,
            exceptions: site.exceptions,
            audit,
            resources,
            doors: additions.doors.clone(),
            stand_ins: additions.stand_ins.clone(),
            links: additions.links.clone(),
        };
        Ok(Self { plan, env, root, grants })
    }
}

/// The rules for paths that don't exist yet.
fn guard_rules(classifier: Option<&Classifier>, placement: &Placement) -> Rules {
    let mut rules: Rules = classifier.map(Classifier::rules).cloned().unwrap_or_default();
    if matches!(placement, Placement::Installable(_)) {
        rules.retain(|pattern| pattern.list != List::Protect);
        let installed = rules.iter_mut().filter(|pattern| pattern.list == List::Installed);
        installed.for_each(|pattern| pattern.list = List::Scratch);
    }
    if matches!(placement, Placement::Layer(..) | Placement::Copy(..)) {
        let copied = rules.iter_mut().filter(|pattern| pattern.list == List::Copied);
        copied.for_each(|pattern| pattern.list = List::Scratch);
    }
    rules
}

/// The steps that depend on the policy.
struct Steps<'a>(&'a Policy);

impl Steps<'_> {
    fn lay_home(&self, grants: &mut Grants, env: &mut Environment, home: &Home) {
        let real = self.0.host.own_home();
        env.set("HOME", real.unwrap_or(Path::new("/tmp")));
        let view = match home {
            Home::Layer(layer) => View::Layer(layer.clone()),
            Home::ReadOnly => View::ReadOnly,
        };
        real.into_iter().for_each(|real| grants.set(real, view.clone(), "the throw-away home"));
    }

    /// The repository may lie above the workspace, or elsewhere as a worktree's does.
    fn place_repository(&self, grants: &mut Grants, role: Role) {
        let Some(repository) = &self.0.repository else { return };
        let is_hidden = self.0.hides_git(role);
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
            if is_hidden || *folder != self.0.workspace.join(".git") {
                grants.set(folder, view.clone(), origin);
            }
        }
    }

    /// Returns the layout to guard, if the workspace is writable.
    fn place_workspace(
        &self,
        grants: &mut Grants,
        placement: Placement,
        copy: Option<WorkspaceCopy<'_>>,
        tier: Tier,
    ) -> Option<Layout> {
        let root: &Path = &self.0.workspace;
        // A checker's own copy has links to the git folders.
        let copy = copy.filter(|_| !matches!(placement, Placement::Copy(..)));
        for git in copy.iter().flat_map(|copy| &copy.git_folders).map(|path| root.join(path)) {
            if !grants.is_hidden_itself(&git) {
                grants.set(&git, View::Shown(git.as_path().into()), "the git folder");
            }
        }
        let below: Option<OsText> = copy.map(|copy| copy.folder.into());
        let (view, layout) = match placement {
            Placement::Real(layout) | Placement::Installable(layout) => {
                (below.map_or(View::Writable, View::Replaced), layout)
            }
            Placement::Layer(layer, layout) => (View::Layer(Layer { below, ..layer }), layout),
            Placement::Copy(copy, layout) => (View::Replaced(copy.into()), layout),
            Placement::ReadOnly(layout) => (below.map_or(View::ReadOnly, View::Shown), layout),
            Placement::ForGit | Placement::Absent => (View::ReadOnly, Layout::default()),
        };
        let is_guarded = view.is_writable();
        grants.set(root, view, "the workspace");
        // Otherwise they are covered along with the guard's other mounts.
        if !is_guarded || tier == Tier::Landlock {
            layout.hidden.iter().for_each(|it| grants.set(root.join(it), View::Hidden, "`hide`"));
        }
        is_guarded.then_some(layout)
    }

    /// Other agents' logins, and what the maker writes outside the workspace.
    fn hide_from_role(&self, grants: &mut Grants, role: Role, logins: &[(&str, Route)]) {
        for (login, route) in logins {
            if !self.0.role(role).logins.iter().any(|own| own == *login) {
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
        for Named { path, origin } in &self.0.role(Role::Maker).write {
            let view = if path.is_dir() { View::Private } else { View::Hidden };
            grants.set_real(path, view, &format!("{origin}, where the maker writes"));
        }
    }

    /// What the maker writes is covered as private too, and must stay so.
    fn is_makers(&self, path: &Path) -> bool {
        self.0.role(Role::Maker).writes().any(|written| path.starts_with(written))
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
        let program = words.first().and_then(|program| {
            self.0.host.find_program(program, env.get("PATH"), &self.0.workspace)
        });
        let files = words
            .iter()
            .filter(|word| word.is_absolute() || word.starts_with(".."))
            .map(|word| self.0.workspace.join(word));
        for path in
            program.into_iter().chain(files).filter(|path| path.is_file() && !is_makers(path))
        {
            grants.show_through(&path, &private, "the command, which names it");
        }
        self.0
            .host
            .var("PWD")
            .iter()
            .for_each(|start| grants.show_through(Path::new(start), &[], "the current folder"));
    }

    /// Shows the targets of linked settings and dotfiles, where a private folder would cover them.
    fn show_settings(&self, grants: &mut Grants, resolved: &[Found], dotfiles: &[Route]) {
        for Found { route, origin } in resolved {
            grants.show_end(route, &[View::Private], origin);
            grants.lend(route, origin);
        }
        for route in dotfiles {
            if !self.is_makers(&route.end) && !route.end.starts_with(&self.0.host.state) {
                grants.show_end(
                    route,
                    &[View::Private, View::Hidden],
                    "a dotfile that links to it",
                );
            }
        }
    }

    /// What `read` opens of the home is under the home's layer, like the rest of it.
    fn open_for_reading(&self, grants: &mut Grants, paths: &[Named]) {
        for Named { path, origin } in paths {
            match Route::of(path) {
                Some(route) if Some(&*route.end) == self.0.host.own_home() => {}
                Some(route) if grants.is_closed(&route.end) => {
                    grants.set_at_end(&route, View::Lent, origin)
                }
                Some(route) => grants.set_at_end(&route, View::ReadOnly, origin),
                None => {}
            }
        }
    }

    /// What no `read` or `write` opens.
    fn hide_from_all(&self, grants: &mut Grants, holdouts: Holdouts) {
        grants.set(&self.0.host.state, View::Hidden, "checkjail's state");
        self.0
            .flags
            .trajectory
            .iter()
            .for_each(|tree| grants.set_real(tree, View::Hidden, "--trajectory"));
        self.0.flags.key.iter().for_each(|key| grants.set_real(key, View::Hidden, "--key"));
        let view = if holdouts == Holdouts::Readable { View::ReadOnly } else { View::Hidden };
        open_named(grants, &self.0.hidden_outside, &view);
    }
}

fn set_found(grants: &mut Grants, found: &[Found], view: &View) {
    found.iter().for_each(|Found { route, origin }| grants.set_at_end(route, view.clone(), origin));
}

fn furnish_dev(grants: &mut Grants, tier: Tier) {
    let origin = "the jail's own /dev";
    grants.set("/dev/pts", View::Terminals, origin);
    match tier {
        Tier::Full => grants.set("/dev/ptmx", View::Link("pts/ptmx".into()), origin),
        Tier::Landlock => grants.set_real(Path::new("/dev/ptmx"), View::Device, origin),
    }
    let links =
        [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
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
