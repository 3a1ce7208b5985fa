//! The decision: whether a target may be reached, and by which way.

use std::io;
use std::net::SocketAddr;

use crate::jail::netlink;
use crate::proxy::upstream::{Proxy, Style};
use crate::proxy::{Upstream, dial};
use checkjail_model::hosts::{Entry, Host, Target, special};

#[derive(Debug)]
pub(crate) enum Route<'a> {
    /// The very addresses that were checked, so a second answer from DNS can't replace them.
    Direct(Vec<SocketAddr>),
    /// The user's proxy resolves the name: behind one, this machine often can't.
    Via(&'a Proxy),
}

#[derive(Debug)]
pub(crate) enum Failure {
    Refused(String),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

pub(crate) async fn choose<'a>(
    target: &Target,
    style: Style,
    entries: &[Entry],
    upstream: &'a Upstream,
) -> Result<Route<'a>, Failure> {
    // This comes before any look-up, since a name in a query is itself a way out.
    if !listed(entries, target) {
        return Err(Failure::Refused("it is not listed in `network`".into()));
    }
    if let Some(proxy) = upstream.proxy_for(target, style) {
        return Ok(Route::Via(proxy));
    }
    let addresses = dial::resolve(target).await?;
    permitted(addresses, entries).map(Route::Direct).map_err(Failure::Refused)
}

fn listed(entries: &[Entry], target: &Target) -> bool {
    entries.iter().any(|entry| entry.covers(target))
}

/// Keeps the addresses that are public or listed themselves; if none is, says why.
fn permitted(addresses: Vec<SocketAddr>, entries: &[Entry]) -> Result<Vec<SocketAddr>, String> {
    let objection = |address: SocketAddr| {
        // Nobody has named this machine's own public address if all the world is allowed.
        let is_own =
            || entries.contains(&Entry::PUBLIC) && netlink::is_local(address.ip()) != Ok(false);
        let kind = special(address.ip()).filter(|_| !listed(entries, &address.into()));
        let kind = kind
            .or_else(|| (special(address.ip()).is_none() && is_own()).then_some("this machine"))?;
        let host = Host::from(address.ip());
        Some(format!("it resolves to {host} ({kind}), which is not listed in `network`"))
    };
    let kept: Vec<_> = addresses.iter().copied().filter(|&a| objection(a).is_none()).collect();
    match addresses.into_iter().find_map(objection) {
        Some(why) if kept.is_empty() => Err(why),
        _ => Ok(kept),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn keep(addresses: &[&str], entries: &[&str]) -> Result<Vec<String>, String> {
        let addresses = addresses.iter().map(|address| address.parse().unwrap()).collect();
        let entries: Vec<Entry> = entries.iter().map(|entry| entry.parse().unwrap()).collect();
        Ok(permitted(addresses, &entries)?.iter().map(ToString::to_string).collect())
    }

    /// There is no runtime here, so a look-up would panic before it was sent.
    #[test]
    fn an_unlisted_name_is_refused_without_a_look_up() {
        let target = Target { host: Host::Name("b.invalid".into()), port: 443 };
        let (entries, upstream) = (["a.invalid".parse().unwrap()], Upstream::default());
        let route = choose(&target, Style::Tunnel, &entries, &upstream).now_or_never();
        assert!(matches!(route, Some(Err(Failure::Refused(_)))), "{route:?}");
    }

    #[test]
    fn listing_a_name_does_not_list_its_private_address() {
        let why = keep(&["10.0.0.7:443"], &["db.example"]).unwrap_err();
        assert_eq!(why, "it resolves to 10.0.0.7 (private), which is not listed in `network`");
        assert_eq!(keep(&["10.0.0.7:443"], &["db.example", "10.0.0.7"]).unwrap(), ["10.0.0.7:443"]);
    }

    #[test]
    fn an_address_is_listed_for_its_port_alone() {
        assert!(keep(&["127.0.0.1:5432"], &["localhost:5432"]).is_ok());
        assert!(keep(&["127.0.0.1:443"], &["localhost:5432"]).is_err());
    }

    #[test]
    fn a_public_address_does_not_vouch_for_the_others() {
        let answer = ["[::1]:443", "203.0.113.7:443", "192.168.0.1:443"];
        assert_eq!(keep(&answer, &["example.com"]).unwrap(), ["203.0.113.7:443"]);
    }
}
