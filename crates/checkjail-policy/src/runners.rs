//! The user's runners, and what they can do with a gate.

use checkjail_runners::{Catalog, Chosen, Reach};

use crate::{Error, GateSpec, Host, Policy, Result};

/// The built-in runners, and those in the user's own folder of them.
pub fn load_runners(host: &Host) -> Result<Catalog> {
    let config =
        host.expand("$XDG_CONFIG_HOME").or(host.expand("~/.config")).unwrap_or("/etc".into());
    Catalog::load(&config.join("checkjail/runners")).map_err(|error| Error(error.to_string()))
}

impl Policy {
    /// The gate, narrowed to the chosen tests and few others, if its runner's file says how.
    pub fn choosing(&self, spec: &GateSpec, chosen: Chosen<'_>) -> Option<GateSpec> {
        let reach = Reach::of(&self.workspace, &[&spec.gate.run]).ok()?;
        spec.running(load_runners(&self.host).ok()?.choosing(&spec.gate.run, &reach, chosen)?)
    }
}
