//! Asking the kernel what an address leads to.

use std::net::IpAddr;

use rustix::io::{Errno, Result};
use rustix::net::{
    AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send,
    socket_with,
};

use super::held::Kind;

/// The size of `nlmsghdr`.
const HEADER: usize = 16;

/// Whether packets for `ip` stay on this machine.
pub(super) fn is_local(ip: IpAddr) -> Result<bool> {
    let (family, octets): (i32, Vec<u8>) = match ip {
        IpAddr::V4(ip) => (libc::AF_INET, ip.octets().into()),
        IpAddr::V6(ip) => (libc::AF_INET6, ip.octets().into()),
    };
    // An `rtmsg`, and one attribute.
    let mut request: Vec<u8> = vec![0; 12];
    request[..2].copy_from_slice(&[family as u8, 8 * octets.len() as u8]);
    request.extend((4 + octets.len() as u16).to_ne_bytes());
    request.extend(libc::RTA_DST.to_ne_bytes());
    request.extend(octets);
    match ask(None, libc::RTM_GETROUTE, libc::NLM_F_ACK, &request) {
        Ok(routes) => Ok(routes.iter().any(|route| route.get(7) != Some(&libc::RTN_UNICAST))),
        Err(Errno::NETUNREACH | Errno::HOSTUNREACH) => Ok(false),
        Err(errno) => Err(errno),
    }
}

/// A socket that takes connections or datagrams.
pub(super) struct Server {
    pub(super) ip: IpAddr,
    pub(super) inode: u64,
}

/// Those on this port, the host's and every jail's.
pub(super) fn servers(kind: Kind, port: u16) -> Result<Vec<Server>> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const TCP_LISTEN: u32 = 10;
    let (protocol, states) = match kind {
        Kind::Udp => (libc::IPPROTO_UDP, u32::MAX),
        Kind::Tcp | Kind::Unix => (libc::IPPROTO_TCP, 1 << TCP_LISTEN),
    };
    let mut servers: Vec<Server> = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        // An `inet_diag_req_v2`.
        let mut request = [0; 56];
        request[..2].copy_from_slice(&[family as u8, protocol as u8]);
        request[4..8].copy_from_slice(&states.to_ne_bytes());
        request[8..10].copy_from_slice(&port.to_be_bytes());
        // Each is an `inet_diag_msg`.
        for found in ask(Some(netlink::SOCK_DIAG), SOCK_DIAG_BY_FAMILY, libc::NLM_F_DUMP, &request)?
        {
            let ip = match family {
                libc::AF_INET => IpAddr::from(field::<4>(&found, 8)?),
                _ => IpAddr::from(field::<16>(&found, 8)?).to_canonical(),
            };
            if field(&found, 4)? == port.to_be_bytes() {
                servers.push(Server { ip, inode: u32::from_ne_bytes(field(&found, 68)?).into() });
            }
        }
    }
    Ok(servers)
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N]> {
    super::address::field(bytes, at).ok_or(Errno::BADMSG)
}

/// The bodies of the kernel's answers. `flags` must ask for a dump or an acknowledgement, either of
/// which marks the end.
fn ask(protocol: Option<Protocol>, kind: u16, flags: i32, body: &[u8]) -> Result<Vec<Vec<u8>>> {
    let socket =
        socket_with(AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    let length = ((HEADER + body.len()) as u32).to_ne_bytes();
    let flags = ((libc::NLM_F_REQUEST | flags) as u16).to_ne_bytes();
    send(
        &socket,
        &[&length[..], &kind.to_ne_bytes(), &flags, &[0; 8], body].concat(),
        SendFlags::empty(),
    )?;

    let (mut answers, mut buffer) = (Vec::new(), [0; 8192]);
    loop {
        // The kernel has answered by the time that `send`, or the last `recv`, returns.
        let (length, _) = recv(&socket, &mut buffer, RecvFlags::DONTWAIT)?;
        let mut rest = &buffer[..length];
        while !rest.is_empty() {
            let length = u32::from_ne_bytes(field(rest, 0)?) as usize;
            let body = rest.get(HEADER..length).ok_or(Errno::BADMSG)?;
            if let libc::NLMSG_DONE | libc::NLMSG_ERROR = u16::from_ne_bytes(field(rest, 4)?).into()
            {
                return match i32::from_ne_bytes(field(body, 0)?) {
                    0.. => Ok(answers),
                    error => Err(Errno::from_raw_os_error(-error)),
                };
            }
            answers.push(body.to_vec());
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}
