//! Closing the home folder, and lending a role what its work needs of it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use checkjail_model::{OsText, Role, View};
use checkjail_policy::{Named, Policy, Route};

use super::grants::Grants;
use super::settings::Setting;
use super::survey::{Found, Survey};

const CLOSED: &str = "the private home; policies/home.toml lists what shows";

/// These are never in a home, and hold thousands of links.
const SYSTEM: [&str; 5] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/nix"];

/// The user's home, if it is closed to this role.
pub(super) fn closed_home(policy: &Policy, role: Role) -> Option<&Path> {
    policy.host.own_home().filter(|home| is_closed_to(policy, role, home))
}

/// Whether a path in a closed folder stays so, since no `read` or `write` of this role covers it.
pub(crate) fn is_closed_to(policy: &Policy, role: Role, path: &Path) -> bool {
    let table = policy.role(role);
    let opens = |named: &Named| Route::of(&named.path).is_some_and(|it| path.starts_with(it.end));
    !path.starts_with(&policy.workspace) && !table.read.iter().chain(&table.write).any(opens)
}

/// The files of a role's agent. `folder/*` stands for each entry that no `!` takes out.
pub(super) fn agent_files(policy: &Policy, role: Role) -> Vec<PathBuf> {
    let lines: &[String] = &policy.role(role).agent_files;
    let expand = |line: &str| policy.host.expand(line);
    let left_out: Vec<PathBuf> =
        lines.iter().filter_map(|it| expand(it.strip_prefix('!')?)).collect();
    let mut files: Vec<PathBuf> = Vec::new();
    for line in lines.iter().filter(|line| !line.starts_with('!')) {
        match line.strip_suffix("/*") {
            Some(folder) => files.extend(expand(folder).iter().flat_map(|it| entries(it))),
            None => files.extend(expand(line)),
        }
    }
    files.retain(|file| !left_out.contains(file));
    files
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The steps of one plan.
pub(super) struct PrivateHome<'a> {
    pub(super) policy: &'a Policy,
    pub(super) role: Role,
    pub(super) survey: &'a Survey,
}

