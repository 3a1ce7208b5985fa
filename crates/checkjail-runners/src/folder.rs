//! A folder of the workspace, and how paths, patterns and presets are spelled inside it.

/// A folder inside the workspace, without `.` or `..`. The default is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Folder(String);

impl Folder {
    pub(crate) const ROOT: Self = Self(String::new());

    /// Where `cd path` leads from here, unless that is outside the workspace.
    pub(crate) fn enter(&self, path: &str) -> Option<Self> {
        if path.starts_with('/') {
            return None;
        }
        let mut names: Vec<&str> = self.names().collect();
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()?),
                name => names.push(name),
            }
        }
        Some(Self(names.join("/")))
    }

    pub(crate) fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path from the root, which is empty for the root itself.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Its last name, which is empty for the root.
    pub(crate) fn name(&self) -> &str {
        self.names().last().unwrap_or_default()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('/')
    }

    /// This folder, then each above it up to the root.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |folder| folder.enter(".."))
    }

    /// Whether `other` is this folder or lies below it.
    pub(crate) fn holds(&self, other: &Self) -> bool {
        self.is_root()
            || (other.0.strip_prefix(&self.0))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// The workspace path of `file` in this folder.
    pub(crate) fn path(&self, file: &str) -> String {
        if self.is_root() { file.to_owned() } else { format!("{}/{file}", self.0) }
    }

    /// Moves an anchored pattern into this folder. One that matches at any depth stays as it is,
    /// because runners also load files from the folders above their own.
    pub(crate) fn pattern(&self, pattern: &str) -> String {
        if let Some(negated) = pattern.strip_prefix('!') {
            format!("!{}", self.pattern(negated))
        } else if self.is_root() || pattern.starts_with("**/") {
            pattern.to_owned()
        } else {
            format!("{}/{}", escape(&self.0), pattern.trim_start_matches('/'))
        }
    }

    /// The name under which a preset applies to this folder.
    pub(crate) fn preset(&self, name: &str) -> String {
        if self.is_root() { name.to_owned() } else { format!("{name}:{}", self.0) }
    }
}

/// The pattern that matches exactly `path`.
pub(crate) fn escape(path: &str) -> String {
    let mut pattern = String::new();
    for c in path.chars() {
        if "\\*?[]{}".contains(c) || (pattern.is_empty() && "!#".contains(c)) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}
