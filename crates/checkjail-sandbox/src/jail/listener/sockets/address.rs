//! Reading a `sockaddr`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};

use rustix::io::Result;

use crate::jail::listener::caller::Caller;

pub(super) fn read(caller: &Caller, address: u64, length: u64) -> Result<Vec<u8>> {
    caller.bytes(address, (length as u32 as usize).min(size_of::<libc::sockaddr_storage>()))
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

fn family(bytes: &[u8]) -> Option<i32> {
    field(bytes, 0).map(u16::from_ne_bytes).map(i32::from)
}

pub(super) fn is_unspecified(bytes: &[u8]) -> bool {
    family(bytes) == Some(libc::AF_UNSPEC)
}

/// `None` for any other kind of address.
pub(in crate::jail::listener) fn ip_address(bytes: &[u8]) -> Option<SocketAddr> {
    let port = u16::from_be_bytes(field(bytes, 2)?);
    match family(bytes)? {
        libc::AF_INET => Some((field::<4>(bytes, 4)?, port).into()),
        libc::AF_INET6 => {
            let scope = field(bytes, 24).map_or(0, u32::from_ne_bytes);
            Some(SocketAddrV6::new(field::<16>(bytes, 8)?.into(), port, 0, scope).into())
        }
        _ => None,
    }
}

/// The address that the kernel would take this one for.
pub(super) fn plain(address: SocketAddr) -> IpAddr {
    match address.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    }
}

/// `ip` and `port`, in the family of `like`, and so fit for the socket that `like` was meant for.
pub(super) fn respelled(mut like: SocketAddr, ip: IpAddr, port: u16) -> SocketAddr {
    like.set_ip(match ip {
        IpAddr::V4(ip) if like.is_ipv6() => ip.to_ipv6_mapped().into(),
        ip => ip,
    });
    like.set_port(port);
    like
}
