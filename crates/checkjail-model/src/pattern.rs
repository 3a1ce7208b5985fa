//! The patterns that put paths on lists.

use serde::{Deserialize, Serialize};

use crate::RelPath;

words! {
    /// The list that a pattern belongs to.
    List {
        /// Protected, whatever a `!` pattern says.
        Always = "always",
        /// Protected.
        Protect = "protect",
        /// Installed packages: protected, and written by setup alone.
        Installed = "installed",
        /// Protected, and readable by holdout gates only.
        Hide = "hide",
        /// Caches and build output.
        Scratch = "scratch",
        /// Protected once sealed, but the maker may add such paths.
        AllowNew = "allow_new",
        /// Files that hold tests. This says nothing of who may write them.
        Tests = "tests",
        /// Manifests in which the pattern's `keys` are frozen.
        Keys = "keys",
        /// Rust sources whose test items are sealed.
        RustTests = "rust_tests",
        /// Protected paths that a maker may not even draft, such as hooks.
        Locked = "locked",
        /// Protected paths that steer a runner or a build, rather than being tests or their data.
        Config = "config",
        /// Paths that a gate may rewrite, in a copy that is thrown away.
        Copied = "copied",
    }
}

/// A gitignore pattern, except that a plain name with no wildcard starts at the workspace root.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    /// What a match means.
    pub list: List,
    /// The pattern as written.
    pub text: String,
    /// Where it was written, such as `checkjail.toml:4`.
    pub origin: String,
    /// For [`List::Keys`], the frozen keys.
    pub keys: Vec<String>,
}

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl Pattern {
    /// A pattern as someone wrote it.
    pub fn new(list: List, text: impl Into<String>, origin: impl Into<String>) -> Self {
        Self { list, text: text.into(), origin: origin.into(), keys: Vec::new() }
    }

    /// A pattern that matches exactly `path`. A byte that isn't UTF-8 becomes a wildcard.
    pub fn exactly(list: List, path: &RelPath, origin: impl Into<String>) -> Self {
        let mut text = String::from("/");
        for chunk in path.bytes().utf8_chunks() {
            text.push_str(&globset::escape(chunk.valid()).replace('\\', r"\\"));
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        Self::new(list, text, origin)
    }

    /// Whether this is a `!` pattern, which takes paths off its list.
    pub fn is_lift(&self) -> bool {
        self.text.starts_with('!')
    }

    /// The one path that this pattern names, if it has no wildcard.
    pub fn literal(&self) -> Option<RelPath> {
        let glob = self.glob();
        if glob.contains(WILDCARDS) || glob.contains(['{', '\\']) {
            return None;
        }
        RelPath::new(glob)
    }

    pub(crate) fn body(&self) -> &str {
        self.text.strip_prefix('!').unwrap_or(&self.text)
    }

    pub(crate) fn glob(&self) -> String {
        let body = self.body().trim_end_matches('/');
        if body.contains(WILDCARDS) && !body.contains('/') {
            return format!("**/{body}");
        }
        let parts: Vec<&str> = body.split('/').filter(|part| !["", "."].contains(part)).collect();
        if parts.is_empty() { "*".into() } else { parts.join("/") }
    }

    /// Whether it can match files inside a folder, and not only whole folders of one name.
    pub(crate) fn names_inner_files(&self) -> bool {
        let glob = self.glob();
        let name = glob.rsplit_once('/').map(|(_, name)| name);
        name.is_some_and(|name| name.contains(WILDCARDS) || !self.stem().is_root())
    }

    /// The folder above the first wildcard: every match lies below it.
    pub(crate) fn stem(&self) -> RelPath {
        let glob = self.glob();
        let plain = glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
        plain.fold(RelPath::default(), |path, part| path.child(part.as_ref()))
    }
}

/// Patterns in order. In each list the deepest match decides, and of those the last.
pub type Rules = Vec<Pattern>;
