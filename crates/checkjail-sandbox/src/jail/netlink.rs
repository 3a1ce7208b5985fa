//! Asking the kernel what an address leads to.

use std::net::{IpAddr, SocketAddrV4};

use rustix::io::{Errno, Result};
use rustix::net::{
    AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send,
    socket_with,
};

/// The size of `nlmsghdr`.
const HEADER: usize = 16;
const SOCK_DIAG_BY_FAMILY: u16 = 20;

/// Whether packets for `ip` stay on this machine.
pub(crate) fn is_local(ip: IpAddr) -> Result<bool> {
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
pub(crate) struct Server {
    pub(crate) ip: IpAddr,
    pub(crate) inode: u64,
}

/// Those for TCP or UDP on this port, the host's and every jail's.
pub(crate) fn servers(protocol: i32, port: u16) -> Result<Vec<Server>> {
    const TCP_LISTEN: u32 = 10;
    let states = if protocol == libc::IPPROTO_TCP { 1 << TCP_LISTEN } else { u32::MAX };
    let mut servers: Vec<Server> = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        let request = socket_request(family, protocol, states, port);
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

/// The user who made the TCP socket at `client`, which is on this machine and connected to `server`.
pub(crate) fn owner(client: SocketAddrV4, server: SocketAddrV4) -> Result<u32> {
    let mut request = socket_request(libc::AF_INET, libc::IPPROTO_TCP, u32::MAX, client.port());
    request[10..12].copy_from_slice(&server.port().to_be_bytes());
    request[12..16].copy_from_slice(&client.ip().octets());
    request[28..32].copy_from_slice(&server.ip().octets());
    // With whatever cookie.
    request[48..].fill(0xff);
    let found = ask(Some(netlink::SOCK_DIAG), SOCK_DIAG_BY_FAMILY, libc::NLM_F_ACK, &request)?;
    // A listener on the client's port stands in for a connection that is gone.
    let is_connected = |found: &&Vec<u8>| field(found, 6) == Ok(server.port().to_be_bytes());
    field(found.iter().find(is_connected).ok_or(Errno::NOENT)?, 64).map(u32::from_ne_bytes)
}

/// An `inet_diag_req_v2`. Each answer to it is an `inet_diag_msg`.
fn socket_request(family: i32, protocol: i32, states: u32, port: u16) -> [u8; 56] {
    let mut request = [0; 56];
    request[..2].copy_from_slice(&[family as u8, protocol as u8]);
    request[4..8].copy_from_slice(&states.to_ne_bytes());
    request[8..10].copy_from_slice(&port.to_be_bytes());
    request
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N]> {
    bytes.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::BADMSG)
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