impl PrivateHome<'_> {
    pub(super) fn close(&self, grants: &mut Grants) {
        let Self { policy, role, survey } = *self;
        for Found { route: Route { end, .. }, origin } in &survey.closed {
            if Some(&**end) != policy.host.home.as_deref() && is_closed_to(policy, role, end) {
                grants.close(end, origin);
            }
        }
        closed_home(policy, role).iter().for_each(|home| grants.close(home, CLOSED));
    }

    /// To be called once the secrets are hidden, so that they stay so.
    pub(super) fn lend(&self, grants: &mut Grants, words: &[OsText], dependencies: &[Named]) {
        let Self { policy, role, survey } = *self;
        for Found { route, origin } in &survey.shown {
            self.lend_route(grants, route, origin);
        }
        self.lend_settings(grants);
        for file in agent_files(policy, role) {
            self.lend_path(grants, &file, "its agent's preset");
        }
        for login in policy.role(role).logins.iter().filter_map(|it| policy.host.expand(it)) {
            self.lend_path(grants, &login, "its agent's preset");
        }
        self.lend_tools(grants, words);
        let repository = policy.repository.iter().map(|it| (&it.top, "the repository"));
        for (path, origin) in
            repository.chain(dependencies.iter().map(|it| (&it.path, &*it.origin)))
        {
            match Route::of(path) {
                Some(route) if route.end.is_dir() && !route.end.ends_with("bin") => {
                    self.lend_project(grants, &route, origin);
                }
                Some(route) => self.lend_with_installation(grants, &route, origin),
                None => {}
            }
        }
    }

    fn lend_settings(&self, grants: &mut Grants) {
        let is_setup = self.role == Role::Setup;
        for Setting { found: Found { route, origin }, redacted } in &self.survey.settings {
            match redacted {
                // The home has the redacted copy in its place.
                Some(_) if !is_setup => grants.keep_links(&route.links, origin),
                _ => self.lend_route(grants, route, origin),
            }
        }
        for Found { route, origin } in self.survey.registries.iter().filter(|_| is_setup) {
            grants.lend_secret(route, origin);
        }
    }

    fn lend_tools(&self, grants: &mut Grants, words: &[OsText]) {
        let Policy { host, workspace, home_rules, .. } = self.policy;
        let env = self.policy.environment(self.role);
        let origin = "a variable that names it";
        for route in env.paths().filter_map(|path| Route::of_file_or_folder(&path)) {
            self.lend_with_installation(grants, &route, origin);
        }
        let path = || env.get("PATH").into_iter().flat_map(std::env::split_paths);
        // An installation's links stay inside it, but those in `~/.local/bin` lead anywhere.
        let is_loose = |folder: &PathBuf| {
            !SYSTEM.iter().any(|system| folder.starts_with(system))
                && !folder.starts_with(workspace)
                && folder.parent().is_some_and(|above| grants.view_of(above) != Some(&View::Lent))
        };
        for folder in path().filter(is_loose).collect::<Vec<PathBuf>>() {
            for link in folder.read_dir().into_iter().flatten().flatten() {
                if link.file_type().is_ok_and(|kind| kind.is_symlink())
                    && let Some(route) = Route::of(&link.path()).filter(|it| is_program(&it.end))
                    && route.end.parent() != Some(&folder)
                {
                    self.lend_with_installation(grants, &route, "a link on PATH");
                }
            }
        }

        // Unlike in a private folder, not every file that a command names: `cat` takes those too.
        let mut follows_interpreter = false;
        for word in words.iter().filter(|word| !matches!(word.bytes(), [] | [b'-', ..])) {
            let named: Option<PathBuf> =
                word.to_str().map_or(Some(word.to_path_buf()), |it| host.expand(it));
            let named = named.filter(|path| path.is_absolute() || path.starts_with(".."));
            if let Some(route) = named.and_then(|path| Route::of(&workspace.join(path)))
                && (is_program(&route.end) || (follows_interpreter && route.end.is_file()))
            {
                self.lend_with_installation(grants, &route, "the command, which names it");
            }
            let name = word.file_name().unwrap_or_default().to_string_lossy();
            let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            follows_interpreter = home_rules.interpreters.iter().any(|known| known == name);
        }
    }

    /// A program is no use without the libraries that lie beside its folder.
    fn lend_with_installation(&self, grants: &mut Grants, route: &Route, origin: &str) {
        let is_needed = grants.is_closed(&route.end);
        self.lend_route(grants, route, origin);
        let Some(top) = self.installation(&route.end).filter(|_| is_needed) else { return };
        if !top.join(".git").exists() {
            return self.lend_project(
                grants,
                &Route { links: Vec::new(), end: top.into() },
                origin,
            );
        }
        // It may as well be another project of the user's.
        for part in &self.policy.home_rules.installation {
            self.lend_path(grants, &top.join(part), origin);
        }
    }

    /// The installation that a program, or a folder of programs, belongs to.
    fn installation<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        if let Some(packages) = path.ancestors().filter(|it| it.ends_with("node_modules")).last() {
            return Some(packages);
        }
        let folder = if is_program(path) { path.parent()? } else { path };
        let is_for_programs =
            ["bin", "sbin", "shims", "condabin"].iter().any(|it| folder.ends_with(it));
        let top = if is_for_programs { folder.parent()? } else { folder };
        let parts = &self.policy.home_rules.installation;
        (!self.is_mixed(top) && parts.iter().any(|part| top.join(part).exists())).then_some(top)
    }

    /// A folder, less its `.env` files.
    fn lend_project(&self, grants: &mut Grants, route: &Route, origin: &str) {
        let was_closed = grants.is_closed(&route.end);
        self.lend_route(grants, route, origin);
        if was_closed && !grants.is_closed(&route.end) {
            let is_env = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default().as_encoded_bytes();
                name.starts_with(b".env") && file.symlink_metadata().is_ok_and(|it| it.is_file())
            };
            for file in entries(&route.end).filter(is_env) {
                grants.set(file, View::Hidden, "the variables of another project");
            }
        }
    }

    fn lend_path(&self, grants: &mut Grants, path: &Path, origin: &str) {
        Route::of_file_or_folder(path)
            .iter()
            .for_each(|route| self.lend_route(grants, route, origin));
    }

    fn lend_route(&self, grants: &mut Grants, route: &Route, origin: &str) {
        let Policy { host, .. } = self.policy;
        let is_makers = self.policy.role(Role::Maker).writes().any(|it| route.end.starts_with(it));
        if self.is_mixed(&route.end) {
            grants.keep_links(&route.links, origin);
        } else if !is_makers && !route.end.starts_with(&host.state) {
            grants.lend(route, origin);
        }
    }

    fn is_mixed(&self, folder: &Path) -> bool {
        let mut mixed = self.survey.mixed.iter().map(|found| &found.route.end);
        self.policy.host.home.iter().any(|home| home.starts_with(folder))
            || mixed.any(|mixed| mixed == folder)
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o111 != 0)
}
