//! Paths and arguments as the kernel has them: bytes, which need not be UTF-8.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Write as _};
use std::ops::Deref;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path or argument that survives JSON: a byte that is not UTF-8 is spelled `\xNN`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OsText(OsString);

impl OsText {
    /// Takes the bytes as they are.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(OsString::from_vec(bytes.into()))
    }

    /// The bytes as the kernel has them.
    pub fn bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// The spelling in JSON. A backslash before an `x` is escaped too, so it can be reversed.
    pub fn spelled(&self) -> Cow<'_, str> {
        if let Some(plain) = self.0.to_str().filter(|text| !text.contains(r"\x")) {
            return plain.into();
        }
        let mut text = String::new();
        for chunk in self.bytes().utf8_chunks() {
            text.push_str(&chunk.valid().replace(r"\x", r"\x5cx"));
            for byte in chunk.invalid() {
                let _ = write!(text, r"\x{byte:02x}");
            }
        }
        text.into()
    }

    fn from_spelled(text: &str) -> Option<Self> {
        let mut pieces = text.split(r"\x");
        let mut bytes: Vec<u8> = pieces.next()?.into();
        for piece in pieces {
            let (hex, rest) = piece.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(hex, 16).ok()?);
            bytes.extend(rest.bytes());
        }
        Some(Self::from_bytes(bytes))
    }
}

impl Deref for OsText {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl AsRef<Path> for OsText {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl<T: AsRef<OsStr>> From<T> for OsText {
    fn from(text: T) -> Self {
        Self(text.as_ref().to_owned())
    }
}

/// Safe on a terminal: control characters are shown as escapes.
impl fmt::Display for OsText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&crate::text::line(&self.spelled()))
    }
}

impl Serialize for OsText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.spelled())
        } else {
            serializer.serialize_bytes(self.bytes())
        }
    }
}

impl<'de> Deserialize<'de> for OsText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            Self::from_spelled(&String::deserialize(deserializer)?)
                .ok_or_else(|| serde::de::Error::custom(r"a \x escape needs two hex digits"))
        } else {
            <&[u8]>::deserialize(deserializer).map(Self::from_bytes)
        }
    }
}

/// A path below the workspace, with no `.` or `..`. The workspace itself is the empty path.
///
/// Paths sort so that a folder is followed directly by everything in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RelPath(OsText);

impl RelPath {
    /// Tidies a relative path. `None` if it is absolute or climbs out.
    pub fn new(path: impl AsRef<Path>) -> Option<Self> {
        let mut names: Vec<&[u8]> = Vec::new();
        for component in path.as_ref().components() {
            match component {
                Component::Normal(name) => names.push(name.as_bytes()),
                Component::CurDir => {}
                Component::ParentDir => _ = names.pop()?,
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(Self(OsText::from_bytes(names.join(&b'/'))))
    }

    /// The part of `path` below `root`.
    pub fn below(root: &Path, path: &Path) -> Option<Self> {
        Self::new(path.strip_prefix(root).ok()?)
    }

    /// The entry called `name` in this folder.
    pub fn child(&self, name: &OsStr) -> Self {
        if self.is_root() {
            return Self(name.into());
        }
        Self(OsText::from_bytes([self.bytes(), name.as_bytes()].join(&b'/')))
    }

    /// The folder that holds this path.
    pub fn folder(&self) -> Option<Self> {
        self.parent().map(|parent| Self(parent.into()))
    }

    /// That folder, and the name in it. Unlike [`Path::parent`], it parses and copies nothing.
    pub fn split_last(&self) -> (&OsStr, &OsStr) {
        let mut parts = self.bytes().rsplitn(2, |byte| *byte == b'/').map(OsStr::from_bytes);
        let name = parts.next().unwrap_or_default();
        (parts.next().unwrap_or_default(), name)
    }

    /// The folders that hold this path, innermost first, without the workspace.
    pub fn folders(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.folder(), Self::folder).filter(|folder| !folder.is_root())
    }

    /// Whether this is the workspace itself.
    pub fn is_root(&self) -> bool {
        self.bytes().is_empty()
    }

    /// Whether `other` is this path or lies below it.
    pub fn covers(&self, other: &Self) -> bool {
        let rest = other.bytes().strip_prefix(self.bytes());
        self.is_root() || matches!(rest, Some([] | [b'/', ..]))
    }

    /// The bytes as the kernel has them.
    pub fn bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// See [`OsText::spelled`].
    pub fn spelled(&self) -> Cow<'_, str> {
        self.0.spelled()
    }
}

impl Ord for RelPath {
    fn cmp(&self, other: &Self) -> Ordering {
        let (ours, theirs) = (self.bytes(), other.bytes());
        let rank = |byte: u8| if byte == b'/' { 0 } else { byte };
        // Neighbours share a long start, which is skipped eight bytes at a time.
        let words = ours.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0);
        let same = 8 * words.take_while(|(a, b)| a == b).count();
        match ours[same..].iter().zip(&theirs[same..]).find(|(a, b)| a != b) {
            Some((&a, &b)) => rank(a).cmp(&rank(b)),
            None => ours.len().cmp(&theirs.len()),
        }
    }
}

impl PartialOrd for RelPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for RelPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        self
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.pad(".") } else { self.0.fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_bytes_survive_their_spelling(
            bytes in prop::collection::vec(prop::sample::select(&b"\\x5cf\xff\xc3\xa9/"[..]), 0..12)
        ) {
            let text = OsText::from_bytes(bytes);
            prop_assert_eq!(OsText::from_spelled(&text.spelled()), Some(text));
        }
    }

    #[test]
    fn a_folder_sorts_directly_before_its_content() {
        let mut paths = ["a.txt", "a/z", "a-b", "a"].map(|path| RelPath::new(path).unwrap());
        paths.sort();
        assert_eq!(paths.map(|path| path.to_string()), ["a", "a/z", "a-b", "a.txt"]);
    }

    #[test]
    fn a_path_cannot_climb_out() {
        assert_eq!(RelPath::new("./a/../b/"), RelPath::new("b"));
        assert_eq!(RelPath::new("a/../../b"), None);
        assert_eq!(RelPath::new("/a"), None);
    }
}
