//! Collects a report's tests within a bound on memory.

use super::origin::Origin;
use super::{Report, ReportError, Status, Test};
use crate::output::text::{plain, printable};

/// A short report can spell out to far more: a suite's name is repeated in each of its tests.
pub(super) const MEMORY_LIMIT: usize = 256 << 20;

pub(super) const MESSAGE_LINES: usize = 6;

#[derive(Default)]
pub(super) struct Builder {
    pub(super) report: Report,
    weight: usize,
}

impl Builder {
    pub(super) fn add(
        &mut self,
        name: String,
        status: Status,
        message: &str,
        origin: Origin,
    ) -> Result<(), ReportError> {
        self.charge(size_of::<Test>() + name.len())?;
        let message = (status != Status::Passed).then(|| summarize(message)).flatten();
        self.report.tests.push(Test { name, status, message, origin });
        Ok(())
    }

    /// Adds the entry that a runner makes for a file that reported no tests.
    pub(super) fn add_file(
        &mut self,
        path: &str,
        status: Status,
        message: &str,
    ) -> Result<(), ReportError> {
        let name = portable(path);
        if status == Status::Failed {
            self.incomplete(format!("{name} failed outside of its tests"));
        } else if status == Status::Passed && is_named_as_test(path) {
            // Node also runs the helpers in a `test` folder, and those rightly have no tests.
            self.incomplete(format!("{name} exited without reporting a test"));
        }
        self.add(name.to_owned(), status, message, Origin::path(path).whole_file())
    }

    pub(super) fn charge(&mut self, bytes: usize) -> Result<(), ReportError> {
        self.weight = self.weight.saturating_add(bytes);
        if self.weight > MEMORY_LIMIT {
            return Err(ReportError::TooManyTests);
        }
        Ok(())
    }

    /// Keeps the first reason, since later ones tend to follow from it.
    pub(super) fn incomplete(&mut self, why: impl AsRef<str>) {
        self.report.incomplete.get_or_insert_with(|| printable(why.as_ref().as_bytes()));
    }
}

fn summarize(message: &str) -> Option<String> {
    let lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take(MESSAGE_LINES).map(|line| printable(&plain(line.as_bytes())));
    Some(lines.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

/// Shortens the absolute path of a file to its last part, so that the workspace may move.
pub(super) fn portable(name: &str) -> &str {
    match name.rsplit_once('/') {
        Some((_, file)) if name.starts_with('/') && file.contains('.') => file,
        _ => name,
    }
}

/// Whether a name is the path of a JavaScript or TypeScript file.
pub(super) fn is_script(name: &str) -> bool {
    let extensions = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"];
    (name.starts_with('/') || !name.contains(' '))
        && name.rsplit_once('.').is_some_and(|(_, end)| extensions.contains(&end))
}

/// Whether a script is named like `a.test.js`, `a_test.js`, `a.spec.js` or `test.js`.
fn is_named_as_test(path: &str) -> bool {
    let word = path.rsplit(['/', '.', '-', '_']).nth(1);
    matches!(word, Some("test" | "spec"))
}
