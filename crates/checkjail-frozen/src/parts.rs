//! The questions that can be asked about any kind of frozen part.

use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::Syntax;
use crate::keys::Keys;
use crate::rust::{Owner, Tests};
use crate::text::Text;

/// Which parts of a file are sealed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parts {
    /// Keys of a TOML, JSON or INI file, compared by value. One that was absent must stay so.
    ///
    /// A key is a dotted path, such as `scripts.test*` or `target."cfg(unix)".runner`. Outside
    /// quotes, `*` matches any run of characters within one segment. An element of an array goes
    /// by its `name` if it has one, else by its index. After a leading `+`, the key may gain
    /// entries, and only those that it had are frozen.
    Keys(Vec<String>),
    /// The tests and `#[cfg(test)]` items of a Rust file, compared by their tokens.
    RustTests,
    /// The same, and the `mod` lines with these names, which lead to tests in other files.
    RustParent(Vec<String>),
    /// Every item of a Rust file that is the body of a test module. New items may be added.
    RustTestFile,
}

/// One kind of part, in one type of file. An `Err` is always about the sealed text.
pub(crate) trait Frozen {
    fn present(&self, text: &[u8]) -> Result<bool, Syntax>;

    /// Names the parts that differ, perhaps more than once.
    fn changed(&self, sealed: &str, now: &str) -> Result<Vec<String>, Syntax>;

    /// A version of `now` in which nothing is `changed`, if one can be found.
    fn repair(&self, sealed: &str, now: &str) -> Option<String>;
}

/// Stands in for the names of the parts when a text gives none.
pub(crate) fn unreadable(why: &Syntax) -> Vec<String> {
    let reason = why.0.lines().next().unwrap_or_default();
    vec![format!("the whole file, which no longer parses ({reason})")]
}

impl Parts {
    /// Checks that these parts make sense for a file of this name.
    pub fn supports(&self, path: &Path) -> Result<(), Error> {
        self.frozen(path).map(drop)
    }

    /// Whether the file holds any such part.
    pub fn present(&self, path: &Path, text: &[u8]) -> Result<bool, Error> {
        self.frozen(path)?.present(text).map_err(blame(path))
    }

    /// Names the keys or items that differ; none means intact. `None` is an absent file.
    pub fn changed(
        &self,
        path: &Path,
        sealed: Option<&[u8]>,
        now: Option<&[u8]>,
    ) -> Result<Vec<String>, Error> {
        let frozen = self.frozen(path)?;
        if sealed == now {
            return Ok(Vec::new());
        }
        let sealed = Text::decode(sealed).map_err(blame(path))?;
        let mut names = match Text::decode(now) {
            Ok(now) => frozen.changed(&sealed.body, &now.body).map_err(blame(path))?,
            Err(why) => unreadable(&why),
        };
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(names)
    }

    /// The current text with the changed parts put back, and every other edit kept.
    ///
    /// A file that was deleted or can't be parsed gets its sealed text whole. `None` means that
    /// the file should be absent. [`Parts::changed`] finds nothing in the result.
    pub fn put_back(
        &self,
        path: &Path,
        sealed: Option<&[u8]>,
        now: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>, Error> {
        if self.changed(path, sealed, now)?.is_empty() {
            return Ok(now.map(Vec::from));
        }
        let repaired = repair(&*self.frozen(path)?, sealed, now);
        Ok(repaired.or_else(|| sealed.map(Vec::from)))
    }

    fn frozen(&self, path: &Path) -> Result<Box<dyn Frozen>, Error> {
        Ok(match self {
            Self::Keys(keys) => Box::new(Keys::new(path, keys)?),
            Self::RustTests => Box::new(Tests::new(path, Owner::Maker)?),
            Self::RustParent(modules) => {
                Box::new(Tests { modules: modules.clone(), ..Tests::new(path, Owner::Maker)? })
            }
            Self::RustTestFile => Box::new(Tests::new(path, Owner::Tests)?),
        })
    }
}

fn repair(frozen: &dyn Frozen, sealed: Option<&[u8]>, now: Option<&[u8]>) -> Option<Vec<u8>> {
    let now = Text::decode(Some(now?)).ok()?;
    let body = frozen.repair(&Text::decode(sealed).ok()?.body, &now.body)?;
    // A new file that held only frozen parts has no reason to stay.
    let hollow = sealed.is_none() && body.chars().all(|c| c.is_whitespace() || "{}".contains(c));
    (!hollow).then(|| now.encode(&body))
}

fn blame(path: &Path) -> impl Fn(Syntax) -> Error {
    move |Syntax(reason)| Error::Unreadable { path: path.into(), reason }
}
