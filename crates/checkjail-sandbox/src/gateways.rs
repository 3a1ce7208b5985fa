//! The gateways of one jail: which it gets, and what its variables say in place of the keys.

use std::cell::RefCell;
use std::io;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::sync::Arc;

use checkjail_model::hosts::{Host, Target};
use checkjail_model::{Access, Api, Door, OsText, Process, Role};
use checkjail_policy::{Environment, GatewaySpec, Policy};
use futures_util::future::select_all;

use crate::error::{Error, Result};
use crate::plan::{Additions, names_own_base_url};
use crate::proxy::gateway::{Gateway, Key, Meter, Observers};
use crate::proxy::{Connection, Upstream};

/// The program that the audit gives for its calls.
pub(crate) const GATEWAY: &str = "checkjail-gateway";

/// A shorter key is a word such as `none`, which other variables hold for other reasons.
const SHORTEST_SECRET: usize = 12;

#[derive(Default)]
pub(crate) struct Gateways {
    /// Each with the variables that take its URL.
    gateways: Vec<(Gateway, Vec<String>)>,
    listeners: Vec<TcpListener>,
    /// Why an agent holds its own key after all.
    pub(crate) notice: Option<String>,
}

impl Gateways {
    /// Asks for a door, on any port, for each gateway that the role gets.
    pub(crate) fn plan(
        policy: &Policy,
        role: Role,
        words: &[OsText],
        additions: &mut Additions,
    ) -> Result<Self> {
        let mut planned = Self::default();
        for spec @ GatewaySpec { api, is_asked_for, .. } in &policy.role(role).gateways {
            let env: Environment = policy.environment(role);
            let keys: Vec<Key> = keys(*api, &env)?;
            // An agent with no key has a login.
            if !is_asked_for && keys.iter().all(|key| key.real.is_none()) {
                continue;
            }
            if !is_asked_for && names_own_base_url(policy, role, words) {
                planned.notice = Some(format!(
                    "the {role} holds its API key, since its settings or arguments give a base URL \
                     that would pass the gateway by; give that in {} instead",
                    spec.url_variables[0]
                ));
                continue;
            }
            planned.gateways.push(connect(policy, spec, &env, keys)?);
            additions.doors.push(Door::Port(0));
        }
        Ok(planned)
    }

    /// Whether this variable will lead to a gateway, and no longer to where the user pointed it.
    pub(crate) fn replaces(&self, variable: &str) -> bool {
        self.gateways.iter().flat_map(|(_, variables)| variables).any(|it| it == variable)
    }

    /// Takes on the sockets that the jail made, and points its variables at them.
    pub(crate) fn open(&mut self, doors: Vec<OwnedFd>, env: &mut Environment) -> io::Result<()> {
        self.listeners = doors.into_iter().map(TcpListener::from).collect();
        for ((gateway, variables), listener) in self.gateways.iter().zip(&self.listeners) {
            let url: String = gateway.url(listener.local_addr()?.port());
            variables.iter().for_each(|variable| env.set(variable, &url));
            gateway.keys().iter().for_each(|key| swap_for_dummy(key, env));
        }
        let bypassed = variable(env, "no_proxy").or(variable(env, "NO_PROXY")).unwrap_or_default();
        if !self.gateways.is_empty()
            && !bypassed.split(',').any(|it| ["*", "127.0.0.1"].contains(&it))
        {
            // The user's proxy can't reach the jail's loopback.
            for name in ["no_proxy", "NO_PROXY"] {
                env.set(name, &bypassed);
                env.append(name, ",", "127.0.0.1");
            }
        }
        Ok(())
    }

    /// Serves until it is dropped, and adds each call to `connections`.
    pub(crate) async fn serve(
        &self,
        meter: &Rc<Meter>,
        connections: &RefCell<Vec<Access>>,
    ) -> io::Error {
        if self.gateways.is_empty() {
            return std::future::pending().await;
        }
        let process = Arc::new(Process { exe: GATEWAY.into(), ..Process::default() });
        let log = |connection: Connection| {
            connections.borrow_mut().push(connection.into_access(&process))
        };
        let observers = &Observers { meter, log: &log };
        let serve = async |gateway: &Gateway, listener: &TcpListener| match listener.try_clone() {
            Ok(listener) => gateway.serve(listener, observers).await,
            Err(error) => error,
        };
        let pairs = self.gateways.iter().zip(&self.listeners);
        select_all(pairs.map(|((gateway, _), listener)| Box::pin(serve(gateway, listener)))).await.0
    }
}

fn variable(env: &Environment, name: &str) -> Option<String> {
    Some(env.get(name)?.to_str()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A dummy for each key that is set. Client libraries want one even for a model that doesn't.
fn keys(api: Api, env: &Environment) -> io::Result<Vec<Key>> {
    let names: &[&'static str] = api.key_variables();
    let mut found: Vec<(&'static str, Option<String>)> =
        names.iter().filter_map(|name| Some((*name, Some(variable(env, name)?)))).collect();
    if found.is_empty() {
        found.push((names[0], None));
    }
    let with_dummy = |(variable, real)| {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
        let dummy = format!("checkjail-dummy-{:032x}", u128::from_ne_bytes(bytes));
        Ok(Key { variable, dummy, real })
    };
    found.into_iter().map(with_dummy).collect()
}

/// The gateway to where the role's variables lead, and the variables that are to name it.
fn connect(
    policy: &Policy,
    GatewaySpec { api, url_variables, default_url, .. }: &GatewaySpec,
    env: &Environment,
    keys: Vec<Key>,
) -> Result<(Gateway, Vec<String>)> {
    let refusal = |why: String| Error::Gateway { api: *api, why };
    // An agent's own library may prefer one of the usual variables to the one in its manual.
    let usual = api.url_variables().iter().filter(|name| env.get(name).is_some());
    let names: Vec<String> =
        url_variables.iter().cloned().chain(usual.map(|it| (*it).into())).collect();
    let given = names.iter().find_map(|name| Some((name, variable(env, name)?)));
    if given.is_none() && keys.iter().all(|key| key.real.is_none()) {
        return Err(refusal(format!("neither {} nor {} is set", keys[0].variable, names[0])));
    }
    let default_url: &str = default_url.as_deref().unwrap_or(api.usual_url());
    let (name, base) = given.unwrap_or((&names[0], default_url.into()));

    let of_user = |name: &str| Some(policy.host.var(name)?.to_string_lossy().into_owned());
    let is_local = Target::of_url(&base).is_some_and(|target| target.host == Host::Loopback);
    let proxies = Upstream::from_env(|name| of_user(name).filter(|_| !is_local));
    let proxies: Upstream = proxies.map_err(|error| refusal(error.to_string()))?;
    let roots = ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"].into_iter().filter_map(of_user);
    let gateway = Gateway::new(*api, &base, keys, proxies, roots.collect()).ok_or_else(|| {
        refusal(format!("{name} must be an http:// or https:// URL with no login or query"))
    })?;
    Ok((gateway, names))
}

/// Also under any other name that the user keeps the key.
fn swap_for_dummy(Key { variable, dummy, real }: &Key, env: &mut Environment) {
    if let Some(real) = real.as_ref().filter(|real| real.len() >= SHORTEST_SECRET) {
        for (name, value) in env.pairs() {
            if let Some(value) = value.to_str().filter(|value| value.contains(real)) {
                env.set(name.as_os_str(), value.replace(real, dummy));
            }
        }
    }
    env.set(variable, dummy);
}
