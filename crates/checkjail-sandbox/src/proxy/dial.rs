//! Resolving and connecting, each in bounded time.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};

use checkjail_model::hosts::{Host, Target};

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// How long an address has before the next is tried beside it, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

pub(crate) async fn resolve(target: &Target) -> io::Result<Vec<SocketAddr>> {
    let port = target.port;
    Ok(match &target.host {
        Host::Loopback => {
            vec![(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
        }
        Host::Address(address) => vec![(*address, port).into()],
        Host::Name(name) => timeout(PATIENCE, lookup_host((name.as_str(), port))).await??.collect(),
    })
}

/// Connects to a target that needs no check.
pub(crate) async fn open(target: &Target) -> io::Result<TcpStream> {
    connect(resolve(target).await?).await
}

pub(crate) async fn connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let stream = timeout(PATIENCE, race(addresses)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

async fn race(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut waiting = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut first_error = None;
    loop {
        attempts.extend(waiting.next().map(TcpStream::connect));
        tokio::select! {
            attempt = attempts.next() => match attempt {
                Some(Ok(stream)) => return Ok(stream),
                Some(Err(error)) => first_error = first_error.or(Some(error)),
                None => return Err(first_error.unwrap_or(io::ErrorKind::AddrNotAvailable.into())),
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}
