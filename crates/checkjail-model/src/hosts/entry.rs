//! One entry of a `network` list.

use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use super::special;
use super::target::{Host, Target, split_port};

const WEB_PORTS: [u16; 2] = [443, 80];

/// A host that a role may reach: `api.example.com`, `*.example.org`, `10.0.0.7:8080` or
/// `localhost:5432`. With no port it means 443 and 80.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Hosts {
    One(Host),
    Under(String),
    /// Every name and public address, on every port.
    Public,
}

impl Entry {
    /// What a proxy allows in place of `network = "public"`.
    pub const PUBLIC: Self = Self { hosts: Hosts::Public, port: None };

    /// The port of a loopback entry, which [`forward`](crate::forward) carries to the host.
    pub fn forwarded_port(&self) -> Option<u16> {
        self.port.filter(|_| self.hosts == Hosts::One(Host::Loopback))
    }

    /// Each host and port that it names, unless it has a wildcard.
    pub fn targets(&self) -> Option<Vec<Target>> {
        let Hosts::One(host) = &self.hosts else { return None };
        let ports = self.port.as_ref().map_or(&WEB_PORTS[..], std::slice::from_ref);
        Some(ports.iter().map(|port| Target { host: host.clone(), port: *port }).collect())
    }

    /// Whether this entry allows a connection to `target`.
    pub fn covers(&self, target: &Target) -> bool {
        let host = match &self.hosts {
            Hosts::One(host) => *host == target.host,
            Hosts::Under(domain) => target.host.is_under(domain),
            Hosts::Public => {
                return match target.host {
                    Host::Loopback => false,
                    Host::Address(address) => special(address).is_none(),
                    Host::Name(_) => true,
                };
            }
        };
        host && self.port.map_or(WEB_PORTS.contains(&target.port), |port| port == target.port)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let (host, port) = split_port(text);
        let port = port.map(|port| port.parse().map(NonZeroU16::get)).transpose();
        let port = port.map_err(|_| "a port is a number from 1 to 65535")?;
        let hosts = match host.strip_prefix("*.").map(Host::parse) {
            Some(Some(Host::Name(domain))) => Hosts::Under(domain),
            _ => Hosts::One(Host::parse(host).ok_or_else(|| why_no_host(host))?),
        };
        if hosts == Hosts::One(Host::Loopback) && port.is_none() {
            return Err("name the port to forward, as in \"localhost:5432\"".into());
        }
        Ok(Self { hosts, port })
    }
}

impl From<Target> for Entry {
    fn from(Target { host, port }: Target) -> Self {
        Self { hosts: Hosts::One(host), port: Some(port) }
    }
}

fn why_no_host(host: &str) -> &'static str {
    match host {
        "*" => "to allow every host, write network = \"on\"",
        _ if host.contains('*') || host.starts_with('.') => {
            "a wildcard stands before a domain, as in \"*.example.org\""
        }
        _ if !host.is_ascii() => "write an international name in its \"xn--\" form",
        _ => "expected a host's name or address, as in \"api.example.com\" or \"10.0.0.7:8080\"",
    }
}

/// The host and port of a URL, or of a host with a path after it.
pub(super) fn authority(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority)
}

/// An entry that can't be used, and what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{entry:?} can't be used in `network`: {why}")]
pub struct BadEntry {
    entry: String,
    why: String,
}

impl FromStr for Entry {
    type Err = BadEntry;

    fn from_str(text: &str) -> Result<Self, BadEntry> {
        let why = match Self::parse(authority(text)) {
            Ok(entry) if authority(text) == text => return Ok(entry),
            Ok(_) if text.parse::<ipnet::IpNet>().is_ok() => "list addresses one by one".into(),
            Ok(entry) => format!("an entry is a host, not a URL; write \"{entry}\""),
            Err(why) => why,
        };
        Err(BadEntry { entry: text.into(), why })
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::One(host) => write!(f, "{host}")?,
            Hosts::Under(domain) => write!(f, "*.{domain}")?,
            Hosts::Public => f.write_str("public")?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn covers(entry: &str, host: &str, port: u16) -> bool {
        entry.parse::<Entry>().unwrap().covers(&Target { host: Host::parse(host).unwrap(), port })
    }

    #[test]
    fn a_name_means_the_web_ports_unless_it_has_its_own() {
        assert!(covers("API.example.com", "api.EXAMPLE.com.", 443));
        assert!(covers("api.example.com", "api.example.com", 80));
        assert!(!covers("api.example.com", "api.example.com", 22));
        assert!(!covers("example.com", "api.example.com", 443));
        assert!(covers("example.com:22", "example.com", 22));
        assert!(!covers("example.com:22", "example.com", 443));
    }

    #[test]
    fn a_wildcard_covers_whole_labels_below_its_domain() {
        assert!(covers("*.example.org", "a.b.example.org", 443));
        for other in ["example.org", "badexample.org", "a.example.org.example.net"] {
            assert!(!covers("*.example.org", other, 443), "{other}");
        }
    }

    #[test]
    fn addresses_are_compared_by_value() {
        assert!(covers("2001:db8::1", "[2001:DB8:0::1]", 443));
        assert!(covers("10.0.0.7:8080", "[::ffff:10.0.0.7]", 8080));
        assert!(covers("localhost:5432", "[::1]", 5432));
        assert!(!covers("localhost:5432", "127.0.0.2", 5432));
    }

    #[test]
    fn only_loopback_entries_are_forwarded() {
        let port = |entry: &str| entry.parse::<Entry>().unwrap().forwarded_port();
        assert_eq!(["LocalHost:1", "127.0.0.1:1", "[::1]:1"].map(port), [Some(1); 3]);
        assert_eq!(["db.example:1", "127.0.0.2:1", "example.com"].map(port), [None; 3]);
    }

    #[test]
    fn errors_show_what_to_write() {
        for (entry, advice) in [
            ("https://api.example.com/v1?x", "write \"api.example.com\""),
            ("postgres://me@127.0.0.1:5432/db", "write \"localhost:5432\""),
            ("localhost", "\"localhost:5432\""),
            ("*", "network = \"on\""),
            ("api.*.com", "\"*.example.org\""),
            (".example.com", "\"*.example.org\""),
            ("10.0.0.0/8", "one by one"),
            ("example.com:0", "1 to 65535"),
            ("bücher.example", "xn--"),
            ("127.1", "name or address"),
            ("0x7f000001", "name or address"),
            ("", "name or address"),
        ] {
            let error = entry.parse::<Entry>().unwrap_err().to_string();
            assert!(error.contains(advice), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_entry_reads_back_as_it_prints(
            text in r"((\*\.)?[a-cA-C]{1,3}(\.[a-c]{1,3}){0,2}\.?|\[f[0-9]::[0-9]\])(:[1-9][0-9]{0,3})?"
        ) {
            let entry: Entry = text.parse().unwrap();
            prop_assert_eq!(entry.to_string().parse(), Ok(entry));
        }
    }
}
