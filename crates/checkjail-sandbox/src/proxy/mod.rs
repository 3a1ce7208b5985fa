//! A jail's only way to the hosts that it may reach: an HTTP proxy and plain TCP forwards.
//!
//! The listeners are bound in the jail's network namespace, and connections are made from the
//! host's. Nothing is spawned, so dropping [`serve`] or [`forward`] ends its connections.

mod accept;
mod dial;
mod exchange;
mod forward;
pub(crate) mod gateway;
mod route;
mod serve;
mod upstream;

use std::sync::Arc;

use checkjail_model::{Access, Decision, Op, Process};

pub use forward::forward;
pub use serve::serve;
pub use upstream::Upstream;

/// One attempt to reach a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Connection {
    /// `host:port`.
    pub target: String,
    /// Why it was refused. A host that is allowed but down was not refused.
    pub refused: Option<String>,
}

impl Connection {
    /// For the audit, as if `process` had made it.
    pub(crate) fn into_access(self, process: &Arc<Process>) -> Access {
        let (process, decision) = (Arc::clone(process), Decision::allow_if(self.refused.is_none()));
        Access { process, op: Op::Connect, path: self.target.into(), to: None, decision }
    }
}

/// A setting that can't be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A proxy variable. Its value is left out, since it may hold a password.
    #[error("${variable} can't be used by checkjail's own proxy: {why}")]
    Upstream {
        /// Its name.
        variable: String,
        /// What is wrong.
        why: String,
    },
}

/// The variables that send a jail's programs to the proxy on `port` of its loopback.
pub fn client_env(port: u16) -> Vec<(&'static str, String)> {
    let url = format!("http://127.0.0.1:{port}");
    let proxies =
        ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let mut env = Vec::from(proxies.map(|name| (name, url.clone())));
    // The jail's own test servers, and the forwarded ports, are on its own loopback.
    env.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1".into())));
    // Node's `fetch` and `http` ignore all of the above without this.
    env.push(("NODE_USE_ENV_PROXY", "1".into()));
    env
}
