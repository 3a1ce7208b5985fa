//! Carrying an agent's refreshed token out of its throw-away home.
//!
//! Many services accept a refresh token once, so losing the new one would log the user out.

use std::path::{Path, PathBuf};

use checkjail_model::RelPath;
use checkjail_tree::Tree;
use checkjail_tree::files::{self, Durability};

use super::Desk;
use crate::Result;
use crate::session::Session;

const LOGIN_LIMIT: usize = 1 << 20;

impl Session<'_> {
    pub(crate) fn keep_refreshed_logins(&self, desk: &Desk) -> Result<()> {
        let (Some(agent), Some(store)) =
            (&self.policy.agent, desk.home.as_ref().and_then(|home| home.get()))
        else {
            return Ok(());
        };
        for login in &agent.preset.refreshed {
            // Only a login that the user has: a maker can't plant one.
            let Some(real) =
                self.policy.host.expand(login).and_then(|path| path.canonicalize().ok())
            else {
                continue;
            };
            let Some(new) = self.written_in_home(store, &real) else { continue };
            if files::read_untrusted(&real, LOGIN_LIMIT).is_ok_and(|old| old != new) {
                let kept: PathBuf = self.state.kept();
                files::make_private_folder(&kept)?;
                let name = format!(
                    "{}-{}",
                    self.recorder.head().map_or(0, |(_, head)| head.seq),
                    real.file_name().unwrap_or_default().display()
                );
                fs_err::copy(&real, kept.join(name))?;
                files::replace(&real, &new, Durability::Synced)?;
                self.recorder.notice(format!(
                    "{} refreshed {login}; the old one is kept in {}",
                    agent.name,
                    kept.display()
                ))?;
            }
        }
        Ok(())
    }

    /// The store of a layer has the file under `upper`, that of a borrowed home under `links`.
    fn written_in_home(&self, store: &Path, real: &Path) -> Option<Vec<u8>> {
        let in_home = RelPath::below(self.policy.host.home.as_ref()?, real)?;
        let read = |part: &str| {
            Tree::open(&store.join(part)).and_then(|home| home.read(&in_home, LOGIN_LIMIT)).ok()
        };
        read("upper").or_else(|| read("links")).filter(|bytes| !bytes.is_empty())
    }
}
