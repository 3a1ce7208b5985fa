//! What failing lines look like, and how much each kind tells.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

/// From least to most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// No failure, whatever words it holds.
    Noise,
    /// A word of failure in a line of no known form.
    Mention,
    /// Says that a file, a target or a run failed, but not why.
    Summary,
    /// An error, which a passing test may also have printed.
    Error,
    /// An error from a compiler, a linter or a shell.
    Diagnostic,
    /// Names a test that failed.
    Test,
    /// The runner's fullest line about a failed test.
    Verdict,
}

#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) rank: Rank,
    /// Whether the line opens the account of a cause, which belongs in the excerpt.
    pub(super) detail: bool,
    /// Matches from the start of a line, less its indentation.
    pattern: &'static str,
}

const fn line(rank: Rank, pattern: &'static str) -> Rule {
    Rule { rank, detail: false, pattern }
}

const fn detail(rank: Rank, pattern: &'static str) -> Rule {
    Rule { rank, detail: true, pattern }
}

/// The first rule that matches a line decides.
#[rustfmt::skip]
const RULES: &[Rule] = {
    use Rank::*;
    &[
        // Tests that didn't fail may have any name, and quoted source any text.
        line(Noise, r"(ok|OK|PASS(ED)?|SKIP(PED)?|XFAIL|--- (PASS|SKIP))\b|✓|✔|√|▶|# Subtest|=== [A-Z]+ "),
        line(Noise, r".* \.\.\. (ok$|ignored|skipped|expected failure)|\S+::.* (PASSED|SKIPPED|XFAIL)\b"),
        line(Noise, r"(not ok|✖).* # (?i:todo|skip)|(> )?\d* *\||● Console|std(out|err) \| "),
        line(Noise, r"(\S+ ){0,2}\[?(?i:\w*warn(ing)?|note|help|hint)[:\[\] ]|\d+:\d+ +warning "),

        // Totals, and failures of whole files, whose cause is on another line.
        detail(Summary, r"● Test suite failed to run|ERROR: \S+ \(unittest\.loader\."),
        line(Summary, r"(not ok \d+ -|✖|FAIL) +\S+\.[cm]?[jt]sx?( [(\[].*)?$|FAIL\t|FAIL(ED)?( \(.*\))?$"),
        line(Summary, r"✖ (\d+ problem|failing tests)|test result: FAILED|ImportError: Failed to import test"),
        line(Summary, r"g?make(\[\d+\])?: \*\*\* \[|npm (ERR!|error) |collect2: |ERROR \S+\.py$"),
        line(Summary, r"error: (could not compile|(doc)?test (run )?failed|\d+ targets? failed|aborting due)"),
        line(Summary, r"\[ERROR\] (COMPILATION ERROR|Failed to execute goal|Tests run: |Failures: *$|Errors: *$)"),

        // Maven
        line(Verdict, r"\[ERROR\] +[\w.$]+:\d+\S* "),
        line(Test, r"\[ERROR\] .*<<< (FAILURE|ERROR)!"),
        line(Diagnostic, r"\[ERROR\] \S+\.\w+:\[\d+,\d+\] "),
        // RSpec lists pending examples by number too, so its last lines are the ones to trust.
        line(Verdict, r"rspec '?\.?/\S+ # "),
        line(Noise, r"Pending: \(Failures listed here"),
        // Mocha, RSpec, PHPUnit and ExUnit number their failures.
        detail(Test, r"\d+\) \S"),
        // Bun, Deno, Gradle, Meson and dotnet
        line(Test, r"\(fail\) |.* \.\.\. FAILED \(|\S+ > .* FAILED$|\d+/\d+ .* FAIL +\d|Failed \S+ \["),
        // pytest
        line(Verdict, r"(FAILED|ERROR) \S+\.py(::| - )"),
        line(Test, r"\S+\.py::.* (FAILED|ERROR)\b"),
        detail(Diagnostic, r"E   +\S"),
        // unittest
        detail(Test, r"(FAIL|ERROR): \w+ \([\w.]+\)"),
        // cargo
        line(Test, r"test .* \.\.\. FAILED|\S+ --- FAILED$|(SIG[A-Z]+|TIMEOUT) \["),
        detail(Noise, r"---- .* stdout ----$"),
        detail(Error, r"thread '.*'.* (panicked at|has overflowed its stack)"),
        line(Diagnostic, r"error\[[\w-]+\]: "),
        // go
        detail(Verdict, r"panic: "),
        line(Test, r".*--- FAIL: "),
        // jest, vitest, mocha, node, and TAP from anywhere
        detail(Verdict, r"● |FAIL +\S+ > "),
        line(Test, r"not ok\b|(✖|✕|×|✗|✘|❌) "),
        // Shell scripts, nextest, googletest, ctest
        line(Test, r"(FAIL(ED|URE)?|\[ *FAIL(ED)? *\])[: ]+\S|(?i:fail(ed)?): +[^0\s]|.*\*\*\*Failed"),

        // Compilers and linters: gcc, go, mypy, flake8, tsc, eslint, ruff, shellcheck
        line(Diagnostic, r"\S+\.\w+:\d+:(\d+: | (fatal )?error\b| [A-Z]+\d+ )"),
        line(Diagnostic, r"\S+ (- )?error TS\d+|\d+:\d+ +error |[A-Z]{1,4}\d{3,4} (\[\*\] )?[A-Z`]|\^-*\^? SC\d+"),
        line(Diagnostic, r".*: undefined reference to |\S+ \*\*\* .*Stop\.$|Diff in \S+:\d+|(?i:would reformat): "),
        // Shells
        line(Diagnostic, r".*: command not found|\S+: (line )?\d+: .*(not found|(?i:syntax error)|unbound variable)"),

        // Exceptions and errors of any program. Node's TAP quotes them behind a `#`.
        line(Error, r"(# )?[\w.]*(Error|Exception)( \[\w+\])?(: |$)|Cannot find module "),
        line(Error, r"(\S+: )?\[?(?i:error|fatal( error)?)[:\]]|(ERROR|FATAL) |.*Assertion .* failed"),
        line(Error, r".*(No such file or directory|Permission denied|Read-only file system|Segmentation fault)"),

        line(Noise, r".*(?i:\b(0|no) (tests? )?(fail|error)|(fail(ed|ures)?|errors?)[:= ]+0\b)"),
        line(Summary, r".* FAIL(ED)?\b"),
        line(Mention, r"(.* )?(?i:fail(s|ed|ure)?|error|cannot|could not|not found|expected|timed out)([ :,.!]|$)"),
    ]
};

/// One pass of this over a block spares nearly all lines a look at the rules.
static ANY_RULE: LazyLock<Regex> = LazyLock::new(|| {
    let telling = RULES.iter().filter(|rule| rule.detail || rule.rank > Rank::Noise);
    let patterns: Vec<_> = telling.map(|rule| rule.pattern).collect();
    RegexBuilder::new(&format!(r"(?m)^[ \t]*(?:{})", patterns.join("|")))
        .unicode(false)
        .build()
        .expect("the rules are valid")
});

static EACH_RULE: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSetBuilder::new(RULES.iter().map(|rule| format!("^(?:{})", rule.pattern)))
        .unicode(false)
        .build()
        .expect("the rules are valid")
});

/// A position in the first line of `text` that is worth classifying.
pub(super) fn find(text: &[u8]) -> Option<usize> {
    ANY_RULE.shortest_match(text).map(|end| end - 1)
}

/// The rule for a line that has no white space around it.
pub(super) fn classify(text: &[u8]) -> Rule {
    let first = EACH_RULE.matches(text).into_iter().next();
    first.map_or(line(Rank::Noise, ""), |index| RULES[index])
}
