//! What the configuration gives one role beyond the base policy.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use checkjail_model::hosts::{Entry, Target};
use checkjail_model::{Api, Network, Resources};
use toml::Value;

use crate::file::{Rights, Text};
use crate::source::Source;
use crate::spanned::Spanned;
use crate::{Host, Result};

/// A path outside the workspace, and the line that names it.
#[derive(Clone, Debug)]
pub struct Named {
    /// Absolute.
    pub path: PathBuf,
    /// Such as `checkjail.toml:4`.
    pub origin: String,
}

/// A gateway that a role is to get.
#[derive(Clone, Debug)]
pub struct GatewaySpec {
    /// What it speaks.
    pub api: Api,
    /// The variables that hold the upstream's base URL, and in the jail the gateway's. Never empty.
    pub url_variables: Vec<String>,
    /// The upstream's base URL where none of those is set, if that is not the API's usual one.
    pub default_url: Option<String>,
    /// Whether the configuration names it, rather than an agent's preset.
    pub is_asked_for: bool,
}

/// One role's table.
#[derive(Clone, Debug)]
pub struct RolePolicy {
    /// What it can reach.
    pub network: Network,
    /// The hosts that it reaches through the supervisor. With any, `network` is `Off`.
    pub hosts: Vec<Entry>,
    /// The local and private hosts that are listed beside `"public"`.
    pub exceptions: Vec<Target>,
    /// What keeps its keys outside the jail.
    pub gateways: Vec<GatewaySpec>,
    /// Whether an agent's preset may add to those.
    pub(crate) takes_gateways: bool,
    /// How much its processes may use.
    pub resources: Resources,
    /// The variables that it inherits. A trailing `*` matches any ending.
    pub(crate) env: Vec<String>,
    pub(crate) set_env: BTreeMap<String, String>,
    /// The login files of agents that it may read.
    pub logins: Vec<String>,
    /// Its agent's other files, as the preset's `home` spells them.
    pub agent_files: Vec<String>,
    /// The host's sockets that it may use.
    pub sockets: Vec<Named>,
    /// What it may read, though it is hidden by default.
    pub read: Vec<Named>,
    /// What it may really write outside the workspace.
    pub write: Vec<Named>,
}

impl RolePolicy {
    pub(crate) fn resolve(
        rights: Rights,
        default: Network,
        source: &Source,
        host: &Host,
        workspace: &Path,
    ) -> Result<Self> {
        let Reach { network, hosts, exceptions } =
            rights.network.as_ref().map_or(Ok(default.into()), |value| reach(value, source))?;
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
            exceptions,
            gateways: Vec::new(),
            takes_gateways: true,
            logins: Vec::new(),
            agent_files: Vec::new(),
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

    /// Applies the maker's `gateway` key.
    pub(crate) fn choose_gateway(&mut self, value: &Spanned<Value>, source: &Source) -> Result<()> {
        if value.get_ref().as_bool() == Some(false) {
            self.takes_gateways = false;
            return Ok(());
        }
        let api = Api::ALL.iter().find(|api| value.get_ref().as_str() == Some(api.word()));
        let api: Api = *api.ok_or_else(|| {
            source.error(value.span(), r#"`gateway` is "anthropic", "openai" or false"#)
        })?;
        self.env.extend(
            api.key_variables().iter().chain(api.url_variables()).map(|name| (*name).into()),
        );
        let url_variables: Vec<String> =
            api.url_variables().iter().map(|name| (*name).into()).collect();
        self.gateways.push(GatewaySpec {
            api,
            url_variables,
            default_url: None,
            is_asked_for: true,
        });
        Ok(())
    }

    /// Adds the gateway that an agent's preset offers, unless the role is to have none.
    pub(crate) fn offer_gateway(
        &mut self,
        api: Api,
        url_variable: &str,
        default_url: Option<&String>,
    ) {
        let default_url: Option<String> = default_url.cloned();
        let is_offline = self.network == Network::Off && self.hosts.is_empty();
        match self.gateways.iter_mut().find(|gateway| gateway.api == api) {
            Some(gateway) => {
                gateway.url_variables.insert(0, url_variable.into());
                gateway.default_url = gateway.default_url.take().or(default_url);
            }
            None if is_offline || !self.takes_gateways => {}
            None => {
                let url_variables = vec![url_variable.into()];
                self.gateways.push(GatewaySpec {
                    api,
                    url_variables,
                    default_url,
                    is_asked_for: false,
                });
            }
        }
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
        let network = self.network != Network::Off && other.network != Network::Off;
        let theirs = other.hosts.iter().filter(|entry| self.reaches(entry));
        let ours = self.hosts.iter().filter(|_| other.network != Network::Off);
        let hosts = theirs.chain(ours.filter(|entry| other.reaches(entry)));
        paths
            .chain(hosts.map(ToString::to_string))
            .chain(network.then(|| "the network".into()))
            .collect()
    }

    fn reaches(&self, entry: &Entry) -> bool {
        match self.network {
            Network::On => true,
            Network::Public => {
                entry.forwarded_port().is_none()
                    || self.exceptions.iter().any(|target| entry.covers(target))
            }
            Network::Off => self.hosts.contains(entry),
        }
    }

    /// The paths outside the workspace that it writes for real.
    pub fn writes(&self) -> impl Iterator<Item = &Path> {
        self.write.iter().map(|named| named.path.as_path())
    }
}

/// What a `network` key says.
struct Reach {
    network: Network,
    hosts: Vec<Entry>,
    exceptions: Vec<Target>,
}

impl From<Network> for Reach {
    fn from(network: Network) -> Self {
        Self { network, hosts: Vec::new(), exceptions: Vec::new() }
    }
}

fn reach(value: &Spanned<Value>, source: &Source) -> Result<Reach> {
    let wrong = || {
        source.error(value.span(), r#"`network` is "public", "on", "off" or a list of hosts, such as ["api.example.com", "localhost:5432"]"#)
    };
    let list = match value.get_ref() {
        Value::Array(list) => list,
        word => {
            let network = Network::ALL.iter().find(|network| word.as_str() == Some(network.word()));
            return network.map(|network| (*network).into()).ok_or_else(wrong);
        }
    };
    let entry = |host: &Value| {
        host.as_str().ok_or_else(wrong)?.parse().map_err(|error| source.error(value.span(), error))
    };
    let is_host = |item: &&Value| item.as_str() != Some(Network::Public.word());
    let hosts: Vec<Entry> = list.iter().filter(is_host).map(entry).collect::<Result<_>>()?;
    if hosts.len() == list.len() {
        return Ok(Reach { hosts, ..Network::Off.into() });
    }
    let targets = |entry: &Entry| {
        entry.targets().ok_or_else(|| {
            source.error(
                value.span(),
                format!(r#""{entry}" can't stand beside "public": name each private host"#),
            )
        })
    };
    let exceptions = hosts.iter().map(targets).collect::<Result<Vec<Vec<Target>>>>()?.concat();
    Ok(Reach { exceptions, ..Network::Public.into() })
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
