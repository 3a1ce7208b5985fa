//! An agent's throw-away home, and carrying its refreshed tokens out of it.
//!
//! Many services accept a refresh token once, so losing the new one would log the user out.

use std::cell::RefCell;
use std::path::PathBuf;

use checkjail_model::RelPath;
use checkjail_policy::Chosen;
use checkjail_sandbox::{KeptHome, OpenJail};
use checkjail_tree::files::{self, Durability};

use crate::error::Result;
use crate::services::Services;

const LOGIN_LIMIT: usize = 1 << 20;

/// The home of the jails in which one agent runs, one at a time.
pub(crate) struct AgentHome<'a> {
    services: &'a Services<'a>,
    agent: Option<&'a Chosen>,
    /// Without it, the home goes with each jail.
    kept: Option<KeptHome>,
    /// The user's logins as the open jail found them.
    lent: RefCell<Vec<Login<'a>>>,
}

/// A file in which the agent stores a token that it may refresh.
struct Login<'a> {
    /// As the preset spells it.
    name: &'a str,
    real: PathBuf,
    in_home: RelPath,
    bytes: Vec<u8>,
}

impl<'a> AgentHome<'a> {
    /// A home that lasts from one jail to the next.
    pub(crate) fn lasting(services: &'a Services<'a>, agent: Option<&'a Chosen>) -> Self {
        Self { kept: Some(KeptHome::default()), ..Self::for_one_jail(services, agent) }
    }

    /// A home that outlasts its jail only if a token may have to be taken from it.
    pub(crate) fn for_one_jail(services: &'a Services<'a>, agent: Option<&'a Chosen>) -> Self {
        let may_refresh = agent.is_some_and(|agent| !agent.preset.refreshed.is_empty());
        Self { services, agent, kept: may_refresh.then(KeptHome::default), lent: Vec::new().into() }
    }

    /// The home for the next jail's request. It has the user's logins as they are now, since a
    /// judge or the user may have refreshed one since the last jail.
    pub(crate) fn lend(&self) -> Result<Option<&KeptHome>> {
        let Some(home) = &self.kept else { return Ok(None) };
        let names = self.agent.into_iter().flat_map(|agent| &agent.preset.refreshed);
        let logins: Vec<Login<'a>> = names.filter_map(|name| self.find(name)).collect();
        for login in &logins {
            home.update(&login.in_home, &login.bytes)?;
        }
        self.lent.replace(logins);
        Ok(Some(home))
    }

    /// Only a login that the user has, so that a jail can't plant one.
    fn find(&self, name: &'a str) -> Option<Login<'a>> {
        let host = &self.services.policy.host;
        let real: PathBuf = host.expand(name)?.canonicalize().ok()?;
        let in_home = RelPath::below(host.home.as_ref()?, &real)?;
        let bytes: Vec<u8> = files::read_untrusted(&real, LOGIN_LIMIT).ok()?;
        Some(Login { name, real, in_home, bytes })
    }

    /// Ends a jail so that the next can have the same home, and keeps the tokens that it refreshed.
    pub(crate) fn close(&self, jail: OpenJail) -> Result<()> {
        let Some(home) = &self.kept else { return Ok(()) };
        jail.close();
        for login in self.lent.take() {
            let written: Option<Vec<u8>> = home.read(&login.in_home, LOGIN_LIMIT);
            if let Some(new) = written.filter(|new| !new.is_empty() && *new != login.bytes) {
                self.copy_back(&login, &new)?;
            }
        }
        Ok(())
    }

    fn copy_back(&self, Login { name, real, .. }: &Login<'_>, new: &[u8]) -> Result<()> {
        let Services { state, recorder, .. } = self.services;
        // The user has logged out meanwhile, or this file goes by two names and is done.
        if !files::read_untrusted(real, LOGIN_LIMIT).is_ok_and(|old| old != new) {
            return Ok(());
        }
        let kept: PathBuf = state.kept();
        files::make_private_folder(&kept)?;
        let file_name = real.file_name().unwrap_or_default().display();
        fs_err::copy(real, kept.join(format!("{}-{file_name}", recorder.head().seq)))?;
        files::replace(real, new, Durability::Synced)?;
        let kept = kept.display();
        Ok(recorder.notice(format!("the agent refreshed {name}; the old one is kept in {kept}"))?)
    }
}
