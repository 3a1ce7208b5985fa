//! An agent's throw-away home, and carrying its refreshed tokens out of it.
//!
//! Many services accept a refresh token once, so losing the new one would log the user out.

use std::ops::{Deref, DerefMut};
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
}

/// A jail that has an agent's home. However it ends, the tokens that were refreshed in it are kept.
pub(crate) struct AgentJail<'a> {
    /// `None` only while this is dropped.
    jail: Option<OpenJail>,
    home: &'a AgentHome<'a>,
    /// The user's logins as the jail found them.
    lent: Vec<Login<'a>>,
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
        Self { services, agent, kept: may_refresh.then(KeptHome::default) }
    }

    /// Has `open` build a jail with this home. It gets the user's logins as they are now, since a
    /// judge or the user may have refreshed one since the last jail.
    pub(crate) async fn open<'h>(
        &'h self,
        open: impl AsyncFnOnce(Option<&'h KeptHome>) -> Result<OpenJail>,
    ) -> Result<AgentJail<'h>> {
        let names = self.agent.into_iter().flat_map(|agent| &agent.preset.refreshed);
        let lent: Vec<Login<'a>> = names.filter_map(|name| self.find(name)).collect();
        if let Some(home) = &self.kept {
            lent.iter().try_for_each(|login| home.update(&login.in_home, &login.bytes))?;
        }
        Ok(AgentJail { jail: Some(open(self.kept.as_ref()).await?), home: self, lent })
    }

    /// Only a login that the user has, so that a jail can't plant one.
    fn find(&self, name: &'a str) -> Option<Login<'a>> {
        let host = &self.services.policy.host;
        let real: PathBuf = host.expand(name)?.canonicalize().ok()?;
        let in_home = RelPath::below(host.home.as_ref()?, &real)?;
        let bytes: Vec<u8> = files::read_untrusted(&real, LOGIN_LIMIT).ok()?;
        Some(Login { name, real, in_home, bytes })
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

impl Drop for AgentJail<'_> {
    fn drop(&mut self) {
        let Some((kept, jail)) = self.home.kept.as_ref().zip(self.jail.take()) else { return };
        // This waits until nothing runs there, and the next jail can have the same home.
        jail.close();
        for login in &self.lent {
            let written: Option<Vec<u8>> = kept.read(&login.in_home, LOGIN_LIMIT);
            if let Some(new) = written.filter(|new| !new.is_empty() && *new != login.bytes)
                && let Err(error) = self.home.copy_back(login, &new)
            {
                let name: &str = login.name;
                // A journal that can't be written fails the next event, too.
                let _ = self.home.services.recorder.notice(format!(
                    "the agent refreshed {name}, but the new token may be lost, so you may have to log in again: {error}"
                ));
            }
        }
    }
}

impl Deref for AgentJail<'_> {
    type Target = OpenJail;

    fn deref(&self) -> &OpenJail {
        self.jail.as_ref().expect("it is open until it is dropped")
    }
}

impl DerefMut for AgentJail<'_> {
    fn deref_mut(&mut self) -> &mut OpenJail {
        self.jail.as_mut().expect("it is open until it is dropped")
    }
}
