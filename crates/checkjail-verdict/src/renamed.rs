//! Tests whose names are computed, from a random value, the time, or the code under test.
//!
//! Such a test may come back under another name. A new name stands in for a vanished one only if
//! the two differ where nothing was spelled out in a sealed file, so their number can't drop.

use std::collections::HashSet;

use checkjail_model::ReportFormat;

/// The words of the sealed test files and of their paths.
#[derive(Default)]
pub struct Vocabulary(HashSet<String>);

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl Vocabulary {
    /// Adds the words of a text.
    pub fn add(&mut self, text: &str) {
        for word in text.split(|c| !is_in_word(c)) {
            if !self.0.contains(word) {
                self.0.insert(word.into());
            }
        }
    }

    /// A short number may be in a test file by chance, so no word with a digit first counts.
    fn spells(&self, word: &str) -> bool {
        !word.starts_with(|c: char| c.is_ascii_digit()) && self.0.contains(word)
    }
}

/// What every name of one computed test starts and ends with.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Family<'a> {
    start: &'a str,
    end: &'a str,
}

impl<'a> Family<'a> {
    /// `None` for a name that is spelled out whole, and so can't change.
    pub(crate) fn of(
        name: &'a str,
        format: Option<ReportFormat>,
        words: &Vocabulary,
    ) -> Option<Self> {
        let case: Option<usize> = match format {
            Some(ReportFormat::Cargo) => return None,
            Some(ReportFormat::Go) => {
                let test: usize = name.find("::")?;
                Some(test + name[test..].find('/')?)
            }
            _ => name.find('[').filter(|_| name.ends_with(']')),
        };
        if let Some(case) = case {
            return Some(Self { start: &name[..=case], end: "" });
        }
        let offset = |word: &str| word.as_ptr().addr() - name.as_ptr().addr();
        let mut computed =
            name.split(|c| !is_in_word(c)).filter(|it| !it.is_empty() && !words.spells(it));
        let first: &str = computed.next()?;
        let last: &str = computed.next_back().unwrap_or(first);
        Some(Self { start: &name[..offset(first)], end: &name[offset(last) + last.len()..] })
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        name.strip_prefix(self.start).is_some_and(|rest| rest.ends_with(self.end))
    }
}
