//! Recognising that an agent's own sandbox failed to start inside the jail.

use crate::catalog;

/// Each is a set of words that stand on one line.
const SIGNS: &[&[&str]] = &[
    &["bwrap: ", "namespace"],
    &["bwrap: ", "Operation not permitted"],
    &["bwrap: ", "Permission denied"],
    &["unshare: ", "Operation not permitted"],
    &["sandbox error: ", "seccomp"],
    &["sandbox error: ", "Landlock"],
    &["Missing sandbox command"],
    &["Sandbox image", "missing"],
];

/// Advice, if `program` is a built-in agent and `output` shows its sandbox failing.
pub fn own_sandbox_hint(program: &str, output: &str) -> Option<String> {
    let is_sign = |line: &str| SIGNS.iter().any(|sign| sign.iter().all(|word| line.contains(word)));
    if !output.lines().any(is_sign) {
        return None;
    }
    let program = program.rsplit('/').next()?;
    let flag = catalog::built_in(catalog::name_of(program)?)?.ok()?.no_sandbox_flag?;
    Some(format!("{program}'s own sandbox can't start inside the jail; turn it off with {flag}"))
}
