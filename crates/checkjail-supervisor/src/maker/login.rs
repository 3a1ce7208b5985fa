//! Carrying an agent's refreshed token out of its throw-away home.
//!
//! Many services accept a refresh token once, so losing the new one would log the user out.

use std::path::PathBuf;

use checkjail_model::RelPath;
use checkjail_sandbox::KeptHome;
use checkjail_tree::files::{self, Durability};

use crate::error::Result;
use crate::services::Services;

const LOGIN_LIMIT: usize = 1 << 20;

pub(super) fn keep_refreshed(services: &Services<'_>, home: &KeptHome) -> Result<()> {
    let Services { policy, state, recorder, .. } = services;
    let Some((agent, real_home)) = policy.agent.as_ref().zip(policy.host.home.as_ref()) else {
        return Ok(());
    };
    for login in &agent.preset.refreshed {
        // Only a login that the user has: a maker can't plant one.
        let Some(real) = policy.host.expand(login).and_then(|path| path.canonicalize().ok()) else {
            continue;
        };
        let written =
            RelPath::below(real_home, &real).and_then(|path| home.read(&path, LOGIN_LIMIT));
        let Some(new) = written.filter(|bytes| !bytes.is_empty()) else { continue };
        if files::read_untrusted(&real, LOGIN_LIMIT).is_ok_and(|old| old != new) {
            let kept: PathBuf = state.kept();
            files::make_private_folder(&kept)?;
            let name = format!(
                "{}-{}",
                recorder.head().seq,
                real.file_name().unwrap_or_default().display()
            );
            fs_err::copy(&real, kept.join(name))?;
            files::replace(&real, &new, Durability::Synced)?;
            let (name, kept) = (&agent.name, kept.display());
            recorder.notice(format!("{name} refreshed {login}; the old one is kept in {kept}"))?;
        }
    }
    Ok(())
}
