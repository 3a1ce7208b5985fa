//! The pieces of what `python -m unittest -v` prints.

use std::sync::LazyLock;

use regex::{Captures, Regex};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Announces a test. The first line of its docstring, if it has one, comes before the dots.
pub(super) static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^(?<description>[^ \n()]+ \([^ \n()]+\.[^ \n()]+\)(?:\n.*?)?",
        r"|(?:setUp|tearDown)Module \([^ \n()]+\)|Doctest: [^ \n]+) \.\.\. ",
    ))
});

/// Heads the traceback of a failure, after all the tests have run.
pub(super) static HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^={70}\n(?<kind>FAIL|ERROR|UNEXPECTED SUCCESS): "));

/// Ends a run.
pub(super) static FOOTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^-{70}\nRan (?<ran>[0-9]{1,9}) tests? in .*\n\n",
        r"(?<verdict>OK|FAILED|NO TESTS RAN)(?: \((?<totals>.*)\))?$",
    ))
});

/// The text before the first match, and each match with the text up to the next.
pub(super) fn split<'a>(
    pattern: &Regex,
    text: &'a str,
) -> (&'a str, impl Iterator<Item = (Captures<'a>, &'a str)>) {
    // Each search starts on a fresh slice, where `^` matches: before Python 3.11, a test whose
    // subtest failed leaves its line open, and the next test is announced on it.
    let cut = move |text: &'a str| match pattern.captures(text) {
        Some(found) => {
            let range = found.get_match().range();
            (&text[..range.start], Some((found, &text[range.end..])))
        }
        None => (text, None),
    };
    let (lead, mut next) = cut(text);
    let pieces = std::iter::from_fn(move || {
        let (found, rest) = next.take()?;
        let (body, following) = cut(rest);
        next = following;
        Some((found, body))
    });
    (lead, pieces)
}

/// What an announcement or heading is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Subject<'a> {
    Test {
        class: &'a str,
        method: &'a str,
    },
    /// A module that failed to load or skipped itself. The runner counts it as one test.
    Module(&'a str),
    /// `setUpClass` or the like, which the runner doesn't count.
    Fixture {
        owner: &'a str,
        method: &'a str,
    },
}

impl<'a> Subject<'a> {
    pub(super) fn parse(description: &'a str) -> Option<Self> {
        let doctest = description.lines().take(2).find_map(|line| line.strip_prefix("Doctest: "));
        if let Some(class) = doctest {
            return Some(Self::Test { class, method: "doctest" });
        }
        let (method, rest) = description.lines().next()?.split_once(" (")?;
        let (class, _) = rest.split_once(')')?;
        let class = without_method(class, method).unwrap_or(class);
        Some(match (class, method) {
            ("unittest.loader._FailedTest" | "unittest.loader.ModuleSkipped", _) => {
                Self::Module(method)
            }
            (_, "setUpClass" | "tearDownClass" | "setUpModule" | "tearDownModule") => {
                Self::Fixture { owner: class, method }
            }
            _ => Self::Test { class, method },
        })
    }
}

/// Since Python 3.11, the method is repeated after its class.
fn without_method<'a>(class: &'a str, method: &str) -> Option<&'a str> {
    class.strip_suffix(method)?.strip_suffix('.')
}

/// How a test ended. Tests print too, so of several words the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Word<'a> {
    /// Weaker than `Ok`, since a real failure also gets a traceback.
    Failed,
    Ok,
    Skipped(&'a str),
    ExpectedFailure,
    UnexpectedSuccess,
    Traceback(&'a str),
}

impl<'a> Word<'a> {
    /// The word in what follows an announcement.
    pub(super) fn after(description: &str, said: &'a str) -> Option<Self> {
        let is_old_style = description.split_once(" (").is_some_and(|(method, rest)| {
            rest.split_once(')').is_some_and(|(class, _)| without_method(class, method).is_none())
        });
        // Before Python 3.11, a skip in the next class's set-up follows with no name.
        if is_old_style && said.starts_with("ok\nskipped ") {
            return Some(Self::Ok);
        }
        said.lines().filter_map(Self::ending).max()
    }

    /// Output with no line end pushes the word along, so only the end of a line is telling.
    pub(super) fn ending(line: &'a str) -> Option<Self> {
        let skip = ["'", "\""].into_iter().find_map(|quote| {
            Some(line.strip_suffix(quote)?.split_once(&format!("skipped {quote}"))?.1)
        });
        let words = [
            ("ok", Self::Ok),
            ("FAIL", Self::Failed),
            ("ERROR", Self::Failed),
            ("expected failure", Self::ExpectedFailure),
            ("unexpected success", Self::UnexpectedSuccess),
        ];
        let plain = || words.into_iter().find(|(text, _)| line.ends_with(text));
        skip.map(Self::Skipped).or_else(|| Some(plain()?.1))
    }
}

/// The exception that ends a traceback: everything after its last frame.
pub(super) fn exception(traceback: &str) -> &str {
    let mut rest = traceback.split_once("-\n").map_or(traceback, |(_, rest)| rest);
    if let Some((_, frame)) = rest.rsplit_once("\n  File \"") {
        rest = frame;
        while let Some((_, next)) = rest.split_once('\n') {
            rest = next;
            if !rest.starts_with(' ') {
                break;
            }
        }
    }
    rest
}
