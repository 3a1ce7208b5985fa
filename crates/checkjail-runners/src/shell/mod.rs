//! Reads a gate's shell command without running it.
//!
//! What only a running shell could know, such as the value of `$SCRIPT`, is left out.

mod call;
mod lex;
mod purpose;
mod scripts;
mod status;
mod syntax;
mod walk;

pub(crate) use call::Call;
pub use status::{UnclearStatus, shell_argv};
pub use syntax::SyntaxError;
pub(crate) use walk::{calls, calls_in, steps};

#[rustfmt::skip]
const BUILTINS: &[&str] = &[
    ".", ":", "[", "[[", "alias", "bg", "break", "builtin", "cd", "command", "continue", "declare",
    "echo", "eval", "exec", "exit", "export", "false", "fg", "for", "function", "getopts", "hash",
    "jobs", "kill", "let", "local", "mapfile", "popd", "printf", "pushd", "pwd", "read",
    "readonly", "return", "select", "set", "shift", "shopt", "source", "test", "time", "times",
    "trap", "true", "type", "typeset", "ulimit", "umask", "unalias", "unset", "wait",
];

/// The files that `command` executes, and never their arguments.
///
/// Paths are as written; after a `cd` they start at the workspace root. A program that is named
/// by its path counts, so the list may hold one that is absolute or that the gate builds first.
pub fn scripts_of(command: &str) -> Vec<String> {
    unique(calls(command).iter().flat_map(Call::scripts))
}

/// The programs that `command` looks up on `PATH`.
///
/// Those that a wrapper such as `uv run` finds, and those after `PATH` is set or a file is
/// sourced, are left out: they needn't be on the `PATH` that the gate starts with.
pub fn programs_of(command: &str) -> Vec<String> {
    let words = calls(command).into_iter().flat_map(|call| call.on_path);
    let names = words.filter(|word| !word.expands).map(|word| word.text);
    unique(names.filter(|name| is_program_name(name) && !BUILTINS.contains(&name.as_str())))
}

fn is_program_name(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric) && !word.contains('/')
}

/// Keeps the first of equal items.
pub(crate) fn unique(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// `text` as one shell word.
pub(crate) fn quote(text: &str) -> String {
    // Quoting fails only on NUL, which no shell word can hold.
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
