//! Serving a bounded number of connections inside one future.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpListener, TcpStream};

use crate::jail::netlink;

/// Each takes two of the supervisor's descriptors, of which 1,024 is a common limit.
const MOST_CONNECTIONS: usize = 256;

const PAUSE: Duration = Duration::from_millis(50);

/// Runs `handle` on each connection, until the listener proves to be no listener. Those over
/// the limit wait in the kernel's backlog.
pub(crate) async fn each(
    listener: std::net::TcpListener,
    handle: impl AsyncFn(TcpStream) -> io::Result<()>,
) -> io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;
    let mut open = FuturesUnordered::new();
    loop {
        tokio::select! {
            client = accept(&listener), if open.len() < MOST_CONNECTIONS => {
                open.push(handle(client?));
            }
            // A broken connection concerns only its two ends, and they can tell.
            Some(_) = open.next() => {}
        }
    }
}

async fn accept(listener: &TcpListener) -> io::Result<TcpStream> {
    loop {
        match listener.accept().await {
            Ok((client, _)) => return Ok(client),
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(error),
            // A client that gave up, or a shortage of descriptors or memory: both pass.
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}

/// A jail that shares the host's network has its doors on the host's loopback, and they hold the
/// user's logins. A client in a jail's network namespace can't be found from here.
pub(crate) fn is_another_users(client: &TcpStream) -> bool {
    let (Ok(SocketAddr::V4(theirs)), Ok(SocketAddr::V4(ours))) =
        (client.peer_addr(), client.local_addr())
    else {
        return true;
    };
    netlink::owner(theirs, ours).is_ok_and(|user| user != rustix::process::geteuid().as_raw())
}
