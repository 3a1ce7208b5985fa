//! Which drafts only add, and which need review.

mod data;
mod go;
mod java;
mod javascript;
mod python;
mod rust;
mod scripts;

use std::path::{Path, PathBuf};

use checkjail_frozen::objection;

/// A sealed file and its neighbours.
struct Sealed {
    path: &'static str,
    text: &'static str,
    neighbours: &'static [(&'static str, &'static str)],
}

enum Edit {
    Append(&'static str),
    /// Inserts the second text in front of the first.
    Before(&'static str, &'static str),
    Replace(&'static str, &'static str),
    /// A new file, by its path and text.
    New(&'static str, &'static str),
}

impl Sealed {
    fn review(&self, edit: &Edit) -> (String, Option<String>) {
        let replace = |old: &str, new: &str| {
            assert!(self.text.contains(old), "no `{old}` in {}", self.path);
            (self.path, Some(self.text), self.text.replacen(old, new, 1))
        };
        let (path, sealed, drafted) = match *edit {
            Edit::Append(more) => (self.path, Some(self.text), format!("{}{more}\n", self.text)),
            Edit::Before(old, new) => replace(old, &format!("{new}{old}")),
            Edit::Replace(old, new) => replace(old, new),
            Edit::New(path, text) => (path, None, text.into()),
        };
        let neighbours = || {
            let all = self.neighbours.iter().copied().chain([(self.path, self.text)]);
            let is_near = |(other, _): &(&str, &str)| {
                let folder = Path::new(other).with_file_name("");
                *other != path && Path::new(path).starts_with(folder)
            };
            all.filter(is_near).map(|(path, text)| (PathBuf::from(path), text.into())).collect()
        };
        let ask = |drafted: &str| {
            objection(path.as_ref(), sealed.map(str::as_bytes), drafted.as_bytes(), &neighbours)
        };
        let answer = ask(&drafted);
        let from_windows = format!("\u{feff}{}", drafted.trim_end().replace('\n', "\r\n"));
        assert_eq!(ask(&from_windows), answer, "saved another way:\n{drafted}");
        let (Edit::Append(new) | Edit::Before(_, new) | Edit::Replace(_, new) | Edit::New(_, new)) =
            edit;
        (format!("{path}: {new}"), answer)
    }

    #[track_caller]
    fn accepts(&self, edits: &[Edit]) {
        let answers = edits.iter().map(|edit| self.review(edit));
        let wrong: Vec<_> = answers.filter(|(_, answer)| answer.is_some()).collect();
        assert!(wrong.is_empty(), "these only add: {wrong:#?}");
    }

    /// Each edit comes with words that the objection must hold.
    #[track_caller]
    fn objects(&self, edits: &[(Edit, &str)]) {
        let wrong: Vec<_> = edits
            .iter()
            .map(|(edit, words)| (self.review(edit), words))
            .filter(|((_, answer), words)| !answer.as_ref().is_some_and(|it| it.contains(**words)))
            .collect();
        assert!(wrong.is_empty(), "these need review: {wrong:#?}");
    }
}

fn alone(path: &str, sealed: &str, drafted: &str) -> Option<String> {
    objection(path.as_ref(), Some(sealed.as_bytes()), drafted.as_bytes(), &Vec::new)
}

#[test]
fn input_past_a_limit_needs_review() {
    let deep = format!("x = {}{}\n", "[".repeat(5000), "]".repeat(5000));
    assert_eq!(alone("test_a.py", "", &deep).unwrap(), "is nested too deeply to compare");
    let long = "# comment\n".repeat(300_000);
    assert_eq!(alone("test_a.py", "", &long).unwrap(), "is over 2 MiB, too large to compare");
}

#[test]
fn a_quoted_name_cannot_steer_a_terminal() {
    let answer = alone("test_a.py", "", "run('\u{1b}[2J')\n").unwrap();
    assert_eq!(answer, r"line 1 runs `run('\u{1b}[2J')` ahead of sealed tests");
}
