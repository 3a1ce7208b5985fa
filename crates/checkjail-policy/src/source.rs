//! A TOML file's text, for saying where in it something stands.

use std::fmt::Display;
use std::ops::Range;

use checkjail_model::{List, Pattern, text};
use serde::de::DeserializeOwned;

use crate::spanned::Spanned;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
    /// The offset of each line feed.
    line_ends: Vec<usize>,
}

impl Source {
    pub(crate) fn new(name: impl Into<String>, text: String) -> Self {
        // TOML would keep them in a multi-line command, where the shell takes them for letters.
        let text = text.replace("\r\n", "\n");
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { name: name.into(), text, line_ends }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let found = self.text.get(span.clone()).unwrap_or_default();
            let line = self.text.lines().nth(self.line(&span) - 1).unwrap_or_default();
            let unseen = if line.contains('\u{a0}') {
                "; this line has a no-break space, so retype it"
            } else {
                ""
            };
            self.error(span, reword(error.message(), found) + unseen)
        })
    }

    fn line(&self, span: &Range<usize>) -> usize {
        self.line_ends.partition_point(|end| *end < span.start) + 1
    }

    /// `checkjail.toml:4`.
    pub(crate) fn origin<T>(&self, value: &Spanned<T>) -> String {
        format!("{}:{}", self.name, self.line(&value.span()))
    }

    pub(crate) fn patterns<'a>(
        &'a self,
        list: List,
        texts: &'a [Spanned<String>],
    ) -> impl Iterator<Item = Pattern> + 'a {
        texts.iter().map(move |text| Pattern::new(list, text.get_ref(), self.origin(text)))
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl Display) -> Error {
        let line = self.line(&span);
        let shown: String =
            self.text.lines().nth(line - 1).unwrap_or_default().trim().chars().take(120).collect();
        Error(format!("{}:{line}: {message}\n  {line} | {}", self.name, text::line(&shown)))
    }
}

/// Parses some other TOML file, whose errors then read like those of `checkjail.toml`.
pub fn parse_toml<T: DeserializeOwned>(name: &str, text: String) -> Result<T> {
    Source::new(name, text).parse()
}

/// Says in TOML's words what serde says in Rust's. `found` is the text that is at fault.
fn reword(message: &str, found: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let what = match message.split_once(" `") {
        Some(("unknown field", _)) => "key",
        Some(("unknown variant", _)) => "value",
        _ => {
            return match message.rsplit_once(", expected ") {
                Some((wrong, wanted)) if wrong.starts_with("invalid ") => expected(wanted, found)
                    .map_or_else(|| message.into(), |wanted| format!("expected {wanted}")),
                _ => message.replace("missing field", "missing key"),
            };
        }
    };
    unknown(what, quoted.next().unwrap_or_default(), quoted)
}

fn expected(wanted: &str, found: &str) -> Option<String> {
    Some(match wanted {
        "a sequence" if found.starts_with('[') => format!("a list of tables: write `[{found}]`"),
        "a sequence" => "a list, such as [\"…\"]".into(),
        "f64" => "a number, with no quotes".into(),
        "a nonzero u32" | "a nonzero u64" => "a whole number from 1, with no quotes".into(),
        "u8" | "u32" | "u64" => "a whole number, with no quotes".into(),
        "a boolean" => "true or false, with no quotes".into(),
        "a string" => "a string, in quotes".into(),
        _ if wanted == "a map" || wanted.starts_with("struct ") => "a table".into(),
        _ => return None,
    })
}

/// `unknown key `protekt`; did you mean `protect`?`
pub(crate) fn unknown<'a>(what: &str, wrong: &str, valid: impl Iterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.collect();
    let likeness = |name: &&str| strsim::jaro_winkler(&wrong.to_lowercase(), name);
    let nearest = valid.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    match nearest.filter(|name| likeness(name) > 0.75) {
        Some(name) => format!("unknown {what} `{}`; did you mean `{name}`?", text::line(wrong)),
        None => format!(
            "unknown {what} `{}`; the valid ones here are {}",
            text::line(wrong),
            valid.join(", ")
        ),
    }
}
