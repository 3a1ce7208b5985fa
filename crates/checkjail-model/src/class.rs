//! The class that patterns give each path in the workspace.

use std::collections::HashMap;
use std::path::Path;

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::{List, OsText, Pattern, RelPath, Rules};

words! {
    /// What a path in the workspace is to checkjail.
    Class {
        /// The maker's to change.
        Ordinary = "ordinary",
        /// Sealed, and read-only for every role.
        Protected = "protected",
        /// Like protected, but setup may change it, and the seal keeps no copy.
        Installed = "installed",
        /// Protected, and readable by holdout gates only.
        Hidden = "hidden",
        /// Never sealed or counted as change.
        Scratch = "scratch",
        /// A `.git` file or folder: read-only, and not part of the tree.
        Git = "git",
    }
}

impl Class {
    /// Whether such paths are part of the tree, and so count as change.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Scratch | Self::Git)
    }

    /// Whether the seal records such paths.
    pub fn is_sealed(self) -> bool {
        matches!(self, Self::Protected | Self::Installed | Self::Hidden)
    }
}

/// A pattern that can't be read.
#[derive(Debug, thiserror::Error)]
#[error("{origin}: `{:.200}` is no valid pattern: {why}", crate::text::line(text))]
pub struct BadPattern {
    origin: String,
    text: String,
    why: String,
}

/// The lists that a path is on. A folder hands its marks down to what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks(u16);

impl Marks {
    const GIT: u16 = 1 << 15;

    /// Whether the path is on `list`.
    pub fn has(self, list: List) -> bool {
        self.0 & (1 << list as u8) != 0
    }

    /// The class that these marks add up to.
    pub fn class(self) -> Class {
        if self.has(List::Hide) && !self.has(List::Scratch) {
            Class::Hidden
        } else if self.has(List::Scratch) {
            Class::Scratch
        } else if self.has(List::Installed) {
            Class::Installed
        } else if self.0 & Self::GIT != 0 {
            Class::Git
        } else if self.has(List::Always) || self.has(List::Protect) {
            Class::Protected
        } else {
            Class::Ordinary
        }
    }

    /// Whether a maker may change this sealed path in its own view, where drafts are on.
    pub fn is_draftable(self) -> bool {
        matches!(self.class(), Class::Protected | Class::Installed)
            && !self.has(List::Always)
            && !self.has(List::Locked)
            && self.0 & Self::GIT == 0
    }

    fn apply(&mut self, pattern: &Pattern) {
        let bit = 1 << pattern.list as u8;
        self.0 = if pattern.is_lift() { self.0 & !bit } else { self.0 | bit };
    }
}

type Literals = HashMap<OsText, Vec<usize>>;

/// [`Rules`], compiled.
#[derive(Clone, Debug)]
pub struct Classifier {
    rules: Rules,
    /// Most patterns are plain paths, which need no compiling.
    literals: Literals,
    globs: GlobSet,
    /// The rule behind each glob.
    globbed: Vec<usize>,
    /// The stems of the patterns that let a jail write inside a protected folder.
    openings: Vec<(RelPath, usize)>,
}

impl Classifier {
    /// Compiles the rules.
    pub fn new(rules: Rules) -> Result<Self, BadPattern> {
        let mut globs = GlobSetBuilder::new();
        let (mut literals, mut globbed, mut openings) = (Literals::new(), Vec::new(), Vec::new());
        for (index, pattern) in rules.iter().enumerate() {
            let bad = |why: String| BadPattern {
                origin: pattern.origin.clone(),
                text: pattern.text.clone(),
                why,
            };
            if pattern.body().trim().is_empty() {
                return Err(bad("it is empty".into()));
            }
            if pattern.body().split('/').any(|part| part == "..") {
                return Err(bad("a pattern can't hold `..`".into()));
            }
            if let Some(path) = pattern.literal() {
                literals.entry(OsText::from(&*path)).or_default().push(index);
            } else {
                let glob = GlobBuilder::new(&pattern.glob()).literal_separator(true).build();
                globs.add(glob.map_err(|error| bad(error.kind().to_string()))?);
                globbed.push(index);
            }
            let opens = match pattern.list {
                List::AllowNew | List::Copied => !pattern.is_lift(),
                // A scratch folder, such as `**/__pycache__`, is served without opening its parent.
                List::Scratch => !pattern.is_lift() && pattern.names_inner_files(),
                List::Protect => pattern.is_lift() && !pattern.stem().is_root(),
                _ => false,
            };
            if opens {
                openings.push((pattern.stem(), index));
            }
        }
        let globs = globs.build().map_err(|error| BadPattern {
            origin: "the configuration".into(),
            text: error.glob().unwrap_or_default().into(),
            why: error.kind().to_string(),
        })?;
        Ok(Self { rules, literals, globs, globbed, openings })
    }

    /// The rules that this was compiled from.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The marks of `path`, given those of its folder. `is_folder` is asked only if it matters.
    pub fn step(&self, above: Marks, path: &Path, is_folder: impl Fn() -> bool) -> Marks {
        let mut marks = above;
        for pattern in self.matching(path, is_folder) {
            // As in git, `!*.log` doesn't reach into a listed folder. `!tests/out` does.
            if !(pattern.is_lift() && above.has(pattern.list) && pattern.stem().is_root()) {
                marks.apply(pattern);
            }
        }
        if matches!(
            path.as_os_str().as_encoded_bytes().strip_suffix(b".git"),
            Some([] | [.., b'/'])
        ) {
            marks.0 |= Marks::GIT;
        }
        marks
    }

