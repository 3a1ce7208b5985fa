//! A plain TCP forward to the host's loopback.

use std::io;
use std::net::TcpListener;

use tokio::io::copy_bidirectional;

use crate::proxy::{Connection, accept, dial};
use checkjail_model::hosts::{Host, Target};

/// Carries each connection to `port` on the host's loopback, IPv4 first. Returns only if the
/// listener fails.
pub async fn forward(listener: TcpListener, port: u16, log: &dyn Fn(Connection)) -> io::Error {
    let target = Target { host: Host::Loopback, port };
    let Err(error) = accept::each(listener, async |mut client| {
        log(Connection { target: target.to_string(), refused: None });
        client.set_nodelay(true)?;
        let mut server = dial::open(&target).await?;
        copy_bidirectional(&mut client, &mut server).await.map(drop)
    })
    .await;
    error
}
