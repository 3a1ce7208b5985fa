//! `network = [...]`: the jail reaches only its own loopback, where the supervisor serves a proxy and
//! forwards ports.

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use checkjail_model::hosts::Entry;
use checkjail_model::{Access, Door, Process};
use checkjail_policy::Policy;

use crate::error::Result;
use crate::plan::Additions;
use crate::proxy::{self, Connection, Upstream};

/// Above the kernel's ephemeral ports, and no service's usual one.
const PROXY_PORT: u16 = 63128;

/// The ports of one jail, and where they lead.
pub(crate) struct Ports {
    hosts: Vec<Entry>,
    upstream: Upstream,
    listeners: Vec<(u16, OwnedFd)>,
}

impl Ports {
    /// Asks for the ports that a list needs, unless it is empty.
    pub(crate) fn plan(
        policy: &Policy,
        hosts: Vec<Entry>,
        additions: &mut Additions,
    ) -> Result<Option<Self>> {
        if hosts.is_empty() {
            return Ok(None);
        }
        let mut ports: Vec<u16> =
            hosts.iter().filter_map(Entry::forwarded_port).chain([PROXY_PORT]).collect();
        ports.sort_unstable();
        ports.dedup();
        additions.doors.extend(ports.into_iter().map(Door::Port));
        for (name, value) in proxy::client_env(PROXY_PORT) {
            additions.set(name, value);
        }
        let variable = |name: &str| Some(policy.host.var(name)?.to_string_lossy().into_owned());
        let upstream = Upstream::from_env(variable)?;
        Ok(Some(Self { hosts, upstream, listeners: Vec::new() }))
    }

    /// Takes on the sockets that the jail made.
    pub(crate) fn with_listeners(self, listeners: Vec<(u16, OwnedFd)>) -> Self {
        Self { listeners, ..self }
    }

    /// Serves until it is dropped, and adds each connection to `connections`.
    pub(crate) async fn serve(&self, connections: &RefCell<Vec<Access>>) -> io::Error {
        let process = Arc::new(Process { exe: "checkjail-proxy".into(), ..Process::default() });
        let log = |connection: Connection| {
            connections.borrow_mut().push(connection.into_access(&process))
        };
        let serve = async |(port, socket): &(u16, OwnedFd)| match (
            *port,
            socket.try_clone().map(TcpListener::from),
        ) {
            (_, Err(error)) => error,
            (PROXY_PORT, Ok(listener)) => {
                proxy::serve(listener, &self.hosts, &self.upstream, &log).await
            }
            (port, Ok(listener)) => proxy::forward(listener, port, &log).await,
        };
        let mut servers: Vec<Pin<Box<_>>> =
            self.listeners.iter().map(|port| Box::pin(serve(port))).collect();
        let first_error = |context: &mut std::task::Context<'_>| {
            let mut polled = servers.iter_mut().map(|server| server.as_mut().poll(context));
            polled.find(Poll::is_ready).unwrap_or(Poll::Pending)
        };
        std::future::poll_fn(first_error).await
    }
}