    /// The marks of a path, worked out from the workspace down.
    pub fn marks(&self, path: &RelPath, is_folder: impl Fn() -> bool) -> Marks {
        if path.is_root() {
            return Marks::default();
        }
        let above = path.folder().map(|folder| self.folder_marks(&folder));
        self.step(above.unwrap_or_default(), path, is_folder)
    }

    fn folder_marks(&self, folder: &RelPath) -> Marks {
        let folders: Vec<&Path> = folder.ancestors().collect();
        let downward = folders.into_iter().rev().skip(1);
        downward.fold(Marks::default(), |marks, folder| self.step(marks, folder, || true))
    }

    /// The pattern that puts `path` on `list` or takes it off.
    pub fn deciding(
        &self,
        list: List,
        path: &RelPath,
        is_folder: impl Fn() -> bool,
    ) -> Option<&Pattern> {
        path.ancestors().filter(|level| level.file_name().is_some()).find_map(|level| {
            let matches = self.matching(level, || level != &**path || is_folder());
            matches.filter(|pattern| pattern.list == list).last()
        })
    }

    /// The patterns that freeze keys in this file.
    pub fn freezing(&self, file: &RelPath) -> impl Iterator<Item = &Pattern> {
        self.matching(file, || false).filter(|pattern| pattern.list == List::Keys)
    }

    /// Whether something below this protected folder may be open to writes.
    pub fn has_opening(&self, folder: &RelPath, marks: Marks) -> bool {
        marks.class() == Class::Protected
            && !marks.has(List::Always)
            && self.openings.iter().any(|(stem, _)| stem.covers(folder) || folder.covers(stem))
    }

    /// Whether the maker may add this protected path, if it isn't sealed.
    pub fn may_add(&self, path: &RelPath, marks: Marks, is_folder: impl Fn() -> bool) -> bool {
        let leads_to_new = |(stem, index): &(RelPath, usize)| {
            self.rules[*index].list == List::AllowNew && (stem.covers(path) || path.covers(stem))
        };
        marks.class() == Class::Protected
            && !marks.has(List::Always)
            && (marks.has(List::AllowNew)
                || (self.openings.iter().any(leads_to_new) && is_folder()))
    }

    fn matching<F: Fn() -> bool>(
        &self,
        path: &Path,
        is_folder: F,
    ) -> impl Iterator<Item = &Pattern> + use<'_, F> {
        let mut indices = self.globs.matches_candidate(&Candidate::new(path));
        indices.iter_mut().for_each(|index| *index = self.globbed[*index]);
        indices.extend(self.literals.get(&path.into()).into_iter().flatten());
        indices.sort_unstable();
        let patterns = indices.into_iter().map(|index| &self.rules[index]);
        patterns.filter(move |pattern| !pattern.text.ends_with('/') || is_folder())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(rules: &[(List, &str)], path: &str) -> Class {
        let rules = rules.iter().map(|(list, text)| Pattern::new(*list, *text, "test"));
        let classifier = Classifier::new(rules.collect()).unwrap();
        classifier.marks(&RelPath::new(path).unwrap(), || path.ends_with('/')).class()
    }

    #[test]
    fn a_plain_name_starts_at_the_root_and_a_wildcard_floats() {
        let rules = [(List::Protect, "./tests"), (List::Protect, "*_test.go")];
        assert_eq!(class(&rules, "tests/deep/a.py"), Class::Protected);
        assert_eq!(class(&rules, "src/tests/a.py"), Class::Ordinary);
        assert_eq!(class(&rules, "pkg/a_test.go"), Class::Protected);
    }

    #[test]
    fn a_trailing_slash_matches_folders_only() {
        let rules = [(List::Scratch, "build/")];
        assert_eq!(class(&rules, "build"), Class::Ordinary);
        assert_eq!(class(&rules, "build/"), Class::Scratch);
        assert_eq!(class(&rules, "build/a.o"), Class::Scratch);
    }

    #[test]
    fn a_lift_opens_a_protected_folder_but_not_what_is_always_protected() {
        let rules = [
            (List::Always, "**/checkjail.toml"),
            (List::Protect, "tests"),
            (List::Protect, "!tests/out"),
        ];
        assert_eq!(class(&rules, "tests/out/log"), Class::Ordinary);
        assert_eq!(class(&rules, "tests/out/checkjail.toml"), Class::Protected);
    }

    #[test]
    fn an_exact_pattern_treats_wildcards_as_letters() {
        let path = RelPath::new(r"app/[id]/{a,b}\*.sh").unwrap();
        let classifier =
            Classifier::new(vec![Pattern::exactly(List::Always, &path, "test")]).unwrap();
        assert_eq!(classifier.marks(&path, || false).class(), Class::Protected);
        let other = RelPath::new(r"app/i/a\x.sh").unwrap();
        assert_eq!(classifier.marks(&other, || false).class(), Class::Ordinary);
    }
}
