//! Hosts and ports, in the one spelling in which they are compared.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::{Deserialize, Serialize};

/// A host, by name or address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Host {
    /// `localhost`, `127.0.0.1` or `::1`.
    Loopback,
    /// Any other address.
    Address(IpAddr),
    /// In lower case, with no final dot.
    Name(String),
}

impl Host {
    /// Reads a name or an address.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(inside) = text.strip_prefix('[') {
            return inside.strip_suffix(']')?.parse().ok().map(IpAddr::V6).map(Self::from);
        }
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(address.into());
        }
        match text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase() {
            name if name == "localhost" => Some(Self::Loopback),
            name => is_name(&name).then_some(Self::Name(name)),
        }
    }

    /// Whether this is a name below `domain`, at any depth.
    pub fn is_under(&self, domain: &str) -> bool {
        let Self::Name(name) = self else { return false };
        name.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
    }
}

fn is_name(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_'))
    };
    // The resolver reads `127.1` and `0x7f000001` as addresses.
    let last = name.rsplit('.').next().unwrap_or(name);
    let is_number = last.starts_with("0x") || last.bytes().all(|b| b.is_ascii_digit());
    name.len() <= 253 && name.split('.').all(is_label) && !is_number
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(Ipv4Addr::LOCALHOST) | IpAddr::V6(Ipv6Addr::LOCALHOST) => Self::Loopback,
            address => Self::Address(address),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Loopback => f.write_str("localhost"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
            Self::Address(address) => write!(f, "{address}"),
            Self::Name(name) => f.write_str(name),
        }
    }
}

/// Where a connection is to lead.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    /// The host.
    pub host: Host,
    /// The port.
    pub port: u16,
}

impl Target {
    /// Where a URL leads. Without a scheme it is taken for `http`.
    pub fn of_url(url: &str) -> Option<Self> {
        let (host, port) = split_port(super::entry::authority(url.trim()));
        let usual = match url.split_once("://") {
            Some(("https", _)) => 443,
            Some((scheme, _)) if scheme.starts_with("socks") => 1080,
            _ => 80,
        };
        let host = match Host::parse(host)? {
            Host::Address(address) if address.is_unspecified() => Host::Loopback,
            host => host,
        };
        Some(Self { host, port: port.map_or(Ok(usual), str::parse).ok()? })
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().into(), port: address.port() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Splits `host:port`. The colons of an IPv6 address, bare or in brackets, start no port.
pub fn split_port(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (text, None),
    }
}
