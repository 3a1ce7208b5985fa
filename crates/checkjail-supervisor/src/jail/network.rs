//! `network = [...]`: the jail has only its own loopback, where the supervisor serves a proxy and
//! forwards ports.

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use checkjail_model::{Access, Decision, Door, Op, Process, Role, Tier, text};
use checkjail_policy::Blueprint;
use checkjail_sandbox::jail::Obstacle;
use checkjail_sandbox::proxy::{Connection, Upstream};

use super::Room;
use crate::session::Session;
use crate::{Error, Result};

/// Above the kernel's ephemeral ports, and no service's usual one.
const PROXY_PORT: u16 = 63128;

impl Room {
    pub(super) fn ports(&self) -> io::Result<Vec<(u16, TcpListener)>> {
        let port = |(door, socket): &(Door, std::os::fd::OwnedFd)| match door {
            Door::Port(port) => Some(socket.try_clone().map(|socket| (*port, socket.into()))),
            Door::Socket(_) => None,
        };
        self.doors.iter().filter_map(port).collect()
    }
}

impl Session<'_> {
    /// Landlock filters TCP by port alone, so without a network namespace a list can't be kept.
    pub(crate) fn insist_on_tier_for_hosts(&self, role: Role, tier: Tier) -> Result<()> {
        let hosts = &self.policy.role(role).hosts;
        if tier == Tier::Full || hosts.is_empty() {
            return Ok(());
        }
        Err(Error::Jail(checkjail_sandbox::jail::Error {
            obstacle: Obstacle::Namespaces,
            cause: format!(
                "tier landlock can't keep the {role} to a list of hosts ({})",
                text::some_of(hosts, 3)
            ),
            fix: Some(format!(
                "Set `network = \"on\"` under [{role}] to allow every host, or see `checkjail doctor` for how to get tier full."
            )),
        }))
    }

    pub(super) fn open_ports(&self, role: Role, blueprint: &mut Blueprint) {
        let hosts = &self.policy.role(role).hosts;
        if hosts.is_empty() {
            return;
        }
        let mut ports: Vec<u16> =
            hosts.iter().filter_map(|host| host.forwarded_port()).chain([PROXY_PORT]).collect();
        ports.sort_unstable();
        ports.dedup();
        blueprint.plan.doors.extend(ports.into_iter().map(Door::Port));
        checkjail_sandbox::proxy::client_env(PROXY_PORT)
            .into_iter()
            .for_each(|(name, value)| blueprint.env.set(name, value));
    }

    /// Serves until it is dropped, and adds each connection to `connections`.
    pub(super) async fn serve_ports(
        &self,
        role: Role,
        ports: Vec<(u16, TcpListener)>,
        connections: &RefCell<Vec<Access>>,
    ) -> Error {
        let variable = |name: &str| {
            self.policy
                .host
                .var(name)
                .filter(|_| !ports.is_empty())
                .map(|value| value.to_string_lossy().into_owned())
        };
        let upstream = match Upstream::from_env(variable) {
            Ok(upstream) => upstream,
            Err(error) => return Error::Refused(error.to_string()),
        };
        let process = Arc::new(Process { exe: "checkjail-proxy".into(), ..Process::default() });
        let log = |Connection { target, refused }: Connection| {
            let decision = Decision::allow_if(refused.is_none());
            connections.borrow_mut().push(Access {
                process: Arc::clone(&process),
                op: Op::Connect,
                path: target.into(),
                to: None,
                decision,
            });
        };
        let serve = async |(port, listener): (u16, TcpListener)| match port {
            PROXY_PORT => {
                checkjail_sandbox::proxy::serve(
                    listener,
                    &self.policy.role(role).hosts,
                    &upstream,
                    &log,
                )
                .await
            }
            _ => checkjail_sandbox::proxy::forward(listener, port, &log).await,
        };
        let mut servers: Vec<Pin<Box<_>>> =
            ports.into_iter().map(|port| Box::pin(serve(port))).collect();
        let first_error = |context: &mut std::task::Context<'_>| {
            servers
                .iter_mut()
                .map(|server| server.as_mut().poll(context))
                .find(Poll::is_ready)
                .unwrap_or(Poll::Pending)
        };
        std::future::poll_fn(first_error).await.into()
    }
}
