//! Protected paths that would protect nothing.

use std::path::Path;

use checkjail_model::{Class, Classifier, List, RelPath, text};

use crate::{Error, Policy, Result};

impl Policy {
    /// Fails if a plain protected path would protect nothing, as a typo does.
    pub fn check_protected(&self, classifier: &Classifier, root: &Path) -> Result<()> {
        for (pattern, path) in
            self.expected.iter().filter_map(|pattern| Some((pattern, pattern.literal()?)))
        {
            let why = match root.join(&path).symlink_metadata() {
                Err(_) => format!("matches nothing{}", nearest(root, &path)),
                Ok(found) if pattern.text.ends_with('/') && found.is_file() => {
                    "matches nothing: it is not a folder".into()
                }
                Ok(found)
                    if classifier.marks(&path, || found.is_dir()).class() == Class::Scratch =>
                {
                    let scratch = classifier.deciding(List::Scratch, &path, || found.is_dir());
                    format!(
                        "is scratch ({}), and scratch is never sealed",
                        scratch.map_or("", |pattern| &pattern.origin)
                    )
                }
                Ok(_) => continue,
            };
            return Err(Error(format!(
                "{}: the protected path `{}` {why}",
                pattern.origin,
                text::line(&pattern.text)
            )));
        }
        Ok(())
    }
}

/// `; did you mean `tests`?`
fn nearest(root: &Path, path: &RelPath) -> String {
    let folder = path.folder().unwrap_or_default();
    let siblings = root
        .join(&folder)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| folder.child(&entry.file_name()));
    let distance = |other: &RelPath| {
        strsim::damerau_levenshtein(&path.spelled().to_lowercase(), &other.spelled().to_lowercase())
    };
    siblings
        .min_by_key(distance)
        .filter(|other| distance(other) <= 2)
        .map(|other| format!("; did you mean `{other}`?"))
        .unwrap_or_default()
}
