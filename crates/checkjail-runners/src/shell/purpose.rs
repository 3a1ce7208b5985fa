//! What a command is for, as far as its name shows.

use super::call::{Call, file_name};
use super::calls;
use super::scripts::{inline_script, script_file};
use super::syntax::{Chain, Command, Kind, Pipeline};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It only prints.
    Print,
    /// It sets or tidies something, and its status says nothing of the work.
    Housekeeping,
    /// It prepares later commands, which a failure would mislead.
    Prepare,
    /// It leaves the script, the function or the loop.
    Jump,
    /// Its status answers a question.
    Probe,
    /// Like a probe, but it also prints what it finds.
    Search,
    /// It passes text on, and is content to be cut off by its reader.
    Filter,
    /// It runs tests.
    Test,
    Other,
}

#[rustfmt::skip]
const NAMES: &[(Purpose, &[&str])] = &[
    (Purpose::Print, &["echo", "printf"]),
    (Purpose::Housekeeping, &[
        ":", "true", "export", "local", "readonly", "declare", "set", "unset", "shift", "trap",
        "umask", "sleep", "kill", "pkill", "killall", "rm", "rmdir", "mkdir",
    ]),
    (Purpose::Prepare, &[".", "source", "cd", "cp", "mv", "ln", "touch", "chmod"]),
    (Purpose::Jump, &["exit", "return", "break", "continue"]),
    (Purpose::Probe, &["[", "[[", "((", "test", "which", "type", "hash", "pgrep", "read"]),
    (Purpose::Search, &["grep", "egrep", "fgrep", "rg"]),
    (Purpose::Filter, &[
        "yes", "seq", "cat", "ls", "head", "tail", "tee", "sed", "tr", "cut", "sort", "uniq", "wc",
        "od", "base64",
    ]),
    (Purpose::Test, &["jest", "mocha", "ava", "tox", "nox", "bats", "prove", "phpunit", "rspec"]),
];

impl Call {
    pub(super) fn purpose(&self) -> Purpose {
        if let Some(script) = inline_script(self).filter(|script| !script.expands) {
            let mut inner = calls(&script.text);
            inner.retain(|call| inline_script(call).is_none());
            if any_runs_tests(&inner) {
                return Purpose::Test;
            } else if !inner.is_empty() && all_are(&inner, &[Purpose::Housekeeping]) {
                return Purpose::Housekeeping;
            }
        }
        let named = NAMES.iter().find(|(_, names)| names.contains(&self.tool()));
        let script = script_file(self).unwrap_or(&self.program.text);
        let is_test_task = |word: &str| {
            ["test", "tests", "--test", "nextest", "check"].contains(&word)
                || word.starts_with("test:")
        };
        match named {
            Some((purpose, _)) => *purpose,
            None if self.tool() == "command" && self.has("-v") => Purpose::Probe,
            None if [self.tool(), file_name(script)].iter().any(|name| name.contains("test"))
                || (script.contains("test") && !script.starts_with('/'))
                || self.arguments().any(is_test_task) =>
            {
                Purpose::Test
            }
            None => Purpose::Other,
        }
    }

    /// Whether its name or its script's shows that it runs tests.
    pub(crate) fn runs_tests(&self) -> bool {
        self.purpose() == Purpose::Test
    }
}

/// Whether each of `calls` has one of these purposes.
pub(super) fn all_are(calls: &[Call], purposes: &[Purpose]) -> bool {
    calls.iter().all(|call| purposes.contains(&call.purpose()))
}

pub(super) fn any_runs_tests(calls: &[Call]) -> bool {
    calls.iter().any(Call::runs_tests)
}

impl Command {
    /// Whether it can end with a status that says something of the work.
    fn may_fail(&self) -> bool {
        match &self.kind {
            Kind::Simple => match self.call() {
                Some(call) => !matches!(call.purpose(), Purpose::Print | Purpose::Housekeeping),
                None => self.substitutions().next().is_some(),
            },
            Kind::Function { .. } => false,
            Kind::Choice { branches, .. } => branches.iter().flatten().any(Chain::may_fail),
            Kind::Group(body) | Kind::Subshell(body) | Kind::Loop { body, .. } => {
                body.iter().any(Chain::may_fail)
            }
        }
    }
}

impl Pipeline {
    fn may_fail(&self) -> bool {
        self.is_negated || self.stages.last().is_some_and(Command::may_fail)
    }
}

impl Chain {
    /// What stands before the last `||` has been answered for.
    pub(super) fn may_fail(&self) -> bool {
        let last = self.pipelines.iter().rposition(|pipeline| pipeline.is_fallback);
        self.pipelines[last.unwrap_or(0)..].iter().any(Pipeline::may_fail)
    }
}
