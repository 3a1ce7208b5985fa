//! A TOML file's text, for saying where in it something stands.

use std::fmt::Display;
use std::ops::Range;

use checkjail_model::{List, Pattern, text};
use serde::de::DeserializeOwned;
use toml::Spanned;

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
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { name: name.into(), text, line_ends }
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().unwrap_or_default(), reword(error.message())))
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

/// Serde speaks of fields and variants, and lists them all. A user wants the one that they meant.
fn reword(message: &str) -> String {
    let what = match message.split_once(" `") {
        Some(("unknown field", _)) => "key",
        Some(("unknown variant", _)) => "value",
        _ => {
            return message
                .replace("missing field", "missing key")
                .replace("a sequence", "a list, such as [\"…\"]");
        }
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    unknown(what, quoted.next().unwrap_or_default(), quoted)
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
