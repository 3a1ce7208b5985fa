//! `checkjail hook install`.

use std::path::PathBuf;

use checkjail_agents::Agent;
use checkjail_model::OsText;
use checkjail_policy::{Flags, Host, Policy};
use checkjail_tree::files;

use super::seal::{Sealed, seal};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::recorder::Observer;
use crate::refusal::Refusal;

/// Claude Code saves a person's answers to its prompts here, so outside a jail it changes all day.
const OWN_SETTINGS: &str = "!.claude/settings.local.json";

/// The result of `checkjail hook install`.
pub struct Installation {
    /// The agent's settings, relative to the workspace.
    pub file: String,
    /// Where their former text is kept, if they had one and it changed.
    pub copy: Option<OsText>,
    /// What the agent still needs from a person.
    pub advice: Option<String>,
    /// The seal that the hook will hold the work to.
    pub sealed: Sealed,
}

/// An agent's preset.
pub fn agent(name: &str) -> Result<Agent> {
    // No workspace is entered for this: inside a jail there is no state to reach.
    let host = Host {
        env: std::env::vars_os().collect(),
        home: std::env::var_os("HOME").map(Into::into),
        state: PathBuf::new(),
    };
    Ok(checkjail_policy::load_agent(name, &host)?)
}

/// Merges a stop hook that runs `command` into the agent's settings, and seals.
pub async fn install_hook(
    context: &Context,
    name: &str,
    command: &str,
    mut flags: Flags,
    observer: &dyn Observer,
) -> Result<Installation> {
    let agent = checkjail_policy::load_agent(name, &context.host)?;
    let hook = agent.hook().ok_or_else(|| Refusal::NoStopHook(name.into()))?;
    if Policy::load(&context.workspace, context.host.clone(), flags.clone())?.gates.is_empty() {
        return Err(Refusal::NoGateForHook.into());
    }
    let path: PathBuf = context.workspace.join(hook.settings_file());
    let old = files::if_present(fs_err::read_to_string(&path))?;
    let new = hook.install(old.as_deref(), command).map_err(Error::invalid)?;
    let mut copy: Option<OsText> = None;
    if old.as_ref() != Some(&new) {
        if let Some(old) = old {
            let kept = context.state.kept().join(hook.settings_file());
            files::make_private_folder(kept.parent().unwrap_or(&kept))?;
            fs_err::write(&kept, old)?;
            copy = Some(kept.into());
        }
        fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
        fs_err::write(&path, new)?;
    }
    flags.protect.extend([hook.settings_file().into(), OWN_SETTINGS.into()]);
    let sealed = seal(context, flags, observer).await?;
    Ok(Installation {
        file: hook.settings_file().into(),
        copy,
        advice: hook.advice().map(Into::into),
        sealed,
    })
}
