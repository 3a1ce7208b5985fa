//! The items of `NO_PROXY`.

use ipnet::IpNet;

use checkjail_model::hosts::{Host, Target, split_port};

#[derive(Clone, Debug)]
pub(crate) enum Bypass {
    All,
    Range(IpNet),
    /// A name also stands for every name below it.
    Host(Host, Option<u16>),
}

impl Bypass {
    /// The variable has no standard, so an item in another tool's dialect is passed over.
    pub(crate) fn list(text: &str) -> Vec<Self> {
        text.split([',', ' ']).filter_map(Self::parse).collect()
    }

    fn parse(item: &str) -> Option<Self> {
        if item == "*" {
            return Some(Self::All);
        }
        if let Ok(range) = item.parse() {
            return Some(Self::Range(range));
        }
        let (host, port) = split_port(item.trim_start_matches(['*', '.']));
        Some(Self::Host(Host::parse(host)?, port.map(str::parse).transpose().ok()?))
    }

    pub(crate) fn covers(&self, target: &Target) -> bool {
        match self {
            Self::All => true,
            Self::Range(range) => matches!(&target.host, Host::Address(ip) if range.contains(ip)),
            Self::Host(host, port) => {
                let below = matches!(host, Host::Name(domain) if target.host.is_under(domain));
                (below || *host == target.host) && port.is_none_or(|port| port == target.port)
            }
        }
    }
}
