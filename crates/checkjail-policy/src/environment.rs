//! The variables of a jailed command.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use checkjail_model::{Network, OsText, Role};

use crate::Policy;

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// A whole environment.
#[derive(Clone, Debug, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// Sets a variable.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl AsRef<OsStr>) {
        self.0.insert(name.into(), value.as_ref().into());
    }

    /// Adds a word to a variable that holds a list of them.
    pub fn append(&mut self, name: &str, separator: &str, word: impl AsRef<OsStr>) {
        let value = self.0.entry(name.into()).or_default();
        if !value.is_empty() {
            value.push(separator);
        }
        value.push(word);
    }

    /// A variable.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// All of them.
    pub fn pairs(&self) -> Vec<(OsText, OsText)> {
        self.0.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// The absolute paths that the variables hold.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.values().flat_map(std::env::split_paths).filter(|path| path.is_absolute())
    }

    /// Moves folders of `PATH` to its end, where what is put in them shadows nothing.
    pub fn demote_in_path(&mut self, is_demoted: impl Fn(&Path) -> bool) {
        let mut folders: Vec<PathBuf> =
            self.get("PATH").into_iter().flat_map(std::env::split_paths).collect();
        folders.sort_by_key(|folder| is_demoted(folder));
        if let Ok(path) = std::env::join_paths(folders) {
            self.set("PATH", path);
        }
    }
}

impl Policy {
    /// The variables that a role starts with.
    pub fn environment(&self, role: Role) -> Environment {
        let table = self.role(role);
        let mut env = Environment::default();
        env.set("PATH", DEFAULT_PATH);
        env.0.extend(self.inherited(&self.base.env));
        if table.network != Network::Off {
            env.0.extend(self.inherited(&self.base.network_env));
        }
        env.0.extend(self.registry_variables().filter(|_| role == Role::Setup));
        env.0.extend(self.inherited(&table.env));
        let from_presets = self.gate_env.iter().filter(|_| role == Role::Checker);
        from_presets.chain(&table.set_env).for_each(|(name, value)| env.set(name, value));
        env.set("CHECKJAIL_ROLE", role.word());
        if let Some(n) = self.flags.attempt.filter(|_| role == Role::Maker) {
            env.set("CHECKJAIL_ATTEMPT", n.to_string());
        }
        // The workspace is a mount of its own, and its repository may lie above it.
        env.set("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");
        env
    }

    /// The variables that any role is passed by name, whose values must stay out of the record.
    pub(crate) fn passed_variables(&self) -> BTreeMap<OsString, OsString> {
        let by_name = Role::ALL.iter().flat_map(|role| self.inherited(&self.role(*role).env));
        let has_login =
            |(_, value): &(OsString, OsString)| value.as_encoded_bytes().contains(&b'@');
        let is_credential = |pair @ (name, _): &(OsString, OsString)| {
            let name = name.to_string_lossy().to_lowercase();
            has_login(pair) || self.home_rules.credentials.iter().any(|word| name.contains(word))
        };
        let unasked = self.inherited(&self.base.network_env).chain(self.registry_variables());
        by_name.chain(unasked.filter(is_credential)).collect()
    }

    /// The user's variables that say where packages come from, and how to log in there.
    pub fn registry_variables(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.inherited(&self.home_rules.registry_env)
    }

    /// Whether a variable, option or key of this name gives a program an address to use.
    pub fn is_address_key(&self, name: &str) -> bool {
        self.is_base_url_key(name) || has_ending(name, &self.base.address_keys)
    }

    /// Whether that is the address of a model's API.
    pub fn is_base_url_key(&self, name: &str) -> bool {
        has_ending(name, &self.base.base_url_keys)
    }

    fn inherited<'a>(
        &'a self,
        names: &'a [String],
    ) -> impl Iterator<Item = (OsString, OsString)> + 'a {
        let is_listed = |name: &OsStr| {
            names.iter().any(|listed| match listed.strip_suffix('*') {
                Some(start) => name.as_encoded_bytes().starts_with(start.as_bytes()),
                None => name == listed.as_str(),
            })
        };
        self.host
            .env
            .iter()
            .filter(move |(name, _)| is_listed(name))
            .map(|(name, value)| (name.clone(), value.clone()))
    }
}

fn has_ending(name: &str, endings: &[String]) -> bool {
    let name: String = name.to_lowercase().replace(['_', '-'], "");
    endings.iter().any(|ending| name.ends_with(ending))
}
