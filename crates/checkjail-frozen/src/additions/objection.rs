//! The reasons why a draft needs review.

/// How much of a name or a statement is quoted.
const QUOTED_CHARS: usize = 60;

/// Each reads as a phrase after the file's name. A number is a line of the draft.
#[derive(Debug, thiserror::Error)]
pub(super) enum Objection {
    #[error("line {0} changes or removes a sealed test")]
    Changes(usize),
    #[error("changes or removes the sealed entry `{0}`")]
    ChangesEntry(Quote),
    #[error("no longer imports `{0}` as it did")]
    DropsImport(Quote),
    #[error("line {0} redefines `{1}`")]
    Redefines(usize, Quote),
    #[error("line {0} adds `{1}`, which can apply to sealed tests")]
    Applies(usize, Quote),
    #[error("line {0} can skip or end sealed tests, with `{1}`")]
    Stops(usize, Quote),
    #[error("line {0} patches `{1}`, which sealed tests may use")]
    Patches(usize, Quote),
    #[error("line {0} runs `{1}` ahead of sealed tests")]
    Runs(usize, Quote),
    #[error("line {0} adds code where a sealed test expects a failure")]
    Caught(usize),
    #[error("line {0} can hide the status of the sealed command before it")]
    HidesStatus(usize),
    #[error("line {0} reads the code in place of running it")]
    Looks(usize),
    #[error("line {0} joins or wraps sealed lines")]
    Wraps(usize),
    #[error("can shadow the module `{0}`")]
    Shadows(Quote),
    #[error("is a kind of file that test runners load automatically")]
    Loaded,
    #[error("seems to list tests to skip or failures to allow")]
    ListsExcuses,
    #[error("line {0} doesn't parse")]
    Unparsed(usize),
    #[error("doesn't parse")]
    Unreadable,
    #[error("is not UTF-8 text, so can't be compared")]
    NotText,
    #[error("is nested too deeply to compare")]
    TooDeep,
    #[error("adds to too many places to compare")]
    TooScattered,
    #[error("is over {} MiB, too large to compare", limit >> 20)]
    TooLarge { limit: usize },
}

/// The start of some text from a draft, on one line.
#[derive(Debug)]
pub(super) struct Quote(String);

impl<T: AsRef<str>> From<T> for Quote {
    fn from(text: T) -> Self {
        let line = text.as_ref().lines().next().unwrap_or_default().trim();
        let mut start: String = line.chars().take(QUOTED_CHARS).collect();
        if start.len() < line.len() {
            start.push('…');
        }
        Self(start)
    }
}

impl std::fmt::Display for Quote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&checkjail_model::text::line(&self.0))
    }
}
