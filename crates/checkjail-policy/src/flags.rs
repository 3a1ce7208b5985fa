//! What the command line adds to `checkjail.toml`.

use checkjail_model::{Audit, OsText, Role};
use serde::{Deserialize, Serialize};

/// A run stores these, so that it can be resumed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    /// `--config`, as an absolute path.
    pub config: Option<OsText>,
    /// `--protect`.
    pub protect: Vec<String>,
    /// `--gate`.
    pub gates: Vec<String>,
    /// `--guard`.
    pub guards: Vec<String>,
    /// `--task`.
    pub task: Option<String>,
    /// `--task-file`, as an absolute path.
    pub task_file: Option<OsText>,
    /// The maker, or the command of an `exec`.
    pub command: Vec<OsText>,
    /// `--as`: the role that runs that command, unless it is the maker.
    pub role: Option<Role>,
    /// `--agent`.
    pub agent: Option<String>,
    /// `--model`.
    pub model: Option<String>,
    /// `--cost`.
    pub cost_usd: Option<f64>,
    /// `--commit`.
    pub commit: bool,
    /// `--laps`.
    pub laps: Option<u32>,
    /// `--escalate-after`.
    pub escalate_after: Option<u32>,
    /// `--time`.
    pub time_ms: Option<u64>,
    /// `--no-audit` or `--audit-reads`.
    pub audit: Option<Audit>,
    /// `--key`, as an absolute path.
    pub key: Option<OsText>,
    /// `--allow-green`.
    pub allow_green: bool,
    /// `--require-holdout`.
    pub require_holdout: bool,
}
