//! What the configuration gives one role beyond the base policy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::hosts::Entry;
use checkjail_model::{Network, Resources};
use toml::Value;

use crate::file::{Rights, Text};
use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Host, Result};

/// A path outside the workspace, and the line that names it.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub(crate) path: PathBuf,
    pub(crate) origin: String,
}

/// One role's table.
#[derive(Clone, Debug)]
pub struct RolePolicy {
    /// What it can reach.
    pub network: Network,
    /// The hosts that it reaches through the supervisor. With any, `network` is `Off`.
    pub hosts: Vec<Entry>,
    /// How much its processes may use.
    pub resources: Resources,
    /// The variables that it inherits. A trailing `*` matches any ending.
    pub(crate) env: Vec<String>,
    pub(crate) set_env: BTreeMap<String, String>,
    /// The login files of agents that it may read.
    pub(crate) logins: Vec<String>,
    pub(crate) sockets: Vec<Named>,
    pub(crate) read: Vec<Named>,
    pub(crate) write: Vec<Named>,
}

impl RolePolicy {
    pub(crate) fn resolve(
        rights: Rights,
        default: Network,
        source: &Source,
        host: &Host,
        workspace: &Path,
    ) -> Result<Self> {
        let (network, hosts) = rights
            .network
            .as_ref()
            .map_or(Ok((default, Vec::new())), |value| network(value, source))?;
        let names = rights.env.iter().map(|name| (name.get_ref(), name.span()));
        for (name, span) in
            names.chain(rights.set_env.iter().map(|(name, value)| (name, value.span())))
        {
            if name.trim_matches('*').is_empty() || name.contains(['=', '\0']) {
                return Err(source.error(span, "`env` lists names of variables; give values in `set_env = { NAME = \"value\" }`"));
            }
        }
        let paths = |texts: &[Text]| {
            texts
                .iter()
                .map(|text| named(text, source, host, workspace))
                .collect::<Result<Vec<Named>>>()
        };
        let write = paths(&rights.write)?;
        for (text, Named { path, .. }) in rights.write.iter().zip(&write) {
            let real = path.canonicalize().unwrap_or(path.clone());
            if real.starts_with(workspace) || workspace.starts_with(&real) {
                return Err(source.error(
                    text.span(),
                    "`write` is for paths outside the workspace, and can't hold it",
                ));
            }
        }
        Ok(Self {
            network,
            hosts,
            logins: Vec::new(),
            resources: Resources {
                memory: rights.memory.map(|size| size.0),
                processes: rights.processes.map(|most| most.get().into()),
            },
            env: rights.env.into_iter().map(Text::into_inner).collect(),
            set_env: rights
                .set_env
                .into_iter()
                .map(|(name, value)| (name, value.into_inner()))
                .collect(),
            sockets: paths(&rights.sockets)?,
            read: paths(&rights.read)?,
            write,
        })
    }

    /// The host's paths and sockets through which this role can pass things to another.
    pub fn shared_with(&self, other: &Self) -> Vec<String> {
        let theirs = || other.sockets.iter().chain(&other.write).chain(&other.read);
        let is_shared = |ours: &&Named| {
            theirs().any(|named| {
                named.path.starts_with(&ours.path) || ours.path.starts_with(&named.path)
            })
        };
        let paths = self
            .sockets
            .iter()
            .chain(&self.write)
            .filter(is_shared)
            .map(|named| named.path.display().to_string());
        let network = self.network == Network::On && other.network == Network::On;
        let reaches = |entry: &&Entry| self.network == Network::On || self.hosts.contains(entry);
        let hosts = other
            .hosts
            .iter()
            .filter(reaches)
            .chain(self.hosts.iter().filter(|_| other.network == Network::On));
        paths
            .chain(hosts.map(ToString::to_string))
            .chain(network.then(|| "the network".into()))
            .collect()
    }

    /// The paths outside the workspace that it writes for real.
    pub fn writes(&self) -> impl Iterator<Item = &Path> {
        self.write.iter().map(|named| named.path.as_path())
    }
}

fn network(value: &Spanned<Value>, source: &Source) -> Result<(Network, Vec<Entry>)> {
    let wrong = || {
        source.error(value.span(), r#"`network` is "on", "off" or a list of hosts, such as ["api.example.com", "localhost:5432"]"#)
    };
    let entry = |host: &Value| {
        host.as_str().ok_or_else(wrong)?.parse().map_err(|error| source.error(value.span(), error))
    };
    match value.get_ref() {
        Value::String(word) if word == "on" => Ok((Network::On, Vec::new())),
        Value::String(word) if word == "off" => Ok((Network::Off, Vec::new())),
        Value::Array(hosts) => Ok((Network::Off, hosts.iter().map(entry).collect::<Result<_>>()?)),
        _ => Err(wrong()),
    }
}

pub(crate) fn named(text: &Text, source: &Source, host: &Host, workspace: &Path) -> Result<Named> {
    let path = host
        .expand(text.get_ref())
        .ok_or_else(|| source.error(text.span(), "its home folder or variable isn't set"))?;
    let path = workspace.join(path);
    if path.canonicalize().as_deref().unwrap_or(&path).starts_with(&host.state) {
        return Err(source.error(text.span(), "no role may reach checkjail's state folder"));
    }
    Ok(Named { path, origin: source.origin(text) })
}
