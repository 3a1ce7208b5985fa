//! The decision: whether an address may be reached.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use checkjail_model::Network;
use checkjail_model::hosts::{Host, Target, special};
use rustix::io::Result;

use super::address;
use super::held::{Held, Kind};
use crate::jail::netlink::{self, Server};
use crate::jail::warden::Cell;

const DNS_PORT: u16 = 53;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    To(SocketAddr),
    /// A port of this machine that nothing listens on. It isn't tried, since a firewall rule may
    /// lead from there into a container.
    Closed,
    Refused,
}

pub(super) struct Reach<'a> {
    cell: &'a Cell,
    /// The addresses that have turned out to be exceptions.
    excepted: HashSet<(IpAddr, u16)>,
}

impl<'a> Reach<'a> {
    pub(super) fn new(cell: &'a Cell) -> Self {
        Self { cell, excepted: HashSet::new() }
    }

    /// What the kernel won't say of an address counts against it.
    pub(super) fn route(&mut self, kind: Kind, to: SocketAddr, held: &Held) -> Route {
        let (ip, port) = (address::plain(to), to.port());
        let direct = Route::To(address::respelled(to, ip, port));
        let door = self.cell.door_ports.iter().find(|(named, _)| *named == port);
        if let (Some((_, real)), Kind::Tcp, Host::Loopback) = (door, kind, ip.into()) {
            let door = address::respelled(to, ip, *real);
            return if ip.is_ipv4() { Route::To(door) } else { Route::Closed };
        }
        let is_public = self.cell.plan.network == Network::Public;
        let is_local = if ip.is_loopback() || !is_public {
            Ok(ip.is_loopback())
        } else {
            netlink::is_local(ip)
        };
        let route = match is_local {
            Ok(true) => local_route(kind, ip, port, held, direct).unwrap_or(Route::Refused),
            Ok(false) if is_public && special(ip).is_none() => direct,
            _ => Route::Refused,
        };
        if route != direct && is_public && self.is_exception(ip, port) { direct } else { route }
    }

    /// Names are looked up only now, so that a jail's start never waits for DNS.
    fn is_exception(&mut self, ip: IpAddr, port: u16) -> bool {
        let leads_there = |target: &Target| match &target.host {
            _ if target.port != port => false,
            Host::Name(name) => (name.as_str(), port)
                .to_socket_addrs()
                .is_ok_and(|mut found| found.any(|found| address::plain(found) == ip)),
            host => *host == ip.into(),
        };
        let is_exception = self.excepted.contains(&(ip, port))
            || (port == DNS_PORT && name_servers().contains(&ip))
            || self.cell.plan.exceptions.iter().any(leads_there);
        self.excepted.extend(is_exception.then_some((ip, port)));
        is_exception
    }
}

/// Every server that could take the call must be the jail's, or it could close its own in time.
fn local_route(kind: Kind, ip: IpAddr, port: u16, held: &Held, direct: Route) -> Result<Route> {
    let could_take = |server: &Server| match server.ip {
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => true,
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => ip.is_ipv4(),
        bound => bound == ip,
    };
    let protocol = if kind == Kind::Udp { libc::IPPROTO_UDP } else { libc::IPPROTO_TCP };
    let mut servers = netlink::servers(protocol, port)?;
    servers.retain(could_take);
    Ok(match servers.iter().all(|server| held.is_own(server.inode)) {
        _ if servers.is_empty() => Route::Closed,
        true => direct,
        false => Route::Refused,
    })
}

/// Where none is named, resolvers ask this machine.
fn name_servers() -> Vec<IpAddr> {
    let settings = std::fs::read("/etc/resolv.conf").unwrap_or_default();
    let server = |line: &str| {
        let word = line.strip_prefix("nameserver")?.split_whitespace().next()?;
        let ip: IpAddr = word.split('%').next()?.parse().ok()?;
        Some(address::plain((ip, DNS_PORT).into()))
    };
    let named: Vec<IpAddr> =
        String::from_utf8_lossy(&settings).lines().filter_map(server).collect();
    if named.is_empty() {
        vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
    } else {
        named
    }
}
